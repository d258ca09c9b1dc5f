"""The rival strategies of a change-point study, fitted to simulated people."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit, logit

import effortful as ef
from effortful import changepoint as cp
from effortful.fitting.sampling.mode import RunawayError
from effortful.studies import complexity as study
from effortful.studies.complexity.rivals import PREVIOUS, Rivals
from effortful.studies.complexity.series import prepare
from effortful.studies.complexity.strategy_fits import family_evidence

WORLD, JARS = cp.Environment(0.06, 0.15, mean=50, spread=10), cp.BinaryEnvironment(0.08, 0.8)
RIVALS = ["evidence", "delta_rule", "bayes"]


def cohort(world, respond, people=8, trials=150):
    rng = np.random.default_rng(0)
    samples = (world.sample(trials, rng).assign(participant=f"p{i}") for i in range(people))
    return pd.concat(
        own.assign(response=respond(own["observation"].to_numpy(), rng), response_made="after")
        for own in samples
    )


def estimating(strategy, **size):
    return cohort(WORLD, lambda x, rng: rng.normal(strategy.estimate(x), 1), **size)


def choosing(log_odds):
    def choose(x, rng):
        return (rng.random(len(x)) < expit(log_odds(x))).astype(int)

    return cohort(JARS, choose, people=20, trials=400)


def analyzed(trials, strategies=RIVALS, **options):
    quick = {"settings": study.Settings(bootstrap=20), "tolerances": (), "seed": 1, "workers": 1}
    return study.analyze(trials, strategies=strategies, **quick | options)


def parameters(found, strategy):
    return found.parameters.set_index(["strategy", "parameter"]).sort_index().loc[strategy]


@pytest.fixture(scope="module")
def jumpy():
    """Bayesians who believe in far more change than there is."""
    return analyzed(estimating(cp.Bayes(replace(WORLD, volatility=0.6))))


@pytest.fixture(scope="module")
def steady():
    return analyzed(estimating(cp.DeltaRule(WORLD, 0.4)))


def test_adapting_is_found_and_a_belief_far_from_the_world_is_pointed_out(jumpy):
    ((headline, grounds),) = jumpy.findings()
    assert headline == "Everyone: adaptive (n = 8)."
    assert "bayes predicts best. bayes is the likeliest for 8 of 8 people, and is" in grounds
    assert "bayes is far from the world, with a believed volatility of" in grounds
    assert "believed outcome_noise" not in grounds


def test_a_fixed_strategy_is_found_with_each_persons_parameters(steady):
    assert steady.findings()[0][0] == "Everyone: no sign of adapting (n = 8)."
    assert steady.people["strategy"].eq("delta_rule").all()
    assert_allclose(steady.people[["rate", "noise"]].mean(), [0.4, 1], rtol=0.05)
    assert ((steady.people["rate_lower"] < 0.4) & (steady.people["rate_upper"] > 0.4)).sum() >= 7
    assert steady.fits.groupby("participant")["probability"].sum().round(9).eq(1).all()


@pytest.mark.parametrize("fault", [np.linalg.LinAlgError, RunawayError("It ran away.")])
def test_a_fit_that_breaks_down_is_named_and_the_others_go_on(monkeypatch, fault):
    sound = Rivals.fit

    def fit(self, name, *others):
        if name == "bayes":
            raise fault
        return sound(self, name, *others)

    monkeypatch.setattr(Rivals, "fit", fit)
    found = analyzed(estimating(cp.DeltaRule(WORLD, 0.4), people=1))
    assert list(found.shares["strategy"]) == RIVALS[:2]
    assert found.set_aside()[0].endswith("for everyone: the fit of bayes broke down.")


def test_people_who_copy_each_outcome_exactly_have_the_noise_of_rounding():
    trials = estimating(cp.Evidence(WORLD), people=5).round({"observation": 0})
    found = analyzed(trials.assign(response=trials["observation"]), RIVALS[:2])
    noise = parameters(found, "evidence").loc["noise", "mean"]
    assert noise == pytest.approx(12**-0.5, rel=0.1)


def test_ties_are_named(steady):
    shares = steady.shares.assign(difference=[-900, 0, -1], likeliest_for=[0, 4, 4])
    grounds = replace(steady, shares=shares).findings()[0][1]
    assert "delta_rule, bayes tie for best. Each of delta_rule, bayes is the likeliest" in grounds


@pytest.mark.parametrize(
    ("gain", "se", "reset_p", "verdict"),
    [
        (30, 5, 0.5, "adaptive"),
        (8, 5, 0.5, "probably adaptive"),
        (8, 5, 0.001, "adaptive"),
        (8, 20, 0.5, "cannot tell"),
        (-50, 5, 0.001, "cannot tell"),
    ],
)
def test_the_verdict_is_no_surer_than_its_grounds(steady, gain, se, reset_p, verdict):
    gains, summary = steady.gains.assign(gain=gain, se=se), steady.summary.assign(p=reset_p)
    found = replace(steady, gains=gains, summary=summary)
    assert found.findings()[0][0] == f"Everyone: {verdict} (n = 8)."


def test_ideal_observers_of_beads_are_told_from_a_delta_rule():
    def ideal(x):
        return 2 * logit(0.5 + (cp.TwoState(JARS).predict(x) - 0.5) / 0.6)

    found = analyzed(choosing(ideal), problem="prediction")
    assert found.findings()[0][0] == "Everyone: adaptive (n = 20)."
    assert found.shares.set_index("strategy")["elpd"].idxmax() == "two_state"
    own = parameters(found, "two_state")["mean"]
    assert_allclose(own[["volatility", "slope"]], [0.08, 2], rtol=0.15)

    fixed = choosing(lambda x: 12 * (cp.DeltaRule(JARS, 0.33).estimate(x) - 0.5))
    headline, _ = analyzed(fixed, problem="prediction").findings()[0]
    assert headline == "Everyone: no sign of adapting (n = 20)."


def clipped_step(state, outcome, limit):
    moved = state + np.minimum(np.maximum(outcome - state, -limit), limit)
    return moved, {"estimate": moved}


def test_a_users_learner_takes_part_with_its_own_parameters():
    def respond(x, rng):
        states = [50.0]
        for outcome in x:
            states.append(clipped_step(states[-1], outcome, 6.0)[0])
        return rng.normal(states[1:], 1)

    own = ef.LearningModel("clipped", {"limit": ef.Parameter((3, 10), "log")}, clipped_step, 50.0)
    found = analyzed(cohort(WORLD, respond), ["delta_rule", own])
    assert found.people["strategy"].eq("clipped").all()
    assert parameters(found, "clipped").loc["limit", "mean"] == pytest.approx(6, rel=0.03)


def test_a_formula_applies_to_every_strategy_that_has_its_parameter():
    trials = estimating(cp.DeltaRule(WORLD, 0.4), people=2).assign(dose=lambda t: t.index % 2)
    rivals = ["delta_rule", "delta_mixture(units=3)"]
    formulas = {"lapse": 0, "volatility": "world", "noise": "dose"}
    found = analyzed(trials, rivals, formulas=formulas)
    shared = {"noise:Intercept", "noise:dose"}
    assert set(parameters(found, rivals[0]).index) == {"rate"} | shared
    rates = {"rate_1", "rate_2", "rate_3", "outcome_noise"}
    assert set(parameters(found, rivals[1]).index) == rates | shared


def test_one_person_is_fitted_and_simulated_people_are_told_apart():
    trials = estimating(cp.DeltaRule(WORLD, 0.4), people=1)
    found = analyzed(trials, RIVALS[:2], confusion=1)
    assert found.people["strategy"].item() == "delta_rule"
    assert found.gains["gain"].item() > 5 * found.gains["se"].item() > 0
    confusion = found.confusion.set_index(["truth", "chosen"])["share"]
    assert confusion["delta_rule", "delta_rule"] > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": ["bayse", "prior"]}, "Did you mean 'bayes'"),
        ({"strategies": ["bayes"]}, "at least two"),
        ({"strategies": ["prior", "prior"]}, "given twice"),
        ({"strategies": ["prior", cp.Bayes]}, "or an ef.LearningModel"),
        ({"strategies": ["prior", "bayes(units=2)"]}, "has no setting 'units'"),
        ({"formulas": {"volatilty": 0.1}}, "No strategy has a parameter 'volatilty'"),
        ({"formulas": {"rate": "world"}}, "The world has no rate"),
        ({"method": "ml"}, "The method cannot be 'ml'"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ef.InputError, match=message):
        analyzed(estimating(cp.Evidence(WORLD), people=1), **options)


def test_every_outcome_reaches_the_learner_in_its_place():
    beads = np.tile([1, 1, 0, 0, 0, 1, 0, 1, 1, 1], 2)
    trials = pd.DataFrame({"outcome": beads, "response": np.roll(beads, 1) * 1.0, "change": 0})
    trials = trials.assign(trial=[*range(1, 11)] * 2, reliability=0.8, volatility=0.1)
    trials.loc[3, "response"] = np.nan
    read = ef.read_inferences(trials.drop(index=6), response_made="before")
    table = Rivals({}, "prediction", chooses=True).table(prepare(read).series, read)
    expected = trials.mask(np.outer(trials.index == 6, trials.columns != "trial"))
    expected.loc[[0, 10], "response"] = np.nan
    assert_allclose(*(t[["trial", "outcome", "response"]] for t in (table, expected)))
    previous = (2 * expected["response"].shift() - 1).fillna(0)
    scored = expected["response"].notna()
    assert_allclose(table.loc[scored, PREVIOUS], previous[scored])


def test_a_familys_evidence_is_that_of_its_best_mixture():
    evidence = np.random.default_rng(0).normal([0, 0.5, -50], 2, (30, 3))
    best = optimize.minimize_scalar(
        lambda w: -np.log(np.exp(evidence[:, :2]) @ [w, 1 - w]).sum(), bounds=(0, 1)
    )
    assert family_evidence(pd.DataFrame(evidence)).sum() == pytest.approx(-best.fun, abs=1e-4)
