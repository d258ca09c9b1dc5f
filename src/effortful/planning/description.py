"""From a user's description of a study to its ``Plan``."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from effortful._checks import number
from effortful.errors import InputError, choices, require_one_of
from effortful.fitting.regression.grouping import column_of
from effortful.fitting.regression.limits import DEADLINE, LONGEST
from effortful.fitting.regression.options import ANSWER
from effortful.fitting.regression.preparation import columns_used
from effortful.fitting.regression.specification import Specification
from effortful.fitting.result import Fit, load
from effortful.fitting.results.new_trials import Rows, read_rows
from effortful.learners import LearningModel
from effortful.learners.outcomes import OUTCOME
from effortful.models import named
from effortful.planning import learner as learning
from effortful.planning.designs import Crossed, Items, Levels, Template, predictor_columns
from effortful.planning.plans import Plan
from effortful.planning.sequences import Sequences
from effortful.planning.settings import (
    Design,
    planned_model,
    planned_options,
    shared_parameters,
)
from effortful.planning.truth import Values
from effortful.planning.worlds import Blocks, Worlds
from effortful.trials import names
from effortful.trials.table import as_text, find_column

#: A row that has one of these is the header of a learner's design file.
_HEADER = (*names.TRIAL, *names.BLOCK, *OUTCOME, "outcome_1", "reward_1", "signal", "coherence")


def plan(
    pilot: Fit | str | os.PathLike[str] | None = None,
    *,
    learner: str | LearningModel | None = None,
    world: Worlds | None = None,
    blocks: int | None = None,
    problem: str | None = None,
    within: Levels | None = None,
    between: Levels | None = None,
    between_items: Levels | None = None,
    items: int | None = None,
    options: int | None = None,
    design: Rows | None = None,
    columns: Mapping[str, str] | None = None,
    truth: Mapping[str, Any] | None = None,
    **model: Any,
) -> Plan:
    """Describe a study, for ``simulate``, ``recover``, ``calibrate``, ``power`` and the like.

    Args:
        pilot: A fit, or its path. Its model, design and posterior means serve wherever no others
            are given.
        learner: As for ``effortful.fit``. ``"none"`` leaves out the pilot's.
        world: Where each replicate's outcomes come from: an ``Environment``, a
            ``BinaryEnvironment``, a ``Bandit`` or a ``Stimulus``, or several of one kind in a list
            or by name. Formulas can name ``world``, and settings such as ``world_volatility``.
        blocks: How many blocks each person's trials are shared among. By default there is one for
            each world.
        problem: ``"prediction"`` if a response comes before its trial's outcome, as it does by
            default, or ``"estimation"`` if it comes after.
        within: The levels of each predictor that changes from trial to trial. The first is the
            reference. ``trial`` (from 1) and ``progress`` (from 0 to 1) are always there.
        between: The same for predictors that differ between people.
        between_items: The same for predictors that differ between items.
        items: How many items the formulas' ``(... | item)`` has. Everyone meets them in turn.
        options: How many there are to choose from, in a model that has them. The default is 2.
        design: Instead of levels, a table or CSV file with a row for each trial.
        columns: New names for that file's columns, such as ``{"outcome": "card"}``.
        truth: True values by parameter and term, named and scaled as in ``Fit.summary``, such as
            ``{"drift": {"condition[hard]": -0.3, "sd(Intercept)": (0.2, 0.4)}}``. A pair is a
            range, drawn from anew for each replicate. For a parameter that the model fixes, one
            number makes the data differ from the model: ``{"drift_sd": 1.0}``.
        model: The formulas, ``model``, ``links``, ``priors``, ``correlations``, ``deadline``,
            ``rt_range`` and ``lapse_window`` of ``effortful.fit``. The lapse window defaults to the
            deadline, or else 5 s, so that it never depends on the simulated data.
    """
    pilot = pilot if pilot is None or isinstance(pilot, Fit) else load(pilot)
    fitted = pilot.model.learner if pilot else None
    has_worlds = world is not None or blocks is not None
    is_stated = bool(within or between or between_items or has_worlds)
    if design is not None and is_stated:
        raise InputError("Give a design file, or the worlds and predictors' levels, but not both.")
    if columns and design is None:
        raise InputError("--column renames the columns of a design file, and there is none.")
    learning.check_problem(problem)
    copied = pilot if design is None and not is_stated else None
    same = learning.is_same(learner, fitted)
    if same and fitted:
        own = learner if isinstance(learner, LearningModel) else fitted
        learner = learning.from_pilot(own, copied is not None)
    learner = None if learner == learning.NONE else learner

    layout: Design = Crossed.of({**(between_items or {}), **(within or {})}, between or {})
    if copied and (fitted or learner):
        layout = Sequences.of_pilot(copied.model)
    elif design is not None and learner:
        taken = learner.takes if isinstance(learner, LearningModel) else ()
        layout = Sequences.of_file(_read(design, [*_HEADER, *taken], columns))
    elif learner or has_worlds:
        layout = Blocks.of(layout, world, blocks)  # type: ignore[arg-type]

    responding = named(model.get("model", pilot.model.response_model if pilot else "diffusion"))
    labels = planned_options(responding, options, pilot, layout, copied is not None)
    scale = None
    if learner and isinstance(layout, Blocks | Sequences):
        known = layout.known | (fitted.recipe[1] if same and fitted and fitted.recipe else {})
        learner = learning.planned_learner(learner, responding, labels, layout, known, problem)
        if responding.kind == "number":
            scale = learning.outcome_scale(learner, responding, layout)
    shared = shared_parameters(pilot, responding, same) if pilot else []
    given = model | {"model": responding, "learner": learner}
    specification = planned_model(pilot, shared, given, labels, copied is not None)
    if scale and not (pilot and pilot.model.response_model.kind == "number"):
        specification = replace(specification, scale=scale)

    if isinstance(layout, Crossed) and design is not None:
        layout = Template.of(_read(design, design_columns(specification, layout), columns), [])
    elif isinstance(layout, Crossed) and copied:
        limits = copied.model.data.columns.intersection([ANSWER, DEADLINE, LONGEST])
        layout = Template.of(copied.model.data, list(limits))
    layout = layout.including(used := design_columns(specification, layout))
    factors = columns_used(specification.parsed, specification)[1]
    item_plan = Items.of(items, factors, _for_items(layout, used), list(between_items or {}))
    estimates = _estimates(pilot, specification, shared) if pilot else {}
    stated, unmodelled = _true_values(truth, specification)
    return Plan(specification, layout, item_plan, stated, estimates, unmodelled)


def design_columns(specification: Specification, design: Design) -> list[str]:
    """What a model needs of a design. A pilot has one column for a whole grouping factor."""
    used, factors = columns_used(specification.parsed, specification)
    source = design.source if isinstance(design, Template) else getattr(design, "trials", ())
    for factor in factors:
        whole = column_of(":".join(factor))
        used += [whole] if whole in source else factor
    return [*used, specification.deadline] if isinstance(specification.deadline, str) else used


def _read(source: Rows, expected: list[str], columns: Mapping[str, str] | None) -> pd.DataFrame:
    rows, renamed = read_rows(source, [*expected, *(columns or {}).values()]), {}
    for name, given in (columns or {}).items():
        if (column := find_column(given, list(rows.columns))) is None:
            raise InputError(f"The design has no column '{given}'. {choices(given, rows.columns)}")
        renamed[column] = name
    rows = rows.drop(columns=rows.columns.intersection(renamed.values()).difference(list(renamed)))
    rows = rows.rename(columns=renamed)
    if "participant" in renamed.values():
        rows["participant"] = as_text(rows["participant"])
    return rows


def _for_items(design: Design, used: list[str]) -> set[str] | pd.DataFrame:
    if isinstance(design, Crossed):
        return {*design.within, *design.between}
    if isinstance(design, Blocks):
        return set(design.reference)
    if isinstance(design, Sequences):
        return predictor_columns(design.trials, [name for name in used if name != "progress"])
    return design.trials


def _true_values(
    truth: Mapping[str, Any] | None, specification: Specification
) -> tuple[Values, dict[str, float]]:
    """Those of the estimated terms, and those of the fixed parameters."""
    stated, unmodelled = {}, {}
    for name, given in (truth or {}).items():
        require_one_of("A true value's parameter", name, specification.parameters)
        if isinstance(given, Mapping) == (name in specification.fixed):
            form = f"{name}=VALUE" if name in specification.fixed else f"{name}:Intercept=VALUE"
            raise InputError(
                "True values go by term for an estimated parameter, and alone for a fixed one. "
                f"Write this one as {form}."
            )
        if isinstance(given, Mapping):
            stated[name] = dict(given)
        else:
            unmodelled[name] = number(
                f"The true {name}", given, *specification.parameters[name].range[:2]
            )
    return stated, unmodelled


def require_steady_scales(specification: Specification) -> None:
    """A coefficient must mean the same in studies of different sizes."""
    for name, formula in specification.estimated.items():
        if re.search(r"\bpoly\s*\(", formula) and "raw" not in formula:
            raise InputError(
                f"{name}: the columns of poly() shrink as a study grows, so its coefficients do "
                "not carry over to another size. Write the powers out, as x + I(x**2)."
            )


def _estimates(pilot: Fit, specification: Specification, shared: list[str]) -> Values:
    """The pilot's posterior means, for the parameters whose formula and link are unchanged."""
    if pilot.verdict.status == "not converged":
        raise InputError("The pilot's fit did not converge, so its estimates cannot be used.")
    require_steady_scales(specification)
    fitted = pilot.model.specification
    return {
        name: dict(zip(rows["term"], rows["mean"], strict=True))
        for name, rows in pilot.summary().groupby("parameter")
        if name in shared
        and str(fitted.formulas[name]).replace(" ", "")
        == str(specification.formulas[name]).replace(" ", "")
        and fitted.links[name] == specification.links[name]
    }
