"""Integration kernels at each lag from a change-point, and the measures made from them.

A kernel holds the weights on the latest observations, newest first, and last the weight on the
prior mean. They lie in [0, 1] and sum to 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from effortful._jit import Floats, Integers
from effortful.errors import InputError
from effortful.studies.complexity.series import Series
from effortful.studies.complexity.simplex import best_weights

#: Count from each change-point whatever follows it, as the paper does, or from the last one only.
LAGS = ("each", "last")
MEASURES = ("adaptivity", "load", "reset")
_ROUNDING = 1e-7


def time_scales(kernels: Floats, level: float) -> Integers:
    """The fewest latest observations that hold ``level`` of all observations' weight, or 0."""
    held = np.cumsum(kernels[..., :-1], axis=-1)
    short = (held < (level - _ROUNDING) * held[..., -1:]).sum(axis=-1)
    return np.where(held[..., -1] > _ROUNDING, short + 1, 0)


def measures(kernels: Floats, level: float) -> Floats:
    """From kernels as [lag, ..., weight], the ``MEASURES`` along a new first axis.

    Adaptivity is the variance of the time scale over lags, and working-memory load its maximum.
    Reset is the weight on the newest observation at the first lag, less its mean at the others.
    """
    scales, newest = time_scales(kernels, level), kernels[..., 0]
    reset = newest[0] - newest[1:].mean(axis=0)
    return np.array([scales.var(axis=0, ddof=1), scales.max(axis=0), reset])


def _gram(design: Floats, responses: Floats) -> Floats:
    """DᵀD for each row of ``responses``, where D is the design less the responses."""
    cross = responses @ design - 0.5 * np.einsum("ij,ij->i", responses, responses)[:, None]
    return design.T @ design - cross[:, :, None] - cross[:, None, :]


def _fit(design: Floats, responses: Floats, start: Floats | None = None) -> Floats:
    newest = np.eye(1, design.shape[1])[0]
    return best_weights(_gram(design, responses), newest if start is None else start)


@dataclass(frozen=True)
class Regression:
    """The trials of one series that have a response and all their predictors, by lag.

    A kernel needs more trials than predictors, so a lag with fewer is pooled with those after it.
    """

    #: Their steps in the series, predictors and responses, centred on the prior mean.
    steps: Integers
    design: Floats
    responses: Floats
    #: The lags that share each kernel, and for each kernel, its rows and the change-points that
    #: they follow.
    lags: list[range]
    rows: list[Integers]
    origins: list[Integers]

    @classmethod
    def of(cls, series: Series, predictors: int, lags: str = "each") -> "Regression":
        padded = np.append(np.full(predictors - 1, np.nan), series.outcomes - series.world.mean)
        history = sliding_window_view(padded, predictors)[:, ::-1]
        whole = (series.places >= predictors - 1) & ~np.isnan(
            history.sum(axis=1) + series.responses
        )
        steps = np.flatnonzero(whole)
        changes = np.flatnonzero(series.changes)
        ends = np.flatnonzero(series.changes if lags == "last" else series.places == 0)
        ends = np.append(ends, len(whole))[np.searchsorted(ends, changes, side="right")]

        at = np.minimum(changes + np.arange(predictors)[:, None], ends)
        found = np.append(whole, False)[at] & (at < ends)
        pools = _pools([own[there] for own, there in zip(at, found, strict=True)], predictors + 1)
        if len(pools) < 2:
            raise InputError(_too_few(series, len(steps), len(set(at[found])), predictors))
        row_of, rows, origins = np.cumsum(whole) - 1, [], []
        for pool in pools:
            own, first = np.unique(at[pool][found[pool]], return_index=True)
            rows.append(row_of[own])
            origins.append(np.nonzero(found[pool])[1][first])
        design = np.column_stack([history[steps], np.zeros(len(steps))])
        return cls(steps, design, series.responses[steps] - series.world.mean, pools, rows, origins)

    def one_kernel(self, responses: Floats) -> Floats:
        """The best for all the trials, whatever their lag."""
        return _fit(self.design, responses[None])[0]

    @cached_property
    def fixed(self) -> Floats:
        return self.one_kernel(self.responses)

    def kernels(self, responses: Floats, start: Floats | None = None) -> Floats:
        """As [lag, responder, weight], for ``responses`` as [responder, row]."""
        return np.array([_fit(self.design[rows], responses[:, rows], start) for rows in self.rows])

    def bootstrap(self, kernels: Floats, samples: int, rng: np.random.Generator) -> Floats:
        """As [lag, sample, weight]. A sample redraws the change-points, the same for every lag."""
        used, size = np.unique(np.concatenate(self.origins)), self.design.shape[1]
        picks = rng.integers(len(used), size=(samples, len(used)))
        picks += len(used) * np.arange(samples)[:, None]
        counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        misses = self.design - self.responses[:, None]
        resampled = []
        for rows, origins, start in zip(self.rows, self.origins, kernels, strict=True):
            products = np.einsum("ij,ik->ijk", misses[rows], misses[rows]).reshape(len(rows), -1)
            grams = counts[:, np.searchsorted(used, origins)] @ products
            resampled.append(best_weights(grams.reshape(samples, size, size), start))
        return np.array(resampled)

    def floor(self, kernels: Floats, samples: int, rng: np.random.Generator) -> Floats:
        """As [lag, sample, weight], for a responder with the ``fixed`` kernel and this much noise.

        The noise is each lag's own residuals, enlarged for the weights that were fitted, with a
        random sign for each trial.
        """
        fixed = self.fixed
        signs = 2.0 * rng.integers(2, size=(len(self.steps), samples), dtype=np.int8) - 1
        simulated = []
        for rows, kernel in zip(self.rows, kernels, strict=True):
            design, fitted = self.design[rows], np.count_nonzero(kernel) - 1
            noise = (self.responses[rows] - design @ kernel) / np.sqrt(1 - fitted / len(rows))
            simulated.append(_fit(design, design @ fixed + signs[rows].T * noise, fixed))
        return np.array(simulated)


def _pools(steps: list[Integers], least: int) -> list[range]:
    """Runs of lags that each hold ``least`` distinct steps. Any lags left over are not used."""
    pools, first, held = [], 0, set()
    for lag, own in enumerate(steps):
        held.update(own.tolist())
        if len(held) >= least:
            pools.append(range(first, lag + 1))
            first, held = lag + 1, set()
    return pools


def _too_few(series: Series, trials: int, near: int, predictors: int) -> str:
    if not series.changes[series.places > 0].any():
        return "no change-points"
    need = f"two kernels with {predictors} predictors need {predictors + 1} each"
    if trials < 2 * (predictors + 1):
        return (
            f"too few trials: {trials} responses have seen {predictors} outcomes of their block, "
            f"and {need}"
        )
    return f"too few change-points: {near} responses come soon after one, and {need}"
