"""Adaptive strategies: a few fixed units, weighted by how well each explains the data.

    p_t(i) ∝ Normal(x_t; m_i, ν·(1 + α_i))·Σ_j [h·1(i = 1) + q·T_ij]·p_{t-1}(j)

Units are in order of run length r = 1/α - ν. T moves unit j on to the next with chance
min(1, 1/(r_{j+1} - r_j)). For beads, the likelihood is the chance that m_i gives the bead.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from effortful._checks import within
from effortful._elementary import exp
from effortful._jit import Floats, jit
from effortful.changepoint.costs import Operations
from effortful.changepoint.environment import BinaryEnvironment, World
from effortful.changepoint.equations import bead_chance, handed_on, move_chance, normal_shape
from effortful.changepoint.linear import (
    LONGEST_WINDOW,
    DeltaRule,
    SlidingWindow,
    delta_means,
    windows,
)
from effortful.changepoint.strategy import Filter, Strategy
from effortful.errors import InputError

_Units = Callable[[Floats], tuple[Floats, Floats]]

MOST_UNITS = 1000
_LEAST_VARIANCE = 1e-200  # stands in for no noise: the nearest unit then takes all the weight
_LEAST_CHANCE = 1e-130

_normal_shape, _handed_on = jit(inline=True)(normal_shape), jit(inline=True)(handed_on)


@jit()
def _likelihoods(x: Floats, means: Floats, rates: Floats, variance: float) -> Floats:
    """Each unit's likelihood, scaled at each step so that an outlier cannot underflow them all."""
    out, top = np.empty(means.shape), np.full(x.size, -math.inf)
    for i in range(rates.size):
        height, steepness = _normal_shape(rates[i], variance)
        for t in range(x.size):
            out[i, t] = height - steepness * (x[t] - means[i, t]) ** 2
            top[t] = max(top[t], out[i, t])
    for i in range(rates.size):
        for t in range(x.size):
            out[i, t] = exp(max(out[i, t] - top[t], -300.0))
    return out


@jit()
def _blend(means: Floats, likelihoods: Floats, moves: Floats, h: float, weights: Floats) -> Floats:
    """Σ p_i·m_i at each step. ``weights`` is the state, and is kept only in proportion."""
    out, total = np.empty(means.shape[1]), 0.0
    for i in range(weights.size):
        total += weights[i]
    for t in range(out.size):
        arriving, total, weighted = h * total, 0.0, 0.0
        for i in range(weights.size):
            weight, arriving = _handed_on(weights[i], arriving, moves[i], h)
            weights[i] = weight = likelihoods[i, t] * weight
            total += weight
            weighted += weight * means[i, t]
        out[t] = weighted / total
        if total < 1e-100:
            for i in range(weights.size):
                weights[i] /= total
            total = 1.0
    return out


class Mixture(Strategy):
    #: Each unit's learning rate, fastest first.
    rates: Floats

    @classmethod
    @abstractmethod
    def with_memories(cls, world: World, memories: Floats) -> "Mixture":
        """From each unit's memory in steps: a window's length, or a delta rule's 1/rate."""

    @abstractmethod
    def _units(self) -> _Units:
        """A filter that gives each unit's means, and the means by which it is judged."""

    def _count(self, own: Operations) -> None:
        """Table 1: the units' own operations and, with several, those of weighting them."""
        n, self.operations = len(self.rates), own
        if n > 1:
            weighting = (7 * n * n + 14 * n - 1, 2 * n + 1, 6 * n * n + 7 * n, 2 * n * n + 3 * n)
            self.operations = Operations(*(a + b for a, b in zip(weighting, own, strict=True)))
            self.to_predict = Operations(4, 0, 3, 1)

    def start(self) -> Filter:
        units, memories = self._units(), 1 / self.rates
        moves = np.append(move_chance(memories[:-1], memories[1:]), 0.0)
        weights = np.eye(1, len(memories))[0]

        def advance(x: Floats) -> Floats:
            means, judged = units(x)
            return _blend(means, self._judge(x, judged), moves, self.world.restart, weights)

        return advance

    def _judge(self, x: Floats, means: Floats) -> Floats:
        """Each unit's likelihood, as [unit, step]."""
        world = self.world
        if isinstance(world, BinaryEnvironment):
            return np.maximum(bead_chance(np.sign(x), 2 * world.spread * means), _LEAST_CHANCE)
        return _likelihoods(x, means, self.rates, max(world.noise**2, _LEAST_VARIANCE))


def _one_each(name: str, values: ArrayLike, least: float, most: float) -> Floats:
    array = within(name, values, least, most)
    if array.ndim != 1 or not 1 <= array.size <= MOST_UNITS:
        raise InputError(
            f"{name} must be a list of 1 to {MOST_UNITS:,} numbers, one for each unit."
        )
    return np.sort(array)


class DeltaMixture(Mixture):
    """Delta rules with these ``rates``, each judged by its mean after the update."""

    name = "delta_mixture"

    def __init__(self, world: World, rates: ArrayLike) -> None:
        super().__init__(world)
        self.rates = _one_each("rates", rates, 1e-12, 1)[::-1].copy()
        n = len(self.rates)
        self._count(Operations(3 * n, n, 3 * n, n + 1))

    @classmethod
    def with_memories(cls, world: World, memories: Floats) -> Mixture:
        return cls(world, 1 / memories)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"rates": self.rates.tolist()}

    def exact_error(self) -> float | None:
        """Units that are all alike act as one."""
        return None if np.ptp(self.rates) else DeltaRule(self.world, self.rates[0]).exact_error()

    def _units(self) -> _Units:
        state = np.zeros(len(self.rates))
        return lambda x: (means := delta_means(x, self.rates, state), means)


class WilsonMixture(DeltaMixture):
    """As in Wilson, Nassar & Gold (2013): each unit is judged by its mean before the update."""

    name = "wilson_mixture"

    def _units(self) -> _Units:
        state = np.zeros(len(self.rates))

        def advance(x: Floats) -> tuple[Floats, Floats]:
            before = state.copy()
            means = delta_means(x, self.rates, state)
            return means, np.column_stack([before, means[:, :-1]])

        return advance


class WindowMixture(Mixture):
    """Sliding windows with these ``lengths``."""

    name = "window_mixture"

    def __init__(self, world: World, lengths: ArrayLike) -> None:
        super().__init__(world)
        self.lengths = _one_each("lengths", lengths, 1, LONGEST_WINDOW)
        self.rates, n = 1 / (self.lengths + world.noise**2), len(self.lengths)
        self._count(Operations(7 * n, n + 1, 6 * n, 2 * n + 2 + int(self.lengths[-1])))

    @classmethod
    def with_memories(cls, world: World, memories: Floats) -> Mixture:
        return cls(world, np.minimum(memories, LONGEST_WINDOW))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"lengths": self.lengths.tolist()}

    def exact_error(self) -> float | None:
        return (
            None
            if np.ptp(self.lengths)
            else SlidingWindow(self.world, self.lengths[0]).exact_error()
        )

    def _units(self) -> _Units:
        advance = windows(self.lengths, self.world)
        return lambda x: (means := advance(x), means)
