"""The ideal observer.

It weighs every run length n, the number of observations since the last change. Given n, the source
is Normal(m_n, ν/(ν + n)), where m_n is the sum of those observations over ν + n. At each step

    p(n) ← q·p(n) + h·1(n = 0)                              time passes
    p(n + 1) ∝ p(n)·Normal(x; m_n, ν + ν/(ν + n))           x is seen

The oldest runs are dropped once their probability is negligible, so each step takes a time of
about 1/h, however long the sequence is.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from effortful._checks import whole
from effortful._elementary import exp
from effortful._jit import Floats, jit
from effortful.changepoint.costs import Operations
from effortful.changepoint.environment import MAX_STEPS, BinaryEnvironment, World
from effortful.changepoint.strategy import Filter, Strategy, chunks, one_sequence, standardised
from effortful.errors import InputError

_LANES = 8
_ESTIMATE, _VARIANCE, _CHANGE = range(3)


@jit(sums=True)
def _advance(
    x: Floats,
    h: float,
    cut: float,
    tables: Floats,
    runs: Floats,
    count: int,
    out: Floats,
    posterior: Floats,
) -> tuple[int, int]:
    """Run through ``x``, or until ``runs`` is full. Returns the steps done and the runs in use.

    ``runs`` holds p(n) and m_n, then two rows of workspace. The rows of ``tables`` are, by n, half
    the precision of the next observation, its root, the learning rate, and the source's variance.
    """
    p, m, new_p, new_m = runs[0], runs[1], runs[2], runs[3]
    steepness, height, rate, spread = tables[0], tables[1], tables[2], tables[3]
    for t in range(x.size):
        if count + 2 * _LANES > p.size:
            return t, count
        seen, width = x[t], -(-count // _LANES) * _LANES  # p is zero from count to width
        kept, total, first, second = p[0], 0.0, 0.0, 0.0
        p[0] = (1.0 - h) * kept + h
        if math.isnan(seen):
            for n in range(1, count):
                p[n] *= 1.0 - h
                first += p[n] * m[n]
                second += p[n] * (m[n] * m[n] + spread[n])
            second += p[0]
            change = h
        else:
            # Likelihoods are relative to a change's, or after an outlier to the best one's.
            shift = steepness[0] * seen * seen
            if shift > 200.0:
                for n in range(count):
                    shift = min(shift, steepness[n] * (seen - m[n]) ** 2 if p[n] > 0.0 else shift)
            for n in range(width):
                miss = seen - m[n]
                weight = p[n] * height[n] * exp(min(shift - steepness[n] * miss * miss, 200.0))
                weight *= 1.0 if n == 0 else 1.0 - h
                mean = m[n] + rate[n] * miss
                new_p[n], new_m[n] = weight, mean
                total += weight
                first += weight * mean
                second += weight * ((mean - seen) ** 2 + spread[n + 1])
            scale = 1.0 / total
            change = new_p[0] * scale * h / p[0]
            for n in range(width):
                p[n + 1], m[n + 1] = new_p[n] * scale, new_m[n]
            first *= scale
            second = second * scale - (first - seen) ** 2 + first * first
            p[0], count = 0.0, count + 1
        while p[count - 1] < cut:
            count -= 1
            p[count] = 0.0
        out[_ESTIMATE, t], out[_VARIANCE, t], out[_CHANGE, t] = (
            first,
            second - first * first,
            change,
        )
        if posterior.shape[1]:
            for n in range(count):
                posterior[t, min(n, posterior.shape[1] - 1)] += p[n]
    return x.size, count


class Tracker:
    """The posterior over run lengths, partway through. Old runs below ``cut`` are dropped."""

    def __init__(self, world: World, cut: float = 1e-16) -> None:
        self.h, self.variance, self.cut = world.volatility, world.noise**2, cut
        self.runs, self.count = np.eye(4, 1), 1
        self.single, self.total = 0, 0.0
        self._grow()

    def __call__(self, x: Floats) -> Floats:
        return self.advance(x)[0][_ESTIMATE]

    def advance(self, x: Floats, longest: int = -1) -> tuple[Floats, Floats]:
        """The estimate, its variance and the chance of a change; and p(0) to p(``longest``)."""
        out, posterior = np.empty((3, len(x))), np.zeros((len(x), longest + 1))
        if self.h == 0:
            self._one_run(x, out, posterior)
            return out, posterior
        done = 0
        while done < len(x):
            part = np.empty((3, len(x) - done))
            steps, self.count = _advance(
                x[done:],
                self.h,
                self.cut,
                self.tables,
                self.runs,
                self.count,
                part,
                posterior[done:],
            )
            out[:, done : done + steps] = part[:, :steps]
            done += steps
            if done < len(x):
                self._grow()
        return out, posterior

    def _grow(self) -> None:
        size = max(2 * self.runs.shape[1], 256)
        self.runs = np.pad(self.runs, ((0, 0), (0, size - self.runs.shape[1])))
        n, variance = np.arange(size), max(self.variance, 1e-100)  # the limit of no noise
        spread = variance / (variance + n)
        steepness = 0.5 / (variance + spread)
        self.tables = np.array([steepness, np.sqrt(steepness), 1 / (variance + n + 1), spread])

    def _one_run(self, x: Floats, out: Floats, posterior: Floats) -> None:
        """With no volatility the run only lengthens, so one count and one sum are the state."""
        counts = self.single + np.cumsum(~np.isnan(x))
        sums = self.total + np.nancumsum(x)
        self.single, self.total = counts[-1], sums[-1]
        divisor = np.where(counts, self.variance + counts, 1.0)
        out[:] = sums / divisor, np.where(counts, self.variance / divisor, 1.0), np.zeros(len(x))
        if posterior.shape[1]:
            posterior[np.arange(len(x)), np.minimum(counts, posterior.shape[1] - 1)] = 1.0


class Bayes(Strategy):
    """The posterior mean of the source. No strategy has a lower error.

    >>> from effortful.changepoint import Environment
    >>> print(Bayes(Environment(volatility=0.1, noise=0.3)).estimate([0.3, 0.5]).round(4))
    [0.2752 0.3861]
    """

    name, operations, handles_missing = "bayes", Operations(*[math.inf] * 4), True

    def __init__(self, world: World) -> None:
        super().__init__(world)
        if isinstance(world, BinaryEnvironment):
            raise InputError("The ideal observer of a BinaryEnvironment is TwoState. Use that.")

    def start(self) -> Filter:
        return Tracker(self.world)

    def moments(self, x: Floats) -> tuple[Floats, Floats]:
        """The source's posterior mean and variance, at each step of a standardised sequence."""
        out, _ = Tracker(self.world, cut=1e-8).advance(x)  # far below any sampling error
        return out[_ESTIMATE], out[_VARIANCE]

    def exact_error(self) -> float | None:
        h, variance = self.world.volatility, self.world.noise**2
        return 0.0 if h == 0 or variance == 0 else variance / (1 + variance) if h == 1 else None

    def change_probability(self, observations: ArrayLike) -> Floats:
        """Element t is the chance that the source changed at t, given observations 0 to t.

        The source is taken to have been running before the sequence, so the first element is h.
        """
        return np.concatenate(
            [np.empty(0), *(out[_CHANGE] for out, _ in self._track(observations, -1))]
        )

    def run_lengths(self, observations: ArrayLike, longest: int = 100) -> Floats:
        """Element [t, n] is the chance, given observations 0 to t, that the run holds n of them.

        The last column holds all runs of ``longest`` or more. Column 0 is empty unless observation
        t is missing.
        """
        whole("longest", longest, 1, 5 * MAX_STEPS // max(np.size(observations), 1))
        return np.concatenate(
            [np.empty((0, longest + 1)), *(p for _, p in self._track(observations, longest))]
        )

    def _track(self, observations: ArrayLike, longest: int) -> list[tuple[Floats, Floats]]:
        x, tracker = standardised(one_sequence(observations), self.world), Tracker(self.world)
        return [tracker.advance(x[part], longest) for part in chunks(len(x))]
