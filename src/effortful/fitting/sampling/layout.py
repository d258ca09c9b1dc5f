"""Arranging a model's trials as the arrays that compiled code works on."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from effortful._jit import Floats, Integers
from effortful._kernel import CHUNK, INPUTS, LANES, ROW
from effortful._tracing.recurrence import WIDTH
from effortful.fitting.regression import limits
from effortful.fitting.regression.grouping import PARTICIPANT, Grouping
from effortful.fitting.regression.guesses import Guesses
from effortful.fitting.regression.model import Model
from effortful.fitting.sampling.learning import compile_sweeps, outputs_of
from effortful.fitting.sampling.likelihood import (
    ANSWERED,
    KERNEL,
    LAPSE,
    OMISSION,
    UNANSWERED,
    Inputs,
    Trials,
    for_columns,
)
from effortful.fitting.sampling.slots import Slots, slots_of
from effortful.models.links import LINKS


class Term(NamedTuple):
    """One effect of a grouping factor other than the participant, on one input."""

    grouping: Grouping
    effect: int
    input: int
    #: Its design column on each packed row.
    column: Floats


@dataclass(frozen=True)
class Packed:
    trials: Trials
    #: The trial behind each packed row.
    rows: Integers
    #: The row of each trial that was packed.
    own: Integers
    terms: list[Term]


class Layout:
    """A model's slots, and its trials in terms of them."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.slots: dict[str, Slots] = {}
        self.slot_count = 0
        for name, regression in model.formulas.items():
            self.slots[name] = slots_of(regression, model, self.slot_count)
            self.slot_count = self.slots[name].span.stop
        widths = {name: model.widths.get(name, 1) for name in model.response_model.parameters}
        #: The parameter and the place among the options, with the chosen one first, of each input.
        self.places = [(name, k) for name, width in widths.items() for k in range(width)]
        self.places += [("lapse", 0), ("omission", 0)]
        self._observed = _observations(model)
        self._sweeps = compile_sweeps(model, self.slots)
        self._inputs, self._kernels = self._describe_inputs(), self._compile(widths)

    def own_loadings(self) -> Floats:
        """From each participant's effects to their slots: [participant, slot, effect]."""
        people = self.model.people
        loadings = np.zeros((len(people.levels), self.slot_count, len(people.effects)))
        for name, slots in self.slots.items():
            loadings[:, slots.span, people.effects_of(name)] = slots.own
        return loadings

    def pack(self, trials: Integers | None = None) -> Packed:
        """All the trials, or some, whose sweeps must then go through ``for_people``.

        Answered ones go in order of RT, which suits the kernels. Equal unanswered ones are merged.
        """
        person, everyone = self.model.people.codes, trials is None
        trials = np.arange(len(person)) if trials is None else trials
        missed = self.model.data["response"].isna().to_numpy()[trials]
        answered, unanswered = trials[~missed], trials[missed]
        order = np.lexsort([self._observed[0, answered], person[answered]])
        first, merged, sizes = self._alike(
            unanswered, person[unanswered], self._observed[0, unanswered]
        )

        picks, real, segments = _segmented(person[answered[order]], LANES, ANSWERED, 0)
        _, _, later = _segmented(person[unanswered[first]], 1, UNANSWERED, len(picks))
        rows = np.concatenate([answered[order][picks], unanswered[first]])
        own = np.empty(len(trials), np.int64)
        own[~missed], own[missed] = np.flatnonzero(real)[order.argsort()], len(picks) + merged
        segments = np.concatenate([segments, later])
        observed = np.vstack([self._observed[:, rows], np.concatenate([real, sizes])])
        columns, terms = self._predictors(rows)
        arrays = segments, np.ascontiguousarray(observed), self._trimming(rows, segments), columns
        sweeps = self._sweeps._replace(places=self._on_tape(rows))
        packed = Trials(*arrays, self._inputs, self._kernels, sweeps)
        if everyone:
            packed = for_columns(packed, segments, np.arange(len(self.model.participants)))
        return Packed(packed, rows, own, terms)

    def _alike(self, trials: Integers, *keys: np.ndarray) -> tuple[Integers, Integers, Integers]:
        """Sets of trials with equal keys and parameters, as ``np.unique`` describes them."""
        columns, terms = self._predictors(trials)
        levels = [part for term in terms for part in (term.grouping.codes[trials], term.column)]
        keys += (trials,) * bool(self.model.learner)
        return np.unique(np.vstack([*keys, columns, *levels]).T, True, True, True, axis=0)[1:]

    def _trimming(self, rows: Integers, segments: Integers) -> Floats:
        if self.model.specification.rt_range is None:
            return np.empty((0, 0))
        low, high = self.model.specification.rt_range
        longest = limits.at(high, self.model.data.iloc[rows])
        segment = np.repeat(np.arange(len(segments)), segments[:, 2] - segments[:, 1])
        first, same, _ = self._alike(rows, segment, longest)
        return np.vstack([np.full(len(rows), low), longest, np.arange(len(rows)) - first[same]])

    def _predictors(self, trials: Integers) -> tuple[Floats, list[Term]]:
        """Each input's slot columns on these trials, and its other factors' columns."""
        columns: list[Floats] = [np.empty((0, len(trials)))]
        terms: list[Term] = []
        for j, (name, place) in enumerate(self.places):
            if regression := self.model.formulas.get(name):
                option = self._option(name, place, trials)
                columns.append(self.slots[name].columns[:, self.model.steps[trials], option])
                for factor, varying in regression.varying.items():
                    if factor != PARTICIPANT:
                        grouping = self.model.groupings[factor]
                        own = varying.values[trials * regression.width + option].T
                        first = grouping.effects_of(name).start
                        terms += [Term(grouping, e, j, x) for e, x in enumerate(own, first)]
        return np.ascontiguousarray(np.vstack(columns)), terms

    def _option(self, name: str, place: int, trials: Integers) -> Integers:
        """The chosen option comes first, and the others follow in their own order."""
        if name not in self.model.widths:
            return 0 * trials
        chosen = self._observed[1, trials].astype(np.int64)
        return place - (place <= chosen) if place else chosen

    def _on_tape(self, trials: Integers) -> Integers:
        """``Sweeps.places``."""
        model, outputs = self.model, [name for name, _ in outputs_of(self.model)]
        if not model.learner:
            return self._sweeps.places
        step = model.steps[trials] - self._sweeps.starts[model.people.codes[trials]]
        rows = [
            outputs.index(name) + self._option(name, place, trials)
            for name, place in self.places
            if name in outputs
        ]
        return step * self._sweeps.frame + 2 * WIDTH * np.array(rows)

    def _describe_inputs(self) -> Inputs:
        model, names = self.model, [name for name, _ in self.places]
        links = [model.specification.links.get(name, "logit") for name in names]
        slots = [self.slots.get(name) for name in names]
        varying = [model.formulas[n].varying if n in self.slots else {} for n in names]
        has_offset = np.array([bool(factors.keys() - {PARTICIPANT}) for factors in varying])
        learned = np.array([name in model.features for name in names])
        ranges = [
            model.parameters[name].range[:2] if link == "identity" else (-math.inf, math.inf)
            for name, link in zip(names, links, strict=True)
        ]
        least, most = np.array(ranges).T.copy()
        return Inputs(
            np.array([*(KERNEL + INPUTS + 2 * ROW * np.arange(len(names) - 2)), LAPSE, OMISSION]),
            np.array([LINKS.index(link) for link in links]),
            np.array([own.first if own else -1 for own in slots]),
            np.array([model.specification.fixed.get(name, 0.0) for name in names]),
            np.cumsum([0, *(len(own.columns) if own else 0 for own in slots)]),
            has_offset * has_offset.cumsum(),
            learned * learned.cumsum() - 1,
            np.where(least < -1e5, -math.inf, least),
            most,
        )

    def _compile(self, widths: dict[str, int]) -> Integers:
        specification = self.model.specification
        zeros = {name for name in widths if specification.fixed.get(name) == 0}
        survival = bool(specification.rt_range) or bool(self.model.data["response"].isna().any())
        density, tail, wanted = specification.model.likelihood(
            widths, zeros, len(specification.options), survival=survival
        )
        return np.array([density.address, tail.address, wanted], dtype=np.int64)


