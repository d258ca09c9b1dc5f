import json

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import effortful as ef
from effortful.learning import Learner, Task, optimal_threshold, trajectory
from effortful.studies.learning import Cohort, Group, simulate


def test_each_group_has_its_own_task():
    groups = [Group(10, 3), Group(10, 2, trials=60, rule="hinge", reward=4, error_penalty=3)]
    plain = {"carry_over": 0, "threshold_noise": 0, "habit": (0.8, 0), "habit_change": (1, 0)}
    trials, truth = simulate(
        Cohort(groups=groups, trials=90, input_noise=0, dynamics="mean", **plain), seed=0
    )
    lengths = trials.query("block != 'baseline'").groupby(["group", "block"])["trial"].max()
    assert list(lengths) == [90, 90, 60, 60]
    assert list(trials.groupby("group")["penalty"].first()) == [0.3, 3]
    for person in truth.itertuples():
        rule, length, penalty = ("errors", 90, 0.3) if person.group == 1 else ("hinge", 60, 0.75)
        learner = Learner(1, 0, 1, person.weight, person.learning_rate, rule)
        task = Task(length, t0=person.t0, error_penalty=penalty)
        drift = trajectory(learner, task, 0.8)["drift"].to_numpy()
        assert_allclose(person.change_in_drift, drift[-1] - drift[0])
        assert_allclose(person.block2_threshold, optimal_threshold(learner, task))


def test_the_commands_set_groups_as_python_does(run, tmp_path):
    given = ["--group", "coherence=8%,reward=2", "--group", "coherence=20,trials=40,rule=hinge"]
    given += ["--penalty", 0, "--trials", 50, "--people", 6, "--seed", 1]
    assert run("simulate", "learning", *given, "--out", tmp_path / "one")[0] == 0
    groups = [Group(8, 6, reward=2), Group(20, 6, trials=40, rule="hinge")]
    expected, _ = simulate(Cohort(groups=groups, trials=50, error_penalty=0), seed=1)
    assert_allclose(pd.read_csv(tmp_path / "one/simulated_trials.csv")["rt"], expected["rt"], 1e-5)

    given += ["--replicates", 2, "--workers", 1]
    status, printed = run("power", "learning", *given, "--out", tmp_path / "many")
    assert status == 0, printed
    cohort = json.loads((tmp_path / "many/run.json").read_text())["cohort"]
    assert cohort["error_penalty"] == 0
    assert cohort["groups"][1] == {"coherence": 20, "trials": 40, "rule": "hinge"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate learning --group trials=50", "needs a coherence"),
        ("simulate learning --group coherence=5,penality=1", "Did you mean 'penalty'"),
        ("simulate learning --group coherence=5,trials=1.5", "whole number"),
        ("simulate learning --coherences 5,high", "must be a number"),
        ("simulate learning --coherences 5 --group coherence=5", "not both"),
        ("simulate learning --reward 0", "reward must be"),
        ("power learning --people 9 --group coherence=5,people=3", "size of every group"),
        ("power complexity --people 9 --penalty 0", "--penalty describes the learning study"),
    ],
)
def test_bad_groups_are_explained(run, tmp_path, arguments, message):
    status, printed = run(*arguments.split(), "--out", tmp_path / "out")
    assert status == 2
    assert message in printed


def test_groups_are_counts_or_records():
    with pytest.raises(ef.InputError, match=r"\{5: 20, 15: 20\}"):
        Cohort(groups=[5, 10])
