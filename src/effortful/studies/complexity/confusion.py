"""Which strategies can be told apart, on a study's own sequences."""

import numpy as np
import pandas as pd

from effortful.changepoint import World
from effortful.fitting.result import Fit
from effortful.studies.complexity.rivals import Rivals
from effortful.studies.complexity.strategy_fits import compared, fit_all


def confusion_table(
    rivals: Rivals, fits: dict[str, Fit], table: pd.DataFrame, world: World, people: int, seed: int
) -> pd.DataFrame:
    """Simulate some of the people from each ``truth`` as fitted, and fit every strategy again.

    ``share`` is their mean probability of following the ``chosen`` one.
    """
    rng, everyone = np.random.default_rng(seed), table["participant"].unique()
    some = rng.choice(everyone, min(people, len(everyone)), replace=False)
    found = {}
    for truth, fit in fits.items():
        simulated = table.copy()
        answers = fit.predict(draws=1, seed=rng)["response"]
        simulated.loc[table["response"].notna(), "response"] = answers.to_numpy(np.float64)
        again = fit_all(rivals, simulated[table["participant"].isin(some)], world, seed)
        found[truth] = compared(again)[2].people.mean().rename_axis("chosen")
    return pd.concat(found, names=["truth"]).reset_index(name="share")
