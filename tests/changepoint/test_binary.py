import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from effortful import InputError
from effortful import changepoint as cp

WORLD = cp.BinaryEnvironment(0.1, 0.8)


def paths(world, steps):
    """Every sequence of sources, and the chance of each."""
    jars = np.array(list(itertools.product([0, 1], repeat=steps)))
    h = world.volatility
    chances = 0.5 * np.where(np.diff(jars), h, 1 - h).prod(axis=1)
    return np.where(jars, world.reliability, 1 - world.reliability), chances


def likelihoods(sources, beads):
    return np.where(np.isnan(beads), 1, np.where(beads == 1, sources, 1 - sources)).prod(axis=-1)


def test_a_sample_has_the_stated_rates():
    sample = WORLD.sample(200_000, seed=0)
    assert list(sample) == list(cp.Environment(0.1, 1).sample(1))
    assert_allclose(np.unique(sample["source"]), [0.2, 0.8])
    assert (sample["change"] == (sample["source"].diff() != 0)).all()
    assert sample["change"].mean() == pytest.approx(0.1, abs=0.003)
    matches = sample["observation"] == (sample["source"] > 0.5)
    assert matches.mean() == pytest.approx(0.8, abs=0.004)
    noise = (sample["observation"] - sample["source"]).std() / sample["source"].std()
    assert noise == pytest.approx(WORLD.noise, rel=0.01)
    assert WORLD.sample(50, seed=0).equals(sample[:50])
    assert 70 < sum(WORLD.sample(1, seed)["source"][0] > 0.5 for seed in range(200)) < 130


@pytest.mark.parametrize("seed", range(6))
def test_two_state_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    world = cp.BinaryEnvironment(rng.uniform(), rng.uniform(0.51, 1))
    beads = rng.choice([0, 1, np.nan], 8, p=[0.4, 0.4, 0.2])
    for t, belief in cp.TwoState(world).run(beads).iterrows():
        sources, chances = paths(world, t + 2)
        weights = chances * likelihoods(sources[:, :-1], beads[: t + 1])
        expected = weights @ sources[:, -2:] / weights.sum()
        assert_allclose(belief[["estimate", "prediction"]], expected, rtol=1e-12)


def test_a_certain_observer_can_still_be_persuaded():
    beads = np.repeat([1, 0], [100, 101])
    estimate = cp.TwoState(cp.BinaryEnvironment(0, 0.9)).estimate(beads)[-1]
    assert estimate == pytest.approx(0.1 * 0.9 + 0.9 * 0.1)


@pytest.mark.parametrize(("h", "reliability"), [(0.05, 0.86), (0.3, 0.6), (0.5, 0.9), (0.9, 0.75)])
def test_closed_forms_match_a_sum_over_all_jars_and_beads(h, reliability):
    """These strategies have forgotten their start after 8 steps, to within the tolerance."""
    world = cp.BinaryEnvironment(h, reliability)
    sources, chances = paths(world, 9)
    beads = np.array(list(itertools.product([0.0, 1.0], repeat=8)))
    joint = chances * likelihoods(sources[None, :, :-1], beads[:, None])
    fixed = [kind(world) for kind in (cp.Evidence, cp.Prior, cp.Memoryless)]
    for strategy in [*fixed, cp.SlidingWindow(world, 5.3), cp.DeltaRule(world, 0.9)]:
        belief = strategy.estimate(beads)[:, -1:], strategy.predict(beads)[:, -1:]
        errors = [(joint * (b - sources[:, [-2, -1][i]]) ** 2).sum() for i, b in enumerate(belief)]
        exact = strategy.exact_error()
        expected = np.array([exact, strategy.prediction_error(exact)]) * world.spread**2
        assert_allclose(errors, expected, rtol=1e-7, err_msg=strategy.name)
    for kind, values in (
        (cp.DeltaRule, np.linspace(0, 1, 201)),
        (cp.SlidingWindow, np.arange(1, 12, 0.05)),
    ):
        assert (
            kind(world).exact_error() <= min(kind(world, v).exact_error() for v in values) + 1e-12
        )


def test_a_window_is_the_posterior_mean_under_a_beta_prior_with_the_jars_variance():
    count = (1 / (4 * 0.3**2) - 1) / 2  # Beta(a, a) has the variance 1/(4(2a + 1))
    estimate = cp.SlidingWindow(WORLD, 4).estimate([0, 1, 1, 0, 1])[-1]
    assert estimate == pytest.approx((3 + count) / (4 + 2 * count))


