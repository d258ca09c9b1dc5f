"""A parameter's value on given rows, under each draw."""

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful.fitting.regression.design import Design, Feature
from effortful.fitting.regression.model import Model
from effortful.models.links import to_natural


def natural_values(model: Model, name: str, posterior: xr.Dataset, rows: pd.DataFrame) -> Floats:
    """A parameter in natural units, as [row, chain, draw]. Any signals are columns of ``rows``.

    Rows that name a participant, or a level of another grouping factor, get its effects.
    """
    return to_natural(model.formulas[name].link, linear_values(model, name, posterior, rows))


def linear_values(
    model: Model,
    name: str,
    posterior: xr.Dataset,
    rows: pd.DataFrame,
    feature: Feature | None = None,
) -> Floats:
    """The same on the link's scale or, given a feature, the coefficient of that."""
    regression, signals = model.formulas[name], model.specification.signals

    def matrix(design: Design) -> Floats:
        return design.at(rows) if feature is None else design.beside(feature, signals, rows)

    if name in model.regressions:
        linear = np.tensordot(matrix(regression.fixed), posterior[name].to_numpy(), (1, 2))
    else:
        linear = np.zeros((len(rows), posterior.sizes["chain"], posterior.sizes["draw"]))
    if regression.offset:
        linear += matrix(regression.offset).sum(axis=1)[:, None, None]
    for factor, varying in regression.varying.items():
        grouping = model.groupings[factor]
        if grouping.column in rows:
            level = rows[grouping.column].cat.codes.to_numpy()
            effects = posterior[grouping.deviations(name)].to_numpy()[:, :, level]
            linear += np.einsum(
                "cdre,re->rcd", effects, np.hstack(list(map(matrix, varying.designs)))
            )
    return linear


def some_draws(posterior: xr.Dataset, count: int, rng: np.random.Generator) -> xr.Dataset:
    """``count`` draws as one chain. None repeats unless there are too few."""
    chains, length = posterior.sizes["chain"], posterior.sizes["draw"]
    picks = np.resize(rng.permutation(chains * length), count)
    chain, draw = (xr.DataArray(a[None], dims=("one", "pick")) for a in np.divmod(picks, length))
    chosen = posterior.isel(chain=chain, draw=draw).drop_vars(["chain", "draw"])
    return chosen.rename(one="chain", pick="draw")
