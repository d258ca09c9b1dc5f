"""A fit's tables: coefficients, conditions and participants."""

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats
from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.regression.model import Model
from effortful.fitting.results.labels import population_of
from effortful.fitting.results.quantities import Quantity, quantities

ESTIMATES = ["mean", "sd", "lower", "upper"]
DIAGNOSTICS = ["ess_bulk", "r_hat"]
FEW_VALUES = 8  # a numeric predictor with no more values than this is tabulated at each
CHUNK = 256  # rows at a time, which bounds memory


def coefficient_table(model: Model, posterior: xr.Dataset) -> pd.DataFrame:
    """Fixed effects, spreads and correlations, on each link's scale."""
    terms, draws = coefficient_draws(model, posterior)
    return terms.join(describe(draws, diagnose=True))


def coefficient_draws(model: Model, posterior: xr.Dataset) -> tuple[pd.DataFrame, Floats]:
    """The ``parameter``, ``term`` and ``scale`` of each, and their draws as [row, chain, draw]."""
    terms = [(name, term) for name, r in model.regressions.items() for term in r.fixed.labels]
    draws = [posterior[name].to_numpy() for name in model.regressions]
    for grouping in model.groupings.values():
        terms += grouping.spread_terms + grouping.pair_terms
        draws += population_of(grouping, posterior)
    order = np.argsort([list(model.regressions).index(name) for name, _ in terms], kind="stable")
    rows = [(*terms[i], model.regressions[terms[i][0]].link) for i in order]
    table = pd.DataFrame(rows, columns=["parameter", "term", "scale"])
    return table, np.moveaxis(np.concatenate(draws, axis=-1), -1, 0)[order]


def natural_table(model: Model, posterior: xr.Dataset, *, by_participant: bool) -> pd.DataFrame:
    """Each parameter in natural units in each of its conditions, for the group or each person."""
    parts = []
    for quantity in quantities(model):
        if by_participant and not quantity.varies_by(PARTICIPANT) and len(model.participants) > 1:
            continue
        grid = (_own_grid if by_participant else condition_grid)(quantity)
        chunks = (grid.iloc[start : start + CHUNK] for start in range(0, len(grid), CHUNK))
        values = (quantity.values(posterior, chunk) for chunk in chunks)
        described = pd.concat(
            [describe(v, diagnose=by_participant) for v in values], ignore_index=True
        )
        taken = {"parameter", *ESTIMATES, *DIAGNOSTICS}
        grid = grid.rename(columns={column: f"{column}_value" for column in taken})
        parts.append(grid.assign(parameter=quantity.name).join(described))
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    leading = ["participant", "parameter"] if by_participant else ["parameter"]
    closing = ESTIMATES + DIAGNOSTICS if by_participant else ESTIMATES
    between = [column for column in table if column not in leading + closing]
    table = table.reindex(columns=leading + between + closing)
    if by_participant:
        table = table.sort_values("participant", kind="stable", ignore_index=True)
    return table.astype(dict.fromkeys(table.select_dtypes("category"), "str"))


def level_table(model: Model, posterior: xr.Dataset) -> pd.DataFrame:
    """The effects of the other grouping factors' levels, on each link's scale."""
    parts = [pd.DataFrame(columns=["factor", "level", "parameter", "term", "scale", *ESTIMATES])]
    for factor, grouping in list(model.groupings.items())[1:]:
        for effect, (name, term) in enumerate(grouping.effects):
            draws = posterior[grouping.deviations(name)][
                ..., effect - grouping.effects_of(name).start
            ]
            own = np.moveaxis(draws.to_numpy(), -1, 0)
            chunks = np.split(own, range(CHUNK, len(own), CHUNK))
            described = pd.concat([describe(c, diagnose=False) for c in chunks], ignore_index=True)
            labels = factor, grouping.levels, name, term, model.regressions[name].link
            parts.append(pd.DataFrame(dict(zip(parts[0], labels, strict=False))).join(described))
    return pd.concat(parts[1:] or parts, ignore_index=True)


