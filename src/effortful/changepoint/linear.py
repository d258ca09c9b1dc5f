"""The five strategies with fixed weights, and their exact errors.

In both worlds sources have autocovariance q^k, and the noise is uncorrelated with them and with
itself. So an estimate Σ K_j·x_{t-j} has the error

    E = 1 - 2·Σ K_j·q^j + Σ_i Σ_j K_i·K_j·q^|i-j| + ν·Σ K_j²
"""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from effortful._checks import number
from effortful._jit import Floats, jit
from effortful.changepoint.costs import Operations
from effortful.changepoint.environment import World
from effortful.changepoint.equations import delta_update
from effortful.changepoint.strategy import Filter, Strategy

LONGEST_WINDOW = 1_000_000
SLOWEST_RATE = 1e-9

_delta_update = jit(inline=True)(delta_update)


class Evidence(Strategy):
    """The latest observation."""

    name, operations, to_predict, shrinks = "evidence", Operations(), Operations(), False

    def start(self) -> Filter:
        return lambda x: x

    def exact_error(self) -> float:
        return self.world.noise**2

    def prediction_error(self, estimation_error: Any) -> Any:
        return estimation_error + 2 * self.world.renewal


class Prior(Strategy):
    """The mean of all sources."""

    name, operations, to_predict = "prior", Operations(read=1, store=1), Operations()

    def start(self) -> Filter:
        return np.zeros_like

    def exact_error(self) -> float:
        return 1.0


class Memoryless(Strategy):
    """The best blend of the latest observation and the mean: x/(1 + ν)."""

    name, operations, to_predict = "memoryless", Operations(3, 0, 3, 2), Operations(4, 0, 3, 1)

    def start(self) -> Filter:
        return lambda x: x / (1 + self.world.noise**2)

    def exact_error(self) -> float:
        return self.world.noise**2 / (1 + self.world.noise**2)


@jit()
def delta_means(x: Floats, rates: Floats, means: Floats) -> Floats:
    """m ← m + α·(x - m), as [unit, step]. ``means`` is the state, and is updated."""
    out = np.empty((rates.size, x.size))
    for unit in range(rates.size):
        mean, rate = means[unit], rates[unit]
        for t in range(x.size):
            out[unit, t] = mean = _delta_update(mean, x[t], rate)
        means[unit] = mean
    return out


@jit()
def window_means(history: Floats, steps: int, lengths: Floats, variance: float) -> Floats:
    """(the last ⌊r⌋ observations + (r - ⌊r⌋)·the one before)/(r + ν), as [unit, step].

    ``history`` ends with the ``steps`` new observations, after at least ⌊r⌋ earlier ones.
    """
    out = np.empty((lengths.size, steps))
    new = history[history.size - steps :]
    for unit in range(lengths.size):
        count, rate = int(lengths[unit]), 1.0 / (lengths[unit] + variance)
        old, part, total = history[history.size - steps - count :], lengths[unit] - count, 0.0
        for t in range(count):
            total += old[t]
        for t in range(steps):
            total += new[t] - old[t]
            out[unit, t] = rate * (total + part * old[t])
    return out


def windows(lengths: Floats, world: World) -> Filter:
    """A filter that gives each window's means. Before the sequence, observations are the mean."""
    history: Floats = np.zeros(int(lengths.max()))

    def advance(x: Floats) -> Floats:
        nonlocal history
        joined = np.concatenate([history, x])
        history = joined[len(x) :]
        return window_means(joined, len(x), lengths, world.noise**2)

    return advance


class DeltaRule(Strategy):
    """m ← m + rate·(x - m), from the mean. Without a ``rate``, it takes the best one."""

    name, operations = "delta_rule", Operations(3, 1, 3, 2)

    def __init__(self, world: World, rate: float | None = None) -> None:
        super().__init__(world)
        self.rate = self._best_rate() if rate is None else number("rate", rate, most=1)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"rate": self.rate}

    def start(self) -> Filter:
        rates, means = np.array([self.rate]), np.zeros(1)
        return lambda x: delta_means(x, rates, means)[0]

    def exact_error(self) -> float:
        return self._error(self.rate)

    def _error(self, rate: float) -> float:
        """With K_j = α(1 - α)^j the sums are geometric, and E simplifies to this."""
        h = self.world.renewal
        if rate == 0:
            return 1.0
        lag = 2 * h * (1 - rate) ** 2 / (rate + h - rate * h)
        return (lag + rate * self.world.noise**2) / (2 - rate)

    def _best_rate(self) -> float:
        bounds = (math.log(SLOWEST_RATE), 0.0)
        found = minimize_scalar(
            lambda y: self._error(math.exp(y)), bounds=bounds, options={"xatol": 1e-9}
        )
        return min((1.0, 0.0, math.exp(found.x)), key=self._error)


class SlidingWindow(Strategy):
    """The last ``length`` observations, averaged with the mean. Without one, it takes the best."""

    name = "sliding_window"

    def __init__(self, world: World, length: float | None = None) -> None:
        super().__init__(world)
        self.length = (
            self._best_length() if length is None else number("length", length, 1, LONGEST_WINDOW)
        )
        self.operations = Operations(7, 2, 6, int(self.length) + 4)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"length": self.length}

    def start(self) -> Filter:
        advance = windows(np.array([self.length]), self.world)
        return lambda x: advance(x)[0]

    def exact_error(self) -> float:
        count = int(self.length)
        return float(self._errors(count, np.full(count, self.length - count))[-1])

    def _sums(self, most: int) -> tuple[Floats, Floats, Floats, Floats]:
        """For n = 1 to ``most``: n, and what a window of n whole observations loses to changes.

        With d_k = 1 - q^k, those are d_n, Σ d_j and Σ Σ d_|i-j|, over i and j below n.
        """
        n = np.arange(1.0, most + 1)
        last = 1 - (1 - self.world.renewal) ** n
        single = np.cumsum(last) - last
        return n, last, single, 2 * np.cumsum(single)

    def _errors(self, most: int, part: Floats) -> Floats:
        """The error at each length n + ``part``. Writing it in d avoids cancelling large terms."""
        variance, (n, last, single, double) = self.world.noise**2, self._sums(most)
        total = n + part + variance
        squares = variance * (variance + n + part**2) - double - 2 * part * (single + last)
        return (2 * (single + part * last) + squares / total) / total

    def _best_length(self) -> float:
        """Between whole lengths the error is quadratic in 1/(r + ν), so each vertex is exact."""
        h, variance = self.world.renewal, self.world.noise**2
        if not variance:
            return 1.0
        most = int(min(LONGEST_WINDOW - 1, 5 / h + 5)) if h else LONGEST_WINDOW - 1
        n, last, single, double = self._sums(most)
        # The slope in the part f is proportional to rise·f - fall.
        offset, pull = n + variance, 2 * (single + last)
        steady = 2 * (last * offset - single)
        rise = steady + 2 * variance * offset + pull
        fall = 2 * (variance * offset - double) + (pull - steady) * offset
        part = np.clip(np.divide(fall, rise, out=np.zeros(most), where=rise > 0), 0, 1)
        return float((n + part)[np.argmin(self._errors(most, part))])
