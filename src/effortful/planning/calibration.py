"""Simulation-based calibration (Talts et al. 2018).

If the truth comes from the priors and the data from the likelihood, the truth is one more draw
from the posterior. So its rank among a correct method's draws is uniform, for any quantity. The
data's log likelihood is among those tested, since it notices faults that each parameter alone can
hide (Modrák et al. 2023).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import whole
from effortful._jit import Floats
from effortful._jobs import Jobs
from effortful.errors import InputError
from effortful.fitting.checking.pointwise import pieces
from effortful.fitting.checking.population import draw_prior
from effortful.fitting.regression.model import Model
from effortful.fitting.results.tables import coefficient_draws
from effortful.fitting.results.values import some_draws
from effortful.planning.plans import Plan
from effortful.planning.recovery import own_draws
from effortful.planning.replicates import Replicated, about, outcome, run, simulate_and_fit
from effortful.planning.uniformity import Uniformity

#: Ranks run from 0 to this. So few of a fit's draws, taken at random, are nearly independent.
DRAWS = 199
#: The chance that a correct method fails, over all the quantities together.
LEVEL = 0.05

_MOST_DRAWS = 100_000


@dataclass(frozen=True, repr=False)
class Calibration(Replicated):
    """``table`` has each quantity's ``p`` for uniform ranks, and its intervals' coverage."""

    #: Each replicate's ``rank`` of each true value.
    ranks: pd.DataFrame

    @property
    def passed(self) -> bool:
        """Whether every quantity's ranks look uniform, and no replicate failed."""
        return bool((self.replicates["status"] != "failed").all() and self.table["uniform"].all())


def calibrate(
    plan: Plan,
    people: int | None = None,
    trials: int | None = None,
    *,
    replicates: int = 200,
    method: str = "nuts",
    draws: int | None = None,
    seed: int = 1,
    jobs: Jobs | None = None,
) -> Calibration:
    """Test a method on data from the model's own priors. Arguments are as for ``recover``.

    Args:
        draws: In each chain. Ranks need fewer than a fit's default, which saves time. With this
            set, a fit that does not converge is not repeated.
    """
    draws = None if draws is None else whole("draws", draws, DRAWS, _MOST_DRAWS)
    if plan.stated:
        raise InputError("Calibration draws its true values from the priors. State those instead.")
    size = plan.size(people, trials)
    model = plan.model(*size)
    terms, _ = coefficient_draws(model, draw_prior(model, 1, np.random.default_rng(0)))
    own = [(name, f"{label} of the first participant") for name, label in model.people.effects]
    names = [*terms[["parameter", "term"]].to_numpy(), *own, ("data", "log likelihood")]
    counts, settings, results = run(
        partial(_replicate, plan, draws), [size], replicates, method, seed, jobs
    )

    table = pd.DataFrame(names, columns=["parameter", "term"])
    ranks = np.array([r["ranks"] for r in results.values()], np.int64).reshape(-1, len(table))
    listed = counts.loc[list(results), ["replicate", "status"]].merge(table, how="cross")
    test = Uniformity(len(ranks), DRAWS + 1)
    quantile = pd.DataFrame((ranks + 0.5) / (DRAWS + 1))
    table = table.assign(
        mean_rank=quantile.mean(),
        coverage_50=((quantile - 0.5).abs() < 0.25).mean(),
        coverage_95=((quantile - 0.5).abs() < 0.475).mean(),
        p=[test.p(column) if results else np.nan for column in ranks.T],
    )
    table["uniform"] = table["p"] >= LEVEL / len(table)
    settings |= {"draws": draws} if draws else {}
    return Calibration(
        counts, settings | about(plan, model), table, listed.assign(rank=ranks.ravel())
    )


def _replicate(
    plan: Plan, length: int | None, people: int, trials: int, method: str, rng: np.random.Generator
) -> dict[str, Any]:
    model, true, fit = simulate_and_fit(plan, None, people, trials, method, rng, length)
    draws = _quantities(model, some_draws(fit.posterior, DRAWS, rng))
    return outcome(fit) | {"ranks": (draws < _quantities(model, true)).sum(axis=1)}


def _quantities(model: Model, draws: xr.Dataset) -> Floats:
    """[quantity, draw]."""
    total = np.sum([piece().sum(axis=0) for piece in pieces(model, draws)], axis=0)
    first_person = [own[0] for own in own_draws(model, draws)]
    possible = np.where(np.isnan(total), -np.inf, total)
    return np.vstack([coefficient_draws(model, draws)[1][:, 0], *first_person, possible])
