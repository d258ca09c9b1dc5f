"""The signals of a typical learner, which stand in a model's data as columns.

They give the terms their labels and the default priors their scale, and they are the values at
which tables show a parameter. The likelihood never uses them.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from effortful._jit import Floats, Integers
from effortful.fitting.regression.history import in_turn, input_column
from effortful.fitting.regression.options import option_column
from effortful.fitting.regression.signals import Trial
from effortful.fitting.regression.specification import Specification
from effortful.learners.learning_model import BEHAVIOUR, each_part, parts
from effortful.models.links import to_linear


def typical_signals(
    specification: Specification, history: pd.DataFrame, names: Collection[str]
) -> pd.DataFrame:
    """These signals on each trial of a history, with each free parameter at its typical value."""
    assert specification.learner
    columns = {n: c.to_numpy() for n, c in history.items() if c.dtype == "float64"}
    linear = {
        name: to_linear(specification.links[name], np.array(parameter.typical)).mean()
        for name, parameter in specification.parameters.items()
    }
    widths = {name: specification.learner.signals[name].width for name in names}
    found, state = {name: np.empty((width, len(history))) for name, width in widths.items()}, None
    with np.errstate(all="ignore"):
        for rows in in_turn(history):
            state = state if state is None else going_on(state, len(rows))
            source = _Typical(columns, linear, rows)
            trial = Trial(specification, {}, {}, source, state, state is None)
            for name, each in found.items():
                for own, value in zip(each, parts(trial.signal(name)), strict=True):
                    own[rows] = value
            state, _ = trial.finish({name: columns[name][rows] for name in BEHAVIOUR})
    return pd.DataFrame(
        {
            option_column(name, option) if len(each) > 1 else name: own
            for name, each in found.items()
            for option, own in enumerate(each)
        }
    )


def going_on(state: Any, blocks: int) -> Any:
    """The state of the first few blocks, which are along its first axis."""
    return each_part(lambda part: part[:blocks] if np.ndim(part) else part, state)


@dataclass(frozen=True)
class _Typical:
    columns: dict[str, Floats]
    linear: dict[str, float]
    rows: Integers

    def input(self, name: str) -> Floats:
        return self.columns[input_column(name)][self.rows]

    def expression(self, *_: Any) -> Any:
        raise NotImplementedError("A typical learner has no formulas.")

    def coefficient(self, name: str, *_: Any) -> float:
        return self.linear[name]
