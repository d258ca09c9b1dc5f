"""Signs that a model does not describe its data, however well its chains converged."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from effortful.errors import listing
from effortful.fitting.checking.checks import Check
from effortful.fitting.checking.misses import worst
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.results.tables import ESTIMATES, condition_labels

HIGH_RATE = 0.1
MISSED = "Data simulated from the fit miss"
_FAR = 3.5  # standard deviations

_RATES = {
    "lapse": "of responses are put down to guessing, so the rest of the model describes only the "
    "others. Look for RTs in another unit, timeouts logged as responses, or people who guessed",
    "omission": "of trials are put down to not responding for reasons other than the deadline. If "
    "not responding was a choice, use --model go_nogo. If deadlines differed, pass --deadline",
}


def high_rates(conditions: pd.DataFrame) -> Iterator[str]:
    for name, meaning in _RATES.items():
        rows = conditions[(conditions["parameter"] == name) & (conditions["lower"] > HIGH_RATE / 2)]
        if rows["mean"].max() > HIGH_RATE:
            worst = rows.loc[[rows["mean"].idxmax()]]
            where = condition_labels(worst.drop(columns=["parameter", *ESTIMATES])).item()
            yield f"{worst['mean'].item():.0%} {meaning}{f' ({where})' if where else ''}."


def distant_priors(model: Model, posterior: xr.Dataset) -> Iterator[str]:
    """Fixed effects whose prior lies far from what the data say.

    With a Gaussian prior and likelihood, the posterior mean's distance from the prior's, over the
    root of the fall in variance, is standard normal. A tight prior hardly moves, but the
    participants' own effects then all lean one way.
    """
    priors, first, terms = build_priors(model), 0, []
    for name, regression in model.regressions.items():
        labels = regression.fixed.labels
        own, first = slice(first, first + len(labels)), first + len(labels)
        draws = posterior[name].to_numpy().reshape(-1, len(labels))
        variance = (priors.factor[own] ** 2).sum(axis=1)
        fall = np.maximum(variance - draws.var(axis=0), 0.1 * variance)
        heavy = any(prior.freedom < np.inf for prior in priors.families[own])
        far = np.abs(draws.mean(axis=0) - priors.mean[own]) > _FAR * (10 if heavy else 1) * np.sqrt(
            fall
        )
        # Under a log or logit link, a rate or a range that is simply absent lies below any prior.
        parameter = model.parameters[name]
        if (
            parameter.range[0] == 0
            and not parameter.edge
            and name not in model.specification.priors
        ):
            far &= draws.mean(axis=0) > priors.mean[own]
        terms += [
            f"{name}'s {label}"
            for label, is_far in zip(labels, far, strict=True)
            if is_far or _leans(model, posterior, name, label)
        ]
    if terms:
        yield (
            f"The prior on {listing(terms)} lies far from what the data say, and pulls on the "
            "estimates. Check its units and its link's scale, or widen it with --prior."
        )


def _leans(model: Model, posterior: xr.Dataset, name: str, label: str) -> bool:
    """Whether the participants' mean deviation from a fixed effect is surely not zero."""
    if (name, label) not in model.people.effects:
        return False
    effect = model.people.effects.index((name, label)) - model.people.effects_of(name).start
    means = posterior[model.people.deviations(name)][..., effect].mean(model.people.dimension)
    return bool(abs(means.mean()) > _FAR * means.std())


def missed_predictions(check: Check) -> Iterator[str]:
    table = check.conditions()
    if wide := (table["miss"] == "wide").sum():
        yield (
            f"{MISSED} {wide} of {(table['miss'] != 'unjudged').sum()} observed values by a wide "
            f"margin. {worst(table, check.measures, check.spread)} effortful check shows them all."
        )
