"""The strategies of ``ef.changepoint`` as learners, for outcomes that are numbers, or 0 and 1."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from effortful._checks import whole
from effortful.changepoint import steps
from effortful.changepoint.equations import bead_chance, binary_variance
from effortful.learners.learning_model import Formulas, LearningModel
from effortful.learners.tracking import (
    LEAST_VARIANCE,
    OUTCOME_NOISE,
    VOLATILITY,
    Observed,
    family,
    if_seen,
)
from effortful.models import ResponseModel
from effortful.models.parameter import Parameter, PriorScales

RUNS, LONGEST = 15, 20

_MOST_UNITS, _MOST_MEMORY = 20, 200
#: The values at which these do nothing, and which a strategy that does not use one is given.
_NEUTRAL = {"outcome_noise": 0.0, "reliability": 1.0, "volatility": 0.0}
_NOISE = ("outcome_noise", "reliability")
_WORLD = ("volatility", *_NOISE, "source_spread")


@dataclass(frozen=True)
class _Strategy:
    """A rule of ``changepoint.steps``, in the outcomes' own units and with the shared signals.

    The state is the last estimate, its variance and the last surprise, and then the rule's own.
    """

    observed: Observed
    rule: steps.Rule
    #: What it believes of the world, besides ``source_mean``.
    believes: tuple[str, ...]
    own: Mapping[str, Parameter] = field(default_factory=dict)
    #: Whether it keeps a variance.
    doubts: bool = False

    def learner(self, name: str, title: str, conventions: str = "") -> LearningModel:
        if self.observed.binary:
            units = "Its belief is the chance of a 1 minus the chance of a 0."
        else:
            units = "Its belief is in the outcomes' units."
        return self.observed.learner(
            name,
            self.parameters,
            self.step,
            [0.0, 1.0, 0.0, *self.rule.start],
            title=title,
            conventions=f"{units} {conventions}".strip(),
        )

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        if self.observed.binary:
            world = {"volatility": VOLATILITY, "reliability": self.observed.believed_reliability()}
        else:
            world = {"volatility": VOLATILITY, "outcome_noise": OUTCOME_NOISE}
        world |= self.observed.source()
        used = {name: own for name, own in world.items() if name in (*self.believes, "source_mean")}
        for name in self._redundant([n for n in ("outcome_noise", "volatility") if n in used]):
            used[name] = replace(used[name], default=_NEUTRAL[name])
        parameters = dict(self.own) | used
        return parameters | {n: replace(parameters[n], default="1") for n in self._shared(used)}

    def _shared(self, used: Mapping[str, Parameter]) -> list[str]:
        """One person's trials cannot settle all of a mixture, so everyone shares some of it."""
        if len(self.own) < 2:
            return []
        faster = list(self.own)[:-1] if self.observed.slope else []
        return [*faster, *(name for name in ("volatility", "outcome_noise") if name in used)]

    def _redundant(self, believed: list[str]) -> list[str]:
        """Without a variance, noise and volatility only shrink the belief, and so does a slope.

        One free parameter does that as well as several, so the rest are by default fixed.
        """
        if self.doubts:
            return []
        if self.observed.slope:
            return believed
        if self.observed.response_made == "after":
            return [name for name in believed if name == "volatility"]
        return believed[1:]

    def step(self, state: list[Any], outcome: Any, **given: Any) -> tuple[Any, dict[str, Any]]:
        values = {name: given[name] for name in self.parameters}
        world, mean, spread = self._world(_NEUTRAL | {"source_spread": 1.0} | values)
        (estimate, variance, surprise, *inner), binary = state, self.observed.binary
        seen = 2 * outcome - 1 if binary else outcome
        x = (if_seen(outcome, seen, 1.0 if binary else mean) - mean) / spread
        expected, doubt = self.rule.predict(estimate, variance, world)
        new = self.rule.update(inner, x, world, [given[name] for name in self.own])
        after = if_seen(
            outcome,
            [new.estimate, new.variance, self._surprise(x, state, new, world, spread), *new.state],
            [expected, doubt, 0.0, *self.rule.wait(inner, world)],
        )
        belief = mean + spread * expected
        signals = {
            "belief": belief,
            "updated_belief": mean + spread * after[0],
            "prediction_error": if_seen(outcome, spread * (x - expected), 0.0) / (1 + binary),
        }
        if self.doubts:
            square = 1 - belief**2 if binary else spread**2 * doubt
            signals |= {"uncertainty": np.sqrt(np.maximum(square, 1e-200)), "surprise": surprise}
        if new.change_probability is not None:
            signals["change_probability"] = if_seen(outcome, new.change_probability, world.restart)
        return after, signals

    def _world(self, values: Mapping[str, Any]) -> tuple[steps.Believed, Any, Any]:
        """The believed world, and its sources' mean and spread. Beads count as -1 and 1."""
        volatility, reliability = values["volatility"], values["reliability"]
        if self.observed.binary:
            variance = binary_variance(reliability) + LEAST_VARIANCE
            return steps.Believed(volatility, variance, reliability), 0.0, 2 * reliability - 1
        variance = values["outcome_noise"] ** 2 + LEAST_VARIANCE
        return steps.Believed(volatility, variance), values["source_mean"], values["source_spread"]

    def _surprise(
        self, x: Any, state: list[Any], new: steps.Update, world: steps.Believed, spread: Any
    ) -> Any:
        if not self.doubts:
            return 0.0
        if self.observed.binary:
            chance = bead_chance(spread * x, spread * world.retention * state[0])
            return -np.log(np.maximum(chance, 1e-12))
        if new.surprise is None:
            return steps.change_surprise(x, state[0], state[1], world) + np.log(spread)
        return new.surprise + np.log(spread)


