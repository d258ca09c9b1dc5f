"""The best parameters of a mixture, found on a sequence that is not used to score it."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from effortful._jit import Floats
from effortful.changepoint.environment import World
from effortful.changepoint.linear import LONGEST_WINDOW, SLOWEST_RATE, DeltaRule, SlidingWindow
from effortful.changepoint.mixtures import Mixture, WindowMixture
from effortful.changepoint.scoring import Trial, standard_error

# Starting points, as logs of a unit's memory over the best single unit's.
_SHORTER, _LONGER = (-math.inf, -1.2, -0.4), (0.4, 1.2, 2.2)


def nested(kind: type[Mixture], world: World) -> DeltaRule | SlidingWindow:
    """The best single unit of a kind of mixture."""
    return SlidingWindow(world) if kind is WindowMixture else DeltaRule(world)


def tune(kind: type[Mixture], units: int, trial: Trial) -> Mixture:
    """Search over each unit's log memory, which is its window's length or its 1/rate."""
    world, single = trial.world, nested(kind, trial.world)
    if isinstance(single, SlidingWindow):
        centre, most = (
            math.log(single.length),
            math.log(50 / max(world.renewal, 50 / LONGEST_WINDOW)),
        )
    else:
        centre, most = -math.log(max(single.rate, SLOWEST_RATE)), -math.log(SLOWEST_RATE)

    def build(y: Floats) -> Mixture:
        """Reflecting at zero keeps the simplex from collapsing onto that bound."""
        return kind.with_memories(world, np.exp(np.minimum(np.abs(y), most)))

    alike = np.full(units, centre)
    if units == 1 or world.restart in (0, 1) or world.noise == 0:  # one unit then does all the work
        return build(alike)

    def cost(y: Floats) -> float:
        return math.log(trial.excess(build(y)).sum() + 1e-20)

    ends = itertools.product(_SHORTER, _LONGER)
    starts = [alike, *(np.linspace(max(centre + a, 0), centre + b, units) for a, b in ends)]
    best, least = _descend(cost, min(starts, key=cost), 0.35)
    lengths = np.sort(np.exp(np.abs(best)))
    if kind is WindowMixture and lengths[-1] < 10:  # short windows dip between whole lengths
        hops = [np.log(np.maximum(lengths + hop * np.eye(units)[-1], 1)) for hop in (-1, 1)]
        if cost(start := min(hops, key=cost)) < least + 0.05:
            best = min((best, least), _descend(cost, start, 0.08), key=lambda found: found[1])[0]
    # A gain within sampling error would not carry over to another sequence.
    gain = trial.excess(build(alike)) - trial.excess(build(best))
    return build(
        best if gain.mean() > 2 * standard_error(gain) + 1e-9 * single.exact_error() else alike
    )


def _descend(cost: Callable[[Floats], float], start: Floats, step: float) -> tuple[Floats, float]:
    simplex = np.vstack([start, start + step * np.eye(len(start))])
    options = {
        "initial_simplex": simplex,
        "xatol": 0.03,
        "fatol": 1e-3,
        "maxfev": 30 * len(start) ** 2,
    }
    found = minimize(cost, start, method="Nelder-Mead", options=options)
    return found.x, found.fun
