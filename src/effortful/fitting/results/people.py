"""Individual differences: a row for each person, and how reliably they are told apart."""

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.model import Model, varies_within
from effortful.fitting.results.tables import DIAGNOSTICS, ESTIMATES, condition_labels, describe

_MOST_CONDITIONS = 24


def between_people(model: Model) -> list[str]:
    """The predictors that never change within a participant."""
    people = model.data[PARTICIPANT]
    own = (name for name in model.predictors if name != PARTICIPANT)
    return [name for name in own if not varies_within(pd.factorize(model.data[name])[0], people)]


def wide_table(model: Model, posterior: xr.Dataset, long: pd.DataFrame) -> pd.DataFrame:
    """See ``Fit.people``. ``long`` is ``Fit.participants``."""
    between = between_people(model)
    table = model.data.iloc[model.starts][[PARTICIPANT, *between]].reset_index(drop=True)
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))
    table["trials"] = np.bincount(model.people.codes)
    apart = [PARTICIPANT, "parameter", *ESTIMATES, *DIAGNOSTICS, *between]
    for name, rows in long.groupby("parameter", sort=False):
        labels = condition_labels(rows.drop(columns=apart, errors="ignore"))
        # Where people are at values of their own, their coefficients say it better.
        if labels.nunique() <= _MOST_CONDITIONS:
            for label, own in rows.groupby(labels, sort=False):
                means = own.set_index(PARTICIPANT)["mean"]
                table[f"{name} ({label})" if label else name] = table[PARTICIPANT].map(means)
    for name in model.people.parameters:
        terms = model.regressions[name].varying[PARTICIPANT].labels
        table[[f"{name}:{term}" for term in terms]] = _coefficients(model, posterior, name)
    return table


def _coefficients(model: Model, posterior: xr.Dataset, name: str) -> Floats:
    """[participant, effect]: their deviation, plus the line that the fixed effects give them."""
    regression = model.regressions[name]
    shared = regression.fixed.values @ posterior[name].mean(("chain", "draw")).to_numpy()
    cuts = model.starts[1:] * regression.width
    each = zip(
        np.split(regression.varying[PARTICIPANT].values, cuts), np.split(shared, cuts), strict=True
    )
    deviations = posterior[model.people.deviations(name)].mean(("chain", "draw")).to_numpy()
    return deviations + [np.linalg.lstsq(*own)[0] for own in each]


def reliability_table(model: Model, posterior: xr.Dataset) -> pd.DataFrame:
    """See ``Fit.reliability``."""
    rows = []
    for name in model.people.parameters:
        true = posterior[model.people.deviations(name)].to_numpy()
        true = true - true.mean(axis=2, keepdims=True)
        estimates = true.mean(axis=(0, 1))
        squares = (true**2).sum(axis=2) * (estimates**2).sum(axis=0)
        rows.append(
            np.moveaxis(np.maximum((true * estimates).sum(axis=2), 0) ** 2 / squares, -1, 0)
        )
    table = pd.DataFrame(model.people.effects, columns=["parameter", "term"])
    return (
        table.join(describe(np.concatenate(rows), diagnose=False))
        if rows
        else table.reindex(columns=[*table, *ESTIMATES])
    )
