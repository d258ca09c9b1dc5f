"""Fitting the rival strategies to everyone in one condition, and comparing them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from effortful._jit import Floats
from effortful.changepoint import World
from effortful.errors import InputError, listing
from effortful.fitting.checking.psis import LEAST_DRAWS
from effortful.fitting.checking.shares import Shares, model_shares
from effortful.fitting.comparison import LEAST_PEOPLE, Comparison, compare
from effortful.fitting.result import Fit
from effortful.fitting.results.tables import describe
from effortful.fitting.sampling.mode import RunawayError
from effortful.models.links import to_natural
from effortful.studies.complexity.rivals import PREVIOUS, Rivals, family_of, true_values

FEWEST_RESPONSES = 10
#: Each step up the hierarchy: the families that take it, and those that they are set against.
STEPS = {
    "memory": (("fixed", "adaptive"), ("no memory",)),
    "adapting": (("adaptive",), ("no memory", "fixed")),
}
_SCORED_TRIALS = 1_500_000  # times draws, in comparing fits
_INTERVAL = ["mean", "lower", "upper"]


class Fitted(NamedTuple):
    """One condition's part of the tables of the same names."""

    fits: pd.DataFrame
    shares: pd.DataFrame
    parameters: pd.DataFrame
    gains: pd.DataFrame
    #: What each of the ``STEPS`` gains for each person.
    own_gains: pd.DataFrame


def fit_all(rivals: Rivals, table: pd.DataFrame, world: World, seed: int) -> dict[str, Fit]:
    """Without any strategy whose search for a mode breaks down."""
    fits = {}
    for name in rivals.learners:
        with suppress(np.linalg.LinAlgError, RunawayError):
            fits[name] = rivals.fit(name, table, world, seed)
    if len(fits) < 2:
        raise InputError(
            f"The fit of {listing(n for n in rivals.learners if n not in fits)} broke down, which "
            "leaves nothing to compare. Fix its beliefs, as in --formula 'volatility ~ world'."
        )
    return fits


def compared(fits: dict[str, Fit]) -> tuple[Comparison, pd.DataFrame, Shares]:
    """The comparison, its scores as [person, strategy], and the shares that they give."""
    comparison = compare({name: _thinned(fit) for name, fit in fits.items()}, progress=False)
    scores = comparison.pointwise.astype({"participant": "str"})
    evidence = scores.pivot_table("elpd", "participant", "model", "sum", sort=False)
    return comparison, evidence, comparison.shares or model_shares(evidence)


