"""What a learner takes, in the columns that an experiment would have logged."""

import re
from typing import Any

import numpy as np
import pandas as pd

from effortful.fitting.regression.specification import Specification
from effortful.trials.identity import in_natural_order

_EACH_REWARD = re.compile(r"(?:outcome|reward|feedback)_(\w+)", re.IGNORECASE)


def as_logged(fitted: Specification, inputs: pd.DataFrame, block: pd.Series) -> pd.DataFrame:
    """Undo a built-in learner's reading, since a fit keeps only what came of it.

    The result can be read again at another size, and by another learner.
    """
    assert fitted.learner
    if not fitted.learner.recipe:
        return inputs
    settings = fitted.learner.recipe[1]
    logged = inputs.rename(
        columns={
            f"{kind}_{code}": f"{kind}_{name}"
            for kind in ("option", "outcome")
            for code, name in enumerate(fitted.options)
        }
    )
    if settings.get("names"):
        logged["outcome"] = logged["outcome"].map(dict(enumerate(settings["names"])))
    if "which_penalty" in logged:
        penalty = logged.pop("which_penalty").map(dict(enumerate(settings["penalties"])))
        logged = logged.assign(penalty=penalty, reward=1.0)
    to_end = block.groupby(block).cumcount(ascending=False) + 1
    if "trials_left" in logged and (logged["trials_left"] == to_end).all():
        del logged["trials_left"]
    return logged.drop(columns="share_done", errors="ignore")


def rewarded_options(rows: pd.DataFrame) -> tuple[str, ...]:
    """The responses that have a reward of their own, as left does in ``outcome_left``."""
    found = {match[1] for match in map(_EACH_REWARD.fullmatch, rows.columns) if match}
    return tuple(in_natural_order(found)) if len(found) > 1 else ()


def as_seen_by(specification: Specification, rows: pd.DataFrame) -> pd.DataFrame:
    """With partial feedback, a log holds only the reward of the option that was chosen."""
    recipe: Any = specification.learner and specification.learner.recipe
    if not recipe or recipe[1].get("feedback") != "partial":
        return rows
    each = {m[1].casefold(): m[0] for m in map(_EACH_REWARD.fullmatch, rows.columns) if m}
    columns = [each[name.casefold()] for name in specification.options or ("0", "1")]
    chosen = [rows["response"] == code for code in range(len(columns))]
    reward = np.select(chosen, [rows[name] for name in columns], np.nan)
    return rows.drop(columns=columns).assign(outcome=reward)
