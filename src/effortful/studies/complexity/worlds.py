"""The world that each condition of a study presents, and what theory says of it."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from effortful._jit import Floats
from effortful.changepoint import Bayes, BinaryEnvironment, Environment, Strategy, World, compare
from effortful.changepoint.comparison import kinds_for
from effortful.errors import InputError
from effortful.trials.table import find_column

_FEWEST_SOURCES = 200  # to judge the shape of their distribution
_MOST_CHECKED = 20_000  # outcomes, in measuring what a Gaussian prior loses
_CONTRADICTED = 6.0  # standard errors, between a stated chance and its frequency


def world_of(trials: pd.DataFrame, *, binary: bool = False) -> tuple[World, list[str]]:
    """One condition's world, and the names of the values that had to be estimated.

    A column states a value if it is one number throughout.
    """
    changes = trials.loc[trials["trial"] > 1, "change"]
    volatility = _stated_chance(trials, "volatility", changes.mean(), len(changes))
    estimated = ["volatility"] * (volatility is None)
    volatility = changes.mean() if volatility is None else volatility
    if math.isnan(volatility):
        raise InputError("too few trials: no block has a second one")
    world, others = (_jars if binary else _gaussian)(trials, volatility)
    return world, estimated + others


def _gaussian(trials: pd.DataFrame, volatility: float) -> tuple[World, list[str]]:
    """``noise`` is relative to the sources' SD, so it counts only beside ``prior_sd``."""
    follows = (trials["trial"].diff() == 1) & (trials["block"].diff() == 0)
    steps = trials["outcome"].diff()[follows & ~trials["change"]]
    noise_sd = math.sqrt((steps**2).mean() / 2) if steps.count() else math.nan
    if trials["source"].notna().any():
        noise_sd = math.sqrt(((trials["outcome"] - trials["source"]) ** 2).mean())
        sources = trials.loc[trials["change"], "source"]
        mean, variance = sources.mean(), sources.var()
    else:
        mean, variance = trials["outcome"].mean(), trials["outcome"].var() - noise_sd**2
    estimates = {"prior_mean": mean, "prior_sd": math.sqrt(variance) if variance > 0 else math.nan}
    stated = {name: value for name in estimates if (value := _stated(trials, name)) is not None}
    values = estimates | stated
    if "prior_sd" in stated and (noise := _stated(trials, "noise")) is not None:
        stated["noise"] = noise
    values["noise"] = stated.get("noise", noise_sd / (values["prior_sd"] or math.nan))
    if not np.isfinite(list(values.values())).all():
        raise InputError("too few change-points to tell how the sources are spread")
    world = Environment(volatility, *(values[n] for n in ("noise", "prior_mean", "prior_sd")))
    return world, [name for name in values if name not in stated]


def _jars(trials: pd.DataFrame, volatility: float) -> tuple[World, list[str]]:
    """Without two known sources, r comes from outcomes of one run, which correlate (2r - 1)²."""
    signs, source = (2 * trials["outcome"] - 1), trials["source"]
    if source.nunique() == 2:
        lead = abs((signs * np.sign(source - (source.min() + source.max()) / 2)).mean())
    else:
        runs = signs.groupby(trials["change"].cumsum()).agg(["sum", "count"])
        pairs = max((runs["count"] * (runs["count"] - 1)).sum(), 1)
        lead = math.sqrt(max((runs["sum"] ** 2 - runs["count"]).sum() / pairs, 0))
    found, count = (1 + lead) / 2, signs.count() * (source.nunique() == 2)
    for name in ("reliability", "match"):
        if (stated := _stated_chance(trials, name, found, count)) and stated > 0.5:
            return BinaryEnvironment(volatility, stated), []
    if lead < 1e-3:
        raise InputError("outcomes that do not depend on their source")
    return BinaryEnvironment(volatility, found), ["reliability"]


def _stated_chance(trials: pd.DataFrame, name: str, frequency: float, count: int) -> float | None:
    """Unless it is a label, such as 1 or 2, or a ``frequency`` in ``count`` trials belies it."""
    stated = _stated(trials, name)
    if stated is None or not 0 <= stated <= 1:
        return None
    ends = np.arcsin(np.sqrt([stated, frequency]))  # on which scale the variance is 1/(4·count)
    return None if np.ptp(ends) > max(0.05, _CONTRADICTED / math.sqrt(4 * count + 1)) else stated


def belied(trials: pd.DataFrame, estimated: list[str]) -> dict[str, float]:
    """The chances that columns state, and that were estimated instead."""
    stated = {n: _stated(trials, n) for n in ("volatility", "reliability") if n in estimated}
    return {name: value for name, value in stated.items() if value is not None and value < 1}


def _stated(trials: pd.DataFrame, name: str) -> float | None:
    column = find_column(name, list(trials.columns))
    if column and pd.api.types.is_numeric_dtype(trials[column]) and trials[column].nunique() == 1:
        return float(trials[column].dropna().iloc[0])
    return None


def standard(world: World) -> World:
    """The same world without its units."""
    return Environment(world.volatility, world.noise) if isinstance(world, Environment) else world


def theory(world: World, problem: str) -> pd.DataFrame:
    """The paper's strategies at their best, with the ideal observer last, in the standard world."""
    return _compared(standard(world), problem)


@lru_cache(maxsize=256)
def _compared(world: World, problem: str) -> pd.DataFrame:
    """One seed serves, so a world always gets one answer."""
    return compare(world, problem, seed=0)


def at_best(name: str, world: World, problem: str) -> Strategy:
    parameters: Any = theory(world, problem).loc[name, "parameters"]
    return kinds_for(world)[name](world, **parameters)


def uniform_range(trials: pd.DataFrame) -> tuple[float, float] | None:
    """The sources' range, if their excess kurtosis is nearer a uniform's -1.2 than a normal's 0."""
    runs = trials.groupby(trials["change"].cumsum())
    sources = runs["source"].first().fillna(runs["outcome"].mean()).dropna()
    if sources.nunique() < _FEWEST_SOURCES or sources.kurt() > -0.6:
        return None
    return sources.min(), sources.max()


def uniform_estimates(x: Floats, world: Environment, bounds: tuple[float, float]) -> Floats:
    """The ideal estimates when sources are uniform, by Bayes' rule on a grid."""
    noise_sd = max(world.noise * world.spread, (bounds[1] - bounds[0]) / 1000)
    count = max(math.ceil(4 * (bounds[1] - bounds[0]) / noise_sd), 100)
    grid = bounds[0] + (np.arange(count) + 0.5) * (bounds[1] - bounds[0]) / count
    belief, estimates = np.full(count, 1 / count), np.empty(len(x))
    for t, seen in enumerate(x):
        belief = (1 - world.volatility) * belief + world.volatility / count
        if not math.isnan(seen):
            surprise = 0.5 * ((grid - seen) / noise_sd) ** 2
            belief *= np.exp(surprise.min() - surprise) + 1e-300
            belief /= belief.sum()
        estimates[t] = belief @ grid
    return estimates


def gaussian_shortfall(
    blocks: Iterable[Floats], world: Environment, bounds: tuple[float, float]
) -> float:
    """The RMS distance of Bayes' estimates from those of an observer who knows ``bounds``."""
    distances: list[float] = []
    for x in blocks:
        x = x[:_MOST_CHECKED]
        distances.extend(Bayes(world).estimate(x) - uniform_estimates(x, world, bounds))
        if len(distances) >= _MOST_CHECKED:
            break
    return math.sqrt(np.mean(np.square(distances)))
