"""Finding where the posterior lies, and summarising the likelihood there.

Newton's method alternates between each participant's own effects, all the effects together, and
the spreads. The result is the Laplace approximation, and also the coordinates that NUTS uses.
"""

import math
from dataclasses import replace

import numpy as np

from effortful._jit import Floats
from effortful.errors import InputError
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.priors import Priors
from effortful.fitting.sampling.approximation import Approximation, Located
from effortful.fitting.sampling.coordinates import Point, Summary, locate, shifted, slots_at
from effortful.fitting.sampling.elimination import Factors, eliminate, joint_curvature
from effortful.fitting.sampling.folding import Folds
from effortful.fitting.sampling.hierarchy import (
    participant_first,
    participant_last,
    people_hierarchy,
)
from effortful.fitting.sampling.layout import Layout
from effortful.fitting.sampling.levels import Terms, effect_gradient, offsets_of, shift_of
from effortful.fitting.sampling.likelihood import Surface, log_likelihood, surface_of
from effortful.fitting.sampling.quadratic import (
    best_spreads,
    centre_position,
    curvature,
    slot_axes,
    summarise,
)
from effortful.fitting.sampling.separate_modes import fold_modes, t0_modes
from effortful.fitting.sampling.shapes import StandIns
from effortful.fitting.sampling.start import first_slots

_MAX_ROUNDS = 100
_TOLERANCE = 0.01  # posterior standard deviations
#: A mode on a kink, as a mixture's can be, is circled and never reached. This near it will do.
_CIRCLING, _LAST_ROUNDS = 0.1, 20
_LOCAL, _AVERAGED = 1e-3, math.sqrt(3)
_HALVINGS = 12
_SMOOTHING_ROUNDS = 6


class RunawayError(InputError):
    """The likelihood has no highest point to find."""


