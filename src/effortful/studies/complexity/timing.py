"""Checking that responses were made when the user says they were.

A response gives the newest outcome that it has seen at least as much weight as the one before,
and gives none to an outcome that it has not seen. So in a regression on recent outcomes, the weight
on the row's own outcome less half that on the previous row's is positive only for a response made
after it.
"""

import numpy as np
import pandas as pd

from effortful.errors import InputError, listing

_LAGS = 8
_SURE = 5.0  # standard errors


def _evidence(history: pd.DataFrame) -> float:
    """The contrast over its robust standard error. The last column is the response.

    The weight that decides must itself be positive, since some people bet against an outcome.
    """
    if len(history) < 5 * _LAGS:
        return 0.0
    centred = history.to_numpy() - history.to_numpy().mean(axis=0)
    x, y = centred[:, :-1], centred[:, -1]
    solver = np.linalg.pinv(x)
    residuals = y - x @ (solver @ y)
    contrast, newest, previous = (
        float(row @ y / (np.linalg.norm(row * residuals) + 1e-6))
        for row in (solver[0] - solver[1] / 2, solver[0], solver[1])
    )
    return min(max(contrast, -max(previous, 0.0)), max(newest, 0.0))


def check_timing(trials: pd.DataFrame, responses: pd.Series) -> None:
    """Refuse data in which any person's ``responses``, or everyone's together, contradict it."""
    outcomes = trials.groupby(["participant", "block"], sort=False)["outcome"]
    history = pd.concat(
        [*(outcomes.shift(lag) for lag in range(_LAGS)), responses], axis=1
    ).dropna()
    stated = trials["response_made"].iloc[0]
    sign = 1 if stated == "before" else -1
    people = {name: sign * _evidence(own) for name, own in history.groupby(trials["participant"])}
    against = [name for name, evidence in people.items() if evidence > _SURE]
    if not against and sign * _evidence(history) <= _SURE:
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
