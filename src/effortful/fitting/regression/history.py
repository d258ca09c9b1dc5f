"""A learner's history: every trial that a person met, in order, whether or not it is scored.

A trial with no response, or one that is left out of the likelihood, still teaches the learner.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from effortful import learners
from effortful._jit import Floats, Integers
from effortful.errors import InputError, counted
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.options import ANSWER, coded
from effortful.fitting.regression.specification import Specification
from effortful.learners.learning_model import BLOCK, LearningModel, Task
from effortful.learners.outcomes import as_numbers, column, required
from effortful.models import ResponseModel
from effortful.trials import names
from effortful.trials.choices import read_trials
from effortful.trials.record import Record
from effortful.trials.sequences import in_sequences, is_set
from effortful.trials.source import Source
from effortful.trials.table import find_column

#: In the scored trials, each one's row of the history. In the history, its number in the file.
STEP, TRIAL = "(step)", "(trial)"
#: The history's column of true sources, for checks, if the file tells where they changed.
SOURCE = "(source)"


def input_column(name: str) -> str:
    """The history's column for something that the learner takes, apart from any predictor's."""
    return f"(learner's {name})"


def meet(
    source: Source, model: ResponseModel, learner: str | LearningModel
) -> tuple[pd.DataFrame, LearningModel]:
    """Read the trials, and settle a learner against them, since its parameters depend on that."""
    trials = read_trials(source, kind=model.responses.reads)
    record = Record.of(trials)
    ordered = in_sequences(trials, BLOCK, learners.restarts(learner), record)
    learner = learners.settled(learner, task_of(ordered, model, record))
    return record.attach(trials), learner


def task_of(
    ordered: pd.DataFrame, model: ResponseModel, record: Record, options: tuple[str, ...] = ()
) -> Task:
    """With responses as a learner sees them. Given ``options``, they are already in its codes."""
    kind, response = model.responses, ordered["response"]
    if kind.has_options and not options:
        recoded, options = coded(ordered, Record())
        response = recoded["response"].reindex(ordered.index)
    if kind.name == "go":
        response = response.mask(ordered["rt"].notna(), 1.0)
    responses = options or (("0", "1") if kind.choices == 2 else ())
    seen = ordered.assign(response=as_seen(model, response.to_numpy(np.float64)))
    return Task(seen, model, responses, record.note)


def as_seen(model: ResponseModel, response: Floats) -> Floats:
    """In go/no-go, holding back is a response too."""
    return np.nan_to_num(response) if model.kind == "go" else response


def inputs_of(learner: LearningModel, task: Task) -> pd.DataFrame:
    """The start of a history: each trial's place, its responses, and what the learner takes."""
    trials = task.trials
    given = learner.read(task) if learner.read else {}
    inputs = {
        input_column(name): given[name] if name in given else as_numbers(required(task, name), task)
        for name in learner.columns(task.model)
    }
    places = {PARTICIPANT: trials[PARTICIPANT], BLOCK: trials[BLOCK], TRIAL: trials["trial"]}
    behaviour = {name: trials[name] for name in ("rt", "response")}
    return pd.DataFrame(places).join(pd.DataFrame(inputs | behaviour, trials.index, dtype=float))


def history_of(
    asked: Specification, data: pd.DataFrame, task: Task, needed: set[str], record: Record
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The history of the people in ``data``, and ``data`` with its steps renumbered to match.

    Args:
        data: Typed trials whose ``STEP`` is their label in ``task.trials``.
        needed: The predictors of the parameters that the learner takes.
    """
    assert asked.learner
    history = inputs_of(asked.learner, task)
    history = history[history[PARTICIPANT].isin(data[PARTICIPANT].cat.categories)]
    history[PARTICIPANT] = history[PARTICIPANT].astype(data[PARTICIPANT].dtype)
    if (source := _sources(task, history)) is not None:
        history[SOURCE] = source
    scored = data.set_index(STEP).drop(columns=[PARTICIPANT, "rt", "response"])
    for name, values in scored.items():
        own = values.reindex(history.index)
        if name in needed and name != ANSWER:
            own = own.fillna(_like(values, task.trials[find_column(name, list(task.trials))]))
            if blanks := int(own.isna().sum()):
                record.note(
                    f"On {counted(blanks, 'unscored trial')} with no value for {name}, the learner "
                    "goes on with that of the trial before."
                )
        own = own.groupby(history[PARTICIPANT]).ffill()
        history[name] = own.groupby(history[PARTICIPANT]).bfill().astype(values.dtype)
    if unscored := len(history) - len(data):
        record.note(f"The learner also meets the {counted(unscored, 'trial')} not scored.")
    steps = history.index.get_indexer(data[STEP])
    if (np.diff(steps) <= 0).any():
        raise InputError("The order of the participants is ambiguous. Give each a distinct name.")
    return history.reset_index(drop=True), data.assign(**{STEP: steps})


def _sources(task: Task, history: pd.DataFrame) -> pd.Series | None:
    """On the outcomes' scale. One of two states, or one known only by a flag, is their mean."""
    seen = history.get(input_column("outcome"), history["response"])
    source, change = column(task, *names.SOURCE), column(task, *names.CHANGE)
    if source is not None and source.nunique() == 2:
        return seen.groupby(source).transform("mean")
    if source is not None and source.dtype.kind in "iuf":
        return source.astype("float64")
    if change is not None and is_set(change).any():
        return seen.groupby([history[BLOCK], is_set(change).cumsum()]).transform("mean")
    return None


def _like(fitted: pd.Series, given: pd.Series) -> pd.Series:
    """Values with the type of those that are fitted. A level that is not fitted is blank."""
    if fitted.dtype != "category":
        return given.astype("float64")
    text = given.astype("str")
    return text.where(text.isin(fitted.cat.categories)).astype(fitted.dtype)


def check_history(history: pd.DataFrame, data: pd.DataFrame) -> None:
    """Compiled code trusts these indices, and a saved file can hold anything."""
    people, steps = history[PARTICIPANT].cat.codes.to_numpy(), data[STEP].to_numpy()
    in_order = (np.diff(people) >= 0).all() and (np.diff(steps, prepend=-1) > 0).all()
    if not (in_order and np.array_equal(people[steps], data[PARTICIPANT].cat.codes)):
        raise ValueError("the learner's trials do not match those that are scored")


def block_starts(history: pd.DataFrame) -> Integers:
    return np.flatnonzero(history[BLOCK].diff() != 0)


def in_turn(history: pd.DataFrame) -> Iterator[Integers]:
    """The rows of every block's first trial, then of every second trial, and so on.

    Longer blocks come first, so those that go on are always the first of those before.
    """
    starts = block_starts(history)
    lengths = np.diff(starts, append=len(history))
    order = np.argsort(-lengths, kind="stable")
    going = np.searchsorted(-lengths[order], -np.arange(lengths.max()))
    starts = starts[order]
    return (starts[:count] + place for place, count in enumerate(going))
