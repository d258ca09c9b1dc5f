"""Quadratic summaries of the likelihood, and the Gaussian posterior that a summary implies."""

import numpy as np
from scipy.optimize import minimize

from effortful._jit import Floats
from effortful.fitting.sampling.coordinates import Point, Summary, gradient_at, locate
from effortful.fitting.sampling.hierarchy import Hierarchy, participant_first, participant_last
from effortful.fitting.sampling.likelihood import Surface
from effortful.fitting.sampling.shapes import StandIns

_SPREAD_BOUNDS = (-12.0, 4.0)


def curvature(slots: Floats, axes: Floats, reach: float, surface: Surface) -> tuple[Floats, Floats]:
    """Each participant's gradient and positive-definite negative Hessian, in slots.

    They come from gradients ``reach`` steps to either side along each of ``axes``
    [participant, slot, axis]. A tiny reach gives the local values. A reach of √3 is three-point
    Gauss-Hermite quadrature, and gives their averages over a Gaussian with those axes.
    """
    _, centre = surface(slots)
    gradient, slopes = centre.copy(), []
    for axis in axes.T:
        step = np.full(slots.shape[1], reach)
        for _ in range(20):  # shorten any step that makes a trial impossible
            (ahead, by_ahead), (behind, by_behind) = (
                surface(slots + sign * step * axis) for sign in (1, -1)
            )
            blocked = ~(np.isfinite(ahead) & np.isfinite(behind))
            if not blocked.any():
                break
            step[blocked] /= 3
        by_ahead[:, blocked] = by_behind[:, blocked] = centre[:, blocked]
        gradient += (by_ahead + by_behind - 2 * centre) / (2 * max(reach**2, 3.0))
        slopes.append((by_behind - by_ahead) / (2 * step))
    whitened = axes.mT @ np.transpose(slopes)
    values, vectors = np.linalg.eigh((whitened + whitened.mT) / 2)
    vectors = np.linalg.solve(axes.mT, vectors)
    return gradient.T[:, :, None], (vectors * np.abs(values[:, None, :])) @ vectors.mT


def summarise(
    slots: Floats, gradient: Floats, hessian: Floats, hierarchy: Hierarchy, priors: StandIns
) -> Summary:
    """Restate a quadratic about ``slots`` in terms of the effects."""
    offset, by_group, by_person = map(participant_first, hierarchy[:3])
    linear = gradient + hessian @ (slots.T[:, :, None] - offset)
    group_precision = np.diag(priors.precision) + (by_group.mT @ hessian @ by_group).sum(axis=0)
    return Summary(
        participant_last(by_person.mT @ hessian @ by_person),
        participant_last(by_person.mT @ linear),
        participant_last(-by_person.mT @ hessian @ by_group),
        participant_last(group_precision[None]),
        participant_last(
            (by_group.mT @ linear).sum(axis=0, keepdims=True) + priors.linear[:, None]
        ),
    )


def centre_position(spreads: Floats, hierarchy: Hierarchy) -> Floats:
    """The position with these spreads, and every effect at its mean."""
    return np.concatenate([spreads, np.zeros(hierarchy.dimension - len(spreads))])


def slot_axes(point: Point, hierarchy: Hierarchy) -> Floats:
    """A Cholesky factor of the covariance of each participant's slots, given the spreads."""
    by_group, by_person = map(participant_first, hierarchy[1:3])
    own = by_person @ participant_first(point.person_root).mT
    shared = (by_group + own @ participant_first(point.response)) @ point.group_root[:, :, 0].T
    covariance = own @ own.mT + shared @ shared.mT
    return np.linalg.cholesky(covariance + 1e-10 * np.eye(covariance.shape[1]))


def log_marginal(
    spreads: Floats, hierarchy: Hierarchy, summaries: list[Summary]
) -> tuple[float, Floats]:
    """The log posterior of the spreads, with the effects integrated out.

    It is averaged over the summaries that draws of other grouping factors' effects give.
    """
    values, gradients = zip(*(_integrated(spreads, hierarchy, s) for s in summaries), strict=True)
    return sum(values) / len(values), sum(gradients) / len(values)  # type: ignore[return-value]


def _integrated(spreads: Floats, hierarchy: Hierarchy, summary: Summary) -> tuple[float, Floats]:
    position = centre_position(spreads, hierarchy)
    point = locate(position, hierarchy, summary)
    g, b = point.group, point.person
    by_person = summary.person_linear + (
        np.einsum("ijn,jk->ikn", summary.coupling, g[:, :, 0])
        - np.einsum("ijn,jkn->ikn", summary.person_precision, b)
    )
    by_group = summary.group_linear + g - np.einsum("ijn,jkn->ikn", summary.group_precision, g)
    by_group += np.einsum("ijn,ikn->jk", summary.coupling, b)[:, :, None]
    # A quadratic's value is its argument times the mean of its gradients there and at zero.
    value = np.vdot(g, summary.group_linear + by_group) + np.vdot(
        b, summary.person_linear + by_person
    )
    by_effects = np.ascontiguousarray(by_group), np.ascontiguousarray(by_person)
    gradient = gradient_at(position, point, hierarchy, *by_effects, np.zeros(point.precision.shape))
    return point.log_prior + float(value) / 2, gradient[: len(spreads)]


def best_spreads(
    start: Floats, hierarchy: Hierarchy, summaries: list[Summary], reach: float
) -> Floats:
    """The mode of ``log_marginal`` within ``reach`` of ``start``."""
    if not hierarchy.spread_count:
        return start
    level, _ = log_marginal(start, hierarchy, summaries)
    people = hierarchy.offset.shape[2]

    def cost(spreads: Floats) -> tuple[float, Floats]:
        value, gradient = log_marginal(spreads, hierarchy, summaries)
        return (level - value) / people, -gradient / people

    bounds = np.clip(np.stack([start - reach, start + reach], axis=1), *_SPREAD_BOUNDS)
    options = {"gtol": 1e-3 / people, "ftol": 1e-12}
    return minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
