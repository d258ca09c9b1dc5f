"""The exact log posterior, in coordinates where it is nearly a unit Gaussian.

Suppose that each participant's log likelihood were quadratic: the ``Summary``. Then, given the
spreads, the fixed effects g would be Gaussian, and so would each participant's effects b given g.
A *position* is the spreads, followed by the standard normal deviates of those Gaussians:

    g = Gᵀ(G·h + ε_g)               (GᵀG)⁻¹ = Λ = A - Σ VᵀV,    h = h₀ + Σ Vᵀc
    b = Rᵀ(c + V·g + ε_b)           (RᵀR)⁻¹ = H + Σ⁻¹,          V = R·C,    c = R·η

This is only a change of variables, so a poor summary costs speed and never accuracy. It is centred
where the data are strong and non-centred where they are weak, and it removes the funnel between a
mean and its spread when there are few participants.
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
from effortful.fitting.sampling.covariance import cholesky_factor, pull_back
from effortful.fitting.sampling.folding import Folds, fold, unfold
from effortful.fitting.sampling.hierarchy import Hierarchy
from effortful.fitting.sampling.likelihood import Trials, log_likelihood
from effortful.fitting.sampling.shapes import bend, unbend_gradient


class Summary(NamedTuple):
    """The quadratic Σ[ηᵀb - bᵀHb/2 + bᵀCg] + h₀ᵀg - gᵀAg/2, which includes the prior on g."""

    person_precision: Floats  # H
    person_linear: Floats  # η
    coupling: Floats  # C
    group_precision: Floats  # A
    group_linear: Floats  # h₀


class Point(NamedTuple):
    """The effects at a position, and the steps on the way to them."""

    group: Floats  # g
    straight: Floats  # g before any one-sided prior bends it
    person: Floats  # b
    factor: Floats  # of Σ
    precision: Floats  # Σ⁻¹
    #: The log prior of the spreads and the effects, plus the log Jacobian.
    log_prior: float
    group_root: Floats  # G
    group_mean: Floats  # G·h
    group_noise: Floats  # ε_g
    person_root: Floats  # R
    person_mean: Floats  # c + V·g
    person_noise: Floats  # ε_b
    own_mean: Floats  # c
    response: Floats  # V


@jit()
def split(position: Floats, hierarchy: Hierarchy) -> tuple[Floats, Floats, Floats]:
    """Views of a position's spreads, ε_g and ε_b."""
    _, effects, people = hierarchy.person_loading.shape
    first = effects + len(hierarchy.pairs)
    second = first + hierarchy.group_loading.shape[1]
    return (
        position[:first],
        position[first:second].reshape((second - first, 1, 1)),
        position[second:].reshape((effects, 1, people)),
    )


@jit()
def locate(position: Floats, hierarchy: Hierarchy, summary: Summary) -> Point:
    """Map a position to effects."""
    spreads, group_noise, person_noise = split(position, hierarchy)
    factor, log_prior = cholesky_factor(spreads, hierarchy)
    root = inverse_cholesky(product(factor, transpose(factor)))
    precision = product(transpose(root), root)

    person_root = inverse_cholesky(plus(summary.person_precision, 1.0, precision))
    response = product(person_root, summary.coupling)
    own_mean = product(person_root, summary.person_linear)
    across = transpose(response)
    group_root = inverse_cholesky(
        add_product(summary.group_precision.copy(), -1.0, across, response)
    )
    group_mean = product(
        group_root, add_product(summary.group_linear.copy(), 1.0, across, own_mean)
    )

    straight = product(transpose(group_root), plus(group_mean, 1.0, group_noise))
    group, group_prior = bend(straight, hierarchy.shapes)
    person_mean = add_product(own_mean.copy(), 1.0, response, group)
    person = product(transpose(person_root), plus(person_mean, 1.0, person_noise))

    row = transpose(person)
    log_prior += person.shape[2] * log_determinant(root)
    log_prior += group_prior - 0.5 * inner(product(row, precision), row)
    log_prior += log_determinant(group_root) + log_determinant(person_root)
    return Point(
        group, straight, person, factor, precision, log_prior,
        group_root, group_mean, group_noise,
        person_root, person_mean, person_noise, own_mean, response,
    )  # fmt: skip


@jit()
def slots_at(group: Floats, person: Floats, hierarchy: Hierarchy) -> Floats:
    """[slot, participant]."""
    slots = add_product(hierarchy.offset.copy(), 1.0, hierarchy.group_loading, group)
    add_product(slots, 1.0, hierarchy.person_loading, person)
    return slots.reshape((slots.shape[0], slots.shape[2]))


@jit()
def precision_gradient(
    root: Floats, mean: Floats, noise: Floats, by: Floats, extra: Floats
) -> Floats:
    """Differentiate x = Rᵀ(R·c + ε) and log det R with respect to P, where RᵀR = P⁻¹.

    ``mean`` is R·c, ``by`` is the gradient in ε, and ``extra`` is any other gradient in R, times
    Rᵀ. As dR = -Φ(R·dP·Rᵀ)·R, where Φ keeps the lower triangle and half the diagonal, the result
    is -RᵀKR with K the symmetric part of Φ((mean + ε)·byᵀ + by·meanᵀ + I + extra).
    """
    k = add_product(extra, 1.0, plus(mean, 1.0, noise), transpose(by))
    add_product(k, 1.0, by, transpose(mean))
    for i in range(k.shape[0]):
        for j in range(i + 1):
            for n in range(k.shape[2]):
                k[i, j, n] = k[j, i, n] = -0.5 * (k[i, j, n] + (1.0 if i == j else 0.0))
    return product(product(transpose(root), k), root)


