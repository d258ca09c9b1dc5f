"""Which observed values a model's simulations miss, and whether chance would miss as many."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from effortful._jit import Floats
from effortful.fitting.checking.measures import Measures

LEAST_TRIALS = 10  # for a value to be drawn or judged
#: How far outside its predictive interval a share, or a quantile relative to its own RT or to
#: the responses' SD, must lie for a wide miss. With many trials, every model misses a little.
SHARE_MISS, QUANTILE_MISS = 0.05, 0.1
_TRIALS_FOR_WIDE = 50
_STATUSES = ("too few trials", "fits", "misses slightly", "misses widely")


@dataclass(frozen=True)
class CheckVerdict:
    #: "fits", "misses slightly", "misses widely", or "too few trials".
    status: str
    message: str

    def __str__(self) -> str:
        return f"{self.headline} {self.message}"

    @property
    def headline(self) -> str:
        if self.status == "too few trials":
            return "There are too few trials to judge."
        return f"The model {self.status}."


def excess(table: pd.DataFrame, spread: float | None) -> pd.Series:
    """How far each value lies outside its interval, where 1 is a wide miss.

    Args:
        spread: The SD of numeric responses, or None for RTs.
    """
    beyond = np.maximum(table["lower"] - table["observed"], table["observed"] - table["upper"])
    scale = table["observed"].abs() if spread is None else spread
    return beyond / np.where(table["quantile"].isna(), SHARE_MISS, QUANTILE_MISS * scale)


def marks(table: pd.DataFrame, spread: float | None) -> pd.Series:
    """Each row's miss: "no", "slight", "wide", or "unjudged"."""
    size, trials = excess(table, spread), table["trials"]
    cases = [(trials < LEAST_TRIALS) | size.isna(), (size > 1) & (trials >= _TRIALS_FOR_WIDE)]
    return pd.Series(
        np.select([*cases, size > 0], ["unjudged", "wide", "slight"], "no"), size.index
    )


def is_miss(table: pd.DataFrame) -> pd.Series:
    return table["miss"].isin(["slight", "wide"])


def worst(table: pd.DataFrame, measures: Measures, spread: float | None) -> str:
    """A sentence on the greatest miss in a table of conditions."""
    wide = table["miss"] == "wide"
    row = table.loc[excess(table[wide if wide.any() else is_miss(table)], spread).idxmax()]
    return (
        f"The worst is the {measures.in_words(row['measure'], row['quantile'])} in "
        f"{row['condition']}: {row['observed']:.3g} against {row['predicted']:.3g} predicted."
    )


def judge(
    table: pd.DataFrame, values: Floats, measures: Measures, spread: float | None
) -> CheckVerdict:
    """``values`` are the table's as [row, data set], with the observed set first."""
    judged = (table["miss"] != "unjudged").to_numpy()
    if not judged.any():
        return CheckVerdict("too few trials", f"A value needs {LEAST_TRIALS}. Pool conditions.")
    chance = _chance_of_as_far(values[judged])
    verdict = _counted(table["miss"][judged], "observed values", beyond_chance=chance <= 0.05)
    missed = f" {worst(table, measures, spread)}" if is_miss(table).any() else ""
    return CheckVerdict(verdict.status, verdict.message + missed)


def with_learning(verdict: CheckVerdict, learning: pd.DataFrame) -> CheckVerdict:
    """The worse of a verdict and that on ``Check.learning``, taking its points as independent."""
    is_share = learning["measure"].str.match("share|learning rate")
    rows = learning.assign(quantile=np.where(is_share, np.nan, 0.5))
    judged = marks(rows, None).loc[lambda miss: miss != "unjudged"]
    if judged.empty:
        return verdict
    chance = bdtrc((judged != "no").sum() - 1, len(judged), 0.05)
    own = _counted(judged, "points on how responses follow outcomes", beyond_chance=chance <= 0.01)
    status = max(verdict.status, own.status, key=_STATUSES.index)
    return CheckVerdict(status, f"{verdict.message} {own.message}")


def _counted(miss: pd.Series, what: str, *, beyond_chance: bool) -> CheckVerdict:
    outside, wide = int((miss != "no").sum()), int((miss == "wide").sum())
    if not outside:
        return CheckVerdict("fits", f"All {len(miss):,} {what} lie within their 95% intervals.")
    count = (
        f"Of {len(miss):,} {what}, {outside:,} ({outside / len(miss):.0%}) "
        f"{'lies' if outside == 1 else 'lie'} outside their 95% intervals"
    )
    if wide:
        return CheckVerdict("misses widely", f"{count}, {wide:,} by a wide margin.")
    if beyond_chance:
        return CheckVerdict("misses slightly", f"{count}: worse than chance, but none widely.")
    return CheckVerdict("fits", f"{count}, which chance can explain.")


def _chance_of_as_far(values: Floats) -> float:
    """The share of data sets that lie as far from the rest as the observed one, by Σ z².

    Centiles of the same trials miss together, so a count of misses is far from binomial.
    """
    each = np.ma.masked_invalid(values)
    z = (each - each.mean(axis=1, keepdims=True)) / each.std(axis=1, keepdims=True)
    distance = (z**2).mean(axis=0).filled(0)
    return float((distance >= distance[0]).mean())
