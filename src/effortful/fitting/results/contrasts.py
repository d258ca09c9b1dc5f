"""Differences between conditions in natural units, for the median participant."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful.errors import InputError, require_one_of
from effortful.fitting.regression.model import Model
from effortful.fitting.results.new_trials import conform
from effortful.fitting.results.quantities import Quantity, quantities
from effortful.fitting.results.tables import (
    CHUNK,
    ESTIMATES,
    condition_grid,
    condition_labels,
    describe,
)

Condition = Mapping[str, object]

_COLUMNS = ["parameter", "condition", "baseline", "given", *ESTIMATES, "p_positive"]
_ALL_PAIRS = 4  # with more levels than this, each is set against the first alone
WHICH_CONTRASTS = (
    f"Each predictor's values are set against each other or, if it has more than {_ALL_PAIRS}, "
    "against the first."
)


def every_contrast(model: Model, posterior: xr.Dataset) -> pd.DataFrame:
    """Each predictor's levels against each other, wherever the other predictors agree."""
    parts = []
    for quantity in quantities(model):
        grid = condition_grid(quantity)
        for predictor in grid:
            own, given = (
                condition_labels(g) for g in (grid[[predictor]], grid.drop(columns=predictor))
            )
            pairs = list(_pairs(given))
            for start in range(0, len(pairs), CHUNK):
                base, other = np.transpose(pairs[start : start + CHUNK])
                a, b = (quantity.values(posterior, grid.iloc[i]) for i in (other, base))
                labels = [own[other], own[base], given[base]]
                parts.append(_rows(quantity.name, labels, a - b))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS)


def one_contrast(
    model: Model, posterior: xr.Dataset, condition: Condition, baseline: Condition
) -> pd.DataFrame:
    """``condition`` less ``baseline``, averaged over the fitted values of the other predictors."""
    if not condition or condition.keys() != baseline.keys():
        raise InputError("Give the condition and its baseline values for the same predictors.")
    for name in condition:
        fixed = (quantity.variables() for quantity in quantities(model))
        require_one_of("A contrast's predictor", name, sorted(set().union(*fixed)))
    sides = [
        pd.DataFrame({name: conform(model, name, pd.DataFrame([side])) for name in condition})
        for side in (condition, baseline)
    ]
    parts = []
    for quantity in quantities(model):
        if condition.keys() & quantity.variables():
            others = sorted(quantity.variables() - condition.keys())
            a, b = (average(quantity, posterior, quantity.rows[others], side) for side in sides)
            given = f"averaged over {', '.join(others)}" if others else ""
            parts.append(
                _rows(quantity.name, [*map(condition_labels, sides), pd.Series([given])], a - b)
            )
    return pd.concat(parts, ignore_index=True)


def _pairs(given: pd.Series) -> Iterator[tuple[int, int]]:
    for _, alike in given.groupby(given, sort=False):
        pairs = itertools.combinations(alike.index, 2)
        yield from itertools.islice(pairs, None if len(alike) <= _ALL_PAIRS else len(alike) - 1)


def average(
    quantity: Quantity, posterior: xr.Dataset, others: pd.DataFrame, side: pd.DataFrame
) -> Floats:
    if others.columns.empty:
        return quantity.values(posterior, side)
    shares = others.groupby(list(others.columns), observed=True).size() / len(others)
    rows = shares.index.to_frame(index=False).merge(side, how="cross")
    chunks = (slice(start, start + CHUNK) for start in range(0, len(rows), CHUNK))
    return sum(  # type: ignore[return-value]
        np.tensordot([shares.iloc[at]], quantity.values(posterior, rows.iloc[at]), 1)
        for at in chunks
    )


def _rows(parameter: str, labels: list[pd.Series], draws: Floats) -> pd.DataFrame:
    """``labels`` are each row's condition, baseline and given."""
    table = pd.DataFrame(dict(zip(_COLUMNS, [parameter, *map(list, labels)], strict=False)))
    return table.join(describe(draws, diagnose=False)).assign(p_positive=(draws > 0).mean((1, 2)))
