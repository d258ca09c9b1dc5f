"""The record that describes a response model."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from effortful._jit import Floats
from effortful._kernel import DENSITY, RESPONSE, SURVIVAL, TIME, Kernel
from effortful.errors import InputError, listing, require_one_of
from effortful.models import responses
from effortful.models.parameter import LAPSE, OMISSION, Parameter

_OBSERVED = {"rt": TIME, "response": RESPONSE}
_MOST_PARAMETERS = 16
_RESERVED = (
    *("lapse", "omission", "rt", "response", "rng", "participant", "correlation", "chain", "draw"),
    *(
        "trials",
        "model",
        "learner",
        "links",
        "priors",
        "correlations",
        "deadline",
        "method",
        "seed",
    ),
)


class Likelihood(NamedTuple):
    """A model's kernels, and what to ask of the second for the chance of no response."""

    density: Kernel
    survival: Kernel
    wanted: int = SURVIVAL


class Sketch(NamedTuple):
    """Each participant's trials in a few numbers, from which to guess their parameters."""

    #: The median RT minus the guess at t0.
    decision_time: Floats
    #: The log odds of a response of 1.
    log_odds: Floats
    #: The longest time that anyone's process must last.
    longest: float
    #: How long before the guess at t0 responses must be possible.
    earliness: float


