"""Responses that are one of some named options, and a row for each option of each trial."""

import re

import numpy as np
import pandas as pd

from effortful.errors import InputError, listing
from effortful.trials.identity import in_natural_order
from effortful.trials.record import Record

#: The predictors that differ between a trial's options.
BY_OPTION = frozenset({"accumulator", "match"})
#: The column that holds the position of each trial's right answer.
ANSWER = "(answer)"
MOST_OPTIONS = 20

_RARE = 0.01
_FIRST_OPTION = re.compile(r"\((\w+) of option 0\)")


def coded(trials: pd.DataFrame, record: Record) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The trials with each response, and any answer, as a position among the options."""
    response = trials["response"].astype("str")
    answer = trials["answer"].astype("str") if "answer" in trials else response[:0]
    spelling = {
        name.casefold(): name for name in (*response.dropna().unique(), *answer.dropna().unique())
    }
    response, answer = (text.str.casefold().map(spelling) for text in (response, answer))
    if answer.nunique() > 1:
        shares = response.value_counts(normalize=True)
        slips = response.isin(shares.index[shares < _RARE]) & ~response.isin(answer)
        reason = (
            f"a rare response that is never the answer ({listing(response[slips].unique(), 5)})"
        )
        response = response[record.leave_out(reason, slips)]
    options = in_natural_order({*response.dropna(), *answer.dropna()})
    options = ["error", "correct"] if set(options) <= {"correct", "error"} else options
    if not 2 <= len(options) <= MOST_OPTIONS:
        raise InputError(
            f"The responses must be 2 to {MOST_OPTIONS} options, and they are: {listing(options)}. "
            "Name their column with --column response=NAME."
        )
    position = {name: float(i) for i, name in enumerate(options)}
    trials = trials.loc[response.index].assign(response=response.map(position))
    if not answer.empty:
        trials[ANSWER] = answer.map(position)
    return trials, tuple(options)


def for_each_option(rows: pd.DataFrame, options: tuple[str, ...]) -> pd.DataFrame:
    """Each row once for each option, with ``accumulator`` and, if there are answers, ``match``."""
    trial, option = np.divmod(np.arange(len(rows) * len(options)), len(options))
    each = rows.iloc[trial].reset_index(drop=True)
    each["accumulator"] = pd.Categorical.from_codes(option, list(options), ordered=True)
    if ANSWER in rows:
        each["match"] = (each[ANSWER] == option).astype("int64")
    for name in rows:
        if found := _FIRST_OPTION.fullmatch(str(name)):
            own = [option_column(found[1], option) for option in range(len(options))]
            each[found[1]] = rows[own].to_numpy().ravel()
    return each


def option_column(name: str, option: int) -> str:
    """The column that holds one option's value of a signal."""
    return f"({name} of option {option})"
