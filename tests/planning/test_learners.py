"""Plans with a learner: their worlds, sequences, settings and typical values."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import effortful as ef
from effortful.changepoint import BinaryEnvironment, Environment
from effortful.planning import Bandit, calibrate, plan, power, recover, simulate

ONE = ef.Jobs(1)
JARS = BinaryEnvironment(0.1, 0.85)
BEADS = {"model": "choice", "learner": "two_state"}
BANDIT = {"model": "choice", "learner": "q_learning"}
OUTCOME = "(learner's outcome)"


def delta(state, outcome, rate):
    return state + rate * (outcome - state), {"belief": state}


OWN = ef.LearningModel("delta", {"rate": ef.Parameter((0.2, 0.6), "logit")}, delta, start=50.0)


def typical(study, people=4, trials=200, vary=False):
    return study.truth(study.model(people, trials), vary=vary).set_index(["parameter", "term"])


@pytest.fixture(scope="module")
def pilot():
    """Blocks of 30 and 10 named beads, in shuffled rows. Every seventh trial has no response."""
    trials = simulate(plan(**BEADS, world=JARS), 6, 40, seed=1).trials
    trials = trials[["participant", "trial", "outcome", "response"]].assign(
        block=np.where(trials["trial"] > 30, 2, 1),
        outcome=trials["outcome"].map({0: "blue", 1: "red"}),
        response=trials["response"].map({"0": "blue", "1": "red"}).mask(trials["trial"] % 7 == 0),
        cue=np.where(trials["trial"] % 2, "b", "a"),
    )
    shuffled = trials.sample(frac=1, random_state=1)
    return trials, ef.fit(shuffled, **BEADS, lapse="cue + (0 | participant)", method="laplace")


@pytest.mark.parametrize("source", ["pilot", "file"])
@pytest.mark.parametrize(
    ("size", "numbers", "lengths"),
    [
        (40, [*range(1, 41)], [30, 10]),
        (20, [*range(1, 16), *range(31, 36)], [15, 5]),
        (48, [*range(1, 41), *range(1, 7), 31, 32], [30, 10, 6, 2]),
    ],
)
def test_order_blocks_and_unscored_trials_survive(pilot, source, size, numbers, lengths):
    trials, fit = pilot
    design = trials.assign(cue=trials["cue"].mask(trials["response"].isna()))[::-1]
    study = plan(fit) if source == "pilot" else plan(**BEADS, design=design, lapse="cue")
    model, _ = study.simulate(12, size, None, np.random.default_rng(1))
    beads = (trials["outcome"] == "red").to_numpy().reshape(6, 40)[:, np.subtract(numbers, 1)]
    assert_array_equal(model.history[OUTCOME], beads.repeat(2, axis=0).ravel())
    assert model.history.groupby("(block)").size().tolist() == lengths * 12
    scored = np.tile(np.mod(numbers, 7) > 0, 12)
    assert_array_equal(model.steps, np.flatnonzero(scored))
    assert_array_equal(model.history["response"].notna(), scored)


def test_a_pilots_estimates_carry_over_only_with_its_learner(pilot):
    assert set(typical(plan(pilot[1], learner="two_state"))["source"]) == {"pilot"}
    elsewhere = plan(pilot[1], world=JARS, within={"cue": ["a", "b"]})
    assert set(typical(elsewhere)["source"]) == {"pilot"}
    without = typical(plan(pilot[1], learner="none"))["source"]
    assert set(without["lapse"]) == {"pilot"}
    assert without["preference"].to_dict() == {"Intercept": "typical", "sd(Intercept)": "typical"}


def test_worlds_are_counterbalanced_and_give_their_own_outcomes():
    worlds = {"stable": BinaryEnvironment(0.02, 0.9), "volatile": BinaryEnvironment(0.3, 0.7)}
    study = plan(**BEADS, world=worlds, between={"group": ["a", "b"]}, volatility="world + group")
    rows = study.rows(40, 1000)
    assert rows.query("trial == 1").groupby(["group", "block", "world"]).size().tolist() == [10] * 8
    later = rows.query("trial > 1")
    right = (later["outcome"] == (later["source"] > 0.5)).groupby(later["world_reliability"])
    assert right.mean().to_dict() == pytest.approx({0.7: 0.7, 0.9: 0.9}, abs=0.012)
    changes = later.groupby("world_volatility")["change"].mean()
    assert changes.to_dict() == pytest.approx({0.02: 0.02, 0.3: 0.3}, abs=0.012)
    assert "world[volatile]" in study.model(4, 20).regressions["volatility"].fixed.labels


@pytest.mark.parametrize("bandit", [Bandit([0.2, 0.7]), Bandit(means=[40, 50, 70], sd=[1, 5, 9])])
def test_a_bandits_rewards_have_its_moments(bandit):
    rewards = bandit.sample(40_000, 1).to_numpy()
    assert_allclose(rewards.mean(axis=0), bandit.chances or bandit.means, rtol=0.03)
    assert (rewards.mean(), rewards.std()) == pytest.approx((bandit.mean, bandit.spread), rel=0.015)


def test_outcomes_are_fresh_and_the_learners_settings_are_not():
    study = plan(**BANDIT, world=Bandit(means=[40, 46], sd=4))
    models = [study.simulate(*size, None, np.random.default_rng(seed))[0]
              for seed, size in enumerate([(2, 20), (2, 20), (3, 9)])]  # fmt: skip
    first, second = (model.history["(learner's outcome_0)"] for model in models[:2])
    assert len({*first, *second}) == 80
    for model in models:
        settings = model.learner.recipe[1]
        assert [settings[key] for key in ("centre", "spread", "feedback")] == [43, 5, "partial"]
        assert model.specification.formulas["initial_value"] == 43
    full = plan(model="choice", learner="q_learning(feedback=full)", world=Bandit([0.2, 0.7]))
    assert not full.specification.learner.responds


@pytest.mark.parametrize(("problem", "lag"), [(None, 1), ("prediction", 1), ("estimation", 0)])
def test_the_problem_decides_which_bead_a_response_follows(problem, lag):
    """One who trusts every bead, and responds without noise, repeats the last that they saw."""
    sure = {"reliability": 0.9999, "volatility": 0.4, "lapse": 0}
    steep = {"Intercept": 0, "belief" if lag else "updated_belief": 100}
    formula = f"{list(steep)[1]} + (0 | participant)"
    study = plan(
        **BEADS,
        **sure,
        world=JARS,
        problem=problem,
        preference=formula,
        truth={"preference": steep},
    )
    trials = simulate(study, 1, 200, seed=1).trials
    assert_array_equal(trials["response"].astype(float)[1:], trials["outcome"].shift(lag)[1:])
    default = plan(**BEADS, world=JARS, problem=problem).specification.formulas["preference"]
    assert ("updated_belief" in default) == (lag == 0)


def test_a_learner_believes_the_worlds_own_scale():
    assert plan(**BEADS, world=JARS).specification.formulas["reliability"] == 0.85
    worlds = [Environment(0.1, 0.5, 40, 3), Environment(0.1, 0.5, 48, 3)]
    formulas = plan(model="estimate", learner="bayes", world=worlds).specification.formulas
    assert (formulas["source_mean"], formulas["source_spread"]) == (44, 5)


def test_typical_slopes_suit_the_signals_units():
    small, large = (
        typical(plan(**BANDIT, world=Bandit(means=[0, unit], sd=unit)), vary=True).loc["preference"]
        for unit in (1, 100)
    )
    assert_allclose(small[["low", "high"]], 100 * large[["low", "high"]])
    trials = simulate(plan(**BANDIT, world=Bandit([0.2, 0.8])), 10, 100, seed=1).trials
    assert 0.7 < (trials["response"] == "1").mean() < 0.9


@pytest.mark.parametrize("mean", ["belief", "offset(belief)"])
def test_typical_estimates_lie_among_the_outcomes(mean):
    study = plan(model="estimate", learner=OWN, world=Environment(0.1, 0.5, 50, 10), mean=mean)
    trials = simulate(study, 30, 100, seed=1).trials
    assert trials["response"].mean() == pytest.approx(50, abs=3)
    assert trials["response"].corr(trials["source"]) > 0.25


def test_simulated_choices_follow_the_true_values_that_come_with_them():
    """A plain Q-learner is run through the logged trials, with each person's true values."""
    study = plan(**BANDIT, world=Bandit([0.3, 0.7]), blocks=2, lapse=0)
    trials, truth = simulate(study, 30, 200, seed=1)
    own = truth.dropna(subset="participant").set_index(["participant", "parameter"])["true"]
    chances = []
    for (person, _), block in trials.groupby(["participant", "block"], sort=False):
        values = [0.5, 0.5]
        for choice, reward in zip(block["response"].astype(int), block["outcome"], strict=True):
            chances.append(expit(own[person, "preference"] * (values[1] - values[0])))
            values[choice] += expit(own[person, "rate"]) * (reward - values[choice])
    chances = pd.Series(chances)
    errors = ((trials["response"] == "1") - chances).groupby(pd.qcut(chances, 5))
    assert (errors.mean().abs() < 3.5 * errors.sem()).all()


