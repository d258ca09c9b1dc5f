"""Each participant's marginal likelihood: that of their trials, had they been anyone at all.

Their own effects b are integrated out under each draw of the population, by importance sampling:

    p(y | β, Σ) = ∫ p(y | β, b)·Normal(b; 0, Σ) db

The proposal starts from the Gaussian that a quadratic summary of their likelihood gives. It is
moved and stretched to fit a first round of samples, and has the tails of Student's t.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import fdtri, gammaln, softmax

from effortful._jit import Floats
from effortful.fitting.checking.pointwise import flat_draws, level_offsets, shared_slots
from effortful.fitting.checking.population import covariance_factor
from effortful.fitting.regression.model import Model
from effortful.fitting.results.labels import population_of
from effortful.fitting.sampling.layout import Layout
from effortful.fitting.sampling.likelihood import Surface, order_of, surface_of
from effortful.fitting.sampling.quadratic import curvature

_SHELLS = 3  # Each draw has two sets of samples, with an opposite pair in each shell of equal mass.
_FIRST_ROUND = 80  # draws
_FREEDOM = 7.0


class Marginal(NamedTuple):
    #: [participant, draw]. Its exponential is unbiased.
    log_likelihood: Floats
    #: For each participant, the relative variance that sampling adds to that exponential.
    noise: Floats


class _Proposal(NamedTuple):
    """For the deviates of each participant's Gaussian: a centre, and a Cholesky factor."""

    centre: Floats
    factor: Floats


def marginal_likelihoods(
    model: Model, draws: xr.Dataset, rng: np.random.Generator, advance: Callable[[float], None]
) -> Marginal:
    """Under one chain of draws. The levels of other grouping factors keep their effects."""
    people, count = _People(model, draws), draws.sizes["draw"]
    size, effects = len(model.participants), len(model.people.effects)
    if not effects:
        values = [people.surface(draw)(people.shared(draw).T)[0] for draw in range(count)]
        return Marginal(np.transpose(values), np.zeros(size))

    plain = _Proposal(np.zeros((size, effects, 1)), np.tile(np.eye(effects), (size, 1, 1)))
    trial_round = [people.sample(draw % count, plain, rng) for draw in range(_FIRST_ROUND)]
    proposal = _fitted(
        *(np.concatenate(part, axis=-1) for part in list(zip(*trial_round, strict=True))[1:])
    )
    means, noise = np.empty((size, count)), np.zeros(size)
    for draw in range(count):
        weights = people.sample(draw, proposal, rng)[0]
        first, second = np.logaddexp.reduce(weights.reshape(size, 2, -1), axis=2).T
        means[:, draw] = np.logaddexp(first, second) - math.log(4 * _SHELLS)
        with np.errstate(invalid="ignore"):  # where every sample is impossible
            noise += np.tanh((first - second) / 2) ** 2 / count
        advance(draw / count)
    return Marginal(means, noise)


def _fitted(deviates: Floats, log_weights: Floats) -> _Proposal:
    """Weighted moments, drawn toward those of a unit Gaussian where few samples carry weight."""
    weights, effects = softmax(np.maximum(log_weights, -1e300), axis=1)[:, None], deviates.shape[1]
    trust = 1 / (1 + 3 * effects * (weights**2).sum(axis=2, keepdims=True))
    centre = trust * (weights * deviates).sum(axis=2, keepdims=True)
    scatter = (weights * (deviates - centre)) @ (deviates - centre).mT
    return _Proposal(centre, np.linalg.cholesky(trust * scatter + (1 - trust) * np.eye(effects)))


