"""One simulated data set from a plan, as an experiment would have logged it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from effortful._checks import whole
from effortful.fitting.regression.limits import DEADLINE
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import ANSWER
from effortful.planning.logs import as_seen_by
from effortful.planning.plans import Plan, answered
from effortful.planning.recovery import every_value, labels
from effortful.planning.sequences import SCORED

_PLACES = ("participant", "session", "block", "trial")


class Simulation(NamedTuple):
    #: Simulated trials, which ``effortful.fit`` reads as they are.
    trials: pd.DataFrame
    #: The ``true`` value of each group-level term, with its ``source``, and of each person's own.
    truth: pd.DataFrame


def simulate(
    plan: Plan, people: int | None = None, trials: int | None = None, seed: int | None = None
) -> Simulation:
    """Simulate a planned study once.

    Terms with no stated or pilot value take the middle of their typical range.

    Args:
        trials: For each person. Both sizes default to those of the pilot or design file.
    """
    size = plan.size(people, trials)
    rng = np.random.default_rng(None if seed is None else whole("seed", seed, 0, 2**63 - 1))
    truth = plan.truth(plan.model(*size), vary=False)
    rows = plan.rows(*size, rng)
    model, true = plan.answer(rows, truth, rng)
    values = labels(model, truth).assign(
        true=every_value(model, true).ravel(), source=truth["source"]
    )
    return Simulation(_logged(answered(rows, model), model), values)


def _logged(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    specification, kind = model.specification, model.response_model.responses
    rows = as_seen_by(specification, rows)
    names = dict(enumerate(specification.options))
    behaviour = {"answer": rows[ANSWER].map(names)} if names and ANSWER in rows else {}
    if names:
        behaviour["response"] = rows["response"].map(names)
    elif kind.name != "time":
        behaviour["response"] = rows["response"].astype("Int64" if kind.choices else "float64")
    behaviour |= {"rt": rows["rt"]} if kind.timed else {}
    if specification.deadline:
        own = rows.get(DEADLINE, model.data.get(DEADLINE, specification.deadline))
        behaviour["deadline"] = pd.Series(own, rows.index).replace(np.inf, np.nan)
    behaviour |= {} if rows[SCORED].all() else {"scored": rows[SCORED]}

    trial = rows.groupby("participant").cumcount() + 1
    rows = rows.assign(trial=rows.get("trial", trial), **_factors(rows, model))
    others = [n for n in rows if not n.startswith("(") and n not in (*_PLACES, "rt", "response")]
    return rows[[*(name for name in _PLACES if name in rows), *others]].assign(**behaviour)


def _factors(rows: pd.DataFrame, model: Model) -> dict[str, pd.Series]:
    """A column for each part of a grouping factor that the design has only as a whole."""
    columns = {}
    for factor, grouping in model.groupings.items():
        parts = factor.split(":")
        for i, name in enumerate(parts):
            if name not in rows and grouping.column in rows:
                levels = rows[grouping.column].astype("str")
                columns[name] = levels.str.split(":", n=len(parts) - 1).str[i]
    return columns
