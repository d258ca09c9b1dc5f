import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from effortful import InputError
from effortful import changepoint as cp
from effortful.studies import complexity as study


def test_bayes_matches_the_enumerated_table(shared):
    for (h, noise), rows in pd.read_csv(shared / "reference/bayes_by_enumeration.csv").groupby(
        ["volatility", "noise"]
    ):
        assert_allclose(
            cp.Bayes(cp.Environment(h, noise)).estimate(rows["observation"]),
            rows["estimate"],
            rtol=0,
            atol=1e-10,
        )


def test_the_authors_grid(shared):
    """Every third volatility and fourth noise level of Tavoni et al.'s stored results."""
    theirs = (
        pd.read_csv(shared / "reference/tavoni2022_grid.csv")
        .set_index(["problem", "volatility", "noise"])
        .to_xarray()
    )
    theirs = theirs.isel(volatility=slice(None, None, 3), noise=slice(None, None, 4))
    ours = cp.strategy_map(theirs["volatility"], theirs["noise"], seed=0)
    gaps = []
    for name in cp.STRATEGIES[:-1]:
        own, complexity = ours.sel(strategy=name), theirs[f"complexity_{name}"]
        gaps.append(abs((1 + own["inaccuracy"]) / (1 + theirs[f"inaccuracy_{name}"]) - 1))
        # A count holds a window's whole length once, so counts can differ only by whole numbers.
        difference = (own["complexity"] - complexity).where(
            complexity < 1000, 0
        )  # 5 digits are stored
        assert_allclose(difference, difference.round() if "window" in name else 0, atol=1e-9)
        assert pd.Series(difference.round().values.ravel()).mode().item() == 0
    median, high = np.quantile(gaps, [0.5, 0.95])
    assert median < 0.02
    assert high < 0.07


@pytest.mark.parametrize(
    ("folder", "made", "wrong", "people", "rows"),
    [
        ("helicopter", "before", "after", 129, 51_598),
        ("position_estimation", "after", "before", 20, 15_000),
    ],
)
def test_public_studies_run_as_they_are(shared, folder, made, wrong, people, rows):
    data = shared / "data" / folder
    found = study.analyze(data, response_made=made, strategies=(), seed=1)
    assert (found.participants, found.record.rows) == (people, rows)
    assert found.record.kept >= rows - 2 * people
    assert ["look uniform" in note for note in found.record.notes] == [True] * len(found.conditions)
    assert found.summary.query("measure == 'reset'")["p"].lt(0.001).all()
    with pytest.raises(InputError, match=f'response_made="{made}"'):
        study.analyze(data, response_made=wrong)


@pytest.mark.parametrize(
    ("file", "made", "verdict", "ideal"),
    [
        ("few_change_points", "after", "adaptive", "bayes"),
        ("binary", "before", "probably adaptive", "two_state"),
    ],
)
def test_ideal_observers_are_all_analysed_and_found_to_adapt(shared, file, made, verdict, ideal):
    rivals = ["evidence", "delta_rule", "delta_mixture", "bayes"]
    path = shared / f"cases/changes/{file}.csv"
    found = study.analyze(path, response_made=made, strategies=rivals, seed=1)
    assert found.findings()[0][0] == f"Everyone: {verdict} (n = 20)."
    assert found.summary["people"].eq(20).all()
    assert found.shares.set_index("strategy")["elpd"].idxmax() == ideal
    assert found.people["strategy"].mode().item() == ideal


def test_the_authors_beads_have_their_true_worlds_and_every_choice(shared):
    settings = study.Settings(bootstrap=10)
    found = study.analyze_beads(shared / "data/beads", strategies=(), settings=settings, seed=1)
    worlds = found.conditions.set_index("condition").sort_index()
    assert_allclose(worlds["volatility"], 0.05, atol=0.005)
    assert_allclose(worlds["reliability"], [0.57, 0.86, 0.98, 0.98], atol=0.005)
    assert found.record.left_out == {"made before any outcome of the block": 4 * 53}
    assert found.summary["people"].eq(53).all()
