"""Outcomes of 0 or 1, and the kernels of choices between them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import optimize, stats
from scipy.signal import lfilter
from scipy.special import expit

import effortful as ef
from effortful import changepoint as cp
from effortful.studies import complexity as study
from effortful.studies.complexity.beads import beads_claims
from effortful.studies.complexity.fixed_chooser import FixedChooser, best_logistic
from effortful.studies.complexity.group import predicts_more
from effortful.studies.complexity.series import prepare

KERNELS = {"strategies": (), "tolerances": (), "settings": study.Settings(bootstrap=20), "seed": 1}


def cohort(chances, people=1, trials=300, reliability=0.86):
    """Simulated people, whose chance of predicting a 1 next is ``chances`` of beads of ±1."""
    rng, frames = np.random.default_rng(0), []
    for person in range(people):
        own = cp.BinaryEnvironment(0.05, reliability).sample(trials, rng)
        choices = rng.random(trials) < chances(2 * own["observation"].to_numpy() - 1, rng)
        frames.append(own.assign(participant=person, prediction=np.roll(choices, 1).astype(int)))
    return pd.concat(frames, ignore_index=True).assign(response_made="before")


def copier(x, rng):
    return 0.5 + 0.35 * x


def delta_rule(x, rng):
    return expit(4 * lfilter([0.35], [1, -0.65], x))


def sticky(x, rng):
    return pd.Series(x > 0, dtype=float).mask(rng.random(len(x)) < 0.5).ffill().fillna(0.5)


def surprised(x, rng):
    beliefs = [0.0]
    for bead in x:
        error = bead - beliefs[-1]
        beliefs.append(beliefs[-1] + (0.1 + 0.8 * (error / 2) ** 4) * error)
    return expit(4 * np.array(beliefs[1:]))


def prepared(trials):
    return prepare(ef.read_inferences(trials))


def test_the_logistic_fit_reaches_the_highest_posterior():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(3, 300))
    signed = terms * np.where(rng.random(300) < 0.05 + 0.9 * expit([0.5, 3, -2] @ terms), 1, -1)

    def loss(values):
        lapse = expit(values[3])
        prior = np.sum(((values - [0, 0, 0, -3]) / [30, 30, 30, 3]) ** 2) / 2
        return prior - np.log(lapse / 2 + (1 - lapse) * expit(values[:3] @ signed)).sum()

    expected = optimize.minimize(loss, [0, 1, -1, -2])
    (score,), (values,) = best_logistic(signed[None])
    assert score == pytest.approx(-expected.fun, abs=0.01)
    assert_allclose(values, expected.x, atol=0.1)


def test_a_sticky_choosers_mean_choice_is_a_delta_rule():
    (series,) = prepared(cohort(sticky)).series
    chooser, beads = FixedChooser.of(series, np.arange(299)), 2 * series.outcomes[:-1] - 1
    exact = replace(chooser, log_odds=30 * beads, stickiness=30, lapse=0)
    assert_allclose(exact.expected()[40:], lfilter([0.5], [1, -0.5], beads)[40:], atol=1e-9)
    assert chooser.stickiness > 2
    doubles = chooser.doubles(400, np.random.default_rng(0))
    assert abs(doubles.mean(axis=0) - chooser.expected()).mean() < 1 / np.sqrt(400)


@pytest.mark.parametrize(("chances", "memory"), [(copier, 1), (delta_rule, 4), (sticky, 3)])
def test_fixed_choosers_stay_at_their_floors(chances, memory):
    found = study.analyze(cohort(chances, 30), **KERNELS)
    for _, own in found.measures.groupby("measure"):
        assert stats.ttest_rel(own["value"], own["floor"]).pvalue > 0.001
    load = found.summary.set_index("measure").loc["load"]
    assert load["mean"] > 8  # from noise, whatever the strategy
    assert load["noiseless"] == pytest.approx(memory, abs=0.5)


def test_a_chooser_who_learns_faster_when_surprised_passes_the_floor():
    found = study.analyze(cohort(surprised, 30, reliability=0.98), **KERNELS)
    assert found.findings()[0][0] == "Everyone: adaptive (n = 30)."


def test_the_two_outcomes_may_have_any_codes_and_choices_any_speed():
    trials = cohort(delta_rule)
    recoded = trials.assign(**{c: 2 * trials[c] - 1 for c in ("observation", "prediction")})
    quick = recoded.assign(rt=np.random.default_rng(0).exponential(0.4, 300))
    assert_frame_equal(*(study.analyze(t, **KERNELS).measures for t in (trials, quick)))


def test_the_world_comes_from_the_sequences_when_its_label_is_wrong():
    trials = cohort(copier, trials=20_000)
    for data in (trials.drop(columns="source"), trials, trials.assign(volatility=0.4)):
        found = prepared(data)
        world = found.worlds["all"]
        assert_allclose([world.volatility, world.reliability], [0.05, 0.86], atol=0.01)
    assert "gives the volatility as 0.4, but its sequences show" in found.record.notes[0]
    stated = prepared(trials.assign(volatility=0.05, match=0.86))
    assert stated.worlds["all"] == cp.BinaryEnvironment(0.05, 0.86)


def test_stated_chances_have_ordinary_kernels():
    trials = cohort(copier)
    trials["prediction"] = 0.5 + lfilter([0, 0.5, 0.3], [1], trials["observation"] - 0.5)
    found = study.analyze(trials, **KERNELS)
    assert not found.chooses
    assert_allclose(found.kernels[["weight_0", "weight_1"]].mean(), [0.5, 0.3], atol=1e-6)


def test_the_beads_claims_need_a_middling_condition():
    trials = pd.concat(
        cohort(delta_rule, 4, reliability=r).assign(condition=str(r)) for r in (0.57, 0.86, 0.98)
    )
    found = study.analyze_beads(trials, **KERNELS)
    wide = found.measures.query("measure == 'load'").pivot_table(
        "corrected", "participant", "condition"
    )
    p = stats.ttest_rel(wide["0.86"], wide["0.57"], alternative="greater").pvalue
    load, adaptivity = beads_claims(found)
    assert load.computed.endswith(f"p = {p:.3f}")
    assert (load.holds, adaptivity.holds) == (False, False)  # these people never change
    with pytest.raises(ef.InputError, match="one condition with a reliability from"):
        study.analyze_beads(trials[:2400])


def test_betting_against_the_last_bead_is_not_taken_for_wrong_timing():
    assert len(prepared(cohort(lambda x, rng: 0.5 - 0.45 * x, reliability=0.57)).series) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {"prediction": t["prediction"] + 1}, "but the responses are 1, 2"),
        (lambda t: {"prediction": t.index % 100}, "mostly outside that range"),
        (lambda t: {"observation": t["observation"].mask(t.index == 9, 11)}, "11 on trial 10"),
    ],
)
def test_codes_that_do_not_match_are_refused(change, message):
    trials = cohort(copier)
    with pytest.raises(ef.InputError, match=message):
        prepared(trials.assign(**change(trials)))


@pytest.mark.parametrize("measure", ["adaptivity", "load"])
def test_both_measures_are_predicted_to_peak_at_middling_reliability(measure):
    worlds = [cp.BinaryEnvironment(0.05, reliability) for reliability in (0.57, 0.86, 0.98)]
    found = [[predicts_more(measure, a, b) for b in worlds] for a in worlds]
    assert np.argwhere(found).tolist() == [[1, 0], [1, 2]]
