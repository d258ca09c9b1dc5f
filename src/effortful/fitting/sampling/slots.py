"""Each parameter's slots: the few numbers for each participant that its linear predictor needs."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from effortful._jit import Floats, Integers
from effortful.fitting.regression.design import Feature
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.model import Model, Regression
from effortful.fitting.regression.options import for_each_option


class Part(NamedTuple):
    """The slots that multiply one feature. The first is a constant, and the others have columns."""

    first: int
    #: [column, row of the history, option].
    columns: Floats
    #: The feature's typical size, by which it is divided.
    unit: float


@dataclass(frozen=True)
class Slots:
    """One parameter's slots. The first part has no feature, and only a learner adds others."""

    parts: dict[Feature, Part]
    #: The slots that each coefficient loads on: [participant, slot, coefficient].
    fixed: Floats
    own: Floats
    #: What the offsets add: [participant, slot].
    known: Floats

    @property
    def first(self) -> int:
        return self.parts[()].first

    @property
    def columns(self) -> Floats:
        return self.parts[()].columns

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.known.shape[1])


def slots_of(regression: Regression, model: Model, first: int) -> Slots:
    designs, width = regression.designs(PARTICIPANT), regression.width
    person = model.history[PARTICIPANT].cat.codes.to_numpy(np.int64).repeat(width)
    rows = model.history
    if model.learner and width > 1:
        rows = for_each_option(rows, model.specification.options)
    parts: dict[Feature, Part] = {}
    loadings: list[Floats] = []
    for feature in ((), *model.features.get(regression.parameter, ())):
        signals, unit = model.specification.signals, _unit(feature, regression, model)
        values = [d.beside(feature, signals, rows) if model.learner else d.values for d in designs]
        columns, own = _decomposed(np.hstack(values), person)
        shape = len(columns), len(model.history), width
        parts[feature] = Part(first + len(loadings), np.reshape(columns, shape), unit)
        loadings += [unit * loading for loading in own]
    offsets = len(regression.offset.labels) if regression.offset else 0
    ends = [len(regression.fixed.labels), loadings[0].shape[1] - offsets]
    fixed, varying, known = np.split(np.stack(loadings, axis=1), ends, axis=2)
    return Slots(parts, fixed, varying, known.sum(axis=2))


def _decomposed(design: Floats, person: Integers) -> tuple[list[Floats], list[Floats]]:
    """A design column is each participant's mean, which loads on the constant, plus a remainder.

    Returns the remainders, and each slot's loadings. Columns with the same remainder share a slot.
    """
    starts = np.flatnonzero(np.diff(person, prepend=-1))
    means = np.add.reduceat(design, starts) / np.bincount(person)[:, None]
    columns: list[Floats] = []
    loadings: list[Floats] = [means]
    slot_of: dict[bytes, int] = {}
    for j, values in enumerate(design.T):
        if (values == values[starts][person]).all():
            continue
        remainder = values - means[person, j]
        slot = slot_of.setdefault(values.tobytes(), len(loadings))
        if slot == len(loadings):
            columns.append(remainder / remainder.std())
            loadings.append(np.zeros_like(means))
        loadings[slot][:, j] = remainder.std()
    return columns, loadings


def _unit(feature: Feature, regression: Regression, model: Model) -> float:
    if not feature:
        return 1.0
    signals, rows = model.specification.signals, model.rows_of(regression)
    design = next(d for d in regression.designs(PARTICIPANT) if feature in d.features(signals))
    values = reduce(np.multiply, (design.numbers(node, rows) for node in feature))
    return float(np.sqrt(np.mean(values**2))) or 1.0
