"""The full diffusion model and the LBA, beside the same models in Stan.

    python benchmarks/against_stan.py [diffusion] [forstmann.csv]

It needs cmdstanpy, and CmdStan from conda-forge. The file is the speed-instruction data of
Forstmann et al. (2008), as in EMC2; without it, only the diffusion model is run. Stan is so slow
that both use small data sets and short chains.

Stan starts at one of our draws with our posterior's variances as its metric, so it needs to tune
only its step size. Neither that nor compiling is counted. Our time is the whole of ef.fit.
"""

import logging
import resource
import shutil
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import cmdstanpy
import numpy as np
from arviz_stats.base import array_stats
from common import describe_machine, one_core, show

import effortful as ef
from effortful.fitting.regression.priors import build_priors

WINDOW = 5.0
TOLERANCE = 0.1  # of wiener_lpdf's quadrature. Its default, 1e-4, takes 13 times as long.
FOLDER = tempfile.TemporaryDirectory()
SHARED = {"correlations": "none", "cores": 1}
UNTRIMMED = {"lapse_window": WINDOW, "rt_range": (0, np.inf)}


def ours(label, trials, seeds, **model):
    """The last fit, and the effective draws a second over them all."""
    ef.fit(trials, **model, **SHARED, draws=10, tune=10, progress=False)  # which compiles
    elapsed, least = 0.0, 0.0
    for seed in range(1, seeds + 1):
        start = time.process_time()
        fit = ef.fit(trials, **model, **SHARED, seed=seed, progress=False)
        used, own = time.process_time() - start, fit.summary()["ess_bulk"].min()
        show(
            f"{label}, seed {seed}: {fit.verdict.status} ({own:.0f} in {used:.1f} s)",
            own / used,
            "ESS/s",
        )
        elapsed, least = elapsed + used, least + own
    show("  effortful", least / elapsed, "ESS/s")
    return fit, least / elapsed


def stan_draws(fit):
    """Our draws as Stan's parameters: beta, spread and own."""
    flat = fit.posterior.stack(sample=("chain", "draw")).transpose("sample", ...)
    beta = np.hstack([flat[name] for name in fit.model.regressions])
    varying = fit.model.people.parameters
    spread = np.hstack([flat[f"{name}_spread"] for name in varying])
    own = np.concatenate([flat[f"{name}_participant"] for name in varying], axis=2).mT
    return beta, spread, own + beta[:, : own.shape[1], None]


@cache
def compiled(program):
    shutil.copytree(Path(__file__).with_name("stan"), FOLDER.name, dirs_exist_ok=True)
    return cmdstanpy.CmdStanModel(
        stan_file=f"{FOLDER.name}/{program}.stan",
        stanc_options={"O1": True},
        cpp_options={"STAN_NO_RANGE_CHECKS": True, "STAN_CPP_OPTIMS": True},
    )


def stan(program, fit, data, draws, rate):
    """``data`` is what the program needs beside the sizes, the people and the priors."""
    priors, (beta, spread, own) = build_priors(fit.model), stan_draws(fit)
    people, person = priors.populations["participant"], fit.model.people.codes + 1
    data = data | {"N": len(person), "P": own.shape[2], "C": beta.shape[1], "V": own.shape[1]}
    data |= {"prior_mean": priors.mean, "spread_scale": people.scale * np.diag(people.basis)}
    data |= {"prior_factor": np.linalg.cholesky(priors.factor @ priors.factor.T), "person": person}
    metric = np.hstack([beta, np.log(spread), own.reshape(len(own), -1)]).var(axis=0)

    model, before = compiled(program), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    result = model.sample(
        data, chains=1, iter_warmup=19, iter_sampling=draws, step_size=0.3, inv_metric=metric,
        inits={"beta": beta[0], "spread": spread[0], "own": own[0]}, save_warmup=True,
        seed=1, show_progress=False,
    )  # fmt: skip
    used = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    steps = result.draws(inc_warmup=True)[:, 0, result.column_names.index("n_leapfrog__")]
    group = np.hstack([result.stan_variable("beta"), result.stan_variable("spread")])
    elapsed, least = (
        used * steps[-draws:].sum() / steps.sum(),
        array_stats.ess(group.T[:, None]).min(),
    )
    label = f"  Stan ({least:.0f} in {elapsed:.0f} s; {result.divergences[0]} of {draws} diverged)"
    show(label, least / elapsed, "ESS/s", rate * elapsed / least)
    show(
        f"  Stan's gradient, of {steps[-draws:].mean():.0f} a draw", 1e3 * used / steps.sum(), "ms"
    )
    same = np.hstack([beta, spread])
    gaps = (group.mean(axis=0) - same.mean(axis=0)) / same.std(axis=0)
    show("  Largest difference of means", np.abs(gaps).max(), "SDs")


def timed(fit, condition, correct):
    data = {"rt": fit.model.data["rt"], "condition": condition, "correct": correct.astype(int)}
    return data | {"guess": 0.5 / WINDOW, "tolerance": TOLERANCE}


def diffusion(people=6, trials=60):
    rng, person = np.random.default_rng(1), np.repeat(np.arange(people), trials)
    simulated = ef.diffusion.simulate(
        len(person),
        drift=rng.normal(1.5, 0.5, people)[person],
        threshold=rng.lognormal(-0.2, 0.2, people)[person],
        t0=rng.lognormal(-1, 0.15, people)[person],
        drift_sd=0.8, t0_range=0.15, bias_range=0.4, seed=rng,
    ).assign(participant=person)  # fmt: skip
    label = f"Full diffusion, {people} x {trials} simulated"
    fit, rate = ours(label, simulated, 3, drift_sd="1", bias_range="1", **UNTRIMMED)
    stan(
        "diffusion",
        fit,
        timed(fit, np.ones(len(person), int), fit.model.data["response"]),
        90,
        rate,
    )


def lba(path, people=8, trials=300):
    read = ef.read_trials(path, {"key": "R", "answer": "S"}, kind="options")
    first = read["participant"].isin(read["participant"].unique()[:people])
    read, threshold = read[first & (read["trial"] <= trials)], "E + (E | participant)"
    fit, rate = ours(
        f"LBA, {people} x {trials}", read, 3, model="lba", threshold=threshold, **UNTRIMMED
    )
    data = fit.model.data
    correct = data["response"] == data["(answer)"]
    stan("lba", fit, timed(fit, data["E"].cat.codes + 1, correct), 1000, rate)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    describe_machine()
    with one_core():
        for argument in sys.argv[1:] or ["diffusion"]:
            diffusion() if argument == "diffusion" else lba(argument)
