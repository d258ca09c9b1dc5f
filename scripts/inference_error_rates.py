"""How often cohorts of 20 simulated observers are called adaptive.

    python scripts/inference_error_rates.py kernels [COHORTS]
    python scripts/inference_error_rates.py fits [COHORTS]

The first goes by the kernels alone, and `memory` is the mean noiseless load. The second gives the
whole analysis's verdicts. With the defaults, 25 and 10 cohorts, they take 2 and 9 minutes.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit, logit

import effortful as ef
from effortful import changepoint as cp
from effortful.studies.complexity.person import Person, Settings
from effortful.studies.complexity.series import prepare
from effortful.studies.complexity.verdicts import VERDICTS, verdict

PEOPLE, TRIALS = 20, 300


def choosing(chances, rng):
    return (rng.random(len(chances)) < chances).astype(float)


def sticky(x, world, rng):
    """Copies the last bead, or half the time repeats the last choice."""
    return pd.Series(x).mask(rng.random(len(x)) < 0.5).ffill().to_numpy()


def surprised(x, world, rng):
    """A delta rule whose rate rises with the error."""
    belief, beliefs = 0.5, []
    for bead in x:
        belief += (0.1 + 0.8 * (bead - belief) ** 4) * (bead - belief)
        beliefs.append(belief)
    return choosing(expit(8 * (np.array(beliefs) - 0.5)), rng)


def filtering(gain, lapse, *kernel):
    def choose(x, world, rng):
        return choosing(lapse / 2 + (1 - lapse) * expit(gain * lfilter(*kernel, 2 * x - 1)), rng)

    return choose


def estimating(kind, *parameters):
    return lambda x, world, rng: rng.normal(kind(world, *parameters).estimate(x), 0.1)


CHOOSERS = {
    "fixed: copies, with lapses": filtering(100, 0.3, [1], [1]),
    "fixed: delta rule": filtering(4, 0.04, [0.35], [1, -0.65]),
    "fixed: window of 5": filtering(3, 0, [0.2] * 5, [1]),
    "fixed: sticky": sticky,
    "adaptive: by surprise": surprised,
    "adaptive: ideal": lambda x, world, rng: choosing(
        expit(3 * logit(0.5 + (cp.TwoState(world).predict(x) - 0.5) / (2 * world.spread))), rng
    ),
}
ESTIMATORS = {
    "fixed: delta rule": estimating(cp.DeltaRule, 0.5),
    "fixed: memoryless": estimating(cp.Memoryless),
    "adaptive: ideal": estimating(cp.Bayes),
}


def cohort(world, respond, rng):
    samples = [world.sample(TRIALS, rng).assign(participant=i) for i in range(PEOPLE)]
    trials = pd.concat(
        own.assign(response=respond(own["observation"].to_numpy(), world, rng)) for own in samples
    )
    return ef.read_inferences(trials, response_made="after")


def by_kernels(trials, rng):
    rows = []
    for series in prepare(trials).series:
        try:
            rows += Person(series, Settings(bootstrap=50), int(rng.integers(2**32))).against_floor()
        except ef.InputError:
            continue
    table = pd.DataFrame(rows).set_index("measure")
    excess = table["value"] - table["floor"]
    passes = {
        name: stats.ttest_1samp(excess[name], 0, alternative="greater").pvalue < 0.025
        for name in ("adaptivity", "reset")
    }
    memory = table.loc["load", "noiseless"].mean()
    return passes | {"either": any(passes.values()), "memory": memory}


def by_fits(trials, rng):
    found = ef.studies.complexity.analyze(
        trials,
        problem="prediction" if trials["outcome"].nunique() == 2 else "estimation",
        strategies=["memoryless", "delta_rule", "delta_mixture", "bayes"],
        settings=Settings(bootstrap=50),
        tolerances=(),
        seed=int(rng.integers(2**32)),
        progress=False,
    )
    return {word: word == verdict(found, "all")[0] for word in VERDICTS}


if __name__ == "__main__":
    judge, cohorts, reliabilities = {
        "kernels": (by_kernels, 25, (0.57, 0.86, 0.98)),
        "fits": (by_fits, 10, (0.86,)),
    }[sys.argv[1]]
    cohorts = int(sys.argv[2]) if len(sys.argv) > 2 else cohorts
    cases = [(cp.BinaryEnvironment(0.05, r), CHOOSERS) for r in reliabilities]
    cases += [(cp.Environment(0.03, 0.3), ESTIMATORS)]  # so few changes that most lags are pooled
    rng = np.random.default_rng(1)
    for world, observers in cases:
        print(world)
        for name, respond in observers.items():
            found = pd.DataFrame(judge(cohort(world, respond, rng), rng) for _ in range(cohorts))
            print(f"  {name}: {found.mean().round(2).to_dict()}", flush=True)
