"""The interface that every strategy shares."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from effortful._checks import numbers
from effortful._jit import Floats
from effortful.changepoint.costs import Operations
from effortful.changepoint.environment import BinaryEnvironment, World
from effortful.errors import InputError

#: Takes the next observations, centred and scaled, and returns the estimate after each.
Filter = Callable[[Floats], Floats]

_CHUNK = 32_768
_FARTHEST = 1e9  # spreads from the mean


class Belief(NamedTuple):
    #: How many steps this belief has seen, counting missing ones.
    seen: int
    #: Of the source at the last of those steps.
    estimate: float
    #: Of the source at the next.
    prediction: float


class Strategy(ABC):
    """A way of tracking the source. Subclass it to add your own.

    A subclass gives a ``name``, its ``operations``, and a ``start`` method. Observations may
    be NaN where they are missing. Unless ``handles_missing``, the filter never sees those, and the
    estimate for such a step is the previous prediction.
    """

    name: str
    #: For each estimate.
    operations: Operations
    #: What a prediction adds: h·mean + q·estimate, with h and the mean kept in memory.
    to_predict = Operations(arithmetic=4, read=3, store=2)
    #: Whether a prediction moves toward the mean, for the chance of a change.
    shrinks = True
    handles_missing = False

    def __init__(self, world: World) -> None:
        if not isinstance(world, World):
            raise InputError(
                f"A strategy needs an Environment or BinaryEnvironment; got {world!r}."
            )
        self.world = world

    @abstractmethod
    def start(self) -> Filter:
        """A fresh filter, which remembers what it has seen from one call to the next."""

    @property
    def parameters(self) -> dict[str, Any]:
        return {}

    def operations_for(self, problem: str) -> Operations:
        added = self.to_predict if problem == "prediction" else Operations()
        return Operations(*(a + b for a, b in zip(self.operations, added, strict=True)))

    def exact_error(self) -> float | None:
        """The long-run error of estimation in squared spreads, if a closed form gives it."""
        return None

    def prediction_error(self, estimation_error: Any) -> Any:
        """The next source is q times this one, plus a part that nothing foretells."""
        q = 1 - self.world.renewal
        return q * q * estimation_error + 1 - q * q

    def estimate(self, observations: ArrayLike) -> Floats:
        """Element t estimates the source at t, and has seen observations 0 to t.

        Time is the last axis. Any axes before it are separate sequences.
        """
        x = np.atleast_1d(numbers("The observations", observations))
        estimates = np.empty(x.shape)
        for sequence in np.ndindex(x.shape[:-1]):
            stream = self.stream()
            for part in chunks(x.shape[-1]):
                estimates[sequence][part] = stream.extend(x[sequence][part])
        return estimates

    def predict(self, observations: ArrayLike) -> Floats:
        """Element t predicts the source at t + 1, and has seen observations 0 to t."""
        return self.shrunk(self.estimate(observations))

    def run(self, observations: ArrayLike) -> pd.DataFrame:
        """A ``Belief`` for each step of one sequence, beside its observation."""
        x = one_sequence(observations)
        estimates = self.estimate(x)
        beliefs = {"estimate": estimates, "prediction": self.shrunk(estimates)}
        return pd.DataFrame({"seen": np.arange(1, len(x) + 1), "observation": x} | beliefs)

    def stream(self) -> "Stream":
        """A tracker that takes one observation at a time."""
        return Stream(self)

    @property
    def retention(self) -> float:
        return 1 - self.world.renewal if self.shrinks else 1.0

    def shrunk(self, estimates: Any) -> Any:
        return self.world.mean + self.retention * (estimates - self.world.mean)

    def __repr__(self) -> str:
        arguments = "".join(f", {name}={value}" for name, value in self.parameters.items())
        return f"{type(self).__name__}({self.world}{arguments})"


class Stream:
    """A strategy partway through a sequence."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy, self._filter = strategy, strategy.start()
        self._seen, self._last = 0, 0.0

    def update(self, observation: float | None) -> Belief:
        """Take the next observation, or None or NaN if it is missing."""
        estimate = float(
            self.extend(one_sequence([math.nan if observation is None else observation]))[0]
        )
        return Belief(self._seen, estimate, self._strategy.shrunk(estimate))

    def extend(self, observations: Floats) -> Floats:
        """Take several observations, and return the estimate after each."""
        strategy, world = self._strategy, self._strategy.world
        x = standardised(observations, world, self._seen)
        present = ~np.isnan(x)
        if strategy.handles_missing or present.all():
            estimates = self._filtered(x)
        else:
            known = np.append(self._last, self._filtered(x[present]))
            steps = np.arange(len(x))
            waited = steps - np.maximum.accumulate(np.where(present, steps, -1))
            estimates = known[np.cumsum(present)] * strategy.retention**waited
        self._seen, self._last = self._seen + len(x), estimates[-1]
        return world.mean + world.spread * estimates

    def _filtered(self, x: Floats) -> Floats:
        estimates = np.asarray(self._filter(x), dtype=np.float64) if len(x) else x
        if estimates.shape != x.shape:
            raise InputError(
                f"The filter of {self._strategy.name} must give one estimate for each observation."
            )
        return estimates


def chunks(length: int) -> Iterator[slice]:
    """Pieces of a sequence that are small enough to bound memory and stay in cache."""
    return (slice(start, start + _CHUNK) for start in range(0, length, _CHUNK))


def one_sequence(observations: ArrayLike) -> Floats:
    x = numbers("The observations", observations)
    if x.ndim != 1:
        raise InputError(f"This takes one sequence of observations; got shape {x.shape}.")
    return x


def standardised(observations: Floats, world: World, first: int = 0) -> Floats:
    x = (observations - world.mean) / world.spread
    if isinstance(world, BinaryEnvironment):
        odd = ~(np.isin(observations, (0, 1)) | np.isnan(observations))
        if odd.any():
            raise InputError(
                f"Observation {first + odd.argmax()} is {observations[odd.argmax()]:g}. In a "
                "BinaryEnvironment each is 0 or 1, or NaN if it is missing."
            )
    if (far := np.abs(x) > _FARTHEST).any():
        raise InputError(
            f"Observation {first + far.argmax()} is {observations[far.argmax()]:g}, over a billion "
            "spreads from the mean. Check the units, and use NaN for a missing value."
        )
    return x
