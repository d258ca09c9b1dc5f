"""Individual differences: scores from a second file, correlations, reliabilities and the export."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import effortful as ef
from effortful.errors import InputError

PEOPLE, TRIALS = 150, 12
QUICK = {
    "model": "estimate",
    "noise": "1",
    "lapse": 0,
    "method": "laplace",
    "seed": 1,
    "progress": False,
}


@pytest.fixture(scope="module")
def study():
    """Simulated. Intercepts correlate 0.7 with the score, and each has a reliability of a half."""
    rng, person = np.random.default_rng(1), np.arange(PEOPLE).repeat(TRIALS)
    score, rest, slope = rng.normal(size=(3, PEOPLE))
    people = pd.DataFrame({"Subject": [f"{i:03d}" for i in range(PEOPLE)], "iq": 100 + 15 * score})
    people["group"] = rng.choice(["young", "old"], PEOPLE)
    true = {"intercept": 0.7 * score + 0.71 * rest, "slope": 0.5 + slope}
    x = np.resize([-1, 1], len(person))
    mean = (true["intercept"] + 2 * (people["group"] == "young"))[person].to_numpy() + true[
        "slope"
    ][person] * x
    trials = pd.DataFrame(
        {"participant": person, "x": x, "response": rng.normal(mean, TRIALS**0.5)}
    )
    return trials, people, true


@pytest.fixture(scope="module")
def fit(study):
    trials = ef.read_trials(study[0], kind="number", participants=study[1])
    return ef.fit(trials, mean="group + x + (1 + x | participant)", **QUICK)


def test_the_correlation_is_that_of_the_true_values_and_not_of_shrunken_means(study, fit):
    _, people, true = study
    result = ef.correlate(fit, people, "IQ")
    intercept, slope = (row for _, row in result.table.iterrows())
    actual = np.corrcoef(true["intercept"], people["iq"])[0, 1]
    shrunken = fit.posterior["mean_participant"].mean(("chain", "draw"))[:, 0]
    assert np.corrcoef(shrunken, people["iq"])[0, 1] < actual - 0.12
    assert intercept["lower"] < actual < intercept["upper"]
    assert intercept["mean"] > np.corrcoef(shrunken, people["iq"])[0, 1] + 0.12
    assert slope["lower"] < 0 < slope["upper"]
    assert result.given == ["group"]


def test_people_with_no_score_are_left_out_and_counted(study, fit):
    result = ef.correlate(fit, study[1][["Subject", "iq"]][5:])
    assert result.fit.record.left_out == {"participants with no iq": 5 * TRIALS}
    assert "0, 1, 2, 3, 4" in str(result)


def test_reliability_is_the_share_of_variance_that_is_true(fit):
    spread, noise = (
        fit.posterior["mean_spread"].mean(("chain", "draw")),
        np.exp(fit.posterior["noise"].mean()),
    )
    expected = spread**2 / (spread**2 + noise**2 / TRIALS)
    assert_allclose(fit.reliability()["mean"], expected, atol=0.03)


def test_the_wide_table_has_each_persons_conditions_and_coefficients(study, fit):
    table = fit.people()
    assert list(table) == [
        "participant",
        "group",
        "trials",
        "mean (x -1)",
        "mean (x 1)",
        "mean:Intercept",
        "mean:x",
    ]
    assert list(table["group"]) == list(study[1]["group"])
    assert_allclose(table["mean (x 1)"], table["mean:Intercept"] + table["mean:x"])
    assert_allclose(table["mean (x -1)"], table["mean:Intercept"] - table["mean:x"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: pd.concat([p, p[:1].assign(iq=3)]), "row 151.*has a second, different row"),
        (lambda p: p.assign(Subject="s" + p["Subject"]), "none of its participants"),
        (lambda p: p.rename(columns={"Subject": "who"}), "no column names the participant"),
        (lambda p: p.assign(x=5), "'x' is '5' in the participants' file"),
    ],
)
def test_a_second_file_that_cannot_be_joined_is_explained(study, change, message):
    with pytest.raises(InputError, match=message):
        ef.read_trials(study[0], kind="number", participants=change(study[1]))


def test_the_commands_answer_from_saved_files(study, fit, run, tmp_path):
    fit.save(saved := tmp_path / "fit.nc")
    study[1].to_csv(scores := tmp_path / "scores.csv", sep=";", decimal=",", index=False)
    status, printed = run("correlate", saved, scores, "--score", "iq", "--out", tmp_path / "r")
    assert status == 0
    expected = ef.correlate(fit, study[1], "iq").table
    assert_allclose(pd.read_csv(tmp_path / "r" / "correlations.csv")["mean"], expected["mean"])
    assert "--score NAME" in run("correlate", saved, scores, "--out", tmp_path / "no")[1]

    status, printed = run(
        "hypothesis", saved, "mean:x > 0", "--rope", "0.1", "--out", tmp_path / "h"
    )
    assert status == 0
    assert "evidence for an effect of that sign" in printed
    draws = pd.read_csv(tmp_path / "h" / "draws.csv")
    assert_allclose(draws["mean:x > 0"], fit.posterior["mean"].sel(mean_term="x")[0])


@pytest.mark.filterwarnings("ignore")  # ArviZ's own, of its next version
def test_arviz_reads_the_export(small_fit, run, tmp_path):
    import arviz as az
    import matplotlib as mpl

    mpl.use("agg")
    small_fit.save(tmp_path / "fit.nc")
    assert run("export", tmp_path / "fit.nc", "--draws", 1000, "--out", tmp_path / "out")[0] == 0
    data = az.from_netcdf(tmp_path / "out" / "arviz.nc")
    loo = az.loo(data)
    elpd = loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo
    assert elpd == pytest.approx(small_fit.loo()["elpd"].sum(), abs=1.5)
    assert data["posterior_predictive"]["rt"].shape == (4, 250, 960)
    if az.__version__.startswith("0."):
        az.plot_ppc(data, var_names=["rt"], num_pp_samples=5)
        az.plot_bf(data, var_name="drift:condition[hard]")
    else:
        az.plot_ppc_dist(data, var_names=["rt"], num_samples=5)
        az.plot_bf(data, var_names=["drift:condition[hard]"])
    mpl.pyplot.close("all")
