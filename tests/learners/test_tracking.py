"""Each learner that tracks a source, against an independent account of the same model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import effortful as ef
from effortful import InputError
from effortful import changepoint as cp
from effortful.learners import built
from effortful.learners.learning_model import computed
from effortful.learners.tracking import jars_reliability, source_scale

CARDS, JARS = cp.Environment(0.15, 0.7, mean=2500, spread=150), cp.BinaryEnvironment(0.1, 0.8)
BINARY = {"names": ["0", "1"]}
RATES = {"rate_1": 0.9, "rate_2": 0.4, "rate_3": 0.1}
LENGTHS = {"length_1": 1.5, "length_2": 2, "length_3": 7.3}
#: Each strategy's settings and own parameters as a learner, and its arguments in the theory.
OWN = {
    "delta_rule": ({}, {"rate": 0.3}, [0.3]),
    "sliding_window": ({"longest": 5}, {"length": 4.6}, [4.6]),
    "delta_mixture": ({"units": 3}, RATES, [list(RATES.values())]),
    "wilson_mixture": ({"units": 3}, RATES, [list(RATES.values())]),
    "window_mixture": ({"units": 3}, LENGTHS, [list(LENGTHS.values())]),
    "bayes": ({"runs": 61}, {}, []),
}


def signals(name, settings, outcomes, **values):
    """A learner's signals on each trial. Time is the first axis."""
    learner, rows = built(name, settings), []
    values = {key: own.default for key, own in learner.parameters.items()} | values
    state = learner.first_state(values)
    for outcome in np.asarray(outcomes, float):
        state, given = learner.advance(state, values | {"outcome": outcome})
        rows.append({key: computed(value) + np.zeros_like(outcome) for key, value in given.items()})
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def in_world(name, world, outcomes, settings=(), **own):
    if isinstance(world, cp.BinaryEnvironment):
        return signals(name, BINARY | dict(settings), outcomes, **vars(world), **own)
    believed = {"volatility": world.volatility, "outcome_noise": world.noise}
    scale = {"source_mean": world.mean, "source_spread": world.spread}
    return signals(name, dict(settings), outcomes, **believed, **scale, **own)


def with_gaps(world):
    x = world.sample(60, seed=0)["observation"].to_numpy().copy()
    x[[0, 7, 8, 9, 30]] = np.nan
    return x


@pytest.mark.parametrize(
    "world",
    [CARDS, JARS, cp.BinaryEnvironment(0.7, 0.9), cp.Environment(0, 1), cp.Environment(1, 0.2)],
    ids=["cards", "jars", "alternating", "still", "restless"],
)
@pytest.mark.parametrize("name", cp.STRATEGIES + cp.BASELINES)
def test_a_learner_is_its_strategy(name, world):
    settings, own, arguments = OWN.get(name, ({}, {}, []))
    strategy, x = cp.comparison.kinds_for(world)[name](world, *arguments), with_gaps(world)
    given = in_world(name, world, x, settings, **own)
    if isinstance(world, cp.BinaryEnvironment):
        given |= {key: (given[key] + 1) / 2 for key in ("belief", "updated_belief")}
    predictions, close = np.append(world.mean, strategy.predict(x)[:-1]), 1e-10 * world.spread
    assert_allclose(given["updated_belief"], strategy.estimate(x), rtol=0, atol=close)
    assert_allclose(given["belief"], predictions, rtol=0, atol=close)
    assert_allclose(given["prediction_error"], np.nan_to_num(x - predictions), rtol=0, atol=close)


@pytest.mark.parametrize("noise", [0, 0.01, 1])
@pytest.mark.parametrize("name", ["delta_mixture", "window_mixture", "bayes", "reduced_bayes"])
def test_an_outlier_or_no_noise_leaves_every_signal_finite(name, noise):
    world, (settings, own, arguments) = cp.Environment(0.1, noise), OWN.get(name, ({}, {}, []))
    x = with_gaps(world)
    x[[20, 21]] = 60, -60
    given = in_world(name, world, x, settings, **own)
    assert np.isfinite(list(given.values())).all()
    if noise or "mixture" not in name:  # otherwise rounding decides between a mixture's units
        expected = cp.comparison.KINDS[name](world, *arguments).estimate(x)
        assert_allclose(given["updated_belief"], expected, atol=1e-9)


@pytest.mark.parametrize(("h", "most"), [(0.1, 1e-4), (0.01, 0.02)])
def test_merging_old_runs_costs_bayes_little(h, most):
    """The share by which the error grows is the squared distance from the ideal, over its error."""
    world = cp.Environment(h, 1)
    x, source, _ = world.sample(20_000, seed=0).to_numpy(float).T.reshape(3, 40, 500)
    ideal = cp.Bayes(world).estimate(x)
    merged = in_world("bayes", world, x.T)["updated_belief"].T
    assert np.mean((merged - ideal) ** 2) < most * np.mean((ideal - source) ** 2)