@jit()
def gradient_at(
    position: Floats,
    point: Point,
    hierarchy: Hierarchy,
    by_group: Floats,
    by_person: Floats,
    by_precision: Floats,
) -> Floats:
    """The gradient of ``point.log_prior`` plus a function with these gradients in g, b and Σ⁻¹."""
    gradient = np.zeros(position.size)
    by_spreads, by_group_noise, by_person_noise = split(gradient, hierarchy)
    size, _, people = point.person.shape
    row, across = transpose(point.person), transpose(point.response)

    by_person = plus(by_person, -1.0, transpose(product(row, point.precision)))
    add_product(by_person_noise, 1.0, point.person_root, by_person)
    by_group = add_product(by_group.copy(), 1.0, across, by_person_noise)
    by_group = unbend_gradient(point.straight, point.group, by_group, hierarchy.shapes)
    add_product(by_group_noise, 1.0, point.group_root, by_group)

    # Through Λ and h, the fixed effects depend on every participant's R.
    by_lambda = precision_gradient(
        point.group_root,
        point.group_mean,
        point.group_noise,
        by_group_noise,
        np.zeros(point.group_root.shape),
    )
    by_own_mean = product(point.response, product(transpose(point.group_root), by_group_noise))
    extra = product(point.own_mean, transpose(by_own_mean))
    extra = plus(extra, 1.0, transpose(extra))
    add_product(extra, -2.0, product(point.response, by_lambda), across)
    each = precision_gradient(
        point.person_root, point.person_mean, point.person_noise, by_person_noise, extra
    )

    by_precision = add_product(by_precision.copy(), -0.5, point.person, row)
    for i in range(size):
        for j in range(size):
            for n in range(people):
                by_precision[i, j, 0] += each[i, j, n]
    whitened = product(point.precision, point.factor)
    by_factor = product(point.precision, product(by_precision, whitened))
    by_factor = plus(plus(np.zeros(whitened.shape), -2.0, by_factor), -1.0 * people, whitened)
    pull_back(position, hierarchy, point.factor, by_factor, by_spreads)
    return gradient


@jit()
def linear_gradient(gradient: Floats, point: Point, hierarchy: Hierarchy) -> Floats:
    """From a position's gradient to that in the summary's h₀ and η, one after the other."""
    _, by_group_noise, by_person_noise = split(gradient, hierarchy)
    by_group = product(transpose(point.group_root), by_group_noise)
    by_own_mean = add_product(by_person_noise.copy(), 1.0, point.response, by_group)
    return np.concatenate(
        (by_group.ravel(), product(transpose(point.person_root), by_own_mean).ravel())
    )


@jit()
def shifted(summary: Summary, shift: Floats) -> Summary:
    """The summary with ``shift`` taken from its h₀ and η, one after the other."""
    first, group, person = len(summary.group_linear), summary.group_linear, summary.person_linear
    return Summary(
        summary.person_precision,
        plus(person, -1.0, shift[first:].reshape(person.shape)),
        summary.coupling,
        summary.group_precision,
        plus(group, -1.0, shift[:first].reshape(group.shape)),
    )


@jit()
def log_posterior(
    position: Floats, trials: Trials, hierarchy: Hierarchy, summary: Summary, folds: Folds
) -> tuple[float, Floats, Floats]:
    """The log posterior density of a position, up to a constant, and its gradient.

    ``trials`` must have gone through ``folding.with_copies``. Also returns the probability of each
    folded mode, given the position.
    """
    point = locate(position, hierarchy, summary)
    return log_posterior_at(position, point, trials, hierarchy, folds, np.empty((0, 0)))


@jit()
def log_posterior_at(
    position: Floats,
    point: Point,
    trials: Trials,
    hierarchy: Hierarchy,
    folds: Folds,
    exchange: Floats,
) -> tuple[float, Floats, Floats]:
    total, by_group, by_person, by_precision, shares = log_likelihood_at(
        point.group, point.person, point.precision, trials, hierarchy, folds, exchange
    )
    gradient = gradient_at(position, point, hierarchy, by_group, by_person, by_precision)
    total += point.log_prior
    return (total if math.isfinite(total) else -math.inf), gradient, shares


@jit()
def log_likelihood_at(
    group: Floats,
    person: Floats,
    precision: Floats,
    trials: Trials,
    hierarchy: Hierarchy,
    folds: Folds,
    exchange: Floats,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """The log likelihood, its gradients in g, b and Σ⁻¹, and each folded mode's share."""
    slots = slots_at(group, person, hierarchy)
    unfolded, jumps = unfold(slots, hierarchy, folds)
    values, by_unfolded = log_likelihood(unfolded, trials, exchange)
    total, by_slot, by_person, by_precision, shares = fold(
        values, by_unfolded, slots, jumps, person, precision, hierarchy, folds
    )
    by_group = add_product(np.zeros((1, len(group), 1)), 1.0, by_slot, hierarchy.group_loading)
    add_product(by_person, 1.0, by_slot, hierarchy.person_loading)
    return total, transpose(by_group), transpose(by_person), by_precision, shares
