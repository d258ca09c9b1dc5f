import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import effortful as ef
from effortful.fitting.results.verdict import judge_laplace
from effortful.planning import plan, recover_models, replicates
from effortful.planning.rivals import Rivals
from effortful.report.planning.model_recovery import write_model_recovery

ONE = ef.Jobs(1)
JARS = ef.changepoint.BinaryEnvironment(0.1, 0.85)
PLAIN = {"model": "estimate", "noise": 1.0, "lapse": 0, "within": {"x": [-1, 1]}}


def nested(slope):
    sloped = {"mean": "x + (0 | participant)", "truth": {"mean": {"x": slope}}}
    return {"flat": {"mean": "1"}, "sloped": sloped}


def test_wins_are_as_frequent_as_theory_says():
    """With z the slope over its SE, the lead is z²/2 - 1 and its SE is z. It wins past 2 + √6."""
    found = recover_models(nested(0.3), 1, 200, replicates=20, jobs=ONE, **PLAIN)
    expected = stats.norm.sf(2 + 6**0.5 - 0.3 * 200**0.5)
    wins = found.table.set_index(["true", "winner"])["count"]
    assert stats.binomtest(wins["sloped", "sloped"], 20, expected).pvalue > 0.01
    assert wins["sloped", "sloped"] + wins["sloped", "cannot tell"] == 20
    assert (
        wins["flat", "cannot tell"] == 20
    )  # an unneeded slope costs about 1, which is never clear
    assert found.confusion.sum(axis=1).tolist() == pytest.approx([1, 1])


def test_failures_are_counted_and_finished_replicates_are_kept(monkeypatch, tmp_path):
    estimate, calls = replicates.estimate, itertools.count()

    def unreliable(*arguments, **settings):
        fit, call = estimate(*arguments, **settings), next(calls)
        if call == 0:
            raise FloatingPointError("overflow")
        if call == 1:
            fit.verdict = judge_laplace(found_mode=False)
        return fit

    monkeypatch.setattr(replicates, "estimate", unreliable)
    settings = {"replicates": 2, "jobs": ef.Jobs(1, keep=tmp_path / "jobs"), **PLAIN}
    found = recover_models(nested(2.0), 1, 50, **settings)
    assert found.confusion.to_numpy().tolist() == [[0, 0, 0.5, 0, 0.5], [0, 0.5, 0, 0.5, 0]]
    (ax,) = ef.figures.confusion(found, labels={"flat": "No slope"}).axes
    assert ax.get_yticklabels()[0].get_text() == ax.get_xticklabels()[0].get_text() == "No slope"
    write_model_recovery(found, tmp_path)
    assert "a fit does not converge in 1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    recover_models(nested(2.0), 1, 50, **settings)
    assert next(calls) == 7 + 2  # only the one that failed is run again


def test_a_learner_is_told_from_no_learning_on_the_command_line(run, tmp_path):
    shared = ["--model=choice", "--world=volatility=0.1 reliability=0.85", "--formula=lapse ~ 0"]
    sizes = ["--people=8", "--trials=100", "--replicates=2", "--workers=1"]
    alike = "--truth preference:belief=1.5 --truth 'preference:sd(belief)=0.1'"
    models = [f"two_state: --learner two_state {alike}", "prior"]
    status, printed = run("recover-models", *models, *shared, *sizes, "--out", tmp_path)
    assert status == 0, printed
    assert "When 'two_state' is true, it wins in 2 of 2 data sets" in printed
    table = pd.read_csv(tmp_path / "confusion.csv").set_index(["true", "winner"])
    assert table.loc[("prior", "two_state"), "count"] == 0
    assert "predicting a new participant" in (tmp_path / "report.html").read_text(encoding="utf-8")
    status, printed = run("recover-models", "a: --drfit 1", "b:", *sizes, "--out", tmp_path / "b")
    assert (status, "--drfit" in printed) == (2, True)


def test_rivals_share_a_design_that_has_every_predictor():
    design = pd.DataFrame({"cue": ["a", "b"] * 20, "side": np.repeat(["l", "r"], 20)})
    each = {"cue": {"drift": "cue"}, "side": {"drift": "side"}, "race": {"model": "lba"}}
    rivals = Rivals.of(each, {"design": design})
    rows = rivals.rows(2, 20, np.random.default_rng(0))
    assert rows.groupby(["cue", "side"]).size().tolist() == [10] * 4
    assert set(rivals.plans["race"].model_of(rows).data["(answer)"]) == {1}


@pytest.mark.parametrize(
    ("message", "models"),
    [
        ("at least two", lambda: [plan()]),
        ("same responses", lambda: [plan(), plan(model="choice")]),
        ("same responses", lambda: [plan(), plan(deadline=2)]),
        ("different designs", lambda: [plan(world=JARS), plan(world=JARS, blocks=2)]),
        ("different designs", lambda: [plan(within={"x": [1, 2]}), plan(within={"x": [1, 3]})]),
        ("b: The diffusion model has no parameter", lambda: {"a": {}, "b": {"rate": 1}}),
        ("cannot have that name", lambda: {"failed": {}, "b": {}}),
    ],
)
def test_models_that_cannot_be_compared_are_refused(message, models):
    with pytest.raises(ef.InputError, match=message):
        recover_models(models(), 5, 20)
