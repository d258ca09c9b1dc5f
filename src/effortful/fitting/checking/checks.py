"""Predictive checks: the data beside data simulated from the posterior, or from the priors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import whole
from effortful._display import Shown
from effortful._jit import Floats, Integers
from effortful.diffusion.simulation import Seed
from effortful.errors import InputError, choices, require_one_of
from effortful.fitting.checking.deltas import NO_DELTAS, delta_table, fewest_valued
from effortful.fitting.checking.learning import learning_table
from effortful.fitting.checking.measures import Measures, intervals
from effortful.fitting.checking.misses import (
    LEAST_TRIALS,
    CheckVerdict,
    judge,
    marks,
    with_learning,
)
from effortful.fitting.checking.population import draw_prior
from effortful.fitting.checking.simulation import replicate
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.other_columns import MOST_VALUES, others_in
from effortful.fitting.results.tables import condition_labels, in_words, is_discrete
from effortful.learners.learning_model import BLOCK

MOST_CONDITIONS = 12

_USUAL_TRIALS, _MOST_TRIALS = 12_000_000, 200_000_000  # simulated in all
_STAGES = 10  # points on a learning curve


@dataclass(frozen=True, repr=False)
class Check(Shown):
    """Observed and simulated responses to the same trials.

    In each table, ``measure`` is a share, such as ``share_upper`` or ``share_timeouts``, or else
    what has that ``quantile``, such as ``rt`` or ``rt_upper``. Named options are ``correct`` and
    ``error`` if there are right answers. ``trials`` counts those behind the ``observed`` value.
    ``predicted``, ``lower`` and ``upper`` are the median and central 95% of the simulated values.
    ``miss`` is ``no``, ``slight``, ``wide``, or with under ten trials ``unjudged``.
    """

    #: [data set, trial]. The observed set comes first, then the replicates.
    rt: Floats
    response: Floats
    #: For each trial: its ``participant``, its ``condition``, and its ``stage`` of the session.
    #: ``series`` is the condition without any continuous predictor.
    labels: pd.DataFrame
    measures: Measures
    #: For ``condition`` and for ``series``: a row for each, with its value of each predictor.
    levels: dict[str, pd.DataFrame]
    #: The predictors of the model that the conditions are not split by.
    pooled: tuple[str, ...] = ()
    #: With a learner: how each ``measure``, such as the learning rate, changes ``against``
    #: something, such as the prediction error, with a row for each value that it is ``at``.
    learning: pd.DataFrame | None = None

    @property
    def replicates(self) -> int:
        return len(self.rt) - 1

    @cached_property
    def verdict(self) -> CheckVerdict:
        """Whether the simulations miss ``conditions`` or ``learning``, and how widely."""
        verdict = judge(*self._measured(("condition",)), self.measures, self.spread)
        return verdict if self.learning is None else with_learning(verdict, self.learning)

    @property
    def spread(self) -> float | None:
        """The SD of numeric responses, by which their misses are judged."""
        return float(np.nanstd(self.response[0])) if self.measures.quantity == "response" else None

    @property
    def has_deltas(self) -> bool:
        return self.measures.quantity == "rt" and len(self.levels["condition"]) > 1

    def conditions(self) -> pd.DataFrame:
        """Each condition, pooled over people."""
        return self.table(["condition"])

    def participants(self) -> pd.DataFrame:
        """Each person in each condition."""
        return self.table(["participant", "condition"])

    def curves(self, *, by_participant: bool = False) -> pd.DataFrame:
        """The main share and the median in each tenth of the session, or of a learner's block."""
        table = self.table(["participant" if by_participant else "series", "stage"])
        median = (table["measure"] == self.measures.quantity) & (table["quantile"] == 0.5)
        table = table[median | table["measure"].isin(self.measures.shares[:1])].reset_index(
            drop=True
        )
        return table.rename(columns={"series": "condition"})

    def deltas(self, predictor: str | None = None) -> pd.DataFrame:
        """Each of a predictor's values minus its first, at five centiles of the RTs.

        Centiles are found for each person with ten responses in both conditions, and averaged over
        those ``people``. ``rt`` is the two conditions' mean. If responses are scored, only correct
        ones count. The default predictor is the one with the fewest values.
        """
        levels, measures = self.levels["condition"], self.measures
        if not self.has_deltas:
            raise InputError(NO_DELTAS)
        predictor = predictor or fewest_valued(levels)
        require_one_of("A delta plot's predictor", predictor, list(levels))
        rt = np.where(self.response == 1, self.rt, np.nan) if measures.scored else self.rt
        names, members = self.groups(["condition", "participant"])
        cells = dict(zip(names.itertuples(index=False), members, strict=True))
        return delta_table(rt, cells, levels, predictor)

    def groups(self, keys: list[str]) -> tuple[pd.DataFrame, list[Integers]]:
        """Each combination of these labels, and its trials."""
        number = self.labels.groupby(keys, observed=True).ngroup().to_numpy()
        members = np.split(number.argsort(kind="stable"), np.bincount(number).cumsum()[:-1])
        return self.labels[keys].iloc[[trials[0] for trials in members]], members

    def table(self, keys: list[str]) -> pd.DataFrame:
        if (key := tuple(keys)) not in self._tables:
            self._tables[key] = self._measured(key)[0]
        return self._tables[key].copy()

    @cached_property
    def _tables(self) -> dict[tuple[str, ...], pd.DataFrame]:
        return {}

    def _measured(self, keys: tuple[str, ...]) -> tuple[pd.DataFrame, Floats]:
        """A table, and its values in every data set."""
        names, members = self.groups(list(keys))
        each = (self.measures.measure(self.rt[:, own], self.response[:, own]) for own in members)
        trials, values = map(np.concatenate, zip(*each, strict=True))
        table = names.merge(self.measures.table, how="cross").assign(trials=trials)
        table[["observed", "predicted", "lower", "upper"]] = np.column_stack(
            [values[:, 0], *intervals(values[:, 1:])]
        )
        table = table.astype({"trials": "int64"} | dict.fromkeys(set(keys) - {"stage"}, "str"))
        return table.assign(miss=marks(table, self.spread)), values

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return f"{self.replicates} simulated data sets. {self.verdict}", self.conditions()


