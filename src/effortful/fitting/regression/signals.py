"""A learner's signals in formulas.

Every column of a design is a *feature*, which is a product of expressions in the signals, times a
part that the data give. So a linear predictor is a sum of features, each with a coefficient that
does not depend on the learner. The code here runs on arrays and on traced values alike.
"""

from collections.abc import Collection, Mapping
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np

from effortful._tracing.graph import choose
from effortful.errors import InputError
from effortful.fitting.regression.design import Feature
from effortful.fitting.regression.language.syntax import Call, Name, Node, Operation, label
from effortful.fitting.regression.language.vocabulary import (
    ARITHMETIC,
    MATHS,
    columns_in,
    unpacked,
)
from effortful.fitting.regression.specification import Specification
from effortful.learners.learning_model import BEHAVIOUR, computed, each_part
from effortful.models.links import inverse


class Source(Protocol):
    """What is known of a trial before the learner meets it."""

    def input(self, name: str) -> Any:
        """One of the learner's columns."""

    def expression(self, node: Node, option: int | None) -> Any:
        """A part of a formula that names no signal."""

    def coefficient(self, name: str, feature: Feature, option: int | None) -> Any:
        """What multiplies a feature in a parameter's linear predictor."""


class Trial:
    """One trial of a learner: first its signals and the parameters, and then what it learns.

    Args:
        features: Those of each parameter that has any.
        widths: For each parameter that differs by option, the number of options.
        first: Whether the trial starts a block. If it is True, ``state`` is not needed.
    """

    def __init__(
        self,
        specification: Specification,
        features: Mapping[str, list[Feature]],
        widths: Mapping[str, int],
        source: Source,
        state: Any,
        first: Any,
    ) -> None:
        assert specification.learner
        self._specification, self._learner = specification, specification.learner
        self._features, self._widths, self._source = features, widths, source
        self._signals: dict[str, Any] = {}
        self._values = {n: source.input(n) for n in self._learner.columns(specification.model)}
        self._later = [name for name in specification.taken if features.get(name)]
        self._values |= {n: self.parameter(n) for n in specification.taken if n not in self._later}
        start = None if first is False else self._learner.first_state(self._values)
        if first is True or first is False:
            self._state = start if first else state
        else:
            self._state = each_part(lambda new, old: choose(first, new, old), start, state)

    def signal(self, name: str) -> Any:
        if name not in self._signals:
            self._signals[name] = computed(self._before[1][name])
        return self._signals[name]

    def learned(self, name: str, option: int | None) -> Any:
        """The part of a parameter's linear predictor that depends on the signals."""
        return sum(
            reduce(np.multiply, (self._value(node, option) for node in feature))
            * self._source.coefficient(name, feature, option)
            for feature in self._features.get(name, ())
        )

    def parameter(self, name: str) -> Any:
        """In natural units. One that differs by option is a list."""
        if name in self._specification.fixed:
            return np.float64(self._specification.fixed[name])

        def natural(option: int | None) -> Any:
            linear = self._source.coefficient(name, (), option) + self.learned(name, option)
            return inverse(self._specification.links[name], linear)

        return (
            list(map(natural, range(self._widths[name]))) if name in self._widths else natural(None)
        )

    def finish(self, behaviour: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
        """The next state and all the signals, given the response and the RT."""
        if not (self._later or self._learner.responds):
            return self._before
        return self._advance({name: self.parameter(name) for name in self._later} | dict(behaviour))

    @cached_property
    def _before(self) -> tuple[Any, Mapping[str, Any]]:
        """The step with stand-ins for what is not yet known, on which no usable signal depends."""
        typical: dict[str, Any] = {
            n: np.mean(self._specification.parameters[n].typical) for n in self._later
        }
        typical = {n: [v] * self._widths[n] if n in self._widths else v for n, v in typical.items()}
        return self._advance(typical | dict.fromkeys(BEHAVIOUR, np.float64(1)))

    def _advance(self, more: dict[str, Any]) -> tuple[Any, Mapping[str, Any]]:
        learner = self._learner
        known = self._values | {
            n: v for n, v in more.items() if n in (*learner.takes, *self._later)
        }
        given = (known[n] for n in learner.takes if n not in self._specification.taken)
        blank = (
            False if learner.handles_missing else reduce(np.logical_or, map(np.isnan, given), False)
        )
        return learner.advance(self._state, known, blank)

    def _value(self, node: Node, option: int | None) -> Any:
        if columns_in(node).isdisjoint(self._learner.signals):
            return self._source.expression(node, option)
        if isinstance(node, Name):
            value = self.signal(node.name)
            return value[option or 0] if isinstance(value, list | tuple) else value
        if isinstance(node, Operation):
            values = [self._value(operand, option) for operand in node.operands]
            return ARITHMETIC[node.symbol](*[0.0, *values][-2:])
        function, subject, settings = unpacked(node)  # type: ignore[arg-type]
        value = self._value(subject, option)
        return (
            value
            if function == "I"
            else MATHS[function](value) / np.log(settings.get("base", np.e))
        )


def require_smooth(node: Node, signals: Collection[str]) -> None:
    """A signal moves with the learner's parameters, so it has no fixed levels, centre or knots."""
    if isinstance(node, Name) or not (used := columns_in(node) & set(signals)):
        return
    if isinstance(node, Operation) and node.symbol in ARITHMETIC:
        inside = node.operands
    elif isinstance(node, Call) and unpacked(node)[0] in ("I", *MATHS):
        inside = (unpacked(node)[1],)
    else:
        raise InputError(
            f"'{min(used)}' is a signal, so '{label(node)}' cannot be used. A signal can go into "
            f"arithmetic, interactions, and {', '.join(f'{name}()' for name in MATHS)}."
        )
    for operand in inside:
        require_smooth(operand, signals)
