"""The hierarchical Gaussian filter of Mathys, Daunizeau, Friston & Stephan (2011).

The source takes steps of variance exp(κ·z + ω), and z takes steps of variance exp(ω_z). The filter
keeps a Gaussian belief about each.

Its updates are single Newton steps, which can overshoot. Three bounds prevent that, and change
nothing until they are reached.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from effortful.changepoint.equations import normal_update
from effortful.learners.learning_model import LearningModel
from effortful.learners.random_walk import Values, Walk, noise_variance, walk_learner
from effortful.learners.tracking import OUTCOME_NOISE, Observed, family, require_flag
from effortful.models.parameter import Parameter, PriorScales

#: Above this variance of the log odds, a stronger belief in 1 can leave a weaker one afterward.
MOST_VARIANCE = 4.0
#: The share of z's precision that one outcome must leave. Unbounded, it can go negative.
LEAST_SHARE = 0.5
_MOST_LOG_VOLATILITY = 50.0


def _initial_sd(about: str) -> Parameter:
    return Parameter((0.5, 2.0), "log", help=f"the SD of its first belief about {about}", default=1)


_PARAMETERS = {
    "tonic_volatility": Parameter(
        (-3.0, -1.0),
        help="ω, the log variance of the source's steps at the start of a block",
        links={"identity": PriorScales(-2.5, 2.0, 1.0, 1.0)},
    ),
    "meta_volatility": Parameter(
        (-6.0, -4.0),
        help="the log variance of the steps that the log volatility takes",
        default="1",
        links={"identity": PriorScales(-5.0, 2.0, 1.0, 1.0)},
    ),
    "coupling": Parameter(
        (0.5, 1.5), "log", help="κ, by which the top level moves the log volatility", default=1
    ),
    "initial_sd": _initial_sd("the source"),
    "initial_volatility_sd": _initial_sd("the top level"),
}
#: With this and ω both free for each person, chains stray to where the filter is erratic.
_NOISE = replace(OUTCOME_NOISE, default="1")


def _bead_update(mean: Any, variance: Any, bead: Any, most: float) -> tuple[Any, Any]:
    """1/σ = 1/σ̂ + p·(1 - p), and μ = μ̂ + σ·(bead - p), where p is the expected chance of a 1."""
    chance = expit(mean)
    after = np.minimum(variance / (1 + variance * chance * (1 - chance)), most)
    return mean + after * (bead - chance), after


def _volatility_update(
    mean: Any, precision: Any, weight: Any, error: Any, coupling: Any, bounded: bool
) -> tuple[Any, Any]:
    """π = π̂ + κ²/2·w·(w + (2w - 1)·δ), and μ = μ̂ + κ/2·w·δ/π. Gives μ and 1/π.

    w is the step's share of the source's expected variance, and δ the volatility prediction error.
    """
    after = precision + 0.5 * coupling**2 * weight * (weight + (2 * weight - 1) * error)
    if not bounded:
        variance = 1 / np.where(after > 0, after, np.nan)
        return mean + 0.5 * coupling * weight * error * variance, variance
    variance = 1 / np.maximum(after, LEAST_SHARE * precision)
    # At this rise, the volatility would explain the whole of the error.
    enough = np.log(1 + np.maximum(error, 0.0) / (weight + 1e-100)) / (coupling + 1e-100)
    return mean + np.minimum(0.5 * coupling * weight * error * variance, enough), variance


def hgf(observed: Observed, bounded: bool = True) -> LearningModel:
    require_flag("bounded", bounded)

    def start(values: Values) -> list[Any]:
        return [0.0, values["initial_sd"] ** 2, 0.0, values["initial_volatility_sd"] ** 2]

    def update(state: list[Any], x: Any, values: Values) -> Walk:
        (mean, variance, level, level_variance), coupling = state, values["coupling"]
        log_volatility = coupling * level + values["tonic_volatility"]
        volatility = np.exp(np.minimum(log_volatility, _MOST_LOG_VOLATILITY))
        expected = variance + volatility
        if observed.binary:
            source = _bead_update(mean, expected, x, MOST_VARIANCE if bounded else math.inf)
        else:
            source = normal_update(mean, expected, x, noise_variance(values))
        error = (source[1] + (source[0] - mean) ** 2) / expected - 1
        precision = 1 / (level_variance + np.exp(values["meta_volatility"]))
        top = _volatility_update(level, precision, volatility / expected, error, coupling, bounded)
        return Walk([*source, *top], volatility)

    parameters = _PARAMETERS | ({} if observed.binary else {"outcome_noise": _NOISE})
    bounds = "Its updates are bounded, so that they cannot overshoot." if bounded else ""
    title = "hierarchical Gaussian filter"
    return walk_learner(observed, "hgf", parameters, start, update, title, bounds)


FAMILIES = {"hgf": family(hgf)}