def test_bayes_with_one_run_is_reduced_bayes_in_every_signal():
    x = CARDS.sample(60, seed=0)["observation"]
    one, reduced = in_world("bayes", CARDS, x, {"runs": 1}), in_world("reduced_bayes", CARDS, x)
    for name, values in reduced.items():
        assert_allclose(one[name], values, rtol=1e-10, err_msg=name)


def test_bayes_gives_the_chance_of_a_change():
    x = with_gaps(CARDS)
    given = in_world("bayes", CARDS, x, {"runs": 61})["change_probability"]
    assert_allclose(given, cp.Bayes(CARDS).change_probability(x), atol=1e-10)


@pytest.mark.parametrize("name", ["bayes", "kalman", "reduced_bayes", "delta_mixture"])
def test_surprise_is_that_of_a_density_with_the_stated_belief_and_uncertainty(name):
    grid, step = np.linspace(1000, 4000, 601, retstep=True)
    past = np.tile([[2400], [2450], [np.nan], [2800]], len(grid))
    given = in_world(name, CARDS, [*past, grid, grid], rate_1=0.8, rate_2=0.2)
    chances, belief = step * np.exp(-given["surprise"][-1]), given["belief"][-2, 0]
    variance = given["uncertainty"][-2, 0] ** 2 + (0.7 * 150) ** 2
    moments = [chances.sum(), chances @ grid, chances @ (grid - belief) ** 2]
    assert_allclose(moments, [1, belief, variance], rtol=1e-9)


@pytest.mark.parametrize("name", ["bayes", "kalman"])
@pytest.mark.parametrize("world", [CARDS, JARS], ids=["cards", "jars"])
def test_uncertainty_is_the_size_of_the_errors(name, world):
    x, source, _ = (
        world.sample(60_000, seed=0).to_numpy(float).T.reshape(3, -1, 60).transpose(0, 2, 1)
    )
    given, target = in_world(name, world, x), 2 * x - 1 if world is JARS else source
    error = np.mean((given["belief"] - target) ** 2)
    assert np.mean(given["uncertainty"] ** 2) == pytest.approx(error, rel=0.03)


def test_the_surprise_of_a_bead_is_from_the_chance_it_was_given():
    x = with_gaps(JARS)
    chance = np.append(0.5, cp.TwoState(JARS).predict(x)[:-1])
    expected = np.nan_to_num(-np.log(np.abs(1 - x - chance)))
    assert_allclose(in_world("bayes", JARS, x)["surprise"], np.append(0, expected[:-1]))


