"""The model's predictions behind the paper's figures.

The paper's own parameter values, in its Tables S8 and S9, were not available. These use the
defaults of ``Learner`` and ``Task``, over the weights and learning rates below.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful.learning import (
    Learner,
    Task,
    optimal_threshold,
    sophisticated_thresholds,
    trajectory,
)
from effortful.learning.dynamics import weight_paths
from effortful.learning.setting import UNIT_COHERENCE, tabulate
from effortful.studies.learning.cohort import Cohort

LEARNER, TASK = Learner(weight=0.35, learning_rate=0.004), Task()
WEIGHTS, RATES = np.linspace(0.2, 0.8, 5), np.linspace(0, 0.004, 5)
SLOPES = ("starting_drift", "change_in_drift", "interaction")


def three_thresholds() -> pd.DataFrame:
    """Fig. 2: learning at the greedy threshold, at EVCL's, and at a higher one."""
    low, middle = optimal_threshold(LEARNER, TASK, [0, 1])
    levels = {"low (greedy)": low, "intermediate (EVCL)": middle, "high": low + 3 * (middle - low)}
    return pd.concat(trajectory(LEARNER, TASK, z).assign(level=name) for name, z in levels.items())


def median_learners() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fig. 3C and D: the simulated cohort's median person in Block 1, and their Block 2 plans."""
    cohort, curves, plans = Cohort(), [], []
    for coherence in (group.coherence for group in cohort.listed_groups()):
        learner = Learner(
            coherence / UNIT_COHERENCE,
            weight=cohort.weight[0],
            learning_rate=cohort.learning_rate[0],
        )
        curves.append(trajectory(learner, TASK, cohort.habit[0]).assign(coherence=coherence))
        for policy, discount in (("greedy", 0), ("evcl", 1)):
            at_zero = trajectory(
                replace(learner, signal=0), TASK, optimal_threshold(learner, TASK, discount)
            )
            plans.append((coherence, policy, at_zero["decision_time"].iloc[0]))
    return pd.concat(curves), pd.DataFrame(plans, columns=["coherence", "policy", "decision_time"])


def threshold_grids() -> pd.DataFrame:
    """Fig. 4A and B: each policy's first threshold, over skills and learning rates."""
    learner = replace(LEARNER, weight=WEIGHTS[:, None], learning_rate=RATES)
    plans = {
        "greedy": optimal_threshold(learner, TASK, 0)[..., None],
        "evcl": optimal_threshold(learner, TASK)[..., None],
        "sophisticated_greedy": sophisticated_thresholds(learner, TASK),
    }
    grids = {name: _grid(learner, TASK, plan) for name, plan in plans.items()}
    return pd.concat(
        pd.DataFrame({key: values.ravel() for key, values in grid.items()}).assign(policy=name)
        for name, grid in grids.items()
    )


def _grid(learner: Learner, task: Task, plan: Floats) -> dict[str, Floats]:
    """Fig. 4's axes, A·u and half its change over the block, for thresholds [..., trial]."""
    table, shape = tabulate(learner, task)
    thresholds = np.broadcast_to(plan, (*shape, task.trials)).reshape(len(table), -1).copy()
    drift = learner.signal * weight_paths(table, thresholds)[:, [0, -1]].reshape(*shape, 2)
    return {
        "starting_drift": drift[..., 0],
        "change_in_drift": (drift[..., 1] - drift[..., 0]) / 2,
        "threshold": plan[..., 0],
    }


def slopes(start: Floats, change: Floats, threshold: Floats) -> Floats:
    """``SLOPES`` of the threshold's regression over the last axis."""
    design = np.stack([np.ones_like(start), start, change, start * change], axis=-1)
    return (np.linalg.pinv(design) @ threshold[..., None])[..., 1:, 0]


def pattern_map() -> xr.DataArray:
    """EVCL's ``SLOPES`` for other error penalties, and other ranges of learning rate."""
    penalties, fastest = np.linspace(0, 1.5, 31), np.geomspace(0.001, 0.1, 25)
    rates = fastest[:, None, None] * RATES / RATES[-1]
    learner = replace(LEARNER, weight=WEIGHTS[:, None], learning_rate=rates)
    task = replace(TASK, error_penalty=penalties[:, None, None, None])
    grid = _grid(learner, task, optimal_threshold(learner, task)[..., None])
    found = slopes(*(values.reshape(len(penalties), len(fastest), -1) for values in grid.values()))
    return xr.DataArray(
        found, {"error_penalty": penalties, "learning_rate": fastest, "slope": list(SLOPES)}
    )


def foresight() -> pd.DataFrame:
    """The threshold for each horizon, and for a discount of 1 - 1/horizon with no end in sight."""
    horizons = np.unique(np.geomspace(1, 2000, 40).round().astype(int))
    return pd.DataFrame(
        {
            "horizon": horizons,
            "by_horizon": [optimal_threshold(LEARNER, replace(TASK, trials=n)) for n in horizons],
            "by_discount": optimal_threshold(
                LEARNER, replace(TASK, trials=20_000), 1 - 1 / horizons
            ),
            "by_discount_over_200": optimal_threshold(LEARNER, TASK, 1 - 1 / horizons),
        }
    )


def greedy_performance() -> pd.DataFrame:
    """Error rate and DT/D at the greedy threshold with no error penalty, over a range of skill."""
    task, rows = replace(TASK, trials=1, error_penalty=0.0), []
    for weight in np.geomspace(0.05, 5, 14):
        learner = replace(LEARNER, weight=weight)
        rows.append(trajectory(learner, task, optimal_threshold(learner, task, 0)))
    table = pd.concat(rows)
    return table.assign(time_share=table["decision_time"] / task.delays[0])
