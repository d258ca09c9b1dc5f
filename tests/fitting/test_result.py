import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import effortful as ef
from effortful.fitting.checking.pointwise import pieces
from effortful.fitting.checking.simulation import replicate, simulate
from effortful.fitting.sampling import nuts


def test_tables_agree_with_the_draws(small_fit):
    draws = small_fit.posterior
    summary = small_fit.summary()
    assert list(summary) == [
        "parameter",
        "term",
        "scale",
        "mean",
        "sd",
        "lower",
        "upper",
        "ess_bulk",
        "r_hat",
    ]
    assert summary.query("parameter == 'threshold'")["scale"].eq("log").all()
    conditions = small_fit.conditions().set_index("parameter")
    assert conditions.loc["threshold", "mean"] == pytest.approx(np.exp(draws["threshold"]).mean())
    hard = draws["drift"].sum("drift_term") + draws["drift_participant"].sum("drift_effect")
    people = small_fit.participants().query("parameter == 'drift' and condition == 'hard'")
    assert_allclose(people["mean"], hard.mean(["chain", "draw"]))


def test_arviz_reads_the_tree_and_agrees_on_diagnostics(small_fit, tmp_path):
    small_fit.save(tmp_path / "fit.nc")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz

        theirs = arviz.summary(
            arviz.from_netcdf(tmp_path / "fit.nc"), var_names=["drift"], round_to="none"
        )
    ours = small_fit.summary().head(2)
    assert_allclose(
        ours[["mean", "ess_bulk", "r_hat"]], theirs[["mean", "ess_bulk", "r_hat"]], rtol=1e-3
    )


def test_a_saved_fit_summarises_and_predicts_in_a_new_process(small_fit, tmp_path):
    small_fit.save(tmp_path / "fit.nc")
    loaded = ef.load(tmp_path / "fit.nc")
    assert loaded.tree.identical(small_fit.tree)
    assert_frame_equal(loaded.participants(), small_fit.participants())
    script = "import sys, effortful as ef; f = ef.load(sys.argv[1]); print(f); "
    script += "ef.write_report(f, sys.argv[2])"
    paths = [tmp_path / "fit.nc", tmp_path / "report.html"]
    printed = subprocess.run(
        [sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True
    )
    assert printed.stdout.strip() == repr(small_fit).strip()
    assert "Observed against predicted" in paths[1].read_text(encoding="utf-8")


def test_format_1_still_opens():
    """The file is a Laplace fit of simulated trials, with 20 draws. Never write it again."""
    fit = ef.load(Path(__file__).with_name("format_1.nc"))
    assert fit.verdict.status == "approximate"
    assert fit.record.kept == len(fit.model.data) == 60
    drift = fit.conditions().query("parameter == 'drift'")
    assert list(drift["condition"]) == ["easy", "hard"]
    assert_allclose(drift["mean"], fit.posterior["drift"].mean(["chain", "draw"]).cumsum())
    assert len(fit.participants()) == 12


def test_format_1_keeps_its_likelihood():
    """Its lapses were uniform up to the longest RT, and t0 had no range."""
    fit = ef.load(Path(__file__).with_name("format_1.nc"))
    data, process = (
        fit.model.data,
        simulate(fit.model, fit.posterior, fit.model.data, np.random.default_rng(0)).parameters,
    )
    lapse, omission = process.pop("lapse"), process.pop("omission")
    assert not omission.any()
    assert not process["t0_range"].any()
    density = np.exp(ef.diffusion.logpdf(data["rt"], data["response"], **process))
    expected = np.log((1 - lapse) * density + lapse / (2 * data["rt"].max()))
    assert_allclose(np.vstack([piece() for piece in pieces(fit.model, fit.posterior)]).T, expected)


def test_format_2_still_opens():
    """A Laplace fit of a simulated LBA with items and two deadlines. Never write it again."""
    fit = ef.load(Path(__file__).with_name("format_2.nc"))
    assert fit.model.specification.options == ("left", "right")
    assert (len(fit.model.data), fit.record.censored, len(fit.levels())) == (108, 4, 6)
    assert fit.loo()["elpd"].sum() == pytest.approx(-5.2871, abs=1e-3)


def test_files_that_are_not_fits_are_refused(small_fit, tmp_path):
    (tmp_path / "text.nc").write_text("hello")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    newer = small_fit.tree.copy()
    newer.attrs["effortful_format"] = 99
    newer.to_netcdf(tmp_path / "newer.nc", engine="h5netcdf")
    for name, message in {
        "text": "damaged",
        "other": "not a fit",
        "newer": "Upgrade",
        "no": "not exist",
    }.items():
        with pytest.raises(ef.InputError, match=message):
            ef.load(tmp_path / f"{name}.nc")


def test_replicates_resemble_the_data(small_fit):
    rt, response = replicate(small_fit.model, small_fit.posterior, 100, seed=0)
    data = small_fit.model.data
    for simulated, observed in (
        (np.median(rt, axis=1), data["rt"].median()),
        (response.mean(axis=1), data["response"].mean()),
    ):
        assert abs(simulated.mean() - observed) < 2 * simulated.std()


def test_a_short_run_is_not_called_converged(simulate_people):
    with pytest.warns(ef.ConvergenceWarning, match="Do not use these estimates"):
        fit = ef.fit(simulate_people(4, 40, seed=1), draws=30, seed=1)
    assert not fit.verdict.converged
    assert "Not converged" in repr(fit)


def test_the_verdict_names_a_participant_whose_chains_disagree(small_fit):
    assert small_fit.verdict.status == "converged"
    tree = small_fit.tree.copy(deep=True)
    tree["posterior"]["t0_participant"].values[0, :, 2] -= 0.5
    verdict = ef.Fit(tree).verdict
    assert (verdict.status, verdict.participants, verdict.converged) == (
        "partly converged",
        ("p3",),
        False,
    )
    tree["sample_stats"]["diverging"].values[:, :50] = True
    assert ef.Fit(tree).verdict.status == "not converged"
    with pytest.warns(ef.ConvergenceWarning):
        ef.Fit(tree).hypothesis("drift:Intercept > 0", progress=False)


def test_an_interrupted_run_returns_nothing():
    def interrupt(_):
        raise KeyboardInterrupt

    settings = {
        "chains": 2,
        "tune": 100,
        "draws": 10**6,
        "target_accept": 0.8,
        "cores": 1,
        "seed": 1,
    }
    with pytest.raises(KeyboardInterrupt):
        nuts.sample(
            lambda x: (-x @ x / 2, -x),
            lambda rng: rng.normal(size=2),
            lambda x: x.copy(),
            **settings,
            advance=interrupt,
        )
