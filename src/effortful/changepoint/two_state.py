"""The ideal observer of two jars."""

import math

import numpy as np

from effortful._jit import Floats, jit
from effortful.changepoint.costs import Operations
from effortful.changepoint.environment import BinaryEnvironment, World
from effortful.changepoint.equations import jars_switch, jars_update
from effortful.changepoint.strategy import Filter, Strategy
from effortful.errors import InputError

_switch, _update = jit(inline=True)(jars_switch), jit(inline=True)(jars_update)


@jit()
def _two_state(x: Floats, h: float, reliability: float, state: Floats) -> Floats:
    zero, one, out = state[0], state[1], np.empty(x.size)
    for t in range(x.size):
        zero, one = _switch(zero, one, h)
        if not math.isnan(x[t]):
            zero, one = _update(zero, one, 1.0 if x[t] > 0.0 else 0.0, reliability)
        out[t] = one - zero
    state[0], state[1] = zero, one
    return out


class TwoState(Strategy):
    """The posterior mean of a ``BinaryEnvironment``'s source. No strategy has a lower error.

    One number holds its whole belief, so its cost is bounded. Its operations are those of
    m ← (q·m + e)/(1 + q·m·e), where e = ±(2·reliability - 1), and of scaling m to a chance.

    >>> print(TwoState(BinaryEnvironment(0.1, reliability=0.8)).estimate([1, 1]).round(4))
    [0.68   0.7516]
    """

    name, operations, handles_missing = "two_state", Operations(7, 1, 6, 6), True
    to_predict = Operations(4, 0, 3, 1)

    def __init__(self, world: World) -> None:
        super().__init__(world)
        if not isinstance(world, BinaryEnvironment):
            raise InputError("two_state needs a BinaryEnvironment. Use Bayes for an Environment.")
        self._reliability = world.reliability

    def start(self) -> Filter:
        state = np.full(2, 0.5)
        return lambda x: _two_state(x, self.world.volatility, self._reliability, state)

    def moments(self, x: Floats) -> tuple[Floats, Floats]:
        """The source's posterior mean and variance, at each step of a standardised sequence."""
        means = self.start()(x)
        return means, 1 - means**2

    def exact_error(self) -> float | None:
        h, variance = self.world.volatility, self.world.noise**2
        if h in (0, 1) or variance == 0:
            return 0.0
        return variance / (1 + variance) if h == 0.5 else None
