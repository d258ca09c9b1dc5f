import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import effortful as ef
from effortful import changepoint as cp
from effortful.studies import complexity as study
from effortful.studies.complexity import cards, worlds
from effortful.studies.complexity.series import prepare

QUICK = {"settings": study.Settings(bootstrap=20), "seed": 1, "workers": 1}
KERNELS_ONLY = QUICK | {"strategies": (), "tolerances": ()}
WORLD = cards.GROUPS["noise"][1]


def person(strategy, name="p", *, trials=360, sd=15, lapse=0.0, seed=0):
    """A simulated block, with the response made after the outcome."""
    rng = np.random.default_rng(seed)
    dealt = cards.deal(strategy.world, trials, rng)[["outcome", "source"]]
    answers = rng.normal(strategy.estimate(dealt["outcome"]), sd)
    answers = np.where(rng.random(trials) < lapse, rng.uniform(0, 5000, trials), answers)
    world = {"volatility": strategy.world.volatility, "noise": strategy.world.noise}
    stated = world | {"prior_mean": 2500, "prior_sd": 150, "response_made": "after"}
    return dealt.assign(participant=name, response=answers, **stated)


def made_before(trials):
    return trials.assign(response=trials["response"].shift(fill_value=2500), response_made="before")


@pytest.fixture(scope="module")
def cohort():
    return study.simulate(12, seed=1)[0]


@pytest.fixture(scope="module")
def analysis(cohort):
    return study.analyze(cohort, **QUICK | {"strategies": ()})


def test_every_row_is_counted(cohort, analysis):
    outside = ~cohort["response"].between(0, 5000)
    hasty = ~outside & (cohort["rt"] < 0.1)
    assert outside.any()
    assert analysis.record.left_out == {
        "outside 0 to 5000": outside.sum(),
        "faster than 0.1 s": hasty.sum(),
    }
    assert analysis.record.kept == (~outside & ~hasty).sum()


def test_the_papers_tests_are_paired_t_tests_of_normalised_values(cohort, analysis):
    predicted = analysis.tests[analysis.tests["predicted"]]
    assert len(predicted) == 9  # as in the paper
    for test in predicted.itertuples():
        own = analysis.measures[analysis.measures["measure"] == test.measure]
        wide = own.pivot(index="participant", columns="condition", values="value")
        wide = wide.div(wide.max(axis=1), axis=0)[wide.count(axis=1) == 3]
        pairs = wide[[test.higher, test.lower]].dropna().to_numpy().T
        if np.ptp(pairs[0] - pairs[1]):
            assert test.p == pytest.approx(stats.ttest_rel(*pairs, alternative="greater").pvalue)
    assert_frame_equal(study.paper_tests(cohort, seed=1), analysis.tests)


def test_fixed_strategies_have_no_adaptivity_in_theory(analysis):
    theory = analysis.theory[analysis.theory["measure"] == "adaptivity"].set_index("strategy")
    assert theory.loc[["evidence", "memoryless"], "mean"].eq(0).all()
    assert theory.loc["bayes", "mean"].gt(0).all()


def test_results_do_not_depend_on_the_order_of_people_or_the_units(cohort):
    few = cohort[cohort["participant"].isin(["simulated-1", "simulated-2"])]
    other = few.sort_values("participant", ascending=False, kind="stable")
    scaled = {c: other[c] / 8 + 3 for c in ("outcome", "source", "response", "prior_mean")}
    other = other.assign(**scaled, prior_sd=150 / 8)
    first = study.analyze(few, **KERNELS_ONLY).measures
    assert_frame_equal(first, study.analyze(other, answers=(3, 628), **KERNELS_ONLY).measures)


def test_adapting_is_found_only_where_it_is():
    for strategy, verdict in (
        (cp.Bayes(WORLD), "adaptive"),
        (cp.DeltaRule(WORLD), "no sign of adapting"),
    ):
        trials = pd.concat(person(strategy, f"p{i}", seed=i) for i in range(15))
        found = study.analyze(trials, **KERNELS_ONLY)
        assert found.findings()[0][0] == f"Everyone: {verdict} (n = 15)."
        assert found.measures["normalised"].isna().all()


def test_people_with_few_change_points_are_all_measured():
    world = cp.Environment(0.055, 0.15, 2500, 150)
    trials = pd.concat(person(cp.Bayes(world), f"p{i}", trials=200, seed=i) for i in range(20))
    found = study.analyze(trials, **KERNELS_ONLY)
    assert found.findings()[0][0] == "Everyone: adaptive (n = 20)."
    reset = found.measures.query("measure == 'reset'")
    interval = stats.ttest_rel(reset["value"], reset["floor"]).confidence_interval()
    summary = found.summary.set_index("measure").loc["reset"]
    assert_allclose([summary["lower"], summary["upper"]], np.add(interval, summary["floor"]))


def test_data_too_noisy_to_show_adapting_are_not_said_to_lack_it():
    trials = pd.concat(
        person(cp.Bayes(WORLD), f"p{i}", trials=100, sd=400, seed=i) for i in range(3)
    )
    brief = person(cp.Bayes(WORLD), "brief", trials=20)
    found = study.analyze(pd.concat([trials, brief]), **KERNELS_ONLY)
    assert found.findings()[0][0] == "Everyone: cannot tell (n = 3 of 4)."


