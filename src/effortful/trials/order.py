"""Learning depends on the order of trials, which sorting a file in a spreadsheet can lose."""

import numpy as np
import pandas as pd

from effortful.errors import InputError

REMEDY = (
    "Use the files as they were first saved, or name a column that numbers the trials in the order "
    "shown, with --column trial=NAME."
)
# Independent values rise on 18 of 20 steps less than once in 10^9 sequences.
_LEAST_STEPS, _ONE_WAY = 20, 0.9


def require_unsorted(trials: pd.DataFrame, column: str, within: list[str]) -> None:
    """Refuse a column that rises, or falls, on nearly every trial of one of the sequences.

    ``trials`` are in what is taken for their order, and ``within`` starts with the participant.
    """
    known = trials.loc[trials[column].notna(), [*within, column]]
    steps = np.sign(known.groupby(within)[column].diff()).replace(0, np.nan)
    ways = known.assign(step=steps).groupby(within, as_index=False)["step"].agg(["mean", "count"])
    one_way = ways[(ways["count"] >= _LEAST_STEPS) & (ways["mean"].abs() >= 2 * _ONE_WAY - 1)]
    if len(one_way):
        raise InputError(
            f"The rows of participant {one_way['participant'].iloc[0]} seem to be sorted by "
            f"'{column}', so the order of their trials is lost. {REMEDY}"
        )
