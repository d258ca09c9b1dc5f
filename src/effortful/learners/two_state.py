"""The ideal observer of two jars, which now and then swap."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from effortful._tracing.graph import choose
from effortful.errors import InputError, require_one_of
from effortful.learners import Family
from effortful.learners.defaults import driven_by
from effortful.learners.learning_model import LearningModel, Task
from effortful.learners.outcomes import TIMES, outcomes, settle_outcomes
from effortful.models.parameter import Parameter, PriorScales

_PARAMETERS = {
    "volatility": Parameter(
        (0.05, 0.3),
        "logit",
        help="the believed chance that the jars swap on a trial",
        links={"logit": PriorScales(-2.0, 1.5, 0.75, 1.0)},
    ),
    "reliability": Parameter(
        (0.7, 0.9),
        "logit",
        help="the believed chance that an outcome matches its jar",
        default="1",
        links={"logit": PriorScales(1.5, 0.6, 0.5, 0.5)},
    ),
}


def step(state: Any, outcome: Any, volatility: Any, reliability: Any) -> tuple[Any, dict[str, Any]]:
    """The state is the chance b of jar 1, and the chance that was given to the last outcome.

    b becomes b·(1 - h) + (1 - b)·h, and then Bayes' rule takes in the outcome.
    """
    before = volatility + (1 - 2 * volatility) * state[0]
    match = choose(outcome == 1, reliability, choose(outcome == 0, 1 - reliability, 0.5))
    chance = before * match + (1 - before) * (1 - match)
    after = before * match / chance
    expected = 1 - reliability + (2 * reliability - 1) * before
    return [after, choose(np.isnan(outcome), 1.0, chance)], {
        "belief": lambda: np.log(before / (1 - before)),
        "uncertainty": lambda: np.sqrt(before * (1 - before)),
        "surprise": lambda: -np.log(state[1]),
        "updated_belief": lambda: np.log(after / (1 - after)),
        "prediction_error": lambda: outcome - expected,
    }


def two_state(response_made: str = "before", names: Sequence[str] = ("0", "1")) -> LearningModel:
    require_one_of("response_made", response_made, TIMES)
    signal = "belief" if response_made == "before" else "updated_belief"
    return LearningModel(
        "two_state",
        _PARAMETERS,
        step,
        [0.5, 1.0],
        handles_missing=True,
        title="two-state observer",
        conventions="Its belief is the log odds of jar 1, and is 0 at the start of a block.",
        formulas=lambda model, options: driven_by(signal, False, model, options),
        read=lambda task: {"outcome": outcomes(task, list(names))},
    )


def _settle(task: Task, given: dict[str, Any]) -> dict[str, Any]:
    settings = settle_outcomes(task, given)
    if settings["names"] is None:
        raise InputError(
            "two_state needs outcomes with two values, and these have more. For measurements, use "
            "--learner bayes."
        )
    return settings


FAMILIES = {"two_state": Family(two_state, _settle)}
