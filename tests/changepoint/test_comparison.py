import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar

from effortful import changepoint as cp
from effortful._jobs import Jobs
from effortful.changepoint import sloppiness
from effortful.changepoint.comparison import Contest


class Clipped(cp.Strategy):
    name, operations = "clipped", cp.Operations(arithmetic=2, read=2, store=2)

    def start(self):
        return lambda x: np.clip(x, -1, 1)


@pytest.mark.parametrize("problem", ["estimation", "prediction"])
@pytest.mark.parametrize(("h", "noise"), [(0.05, 0.3), (0.2, 1), (0.7, 3)])
def test_errors_match_plain_simulation_and_none_beats_bayes(h, noise, problem):
    world, extra = cp.Environment(h, noise, mean=10, spread=2), [*cp.BASELINES, Clipped]
    table = cp.compare(world, problem, extra=extra, steps=100_000, seed=1)
    sample = world.sample(500_001, seed=2)
    x, source = sample["observation"].to_numpy(), sample["source"].to_numpy()
    batches = {}
    for name, row in table.iterrows():
        strategy = (
            Clipped(world) if name == "clipped" else cp.best(name, world, steps=100_000, seed=1)
        )
        assert strategy.parameters == row["parameters"]
        misses = (
            (strategy.estimate(x) - source)[1:]
            if problem == "estimation"
            else strategy.predict(x)[:-1] - source[1:]
        )
        batches[name] = pd.Series((misses**2).reshape(100, -1).mean(axis=1))
        assert abs(batches[name].mean() - row["error"]) < 4 * np.hypot(
            batches[name].sem(), row["error_se"]
        ), name
    for name, errors in batches.items():
        excess = errors - batches["bayes"]
        assert excess.mean() >= -4 * excess.sem(), name


def test_standard_errors_are_the_spread_over_seeds():
    rows = pd.DataFrame(
        [cp.compare(cp.Environment(0.1, 1), steps=20_000, seed=s).loc["bayes"] for s in range(40)]
    )
    assert rows["error"].std() / rows["error_se"].mean() == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("name", ["delta_mixture", "window_mixture"])
@pytest.mark.parametrize(("h", "noise"), [(0.02, 0.2), (0.04, 4), (0.1, 1), (0.4, 0.5)])
def test_tuning_is_as_good_as_a_thorough_search(name, h, noise):
    contest = Contest.set_up(cp.Environment(h, noise), 100_000, 2, seed=0)
    tuned = contest.enter(name)

    def error(y):
        return contest.training.errors(
            tuned.with_memories(contest.world, np.exp(np.abs(y).clip(max=12)))
        ).mean()

    grid = [(a, b) for a in np.arange(0, 6, 0.3) for b in np.arange(a, 7, 0.3)]
    thorough = min(
        minimize(error, start, method="Nelder-Mead").fun for start in sorted(grid, key=error)[:3]
    )
    assert contest.training.errors(tuned).mean() < 1.005 * thorough


def test_more_units_do_better():
    errors = [
        cp.compare(cp.Environment(0.05, 0.5), units=n, steps=100_000, seed=0).loc[
            "window_mixture", "error"
        ]
        for n in (1, 2, 3)
    ]
    assert errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize(
    ("h", "noise", "choice", "ideal"),
    [
        (0, 1, "bayes", 0),
        (1, 1, "memoryless", 0.5),
        (0.1, 0, "evidence", 0),
        (0.1, 1000, "prior", 1),
        (0, 0, "evidence", 0),
    ],
)
def test_the_edges_have_the_right_answers(h, noise, choice, ideal):
    table = cp.compare(cp.Environment(h, noise), steps=20_000, seed=0)
    assert not table.isna().any(axis=None)
    assert cp.simplest_adequate(table) == choice
    assert table.loc["bayes", "error"] == pytest.approx(ideal, abs=1e-5)


