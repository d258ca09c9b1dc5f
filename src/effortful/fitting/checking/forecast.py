"""Predictions for trials that were not fitted."""

from difflib import get_close_matches

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import whole
from effortful.diffusion.simulation import Seed
from effortful.errors import InputError, listing
from effortful.fitting.checking.population import with_new_levels
from effortful.fitting.checking.simulation import Simulated, simulate
from effortful.fitting.regression.grouping import Grouping
from effortful.fitting.regression.history import STEP, inputs_of, task_of
from effortful.fitting.regression.limits import DEADLINE, LONGEST
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import ANSWER
from effortful.fitting.regression.other_columns import others_in
from effortful.fitting.regression.selection import levels_of
from effortful.fitting.results.new_trials import Rows, conform, read_rows
from effortful.fitting.results.values import some_draws
from effortful.learners.learning_model import BLOCK
from effortful.learners.outcomes import OUTCOME
from effortful.trials.record import Record
from effortful.trials.sequences import in_sequences
from effortful.trials.table import as_text, find_column, simplified, spelt_twice

MOST_ROWS = 10_000_000

_ROLES = ("trial", "block", "session", "answer", "deadline", "rt", "response", "timeout", *OUTCOME)


def predict(
    model: Model, posterior: xr.Dataset, source: Rows | None, draws: int, seed: Seed, answer: str
) -> pd.DataFrame:
    """See ``Fit.predict``. ``answer`` is the fitted file's name for the right answers."""
    given = (
        model.data
        if source is None
        else read_rows(source, [*model.predictors, *model.groupings, *OUTCOME])
    )
    whole("draws × rows", whole("draws", draws, 1, MOST_ROWS) * len(given), 1, MOST_ROWS)
    rng = np.random.default_rng(seed)
    chosen, rows = some_draws(posterior, draws, rng), pd.DataFrame(index=given.index)
    for grouping in model.groupings.values():
        if (levels := _levels(grouping, given)) is not None:
            rows[grouping.column] = levels
            chosen = with_new_levels(
                grouping, chosen, list(levels.categories[len(grouping.levels) :]), rng
            )
        else:
            _refuse_misnamed(model, grouping, given, answer)
    factors = [name for name, grouping in model.groupings.items() if grouping.column in rows]
    used = set().union(*(regression.variables(*factors) for regression in model.formulas.values()))
    rows = rows.assign(
        **{n: conform(model, n, given) for n in model.predictors if n in used and n not in rows}
    )
    shown = rows.rename(
        columns={g.column: name for name, g in model.groupings.items() if name not in rows}
    )
    if "match" in used and model.specification.options:
        rows[ANSWER] = _answers(model, given, answer)
        shown["answer"] = np.array(model.specification.options)[rows[ANSWER].astype("int64")]
    for column in model.data.columns.intersection([DEADLINE, LONGEST]):
        rows[column] = _limits(model, column, rows, given)

    if model.learner and source is not None:
        simulated = _columns(model, *_in_order(model, chosen, rows, given, rng))
    else:
        simulated = _columns(
            model, *simulate(model, chosen, model.history if model.learner else rows, rng)
        )
    draw, row = np.divmod(np.arange(draws * len(rows)), len(rows))
    counters = {"draw": draw + 1, "row": row + 1}
    inputs = shown.rename(columns={name: f"{name}_value" for name in (*counters, *simulated)})
    return pd.DataFrame(counters).join(inputs.iloc[row].reset_index(drop=True)).assign(**simulated)


def _in_order(
    model: Model,
    draws: xr.Dataset,
    rows: pd.DataFrame,
    given: pd.DataFrame,
    rng: np.random.Generator,
) -> Simulated:
    """Take the learner through new trials in their order, and return them in that of the rows."""
    assert model.learner
    trial = find_column("trial", list(given.columns))
    blank = given.assign(
        participant=given.get("participant", "1"),
        trial=given[trial] if trial else given.index + 1,
        **{"rt": np.nan, "response": np.nan, STEP: given.index},
    )
    ordered = in_sequences(blank, BLOCK, model.learner.restarts, Record())
    task = task_of(ordered, model.response_model, Record(), model.specification.options)
    try:
        history = inputs_of(model.learner, task).drop(columns="participant")
    except InputError as error:
        raise InputError(
            f"{error} (To predict, give the columns those names in the file.)"
        ) from None
    history = history.join(rows.iloc[ordered[STEP]].set_axis(history.index))
    values, rt, response = simulate(model, draws, history, rng)
    back = ordered[STEP].to_numpy().argsort()
    return Simulated({n: v[:, back] for n, v in values.items()}, rt[:, back], response[:, back])


