import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import effortful as ef
from effortful.learning import Learner, Task, optimal_threshold
from effortful.studies.learning import Cohort, Exclusions, Group, analyze, second_block, simulate
from effortful.studies.learning.analysis import estimate_effects, estimate_foresight
from effortful.studies.learning.blocks import split
from effortful.studies.learning.conclusion import conclude, regression
from effortful.studies.learning.second_block import Regressors, regress_threshold

SMALL = Cohort(groups={5: 8, 15: 8}, trials=80)
LABELS = ("baseline", "1", "2")


@pytest.fixture(scope="module")
def evcl():
    trials, truth = simulate(seed=0)
    return analyze(trials, method="laplace", seed=0), truth


def test_the_cohort_has_the_papers_design_and_follows_its_policy():
    trials, truth = simulate(Cohort(threshold_noise=0), seed=0)
    assert truth["coherence"].value_counts().to_dict() == {5: 58, 10: 50, 15: 51}
    assert trials["block"].value_counts().to_dict() == {"1": 31_800, "2": 31_800, "baseline": 3180}
    person = truth.iloc[-1]
    planned = optimal_threshold(
        Learner(1.5, weight=person["weight"], learning_rate=person["learning_rate"]),
        Task(t0=person["t0"]),
    )
    assert person["block2_threshold"] == pytest.approx(
        (planned + person["final_threshold"]) / 2, rel=0.01
    )
    # With no drift, the mean decision time is the squared threshold.
    second = trials.query("block == '2'").groupby("participant")["rt"].mean().to_numpy()
    assert np.mean((second - truth["t0"]) / truth["block2_threshold"] ** 2) == pytest.approx(
        1, abs=0.02
    )
    _, habit = simulate(Cohort("carry_over", threshold_noise=0), seed=0)
    assert_allclose(habit["block2_threshold"], habit["final_threshold"], rtol=0.03)


def test_the_effect_is_estimated_at_about_its_true_size():
    """One cohort can miss the effect, so this pools six. scripts/ measures the error rates."""
    rows = []
    for seed in range(6):
        trials, truth = simulate(Cohort(dynamics="mean"), seed)
        parts = split(ef.read_trials(trials), LABELS, Exclusions(), 25)
        *_, effects = estimate_effects(parts, 25, collapsing=False, method="laplace", seed=seed)
        start, change = truth["starting_drift"], truth["change_in_drift"]
        design = [
            change,
            start,
            (start - start.mean()) * change,
            truth["final_threshold"],
            start**0,
        ]
        slope = np.linalg.lstsq(np.transpose(design), np.log(truth["block2_threshold"]))[0][0]
        # Decision time goes as the square of the threshold.
        for equation, true in ((14, slope), (15, 2 * slope)):
            rows.append(
                regression(effects, "default", equation).loc["change_in_drift"].to_dict()
                | {"equation": equation, "true": true}
            )
    for _, pooled in pd.DataFrame(rows).groupby("equation"):
        error = np.sqrt((pooled["se"] ** 2).sum())
        assert pooled["estimate"].sum() > 3 * error
        assert abs((pooled["estimate"] - pooled["true"]).sum()) < 3 * error


@pytest.mark.parametrize(
    ("significant", "favours", "words"),
    [
        ("foresight", "evcl", "strongly favour EVCL"),
        ("greedy_threshold", "no_learning_effect", "as the greedy policy predicts"),
        ("final_threshold", "no_learning_effect", "Carry-over"),
    ],
)
def test_the_conclusion_follows_the_tests(evcl, significant, favours, words):
    analysis, _ = evcl
    effects = analysis.effects.assign(
        p_one_sided=lambda e: np.where(e["term"] == significant, 0.001, 0.4)
    )
    conclusion = conclude(effects, analysis.fits)
    assert conclusion.favours == favours
    assert words in str(conclusion)


def test_the_foresight_is_the_share_of_the_way_that_people_go(evcl):
    """Half of it in the EVCL cohort. In the other, only the group that errors cost more waits."""
    found = regression(evcl[0].effects, "network").loc["foresight"]
    assert abs(found["estimate"] - 0.5) < 3 * found["se"] < 0.5
    assert evcl[0].conclusion.favours == "evcl"

    groups = [Group(5, 25), Group(15, 25, reward=2, error_penalty=2)]
    trials, _ = simulate(Cohort("greedy", groups, 100), seed=0)
    parts = split(ef.read_trials(trials), LABELS, Exclusions(), 25)
    *_, effects = estimate_foresight(parts, 25, {}, collapsing=False, method="laplace", seed=0)
    for term, true in (("greedy_threshold", 0.5), ("foresight", 0)):
        found = effects.set_index("term").loc[term]
        assert abs(found["estimate"] - true) < 3 * found["se"], term


def test_the_log_threshold_stands_in_where_the_regression_fails(evcl, monkeypatch):
    """On data where both can be fitted, it gives about the same slopes."""
    analysis, notes = evcl[0], []

    def failing(trials, regressors, **settings):
        if regressors.link == "identity":
            return SimpleNamespace(verdict=SimpleNamespace(status="not converged")), None
        return regress_threshold(trials, regressors, **settings)

    monkeypatch.setattr(second_block, "regress_threshold", failing)
    early, regressors = (
        analysis.blocks.second.query("trial <= 25"),
        Regressors.of_network(analysis.network),
    )
    _, effects = second_block.regress_on_policies(
        early, regressors, notes.append, collapsing=False, method="laplace", seed=0
    )
    usual = regression(analysis.effects, "network")[1:]
    assert (abs(effects.set_index("term")["estimate"][1:] - usual["estimate"]) < usual["se"]).all()
    assert "log threshold" in notes[0]


