"""The two-state observer and the RL-DDM, beside the same models in Stan.

    python benchmarks/learners_against_stan.py beads.csv fontanesi.csv

The files are the beads data of Tavoni et al. (2022) and the bandit data of Fontanesi et al. (2019),
as in rlssm. Either can be left out. ``against_stan.py`` has the method, and what it needs.
"""

import logging
import sys
import warnings

import numpy as np
from against_stan import UNTRIMMED, WINDOW, ours, stan
from common import describe_machine, one_core

import effortful as ef
from effortful.fitting.regression.history import BLOCK, TRIAL, input_column


def two_state(path):
    columns, keep = {"outcome": "bead", "response": "prediction"}, {"condition": "H05P86"}
    trials = ef.read_trials(path, columns, keep=keep, kind="untimed options")
    model = {"model": "choice", "learner": "two_state", "reliability": 0.86, "lapse": 0}
    model["preference"] = "0 + belief + (0 + belief | participant)"
    fit, rate = ours("Two-state observer, 53 x 300", trials, 2, **model)
    history = fit.model.history.sort_values([TRIAL, "participant"])
    data = {"condition": history[input_column("outcome")] + 1, "correct": history["response"]}
    data = {name: own.astype(int) for name, own in data.items()}
    unused = {"rt": np.zeros(len(history)), "guess": 0, "tolerance": 0}
    stan("two_state", fit, data | unused, 2000, rate)


def rl_ddm(path):
    columns = {"option_0": "inc_option", "option_1": "cor_option"}
    trials = ef.read_trials(path, columns | {"outcome_0": "f_inc", "outcome_1": "f_cor"})
    model = {"learner": "q_learning", "t0_range": 0, "initial_value": 27.5} | UNTRIMMED
    fit, rate = ours("RL-DDM, 27 x 240", trials, 2, **model)
    history = fit.model.history
    option, reward = (
        history[[input_column(f"{name}_{side}") for side in (0, 1)]].to_numpy()
        for name in ("option", "outcome")
    )
    data = {"first": history[BLOCK].diff() != 0, "correct": history["response"]}
    data = {name: own.astype(int) for name, own in (data | {"option": option + 1}).items()}
    data |= {"reward": reward, "rt": history["rt"], "guess": 0.5 / WINDOW}
    stan("rl_ddm", fit, data, 600, rate)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    describe_machine()
    with one_core():
        for argument in sys.argv[1:]:
            (two_state if "bead" in argument else rl_ddm)(argument)
