"""Folding a participant's separate modes onto one, so that NUTS need not cross between them.

With lapses, t0 can lie below a person's fastest responses, or above them if they were guesses. The
valley between those modes can be too deep for any trajectory. So a position gives such a person
one deviate u, which stands for the t0 slot s_m = centre_m + width_m·u in every mode m at once:

    p(u) = Σ_m posterior(s_m)·width_m·w_m(s_m),     w_m(s) ∝ mass_m·Normal(s; centre_m, width_m)

The weights w sum to 1 at every s. So drawing u from p, and then m in proportion to its term, gives
the exact posterior however rough the centres, widths and masses are. When they are good, p is a
single Gaussian. This is the Warp-U transformation of Wang, Jones and Meng.
"""

import math
from typing import NamedTuple

import numpy as np

from effortful._jit import Floats, Integers, jit
from effortful.fitting.sampling.hierarchy import Hierarchy
from effortful.fitting.sampling.likelihood import Trials, for_columns


class Folds(NamedTuple):
    """A row for each mode of each participant who has several."""

    #: The slot that holds t0's constant.
    slot: int
    #: Each folded participant's first row, then the number of rows.
    first: Integers
    owner: Integers
    #: u = (s - origin)/unit, where s is that slot before any jump.
    origin: Floats
    unit: Floats
    centre: Floats
    width: Floats
    mass: Floats
    #: [mode, effect]. In a mode, the participant's effects have jumped by shift + tilt·u.
    shift: Floats
    tilt: Floats


def with_copies(trials: Trials, folds: Folds) -> Trials:
    """Give a folded participant's trials to one stand-in participant for each mode."""
    segments = trials.segments
    people = segments[:, 0].max() + 1
    parts = [segments[~np.isin(segments[:, 0], folds.owner)]]
    for mode, owner in enumerate(folds.owner):
        parts.append(segments[segments[:, 0] == owner])
        parts[-1][:, 0] = people + mode
    return for_columns(trials, np.concatenate(parts), np.append(np.arange(people), folds.owner))


@jit()
def unfold(slots: Floats, hierarchy: Hierarchy, folds: Folds) -> tuple[Floats, Floats]:
    """The slots with a column added for each stand-in, and each mode's jump in the effects."""
    count, people = slots.shape
    unfolded, jumps = np.empty((count, people + len(folds.owner))), np.empty(folds.shift.shape)
    for slot in range(count):
        for person in range(people):
            unfolded[slot, person] = slots[slot, person]
    for m in range(len(folds.owner)):
        person, size = folds.owner[m], len(hierarchy.spread_priors)
        u = (slots[folds.slot, person] - folds.origin[m]) / folds.unit[m]
        for e in range(size):
            jumps[m, e] = folds.shift[m, e] + folds.tilt[m, e] * u
        for slot in range(count):
            value = slots[slot, person]
            for e in range(size):
                value += hierarchy.person_loading[slot, e, person] * jumps[m, e]
            unfolded[slot, people + m] = value
    return unfolded, jumps


@jit(inline=True)
def _log_weight(folds: Folds, m: int, start: int, stop: int, u: float) -> tuple[float, float]:
    """log[w_m(s_m)·width_m/unit], and its derivative in u."""
    s = folds.centre[m] + folds.width[m] * u
    total, slope = 0.0, 0.0
    for k in range(start, stop):
        z = (s - folds.centre[k]) / folds.width[k]
        term = folds.mass[k] / folds.width[k] * math.exp(0.5 * (u * u - z * z))
        total += term
        slope += term * (u - z * folds.width[m] / folds.width[k])
    return math.log(folds.mass[m] / (total * folds.unit[m])), -slope / total


@jit()
def fold(
    values: Floats,
    by_unfolded: Floats,
    slots: Floats,
    jumps: Floats,
    effects: Floats,
    precision: Floats,
    hierarchy: Hierarchy,
    folds: Folds,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """Sum the log likelihood over participants, combining the modes of those who have several.

    Each mode's term includes the change that its jump makes to the prior of the effects.

    Returns:
        The sum; its gradients in the slots and the effects, as rows, and in the precision; and
        each mode's share of its participant's sum.
    """
    (count, people), (modes, size) = slots.shape, jumps.shape
    by_slot, by_effect = np.empty((1, count, people)), np.zeros((1, size, people))
    by_precision = np.zeros((size, size, 1))
    shares, by_u = np.empty(modes), np.empty(modes)
    total = 0.0
    for person in range(people):
        total += values[person]
        for slot in range(count):
            by_slot[0, slot, person] = by_unfolded[slot, person]

    for f in range(len(folds.first) - 1):
        start, stop = folds.first[f], folds.first[f + 1]
        person = folds.owner[start]
        u = (slots[folds.slot, person] - folds.origin[start]) / folds.unit[start]
        top = -math.inf
        for m in range(start, stop):
            term, by_u[m] = _log_weight(folds, m, start, stop, u)
            term += values[people + m]
            for i in range(size):
                for j in range(size):
                    jump, before = jumps[m, j], effects[j, 0, person]
                    term -= jumps[m, i] * precision[i, j, 0] * (before + 0.5 * jump)
                    by_u[m] -= folds.tilt[m, i] * precision[i, j, 0] * (before + jump)
                for slot in range(count):
                    along = hierarchy.person_loading[slot, i, person] * folds.tilt[m, i]
                    by_u[m] += along * by_unfolded[slot, people + m]
            shares[m] = -math.inf if math.isnan(term) else term
            top = max(top, shares[m])
        mass = 0.0
        for m in range(start, stop):
            shares[m] = math.exp(shares[m] - top)
            mass += shares[m]
        total += top + math.log(mass)

        for m in range(start, stop):
            share = shares[m] = shares[m] / mass
            if not share > 0.0:
                continue
            by_slot[0, folds.slot, person] += share * by_u[m] / folds.unit[m]
            for slot in range(count):
                by_slot[0, slot, person] += share * by_unfolded[slot, people + m]
            for i in range(size):
                for j in range(size):
                    by_effect[0, i, person] -= share * precision[i, j, 0] * jumps[m, j]
                    change = 0.5 * share * jumps[m, i] * (effects[j, 0, person] + 0.5 * jumps[m, j])
                    by_precision[i, j, 0] -= change
                    by_precision[j, i, 0] -= change
    return total, by_slot, by_effect, by_precision, shares
