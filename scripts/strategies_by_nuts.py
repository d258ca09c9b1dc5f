"""Whether Laplace fits rank a change-point study's strategies as NUTS fits do.

    python scripts/strategies_by_nuts.py FILES before|after CONDITION STRATEGY STRATEGY ...

CONDITION is `all` for a study with one. NUTS runs two chains of 300 draws.
"""

import sys
import time

import pandas as pd

import effortful as ef
from effortful.studies.complexity.rivals import Rivals, named_learners
from effortful.studies.complexity.series import prepare
from effortful.studies.complexity.strategy_fits import summarised

METHODS = {"laplace": {}, "nuts": {"chains": 2, "draws": 300, "tune": 150}}

if __name__ == "__main__":
    files, made, condition, *strategies = sys.argv[1:]
    trials = ef.read_inferences(files, response_made=made)
    study, tables = prepare(trials), {}
    series, world = [s for s in study.series if s.condition == condition], study.worlds[condition]
    for method, settings in METHODS.items():
        start, learners = time.process_time(), named_learners(strategies, study)
        rivals = Rivals(learners, study.problem, study.chooses, method=method)
        table = rivals.table(series, trials)
        fits = {name: rivals.fit(name, table, world, 1, **settings) for name in learners}
        found = summarised(fits, world)
        print(f"{method}, {time.process_time() - start:.0f} CPU s", found.gains, sep="\n")
        tables[method] = found.shares.set_index("strategy")[["elpd", "difference_se"]].round(1)
    worst = {name: fit.summary()["r_hat"].max().round(2) for name, fit in fits.items()}
    tables["nuts"]["r_hat"] = pd.Series(worst)
    print(pd.concat(tables, axis=1).to_string())