def _thinned(fit: Fit) -> Fit:
    """A large study's populations are sure enough to be scored on fewer draws."""
    wanted = max(_SCORED_TRIALS // len(fit.model.data), LEAST_DRAWS)
    sizes = fit.posterior.sizes
    step = max(sizes["draw"] // math.ceil(wanted / sizes["chain"]), 1)
    thin = Fit(fit.tree.isel(draw=slice(None, None, step), missing_dims="ignore"), fit.model)
    thin.verdict = fit.verdict
    return thin


def summarised(fits: dict[str, Fit], world: World) -> Fitted:
    comparison, evidence, shares = compared(fits)
    ranking = comparison.table.set_index("model").loc[list(fits)]
    ranking = ranking[["elpd", "difference", "difference_se", "status"]].join(shares.table)
    ranking.insert(0, "family", ranking.index.map(family_of))
    ranking.insert(1, "people", len(evidence))
    likeliest = shares.people.idxmax(axis=1).value_counts()
    ranking["likeliest_for"] = likeliest.reindex(ranking.index, fill_value=0)

    groups, people = {}, {}
    for name, fit in fits.items():
        scores = {"elpd": evidence[name], "behind": evidence.max(axis=1) - evidence[name]}
        groups[name], own = _parameters(fit)
        people[name] = own[["responses"]].assign(**scores, probability=shares.people[name])
        people[name] = people[name].join(own.drop(columns="responses"))
    parameters = pd.concat(groups, names=["strategy"]).reset_index()
    parameters["world"] = parameters["parameter"].map(true_values(world))
    return Fitted(
        pd.concat(people, names=["strategy"]).swaplevel().reset_index(),
        ranking.rename_axis("strategy").reset_index(),
        parameters,
        *_gains(comparison, evidence),
    )


def _parameters(fit: Fit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each of the median person's parameters, and a row with each person's own."""
    model = fit.model
    group, columns = {}, {"responses": np.bincount(model.people.codes)}
    for label, typical, own in _draws(fit):
        group[label] = describe(typical[None], diagnose=False).loc[0, _INTERVAL]
        each = describe(own, diagnose=False).reindex(range(len(model.participants)), method="ffill")
        columns |= {label + f"_{c}" * (c != "mean"): each[c].to_numpy() for c in _INTERVAL}
    people = pd.Index(model.participants, name="participant")
    return pd.DataFrame(group).T.rename_axis("parameter"), pd.DataFrame(columns, people)


def _draws(fit: Fit) -> Iterator[tuple[str, Floats, Floats]]:
    """Each term's name, its draws, and each person's, or one set for all if they do not differ.

    A parameter that is one number is in its own units. Other terms are on their link's scale.
    """
    people, posterior = fit.model.people, fit.posterior
    for name, regression in fit.model.regressions.items():
        terms = list(regression.fixed.labels)
        link = regression.link if terms == ["Intercept"] else "identity"
        varying = [term for _, term in people.effects[people.effects_of(name)]]
        for term, typical in zip(terms, np.moveaxis(posterior[name].to_numpy(), 2, 0), strict=True):
            own = typical[None]
            if term in varying:
                deviations = posterior[people.deviations(name)][..., varying.index(term)]
                own = own + np.moveaxis(deviations.to_numpy(), 2, 0)
            yield _label(name, term, terms), to_natural(link, typical), to_natural(link, own)


def _label(parameter: str, term: str, terms: list[str]) -> str:
    if parameter not in ("preference", "mean"):
        return parameter if terms == ["Intercept"] else f"{parameter}:{term}"
    words = {"Intercept": "bias", "belief": "slope", "updated_belief": "slope"}
    return (words | {PREVIOUS: "stickiness"}).get(term, f"{parameter}:{term}")


def _gains(comparison: Comparison, evidence: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """How much better people are predicted with each of the ``STEPS``: in all, and each of them."""
    rows: list[list[Any]] = []
    own = pd.DataFrame(index=evidence.index)
    for step, sides in STEPS.items():
        a, b = (evidence[[n for n in evidence if family_of(n) in side]] for side in sides)
        if a.empty or b.empty:
            continue
        own[f"{step}_gain"] = gain = family_evidence(a) - family_evidence(b)
        units = gain
        if len(gain) < LEAST_PEOPLE:  # too few for a standard error, so it is that of trials
            scores = comparison.pointwise.set_index("model")["elpd"]
            first, second = (scores[side.sum().idxmax()].to_numpy() for side in (a, b))
            units = pd.Series(first - second)
        rows.append([step, len(gain), gain.sum(), units.sem() * len(units), (gain > 0).sum()])
    return pd.DataFrame(rows, columns=["step", "people", "gain", "se", "people_better"]), own


def family_evidence(evidence: pd.DataFrame) -> pd.Series:
    """Each person's log evidence, if each follows one of these strategies, in the likeliest shares.

    Equal shares would charge a family for its poor members. Expectation-maximisation finds them.
    """
    scores, log_shares = evidence.to_numpy(), np.zeros(evidence.shape[1])
    for _ in range(500):
        log_shares = np.log(softmax(scores + log_shares, axis=1).mean(axis=0) + 1e-300)
    return pd.Series(logsumexp(scores + log_shares, axis=1), evidence.index)
