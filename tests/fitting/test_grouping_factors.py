"""Items, sites and other grouping factors, against the exact posterior of a linear mixed model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special, stats

import effortful as ef
from effortful.fitting.checking.pointwise import pieces
from effortful.fitting.checking.simulation import simulate
from effortful.fitting.regression.preparation import prepare
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.regression.specification import specify
from effortful.fitting.sampling.levels import coupling_of, shift_of
from effortful.fitting.sampling.posterior import Posterior
from effortful.planning import plan


def ratings(people, items, seed, share=0.8):
    """Simulated numbers, from people nested in rooms within sites, who each rate most items."""
    rng = np.random.default_rng(seed)
    person, item = np.divmod(np.flatnonzero(rng.random(people * items) < share), items)
    levels = {"participant": person, "item": item, "site": person % 4, "room": person % 8}
    effects = sum(rng.normal(0, 0.6, codes.max() + 1)[codes] for codes in levels.values())
    predictors = {"length": rng.normal(size=items)[item], "urban": person % 2}
    return pd.DataFrame(levels | predictors | {"response": effects + rng.normal(size=len(item))})


def exact_fixed_effects(fit, data, factors, count=4000):
    """The fit's rows, and their exact means and SDs, by importance sampling over the SDs."""
    priors, design = build_priors(fit.model), fit.model.regressions["mean"].fixed.values
    data = fit.model.data
    blocks = [
        design @ priors.factor,
        *(np.eye(len(g.levels))[g.codes] for g in map(fit.model.groupings.get, factors)),
    ]
    joint, rng = np.hstack(blocks), np.random.default_rng(0)
    gram, linear = joint.T @ joint, joint.T @ (data["response"] - design @ priors.mean)
    table = fit.summary().set_index("term")
    terms = [fit.model.groupings[factor].term("sd", "Intercept") for factor in factors]
    proposal = stats.t(4, table.loc[terms, "mean"], 1.2 * table.loc[terms, "sd"])
    rows, weights = [], []
    for sd in proposal.rvs((count, len(terms)), random_state=rng):
        if (sd > 0).all():
            scales = np.repeat([1, *sd], [block.shape[1] for block in blocks])
            covariance = np.linalg.inv(np.eye(len(scales)) + gram * np.outer(scales, scales))
            mean = covariance @ (scales * linear)
            evidence = (mean @ (scales * linear) + np.linalg.slogdet(covariance)[1]) / 2
            prior = stats.halfnorm.logpdf(sd, scale=fit.model.specification.scale[1])
            weights.append(evidence + (prior - proposal.logpdf(sd)).sum())
            size = len(priors.mean)
            beta = priors.mean + priors.factor @ mean[:size]
            variance = np.diag(priors.factor @ covariance[:size, :size] @ priors.factor.T)
            rows.append([[*beta, *sd], [*(variance + beta**2), *sd**2]])
    first, second = np.tensordot(special.softmax(weights), rows, 1)
    labels = [*fit.model.regressions["mean"].fixed.labels, *terms]
    return table.loc[labels], first, np.sqrt(second - first**2)


@pytest.mark.parametrize(("method", "tolerance"), [("nuts", 0.1), ("laplace", 0.3)])
@pytest.mark.parametrize(
    ("people", "items", "groups", "factors"),
    [
        (12, 10, "(1 | item)", ["item"]),
        (10, 90, "(1 | item)", ["item"]),
        (32, 8, "(1 | item) + (1 | site/room)", ["item", "site", "site:room"]),
    ],
    ids=["few items", "many items", "crossed and nested"],
)
def test_the_posterior_is_that_of_the_linear_mixed_model(
    people, items, groups, factors, method, tolerance
):
    data, formula = ratings(people, items, seed=1), f"length + urban + (1 | participant) + {groups}"
    fit = ef.fit(data, model="estimate", mean=formula, noise=1.0, lapse=0, method=method, seed=1)
    assert fit.verdict.converged
    found, mean, sd = exact_fixed_effects(fit, data, ["participant", *factors])
    assert (abs(found["mean"] - mean) < tolerance * sd).all(), (found, mean, sd)
    assert_allclose(found["sd"], sd, rtol=tolerance)


