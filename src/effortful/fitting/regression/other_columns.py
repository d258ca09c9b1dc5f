"""The file's columns that no formula uses, which a fit keeps so that checks can split by them."""

import re

import pandas as pd

from effortful.fitting.regression.selection import OUTCOMES
from effortful.trials.identity import in_natural_order
from effortful.trials.record import Record
from effortful.trials.table import as_text, simplified

MOST_VALUES, MOST_COLUMNS = 24, 20

_STORED = re.compile(r"\(the file's (.*)\)", re.DOTALL)
_MOST_CELLS = 20_000_000
_BLANK = "(blank)"


def other_columns(
    trials: pd.DataFrame, data: pd.DataFrame, used: list[str], record: Record
) -> pd.DataFrame:
    """For the rows of ``data``, those with few values, under names that no formula can hold.

    A column that restates the response is left out, since simulated responses would not follow it.
    So is one that singles people out, such as a name or a date of birth, since fits are shared.
    """
    behind = (column for role, column in record.behind_response.items() if role != "answer")
    sources = (record.columns.get(role, "") for role in ("participant", "response", "rt"))
    taken = {simplified(name) for name in (*OUTCOMES, "participant", *used, *behind, *sources)}
    kept: dict[str, pd.Series] = {}
    for name in trials:
        if len(kept) == min(MOST_COLUMNS, _MOST_CELLS // len(data)):
            break
        if simplified(name) in taken or name.startswith("("):
            continue
        values = _as_levels(trials.loc[data.index, name])
        if values is None or _restates(values, data["response"]):
            continue
        if not _singles_out(values, data["participant"]):
            kept[f"(the file's {name})"] = values
    return pd.DataFrame(kept, data.index)


def others_in(data: pd.DataFrame) -> dict[str, str]:
    """By its name in the file, the column of a model's trials that holds each."""
    return {found[1]: column for column in data if (found := _STORED.fullmatch(str(column)))}


def _restates(values: pd.Series, response: pd.Series) -> bool:
    each = response.groupby(values).nunique(dropna=False)
    return bool(each.max() == 1 < response.nunique(dropna=False))


def _singles_out(values: pd.Series, participant: pd.Series) -> bool:
    """Whether most of its values each belong to one person."""
    owners = participant[values != _BLANK].groupby(values, observed=True).nunique()
    return participant.nunique() > 1 and bool((owners == 1).mean() >= 0.5)


def _as_levels(values: pd.Series) -> pd.Series | None:
    values = values.astype("str") if values.dtype == object else values
    if not 2 <= values.nunique(dropna=False) <= MOST_VALUES:
        return None
    text = as_text(values).where(values.notna(), _BLANK)
    numeric = pd.api.types.is_numeric_dtype(values)
    levels = text[values.sort_values().index].unique() if numeric else in_natural_order(set(text))
    return text.astype(pd.CategoricalDtype(list(levels), ordered=True))
