"""Finding each participant's ridge, by walking along the widest axis of their posterior.

At each knot, the likelihood is summarised by its average gradient and curvature over the
cross-section there. Together the knots describe the whole curved posterior, so the summary is then
refitted to give it the same mean and covariance (expectation propagation).

Here the participant is the last axis but those of a vector or a matrix, as NumPy's stacks have it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from effortful._jit import Floats, Integers
from effortful.fitting.sampling.coordinates import Summary, locate, slots_at
from effortful.fitting.sampling.hierarchy import Hierarchy, participant_first, participant_last
from effortful.fitting.sampling.likelihood import Surface
from effortful.fitting.sampling.quadratic import (
    best_spreads,
    centre_position,
    curvature,
    slot_axes,
    summarise,
)
from effortful.fitting.sampling.ridges import Ridges
from effortful.fitting.sampling.shapes import StandIns

#: The least of ``RidgeSearch.bends`` at which following the ridges repays its cost.
CURVED = 0.8
_NEARLY = 0.7
_SPACING = 0.5  # of the knots, in posterior SDs
_MOST_KNOTS = 30  # to each side
_FALL = 20.0  # in the log posterior, at which a walk ends
_STEEPEST = 1e8  # gradient in a slot, beyond which rounding spoils a curvature
_WALKS, _STEPS, _REFITS = 2, 4, 8


class Quadratic(NamedTuple):
    """linear·x - xᵀ·precision·x/2."""

    precision: Floats
    linear: Floats

    def at(self, x: Floats) -> Floats:
        return np.vecdot(x, self.linear - _times(self.precision, x) / 2)

    def slope(self, x: Floats) -> Floats:
        return self.linear - _times(self.precision, x)

    def in_terms_of(self, centre: Floats, axes: Floats) -> "Quadratic":
        """As a function of z, where x = centre + axes·z."""
        return Quadratic(axes.mT @ self.precision @ axes, _times(axes.mT, self.slope(centre)))

    def toward(self, other: "Quadratic", fraction: float | Floats) -> "Quadratic":
        share = np.asarray(fraction)[..., None]
        return Quadratic(
            self.precision + share[..., None] * (other.precision - self.precision),
            self.linear + share * (other.linear - self.linear),
        )


class CrossSection(NamedTuple):
    mean: Floats
    covariance: Floats
    #: The change in the mean from one knot to the next.
    tangent: Floats
    log_width: Floats


@dataclass(frozen=True)
class Frame:
    """The Gaussian that a summary gives each participant's slots, as s = centre + axes·z."""

    summary: Summary
    spreads: Floats
    hierarchy: Hierarchy
    centre: Floats
    axes: Floats
    person_root: Floats
    #: In z: the participant's own summary of the likelihood.
    own: Quadratic

    @classmethod
    def of(
        cls, likelihood: Quadratic, spreads: Floats, hierarchy: Hierarchy, priors: StandIns
    ) -> "Frame":
        zero, linear = np.zeros(likelihood.linear.T.shape), likelihood.linear[..., None]
        summary = summarise(zero, linear, likelihood.precision, hierarchy, priors)
        spreads = best_spreads(spreads, hierarchy, [summary], reach=1.0)
        point = locate(centre_position(spreads, hierarchy), hierarchy, summary)
        centre, axes = slots_at(point.group, point.person, hierarchy).T, slot_axes(point, hierarchy)
        own = likelihood.in_terms_of(centre, axes)
        return cls(summary, spreads, hierarchy, centre, axes, point.person_root, own)

    @cached_property
    def prior(self) -> Quadratic:
        """In z: what the priors and everyone else say of a participant."""
        # Where slots cannot move, the axes have a token width, and the difference can be negative.
        root = _root(np.eye(self.centre.shape[1]) - self.own.precision, least=1e-8)
        return Quadratic(root @ root.mT, -self.own.linear)

    @cached_property
    def basis(self) -> Floats:
        """The principal axes of the effects in units of their priors' scales, widest first."""
        scale = np.exp(self.hierarchy.first_spreads[: len(self.person_root)])
        root = participant_first(self.person_root) / scale
        return scale[:, None] * np.linalg.eigh(root.mT @ root)[1][..., ::-1]

    @cached_property
    def pace(self) -> Floats:
        """The knots passed for a change in each slot."""
        loading = participant_first(self.hierarchy.person_loading)
        row = np.linalg.pinv(loading @ self.basis)[:, 0]
        sd = np.linalg.norm(_times(self.axes.mT, row), axis=1, keepdims=True)
        return row / np.maximum(_SPACING * sd, 1e-300)

    def in_slots(self, quadratic: Quadratic) -> Quadratic:
        inverse = np.linalg.inv(self.axes)
        return quadratic.in_terms_of(-_times(inverse, self.centre), inverse)

    def section(self, likelihood: Quadratic, pace: Floats, value: Floats) -> CrossSection:
        """The posterior of z under this likelihood of it, given that pace·s has this value."""
        covariance = np.linalg.inv(self.prior.precision + likelihood.precision)
        mean, row = (
            _times(covariance, self.prior.linear + likelihood.linear),
            _times(self.axes.mT, pace),
        )
        with_place = _times(covariance, row)
        variance = np.vecdot(with_place, row)
        tangent = with_place / variance[..., None]
        shortfall = value - np.vecdot(pace, self.centre) - np.vecdot(row, mean)
        return CrossSection(
            mean + tangent * shortfall[..., None],
            covariance - _outer(tangent, with_place),
            tangent,
            (np.linalg.slogdet(covariance)[1] - np.log(variance)) / 2,
        )