def test_a_mixture_weighs_its_units_by_the_chance_they_give_the_bead():
    beads, rates = WORLD.sample(100, seed=0)["observation"], np.array([0.5, 0.1])
    transition = 0.2 * np.array([[1, 1], [0, 0]]) + 0.8 * np.array([[7 / 8, 0], [1 / 8, 1]])
    p, means, expected = np.array([1.0, 0.0]), np.full(2, 0.5), []
    for bead in beads:
        means += rates * (bead - means)
        p = transition @ p * (means if bead else 1 - means)
        p /= p.sum()
        expected.append(p @ means)
    assert_allclose(cp.DeltaMixture(WORLD, rates).estimate(beads), expected)


@pytest.mark.parametrize(("h", "reliability"), [(0.03, 0.8), (0.8, 0.9)])
def test_errors_match_plain_simulation_and_none_beats_two_state(h, reliability):
    world, settings = cp.BinaryEnvironment(h, reliability), {"steps": 50_000, "seed": 1}
    table = cp.compare(world, "prediction", extra=cp.BASELINES, **settings)
    assert tuple(table.index) == cp.BINARY_STRATEGIES + cp.BASELINES
    beads, source, _ = world.sample(400_001, seed=2).to_numpy(float).T
    batches = {}
    for name, row in table.iterrows():
        misses = cp.best(name, world, **settings).predict(beads)[:-1] - source[1:]
        batches[name] = own = pd.Series((misses**2).reshape(100, -1).mean(axis=1))
        assert abs(own.mean() - row["error"]) < 4 * np.hypot(own.sem(), row["error_se"]) + 1e-12
    for name, errors in batches.items():
        excess = errors - batches["two_state"]
        assert excess.mean() >= -4 * excess.sem(), name


@pytest.mark.parametrize(
    ("h", "reliability", "choice", "ideal"),
    [
        (0, 0.8, "two_state", 0),
        (1, 0.8, "two_state", 0),
        (0.5, 0.8, "memoryless", 0.3**2 * 0.64),
        (0.1, 1, "evidence", 0),
        (0, 1, "evidence", 0),
        (0.1, 0.5001, "prior", 1e-8),
    ],
)
def test_the_edges_have_the_right_answers(h, reliability, choice, ideal):
    world = cp.BinaryEnvironment(h, reliability)
    table = cp.compare(world, extra=["reduced_bayes"], steps=10_000, seed=0)
    assert not table.isna().any(axis=None)
    assert cp.simplest_adequate(table) == choice
    assert table.loc["two_state", "error"] == pytest.approx(ideal, rel=1e-4)


def test_memory_and_adaptivity_pay_most_at_middling_noise():
    maps = cp.strategy_map([0.05], reliability=[0.57, 0.86, 0.98], seed=1)
    loss = maps["loss"].sel(problem="prediction", volatility=0.05)
    fixed = loss.sel(strategy=["delta_rule", "sliding_window"]).min("strategy")
    memory = loss.sel(strategy="memoryless") - fixed
    assert memory.idxmax() == fixed.idxmax() == 0.86
    choices = cp.worth(maps)["simplest_adequate"].sel(problem="prediction", volatility=0.05)
    assert list(choices) == ["prior", "two_state", "memoryless"]


def test_the_command(run, tmp_path):
    world = ("strategy", "--volatility", 0.05, "--steps", 20_000, "--out", tmp_path / "out")
    assert run(*world)[0] == run(*world, "--noise", 1, "--reliability", 0.8)[0] == 2
    status, printed = run(*world, "--reliability", 0.86)
    assert (status, "two_state is worth its cost" in printed) == (0, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.BinaryEnvironment(0.1, 0.5), "must be above 0.5"),
        (lambda: cp.BinaryEnvironment(0.1, 86), "between 0 and 1"),
        (lambda: cp.DeltaRule(WORLD).estimate([0, np.nan, 2]), "Observation 2 is 2"),
        (lambda: cp.Bayes(WORLD), "is TwoState"),
        (lambda: cp.TwoState(cp.Environment(0.1, 1)), "Use Bayes"),
        (lambda: cp.strategy_map([0.1], [1], reliability=[0.8]), "not both"),
    ],
)
def test_impossible_settings_are_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
