"""Trials that have no responses yet: reading them, and matching them to a model."""

import os
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd

from effortful.errors import InputError, choices
from effortful.fitting.regression.model import Model
from effortful.trials.names import PARTICIPANT
from effortful.trials.source import Loaded
from effortful.trials.table import as_text, find_column, parse_numbers, simplified

Rows: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def read_rows(source: Rows, predictors: Iterable[str]) -> pd.DataFrame:
    """A data frame or a file, with any column that names people as text in ``participant``.

    The header is the first row that names them or a predictor. Empty rows are skipped.
    """
    expected = {*map(simplified, predictors), *PARTICIPANT}

    def is_header(names: list[str]) -> bool:
        return not expected.isdisjoint(map(simplified, names))

    table, *others = Loaded.read(source, is_header).tables
    if others:
        raise InputError(f"The files in {source} have different columns. Give one file.")
    if not isinstance(source, pd.DataFrame):
        table = table.rows(table.cells.notna().any(axis=1))
    rows = pd.DataFrame({name: table.typed(name) for name in table.columns})
    if who := table.first_of(PARTICIPANT):
        table.refuse(table.cells[who].isna(), who, "names no participant. Fill it in.")
        table.refuse_respellings(who)
        rows["participant"] = as_text(table.cells[who])
    return rows.reset_index(drop=True)


def conform(model: Model, name: str, rows: pd.DataFrame) -> pd.Series:
    """One predictor's values in these rows, with the type and levels that it was fitted with."""
    column = find_column(name, list(rows.columns))
    if column is None:
        raise InputError(f"The model needs a value for '{name}'. {choices(name, rows.columns)}")
    user = next(r for r in model.formulas.values() if name in r.variables(*r.varying))
    given, fitted = rows[column], model.rows_of(user)[name]
    if fitted.dtype == "category":
        levels = list(fitted.cat.categories)
        plain = as_text(pd.Series(levels)).str.lower()
        spellings = dict(zip(plain, levels, strict=True)) | {level: level for level in levels}
        text = as_text(given)
        values = text.map(spellings).fillna(text.str.lower().map(spellings)).astype(fitted.dtype)
        wrong, remedy = values.isna(), "is not a level that was fitted. "
        remedy += choices(str(text[wrong.idxmax()]), levels)
    else:
        numeric = pd.api.types.is_numeric_dtype(given)
        values = given.astype("float64") if numeric else parse_numbers(given.astype("str"))
        wrong, remedy = ~np.isfinite(values), "is not a number. Correct it."
        if fitted.dtype == "int64" and (values % 1 == 0).all():
            values = values.astype("int64")
    if wrong.any():
        at = wrong.idxmax()
        where = f" in row {at + 1}" if len(rows) > 1 else ""
        raise InputError(f"'{given[at]}' for {name}{where} {remedy}")
    return values
