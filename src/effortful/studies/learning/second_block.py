"""Eqs. 14 and 15: what Block 1 predicts about the start of Block 2.

The regressors are estimates. Whatever a noisy starting drift and final threshold fail to control
leaks into the change in drift, and looks like an effect of learning. Regressing on expected values
removes that leak, provided that they come from a model of how the three go together. That model is
itself uncertain, so the regression is repeated under each plausible version of it.

The product term is centred. Otherwise the coefficient on change in drift is a slope at zero
starting drift, where any curvature in the effect of skill passes for an effect of learning.

The network's version has the thresholds that the two policies imply in place of the drift terms:

    threshold = a + b·greedy + c·(EVCL - greedy) + d·final threshold

Its c, the *foresight*, is how far thresholds lie from greedy toward EVCL: 0 for none of the way,
and 1 for all of it.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from effortful._jit import Floats
from effortful.errors import ConvergenceWarning
from effortful.fitting.estimate import fit
from effortful.fitting.result import Fit
from effortful.studies.learning.first_block import curve_draws, given_population
from effortful.studies.learning.mixed import fit_mixed
from effortful.studies.learning.network import expectations

TERMS = ["Intercept", "starting_drift", "change_in_drift", "interaction", "final_threshold"]
NETWORK_TERMS = ["Intercept", "greedy_threshold", "foresight", "final_threshold"]
#: The row of the paper's version that corresponds to the default's ``change_in_drift``.
AT_MEAN = "change_in_drift at mean starting_drift"
_DRAWS = 40_000


@dataclass(frozen=True)
class Regressors:
    #: Indexed by participant: the posterior mean of each of ``terms``, and of ``t0``.
    means: pd.DataFrame
    #: ``terms`` as [variant, person, term], or None to treat the means as known.
    variants: Floats | None
    terms: tuple[str, ...] = tuple(TERMS)
    #: The threshold's, in their regression.
    link: str = "log"

    @classmethod
    def carried(cls, block1: Fit) -> "Regressors":
        rows, draws = curve_draws(block1, by_participant=True)
        start, change = draws["starting_drift"], draws["change_in_drift"]
        draws["interaction"] = (start - start.mean()) * (change - change.mean())
        return cls._uncertain(block1, rows, draws, TERMS, "log")

    @classmethod
    def of_network(cls, network: Fit) -> "Regressors":
        rows, draws = expectations(network, by_participant=True)
        draws["foresight"] = draws["evcl_threshold"] - draws["greedy_threshold"]
        return cls._uncertain(network, rows, draws, NETWORK_TERMS, "identity")

    @classmethod
    def _uncertain(
        cls, block1: Fit, rows: pd.DataFrame, draws: dict[str, Floats], terms: list[str], link: str
    ) -> "Regressors":
        draws["Intercept"] = np.ones_like(draws["t0"])
        variants = np.array([given_population(block1, draws[term]) for term in terms]).T
        return cls(_means(rows, draws), variants, tuple(terms), link)

    @classmethod
    def known(cls, block1: Fit) -> "Regressors":
        means = _means(*curve_draws(block1, by_participant=True))
        product = means["starting_drift"] * means["change_in_drift"]
        return cls(means.assign(Intercept=1.0, interaction=product), None)


def _means(rows: pd.DataFrame, draws: dict[str, Floats]) -> pd.DataFrame:
    people = pd.Index(rows["participant"].astype("str"))
    return pd.DataFrame({name: values.mean(axis=1) for name, values in draws.items()}, people)


def regress_threshold(
    trials: pd.DataFrame, regressors: Regressors, *, collapsing: bool, **settings: Any
) -> tuple[Fit, pd.DataFrame]:
    """Eq. 14, or the network's version. Each person's Block 1 t0 predicts their t0 here."""
    means = regressors.means.rename(columns={"t0": "block1_t0"})
    terms = list(regressors.terms)
    block2 = fit(
        trials.join(means, on="participant"),
        drift="1",
        threshold=f"1 + {' + '.join(terms[1:])} + (1 | participant)",
        t0="1 + log(block1_t0) + (1 | participant)",
        collapse="1" if collapsing else 0,
        links={"threshold": regressors.link},
        **settings,
    )
    posterior = block2.posterior
    coefficients = (
        posterior["threshold"].sel(threshold_term=terms).to_numpy().reshape(-1, len(terms))
    )
    own = posterior["threshold_participant"].sel(participant=list(means.index)).to_numpy()
    own = own.reshape(len(coefficients), -1)
    # A posterior mean is the residual times its reliability, so dividing by that restores it.
    reliability = np.maximum(
        1 - own.var(axis=0) / float((posterior["threshold_spread"] ** 2).mean()), 0.1
    )
    return block2, _table(coefficients, own.mean(axis=0) / reliability, reliability, regressors)


def regress_on_policies(
    trials: pd.DataFrame, regressors: Regressors, note: Callable[[str], None], **settings: Any
) -> tuple[Fit, pd.DataFrame]:
    """The network's regression.

    Someone who guesses at once has a threshold at the edge of what an identity link allows, which
    can defeat the fit. The log threshold is then regressed instead.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        block2, effects = regress_threshold(trials, regressors, **settings)
    if block2.verdict.status != "not converged":
        return block2, effects
    note(
        "The regression on the policies' thresholds did not converge, as happens when someone "
        "guesses at once. So it was fitted to the log threshold, and its slopes are those at the "
        "typical threshold."
    )
    block2, effects = regress_threshold(trials, replace(regressors, link="log"), **settings)
    typical = np.exp(regressors.means[effects["term"]].mean().to_numpy() @ effects["estimate"])
    effects[["estimate", "se", "lower", "upper"]] *= typical
    effects.loc[effects["term"] == "Intercept", effects.columns[1:]] = np.nan
    return block2, effects


