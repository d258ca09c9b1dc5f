"""From trials and what was asked to a model in which every default is settled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from effortful.errors import InputError, listing
from effortful.fitting.regression import effects, go_nogo
from effortful.fitting.regression.advice import advise
from effortful.fitting.regression.coupling import check_coupling, with_history
from effortful.fitting.regression.formula import Formula
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.history import STEP, task_of
from effortful.fitting.regression.limits import settle_limits
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import ANSWER, coded, for_each_option
from effortful.fitting.regression.other_columns import other_columns, others_in
from effortful.fitting.regression.selection import Factor, nothing_left, select, typed
from effortful.fitting.regression.specification import Specification
from effortful.learners.learning_model import BLOCK, Task
from effortful.trials.choices import read_trials
from effortful.trials.identity import in_natural_order
from effortful.trials.record import Record
from effortful.trials.sequences import in_sequences
from effortful.trials.source import Source


def prepare(source: Source, asked: Specification) -> tuple[Model, Record]:
    """Join a specification to the trials that it can use."""
    trials = read_trials(source, kind=asked.model.responses.reads)
    record = Record.of(trials)
    record.asked = _as_asked(asked)
    asked = go_nogo.recognised(asked, trials, record)
    kind, everyone = asked.model.responses, set(trials[PARTICIPANT])
    if asked.learner:
        trials = in_sequences(trials, BLOCK, asked.learner.restarts, record)
    task = task_of(trials, asked.model, record) if asked.learner else None
    if kind.has_options:
        trials, options = coded(trials, record)
        asked = replace(asked, options=options)
    elif kind.name == "go":  # which may have been read as the lower bound
        trials = trials.assign(response=np.where(trials["rt"].isna(), np.nan, 1.0))

    formulas = parsed(asked, ANSWER in trials, record.columns[PARTICIPANT])
    predictors, factors = columns_used(formulas, asked)
    data = select(trials, predictors, factors, record)
    unanswered = data["response"].isna() & (data["rt"].notna() | (not kind.timed))
    data = data[record.leave_out("no response", unanswered)]
    if kind.timed and data["rt"].notna().any():
        asked, data = settle_limits(asked, data, trials, record)
    if data["response"].isna().all():
        raise nothing_left(record)
    if not kind.timed:
        data = data.assign(rt=np.nan)
    if kind.name == "number":
        asked = replace(asked, scale=_centre_and_spread(data["response"]))
    record.censored = int(data["response"].isna().sum())
    if lost := everyone - set(data[PARTICIPANT]):
        record.note(f"No trials remain for {listing(in_natural_order(lost))}.")

    data = data.join(other_columns(trials, data, predictors, record))
    data = typed(data.assign(**{STEP: data.index}) if task else data, predictors, factors)
    model = settled(asked, formulas, data, bool(record.censored), record, task)
    if model.people.effects and data[PARTICIPANT].value_counts().median() < 2:
        raise InputError(
            f"Most of the {len(model.participants):,} participants have one trial, which cannot "
            f"show how people differ. If '{record.columns[PARTICIPANT]}' does not name them, pass "
            '--column participant=NAME. Otherwise give each parameter a formula such as "1".'
        )
    for note in advise(model, trials, record.columns["response"]):
        record.note(note)
    return model, record


def _as_asked(asked: Specification) -> dict[str, Any]:
    """The settings as ``fit`` takes them. JSON has no infinity, so a limit of that is text."""
    low, high = asked.rt_range or (None, None)
    deadline, high = ("inf" if limit == np.inf else limit for limit in (asked.deadline, high))
    return asked.plain() | {"deadline": deadline, "rt_range": asked.rt_range and [low, high]}


def parsed(asked: Specification, has_answers: bool, people: str) -> dict[str, Formula]:
    """The formulas that were asked for, and the model's defaults for the other parameters."""
    choose = asked.model.option_formulas
    whole = asked.with_defaults(choose(has_answers, len(asked.options)) if choose else {})
    formulas = {name: effects.with_participant(f, people) for name, f in whole.parsed.items()}
    if asked.options and not has_answers and any("match" in f.variables for f in formulas.values()):
        raise InputError(
            "match needs each trial's right answer. Name its column with --column answer=NAME, or "
            "use accumulator in its place."
        )
    if asked.learner:
        check_coupling(asked, formulas)
    return formulas


def columns_used(
    formulas: dict[str, Formula], asked: Specification
) -> tuple[list[str], list[Factor]]:
    """The predictors, and the grouping factors other than the participant."""
    predictors = set().union(*(formula.variables for formula in formulas.values()))
    groups = (group for formula in formulas.values() for group in formula.groups)
    factors = dict.fromkeys(group.factor for group in groups if group.terms != "0")
    factors.pop((PARTICIPANT,), None)
    return sorted(predictors - asked.by_option - asked.signals.keys()), list(factors)


def settled(
    asked: Specification,
    formulas: dict[str, Formula],
    data: pd.DataFrame,
    has_timeouts: bool,
    record: Record,
    task: Task | None = None,
) -> Model:
    """The model, with the participant effects and omissions that these trials call for.

    With a learner, each trial's ``STEP`` is its label among those of the ``task``.
    """
    history = None
    if task:
        data, history = with_history(asked, formulas, data, task, record)
        history = history.drop(columns=list(others_in(history).values()))
    texts: dict[str, str | float] = {}
    for name, formula in formulas.items():
        whole = formula
        if len(data[PARTICIPANT].cat.categories) > 1:
            by_option = formula.variables & asked.by_option
            rows = for_each_option(data, asked.options) if by_option else data
            whole = effects.with_default_effects(name, formula, rows)
            if whole != formula:
                record.note(
                    f"{name} has predictors, so it is given participant effects: "
                    f"{effects.as_text(whole)}. To leave them out, add (0 | participant)."
                )
        texts[name] = effects.as_text(whole)
    # In go/no-go, half of the lapses give no response, and they serve as the omissions.
    stated = "omission" in (*asked.formulas, *asked.priors)
    if "omission" in texts and not stated and (asked.model.kind == "go" or not has_timeouts):
        texts["omission"] = 0.0
    whole_model = replace(asked, formulas=asked.formulas | texts).with_defaults({})
    return Model(whole_model, data, history=history)


def _centre_and_spread(responses: pd.Series) -> tuple[float, float]:
    """The median, and an SD from the middle 80%, which a stray response does not move."""
    low, centre, high = responses.quantile([0.1, 0.5, 0.9])
    spread = (high - low) / 2.563 or responses.std()
    if not spread > 0:
        raise InputError(f"Every response is {centre:g}, so there is nothing to fit.")
    return float(centre), float(spread)
