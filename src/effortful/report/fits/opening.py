"""The sentences with which a fit's reports open."""

from collections.abc import Iterator

import pandas as pd

from effortful.fitting.result import Fit
from effortful.report.fits.methods import subject
from effortful.report.page import cell


def description(fit: Fit) -> str:
    """Such as "the diffusion model, fitted to 600 trials from 4 participants"."""
    return f"the {fit.model.specification.title}, fitted to {subject(fit)}"


def question(fit: Fit) -> str:
    formulas = fit.model.formulas.items()
    uses = [
        f"how {name} depends on {_joined(own.variables())}"
        for name, own in formulas
        if own.variables()
    ]
    asks = f"It asks {', and '.join(uses)}."
    return f"This is {description(fit)}. {asks if uses else 'It has no predictors.'}"


def answers(fit: Fit, contrasts: pd.DataFrame) -> Iterator[str]:
    """For the median participant: each parameter's contrasts, and the values of the others."""
    if fit.verdict.status == "not converged":
        return
    for name, rows in contrasts.groupby("parameter", sort=False):
        clear = int(((rows["lower"] > 0) | (rows["upper"] < 0)).sum())
        top = rows.loc[rows["mean"].abs().idxmax()]
        where = f", given {top['given']}," if top["given"] else ""
        gap = f"'{top['condition']}' minus '{top['baseline']}'{where} is {_value(fit, top)}."
        count = f"{clear} of {len(rows)} contrasts have a 95% interval that excludes zero."
        yield f"For {name}, {gap}" if len(rows) == 1 else f"For {name}, {count} The largest: {gap}"
    table = fit.conditions()
    single = table[~table["parameter"].duplicated(keep=False)]
    if values := [f"{row['parameter']} is {_value(fit, row)}" for _, row in single.iterrows()]:
        yield f"Across all conditions, {'; '.join(values)}."


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _value(fit: Fit, row: pd.Series) -> str:
    parameter = fit.model.parameters.get(row["parameter"])
    mean, lower, upper = (cell(float(row[name])) for name in ("mean", "lower", "upper"))
    return f"{mean} {parameter.unit if parameter else ''}".strip() + f" ({lower} to {upper})"
