"""How often Eqs. 14 and 15 find an effect of learning, in simulated cohorts with and without one.

    python scripts/learning_error_rates.py [COHORTS_PER_NULL] [EVCL_COHORTS]

The defaults, 200 and 100, take about an hour of one core. Fits use the Laplace method.
"""

import sys
import warnings

import pandas as pd

import effortful as ef
from effortful.studies.learning import Cohort, Exclusions, simulate
from effortful.studies.learning.analysis import estimate_effects
from effortful.studies.learning.blocks import split
from effortful.studies.learning.conclusion import LEVEL
from effortful.studies.learning.second_block import AT_MEAN


def one_cohort(job):
    seed, policy = job
    trials, _ = simulate(Cohort(policy, dynamics="mean"), seed)
    parts = split(ef.read_trials(trials), ("baseline", "1", "2"), Exclusions(), 25)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ef.ConvergenceWarning)  # they are counted instead
        warnings.simplefilter("ignore", ef.MisfitWarning)
        block1, block2, _, effects = estimate_effects(
            parts, 25, collapsing=False, method="laplace", seed=seed, progress=False
        )
    converged = block1.verdict.converged and block2.verdict.converged
    slopes = effects[effects["term"].isin(["change_in_drift", AT_MEAN])]
    return slopes.assign(policy=policy, seed=seed, converged=converged)


def main(nulls=200, evcl=100):
    policies = ["greedy"] * nulls + ["carry_over"] * nulls + ["evcl"] * evcl
    table = pd.concat(ef.Jobs(progress=True).map(one_cohort, enumerate(policies)))
    table["found"] = table["p_one_sided"] < LEVEL
    cohorts = table.drop_duplicates("seed").groupby("policy")["converged"]
    print(cohorts.agg(cohorts="size", converged="sum"), "\n")
    print(table.pivot_table("found", ["analysis", "equation", "term"], "policy", "sum").to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
