"""The kernel bootstrap beside SciPy, and whole analyses of change-point studies."""

import sys
import time

import numpy as np
from common import describe_machine, one_core, show
from scipy.optimize import lsq_linear, nnls
from threadpoolctl import threadpool_limits

import effortful as ef
from effortful.studies import complexity as study
from effortful.studies.complexity.kernels import Regression
from effortful.studies.complexity.series import prepare

SAMPLES = 200


def by_nnls(matrix, target):
    return nnls(matrix, target)[0]


def by_bvls(matrix, target):
    return lsq_linear(matrix, target, (0, np.inf), method="bvls").x


def with_scipy(regression, solver, samples=SAMPLES):
    """The same exact problem as non-negative least squares, with only the rows that were drawn."""
    rng = np.random.default_rng(0)
    for rows in regression.rows:
        misses = regression.design[rows] - regression.responses[rows, None]
        matrix = np.vstack([np.ones(misses.shape[1]), misses])
        counts = rng.multinomial(len(rows), np.full(len(rows), 1 / len(rows)), samples)
        roots = np.sqrt(np.column_stack([np.ones(samples), counts]))
        target = np.eye(1, len(matrix))[0]
        for root in roots:
            drawn = np.flatnonzero(root)
            u = solver(matrix[drawn] * root[drawn, None], target[: len(drawn)])
            u /= u.sum()


def ours(regression):
    kernels = regression.kernels(regression.responses[None])[:, 0]
    regression.bootstrap(kernels, SAMPLES, np.random.default_rng(0))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def regressions(trials):
    for series in prepare(ef.read_inferences(trials)).series:
        try:
            yield Regression.of(series, 15)
        except ef.InputError:
            continue


if __name__ == "__main__":
    describe_machine()
    trials = study.simulate(seed=7)[0]
    everyone = list(regressions(trials))
    study.analyze(trials[:1080], strategies=())  # compiles
    with one_core(), threadpool_limits(1):
        fast = sum(timed(ours, one) for one in everyone)
        slow = sum(timed(with_scipy, one, by_nnls) for one in everyone)
        other = sum(timed(with_scipy, one, by_bvls, 2) for one in everyone) * SAMPLES / 2
    show("Bootstrap of 169 x 3, one core: SciPy's nnls", slow, "s")
    show("  SciPy's lsq_linear, from 1% of the samples", other, "s")
    show("  effortful", fast, "s", slow / fast)
    show("Kernels, floors, theory and robustness", timed(study.analyze, trials, strategies=()), "s")
    show("The same with strategy fits", timed(study.analyze, trials), "s")
    for folder in sys.argv[1:]:  # a study whose responses come before each outcome
        show(
            f"Whole analysis of {folder}", timed(study.analyze, folder, response_made="before"), "s"
        )
