"""Coordinates that follow a curved ridge in each participant's likelihood.

Where parameters trade off, as a race's threshold does with t0, a participant's posterior is a thin
curved ridge, and no one quadratic describes it. But its cross-sections are still nearly Gaussian.
So their effects are split into a distance t along the ridge and the rest, b = q·t + Y·y. The
distance has the Gaussian that ``coordinates`` gives it. Given that, y has the Gaussian that comes
from the prior and from the likelihood's quadratic hᵀs - sᵀHs/2 at that place on the ridge:

    y = Rᵀ(R·c + ε_y)        (RᵀR)⁻¹ = (PY)ᵀH(PY) + YᵀΣ⁻¹Y        c = (PY)ᵀ(h - H·s) - YᵀΣ⁻¹q·t

Here P is ``person_loading``, and s is the slots where y is zero. The quadratics are interpolated
between knots, which ``ridge_search`` finds. This too is only a change of variables.
"""

import math
from typing import NamedTuple

import numpy as np

from effortful._jit import Floats, jit
from effortful.fitting.sampling.batched import (
    add_product,
    inner,
    inverse_cholesky,
    log_determinant,
    plus,
    product,
    transpose,
)
from effortful.fitting.sampling.coordinates import (
    Point,
    Summary,
    gradient_at,
    locate,
    log_likelihood_at,
    precision_gradient,
    slots_at,
    split,
)
from effortful.fitting.sampling.folding import Folds
from effortful.fitting.sampling.hierarchy import Hierarchy
from effortful.fitting.sampling.likelihood import Trials


class Ridges(NamedTuple):
    along: Floats  # q
    across: Floats  # Y
    #: The row that gives t from b.
    distance: Floats
    #: The place on the ridge, counted in knots, is ``origin + pace·s``.
    origin: Floats
    pace: Floats
    #: These three are [participant, knot, row, column].
    precision: Floats  # (PY)ᵀH(PY)
    coupling: Floats  # -(PY)ᵀH
    linear: Floats  # (PY)ᵀh


class Section(NamedTuple):
    """The effects at a position, and the steps on the way to them."""

    person: Floats  # b
    #: The ``Point`` that has each participant at their mean, and its position.
    point: Point
    position: Floats
    #: The log prior of the spreads and the effects, plus the log Jacobian.
    log_prior: float
    sd: Floats  # of t
    base: Floats  # q·t
    coupling: Floats
    pull: Floats  # YᵀΣ⁻¹
    root: Floats  # R
    mean: Floats  # R·c
    #: The derivatives of (RᵀR)⁻¹ and c in the place.
    precision_slope: Floats
    linear_slope: Floats


@jit()
def _interpolate(knots: Floats, places: Floats) -> tuple[Floats, Floats]:
    """The value at each participant's place, and its derivative.

    A quadratic B-spline has positive weights, so it keeps a precision positive. It levels off
    beyond the ends, where the ridge goes straight on.
    """
    people, count, rows, columns = knots.shape
    value, slope = np.empty((rows, columns, people)), np.empty((rows, columns, people))
    for n in range(people):
        place = min(places[0, 0, n], count) if places[0, 0, n] > -1.0 else -1.0
        nearest = math.floor(place + 0.5)
        x, here = place - nearest, min(max(nearest, 0), count - 1)
        below, above = max(nearest - 1, 0), min(nearest + 1, count - 1)
        for i in range(rows):
            for j in range(columns):
                low, middle, high = (
                    knots[n, below, i, j],
                    knots[n, here, i, j],
                    knots[n, above, i, j],
                )
                rise, bend = 0.5 * (high - low), high - 2.0 * middle + low
                value[i, j, n] = middle + x * rise + (0.125 + 0.5 * x * x) * bend
                slope[i, j, n] = rise + x * bend
    return value, slope


@jit()
def locate_on_ridges(
    position: Floats, hierarchy: Hierarchy, summary: Summary, ridges: Ridges
) -> Section:
    """Map a position to effects. Each participant's first deviate is that of t."""
    noise, centre = split(position, hierarchy)[2], np.zeros(len(position))
    for i in range(len(position) - noise.size):
        centre[i] = position[i]
    point = locate(centre, hierarchy, summary)

    whitened = product(point.person_root, transpose(ridges.distance))
    sd = product(transpose(whitened), whitened)
    for n in range(sd.shape[2]):
        sd[0, 0, n] = math.sqrt(sd[0, 0, n])
    distance = add_product(product(ridges.distance, point.person), 1.0, sd, noise[:1])
    base = product(ridges.along, distance)
    slots = slots_at(point.group, base, hierarchy).reshape((-1, 1, base.shape[2]))

    places = add_product(ridges.origin.copy(), 1.0, ridges.pace, slots)
    precision, precision_slope = _interpolate(ridges.precision, places)
    coupling, coupling_slope = _interpolate(ridges.coupling, places)
    linear, linear_slope = _interpolate(ridges.linear, places)
    add_product(linear, 1.0, coupling, slots)
    add_product(linear_slope, 1.0, coupling_slope, slots)

    pull = product(transpose(ridges.across), point.precision)
    root = inverse_cholesky(add_product(precision, 1.0, pull, ridges.across))
    mean = product(root, add_product(linear, -1.0, pull, base))
    rest = product(transpose(root), plus(mean, 1.0, noise[1:]))
    person = add_product(base.copy(), 1.0, ridges.across, rest)

    # The prior and the Jacobian of b take the place of the point's own.
    log_prior = point.log_prior - log_determinant(point.person_root)
    log_prior += log_determinant(sd) + log_determinant(root)
    for effects, sign in ((point.person, 0.5), (person, -0.5)):
        log_prior += sign * inner(_times(point.precision, effects), effects)
    return Section(
        person, point, centre, log_prior, sd, base,
        coupling, pull, root, mean, precision_slope, linear_slope,
    )  # fmt: skip


