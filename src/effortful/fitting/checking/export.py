"""A fit with all the groups that ArviZ's functions look for."""

import numpy as np
import xarray as xr

from effortful._checks import whole
from effortful._jit import Floats
from effortful._progress import stage
from effortful.errors import InputError
from effortful.fitting.checking.pointwise import pieces
from effortful.fitting.checking.population import draw_prior
from effortful.fitting.checking.simulation import simulate_each
from effortful.fitting.regression.model import Model
from effortful.fitting.results.labels import SAMPLE
from effortful.fitting.results.tables import coefficient_draws

_USUAL_VALUES, _MOST_VALUES = 20_000_000, 250_000_000  # trials times draws
_LEAST_DRAWS, _PRIOR_SETS = 400, 100


def for_arviz(
    model: Model, tree: xr.DataTree, draws: int | None, seed: int, progress: bool | None
) -> xr.DataTree:
    """See ``Fit.to_arviz``."""
    chains, length, trials = (
        tree["posterior"].sizes["chain"],
        tree["posterior"].sizes["draw"],
        len(model.data),
    )
    wanted = max(_USUAL_VALUES // trials, _LEAST_DRAWS) if draws is None else draws
    each = int(np.clip(whole("draws", wanted, 1, 10**9) // chains, 1, length))
    if chains * each * trials > _MOST_VALUES:
        raise InputError(
            f"{chains * each:,} draws of {trials:,} trials are too many to export. Pass --draws "
            f"{_MOST_VALUES // trials}, or fewer."
        )
    kept, rng = np.arange(each) * length // each, np.random.default_rng(seed)
    groups = {
        name: group.to_dataset() for name, group in tree.children.items() if name != "history"
    }
    for name in groups.keys() & {"posterior", "sample_stats"}:
        groups[name] = groups[name].isel(draw=kept).assign_coords(draw=np.arange(each))
    posterior, prior = groups["posterior"], draw_prior(model, max(chains * each, 2000), rng)
    with stage("Simulating, and finding each trial's likelihood", progress) as advance:
        heights = np.vstack([piece() for piece in pieces(model, posterior)])
        advance(0.4)
        groups["log_likelihood"] = _by_trial({"response": heights.T.reshape(chains, each, -1)})
        groups["posterior_predictive"] = _predictive(model, posterior, rng)
        groups["prior_predictive"] = _predictive(model, prior.isel(draw=slice(_PRIOR_SETS)), rng)
    groups["observed_data"] = groups["observed_data"][list(groups["posterior_predictive"])]
    groups |= {"posterior": _with_terms(model, posterior), "prior": _with_terms(model, prior)}
    return xr.DataTree.from_dict(groups)


def _predictive(model: Model, draws: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    chains = [simulate_each(model, draws.isel(chain=[c]), rng) for c in range(draws.sizes["chain"])]
    rt, response = np.swapaxes(np.array(chains, np.float32), 0, 1)
    return _by_trial(
        {"response": response} | ({"rt": rt} if model.response_model.responses.timed else {})
    )


def _by_trial(arrays: dict[str, Floats]) -> xr.Dataset:
    places = dict(zip((*SAMPLE, "row"), map(np.arange, arrays["response"].shape), strict=True))
    return xr.Dataset({name: (tuple(places), own) for name, own in arrays.items()}, places)


def _with_terms(model: Model, draws: xr.Dataset) -> xr.Dataset:
    """With each row of the summary as a variable of its own, which ``plot_bf`` needs."""
    terms, values = coefficient_draws(model, draws)
    names = (terms["parameter"] + ":" + terms["term"]).str.replace("/", " over ")  # as NetCDF needs
    return draws.assign({name: (SAMPLE, own) for name, own in zip(names, values, strict=True)})
