"""What ``hgf`` and ``volatile_kalman`` share. Both take the source for a Gaussian random walk, and
learn the variance of its steps.

For outcomes of 0 or 1, the source is the log odds of a 1. Any other is measured from
``source_mean``, in units of ``source_spread``. A trial with no outcome leaves the state as it was.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from effortful.changepoint.steps import normal_surprise
from effortful.learners.learning_model import LearningModel
from effortful.learners.tracking import LEAST_VARIANCE, Observed, if_seen
from effortful.models.parameter import Parameter

Values = Mapping[str, Any]


class Walk(NamedTuple):
    """One trial. The state starts with the source's mean and variance."""

    state: list[Any]
    #: The variance that this trial's step was expected to have.
    volatility: Any


def noise_variance(values: Values) -> Any:
    return values["outcome_noise"] ** 2 + LEAST_VARIANCE


def walk_learner(
    observed: Observed,
    name: str,
    parameters: Mapping[str, Parameter],
    start: Callable[[Values], list[Any]],
    update: Callable[[list[Any], Any, Values], Walk],
    title: str,
    conventions: str = "",
) -> LearningModel:
    binary = observed.binary

    def step(state: list[Any], outcome: Any, **values: Any) -> tuple[Any, dict[str, Any]]:
        (last_surprise, *own), (mean, variance) = state, state[1:3]
        centre, spread = (0.0, 1.0) if binary else (values["source_mean"], values["source_spread"])
        x = (if_seen(outcome, outcome, centre) - centre) / spread
        after, volatility = update(own, x, values)
        if binary:
            error, surprise = x - expit(mean), -log_expit((2 * x - 1) * mean)
        else:
            total = variance + volatility + noise_variance(values)
            error, surprise = spread * (x - mean), normal_surprise(x, mean, total) + np.log(spread)
        state = if_seen(outcome, [surprise, *after], [0.0, *own])
        return state, {
            "belief": centre + spread * mean,
            "updated_belief": centre + spread * state[1],
            "prediction_error": if_seen(outcome, error, 0.0),
            "uncertainty": spread * np.sqrt(variance + volatility),
            "surprise": last_surprise,
            "volatility": spread**2 * volatility,
        }

    units = "the log odds of a 1" if binary else "in the outcomes' units"
    return observed.learner(
        name,
        dict(parameters) | observed.source(),
        step,
        lambda **values: [0.0, *start(values)],
        title=title,
        conventions=f"Its belief is {units}. {conventions}".strip(),
    )