def test_complexity_and_its_costs():
    world = cp.Environment(0.1, 1)
    estimation, prediction = (
        cp.compare(world, p, steps=10_000, seed=0) for p in ("estimation", "prediction")
    )
    assert_allclose(estimation["complexity"][:6] - 0.15, [0, 2, 8, 9, 19 + 3, 129], atol=1e-12)
    assert_allclose(
        (prediction["complexity"] - estimation["complexity"])[:7], [0, 0, 8, 9, 9, 8, 8]
    )
    priced = cp.compare(
        world,
        costs=cp.Costs(arithmetic=0, write=0, read=0, store=2, reflex=1),
        steps=10_000,
        seed=0,
    )
    assert_allclose(priced["complexity"], 1 + 2 * estimation["store"])


def test_measures_on_an_exact_power_law():
    complexity = np.array([0.15, 2, 9, 130, 200, 300, np.inf])
    inaccuracy = np.append(
        3 / complexity[:4] ** 0.8, [0, 0.5, 0]
    )  # what follows an ideal strategy is not fitted
    table = pd.DataFrame(
        {"complexity": complexity, "inaccuracy": inaccuracy, "loss": inaccuracy / 10},
        list("abcdefg"),
    )
    assert_allclose(cp.power_law(table), [np.log10(3), 0.8, 1])
    assert [cp.simplest_adequate(table, tolerance) for tolerance in (20, 0.6, 0.1, 0)] == list(
        "acde"
    )
    assert cp.simplest_adequate(table, 0.1, "loss") == "c"
    best = minimize_scalar(lambda c: -np.exp(-((3 / c**0.8 / 0.2) ** 2) / 2) / c, bounds=(10, 100))
    assert cp.best_complexity(table, 0.2) == pytest.approx(best.x, rel=1e-5)


def test_redundancy_and_alignment_of_a_known_quadratic():
    world = cp.Environment(0.1, 1)
    mixture = cp.DeltaMixture(world, [1.0, 0.2])
    line = cp.DeltaRule(world).rate - mixture.rates
    angle = np.arctan2(line[1], line[0]) + np.pi / 6
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

    class Quadratic:
        def excess(self, other):
            return np.array([((other.rates - [0.7, 0.3]) @ axes) ** 2 @ [1, 100]])

    assert_allclose(sloppiness.measure(mixture, Quadratic()), [2, 2 / 3])
    assert_allclose(cp.redundancy(cp.Environment(1, 1), seed=0), [[np.inf, 1]] * 2)


def test_a_map_is_a_comparison_in_each_cell_on_any_number_of_workers():
    settings = {"extra": ["kalman"], "steps": 10_000, "seed": 3}
    maps = cp.strategy_map([0.1, 1], [0, 0.5, 2], **settings)
    table = cp.compare(cp.Environment(0.1, 2), "prediction", **settings)
    cell = {"problem": "prediction", "volatility": 0.1, "noise": 2}
    assert_allclose(maps["error"].sel(cell), table["error"])
    assert cp.worth(maps).sel(cell)["simplest_adequate"] == cp.simplest_adequate(table)
    assert cp.worth(maps).sel(cell)["best_complexity"] == pytest.approx(cp.best_complexity(table))
    assert maps.identical(cp.strategy_map([0.1, 1], [0, 0.5, 2], **settings, map=Jobs(2).map))


def test_the_commands(run, tmp_path):
    status, printed = run(
        "strategy", "--volatility", 0, "--noise", 1, "--baselines", "--out", tmp_path / "one"
    )
    assert (status, "kalman is worth its cost" in printed) == (0, True)
    assert run("strategy", "--volatility", 2, "--noise", 1, "--out", tmp_path / "bad")[0] == 2
    assert run("reproduce", "complexity", "--coarse", "--out", tmp_path / "paper")[0] == 0
    holds = pd.read_csv(tmp_path / "paper" / "claims.csv", index_col="claim")["holds"]
    assert holds["Complexity has diminishing returns"]
    assert holds["The same, by absolute loss"]
    assert not holds.filter(like="evidence alone").item()
    assert len(list((tmp_path / "paper").glob("figures/figure_*.pdf"))) == 8
