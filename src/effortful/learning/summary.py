"""The four policies side by side."""

from dataclasses import replace

import numpy as np
import pandas as pd

from effortful.learning.dynamics import trajectory, value
from effortful.learning.planning import bellman_thresholds, sophisticated_thresholds
from effortful.learning.policies import greedy_thresholds, optimal_threshold
from effortful.learning.setting import RULES, Learner, Task, single


def policy_trajectories(learner: Learner, task: Task, discount: float = 1.0) -> pd.DataFrame:
    """The ``trajectory`` under each policy, with a ``policy`` column.

    With a horizon in seconds there are two policies, and each holds its first threshold.
    """
    single(learner, task, "Comparing policies")
    held = optimal_threshold(learner, task, discount)
    if task.duration is None:
        plans = {
            "greedy": greedy_thresholds(learner, task),
            "sophisticated_greedy": sophisticated_thresholds(learner, task, discount),
            "evcl": held,
            "bellman": bellman_thresholds(learner, task, discount),
        }
    else:
        plans = {"greedy": optimal_threshold(learner, task, 0), "evcl": held}
    courses = {name: trajectory(learner, task, plan) for name, plan in plans.items()}
    return pd.concat(courses, names=["policy", None]).reset_index("policy").reset_index(drop=True)


def summarise_policies(
    courses: pd.DataFrame, learner: Learner, task: Task, discount: float
) -> pd.DataFrame:
    """``compare_policies``, from trajectories that are already computed."""
    by_policy = courses.groupby("policy", sort=False)
    first, last = by_policy.first(), by_policy.last()
    if task.duration is None:
        worth = courses["reward_rate"] * np.float64(discount) ** (courses["trial"] - 1)
        values = worth.groupby(courses["policy"]).sum()
    else:
        values = value(learner, task, first["threshold"], discount)
    table = {
        "first_threshold": first["threshold"],
        "last_threshold": last["threshold"],
        "first_decision_time": first["decision_time"],
        "last_drift": last["drift"],
        "seconds": last["time"],
    }
    return pd.DataFrame(table).assign(value=values)


def under_other_rule(learner: Learner, task: Task, discount: float) -> pd.DataFrame:
    """``compare_policies`` with the other learning rule. They differ at thresholds below 1."""
    other = RULES[learner.rule == RULES[0]]
    return compare_policies(replace(learner, rule=other), task, discount).assign(rule=other)


def compare_policies(learner: Learner, task: Task, discount: float = 1.0) -> pd.DataFrame:
    """A row for each policy: its thresholds, the drift that it ends with, and its ``value``.

    ``seconds`` is the time at which the last trial starts. A value over trials counts each trial
    once however long it takes, so a policy can gain value and still take longer.
    """
    return summarise_policies(policy_trajectories(learner, task, discount), learner, task, discount)
