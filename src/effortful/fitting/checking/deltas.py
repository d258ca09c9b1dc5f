"""Delta functions: how the difference in RT between two conditions changes across the centiles."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from effortful._jit import Floats, Integers
from effortful.fitting.checking.measures import QUANTILES, intervals, quantiles_of
from effortful.fitting.checking.misses import LEAST_TRIALS
from effortful.fitting.results.tables import condition_labels

NO_DELTAS = "A delta plot needs RTs, and two conditions or more. To make conditions, pass --by."
COLUMNS = [
    *("condition", "baseline", "given", "quantile", "people", "rt", "predicted_rt"),
    *("observed", "predicted", "lower", "upper"),
]


def fewest_valued(levels: pd.DataFrame) -> str:
    """The default predictor."""
    return str(levels.nunique().loc[lambda count: count > 1].idxmin())


def halves(levels: pd.DataFrame, predictor: str) -> tuple[pd.Series, pd.Series]:
    """In words, each condition's value of a predictor, and its values of the others."""
    return condition_labels(levels[[predictor]]), condition_labels(levels.drop(columns=predictor))


def delta_table(
    rt: Floats, cells: Mapping[tuple[str, str], Integers], levels: pd.DataFrame, predictor: str
) -> pd.DataFrame:
    """See ``Check.deltas``.

    Args:
        rt: [data set, trial], and blank for the responses that do not count.
        cells: The trials of each condition and participant.
        levels: Each condition's value of each predictor.
    """
    centiles: dict[str, dict[str, Floats]] = {condition: {} for condition in levels.index}
    for (condition, person), trials in cells.items():
        if np.isfinite(rt[0, trials]).sum() >= LEAST_TRIALS:
            centiles[condition][person] = quantiles_of(rt[:, trials], QUANTILES)
    own, given = halves(levels, predictor)
    parts = []
    for other, base in _pairs(given):
        a, b, people = _means(centiles[other], centiles[base])
        if people:
            middle, gap = (a + b) / 2, a - b
            labels = own[other], own[base], given[base], QUANTILES, people
            values = middle[:, 0], intervals(middle[:, 1:])[0], gap[:, 0], *intervals(gap[:, 1:])
            parts.append(pd.DataFrame(dict(zip(COLUMNS, (*labels, *values), strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)


def _pairs(given: pd.Series) -> Iterator[tuple[str, str]]:
    for _, alike in given.groupby(given, sort=False):
        yield from ((other, alike.index[0]) for other in alike.index[1:])


def _means(a: dict[str, Floats], b: dict[str, Floats]) -> tuple[Floats, Floats, int]:
    """Each side's mean over those who are in both or, if nobody is, over its own people."""
    if both := [person for person in a if person in b]:
        a, b = ({person: side[person] for person in both} for side in (a, b))
    if not (a and b):
        return np.empty(0), np.empty(0), 0
    first, second = (np.ma.masked_invalid(list(own.values())).mean(axis=0) for own in (a, b))
    return first.filled(np.nan), second.filled(np.nan), len(a | b)
