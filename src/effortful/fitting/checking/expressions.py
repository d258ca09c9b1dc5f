"""Reading a hypothesis, and finding its value under each draw. It is never run as code.

Each term and condition is first swapped for a numbered name. What is left is arithmetic, which the
formulas' own parser reads.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful.errors import InputError, choices, listing, require_one_of
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.language.evaluation import Evaluator
from effortful.fitting.regression.language.syntax import (
    MAX_LENGTH,
    Call,
    Literal,
    Name,
    Node,
    Operation,
    read,
    walk,
)
from effortful.fitting.regression.language.vocabulary import ARITHMETIC, MATHS
from effortful.fitting.regression.model import Model
from effortful.fitting.results.contrasts import average
from effortful.fitting.results.new_trials import conform
from effortful.fitting.results.quantities import Quantity
from effortful.fitting.results.tables import coefficient_draws

#: From a posterior, or draws like one, to values as [chain, draw].
Part = Callable[[xr.Dataset], Floats]

_SIDES = {"=": 0, "==": 0, ">": 1, ">=": 1, "<": -1, "<=": -1}
_QUOTED = r"'[^']*'|\"[^\"]*\"|`[^`]*`"
_SETTING = re.compile(rf"\s*({_QUOTED}|[^=,]+?)\s*==?\s*({_QUOTED}|[^=,]+?)\s*(?:,|$)")
_EXAMPLE = "such as 'drift:condition[hard] = 0' or 'drift(condition=hard) < drift(condition=easy)'"


@dataclass(frozen=True)
class Expression:
    """The left side of a hypothesis minus its right."""

    tree: Node
    parts: list[Part]
    #: 1 or -1 if it is said to be above or below zero, and otherwise 0.
    side: int
    #: Whether the fixed effects are all that it depends on.
    of_fixed_effects: bool

    def values(self, draws: xr.Dataset) -> Floats:
        """[chain, draw]."""
        rows = pd.DataFrame({str(i): part(draws).ravel() for i, part in enumerate(self.parts)})
        return Evaluator(rows, {}).numbers(self.tree).reshape(draws.sizes["chain"], -1)


def read_expression(text: str, model: Model, posterior: xr.Dataset) -> Expression:
    if not isinstance(text, str) or len(text) > MAX_LENGTH:
        raise InputError(f"A hypothesis is text of up to {MAX_LENGTH:,} characters, {_EXAMPLE}.")
    try:
        return _Reader(model, posterior).read(text)
    except InputError as error:
        raise InputError(f"Cannot use the hypothesis '{text[:200]}': {error}") from None


class _Reader:
    def __init__(self, model: Model, posterior: xr.Dataset) -> None:
        self._model, self._parts, self._fixed = model, list[Part](), True
        terms, _ = coefficient_draws(model, posterior.isel(draw=[0]))
        self._names = list(terms["parameter"] + ":" + terms["term"])

    def read(self, text: str) -> Expression:
        # Spaces in a term do not matter, and the longest that fits is meant.
        order = sorted(range(len(self._names)), key=lambda row: -len(self._names[row]))
        terms = "|".join(
            "(?P<t{}>{})".format(
                row, r"\s*".join(map(re.escape, self._names[row].replace(" ", "")))
            )
            for row in order
        )
        parameters = "|".join(self._model.parameters)
        condition = rf"(?P<name>{parameters})\b(?:\s*\((?P<at>(?:{_QUOTED}|[^()'\"`])*)\))?(?!\s*:)"
        unknown = r"(?P<unknown>\w+\s*:\s*[^\s=<>]*)"
        token = rf"(?<![\w.])(?:(?:{terms})(?![\w.:\[(])|{condition}|{unknown})|(?P<tick>`)"
        left, *rest = re.split(r"([<>=]=?)", re.sub(token, self._swap, text.replace("−", "-")))
        if len(rest) > 2 or not self._parts:
            raise InputError(
                f"it needs a term or a condition, and one comparison at most, {_EXAMPLE}."
            )
        sides = self._arithmetic(left), self._arithmetic(rest[1]) if rest else Literal(0)
        return Expression(
            Operation("-", sides), self._parts, _SIDES[rest[0]] if rest else 0, self._fixed
        )

    def _swap(self, found: re.Match[str]) -> str:
        if found["tick"]:
            raise InputError("write each term as the summary has it, with no backticks.")
        if wrong := found["unknown"]:
            raise InputError(f"the fit has no term '{wrong}'. {choices(wrong, self._names)}")
        if found["name"]:
            self._parts.append(self._condition(found["name"], found["at"] or ""))
        else:
            row = int(str(found.lastgroup)[1:])
            name, _, term = self._names[row].partition(":")
            self._fixed &= term in self._model.regressions[name].fixed.labels
            self._parts.append(lambda draws: coefficient_draws(self._model, draws)[1][row])
        return f" `{len(self._parts) - 1}` "

    def _condition(self, name: str, text: str) -> Part:
        """A parameter in natural units, averaged over the predictors that are not stated."""
        model = self._model
        if name not in model.regressions:
            raise InputError(f"{name} was not estimated. These were: {listing(model.regressions)}.")
        settings = [(key.strip("'\"`"), v.strip("'\"`")) for key, v in _SETTING.findall(text)]
        if _SETTING.sub("", text).strip() or len(dict(settings)) < len(settings):
            raise InputError(
                f"give each predictor one value, as in {name}(condition=hard, trial=1)."
            )
        given, quantity = dict(settings), Quantity(model, model.regressions[name], None)
        side, rows = pd.DataFrame(index=[0]), quantity.rows
        variables = quantity.variables(*given.keys() & {PARTICIPANT})
        if person := given.pop(PARTICIPANT, None):
            require_one_of("The participant", person, model.participants)
            side[PARTICIPANT] = pd.Categorical([person], dtype=model.data[PARTICIPANT].dtype)
            rows, self._fixed = rows[rows[PARTICIPANT] == person], False
        for key, value in given.items():
            if key not in variables:
                valid = choices(key, [*variables, PARTICIPANT])
                raise InputError(f"{name} does not depend on '{key}'. {valid}")
            side[key] = conform(model, key, pd.DataFrame({key: [value]}))
        others = rows[[variable for variable in variables if variable not in side]]
        return partial(_averaged, quantity, others, side)

    def _arithmetic(self, text: str) -> Node:
        tree = read(text)
        for node in walk(tree):
            match node:
                case Name(name) if not name.isdigit():
                    known = [*self._names, *self._model.regressions]
                    raise InputError(
                        f"'{name}' is not a term or a parameter. {choices(name, known)}"
                    )
                case Call(function) if function not in MATHS:
                    known = [*self._model.regressions, *MATHS]
                    raise InputError(f"there is no '{function}()'. {choices(function, known)}")
                case Operation(symbol) if symbol not in ARITHMETIC:
                    raise InputError(f"'{symbol}' cannot be used. Join terms with + - * / and ^.")
        return tree


def _averaged(
    quantity: Quantity, others: pd.DataFrame, side: pd.DataFrame, draws: xr.Dataset
) -> Floats:
    return np.asarray(average(quantity, draws, others, side))[0]
