"""The suite that every learner passes, a user's own among them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import effortful as ef
from effortful.fitting.checking.pointwise import pieces
from effortful.fitting.checking.population import draw_stated
from effortful.fitting.checking.simulation import simulate
from effortful.fitting.estimate import estimate
from effortful.fitting.regression.history import meet
from effortful.fitting.regression.preparation import prepare
from effortful.fitting.regression.priors import build_priors
from effortful.fitting.regression.specification import specify
from effortful.fitting.sampling.posterior import Posterior
from effortful.models import named
from effortful.planning.recovery import own_draws
from effortful.planning.truth import resolve

PEOPLE, BLOCKS, TRIALS = 18, 2, 80  # more people than one group of lanes


def jars(rng, n):
    return {"outcome": ef.changepoint.BinaryEnvironment(0.1, 0.85).sample(n, rng)["observation"]}


def measurements(rng, n):
    return {"outcome": ef.changepoint.Environment(0.1, 0.5, 50, 10).sample(n, rng)["observation"]}


def bandit(rng, n, sides=2):
    """Some of four options on each trial, with every one's reward."""
    offered = rng.random((n, 4)).argsort(axis=1)[:, :sides]
    rewards = rng.normal(offered, 1.0)
    return {f"option_{k}": offered[:, k] for k in range(sides)} | {
        f"outcome_{k}": rewards[:, k] for k in range(sides)
    }


def pearce_hall(state, outcome, rate):
    belief, attention = state
    error = outcome - belief
    return [belief + rate * error, abs(error) / 10], {"belief": belief, "attention": attention}


OWN = ef.LearningModel(
    "Pearce-Hall", {"rate": ef.Parameter((0.2, 0.6), "logit")}, pearce_hall, start=[50.0, 1.0]
)


@dataclass
class Case:
    learner: object
    model: str
    #: From a generator and a number of trials to the columns that the learner takes.
    world: object
    formulas: dict = field(default_factory=dict)
    #: Stated true values. The rest are typical.
    truth: dict = field(default_factory=dict)
    options: int = 2


PLAIN = {"t0_range": 0}
ON_NUMBERS = (
    "memoryless", "sliding_window(longest=10)", "reduced_bayes",
    "bayes(runs=4, response_made=after)", "window_mixture(longest=10)", "kalman", "hgf",
)  # fmt: skip
ON_JARS = (
    "evidence", "delta_rule", "wilson_mixture", "bayes",
    "hgf", "volatile_kalman",
)  # fmt: skip
CASES = {
    "two_state": Case("two_state", "choice", jars, truth={"preference": {"belief": 1.5}}),
    "two_state, with its own formulas and the diffusion model": Case(
        "two_state",
        "diffusion",
        jars,
        PLAIN | {"volatility": "condition + (1 | participant)", "threshold": "1 + uncertainty"},
        {"drift": {"belief": 1.0}},
    ),
    **{
        f"{name}, {kind}": Case(name, model, world, truth=truth)
        for kind, model, world, truth, names in (
            ("numbers", "estimate", measurements, {"noise": {"Intercept": 1.0}}, ON_NUMBERS),
            ("jars", "choice", jars, {"preference": {"belief": 2.5}}, ON_JARS),
        )
        for name in names
    },
    "delta_mixture(units=3), told the world": Case(
        "delta_mixture(units=3)",
        "estimate",
        measurements,
        {"volatility": 0.1, "outcome_noise": 0.5},
        {"noise": {"Intercept": 1.0}},
    ),
    "prior, jars": Case("prior", "choice", jars),
    "RL-DDM": Case(
        "q_learning(feedback=partial, rates=2)",
        "diffusion",
        bandit,
        PLAIN | {"forgetting": "1", "threshold": "1 + abs(value_difference) + (1 | participant)"},
        {"drift": {"value_difference": 1.0}},
    ),
    "q_learning with a softmax": Case(
        "q_learning(feedback=partial)",
        "choice",
        lambda rng, n: bandit(rng, n, 3),
        truth={"preference": {"value": 1.5}},
        options=3,
    ),
    "q_learning with a race": Case(
        "q_learning", "racing_diffusion", bandit, truth={"drift": {"Intercept": 0, "value": 0.4}}
    ),
    "the network, between its two policies": Case(
        "network",
        "diffusion",
        lambda rng, n: {"coherence": rng.choice([15, 30], n)},
        PLAIN | {"threshold": "1 + log(evcl / greedy) + (1 | participant)", "collapse": "1"},
    ),
    "a user's, whose signal drives its own rate": Case(
        OWN,
        "estimate",
        measurements,
        {"mean": "0 + offset(belief)", "rate": "1 + attention + (1 | participant)"},
        {"noise": {"Intercept": 1.0}, "rate": {"attention": 0.8}},
    ),
}


