"""The HGF's log density and gradient beside pyhgf's, and the cost of each tracking learner.

Needs `pip install pyhgf==0.2.12`. Compiled code is kept, so only a first run times compiling.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from common import describe_machine, one_core, show
from pyhgf.distribution import logp
from pyhgf.model import HGF
from pyhgf.response import binary_softmax_inverse_temperature

from effortful import changepoint as cp
from effortful.fitting.regression.history import meet
from effortful.fitting.regression.preparation import prepare
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.regression.specification import specify
from effortful.fitting.sampling.posterior import Posterior
from effortful.models import named

PEOPLE, TRIALS = 48, 300


def cpu_seconds(function, budget=0.5):
    """The mean time of a call, in all threads, after one to warm up."""
    function()
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < budget:
        function()
        calls += 1
    return spent / calls


def simulated(world):
    """People who predict by a noisy delta rule."""
    rng = np.random.default_rng(0)
    x = world.sample(PEOPLE * TRIALS, rng)["observation"].to_numpy()
    belief = np.append(world.mean, cp.DeltaRule(world, 0.3).predict(x)[:-1])
    response = belief + rng.normal(0, 0.2, len(x))
    if isinstance(world, cp.BinaryEnvironment):
        response = 1 * (response > 0.5)
    person = np.repeat(np.arange(PEOPLE), TRIALS)
    return pd.DataFrame({"participant": person, "outcome": x, "response": response})


def ours(trials, model, learner, **formulas):
    """Seconds to compile and find the mode, and then for the log posterior and its gradient."""
    trials, learner = meet(trials, named(model), learner)
    prepared, _ = prepare(trials, specify(formulas, model, learner=learner))
    start = time.process_time()
    posterior = Posterior(prepared, build_priors(prepared))
    first = time.process_time() - start
    return first, cpu_seconds(lambda: posterior.log_density(posterior.centre))


def theirs(trials):
    """Seconds for the log likelihood, and its gradient in the same parameters."""
    x, y = (trials[name].to_numpy(float).reshape(PEOPLE, -1) for name in ("outcome", "response"))
    network = HGF(n_levels=3, model_type="binary", update_type="standard")
    fixed = {"input_precision": np.inf, "tonic_volatility_1": 0.0}
    for name, value in (("mean", 0.0), ("precision", 1.0), ("tonic_drift", 0.0)):
        fixed |= {f"{name}_{level}": value for level in "123"}

    def person(tonic, meta, slope, outcomes, responses):
        return logp(
            **fixed, tonic_volatility_2=tonic, tonic_volatility_3=meta, volatility_coupling_1=1.0,
            volatility_coupling_2=1.0, response_function_parameters=slope, input_data=outcomes,
            time_steps=jnp.ones(TRIALS), hgf=network, response_function_inputs=responses,
            response_function=binary_softmax_inverse_temperature,
        )  # fmt: skip

    def total(point):
        return jax.vmap(person, (0, None, 0, 0, 0))(*point, x, y).sum()

    both = jax.jit(jax.value_and_grad(total))
    point = jnp.full(PEOPLE, -2.0), -5.0, jnp.ones(PEOPLE)
    assert np.isfinite(both(point)[0])
    return cpu_seconds(lambda: jax.block_until_ready(both(point)))


if __name__ == "__main__":
    describe_machine()
    beads, numbers = simulated(cp.BinaryEnvironment(0.05, 0.8)), simulated(cp.Environment(0.1, 0.5))
    per_trial = 1e9 / (PEOPLE * TRIALS)
    with one_core():
        ours(numbers, "estimate", "evidence")  # compiles what all models share
        peer = theirs(beads)
        show("Binary HGF, log density and gradient of a trial: pyhgf", peer * per_trial, "ns")
        _, own = ours(
            beads, "choice", "hgf", lapse=0, preference="0 + belief + (0 + belief | participant)"
        )
        show("  effortful", own * per_trial, "ns", peer / own)
        for name in (*cp.STRATEGIES[2:], *cp.BASELINES, "hgf", "volatile_kalman"):
            first, own = ours(numbers, "estimate", name)
            show(
                f"{name}: {first:.1f} s to compile and find the mode; a trial",
                own * per_trial,
                "ns",
            )
