"""Errors by simulation, for the strategies that have no closed form.

The ideal observer's error is uncorrelated with anything computed from the observations. So any
strategy's error is the ideal observer's, plus its mean squared distance from the ideal estimate.
That distance varies far less from one simulation to the next than the error itself.
"""

import math
from functools import cached_property

import numpy as np

from effortful._jit import Floats, jit
from effortful.changepoint.baselines import Kalman
from effortful.changepoint.bayes import Bayes
from effortful.changepoint.environment import BinaryEnvironment, Environment, World
from effortful.changepoint.strategy import Strategy, standardised
from effortful.changepoint.two_state import TwoState
from effortful.errors import InputError

LEAST_VOLATILITY = 1e-4
_BATCHES = 50


def ideal_observer(world: World) -> Bayes | TwoState:
    return TwoState(world) if isinstance(world, BinaryEnvironment) else Bayes(world)


@jit(sums=True)
def _batch_distances(a: Floats, b: Floats, batches: int) -> Floats:
    """The mean squared difference in each of ``batches`` equal parts."""
    out, size = np.empty(batches), a.size // batches
    for batch in range(batches):
        total, first, second = 0.0, a[batch * size :], b[batch * size :]
        for t in range(size):
            total += (first[t] - second[t]) ** 2
        out[batch] = total / size
    return out


class Trial:
    """One simulated sequence, with the ideal estimates, on which strategies are scored alike.

    It is lengthened if need be to hold about ``changes`` changes.
    """

    def __init__(self, world: World, steps: int, changes: int, rng: np.random.Generator) -> None:
        h = min(
            world.renewal, 2 - world.renewal
        )  # jars that nearly always switch are as slow to forget
        if 0 < h < LEAST_VOLATILITY:
            raise InputError(
                f"Simulating a volatility within {LEAST_VOLATILITY:g} of {round(world.volatility)} "
                "would take too long. Use that value itself, or a linear strategy's exact_error."
            )
        self.world, self.ideal, self._rng = world, ideal_observer(world), rng
        self._warm_up = math.ceil(10 / h) if h else steps
        self._steps = _BATCHES * math.ceil(max(steps, changes / h if h else 0) / _BATCHES)

    @cached_property
    def _sequence(self) -> tuple[Floats, Floats, Floats]:
        """The observations, and the ideal estimates and their variances after the warm-up."""
        world = self.world
        if isinstance(world, Environment):  # so that a large mean cannot round the noise away
            world = Environment(world.volatility, world.noise)
        sample = world.sample(self._warm_up + self._steps, self._rng)
        x = standardised(sample["observation"].to_numpy(), world)
        means, variances = self.ideal.moments(x)
        return x, means[self._warm_up :], variances[self._warm_up :]

    def excess(self, strategy: Strategy) -> Floats:
        """By how much the strategy's error passes the ideal observer's, in each batch of steps."""
        x, ideal, _ = self._sequence
        estimates = np.ascontiguousarray(strategy.start()(x.copy()), dtype=np.float64)
        if estimates.shape != x.shape or not np.isfinite(estimates).all():
            raise InputError(
                f"The filter of {strategy.name} must give a finite estimate for each observation."
            )
        return _batch_distances(estimates[self._warm_up :], ideal, _BATCHES)

    @cached_property
    def ideal_error(self) -> Floats:
        """In each batch, by whichever of two unbiased estimates varies less.

        One is the mean posterior variance. The other uses the Kalman filter's known error as a
        control variate, and is the better wherever that filter is nearly ideal.
        """
        if (exact := self.ideal.exact_error()) is not None:
            return np.full(_BATCHES, exact)
        kalman = Kalman(self.world)
        direct = self._sequence[2].reshape(_BATCHES, -1).mean(axis=1)
        return min(direct, kalman.exact_error() - self.excess(kalman), key=np.var)

    def errors(self, strategy: Strategy) -> Floats:
        """The strategy's error of estimation in each batch. An exact one is the same in all."""
        if (exact := strategy.exact_error()) is not None:
            return np.full(_BATCHES, exact)
        return (
            self.ideal_error
            if isinstance(strategy, type(self.ideal))
            else self.ideal_error + self.excess(strategy)
        )


def standard_error(batches: Floats) -> float:
    return float(np.std(batches - batches[0], ddof=1) / math.sqrt(len(batches)))
