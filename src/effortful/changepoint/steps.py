"""Each strategy as one step on a state of fixed length, which is the form that a learner needs.

A step has no branch on a value, so it can be traced, or run on arrays with a person in each cell.
Its parameters, and the world that it believes in, can change from one step to the next.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from effortful.changepoint.equations import (
    bead_chance,
    change_evidence,
    delta_update,
    handed_on,
    jars_switch,
    jars_update,
    merged,
    move_chance,
    normal_shape,
    normal_update,
    time_passes,
)

State = list[Any]

#: Likelihood ratios are held within this, so that no outlier can underflow every weight.
_MOST_LOG_RATIO = 200.0
#: Smaller weights are dropped, before their products become slow to compute.
_LEAST_WEIGHT = 1e-100


class Believed(NamedTuple):
    """The world as a strategy takes it to be, with sources of mean 0 and variance 1."""

    volatility: Any
    #: ν.
    variance: Any
    #: Of a world of two jars.
    reliability: Any = None

    @property
    def retention(self) -> Any:
        """q, the correlation between one source and the next."""
        return 1 - (1 if self.reliability is None else 2) * self.volatility

    @property
    def restart(self) -> Any:
        """As ``World.restart``."""
        return self.volatility if self.reliability is None else np.minimum(2 * self.volatility, 1)


class Update(NamedTuple):
    """What a strategy makes of an observation."""

    state: State
    estimate: Any
    #: Of the source about the estimate, if the strategy keeps one.
    variance: Any = 0.0
    #: Minus the log density that it gave the observation, if two moments do not settle that.
    surprise: Any = None
    change_probability: Any = None


def _may_change(mean: Any, variance: Any, world: Believed) -> tuple[Any, Any]:
    """The source keeps its value with chance q, and is otherwise drawn afresh."""
    return merged(1 - world.retention, mean, variance, 0.0, 1.0)


class Rule(NamedTuple):
    start: State
    #: From the state, the observation, the world and the values of its own parameters.
    update: Callable[[State, Any, Believed, Sequence[Any]], Update]
    #: The state after a step with no observation.
    wait: Callable[[State, Believed], State] = lambda state, _: state
    #: From an estimate and its variance, to those of the next source.
    predict: Callable[[Any, Any, Believed], tuple[Any, Any]] = _may_change


def normal_surprise(x: Any, mean: Any, variance: Any) -> Any:
    return 0.5 * np.log(2 * math.pi * variance) + 0.5 / variance * (x - mean) ** 2


def change_surprise(x: Any, mean: Any, variance: Any, world: Believed) -> Any:
    """The surprise of x, if the source was Normal(mean, variance) and may since have changed."""
    fresh, same = (normal_surprise(x, m, v + world.variance) for m, v in ((0, 1), (mean, variance)))
    return fresh - np.log(world.restart + (1 - world.restart) * _ratio(fresh - same))


def _ratio(log_ratio: Any) -> Any:
    return np.exp(np.clip(log_ratio, -_MOST_LOG_RATIO, _MOST_LOG_RATIO))


def _posterior(priors: Sequence[Any], likelihoods: Sequence[Any]) -> tuple[list[Any], Any]:
    """Bayes' rule: the new weights, and the sum that normalised them."""
    joint = [prior * own for prior, own in zip(priors, likelihoods, strict=True)]
    total = sum(joint)
    return [own / total * (own > _LEAST_WEIGHT * total) for own in joint], total


def _moments(weights: Sequence[Any], cases: Sequence[tuple[Any, Any]]) -> tuple[Any, Any]:
    """The mean and variance of a mixture, from those of its cases."""
    pairs = list(zip(weights, cases, strict=True))
    mean = sum(weight * m for weight, (m, _) in pairs)
    return mean, sum(weight * (v + (m - mean) ** 2) for weight, (m, v) in pairs)


def _window_mean(history: State, length: Any, world: Believed) -> Any:
    """``history`` has the newest observation first."""
    total = sum(np.clip(length - age, 0.0, 1.0) * x for age, x in enumerate(history))
    return total / (length + world.variance)


def evidence() -> Rule:
    return Rule([], lambda state, x, world, own: Update([], x))


def prior() -> Rule:
    return Rule([], lambda state, x, world, own: Update([], 0.0 * x))


def memoryless() -> Rule:
    return Rule([], lambda state, x, world, own: Update([], x / (1 + world.variance)))


def delta_rule() -> Rule:
    def update(state: State, x: Any, world: Believed, rates: Sequence[Any]) -> Update:
        mean = delta_update(state[0], x, rates[0])
        return Update([mean], mean)

    return Rule([0.0], update)


def sliding_window(longest: int) -> Rule:
    """A length beyond ``longest`` counts as that."""

    def update(state: State, x: Any, world: Believed, lengths: Sequence[Any]) -> Update:
        history = [x, *state]
        return Update(history[:-1], _window_mean(history, np.minimum(lengths[0], longest), world))

    return Rule([0.0] * (longest - 1), update)


