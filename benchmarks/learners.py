"""How the time of a learner's fit grows with people and trials. The data are simulated."""

import time
import warnings

import numpy as np
from common import describe_machine, one_core, show

import effortful as ef
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.sampling.posterior import Posterior

MODEL = {"learner": "q_learning", "t0_range": 0}


def cpu_seconds(function):
    start = time.process_time()
    return function(), time.process_time() - start


def measure(trials, label):
    quick = {"method": "laplace", "seed": 1, "progress": False}
    fit, used = cpu_seconds(lambda: ef.fit(trials, **MODEL, **quick))
    posterior = Posterior(fit.model, build_priors(fit.model))
    position = posterior.start(np.random.default_rng(0))
    calls = max(2_000_000 // len(trials), 20)
    _, each = cpu_seconds(lambda: [posterior.log_density(position) for _ in range(calls)])
    if label:
        show(f"RL-DDM, {label}: gradient for a trial", 1e9 * each / calls / len(trials), "ns")
        show("  Laplace fit", used, "s")
        show("  signals", cpu_seconds(lambda: fit.signals(progress=False))[1], "s")
        show("  check", cpu_seconds(lambda: fit.check(replicates=50))[1], "s")
        show(
            "  LOO by participant",
            cpu_seconds(lambda: fit.loo("participant", progress=False))[1],
            "s",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    describe_machine()
    plan = ef.planning.plan(world=ef.planning.Bandit([0.3, 0.7]), **MODEL)
    with one_core():
        measure(ef.planning.simulate(plan, 16, 50, seed=0)[0], "")  # which compiles
        for people, length in ((32, 200), (320, 200), (32, 2000)):
            measure(ef.planning.simulate(plan, people, length, seed=1)[0], f"{people} x {length}")
