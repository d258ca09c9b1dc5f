"""Parameter recovery: how well a design's fits find the values that made its data."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful._jobs import Jobs
from effortful.fitting.regression.model import Model
from effortful.fitting.results.tables import coefficient_draws, describe
from effortful.planning.plans import Plan
from effortful.planning.replicates import Replicated, about, outcome, run, simulate_and_fit

_KEYS = ["level", "parameter", "term", "scale"]
_VALUES = ["true", "mean", "lower", "upper"]


@dataclass(frozen=True, repr=False)
class Recovery(Replicated):
    """``table`` has a row for each group-level term, and for each term of a person's own."""

    #: What was simulated: each term's range, and where that came from.
    truth: pd.DataFrame
    #: Every true value, with its posterior mean and 95% interval.
    estimates: pd.DataFrame


def recover(
    plan: Plan,
    people: int | None = None,
    trials: int | None = None,
    *,
    replicates: int = 200,
    method: str = "laplace",
    seed: int = 1,
    jobs: Jobs | None = None,
) -> Recovery:
    """Simulate a study many times, fit each, and set the estimates against the truth.

    Terms with no stated or pilot value vary over typical ranges. Replicates that did not converge
    stay in every measure.

    Args:
        trials: For each person. Both sizes default to those of the pilot or design file.
        jobs: Where the replicates run and are kept. The default is this machine's cores.
    """
    size = plan.size(people, trials)
    model = plan.model(*size)
    truth = plan.truth(model, vary=True)
    job = partial(_replicate, plan, truth)
    counts, settings, results = run(job, [size], replicates, method, seed, jobs)

    fitted = counts.loc[list(results), ["replicate", "status"]]
    estimates = fitted.merge(labels(model, truth), how="cross")
    estimates[_VALUES] = np.reshape([r["values"] for r in results.values()], (-1, len(_VALUES)))
    return Recovery(counts, settings | about(plan, model), _measures(estimates), truth, estimates)


def labels(model: Model, truth: pd.DataFrame) -> pd.DataFrame:
    """A row for each of ``every_value``: the group's terms, and then each person's own."""
    group = [("group", *term, None) for term in truth[_KEYS[1:]].to_numpy()]
    own = [
        ("participant", name, label, model.regressions[name].link, person)
        for name, label in model.people.effects
        for person in model.participants
    ]
    return pd.DataFrame(group + own, columns=[*_KEYS, "participant"])


def every_value(model: Model, draws: xr.Dataset) -> Floats:
    """[value, chain, draw]."""
    return np.concatenate([coefficient_draws(model, draws)[1], *own_draws(model, draws)])


def own_draws(model: Model, posterior: xr.Dataset) -> list[Floats]:
    """For each participant effect, people's own coefficients as [participant, chain, draw]."""
    parts = []
    for name, label in model.people.effects:
        regression = model.regressions[name]
        own = posterior[f"{name}_participant"].to_numpy()[
            ..., regression.varying["participant"].labels.index(label)
        ]
        if label in regression.fixed.labels:
            own = own + posterior[name].to_numpy()[..., [regression.fixed.labels.index(label)]]
        parts.append(np.moveaxis(own, -1, 0))
    return parts


def _replicate(plan: Plan, truth: pd.DataFrame, *settings: Any) -> dict[str, Any]:
    model, true, fit = simulate_and_fit(plan, truth, *settings)
    values, draws = (every_value(model, source) for source in (true, fit.posterior))
    table = describe(draws, diagnose=False).assign(true=values.ravel())
    return outcome(fit) | {"values": table[_VALUES].to_numpy()}


def _measures(estimates: pd.DataFrame) -> pd.DataFrame:
    """Standard errors treat the replicate as the unit, since its people share one population."""
    true, error = estimates["true"], estimates["mean"] - estimates["true"]
    scored = estimates.assign(
        bias=error,
        squared=error**2,
        coverage=true.between(estimates["lower"], estimates["upper"]),
        width=estimates["upper"] - estimates["lower"],
        excludes_zero=(estimates["lower"] > 0) | (estimates["upper"] < 0),
    )
    rows = []
    for keys, part in scored.groupby(_KEYS, sort=False):
        each = part.groupby("replicate")[["bias", "squared", "coverage", "width", "excludes_zero"]]
        means, errors = each.mean().mean(), each.mean().sem()
        pairs = part[["true", "mean"]]
        if keys[0] == "participant":  # between the people of one study, not between studies
            pairs = pairs - pairs.groupby(part["replicate"]).transform("mean")
        varies = np.ptp(pairs["true"].to_numpy()) > 1e-9 * part["true"].abs().max()
        signed = not keys[2].startswith("sd(") and keys[0] == "group"
        measures = {
            "true": part["true"].mean(),
            "bias": means["bias"],
            "bias_se": errors["bias"],
            "rmse": means["squared"] ** 0.5,
            "correlation": pairs.corr().iloc[0, 1] if varies else np.nan,
            "coverage": means["coverage"],
            "coverage_se": errors["coverage"],
            "width": means["width"],
            "excludes_zero": means["excludes_zero"] if signed else np.nan,
        }
        rows.append(dict(zip(_KEYS, keys, strict=True)) | measures)
    return pd.DataFrame(rows)
