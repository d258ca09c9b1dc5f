"""Taking a learner through its trials under many draws at once."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats, Integers
from effortful.fitting.regression.design import Feature
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.history import TRIAL, in_turn, input_column
from effortful.fitting.regression.language.syntax import Node
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import for_each_option
from effortful.fitting.regression.signals import Trial
from effortful.fitting.regression.specification import Specification
from effortful.fitting.regression.typical import going_on
from effortful.fitting.results.values import linear_values
from effortful.learners.learning_model import BEHAVIOUR, BLOCK, computed, parts

#: Given some rows and their ``Trial``, the ``BEHAVIOUR`` on them, as [row, draw] or [row, 1].
Act = Callable[[Integers, Trial], Mapping[str, Floats]]

_AT_ONCE = 4_000_000  # trials times draws, which bounds memory


def replay(
    model: Model, specification: Specification, draws: xr.Dataset, history: pd.DataFrame, act: Act
) -> Iterator[tuple[Integers, Mapping[str, Any]]]:
    """For each of ``in_turn``, the rows and their signals."""
    source, state = _Drawn(model, draws, history), None
    for source.rows in in_turn(history):
        with np.errstate(all="ignore"):
            state = state if state is None else going_on(state, len(source.rows))
            trial = Trial(specification, model.features, model.widths, source, state, state is None)
            state, signals = trial.finish(act(source.rows, trial))
        yield source.rows, signals


def signal_table(model: Model, draws: xr.Dataset, advance: Callable[[float], None]) -> pd.DataFrame:
    """See ``Fit.signals``."""
    history, size = model.history, max(_AT_ONCE // draws.sizes["draw"], 1)
    block = history[BLOCK].to_numpy()
    piece, tables = np.searchsorted(block, block) // size, []
    for _, own in history.groupby(piece):
        tables.append(_summaries(model, draws, own))
        advance(own.index[-1] / len(history))
    people = history[PARTICIPANT]
    places = {
        PARTICIPANT: people.astype("str"),
        "block": history[BLOCK] - history[BLOCK].groupby(people).transform("min") + 1,
        "trial": history[TRIAL],
        "scored": history.index.isin(model.steps),
    }
    return pd.DataFrame(places).join(pd.concat(tables))


def _summaries(model: Model, draws: xr.Dataset, history: pd.DataFrame) -> pd.DataFrame:
    recorded = {name: history[name].to_numpy()[:, None] for name in BEHAVIOUR}
    options = model.specification.options
    columns: dict[str, Floats] = {}
    for rows, signals in replay(
        model,
        model.specification,
        draws,
        history,
        lambda at, _: {n: v[at] for n, v in recorded.items()},
    ):
        for name, signal in signals.items():
            with np.errstate(all="ignore"):
                each = parts(computed(signal))
            for option, values in enumerate(each):
                own = (
                    name if len(each) == 1 else f"{name}[{options[option] if options else option}]"
                )
                ordered = np.sort(values + np.zeros((len(rows), 1)), axis=1)
                tail = int(0.025 * ordered.shape[1])
                ends = ordered.mean(axis=1), ordered[:, tail], ordered[:, -1 - tail]
                for suffix, end in zip(("", "_lower", "_upper"), ends, strict=True):
                    if own + suffix not in columns:
                        columns[own + suffix] = np.empty(len(history))
                    columns[own + suffix][rows] = end
    return pd.DataFrame(columns, history.index)


class _Drawn:
    """A ``Source`` whose values are [row, draw], for the current ``rows``."""

    rows: Integers

    def __init__(self, model: Model, draws: xr.Dataset, history: pd.DataFrame) -> None:
        self._model, self._draws, self._history = model, draws, history
        self._known: dict[Any, Floats] = {}

    def input(self, name: str) -> Floats:
        return self._once(name, self._history[input_column(name)].to_numpy)[self.rows, None]

    def expression(self, node: Node, option: int | None) -> Floats:
        values = self._once((node, option), self._model.expression, node, self._history, option)
        return values[self.rows, None]

    def coefficient(self, name: str, feature: Feature, option: int | None) -> Floats:
        return self._once((name, feature), self._coefficients, name, feature)[
            self.rows, option or 0
        ]

    def _coefficients(self, name: str, feature: Feature) -> Floats:
        model, rows = self._model, self._history
        rows = for_each_option(rows, model.specification.options) if name in model.widths else rows
        values = linear_values(model, name, self._draws, rows, feature)
        return values.reshape(len(self._history), -1, self._draws.sizes["draw"])

    def _once(self, key: Any, function: Callable[..., Floats], *arguments: Any) -> Floats:
        if key not in self._known:
            self._known[key] = function(*arguments)
        return self._known[key]
