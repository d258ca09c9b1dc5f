"""The two worlds: a Gaussian change-point process, and two jars of beads."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from effortful._checks import LIMIT, number, whole
from effortful._jit import Floats
from effortful.changepoint.equations import binary_variance
from effortful.errors import InputError

MAX_STEPS = 200_000_000
LEAST_RELIABILITY = 0.500001


class World(ABC):
    """What a strategy knows of a source that changes, and of the noise that hides it."""

    volatility: float
    noise: float
    mean: float
    spread: float

    @property
    @abstractmethod
    def renewal(self) -> float:
        """1 - q, where sources k steps apart have the correlation q^k."""

    @property
    def restart(self) -> float:
        """The chance at each step that what has been learned of the source no longer holds."""
        return min(self.renewal, 1.0)

    @abstractmethod
    def _draw(self, change: np.ndarray, streams: list[np.random.Generator]) -> list[Floats]:
        """The observations and the sources, in the world's own units."""

    def sample(self, steps: int, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        """A row for each step: the ``observation``, its ``source``, and a ``change`` flag.

        The first step counts as a change.
        """
        # With a stream for each quantity, a longer sample begins with the shorter one.
        first, *others = np.random.default_rng(seed).spawn(3)
        change = first.random(whole("steps", steps, 1, MAX_STEPS)) < self.volatility
        change[0] = True
        observed, source = self._draw(change, others)
        return pd.DataFrame({"observation": observed, "source": source, "change": change})

    def _settle(self, **ranges: tuple[float, float]) -> None:
        for name, (least, most) in ranges.items():
            object.__setattr__(self, name, number(name, getattr(self, name), least, most))


@dataclass(frozen=True)
class Environment(World):
    """A source that now and then jumps to a fresh value, seen through noise.

    Attributes:
        volatility: h, the chance at each step that the source is drawn again.
        noise: R, the standard deviation of observations about the source, over ``spread``.
        mean: The mean of the sources, in any units.
        spread: σ0, their standard deviation, in the same units.
    """

    volatility: float
    noise: float
    mean: float = 0.0
    spread: float = 1.0

    def __post_init__(self) -> None:
        self._settle(
            volatility=(0, 1), noise=(0, 1e6), mean=(-1e15, 1e15), spread=(1e-15, LIMIT**2)
        )

    @property
    def renewal(self) -> float:
        return self.volatility

    def _draw(self, change: np.ndarray, streams: list[np.random.Generator]) -> list[Floats]:
        fresh, noise = (stream.standard_normal(len(change)) for stream in streams)
        source = fresh[change][np.cumsum(change) - 1]
        return [self.mean + self.spread * x for x in (source + self.noise * noise, source)]


@dataclass(frozen=True)
class BinaryEnvironment(World):
    """Two jars that now and then switch. Each step shows a bead, 0 or 1, from the present one.

    The source is that jar's share of 1s: ``reliability``, or 1 minus it. The world's ``mean``,
    ``spread`` and ``noise`` follow, and mean what they do in an ``Environment``.

    Attributes:
        volatility: h, the chance at each step that the jars switch.
        reliability: The chance that a bead matches its jar. It is above one half.
    """

    volatility: float
    reliability: float

    def __post_init__(self) -> None:
        self._settle(volatility=(0, 1), reliability=(0, 1))
        if self.reliability < LEAST_RELIABILITY:
            raise InputError(
                "reliability is the chance that a bead matches its jar, so it must be above 0.5; "
                f"got {self.reliability:g}."
            )
        noise = math.sqrt(binary_variance(self.reliability))
        vars(self).update(mean=0.5, spread=self.reliability - 0.5, noise=noise)

    @property
    def renewal(self) -> float:
        """Drawing the jar afresh would switch it only half the time."""
        return 2 * self.volatility

    def _draw(self, change: np.ndarray, streams: list[np.random.Generator]) -> list[Floats]:
        jar = (streams[0].integers(2) + np.cumsum(change)) % 2
        source = np.where(jar, self.reliability, 1 - self.reliability)
        return [(streams[1].random(len(change)) < source).astype(np.float64), source]