def test_power_finds_a_large_effect_on_a_learner_and_names_it():
    truth = {"volatility": {"world[B]": 3.0}}
    worlds = [JARS, BinaryEnvironment(0.3, 0.85)]
    study = plan(**BEADS, world=worlds, volatility="world + (1 | participant)", truth=truth)
    found = power(study, 10, 200, replicates=3, jobs=ONE)
    assert found.table["detected"].item() == 3
    assert "choice model with the two-state observer" in found.tally
    assert found.enough(0.8).empty


def test_a_users_learner_is_recovered_and_calibrated():
    study = plan(
        model="estimate",
        learner=OWN,
        world=Environment(0.1, 0.5, 50, 10),
        mean="0 + offset(belief)",
        noise=2.0,
        lapse=0,
    )
    varied = replace(study, stated={"rate": {"sd(Intercept)": 0.6}})
    table = recover(varied, 10, 100, replicates=3, jobs=ONE).table.set_index("level")
    assert table.loc["participant", "correlation"] > 0.9
    assert calibrate(study, 3, 60, replicates=3, method="laplace", jobs=ONE).passed


def reads_choices(task):
    return {"outcome": task.trials["response"].shift().fillna(0)}


CHOSEN_ONLY = pd.DataFrame({"trial": [1, 2, 3], "response": [0, 1, 0], "reward": [1, 0, 1]})
PEEKS = ef.LearningModel("peeking", OWN.parameters, delta, read=reads_choices)


