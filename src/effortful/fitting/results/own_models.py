"""A user's own model or learner in a saved fit: its description and a digest, but no code."""

from dataclasses import asdict
from typing import Any, NoReturn

import numpy as np

from effortful.errors import InputError
from effortful.fitting.regression.specification import Specification
from effortful.learners import built
from effortful.learners.learning_model import LearningModel, Signal
from effortful.models import Parameter, ResponseModel, is_built_in, named
from effortful.models.parameter import PriorScales

_LEARNERS_OWN = ("restarts", "handles_missing", "title", "conventions", "takes")


def description(model: ResponseModel) -> dict[str, Any] | None:
    """Plain data, or None for one of the package's own models."""
    if is_built_in(model):
        return None
    parameters = {name: asdict(parameter) for name, parameter in model.parameters.items()}
    words = {"title": model.title, "conventions": model.conventions, "kind": model.kind}
    return words | {"parameters": parameters, "digest": model.digest()}


def restored(name: str, saved: dict[str, Any] | None, own: ResponseModel | None) -> ResponseModel:
    """The user's model if it is the one that was fitted, and else one that can only be read."""
    if saved is None:
        return named(name)
    if own is not None:
        same = list(own.parameters) == list(saved["parameters"]) and own.kind == saved["kind"]
        if not (same and np.allclose(own.digest(), saved["digest"], 1e-9, 1e-9, equal_nan=True)):
            raise InputError(
                f"This is not the model '{name}' as it was fitted: its parameters or its density "
                "differ. Use that version, or fit again."
            )
        return own
    absent = Absent(name, "model")
    words = {key: saved[key] for key in ("kind", "title", "conventions")}
    return ResponseModel(name, _parameters(saved), absent, absent, **words, kernels=absent)


def learner_description(learner: LearningModel) -> dict[str, Any]:
    if learner.recipe:
        return {"built_in": learner.recipe}
    parameters = {name: asdict(parameter) for name, parameter in learner.parameters.items()}
    plain = {key: getattr(learner, key) for key in (*_LEARNERS_OWN, "signals")}
    return plain | {"parameters": parameters, "digest": learner.digest()}


def restored_learner(name: str, saved: dict[str, Any], own: LearningModel | None) -> LearningModel:
    if "built_in" in saved:
        return built(*saved["built_in"])
    if own is not None:
        names = list(own.parameters), list(own.takes), list(own.signals)
        same = names == tuple(list(saved[key]) for key in ("parameters", "takes", "signals"))
        if not (same and np.allclose(own.digest(), saved["digest"], 1e-9, 1e-9, equal_nan=True)):
            raise InputError(
                f"This is not the learner '{name}' as it was fitted: its parameters or its step "
                "differ. Use that version, or fit again."
            )
        return own
    absent, plain = Absent(name, "learner"), {key: saved[key] for key in _LEARNERS_OWN}
    signals = {key: Signal(*signal) for key, signal in saved["signals"].items()}
    return LearningModel(name, _parameters(saved), absent, absent, signals=signals, **plain)


def _parameters(saved: dict[str, Any]) -> dict[str, Parameter]:
    return {
        key: Parameter(**p | {"links": {link: PriorScales(*s) for link, s in p["links"].items()}})
        for key, p in saved["parameters"].items()
    }


def can_run(specification: Specification) -> bool:
    """Whether none of a model's functions is absent."""
    own = specification.model.simulate, specification.learner and specification.learner.step
    return not any(isinstance(function, Absent) for function in own)


class Absent:
    """Stands for the functions that a file does not hold."""

    def __init__(self, name: str, kind: str) -> None:
        self.name, self.kind = name, kind

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"This needs the functions of your own {self.kind} '{self.name}', and a saved fit "
            f"holds no code. In Python, open it with ef.load(path, {self.kind}=your_{self.kind})."
        )
