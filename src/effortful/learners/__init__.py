"""Learners: each carries a state through a person's trials, and gives signals for formulas.

A built-in learner is a function of its settings, which are plain data that a saved fit holds.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

from effortful.errors import InputError, choices, require_one_of
from effortful.learners.learning_model import LearningModel, Task

__all__ = ["LEARNERS", "LearningModel", "built", "settled"]


class Family(NamedTuple):
    make: Callable[..., LearningModel]
    #: From the trials and the settings that were given, to all the settings.
    settle: Callable[[Task, dict[str, Any]], dict[str, Any]]


#: The module whose ``FAMILIES`` holds each. It is imported when the learner is asked for.
LEARNERS = {
    "two_state": "two_state",
    "q_learning": "q_learning",
    "evidence": "strategies",
    "prior": "strategies",
    "memoryless": "strategies",
    "delta_rule": "strategies",
    "sliding_window": "strategies",
    "delta_mixture": "strategies",
    "window_mixture": "strategies",
    "bayes": "strategies",
    "wilson_mixture": "strategies",
    "kalman": "strategies",
    "reduced_bayes": "strategies",
    "hgf": "hgf",
    "volatile_kalman": "volatile_kalman",
    "network": "network",
}

_WRITTEN = re.compile(r"\s*(\w+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_WORDS = {"true": True, "yes": True, "false": False, "no": False}


def built(name: str, settings: dict[str, Any]) -> LearningModel:
    """A built-in learner. Every one has the setting ``restarts``."""
    own = dict(settings)
    if not isinstance(restarts := own.pop("restarts", True), bool):
        raise InputError(f"restarts must be yes or no; got {restarts!r}.")
    learner = _family(name, own).make(**own)
    return replace(learner, restarts=restarts, recipe=(name, settings))


def restarts(learner: str | LearningModel) -> bool:
    """Whether each block starts afresh, which must be known before the trials are put in order."""
    if isinstance(learner, LearningModel):
        return learner.restarts
    return bool(_parsed(learner)[1].get("restarts", True))


def settled(learner: str | LearningModel, task: Task) -> LearningModel:
    """A learner as the user gave it, with the settings that the trials call for."""
    if isinstance(learner, LearningModel):
        return learner
    name, given = _parsed(learner)
    own = {key: value for key, value in given.items() if key != "restarts"}
    return built(name, given | _family(name, own).settle(task, own))


def _family(name: str, settings: dict[str, Any]) -> Family:
    require_one_of("The learner", name, LEARNERS)
    family: Family = import_module(f"{__name__}.{LEARNERS[name]}").FAMILIES[name]
    valid = [*inspect.signature(family.make).parameters, "restarts"]
    for key in settings.keys() - valid:
        raise InputError(
            f"The learner {name} has no setting '{key}'. {choices(key, valid)} To fix a parameter, "
            f'pass --formula "PARAMETER ~ NUMBER".'
        )
    return family


def _parsed(text: object) -> tuple[str, dict[str, Any]]:
    """The name and settings in text such as ``delta_mixture(units=3)``."""
    found = _WRITTEN.fullmatch(text) if isinstance(text, str) else None
    pairs = [item.split("=") for item in found[2].split(",")] if found and found[2] else []
    if not found or any(len(pair) != 2 for pair in pairs):
        raise InputError(
            "A learner is a name, with any settings in brackets, as in 'q_learning(rates=2)', or "
            f"in Python a LearningModel; got {text!r}."
        )
    return found[1], {key.strip(): _value(value.strip()) for key, value in pairs}


def _value(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return _WORDS.get(text.casefold(), text.strip("'\""))
