"""Recognising outcomes that take two values, and what the responses to them are."""

import pandas as pd

from effortful.errors import InputError, listing

#: Two values that fill this share of a column are all that it was meant to hold.
_NEARLY_ALL = 0.98


def _pair(values: pd.Series) -> list[float] | None:
    """The one or two values that fill nearly all of a column, in order."""
    shares = values.value_counts(normalize=True).iloc[:2]
    return sorted(shares.index) if shares.sum() >= _NEARLY_ALL else None


def in_zeros_and_ones(trials: pd.DataFrame) -> pd.DataFrame | None:
    """The trials with the lower outcome as 0 and the higher as 1, if there are just those two."""
    pair = _pair(trials["outcome"])
    if pair is None or len(pair) < 2:
        return None
    low, high = pair
    strays = trials[trials["outcome"].notna() & ~trials["outcome"].isin(pair)]
    if len(strays):
        first = strays.iloc[0]
        raise InputError(
            f"Nearly every outcome is {low:g} or {high:g}, but participant {first['participant']} "
            f"has {first['outcome']:g} on trial {first['trial']} of block {first['block']}. "
            "Correct it, or leave it blank."
        )
    responses, keys = trials["response"].dropna(), _pair(trials["response"])
    if (keys and not set(keys) <= set(pair)) or responses.between(low, high).mean() < 0.5:
        raise InputError(
            f"The outcomes are {low:g} and {high:g}, but the responses are "
            f"{listing(f'{key:g}' for key in keys) if keys else 'mostly outside that range'}. Code "
            f"a choice as the outcome that was chosen, or a chance from {low:g} to {high:g}."
        )
    return trials.assign(**{c: (trials[c] - low) / (high - low) for c in ("outcome", "response")})


def are_choices(responses: pd.Series) -> bool:
    """Whether responses to outcomes of 0 and 1 pick one of them, and do not state a chance."""
    return _pair(responses) is not None
