"""Checking that responses were made when the user says they were."""

import pandas as pd

from effortful.errors import InputError, listing
from effortful.learners.outcomes import follows_outcome

_SURE = 5.0  # standard errors


def check_timing(trials: pd.DataFrame, responses: pd.Series) -> None:
    """Refuse data in which any person's ``responses``, or everyone's together, contradict it."""
    stated = trials["response_made"].iloc[0]
    blocks = trials.groupby(["participant", "block"], sort=False).ngroup()

    def doubt(rows: pd.Index) -> float:
        follows = follows_outcome(trials["outcome"][rows], responses[rows], blocks[rows])
        return follows if stated == "before" else -follows

    people = {name: doubt(rows) for name, rows in trials.groupby("participant").groups.items()}
    against = [name for name, evidence in people.items() if evidence > _SURE]
    if not against and doubt(trials.index) <= _SURE:
        return
    other, finding = {
        "before": ("after", "already follow it"),
        "after": ("before", "follow the previous row's outcome instead"),
    }[stated]
    remedy = f"If they were made {other} it, pass --response-made {other}."
    if against and min(people.values()) < -_SURE:
        finding += f" for {listing(against)}"
        remedy = "Other people's were made as stated. Shift these, or leave them out with --keep."
    raise InputError(
        f"The responses are said to be made {stated} each row's outcome, but they {finding}. "
        f"{remedy}"
    )
