"""Design matrices: the columns that a formula's terms make of the trials."""

import math
from collections.abc import Collection
from copy import copy, deepcopy
from itertools import compress, product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from effortful._jit import Floats
from effortful.errors import InputError
from effortful.fitting.regression.formula import expanded, explained
from effortful.fitting.regression.language.evaluation import Evaluator, Value, undefined
from effortful.fitting.regression.language.factors import Factor, codings
from effortful.fitting.regression.language.syntax import Call, Name, Node, label, walk, written
from effortful.fitting.regression.language.terms import MAX_COLUMNS as MAX_COLUMNS
from effortful.fitting.regression.language.terms import Expansion, Term
from effortful.fitting.regression.language.vocabulary import CATEGORICAL, columns_in, unpacked

#: Plain data, which saved fits hold. A change to it needs a new format and a migration.
State: TypeAlias = dict[str, Any]

#: Those of a column's predictors that depend on a learner's signals.
Feature: TypeAlias = tuple[Node, ...]

_CHECKED_ROWS = 7
_TOO_MANY = f"it has more than {MAX_COLUMNS} coefficients, which is the limit."


class Column(NamedTuple):
    label: str
    term: str
    #: It is the product of these: one of the columns of each of its predictors.
    parts: tuple[tuple[Node, int], ...]

    def feature(self, signals: Collection[str]) -> Feature:
        own = (node for node, _ in self.parts if not columns_in(node).isdisjoint(signals))
        return tuple(sorted(own, key=written))


INTERCEPT = Column("Intercept", "Intercept", ())


class Design:
    """The columns that a formula makes of the trials, and the same columns for other rows.

    Args:
        text: A right side with no grouped effects.
        state: That of an earlier design. Its levels, knots and centres are then used, and none
            are taken from ``data``.

    Attributes:
        variables: The columns of the data that it uses.
        factors: Those of them that it treats as categories.
        state: All that is needed to make the same columns again.
    """

    def __init__(
        self, parameter: str, text: str, data: pd.DataFrame, state: State | None = None
    ) -> None:
        self.parameter, self.text = parameter, text
        with explained(parameter, text):
            expansion = expanded(text)
            self.variables = expansion.variables
            if state is None:
                evaluator = Evaluator(data, {}, learning=True)
                self._columns = _choose_columns(parameter, expansion, evaluator)
                self.state = state_of(expansion, self._columns, evaluator)
            else:
                self._columns, self.state = _restore(expansion, state), deepcopy(state)
                evaluator = Evaluator(data, self.state["learnt"])
            self.values = _matrix(self._columns, evaluator)
            self.factors = _categorical(expansion, evaluator)

    @property
    def labels(self) -> list[str]:
        return [column.label for column in self._columns]

    @property
    def terms(self) -> dict[str, list[str]]:
        """The labels of each term's columns."""
        terms: dict[str, list[str]] = {}
        for column in self._columns:
            terms.setdefault(column.term, []).append(column.label)
        return terms

    def keeping(self, wanted: Any) -> "Design":
        """With only the columns that a mask marks."""
        fewer = copy(self)
        fewer._columns, fewer.values = list(compress(self._columns, wanted)), self.values[:, wanted]
        return fewer

    def at(self, data: pd.DataFrame) -> Floats:
        with explained(self.parameter, self.text):
            return _matrix(self._columns, Evaluator(data, self.state["learnt"]))

    def features(self, signals: Collection[str]) -> list[Feature]:
        return [column.feature(signals) for column in self._columns]

    def beside(self, feature: Feature, signals: Collection[str], data: pd.DataFrame) -> Floats:
        """What the data multiply a feature by in each column, which is 0 if it has another."""
        own = np.array([other == feature for other in self.features(signals)], dtype=bool)
        columns = [
            column._replace(parts=tuple(part for part in column.parts if part[0] not in feature))
            for column in compress(self._columns, own)
        ]
        values = np.zeros((len(data), len(own)))
        with explained(self.parameter, self.text):
            values[:, own] = _matrix(columns, Evaluator(data, self.state["learnt"]))
        return values

    def variables_beside(self, feature: Feature, signals: Collection[str]) -> set[str]:
        own = (column for column in self._columns if column.feature(signals) == feature)
        nodes = (node for column in own for node, _ in column.parts if node not in feature)
        return set().union(*map(columns_in, nodes))

    def includes(self, node: Node) -> bool:
        return any(node in walk(part) for column in self._columns for part, _ in column.parts)

    def numbers(self, node: Node, data: pd.DataFrame) -> Floats:
        """One of the expressions that it is made of, on these rows."""
        return Evaluator(data, self.state["learnt"]).numbers(node)[:, 0]


def suffixes(value: Value) -> dict[int, str]:
    """What follows a predictor's name in the label of each column that it can give."""
    if isinstance(value, Factor):
        return {i: value.suffix(i) for i in (*value.full, *value.reduced)}
    return {i: f"[{i}]" if value.shape[1] > 1 else "" for i in range(value.shape[1])}


def _choose_columns(parameter: str, expansion: Expansion, evaluator: Evaluator) -> list[Column]:
    """Each term's columns, in the order written. As in R, simpler terms choose theirs first."""
    if not (expansion.intercept or expansion.terms):
        raise InputError(f"it has no terms. To fix {parameter}, give a number.")
    # For each product of numeric predictors, the sets of factors whose contrasts it already has.
    spanned: dict[frozenset[Node], set[frozenset[Node]]] = {
        frozenset(): {frozenset()} if expansion.intercept else set()
    }
    chosen: dict[Term, list[Column]] = {(): [INTERCEPT] if expansion.intercept else []}
    for term in sorted(expansion.terms, key=len):
        chosen[term] = _term_columns(term, evaluator, spanned)
        if sum(map(len, chosen.values())) > MAX_COLUMNS:
            raise InputError(_TOO_MANY)
    return [column for term in ((), *expansion.terms) for column in chosen[term]]