class _People:
    """Everyone's likelihood under any draw, and a quadratic summary of it in their slots."""

    def __init__(self, model: Model, draws: xr.Dataset) -> None:
        self._layout, self._draws = Layout(model), flat_draws(draws)
        self._packed, people = self._layout.pack(), model.people
        self._rows = order_of(self._packed.trials)[0]
        if not people.effects:
            return
        self._loading = self._layout.own_loadings()
        self._factors = covariance_factor(people, *population_of(people, draws))[0]
        own = np.concatenate([self._draws[people.deviations(n)] for n in people.parameters], axis=2)
        slots = shared_slots(self._layout, self._draws, slice(None))
        slots += self._loading @ own.transpose(1, 2, 0)
        self._centre = slots.mean(axis=2, keepdims=True)
        scatter = (slots - self._centre) @ (slots - self._centre).mT / slots.shape[2]
        scatter += np.eye(slots.shape[1]) * (1e-10 + 1e-6 * scatter)
        means = {name: values.mean(axis=0, keepdims=True) for name, values in self._draws.items()}
        summary = curvature(
            self._centre[..., 0].T, np.linalg.cholesky(scatter), math.sqrt(3), self._surface(means)
        )
        self._gradient, self._hessian = map(np.nan_to_num, summary)

    def shared(self, draw: int) -> Floats:
        """[participant, slot], with no effects of their own."""
        return shared_slots(self._layout, self._one(draw), slice(None))[..., 0]

    def surface(self, draw: int) -> Surface:
        return self._surface(self._one(draw))

    def sample(
        self, draw: int, proposal: _Proposal, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """Log weights as [participant, sample], the deviates, and weights against the summary."""
        loading, away = (
            self._loading @ self._factors[draw],
            self.shared(draw)[..., None] - self._centre,
        )
        people, _, effects = loading.shape
        root = np.linalg.inv(
            np.linalg.cholesky(loading.mT @ self._hessian @ loading + np.eye(effects))
        )
        mean = root @ loading.mT @ (self._gradient - self._hessian @ away)

        t = _draw_t(people, effects, rng)
        deviates = proposal.centre + proposal.factor @ t
        standard = root.mT @ (mean + deviates)
        away = away + loading @ standard
        surface = self.surface(draw)
        heights = np.transpose([surface(slots)[0] for slots in (self._centre + away).T])
        heights = np.where(np.isnan(heights), -np.inf, heights) - _log_t(t)
        scale = np.log(np.diagonal(root, 0, 1, 2) * np.diagonal(proposal.factor, 0, 1, 2)).sum(1)
        weights = heights - (standard**2).sum(axis=1) / 2 + scale[:, None]
        summary = ((self._gradient - self._hessian @ away / 2) * away).sum(axis=1)
        return weights, deviates, heights - summary - (deviates**2).sum(axis=1) / 2

    def _one(self, draw: int) -> dict[str, Floats]:
        return {name: values[draw : draw + 1] for name, values in self._draws.items()}

    def _surface(self, draw: dict[str, Floats]) -> Surface:
        if not self._packed.terms:
            return surface_of(self._packed.trials)
        offsets = level_offsets(self._packed, draw, 1)[:, 0, self._rows]
        return surface_of(self._packed.trials, offsets)


def _draw_t(people: int, effects: int, rng: np.random.Generator) -> Floats:
    """[participant, effect, sample]. A squared length over ``effects`` has Fisher's F."""
    shares = (np.arange(_SHELLS) + rng.random((people, 1, 2, _SHELLS))) / _SHELLS
    lengths = np.sqrt(effects * fdtri(effects, _FREEDOM, shares))
    t = rng.standard_normal((people, effects, 2, _SHELLS))
    t *= lengths / np.linalg.norm(t, axis=1, keepdims=True)
    return np.concatenate([t, -t], axis=3).reshape(people, effects, -1)


def _log_t(t: Floats) -> Floats:
    """The log density of Student's t along the second axis, over the height of a unit Gaussian."""
    half = (_FREEDOM + t.shape[1]) / 2
    height = gammaln(half) - gammaln(_FREEDOM / 2) - t.shape[1] / 2 * math.log(_FREEDOM / 2)
    return height - half * np.log1p((t**2).sum(axis=1) / _FREEDOM)
