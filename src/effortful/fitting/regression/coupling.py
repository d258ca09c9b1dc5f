"""Joining a learner to the formulas: what they may ask of it, and the trials that it needs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from effortful._tracing.compiler import recording
from effortful._tracing.graph import Graph
from effortful.errors import InputError, listing
from effortful.fitting.regression.formula import Formula, expanded, explained
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.history import STEP, history_of
from effortful.fitting.regression.signals import require_smooth
from effortful.fitting.regression.specification import Specification
from effortful.fitting.regression.typical import typical_signals
from effortful.learners.learning_model import BEHAVIOUR, Task
from effortful.trials.record import Record


def check_coupling(asked: Specification, formulas: Mapping[str, Formula]) -> None:
    """Refuse formulas that would need a signal before it is known."""
    assert asked.learner
    learner, signals = asked.learner, asked.learner.signals
    users = {name: f.variables & signals.keys() for name, f in formulas.items()}
    unknown = {*BEHAVIOUR, *(name for name, used in users.items() if used)}
    if not any(used for name, used in users.items() if name not in learner.parameters):
        raise InputError(
            f"No formula of the {asked.model.title} names a signal of the {learner.title}, so it "
            f"would change nothing. Its signals are: {listing(signals)}."
        )
    for name, formula in formulas.items():
        with explained(name, str(asked.formulas.get(name, formula.fixed))):
            for text in formula.texts:
                for predictor in expanded(text).predictors:
                    require_smooth(predictor, signals)
            for signal in sorted(users[name]):
                _check_signal(asked, signal, unknown)
            for group in formula.groups:
                learnt = name in asked.taken or expanded(group.terms).variables & signals.keys()
                if learnt and group.factor != (PARTICIPANT,) and group.terms != "0":
                    raise InputError(
                        "what a learner takes, and the effect of its signals, can vary by "
                        f"participant alone. Put {':'.join(group.factor)} in the fixed part."
                    )
    graph, early = Graph(), [name for name in asked.taken if name not in unknown]
    try:
        with recording(learner.step, graph):
            learner.first_state(
                {n: graph.record("input", n) for n in (*early, *learner.columns(asked.model))}
            )
    except InputError:
        raise InputError("A learner's start cannot depend on its own signals.") from None


def _check_signal(asked: Specification, name: str, unknown: set[str]) -> None:
    assert asked.learner
    width, needs = asked.learner.signals[name]
    if later := unknown.intersection(needs):
        raise InputError(
            f"'{name}' depends on the trial's {min(later)}, so it is not known beforehand. "
            "It is among the exported signals."
        )
    if width > 1 and width != len(asked.options):
        raise InputError(
            f"'{name}' has a value for each of {width} options, and the {asked.model.title} has "
            f"{len(asked.options) or 'no'} options to give them to. Use another signal."
        )


def with_history(
    asked: Specification,
    formulas: Mapping[str, Formula],
    data: pd.DataFrame,
    task: Task,
    record: Record,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scored trials with the ``typical_signals`` that the formulas name, and the history."""
    assert asked.learner
    signals = asked.learner.signals.keys() & set().union(*(f.variables for f in formulas.values()))
    for name in sorted(signals.intersection(task.trials.columns)):
        record.note(f"In the formulas '{name}' is the learner's signal, and not the file's column.")
    needed = set().union(*(f.variables for name, f in formulas.items() if name in asked.taken))
    history, data = history_of(asked, data, task, needed, record)
    typical = typical_signals(asked.with_defaults({}), history, sorted(signals))
    data = data.join(typical, on=STEP)
    defined = np.isfinite(data[typical.columns]).all(axis=1)
    if not defined.all():
        data = data[record.leave_out("no value for a signal", ~defined)].reset_index(drop=True)
        if lost := set(history[PARTICIPANT]) - set(data[PARTICIPANT]):
            raise InputError(
                f"The {asked.learner.title} gives no {listing(sorted(signals))} on any trial of "
                f"participant {min(lost)}. Check their outcomes, or leave them out with --keep."
            )
    return data, history
