"""The volatile Kalman filter of Piray & Daw (2020).

It is a Kalman filter for a random walk, with a delta rule for the variance v of the walk's steps:

    k = (w + v)/(w + v + σ²)
    m ← m + k·(x - m)                or for 0 and 1,  m ← m + √(w + v)·(x - expit(m))
    w ← (1 - k)·(w + v)
    v ← v + λ·((m - m')² + w + w' - 2·(1 - k)·w' - v)

where m' and w' are the mean and variance from before the trial.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from effortful.changepoint.equations import delta_update, normal_update
from effortful.learners.learning_model import LearningModel
from effortful.learners.random_walk import Values, Walk, noise_variance, walk_learner
from effortful.learners.tracking import OUTCOME_NOISE, Observed, family
from effortful.models.parameter import Parameter, PriorScales

_PARAMETERS = {
    "volatility_rate": Parameter(
        (0.05, 0.3),
        "logit",
        help="λ, the share of an error in the volatility that is learnt",
        links={"logit": PriorScales(-2.0, 1.5, 0.75, 1.0)},
    ),
    "initial_volatility": Parameter(
        (0.1, 1.0),
        "log",
        help="the variance of the source's steps at the start of a block",
        links={"log": PriorScales(-1.0, 1.5, 0.75, 1.0)},
    ),
}
_BEAD_NOISE = replace(OUTCOME_NOISE, help="the root of ω, the noise that sets its uncertainty")


def volatile_kalman(observed: Observed) -> LearningModel:
    def start(values: Values) -> list[Any]:
        """As in the authors' code, the source's first variance is that of the noise."""
        return [0.0, noise_variance(values), values["initial_volatility"]]

    def update(state: list[Any], x: Any, values: Values) -> Walk:
        (mean, variance, volatility), noise = state, noise_variance(values)
        expected = variance + volatility
        new_mean, new_variance = normal_update(mean, expected, x, noise)
        if observed.binary:
            new_mean = mean + np.sqrt(expected) * (x - expit(mean))
        covariance = variance * noise / (expected + noise)
        squared_step = (new_mean - mean) ** 2 + new_variance + variance - 2 * covariance
        learnt = delta_update(volatility, squared_step, values["volatility_rate"])
        return Walk([new_mean, new_variance, learnt], volatility)

    parameters = _PARAMETERS | {"outcome_noise": _BEAD_NOISE if observed.binary else OUTCOME_NOISE}
    return walk_learner(
        observed, "volatile_kalman", parameters, start, update, "volatile Kalman filter"
    )


FAMILIES = {"volatile_kalman": family(volatile_kalman)}