def _blend(
    weights: State, x: Any, means: State, judged: State, rates: Sequence[Any], world: Believed
) -> Update:
    """Weigh a mixture's units, in the order given. The new weights are the result's state."""
    moves = [*(move_chance(1 / a, 1 / b) for a, b in itertools.pairwise(rates)), 0.0]
    priors, arriving = [], world.restart
    for weight, move in zip(weights, moves, strict=True):
        own, arriving = handed_on(weight, arriving, move, world.restart)
        priors.append(own)
    if world.reliability is None:
        shapes = [normal_shape(rate, world.variance) for rate in rates]
        logs = [top - steep * (x - m) ** 2 for (top, steep), m in zip(shapes, judged, strict=True)]
        best = reduce(np.maximum, logs)
        likelihoods = [_ratio(own - best) for own in logs]
    else:
        scale = 2 * world.reliability - 1
        likelihoods = [np.maximum(bead_chance(scale * x, scale * m), 1e-12) for m in judged]
    weights, _ = _posterior(priors, likelihoods)
    cases = [(mean, world.variance * rate) for mean, rate in zip(means, rates, strict=True)]
    return Update(weights, *_moments(weights, cases))


def delta_mixture(units: int, *, judged_before: bool = False) -> Rule:
    """The state is each unit's weight, and then each unit's mean."""

    def update(state: State, x: Any, world: Believed, rates: Sequence[Any]) -> Update:
        weights, before = state[:units], state[units:]
        means = [delta_update(mean, x, rate) for mean, rate in zip(before, rates, strict=True)]
        blend = _blend(weights, x, means, before if judged_before else means, rates, world)
        return blend._replace(state=blend.state + means)

    return Rule([1.0] + [0.0] * (2 * units - 1), update)


def window_mixture(units: int, longest: int) -> Rule:
    """The state is each unit's weight, and then the latest observations."""

    def update(state: State, x: Any, world: Believed, lengths: Sequence[Any]) -> Update:
        history, lengths = [x, *state[units:]], [np.minimum(r, longest) for r in lengths]
        means = [_window_mean(history, length, world) for length in lengths]
        rates = [1 / (length + world.variance) for length in lengths]
        blend = _blend(state[:units], x, means, means, rates, world)
        return blend._replace(state=blend.state + history[:-1])

    return Rule([1.0] + [0.0] * (units + longest - 2), update)


def bayes(runs: int) -> Rule:
    """The ideal observer, with all runs of ``runs`` or more observations merged into one Gaussian.

    The state is p(0) to p(``runs``), the means from m_1 on, and the last run's variance.
    """

    def wait(state: State, world: Believed) -> State:
        first, *others = (world.retention * p for p in state[: runs + 1])
        return [first + world.volatility, *others, *state[runs + 1 :]]

    def update(state: State, x: Any, world: Believed, _: Sequence[Any]) -> Update:
        noise, priors = world.variance, wait(state, world)[: runs + 1]
        variances = [1.0, *(noise / (noise + n) for n in range(1, runs)), state[-1]]
        cases = list(zip([0.0, *state[runs + 1 : -1]], variances, strict=True))
        fresh, *others = (normal_surprise(x, m, v + noise) for m, v in cases)
        weights, total = _posterior(priors, [1.0, *(_ratio(fresh - own) for own in others)])
        cases = [normal_update(mean, variance, x, noise) for mean, variance in cases]
        oldest = weights[-2] + weights[-1]
        mean, variance = merged(weights[-1] / (oldest + _LEAST_WEIGHT), *cases[-2], *cases[-1])
        after = [0.0, *weights[:-2], oldest, *(m for m, _ in cases[:-2]), mean, variance]
        change = weights[0] * world.volatility / (priors[0] + _LEAST_WEIGHT)
        return Update(after, *_moments(weights, cases), fresh - np.log(total), change)

    return Rule([1.0] + [0.0] * 2 * runs + [1.0], update, wait)


def two_state() -> Rule:
    def wait(state: State, world: Believed) -> State:
        return list(jars_switch(state[0], state[1], world.volatility))

    def update(state: State, x: Any, world: Believed, _: Sequence[Any]) -> Update:
        zero, one = wait(state, world)
        bead = 1.0 * (x * (world.reliability - 0.5) > 0)
        zero, one = jars_update(zero, one, bead, world.reliability)
        return Update([zero, one], one - zero)

    return Rule([0.5, 0.5], update, wait)


def kalman() -> Rule:
    def predict(mean: Any, variance: Any, world: Believed) -> tuple[Any, Any]:
        return time_passes(mean, variance, world.retention)

    def wait(state: State, world: Believed) -> State:
        return list(predict(state[0], state[1], world))

    def update(state: State, x: Any, world: Believed, _: Sequence[Any]) -> Update:
        mean, variance = wait(state, world)
        after = normal_update(mean, variance, x, world.variance)
        return Update(list(after), *after, normal_surprise(x, mean, variance + world.variance))

    return Rule([0.0, 1.0], update, wait, predict)


def reduced_bayes() -> Rule:
    def update(state: State, x: Any, world: Believed, _: Sequence[Any]) -> Update:
        (mean, variance), noise, h = state, world.variance, world.restart
        change = h / (h + (1 - h) * _ratio(-change_evidence(mean, variance, x, noise)))
        same, fresh = normal_update(mean, variance, x, noise), normal_update(0.0, 1.0, x, noise)
        after = merged(change, *same, *fresh)
        return Update(list(after), *after, change_probability=change)

    return Rule([0.0, 1.0], update)