def design(case, rng):
    """Trials with responses at random, for a model to replace. Blocks differ in length."""
    n = PEOPLE * BLOCKS * TRIALS
    block, trial = np.divmod(np.arange(n), TRIALS)
    table = pd.DataFrame(
        {"participant": block // BLOCKS + 1, "block": block % BLOCKS + 1, "trial": trial + 1}
    ).assign(**case.world(rng, n), condition=rng.choice(["a", "b"], n))
    table["rt"] = 0.3 + rng.lognormal(-0.7, 0.5, n)
    table["response"] = rng.integers(case.options, size=n)
    if case.model == "estimate":
        table["response"] = rng.permutation(table["outcome"])
    return table[table["trial"] <= TRIALS - table["participant"] % 3]


@pytest.fixture(params=CASES, scope="module")
def study(request):
    """A model of simulated trials, its record, its true values, and each trial's parameters."""
    case, rng = CASES[request.param], np.random.default_rng(1)
    trials, learner = meet(design(case, rng), named(case.model), case.learner)
    limits = {"rt_range": (0, np.inf)} if named(case.model).responses.timed else {}
    asked = specify(case.formulas | {"lapse": 0}, case.model, learner=learner, **limits)
    model, record = prepare(trials, asked)
    truth = resolve(model, case.truth, {}, vary=False).set_index(["parameter", "term"])["low"]
    true = draw_stated(model, lambda *term: truth[term], rng)
    values, (rt,), (response,) = simulate(model, true, model.history, rng)
    return model.with_outcomes(rt, response), record, true, values


@pytest.fixture(scope="module")
def fit(study):
    return estimate(*study[:2], "laplace", seed=1, draws=400)


def test_the_compiled_likelihood_is_that_of_the_simulated_learner(study):
    model, _, true, values = study
    rt, response = (model.data[name].to_numpy() for name in ("rt", "response"))
    own = {name: values[name][0] for name in model.response_model.parameters}
    for name in own.keys() & model.widths.keys():  # with the chosen option first
        order = np.argsort(np.arange(model.widths[name]) != response[:, None], kind="stable")
        own[name] = list(np.take_along_axis(own[name], order, axis=1).T)
    expected = model.response_model.evaluate(rt, response, own)
    found = np.vstack([piece() for piece in pieces(model, true)])[:, 0]
    assert_allclose(found, expected, rtol=1e-7, atol=1e-7)


def test_the_gradient_matches_finite_differences(study):
    posterior, rng = Posterior(study[0], build_priors(study[0])), np.random.default_rng(0)
    position = (posterior.centre + posterior.start(rng)) / 2
    for step in 1e-6 * rng.standard_normal((4, len(position))):
        ahead, behind = (posterior.log_density(position + s)[0] for s in (step, -step))
        slope = posterior.log_density(position)[1] @ step / 1e-6
        assert slope == pytest.approx((ahead - behind) / 2e-6, rel=1e-4, abs=1e-3)


def test_peoples_true_values_are_recovered(study, fit):
    assert fit.verdict.converged
    true, draws = (np.array(own_draws(study[0], own)) for own in (study[2], fit.posterior))
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=(2, 3))
    assert ((lower <= true[..., 0, 0]) & (true[..., 0, 0] <= upper)).mean() > 0.8
    pairs = zip(true[..., 0, 0], draws.mean(axis=(2, 3)), strict=True)
    assert max(np.corrcoef(*pair)[0, 1] for pair in pairs) > 0.7


def test_a_saved_fit_gives_the_same_signals_and_predictions(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    own = None if fit.model.learner.recipe else fit.model.learner
    loaded = ef.load(tmp_path / "fit.nc", learner=own)
    signals = fit.signals(draws=20)
    assert len(signals) == len(fit.model.history)
    pd.testing.assert_frame_equal(loaded.signals(draws=20), signals)
    pd.testing.assert_frame_equal(loaded.predict(draws=2, seed=1), fit.predict(draws=2, seed=1))
