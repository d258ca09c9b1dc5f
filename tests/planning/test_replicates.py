"""Recovery, calibration and power."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import effortful as ef
from effortful.fitting.results.verdict import judge_laplace
from effortful.planning import calibrate, plan, power, recover, replicates
from effortful.planning.uniformity import Uniformity
from effortful.report.planning.power import summary, write_power
from effortful.studies import learning

ONE = ef.Jobs(1)
EFFECT = "drift:condition[hard]"


def simple(effect, **more):
    """One drift for each condition, with everything else known."""
    return plan(
        drift="condition + (0 | participant)", threshold=1.0, t0=0.3, t0_range=0, lapse=0,
        within={"condition": ["easy", "hard"]},
        truth={"drift": {"Intercept": 1, "condition[hard]": effect}}, **more,
    )  # fmt: skip


def test_power_and_recovery_match_the_information_in_a_trial():
    # A trial's Fisher information about drift is its mean decision time.
    se = np.sqrt(sum(1 / (100 * np.tanh(v) / v) for v in (1.0, 0.7)))
    found = power(simple(-0.3), 2, 100, replicates=100, jobs=ONE).table.iloc[0]
    assert abs(found["power"] - stats.norm.sf(1.96 - 0.3 / se)) < 3 * found["se"]
    assert found["se"] == pytest.approx(np.sqrt(found["power"] * (1 - found["power"]) / 100))

    row = recover(simple(-0.3), 2, 100, replicates=100, jobs=ONE).table.iloc[1]
    assert row["excludes_zero"] == pytest.approx(found["power"], abs=0.011)  # the same data sets
    assert row["width"] == pytest.approx(2 * 1.96 * se, rel=0.04)
    assert row["rmse"] == pytest.approx(se, rel=0.25)
    assert abs(row["bias"]) < 3 * row["bias_se"]
    assert row["coverage"] > 0.88
    assert np.isnan(row["correlation"])


@pytest.mark.parametrize(
    ("effect", "count", "said"),
    [
        (-2.0, 3, "3 replicates cannot tell whether"),
        (
            -2.0,
            16,
            "reaches 80% power at 2 people",
        ),  # 16 of 16 is the fewest whose interval is above
        (-0.01, 5, "does not reach 80%"),
        (0.0, 3, "false positives"),
    ],
)
def test_power_claims_only_what_its_interval_shows(effect, count, said):
    found = power(simple(effect), 2, 40, replicates=count, jobs=ONE)
    assert said in summary(found)[0]
    assert len(found.enough(0.8)) == (count == 16)


def test_each_persons_coefficients_are_recovered():
    study = plan(truth={"threshold": {"sd(Intercept)": 0.3}})
    recovery = recover(study, 12, 150, replicates=6, jobs=ONE)
    own = recovery.table.query("level == 'participant'").set_index("parameter")
    assert own.loc["threshold", "correlation"] > 0.95
    assert own["coverage"].min() > 0.85
    assert len(recovery.estimates) == 6 * (8 + 3 * 12)


def test_failed_and_unconverged_replicates_are_counted_and_shown(monkeypatch, tmp_path):
    estimate, calls = replicates.estimate, itertools.count()

    def unreliable(*arguments, **settings):
        fit, call = estimate(*arguments, **settings), next(calls) % 4
        if call == 0:
            raise FloatingPointError("<overflow>")
        if call == 1:
            fit.verdict = judge_laplace(found_mode=False)
        return fit

    monkeypatch.setattr(replicates, "estimate", unreliable)
    found = power(simple(-2.0), 2, 100, replicates=4, jobs=ONE)
    columns = ["power", "replicates", "not_converged", "failed"]
    assert found.table[columns].iloc[0].tolist() == [0.5, 4, 1, 1]
    write_power(found, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "2 converged, 1 did not, and 1 failed" in page
    assert "FloatingPointError: &lt;overflow&gt;" in page
    recovery = recover(simple(-2.0), 2, 100, replicates=4, jobs=ONE)
    assert recovery.estimates["replicate"].unique().tolist() == [2, 3, 4]
    assert not calibrate(plan(), 2, 30, replicates=4, method="laplace", jobs=ONE).passed


@pytest.mark.parametrize("command", ["recover", "calibrate", "power"])
def test_a_run_in_which_everything_fails_says_why(run, tmp_path, command):
    own = ["--drift=trial", "--effect=drift:trial=0"] if command == "power" else []
    sizes = ["--people=2", "--trials=9", "--replicates=2", "--workers=1"]
    hopeless = ["--t0=1.0", "--lapse=0", "--deadline=0.5"]
    status, printed = run(command, *own, *sizes, *hopeless, "--out", tmp_path / "out")
    assert status == 3
    assert "2 failed: Every simulated trial timed out" in printed
    assert pd.read_csv(tmp_path / "out" / "replicates.csv")["status"].eq("failed").all()


def test_the_uniformity_test_holds_its_level_and_notices_narrow_intervals():
    test, rng = Uniformity(200, 200), np.random.default_rng(1)
    uniform = rng.integers(200, size=(4000, 200))
    rejected = np.array([test.p(ranks) < 0.05 for ranks in uniform])
    assert rejected.mean() == pytest.approx(0.05, abs=0.012)
    low, high = test.band(0.05)
    outside = [((c < low) | (c > high)).any() for c in map(test.cumulative, uniform)]
    assert np.mean(outside == rejected) > 0.995
    narrow = (200 * stats.norm.cdf(1.5 * rng.standard_normal(200))).astype(int).clip(max=199)
    assert test.p(narrow) < 0.001


def test_calibration_passes_a_right_likelihood_and_fails_a_wrong_one():
    model = {"drift": "1", "threshold": "1", "t0": 0.3, "lapse": 0}
    model["priors"] = {"drift": {"Intercept": "normal(1.5, 0.3)"}}
    settings = {"people": 2, "trials": 150, "replicates": 40, "method": "laplace", "jobs": ONE}
    assert calibrate(plan(**model), **settings).passed
    wrong = calibrate(plan(**model, truth={"drift_sd": 1.0}), **settings)
    assert not wrong.passed
    assert wrong.table["mean_rank"][0] > 0.8  # ignoring drift_sd shrinks the drift


def test_the_learning_study_is_tested_as_its_analysis_tests_it():
    found = power("learning", 5, 60, replicates=2, seed=3, jobs=ONE, policy="greedy")
    rng = np.random.default_rng([3, 5, 60, 1])
    trials, _ = learning.simulate(learning.Cohort("greedy", {5: 5, 10: 5, 15: 5}, 60), rng)
    analysis = learning.analyze(
        trials,
        exclusions=learning.Exclusions(min_trials=30),
        method="laplace",
        seed=int(rng.integers(2**32)),
    )
    assert found.tests["p"][0] == pytest.approx(analysis.conclusion.p, abs=0.002)


def test_the_card_study_has_a_rate_for_each_predicted_difference():
    found = power("complexity", 10, replicates=2, jobs=ONE)
    assert set(found.table["test"].str.split(":").str[0]) == {"adaptivity", "load"}
    assert found.table["failed"].sum() == 0
    assert found.table["power"].mean() > 0.5
    null = power("complexity", 10, replicates=4, policy="fixed", jobs=ONE)
    assert null.table["power"].mean() < 0.2  # the paper's own tests give over 0.6
