"""Hypotheses, and their Bayes factors against marginal likelihoods found by quadrature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import effortful as ef
from effortful.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::effortful.MisfitWarning")
PEOPLE, TRIALS = 16, 25
KNOWN_NOISE = {"model": "estimate", "noise": 1.0, "lapse": 0, "seed": 1, "progress": False}


def one_sample(t):
    """Simulated people whose mean responses have exactly this t."""
    rng = np.random.default_rng(1)
    means = 0.6 * (stats.zscore(rng.normal(size=PEOPLE), ddof=1) + t / np.sqrt(PEOPLE))
    noise = rng.normal(size=(PEOPLE, TRIALS))
    responses = means[:, None] + noise - noise.mean(axis=1, keepdims=True)
    person = np.arange(PEOPLE).repeat(TRIALS)
    return means, pd.DataFrame({"participant": person, "response": responses.ravel()})


def log_bayes_factor(means, prior, side=0):
    """A person's mean is Normal(μ, √(σ² + 1/n)), with σ half-normal and μ from the prior."""
    mu, sigma = np.linspace(-8, 8, 4000)[:, None], np.linspace(0.002, 8, 2000)

    def log_likelihood(mu):
        variance = sigma**2 + 1 / TRIALS
        squares = ((means - means.mean()) ** 2).sum() + PEOPLE * (means.mean() - mu) ** 2
        heights = -(squares / variance + PEOPLE * np.log(variance) + sigma**2) / 2
        return logsumexp(heights, axis=-1)

    weights = prior.pdf(mu.ravel()) * (side * mu.ravel() >= 0) * 16 / 3999 * (1 + abs(side))
    return logsumexp(log_likelihood(mu), b=weights) - log_likelihood(0.0)


def fitted(trials, prior, **more):
    priors = {"mean": {"Intercept": prior, "sd(Intercept)": "halfnormal(1)"}}
    return ef.fit(trials, priors=priors, **KNOWN_NOISE, **more)


@pytest.mark.parametrize("t", [0.3, 2.0, 4.0, 9.0, 18.0])
def test_bayes_factors_match_quadrature_far_into_the_tail(t):
    means, trials = one_sample(t)
    sides = {"=": 0, ">": 1, "<": -1}
    table = fitted(trials, "normal(0, 1)").hypothesis([f"mean:Intercept {s} 0" for s in sides])
    expected = [log_bayes_factor(means, stats.norm(0, 1), side) for side in sides.values()]
    assert_allclose(np.log(table["bayes_factor"][:2]), expected[:2], atol=0.2)
    assert np.log(table["bayes_factor"][2]) == pytest.approx(expected[2], abs=0.4)
    for column, width in (("bayes_factor_narrow", 0.5), ("bayes_factor_wide", 2.0)):
        other = log_bayes_factor(means, stats.norm(0, width))
        assert np.log(table[column][0]) == pytest.approx(other, abs=0.3)


@pytest.mark.parametrize(
    ("text", "prior", "t"),
    [
        ("cauchy(0, 0.5)", stats.cauchy(0, 0.5), 1.0),
        ("cauchy(0, 0.5)", stats.cauchy(0, 0.5), 7.0),
        ("halfnormal(1)", stats.halfnorm(0, 1), 0.5),
        ("halfnormal(1)", stats.halfnorm(0, 1), 5.0),
    ],
)
def test_heavy_tailed_and_one_sided_priors_do_too(text, prior, t):
    means, trials = one_sample(t)
    found = fitted(trials, text).hypothesis("mean:Intercept = 0")["bayes_factor"].item()
    assert np.log(found) == pytest.approx(log_bayes_factor(means, prior), abs=0.2)


