"""The network as a learner, against the stochastic network and the policies' own search."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import effortful as ef
from effortful.fitting.regression.history import meet
from effortful.learning import Learner, Task, optimal_threshold, simulate
from effortful.models import named


def runs(rule="errors", threshold=0.7, people=3, trials=60):
    """With no input noise the network's update is its mean, and its weight is its drift over A."""
    learner = Learner(1.5, 0.0, 1.0, 0.3, 0.01, rule)
    table = simulate(learner, Task(trials), threshold, people, seed=0)
    return table.rename(columns={"run": "participant", "weight": "true"}).assign(coherence="15%")


def signals(trials, learner="network(input_noise=0)", threshold=0.7):
    known = {"weight": 0.3, "learning_rate": 0.01, "t0": 0.3, "t0_range": 0, "threshold": threshold}
    fit = ef.fit(trials, learner=learner, **known, method="laplace", draws=10, seed=1)
    return fit.signals(draws=1)


@pytest.mark.parametrize(("rule", "threshold"), [("errors", 0.7), ("hinge", 0.7), ("hinge", 1.4)])
def test_its_skill_is_the_networks_own(rule, threshold):
    trials = runs(rule, threshold)
    found = signals(trials, f"network(rule={rule}, input_noise=0)", threshold)
    assert_allclose(found["skill"], 1.5 * trials["true"], rtol=1e-6)


def test_a_block_of_noise_is_met_with_the_last_signal_and_its_own_points():
    first = runs().assign(block=1, reward=0, penalty=0)
    second = runs(trials=40).assign(block=2, coherence="0%", reward=10, penalty=5)
    first.loc[first["trial"] == 20, ["rt", "response"]] = np.nan
    found = signals(pd.concat([first, second])).query("participant == '0'")
    one, two = (found[found["block"] == block].set_index("trial") for block in (1, 2))
    assert one.loc[21, "skill"] == one.loc[20, "skill"]  # no response, so no feedback
    assert (two["skill"] == 0).all()
    assert list(two.loc[[1, 40], "elapsed"]) == [0, 1]
    for row, weight, left, penalty in (
        (one.loc[1], 0.3, 60, 0.3),
        (one.loc[41], one.loc[41, "skill"] / 1.5, 20, 0.3),
        (two.loc[1], 0.3, 40, 0.5),
    ):
        learner, task = Learner(1.5, 0.0, 1.0, weight, 0.01), Task(left, error_penalty=penalty)
        expected = optimal_threshold(learner, task, [0, 1])
        assert_allclose(row[["greedy", "evcl"]].astype(float), expected, rtol=0.005)


def met(trials, learner="network", model="diffusion"):
    return meet(trials, named(model), learner)[1]


def test_settings_come_from_the_trials():
    assert met(runs().assign(coherence=0.15)).recipe[1]["unit_coherence"] == 0.1
    both = pd.concat([runs().assign(block="a"), runs().assign(block="b", coherence="0")])
    assert "C(`block`)" in met(both).formulas(named("diffusion"), 2)["threshold"]


@pytest.mark.parametrize(
    ("message", "attempt"),
    [
        ("cannot drive the", lambda t: met(t, model="choice")),
        (
            "detection task",
            lambda t: met(t.assign(block=np.where(t["trial"] < 9, "baseline", "1"))),
        ),
        ("0 on every trial", lambda t: met(t.assign(coherence=0))),
        (
            "trial 7. gives the network no signal",
            lambda t: met(t.assign(signal=t["trial"].where(t["trial"] != 7))),
        ),
        ("takes 60 values", lambda t: met(t.assign(reward=t["trial"], penalty=1))),
        ("at least 0", lambda t: met(t.assign(reward=1, penalty=-1))),
        ("rule cannot be", lambda t: met(t, "network(rule=delta)")),
        ("rsi must be", lambda t: met(t, "network(rsi=soon)")),
        ("must be a number", lambda t: met(t, "network(error_penalty=high)")),
        (
            "needs accuracy",
            lambda t: met(
                ef.read_trials(t.replace({"response": {0: "left", 1: "right"}}), upper="right")
            ),
        ),
    ],
)
def test_what_it_cannot_use_is_explained(message, attempt):
    with pytest.raises(ef.InputError, match=message):
        attempt(runs())
