"""Power: how often a study of each size detects an effect."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import number, whole
from effortful._jobs import Jobs
from effortful.errors import InputError, listing, require_one_of
from effortful.fitting.regression.selection import MAX_TRIALS
from effortful.planning import studies
from effortful.planning.description import require_steady_scales
from effortful.planning.plans import Plan
from effortful.planning.replicates import Job, Replicated, about, run, wilson
from effortful.studies import STUDIES, protocol_of

Sizes = list[tuple[int, int]]

_MOST_SIZES = 1000
_COLUMNS = ["test", "people", "trials", "power", "se", "lower", "upper"]
_COUNTS = ["detected", "replicates", "not_converged", "failed"]


@dataclass(frozen=True, repr=False)
class Power(Replicated):
    """``table`` has each test's ``power`` at each size, with its Monte Carlo ``se`` and interval.

    A replicate that did not converge, or that failed, counts as not detecting the effect.
    """

    #: Each replicate's ``p`` for each test, and whether it ``detected`` the effect.
    tests: pd.DataFrame
    #: For a regression, each term's true value and where that came from.
    truth: pd.DataFrame | None

    def enough(self, target: float = 0.8) -> pd.DataFrame:
        """For each test and number of trials, the row with the fewest people that reach a power.

        The whole of its interval must do so, since a few lucky replicates show nothing.
        """
        reached = self.table[self.table["lower"] >= target]
        return reached.drop_duplicates(["test", "trials"]).reset_index(drop=True)


@dataclass(frozen=True)
class _Study:
    job: Job
    sizes: Sizes
    settings: dict[str, Any]
    #: None where the replicates name their own.
    tests: list[str] | None = None
    truth: pd.DataFrame | None = None


def power(
    study: Plan | str,
    people: int | Sequence[int] | None = None,
    trials: int | Sequence[int] | None = None,
    *,
    effects: str | Sequence[str] | None = None,
    alpha: float = 0.05,
    replicates: int = 200,
    method: str = "laplace",
    seed: int = 1,
    jobs: Jobs | None = None,
    **cohort: Any,
) -> Power:
    """Simulate a study at every combination of sizes, and count how often its tests succeed.

    Args:
        study: A ``plan``, ``"learning"`` for the two-block study, or ``"complexity"`` for the
            card study. In those two, ``people`` is for each group and ``trials`` for each block.
        effects: A plan's terms to test, such as ``"drift:condition[hard]"``. The default is every
            slope whose value is stated or the pilot's. One is detected if its central 1 - ``alpha``
            interval excludes zero.
        jobs: Where the replicates run and are kept. The default is this machine's cores.
        cohort: Settings of ``studies.learning.Cohort`` or of ``studies.complexity.simulate``, such
            as ``policy`` or ``groups``.
    """
    alpha = number("alpha", alpha, 0.001, 0.5)
    if isinstance(study, Plan):
        if cohort:
            raise InputError(f"A regression has no setting {listing(cohort)}.")
        chosen = _regression(study, _grid(*study.size(people, trials)), effects)
    else:
        require_one_of("The study, unless it is a plan,", study, STUDIES)
        if effects:
            raise InputError(f"The {study} study has its own tests, so it takes no effects.")
        chosen = _of_protocol(study, people, trials, cohort)
    counts, settings, results = run(chosen.job, chosen.sizes, replicates, method, seed, jobs)

    names = chosen.tests or list(dict.fromkeys(n for r in results.values() for n in r["p"]))
    tests = counts.drop(columns="note").merge(pd.Series(names, name="test"), how="cross")
    found: list[dict[str, float]] = [results[i]["p"] if i in results else {} for i in counts.index]
    tests["p"] = [own.get(name, np.nan) for own in found for name in names]
    tests["status"] = tests["status"].mask(tests["p"].isna(), "failed")
    tests["detected"] = (tests["p"] < alpha) & (tests["status"] == "converged")
    settings |= {"alpha": alpha} | chosen.settings
    return Power(counts, settings, _rates(tests), tests, chosen.truth)


def _grid(people: Any, trials: Any, least: tuple[int, int] = (1, 2)) -> Sizes:
    if people is None:
        raise InputError("Say how many people to try in each group, as in --people 20,40,80.")
    axes = [
        sorted({whole(name, value, low, MAX_TRIALS) for value in np.ravel(values).tolist()})
        for name, values, low in zip(("people", "trials"), (people, trials), least, strict=True)
    ]
    whole("The number of sizes", len(axes[0]) * len(axes[1]), 1, _MOST_SIZES)
    return list(itertools.product(axes[0], axes[1]))


def _regression(plan: Plan, sizes: Sizes, effects: str | Sequence[str] | None) -> _Study:
    require_steady_scales(plan.specification)
    largest, smallest = plan.model(*sizes[-1]), plan.model(*sizes[0])
    truth = plan.truth(largest, vary=False)
    fixed = [(n, term) for n, r in largest.regressions.items() for term in r.fixed.labels]
    kept = [(n, term) for n, r in smallest.regressions.items() for term in r.fixed.labels]
    if (kept, smallest.people.effects) != (fixed, largest.people.effects):
        raise InputError(
            f"A study of {sizes[0][0]} × {sizes[0][1]} is too small to have every term of the "
            "model. Start the grid higher."
        )
    terms = truth[~truth["term"].str.startswith("sd(")]
    sources = dict(zip(terms["parameter"] + ":" + terms["term"], terms["source"], strict=True))
    slopes = [f"{name}:{term}" for name, term in fixed if term != "Intercept"]
    tests = [effects] if isinstance(effects, str) else list(dict.fromkeys(effects or ()))
    tests = tests or [name for name in slopes if sources[name] != "typical"] or slopes[:1]
    if not tests:
        raise InputError("The model has no effect to test. Add a predictor to one of its formulas.")
    for name in tests:
        require_one_of("An effect", name, sources)
        if sources[name] == "typical":
            raise InputError(f"Say how large the effect is, as in --effect '{name}=0.2'.")
    job = partial(studies.regression, plan, truth)
    return _Study(job, sizes, {"study": "diffusion"} | about(plan, largest), tests, truth)


def _of_protocol(name: str, people: Any, trials: Any, cohort: dict[str, Any]) -> _Study:
    protocol = protocol_of(name, **cohort)
    sizes = _grid(people, protocol.trials if trials is None else trials, protocol.least)
    whole("The trials in a study", protocol.blocks * sizes[-1][0] * sizes[-1][1], 1, MAX_TRIALS)
    settings = {"study": name, "cohort": protocol.cohort}
    settings |= {"method": protocol.method} if protocol.method else {}
    job = partial(studies.of_protocol, protocol.replicate)
    return _Study(job, sizes, settings, list(protocol.tests) or None)


def _rates(tests: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, own in tests.groupby("test", sort=False):
        for size, cell in own.groupby(["people", "trials"]):
            hits, n = int(cell["detected"].sum()), len(cell)
            rate, interval = hits / n, wilson(hits, n)
            problems = [int((cell["status"] == s).sum()) for s in ("not converged", "failed")]
            se = (rate * (1 - rate) / n) ** 0.5
            rows.append([name, *size, rate, se, *interval, hits, n, *problems])
    return pd.DataFrame(rows, columns=_COLUMNS + _COUNTS)