@pytest.fixture(scope="module")
def fit():
    """Simulated: a and b interact in the mean, which rises with x, and b changes the noise."""
    rng, n = np.random.default_rng(2), 12 * 80
    a, b = rng.choice(["low", "very high"], n), rng.choice(["u", "v"], n)
    person, x = np.arange(n) // 80, rng.uniform(0, 10, n)
    mean = rng.normal(0, 0.5, 12)[person] + 0.5 * (a != "low") * (b == "v") + 0.1 * x
    table = {"participant": person, "a": a, "b": b, "x": x}
    trials = pd.DataFrame(table).assign(response=rng.normal(mean, np.where(b == "v", 1.1, 1.0)))
    model = {"mean": "a * b + x * b + (1 + x | participant)", "noise": "b + (0 | participant)"}
    return ef.fit(trials, **KNOWN_NOISE | model, method="laplace")


def term(fit, name, label):
    return fit.posterior[name].sel({f"{name}_term": label}).to_numpy().ravel()


def test_conditions_and_terms_agree(fit):
    double = "(mean(a='very high', b=v) - mean(a=low, b=v))"
    double += " - (mean(a=very high, b=u) - mean(a=LOW, b=u))"
    slope = "mean(x=3, b=v) - mean(b=v, x=2)"
    draws = fit.draws([double, slope, "noise(b=v) / noise(b=u)", "2 * mean : x ^ 2 > -1"])
    assert_allclose(draws[double], term(fit, "mean", "a[very high]:b[v]"), atol=1e-12)
    assert_allclose(draws[slope], term(fit, "mean", "x") + term(fit, "mean", "x:b[v]"), atol=1e-12)
    assert_allclose(draws.iloc[:, 4], np.exp(term(fit, "noise", "b[v]")))
    assert_allclose(draws.iloc[:, 5], 2 * term(fit, "mean", "x") ** 2 + 1)


def test_one_null_has_one_bayes_factor_however_it_is_written(fit):
    ways = [
        "noise:b[v] = 0",
        "noise(b=v) = noise(b=u)",
        "noise(b=u) / noise(b=v) = 1",
        "3 * noise:b[v]",
    ]
    table = fit.hypothesis(ways, rope=0.1)
    assert_allclose(table["bayes_factor"], table["bayes_factor"][0], rtol=0.02)
    draws = term(fit, "noise", "b[v]")
    assert_allclose(
        table.loc[0, ["p_positive", "in_rope"]].astype(float),
        [np.mean(draws > 0), np.mean(abs(draws) < 0.1)],
    )


def test_what_is_not_a_fixed_effect_is_estimated_and_says_what_it_lacks(fit):
    table = fit.hypothesis(
        ["mean:cor(Intercept, x) = 0", "mean:sd(x) = 0", "mean(participant=3, x=0, a=low, b=u)"]
    )
    assert 0.2 < table["bayes_factor"][0] < 3  # twelve people say little of a correlation
    assert np.isnan(table["bayes_factor"][1])
    assert table["note"][1].startswith("There is no Bayes factor")
    own = fit.posterior["mean_participant"].sel(participant="3", mean_effect="Intercept")
    assert table["mean"][2] == pytest.approx(
        own.mean().item() + term(fit, "mean", "Intercept").mean()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mean:b = 0", r"no term 'mean:b'. Did you mean 'mean:.*'"),
        ("mean(a=lo) = 0", "not a level that was fitted"),
        ("noise(x=1) = 0", "noise does not depend on 'x'"),
        ("mean(a) = 0", "give each predictor one value"),
        ("lapse = 0", "lapse was not estimated"),
        ("0 < mean:x < 1", "one comparison at most"),
        ("mean:x - mean:x = 0", "tests nothing"),
        ("log(mean:x - 5) = 0", "undefined"),
        ("mean:x + __import__('os').getpid()", "cannot be used|there is no"),
        ("mean:x + `7`", "no backticks"),
        ("mean:x + x", "'x' is not a term"),
        ("mean:x =", "missing"),
        ("", "needs a term"),
    ],
)
def test_a_hypothesis_that_cannot_be_read_is_explained(fit, text, message):
    with pytest.raises(InputError, match=message):
        fit.hypothesis(text)