class Search:
    """The current effects and spreads, and the moves that improve them."""

    def __init__(self, layout: Layout, priors: Priors) -> None:
        self.layout, self.hierarchy = layout, people_hierarchy(layout, priors)
        packed = layout.pack()
        self.trials, self.priors = packed.trials, StandIns.of(priors.families)
        self.factors = Factors(layout, packed, priors, self.hierarchy.dimension)
        self.terms = self.factors.terms(self.trials) if packed.terms else None
        #: The participants', and then each other factor's.
        self.spreads = [own.first_spreads for own in (self.hierarchy, *self.factors.hierarchies)]
        self.effects = np.zeros(self.factors.firsts[-1])
        self.level_precisions: list[Floats] = []
        self.converged = False

    def run(self) -> tuple[Approximation, Folds]:
        try:
            return self._run()
        except np.linalg.LinAlgError:  # the curvature overflowed
            raise self._unbounded() from None

    def _unbounded(self) -> RunawayError:
        """A density grows without limit as it narrows onto responses that it predicts exactly."""
        model = self.layout.model
        counts = model.data[PARTICIPANT].value_counts(sort=False).to_numpy()
        heights = np.nan_to_num(self._surface(self.effects)(self._slots())[0] / counts, nan=np.inf)
        return RunawayError(
            "The search for the best estimates ran away. That happens if the model predicts "
            "someone's responses exactly, as when they copy the last outcome or never move a "
            f"slider. Look at participant {model.participants[heights.argmax()]}, whom it predicts "
            "best. Leave such people out, or let less vary by participant, as 'noise ~ 1' does."
        )

    def _run(self) -> tuple[Approximation, Folds]:
        with np.errstate(invalid="ignore", over="ignore"):  # rejected steps may be NaN or infinite
            self._start()
            self._climb(10 * _TOLERANCE)
            self._move_to_best_t0()
            self.converged = self._climb(_TOLERANCE)
            approximation = self._smooth_with_levels(self.terms) if self.terms else self._smooth()
            centre = approximation.locate(approximation.centre(self.spreads))
            surface = self._surface(centre.effects)
            return approximation, fold_modes(self.layout, surface, self.hierarchy, centre.point)

    def _start(self) -> None:
        for cautious in (False, True):
            slots = first_slots(self.layout, cautious=cautious)
            firmness = (1e8 if cautious else 1e3) * np.eye(len(slots))
            point = self._best(
                summarise(slots, np.zeros((1, 1, 1)), firmness, self.hierarchy, self.priors)
            )
            self.group, self.person, self.precision = point.group, point.person, point.precision
            possible = np.isfinite(self._heights(self.group, self.person, self.effects))
            if possible.all():
                shape = len(possible), *firmness.shape
                self.axes: Floats = np.broadcast_to(
                    self._first_widths() * np.eye(len(slots)), shape
                )
                return
        raise InputError(
            f"Some trials of participant {self.layout.model.participants[possible.argmin()]} are "
            "impossible under this model: an RT is below t0, or a trial outlasts the bounds. "
            "Estimate lapse, or check the fixed values and that each formula has an intercept."
        )

    def _first_widths(self) -> Floats:
        model, widths = self.layout.model, np.empty(self.layout.slot_count)
        for name, slots in self.layout.slots.items():
            widths[slots.span] = (
                0.1 * model.parameters[name].links[model.formulas[name].link].effect
            )
        return widths

    def _climb(self, tolerance: float) -> bool:
        """Iterate until the group-level estimates stop moving, and say whether they did."""
        counts = [
            len(self.layout.model.participants),
            *(levels for _, levels in self.factors.shapes),
        ]
        steps = []
        for _ in range(_MAX_ROUNDS):
            self._own_step()
            before = self.spreads
            target = self._aim(self._approximation(self._summary(_LOCAL)), reach=1.0)
            moved = max(self._joint_step(target), self._match_priors(target.point))
            shifts = [
                np.abs(new - old).max(initial=0.0)
                for new, old in zip(self.spreads, before, strict=True)
            ]
            steps.append(max(moved, *(shifts * np.sqrt(np.minimum(counts, max(counts[0], 100))))))
            if steps[-1] < tolerance:
                return True
        return bool(np.median(steps[-_LAST_ROUNDS:]) < _CIRCLING)

    def _move_to_best_t0(self) -> None:
        """Put each participant who has several modes in the one with the most mass."""
        point, surface = self._best(self._summary(_LOCAL)), self._surface(self.effects)
        for person, modes in t0_modes(self.layout, surface, self.hierarchy, point).items():
            self.person[:, 0, person] = max(modes, key=lambda mode: mode.mass).effects

    def _smooth(self) -> Approximation:
        """Replace the curvature at the mode by its average over the posterior.

        The likelihood is skewed, most of all in t0 and the lapse rate. Averaging moves the summary
        from the mode toward the mean, which makes both Laplace and NUTS's coordinates better.
        """
        summary = self._summary(_LOCAL)
        for _ in range(_SMOOTHING_ROUNDS):
            averaged = self._summary(_AVERAGED)
            summary = Summary(
                *((old + new) / 2 for old, new in zip(summary, averaged, strict=True))
            )
            if not self._move_to(self._aim(Approximation(self.hierarchy, summary), reach=0.5)):
                break
        return Approximation(self.hierarchy, summary)

    def _smooth_with_levels(self, terms: Terms) -> Approximation:
        """Average the gradient alone, as the levels need a curvature that agrees with their own.

        The average is over the levels' effects too. At their mode they fit some of the noise, which
        would bias every parameter that describes noise.
        """
        approximation = self._approximation(self._summary(_LOCAL))
        skew: Floats | float = 0.0
        level_skew: Floats | float = 0.0
        for _ in range(_SMOOTHING_ROUNDS):
            slots, surface = self._slots(), self._surface(self.effects)
            gradient, hessian = curvature(slots, self.axes, _LOCAL, surface)
            by_slot, by_effect = self._gain_around(approximation, terms)
            gain = (
                curvature(slots, self.axes, _AVERAGED, surface)[0]
                - gradient
                + by_slot.T[:, :, None]
            )
            skew, level_skew = (skew + gain) / 2, (level_skew + by_effect) / 2
            summary = summarise(slots, gradient + skew, hessian, self.hierarchy, self.priors)
            attempt = self._approximation(summary, level_skew)
            if not self._move_to(self._aim(attempt, reach=0.5)):
                break
            approximation = attempt
        return approximation

    def _gain_around(self, approximation: Approximation, terms: Terms) -> tuple[Floats, Floats]:
        """How much the gradients in the slots and in u change on average, as u varies."""
        centre, here = approximation.locate(approximation.centre(self.spreads)), self._slots()

        def gradients(other: Located) -> tuple[Floats, Floats]:
            step = [
                slots_at(at.point.group, at.point.person, self.hierarchy) for at in (other, centre)
            ]
            exchange = offsets_of(self.effects + other.effects - centre.effects, terms)
            by_slot = log_likelihood(here + step[0] - step[1], self.trials, exchange)[1]
            return by_slot, effect_gradient(
                exchange, terms, np.ones(here.shape[1]), len(self.effects)
            )

        around = [gradients(approximation.locate(at)) for at in approximation.around(self.spreads)]
        by_slot, by_effect = (
            np.nan_to_num(np.mean(drawn, axis=0) - own, posinf=0.0, neginf=0.0)
            for own, *drawn in zip(gradients(centre), *around, strict=True)
        )
        return by_slot, by_effect

    def _slots(self) -> Floats:
        return slots_at(self.group, self.person, self.hierarchy)

    def _surface(self, effects: Floats) -> Surface:
        return surface_of(self.trials, *([offsets_of(effects, self.terms)] if self.terms else []))

    def _summary(self, reach: float) -> Summary:
        """Of the fixed and participant effects, with u where it is."""
        slots = self._slots()
        quadratic = curvature(slots, self.axes, reach, self._surface(self.effects))
        return summarise(slots, *quadratic, self.hierarchy, self.priors)

    def _best(self, summary: Summary) -> Point:
        return locate(centre_position(self.spreads[0], self.hierarchy), self.hierarchy, summary)

    def _approximation(self, summary: Summary, level_skew: Floats | float = 0.0) -> Approximation:
        if self.terms is None:
            return Approximation(self.hierarchy, summary)
        joint = joint_curvature(self._slots(), self.effects, self.trials, self.terms)
        blocks, coupling = eliminate(
            replace(joint, gradient=joint.gradient + level_skew),
            self.factors,
            self.effects,
            self.spreads[1:],
            self.hierarchy,
            np.concatenate([self.group, self.person], axis=None),
            self._best(summary),
        )
        at_zero = shifted(summary, -shift_of(coupling, self.effects))
        return Approximation(self.hierarchy, at_zero, blocks, coupling)

    def _aim(self, approximation: Approximation, reach: float) -> Located:
        """Move the spreads toward their best, and find the best effects under them."""
        each = zip(
            self.spreads,
            approximation.hierarchies,
            approximation.summaries(self.spreads),
            strict=True,
        )
        self.spreads = [best_spreads(*own, reach) for own in each]
        target = approximation.locate(approximation.centre(self.spreads))
        self.precision, self.axes = target.point.precision, slot_axes(target.point, self.hierarchy)
        self.level_precisions = [point.precision[:, :, 0] for point in target.points]
        return target

    def _match_priors(self, point: Point) -> float:
        root = point.group_root[:, :, 0]
        return self.priors.match(point.group.ravel(), root.T @ root)

    def _move_to(self, target: Located) -> bool:
        """Unless it is impossible."""
        group, person = target.point.group, target.point.person
        if possible := bool(np.isfinite(self._heights(group, person, target.effects)).all()):
            self.group, self.person, self.effects = group, person, target.effects
        return possible

    def _heights(self, group: Floats, person: Floats, effects: Floats) -> Floats:
        """Each participant's log likelihood plus the log prior of their effects."""
        values, _ = self._surface(effects)(slots_at(group, person, self.hierarchy))
        return values - _squares(person[:, 0], self.precision[:, :, 0]) / 2

    def _own_step(self) -> None:
        """A Newton step on each participant's own effects, shortened until it goes uphill."""
        if not self.person.size:
            return
        person, summary = self.person, self._summary(_LOCAL)
        precision = participant_first(summary.person_precision + self.precision)
        linear = participant_first(summary.coupling) @ self.group[:, :, 0]
        linear += participant_first(summary.person_linear)
        step = participant_last(np.linalg.solve(precision, linear)) - person
        floor = self._heights(self.group, person, self.effects) - 1e-9
        for _ in range(_HALVINGS):
            worse = ~(self._heights(self.group, person + step, self.effects) >= floor)
            if not worse.any():
                break
            step[:, :, worse] /= 3
        self.person = np.where(worse, person, person + step)

    def _joint_step(self, target: Located) -> float:
        """Move all effects toward the target. Returns the full step's length at the group level."""

        def height(group: Floats, person: Floats, effects: Floats) -> float:
            levels = map(_squares, self.factors.split(effects), self.level_precisions)
            prior = self.priors.log_density(group.ravel()).sum() - sum(map(np.sum, levels)) / 2
            return float(self._heights(group, person, effects).sum() + prior)

        now = self.group, self.person, self.effects
        ends = target.point.group, target.point.person, target.effects
        root, floor = target.point.group_root[:, :, 0], height(*now)
        for fraction in 0.5 ** np.arange(_HALVINGS):
            moved = [old + fraction * (new - old) for old, new in zip(now, ends, strict=True)]
            if height(*moved) >= floor:
                self.group, self.person, self.effects = moved
                break
        return float(np.abs(np.linalg.solve(root.T, (ends[0] - now[0])[:, :, 0])).max())


def _squares(effects: Floats, precision: Floats) -> Floats:
    return np.einsum("in,ij,jn->n", effects, precision, effects)