@pytest.mark.parametrize(("h", "noise"), [(0.02, 2), (0.1, 0.1), (0.4, 1)])
def test_the_sources_scale_is_found_from_the_outcomes(h, noise):
    outcome = cp.Environment(h, noise, 2500, 150).sample(100_000, seed=0)["observation"]
    assert_allclose(source_scale(outcome, outcome.index // 200), [2500, 150], rtol=0.05)


def test_two_state_is_the_ideal_observer_in_log_odds():
    x, ideal = with_gaps(JARS), cp.TwoState(JARS)
    given, as_strategy = in_world("two_state", JARS, x), in_world("bayes", JARS, x)
    assert_allclose(0.2 + 0.6 * expit(given["updated_belief"]), ideal.estimate(x))
    assert_allclose(0.2 + 0.6 * expit(given["belief"][1:]), ideal.predict(x)[:-1])
    for name in ("surprise", "prediction_error"):
        assert_allclose(given[name], as_strategy[name], atol=1e-12)


@pytest.mark.parametrize(("h", "reliability"), [(0.05, 0.6), (0.2, 0.8), (0.9, 0.97)])
def test_the_jars_reliability_is_found_from_the_outcomes(h, reliability):
    outcome = cp.BinaryEnvironment(h, reliability).sample(50_000, seed=0)["observation"]
    assert jars_reliability(outcome) == pytest.approx(reliability, abs=0.02)


@pytest.mark.parametrize(
    ("name", "settings", "free"),
    [
        ("memoryless", {"slope": False}, {"outcome_noise"}),
        ("memoryless", BINARY, set()),
        ("delta_rule", {"slope": False}, {"rate", "volatility"}),
        ("delta_rule", {"slope": False, "response_made": "after"}, {"rate"}),
        ("sliding_window", {"slope": False}, {"length", "outcome_noise"}),
        ("delta_mixture", {"units": 3}, {*RATES, "volatility", "outcome_noise"}),
        ("bayes", {}, {"volatility", "outcome_noise"}),
        ("bayes", BINARY, {"volatility"}),
    ],
)
def test_what_is_free_by_default(name, settings, free):
    parameters = built(name, settings).parameters
    assert {key for key, own in parameters.items() if isinstance(own.default, str)} == free


def test_each_persons_best_window_is_found_among_its_peaks():
    """These people follow delta rules, so their likelihoods peak between all whole lengths."""
    world, rng, lengths = cp.Environment(0.1, 0.5), np.random.default_rng(0), np.arange(1, 9, 0.02)
    people, best = [], []
    for person, rate in enumerate(np.linspace(0.3, 0.8, 8)):
        x = world.sample(400, rng)["observation"].to_numpy()
        y = cp.DeltaRule(world, rate).estimate(x) + rng.normal(0, 0.1, 400)
        people.append(pd.DataFrame({"participant": person, "outcome": x, "response": y}))
        misses = [np.mean((cp.SlidingWindow(world, r).estimate(x) - y) ** 2) for r in lengths]
        best.append(lengths[np.argmin(misses)])
    fit = ef.fit(
        pd.concat(people), model="estimate", learner="sliding_window(longest=10)", lapse=0,
        source_mean=0, outcome_noise=0.5, method="laplace", draws=400, seed=1,
    )  # fmt: skip
    found = fit.posterior["length"] + fit.posterior["length_participant"]
    assert_allclose(np.exp(found.median(["chain", "draw"])).squeeze(), best, atol=0.1)


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_hgf_follows_pyhgf(kind, bounded):
    """scripts/pyhgf_trajectories.py makes the table."""
    table = pd.read_csv(Path(__file__).parent / "pyhgf_trajectories.csv")
    theirs = table[table["kind"] == kind]
    given = signals(
        "hgf", {"bounded": bounded} | (BINARY if kind == "binary" else {}), theirs["outcome"],
        tonic_volatility=-2, meta_volatility=-3, coupling=1.2, outcome_noise=0.5,
        initial_sd=0.8, initial_volatility_sd=0.7,
    )  # fmt: skip
    assert_allclose(given["updated_belief"], theirs["mean"], rtol=1e-10)
    assert_allclose(given["belief"][1:], theirs["mean"][:-1], rtol=1e-10)
    assert_allclose(given["uncertainty"] ** -2, theirs["expected_precision"], rtol=1e-10)
    assert_allclose(np.log(given["volatility"]), 1.2 * theirs["top_expected_mean"] - 2, rtol=1e-10)


@pytest.mark.parametrize("world", [cp.Environment(0.05, 0.1), JARS], ids=["numbers", "jars"])
def test_the_bounds_keep_the_hgf_finite_where_its_precision_would_go_negative(world):
    tonic, meta = np.random.default_rng(0).uniform([-10, -8], [4, 3], (300, 2)).T
    x = np.tile(world.sample(200, seed=0)[["observation"]], 300)
    values = {"tonic_volatility": tonic, "meta_volatility": meta, "outcome_noise": 0.1}
    settings = BINARY if world is JARS else {}
    with np.errstate(all="ignore"):
        unbounded = signals("hgf", settings | {"bounded": False}, x, **values)
    assert np.isnan(unbounded["belief"][-1]).mean() > 0.1
    assert np.isfinite(list(signals("hgf", settings, x, **values).values())).all()


def test_volatile_kalman_follows_the_papers_equations():
    """Its moments come here from conditioning the joint Gaussian of two sources on the outcome."""
    x, noise, rate = with_gaps(CARDS), 0.4, 0.3
    own = {"volatility_rate": rate, "initial_volatility": 0.2, "outcome_noise": noise}
    given = signals("volatile_kalman", {"centre": 2500, "spread": 150}, x, **own)
    mean, variance, volatility, expected = 2500, (150 * noise) ** 2, 0.2 * 150**2, []
    for outcome in x:
        total = variance + volatility + (150 * noise) ** 2
        surprise = -np.nan_to_num(stats.norm.logpdf(outcome, mean, np.sqrt(total)))
        expected.append([mean, np.sqrt(variance + volatility), volatility, surprise])
        if not np.isnan(outcome):
            joint = variance + np.diag([0, volatility])
            move = joint[1, 1] / total * (outcome - mean)
            joint -= np.outer(joint[1], joint[1]) / total
            volatility += rate * (move**2 + joint[1, 1] + variance - 2 * joint[0, 1] - volatility)
            mean, variance = mean + move, joint[1, 1]
    expected = np.transpose(expected)
    assert_allclose([given[name] for name in ("belief", "uncertainty", "volatility")], expected[:3])
    assert_allclose(given["surprise"][1:], expected[3, :-1])


def test_binary_volatile_kalman_by_hand():
    """With w = ω = 1 and v = 3, a first 1 has the gain 4/5 and the learning rate 2."""
    own = {"volatility_rate": 0.5, "initial_volatility": 3, "outcome_noise": 1}
    given = signals("volatile_kalman", BINARY, [1, 0, 0], **own)
    volatility = 3 + 0.5 * (1 + 0.8 + 1 - 2 * 0.2 - 3)
    assert_allclose(given["volatility"][:2], [3, volatility])
    assert_allclose(given["belief"], [0, 1, 1 - np.sqrt(0.8 + volatility) * expit(1)])
    assert_allclose(given["surprise"], [0, np.log(2), -np.log(expit(-1))])


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("delta_mixture", {"units": 0}, "units must be a whole number"),
        ("sliding_window", {"longest": 2.5}, "longest must be a whole number"),
        ("delta_rule", {"units": 2}, "no setting 'units'"),
        ("bayes", {"response_made": "later"}, "before, after"),
        ("hgf", {"bounded": "maybe"}, "yes or no"),
    ],
)
def test_impossible_settings_are_explained(name, settings, message):
    with pytest.raises(InputError, match=message):
        built(name, settings)
