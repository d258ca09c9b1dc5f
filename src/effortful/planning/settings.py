"""A planned study's model: from what was given, then the pilot, then the defaults."""

import math
from dataclasses import replace
from typing import Any, TypeAlias

from effortful._checks import whole
from effortful.errors import InputError
from effortful.fitting.regression.effects import as_text
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.options import ANSWER, MOST_OPTIONS
from effortful.fitting.regression.preparation import parsed
from effortful.fitting.regression.specification import Specification, specify
from effortful.fitting.result import Fit
from effortful.models import ResponseModel
from effortful.planning.designs import Crossed, Template
from effortful.planning.logs import rewarded_options
from effortful.planning.sequences import Sequences
from effortful.planning.worlds import Blocks

Design: TypeAlias = Crossed | Template | Blocks | Sequences

LAPSE_WINDOW = 5.0
_LIMITS = ("deadline", "rt_range", "lapse_window")
_SETTINGS = ("model", "learner", "links", "priors", "correlations", *_LIMITS)


def uses_match(specification: Specification) -> bool:
    return any("match" in formula.variables for formula in specification.parsed.values())


def planned_options(
    model: ResponseModel, count: int | None, pilot: Fit | None, design: Design, copied: bool
) -> tuple[str, ...]:
    """The names of the responses, in a model that has options. ``copied`` is the pilot's design."""
    if not model.responses.has_options:
        if count:
            raise InputError(f"The {model.title} has no number of options to set.")
        return ()
    fitted = pilot.model.specification.options if pilot else ()
    ordered = isinstance(design, Blocks | Sequences)
    if copied and (count or not (fitted or ordered)):
        raise InputError("A pilot's trials have their own options. Give the design's levels.")
    rewarded = rewarded_options(design.reference) if isinstance(design, Blocks | Sequences) else ()
    if rewarded and not (copied and fitted):
        if count not in (None, len(rewarded)):
            raise InputError(f"The design has rewards for {len(rewarded)} options, not {count}.")
        return rewarded
    if fitted and not count:
        return fitted
    first = 0 if ordered else 1  # so that responses are named as outcomes of 0 and 1 are
    return tuple(str(first + i) for i in range(whole("options", count or 2, 2, MOST_OPTIONS)))


def shared_parameters(pilot: Fit, model: ResponseModel, same_learner: bool) -> list[str]:
    """Those of a pilot's parameters that mean the same in the planned model."""
    fitted = pilot.model.specification
    if fitted.model.name != model.name:
        return list(fitted.learner.parameters) if fitted.learner and same_learner else []
    if same_learner:
        return list(fitted.parameters)
    learnt = {next(iter(model.parameters)), *pilot.model.features}
    return [name for name in model.all_parameters if name not in learnt]


def planned_model(
    pilot: Fit | None,
    shared: list[str],
    given: dict[str, Any],
    options: tuple[str, ...],
    copies_design: bool,
) -> Specification:
    """With every formula. The ``shared`` parameters are as in the pilot, unless they are given."""
    settings = {name: value for name, value in given.items() if name in _SETTINGS}
    formulas = {name: value for name, value in given.items() if name not in _SETTINGS}
    fitted = pilot.model.specification if pilot else None
    if fitted and shared:
        kept = {
            kind: {name: v for name, v in getattr(fitted, kind).items() if name in shared}
            for kind in ("formulas", "links", "priors")
        }
        formulas = kept.pop("formulas") | formulas
        settings = {"correlations": fitted.correlations} | settings
        settings |= {kind: own | dict(given.get(kind) or {}) for kind, own in kept.items()}
    asked = replace(specify(formulas, **settings), options=options)
    if fitted:
        asked = _with_pilots_limits(asked, fitted, copies_design)
    kind = asked.model.responses

    has_answers = not (pilot and copies_design) or ANSWER in pilot.model.data
    by_default = kind.timed and not asked.learner
    people = pilot.record.columns[PARTICIPANT] if pilot else PARTICIPANT
    texts = {
        n: as_text(f)
        for n, f in parsed(asked, has_answers and (by_default or uses_match(asked)), people).items()
    }
    asked = _with_limits(asked) if kind.timed else asked
    if (
        "omission" not in asked.formulas
        and kind.timed
        and (kind.name == "go" or not asked.deadline)
    ):
        texts.pop("omission")
        asked = replace(asked, formulas=asked.formulas | {"omission": 0.0})
    return replace(asked, formulas=asked.formulas | texts).with_defaults({})


def _with_pilots_limits(asked: Specification, fitted: Specification, copied: bool) -> Specification:
    """Limits that differ between trials carry over only with the pilot's own trials."""
    deadline, (low, high) = fitted.deadline, fitted.rt_range or (0.0, math.inf)
    if not copied:
        deadline = None if isinstance(deadline, str) else deadline
        high = math.inf if isinstance(high, str) else high
    if not asked.model.responses.timed:
        return replace(asked, scale=fitted.scale)
    return replace(
        asked,
        deadline=asked.deadline or deadline,
        rt_range=asked.rt_range or (low, high),
        lapse_window=asked.lapse_window or fitted.lapse_window,
        lapse_tail=fitted.lapse_tail and not asked.lapse_window,
    )


def _with_limits(asked: Specification) -> Specification:
    """Settled as a fit's are, but without looking at responses."""
    rt_range = None if asked.rt_range == (0, math.inf) else asked.rt_range
    trims_tail = rt_range is not None and rt_range[1] != math.inf
    deadline = None if trims_tail or asked.deadline == math.inf else asked.deadline
    if deadline is None and asked.model.kind == "go":
        raise InputError("A go/no-go study needs a deadline. Pass --deadline SECONDS.")
    if deadline is None and asked.formulas.get("omission", 0) != 0:
        asked = replace(asked, formulas=asked.formulas | {"omission": 0.0})
    window = asked.lapse_window or (deadline if isinstance(deadline, float) else LAPSE_WINDOW)
    return replace(asked, deadline=deadline, rt_range=rt_range, lapse_window=window)
