"""A fit's figures and pages: what they draw is right, and what they do not draw is named."""

import html
import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from numpy.testing import assert_allclose
from scipy import stats

import effortful as ef
from effortful.fitting.checking.misses import CheckVerdict, with_learning
from effortful.fitting.results.tables import condition_labels
from effortful.report.fits.check import write_check
from effortful.report.fits.densities import smoothed
from effortful.report.fits.repeating import python_call
from effortful.report.formats import saving_figures_as

LONG = "the instruction that was given, in its {} and final wording"
QUICK = {"method": "laplace", "draws": 300, "seed": 1, "t0_range": 0, "lapse": 0}

pytestmark = pytest.mark.filterwarnings("ignore::effortful.MisfitWarning")


@pytest.fixture(scope="module")
def trials(simulate_people):
    """Two groups of people of different ages, with 6 × 3 conditions whose names are alike."""
    table = simulate_people(6, 360, seed=2, effect=0.5)
    person, trial = table["participant"].str[1:].astype(int), table["trial"]
    return table.assign(
        participant=table["participant"].map("a long laboratory code {} with a long end".format),
        age=20.0 + 7 * person,
        group=np.where(person > 3, "old", "young"),
        coherence=trial % 6 / 10,
        wording=(trial // 6 % 3).map(LONG.format),
        block=(trial - 1) // 72 + 1,
        key=np.where(table["response"] == 1, "right", "left"),
    )


@pytest.fixture(scope="module")
def fit(trials):
    drift, threshold = "coherence + wording + (1 | participant)", "age + (1 | participant)"
    t0 = "group + (1 | participant)"
    return ef.fit(trials, drift=drift, threshold=threshold, t0=t0, collapse=0.05, bias=0.1, **QUICK)


@pytest.fixture(scope="module")
def check(fit):
    return fit.check(["coherence", "wording"], replicates=40)


def points(ax):
    marks = [own.get_offsets() for own in ax.collections if isinstance(own, PathCollection)]
    return np.concatenate(marks)


def note(figure):
    return " ".join(figure.get_supxlabel().split())


def test_every_person_is_drawn_in_every_condition(fit):
    figure, table = ef.figures.participants(fit), fit.participants()
    for ax, (_, rows) in zip(figure.axes, table.groupby("parameter", sort=False), strict=True):
        assert_allclose(np.sort(points(ax)[:, 0]), np.sort(rows["mean"]))
        names = [label.get_text() for label in ax.get_yticklabels()]
        assert len(set(names)) == len(names) > 1
    assert [label.get_text() for label in figure.axes[2].get_yticklabels()] == [
        "group old",
        "group young",
    ]


def test_peoples_own_ends_of_a_covariate_are_named(trials):
    uneven = trials[trials["trial"] <= trials["age"]]
    figure = ef.figures.participants(ef.fit(uneven, drift="trial + (1 | participant)", **QUICK))
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert names == ["trial at its least", "trial at its greatest"]


def test_every_condition_and_contrast_is_drawn_or_named(fit):
    for figure, table in (
        (ef.figures.conditions(fit), fit.conditions()),
        (ef.figures.contrasts(fit), fit.contrasts()),
    ):
        assert_allclose(
            np.concatenate([ax.lines[0].get_xdata() for ax in figure.axes]), table["mean"]
        )
        for ax in figure.axes:
            assert len({label.get_text() for label in ax.get_yticklabels()}) == len(ax.get_yticks())
    many = fit.check(["coherence", "block"], replicates=2)
    figure = ef.figures.distributions(many)
    assert len({ax.get_title("left") for ax in figure.axes}) == 24
    assert note(figure).startswith("Not drawn, 6 of the conditions: coherence 0.4, block 5;")
    last = ef.figures.distributions(many, "coherence 0.5, block 5")
    assert [ax.get_title("left") for ax in last.axes] == ["coherence 0.5, block 5"]


def test_the_quantile_plot_tells_conditions_apart_and_joins_them_to_predictions(check):
    figure, table = ef.figures.quantile_probability(check), check.conditions()
    legend = figure.legends[0]
    key = {
        to_rgba(handle.get_color()): text.get_text()
        for handle, text in zip(legend.legend_handles[:6], legend.get_texts(), strict=False)
    }
    assert len(key) == 6
    assert len({ax.get_title("left") for ax in figure.axes}) == 3
    ax = figure.axes[1]
    upper, (x, y) = ax.collections[0], ax.lines[1].get_data()
    name = f"{key[tuple(upper.get_edgecolor()[0])]}, wording {LONG.format(1)}"
    own = table[table["condition"] == name].set_index("measure")
    for end, column in enumerate(["predicted", "observed"]):
        assert_allclose(x[end::3], own.loc["share_upper", column])
        assert_allclose(y[end::3], own.loc["rt_upper", column])
    enough = table["measure"].str.startswith("rt_") & (table["trials"] >= 10)
    assert sum(len(points(ax)) for ax in figure.axes) == enough.sum()


def test_deltas_are_the_mean_of_each_persons_differences(fit, trials):
    table = fit.check("condition", replicates=20).deltas()
    centiles = trials.groupby(["condition", "participant"])["rt"].quantile(table["quantile"].array)
    easy, hard = centiles.groupby(level=[0, 2]).mean().unstack().to_numpy()
    assert_allclose(table[["observed", "rt"]].T, [hard - easy, (hard + easy) / 2])
    assert table[["condition", "baseline", "people"]].iloc[0].tolist() == [
        "condition hard",
        "condition easy",
        6,
    ]


def test_every_delta_is_drawn(check):
    figure, table = ef.figures.deltas(check), check.deltas()
    drawn = [
        line.get_ydata() for ax in figure.axes for line in ax.lines if line.get_marker() == "o"
    ]
    assert len(table) == 6 * 2 * 5
    assert_allclose(np.sort(np.concatenate(drawn)), np.sort(table["observed"]))


def test_a_covariates_line_and_people_are_the_posteriors(fit):
    (ax,) = ef.figures.covariate(fit, "threshold", labels={"age": "Age (years)"}).axes
    intercept, slope = fit.posterior["threshold"].to_numpy()[0].T
    x, y = ax.lines[0].get_data()
    assert (x[0], x[-1], ax.get_xlabel()) == (27, 62, "Age (years)")
    assert_allclose(y, np.exp(intercept + slope * x[:, None]).mean(axis=1))
    people = fit.participants().query("parameter == 'threshold'")
    assert_allclose(points(ax), people[["age", "mean"]].astype(float))


def test_the_drift_runs_from_the_start_to_the_bound(trials):
    fixed = {"threshold": 1.2, "t0": 0.2, "bias": 0.25, "collapse": 0.1}
    own = ef.fit(trials[:360], drift="1", **fixed, **QUICK | {"lapse": 0.05})
    upper, lower, path = (line.get_xydata() for line in ef.figures.bounds(own).axes[0].lines[:3])
    assert_allclose(upper[:, 1], 1.2 * (1 - 0.1 * (upper[:, 0] - 0.2)))
    assert_allclose(lower[:, 1], -upper[:, 1])
    time = (1.2 - 0.3) / (float(own.posterior["drift"].mean()) + 0.12)
    assert_allclose(path[[0, -1]], [[0.2, 0.3], [0.2 + time, 1.2 - 0.12 * time]], rtol=0.01)


@pytest.mark.parametrize(("truth", "side"), [(stats.norm(1, 2), 0), (stats.halfnorm(), 1)])
def test_smoothed_densities_are_near_the_true_ones(truth, side):
    x = np.linspace(-1, 3, 41)
    density = smoothed(truth.rvs(100_000, random_state=1), x, side)
    assert_allclose(density, truth.pdf(x), atol=0.015)


def test_densities_show_every_fixed_effect_or_any_expression(fit):
    fixed = fit.summary().query("not term.str.contains('sd\\\\(')", engine="python")
    assert len(ef.figures.densities(fit).axes) == len(fixed)
    (ax,) = ef.figures.densities(fit, "drift:coherence").axes
    (x, posterior), (_, prior) = (line.get_data() for line in ax.lines[:2])
    expected = fixed.query("term == 'coherence'")["mean"].item()
    assert np.trapezoid(x * posterior, x) == pytest.approx(expected, abs=0.01)
    assert_allclose(prior, stats.norm.pdf(x, 0, 2 / np.std(np.arange(6) / 10)), rtol=0.1)


def test_a_figure_that_does_not_apply_says_why(fit, check):
    for message, draw in {
        "no chains": lambda: ef.figures.chains(fit),
        "needs a learner": lambda: ef.figures.learning(check),
        "Did you mean 'threshold'": lambda: ef.figures.covariate(fit, "treshold"),
        "participant to draw": lambda: ef.figures.curves(check, participants=["nobody"]),
        "Give labels as": lambda: ef.figures.conditions(fit, labels=["drift"]),
    }.items():
        with pytest.raises(ef.InputError, match=message):
            draw()


def test_every_figure_is_in_the_manual():
    page = (Path(__file__).parents[2] / "docs" / "figures.md").read_text("utf-8")
    assert [name for name in ef.figures.__all__ if f"`{name}(" not in page] == []


def test_numbers_that_differ_get_labels_that_differ():
    labels = condition_labels(pd.DataFrame({"onset": [1234567.0, 1234568.0], "gain": 0.5}))
    assert labels.tolist() == ["onset 1234567, gain 0.5", "onset 1234568, gain 0.5"]


def test_a_column_outside_the_formulas_can_expose_a_misfit(fit, trials, tmp_path):
    fit.save(tmp_path / "fit.nc")
    saved = ef.load(tmp_path / "fit.nc")
    assert saved.check("block", replicates=2).conditions()["trials"].max() == 6 * 72
    assert saved.check("block", replicates=2).pooled == ("age", "coherence", "group", "wording")
    split = ef.fit(trials, **QUICK).check("condition", replicates=40)
    assert split.verdict.status == "misses widely"
    table = split.conditions()
    inside = table["observed"].between(table["lower"], table["upper"])
    assert ((table["miss"] == "no") == inside).all()
    with pytest.raises(ef.InputError, match="restate the response"):
        saved.check("key")


def test_the_verdict_seldom_faults_data_from_the_model_itself(fit):
    check = fit.check("wording", replicates=60)

    def verdict(first):
        order = np.roll(np.arange(1, 61), -first)
        return replace(check, rt=check.rt[order], response=check.response[order]).verdict.status

    assert sum(verdict(first) != "fits" for first in range(60)) <= 4
    slower = replace(check, rt=check.rt * np.where(np.arange(61) == 0, 1.08, 1)[:, None])
    assert slower.verdict.status != "fits"


@pytest.mark.parametrize(
    ("columns", "options", "bounds"),
    [
        ({"response": "correct"}, {}, ["error", "correct"]),
        ({"response": "correct"}, {"columns": {"key": "key"}, "upper": "right"}, ["left", "right"]),
        ({}, {}, []),
    ],
)
def test_a_response_is_called_correct_only_if_it_is(trials, columns, options, bounds):
    read = ef.read_trials(trials.rename(columns=columns), **options)
    assert ef.read_trials(read).attrs["effortful"]["bounds"] == bounds


def test_a_fit_can_be_repeated_from_its_report_and_checked(run, trials, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials.drop(columns="response").to_csv("my trials.csv", index=False)
    status, _ = run(
        "--figures", "none", "fit", "my trials.csv", "--upper", "right", "--keep", "block=1,2",
        "--drift", "C(coherence) + wording + (1 | participant)", "--t0-range", 0, "--lapse", 0,
        "--prior", "t0:Intercept=normal(-1, 0.3)", "--deadline", "inf", "--rt-range", "0,inf",
        "--method", "laplace", "--draws", 100, "--out", "first",
    )  # fmt: skip
    first, page = ef.load("first"), html.unescape(Path("first/report.html").read_text("utf-8"))
    command = json.loads(Path("first/run.json").read_text("utf-8"))["command"]
    assert status == 0
    assert command.endswith(f"--seed {first.run['seed']}")
    assert shlex.split(command)[4] == "my trials.csv"
    for text in (
        *(command, python_call(first), "block is not 1 or 2: 1,296", "Intercept normal(-1, 0.3)*"),
        *("share of right responses", "The table scrolls through all 33 rows", "Ratcliff, R."),
    ):
        assert text in page
    assert "correct " not in page
    assert (
        len(pd.read_csv("first/contrasts.csv")) == page.count("<td>drift (per s)</td>") - 18 == 33
    )
    names = {}
    exec(python_call(first), names)  # noqa: S102
    pd.testing.assert_frame_equal(names["fit"].summary(), first.summary())
    assert run("contrast", "first")[1].count("drift (per s)") == 33


def test_predict_refuses_a_column_that_may_be_the_items(trials):
    words = trials[:720].assign(item=(trials["trial"] % 30).map("w{}".format))
    fit = ef.fit(words, drift="1 + (1 | item) + (1 | participant)", **QUICK)
    with pytest.raises(ef.InputError, match=r"each item.*If 'word' holds it"):
        fit.predict(pd.DataFrame({"word": ["w1", "new"], "trial": [1, 2]}))
    with pytest.raises(ef.InputError, match=r"each participant.*If 'who' holds it"):
        fit.predict(pd.DataFrame({"item": ["w1"], "who": trials["participant"][:1]}))
    assert len(fit.predict(pd.DataFrame({"trial": [1, 2]}), draws=1)) == 2


def test_a_check_names_its_fit_and_marks_its_misses(trials, tmp_path):
    flat = ef.fit(trials[:360], **QUICK)
    posterior, prior = (flat.check("condition", prior=p, replicates=20) for p in (False, True))
    with saving_figures_as("none"):
        write_check(flat, "my/fit", posterior, prior, tmp_path)
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    missed = ~pd.read_csv(tmp_path / "conditions.csv")["miss"].isin(["no", "unjudged"])
    assert "Does my/fit reproduce its data?" in page
    assert posterior.verdict.message in page
    assert (
        page.split("<h2>Misses</h2>")[1].split("</table>")[0].count("<tr") - 1 == missed.sum() > 0
    )


def test_misses_in_learning_count_toward_the_verdict():
    fits = CheckVerdict("fits", "")
    rows = pd.DataFrame(
        {"measure": "learning rate", "trials": 99, "lower": [0.4] * 20, "upper": 0.6}
    )
    for observed, status in [
        ([0.5] * 18 + [0.62] * 2, "fits"),
        ([0.5] * 14 + [0.62] * 6, "misses slightly"),
        ([0.5] * 19 + [0.7], "misses widely"),
    ]:
        assert with_learning(fits, rows.assign(observed=observed)).status == status


def test_a_comparison_says_whose_lead_it_shows(fit, trials):
    names = [f"results/a long folder/{name}/with a long end/posterior.nc" for name in "ab"]
    plain = ef.fit(trials, collapse=0.05, bias=0.1, **QUICK)
    comparison = ef.compare(dict(zip(names, [fit, plain], strict=True)), "trial")
    best, second = comparison.table["model"]
    left, right = ef.figures.model_differences(comparison).axes
    assert f"'{best}' leads '{second}' by" in comparison.conclusion
    assert "".join(right.get_title("left").split()) == f"{best}over{second}".replace(" ", "")
    assert len({label.get_text() for label in left.get_yticklabels()}) == 2
