"""The card study, for planning."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from effortful.errors import require_one_of
from effortful.studies.complexity.analysis import paper_tests
from effortful.studies.complexity.cards import GROUPS, TEST_TRIALS
from effortful.studies.complexity.cohort import Players, simulate
from effortful.studies.protocol import Protocol, Tests


def protocol(**settings: Any) -> Protocol:
    """``settings`` are those of ``simulate``, such as ``policy``."""
    cohort = asdict(Players())
    for name in settings:
        require_one_of("A cohort's setting", name, cohort)
    cohort |= settings
    simulate(1, 2, **cohort)  # which checks them
    return Protocol(
        cohort,
        partial(_replicate, cohort),
        TEST_TRIALS,
        least=(2, 2),
        blocks=sum(map(len, GROUPS.values())),
        method="regression",
    )


def _replicate(
    cohort: dict[str, Any], people: int, trials: int, method: str, rng: np.random.Generator
) -> Tests:
    """The one-sided tests of the differences between conditions that the paper predicts.

    They are corrected for noise, without which they succeed for people who never adapt.
    """
    played, _ = simulate(people, trials, **cohort, seed=rng)
    tests = paper_tests(played, int(rng.integers(2**32)))
    predicted = [row for row in tests.itertuples() if row.predicted]
    if not predicted:
        raise ValueError("Too few people's kernels could be measured for any test.")
    return Tests({f"{t.measure}: {t.higher} > {t.lower}": t.p_corrected for t in predicted})
