"""Reading what a learner sees on each trial, and whether the response came before or after it."""

from typing import Any

import numpy as np
import pandas as pd

from effortful.errors import InputError, choices, listing
from effortful.learners.learning_model import BLOCK, Task
from effortful.trials.coding import missing_codes
from effortful.trials.identity import in_natural_order
from effortful.trials.order import require_unsorted
from effortful.trials.table import as_text, first_column, parse_numbers

OUTCOME = ("outcome", "observation", "bead", "feedback", "reward")
TIMES = ("before", "after")

_LAGS = 8
_SURE = 5.0  # standard errors


def column(task: Task, *names: str) -> pd.Series | None:
    """The first of these columns that the trials have."""
    found = first_column(names, list(task.trials.columns))
    return task.trials[found] if found else None


def required(task: Task, *names: str) -> pd.Series:
    if (values := column(task, *names)) is None:
        others = [name for name in task.trials.columns if name != BLOCK]
        raise InputError(
            f"The learner needs each trial's {names[0]}. Name its column with --column "
            f"{names[0]}=NAME. {choices(names[0], others)}"
        )
    return values


def as_numbers(values: pd.Series, task: Task) -> pd.Series:
    """A column as floats, with NaN for its blanks."""
    if values.dtype.kind in "biuf":
        numbers = values.astype("float64")
    else:
        text = values.astype("str")
        numbers = parse_numbers(text).fillna(text.str.lower().map({"true": 1.0, "false": 0.0}))
    problem = "is not a number. Write one, such as 1 for a win and 0 for a loss, or make it blank"
    refuse(values.notna() & ~np.isfinite(numbers), values, task, problem)
    if numbers.isna().all():
        raise InputError(f"Column '{values.name}' is blank on every trial.")
    problem = (
        "seems to stand for a missing value. Make it blank, or rescale the column if it is real"
    )
    refuse(missing_codes(numbers), values, task, problem)
    return numbers


def refuse(wrong: pd.Series, values: pd.Series, task: Task, problem: str) -> None:
    if wrong.any():
        row = task.trials.loc[wrong.idxmax()]
        raise InputError(
            f"'{values[wrong.idxmax()]}' in column '{values.name}' (participant "
            f"{row['participant']}, trial {row['trial']:g}) {problem}."
        )


def two_values(task: Task) -> list[str] | None:
    """The names of an outcome that is 0 or 1, in that order, or None if it is a measurement.

    Where outcomes are named as the responses are, they are in the responses' order.
    """
    values = required(task, *OUTCOME)
    counts = _plain(values).value_counts()
    names, responses = in_natural_order(counts.index), [r.casefold() for r in task.responses]
    if len(names) > 2 and counts[:2].sum() > 0.98 * counts.sum():
        usual = listing(counts.index[:2])
        refuse(_plain(values).isin(counts.index[2:]), values, task, f"is neither of {usual}")
    if len(names) > 2:
        return None
    if len(names) < 2:
        raise InputError(f"Column '{values.name}' never changes, so there is nothing to learn.")
    numbers = parse_numbers(pd.Series(names, dtype="str"))
    names = list(np.array(names)[numbers.argsort()]) if numbers.notna().all() else names
    return responses if set(responses) == set(names) else list(map(str, names))


def outcomes(task: Task, names: list[str] | None) -> pd.Series:
    """Each trial's outcome: as 0 or 1 if it has ``two_values``, and NaN if it is blank."""
    values = required(task, *OUTCOME)
    if names is None:
        numbers = as_numbers(values, task)
        ordered = task.trials[["participant", BLOCK]].assign(outcome=numbers)
        require_unsorted(ordered, "outcome", ["participant", BLOCK])
        return numbers
    codes = _plain(values).map({name: float(code) for code, name in enumerate(names)})
    refuse(values.notna() & codes.isna(), values, task, f"is neither of {listing(names)}")
    return codes


def settle_outcomes(task: Task, given: dict[str, Any]) -> dict[str, Any]:
    """The settings ``names``, from ``two_values``, and ``response_made``."""
    names, source = two_values(task), required(task, *OUTCOME).name
    if names and names != ["0", "1"]:
        task.note(f"The learner takes '{names[1]}' in '{source}' as 1, and '{names[0]}' as 0.")
    made = given.get("response_made")
    if made is None:
        follows = follows_outcome(
            outcomes(task, names), task.trials["response"], task.trials[BLOCK]
        )
        made = TIMES[follows > _SURE]
        task.note(
            f"The responses follow their own row's '{source}', so they count as estimates made "
            "after it."
            if made == "after"
            else f"Each response counts as a prediction, made before its own row's '{source}'."
        )
    return given | {"names": names, "response_made": made}


def follows_outcome(outcome: pd.Series, response: pd.Series, block: Any) -> float:
    """How surely responses were made after their own row's outcome, in standard errors.

    A response gives the newest outcome that it has seen at least as much weight as the one before,
    and none to an outcome that it has not seen. So in a regression on recent outcomes, the weight
    on the row's own less half that on the previous row's is positive only if it was seen. The
    weight that decides must itself be positive, since some people bet against an outcome.
    """
    lagged = (outcome.groupby(block).shift(lag) for lag in range(_LAGS))
    history = pd.concat([*lagged, response], axis=1).dropna().to_numpy()
    if len(history) < 5 * _LAGS:
        return 0.0
    centred = history - history.mean(axis=0)
    x, y = centred[:, :-1], centred[:, -1]
    solver = np.linalg.pinv(x)
    residuals = y - x @ (solver @ y)
    contrast, newest, previous = (
        float(row @ y / (np.linalg.norm(row * residuals) + 1e-6))
        for row in (solver[0] - solver[1] / 2, solver[0], solver[1])
    )
    return min(max(contrast, -max(previous, 0.0)), max(newest, 0.0))


def _plain(values: pd.Series) -> pd.Series:
    return as_text(values).str.casefold()