def _each_unit(name: str, units: int, first: float, last: float) -> dict[str, float]:
    """Each unit's parameter by name, with the centre of its prior."""
    if whole("units", units, 1, _MOST_UNITS) == 1:
        return {name: (first + last) / 2}
    return {f"{name}_{i + 1}": float(c) for i, c in enumerate(np.linspace(first, last, units))}


def _rates(units: int) -> dict[str, Parameter]:
    return {
        name: Parameter(
            (float(expit(centre - 0.75)), float(expit(centre + 0.75))),
            "logit",
            help="the share of a prediction error that is learnt",
            links={"logit": PriorScales(centre, 1.5 if units == 1 else 1.0, 0.75, 1.0)},
            range=(0.0 if units == 1 else 1e-12, 1.0, "between 0 and 1"),
        )
        for name, centre in _each_unit("rate", units, 1.5, -1.5).items()
    }


def _lengths(units: int, longest: int) -> dict[str, Parameter]:
    slowest = math.log(min(8.0, 0.5 * whole("longest", longest, 4, _MOST_MEMORY)))
    return {
        name: Parameter(
            (math.exp(centre - 0.3), math.exp(centre + 0.2)),
            "log",
            "trials",
            "the number of outcomes in a window",
            links={"log": PriorScales(centre, 1.0 if units == 1 else 0.7, 0.5, 0.5)},
            range=(1.0, longest, f"between 1 and the setting longest, which is {longest}"),
            peaks=(0.8, min(longest, 10)),  # there is one between each two whole lengths
        )
        for name, centre in _each_unit("length", units, 0.4, slowest).items()
    }


def evidence(observed: Observed) -> LearningModel:
    return _Strategy(observed, steps.evidence(), ()).learner("evidence", "evidence strategy")


def prior(observed: Observed) -> LearningModel:
    def formulas(model: ResponseModel, options: int) -> Formulas:
        """Its belief never moves, so it can have no slope."""
        if not observed.slope:
            return observed.formulas(model, options)
        shift = "belief" if observed.binary else f"belief - {observed.centre!r}"
        return {next(iter(model.parameters)): f"1 + offset({shift}) + (1 | participant)"}

    learner = _Strategy(observed, steps.prior(), ()).learner("prior", "prior strategy")
    return replace(learner, formulas=formulas)


def memoryless(observed: Observed) -> LearningModel:
    strategy = _Strategy(observed, steps.memoryless(), ("volatility", *_NOISE))
    return strategy.learner("memoryless", "memoryless strategy")


def delta_rule(observed: Observed) -> LearningModel:
    strategy = _Strategy(observed, steps.delta_rule(), ("volatility",), _rates(1))
    return strategy.learner("delta_rule", "delta rule")


def sliding_window(observed: Observed, longest: int = LONGEST) -> LearningModel:
    own = _lengths(1, longest)
    strategy = _Strategy(observed, steps.sliding_window(longest), ("volatility", *_NOISE), own)
    return strategy.learner("sliding_window", "sliding window", _window_limit(longest))


def _delta_rules(observed: Observed, units: int, judged_before: bool) -> _Strategy:
    """The chance that a unit gives a bead does not depend on the jars' reliability."""
    own, believes = _rates(units), tuple(name for name in _WORLD if name != "reliability")
    rule = steps.delta_mixture(units, judged_before=judged_before)
    return _Strategy(observed, rule, believes, own, doubts=True)


def delta_mixture(observed: Observed, units: int = 2) -> LearningModel:
    title = f"mixture of {units} delta rules"
    return _delta_rules(observed, units, False).learner("delta_mixture", title)


def wilson_mixture(observed: Observed, units: int = 2) -> LearningModel:
    title = f"mixture of {units} delta rules, weighted before their update"
    return _delta_rules(observed, units, True).learner("wilson_mixture", title)


def window_mixture(observed: Observed, units: int = 2, longest: int = LONGEST) -> LearningModel:
    own = _lengths(units, longest)
    strategy = _Strategy(observed, steps.window_mixture(units, longest), _WORLD, own, doubts=True)
    return strategy.learner("window_mixture", f"mixture of {units} windows", _window_limit(longest))


def _window_limit(longest: int) -> str:
    return f"A length beyond {longest} acts as {longest}."


def bayes(observed: Observed, runs: int = RUNS) -> LearningModel:
    whole("runs", runs, 1, _MOST_MEMORY)
    rule = steps.two_state() if observed.binary else steps.bayes(runs)
    merging = f"Runs of {runs} outcomes or more are merged into one."
    return _Strategy(observed, rule, _WORLD, doubts=True).learner(
        "bayes", "Bayesian observer", "It tracks two jars." if observed.binary else merging
    )


def kalman(observed: Observed) -> LearningModel:
    strategy = _Strategy(observed, steps.kalman(), _WORLD, doubts=True)
    return strategy.learner("kalman", "Kalman filter")


def reduced_bayes(observed: Observed) -> LearningModel:
    strategy = _Strategy(observed, steps.reduced_bayes(), _WORLD, doubts=True)
    return strategy.learner("reduced_bayes", "reduced Bayesian observer")


FAMILIES = {
    make.__name__: family(make)
    for make in (
        evidence, prior, memoryless, delta_rule, sliding_window, delta_mixture, window_mixture,
        bayes, wilson_mixture, kalman, reduced_bayes,
    )
}  # fmt: skip
