"""Predictive checks: the data beside data simulated from the posterior, or from the priors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from effortful._checks import whole
from effortful._display import Shown
from effortful._jit import Floats, Integers
from effortful.diffusion.simulation import Seed
from effortful.errors import InputError, require_one_of
from effortful.fitting.checking.learning import learning_table
from effortful.fitting.checking.measures import Measures
from effortful.fitting.checking.population import draw_prior
from effortful.fitting.checking.simulation import replicate
from effortful.fitting.regression.model import Model
from effortful.fitting.results.tables import condition_labels, is_discrete
from effortful.learners.learning_model import BLOCK

MOST_CONDITIONS = 12
LEAST_TRIALS = 10  # for a point in a figure

_USUAL_TRIALS, _MOST_TRIALS = 12_000_000, 200_000_000  # simulated in all
_STAGES = 10  # points on a learning curve


@dataclass(frozen=True, repr=False)
class Check(Shown):
    """Observed and simulated responses to the same trials.

    In each table, ``measure`` is a share, such as ``share_upper`` or ``share_timeouts``, or else
    what has that ``quantile``, such as ``rt`` or ``rt_upper``. Named options are ``correct`` and
    ``error`` if there are right answers. ``trials`` counts those behind the ``observed`` value.
    ``predicted``, ``lower`` and ``upper`` are the median and central 95% of the simulated values.
    """

    #: [data set, trial]. The observed set comes first, then the replicates.
    rt: Floats
    response: Floats
    #: For each trial: its ``participant``, its ``condition``, and its ``stage`` of the session.
    #: ``series`` is the condition without any continuous predictor.
    labels: pd.DataFrame
    measures: Measures
    #: With a learner: how each ``measure``, such as the learning rate, changes ``against``
    #: something, such as the prediction error, with a row for each value that it is ``at``.
    learning: pd.DataFrame | None = None

    @property
    def replicates(self) -> int:
        return len(self.rt) - 1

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

    def groups(self, keys: list[str]) -> tuple[pd.DataFrame, list[Integers]]:
        """Each combination of these labels, and its trials."""
        number = self.labels.groupby(keys, observed=True).ngroup().to_numpy()
        members = np.split(number.argsort(kind="stable"), np.bincount(number).cumsum()[:-1])
        return self.labels[keys].iloc[[trials[0] for trials in members]], members

    def table(self, keys: list[str]) -> pd.DataFrame:
        names, members = self.groups(keys)
        values = [
            self.measures.measure(self.rt[:, trials], self.response[:, trials])
            for trials in members
        ]
        table = names.merge(self.measures.table, how="cross")
        table[["trials", "observed", "predicted", "lower", "upper"]] = np.vstack(values)
        table = table.astype({"trials": "int64"} | dict.fromkeys(set(keys) - {"stage"}, "str"))
        return table.reset_index(drop=True)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return f"The data beside {self.replicates} simulated sets", self.conditions()


def check(
    model: Model,
    posterior: xr.Dataset | None,
    by: str | Sequence[str] | None,
    replicates: int | None,
    seed: Seed,
) -> Check:
    """See ``Fit.check``. With no posterior, the draws come from the priors."""
    data, rng = model.data, np.random.default_rng(seed)
    predictors = data[[name for name in model.predictors if name != "participant"]]
    chosen = _conditions(predictors, [by] if isinstance(by, str) else by)
    discrete = [name for name in chosen if is_discrete(data[name])]
    order = data.groupby("participant", observed=True).cumcount() + 1
    order = data["trial"] if "trial" in data and data["trial"].dtype != "category" else order
    if model.learner:
        order = pd.Series(model.history.groupby(BLOCK).cumcount().to_numpy()[model.steps] + 1)
    stages = pd.qcut(order, _STAGES, labels=False, duplicates="drop")
    labels = {
        "participant": data["participant"],
        "condition": _in_words(chosen),
        "series": _in_words(chosen[discrete]),
        "stage": order.groupby(stages.fillna(0)).transform("mean"),
    }
    if replicates is None:
        replicates = affordable(_USUAL_TRIALS, model)
    count = whole("replicates", replicates, 2, min(_MOST_TRIALS // len(data), 10_000))
    draws = draw_prior(model, count, rng) if posterior is None else posterior
    rt, response = replicate(model, draws, count, rng)
    response = np.vstack([data["response"], response])
    learning = learning_table(model, response, labels["series"]) if model.learner else None
    measures, codes = Measures.of(model, response)
    return Check(np.vstack([data["rt"], rt]), codes, pd.DataFrame(labels), measures, learning)


def affordable(trials: int, model: Model) -> int:
    """A number of replicates that simulates about this many trials."""
    return int(np.clip(trials // len(model.data), 20, 200))


def _conditions(predictors: pd.DataFrame, by: Sequence[str] | None) -> pd.DataFrame:
    """Those predictors, or else as many as fit on a page. A continuous one splits in thirds."""
    for name in by or ():
        if predictors.columns.empty:
            raise InputError(f"The model has no predictors, so it cannot be split by '{name}'.")
        require_one_of("A predictor to split by", name, list(predictors.columns))
    used = pd.DataFrame(index=predictors.index)
    names = sorted(predictors, key=lambda name: not is_discrete(predictors[name]))
    for name in names if by is None else by:
        values = predictors[name]
        wider = used.assign(**{name: values if _splits_well(values) else _thirds(values)})
        if by is not None or len(wider.drop_duplicates()) <= MOST_CONDITIONS:
            used = wider
    return used


def _in_words(conditions: pd.DataFrame) -> pd.Categorical:
    if conditions.columns.empty:
        return pd.Categorical.from_codes(np.zeros(len(conditions), np.int64), ["all trials"])
    number = conditions.groupby(list(conditions.columns), observed=True).ngroup().to_numpy()
    words = condition_labels(conditions.iloc[np.unique(number, return_index=True)[1]]).to_numpy()
    return pd.Categorical(words[number], pd.unique(words))


def _splits_well(values: pd.Series) -> bool:
    enough = values.dtype == "category" or values.value_counts().min() >= 3 * LEAST_TRIALS
    return is_discrete(values) and bool(enough or values.nunique() <= 3)


def _thirds(values: pd.Series) -> pd.Categorical:
    bins = values.groupby(pd.qcut(values, 3, labels=False, duplicates="drop"))
    spans = [
        f"{low:g} to {high:g}" if high > low else f"{low:g}"
        for low, high in zip(bins.min(), bins.max(), strict=True)
    ]
    return pd.Categorical(np.array(spans)[bins.ngroup()], list(dict.fromkeys(spans)))
