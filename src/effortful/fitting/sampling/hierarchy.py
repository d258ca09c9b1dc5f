"""The priors as arrays for compiled code: from standardised effects to each participant's slots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from effortful._jit import Floats, Integers
from effortful.fitting.regression.grouping import PARTICIPANT, Grouping
from effortful.fitting.regression.priors import Population, Priors
from effortful.fitting.sampling.layout import Layout


class Hierarchy(NamedTuple):
    """slots = offset + group_loading·g + person_loading·b, with g and b as in ``Priors``.

    The last axis of each is the participant, as everywhere in ``batched``. For another grouping
    factor it is the level, and there are no slots and no g.
    """

    offset: Floats
    group_loading: Floats
    person_loading: Floats
    #: [effect, 4]: its standard deviation's ``scale``, ``shape``, ``freedom`` and ``linear``.
    spread_priors: Floats
    #: For each effect, its block's size plus twice its LKJ shape, minus 1.
    tightness: Floats
    #: The correlated pairs of effects, with the later one first.
    pairs: Integers
    #: [element of g, 3 + len(g)], as ``shapes`` describes. With no rows, g is standard normal.
    shapes: Floats

    @property
    def spread_count(self) -> int:
        return len(self.spread_priors) + len(self.pairs)

    @property
    def dimension(self) -> int:
        _, effects, people = self.person_loading.shape
        return self.spread_count + self.group_loading.shape[1] + effects * people

    @property
    def first_spreads(self) -> Floats:
        typical = self.spread_priors[:, 0] * self.spread_priors[:, 1]
        return np.concatenate([np.log(typical), np.zeros(len(self.pairs))])


def people_hierarchy(layout: Layout, priors: Priors) -> Hierarchy:
    people, population = layout.model.people, priors.populations[PARTICIPANT]
    fixed = np.zeros((len(people.levels), layout.slot_count, len(priors.mean)))
    varying = layout.own_loadings()
    known, first = np.zeros((len(people.levels), layout.slot_count, 1)), 0
    for slots in layout.slots.values():
        known[:, slots.span, 0] = slots.known
        fixed[:, slots.span, first : first + slots.fixed.shape[2]] = slots.fixed
        first += slots.fixed.shape[2]
    loadings = (
        known + fixed @ priors.mean[:, None],
        fixed @ priors.factor,
        varying @ population.basis,
    )
    return _hierarchy(list(map(participant_last, loadings)), people, population)


def level_hierarchy(grouping: Grouping, priors: Priors) -> Hierarchy:
    empty = [np.zeros((0, n, len(grouping.levels))) for n in (1, 0, len(grouping.effects))]
    return _hierarchy(empty, grouping, priors.populations[grouping.name])


def _hierarchy(loadings: Sequence[Floats], grouping: Grouping, population: Population) -> Hierarchy:
    spreads = [
        (scale, prior.shape, prior.freedom, prior.linear)
        for scale, prior in zip(population.scale, population.families, strict=True)
    ]
    offset, group, person = loadings
    sizes = (grouping.blocks[:, None] == grouping.blocks).sum(axis=1)
    return Hierarchy(
        offset,
        group,
        person,
        np.array(spreads, dtype=np.float64).reshape(-1, 4),
        sizes + 2 * population.shape - 1.0,
        grouping.pairs,
        np.empty((0, 0)),
    )


def participant_last(stack: Floats) -> Floats:
    """From NumPy's order for stacks of matrices to that of ``batched``."""
    return np.array(np.moveaxis(stack, 0, -1), order="C")


def participant_first(array: Floats) -> Floats:
    return np.moveaxis(array, -1, 0)
