"""Which strategies can be told apart, on a study's own sequences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from effortful.changepoint import STRATEGIES
from effortful.studies.complexity.series import Series
from effortful.studies.complexity.worlds import at_best


def impostors(
    series: Sequence[Series], chosen: pd.DataFrame, each: int, seed: int
) -> Iterator[Series]:
    """In every condition, ``each`` simulated people for each strategy at its best.

    Each takes the sequences, response noise and lapses of a real person drawn at random, and has
    the strategy's name as its ``participant``.
    """
    by_label = {(s.participant, s.condition): s for s in series}
    for condition, people in chosen.groupby("condition", sort=False):
        rng = by_label[people["participant"].iloc[0], condition].random(seed, "confusion")
        for person in people.iloc[rng.integers(len(people), size=each)].itertuples():
            real = by_label[person.participant, condition]
            count, world = len(real.responses), real.world
            for name in STRATEGIES:
                answers = real.responses_of(at_best(name, world, real.problem))
                answers = rng.normal(answers, person.response_sd)
                guesses = world.mean + rng.uniform(-real.span / 2, real.span / 2, count)
                answers = np.where(rng.random(count) < person.lapse, guesses, answers)
                answers[np.isnan(real.responses)] = np.nan
                yield replace(real, participant=name, responses=answers)


def confusion_table(fits: pd.DataFrame) -> pd.DataFrame:
    """From the impostors' fits, the share of each ``truth`` for which each strategy is chosen."""
    shares = fits.groupby(["condition", "participant", "strategy"], sort=False)["chosen"].mean()
    table = shares.reset_index().rename(columns={"participant": "truth", "chosen": "share"})
    return table.rename(columns={"strategy": "chosen"})
