"""Signs in the data that a model is not the one its user meant."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from effortful.errors import listing
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.selection import OUTCOMES
from effortful.trials.table import simplified

_LEAST_TRIALS, _MOST_CODES = 30, 8


def advise(model: Model, trials: pd.DataFrame, response_column: str) -> Iterator[str]:
    if len(model.participants) == 1:
        yield "There is one participant, so the model has no participant effects."
    counts = model.data["participant"].value_counts(sort=False)
    if len(few := counts.index[counts < counts.median() / 20]) > 0:
        yield f"Very few trials come from {listing(map(repr, few))}. Is that a mistyped name?"
    yield from _codes_as_lines(model)
    if (drift := model.regressions.get("drift")) and not model.learner:
        if model.response_model.kind == "binary":
            yield from _sides(trials, [*drift.variables(*drift.varying), response_column])
        elif model.response_model.kind == "go" and not drift.fixed.variables:
            yield "In go/no-go data drift depends on the stimulus. Add that to its formula."


def _codes_as_lines(model: Model) -> Iterator[str]:
    """A few consecutive whole numbers are more often labels than amounts."""
    designs = [regression.fixed for regression in model.regressions.values()]
    for name in model.predictors:
        values = model.data[name]
        lines = [d.parameter for d in designs if name in d.variables - d.factors]
        if lines and values.dtype != "category" and 2 < values.nunique() <= _MOST_CODES:
            codes = np.sort(values.unique())
            if abs(codes[0]) <= 1 and (np.diff(codes) == 1).all() and codes[0] % 1 == 0:
                yield (
                    f"'{name}' holds the numbers {listing(f'{code:g}' for code in codes)}, so "
                    f"{' and '.join(lines)} is fitted as a straight line in it. If they label "
                    f"conditions, write C({name}) to give each its own value."
                )


def _sides(trials: pd.DataFrame, names: list[str]) -> Iterator[str]:
    answered, used = trials.dropna(subset="response"), set(map(simplified, names))
    if 0.3 < answered["response"].mean() < 0.7:
        unused = [
            c for c in trials if c not in (*OUTCOMES, "participant") and simplified(c) not in used
        ]
        sides = [column for column in unused if _looks_like_stimulus(answered, column)]
        if sides and not any(_looks_like_stimulus(answered, c) for c in trials if c not in unused):
            yield (
                f"Responses go one way or the other with '{sides[0]}', as if they code left and "
                "right and not accuracy. Drift then averages to zero: add the stimulus to its "
                "formula, or code responses as correct and wrong."
            )


def _looks_like_stimulus(trials: pd.DataFrame, column: str) -> bool:
    """Whether a column's values favour opposite responses, without simply restating them."""
    if column == "participant" or not 2 <= trials[column].nunique() <= 20:
        return False
    by_value = trials.groupby(column, observed=True)["response"].agg(["mean", "size"])
    shares = by_value.loc[by_value["size"] >= _LEAST_TRIALS, "mean"]
    return bool(shares.min() < 0.35 and shares.max() > 0.65 and not shares.isin([0, 1]).all())
