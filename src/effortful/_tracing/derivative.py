"""Reverse-mode differentiation, whose steps join the same graph."""

from collections.abc import Callable, Container
from typing import Any

from effortful._tracing.graph import Value, apply, where

#: From a step's result and arguments to its derivative in each argument, or None if it has none.
_PARTIALS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda _, a, b: (1, 1),
    "subtract": lambda _, a, b: (1, -1),
    "negative": lambda _, x: (-1,),
    "multiply": lambda _, a, b: (b, a),
    "reciprocal": lambda result, x: (-(result * result),),
    "exp": lambda result, x: (result,),
    "log": lambda _, x: (1 / x,),
    "sqrt": lambda result, x: (0.5 / result,),
    "with_slope": lambda _, value, x, slope: (None, slope, None),
}


def gradient(output: Value, inputs: list[Value], ends: Container[int] = ()) -> list[Value]:
    """The derivative of ``output`` in each input. The steps at ``ends`` count as independent.

    The side of a ``where`` that is not taken may hold NaN, and 0·NaN is NaN. So below a ``where``,
    a derivative of zero is passed on as zero, whatever it is multiplied by.
    """
    graph = output.graph
    if graph.steps[output.position][0] == "log":
        # Dividing last lets the derivatives of a sum's terms be found before the sum is.
        inside = Value(graph, graph.steps[output.position][1])
        return [graph.lift(by / inside) for by in gradient(inside, inputs, ends)]
    shares_of: dict[int, list[Any]] = {output.position: [1.0]}
    masked: set[int] = set()
    for position in range(output.position, -1, -1):
        operation, *positions = graph.steps[position]
        passes_on = operation in ("where", "choose", *_PARTIALS) and position not in ends
        if position not in shares_of or not passes_on:
            continue
        adjoint, arguments = sum(shares_of[position][::-1]), [Value(graph, at) for at in positions]
        if operation in _PARTIALS:
            partials = _PARTIALS[operation](Value(graph, position), *arguments)
            shares = [_times(adjoint, partial, position in masked) for partial in partials]
        else:
            shares = [None, where(arguments[0], adjoint, 0), where(arguments[0], 0, adjoint)]
        for at, share in zip(positions, shares, strict=True):
            if share is not None:
                shares_of.setdefault(at, []).append(share)
                if operation == "where" or position in masked:
                    masked.add(at)
    return [graph.lift(sum(shares_of.get(value.position, [])[::-1])) for value in inputs]


def _times(adjoint: Any, partial: Any, masked: bool) -> Any:
    if partial is None:
        return None
    if masked and isinstance(partial, Value) and isinstance(adjoint, Value):
        return apply("where", adjoint, adjoint * partial, 0.0)
    return adjoint * partial
