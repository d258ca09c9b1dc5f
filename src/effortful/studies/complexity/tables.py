"""Gathering each person's results into the tables of an analysis."""

from typing import Any

import numpy as np
import pandas as pd

from effortful.studies.complexity import group
from effortful.studies.complexity.person import Measured
from effortful.studies.complexity.series import Series, Study
from effortful.studies.complexity.strategy_fits import accuracy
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


def fit_tables(
    study: Study, fitted: list[tuple[Series, list[dict[str, Any]]]]
) -> dict[str, pd.DataFrame]:
    fits = pd.DataFrame([row for _, rows in fitted for row in rows])
    people = fits[fits["chosen"]].drop(columns=["chosen", "best", "behind", "behind_se"])
    curves = {
        name: theory(world, study.problem)[["complexity", "accuracy"]]
        for name, world in study.worlds.items()
    }
    own = [accuracy(s, s.responses[~np.isnan(s.responses)]) for s, _ in fitted]
    return {
        "fits": fits,
        "people": people.assign(accuracy=own),
        "shares": group.shares(fits),
        "curves": pd.concat(curves, names=["condition"]).reset_index(),
    }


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
