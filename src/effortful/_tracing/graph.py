"""The record of a calculation, and the stand-in numbers that make it."""

import math
from collections.abc import Callable, Container, Iterable
from hashlib import sha256
from numbers import Real
from typing import Any

import numpy as np

#: An operation, and its arguments' positions in the graph. A constant or input holds its own value.
Step = tuple[Any, ...]


class UntraceableError(TypeError):
    """The function did something that cannot be recorded. The message says what to do instead."""


class Graph:
    """Steps in order. One that is asked for twice is recorded once."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._positions: dict[Step, int] = {}
        #: The inputs that are known never to be NaN.
        self.complete: set[int] = set()

    def record(self, *step: Any) -> "Value":
        position = self._positions.setdefault(step, len(self.steps))
        if position == len(self.steps):
            self.steps.append(step)
        return Value(self, position)

    def sources(self, positions: Iterable[int], ends: Container[int] = ()) -> list[int]:
        """These steps and all that they are made from, in order, going no further than ``ends``."""
        found = set(positions)
        for position in range(max(found, default=-1), -1, -1):
            if position in found and position not in ends:
                found.update(self.arguments(position))
        return sorted(found)

    def arguments(self, position: int) -> Step:
        operation, *given = self.steps[position]
        return () if operation in ("input", "constant") else tuple(given)

    def lift(self, value: Any) -> "Value":
        if isinstance(value, Value):
            return value
        if not (isinstance(value, Real | np.bool_) or np.shape(value) == ()):
            raise UntraceableError("each value must be one number for a trial, not a list or array")
        return self.record("constant", float(value).hex())


def apply(operation: str, *arguments: Any) -> Any:
    graph = next(value.graph for value in arguments if isinstance(value, Value))
    return graph.record(operation, *(graph.lift(value).position for value in arguments))


def is_zero(value: Any) -> bool:
    """Whether a value is known to be zero on every trial."""
    return not isinstance(value, Value) and not np.any(value)


def _is_one(value: Any) -> bool:
    return not isinstance(value, Value) and value == 1


def add(a: Any, b: Any) -> Any:
    return b if is_zero(a) else a if is_zero(b) else apply("add", a, b)


def subtract(a: Any, b: Any) -> Any:
    return a if is_zero(b) else apply("subtract", a, b)


def multiply(a: Any, b: Any) -> Any:
    return b if _is_one(a) else a if _is_one(b) else apply("multiply", a, b)


def divide(a: Any, b: Any) -> Any:
    """As a product, so that all who divide by ``b`` share one slow division."""
    return multiply(a, apply("reciprocal", b) if isinstance(b, Value) else np.float64(1) / b)


def where(condition: Any, a: Any, b: Any) -> Any:
    """A condition is 1 or 0, as it is in NumPy's arithmetic."""
    if not isinstance(condition, Value):
        return a if condition else b
    return apply("where", condition, a, b)


def choose(condition: Any, a: Any, b: Any) -> Any:
    """A quicker ``np.where``, for two sides whose derivatives are always finite."""
    if isinstance(condition, Value):
        return apply("choose", condition, a, b)
    return np.where(condition, a, b) if np.ndim(condition) else a if condition else b


def with_slope(value: Any, x: Any, slope: Any) -> Any:
    """``value``, whose derivative is taken to be ``slope`` times that of ``x``."""
    return apply("with_slope", value, x, slope)


class Table:
    """Constant numbers, indexed by a traced value or an array. The index has no derivative.

    An index is rounded down and kept within the table, and NaN reads the first entry.
    """

    def __init__(self, entries: Any) -> None:
        self.entries = np.array(entries, dtype=np.float64).ravel()
        self.entries.flags.writeable = False
        # Reading a table is an operation named after its content, so a program's digest covers it.
        self._operation = f"table_{sha256(self.entries.tobytes()).hexdigest()[:20]}"

    def __getitem__(self, index: Any) -> Any:
        last = len(self.entries) - 1
        inside = np.where(index > 0, np.minimum(index, last), 0)
        if not isinstance(inside, Value):
            return self.entries[inside.astype(np.intp)]
        TABLES[self._operation] = self.entries
        return apply(self._operation, inside)


