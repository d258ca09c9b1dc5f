"""The mean course of learning, trial by trial or in time, and what it earns."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from effortful._checks import within
from effortful._elementary import exp
from effortful._jit import Floats, jit
from effortful.learning.equations import MEANS, Setting, mean_trial, setting_at, trial_means
from effortful.learning.setting import WEIGHT, Learner, Task, schedule, single, tabulate


@jit()
def weight_paths(table: Floats, thresholds: Floats) -> Floats:
    """The weight with which each trial starts. ``thresholds`` is [row, trial]."""
    weights = np.empty(thresholds.shape)
    for i in range(len(table)):
        weights[i, 0] = table[i, WEIGHT]
    for block in range(0, len(table), 8):  # eight paths at once keep the processor busy
        for t in range(1, thresholds.shape[1]):
            for i in range(block, min(block + 8, len(table))):
                u = weights[i, t - 1]
                weights[i, t] = u + mean_trial(setting_at(table, i), u, thresholds[i, t - 1])[4]
    return weights


@jit()
def _values_over_trials(table: Floats, thresholds: Floats, trials: int) -> Floats:
    """Σ γ^t·R_t, for each row's thresholds. γ is the table's last column."""
    values, weights = np.zeros(thresholds.shape), np.empty(thresholds.shape[1])
    for i in range(len(table)):
        setting, worth, row, total = setting_at(table, i), 1.0, thresholds[i], values[i]
        weights[:] = table[i, WEIGHT]
        for _ in range(trials):
            for j in range(weights.size):
                _, _, _, reward, change = mean_trial(setting, weights[j], row[j])
                total[j] += worth * reward
                weights[j] += change
            worth *= table[i, -1]
            if worth < 1e-18:
                break
    return values


@jit(inline=True)
def _advance(
    setting: Setting, u: float, time: float, z: float, log_discount: float, step: float
) -> tuple[float, float, float]:
    """One Runge-Kutta step of Eq. 6 in time: the gain in weight, trials and discounted reward."""
    du, dn, gains = 0.0, 0.0, (0.0, 0.0, 0.0)
    for stage in range(4):
        ahead = step * (0.0 if stage == 0 else 1.0 if stage == 3 else 0.5)
        share = step / (6.0 if stage % 3 == 0 else 3.0)
        _, _, duration, reward, change = mean_trial(setting, u + ahead * du, z)
        earned = reward * exp(log_discount * (time + ahead))
        du, dn = change / duration, 1.0 / duration
        gains = (gains[0] + share * du, gains[1] + share * dn, gains[2] + share * earned)
    return gains


@jit()
def _course_in_time(table: Floats, thresholds: Floats, step: float, steps: int) -> Floats:
    """The weight, trials done and discounted reward after ``steps``: [quantity, row, column]."""
    state = np.zeros((3, *thresholds.shape))
    for i in range(len(table)):
        setting, log_discount = setting_at(table, i), math.log(table[i, -1])
        weights, trials, total, row = state[0, i], state[1, i], state[2, i], thresholds[i]
        weights[:] = table[i, WEIGHT]
        for k in range(steps):
            for j in range(row.size):
                du, dn, gain = _advance(setting, weights[j], k * step, row[j], log_discount, step)
                weights[j] += du
                trials[j] += dn
                total[j] += gain
    return state


def _time_steps(task: Task, duration: float, discount: float = 1.0) -> tuple[float, int]:
    """Steps no longer than the shortest trial, and short enough to follow the discount."""
    shortest = float(min(np.min(delay) for delay in task.delays))
    steps = math.ceil(duration * max(1 / shortest, -4 * math.log(discount)))
    return duration / steps, steps


def held_values(table: Floats, thresholds: Floats, task: Task) -> Floats:
    """The value of holding each of ``thresholds`` [row, column]. γ is the table's last column."""
    if task.duration is None:
        return _values_over_trials(table, thresholds, task.trials)
    myopic = table[:, -1] == 0  # in time, this is the limit in which only the present counts
    values = _values_over_trials(table, thresholds, 1)
    if not myopic.all():
        steps = _time_steps(task, task.duration, table[~myopic, -1].min())
        values[~myopic] = _course_in_time(table[~myopic], thresholds[~myopic], *steps)[2]
    return values


def value(learner: Learner, task: Task, threshold: ArrayLike, discount: ArrayLike = 1.0) -> Floats:
    """What holding one threshold for the whole horizon is worth (Eqs. 7 to 9). It broadcasts.

    That is the sum of each trial's reward rate, times ``discount`` to the number of trials before
    it. With a horizon in seconds, it is the integral over time, and the discount is for each
    second. One for each trial would then reward slow trials, even with nothing to learn.
    """
    extra = within("threshold", threshold), within("discount", discount, most=1.0)
    table, shape = tabulate(learner, task, *extra)
    return held_values(table, table[:, -2:-1].copy(), task).reshape(shape)[()]


def trajectory(learner: Learner, task: Task, threshold: ArrayLike) -> pd.DataFrame:
    """The mean course of learning, at one threshold or at one for each trial.

    Returns:
        A row for each trial, or for each time step if the task has a ``duration``. The columns are
        ``trial``, ``time`` (at its start), ``threshold``, ``weight``, ``drift`` (with unit noise),
        ``snr``, ``error_rate``, ``decision_time`` and ``reward_rate``.

    >>> print(trajectory(Learner(), Task(), threshold=0.6)["weight"].iloc[-1].round(3))
    0.431
    """
    table = single(learner, task, "trajectory")
    if task.duration is None:
        thresholds = schedule(threshold, task.trials)[None]
        weights = weight_paths(table, thresholds)
        trial: np.ndarray = np.arange(1, task.trials + 1)
    else:
        if np.ndim(threshold):
            task.require_trials("A threshold for each trial")
        step, steps = _time_steps(task, task.duration)
        thresholds = schedule(threshold, steps + 1)[None]
        now = np.append(table, [[1.0]], axis=1)
        weights, trial = np.full((1, steps + 1), table[0, WEIGHT]), np.ones(steps + 1)
        for i in range(steps):
            weight, trials, _ = _course_in_time(now, thresholds[:, :1].copy(), step, 1).ravel()
            now[0, WEIGHT], weights[0, i + 1], trial[i + 1] = weight, weight, trial[i] + trials

    means = dict(zip(MEANS, trial_means(table, weights, thresholds)[:, 0], strict=True))
    elapsed = np.cumsum(means["duration"]) - means["duration"]
    course = {
        "trial": trial,
        "time": elapsed if task.duration is None else np.linspace(0, task.duration, len(trial)),
        "threshold": thresholds[0],
        "weight": weights[0],
        "drift": means["drift"],
        "snr": means["drift"] ** 2,
    }
    return pd.DataFrame(
        course | {n: means[n] for n in ("error_rate", "decision_time", "reward_rate")}
    )
