"""Running replicates of a study, and accounting for every one."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import binomtest

from effortful._checks import whole
from effortful._display import Shown
from effortful._jobs import Failure, Jobs
from effortful._jobs.identity import versions
from effortful.errors import counted, require_one_of
from effortful.fitting.estimate import METHODS, estimate
from effortful.fitting.regression.model import Model
from effortful.fitting.result import Fit
from effortful.planning.learner import written
from effortful.planning.plans import Plan
from effortful.planning.sequences import Sequences
from effortful.planning.worlds import Blocks
from effortful.trials.record import Record

#: A job takes people, trials, a method and a generator. Its result has a ``status`` and a ``note``.
Job = Callable[[int, int, str, np.random.Generator], dict[str, Any]]

MOST_REPLICATES = 100_000
_LAPLACE_DRAWS = 1000


@dataclass(frozen=True, repr=False)
class Replicated(Shown):
    #: A row for each: ``people``, ``trials``, ``replicate``, ``status`` (``converged``,
    #: ``not converged`` or ``failed``) and a ``note`` on any problem.
    replicates: pd.DataFrame
    #: The method, the seed, the model and the software versions.
    settings: dict[str, Any]
    #: The main result.
    table: pd.DataFrame

    @property
    def tally(self) -> str:
        """How the replicates went, in words."""
        counts = self.replicates["status"].value_counts()
        source = f" from the {self.settings['title']}" if "title" in self.settings else ""
        return (
            f"Of {counted(len(self.replicates), 'simulated data set')}{source}, "
            f"{counts.get('converged', 0):,} converged, {counts.get('not converged', 0):,} did "
            f"not, and {counts.get('failed', 0):,} failed."
        )

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return self.tally, self.table


def run(
    job: Job | Mapping[str, Job],
    sizes: Sequence[tuple[int, int]],
    replicates: int,
    method: str,
    seed: int,
    jobs: Jobs | None,
) -> tuple[pd.DataFrame, dict[str, Any], dict[int, dict[str, Any]]]:
    """``Replicated``'s rows and settings, and the result of each row that did not fail.

    Given a job for each true model by name, each has its own replicates.
    """
    require_one_of("The method", method, METHODS)
    seed = whole("seed", seed, 0, 2**63 - 1)
    replicates = whole("replicates", replicates, 2, MOST_REPLICATES)
    cases = [(name,) for name in job] if isinstance(job, Mapping) else [()]
    total = replicates * len(sizes) * len(cases)
    whole("The number of replicates in all", total, 1, MOST_REPLICATES)
    every = itertools.product(range(replicates), sizes, cases)
    items = [(*size, i + 1, *case) for i, size, case in every]
    jobs = replace(jobs or Jobs(), description=f"Running {len(items):,} replicates")
    results = jobs.attempt(partial(_seeded, job, method, seed), items)
    outcomes = [
        ("failed", r.message) if isinstance(r, Failure) else (r["status"], r["note"])
        for r in results
    ]
    table = pd.DataFrame(items, columns=["people", "trials", "replicate", "true"][: len(items[0])])
    table[["status", "note"]] = outcomes
    settings = {"method": method, "replicates": replicates, "seed": seed, "versions": versions()}
    return table, settings, {i: r for i, r in enumerate(results) if not isinstance(r, Failure)}


def _seeded(
    job: Job | Mapping[str, Job], method: str, seed: int, item: tuple[Any, ...]
) -> dict[str, Any]:
    """A replicate's data depend on its size and number alone: not on the method, grid or worker."""
    if isinstance(job, Mapping):
        item, job = (*item[:3], list(job).index(item[3])), job[item[3]]
    return job(item[0], item[1], method, np.random.default_rng([seed, *item]))


def simulate_and_fit(
    plan: Plan,
    truth: pd.DataFrame | None,
    people: int,
    trials: int,
    method: str,
    rng: np.random.Generator,
    draws: int | None = None,
) -> tuple[Model, xr.Dataset, Fit]:
    model, true = plan.simulate(people, trials, truth, rng)
    return model, true, fitted(model, method, rng, draws)


def fitted(model: Model, method: str, rng: np.random.Generator, draws: int | None = None) -> Fit:
    record = Record(len(model.data), columns={"participant": "participant"})
    draws = draws or (_LAPLACE_DRAWS if method == "laplace" else None)
    given: dict[str, Any] = {"draws": draws} if draws else {}
    return estimate(model, record, method, int(rng.integers(2**32)), cores=1, **given)


def outcome(*fits: Fit) -> dict[str, Any]:
    """A replicate has converged if the group-level estimates of all its fits have."""
    problems = [fit.verdict.message for fit in fits if fit.verdict.status == "not converged"]
    return {"status": "not converged" if problems else "converged", "note": " ".join(problems)}


def wilson(hits: int, count: int) -> tuple[float, float]:
    """A rate's 95% interval, which stays honest at 0 or 1, where its standard error is zero."""
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    return float(low), float(high)


def about(plan: Plan, model: Model) -> dict[str, Any]:
    """What was simulated and fitted, as plain data."""
    specification, learner = model.specification, model.learner
    described = specification.plain() | {"learner": learner and written(learner)}
    design = plan.design.described if isinstance(plan.design, Blocks | Sequences) else {}
    design |= {"items": plan.items.count} if plan.items else {}
    return {
        "title": specification.title,
        "model": described,
        "design": design,
        "unmodelled": plan.unmodelled,
    }
