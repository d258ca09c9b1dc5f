"""The learning network's account of Block 1, and the thresholds that it implies for Block 2.

People are taken to expect Block 2 to be like Block 1: as long, with the same signal, and met with
the same starting weight and learning rate. So what each policy would have chosen on Block 1's first
trial, for Block 2's points, is what it chooses at the start of Block 2.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats, Integers
from effortful.fitting.checking.replay import replay
from effortful.fitting.estimate import fit
from effortful.fitting.result import Fit
from effortful.fitting.results.values import natural_values, some_draws
from effortful.learners.learning_model import BEHAVIOUR, computed
from effortful.studies.learning.blocks import Blocks
from effortful.studies.learning.first_block import has_groups, shared_formulas, typical_rows

_COURSE_DRAWS = 500
_PEOPLE_AT_ONCE = 20


def fit_network(blocks: Blocks, learner: Mapping[str, Any], **settings: Any) -> Fit:
    """Fit Block 1 with the drift that the network gives. ``learner`` has the network's settings."""
    own = f"1 + {'coherence + ' * has_groups(blocks.people)}(1 | participant)"
    return fit(
        blocks.first.join(blocks.people, on="participant"),
        learner=f"network({', '.join(f'{name}={value}' for name, value in learner.items())})",
        weight=own,
        learning_rate=own,
        correlations="all",
        **shared_formulas(blocks.people),
        **settings,
    )


def expectations(network: Fit, *, by_participant: bool) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """A row for each person, or each group's median person, and their draws as [row, draw]."""
    model = network.model
    draws = network.posterior.stack(sample=("chain", "draw")).reset_index("sample", drop=True)
    draws = draws.rename(sample="draw").expand_dims("chain").transpose("chain", "draw", ...)
    first, last = (
        model.history.drop_duplicates("participant", keep=end) for end in ("first", "last")
    )
    first = first if by_participant else typical_rows(first)

    def at(name: str, rows: pd.DataFrame = first) -> Floats:
        return natural_values(model, name, draws, rows)[:, 0]

    _, signals = next(_replay(network, draws, first))
    values = {name: at(name) for name in ("weight", "learning_rate")}
    values |= {f"{name}_threshold": computed(signals[name]) for name in ("greedy", "evcl")}
    if by_participant:
        values |= {
            "starting_drift": computed(signals["skill"]),
            "starting_threshold": at("threshold"),
            "final_threshold": at("threshold", last),
            "t0": at("t0"),
        }
    return first.filter(["participant", "coherence"]).reset_index(drop=True), values


def change_in_drift(network: Fit) -> Floats:
    """From each person's first trial to their last, as [person, draw]."""
    history, rng = network.model.history, np.random.default_rng(network.run["seed"])
    draws = some_draws(network.posterior, _COURSE_DRAWS, rng)
    person = history["participant"].cat.codes.to_numpy()
    first, last = np.empty((2, person.max() + 1, _COURSE_DRAWS))
    for _, some in history.groupby(person // _PEOPLE_AT_ONCE):
        for trial, (rows, signals) in enumerate(_replay(network, draws, some)):
            (last if trial else first)[person[some.index[rows]]] = computed(signals["skill"])
    return last - first


def _replay(
    network: Fit, draws: xr.Dataset, history: pd.DataFrame
) -> Iterator[tuple[Integers, Mapping[str, Any]]]:
    def recorded(rows: Integers, _: Any) -> dict[str, Floats]:
        return {name: history[name].to_numpy()[rows, None] for name in BEHAVIOUR}

    return replay(network.model, network.model.specification, draws, history, recorded)
