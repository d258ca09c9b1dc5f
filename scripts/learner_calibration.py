"""Calibration of two learners.

    python scripts/learner_calibration.py [REPLICATES] [METHOD] [STUDY...]

All data are simulated. Calibration is on 6 people x 100 trials, with 400 draws in a chain.
"""

import sys

import effortful as ef
from effortful.changepoint import BinaryEnvironment
from effortful.planning import Bandit, calibrate, plan

JOBS = ef.Jobs(progress=True)
BEADS = {
    "model": "choice",
    "learner": "two_state",
    "world": BinaryEnvironment(0.1, 0.85),
    "reliability": 0.85,
}
#: People who follow their belief. Under the default priors many do not, and hide their volatility.
ATTENTIVE = {
    "preference": {
        "Intercept": "normal(0, 0.5)",
        "belief": "normal(1.5, 0.4)",
        "sd(Intercept)": "halfnormal(0.5)",
        "sd(belief)": "halfnormal(0.4)",
    },
    "volatility": {"Intercept": "normal(-2, 0.6)", "sd(Intercept)": "halfnormal(0.5)"},
}
STUDIES = {
    "two_state": BEADS | {"priors": ATTENTIVE},
    "two_state_default_priors": BEADS,
    "rl_ddm": {"learner": "q_learning", "world": Bandit([0.3, 0.7]), "blocks": 2, "t0_range": 0},
}


def main(replicates="100", method="nuts", *names):
    for name in names or STUDIES:
        study = plan(**STUDIES[name])
        settings = {"replicates": int(replicates), "method": method, "jobs": JOBS}
        result = calibrate(study, 6, 100, draws=400 if method == "nuts" else None, **settings)
        print(f"\n{name}, by {method}: passed = {result.passed}\n{result}")
        print(result.replicates["note"].str[:60].value_counts().to_string(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
