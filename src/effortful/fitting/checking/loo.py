"""How well a fit would predict each trial, or each participant, had it been left out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from effortful._jit import Floats
from effortful._jobs.places import usable_cores
from effortful._progress import stage
from effortful.errors import InputError
from effortful.fitting.checking.marginal import marginal_likelihoods
from effortful.fitting.checking.pointwise import pieces
from effortful.fitting.checking.psis import LEAST_DRAWS, leave_one_out, trusted_shape
from effortful.fitting.regression.model import Model
from effortful.fitting.results.values import some_draws

#: What can be left out.
UNITS = ("trial", "participant")
_POPULATIONS = 400


def loo_table(model: Model, posterior: xr.Dataset, progress: bool | None) -> pd.DataFrame:
    """A row for each fitted trial, with ``elpd``, ``p_loo``, ``pareto_k`` and ``reliable``."""
    draws, work, parts = _enough_draws(posterior), pieces(model, posterior), []
    with (
        stage("Leaving out each trial", progress) as advance,
        ThreadPoolExecutor(usable_cores()) as pool,
    ):
        for part in pool.map(_score, work):
            parts.append(part)
            advance(len(parts) / len(work))
    elpd, within, shape = np.hstack(parts)
    return model.data[["participant", "rt", "response"]].assign(
        elpd=elpd, p_loo=within - elpd, pareto_k=shape, reliable=shape <= trusted_shape(draws)
    )


def participant_loo_table(
    model: Model, posterior: xr.Dataset, seed: int, progress: bool | None
) -> pd.DataFrame:
    """The same for each participant, with their own effects integrated out."""
    if len(model.participants) < 2:
        raise InputError("Leaving a participant out needs at least two. Pass --by trial.")
    count, rng = min(_enough_draws(posterior), _POPULATIONS), np.random.default_rng(seed)
    with stage("Leaving out each participant", progress) as advance, threadpool_limits(1):
        values, noise = marginal_likelihoods(model, some_draws(posterior, count, rng), rng, advance)
    elpd, within, shape = _score(lambda: values)
    # The weights are reciprocals, which noise inflates by this factor on average.
    elpd = np.minimum(elpd + np.log1p(noise), within)
    table = {"participant": model.participants, "trials": np.bincount(model.people.codes)}
    return pd.DataFrame(table).assign(
        elpd=elpd, p_loo=within - elpd, pareto_k=shape, reliable=shape <= trusted_shape(count)
    )


def _enough_draws(posterior: xr.Dataset) -> int:
    draws = posterior.sizes["chain"] * posterior.sizes["draw"]
    if draws < LEAST_DRAWS:
        raise InputError(f"LOO needs {LEAST_DRAWS} draws, and this fit has {draws}. Raise --draws.")
    return draws


def _score(piece: Callable[[], Floats]) -> Floats:
    values = piece()
    if not np.isfinite(values).all():
        raise InputError(
            "Some of the Laplace approximation's draws make a trial impossible, so it cannot be "
            "used for LOO. Fit this model with --method nuts."
        )
    return leave_one_out(values)
