"""Fitting each strategy to one person's responses, and choosing by held-out prediction."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from effortful._jit import Floats
from effortful._preference import is_clear
from effortful.changepoint import (
    Bayes,
    Costs,
    DeltaRule,
    Evidence,
    Kalman,
    Memoryless,
    ReducedBayes,
    SlidingWindow,
    Strategy,
)
from effortful.changepoint.comparison import KINDS, Choice, complexity
from effortful.changepoint.mixtures import Mixture
from effortful.errors import InputError
from effortful.studies.complexity import response_model as model
from effortful.studies.complexity.series import Series
from effortful.studies.complexity.worlds import standard, theory

FOLDS, FEWEST_RESPONSES = 5, 30

# A free parameter is a memory, in steps: a window's length, 1/rate or 1/volatility. Its log is
# searched on a lattice, so that the folds share what they evaluate.
_Point = tuple[int, ...]
_PER_LOG, _LONGEST = 1024, 6 * 1024
_FLAT = 0.05  # a change in log likelihood too small to chase
_RUN = 5  # responses that are summed before taking a standard error, since neighbours are alike
_BELIEVERS = (Bayes, Kalman, ReducedBayes)


def _free_parameters(kind: Any) -> int:
    is_mixture = isinstance(kind, type) and issubclass(kind, Mixture)
    return 2 if is_mixture else int(kind in (DeltaRule, SlidingWindow, *_BELIEVERS))


@lru_cache(maxsize=4096)
def _build(kind: Any, world: Any, point: _Point) -> Strategy:
    memories = np.exp(np.array(point) / _PER_LOG)
    if len(point) == 2:
        return kind.with_memories(world, memories)
    if kind in _BELIEVERS:
        return kind(replace(world, volatility=1 / memories[0]))
    if kind is DeltaRule:
        return kind(world, 1 / memories[0])
    return kind(world, *memories)


def _search(score: Callable[[_Point], float], size: int) -> _Point:
    """The best point of a coarse grid, refined by a compass search."""
    step = _PER_LOG * (size + 1) // 4
    grid = itertools.combinations_with_replacement(range(0, _LONGEST - _PER_LOG, step), size)
    best = max(grid, key=score)
    step //= 2
    while size and step:
        moves = itertools.product(range(size), (-step, step))
        near = [
            tuple(sorted(min(max(v + move * (i == axis), 0), _LONGEST) for i, v in enumerate(best)))
            for axis, move in moves
        ]
        changes = [score(point) - score(best) for point in near]
        if max(changes) > _FLAT / 10:
            best = near[changes.index(max(changes))]
        else:
            step = step // 2 if min(changes) < -_FLAT else 0
    return best


def _fit(series: Series, kind: Any) -> tuple[dict[str, Any], Floats]:
    """A strategy's fit to all responses, and each response's log density when it is held out."""
    given, mean, spread = ~np.isnan(series.responses), series.world.mean, series.world.spread
    y, world = (series.responses[given] - mean) / spread, standard(series.world)
    scaled, span = replace(series, outcomes=(series.outcomes - mean) / spread), series.span / spread
    fold = np.arange(len(y)) * FOLDS // len(y)
    included = (fold != np.arange(FOLDS + 1)[:, None]).astype(np.float64)  # the last row holds all
    least_sd = max(series.resolution / spread / math.sqrt(12), 1e-4)
    # Memoryless is the evidence with a free gain. People who predict choose their own shrinkage.
    runs_as = Evidence if kind is Memoryless else kind
    tried: dict[_Point, tuple[Floats, Floats]] = {}

    def attempt(point: _Point) -> tuple[Floats, Floats]:
        if point not in tried:
            strategy = _build(runs_as, world, point)
            m = scaled.estimates(strategy)[given]
            free = kind is Memoryless or (series.problem == "prediction" and strategy.shrinks)
            tried[point] = m, model.fit_responses(m, y, included, free, span, least_sd)
        return tried[point]

    held_out = np.empty(len(y))
    for row in range(FOLDS + 1):
        point = _search(lambda p: attempt(p)[1][row, model.SCORE], _free_parameters(kind))  # noqa: B023
        m, fits = attempt(point)
        gain, sd, lapse, score = fits[row]
        out = fold == row
        held_out[out] = model.log_densities(m[out], y[out], gain, sd, lapse, span)

    strategy = _build(kind, world, point)
    own = {"volatility": strategy.world.volatility} if kind in _BELIEVERS else strategy.parameters
    units = len(y) * math.log(series.world.spread)  # for densities in the data's own units
    return {
        "strategy": strategy.name,
        "complexity": complexity(strategy, series.problem, Costs()),
        "held_out": held_out.sum() - units,
        "log_likelihood": score - units,
        "parameters": own,
        "gain": gain,
        "response_sd": sd * series.world.spread,
        "lapse": lapse,
        "strategy_accuracy": accuracy(series, mean + spread * gain * m),
    }, held_out


def fit_strategies(strategies: Sequence[Choice], series: Series) -> list[dict[str, Any]]:
    """A row for each strategy. ``behind`` is the best held-out log likelihood less this one's."""
    count = np.count_nonzero(~np.isnan(series.responses))
    if count < FEWEST_RESPONSES:
        raise InputError(f"too few responses: {count}, and a fit needs {FEWEST_RESPONSES}")
    rows, densities = zip(
        *(_fit(series, KINDS[s] if isinstance(s, str) else s) for s in strategies), strict=True
    )
    runs = np.add.reduceat(np.array(densities), np.arange(0, count, _RUN), axis=1)
    gaps = runs[runs.sum(axis=1).argmax()] - runs
    for row, gap in zip(rows, gaps, strict=True):
        row |= {"behind": gap.sum(), "behind_se": gap.std(ddof=1) * math.sqrt(len(gap))}
    tied = [row for row in rows if row["behind"] <= _FLAT]
    unclear = [row for row in rows if not is_clear(row["behind"], row["behind_se"])]
    for name, close in (("best", tied), ("chosen", unclear)):
        simplest = min(close, key=lambda row: row["complexity"])
        for row in rows:
            row[name] = row is simplest
    return [series.labels | {"responses": count} | row for row in rows]


def accuracy(series: Series, answers: Floats) -> float:
    """The ideal observer's squared error over that of ``answers``, one for each response.

    Without the true source, an answer's error is the ideal one plus its distance from the ideal.
    """
    given, world = ~np.isnan(series.responses), series.world
    ideal, targets = series.ideal[given], series.targets[given]
    if np.isnan(targets).all():
        least = theory(world, series.problem).loc["bayes", "error"] * world.spread**2
        own = least + np.mean((answers - ideal) ** 2)
    else:
        least, own = (np.nanmean((values - targets) ** 2) for values in (ideal, answers))
    return float(least / own) if own else 1.0
