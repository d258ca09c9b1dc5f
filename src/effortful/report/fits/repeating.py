"""The Python that makes a fit again."""

import json
from typing import Any

from effortful.fitting.result import Fit
from effortful.learners import LearningModel
from effortful.models import MODELS

_SAMPLER = ("method", "chains", "draws", "tune", "target_accept", "seed")
_LIMITS = ("deadline", "rt_range", "lapse_window")


def python_call(fit: Fit) -> str:
    """It is empty for a fit that was saved without its arguments."""
    record, specification = fit.record, fit.model.specification
    if not (asked := record.asked):
        return ""
    lines = ["import effortful as ef", ""]
    if not (record.readings and record.readings[0]["source"]):
        lines.append("# trials is the data frame that was given.")
    for reading in record.readings:
        options = {
            n: v for n, v in reading.items() if n != "source" and (n, v) != ("kind", "binary")
        }
        if options.get("participants", "") is None:
            options["participants"] = _Name("participants")
        source = _text(reading["source"] or _Name("trials"))
        lines.append(f"trials = ef.read_trials({', '.join([source, *_arguments(options)])})")
    if record.readings:
        lines.append("# Repeat here any changes that were made to the table.")

    parameters = specification.parameters
    settings = {
        "model": asked["model"] if asked["model"] in MODELS else _Name("model"),
        "learner": specification.learner and _learner(specification.learner),
        **asked["formulas"],
        "links": {n: own for n, own in asked["links"].items() if own != parameters[n].link} or None,
        "priors": asked["priors"] or None,
        "correlations": None if asked["correlations"] == "formula" else asked["correlations"],
        **{name: asked[name] for name in _LIMITS},
        **{name: fit.run.get(name) for name in _SAMPLER},
    }
    if settings["deadline"] == "inf":
        settings["deadline"] = _Name('float("inf")')
    given = _arguments({name: value for name, value in settings.items() if value is not None})
    return "\n".join([*lines, "fit = ef.fit(", *(f"    {one}," for one in ["trials", *given]), ")"])


class _Name(str):
    """Code and not text, such as a variable that the reader must supply."""

    __slots__ = ()


def _learner(learner: LearningModel) -> str:
    """Settings that are lists were found from the trials, and will be again."""
    if not learner.recipe:
        return _Name("learner")
    name, settings = learner.recipe
    plain = (f"{n}={v}" for n, v in settings.items() if isinstance(v, str | int | float))
    return f"{name}({', '.join(plain)})".removesuffix("()")


def _arguments(settings: dict[str, Any]) -> list[str]:
    return [f"{name}={_text(value)}" for name, value in settings.items()]


def _text(value: Any) -> str:
    return value if isinstance(value, _Name) else json.dumps(value, ensure_ascii=False)
