"""Compiling a step that carries a state through trials, with the gradient of its outputs.

A sweep runs ``WIDTH`` people at once, one in each SIMD lane, so every buffer is made of rows with a
cell for each. Going forward it writes a *frame* of the tape for each trial. The caller reads the
outputs there, and puts the derivative of its total in each output one row further. Going back, the
sweep turns those into derivatives in each person's constants.

What depends on the constants alone is computed once for a person, and not on every trial. The
results of slow operations stay on the tape, so that the way back does not repeat them.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from effortful._jit import Floats
from effortful._kernel import address_of
from effortful._tracing.compiler import Program, run_program
from effortful._tracing.derivative import gradient
from effortful._tracing.graph import Graph, Value, where

WIDTH = 16
FORWARD, BACKWARD = 0, 1

_SLOW = ("exp", "log", "reciprocal", "sqrt")


class Recurrence(NamedTuple):
    """A compiled ``sweep(work, tape, columns, trials, direction)``.

    ``work`` starts with a row for each constant, and then one for each derivative. ``columns`` is
    [trial, column, lane]. A frame starts with each output and its derivative in turn.
    """

    address: int
    #: In cells.
    work: int
    frame: int


def compile_recurrence(
    graph: Graph,
    constants: Sequence[Value],
    columns: Sequence[Value],
    states: Sequence[tuple[Value, Any]],
    outputs: Sequence[Any],
) -> Recurrence:
    """Each of ``states`` is an input and its next value. The state starts at zero."""
    results = [graph.lift(value) for value in (*outputs, *(after for _, after in states))]
    before = [value for value, _ in states]
    steady, slow = _steady_and_slow(graph, results, [*columns, *before])
    by_steady, by_results = (_inputs(graph, len(values)) for values in (steady, results))
    by_outputs, by_after = by_results[: len(outputs)], by_results[len(outputs) :]

    rows, at = count(0, WIDTH), dict[int, int]()

    def place(values: Iterable[Value]) -> list[int]:
        return [at.setdefault(value.position, next(rows)) for value in values]

    place(constants)
    by_constants = [next(rows) for _ in constants]
    place([*(v for v in steady if v.position not in at), *by_steady, *by_after])
    first_column = place(columns)[0]
    frame = [(next(rows), *place([by])) for by in by_outputs]
    slow_rows, state_rows = place(slow), place(before)
    size, first_output, first_state = next(rows), frame[0][0], state_rows[0]

    def program(written: Iterable[tuple[int, Any]], known: Iterable[Value] = ()) -> str:
        ends = {value.position for value in known}
        inputs = {p: row for p, row in at.items() if p in ends or graph.steps[p][0] == "input"}
        return _program(graph, {row: graph.lift(v) for row, v in written}, inputs).registered()

    def beside(values: Sequence[Value], new: Iterable[Any]) -> list[tuple[int, Any]]:
        return list(zip([at[value.position] for value in values], new, strict=True))

    zeros = [(at[value.position], 0.0) for value in (*before, *by_steady, *by_after, *by_outputs)]
    begin = program([*beside(steady, steady), *zeros])
    written = zip([*(row for row, _ in frame), *state_rows], results, strict=True)
    forward = program([*written, *zip(slow_rows, slow, strict=True)], steady)

    total = graph.lift(sum(by * value for by, value in zip(by_results, results, strict=True)))
    sums = gradient(total, [*steady, *before], ends={value.position for value in steady})
    added = [old + new for old, new in zip(by_steady, sums, strict=False)]
    backward = program(beside([*by_steady, *by_after], added + sums[len(steady) :]), steady + slow)
    total = graph.lift(sum(where(by, by * v, 0) for by, v in zip(by_steady, steady, strict=True)))
    end = program(zip(by_constants, gradient(total, list(constants)), strict=True))

    cells, kept, column_cells = (
        size - first_output,
        first_state - first_output,
        WIDTH * len(columns),
    )

    def sweep(work: Floats, tape: Floats, given: Floats, trials: int, direction: int) -> None:
        if direction == FORWARD:
            for i in range(WIDTH):
                run_program(begin, work, i)
            for t in range(trials):
                for i in range(column_cells):
                    work[first_column + i] = given[t * column_cells + i]
                for i in range(kept, cells):
                    tape[t * cells + i] = work[first_output + i]
                for i in range(WIDTH):
                    run_program(forward, work, i)
                for i in range(kept):
                    tape[t * cells + i] = work[first_output + i]
        else:
            for t in range(trials - 1, -1, -1):
                for i in range(column_cells):
                    work[first_column + i] = given[t * column_cells + i]
                for i in range(cells):
                    work[first_output + i] = tape[t * cells + i]
                for i in range(WIDTH):
                    run_program(backward, work, i)
            for i in range(WIDTH):
                run_program(end, work, i)

    variant = "".join(digest[:8] for digest in (begin, forward, backward, end))
    return Recurrence(address_of(sweep, 3, f"{variant}_{first_column}_{kept}_{size}"), size, cells)


def _inputs(graph: Graph, number: int) -> list[Value]:
    return [graph.record("input", ("derivative", len(graph.steps))) for _ in range(number)]


def _steady_and_slow(
    graph: Graph, results: list[Value], changing: list[Value]
) -> tuple[list[Value], list[Value]]:
    """What a trial takes from steps that never change, and its own steps that are slow."""
    needed = graph.sources(value.position for value in results)
    varies = {value.position for value in changing}
    for position in needed:
        if not varies.isdisjoint(graph.arguments(position)):
            varies.add(position)
    taken = {at for position in needed if position in varies for at in graph.arguments(position)}
    taken = taken.union(value.position for value in results) - varies
    return (
        [Value(graph, at) for at in sorted(taken) if graph.steps[at][0] != "constant"],
        [Value(graph, at) for at in needed if at in varies and graph.steps[at][0] in _SLOW],
    )


def _program(graph: Graph, written: Mapping[int, Value], inputs: Mapping[int, int]) -> Program:
    """The steps that give each row its value, from those that ``inputs`` says a row holds."""
    needed = graph.sources((value.position for value in written.values()), inputs)
    place = {position: i for i, position in enumerate(needed)}

    def step(position: int) -> tuple[Any, ...]:
        operation, *given = graph.steps[position]
        if position in inputs:
            return "input", inputs[position]
        return operation, *(given if operation == "constant" else map(place.get, given))

    outputs = tuple((row, place[value.position]) for row, value in written.items())
    return Program(tuple(map(step, needed)), tuple(range(len(needed))), outputs)
