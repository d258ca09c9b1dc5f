"""Bayes factors for an effect, by the ratio of its prior to its posterior density at zero.

That is the Savage-Dickey ratio. Draws give the posterior density only where there are some. Further
out, the model is solved again with the effect held at zero and at a value that the draws reach. The
ratio of those two marginal likelihoods carries the density the rest of the way. The SDs between
people are found anew each time, which is what gives a hierarchical posterior its heavy tails.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import stats
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from effortful._jit import Floats
from effortful.errors import InputError
from effortful.fitting.checking.expressions import Expression
from effortful.fitting.regression.families import STANDARD
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.priors import Priors, build_priors
from effortful.fitting.results.own_models import can_run
from effortful.fitting.sampling.posterior import Posterior

#: The prior's width, as a multiple of the one that was fitted, in each column of Bayes factors.
WIDTHS = {"bayes_factor": 1.0, "bayes_factor_narrow": 0.5, "bayes_factor_wide": 2.0}

_BEYOND = 0.02  # the share of draws on each side of a point, for them to give its density
_BANDWIDTH = 0.6  # SDs
_SAMPLES = 400
_HALVINGS = 50


class Evidence(NamedTuple):
    #: For each of ``WIDTHS``.
    bayes_factors: list[float]
    #: Why there are none, or some are missing.
    note: str = ""


def evidence(
    expression: Expression, model: Model, posterior: xr.Dataset, prior: xr.Dataset
) -> Evidence:
    """For the effect against none. ``prior`` has draws from the priors."""
    effect = expression.of_fixed_effects and _Effect.of(expression, model, prior)
    if not effect:
        after, before = (expression.values(own).ravel() for own in (posterior, prior))
        return _from_draws(after, before, expression.side)
    draws, side = effect.values(_coefficients(model, posterior)), expression.side
    chance = np.mean(side * effect.values(_coefficients(model, prior)) > 0) if side else 1.0
    if not (np.isfinite(at_zero := effect.log_prior(np.zeros(1))[0]) and chance):
        return _none("the prior rules out one of the two hypotheses")
    if not (_reaches_zero(draws) or can_run(model.specification)):
        return _none("it needs your own model's functions. Give them to ef.load")
    density, share = _posterior_at_zero(effect, model, draws, side)
    if math.isnan(density + share):
        return _none("too few draws come near zero, and the model could not be solved there")

    kept = draws[side * draws >= 0] if side else draws
    kept = kept[:: max(len(kept) // _SAMPLES, 1)] if len(kept) else np.zeros(1)
    changes = [
        logsumexp(effect.log_prior(kept / width) - effect.log_prior(kept))
        - math.log(width * len(kept))
        for width in WIDTHS.values()
    ]
    with np.errstate(over="ignore"):
        return Evidence(
            list(np.exp(at_zero - density + share - math.log(chance) + np.array(changes)))
        )


def _none(reason: str) -> Evidence:
    return Evidence([math.nan] * len(WIDTHS), f"There is no Bayes factor, since {reason}.")


def _from_draws(posterior: Floats, prior: Floats, side: int) -> Evidence:
    """For what is not linear in the fixed effects, such as a correlation."""
    if not (_reaches_zero(posterior) and _reaches_zero(prior)):
        return _none("this is not linear in the fixed effects, and too few draws come near zero")
    before, after = (
        _log_density(own, 0.0) - math.log(np.mean(side * own > 0) if side else 1.0)
        for own in (prior[np.isfinite(prior)], posterior)
    )
    note = "This is not linear in the fixed effects, so the prior's width is not varied."
    return Evidence([math.exp(before - after), math.nan, math.nan], note)


def _reaches_zero(draws: Floats) -> bool:
    return bool(min(np.mean(draws < 0), np.mean(draws > 0)) >= _BEYOND)


def _log_density(draws: Floats, at: float) -> float:
    """By local likelihood (Hjort and Jones 1996), which has no bias for a Gaussian."""
    width = _BANDWIDTH * float(stats.iqr(draws, scale="normal"))
    z = np.clip((draws - at) / width, -30, 30)
    weights = np.exp(-z * z / 2)
    mean = np.average(z, weights=weights)
    sd = math.sqrt(np.average((z - mean) ** 2, weights=weights))
    return math.log(weights.mean() / width) + float(stats.norm.logpdf(0, mean, sd))


def _posterior_at_zero(
    effect: "_Effect", model: Model, draws: Floats, side: int
) -> tuple[float, float]:
    """The log density there, and the log chance of the side."""
    chance = float(np.mean(side * draws > 0)) if side else 1.0
    if _reaches_zero(draws):
        return _log_density(draws, 0.0), math.log(chance)
    # A one-sided prior gives the density an edge, which the middle is furthest from.
    outward = -np.sign(np.median(draws))
    anchor = float(np.quantile(draws, 0.5 if effect.bounded else 0.5 + 0.4 * outward))
    with threadpool_limits(1):
        at_anchor, at_zero = (effect.held_at(value, model) for value in (anchor, 0.0))
        density = _log_density(draws, anchor) + _log_ratio(at_zero, at_anchor)
        if chance >= _BEYOND:
            return density, math.log(chance)
        step = float(draws.std())  # beyond zero the tail is about exponential
        fall = _log_ratio(at_zero, effect.held_at(outward * step, model))
    return density, density + math.log(step) - float(np.log(np.maximum(fall, 1.0)))


def _log_ratio(first: tuple[Floats, float], second: tuple[Floats, float]) -> float:
    """Of two marginal likelihoods, from samples that share their random numbers."""
    with np.errstate(invalid="ignore"):
        differences = first[0] - second[0]
    if not np.isfinite(differences).any():
        return math.nan
    return float(np.nanmedian(differences)) + first[1] - second[1]


def _coefficients(model: Model, draws: xr.Dataset) -> Floats:
    """The fixed effects, as [draw, coefficient]."""
    return np.hstack(
        [draws[name].to_numpy().reshape(-1, draws[name].shape[-1]) for name in model.regressions]
    )


@dataclass(frozen=True)
class _Effect:
    """constant + weights·β, which has the sign of an expression. In terms of ``Priors`` it is
    centre + along·g, and one element of g, the ``pivot``, is solved for."""

    constant: float
    weights: Floats
    priors: Priors
    centre: float
    along: Floats
    pivot: int

    @classmethod
    def of(cls, expression: Expression, model: Model, prior: xr.Dataset) -> "_Effect | None":
        priors = build_priors(model)
        line = _plane(_in_terms_of_g(expression, model, prior, priors), len(priors.mean))
        if line is None:
            return None
        centre, along = line[0], line[1:]
        shaped = np.array([own.family != "normal" for own in priors.families]) & (along != 0)
        pivot = int(np.argmax(np.abs(along) * (shaped if shaped.any() else 1)))
        weights = np.linalg.solve(priors.factor.T, along)
        return cls(centre - weights @ priors.mean, weights, priors, centre, along, pivot)

    @property
    def bounded(self) -> bool:
        return bool(self.priors.families[self.pivot].side)

    def values(self, coefficients: Floats) -> Floats:
        return self.constant + coefficients @ self.weights

    def log_prior(self, at: Floats) -> Floats:
        families, rng = self.priors.families, np.random.default_rng(0)
        if families[self.pivot].family == "normal":
            return stats.norm.logpdf(at, self.centre, np.linalg.norm(self.along))
        count = 10 * _SAMPLES if np.count_nonzero(self.along) > 1 else 1
        return self._log_pivot(at, np.column_stack([own.draw(rng, count) for own in families]))

    def held_at(self, value: float, model: Model) -> tuple[Floats, float]:
        """Log importance weights with the effect at a value, and the log prior of that value."""
        priors, j = self.priors, self.pivot
        moved = priors.factor[:, j] / self.along[j]
        held = replace(
            priors,
            mean=priors.mean + moved * (value - self.centre),
            factor=priors.factor - np.outer(moved, self.along),
            families=[STANDARD if k == j else own for k, own in enumerate(priors.families)],
        )
        try:
            posterior = Posterior(model, held)
        except InputError:  # no start was found at which every trial is possible
            posterior = None
        if not (posterior and posterior.found_mode):
            return np.full(_SAMPLES, np.nan), 0.0
        group, log_weights = posterior.weighted(_SAMPLES, seed=0)
        return log_weights, float(self._log_pivot(np.array([value]), group)[0])

    def _log_pivot(self, at: Floats, group: Floats) -> Floats:
        """The log prior density of each value given the rest of g, averaged over its draws."""
        rest = self.centre + np.delete(group, self.pivot, 1) @ np.delete(self.along, self.pivot)
        own = self.along[self.pivot]
        heights = self.priors.families[self.pivot].log_density((at[:, None] - rest) / own)
        return logsumexp(heights, axis=1) - math.log(len(group) * abs(own))


def _in_terms_of_g(
    expression: Expression, model: Model, prior: xr.Dataset, priors: Priors
) -> Callable[[Floats], Floats]:
    """The expression as a function of g, which is [draw, element]."""
    ends = np.cumsum([len(own.fixed.labels) for own in model.regressions.values()])[:-1]

    def values(group: Floats) -> Floats:
        draws = prior.isel(draw=np.zeros(len(group), np.int64))
        parts = np.split((priors.mean + group @ priors.factor.T)[None], ends, axis=2)
        fixed = {n: (draws[n].dims, own) for n, own in zip(model.regressions, parts, strict=True)}
        return expression.values(draws.assign(fixed)).ravel()

    return values


def _plane(function: Callable[[Floats], Floats], size: int) -> Floats | None:
    """The coefficients of 1 and g in a linear function that has this one's sign, if there is one.

    Two thresholds are equal just where their logs are, though their difference is not linear.
    """
    points = np.random.default_rng(0).standard_normal((8 * size + 200, size))
    values, design = function(points), np.column_stack([np.ones(len(points)), points])
    finite = np.isfinite(values)
    design, points, values = design[finite], points[finite], values[finite]
    if len(values) <= 2 * size or not np.ptp(values):
        return None
    line = np.linalg.lstsq(design, values)[0]
    if np.abs(design @ line - values).max() > 1e-9 * np.abs(values).max():
        low, high = points[values < 0], points[values > 0]
        if not (len(low) and len(high)):
            return None
        low, high = (np.resize(own, (2 * size + 20, size)) for own in (low, high))
        for _ in range(_HALVINGS):
            above = function(middle := (low + high) / 2)[:, None] > 0
            low, high = np.where(above, low, middle), np.where(above, middle, high)
        _, sizes, axes = np.linalg.svd(np.column_stack([np.ones(len(low)), low]))
        line = axes[-1] * np.sign(np.sign(values) @ design @ axes[-1])
        if sizes[-1] > 1e-8 * sizes[0] or (np.sign(design @ line) != np.sign(values)).any():
            return None
    return np.where(np.abs(line) > 1e-8 * np.abs(line[1:]).max(), line, 0.0)
