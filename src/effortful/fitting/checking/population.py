"""Populations that no fit has seen: drawn from the priors, or stated, and new levels from them.

Each is a data set with a posterior's variables, so whatever reads a posterior reads these.
"""

from collections.abc import Callable

import numpy as np
import xarray as xr

from effortful._jit import Floats
from effortful.errors import InputError
from effortful.fitting.regression.families import Prior
from effortful.fitting.regression.grouping import Grouping
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.priors import Population, build_priors
from effortful.fitting.results.labels import Variation, in_user_units, labelled, population_of
from effortful.fitting.sampling.posterior import Draws

_PRIOR_DRAWS, _MOST_VALUES = 8000, 20_000_000


def draw_prior(model: Model, count: int, rng: np.random.Generator) -> xr.Dataset:
    """Independent draws of everything from the priors, as one chain."""
    priors, factors = build_priors(model), {}
    effects: dict[str, Floats] = {}
    for name, grouping in model.groupings.items():
        factors[name] = _prior_factor(grouping, priors.populations[name], count, rng)
        noise = rng.standard_normal((1, count, len(grouping.effects), len(grouping.levels)))
        effects[name] = factors[name] @ noise
    return in_user_units(model, priors, Draws(_each(priors.families, count, rng), factors, effects))


def prior_sample(model: Model) -> xr.Dataset:
    """Enough draws from the priors for a density, and the same ones each time."""
    size = sum(len(own.effects) * len(own.levels) for own in model.groupings.values())
    count = int(np.clip(_MOST_VALUES // max(size, 1), 1000, _PRIOR_DRAWS))
    return draw_prior(model, count, np.random.default_rng(0))


def _each(families: list[Prior], count: int, rng: np.random.Generator) -> Floats:
    return np.reshape([prior.draw(rng, count) for prior in families], (-1, count)).T[None]


def _prior_factor(
    grouping: Grouping, population: Population, count: int, rng: np.random.Generator
) -> Floats:
    """Draws of a Cholesky factor.

    Under LKJ(η) in a block of K effects, the row with i entries before the diagonal is
    (z₁, ..., zᵢ, χ(2η + K - 1 - i)) scaled to unit length.
    """
    size, together = len(grouping.effects), grouping.blocks[:, None] == grouping.blocks
    factor = np.tril(together, -1) * rng.standard_normal((1, count, size, size))
    freedom = 2 * population.shape + np.triu(together, 1).sum(axis=1)
    factor += np.eye(size) * np.sqrt(rng.chisquare(freedom, (1, count, 1, size)))
    spreads = population.scale * _each(population.families, count, rng)
    return factor * (spreads / np.linalg.norm(factor, axis=-1))[..., None]


def draw_stated(
    model: Model, value: Callable[[str, str], float], rng: np.random.Generator
) -> xr.Dataset:
    """One draw, with the ``value`` of each parameter and term, and levels drawn from those."""

    def stated(terms: list[tuple[str, str]]) -> Floats:
        return np.array([[[value(*term) for term in terms]]])

    coefficients = stated(
        [(n, term) for n, r in model.regressions.items() for term in r.fixed.labels]
    )
    variations = {}
    for name, own in model.groupings.items():
        population = stated(own.spread_terms), stated(own.pair_terms)
        variations[name] = Variation(
            *population, _deviations(own, *population, len(own.levels), rng)
        )
    return labelled(model, coefficients, variations)


def with_new_levels(
    grouping: Grouping, draws: xr.Dataset, names: list[str], rng: np.random.Generator
) -> xr.Dataset:
    """The draws with more participants or other levels, who come from each draw's population."""
    if not (names and grouping.effects):
        return draws
    new = _deviations(grouping, *population_of(grouping, draws), len(names), rng)
    wider = draws.reindex({grouping.dimension: [*grouping.levels, *names]})
    for name in grouping.parameters:
        wider[grouping.deviations(name)][:, :, -len(names) :] = new[..., grouping.effects_of(name)]
    return wider


def _deviations(
    grouping: Grouping, spreads: Floats, correlations: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """[chain, draw, level, effect]."""
    noise = rng.standard_normal((*spreads.shape[:-1], count, spreads.shape[-1]))
    return noise @ covariance_factor(grouping, spreads, correlations).mT


def covariance_factor(grouping: Grouping, spreads: Floats, correlations: Floats) -> Floats:
    """The Cholesky factor of a population's covariance, as [chain, draw, effect, effect]."""
    *lead, size = spreads.shape
    matrix = np.tile(np.eye(size), (*lead, 1, 1))
    later, earlier = grouping.pairs.T
    matrix[..., later, earlier] = matrix[..., earlier, later] = correlations
    try:
        return spreads[..., None] * np.linalg.cholesky(matrix + 1e-12 * np.eye(size))
    except np.linalg.LinAlgError:
        raise InputError("No population has all of these correlations. Weaken some.") from None
