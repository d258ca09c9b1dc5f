"""A planned study's learner, which is settled once, for every size and replicate."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from effortful import learners
from effortful.errors import InputError, require_one_of
from effortful.fitting.regression.history import input_column, inputs_of, task_of
from effortful.learners.learning_model import BEHAVIOUR, BLOCK, LearningModel, Task
from effortful.models import ResponseModel
from effortful.planning.sequences import SCORED, Sequences
from effortful.planning.worlds import Blocks
from effortful.trials.record import Record

#: When the response is made, beside its own trial's outcome.
PROBLEMS = {"prediction": "before", "estimation": "after"}
#: As a learner's name, it leaves out the pilot's.
NONE = "none"

#: The settings that describe the task, and so carry over from one learner to another.
_OF_THE_TASK = ("response_made", "centre", "spread", "reliability", "feedback")
_TYPICAL_RT = 1.0


def is_same(asked: str | LearningModel | None, fitted: LearningModel | None) -> bool:
    """Whether what was asked for is a pilot's own learner."""
    if asked is None or fitted is None:
        return asked is None or asked == NONE
    if isinstance(asked, LearningModel):
        return (asked.name, asked.recipe) == (fitted.name, fitted.recipe)
    name, *settings = _words(str(asked))
    return name == fitted.name and set(settings) <= set(_words(written(fitted)))


def written(learner: LearningModel, without: tuple[str, ...] = ()) -> str:
    """As ``--learner`` takes it. A setting that is a list is always found from the trials."""
    settings = [
        f"{key}={ ({True: 'yes', False: 'no'}[value] if isinstance(value, bool) else value) }"
        for key, value in (learner.recipe[1] if learner.recipe else {}).items()
        if isinstance(value, str | int | float) and value != "" and key not in without
    ]
    return learner.name + (f"({', '.join(settings)})" if settings else "")


def from_pilot(fitted: LearningModel, copies_design: bool) -> str | LearningModel:
    """A pilot's learner, ready for its own trials or to be settled against others."""
    if not fitted.recipe:  # the pilot's trials have been through its reading already
        return replace(fitted, read=None) if copies_design else fitted
    return fitted if copies_design else written(fitted, _OF_THE_TASK)


def planned_learner(
    asked: str | LearningModel,
    model: ResponseModel,
    options: tuple[str, ...],
    design: Blocks | Sequences,
    known: dict[str, Any],
    problem: str | None,
) -> LearningModel:
    """Each setting is the user's, or else ``known``, or else found from the design's trials.

    Those have no responses, unless they are a pilot's.
    """
    rows = design.reference
    rows = rows.assign(**{name: np.nan for name in BEHAVIOUR if name not in rows})
    known = {key: known[key] for key in _OF_THE_TASK if key in known}
    known |= {"response_made": PROBLEMS[problem]} if problem else {}
    try:
        learner = learners.settled(asked, task(rows, model, options, learners.restarts(asked)))
        if isinstance(asked, str) and learner.recipe:
            name, found = learner.recipe
            stated = {word.partition("=")[0] for word in _words(asked)}
            kept = {key: v for key, v in known.items() if key in found.keys() - stated}
            learner = learners.built(name, found | kept)
        _require_no_responses(learner, rows, model, options)
    except InputError as error:
        if isinstance(design, Blocks) and "--column" in error.args[0]:
            raise InputError(
                f"{error.args[0].partition('. ')[0]}. Give it a world that has that, a "
                "design file or a pilot."
            ) from None
        raise
    made = learner.recipe[1].get("response_made", "before") if learner.recipe else "before"
    if problem and made != PROBLEMS[problem]:
        raise InputError(
            f"This {learner.title} cannot be set to {problem}. Leave out the problem, and name the "
            "signal that you want in the formulas."
        )
    return learner


def check_problem(problem: str | None) -> None:
    if problem is not None:
        require_one_of("The problem", problem, PROBLEMS)


def task(
    rows: pd.DataFrame, model: ResponseModel, options: tuple[str, ...], restarts: bool
) -> Task:
    """``rows`` are in order, with coded responses."""
    rows = rows.drop(columns=SCORED, errors="ignore")
    if not restarts:
        rows = rows.assign(**{BLOCK: pd.factorize(rows["participant"])[0]})
    return task_of(rows, model, Record(), options)


def guesses(model: ResponseModel, options: tuple[str, ...], count: int) -> dict[str, Any]:
    """Placeholders for the behaviour on some trials, which favour no response."""
    choices = len(options) or (model.responses.choices if model.kind == "binary" else 0)
    response = np.random.default_rng(0).integers(choices, size=count) if choices else np.ones(count)
    return {"rt": _TYPICAL_RT, "response": response.astype(np.float64)}


def outcome_scale(
    learner: LearningModel, model: ResponseModel, design: Blocks | Sequences
) -> tuple[float, float] | None:
    """The centre and spread of the outcomes, which estimates of them share."""
    if isinstance(design, Blocks):
        return (design.known["centre"], design.known["spread"]) if design.known else None
    inputs = inputs_of(learner, task(design.reference, model, (), learner.restarts))
    outcome = inputs.get(input_column("outcome"))
    return None if outcome is None else (float(outcome.mean()), float(outcome.std()))


def _require_no_responses(
    learner: LearningModel, rows: pd.DataFrame, model: ResponseModel, options: tuple[str, ...]
) -> None:
    """A simulated person responds in their own way, so what they meet cannot rest on another's."""
    inputs = [
        inputs_of(learner, task(rows.assign(**behaviour), model, options, learner.restarts))
        for behaviour in (dict.fromkeys(BEHAVIOUR, np.nan), guesses(model, options, len(rows)))
    ]
    blank, guessed = (own.drop(columns=list(BEHAVIOUR)) for own in inputs)
    if not blank.equals(guessed):
        raise InputError(
            f"The columns that the {learner.title} reads depend on the responses, which are not "
            "known until they are simulated. Let its step take response or rt itself."
        )


def _words(text: str) -> list[str]:
    """A learner's name, and each of its settings as ``key=value``."""
    return re.findall(r"[^(),]+", "".join(text.split())) or [""]