def test_a_response_gives_the_same_kernels_on_either_row():
    trials = person(cp.Bayes(WORLD))
    after = study.analyze(trials.iloc[:-1], problem="prediction", **KERNELS_ONLY)
    assert_frame_equal(study.analyze(made_before(trials), **KERNELS_ONLY).kernels, after.kernels)


@pytest.mark.parametrize(
    "strategy", [cp.Evidence(WORLD), cp.DeltaRule(WORLD, 0.3), cp.Bayes(WORLD)]
)
def test_a_false_statement_of_timing_is_caught(strategy):
    trials = person(strategy)
    with pytest.raises(ef.InputError, match=r'already follow it.*response_made="after"'):
        study.analyze(trials.assign(response_made="before"))
    with pytest.raises(ef.InputError, match='response_made="before"'):
        study.analyze(made_before(trials).assign(response_made="after"))
    odd = made_before(person(strategy, "odd", seed=1)).assign(response_made="after")
    with pytest.raises(ef.InputError, match=r"for odd\. Other people's were made as stated"):
        study.analyze(pd.concat([trials, odd]))


def test_people_who_cannot_be_analysed_are_named_and_the_rest_go_on():
    good = person(cp.Bayes(WORLD), "good")
    trials = pd.concat(
        [
            good,
            good[:8].assign(participant="brief"),
            good.assign(participant="steady", source=2500),
            good.assign(participant="stuck", response=2400),
            good.assign(participant="silent", response=np.nan),
        ]
    )
    found = study.analyze(trials, **QUICK | {"strategies": ["evidence", "delta_rule"]})
    causes = found.problems.set_index(["participant", "analysis"])["cause"]
    assert causes.str.partition(":")[0].to_dict() == {
        ("silent", "all"): "no responses",
        ("stuck", "all"): "the same response, 2400, throughout",
        ("brief", "kernels"): "too few trials",
        ("brief", "strategies"): "too few responses",
        ("steady", "kernels"): "no change-points",
    }
    assert "steady: no change-points" in " ".join(found.set_aside())
    assert_frame_equal(found.measures, study.analyze(good, **KERNELS_ONLY).measures)
    with pytest.raises(ef.InputError, match=r"Nobody can be analysed: .*good has too few trials"):
        study.analyze(good[:8])


def test_the_world_is_estimated_when_no_column_states_it():
    world = cp.Environment(0.2, 0.5, mean=-40, spread=7)
    sample = world.sample(40_000, seed=1).rename(columns={"observation": "outcome"})
    for columns in (sample, sample.assign(source=np.nan)):
        found, estimated = worlds.world_of(columns.assign(block=1, trial=sample.index + 1))
        assert len(estimated) == 4
        assert_allclose(list(vars(found).values()), list(vars(world).values()), rtol=0.04)


def test_the_observer_of_uniform_sources_matches_a_truncated_normal():
    world = cp.Environment(1.0, 0.2, mean=0.5, spread=0.3)
    x = np.array([-0.05, 0.03, 0.5, 0.98])
    expected = stats.truncnorm.mean(-x / 0.06, (1 - x) / 0.06, x, 0.06)
    assert_allclose(worlds.uniform_estimates(x, world, (0, 1)), expected, atol=3e-4)


def test_accuracy_is_the_ideal_error_over_the_persons():
    trials = person(cp.Evidence(WORLD), trials=20_000, sd=1)
    expected = cp.compare(WORLD, seed=1).loc["evidence", "accuracy"]
    flagged = trials.assign(change=trials["source"].diff() != 0).drop(columns="source")
    for data in (trials, flagged):
        (series,) = prepare(ef.read_inferences(data)).series
        assert series.accuracy == pytest.approx(expected, rel=0.06)


def test_command_line(run, tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    assert run("simulate", "inference", "--people", 2, "--seed", 1, "--out", data)[0] == 0
    trials = pd.read_csv(data / "simulated_trials.csv")
    trials.assign(condition="<i>" + trials["noise"].astype(str)).to_csv(data / "marked.csv")
    command = ("analyze", "inference", data / "marked.csv", "--out", out)
    status, printed = run(*command, "--response-made", "before")
    assert (status, "is not 'before'" in printed, out.exists()) == (2, True, False)
    rivals = ["--strategy", "evidence", "--strategy", "delta_rule", "--formula", "lapse ~ 0"]
    quick = ["--confusion", 2, "--bootstrap", 10, "--keep", "noise=0.8,4"]
    status, printed = run(*command, *rivals, *quick)
    assert status == 0, printed
    assert "lapse" not in set(pd.read_csv(out / "parameters.csv")["parameter"])
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "These data are simulated" in page
    assert "<i>" not in page
    assert len(pd.read_csv(out / "fits.csv")) == 2 * 2 * 2
    assert json.loads((out / "run.json").read_text())["data"]["rows"] == len(trials)