def test_peoples_estimates_follow_the_truth(evcl):
    """scripts/ measures their intervals' coverage, which needs NUTS."""
    analysis, truth = evcl
    people = analysis.participants.pivot(index="participant", columns="quantity", values="estimate")
    truth = truth.set_index("participant").loc[people.index]
    policy = optimal_threshold(
        Learner(
            truth["coherence"] / 10, weight=truth["weight"], learning_rate=truth["learning_rate"]
        ),
        Task(t0=truth["t0"]),
    )
    for name, true in truth.assign(evcl_threshold=policy).filter(list(people)).items():
        slope = np.polyfit(people[name], true, 1)[0]  # 1 for a well-calibrated estimate
        assert 0.6 < slope < 1.4, name
    assert "log(baseline_rt)" in set(analysis.network.summary()["term"])


def test_each_exclusion_is_counted():
    trials, _ = simulate(SMALL, seed=0)
    who, first = trials["participant"].str[-2:], trials["block"] == "1"
    trials.loc[(who == "01") & first & (trials["trial"] < 25), "rt"] = 0.05
    trials.loc[(who == "02") & first, "response"] = 0
    trials.loc[(who == "05") & first & (trials["trial"] < 4), "rt"] = [0.05, 99, np.nan]
    trials = trials[
        ~((who == "03") & (trials["block"] == "2"))
        & ~((who == "04") & first & (trials["trial"] > 9))
    ]
    blocks = split(ef.read_trials(trials), LABELS, Exclusions(), 25)
    assert list(blocks.excluded["participant"].str[-2:]) == ["01", "02", "03", "04"]
    assert blocks.excluded["reason"].nunique() == 4
    assert list(blocks.record.left_out.values()) == [180, 180, 100, 109, 1, 1]
    assert blocks.first["rt"].isna().sum() == 1  # the timeout, which the fit models
    assert blocks.record.kept == len(blocks.first) + len(blocks.second) + 12 * 20
    lenient = Exclusions(min_accuracy=0, max_bad_share=1, min_trials=5)
    assert len(split(ef.read_trials(trials), LABELS, lenient, 25).excluded) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="block"), '"block": "NAME"'),
        (lambda t: t.replace({"block": {"2": "test"}}), r"blocks=.FIRST, SECOND"),
        (lambda t: t.head(900), "at least 12"),
        (lambda t: t.assign(coherence=t["trial"] % 2), "exactly one coherence"),
        (lambda t: t.assign(trial=t["trial"] // 2), "repeated trial number"),
    ],
)
def test_unusable_studies_are_explained(change, message):
    with pytest.raises(ef.InputError, match=message):
        analyze(change(simulate(SMALL, seed=0)[0]))


def test_the_command_takes_a_users_own_layout(run, tmp_path):
    """No baseline, groups or trial numbers; other names; milliseconds; timeouts."""
    trials = (
        simulate(SMALL, seed=0)[0].query("block != 'baseline'").drop(columns=["coherence", "trial"])
    )
    trials["rt"] = (1000 * trials["rt"]).where(trials["rt"] < 4)
    trials.replace({"1": "train", "2": "test"}).rename(columns={"block": "phase"}).to_csv(
        tmp_path / "data.csv", index=False
    )
    status, printed = run(
        "analyze", "learning", tmp_path / "data.csv", "--column", "block=phase",
        "--blocks", "train,test", "--rt-unit", "ms", "--deadline", 4, "--collapsing",
        "--window", 30, "--method", "laplace", "--seed", 1, "--out", tmp_path / "out",
    )  # fmt: skip
    assert status == 0, printed
    settings = json.loads((tmp_path / "out" / "run.json").read_text())
    assert settings["conclusion"]["headline"] in (tmp_path / "out" / "report.html").read_text(
        encoding="utf-8"
    )
    assert "collapse" in ef.load(tmp_path / "out" / "network_block2").posterior
    assert "cannot tell" in printed  # 16 people are too few
    assert 30 in set(pd.read_csv(tmp_path / "out" / "windows.csv")["window"])


def test_reproduce_reports_the_misprint_and_labels_simulated_data(run, tmp_path):
    assert run("reproduce", "learning", "--out", tmp_path)[0] == 0
    claims = pd.read_csv(tmp_path / "claims.csv", index_col="claim")
    assert list(claims) == ["paper", "computed", "holds"]
    assert claims.loc[claims["paper"].str.contains("Fig. [24]"), "holds"].all()
    assert claims.loc["Eq. 6, as printed, gives the network's mean learning", "holds"] is False
    assert claims.loc[claims["holds"].isna(), "computed"].str.contains("simulated").all()
    assert {"figure_2.pdf", "figure_3.pdf", "figure_4.pdf"} < {
        file.name for file in (tmp_path / "figures").iterdir()
    }
