"""The network of Eq. 1, simulated trial by trial with no time steps.

A trial's length and end point come from the exact diffusion sampler. Given those, its summed
input, which is all that learning needs, is Gaussian.
"""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from effortful._checks import whole
from effortful._jit import Floats, jit
from effortful.diffusion.simulation import Seed, first_passage
from effortful.learning.equations import learns_when_correct, setting_at, summed_input, variance
from effortful.learning.setting import Learner, Task, schedule, tabulate

MAX_ROWS = 200_000_000


@jit()
def run_networks(
    rng: np.random.Generator, table: Floats, thresholds: Floats, collapse: float
) -> Floats:
    """Weights, decision times and responses, each [run, trial] as ``thresholds`` is."""
    out = np.empty((3, *thresholds.shape))
    for run in range(len(table)):
        setting = setting_at(table, run)
        signal, input_noise, output_noise, u, rate = setting[:5]
        for trial, z in enumerate(thresholds[run]):
            per_noise = 1.0 / math.sqrt(variance(setting, u))
            if z > 0.0 and math.isfinite(u * per_noise):
                drift = signal * u * per_noise
                time, correct = first_passage(rng, drift, z * per_noise, 0.0, collapse)
            else:
                time, correct = 0.0, rng.random() < 0.5
            out[0, run, trial], out[1, run, trial], out[2, run, trial] = u, time, correct
            end = z * (1.0 - collapse * time)
            if not correct or learns_when_correct(setting, end):
                spread = input_noise * output_noise * per_noise * math.sqrt(time)
                mean = summed_input(setting, u, time, end if correct else -end)
                u += rate * (mean + spread * rng.standard_normal())
    return out


def simulate(
    learner: Learner, task: Task, threshold: ArrayLike, runs: int = 1, seed: Seed = None
) -> pd.DataFrame:
    """Run the network, at one threshold or at one for each trial.

    The learner's and the task's numbers can be arrays with a value for each run.

    Returns:
        A row for each ``run`` and ``trial``: the ``weight`` at its start, ``decision_time``,
        ``rt``, and ``response`` (1 correct).
    """
    task.require_trials("The network")
    whole("runs", runs, 1, MAX_ROWS // task.trials)
    table, _ = tabulate(learner, task, np.zeros(runs), task.t0)
    thresholds = np.broadcast_to(schedule(threshold, task.trials), (len(table), task.trials))
    out = run_networks(np.random.default_rng(seed), table, thresholds, 0.0)
    columns = {
        "run": np.repeat(np.arange(len(table), dtype=np.int32), task.trials),
        "trial": np.tile(np.arange(1, task.trials + 1, dtype=np.int32), len(table)),
        "weight": out[0].ravel(),
        "decision_time": out[1].ravel(),
        "rt": (out[1] + table[:, -1:]).ravel(),
        "response": out[2].ravel().astype(np.int64),
    }
    return pd.DataFrame(columns, copy=False)
