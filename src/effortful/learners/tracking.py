"""What the learners that track a changing source share: its scale, their settings and formulas."""

import inspect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from effortful._checks import LIMIT, number
from effortful._tracing.graph import choose
from effortful.changepoint.environment import LEAST_RELIABILITY, BinaryEnvironment
from effortful.changepoint.two_state import TwoState
from effortful.errors import InputError, require_one_of
from effortful.learners import Family
from effortful.learners.defaults import driven_by
from effortful.learners.learning_model import BLOCK, Formulas, LearningModel, Task
from effortful.learners.outcomes import TIMES, outcomes, settle_outcomes
from effortful.models import ResponseModel
from effortful.models.parameter import Parameter, PriorScales

VOLATILITY = Parameter(
    (0.05, 0.3),
    "logit",
    help="the believed chance of a change on a trial",
    links={"logit": PriorScales(-2.0, 1.5, 0.75, 1.0)},
    range=(0.0, 1.0, "between 0 and 1"),
)
OUTCOME_NOISE = Parameter(
    (0.2, 1.0),
    "log",
    help="the believed SD of outcomes about their source, over source_spread",
    links={"log": PriorScales(-0.7, 1.5, 0.5, 0.5)},
)

#: Stands in for no noise, at which a likelihood would be 0 or infinite.
LEAST_VARIANCE = 1e-24
_ENOUGH_BEADS = 100_000


class Observed(NamedTuple):
    """The settings that describe the outcomes and responses. ``fit`` finds them from the trials."""

    response_made: str = "before"
    #: Of an outcome with two values, the one that is 0 and the one that is 1.
    names: Sequence[str] | None = None
    #: Of such an outcome, the chance that it matches its jar.
    reliability: float = 0.8
    #: Of a numeric outcome, the sources' mean and SD.
    centre: float = 0.0
    spread: float = 1.0
    #: Whether responses follow a line in the belief, and are not the belief itself.
    slope: bool = True

    @property
    def binary(self) -> bool:
        return self.names is not None

    def believed_reliability(self) -> Parameter:
        """It is fixed by default, since the slope on the belief does nearly the same job."""
        return Parameter(
            (0.7, 0.9),
            "logit",
            help="the believed chance that an outcome matches its jar",
            default=number("reliability", self.reliability, LEAST_RELIABILITY, 1),
            links={"logit": PriorScales(1.5, 0.6, 0.5, 0.5)},
            range=(LEAST_RELIABILITY, 1.0, "above 0.5 and at most 1"),
        )

    def source(self) -> dict[str, Parameter]:
        """The parameters that scale a numeric outcome."""
        if self.binary:
            return {}
        scale = (
            number("centre", self.centre, -(LIMIT**2), LIMIT**2),
            number("spread", self.spread, LIMIT**-2, LIMIT**2),
        )
        mean = Parameter((-0.5, 0.5), help="the believed mean of all sources", scaled=True)
        spread = Parameter((0.7, 1.4), "log", help="the believed SD of all sources", scaled=True)
        return {
            "source_mean": replace(mean.on_scale(*scale), default=scale[0]),
            "source_spread": replace(spread.on_scale(*scale), default=scale[1]),
        }

    def formulas(self, model: ResponseModel, options: int) -> Formulas:
        signal = "belief" if self.response_made == "before" else "updated_belief"
        if self.slope:
            return driven_by(signal, False, model, options)
        return {next(iter(model.parameters)): f"0 + offset({signal})"}

    def learner(
        self, name: str, parameters: Mapping[str, Parameter], step: Any, start: Any, **others: Any
    ) -> LearningModel:
        """A learner whose step takes the ``outcome``, and copes with a missing one."""
        require_one_of("response_made", self.response_made, TIMES)
        require_flag("slope", self.slope)
        names = None if self.names is None else list(self.names)
        shared: dict[str, Any] = {
            "handles_missing": True,
            "formulas": self.formulas,
            "read": lambda task: {"outcome": outcomes(task, names)},
        }
        return LearningModel(name, parameters, step, start, **shared | others)


def require_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be yes or no; got {value!r}.")


def family(make: Callable[..., LearningModel]) -> Family:
    """From a function of ``Observed`` and its own settings, one that takes them all by name."""

    def made(**settings: Any) -> LearningModel:
        shared = {name: settings.pop(name) for name in Observed._fields if name in settings}
        return make(Observed(**shared), **settings)

    own, shared = (list(inspect.signature(f).parameters.values()) for f in (make, Observed))
    made.__signature__ = inspect.Signature(own[1:] + shared)  # type: ignore[attr-defined]
    return Family(made, partial(_settle, made))


def _settle(make: Callable[..., LearningModel], task: Task, given: dict[str, Any]) -> Any:
    settings = settle_outcomes(task, given)
    outcome, used = outcomes(task, settings["names"]), make(**settings).parameters
    if "reliability" in used and "reliability" not in given:
        settings["reliability"] = jars_reliability(outcome)
        task.note(
            f"The outcomes match their jar about {settings['reliability']:.0%} of the time. The "
            "learner believes that, unless reliability is given."
        )
    if "source_mean" not in used:
        return settings
    if not {"centre", "spread"} <= given.keys():
        centre, spread = source_scale(outcome, task.trials[BLOCK])
        settings = {"centre": centre, "spread": spread} | settings
        task.note(
            f"The outcomes' sources have a mean of about {centre:.4g} and an SD of about "
            f"{spread:.3g}. The learner believes that, unless it is given other values."
        )
    return {"slope": task.model.name != "estimate"} | settings


def jars_reliability(outcome: pd.Series) -> float:
    """That of the two jars under which the outcomes are most likely, from 0.55 to 0.99."""
    beads = outcome.to_numpy()[:_ENOUGH_BEADS]

    def surprise(point: Sequence[float]) -> float:
        chance = TwoState(BinaryEnvironment(*point)).predict(beads)
        return -np.nansum(np.log(np.abs(1 - beads[1:] - chance[:-1])))

    start = min(itertools.product((0.03, 0.2, 0.8), (0.6, 0.75, 0.9)), key=surprise)
    found = minimize(surprise, start, bounds=[(0.001, 0.999), (0.55, 0.99)])
    return round(float(found.x[1]), 2)


def source_scale(outcome: pd.Series, block: Any) -> tuple[float, float]:
    """The sources' mean and SD, from the outcomes' autocovariance, which is σ0²·q^k at lag k > 0.

    Where outcomes are too nearly independent to tell, sources and noise get equal shares.
    """
    centred = outcome - outcome.mean()
    total, first, second = ((centred * centred.groupby(block).shift(k)).mean() for k in range(3))
    clear = min(first, second) > 2 * total / math.sqrt(outcome.count())
    variance = np.clip(first**2 / second, first, total) if clear else total / 2
    return float(outcome.mean()), math.sqrt(variance)


def if_seen(outcome: Any, seen: Any, unseen: Any) -> Any:
    """One value, or one list of them, where there is an outcome, and another where it is NaN."""
    if isinstance(seen, list):
        return [if_seen(outcome, *pair) for pair in zip(seen, unseen, strict=True)]
    return choose(np.isnan(outcome), unseen, seen)
