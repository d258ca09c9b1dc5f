"""Whether a mixture's second unit matters: redundancy and alignment."""

import math

import numpy as np
import pandas as pd

from effortful._jit import Floats
from effortful.changepoint.comparison import DEFAULT_STEPS, Contest
from effortful.changepoint.environment import World
from effortful.changepoint.linear import SlidingWindow
from effortful.changepoint.mixtures import Mixture, WindowMixture
from effortful.changepoint.scoring import Trial
from effortful.changepoint.tuning import nested

MIXTURES = ("delta_mixture", "window_mixture")
_STEP = 0.1  # of each unit's memory


def hessian(mixture: Mixture, trial: Trial) -> Floats:
    """The Hessian of the error in the two learning rates, from a quadratic through nine points.

    All nine use the same sequence. Each memory moves by a tenth, which smooths the kinks at whole
    window lengths. A memory of about one step cannot shorten, so its points lie to one side.
    """
    memories = mixture.lengths if isinstance(mixture, WindowMixture) else 1 / mixture.rates
    offset = 1 / mixture.rates - memories
    axes = np.maximum(memories * (1 - _STEP), 1)[:, None] + _STEP * memories[:, None] * [0, 1, 2]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    errors = [trial.excess(mixture.with_memories(mixture.world, point)).mean() for point in points]
    moves = 1 / (points + offset) - mixture.rates
    scale = np.abs(moves).max(axis=0)
    a, b = (moves / scale).T
    *_, aa, ab, bb = np.linalg.lstsq(
        np.column_stack([a**0, a, b, a * a / 2, a * b, b * b / 2]), errors
    )[0]
    return np.array([[aa, ab], [ab, bb]]) / np.outer(scale, scale)


def measure(mixture: Mixture, trial: Trial) -> tuple[float, float]:
    """Redundancy, log10(λmax/λmin), and alignment, |π/2 - θ|/(π/2).

    θ is the angle between the weakest eigenvector and the line to the best single unit. If the
    best mixture is that unit already, its second is wholly redundant: the result is (inf, 1).
    """
    if mixture.exact_error() is not None:
        return math.inf, 1.0
    values, vectors = np.linalg.eigh(hessian(mixture, trial))
    weak, strong = np.argsort(np.abs(values))
    single = nested(type(mixture), mixture.world)
    rate = (
        1 / (single.length + mixture.world.noise**2)
        if isinstance(single, SlidingWindow)
        else single.rate
    )
    line = rate - mixture.rates
    cosine = min(abs(vectors[:, weak] @ line) / np.linalg.norm(line), 1.0)
    return math.log10(abs(values[strong] / values[weak])) if values[weak] else math.inf, math.asin(
        cosine
    ) / (math.pi / 2)


def redundancy(
    world: World, *, steps: int = DEFAULT_STEPS, seed: int | None = None
) -> pd.DataFrame:
    """The ``redundancy`` and ``alignment`` of each best two-unit mixture, for both problems."""
    contest = Contest.set_up(world, steps, 2, seed)
    rows = [measure(contest.enter(name), contest.training) for name in MIXTURES]  # type: ignore[arg-type]
    return pd.DataFrame(rows, pd.Index(MIXTURES, name="mixture"), ["redundancy", "alignment"])