@jit(inline=True)
def _times(precision: Floats, effects: Floats) -> Floats:
    return transpose(product(transpose(effects), precision))


@jit()
def _back_through_rest(
    at: Section, noise: Floats, ridges: Ridges, by_person: Floats, by_precision: Floats
) -> tuple[Floats, Floats, Floats]:
    """The gradients in ε_y, and as rows those in s and q·t. It adds to that in Σ⁻¹."""
    by_noise = product(at.root, product(transpose(ridges.across), by_person))
    by_own = precision_gradient(at.root, at.mean, noise, by_noise, np.zeros(at.root.shape))
    by_linear = product(transpose(by_noise), at.root)
    by_place = product(by_linear, at.linear_slope)
    for i in range(len(by_own)):
        add_product(by_place, 1.0, by_own[i : i + 1], transpose(at.precision_slope[i : i + 1]))

    moved = product(ridges.across, transpose(by_linear))
    add_product(by_precision, 1.0, product(ridges.across, by_own), transpose(ridges.across))
    add_product(by_precision, -0.5, moved, transpose(at.base))
    add_product(by_precision, -0.5, at.base, transpose(moved))
    by_slot = add_product(product(by_linear, at.coupling), 1.0, by_place, ridges.pace)
    return by_noise, by_slot, add_product(transpose(by_person), -1.0, by_linear, at.pull)


@jit()
def _back_through_distance(
    at: Section, noise: Floats, ridges: Ridges, by_distance: Floats, by_precision: Floats
) -> Floats:
    """The gradient in the point's b. It adds to that in Σ⁻¹, and undoes the point's own terms."""
    point, by_variance = at.point, np.empty(at.sd.shape)
    for n in range(at.sd.shape[2]):
        sd = at.sd[0, 0, n]
        by_variance[0, 0, n] = (by_distance[0, 0, n] * noise[0, 0, n] + 1.0 / sd) / (2.0 * sd)
    across = transpose(point.person_root)
    with_distance = product(product(ridges.distance, across), point.person_root)
    add_product(by_precision, -1.0, transpose(with_distance), product(by_variance, with_distance))
    add_product(by_precision, 0.5, across, point.person_root)
    add_product(by_precision, 0.5, point.person, transpose(point.person))
    by_mean = _times(point.precision, point.person)
    return add_product(by_mean, 1.0, transpose(ridges.distance), by_distance)


@jit()
def log_posterior_on_ridges(
    position: Floats,
    trials: Trials,
    hierarchy: Hierarchy,
    summary: Summary,
    folds: Folds,
    ridges: Ridges,
) -> tuple[float, Floats, Floats]:
    """As ``coordinates.log_posterior``."""
    at = locate_on_ridges(position, hierarchy, summary, ridges)
    point, noise = at.point, split(position, hierarchy)[2]
    total, by_group, by_person, by_precision, shares = log_likelihood_at(
        point.group, at.person, point.precision, trials, hierarchy, folds, np.empty((0, 0))
    )
    by_person = plus(by_person, -1.0, _times(point.precision, at.person))
    add_product(by_precision, -0.5, at.person, transpose(at.person))

    by_rest, by_slot, by_base = _back_through_rest(at, noise[1:], ridges, by_person, by_precision)
    by_group = transpose(add_product(transpose(by_group), 1.0, by_slot, hierarchy.group_loading))
    add_product(by_base, 1.0, by_slot, hierarchy.person_loading)
    by_distance = product(by_base, ridges.along)
    by_mean = _back_through_distance(at, noise, ridges, by_distance, by_precision)

    gradient = gradient_at(at.position, point, hierarchy, by_group, by_mean, by_precision)
    by_noise = split(gradient, hierarchy)[2]
    for n in range(noise.shape[2]):
        by_noise[0, 0, n] = by_distance[0, 0, n] * at.sd[0, 0, n]
        for i in range(len(by_rest)):
            by_noise[i + 1, 0, n] = by_rest[i, 0, n]
    total += at.log_prior
    return (total if math.isfinite(total) else -math.inf), gradient, shares