@pytest.fixture(scope="module")
def words(simulate_people):
    """Simulated diffusion trials with item effects, timeouts, and two people with fast guesses."""
    rng, item = np.random.default_rng(0), np.tile(np.arange(60) // 3, 5)
    trials = simulate_people(5, 60, seed=1, drift=1.5 + rng.normal(0, 0.8, 20)[item], threshold=0.8)
    trials.loc[[0, 60], "rt"] = 0.22
    late = trials["rt"] > 1.3
    trials.loc[late, ["rt", "response"]] = np.nan
    return trials.assign(item=[f"w{i}" for i in item], block=np.tile([1, 2, 3], 100))


RICH = {
    "drift": "condition + (1 | participant) + (1 + condition | item)",
    "threshold": "1 + (1 | participant) + (1 | item) + (1 | participant:block)",
    "t0_range": 0,
}


@pytest.mark.parametrize("model", ["diffusion", "lba"])
def test_the_gradient_matches_finite_differences(words, model):
    formulas = RICH if model == "diffusion" else {"drift": "accumulator + (accumulator | item)"}
    priors = {"drift": {"Intercept": "halfcauchy(2)", "sd(Intercept | item)": "gamma(2, 3)"}}
    model, _ = prepare(
        words, specify(formulas | {"lapse": 1e-6}, model, priors=priors, correlations="all")
    )
    posterior = Posterior(model, build_priors(model))
    assert len(posterior.folds.owner) > 0 or model.response_model.name == "lba"
    position = posterior.start(np.random.default_rng(0))
    steps = 1e-5 * np.eye(len(position))
    slopes = [
        posterior.log_density(position + s)[0] - posterior.log_density(position - s)[0]
        for s in steps
    ]
    assert_allclose(
        posterior.log_density(position)[1], np.array(slopes) / 2e-5, rtol=1e-5, atol=1e-5
    )


@pytest.fixture(scope="module")
def fit(words):
    return ef.fit(words, **RICH, lapse_window=1.2, method="laplace", draws=1000, seed=1)


def test_each_trials_likelihood_has_its_items_effects(fit):
    data, draws = fit.model.data, fit.posterior.isel(draw=slice(20))
    process = simulate(fit.model, draws, data, np.random.default_rng(0)).parameters
    lapse, omission = process.pop("lapse"), process.pop("omission")
    guess = (data["rt"].to_numpy() <= 1.2) / 2.4
    density = (1 - lapse) * np.exp(ef.diffusion.logpdf(data["rt"], data["response"], **process))
    expected = np.log((1 - omission) * (density + lapse * guess))
    found = np.vstack([piece() for piece in pieces(fit.model, draws)]).T
    assert_allclose(found[:, data["rt"].notna()], expected[:, data["rt"].notna()], atol=1e-10)


def test_tables_name_each_factor_and_survive_saving(fit, tmp_path):
    terms = set(fit.summary()["term"])
    assert {"sd(Intercept)", "sd(Intercept | item)", "sd(Intercept | participant:block)"} < terms
    assert "cor(Intercept, condition[hard] | item)" in terms
    assert fit.levels().groupby("factor").size().to_dict() == {"item": 60, "participant:block": 15}
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(ef.load(tmp_path / "fit.nc").loo(), fit.loo())


def test_predictions_for_known_new_and_median_items(fit):
    rows = pd.DataFrame({"item": ["w3", "new"], "condition": "easy"})
    drift = fit.predict(rows, draws=1000, seed=1).pivot(index="draw", columns="row", values="drift")
    median = fit.predict(rows[["condition"]], draws=1000, seed=1)["drift"]
    own = fit.levels().query("level == 'w3' and parameter == 'drift' and term == 'Intercept'")
    assert drift[1].mean() - median.mean() == pytest.approx(own["mean"].item())
    between = float((fit.posterior["drift_spread_by_item"][..., 0] ** 2).mean())
    assert drift[2].var() == pytest.approx(median.var() + between, rel=0.2)


def test_a_plan_shares_items_between_their_kinds_and_counterbalances_them():
    study = plan(
        drift="frequency + cue + (1 | participant) + (1 | item)",
        between_items={"frequency": ["high", "low"]},
        within={"cue": ["a", "b"]},
        items=10,
    )
    data = study.model(4, 20).data
    by_item = data.groupby("(item)")
    assert by_item["frequency"].nunique().tolist() == [1] * 10
    assert by_item["cue"].nunique().tolist() == [2] * 10
    assert data.groupby(["participant", "(item)"]).size().tolist() == [2] * 40


def test_a_pilots_items_can_be_kept_or_multiplied(fit):
    assert len(plan(fit).model(10, 60).groupings["item"].levels) == 20
    model = plan(fit, items=30).model(10, 60)
    assert [len(grouping.levels) for grouping in model.groupings.values()] == [10, 30, 30]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("(1 | items)", "Did you mean 'item'"),
        ("(0 + length | item)", "never changes within a level of item"),
        ("(1 | lab)", "on every trial"),
        ("(1 | code)", "Write participant"),
    ],
)
def test_unusable_factors_are_refused(formula, message):
    data = ratings(4, 5, seed=1).assign(lab="a", code=lambda own: own["participant"] + 100)
    with pytest.raises(ef.InputError, match=message):
        ef.fit(data, model="estimate", mean=formula)


def test_a_coupling_in_patches_multiplies_as_its_matrix_does():
    rng = np.random.default_rng(1)
    patterns = rng.random((4, 30)) < [[0.0], [0.2], [0.5], [1.0]]
    matrix = rng.normal(size=(12, 30)) * patterns[rng.permutation(12) % 4]
    coupling, effects = coupling_of(sparse.csr_array(matrix)), rng.normal(size=30)
    assert len(coupling.starts) == 5
    np.testing.assert_allclose(shift_of(coupling, effects), matrix @ effects, atol=1e-5)
