"""Every public function at a small, the usual and ten times the usual size.

Each area runs in a fresh process with nothing compiled, so a function's first call shows what it
adds to a cold start. Name areas on the command line to run only those.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from common import PROCESS, describe_machine, people

import effortful as ef

SCALES = (0.1, 1, 10)
MODELS = {
    "defaults": {},
    "a deadline": {"deadline": 2.0, "drift": "trial + (trial | participant)"},
    "bias": {"bias": "1 + (1 | participant)"},
    "drift_sd": {"drift_sd": "1"},
    "correlated effects": {"drift": "cue + (cue | participant)", "correlations": "all"},
    "a 12-level factor": {
        "drift": "level + (1 | participant)",
        "threshold": "level + (1 | participant)",
    },
    "6 levels by person": {"drift": "0 + half + (0 + half | participant)"},
}


def diffusion(scale, _):
    n = round(1e6 * scale)
    trials = yield "simulate, a million", partial(ef.diffusion.simulate, n, **PROCESS, seed=1)
    rt, response = trials["rt"], trials["response"]
    yield "logpdf", partial(ef.diffusion.logpdf, rt, response, **PROCESS)
    yield "logpdf_gradient", partial(ef.diffusion.logpdf_gradient, rt, response, **PROCESS)
    yield "logsf", partial(ef.diffusion.logsf, rt, **PROCESS)
    grid = PROCESS | {"drift": np.linspace(-2, 2, n // 100)}
    yield "error_rate, 10,000", partial(ef.diffusion.error_rate, **grid)
    yield "mean_decision_time", partial(ef.diffusion.mean_decision_time, **grid)


def reading(scale, folder):
    trials = people(scale)
    for suffix, write in (("csv", "to_csv"), ("parquet", "to_parquet"), ("xlsx", "to_excel")):
        getattr(trials, write)(folder / f"trials.{suffix}", index=False)
        yield (
            f"read_trials, 40 x 250, .{suffix}",
            partial(ef.read_trials, folder / f"trials.{suffix}"),
        )


def laplace(scale, folder):
    for name, model in MODELS.items():
        fit = yield (
            f"fit, 40 x 250, {name}",
            partial(ef.fit, people(scale), **model, method="laplace"),
        )
    yield "write_report", partial(ef.write_report, fit, folder / "report.html")


def nuts(scale, folder):
    for name, model in reversed(MODELS.items()):
        if scale <= 1 or not model:
            fit = yield f"fit, 40 x 250, {name}", partial(ef.fit, people(scale), **model, seed=1)
    yield "Fit.save", partial(fit.save, folder / "fit.nc")
    fit = yield "load", partial(ef.load, folder / "fit.nc")
    for method in ("summary", "participants", "contrasts", "predict", "check", "loo"):
        yield f"Fit.{method}", getattr(fit, method)
    yield "write_report", partial(ef.write_report, fit, folder / "report.html")


def learning(scale, _):
    model, task = ef.learning, ef.learning.Task(trials=round(300 * scale))
    learner = model.Learner(weight=0.5, learning_rate=0.002)
    yield "trajectory, 300 trials", partial(model.trajectory, learner, task, threshold=0.7)
    yield "simulate, 100 runs", partial(model.simulate, learner, task, threshold=0.7, runs=100)
    for policy in ("optimal_threshold", "greedy_thresholds", "sophisticated_thresholds"):
        yield policy, partial(getattr(model, policy), learner, task)
    yield "bellman_thresholds", partial(model.bellman_thresholds, learner, task)
    yield "compare_policies", partial(model.compare_policies, learner, task)


def changepoint(scale, _):
    model, world = ef.changepoint, ef.changepoint.Environment(0.05, 1.5)
    x = (yield "sample, a million", partial(world.sample, round(1e6 * scale)))["observation"]
    yield "compare", partial(model.compare, world, steps=round(400_000 * scale))
    for name in (*model.STRATEGIES[3:], *model.BASELINES):
        yield f"{name}.estimate", partial(model.best(name, world).estimate, x)
    noises = np.linspace(0.3, 3, round(10 * scale))
    yield "strategy_map, 3 x 10", partial(model.strategy_map, [0.07, 0.3, 0.6], noises)


def studies(scale, _):
    dots, cards, count = ef.studies.learning, ef.studies.complexity, max(round(20 * scale), 5)
    cohort = dots.Cohort(groups=dict.fromkeys((5, 10, 15), count))
    trials, _ = yield "learning.simulate, 60 people", partial(dots.simulate, cohort, seed=1)
    yield "learning.analyze, Laplace", partial(dots.analyze, trials, method="laplace")
    trials, _ = yield "complexity.simulate, 40 people", partial(cards.simulate, count, seed=1)
    yield "complexity.analyze", partial(cards.analyze, trials)


AREAS = {f.__name__: f for f in (diffusion, reading, laplace, nuts, learning, changepoint, studies)}


def measure(area, folder):
    """An area yields a label and a call, and is sent back the call's result."""
    times = {}
    for column, scale in enumerate((SCALES[0], *SCALES)):
        steps, result = AREAS[area](scale, folder), None
        while True:
            try:
                label, call = steps.send(result)
            except StopIteration:
                break
            start = time.perf_counter()
            result = call()
            times.setdefault(label, [""] * 4)[column] = f"{time.perf_counter() - start:.3g}"
    for label, row in times.items():
        print(f"{area + ': ' + label:<52}" + "".join(f"{cell:>10}" for cell in row), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ef.ConvergenceWarning)
    if sys.argv[1:2] == ["--here"]:
        measure(sys.argv[2], Path(sys.argv[3]))
        sys.exit()
    describe_machine()
    print(f"{'seconds':<52}{'first':>10}{'tenth':>10}{'usual':>10}{'ten times':>10}", flush=True)
    for area in sys.argv[1:] or AREAS:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, __file__, "--here", area, scratch]
            subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": scratch}, check=True)