def condition_labels(values: pd.DataFrame) -> pd.Series:
    """Each row's predictor values in words, as in ``phase 0, side left``."""
    words = [in_words(column) for _, column in values.items()]
    labels = [
        ", ".join(f"{name} {own[i]}" for name, own in zip(values, words, strict=True) if own[i])
        for i in range(len(values))
    ]
    return pd.Series(labels, index=values.index, dtype="str")


def in_words(values: pd.Series) -> list[str]:
    """Each value as text, or empty if blank. Numbers get the digits that tell them apart."""
    distinct = values.dropna().unique()
    for digits in (6, 9, 12, 17):
        words = {v: f"{v:.{digits}g}" if isinstance(v, float) else str(v) for v in distinct}
        if len(set(words.values())) == len(words):
            break
    return [words.get(value, "") for value in values]


def is_discrete(values: pd.Series) -> bool:
    return values.dtype == "category" or values.nunique() <= FEW_VALUES


def condition_grid(quantity: Quantity) -> pd.DataFrame:
    return grid_of(quantity.rows, set(quantity.variables()), quantity.categorical())


def grid_of(data: pd.DataFrame, variables: set[str], factors: list[str]) -> pd.DataFrame:
    """The combinations of factors that occur, each at the same values of the numeric predictors.

    Those with few values take them all. Each of the others in turn goes to its least and greatest
    value, with the rest at their medians.
    """
    numbers = sorted(variables.difference(factors))
    grid = data[factors].drop_duplicates() if factors else pd.DataFrame(index=[0])
    continuous = []
    for name in sorted(numbers, key=lambda name: data[name].nunique()):
        if is_discrete(data[name]) and len(grid) * data[name].nunique() <= CHUNK:
            grid = grid.merge(data[[name]].drop_duplicates(), how="cross")
        else:
            continuous.append(name)
    if continuous:
        values = data[continuous]
        middle = values.quantile([0.5], interpolation="nearest")
        ends = [
            middle.assign(**{name: end})
            for name in values
            for end in values[name].agg(["min", "max"])
        ]
        grid = grid.merge(pd.concat([middle, *ends]).drop_duplicates(), how="cross")
    order = [*sorted(variables - set(continuous)), *sorted(continuous)]
    return grid[order].sort_values(order, ignore_index=True) if order else grid


def own_predictors(quantity: Quantity) -> tuple[list[str], list[str]]:
    """The discrete and the continuous predictors of one participant's value."""
    variables, factors = quantity.variables(PARTICIPANT), quantity.categorical(PARTICIPANT)
    discrete = [name for name in variables if name in factors or is_discrete(quantity.rows[name])]
    return discrete, [name for name in variables if name not in discrete]


def _own_grid(quantity: Quantity) -> pd.DataFrame:
    """Each person's own combinations of discrete predictors, at the ends of their other ones."""
    data, (discrete, continuous) = quantity.rows, own_predictors(quantity)
    keys = list(dict.fromkeys([PARTICIPANT, *discrete]))
    grouped = data.groupby(keys, observed=True)[continuous]
    if not continuous:
        return grouped.size().reset_index()[keys]
    middle = grouped.quantile(0.5, interpolation="nearest")
    ends = [
        middle.assign(**{n: own[n]}) for own in (grouped.min(), grouped.max()) for n in continuous
    ]
    return (
        pd.concat(ends)
        .reset_index()
        .drop_duplicates()
        .sort_values(keys + continuous, ignore_index=True)
    )


def describe(draws: Floats, *, diagnose: bool) -> pd.DataFrame:
    """Summaries of [row, chain, draw], with central 95% intervals."""
    flat = draws.reshape(len(draws), -1)
    lower, upper = np.quantile(flat, [0.025, 0.975], axis=1)
    columns = (flat.mean(axis=1), flat.std(axis=1, ddof=1), lower, upper)
    table = pd.DataFrame(dict(zip(ESTIMATES, columns, strict=True)))
    if diagnose:
        table[DIAGNOSTICS] = np.nan
        if draws.shape[1] > 1:  # Laplace's independent draws come as one chain, and need none
            from arviz_stats.base import array_stats

            moving = np.ptp(flat, axis=1) > 0
            if moving.any():
                table.loc[moving, "ess_bulk"] = array_stats.ess(draws[moving], method="bulk")
                table.loc[moving, "r_hat"] = array_stats.rhat(draws[moving], method="rank")
    return table
