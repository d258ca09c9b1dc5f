"""What the user asked to fit, checked as far as it can be without data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any

from effortful.errors import InputError, choices, require_one_of
from effortful.fitting.regression.formula import Formula, parse
from effortful.fitting.regression.options import BY_OPTION
from effortful.learners.defaults import default_formulas
from effortful.learners.learning_model import LearningModel, Signal
from effortful.models import Parameter, ResponseModel, named

CORRELATIONS = ("formula", "none", "all")

#: Seconds, or the name of a column of them.
Limit = float | str


@dataclass(frozen=True)
class Specification:
    """A model. Once it is settled against the data, nothing in it is left to a default."""

    model: ResponseModel
    #: For each parameter, a formula or the number at which it is fixed.
    formulas: dict[str, str | float]
    links: dict[str, str]
    #: The user's own priors, by parameter and term.
    priors: dict[str, dict[str, str]]
    correlations: str
    deadline: Limit | None
    #: The RTs that the data can hold.
    rt_range: tuple[float, Limit] | None
    #: Lapses come at a uniform time up to this and, with ``lapse_tail``, ever more rarely after it.
    lapse_window: float | None
    lapse_tail: bool = False
    #: The names of the options, for a model that has them.
    options: tuple[str, ...] = ()
    #: The centre and spread of numeric responses.
    scale: tuple[float, float] = (0.0, 1.0)
    learner: LearningModel | None = None

    @property
    def title(self) -> str:
        return self.model.title + (f" with the {self.learner.title}" if self.learner else "")

    @property
    def estimated(self) -> dict[str, str]:
        return {n: str(self.formulas[n]) for n, own in self.parsed.items() if not own.is_derived}

    @cached_property
    def fixed(self) -> dict[str, float]:
        return {name: v for name, v in self.formulas.items() if not isinstance(v, str)}

    @cached_property
    def parsed(self) -> dict[str, Formula]:
        return {name: parse(name, f) for name, f in self.formulas.items() if isinstance(f, str)}

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        every = _parameters(self.model, self.learner)
        return {name: parameter.on_scale(*self.scale) for name, parameter in every.items()}

    @property
    def signals(self) -> Mapping[str, Signal]:
        return self.learner.signals if self.learner else {}

    @property
    def by_option(self) -> set[str]:
        """The predictors that differ between a trial's options."""
        own = (name for name, signal in self.signals.items() if signal.width > 1)
        return {*BY_OPTION, *own} if self.options else set()

    @cached_property
    def taken(self) -> list[str]:
        """The parameters that the learner takes: its own, and any of the response model's."""
        own = (*self.learner.parameters, *self.learner.takes) if self.learner else ()
        return [name for name in own if name in self.parameters]

    def with_defaults(self, defaults: Mapping[str, str | float]) -> "Specification":
        """With a formula for every parameter: the user's, the learner's, these, or its own."""
        defaults = {**defaults, **self._learners_defaults()}
        formulas = {
            name: self.formulas.get(name, _formula_or_value(name, p, defaults.get(name, p.default)))
            for name, p in _parameters(self.model, self.learner).items()
        }
        whole = replace(self, formulas=formulas)
        if not whole.estimated:
            raise InputError("Every parameter is fixed, so there is nothing to fit.")
        for name in self.priors:
            require_one_of("A prior's parameter (one that is estimated)", name, whole.estimated)
        return whole

    def _learners_defaults(self) -> Mapping[str, str | float]:
        try:
            return (
                default_formulas(self.learner, self.model, len(self.options))
                if self.learner
                else {}
            )
        except InputError:  # it has no formula to offer, which matters only if the user gave none
            if next(iter(self.model.parameters)) not in self.formulas:
                raise
            return {}

    def plain(self) -> dict[str, Any]:
        """As data that JSON can hold: the model by its name, and no limit as None."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        own["deadline"] = _finite(self.deadline)
        own["rt_range"] = self.rt_range and [self.rt_range[0], _finite(self.rt_range[1])]
        return own | {"model": self.model.name, "learner": self.learner and self.learner.name}


def _parameters(model: ResponseModel, learner: LearningModel | None) -> dict[str, Parameter]:
    own = dict(learner.parameters) if learner else {}
    for name in own.keys() & model.all_parameters.keys():
        raise InputError(f"The learner and the {model.title} both have a '{name}'. Rename one.")
    return own | model.all_parameters


def _finite(limit: Limit | None) -> Limit | None:
    return None if limit == math.inf else limit


def specify(
    formulas: Mapping[str, str | float],
    model: str | ResponseModel = "diffusion",
    links: Mapping[str, str] | None = None,
    priors: Mapping[str, Mapping[str, str]] | None = None,
    correlations: str = "formula",
    deadline: Limit | None = None,
    rt_range: Sequence[float] | None = None,
    lapse_window: float | None = None,
    learner: LearningModel | None = None,
) -> Specification:
    """Check the settings, and fill in the default links."""
    model, links, priors = named(model), links or {}, priors or {}
    parameters = _parameters(model, learner)
    title = model.title + (f" with the {learner.title}" if learner else "")
    for name in (*formulas, *links, *priors):
        if name not in parameters:
            raise InputError(
                f"The {title} has no parameter '{name}'. {choices(str(name), parameters)}"
            )
    for name, link in links.items():
        require_one_of(f"The link of {name}", link, parameters[name].links)
    for name, terms in priors.items():
        if not isinstance(terms, Mapping):
            raise InputError(f"Give {name}'s priors by term, as {{'Intercept': 'normal(0, 1)'}}.")
    require_one_of("correlations", correlations, CORRELATIONS)
    if not model.responses.timed and (deadline, rt_range, lapse_window) != (None,) * 3:
        raise InputError(f"The {model.title} does not explain RTs, so it takes no limits on them.")
    if not isinstance(deadline, str):
        deadline = _seconds("The deadline", deadline)
    lapse_window = _seconds("The lapse window", lapse_window)
    if lapse_window == math.inf:
        raise InputError("The lapse window must be a finite number of seconds.")
    if isinstance(deadline, float) and (lapse_window or 0) > deadline:
        raise InputError("The lapse window cannot be longer than the deadline.")
    return Specification(
        model,
        {name: _formula_or_value(name, parameters[name], f) for name, f in formulas.items()},
        {name: links.get(name, parameter.link) for name, parameter in parameters.items()},
        {name: dict(terms) for name, terms in priors.items()},
        correlations,
        deadline,
        None if rt_range is None else _range(rt_range),
        lapse_window,
        learner=learner,
    )


def _seconds(name: str, value: object) -> float | None:
    if value is not None and not (isinstance(value, Real) and float(value) > 0):
        raise InputError(f"{name} must be a positive number of seconds; got {value!r}.")
    return None if value is None else float(value)


def _range(given: Any) -> tuple[float, float]:
    try:
        low, high = (float(end) for end in (() if isinstance(given, str) else given))
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 <= low < high:
        raise InputError(
            f"Give the shortest and the longest RT in seconds, as --rt-range 0.2,3; got {given!r}."
        )
    return low, high


def _formula_or_value(name: str, parameter: Parameter, given: str | float) -> str | float:
    """Text is a formula, unless it is a number other than "1", which is the intercept."""
    if isinstance(given, str) and given.strip() == "1":
        return "1"
    try:
        value = float(given)
    except (TypeError, ValueError):
        if not isinstance(given, str):
            raise InputError(f"{name} must be a formula or a number; got {given!r}.") from None
        return given.strip()
    least, greatest, in_words = parameter.range
    if not (least <= value <= greatest and math.isfinite(value)):
        raise InputError(f"{name} must be {in_words}; got {value:g}.")
    return value
