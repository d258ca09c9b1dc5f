"""The ideal observer of two jars, which now and then swap. Its belief is their log odds."""

from typing import Any

import numpy as np

from effortful._tracing.graph import choose
from effortful.changepoint.equations import jars_switch, jars_update
from effortful.errors import InputError
from effortful.learners.learning_model import LearningModel, Task
from effortful.learners.outcomes import two_values
from effortful.learners.tracking import VOLATILITY, Observed, family, if_seen


def step(state: Any, outcome: Any, volatility: Any, reliability: Any) -> tuple[Any, dict[str, Any]]:
    """The state is the chance of each jar, and the chance that was given to the last outcome.

    A missing outcome counts as half of each kind, which favours neither jar.
    """
    zero, one = jars_switch(state[0], state[1], volatility)
    after = jars_update(zero, one, if_seen(outcome, outcome, 0.5), reliability)
    expected = one * reliability + zero * (1 - reliability)
    chance = choose(outcome == 1, expected, choose(outcome == 0, 1 - expected, 1.0))
    return [*after, chance], {
        "belief": lambda: np.log(one / zero),
        "updated_belief": lambda: np.log(after[1] / after[0]),
        "prediction_error": lambda: if_seen(outcome, outcome - expected, 0.0),
        "uncertainty": lambda: np.sqrt(zero * one),
        "surprise": lambda: -np.log(state[2]),
    }


def two_state(observed: Observed) -> LearningModel:
    return observed._replace(names=observed.names or ("0", "1")).learner(
        "two_state",
        {"volatility": VOLATILITY, "reliability": observed.believed_reliability()},
        step,
        [0.5, 0.5, 1.0],
        title="two-state observer",
        conventions="Its belief is the log odds of jar 1, and is 0 at the start of a block.",
    )


def _settle(task: Task, given: dict[str, Any]) -> dict[str, Any]:
    if two_values(task) is None:
        raise InputError(
            "two_state needs outcomes with two values, and these have more. For measurements, use "
            "--learner bayes."
        )
    return family(two_state).settle(task, given)


FAMILIES = {"two_state": family(two_state)._replace(settle=_settle)}
