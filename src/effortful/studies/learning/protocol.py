"""The two-block study, for planning."""

import warnings
from dataclasses import asdict, fields, replace
from functools import partial
from typing import Any

import numpy as np

from effortful.errors import ConvergenceWarning, MisfitWarning, require_one_of
from effortful.studies.learning.analysis import WINDOW, estimate_foresight
from effortful.studies.learning.blocks import LEAST_PEOPLE, Exclusions, split
from effortful.studies.learning.cohort import Cohort, simulate
from effortful.studies.protocol import Protocol, Tests
from effortful.trials.choices import read_trials

TEST = "thresholds lie beyond greedy, toward EVCL"


def protocol(**settings: Any) -> Protocol:
    """``settings`` are those of ``Cohort``. A group's own number of trials holds at every size."""
    for name in settings:
        require_one_of("A cohort's setting", name, [field.name for field in fields(Cohort)])
    cohort = Cohort(**settings)
    groups = [
        {name: v for name, v in asdict(group).items() if v is not None and name != "people"}
        for group in cohort.listed_groups()
    ]
    return Protocol(
        {name: v for name, v in asdict(cohort).items() if name != "trials"} | {"groups": groups},
        partial(_replicate, cohort),
        cohort.trials,
        least=(-(-LEAST_PEOPLE // len(groups)), WINDOW),
        blocks=len(groups),
        tests=(TEST,),
    )


def _replicate(
    cohort: Cohort, people: int, trials: int, method: str, rng: np.random.Generator
) -> Tests:
    """The one-sided test that decides ``analyze``, told the cohort's rule, noise and timing."""
    sized = replace(cohort.with_people(people), trials=trials)
    shortest = min(group.trials or trials for group in sized.listed_groups())
    rules = Exclusions(min_trials=min(Exclusions.min_trials, shortest // 2))
    parts = split(read_trials(simulate(sized, rng)[0]), ("baseline", "1", "2"), rules, WINDOW)
    settings = {"method": method, "seed": int(rng.integers(2**32)), "cores": 1, "progress": False}
    learner = {name: getattr(cohort, name) for name in ("rule", "input_noise", "rsi")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # they are counted instead
        warnings.simplefilter("ignore", MisfitWarning)
        network, block2, effects = estimate_foresight(
            parts, WINDOW, learner, collapsing=False, **settings
        )
    p = effects.set_index("term").loc["foresight", "p_one_sided"]
    return Tests({TEST: p}, (network, block2))
