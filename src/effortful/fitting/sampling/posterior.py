"""Posterior draws of the effects, by NUTS or from the Laplace approximation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from effortful._jit import Floats
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.priors import Priors
from effortful.fitting.sampling import nuts
from effortful.fitting.sampling.approximation import Approximation
from effortful.fitting.sampling.coordinates import Summary, log_posterior, slots_at
from effortful.fitting.sampling.folding import unfold, with_copies
from effortful.fitting.sampling.hierarchy import Hierarchy
from effortful.fitting.sampling.layout import Layout
from effortful.fitting.sampling.levels import log_posterior_with_levels
from effortful.fitting.sampling.likelihood import surface_of
from effortful.fitting.sampling.mode import Search
from effortful.fitting.sampling.quadratic import log_marginal
from effortful.fitting.sampling.ridge_search import CURVED, RidgeSearch
from effortful.fitting.sampling.ridges import log_posterior_on_ridges


@dataclass(frozen=True)
class Draws:
    """Arrays led by [chain, draw], in the coordinates of ``Priors``."""

    group: Floats  # [..., coefficient]
    #: By grouping factor: the Cholesky factor of its effects' covariance, and [..., effect, level].
    factors: dict[str, Floats]
    effects: dict[str, Floats]
    statistics: dict[str, Any] = field(default_factory=dict)


class Posterior:
    """A model's posterior over positions, and the effects that each position stands for."""

    def __init__(self, model: Model, priors: Priors) -> None:
        search = Search(Layout(model), priors)
        self.approximation, self.folds = search.run()
        self.found_mode, self._priors, self._factors = (
            search.converged,
            search.priors,
            search.factors,
        )
        self._trials = search.trials
        own, self.centre = self.approximation, self.approximation.centre(search.spreads)
        self._spreads = list(
            map(_SplitNormal, search.spreads, own.hierarchies, own.summaries(search.spreads))
        )

        root = own.locate(self.centre).point.group_root[:, :, 0]
        shaped = own.hierarchy._replace(shapes=search.priors.shapes(root.T @ root))
        #: The same coordinates, but with each prior in place of its Gaussian stand-in.
        self.exact = replace(own, hierarchy=shaped)
        trials = with_copies(search.trials, self.folds)
        self._evaluate: Callable[..., tuple[float, Floats, Floats]] = log_posterior
        self._arguments: tuple[Any, ...] = trials, shaped, own.summary, self.folds
        if own.blocks:
            self._evaluate = log_posterior_with_levels
            self._arguments += own.blocks, own.coupling, search.factors.terms(trials)

    def follow_ridges(self, least: float = CURVED) -> bool:
        """Bend the coordinates for NUTS if participants' posteriors are curved, and say so."""
        own = self.approximation
        if own.blocks or len(own.hierarchy.spread_priors) < 2:
            return False
        surface, spreads, folded = surface_of(self._trials), self._spreads[0].mode, self.folds.owner
        try:
            with np.errstate(all="ignore"):
                search = RidgeSearch(
                    surface, own.hierarchy, self._priors, own.summary, spreads, folded
                )
                if not search.is_curved(least):
                    return False
                summary, ridges = search.run()
        except np.linalg.LinAlgError:  # the walk got lost, and straight coordinates are exact too
            return False
        self.exact = replace(self.exact, summary=summary, ridges=ridges)
        self._evaluate = log_posterior_on_ridges
        self._arguments = self._arguments[0], self.exact.hierarchy, summary, self.folds, ridges
        return True

    def log_density(self, position: Floats) -> tuple[float, Floats]:
        return self._evaluate(position, *self._arguments)[:2]

    def laplace(self, draws: int, seed: int, advance: Callable[[float], None]) -> Draws:
        """Independent draws from the approximation, as one chain.

        Under priors that are not Gaussian, they are resampled by importance.
        """
        rng = np.random.default_rng(seed)
        effects = partial(self._effects, self.approximation, self.folds.mass, rng)
        rows = np.empty((draws, len(effects(self.centre))))
        for draw in range(draws):
            rows[draw] = effects(self._approximate_draw(rng))
            advance(draw / draws)
        if self._priors.shaped:
            weights = softmax(self._priors.log_weights(rows[:, : len(self._priors.families)]))
            evenly = (np.arange(draws) + rng.random()) / draws * weights.sum()
            rows = rows[
                rng.permutation(np.searchsorted(weights.cumsum(), evenly).clip(max=draws - 1))
            ]
        return self._unpack(rows[None], {})

    def weighted(self, draws: int, seed: int) -> tuple[Floats, Floats]:
        """Draws of g from the approximation, and their log importance weights.

        Those estimate the marginal likelihood, up to a constant that the fixed effects' means and
        loadings do not change.
        """
        rng, group, weights = np.random.default_rng(seed), [], []
        volume = sum(spreads.log_volume for spreads in self._spreads)
        for _ in range(draws):
            noise = rng.standard_normal(len(self.centre))
            position = self._approximate_draw(rng, noise.copy())
            group.append(self.exact.locate(position).point.group.ravel())
            weights.append(self.log_density(position)[0] + noise @ noise / 2 + volume)
        return np.array(group), np.array(weights)

    def nuts(self, **settings: Any) -> Draws:
        """Exact draws. ``settings`` are those of ``nuts.sample``."""

        def expand(position: Floats) -> Floats:
            if not len(self.folds.mass):
                return self._effects(self.exact, self.folds.mass, None, position)
            # Seeded by the position's own digits, every draw of every chain picks modes afresh,
            # whichever thread runs it.
            rng = np.random.default_rng(position[:4].view(np.uint64))
            return self._effects(
                self.exact, self._evaluate(position, *self._arguments)[2], rng, position
            )

        return self._unpack(*nuts.sample(self.log_density, self.start, expand, **settings))

    def start(self, rng: np.random.Generator) -> Floats:
        """A draw from the approximation, pulled toward its centre if it is impossible."""
        position = self._approximate_draw(rng)
        for _ in range(30):
            if math.isfinite(self.log_density(position)[0]):
                break
            position = (position + self.centre) / 2
        return position

    def _approximate_draw(self, rng: np.random.Generator, noise: Floats | None = None) -> Floats:
        position = rng.standard_normal(len(self.centre)) if noise is None else noise
        for start, spreads in zip([0, *self._factors.starts], self._spreads, strict=False):
            spreads.draw(position[start : start + len(spreads.mode)], rng)
        return position

    def _effects(
        self, coordinates: Approximation, shares: Floats, rng: Any, position: Floats
    ) -> Floats:
        """One flat row of ``Draws``, with each folded participant put in one of their modes."""
        (point, effects, points), folds = coordinates.locate(position), self.folds
        if len(shares):
            slots = slots_at(point.group, point.person, coordinates.hierarchy)
            _, jumps = unfold(slots, coordinates.hierarchy, folds)
            edges = np.concatenate([[0.0], np.cumsum(shares)])
            picks = rng.uniform(edges[folds.first[:-1]], edges[folds.first[1:]])
            modes = np.searchsorted(edges, picks, side="right") - 1
            point.person[:, 0, folds.owner[modes]] += jumps[modes].T
        factors = [own.factor for own in (point, *points)]
        return np.concatenate([point.group, *factors, point.person, effects], axis=None)

    def _unpack(self, rows: Floats, statistics: dict[str, Any]) -> Draws:
        names = [PARTICIPANT, *(grouping.name for grouping in self._factors.groupings)]
        sizes = [own.person_loading.shape[1:] for own in self.approximation.hierarchies]
        shapes = [(len(self._priors.families),), *((size, size) for size, _ in sizes), *sizes]
        parts = np.split(rows, np.cumsum([math.prod(shape) for shape in shapes])[:-1], axis=2)
        group, *rest = (p.reshape(*rows.shape[:2], *s) for p, s in zip(parts, shapes, strict=True))
        factors, effects = (
            dict(zip(names, own, strict=False)) for own in (rest, rest[len(names) :])
        )
        return Draws(group, factors, effects, statistics)


