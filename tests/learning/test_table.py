"""What a likelihood uses of the model, against the search and the network themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from effortful._kernel import DENSITY
from effortful._tracing.compiler import trace
from effortful._tracing.spline import Splines
from effortful.learning import Learner, Task, optimal_threshold, simulate
from effortful.learning.equations import mean_gradient
from effortful.learning.table import PolicyTable


def test_a_spline_is_exact_for_planes_and_never_overshoots():
    x, y = np.ix_(range(5), range(4))
    splines = Splines(np.array([2 * x - y + x * y, (x > 1) + 0 * y], dtype=float))
    a, b = np.random.default_rng(0).uniform(-1, 5, (2, 500))
    inside = np.clip(a, 0, 4), np.clip(b, 0, 3)
    assert_allclose(splines(0, a, b), 2 * inside[0] - inside[1] + inside[0] * inside[1], atol=1e-12)
    assert (np.diff(splines(1, np.sort(a), b)) > -1e-12).all()


@pytest.mark.parametrize(
    ("rule", "penalties", "t0_sd"), [("errors", (0.3, 1.5), 0.5), ("hinge", (0.3,), 0.0)]
)
def test_the_table_gives_the_thresholds_that_the_search_finds(rule, penalties, t0_sd):
    """Bar the few beside the jump from guessing to deliberating, which the table smooths."""
    rng, table = np.random.default_rng(0), PolicyTable(penalties, rule, rsi=0.9)
    signal, weight, rate, t0 = rng.lognormal(
        np.log([1, 0.3, 0.004, 0.3]), [0.4, 0.4, 0.8, t0_sd], (300, 4)
    ).T
    which, noise = rng.integers(len(penalties), size=300), np.hypot(0.1 * weight, 1)
    learner = Learner(signal, 0.1, 1.0, weight, rate, rule)
    greedy = table.greedy(signal * weight / noise, 0.9 + t0, which)
    for trials in (1, 20, 400):
        task = Task(trials, 0.9, t0, np.array(penalties)[which])
        assert_allclose(greedy * noise, optimal_threshold(learner, task, 0), rtol=1e-4)
        ratio = table.evcl_over_greedy(signal, 0.1, weight, rate, trials, 0.9 + t0, which)
        errors = abs(greedy * ratio * noise / optimal_threshold(learner, task) - 1)
        assert np.quantile(errors, 0.9) < 0.01
    assert_allclose(table.evcl_over_greedy(signal, 0.1, weight, 0.0, 200, 1.5, which), 1)


def test_the_table_has_its_own_gradient_when_traced():
    def log_evcl(weight, rate, delay):
        ratio = table.evcl_over_greedy(1.2, 0.1, weight, rate, 200, delay)
        return np.log(ratio * table.greedy(1.2 * weight, delay))

    table = PolicyTable()
    point = np.random.default_rng(0).lognormal(np.log([0.3, 0.004, 1.5]), 0.5, (200, 3)).T
    kernel = trace(log_evcl, {}, {"weight": 1, "rate": 1, "delay": 1}, {}).kernel()
    value, gradient = kernel.evaluate(DENSITY, 0.0, 0.0, list(point))
    assert_allclose(value, log_evcl(*point), atol=1e-11)
    for found, own, step in zip(gradient, point, 1e-7 * np.eye(3)[..., None], strict=True):
        slope = (log_evcl(*point * (1 + step)) - log_evcl(*point * (1 - step))) / 2e-7
        assert_allclose(found * own, slope, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(("rule", "z"), [("errors", 0.7), ("hinge", 0.7), ("hinge", 1.4)])
def test_the_networks_update_is_the_mean_gradient_plus_the_inputs_noise(rule, z):
    runs = simulate(Learner(1.2, 0.8, 1.0, 0.6, 1.0, rule), Task(trials=2), z, 40_000, seed=0)
    time, correct = runs[["decision_time", "response"]].to_numpy()[::2].T
    noise = np.hypot(0.8 * 0.6, 1)
    mean = mean_gradient((1.2, 0.8, 1.0), 0.6, time, z / noise, correct, rule)
    residual = (runs["weight"].to_numpy()[1::2] - 0.6 - mean) / (0.8 * np.sqrt(time) / noise)
    learns = (correct == 0) | (rule == "hinge" and z < 1)
    assert_allclose(residual[~learns], 0, atol=1e-6)
    assert abs(residual[learns].mean()) < 4 / np.sqrt(learns.sum())
    assert residual[learns].std() == pytest.approx(1, abs=0.03)
