"""Splitting an lme4-style formula into its fixed part and its grouped effects."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from effortful.errors import InputError
from effortful.fitting.regression.language.syntax import (
    Call,
    Name,
    Node,
    Operation,
    label,
    read,
    signed_summands,
    walk,
    written,
)
from effortful.fitting.regression.language.terms import Expansion, expand
from effortful.fitting.regression.language.vocabulary import columns_in

_SHOWN = 200  # characters of a formula, in a message


@dataclass(frozen=True)
class Grouped:
    """The effects in one ``(terms | factor)``. ``terms`` is ``"0"`` if there are none."""

    terms: str
    #: The columns whose values together name a group.
    factor: tuple[str, ...]
    correlated: bool


@dataclass(frozen=True)
class Formula:
    fixed: str
    groups: list[Grouped]
    #: The expression in each ``offset()``, which is added with no coefficient.
    offsets: tuple[str, ...] = ()

    @property
    def is_derived(self) -> bool:
        """Whether offsets are all that it has, so that nothing in it is estimated."""
        return bool(self.offsets) and self.fixed == "0" and not self.groups

    @property
    def offset(self) -> str:
        """The offsets as a right side."""
        return " + ".join(["0", *(f"I({expression})" for expression in self.offsets)])

    @property
    def texts(self) -> list[str]:
        return [self.fixed, *(group.terms for group in self.groups), self.offset]

    @property
    def variables(self) -> set[str]:
        """The columns that the terms use. The grouping factors are not among them."""
        return set().union(*(expanded(text).variables for text in self.texts))


@contextmanager
def explained(parameter: str, text: str) -> Iterator[None]:
    """Say which formula an error is about."""
    try:
        yield
    except InputError as error:
        shown = text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
        raise InputError(f"{parameter}: cannot use the formula '{shown}': {error}") from None


def parse(parameter: str, text: str) -> Formula:
    """Check a parameter's formula as far as that can be done without data, and split it."""
    with explained(parameter, text):
        right = re.sub(rf"^\s*(?:{re.escape(parameter)}\s*)?~", "", text)
        fixed, groups, offsets = [], [], []
        for added, node in signed_summands(read(right)):
            if added and isinstance(node, Operation) and node.symbol in ("|", "||"):
                groups += _grouped(node)
            elif added and isinstance(node, Call) and node.function == "offset":
                offsets.append(_offset(node))
            else:
                fixed.append((added, node))
        return Formula(_checked(fixed), groups, tuple(dict.fromkeys(offsets)))


def expanded(text: str) -> Expansion:
    """The terms of a right side that has no grouped effects."""
    return expand(signed_summands(read(text)))


def summands(text: str) -> list[str]:
    """The terms of such a right side, without the intercept.

    >>> summands("0 + a * `set size`")
    ['a', '`set size`', 'a:`set size`']
    """
    return expanded(text).summands


def _offset(call: Call) -> str:
    if len(call.arguments) != 1 or call.keywords or not columns_in(call.arguments[0]):
        raise InputError(f"offset() takes one expression in the columns; got {label(call)}.")
    return written(call.arguments[0])


def _grouped(bar: Operation) -> list[Grouped]:
    left, right = bar.operands
    terms = _checked(signed_summands(left))
    for node in walk(right):
        if not (isinstance(node, Name) or (isinstance(node, Operation) and node.symbol in ":/")):
            raise InputError(
                f"effects cannot vary by '{label(right)}'. Name a column, or join columns with "
                "':' or '/'. Give each of several factors its own brackets."
            )
    return [
        Grouped(terms, tuple(map(label, factor)), bar.symbol == "|")
        for factor in expand([(True, right)]).terms
    ]


def _checked(parts: list[tuple[bool, Node]]) -> str:
    """The text of a sum, once it is known to expand."""
    expansion = expand(parts)
    if not expansion.terms:
        return expansion.text
    pieces = []
    for added, node in parts:
        is_sum = isinstance(node, Operation) and node.symbol in ("+", "-")
        pieces += ["+" if added else "-", f"({written(node)})" if is_sum else written(node)]
    return " ".join(pieces).removeprefix("+ ")
