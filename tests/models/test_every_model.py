"""The suite that every response model passes, a user's own among them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import effortful as ef
from effortful.fitting.checking.pointwise import pieces
from effortful.fitting.checking.population import draw_stated
from effortful.fitting.checking.simulation import replicate
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.sampling.posterior import Posterior
from effortful.planning import plan


def ex_gaussian_density(rt, mu, sigma, tau):
    z = (rt - mu) / sigma
    return special.log_ndtr(z - sigma / tau) + sigma / tau * (sigma / tau / 2 - z) - np.log(tau)


def ex_gaussian_simulator(rng, mu, sigma, tau):
    return rng.normal(mu, sigma) + rng.exponential(tau)


EX_GAUSSIAN = ef.ResponseModel(
    "ex-Gaussian",
    {
        "mu": ef.Parameter((0.45, 0.7), "log", "s"),
        "sigma": ef.Parameter((0.03, 0.06), "log", "s", default="1"),
        "tau": ef.Parameter((0.1, 0.4), "log", "s"),
    },
    ex_gaussian_density,
    ex_gaussian_simulator,
)


@dataclass
class Case:
    settings: dict
    #: The parameter that a condition changes, and the codes of the responses.
    varied: str = "drift"
    responses: tuple = (0, 1)
    limits: dict = field(default_factory=lambda: {"deadline": 1.2})


FULL = {"bias": "1", "collapse": "1", "drift_sd": "1", "bias_range": "1"}
CASES = {
    "diffusion": Case({}),
    "full diffusion": Case(FULL),
    "trimmed diffusion": Case({}, limits={"rt_range": (0.45, 1.5)}),
    "trimmed below, with a deadline": Case({}, limits={"rt_range": (0.5, np.inf), "deadline": 1.2}),
    "go/no-go": Case({"model": "go_nogo", "bias": "1"}, responses=(1,)),
    "lba": Case({"model": "lba", "options": 3}, "threshold", (0, 1, 2), {"deadline": 0.8}),
    "lba with one start": Case({"model": "lba", "start_range": 0}, "threshold"),
    "trimmed lba": Case({"model": "lba"}, "threshold", limits={"rt_range": (0.5, 1.0)}),
    "racing diffusion": Case({"model": "racing_diffusion"}, "threshold", limits={"deadline": 0.7}),
    "racing diffusion with a range": Case(
        {"model": "racing_diffusion", "start_range": "1", "options": 3}, "threshold", (0, 1, 2)
    ),
    "choice": Case({"model": "choice"}, "preference", limits={}),
    "softmax": Case({"model": "choice", "options": 3}, "", (0, 1, 2), {}),
    "estimate": Case({"model": "estimate"}, "mean", (), {}),
    "a user's": Case({"model": EX_GAUSSIAN}, "mu", (1,), {"deadline": 1.0}),
    "a user's, trimmed": Case({"model": EX_GAUSSIAN}, "mu", (1,), {"rt_range": (0.55, 1.2)}),
}


@pytest.fixture(params=CASES, scope="module")
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def study(case):
    effect = {case.varied: "condition + (1 | participant)"} if case.varied else {}
    truth = {"lapse": {"Intercept": -3}}
    return plan(
        **case.settings, **case.limits, **effect, within={"condition": ["a", "b"]}, truth=truth
    )


@pytest.fixture(scope="module")
def one_trial(case, study):
    """Every outcome of one trial on a fine grid, its probability, and 40,000 simulated ones."""
    model = study.model(2, 20)
    truth = study.truth(model, vary=False).set_index(["parameter", "term"])["low"]
    values = draw_stated(model, lambda *term: truth[term], np.random.default_rng(1))
    if model.response_model.responses.timed:
        low, high = case.limits.get("rt_range", (0, np.inf))
        edges = np.linspace(low, min(high, case.limits.get("deadline", np.inf)), 1201)
    else:
        edges = np.array([0.0, 1.0]) if case.responses else np.tan(np.linspace(-1.57, 1.57, 4001))
    x, weights = np.polynomial.legendre.leggauss(3)
    points = (edges[:-1, None] + np.diff(edges)[:, None] * (1 + x) / 2).ravel()
    widths = (np.diff(edges)[:, None] * weights / 2).ravel()
    grid = pd.concat(
        [pd.DataFrame({"rt": points, "response": r, "width": widths}) for r in case.responses]
        or [pd.DataFrame({"rt": np.nan, "response": points, "width": widths})],
        ignore_index=True,
    )
    if "deadline" in case.limits:
        grid.loc[len(grid)] = np.nan, np.nan, 1.0

    def model_of(count):
        """With the first trial over and over, before the others."""
        rows = model.data.iloc[[0] * count + list(range(len(model.data)))].reset_index(drop=True)
        states = {name: regression.states for name, regression in model.regressions.items()}
        return Model(model.specification, rows, states)

    dense = model_of(len(grid))
    dense.data.loc[: len(grid) - 1, ["rt", "response"]] = grid[["rt", "response"]].to_numpy(float)
    if not model.response_model.responses.timed:
        dense.data["rt"] = np.nan
    heights = np.vstack([piece() for piece in pieces(dense, values)])[: len(grid), 0]
    rt, response = replicate(model_of(40_000), values, 1, 2)
    simulated = pd.DataFrame({"rt": rt[0], "response": response[0]})[:40_000]
    return grid.assign(probability=np.exp(heights) * grid["width"]), simulated


def test_all_outcomes_have_total_probability_one(one_trial):
    assert one_trial[0]["probability"].sum() == pytest.approx(1, abs=1e-5)


def test_the_simulator_matches_the_density(case, one_trial):
    grid, simulated = one_trial
    amount = "response" if not case.responses else "rt"
    cuts = np.unique(np.nan_to_num(simulated[amount].quantile(np.linspace(0.05, 0.95, 10))))
    # A cut between two of the grid's panels, which have three points each, splits none.
    points = np.unique(grid[amount].dropna())
    between = (points[2:-1:3] + points[3::3]) / 2
    cuts = between[np.searchsorted(between, cuts[cuts != 0])] if len(between) else []

    def cells(table):
        response = table["response"].fillna(-1) if case.responses else 0 * table["response"]
        return [response, np.searchsorted(cuts, table[amount].fillna(0))]

    expected = grid["probability"].groupby(cells(grid)).sum()
    observed = simulated.groupby(cells(simulated)).size().reindex(expected.index, fill_value=0)
    assert observed.sum() == len(simulated)
    assert stats.chisquare(observed, expected / expected.sum() * len(simulated)).pvalue > 1e-4


def test_the_gradient_matches_finite_differences(study):
    truth = study.truth(study.model(3, 40), vary=False)
    model, _ = study.simulate(3, 40, truth, np.random.default_rng(3))
    posterior = Posterior(model, build_priors(model))
    position = posterior.start(np.random.default_rng(0))
    steps = 1e-5 * np.eye(len(position))
    slopes = [
        posterior.log_density(position + s)[0] - posterior.log_density(position - s)[0]
        for s in steps
    ]
    # With a range, the gradient and the density are separate quadratures.
    tolerance = 1e-3 if "t0_range" in model.regressions else 1e-5
    assert_allclose(
        posterior.log_density(position)[1], np.array(slopes) / 2e-5, tolerance, tolerance
    )


def test_true_values_are_recovered(case, study, request):
    if case is CASES["trimmed lba"]:
        reason = "So little is left that the group's posterior is a ridge, which Laplace cuts short"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    result = ef.planning.recover(study, 12, 240, replicates=4, jobs=ef.Jobs(workers=1))
    assert (result.replicates["status"] == "converged").all()
    estimates = result.estimates
    inside = estimates["true"].between(estimates["lower"], estimates["upper"])
    assert inside.groupby(estimates["level"]).mean().min() > 0.75
    own = result.table.query("level == 'participant'")
    assert own["correlation"].max() > 0.8
