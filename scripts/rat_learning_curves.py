"""The learning network against a straight line and an exponential curve, on rats' early trials.

    python scripts/rat_learning_curves.py first_and_last_1000.csv new_learnable_stimuli.csv

The data are from Masís, Chapman, Rhee, Cox & Saxe (2023), at jmasis/strategiclearning_and_lddm on
GitHub. Phase 0 is a rat's first trials with a pair of stimuli. The files do not say how many trials
lie between that and phase 1, so a learner cannot be taken across the gap.
"""

import sys

import effortful as ef


def approach(skill, asymptote, rate):
    return skill + rate * (asymptote - skill), {"skill": skill}


EXPONENTIAL = ef.LearningModel(
    "exponential",
    {
        "first": ef.Parameter((-0.5, 0.5)),
        "asymptote": ef.Parameter((0.0, 1.5)),
        "rate": ef.Parameter((0.0002, 0.005), "logit"),
    },
    approach,
    start=lambda first: first,
)
LINE = "1 + progress + (1 + progress || participant)"
MODELS = {
    # Rats can start below chance, which a log link would forbid.
    "network": {"learner": "network", "links": {"weight": "identity"}},
    "line": {"drift": LINE},
    "exponential": {"learner": EXPONENTIAL, "drift": "0 + offset(skill)"},
    "no learning": {},
}
SHARED = {"threshold": LINE, "t0_range": 0, "rt_range": (0, float("inf")), "method": "laplace"}


def compared(path):
    trials = ef.read_trials(path, keep={"phase": 0})
    trials["progress"] = trials.groupby("participant")["trial"].rank(pct=True)
    fits = {name: ef.fit(trials, **own, **SHARED, seed=1) for name, own in MODELS.items()}
    for name, fit in fits.items():
        print(f"\n{path}, {name}: {fit.verdict.status}\n{fit.conditions().round(5).to_string()}")
    return ef.compare(fits, by="participant")


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print(compared(path))
