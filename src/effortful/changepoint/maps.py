"""Comparisons over a grid of volatility and noise, or volatility and reliability."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from effortful._checks import whole, within
from effortful.changepoint import measures, sloppiness
from effortful.changepoint.comparison import Choice, Contest, line_up
from effortful.changepoint.costs import PROBLEMS, Costs
from effortful.changepoint.environment import BinaryEnvironment, Environment, World
from effortful.changepoint.mixtures import Mixture
from effortful.errors import InputError

#: The authors' grid.
VOLATILITIES, NOISES = np.arange(1, 51) / 50, np.arange(61) / 10
COARSE = (
    np.array([0.02, 0.06, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1]),
    np.array([0, 0.1, 0.3, 0.5, 0.7, 1, 1.5, 2, 2.5, 3, 4, 5, 6]),
)
_MOST_CELLS = 1_000_000

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def _cell(
    world: World, extra: Sequence[Choice], costs: Costs, units: int, steps: int, seed: int
) -> dict[str, Any]:
    contest = Contest.set_up(world, steps, units, seed)
    strategies = {strategy.name: strategy for strategy in line_up(contest, extra)}
    scores = [contest.score(strategy, costs) for strategy in strategies.values()]
    mixtures: list[Mixture] = [strategies[name] for name in sloppiness.MIXTURES]  # type: ignore[misc]
    return {
        "names": list(strategies),
        "quantities": list(scores[0]["estimation"]),
        "scores": np.array(
            [[list(score[problem].values()) for score in scores] for problem in PROBLEMS]
        ),
        "rate": strategies["delta_rule"].parameters["rate"],
        "length": strategies["sliding_window"].parameters["length"],
        "rates": [mixture.rates for mixture in mixtures],
        "sloppiness": [sloppiness.measure(m, contest.training) for m in mixtures if units == 2],
    }


def strategy_map(
    volatility: ArrayLike = VOLATILITIES,
    noise: ArrayLike | None = None,
    *,
    reliability: ArrayLike | None = None,
    extra: Sequence[Choice] = (),
    costs: Costs | None = None,
    units: int = 2,
    steps: int = 30_000,
    seed: int | None = None,
    map: Map = map,
) -> xr.Dataset:
    """``compare`` at every volatility and noise, for both problems.

    The grid is by default the authors'. Give ``reliability`` in place of ``noise`` to map
    ``BinaryEnvironment`` worlds.

    Every cell uses the same random numbers, so neighbours differ by their settings and not by
    chance. To use more cores, pass a pool's ``map``; the result is the same.

    Returns:
        The columns of ``compare`` over ``problem``, ``strategy``, ``volatility`` and ``noise``; the
        best parameters; and, with two units, each mixture's ``redundancy`` and ``alignment``.
    """
    axes = {"volatility": within("volatility", volatility, most=1).ravel()}
    if reliability is None:
        axes["noise"] = within("noise", NOISES if noise is None else noise).ravel()
    elif noise is None:
        axes["reliability"] = within("reliability", reliability, most=1).ravel()
    else:
        raise InputError(
            "Give noise for Gaussian worlds, or reliability for binary ones; not both."
        )
    shape = tuple(axis.size for axis in axes.values())
    whole("The number of cells", shape[0] * shape[1], 1, _MOST_CELLS)
    seed = int(np.random.default_rng().integers(2**32)) if seed is None else seed
    kind = Environment if reliability is None else BinaryEnvironment
    worlds = [kind(h, r) for h, r in itertools.product(*axes.values())]
    cells = list(
        map(
            partial(
                _cell, extra=extra, costs=costs or Costs(), units=units, steps=steps, seed=seed
            ),
            worlds,
        )
    )

    def gathered(key: str) -> np.ndarray:
        stacked = np.array([cell[key] for cell in cells])
        return np.moveaxis(stacked, 0, -1).reshape(*stacked.shape[1:], *shape)

    grid, scores = tuple(axes), gathered("scores")
    variables: dict[str, Any] = {
        name: (("problem", "strategy", *grid), scores[:, :, i])
        for i, name in enumerate(cells[0]["quantities"])
    }
    variables |= {name: (grid, gathered(name)) for name in ("rate", "length")}
    variables["rates"] = (("mixture", "unit", *grid), gathered("rates"))
    for i, name in enumerate(("redundancy", "alignment") if units == 2 else ()):
        variables[name] = (("mixture", *grid), gathered("sloppiness")[:, i])
    labels = {
        "problem": list(PROBLEMS),
        "strategy": cells[0]["names"],
        "mixture": list(sloppiness.MIXTURES),
    }
    return xr.Dataset(variables, axes | labels, {"steps": steps, "seed": seed})


def worth(
    maps: xr.Dataset, tolerance: float = 0.1, reward_width: float = 0.1, measure: str = "inaccuracy"
) -> xr.Dataset:
    """A map's power law, its ``simplest_adequate`` strategy, and its ``best_complexity``."""
    return measures.power_law(maps, measure).assign(
        simplest_adequate=measures.simplest_adequate(maps, tolerance, measure),
        best_complexity=measures.best_complexity(maps, reward_width, measure),
    )