class Knots(NamedTuple):
    """[knot, participant]: the log likelihood is near ``height`` plus a quadratic in the slots."""

    likelihood: Quadratic
    height: Floats
    #: What pace·s is at each knot.
    value: Floats
    pace: Floats


class RidgeSearch:
    """``folded`` participants keep their summary, to which their folds were fitted."""

    def __init__(
        self,
        surface: Surface,
        hierarchy: Hierarchy,
        priors: StandIns,
        summary: Summary,
        spreads: Floats,
        folded: Integers,
    ) -> None:
        self._given, self._priors, self._rng = surface, priors, np.random.default_rng(0)
        point = locate(centre_position(spreads, hierarchy), hierarchy, summary)
        centre = slots_at(point.group, point.person, hierarchy).T
        self._free = ~np.isin(np.arange(len(centre)), folded)
        self._likelihood = self._average(centre, slot_axes(point, hierarchy), math.sqrt(3))
        self.frame = Frame.of(self._likelihood, spreads, hierarchy, priors)

    def bends(self) -> Floats:
        """How many SDs each posterior lies off its widest axis, two SDs along it to both sides."""
        frame = self.frame
        line, pulls = _times(frame.axes.mT, frame.pace) * _SPACING, []
        for z in (2 * line, -2 * line):
            by_slot = self._surface((frame.centre + _times(frame.axes, z)).T)[1].T
            pull = _times(frame.axes.mT, by_slot) + frame.prior.slope(z)
            pulls.append(np.linalg.norm(pull - line * np.vecdot(line, pull)[:, None], axis=1))
        return np.where(self._free, np.minimum(*pulls), 0.0)

    def is_curved(self, least: float) -> bool:
        """Whether someone bends this far, and a tenth of people nearly so.

        A few odd people among many straight ones mix worse on bent coordinates than on straight.
        """
        bends = self.bends()
        return bool(bends.max() >= least and np.quantile(bends, 0.9) >= _NEARLY * least)

    def run(self) -> tuple[Summary, Ridges]:
        for _ in range(_WALKS):
            walked, knots = self.frame, self._walk()
            for _ in range(_REFITS):
                self._refit(knots)
        return self.frame.summary, _ridges(walked, knots)

    def _surface(self, slots: Floats) -> tuple[Floats, Floats]:
        """A walk can stray to where the likelihood is not a number. That counts as impossible."""
        values, gradient = self._given(slots)
        usable = np.isfinite(values) & (np.abs(gradient) < _STEEPEST).all(axis=0)
        return np.where(usable, values, -np.inf), np.where(usable, gradient, 0.0)

    def _average(self, slots: Floats, axes: Floats, reach: float) -> Quadratic:
        gradient, hessian = curvature(slots.T, axes, reach, self._surface)
        return Quadratic(hessian, gradient[..., 0] + _times(hessian, slots))

    def _log_likelihood(self, z: Floats) -> Floats:
        return self._surface((self.frame.centre + _times(self.frame.axes, z)).T)[0]

    def _walk(self) -> Knots:
        """Outward in both directions. Where a participant's ridge has ended, knots repeat."""
        frame, middle = self.frame, np.vecdot(self.frame.pace, self.frame.centre)
        found, heights, top = {0: frame.own}, {}, np.full(len(middle), -np.inf)
        for places in (range(_MOST_KNOTS + 1), range(-1, -_MOST_KNOTS - 1, -1)):
            going, last = self._free.copy(), found[0]
            for place in places:
                likelihood, z, log_width = self._settle(last, middle + place)
                value = self._log_likelihood(z)
                mass = value + frame.prior.at(z) + log_width
                top = np.fmax(top, mass)
                going &= mass > top - _FALL
                last = found[place] = last.toward(likelihood, 1.0 * going)
                slots = frame.centre + _times(frame.axes, z)
                heights[place] = np.where(going, value - frame.in_slots(last).at(slots), -np.inf)
                if not going.any():
                    break
        order = sorted(found)
        stacked = Quadratic(*map(np.array, zip(*(found[place] for place in order), strict=True)))
        height = np.array([heights[place] for place in order])
        return Knots(frame.in_slots(stacked), height, np.add.outer(order, middle), frame.pace)

    def _settle(self, likelihood: Quadratic, value: Floats) -> tuple[Quadratic, Floats, Floats]:
        """From a neighbour's quadratic to this knot's, with its mean and its log width.

        Each step averages over other directions, so that together they miss no steep side.
        """
        frame = self.frame
        section = frame.section(likelihood, frame.pace, value)
        z, size = section.mean, section.mean.shape[1]
        for step in range(_STEPS):
            blur = _outer(section.tangent, section.tangent) / 16
            turn = np.linalg.qr(self._rng.standard_normal((size, size)))[0]
            axes = frame.axes @ _root(section.covariance + blur) @ turn
            here = self._average(frame.centre + _times(frame.axes, z), axes, math.sqrt(size))
            here = here.in_terms_of(frame.centre, frame.axes)
            precision = likelihood.toward(here, 1 / min(step + 2, 4)).precision
            slope = likelihood.toward(here, 1 / (step + 1)).slope(z)
            likelihood = Quadratic(precision, slope + _times(precision, z))
            section = frame.section(likelihood, frame.pace, value)
            z = self._toward(z, section.mean)
            likelihood = Quadratic(
                precision, likelihood.linear + _times(precision, z - section.mean)
            )
        return likelihood, z, section.log_width

    def _toward(self, z: Floats, target: Floats) -> Floats:
        """As far as does not go steeply downhill. A mean lies a little below the mode."""

        def height(z: Floats) -> Floats:
            return self._log_likelihood(z) + self.frame.prior.at(z)

        floor, step = height(z) - 1.0, target - z
        for _ in range(5):
            if not (worse := height(z + step) < floor).any():
                break
            step[worse] /= 2
        return z + step

    def _refit(self, knots: Knots) -> None:
        """Move each summary toward the one that has the mean and covariance of its knots."""
        frame = self.frame
        at = frame.section(
            knots.likelihood.in_terms_of(frame.centre, frame.axes), knots.pace, knots.value
        )
        slots = frame.centre + _times(frame.axes, at.mean)
        mass = knots.height + knots.likelihood.at(slots) + frame.prior.at(at.mean) + at.log_width
        known = np.isfinite(mass).sum(axis=0) > 2
        weights = softmax(np.where(known, mass, 0.0), axis=0)[..., None]
        mean = (weights * at.mean).sum(axis=0)
        around = _outer(at.mean - mean, at.mean - mean) + _outer(at.tangent, at.tangent) / 50
        covariance = (weights[..., None] * (at.covariance + around)).sum(axis=0)
        root = _root(np.linalg.inv(covariance) - frame.prior.precision, least=0.0)
        precision = root @ root.mT
        matched = Quadratic(precision, _times(precision, mean) - frame.prior.slope(mean))
        self._likelihood = self._likelihood.toward(frame.in_slots(matched), 0.7 * known)
        self.frame = Frame.of(self._likelihood, frame.spreads, frame.hierarchy, self._priors)


def _ridges(frame: Frame, knots: Knots) -> Ridges:
    """The knots as compiled code takes them, smoothed, since their averages are noisy."""
    along, across = np.split(frame.basis, [1], axis=2)
    loading = participant_first(frame.hierarchy.person_loading) @ across
    precision, linear = knots.likelihood
    tables = []
    for table in (precision @ loading, -precision, linear[..., None]):
        own = loading.mT @ table
        own[1:-1] = (own[:-2] + 2 * own[1:-1] + own[2:]) / 4
        tables.append(np.ascontiguousarray(own.swapaxes(0, 1)))
    rows = np.linalg.inv(frame.basis)[:, :1], -knots.value[0, :, None, None], knots.pace[:, None]
    return Ridges(*map(participant_last, (along, across, *rows)), *tables)


def _times(matrix: Floats, vector: Floats) -> Floats:
    return (matrix @ vector[..., None])[..., 0]


def _outer(a: Floats, b: Floats) -> Floats:
    return a[..., :, None] * b[..., None, :]


def _root(matrix: Floats, least: float = 1e-10) -> Floats:
    """A factor of a symmetric matrix, whose eigenvalues are first raised to ``least``."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, least))[..., None, :]
