"""Q-learning, against a learner written out with a dictionary."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import effortful as ef
from effortful.errors import InputError

QUICK = {"model": "choice", "method": "laplace", "seed": 1, "lapse": 0, "progress": False}
FIXED = {"positive_rate": 0.4, "negative_rate": 0.15, "forgetting": 0.05, "initial_value": 0.5}


def play(rng, feedback):
    """One simulated block, in which two of four options are offered. Some trials are missed."""
    values = dict.fromkeys("abcd", 0.5)
    for trial in range(60):
        offered = dict(zip(("left", "right"), rng.permutation(list(values)), strict=False))
        rewards = {
            side: float(rng.random() < 0.2 * ("abcd".index(o) + 1)) for side, o in offered.items()
        }
        difference = values[offered["right"]] - values[offered["left"]]
        side = "right" if rng.random() < expit(5 * difference) else "left"
        side = None if rng.random() < 0.05 else side
        yield (
            {"trial": trial + 1, "response": side, "reward": rewards.get(side), "truth": difference}
            | {f"option_{s}": offered[s] for s in offered}
            | {f"outcome_{s}": rewards[s] for s in offered}
        )
        seen = {offered[s]: rewards[s] for s in offered if feedback == "full" or s == side}
        for option, value in values.items():
            error = seen.get(option, 0.5) - value
            values[option] += error * (0.05 if option not in seen else 0.4 if error > 0 else 0.15)


def study(feedback):
    rng = np.random.default_rng(1)
    blocks = [
        pd.DataFrame(play(rng, feedback)).assign(participant=i // 2, block=i % 2) for i in range(24)
    ]
    return pd.concat(blocks, ignore_index=True)


@pytest.fixture(scope="module")
def partial():
    """With only the reward that was won."""
    return study("partial").drop(columns=["outcome_left", "outcome_right"])


@pytest.fixture(scope="module")
def fit(partial):
    return ef.fit(partial, learner="q_learning(rates=2)", **FIXED, **QUICK)


def test_partial_feedback_moves_the_chosen_option(partial, fit):
    assert_allclose(fit.signals()["value_difference"], partial["truth"], atol=1e-12)
    slope = fit.conditions().set_index("parameter").loc["preference per value_difference"]
    assert slope["lower"] < 5 < slope["upper"]


def test_full_feedback_moves_both_even_on_a_missed_trial():
    trials = study("full")
    fit = ef.fit(trials, learner="q_learning(rates=2)", **FIXED, **QUICK)
    assert_allclose(fit.signals()["value_difference"], trials["truth"], atol=1e-12)


def test_simulated_choices_are_fed_back_with_the_rewards_that_they_would_win(fit):
    predicted = fit.predict(draws=50, seed=1)
    signs = np.sign(predicted["preference"]).groupby(predicted["row"]).nunique()
    assert (signs > 1).mean() > 0.5  # replicates learn different things
    table = fit.check().learning
    assert table["observed"].between(table["lower"], table["upper"]).mean() > 0.8
    assert table.query("measure == 'mean reward'")["predicted"].iloc[-5:].mean() > 0.53


def test_hddms_layout_keeps_a_pair_of_values_for_each_split(partial):
    trials = partial.dropna(subset="response").assign(split_by=lambda t: t["trial"] % 3)
    trials = trials.drop(columns=["option_left", "option_right"]).rename(
        columns={"reward": "feedback"}
    )
    fit = ef.fit(trials, learner="q_learning", rate=0.3, initial_value=0, **QUICK)
    own = trials.groupby(["participant", "block", "split_by", "response"])["feedback"]
    before = own.transform(
        lambda r: pd.Series([0, *r]).ewm(alpha=0.3, adjust=False).mean()[:-1].values
    )
    assert_allclose(fit.signals()["prediction_error"], trials["feedback"] - before, atol=1e-12)


def test_it_reaches_other_processes_as_its_recipe(fit):
    copy = pickle.loads(pickle.dumps(fit.model.learner))  # noqa: S301
    assert copy.recipe == fit.model.learner.recipe
    assert_allclose(copy.digest(), fit.model.learner.digest())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learner": "q_learning(feedback=full)"}, "every response's reward.*outcome_left"),
        ({"learner": "q_learning(rate=0.3)"}, "no setting 'rate'.*To fix a parameter"),
        ({"learner": "q_learning(rates=3)"}, "rates must be a whole number from 1 to 2"),
        ({"learner": "q_lerning"}, "Did you mean 'q_learning'"),
        ({"learner": "q_learning(2)"}, "settings in brackets"),
        ({"preference": "prediction_error"}, "depends on the trial's response"),
        ({"preference": "1"}, "names a signal.*value_difference"),
        ({"preference": "scale(value_difference)"}, "is a signal, so 'scale"),
        ({"rate": "1 + (1 | block)"}, "by participant alone"),
        ({"initial_value": "value_sum"}, "start cannot depend on its own signals"),
    ],
)
def test_mistakes_are_explained(partial, settings, message):
    with pytest.raises(InputError, match=message):
        ef.fit(partial, **{"learner": "q_learning"} | settings, **QUICK)