class _SplitNormal:
    """The posterior of one factor's spreads: its principal axes, and its width to each side.

    A small spread's posterior is skewed. Each side's width is that of the Gaussian which has
    fallen as far at two standard deviations.
    """

    def __init__(self, mode: Floats, hierarchy: Hierarchy, summaries: list[Summary]) -> None:
        def marginal(step: Floats) -> tuple[float, Floats]:
            return log_marginal(mode + step, hierarchy, summaries)

        size = len(mode)
        slopes = [marginal(-step)[1] - marginal(step)[1] for step in 1e-3 * np.eye(size)]
        hessian = np.reshape(slopes, (size, size)) / 2e-3
        values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
        largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(size)] if size else 1.0
        axes = vectors * np.sign(largest) / np.sqrt(np.maximum(values, 0.25))
        top, _ = marginal(np.zeros(size))
        stretch = np.ones((2, size))
        for _ in range(2):
            for side, sign in enumerate((-2, 2)):
                falls = np.array([top - marginal(sign * a)[0] for a in (axes * stretch[side]).T])
                stretch[side] *= np.sqrt(2 / np.clip(np.nan_to_num(falls, nan=4.0), 1.0, 4.0))
        self.mode, self._axes, self._stretch = mode, axes, stretch
        self.log_volume = np.linalg.slogdet(axes)[1] + np.log(stretch.mean(axis=0)).sum()

    def draw(self, z: Floats, rng: np.random.Generator) -> None:
        """Turn standard normal deviates into a draw, in place."""
        left, right = self._stretch
        to_right = rng.random(len(z)) * (left + right) < right
        z[:] = self.mode + self._axes @ (np.abs(z) * np.where(to_right, right, -left))