def _observations(model: Model) -> Floats:
    """The first three rows of ``Trials.observed``, for every trial."""
    specification, data = model.specification, model.data
    guesses = Guesses.of(specification, data)
    rt, response = data["rt"].to_numpy(), data["response"].to_numpy(np.float64)
    answered = np.array([np.nan_to_num(rt), response, guesses.density(rt, response)])
    deadline = limits.at(specification.deadline, data)
    unanswered = np.array([deadline, np.zeros(len(data)), np.full(len(data), guesses.silent)])
    return np.where(np.isnan(response), unanswered, answered)


def _segmented(
    person: Integers, multiple: int, kind: int, first: int
) -> tuple[Integers, Floats, Integers]:
    """Cut rows that are sorted by participant into segments, each padded to a multiple.

    Returns the row at each place, whether it is real, and the segments, from place ``first``.
    """
    rank = np.arange(len(person)) - np.searchsorted(person, person)
    starts = np.flatnonzero(rank % CHUNK == 0)
    sizes = np.diff(starts, append=len(person))
    padded = -(-sizes // multiple) * multiple
    stops = padded.cumsum()
    segment = np.repeat(np.arange(len(starts)), padded)
    place = np.arange(padded.sum()) - (stops - padded)[segment]
    picks = starts[segment] + np.minimum(place, sizes[segment] - 1)
    spans = np.column_stack(
        [person[starts], first + stops - padded, first + stops, np.full(len(starts), kind)]
    )
    return picks, (place < sizes[segment]).astype(np.float64), spans
