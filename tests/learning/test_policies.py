from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar

from effortful import learning
from effortful.learning import Learner, Task, optimal_threshold, planning, trajectory, value


def random_setting(seed):
    rng = np.random.default_rng(seed)
    signal, input_noise, output_noise, weight, rate = 10 ** rng.uniform(
        [-1, -2, -0.5, -2, -3.5], [1, 0.3, 0.5, 0.5, -1]
    )
    learner = Learner(
        signal, input_noise, output_noise, weight, rate, ("errors", "hinge")[seed % 2]
    )
    task = Task(
        int(rng.integers(2, 80)),
        rng.uniform(0.2, 3),
        0.3,
        rng.uniform(0, 1.5),
        rng.uniform(0.2, 5),
        0.01 * (seed % 3 == 0),
    )
    return learner, task, rng.choice([0.9, 1.0])


def worth(learner, task, thresholds, discount=1.0):
    return trajectory(learner, task, thresholds)["reward_rate"] @ discount ** np.arange(task.trials)


@pytest.mark.parametrize("seed", range(60))
def test_no_other_constant_threshold_is_worth_more(seed):
    learner, task, discount = random_setting(seed)
    task = replace(task, duration=60) if seed % 5 == 0 else task
    longest = np.hypot(learner.weight * learner.input_noise, learner.output_noise) * 1000**0.5
    others = np.concatenate([[0, 1, 1 - 1e-12], np.geomspace(1e-4, longest, 20_000)])
    best = value(learner, task, optimal_threshold(learner, task, discount), discount)
    assert best >= value(learner, task, others, discount).max() - 1e-10


def test_the_higher_of_two_peaks_is_found():
    """A beginner does best by guessing, until learning is fast enough to repay long decisions."""
    learner = Learner(weight=0.02, learning_rate=np.linspace(0.005, 0.03, 40))
    grid = np.linspace(0, 4, 4001)
    values = value(learner, Task(), grid[:, None])
    peaks = ((values[1:-1] > values[:-2]) & (values[1:-1] > values[2:])).sum(axis=0)
    best = optimal_threshold(learner, Task())
    assert peaks.max() == 2
    assert best.min() < 0.1 < 0.5 < best.max()
    assert_allclose(best, grid[values.argmax(axis=0)], atol=1e-3)


def test_the_optimum_is_precise_and_broadcasts():
    weights, discounts = np.array([[0.2], [0.8]]), np.array([0, 0.95, 1])
    table = optimal_threshold(Learner(weight=weights), Task(), discounts)
    assert isinstance(optimal_threshold(Learner(), Task()), float)
    for (i, j), found in np.ndenumerate(table):
        learner = Learner(weight=weights[i, 0])
        brent = minimize_scalar(
            lambda z, *a: -value(a[0], Task(), z, a[1]),
            (0.5, 0.6),
            args=(learner, discounts[j]),
            tol=1e-10,
        )
        assert found == pytest.approx(brent.x, abs=1e-6)


def test_greedy_lies_on_the_optimal_performance_curve():
    learner, task = Learner(weight=0.1, learning_rate=1.0), Task(error_penalty=0)
    course = trajectory(learner, task, learning.greedy_thresholds(learner, task))
    assert np.ptp(course["error_rate"]) > 0.3
    assert_allclose(
        course["decision_time"] / 1.5,
        learning.optimal_performance_curve(course["error_rate"]),
        rtol=1e-6,
    )
    assert_allclose(learning.optimal_performance_curve([0, 0.5]), 0)


@pytest.mark.parametrize("seed", range(12))
def test_more_freedom_is_never_worth_less(seed):
    values = learning.compare_policies(*random_setting(seed))["value"]
    assert values["bellman"] >= values.max() - 1e-7
    assert values["sophisticated_greedy"] >= values["greedy"] - 1e-7


def test_plans_match_direct_optimisation(monkeypatch):
    learner, task = Learner(learning_rate=0.05), Task(trials=12)
    options = {"method": "BFGS", "jac": "3-point", "tol": 1e-10}
    direct = minimize(lambda z: -worth(learner, task, z, 0.95), np.full(12, 0.6), **options)
    bellman = learning.bellman_thresholds(learner, task, 0.95)
    assert_allclose(bellman, direct.x, atol=1e-5)

    def then_greedy(first):
        later = replace(learner, weight=trajectory(learner, task, first)["weight"][1])
        return np.append(first, learning.greedy_thresholds(later, Task(trials=11)))

    first = minimize_scalar(
        lambda z: -worth(learner, task, then_greedy(z)), (0.3, 0.6, 2), tol=1e-7
    ).x
    assert_allclose(learning.sophisticated_thresholds(learner, task), then_greedy(first), atol=1e-4)
    monkeypatch.setattr(planning, "NODES", 4 * planning.NODES)
    assert_allclose(learning.bellman_thresholds(learner, task, 0.95), bellman, atol=1e-5)


@pytest.mark.parametrize(
    "learner",
    [
        Learner(learning_rate=0),
        Learner(signal=0, input_noise=0),
        Learner(signal=1e5, input_noise=1e-3),
    ],
)
def test_with_nothing_to_learn_all_policies_agree(learner):
    courses = learning.policy_trajectories(learner, Task(trials=30))
    assert np.isfinite(courses.drop(columns="policy")).all(axis=None)
    assert_allclose(courses["threshold"], optimal_threshold(learner, Task(), 0), atol=1e-6)


def test_with_no_drift_the_best_answer_is_at_once_or_as_late_as_allowed():
    learner = Learner(signal=0, input_noise=0)
    assert optimal_threshold(learner, Task()) == 0
    assert optimal_threshold(learner, Task(error_penalty=2, longest_decision=100)) == pytest.approx(
        10
    )


@pytest.mark.parametrize(
    "horizon", [{"trials": 1}, {"trials": 40}, {"duration": 5}, {"duration": 300}]
)
@pytest.mark.parametrize("discount", [0, 0.5, 0.99, 1])
def test_with_nothing_to_learn_every_policy_is_greedy(horizon, discount):
    learner = Learner(learning_rate=0)
    table = learning.compare_policies(learner, Task(**horizon), discount)
    greedy = optimal_threshold(learner, Task(), 0)
    assert_allclose(table[["first_threshold", "last_threshold"]], greedy, atol=1e-5)


def test_a_discount_in_time_is_for_each_second():
    learner, rate = Learner(learning_rate=0), np.log(0.9)
    reward = value(learner, Task(trials=1), 0.6)
    expected = reward * np.expm1(rate * 30) / rate
    assert value(learner, Task(duration=30), 0.6, 0.9) == pytest.approx(expected, rel=1e-6)


def test_the_command_gives_both_rules_where_they_differ(run, tmp_path):
    hinge = optimal_threshold(Learner(rule="hinge"), Task(trials=60))
    printed = run("policy", "--trials", 60, "--out", tmp_path / "low")[1]
    assert f"With --rule hinge, EVCL's threshold is {hinge:.2f}" in printed
    printed = run("policy", "--trials", 20, "--rsi", 30, "--out", tmp_path / "high")[1]
    assert "depends on the learning rule" not in printed
