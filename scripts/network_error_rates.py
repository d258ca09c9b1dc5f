"""The network's test of foresight beside Eq. 14's of change in drift, on the same cohorts.

    python scripts/network_error_rates.py COHORTS [network|mean] [laplace|nuts]

It also counts the people whose 95% intervals hold their true values. The three policies' cohorts
for one seed share their Block 1, so it is fitted once. A seed takes about 10 s of one core. With
``nuts`` the network's fit of Block 1 has two chains of 400 draws, and a seed takes a minute.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

import effortful as ef
from effortful.studies.learning import Cohort, Exclusions, simulate
from effortful.studies.learning.blocks import split
from effortful.studies.learning.cohort import POLICIES
from effortful.studies.learning.conclusion import LEVEL
from effortful.studies.learning.first_block import fit_first_block
from effortful.studies.learning.network import change_in_drift, expectations, fit_network
from effortful.studies.learning.second_block import Regressors, regress_threshold

FIRST_SEED = 1000
TESTS = ("foresight", "change_in_drift")
SHORT = {"method": "nuts", "chains": 2, "draws": 400, "tune": 150}
COUNTED_COURSES = 10  # change in drift is slow to compute, so it is covered for this many seeds


def coverage(network, truth, seed):
    rows, draws = expectations(network, by_participant=True)
    if seed < FIRST_SEED + COUNTED_COURSES:
        draws["change_in_drift"] = change_in_drift(network)
    truth = truth.set_index("participant").loc[rows["participant"]]
    for name in sorted(draws.keys() & set(truth)):
        lower, upper = np.quantile(draws[name], [0.025, 0.975], axis=1)
        yield f"covers {name}", truth[name].between(lower, upper).mean()


def one_seed(dynamics, method, seed, tests=TESTS):
    warnings.simplefilter("ignore", ef.ConvergenceWarning)  # they are counted instead
    warnings.simplefilter("ignore", ef.MisfitWarning)
    settings, rows = {"method": "laplace", "seed": seed, "cores": 1, "progress": False}, []
    cohorts = {}
    for policy in POLICIES:
        trials, truth = simulate(Cohort(policy, dynamics=dynamics), seed)
        cohorts[policy] = split(ef.read_trials(trials), ("baseline", "1", "2"), Exclusions(), 25)
    for test in tests:
        fitted = None
        for policy, parts in cohorts.items():
            covered = {}
            if not parts.first.equals(fitted) and test == "foresight":
                block1 = fit_network(parts, {}, **settings | (SHORT if method == "nuts" else {}))
                regressors, covered = (
                    Regressors.of_network(block1),
                    dict(coverage(block1, truth, seed)),
                )
            elif not parts.first.equals(fitted):
                block1 = fit_first_block(parts, "all", **settings)
                regressors = Regressors.carried(block1)
            fitted, early = parts.first, parts.second.query("trial <= 25")
            block2, effects = regress_threshold(early, regressors, collapsing=False, **settings)
            converged = block1.verdict.converged and block2.verdict.converged
            about = {"seed": seed, "policy": policy, "test": test, "converged": converged}
            rows.append(about | effects.set_index("term").loc[test].to_dict() | covered)
    return rows


def summarise(table):
    found = table["p_one_sided"] < LEVEL
    summary = table.assign(found=found, z=table["estimate"] / table["se"]).groupby(
        ["test", "policy"]
    )
    counts = {name: (name, "sum") for name in ("found", "converged")}
    means = {name: (name, "mean") for name in ("estimate", "se", "z")}
    print(summary.agg(cohorts=("seed", "size"), **counts, **means, sd=("estimate", "std")).round(3))
    print(table.filter(like="covers").mean().round(3).to_string())


if __name__ == "__main__":
    count, dynamics, method = [*sys.argv[1:], *["", "network", "laplace"][len(sys.argv) - 1 :]]
    seeds = range(FIRST_SEED, FIRST_SEED + int(count))
    results = ef.Jobs(progress=True).map(partial(one_seed, dynamics, method), seeds)
    summarise(pd.DataFrame([row for rows in results for row in rows]))