@dataclass(frozen=True)
class ResponseModel:
    """A model of one trial's response, which ``fit`` and the planning functions take as ``model``.

    Its functions take the parameters by name, and are written as if for NumPy arrays. Lapses,
    timeouts, trimming and the gradient are added for you.

    Attributes:
        name: What saved fits and reports call it.
        parameters: A ``Parameter`` for each name.
        log_density: Of ``rt``, or ``response``, or both, and the parameters.
        simulate: Takes ``rng`` and an array of each parameter. It returns an array of RTs, or of
            responses, or both in that order.
        log_survival: The log chance of no response by ``rt``. By default the density is integrated.
        kind: ``"time"`` for an RT alone, ``"binary"`` for an RT and a response of 0 or 1, or
            ``"number"``: by default, whichever suits the arguments of ``log_density``. Under
            ``"options"`` (with an RT) and ``"choice"`` (without), a parameter whose formula names
            ``accumulator`` or ``match`` comes as a list, with the chosen option's value first.
    """

    name: str
    parameters: Mapping[str, Parameter]
    log_density: Callable[..., Any]
    simulate: Callable[..., Any]
    log_survival: Callable[..., Any] | None = None
    kind: str = ""
    #: For reports: its name in a sentence, and what a reader must know of its conventions.
    title: str = ""
    conventions: str = ""
    #: Default formulas that depend on the data: given whether each trial has a right answer, and
    #: the number of options.
    option_formulas: Callable[[bool, int], dict[str, str]] | None = None
    #: Better first guesses than the typical values.
    guess: Callable[[Sketch], dict[str, Any]] | None = None
    #: Kernels written by hand, given the parameters that are zero and whether survival is needed.
    kernels: Callable[[set[str], bool], Likelihood] | None = None

    def __post_init__(self) -> None:
        check_parameters(self.parameters, least=1)
        if not self.kind:
            kinds = {("rt",): "time", ("rt", "response"): "binary", ("response",): "number"}
            if (observed := tuple(_observed(self.log_density))) not in kinds:
                raise InputError("log_density needs an argument called rt, or response, or both.")
            object.__setattr__(self, "kind", kinds[observed])
        require_one_of("A model's kind", self.kind, responses.KINDS)
        object.__setattr__(self, "title", self.title or f"{self.name} model")

    @property
    def responses(self) -> responses.Responses:
        return responses.KINDS[self.kind]

    @property
    def all_parameters(self) -> dict[str, Parameter]:
        """Its own, then the lapse rate and, if it explains RTs, the omission rate."""
        shared = (
            {"lapse": LAPSE, "omission": OMISSION} if self.responses.timed else {"lapse": LAPSE}
        )
        return dict(self.parameters) | shared

    def draw(
        self, rng: np.random.Generator, values: Mapping[str, Any], count: int, options: int = 2
    ) -> tuple[Floats, Floats]:
        """RTs and responses from ``simulate``, for ``count`` values of each parameter."""
        drawn = self.simulate(rng, **values, **option_count(self.simulate, options))
        drawn, kind = np.array(drawn, np.float64, ndmin=2), self.responses
        wanted = ["RTs"] * kind.timed + ["responses"] * (kind.reads != "time")
        if drawn.shape != (len(wanted), count):
            raise InputError(
                f"The {self.title} must simulate {' and '.join(wanted)}, one for each trial."
            )
        rt = drawn[0] if kind.timed else np.full(count, np.nan)
        return rt, np.ones(count) if kind.reads == "time" else drawn[-1]

    def evaluate(self, rt: Floats, response: Floats, values: Mapping[str, Any]) -> Floats:
        """``log_density`` as NumPy computes it, with two options."""
        data = {"rt": rt, "response": response}
        data = {name: data[name] for name in _observed(self.log_density)}
        with np.errstate(all="ignore"):
            return self.log_density(**data, **values, **option_count(self.log_density, 2))

    def digest(self) -> list[float]:
        """Its log density on a few made-up trials, by which a saved fit knows it again."""
        steps = np.arange(1, 13)

        def spread(number: int, low: float, high: float) -> Floats:
            return low + (high - low) * (steps * math.sqrt(number + 0.3) % 1)

        arguments: dict[str, Any] = {}
        for i, (name, parameter) in enumerate(self.parameters.items()):
            own = spread(i, *parameter.typical)
            arguments[name] = [own, own[::-1]] if self.responses.has_options else own
        heights = self.evaluate(0.1 * 1.5**steps, steps % 2.0, arguments)
        return np.clip(heights, -1e300, 1e300).tolist()

    def likelihood(
        self, widths: Mapping[str, int], zeros: set[str], options: int, *, survival: bool
    ) -> Likelihood:
        """Compile what a fit needs.

        Args:
            widths: For each of its own parameters, 1, or the number of options if they differ.
            zeros: The parameters that are fixed at zero.
        """
        if self.kernels:
            return self.kernels(zeros, survival)
        density = self._traced(self.log_density, widths, zeros, options)
        if not survival:
            return Likelihood(density.kernel(), density.kernel(), DENSITY)
        if self.log_survival:
            own = self._traced(self.log_survival, widths, zeros, options)
            return Likelihood(density.kernel(), own.kernel())
        if not self.responses.choices:
            raise InputError(f"The {self.title} needs a log_survival, for timeouts or trimmed RTs.")
        from effortful._tracing.tail import tail_kernel

        return Likelihood(
            density.kernel(), tail_kernel(density, len(widths), self.responses.choices)
        )

    def _traced(
        self,
        function: Callable[..., Any],
        widths: Mapping[str, int],
        zeros: set[str],
        options: int,
    ) -> Any:
        from effortful._tracing.compiler import trace

        known: dict[str, float] = dict.fromkeys(zeros, 0.0) | option_count(function, options)
        return trace(function, _observed(function), widths, known)


def check_parameters(parameters: Mapping[str, Parameter], least: int) -> None:
    if not least <= len(parameters) <= _MOST_PARAMETERS:
        raise InputError(f"A model needs {least} to {_MOST_PARAMETERS} parameters.")
    for name, parameter in parameters.items():
        if not isinstance(parameter, Parameter):
            raise InputError(f"Describe '{name}' as Parameter(typical=(LOW, HIGH), link=...).")
        if not str(name).isidentifier() or name in _RESERVED:
            raise InputError(f"A parameter cannot be called '{name}'. Choose another name.")


def option_count(function: Callable[..., Any], options: int) -> dict[str, int]:
    """A function that has an argument called ``options`` is told how many there are."""
    return {"options": options} if "options" in _arguments(function) else {}


def _observed(function: Callable[..., Any]) -> dict[str, int]:
    return {name: row for name, row in _OBSERVED.items() if name in _arguments(function)}


def _arguments(function: Callable[..., Any]) -> list[str]:
    if not callable(function):
        raise InputError(
            f"A model's density and simulator are functions; got {listing([function])}."
        )
    return list(inspect.signature(function).parameters)