def check(
    model: Model,
    posterior: xr.Dataset | None,
    by: str | Sequence[str] | None,
    replicates: int | None,
    seed: Seed,
    bounds: Sequence[str] = (),
) -> Check:
    """See ``Fit.check``. With no posterior, the draws come from the priors."""
    data, rng = model.data, np.random.default_rng(seed)
    predictors = data[[name for name in model.predictors if name != "participant"]]
    others = pd.DataFrame({name: data[column] for name, column in others_in(data).items()})
    chosen = _conditions(predictors, others, [by] if isinstance(by, str) else by)
    discrete = [name for name in chosen if name in others or is_discrete(data[name])]
    (condition, levels), (series, own_levels) = _in_words(chosen), _in_words(chosen[discrete])
    order = data.groupby("participant", observed=True).cumcount() + 1
    order = data["trial"] if "trial" in data and data["trial"].dtype != "category" else order
    if model.learner:
        order = pd.Series(model.history.groupby(BLOCK).cumcount().to_numpy()[model.steps] + 1)
    stages = pd.qcut(order, _STAGES, labels=False, duplicates="drop")
    labels = {
        "participant": data["participant"],
        "condition": condition,
        "series": series,
        "stage": order.groupby(stages.fillna(0)).transform("mean"),
    }
    if replicates is None:
        replicates = affordable(_USUAL_TRIALS, model)
    count = whole("replicates", replicates, 2, min(_MOST_TRIALS // len(data), 10_000))
    draws = draw_prior(model, count, rng) if posterior is None else posterior
    rt, response = replicate(model, draws, count, rng)
    response = np.vstack([data["response"], response])
    learning = learning_table(model, response, labels["series"]) if model.learner else None
    measures, codes = Measures.of(model, response, bounds)
    return Check(
        np.vstack([data["rt"], rt]),
        codes,
        pd.DataFrame(labels),
        measures,
        {"condition": levels, "series": own_levels},
        tuple(name for name in predictors if name not in chosen),
        learning,
    )


def affordable(trials: int, model: Model) -> int:
    """A number of replicates that simulates about this many trials."""
    return int(np.clip(trials // len(model.data), 20, 200))


def _conditions(
    predictors: pd.DataFrame, others: pd.DataFrame, by: Sequence[str] | None
) -> pd.DataFrame:
    """Those columns, or else as many predictors as fit on a page. A continuous one is in thirds."""
    known = [*predictors, *others]
    for name in (name for name in by or () if name not in known):
        raise InputError(
            f"The trials cannot be split by '{name}'. A fit keeps its predictors, and other "
            f"columns with 2 to {MOST_VALUES} values that do not restate the response. "
            + (choices(str(name), known) if known else "This one has none.")
        )
    used = pd.DataFrame(index=predictors.index)
    names = sorted(predictors, key=lambda name: not is_discrete(predictors[name]))
    for name in names if by is None else dict.fromkeys(by):
        values = predictors[name] if name in predictors else others[name]
        wider = used.join(values.rename(name) if _splits_well(values) else _thirds(values))
        if by is not None or len(wider.drop_duplicates()) <= MOST_CONDITIONS:
            used = wider
    return used


def _in_words(conditions: pd.DataFrame) -> tuple[pd.Categorical, pd.DataFrame]:
    """Each trial's condition, and each condition's values."""
    if conditions.columns.empty:
        one = pd.Categorical.from_codes(np.zeros(len(conditions), np.int64), ["all trials"])
        return one, pd.DataFrame(index=one.categories)
    number = conditions.groupby(list(conditions.columns), observed=True).ngroup().to_numpy()
    levels = conditions.iloc[np.unique(number, return_index=True)[1]]
    words = condition_labels(levels).to_numpy()
    return pd.Categorical(words[number], pd.unique(words)), levels.set_axis(words)


def _splits_well(values: pd.Series) -> bool:
    enough = values.dtype == "category" or values.value_counts().min() >= 3 * LEAST_TRIALS
    return is_discrete(values) and bool(enough or values.nunique() <= 3)


def _thirds(values: pd.Series) -> pd.Series:
    bins = values.groupby(pd.qcut(values, 3, labels=False, duplicates="drop"))
    ends = in_words(pd.concat([bins.min(), bins.max()]))
    spans = [
        low if low == high else f"{low} to {high}"
        for low, high in zip(ends[: bins.ngroups], ends[bins.ngroups :], strict=True)
    ]
    return pd.Series(
        pd.Categorical.from_codes(bins.ngroup(), spans), values.index, name=values.name
    )
