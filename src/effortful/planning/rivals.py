"""Several models on one design, so that each can be fitted to the others' data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from effortful.errors import InputError
from effortful.fitting.regression.options import ANSWER
from effortful.fitting.result import Fit
from effortful.learners import LearningModel
from effortful.planning.description import design_columns, plan
from effortful.planning.designs import Crossed, Template
from effortful.planning.plans import Plan
from effortful.planning.sequences import Sequences
from effortful.planning.settings import Design, uses_match
from effortful.planning.worlds import Blocks

#: A plan, the arguments of one, a pilot, or a learner.
Candidate: TypeAlias = Plan | Mapping[str, Any] | Fit | LearningModel | str
Candidates: TypeAlias = Mapping[str, Candidate] | Iterable[Candidate]

_FULLEST_FIRST = (Sequences, Template, Blocks, Crossed)


@dataclass(frozen=True)
class Rivals:
    #: By name. All have the same design.
    plans: dict[str, Plan]

    @classmethod
    def of(cls, candidates: Candidates, shared: Mapping[str, Any]) -> "Rivals":
        """``shared`` are arguments of ``plan``, to which each candidate adds its own."""
        plans = {}
        for name, candidate in _named(candidates):
            try:
                plans[name] = _plan_of(candidate, shared)
            except InputError as error:
                raise InputError(f"{name}: {error.args[0]}") from None
        _require_same_responses(plans)
        design = _common_design(plans)
        items = next(filter(None, (own.items for own in plans.values())), None)
        return cls({name: replace(own, design=design, items=items) for name, own in plans.items()})

    def rows(self, people: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        """Beside two bounds, a race is coded by accuracy too: its second option is always right."""
        each = list(self.plans.values())
        rows = max(each, key=lambda own: uses_match(own.specification)).rows(people, trials, rng)
        kinds = {own.specification.model.kind for own in each}
        return rows.assign(**{ANSWER: 1.0}) if len(kinds) > 1 else rows


def _named(candidates: Any) -> list[tuple[str, Candidate]]:
    if isinstance(candidates, Mapping):
        named = [(str(name), own) for name, own in candidates.items()]
    else:
        listed = [candidates] if isinstance(candidates, str | Plan | Fit) else candidates
        named = [
            (own if isinstance(own, str) else getattr(own, "name", f"model {i}"), own)
            for i, own in enumerate(listed, 1)
        ]
    if len(dict(named)) < max(len(named), 2):
        raise InputError("Give at least two models to tell apart, each with a name of its own.")
    return named


def _plan_of(candidate: Candidate, shared: Mapping[str, Any]) -> Plan:
    if isinstance(candidate, Plan):
        if shared:
            raise InputError(f"it is a whole plan already, so it cannot take {min(shared)}.")
        return candidate
    if not isinstance(candidate, Mapping):
        candidate = {"pilot" if isinstance(candidate, Fit) else "learner": candidate}
    given = {**shared, **candidate}
    for key in {"truth", "priors", "links"} & shared.keys() & candidate.keys():
        given[key] = _merged(shared[key], candidate[key])
    return plan(**given)


def _merged(shared: Any, own: Any) -> Any:
    if not (isinstance(shared, Mapping) and isinstance(own, Mapping)):
        return own
    return {**shared, **{key: _merged(shared.get(key), value) for key, value in own.items()}}


def _require_same_responses(plans: dict[str, Plan]) -> None:
    def explains(own: Plan) -> tuple[Any, ...]:
        asked, kind = own.specification, own.specification.model.responses
        count = len(asked.options) or kind.choices
        return kind.timed, kind.name == "go", count, asked.deadline, asked.rt_range

    (first, one), *others = plans.items()
    for name, other in others:
        if explains(other) != explains(one):
            raise InputError(
                f"'{first}' and '{name}' do not explain the same responses, so they cannot be "
                "compared. Give them the same options, deadline and range of RTs, and use only "
                "models with RTs, or only models without."
            )


def _common_design(plans: dict[str, Plan]) -> Design:
    """The fullest of the designs that has what every model needs."""
    ranked = sorted(plans, key=lambda name: _rank(plans[name].design))
    for name in ranked[1:]:
        if not _agrees(plans[ranked[0]].design, plans[name].design):
            raise InputError(
                f"'{ranked[0]}' and '{name}' have different designs. Give them the same one."
            )
    errors = []
    for design in (plans[name].design for name in ranked):
        if type(design) is type(plans[ranked[0]].design):
            needed = [
                name for own in plans.values() for name in design_columns(own.specification, design)
            ]
            try:
                return design.including(list(dict.fromkeys(needed)))
            except InputError as error:
                errors.append(error.args[0])
    raise InputError(f"{errors[0]} Give the trials as a design file that has every predictor.")


def _rank(design: Design) -> tuple[int, int]:
    return _FULLEST_FIRST.index(type(design)), -len(_stated(design))


def _agrees(fuller: Design, other: Design) -> bool:
    """Whether the fuller design has all that the other states."""
    if isinstance(other, Template | Sequences):
        return isinstance(fuller, Template | Sequences) and fuller.size[0] == other.size[0]
    return all(_stated(fuller).get(key) == value for key, value in _stated(other).items())


def _stated(design: Design) -> dict[Any, Any]:
    if isinstance(design, Blocks):
        worlds = {"worlds": design.worlds} if design.worlds else {}
        blocks = {"blocks": design.count} if worlds or design.count > 1 else {}
        return _stated(design.crossed) | worlds | blocks
    if not isinstance(design, Crossed):
        return {}
    return {
        (kind, name): levels.unique().tolist()
        for kind, cells in (("within", design.within), ("between", design.between))
        for name, levels in cells.items()
    }
