import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from effortful import InputError
from effortful.learning import Learner, Task, simulate, trajectory, value


def first_change(learner, threshold):
    return trajectory(learner, Task(trials=2), threshold)["weight"].diff().iloc[1]


def euler_trials(learner, z, runs, step, rng):
    """Eq. 1 as written, for y = +1: each run's summed input and whether it was correct."""
    total, summed, going = np.zeros(runs), np.zeros(runs), np.arange(runs)
    while going.size:
        x = rng.normal(learner.signal * step, learner.input_noise * np.sqrt(step), going.size)
        total[going] += learner.weight * x + rng.normal(
            0, learner.output_noise * np.sqrt(step), going.size
        )
        summed[going] += x
        going = going[np.abs(total[going]) < z]
    return summed, total > 0


def test_the_exact_network_matches_small_euler_steps():
    learner = Learner(1.0, 1.0, 1.0, 0.8, 1.0)
    summed, correct = euler_trials(learner, 0.8, 20_000, 1e-4, np.random.default_rng(0))
    runs = simulate(learner, Task(trials=2), 0.8, runs=200_000, seed=0)
    exact, stepped = runs.query("trial == 2")["weight"] - 0.8, summed * ~correct
    for power in (1, 2):
        assert (
            abs((exact**power).mean() - (stepped**power).mean())
            < 4 * (stepped**power).std() / 20_000**0.5
        )


@pytest.mark.parametrize("rule", ["errors", "hinge"])
@pytest.mark.parametrize("z", [0.6, 1.2])
@pytest.mark.parametrize("weight", [0, 0.3, 1.2, 5])  # ρ from 0 to 0.96
def test_the_networks_mean_is_the_mean_dynamics(rule, z, weight):
    learner = Learner(1.0, 1.0, 1.0, weight, 1.0, rule)
    runs = simulate(learner, Task(trials=2), z, runs=200_000, seed=1)
    first, means = runs.query("trial == 1"), trajectory(learner, Task(trials=1), z).iloc[0]
    for sample, mean in (
        (runs.query("trial == 2")["weight"] - weight, first_change(learner, z)),
        (1 - first["response"], means["error_rate"]),
        (first["decision_time"], means["decision_time"]),
    ):
        assert abs(sample.mean() - mean) < 4 * sample.sem()


def test_whole_runs_follow_the_mean_course():
    learner, thresholds = Learner(learning_rate=0.002), np.linspace(1.3, 0.9, 200)
    runs = simulate(learner, Task(), thresholds, runs=4000, seed=1)
    course = trajectory(learner, Task(), thresholds)
    assert_allclose(runs.groupby("trial")["weight"].mean(), course["weight"], rtol=0.005)
    assert runs.equals(simulate(learner, Task(), thresholds, runs=4000, seed=1))


def test_the_course_in_time_solves_the_corrected_eq_6():
    a, ci, co, rate, z, q, discount = 1.0, 0.8, 1.1, 0.02, 1.2, 0.3, 0.99
    cap, c = a**2 / ci**2, co**2 / ci**2

    def slopes(seconds, state):
        snr, _, _ = state
        scaled = z / (a * np.sqrt(c * snr / (cap - snr)))
        errors, time = 1 / (1 + np.exp(2 * scaled * snr)), scaled * np.tanh(scaled * snr)
        length = time + (1 - errors) * 1.5 + errors * 4.3
        bracket = time - np.log(1 / errors - 1) / (2 * cap * (1 - snr / cap))
        growth = 2 * np.sqrt(snr * cap / c) * (1 - snr / cap) ** 2.5 * errors / length * bracket
        return rate * a * growth, 1 / length, discount**seconds * (1 - errors - q * errors) / length

    learner, task = Learner(a, ci, co, 0.1, rate), Task(error_rsi=4.0, duration=600)
    course = trajectory(learner, task, z)
    solved = solve_ivp(
        slopes, (0, 600), [course["snr"][0], 0, 0], t_eval=course["time"], rtol=1e-11, atol=1e-13
    )
    assert_allclose(course["snr"], solved.y[0], rtol=1e-7)
    assert_allclose(course["trial"] - 1, solved.y[1], atol=1e-6)
    assert value(learner, task, z, discount) == pytest.approx(solved.y[2, -1], rel=1e-7)


def test_value_is_the_discounted_sum_of_eq_10_less_the_cost():
    task = Task(trials=50, error_penalty=0.4, control_cost=0.02)
    course = trajectory(Learner(), task, 0.7)
    rate = (1 - 1.4 * course["error_rate"]) / (course["decision_time"] + 1.5) - 0.02 * 0.7**2
    assert value(Learner(), task, 0.7, 0.9) == pytest.approx(rate @ 0.9 ** np.arange(50), rel=1e-12)


def test_zero_drift_zero_threshold_and_huge_snr():
    still = trajectory(Learner(signal=0, input_noise=0, output_noise=2), Task(), 1.0)
    assert_allclose(still[["error_rate", "decision_time", "weight"]], [[0.5, 0.25, 0.35]] * 200)
    assert_allclose(trajectory(Learner(), Task(), 0)["reward_rate"], 0.35 / 1.5)
    assert simulate(Learner(), Task(), 0, seed=0)["rt"].eq(0.3).all()
    expert = Learner(signal=1e6, input_noise=0, weight=1)
    assert_allclose(
        trajectory(expert, Task(), 1.0)[["error_rate", "decision_time"]], [[0, 1e-6]] * 200
    )
    assert simulate(expert, Task(), 1.0, seed=0)["decision_time"].mean() == pytest.approx(
        1e-6, rel=1e-3
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Learner(output_noise=0), "output_noise must be between"),
        (lambda: Learner(learning_rate=-1), "learning_rate must be"),
        (lambda: Learner(weight=np.nan), "weight must be"),
        (lambda: Learner(rule="hing"), "Did you mean 'hinge'"),
        (lambda: Task(trials=0), "whole number"),
        (lambda: Task(rsi=0, t0=0), "must be positive"),
        (lambda: value(Learner(), Task(), 1, discount=1.1), "discount must be"),
        (lambda: value(Learner(weight=[1, 2]), Task(), [1, 2, 3]), "do not broadcast"),
        (lambda: trajectory(Learner(), Task(), [1, 2]), "one for each trial"),
        (lambda: trajectory(Learner(weight=[1, 2]), Task(), 1), "one learner"),
        (lambda: simulate(Learner(), Task(duration=60), 1), "horizon in trials"),
    ],
)
def test_impossible_settings_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
