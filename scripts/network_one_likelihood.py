"""Both blocks of a simulated EVCL cohort as one likelihood, whose true foresight is 0.5.

    python scripts/network_one_likelihood.py

It takes about a minute of one core. Each person's Block 2 threshold is correlated with their
Block 1 thresholds, which allows for carry-over.
"""

import numpy as np

import effortful as ef
from effortful.studies.learning import Cohort, simulate

HABIT = "1 + before_end + second"

trials, _ = simulate(Cohort(groups={5: 15, 10: 15, 15: 15}), seed=1)
trials = trials.query("block == '1' or (block == '2' and trial <= 25)").assign(
    trials_left=lambda t: 201 - t["trial"],
    second=lambda t: 1.0 * (t["block"] == "2"),
    before_end=lambda t: (1 - t["second"]) * (200 - t["trial"]) / 199,
)
fit = ef.fit(
    trials,
    learner="network",
    threshold=f"{HABIT} + second:greedy + second:I(evcl - greedy) + ({HABIT} | participant)",
    links={"threshold": "identity"},
    collapse="1 + offset(-30 * second)",  # none in Block 2
    t0_range=0,
    rt_range=(0, np.inf),
    chains=2,
    draws=500,
    tune=200,
    target_accept=0.9,
    seed=1,
)
print(fit.summary().query("parameter == 'threshold'").round(3).to_string(index=False))
