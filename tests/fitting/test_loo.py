import numpy as np
import pytest
from arviz_stats.base import array_stats
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import norm

import effortful as ef
from effortful.fitting.checking import pointwise
from effortful.fitting.checking.psis import leave_one_out
from effortful.fitting.checking.simulation import simulate


def test_psis_agrees_with_arviz():
    rng = np.random.default_rng(0)
    # 1,600 draws make the tail a whole number, which implementations round in different ways.
    values = -np.geomspace(0.01, 3, 40)[:, None] * rng.standard_normal((40, 1600)) ** 2
    weights, shape = array_stats.psislw(values)
    elpd, within, ours = leave_one_out(values)
    assert shape.min() < 0.3 < 1 < shape.max()
    assert_allclose(ours, shape, atol=1e-9)
    assert_allclose(elpd, logsumexp(values + weights, axis=1), atol=1e-9)
    assert_allclose(within, logsumexp(values, axis=1, b=1 / 1600), atol=1e-12)


def test_psis_matches_exact_leave_one_out_for_a_normal_mean():
    rng = np.random.default_rng(1)
    y = rng.standard_normal(20)
    draws = rng.normal(y.mean(), 20**-0.5, 100_000)
    exact = norm.logpdf(y, (y.sum() - y) / 19, np.sqrt(1 + 1 / 19))
    assert_allclose(leave_one_out(norm.logpdf(y[:, None], draws))[0], exact, atol=0.01)


def test_a_constant_likelihood_is_reliable_and_a_lone_outlier_is_not():
    values = np.full((2, 400), -2.0)
    values[1, 0] = -2000
    elpd, _, shape = leave_one_out(values)
    assert elpd == pytest.approx([-2, -2000 + np.log(400)])
    assert list(shape) == [0, np.inf]


@pytest.mark.parametrize(
    "extra", [{"collapse": "1"}, {"bias": "1", "drift_sd": 0.5, "lapse": 0.02}]
)
def test_pointwise_likelihood_is_the_public_density(simulate_people, monkeypatch, extra):
    monkeypatch.setattr(pointwise, "_VALUES", 7000)  # several pieces for each person
    formula = "condition + (1 + condition | participant)"
    trials = simulate_people(3, 60, seed=2, effect=0.5)
    extra = extra | {"t0_range": 0, "deadline": 1.5, "lapse_window": 1.5}
    fit = ef.fit(trials, drift=formula, **extra, method="laplace", draws=300, seed=1)
    rt, response = fit.model.data["rt"], fit.model.data["response"]
    process = simulate(
        fit.model, fit.posterior, fit.model.data, np.random.default_rng(0)
    ).parameters
    lapse, omission = process.pop("lapse"), process.pop("omission")
    answered = (1 - lapse) * np.exp(ef.diffusion.logpdf(rt, response, **process)) + lapse / 3
    censored = (1 - lapse) * np.exp(ef.diffusion.logsf(1.5, **process))
    ours = np.vstack([piece() for piece in pointwise.pieces(fit.model, fit.posterior)])
    assert rt.isna().sum() > 10
    expected = omission * rt.isna().to_numpy() + (1 - omission) * np.where(
        rt.isna(), censored, answered
    )
    assert_allclose(ours.T, np.log(expected), atol=1e-10)


def both_bounds(trials):
    fit = {"method": "laplace", "draws": 500, "seed": 1}
    return {"constant": ef.fit(trials, **fit), "collapsing": ef.fit(trials, collapse="1", **fit)}


@pytest.mark.filterwarnings("ignore::effortful.MisfitWarning")
def test_collapsing_bounds_are_preferred_only_when_they_are_true(simulate_people):
    true = ef.compare(both_bounds(simulate_people(8, 300, seed=1, collapse=0.4)))
    assert true.preferred == "collapsing"
    assert true.table["p_loo"].between(15, 35).all()  # 24 effects and a few shared ones
    false = ef.compare(both_bounds(simulate_people(8, 300, seed=1)))
    assert false.preferred != "collapsing"
    assert "Laplace" in repr(false)
    varying = simulate_people(12, 300, seed=1, drift=2.0, threshold=0.6, t0=0.4, t0_range=0.15)
    assert ef.compare(both_bounds(varying)).preferred != "collapsing"


def test_differences_pair_trials_whatever_the_row_order(simulate_people):
    trials = simulate_people(4, 80, seed=3, collapse=0.3)
    fits = both_bounds(trials)
    gaps = fits["constant"].loo()["elpd"] - fits["collapsing"].loo()["elpd"]
    second = ef.compare(fits).table.iloc[1]
    assert -second["difference"] == pytest.approx(abs(gaps.sum()))
    assert second["difference_se"] == pytest.approx(gaps.std() * len(gaps) ** 0.5)
    fits["constant"] = both_bounds(trials[::-1])["constant"]
    assert ef.compare(fits).table["difference_se"][1] == pytest.approx(
        second["difference_se"], 0.01
    )


def test_fits_that_cannot_be_compared_are_refused(simulate_people, small_fit):
    trials = simulate_people(8, 120, seed=1, effect=0.5)
    for message, fits in {
        "at least two": [small_fit],
        "different trials": [small_fit, ef.fit(trials, deadline=2, method="laplace")],
        "needs 100 draws": [ef.fit(trials, method="laplace", draws=50), small_fit],
    }.items():
        with pytest.raises(ef.InputError, match=message):
            ef.compare(fits)