def _term_columns(
    term: Term, evaluator: Evaluator, spanned: dict[frozenset[Node], set[frozenset[Node]]]
) -> list[Column]:
    values = {node: evaluator.value(node) for node in term}
    factors = {node: value for node, value in values.items() if isinstance(value, Factor)}
    for node, factor in factors.items():
        if len(factor.levels) < 2:
            raise InputError(f"'{label(node)}' is the same on every trial. Remove it.")
    sizes = (len(v.levels) if isinstance(v, Factor) else v.shape[1] for v in values.values())
    if math.prod(sizes) > MAX_COLUMNS:
        raise InputError(_TOO_MANY)

    endings = {node: suffixes(value) for node, value in values.items()}
    numeric = {node: list(endings[node]) for node in term if node not in factors}
    columns = []
    for block in codings(list(factors), spanned.setdefault(frozenset(numeric), set())):
        taken = numeric | {n: factors[n].full if block[n] else factors[n].reduced for n in block}
        names = {node: label(node) for node in term if node in taken}
        for parts in product(*([(node, i) for i in taken[node]] for node in names)):
            own = ":".join(names[node] + endings[node][i] for node, i in parts)
            columns.append(Column(own, ":".join(names.values()), parts))
    return columns


def _matrix(columns: list[Column], evaluator: Evaluator) -> Floats:
    values = np.ones((len(columns), len(evaluator.rows)))
    with np.errstate(all="ignore"):
        for own, column in zip(values, columns, strict=True):
            for node, i in column.parts:
                part = evaluator.value(node)
                own *= part.values(i) if isinstance(part, Factor) else part[:, i]
    if not (finite := np.isfinite(values).all(axis=1)).all():
        raise undefined(columns[finite.argmin()].label)
    return np.ascontiguousarray(values.T)


def _categorical(expansion: Expansion, evaluator: Evaluator) -> set[str]:
    """Columns of text, and numbers that are made into levels. In C(x > 0), x is still a number."""
    found = {
        name for name in expansion.variables if isinstance(evaluator.value(Name(name)), Factor)
    }
    for node in (node for predictor in expansion.predictors for node in walk(predictor)):
        if isinstance(node, Call) and node.function in CATEGORICAL:
            subject = unpacked(node)[1]
            if not isinstance(evaluator.value(subject), Factor):
                found |= columns_in(subject)
    return found


def state_of(expansion: Expansion, columns: list[Column], evaluator: Evaluator) -> State:
    """The columns and what was learnt for them, with a few trials and their values as a check."""
    labels = [column.label for column in columns]
    if len(set(labels)) < len(labels):
        twice = max(labels, key=labels.count)
        raise InputError(f"two of its columns would be called '{twice}'. Rename one in the data.")
    data = evaluator.rows[sorted(expansion.variables)]
    rows = data.iloc[
        np.unique(np.linspace(0, len(data) - 1, min(len(data), _CHECKED_ROWS), dtype=int))
    ]
    return {
        "formula": expansion.text,
        "learnt": evaluator.learnt,
        "columns": [
            {"label": name, "term": term, "parts": [[written(node), i] for node, i in parts]}
            for name, term, parts in columns
        ],
        "check": {
            "rows": {
                name: own.tolist() if own.dtype.kind in "iuf" else [str(v) for v in own]
                for name, own in rows.items()
            },
            "values": _matrix(columns, Evaluator(rows, evaluator.learnt)).tolist(),
        },
    }


def _restore(expansion: Expansion, state: State) -> list[Column]:
    """A state's columns, once they are seen to give the values that they gave at first."""
    try:
        columns = _stored_columns(expansion, state)
        expected = np.array(state["check"]["values"], dtype=np.float64)
        rows = pd.DataFrame(state["check"]["rows"], index=range(len(expected)))
        found = _matrix(columns, Evaluator(rows, state["learnt"]))
        tolerance = 1e-9 * np.abs(expected).max(axis=0) + 1e-12
        if found.shape == expected.shape and (np.abs(found - expected) <= tolerance).all():
            return columns
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        pass  # a file can hold anything
    raise InputError(
        "its saved design does not give the columns that were fitted, so the estimates cannot be "
        "read. The file may be damaged. Fit the model again."
    )


def _stored_columns(expansion: Expansion, state: State) -> list[Column]:
    """Stored text only names predictors of the formula, which has been checked."""
    if state["formula"] != expansion.text or len(state["columns"]) > MAX_COLUMNS:
        raise ValueError("The state is of another formula.")
    predictors = {written(node): node for node in expansion.predictors}
    return [
        Column(str(c["label"]), str(c["term"]), tuple((predictors[p], i) for p, i in c["parts"]))
        for c in state["columns"]
    ]


def require_full_rank(parameter: str, labels: list[str], values: Floats) -> None:
    """Refuse columns that the data cannot tell apart."""
    if len(labels) > MAX_COLUMNS:
        raise InputError(f"{parameter} has {len(labels)} coefficients; the limit is {MAX_COLUMNS}.")
    lengths = np.linalg.norm(values, axis=0)
    unexplained = np.zeros(len(labels))
    diagonal = np.abs(np.diag(np.linalg.qr(values, mode="r")))
    unexplained[: len(diagonal)] = diagonal
    for name, redundant in zip(labels, unexplained <= 1e-10 * lengths, strict=True):
        if redundant:
            raise InputError(
                f"{parameter}: '{name}' cannot be estimated. It is constant, has no trials, or "
                "follows from the terms before it. Remove it from the formula."
            )
