"""All that a predictor may be made of. Formulas come back from saved fits, so they stay inert."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from effortful.errors import InputError, choices, listing
from effortful.fitting.regression.language.syntax import (
    Call,
    Literal,
    Name,
    Node,
    Operation,
    label,
)

ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
}
MATHS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
}
#: Each function's arguments. The first is made from the data, and the others are settings.
FUNCTIONS: dict[str, tuple[str, ...]] = {
    "C": ("data", "contrast", "levels"),
    "factor": ("data", "levels"),
    "T": ("data", "ref", "levels"),
    "S": ("data", "omit", "levels"),
    "I": ("x",),
    "center": ("x",),
    "scale": ("x",),
    "poly": ("x", "degree", "raw"),
    "bs": ("x", "df", "knots", "degree", "intercept", "lower_bound", "upper_bound", "center"),
    **dict.fromkeys(MATHS, ("x",)),
    "log": ("x", "base"),
}
CATEGORICAL = ("C", "factor", "T", "S")
_CONTRASTS = {
    "Treatment": ("treatment", "reference"),
    "Sum": ("sum", "omit"),
    "contr.treatment": ("treatment", "reference"),
    "contr.sum": ("sum", "omit"),
}


@dataclass(frozen=True)
class Contrast:
    kind: str
    #: The level that gets no column of its own, if the user chose one.
    level: object = None


def function_of(call: Call) -> str:
    """The function's name in ``FUNCTIONS``. patsy's users write ``np.log`` for ``log``."""
    short = call.function.removeprefix("np.")
    name = short if short in MATHS else call.function
    if name == "offset":
        raise InputError("offset() must be a term of its own, added outside any brackets.")
    if name not in FUNCTIONS:
        raise InputError(f"unknown function '{name}'. {choices(name, FUNCTIONS)}")
    return name


def bound(call: Call, names: tuple[str, ...]) -> dict[str, Node]:
    """A call's arguments by name. As in R, those without a name fill the places left free."""
    keywords = dict(call.keywords)
    free = [name for name in names if name not in keywords]
    repeated = len(keywords) < len(call.keywords)
    if repeated or keywords.keys() - set(names) or len(call.arguments) > len(free):
        raise InputError(f"{call.function}() takes only {listing(names)}; got {label(call)}.")
    return dict(zip(free, call.arguments, strict=False)) | keywords


def unpacked(call: Call) -> tuple[str, Node, dict[str, Any]]:
    """A call's function, what it is applied to, and the values of the settings that are given."""
    function = function_of(call)
    arguments = bound(call, FUNCTIONS[function])
    subject = arguments.pop(FUNCTIONS[function][0], None)
    if subject is None:
        raise InputError(f"{label(call)} needs a column, as in {call.function}(x).")
    settings = {k: _contrast(v) if k == "contrast" else constant(v) for k, v in arguments.items()}
    return function, subject, {k: v for k, v in settings.items() if v is not None}


def constant(node: Node) -> Any:
    """The value of a setting: a number, text, a truth value, or a list of these."""
    match node:
        case Literal(value):
            return value
        case Call("c", items, ()):
            return [constant(item) for item in items]
        case Operation(symbol, operands) if symbol in ARITHMETIC:
            values = [constant(operand) for operand in operands]
            if all(isinstance(value, int | float) for value in values):
                with np.errstate(all="ignore"):
                    number = float(ARITHMETIC[symbol](*[0.0, *map(float, values)][-2:]))
                return int(number) if number.is_integer() else number
    raise InputError(
        f"'{label(node)}' cannot be a function's setting. Give a number, TRUE or FALSE, text in "
        "quotes, or a list such as c(1, 2)."
    )


def _contrast(node: Node) -> Contrast | None:
    call = Call(node.name, ()) if isinstance(node, Name) else node
    if call == Literal(None):
        return None
    if not isinstance(call, Call) or call.function not in _CONTRASTS:
        raise InputError(f"'{label(node)}' is not a contrast. Write Treatment('level') or Sum.")
    kind, argument = _CONTRASTS[call.function]
    if call.function.startswith("contr.") and call is node:
        raise InputError(f"write {call.function} with no brackets, or Treatment('level').")
    return Contrast(kind, constant(bound(call, (argument,)).get(argument, Literal(None))))


def columns_in(node: Node) -> set[str]:
    """The columns that an expression uses. Anything outside the vocabulary is refused."""
    match node:
        case Name(name):
            return {name}
        case Call():
            return columns_in(unpacked(node)[1])
        case Operation(":" | "||"):
            raise InputError(
                f"'{node.symbol}' cannot be inside a function. There, * multiplies and | is 'or'."
            )
        case Operation(_, operands):
            return set().union(*map(columns_in, operands))
    return set()
