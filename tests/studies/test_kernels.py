from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, nnls

import effortful as ef
from effortful.studies.complexity.kernels import Regression, measures, time_scales
from effortful.studies.complexity.series import prepare
from effortful.studies.complexity.simplex import best_weights
from effortful.trials.inferences import read_inferences

WORLD = ef.changepoint.Environment(0.1, 0.8, mean=50, spread=10)


def played(respond, trials=1500, seed=0, world=WORLD, noise=0.0):
    """One simulated person, whose answers are ``respond`` of the centred outcomes."""
    sample = world.sample(trials, seed).rename(columns={"observation": "outcome"})
    answers = respond(sample["outcome"].to_numpy() - world.mean, sample["change"].to_numpy())
    answers = np.random.default_rng(seed + 1).normal(world.mean + answers, noise)
    stated = {"prior_mean": world.mean, "prior_sd": world.spread}
    frame = sample.assign(response=answers, participant="p", **stated)
    return prepare(read_inferences(frame, response_made="after")).series[0]


def fixed(weights):
    return lambda x, _: np.convolve(x, weights)[: len(x)]


def own_kernels(regression):
    return regression.kernels(regression.responses[None])[:, 0]


@pytest.mark.parametrize("seed", range(40))
def test_solver_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    size, rows = rng.integers(2, 22), rng.integers(3, 60)
    design = rng.normal(size=(rows, 1)) + 10 ** rng.uniform(-3, 1) * rng.normal(size=(rows, size))
    design[:, -1] = design[:, 0] if seed % 4 == 0 else 0
    y = design @ rng.dirichlet(np.full(size, 0.3)) + (seed % 3) * 0.1 * rng.normal(size=rows)
    misses = design - y[:, None]
    u = nnls(np.vstack([misses, np.ones(size)]), np.eye(rows + 1)[-1], maxiter=10_000)[0]
    for start in (np.eye(size)[0], rng.dirichlet(np.ones(size))):
        weights = best_weights((misses.T @ misses)[None], start)[0]
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1, abs=1e-14)
        least = np.sum((misses @ u / u.sum()) ** 2)
        assert np.sum((misses @ weights) ** 2) <= least + 1e-11 * np.mean(misses**2) * rows
        if rows > size and seed % 4:
            assert_allclose(weights, u / u.sum(), atol=1e-6)


def test_solver_matches_a_general_constrained_optimiser():
    rng = np.random.default_rng(0)
    design, y = rng.normal(size=(40, 16)), rng.normal(size=40)
    found = minimize(
        lambda w: np.sum((design @ w - y) ** 2),
        np.full(16, 1 / 16),
        method="SLSQP",
        bounds=[(0, 1)] * 16,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-13,
    )
    misses = design - y[:, None]
    assert_allclose(best_weights((misses.T @ misses)[None], np.eye(16)[0])[0], found.x, atol=1e-6)


def test_a_known_kernel_is_recovered_at_every_lag():
    weights = [0.4, 0.2, 0.0, 0.15]
    kernels = own_kernels(Regression.of(played(fixed(weights)), 15))
    assert_allclose(kernels, np.tile([*weights, *[0] * 11, 0.25], (15, 1)), atol=1e-9)
    assert_allclose(measures(kernels, 0.8), [0, 2, 0], atol=1e-9)


def test_a_responder_who_restarts_at_each_change_is_recovered():
    def run_mean(x, change):
        return pd.Series(x).groupby(change.cumsum()).expanding().mean().to_numpy()

    kernels = own_kernels(Regression.of(played(run_mean, 4000), 10, "last"))
    assert_allclose(kernels[:, :10], np.tri(10) / np.arange(1, 11)[:, None], atol=1e-9)
    scales = np.ceil(0.8 * np.arange(1, 11))
    reset = 1 - np.mean(1 / np.arange(2, 11))
    assert_allclose(measures(kernels, 0.8), [scales.var(ddof=1), 8, reset])


def test_time_scales():
    kernels = np.array([[1, 0, 0, 0], [0.1, 0.1, 0.1, 0.7], [0.4, 0.4, 0.2, 0], [0, 0, 0, 1]])
    assert time_scales(kernels, 0.8).tolist() == [1, 3, 2, 0]


@pytest.mark.parametrize("lags", ["each", "last"])
def test_trials_at_each_lag_match_a_plain_loop(lags):
    series = played(fixed([1.0]), 600, world=replace(WORLD, volatility=0.3))
    places, responses = np.arange(600) % 200, series.responses.copy()
    responses[::7] = np.nan
    series = replace(
        series, places=places, responses=responses, changes=series.changes | (places == 0)
    )
    regression = Regression.of(series, 5, lags)
    for pool, rows in zip(regression.lags, regression.rows, strict=True):
        expected = {
            t
            for t in range(600)
            for lag in pool
            if places[t] >= 4 and t % 7 and series.changes[t - lag]
            if lags == "each" or not series.changes[t - lag + 1 : t + 1].any()
        }
        assert regression.steps[rows].tolist() == sorted(expected)


def test_lags_with_too_few_trials_are_pooled():
    series = played(fixed([0.5, 0.3]), 200)
    regression = Regression.of(replace(series, changes=np.arange(200) % 30 == 0), 15)
    assert regression.lags == [range(lag, lag + 3) for lag in range(0, 15, 3)]  # 6 trials a lag
    assert_allclose(own_kernels(regression)[:, :2], np.tile([0.5, 0.3], (5, 1)), atol=1e-7)


def test_bootstrap_errors_match_the_spread_over_new_data():
    def fit(seed):
        regression = Regression.of(played(fixed([0.4, 0.2, 0.2]), seed=2 * seed, noise=3), 3)
        kernels = own_kernels(regression)
        resampled = regression.bootstrap(kernels, 100, np.random.default_rng(seed))
        return kernels[:, 0], resampled[..., 0].std(axis=1)

    estimates, errors = np.moveaxis([fit(seed) for seed in range(50)], 1, 0)
    assert errors.mean() == pytest.approx(estimates.std(axis=0, ddof=1).mean(), rel=0.2)


def test_the_floor_is_what_noise_alone_gives_a_fixed_kernel():
    observed, floors = [], []
    for seed in range(60):
        series = played(fixed(0.3 * 0.7 ** np.arange(15)), 360, 2 * seed, noise=3)
        regression = Regression.of(series, 15)
        kernels = own_kernels(regression)
        observed.append(measures(kernels, 0.8))
        floor = regression.floor(kernels, 40, np.random.default_rng(seed))
        floors.append(measures(floor, 0.8).mean(axis=1))
    excess = np.array(observed) - floors
    assert np.mean(observed, axis=0)[0] > 1  # though the responder never adapts
    assert (abs(excess.mean(axis=0)) < 3 * excess.std(axis=0) / np.sqrt(60)).all()
