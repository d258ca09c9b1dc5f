"""The trials of a planned study, for any number of people and trials."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import whole
from effortful._jit import Integers
from effortful.errors import InputError, choices
from effortful.fitting.regression.grouping import column_of
from effortful.fitting.regression.selection import MAX_TRIALS, Factor
from effortful.trials.table import find_column

Levels = Mapping[str, Sequence[Any]]

_MOST_CELLS = 100_000


@dataclass(frozen=True)
class Crossed:
    """Every combination of levels in turn: ``within`` over trials, and ``between`` over people.

    There is also ``trial``, from 1, and ``progress``, from 0 to 1 over each person's trials.
    """

    within: pd.DataFrame
    between: pd.DataFrame

    @classmethod
    def of(cls, within: Levels, between: Levels) -> "Crossed":
        for name in within.keys() & between.keys():
            raise InputError(f"'{name}' cannot vary both within and between people. Choose one.")
        return cls(_cells(within), _cells(between))

    def including(self, predictors: list[str]) -> "Crossed":
        return self

    def rows(self, people: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        for cells, count, noun in (
            (self.within, trials, "trials"),
            (self.between, people, "people"),
        ):
            if count < len(cells):
                raise InputError(f"{count} {noun} are too few for {len(cells)} conditions.")
        person, trial = np.divmod(np.arange(people * trials), trials)
        counters = {"trial": trial + 1, "progress": trial / max(trials - 1, 1)}
        return pd.DataFrame(counters).assign(
            **self.within.iloc[trial % len(self.within)].reset_index(drop=True),
            **self.between.iloc[person % len(self.between)].reset_index(drop=True),
            participant=(person + 1).astype("str"),
        )


def _cells(factors: Levels) -> pd.DataFrame:
    for name, levels in factors.items():
        if isinstance(levels, str) or len(set(levels)) < 2:
            raise InputError(f"'{name}' needs a list of at least two levels; got {levels!r}.")
    if np.prod([len(levels) for levels in factors.values()], dtype=float) > _MOST_CELLS:
        raise InputError(f"A design can have {_MOST_CELLS:,} conditions. Use fewer levels.")
    cells = pd.DataFrame(list(itertools.product(*factors.values())), columns=list(factors))
    text = cells.select_dtypes(exclude="number").astype("str")
    return cells.assign(**{n: pd.Categorical(v, v.unique()) for n, v in text.items()})


@dataclass(frozen=True)
class Template:
    """An existing study's trials, repeated or thinned so that conditions keep their proportions.

    Predictors keep their ranges too, so more trials sample the same session more densely.
    """

    #: Sorted by participant, who are in order of their own predictors, and then by predictor.
    trials: pd.DataFrame
    #: The rows that it was made from, with all their columns.
    source: pd.DataFrame

    @classmethod
    def of(cls, source: pd.DataFrame, predictors: list[str]) -> "Template":
        rows = source
        person = pd.factorize(rows["participant"])[0] if "participant" in rows else 0
        rows = rows.assign(participant=person)
        position = rows.groupby("participant").cumcount()
        last = position.groupby(rows["participant"]).transform("max").clip(lower=1)
        counters = {"trial": position + 1, "progress": position / last}
        rows = rows.assign(**{name: v for name, v in counters.items() if name not in rows})

        kept = rows[["participant"]].assign(**predictor_columns(rows, predictors)).dropna()
        if kept.empty:
            raise InputError("No row of the design has a value for every predictor.")
        order = sorted(set(predictors) - {"participant"}, key=lambda n: (kept[n].nunique(), n))
        between = [n for n in order if kept.groupby("participant")[n].nunique().max() == 1]
        kept = kept.sort_values([*between, "participant", *order], ignore_index=True)
        return cls(kept.assign(participant=pd.factorize(kept["participant"])[0]), source)

    @property
    def size(self) -> tuple[int, int]:
        """The number of people, and the median number of trials each."""
        counts = np.bincount(self.trials["participant"])
        return len(counts), int(np.median(counts))

    def including(self, predictors: list[str]) -> "Template":
        return self.of(self.source, list(dict.fromkeys([*self.trials, *predictors])))

    def rows(self, people: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        counts = np.bincount(self.trials["participant"])
        chosen = evenly(len(counts), people)
        picks = (counts.cumsum() - counts)[chosen, None] + evenly(counts[chosen, None], trials)
        names = np.repeat(np.arange(1, people + 1), trials).astype("str")
        rows = self.trials.iloc[picks.ravel()].reset_index(drop=True).assign(participant=names)
        return own_levels(rows, self.trials)


def predictor_columns(rows: pd.DataFrame, predictors: list[str]) -> pd.DataFrame:
    found = {}
    for name in predictors:
        if (column := find_column(name, list(rows.columns))) is None:
            others = [other for other in rows.columns if not other.startswith("(")]
            raise InputError(f"The design has no column '{name}'. {choices(name, others)}")
        found[name] = rows[column]
    return pd.DataFrame(found, rows.index)


def own_levels(rows: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """A level that was one person's own, such as their session, is each copy's own too."""
    for column in source.select_dtypes("category"):
        owners = source.groupby(column, observed=True)["participant"].nunique()
        if column.startswith("(") and source["participant"].nunique() > 1 and owners.max() == 1:
            rows[column] = rows[column].astype("str") + " of " + rows["participant"]
    return rows


@dataclass(frozen=True)
class Items:
    """A number of items, shared out among the cells of the predictors that describe them."""

    column: str
    count: int
    predictors: list[str]

    @classmethod
    def of(
        cls,
        count: int | None,
        factors: list[Factor],
        design: set[str] | pd.DataFrame,
        own: list[str],
    ) -> "Items | None":
        """For the factor called item, or else the only one that does not group people.

        ``design`` is a stated design's columns, or an existing study's predictors and factors.
        """
        names = [":".join(factor) for factor in factors]
        if isinstance(design, set):
            levelled = {"participant", *design}
            names = [name for name in names if not levelled.issuperset(name.split(":"))]
            if count is None and (names or own):
                raise InputError(
                    f"Say how many levels {(names or ['item'])[0]} has, as in --items 40."
                )
        if count is None:
            return None
        names = ["item"] if "item" in names else names
        if len(names) != 1:
            raise InputError("--items needs one factor of items in the formulas, as in (1 | item).")
        if isinstance(design, pd.DataFrame):
            column = column_of(names[0]) if column_of(names[0]) in design else names[0]
            values = design.groupby(column, observed=True).nunique().max()
            own = [name for name in values.index[values == 1] if design[name].nunique() > 1]
        return cls(column_of(names[0]), whole("items", count, 2, MAX_TRIALS), own)

    def assigned(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Everyone meets a cell's items in turn, from another start, which counterbalances them."""
        cell = rows.groupby(self.predictors or np.zeros(len(rows)), observed=True).ngroup()
        cells = cell.max() + 1
        if self.count < cells:
            raise InputError(f"{self.count} items are too few for {cells} kinds of item.")
        person = pd.factorize(rows["participant"])[0]
        own = cell.groupby([person, cell])
        turn = own.cumcount() + person * (own.transform("size") + 1)
        sizes = (self.count - cell + cells - 1) // cells
        return rows.assign(**{self.column: (turn % sizes * cells + cell + 1).astype("str")})


def evenly(length: int | Integers, count: int) -> Integers:
    """``count`` positions spread evenly over ``length``."""
    return (2 * np.arange(count) + 1) * length // (2 * count)
