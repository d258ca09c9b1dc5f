"""Eqs. 12 and 13: each person's drift and threshold over Block 1."""

from typing import Any

import numpy as np
import pandas as pd

from effortful._jit import Floats
from effortful.fitting.estimate import fit
from effortful.fitting.result import Fit
from effortful.fitting.results.values import natural_values
from effortful.studies.learning.blocks import Blocks

_MOST_VARIANTS = 500


def fit_first_block(blocks: Blocks, correlations: str, **settings: Any) -> Fit:
    """Fit drift and threshold as lines, with a mean line for each coherence group."""
    formulas = shared_formulas(blocks.people)
    return fit(
        blocks.first.join(blocks.people, on="participant"),
        drift=formulas["threshold"],
        correlations=correlations,
        **formulas,
        **settings,
    )


def shared_formulas(people: pd.DataFrame) -> dict[str, Any]:
    """Bounds collapse. With a baseline task, a person's detection RT predicts their t0."""
    line = "coherence * progress" if has_groups(people) else "progress"
    return {
        "threshold": f"1 + {line} + (1 + progress | participant)",
        "t0": f"1 + {'log(baseline_rt) + ' * ('baseline_rt' in people)}(1 | participant)",
        "collapse": "1",
    }


def has_groups(people: pd.DataFrame) -> bool:
    return "coherence" in people and people["coherence"].nunique() > 1


def typical_rows(people: pd.DataFrame) -> pd.DataFrame:
    """From a row for each person, one for each group's median person."""
    typical = {"baseline_rt": people["baseline_rt"].median()} if "baseline_rt" in people else {}
    rows = people.drop(columns="participant").assign(**typical)
    if "coherence" not in rows:
        return rows[:1]
    return rows.drop_duplicates("coherence").sort_values("coherence")


def curve_draws(block1: Fit, *, by_participant: bool) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """A row for each person or group, and draws [row, draw] of the ends of their lines."""
    rows = block1.model.data.drop_duplicates("participant")
    rows = rows if by_participant else typical_rows(rows)

    def at(parameter: str, progress: float) -> Floats:
        values = natural_values(
            block1.model, parameter, block1.posterior, rows.assign(progress=progress)
        )
        return values.reshape(len(rows), -1)

    start = at("drift", 0.0)
    draws = {
        "starting_drift": start,
        "change_in_drift": at("drift", 1.0) - start,
        "starting_threshold": at("threshold", 0.0),
        "final_threshold": at("threshold", 1.0),
        "t0": at("t0", 0.0),
    }
    return rows.filter(["participant", "coherence"]).reset_index(drop=True), draws


def given_population(block1: Fit, draws: Floats) -> Floats:
    """Each person's expected value under each of many plausible populations: [person, variant].

    A posterior mean leans on the population's means, spreads and correlations, and those are
    uncertain too. Regressing a person's draws on theirs gives the mean as a function of them.
    """
    population = [v for v in block1.posterior.data_vars.values() if "participant" not in v.dims]
    columns = np.hstack([v.to_numpy().reshape(draws.shape[1], -1) for v in population])
    basis, _ = np.linalg.qr(
        np.column_stack([np.ones(len(columns)), columns - columns.mean(axis=0)])
    )
    return (draws @ basis) @ basis[:: max(len(basis) // _MOST_VARIANTS, 1)].T
