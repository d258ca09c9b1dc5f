"""Gathering each person's results into the tables of an analysis."""

import numpy as np
import pandas as pd

from effortful.studies.complexity import group
from effortful.studies.complexity.person import Measured
from effortful.studies.complexity.series import Series, Study
from effortful.studies.complexity.strategy_fits import Fitted
from effortful.studies.complexity.verdicts import TIE
from effortful.studies.complexity.worlds import theory


def kernel_tables(
    study: Study, measured: list[tuple[Series, Measured]], efficient: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    def gathered(name: str) -> pd.DataFrame:
        return pd.DataFrame([row for _, own in measured for row in getattr(own, name)])

    met = study.met
    measures, scales = group.normalise(gathered("measures"), met), gathered("time_scales")
    weights = np.concatenate([own.kernels for _, own in measured])
    names = [*(f"weight_{age}" for age in range(weights.shape[1] - 1)), "weight_prior"]
    varied, criteria = ["predictors", "level"], ["criterion", "tolerance"]
    tables = {
        "kernels": scales[["participant", "condition", "lag", "last_lag"]].join(
            pd.DataFrame(weights, None, names)
        ),
        "time_scales": scales,
        "measures": measures,
        "summary": group.summarise(measures),
        "tests": group.compare_conditions(measures, study.worlds),
        "robustness": group.means(group.normalise(gathered("robustness"), met, varied), varied),
    }
    if not efficient.empty:
        ideal = group.normalise(efficient.merge(gathered("theory")), met, criteria)
        tables["theory"] = group.means(ideal, [*criteria, "strategy"])
    return tables


def fit_tables(study: Study, fitted: dict[str, Fitted]) -> dict[str, pd.DataFrame]:
    tables = {
        name: by_condition({condition: getattr(own, name) for condition, own in fitted.items()})
        for name in ("fits", "shares", "parameters", "gains")
    }
    curves = by_condition(
        {
            name: theory(study.worlds[name], study.problem)[
                ["complexity", "accuracy"]
            ].reset_index()
            for name in fitted
        }
    )
    costs = curves.drop(columns="accuracy")
    tables["shares"] = tables["shares"].merge(costs, "left")
    gains = by_condition({name: own.own_gains.reset_index() for name, own in fitted.items()})
    everyone = pd.DataFrame([series.labels for series in study.series])
    tables["fits"] = fits = everyone.merge(tables["fits"])
    people = _likeliest(fits).merge(costs, "left").merge(gains)
    if study.chooses:  # a choice's squared error says little of its accuracy
        return tables | {"people": people}
    accuracy = everyone.assign(accuracy=[series.accuracy for series in study.series])
    return tables | {"people": people.merge(accuracy), "curves": curves}


def _likeliest(fits: pd.DataFrame) -> pd.DataFrame:
    """Each person's likeliest strategy, and the others that their data do not rule out."""
    keys = ["participant", "condition"]
    best = fits.index.isin(fits.groupby(keys)["probability"].idxmax())
    close = fits[~best & (fits["behind"] < TIE)].groupby(keys)["strategy"].agg(", ".join)
    people = fits[best].drop(columns="behind").dropna(axis=1, how="all")
    people.insert(3, "tied_with", people.join(close.rename("close"), keys)["close"].fillna(""))
    return people


def by_condition(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["condition"]).reset_index("condition").reset_index(drop=True)


def in_order(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """A table of groups in the order of the conditions. One of people is in order already."""
    if "condition" in table and "participant" not in table:
        keys = [
            c for c in ("criterion", "tolerance", "predictors", "level", "measure") if c in table
        ]
        places = table["condition"].map(list(study.worlds).index)
        table = table.assign(place=places).sort_values([*keys, "place"], kind="stable")
        table = table.drop(columns="place")
    return table.reset_index(drop=True)