def regress_decision_time(
    trials: pd.DataFrame, regressors: Regressors, seed: int
) -> tuple[pd.DataFrame, int]:
    """Eq. 15, for log(rt - t0). Also returns how many trials were at or below t0, and left out."""
    data = trials.dropna(subset="rt").join(regressors.means, on="participant")
    usable = data[data["rt"] > data["t0"]]
    outcome = np.log(usable["rt"] - usable["t0"])
    mixed = fit_mixed(outcome, usable[TERMS], usable["participant"])

    rng = np.random.default_rng(seed)
    noise = rng.multivariate_normal(
        np.zeros(len(TERMS)), mixed.covariance, _DRAWS // 2, method="cholesky"
    )
    noise /= np.sqrt(rng.chisquare(mixed.freedom, (len(noise), 1)) / mixed.freedom)
    residuals = (outcome - usable[TERMS] @ mixed.estimates).groupby(usable["participant"])
    mean, count = (
        v.reindex(regressors.means.index).fillna(0).to_numpy()
        for v in (residuals.mean(), residuals.size())
    )
    weights = count / (count * mixed.spread**2 + mixed.residual**2)
    table = _table(mixed.estimates + np.vstack([noise, -noise]), mean, weights, regressors)
    if regressors.variants is None:  # the classical answer needs no draws
        table.loc[: len(TERMS) - 1, mixed.table().columns] = mixed.table()
        half = table["p"] / 2
        table["p_one_sided"] = half.where(table["estimate"] > 0, 1 - half)
    return table, len(data) - len(usable)


def _table(
    coefficients: Floats, residuals: Floats, weights: Floats, regressors: Regressors
) -> pd.DataFrame:
    """Summarise draws of the coefficients, after refitting each under one variant of Block 1.

    The regressors differ only between people. So a refit is weighted least squares on each person's
    fitted value plus residual.
    """
    terms = list(regressors.terms)
    means = regressors.means[terms].to_numpy()
    if regressors.variants is not None:
        root = np.sqrt(weights)
        solve = np.linalg.pinv(regressors.variants * root[:, None]) * root
        variant = np.arange(len(coefficients)) % len(solve)
        coefficients = np.einsum("dij,dj->di", (solve @ means)[variant], coefficients)
        coefficients += (solve @ residuals)[variant]
    draws = coefficients
    if regressors.variants is None:
        at_mean = coefficients[:, 2] + means[:, 1].mean() * coefficients[:, 3]
        terms, draws = [*terms, AT_MEAN], np.column_stack([coefficients, at_mean])
    lower, low, middle, high, upper = np.quantile(
        draws, [0.025, 0.1587, 0.5, 0.8413, 0.975], axis=0
    )
    below = ((draws <= 0).sum(axis=0) + 1) / (len(draws) + 2)
    columns = {"estimate": middle, "se": (high - low) / 2, "lower": lower, "upper": upper}
    tails = {"p": 2 * np.minimum(below, 1 - below), "p_one_sided": below}
    return pd.DataFrame({"term": terms} | columns | tails)