def _levels(grouping: Grouping, given: pd.DataFrame) -> pd.Categorical | None:
    """Each row's level, with the new ones after those that were fitted. None if none is named."""
    parts = tuple(grouping.name.split(":"))
    if not (grouping.column in given or all(find_column(p, list(given.columns)) for p in parts)):
        return None
    names = levels_of(parts, given)
    if names.isna().any():
        raise InputError(f"Row {names.isna().idxmax() + 1} names no {grouping.name}. Fill it in.")
    new = list(names[~names.isin(grouping.levels)].unique())
    if (pair := spelt_twice([*grouping.levels, *new])) and pair[1] in new:
        raise InputError(f"The fit has '{pair[0]}', and these rows '{pair[1]}'. Use one spelling.")
    return pd.Categorical(names, [*grouping.levels, *new], ordered=True)


def _refuse_misnamed(model: Model, grouping: Grouping, given: pd.DataFrame, answer: str) -> None:
    """With no column for a factor, the rows are its median level's. That must not be an accident.

    Items can be new, so any column that nothing reads could hold them. One that holds people, or
    that a learner might read, is known by its name or its values.
    """
    factors = (part for name in model.groupings for part in name.split(":"))
    read = (*model.predictors, *factors, answer, *_ROLES)
    unread = [name for name in given if simplified(name) not in set(map(simplified, read))]
    if grouping is model.people or model.learner:
        unread = [name for name in unread if name not in others_in(model.data)]
        alike = get_close_matches(grouping.name, unread)
        unread = [n for n in unread if n in alike or as_text(given[n]).isin(grouping.levels).all()]
    if unread and grouping.effects:
        raise InputError(
            f"The model has effects for each {grouping.name}, and these rows have no column of "
            f"that name. If {listing(map(repr, unread))} holds it, rename that. To predict for "
            f"the median {grouping.name}, remove {'that column' if len(unread) == 1 else 'them'}."
        )


def _answers(model: Model, given: pd.DataFrame, name: str) -> pd.Series:
    if ANSWER in given:
        return given[ANSWER]
    options = model.specification.options
    if options == ("error", "correct"):
        return pd.Series(1.0, given.index)
    column = find_column("answer", list(given.columns)) or find_column(name, list(given.columns))
    position = {name.casefold(): float(i) for i, name in enumerate(options)}
    answers = as_text(given[column]).str.casefold().map(position) if column else None
    if answers is None or answers.isna().any():
        raise InputError(
            f"The model needs each row's 'answer', which is one of: {', '.join(options)}."
        )
    return answers


def _limits(model: Model, column: str, rows: pd.DataFrame, given: pd.DataFrame) -> pd.Series:
    """A row's own, or else the widest among the fitted trials that are like it."""
    if column in given or (column == DEADLINE and "deadline" in given):
        return pd.to_numeric(given.get(column, given.get("deadline")), errors="coerce").fillna(
            np.inf
        )
    keys = [
        name
        for name in rows
        if model.data[name].dtype == "category" or model.data[name].nunique() <= 12
    ]
    if not keys:
        return pd.Series(model.data[column].max(), rows.index)
    widest = model.data.groupby(keys, observed=True)[column].max()
    return rows[keys].join(widest, on=keys)[column].fillna(widest.max())


def _columns(
    model: Model, values: dict[str, np.ndarray], rt: np.ndarray, response: np.ndarray
) -> dict[str, object]:
    """The estimated parameters, by option where they differ, and the outcomes."""
    options, kind = model.specification.options, model.response_model.responses
    columns: dict[str, object] = {}
    for name, regression in model.formulas.items():
        names = [f"{name}[{option}]" for option in options] if regression.width > 1 else [name]
        columns |= dict(zip(names, values[name].reshape(rt.size, -1).T, strict=True))
    if kind.timed:
        columns["rt"] = rt.ravel()
    if options:
        codes = np.nan_to_num(response.ravel(), nan=-1).astype(np.int64)
        return columns | {"response": pd.Categorical.from_codes(codes, list(options))}
    return columns if kind.name == "time" else columns | {"response": response.ravel()}
