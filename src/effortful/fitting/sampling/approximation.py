"""The Gaussian approximation of the effects given the spreads, for every grouping factor."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from effortful._jit import Floats
from effortful.fitting.sampling.coordinates import Point, Summary, locate, shifted
from effortful.fitting.sampling.hierarchy import Hierarchy
from effortful.fitting.sampling.levels import Block, Coupling, locate_levels, shift_of
from effortful.fitting.sampling.quadratic import centre_position
from effortful.fitting.sampling.ridges import Ridges, locate_on_ridges

_PAIRS = 3  # of opposite draws, to average over the levels' effects


class Located(NamedTuple):
    point: Point
    #: The other factors' effects u, and each of those factors' own points.
    effects: Floats
    points: list[Point]


@dataclass(frozen=True)
class Approximation:
    hierarchy: Hierarchy
    #: Of the fixed and participant effects, where u is zero.
    summary: Summary
    blocks: tuple[Block, ...] = ()
    coupling: Coupling | None = None
    #: What bends the participants' effects, if there are no other factors.
    ridges: Ridges | None = None

    @property
    def hierarchies(self) -> list[Hierarchy]:
        return [self.hierarchy, *(block.hierarchy for block in self.blocks)]

    def centre(self, spreads: list[Floats]) -> Floats:
        """The position with each factor's spreads as given, and every effect at its mean."""
        return np.concatenate(list(map(centre_position, spreads, self.hierarchies)))

    def locate(self, position: Floats) -> Located:
        if self.ridges:
            at = locate_on_ridges(position, self.hierarchy, self.summary, self.ridges)
            return Located(at.point._replace(person=at.person), np.empty(0), [])
        if self.coupling is None:
            return Located(locate(position, self.hierarchy, self.summary), np.empty(0), [])
        effects, points = locate_levels(position, self.blocks)
        summary = shifted(self.summary, shift_of(self.coupling, effects))
        return Located(
            locate(position[: self.blocks[0].start], self.hierarchy, summary), effects, points
        )

    def around(self, spreads: list[Floats]) -> list[Floats]:
        """A few positions, always the same, that spread u as its posterior does."""
        centre, rng = self.centre(spreads), np.random.default_rng(0)
        noise = np.zeros((_PAIRS, len(centre)))
        for block in self.blocks:
            own = noise[:, block.start + block.hierarchy.spread_count : block.stop]
            own[:] = rng.choice([-1.0, 1.0], own.shape)
        return [*(centre + noise), *(centre - noise)]

    def summaries(self, spreads: list[Floats]) -> list[list[Summary]]:
        """For each factor, its summary at each of ``around``, or just one if it never shifts."""
        if self.coupling is None:
            return [[self.summary]]
        drawn = [locate_levels(position, self.blocks)[0] for position in self.around(spreads)]
        parts = [(self.summary, self.coupling), *((b.summary, b.coupling) for b in self.blocks)]
        return [
            [shifted(summary, shift_of(coupling, u)) for u in drawn]
            if len(coupling.value)
            else [summary]
            for summary, coupling in parts
        ]
