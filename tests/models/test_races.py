"""Each accumulator against quadrature over its start, of densities from SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import effortful as ef
from effortful._kernel import DENSITY, SURVIVAL
from effortful.models import MODELS


def ballistic(t, distance, drift, drift_sd=0.7):
    rate = stats.truncnorm(-drift / drift_sd, np.inf, drift, drift_sd)
    return np.array([rate.pdf(distance / t) * distance / t**2, rate.cdf(distance / t)])


def wald(t, distance, drift):
    time = stats.invgauss(1 / (drift * distance), scale=distance**2)
    return np.array([time.pdf(t), time.sf(t)])


@pytest.mark.parametrize("start_range", [0.0, 0.8])
@pytest.mark.parametrize(
    ("name", "one", "drifts"),
    [("lba", ballistic, (2.5, -0.5)), ("racing_diffusion", wald, (2.5, 0.4))],
)
def test_a_race_of_two_matches_quadrature_far_into_both_tails(name, one, drifts, start_range):
    t = np.array([0.04, 0.1, 0.3, 0.6, 1.5, 6.0])

    def averaged(drift):
        def at(time):
            return integrate.fixed_quad(
                lambda u: one(time, 0.6 + start_range * u, drift), 0, 1, n=200
            )[0]

        return np.transpose([at(time) for time in t])

    (density, first), (_, second) = map(averaged, drifts)
    model = MODELS[name]
    widths = dict.fromkeys(model.parameters, 1) | {"drift": 2}
    zeros = set() if start_range else {"start_range"}
    kernels = model.likelihood(widths, zeros, 2, survival=True)
    inputs = [*drifts, 0.6, 0.2, start_range, 0.7][: sum(widths.values())]
    assert_allclose(
        kernels.density.value(DENSITY, t + 0.2, 0, inputs), np.log(density * second), atol=1e-8
    )
    assert_allclose(
        kernels.survival.value(SURVIVAL, t + 0.2, 0, inputs), np.log(first * second), atol=1e-8
    )
    assert kernels.density.value(DENSITY, 0.15, 0, inputs) == -np.inf
    assert kernels.survival.value(SURVIVAL, 0.15, 0, inputs) == 0


def test_new_trials_can_name_the_answer_as_the_fitted_file_did(simulate_people):
    trials = simulate_people(3, 100, seed=1)
    right = np.arange(len(trials)) % 2 == 0
    sides = {"S": right, "R": right == (trials.pop("response") == 1)}
    trials = trials.assign(**{n: np.where(s, "right", "left") for n, s in sides.items()})
    read = ef.read_trials(trials, {"key": "R", "answer": "S"}, kind="options")
    fit = ef.fit(read, model="racing_diffusion", method="laplace", seed=1)
    predicted = fit.predict(trials[["S"]], draws=2, seed=1)
    assert list(predicted["answer"]) == 2 * list(trials["S"])


@pytest.mark.parametrize("name", ["lba", "racing_diffusion"])
def test_derivatives_stay_finite_as_the_density_underflows(name):
    model = MODELS[name]
    widths = dict.fromkeys(model.parameters, 1) | {"drift": 2}
    kernel = model.likelihood(widths, {"start_range"}, 2, survival=False).density
    inputs = [4.0, 2.0, 1.7, 0.2, 0.0, 1.0][: sum(widths.values())]
    value, by = kernel.evaluate(DENSITY, 0.2 + np.geomspace(1e-3, 0.1, 20_000), 0, inputs)
    assert 0 < np.isfinite(value).mean() < 1
    assert np.isfinite(by[:, np.isfinite(value)]).all()
