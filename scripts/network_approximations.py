"""The error of the two approximations in the network's likelihood: its table, and its mean update.

python scripts/network_approximations.py
"""

import itertools

import numpy as np
import pandas as pd

from effortful.learning import Learner, Task, optimal_threshold, simulate, trajectory
from effortful.learning.equations import mean_gradient
from effortful.learning.setting import RULES
from effortful.learning.table import PolicyTable

PEOPLE, RUNS = 4000, 2000
PENALTIES = (0.0, 0.3, 0.8, 2.0)


def settings(wide, rng):
    """Signal, input noise, weight, rate and which penalty: the cohort's, or a wide range."""
    if not wide:
        weight, rate = rng.lognormal(np.log([0.3, 0.004]), [0.4, 0.8], (PEOPLE, 2)).T
        return rng.choice([0.5, 1, 1.5], PEOPLE), 0.1, weight, rate, 1
    ends = np.log([[0.25, 0.05, 1e-4], [4, 2, 0.03]])
    signal, weight, rate = np.exp(rng.uniform(*ends, (PEOPLE, 3))).T
    return signal, rng.uniform(0, 0.3, PEOPLE), weight, rate, rng.integers(4, size=PEOPLE)


def table_errors(rng):
    for rule, wide, trials in itertools.product(RULES, (False, True), (10, 200, 1000)):
        signal, input_noise, weight, rate, which = settings(wide, rng)
        t0, noise = rng.lognormal(np.log(0.3), 0.15, PEOPLE), np.hypot(input_noise * weight, 1)
        learner = Learner(signal, input_noise, 1.0, weight, rate, rule)
        task, table = (
            Task(trials, 1.2, t0, np.array(PENALTIES)[which]),
            PolicyTable(PENALTIES, rule),
        )
        greedy = noise * table.greedy(signal * weight / noise, 1.2 + t0, which)
        ratio = table.evcl_over_greedy(signal, input_noise, weight, rate, trials, 1.2 + t0, which)
        errors = 100 * abs(greedy * ratio / optimal_threshold(learner, task) - 1)
        yield {"rule": rule, "wide": wide, "trials": trials} | {
            "greedy, 95%": np.quantile(
                100 * abs(greedy / optimal_threshold(learner, task, 0) - 1), 0.95
            ),
            "EVCL, median": np.median(errors),
            "EVCL, 95%": np.quantile(errors, 0.95),
            "share over 10%": 100 * np.mean(errors > 10),
        }


def update_errors(rng):
    """The RMS error of the last weight, given the network's responses and ignoring them."""
    for (rule, z), input_noise in itertools.product(
        [("errors", 1.3), ("hinge", 0.8)], (0.1, 0.3, 1)
    ):
        learner = Learner(1.0, input_noise, 1.0, 0.3, 0.004, rule)
        runs = simulate(learner, Task(), z, RUNS, rng)
        true, times, correct = (
            runs[name].to_numpy().reshape(RUNS, -1).T
            for name in ("weight", "decision_time", "response")
        )
        weight, evidence = true[0], (1.0, input_noise, 1.0)
        for time, right in zip(times[:-1], correct[:-1], strict=True):
            bound = z / np.hypot(input_noise * weight, 1)
            weight = weight + 0.004 * mean_gradient(evidence, weight, time, bound, right, rule)
        mean_course = trajectory(learner, Task(), z)["weight"].iloc[-1]
        scale = 100 / np.mean(true[-1] - true[0])
        yield {"rule": rule, "input noise": input_noise} | {
            "bias": scale * np.mean(weight - true[-1]),
            "RMS": scale * np.sqrt(np.mean((weight - true[-1]) ** 2)),
            "RMS of Eq. 6": scale * np.sqrt(np.mean((mean_course - true[-1]) ** 2)),
        }


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    print("The table's error against optimal_threshold, in %")
    print(pd.DataFrame(table_errors(generator)).round(3).to_string(index=False))
    print("\nThe weight's error after 200 trials, in % of the mean gain")
    print(pd.DataFrame(update_errors(generator)).round(2).to_string(index=False))
