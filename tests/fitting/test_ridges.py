"""Coordinates that follow ridges: they change no posterior, and make a curved one easy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from effortful.fitting.regression.priors import build_priors
from effortful.fitting.sampling.coordinates import slots_at
from effortful.fitting.sampling.hierarchy import participant_first
from effortful.fitting.sampling.likelihood import surface_of
from effortful.fitting.sampling.posterior import Posterior
from effortful.planning import plan


def simulated(people, trials, **settings):
    study = plan(**settings)
    truth = study.truth(study.model(people, trials), vary=False)
    return study.simulate(people, trials, truth, np.random.default_rng(1))[0]


def posterior_of(model):
    return Posterior(model, build_priors(model))


def with_a_fast_guess():
    """So rare a lapse leaves it in doubt whether one early response was one."""
    model = simulated(3, 40, t0_range=0, threshold=0.6, lapse=1e-6)
    model.data.loc[0, "rt"] = 0.23
    assert len(posterior_of(model).folds.owner)
    return model


MODELS = {
    "lba": lambda: simulated(3, 100, model="lba"),
    "covariates, correlations and a one-sided prior": lambda: simulated(
        4,
        60,
        model="lba",
        threshold="group + (1 | participant)",
        between={"group": ["a", "b"]},
        correlations="all",
        priors={"drift": {"match": "halfnormal(2)"}},
    ),
    "separate modes": with_a_fast_guess,
}


@pytest.fixture(params=MODELS, scope="module")
def straight_and_bent(request):
    model = MODELS[request.param]()
    straight, bent = posterior_of(model), posterior_of(model)
    assert bent.follow_ridges(least=0)
    return straight, bent


def differences(function, position):
    steps = 1e-5 * np.eye(len(position))
    return np.array([function(position + s) - function(position - s) for s in steps]) / 2e-5


@pytest.mark.parametrize("reach", [1, 3])
def test_the_gradient_matches_finite_differences(straight_and_bent, reach):
    _, bent = straight_and_bent
    position = bent.centre + reach * (bent.start(np.random.default_rng(0)) - bent.centre)
    slopes = differences(lambda at: bent.log_density(at)[0], position)
    assert_allclose(bent.log_density(position)[1], slopes, 1e-5, 1e-5)


def test_the_density_is_the_straight_one_times_the_jacobian(straight_and_bent):
    straight, bent = straight_and_bent
    first = straight.exact.hierarchy.spread_count

    def straightened(position):
        """The straight position with the same effects."""
        wanted, own = bent.exact.locate(position).point, position.copy()
        at = straight.exact.locate(own).point
        step = np.linalg.solve(at.group_root[:, :, 0].T, (wanted.straight - at.straight).ravel())
        own[first : first + len(step)] += step
        at = straight.exact.locate(own).point
        root, gap = map(participant_first, (at.person_root, wanted.person - at.person))
        own[first + len(step) :] += np.linalg.solve(root.mT, gap)[:, :, 0].T.ravel()
        return own

    def constant(seed):
        position = bent.start(np.random.default_rng(seed))
        jacobian = np.linalg.slogdet(differences(straightened, position))[1]
        expected = straight.log_density(straightened(position))[0] + jacobian
        return bent.log_density(position)[0] - expected

    assert np.ptp([constant(seed) for seed in range(4)]) < 1e-5


def test_a_curved_posterior_becomes_nearly_a_unit_gaussian():
    posterior = posterior_of(simulated(8, 300, model="lba"))
    first = posterior.exact.hierarchy.spread_count

    def misfit():
        """The mean square of the gradient's departure from a unit Gaussian's, given the spreads."""
        noise = np.random.default_rng(0).standard_normal((200, len(posterior.centre) - first))
        slopes = [posterior.log_density(np.r_[posterior.centre[:first], z])[1] for z in noise]
        return np.mean((np.array(slopes)[:, first:] + noise) ** 2)

    assert misfit() > 1
    assert posterior.follow_ridges()
    assert misfit() < 0.2


def test_the_diffusion_model_keeps_its_straight_coordinates():
    assert not posterior_of(simulated(10, 100, t0_range=0)).follow_ridges()


def test_a_walk_survives_a_likelihood_that_is_not_a_number_far_out(monkeypatch):
    def spoilt(trials):
        def surface(slots):
            values, gradient = surface_of(trials)(slots)
            return np.where(slots[0] > edge, np.nan, values), np.where(
                slots[0] > edge, np.nan, gradient
            )

        return surface

    posterior = posterior_of(MODELS["lba"]())
    point = posterior.exact.locate(posterior.centre).point
    edge = slots_at(point.group, point.person, posterior.exact.hierarchy)[0] + 0.3
    monkeypatch.setattr("effortful.fitting.sampling.posterior.surface_of", spoilt)
    assert posterior.follow_ridges(least=0)
    assert all(np.isfinite(part).all() for part in posterior.exact.ridges)
