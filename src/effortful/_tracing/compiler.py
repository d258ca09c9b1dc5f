"""Tracing a function, and compiling its record as a kernel."""

import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from effortful import _elementary
from effortful._jit import Floats, jit
from effortful._kernel import EXPONENT, FACTOR, INPUTS, ROW, Kernel
from effortful._tracing import functions as functions  # which adds its own to the graph's
from effortful._tracing.derivative import gradient
from effortful._tracing.graph import TABLES, Graph, Step, UntraceableError, Value
from effortful.errors import InputError

MOST_STEPS = 50_000

_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "=="}
_FLAGS = ("contract", "nsz")

_programs: dict[str, "Program"] = {}


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]
    order: tuple[int, ...]
    #: The step whose value goes to each row of the buffer.
    outputs: tuple[tuple[int, int], ...]

    @cached_property
    def digest(self) -> str:
        return sha256(repr((self.steps, self.order, self.outputs)).encode()).hexdigest()[:20]

    def registered(self) -> str:
        """The digest, by which ``run_program`` now knows this program."""
        _programs[self.digest] = self
        return self.digest

    def kernel(self) -> Kernel:
        digest = self.registered()

        def traced(work: Floats, length: int, wanted: int) -> None:
            for i in range(length):
                run_program(digest, work, i)

        return Kernel.of(traced, digest)


def trace(
    function: Callable[..., Any],
    observed: Mapping[str, int],
    widths: Mapping[str, int],
    known: Mapping[str, float],
) -> Program:
    """Record a log probability, and its gradient.

    Args:
        observed: The arguments that come from the rows ``TIME`` and ``RESPONSE``.
        widths: How many inputs each parameter has. One with several is passed as a list.
        known: Arguments to pass as plain numbers.
    """
    graph = Graph()
    arguments: dict[str, Any] = {name: graph.record("input", row) for name, row in observed.items()}
    arguments |= known
    rows = [INPUTS + 2 * j * ROW for j in range(sum(widths.values()))]
    inputs = [graph.record("input", row) for row in rows]
    remaining = iter(inputs)
    for name, width in widths.items():
        own = [next(remaining) for _ in range(width)]
        arguments[name] = known.get(name, own if width > 1 else own[0])
    with recording(function, graph):
        value = graph.lift(function(**arguments))

    forward = len(graph.steps)
    possible = value > -np.inf
    results = {FACTOR: possible, EXPONENT: np.where(possible, value, 0.0)}
    if graph.steps[value.position][0] == "log":  # which the likelihood would only undo
        inside = Value(graph, graph.steps[value.position][1])
        results = {FACTOR: np.where(inside > 0, inside, 0.0), EXPONENT: graph.lift(0.0)}
    results |= {row + ROW: by for row, by in zip(rows, gradient(value, inputs), strict=True)}
    outputs = tuple((row, result.position) for row, result in results.items())
    return Program(tuple(graph.steps), _schedule(graph.steps, forward), outputs)


@contextmanager
def recording(function: Callable[..., Any], graph: Graph) -> Iterator[None]:
    """Explain whatever goes wrong while a user's function is traced."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(_explanation(function, error)) from error
    if len(graph.steps) > MOST_STEPS:
        raise InputError(f"{function.__name__} takes over {MOST_STEPS:,} steps. Simplify it.")


def _schedule(steps: list[Step], forward: int) -> tuple[int, ...]:
    """An order in which each derivative comes as soon as it can, so that few values wait."""
    ready: list[int] = []
    for position, (operation, *arguments) in enumerate(steps):
        if operation in ("input", "constant"):
            ready.append(-1)
        else:
            ready.append(position if position < forward else max(ready[at] for at in arguments))
    return tuple(sorted(range(len(steps)), key=ready.__getitem__))


def _explanation(function: Callable[..., Any], error: Exception) -> str:
    """Name the deepest line in the function's own file."""
    name, file = getattr(function, "__name__", "The function"), _file_of(function)
    problem = (
        str(error) if isinstance(error, UntraceableError) else f"{type(error).__name__}: {error}"
    )
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    if not own:
        return f"{name} cannot be used: {problem}."
    where = f"{Path(file).name}, line {own[-1].lineno}"
    return f"{name} cannot be differentiated at {where} (`{own[-1].line}`): {problem}."


def _file_of(function: Callable[..., Any]) -> str:
    return getattr(getattr(function, "__code__", None), "co_filename", "")


@jit(inline=True)
def _sqrt(x: float) -> float:
    return math.sqrt(x)


_CALLS = {"exp": _elementary.exp, "log": _elementary.log, "sqrt": _sqrt}


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def run_program(_: Any, digest: Any, work: Any, i: Any) -> Any:
    """In compiled code, the steps of a program for trial i."""
    if not isinstance(digest, types.StringLiteral):
        return None
    program = _programs[digest.literal_value]

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def cell(row: int) -> Any:
            at = builder.add(arguments[2], arguments[2].type(row), flags=["nsw"])
            return builder.gep(arguments[1], [at], inbounds=True)

        values: dict[int, Any] = {}
        for position in program.order:
            operation, *given = program.steps[position]
            if operation == "input":
                values[position] = builder.load(cell(given[0]))
            elif operation == "constant":
                values[position] = context.get_constant(types.float64, float.fromhex(given[0]))
            else:
                values[position] = _emit(context, builder, operation, [values[at] for at in given])
        for row, position in program.outputs:
            builder.store(values[position], cell(row))
        return context.get_dummy_value()

    return types.void(digest, work, types.int64), generate


def _emit(context: Any, builder: Any, operation: str, values: list[Any]) -> Any:
    zero, one = values[0].type(0.0), values[0].type(1.0)
    if operation in _ARITHMETIC:
        return getattr(builder, _ARITHMETIC[operation])(*values, flags=_FLAGS)
    if operation in _COMPARISONS:
        return builder.select(builder.fcmp_ordered(_COMPARISONS[operation], *values), one, zero)
    if operation in _CALLS:
        function = types.Dispatcher(_CALLS[operation])
        signature = function.get_call_type(context.typing_context, (types.float64,), {})
        return context.get_function(function, signature)(builder, values)
    if operation in ("where", "choose"):
        return builder.select(builder.fcmp_unordered("!=", values[0], zero), *values[1:])
    if operation in TABLES:
        return _read(builder, operation, values[0])
    if operation == "floor":
        return builder.call(builder.module.declare_intrinsic("llvm.floor", [zero.type]), values)
    if operation == "reciprocal":
        return builder.fdiv(one, values[0])
    return builder.fneg(values[0]) if operation == "negative" else values[0]


def _read(builder: Any, table: str, index: Any) -> Any:
    """An entry of a table, which is part of the machine code and so is cached with it."""
    stored = builder.module.globals.get(table)
    if stored is None:
        content = cgutils.make_bytearray(TABLES[table].tobytes())
        stored = cgutils.global_constant(builder.module, table, content)
        stored.align = 8
    first = builder.bitcast(stored, index.type.as_pointer())
    return builder.load(builder.gep(first, [builder.fptosi(index, ir.IntType(32))], inbounds=True))
