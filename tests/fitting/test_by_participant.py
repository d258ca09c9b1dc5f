"""Comparison by participant, against closed forms and quadrature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import log_expit, logsumexp

import effortful as ef
from effortful.fitting.checking.marginal import marginal_likelihoods
from effortful.fitting.checking.shares import model_shares
from effortful.fitting.results.values import some_draws

QUICK = {"method": "laplace", "seed": 1, "lapse": 0, "progress": False}


def estimated(fit, draws):
    chosen = some_draws(fit.posterior, draws, np.random.default_rng(0))
    rng = np.random.default_rng(1)
    return chosen.isel(chain=0), marginal_likelihoods(fit.model, chosen, rng, lambda _: None)


@pytest.fixture(scope="module")
def numbers():
    """Simulated responses that rise with age between people, and with x within them."""
    rng, person = np.random.default_rng(1), np.repeat(np.arange(30), 40)
    age, x, item = rng.normal(size=30)[person], rng.normal(size=1200), rng.integers(25, size=1200)
    own = rng.normal(0, [0.5, 0.3], (30, 2))[person]
    response = age + own[:, 0] + (0.5 + own[:, 1]) * x + rng.normal(0, 0.4, 25)[item]
    table = {"participant": person, "age": age, "x": x, "item": item}
    return pd.DataFrame(table).assign(response=response + rng.normal(size=1200))


@pytest.fixture(scope="module")
def lines(numbers):
    formulas = {"age": "age + x + (x | participant)", "none": "x + (x | participant)"}
    return {
        name: ef.fit(numbers, model="estimate", mean=f"{text} + (1 | item)", noise="1", **QUICK)
        for name, text in formulas.items()
    }


def test_a_linear_models_marginal_likelihood_is_its_multivariate_normal(lines):
    fit = lines["age"]
    draws, (found, _) = estimated(fit, 40)
    expected = np.empty_like(found)
    for d in range(40):
        draw = draws.isel(draw=d)
        sd, r = draw["mean_spread"].to_numpy(), draw["correlation"].item()
        for i, (_, own) in enumerate(fit.model.data.groupby("participant")):
            z = np.column_stack([np.ones(len(own)), own["x"]]) * sd
            covariance = z @ [[1, r], [r, 1]] @ z.T + np.exp(2 * draw["noise"].item()) * np.eye(40)
            mean = np.column_stack([np.ones(40), own["age"], own["x"]]) @ draw["mean"].to_numpy()
            mean += draw["mean_by_item"].to_numpy()[own["(item)"].cat.codes, 0]
            expected[i, d] = stats.multivariate_normal.logpdf(own["response"], mean, covariance)
    assert np.abs(found - expected).mean() < 0.1
    assert np.exp(found - expected).mean() == pytest.approx(1, abs=0.01)


def test_people_are_left_out_as_quadrature_has_it_when_their_posteriors_are_skewed():
    rng = np.random.default_rng(2)
    ones = rng.binomial(12, 1 / (1 + np.exp(-rng.normal(2, 1.5, 40))))
    responses = (np.arange(12) < ones[:, None]).ravel().astype(int)
    trials = pd.DataFrame({"participant": np.repeat(np.arange(40), 12), "response": responses})
    fit = ef.fit(trials, model="choice", **QUICK)
    z, weights = np.polynomial.hermite_e.hermegauss(60)
    mean, sd = (
        fit.posterior[n].to_numpy().reshape(-1, 1) for n in ("preference", "preference_spread")
    )
    each = [k * log_expit(mean + sd * z) + (12 - k) * log_expit(-mean - sd * z) for k in ones]
    marginal = logsumexp(each, axis=2, b=weights / weights.sum())
    expected = np.log(len(mean)) - logsumexp(-marginal, axis=1)
    found = fit.loo("participant")
    assert (ones == 12).sum() > 5
    assert_allclose(found["elpd"], expected, atol=0.1)
    assert found["elpd"].sum() == pytest.approx(expected.sum(), abs=0.3)


def test_an_effect_between_people_is_seen_by_default_where_trials_are_blind_to_it(lines):
    by_default, by_trial = ef.compare(lines), ef.compare(lines, "trial")
    assert (by_default.by, by_default.preferred) == ("participant", "age")
    assert by_default.table["share"].iloc[0] > 0.5
    assert by_trial.preferred is None
    assert "predicts a new participant best" in by_default.conclusion


@pytest.mark.parametrize("lead", [0.0, 0.7, 4.0])
def test_shares_match_quadrature(lead):
    evidence = np.random.default_rng(3).normal([lead, 0, 0], 2.0, (14, 3))
    a, b = (grid.ravel() for grid in np.meshgrid(*[(np.arange(600) + 0.3) / 600] * 2))
    shares = np.column_stack([a, b, 1 - a - b])[a + b < 1]
    heights = np.log(shares @ np.exp(evidence).T).sum(axis=1)
    weights = np.exp(heights - logsumexp(heights))
    odds = np.exp(np.log(np.exp(evidence).mean(axis=1)).sum() - logsumexp(heights)) * len(shares)
    risk, commonest = odds / (1 + odds), np.bincount(shares.argmax(axis=1), weights)

    found = model_shares(pd.DataFrame(evidence - 5000))
    assert_allclose(found.table["share"], weights @ shares, atol=0.005)
    assert found.omnibus_risk == pytest.approx(risk, abs=0.01)
    assert_allclose(
        found.table["protected_exceedance"], (1 - risk) * commonest + risk / 3, atol=0.01
    )
    assert_allclose(found.people.sum(axis=1), 1)


def test_models_that_predict_alike_leave_their_shares_unknown():
    found = model_shares(pd.DataFrame(np.zeros((60, 2))))
    assert_allclose(found.table.to_numpy(), [[0.5, 0.025, 0.975, 0.5]] * 2, atol=0.03)


def test_the_command_compares_by_participant(lines, run, tmp_path):
    for name, fit in lines.items():
        fit.save(tmp_path / f"{name}.nc")
    paths = [tmp_path / f"{name}.nc" for name in lines]
    status, printed = run("compare", *paths, "--by", "participant", "--out", tmp_path / "out")
    assert status == 0
    assert "protected exceedance" in printed
    people = pd.read_csv(tmp_path / "out" / "pointwise.csv")
    assert_allclose(people.groupby("participant")["probability"].sum(), np.ones(30))
    assert "Choose from" in run("compare", *paths, "--by", "item", "--out", tmp_path / "no")[1]
