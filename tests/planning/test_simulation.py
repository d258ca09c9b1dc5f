"""Simulated files, which fit must read as they are."""

import shlex

import numpy as np
import pandas as pd
import pytest

import effortful as ef
from effortful.fitting.regression.history import meet
from effortful.fitting.regression.preparation import prepare
from effortful.planning import Bandit, plan, simulate
from effortful.planning.plans import answered

WITHIN = {"within": {"cue": ["a", "b"]}}
SEQUENCE = pd.DataFrame(
    {
        "trial": np.arange(40) + 1,
        "run": np.repeat(["x", "y"], 20),
        "reward_left": np.random.default_rng(1).integers(2, size=40),
        "reward_right": np.random.default_rng(2).integers(2, size=40),
    }
)
PLANS = {
    "timeouts": {"drift": "cue", "deadline": 1.0, **WITHIN},
    "go/no-go": {"model": "go_nogo", "deadline": 1.0},
    "a race": {"model": "lba", "options": 3},
    "items": {"model": "estimate", "mean": "1 + (1 | item)", "items": 5},
    "beads": {
        "model": "choice",
        "learner": "two_state",
        "world": ef.changepoint.BinaryEnvironment(0.1, 0.8),
        "blocks": 2,
    },
    "a bandit": {"learner": "q_learning", "world": Bandit([0.2, 0.8]), "blocks": 3},
    "a file, twice through": {"model": "choice", "learner": "q_learning", "design": SEQUENCE},
}


@pytest.mark.parametrize("name", PLANS)
def test_a_file_gives_the_trials_that_were_simulated(name, tmp_path):
    study = plan(**PLANS[name])
    asked, path = study.specification, tmp_path / "simulated.csv"
    simulate(study, 4, 60, seed=1).trials.to_csv(path, index=False)
    truth = study.truth(study.model(4, 60), vary=False)
    made, _ = study.simulate(4, 60, truth, np.random.default_rng(1))
    read, record = prepare(path, asked)
    assert not record.left_out
    assert read.specification.options == asked.options
    columns = ["rt", "response", *made.predictors, *made.data.filter(["(answer)", "(item)"])]
    pd.testing.assert_frame_equal(read.data[columns], made.data[columns], check_dtype=False)
    if asked.learner:
        assert np.array_equal(*(m.history["(block)"].diff() != 0 for m in (read, made)))
        signals = read.data.columns.intersection(list(asked.signals))
        pd.testing.assert_frame_equal(
            read.data[signals], study.model_of(_rows(study, made)).data[signals]
        )
        found = meet(path, asked.model, PLANS[name]["learner"])[1].recipe[1]
        assert found.get("feedback") == asked.learner.recipe[1].get("feedback")


def _rows(study, model):
    return answered(study.rows(4, 60, np.random.default_rng(1)), model)


def test_the_command_says_how_to_fit_its_file(run, tmp_path):
    worlds = [
        f"--world=name={n} volatility={h}, reliability=0.85" for n, h in (("s", 0.05), ("v", 0.3))
    ]
    model = [
        "--model=choice",
        "--learner=two_state",
        "--formula=volatility ~ world + (1 | participant)",
    ]
    sizes = ["--people=12", "--trials=300", "--seed=1", "--truth=volatility:world[v]=2"]
    status, printed = run("simulate", "design", *worlds, *model, *sizes, "--out", tmp_path / "a")
    assert status == 0, printed
    command = shlex.split(printed.splitlines()[-1])
    status, printed = run(*command[1:-1], tmp_path / "fit", "--method=laplace", "--seed=1")
    assert status == 0, printed
    truth = pd.read_csv(tmp_path / "a" / "simulated_truth.csv").query("level == 'group'")
    both = truth.merge(pd.read_csv(tmp_path / "fit" / "summary.csv"), on=["parameter", "term"])
    assert len(both) == len(truth) == 9
    assert both.loc[both["source"] == "stated", "true"].tolist() == [2]
    assert ((both["mean"] - both["true"]).abs() < 3.5 * both["sd"]).all()


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ("volatility=0.1", "A world has"),
        ("jars", "NAME=VALUE"),
        ("chances=a,b", "must be a number"),
    ],
)
def test_a_bad_world_is_explained(run, tmp_path, world, message):
    status, printed = run("simulate", "design", "--world", world, "--out", tmp_path / "out")
    assert (status, message in printed) == (2, True)
