"""Calibration of Bayes factors: among studies that give an effect a chance p, is it there in p?

    python scripts/bayes_factors.py [STUDIES] [nuts|laplace]

Each simulated study draws everything from its priors, and every second one has no effect.
"""

import sys

import numpy as np
import pandas as pd

import effortful as ef
from effortful.fitting.checking.population import draw_prior
from effortful.fitting.checking.simulation import simulate
from effortful.fitting.estimate import estimate
from effortful.trials.record import Record

SPREAD = {"sd(Intercept)": "halfnormal(0.2)"}
PRIORS = {
    "drift": {"Intercept": "normal(1, 0.3)", "condition": "normal(0, 0.4)"}
    | SPREAD
    | {"sd(condition)": "halfnormal(0.2)"},
    "threshold": {"Intercept": "normal(0, 0.2)"} | SPREAD,
    "t0": {"Intercept": "normal(-1.2, 0.2)"} | SPREAD,
}


def study(model, number, method):
    rng, has_effect = np.random.default_rng(number), number % 2
    true = draw_prior(model, 1, rng)
    true["drift"][..., 1] *= has_effect
    _, (rt,), (response,) = simulate(model, true, model.data, rng)
    fit = estimate(model.with_outcomes(rt, response), Record(), method, number, cores=1)
    factor = fit.hypothesis("drift:condition[b] = 0", progress=False)["bayes_factor"].item()
    return {"effect": has_effect, "chance": 1 / (1 + 1 / factor)}


if __name__ == "__main__":
    count, method = int((*sys.argv, 400)[1]), (*sys.argv, "nuts", "nuts")[2]
    design = {"within": {"condition": ["a", "b"]}, "t0_range": 0, "priors": PRIORS}
    model = ef.planning.plan(drift="condition + (condition | participant)", **design).model(12, 80)
    table = pd.DataFrame([study(model, number, method) for number in range(count)])
    bins = pd.cut(table["chance"], [0, 0.25, 0.5, 0.75, 0.95, 1], include_lowest=True)
    print(table.groupby(bins).agg(["mean", "size"]).round(3))
    error = np.sqrt((table["chance"] * (1 - table["chance"])).sum()) / count
    print(f"Mean chance {table['chance'].mean():.3f} (SE {error:.3f}), against 0.5")
