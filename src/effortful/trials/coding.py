"""Turning responses into 1 for the upper bound and 0 for the lower, or into named options."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from effortful.errors import listing
from effortful.trials.table import Table, as_text, each_value

_UPPER = ("1", "+1", "true", "correct", "upper")
_LOWER = ("0", "-1", "−1", "false", "incorrect", "error", "wrong", "lower")
#: Words that are codes in a column of flags or accuracy, and options in a column of responses.
_YES, _NO = ("yes", "y"), ("no", "n")
_FLAGS = dict.fromkeys(("1", "true", *_YES), 1.0) | dict.fromkeys(("0", "false", *_NO), 0.0)
_CODES = dict.fromkeys(_UPPER, 1.0) | dict.fromkeys(_LOWER, 0.0) | _FLAGS
_FIRST_OF_LIST = r"""^\[\s*['"]?([^'",\]]*).*\]$"""
_FEWEST_KEYS = 5  # with fewer, someone may miss every answer by chance


def is_binary(table: Table, column: str, *, yes_or_no: bool = False) -> bool:
    """Whether most of a column is in a known coding. Its other cells are then mistakes."""
    known = list(_CODES) if yes_or_no else _UPPER + _LOWER
    return bool(table.labels(column).dropna().isin(known).mean() > 0.6)


def is_flag(table: Table, column: str) -> bool:
    labels = table.labels(column).dropna()
    return bool(labels.size and labels.isin(list(_FLAGS)).all())


def known_codes(table: Table, column: str) -> pd.Series:
    """1 or 0 where a cell is in a known coding, and otherwise NaN."""
    return each_value(table.labels(column), lambda labels: labels.map(_CODES).astype("float64"))


def from_codes(table: Table, column: str) -> pd.Series:
    """Read 0/1, -1/1, true/false and their equivalents in words."""
    labels, codes = table.labels(column), known_codes(table, column)
    table.refuse(
        labels.notna() & codes.isna(),
        column,
        "is not a response coded 0/1, -1/1 or true/false. If the column holds keys, score them "
        "with --column answer=NAME, or say which is the upper bound with --upper VALUE.",
    )
    if labels.eq("0").any():
        table.refuse(
            labels.eq("-1"),
            column,
            "appears as well as 0, so the lower bound's code is ambiguous. Use 0/1 or -1/1, and "
            "leave a timeout blank.",
        )
    return codes


def from_flags(table: Table, column: str) -> pd.Series:
    """Read 0/1, true/false or yes/no."""
    labels = table.labels(column)
    flags = each_value(labels, lambda distinct: distinct.map(_FLAGS).astype("float64"))
    table.refuse(labels.notna() & flags.isna(), column, "is not 0/1, true/false or yes/no.")
    return flags


def from_named_upper(table: Table, column: str, upper: str) -> pd.Series:
    """1 where the response is ``upper``, and 0 where it is the other one."""
    labels = table.labels(column)
    is_upper = labels == upper.lower()
    others = labels[~is_upper].value_counts().index
    if len(others) > 1:
        table.refuse(
            labels.isin(others[1:]),
            column,
            f"is neither the upper response '{upper}' nor the lower one '{others[0]}'. "
            "Check --upper, or keep two responses with --keep.",
        )
    return is_upper.astype("float64").where(labels.notna())


def from_keys(table: Table, key: str, answer: str) -> pd.Series:
    """1 where the key is the right answer."""
    keys, answers = table.labels(key), table.labels(answer)
    return (keys == answers).astype("float64").where(keys.notna() & answers.notna())


def as_options(table: Table, columns: list[str]) -> list[pd.Series]:
    """Each column as text. Words that differ only in case take the spelling that comes first."""
    texts = [as_text(table.cells[column]).where(table.present(column)) for column in columns]
    spelling: dict[str, str] = {}
    for word in (word for text in texts for word in text.dropna().unique()):
        spelling.setdefault(word.lower(), word)
    return [each_value(t, lambda v: v.str.lower().map(spelling).astype("str")) for t in texts]


def refuse_unmatched_keys(table: Table, key: str, answer: str, who: pd.Series) -> None:
    """Stop if nobody's keys are ever an answer, or one person's never are."""
    keys, answers = table.labels(key), table.labels(answer)
    pressed = keys.notna()
    is_answer = keys.isin(answers.dropna().unique())
    people = is_answer[pressed].groupby(who[pressed]).agg(["any", "size"])
    unmatched = people.index[~people["any"] & (people["size"] >= _FEWEST_KEYS)]
    if pressed.any() and not is_answer.any():
        rows, whose = pressed, ""
        remedy = (
            "Name columns that use the same words, with --column key=NAME --column answer=NAME."
        )
    elif len(unmatched) and answers.nunique() > 1:
        rows, whose = pressed & (who == unmatched[0]), f" from participant {unmatched[0]}"
        remedy = "Recode those keys, or leave the person out with --keep."
    else:
        return
    raise table.rows(rows).error(
        f"no key in '{key}'{whose} ({listing(sorted(keys[rows].unique()))}) is ever an answer in "
        f"'{answer}' ({listing(sorted(answers.dropna().unique()))}). {remedy}"
    )


def first_of_lists(table: Table, column: str) -> Table:
    """PsychoPy may store every key press and its time, as ``['left']`` and ``[0.52]``."""
    values = table.cells[column]
    if not isinstance(values.dtype, pd.StringDtype) or not values.str.startswith("[").any():
        return table
    first = values.str.replace(_FIRST_OF_LIST, r"\1", regex=True)
    return replace(table, cells=table.cells.assign(**{column: first.mask(first == "")}))


def is_nines(value: float) -> bool:
    """Whether a number is such as 99, -999 or 99.9, which people write for "missing"."""
    return bool(re.fullmatch(r"-?9+\.?9+", f"{value:.15g}"))


def missing_codes(numbers: pd.Series) -> pd.Series:
    """Nines at either end of a column, farther from its other values than those are spread."""
    values = np.unique(numbers.dropna())
    nines = [value for value in (*values[:2], *values[-2:]) if is_nines(value)]
    rest = values[~np.isin(values, nines)]
    if len(rest) < 2:
        return pd.Series(False, numbers.index)
    reach = rest[-1] - rest[0]
    return numbers.isin(nines) & ~numbers.between(rest[0] - reach, rest[-1] + reach)