#: The entries that each table's operation reads.
TABLES: dict[str, Any] = {}


def power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Value) or 2 * exponent != round(2 * exponent) or abs(exponent) > 16:
        return np.exp(exponent * np.log(base))
    size = abs(exponent)
    value = math.prod([base] * int(size), start=np.sqrt(base) if size % 1 else 1.0)
    return value if exponent >= 0 else 1 / value


#: NumPy's and SciPy's functions by name. ``functions`` adds those that are made of others.
UFUNCS: dict[str, Callable[..., Any]] = {
    "add": add,
    "subtract": subtract,
    "multiply": multiply,
    "divide": divide,
    "power": power,
    "negative": lambda x: apply("negative", x),
    "positive": lambda x: x,
    "exp": lambda x: apply("exp", x),
    "log": lambda x: apply("log", x),
    "sqrt": lambda x: apply("sqrt", x),
    "floor": lambda x: apply("floor", x),
    "absolute": lambda x: choose(x < 0, -x, x),
    "less": lambda a, b: apply("less", a, b),
    "less_equal": lambda a, b: apply("less_equal", a, b),
    "greater": lambda a, b: apply("less", b, a),
    "greater_equal": lambda a, b: apply("less_equal", b, a),
    "equal": lambda a, b: apply("equal", a, b),
    "not_equal": lambda a, b: 1 - apply("equal", a, b),
    "isnan": lambda x: np.False_ if x.position in x.graph.complete else x != x,
    "logical_and": lambda a, b: where(a, b, 0),
    "logical_or": lambda a, b: where(a, 1, b),
    "logical_not": lambda x: where(x, 0, 1),
}
UFUNCS |= {"bitwise_and": UFUNCS["logical_and"], "bitwise_or": UFUNCS["logical_or"]}

_ARRAY_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: where,
    np.clip: lambda x, low, high: np.minimum(
        x if low is None else np.maximum(x, low), np.inf if high is None else high
    ),
    np.zeros_like: lambda _: 0.0,
    np.ones_like: lambda _: 1.0,
    np.full_like: lambda _, value: value,
}


def _operator(name: str, *, reflected: bool = False) -> Callable[..., Any]:
    return lambda *values: UFUNCS[name](*(values[::-1] if reflected else values))


class Value:
    """Stands for one number on each trial."""

    def __init__(self, graph: Graph, position: int) -> None:
        self.graph, self.position = graph, position

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", reflected=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", reflected=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", reflected=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", reflected=True)
    __neg__, __pos__, __abs__ = map(_operator, ("negative", "positive", "absolute"))
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __and__ = __rand__ = _operator("logical_and")
    __or__ = __ror__ = _operator("logical_or")
    __invert__ = _operator("logical_not")
    __hash__ = None  # type: ignore[assignment]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Any, **options: Any) -> Any:
        if ufunc.__name__ not in UFUNCS or method != "__call__" or options:
            raise UntraceableError(f"{ufunc.__name__} is not among the functions that can be used")
        return UFUNCS[ufunc.__name__](*values)

    def __array_function__(self, function: Any, _: Any, values: Any, options: Any) -> Any:
        if function not in _ARRAY_FUNCTIONS or options:
            raise UntraceableError(f"np.{function.__name__} is not among those that can be used")
        return _ARRAY_FUNCTIONS[function](*values)

    def __bool__(self) -> bool:
        raise UntraceableError(
            "if, and, or, min and max cannot depend on a trial's values. Use np.where(condition, "
            "a, b), &, |, np.minimum or np.maximum"
        )

    def __float__(self) -> float:
        raise UntraceableError("the math module needs plain numbers. Use NumPy's, such as np.log")

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise UntraceableError(
            "this makes an array of a trial's values, as scipy.stats does. Write the formula out "
            "with NumPy's and scipy.special's functions"
        )
