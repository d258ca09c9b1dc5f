"""Two strategies from outside the paper. Their operation counts are ours, made in the same way."""

import math

import numpy as np

from effortful._jit import Floats, jit
from effortful.changepoint.costs import Operations
from effortful.changepoint.equations import change_evidence, merged, normal_update, time_passes
from effortful.changepoint.strategy import Filter, Strategy

_time_passes, _normal_update = jit(inline=True)(time_passes), jit(inline=True)(normal_update)
_merged, _change_evidence = jit(inline=True)(merged), jit(inline=True)(change_evidence)


@jit()
def _kalman(x: Floats, q: float, noise: float, state: Floats) -> Floats:
    mean, variance, out = state[0], state[1], np.empty(x.size)
    for t in range(x.size):
        mean, variance = _time_passes(mean, variance, q)
        if not math.isnan(x[t]) and variance > 0.0:
            mean, variance = _normal_update(mean, variance, x[t], noise)
        out[t] = mean
    state[0], state[1] = mean, variance
    return out


class Kalman(Strategy):
    """The Kalman filter for a source with autocovariance q^k. No linear strategy is better.

    Its operations are those of its steady state, m ← a·m + b·x + c.
    """

    name, operations, handles_missing = "kalman", Operations(4, 1, 4, 4), True

    def start(self) -> Filter:
        state = np.array([0.0, 1.0])
        return lambda x: _kalman(x, 1 - self.world.renewal, self.world.noise**2, state)

    def exact_error(self) -> float:
        """The positive root of q²E² + (1 - q²)(1 + ν)·E = (1 - q²)·ν."""
        h, variance = self.world.renewal, self.world.noise**2
        fresh = h * (2 - h)
        linear = fresh * (1 + variance)
        return (
            2
            * fresh
            * variance
            / (linear + math.hypot(linear, 2 * (1 - h) * math.sqrt(fresh * variance)))
            if fresh
            else 0.0
        )


@jit()
def _reduced_bayes(x: Floats, h: float, noise: float, state: Floats) -> Floats:
    mean, variance, out = state[0], state[1], np.empty(x.size)
    log_odds = math.log(h) - math.log1p(-h)
    for t in range(x.size):
        change = 1.0 / (1.0 + math.exp(-log_odds - _change_evidence(mean, variance, x[t], noise)))
        same, fresh = (
            _normal_update(mean, variance, x[t], noise),
            _normal_update(0.0, 1.0, x[t], noise),
        )
        mean, variance = _merged(change, same[0], same[1], fresh[0], fresh[1])
        out[t] = mean
    state[0], state[1] = mean, variance
    return out


class ReducedBayes(Strategy):
    """The reduced Bayesian model of Nassar et al. (2010, 2012), with this world's Gaussian prior.

    It keeps one Gaussian. After each observation that becomes the mean and variance of two cases,
    a change and none, weighted by the chance of a change. It takes beads for Gaussian
    observations with the same variance.
    """

    name, operations = "reduced_bayes", Operations(31, 2, 11, 5)

    def start(self) -> Filter:
        state, noise = np.array([0.0, 1.0]), max(self.world.noise**2, 1e-100)
        return lambda x: _reduced_bayes(x, self.world.restart, noise, state)