@pytest.mark.parametrize(
    ("message", "request_"),
    [
        ("Give it a world", lambda: plan(**BEADS)),
        ("two values", lambda: plan(**BEADS, world=Environment(0.1, 1))),
        ("one kind", lambda: plan(**BEADS, world=[JARS, Environment(0.1, 1)])),
        ("A world is", lambda: plan(**BEADS, world="jars")),
        ("not both", lambda: plan(**BEADS, world=JARS, design=CHOSEN_ONLY)),
        ("Did you mean 'estimation'", lambda: plan(**BEADS, world=JARS, problem="estimate")),
        ("cannot be set to", lambda: plan(**BANDIT, world=Bandit([0, 1]), problem="estimation")),
        ("each one's reward", lambda: plan(**BANDIT, design=CHOSEN_ONLY)),
        ("depend on the responses", lambda: plan(model="choice", learner=PEEKS, world=JARS)),
        ("rewards for 3", lambda: plan(**BANDIT, world=Bandit([0, 0.5, 1]), options=2)),
        ("already has", lambda: plan(**BEADS, world=JARS, within={"outcome": [0, 1]})),
        ("too few for 4 blocks", lambda: simulate(plan(**BEADS, world=JARS, blocks=4), 2, 7)),
        ("or else their means", lambda: Bandit(means=[1, 2])),
        ("between 0 and 1", lambda: Bandit([20, 80])),
        ("one for each", lambda: Bandit(means=[1, 2], sd=[1, 2, 3])),
    ],
)
def test_bad_plans_are_refused(message, request_):
    with pytest.raises(ef.InputError, match=message):
        request_()
