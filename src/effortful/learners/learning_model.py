"""The record that describes a learner."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from effortful._tracing.compiler import recording
from effortful._tracing.graph import Graph, Value
from effortful.errors import InputError
from effortful.models import Parameter, ResponseModel
from effortful.models.response_model import check_parameters

#: What a step can take of the participant's own behaviour. Each is NaN if there was none.
BEHAVIOUR = ("response", "rt")
#: The column of a ``Task`` that numbers each unbroken sequence of trials.
BLOCK = "(block)"
MOST_STATE = 1000

#: By parameter, a formula or the number that fixes it.
Formulas = Mapping[str, str | float]


class Task(NamedTuple):
    """The trials that a built-in learner is to meet."""

    #: In order, with ``participant``, ``BLOCK``, ``rt``, ``response`` and the file's own columns.
    trials: pd.DataFrame
    model: ResponseModel
    #: The name of each response, by its code. There are none for an RT or a number alone.
    responses: tuple[str, ...]
    #: Tells the user of something that was decided for them.
    note: Callable[[str], None]


class Signal(NamedTuple):
    #: The number of options, if it has a value for each. Otherwise 1.
    width: int
    #: The arguments of the step that it depends on within a trial.
    needs: tuple[str, ...]


@dataclass(frozen=True)
class LearningModel:
    """A learner, which ``fit`` and the planning functions take as ``learner``.

    It carries a state through each person's trials, and gives *signals* that any formula can name
    as if they were columns. Its gradient is derived for you.

    Attributes:
        name: What saved fits and reports call it.
        parameters: A ``Parameter`` for each name.
        step: One trial, written as if for NumPy arrays. Its first argument is the state. It takes
            the others by name: its own parameters, the response model's, ``response``, ``rt``, and
            any column of numbers. It returns the next state, and a dictionary of signals. A signal
            is a number, or a list with one for each option.
        start: The state at the start of a block: a number, a list of numbers, or a function of
            some of the parameters that gives one of those.
        restarts: Whether each block starts afresh. Otherwise only each person does.
        handles_missing: Whether ``step`` copes with NaN. If not, a trial on which anything that it
            takes is blank leaves the state as it was.
    """

    name: str
    parameters: Mapping[str, Parameter]
    step: Callable[..., tuple[Any, Mapping[str, Any]]]
    start: float | Sequence[float] | Callable[..., Any] = 0.0
    restarts: bool = True
    handles_missing: bool = False
    #: For reports: its name in a sentence, and what a reader must know of its conventions.
    title: str = ""
    conventions: str = ""
    #: Default formulas, given the response model and its number of options. Without it, the first
    #: signal drives the model's first parameter.
    formulas: Callable[[ResponseModel, int], Formulas] | None = None
    #: Makes the columns that ``step`` takes. Without it, they are the file's own.
    read: Callable[[Task], Mapping[str, Any]] | None = None
    #: What ``step`` takes besides the state and its own parameters. By default, its signature's.
    takes: tuple[str, ...] = ()
    #: Found by tracing ``step``, in which a signal can also be a function that computes it.
    signals: Mapping[str, Signal] = field(default_factory=dict)
    #: A built-in learner's name and settings, from which it can be made again.
    recipe: tuple[str, dict[str, Any]] | None = None

    def __post_init__(self) -> None:
        check_parameters(self.parameters, least=0)
        if not callable(self.step):
            raise InputError("A learner's step must be a function.")
        named = [name for name in _arguments(self.step)[1:] if name not in self.parameters]
        object.__setattr__(self, "takes", tuple(self.takes or named))
        object.__setattr__(self, "title", self.title or f"{self.name} learner")
        object.__setattr__(self, "signals", self.signals or self._traced_signals())

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A built-in learner's functions are closures, so other processes get its recipe."""
        from effortful.learners import built

        return (built, self.recipe) if self.recipe else super().__reduce_ex__(protocol)

    @property
    def responds(self) -> bool:
        """Whether what it learns depends on what the participant did."""
        return not set(BEHAVIOUR).isdisjoint(self.takes)

    def columns(self, model: ResponseModel) -> list[str]:
        """What it takes from the trials, apart from the participant's behaviour."""
        return [name for name in self.takes if name not in (*BEHAVIOUR, *model.all_parameters)]

    def first_state(self, values: Mapping[str, Any]) -> Any:
        start = self.start(**_wanted(self.start, values)) if callable(self.start) else self.start
        return list(start) if isinstance(start, list | tuple) else start

    def advance(
        self, state: Any, values: Mapping[str, Any], blank: Any = False
    ) -> tuple[Any, Mapping[str, Any]]:
        """One step, from values by name. ``blank`` says where one of them is missing."""
        given = list(state) if isinstance(state, list) else state
        result = self.step(given, **_wanted(self.step, values, skip=1))
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
            raise InputError(
                f"The step of the {self.title} must return its next state and its signals, as in: "
                'return state, {"belief": belief}.'
            )
        after = list(result[0]) if isinstance(result[0], list | tuple) else result[0]
        if isinstance(after, list) != isinstance(state, list) or len(parts(after)) != len(
            parts(state)
        ):
            raise InputError(f"The {self.title}'s next state must have the length of its start.")
        if blank is not False and not self.handles_missing:
            after = each_part(lambda old, new: np.where(blank, old, new), state, after)
        return after, result[1]

    def digest(self) -> list[float]:
        """Its signals on a few made-up trials, by which a saved fit knows it again."""
        values = {name: np.float64(np.mean(p.typical)) for name, p in self.parameters.items()}
        state, found = None, []
        with np.errstate(all="ignore"):
            for trial in range(1, 9):
                for i, name in enumerate(self.takes):
                    made_up = np.float64(trial * (i + 2.3) ** 0.5 % 1)
                    values[name] = made_up.round() if trial % 4 else made_up
                state, signals = self.advance(
                    self.first_state(values) if trial == 1 else state, values
                )
                found += [part for signal in signals.values() for part in parts(computed(signal))]
        return np.clip(np.array(found, np.float64), -1e300, 1e300).tolist()

    def _traced_signals(self) -> dict[str, Signal]:
        graph = Graph()
        values = {name: graph.record("input", name) for name in (*self.parameters, *self.takes)}
        with recording(self.start if callable(self.start) else self.step, graph):
            start = self.first_state(values)
        if not 0 < len(parts(start)) <= MOST_STATE:
            raise InputError(f"A learner's state can hold 1 to {MOST_STATE:,} numbers.")
        with recording(self.step, graph):
            state = each_part(lambda _: graph.record("input", len(graph.steps)), start)
            signals = {n: parts(computed(v)) for n, v in self.advance(state, values)[1].items()}
            lifted = {name: list(map(graph.lift, own)) for name, own in signals.items()}
        for name in signals:
            if not str(name).isidentifier() or name in (*BEHAVIOUR, "participant", *values):
                raise InputError(f"A signal cannot be called '{name}'. Choose another name.")
        if not signals:
            raise InputError(f"The {self.title} gives no signal, so it would change nothing.")
        return {name: Signal(len(own), _needs(own, values)) for name, own in lifted.items()}


def parts(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def each_part(function: Callable[..., Any], *states: Any) -> Any:
    """Apply a function to states, which are all numbers or all lists."""
    return list(map(function, *states)) if isinstance(states[0], list) else function(*states)


def computed(signal: Any) -> Any:
    return signal() if callable(signal) else signal


def _needs(results: list[Value], values: Mapping[str, Value]) -> tuple[str, ...]:
    sources = set(results[0].graph.sources(value.position for value in results))
    return tuple(name for name, value in values.items() if value.position in sources)


def _arguments(function: Callable[..., Any]) -> list[str]:
    own = _signature(function)
    return [argument.name for argument in own if argument.kind != argument.VAR_KEYWORD]


@lru_cache
def _signature(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _wanted(function: Callable[..., Any], values: Mapping[str, Any], skip: int = 0) -> Any:
    """Those of the values that a function names, or all if it takes ``**``."""
    own = _signature(function)[skip:]
    if own and own[-1].kind == own[-1].VAR_KEYWORD:
        return values
    return {argument.name: values[argument.name] for argument in own if argument.name in values}
