"""Tracing one trial of a model's learner and formulas, and compiling it as ``Sweeps``."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np

from effortful._jit import Floats
from effortful._tracing.compiler import recording
from effortful._tracing.graph import Graph, Value, where
from effortful._tracing.recurrence import compile_recurrence
from effortful.fitting.regression.design import Feature
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.history import block_starts, input_column
from effortful.fitting.regression.language.syntax import Literal, Node
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.signals import Trial
from effortful.fitting.sampling.slots import Slots
from effortful.fitting.sampling.sweeps import Sweeps, no_sweeps
from effortful.learners.learning_model import BEHAVIOUR, each_part, parts


def outputs_of(model: Model) -> list[tuple[str, int | None]]:
    """The response model's parameters that depend on signals, for each option if they differ."""
    names = (name for name in model.features if name in model.response_model.all_parameters)
    return [
        (name, option)
        for name in names
        for option in (range(model.widths[name]) if name in model.widths else [None])
    ]


def compile_sweeps(model: Model, slots: Mapping[str, Slots]) -> Sweeps:
    """With no people or places yet."""
    if not (learner := model.learner):
        return no_sweeps()
    history, graph = model.history, Graph()
    source = _Traced(model, slots, graph)
    with recording(learner.step, graph):
        shape = learner.first_state(dict.fromkeys((*learner.parameters, *learner.takes), 0.5))
        state = each_part(lambda _: graph.record("input", len(graph.steps)), shape)
        first = source.flag("first", block_starts(history))
        trial = Trial(model.specification, model.features, model.widths, source, state, first)
        outputs = [trial.learned(*output) for output in outputs_of(model)]
        if any(np.isnan(column).any() for _, column in source.columns.values()):
            scored = source.flag("scored", model.steps)  # a blank can leave a signal undefined
            outputs = [where(scored, output, 0.0) for output in outputs]
        after, _ = trial.finish({n: source.column(n, history[n].to_numpy) for n in BEHAVIOUR})
        states = list(zip(parts(state), map(graph.lift, parts(after)), strict=True))
        outputs = list(map(graph.lift, outputs))

    used = _used(graph, outputs, states)
    constants = {slot: v for slot, v in source.constants.items() if v.position in used}
    inputs, columns = zip(
        *(own for own in source.columns.values() if own[0].position in used or own[0] is first),
        strict=True,
    )
    states = [pair for pair in states if pair[0].position in used]
    states = states or [(graph.record("input", "nothing"), graph.lift(0.0))]
    recurrence = compile_recurrence(graph, list(constants.values()), inputs, states, outputs)
    person = history[PARTICIPANT].cat.codes.to_numpy()
    return no_sweeps()._replace(
        **recurrence._asdict(),
        slots=np.array(list(constants), np.int64),
        table=np.column_stack(columns).astype(np.float64),
        starts=np.searchsorted(person, np.arange(len(model.participants) + 1)),
    )


def _used(graph: Graph, outputs: list[Value], states: list[tuple[Value, Value]]) -> set[int]:
    """The steps that reach an output, on this trial or through the state on a later one."""
    used: set[int] = set()
    wanted = {value.position for value in outputs}
    while wanted - used:
        used = set(graph.sources(wanted | used))
        wanted = {after.position for before, after in states if before.position in used}
    return used


class _Traced:
    """A ``Source`` whose values stand for any trial of any person."""

    def __init__(self, model: Model, slots: Mapping[str, Slots], graph: Graph) -> None:
        self._model, self._slots, self._graph = model, slots, graph
        self.constants: dict[int, Value] = {}
        #: Each one's stand-in, and its values on the history's rows.
        self.columns: dict[Hashable, tuple[Value, Floats]] = {}

    def column(self, key: Hashable, values: Callable[[], Any]) -> Value:
        if key not in self.columns:
            value, own = self._graph.record("input", ("column", len(self.columns))), values()
            self.columns[key] = value, own
            if not np.isnan(own).any():
                self._graph.complete.add(value.position)
        return self.columns[key][0]

    def flag(self, name: str, rows: Any) -> Value:
        return self.column(name, partial(np.isin, np.arange(len(self._model.history)), rows))

    def input(self, name: str) -> Value:
        return self.column(input_column(name), self._model.history[input_column(name)].to_numpy)

    def expression(self, node: Node, option: int | None) -> Any:
        if isinstance(node, Literal):  # as a plain number, 2 in x**2 lets x be negative
            return float(node.value)  # type: ignore[arg-type]
        values = partial(self._model.expression, node, self._model.history, option)
        return self.column((node, option), values)

    def coefficient(self, name: str, feature: Feature, option: int | None) -> Any:
        first, columns, unit = self._slots[name].parts[feature]
        total = self._constant(first) / unit
        for slot, values in enumerate(columns[:, :, option or 0], first + 1):
            total += self._constant(slot) / unit * self.column((slot, option), values.copy)
        return total

    def _constant(self, slot: int) -> Value:
        return self.constants.setdefault(slot, self._graph.record("input", ("slot", slot)))
