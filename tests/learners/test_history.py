"""The order of trials, and those with no response, survive every step from file to prediction."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import effortful as ef
from effortful.errors import InputError
from effortful.fitting.checking.pointwise import pieces

QUICK = {"method": "laplace", "seed": 1, "draws": 200, "progress": False}
JARS = {"model": "choice", "learner": "two_state", "reliability": 0.8, "lapse": 0} | QUICK
KNOWN = JARS | {"volatility": 0.1, "preference": "0 + belief + (0 | participant)"}


def beliefs(beads, volatility=0.1, reliability=0.8):
    """The log odds of jar 1 before each bead, by the forward algorithm's matrices."""
    moves = np.array([[1 - volatility, volatility], [volatility, 1 - volatility]])
    chances, found = np.array([0.5, 0.5]), []
    for bead in beads:
        chances = moves @ chances
        found.append(np.log(chances[1] / chances[0]))
        if not np.isnan(bead):
            chances *= [1 - reliability, reliability] if bead else [reliability, 1 - reliability]
        chances /= chances.sum()
    return found


@pytest.fixture(scope="module")
def trials():
    """Simulated, with a tenth of the responses and a few of the beads blank."""
    rng, n = np.random.default_rng(1), 6 * 2 * 50
    block, trial = np.divmod(np.arange(n), 50)
    world = ef.changepoint.BinaryEnvironment(0.1, 0.8).sample(n, rng)
    table = pd.DataFrame(
        {"participant": block // 2 + 8, "block": block % 2 + 1, "trial": trial + 1}
    )
    table["outcome"] = world["observation"].astype(float).mask(rng.random(n) < 0.03)
    table["truth"] = table.groupby(block)["outcome"].transform(beliefs)
    table["response"] = (rng.random(n) < expit(1.5 * table["truth"])).astype(float)
    table["rt"] = 0.3 + rng.lognormal(-0.7, 0.5, n)
    table.loc[rng.random(n) < 0.1, ["response", "rt"]] = np.nan
    return table.assign(jar=world["source"] > 0.5)


@pytest.fixture(scope="module")
def fit(trials):
    return ef.fit(trials, **KNOWN)


def test_the_learner_sees_the_outcomes_of_unanswered_trials(trials, fit):
    answered = trials["response"].notna()
    assert fit.record.left_out == {"no response": (~answered).sum()}
    signals = fit.signals()
    assert_allclose(signals["belief"], trials["truth"], atol=1e-12)
    assert signals["scored"].equals(answered)
    assert_allclose(signals[["block", "trial"]], trials[["block", "trial"]])

    slope = fit.posterior["preference"].to_numpy().ravel()
    signed = ((2 * trials["response"] - 1) * trials["truth"])[answered].to_numpy()
    found = np.vstack([piece() for piece in pieces(fit.model, fit.posterior)])
    assert_allclose(found, np.log(expit(np.outer(signed, slope))), atol=1e-12)


@pytest.mark.filterwarnings("ignore::effortful.MisfitWarning")  # the RTs are not a diffusion's
@pytest.mark.parametrize("limits", [{"deadline": 1.0}, {"rt_range": (0.6, 1.2)}])
def test_timeouts_and_trimmed_trials_keep_their_places(trials, limits):
    plain = {"threshold": 1.0, "t0": 0.2, "t0_range": 0, "lapse": 0.01} | QUICK | limits
    learned = {"learner": "two_state", "volatility": 0.1, "reliability": 0.8}
    fits = (
        ef.fit(trials, drift="0 + belief + (0 | participant)", **plain, **learned),
        ef.fit(trials, drift="0 + truth + (0 | participant)", **plain),
    )
    found, expected = (
        np.vstack([piece() for piece in pieces(own.model, fits[0].posterior)]) for own in fits
    )
    assert len(fits[0].model.history) == len(trials)
    assert_allclose(found, expected, atol=1e-10)


def renumbered(trials):
    """Through each session, with blocks that only their labels tell apart."""
    through = trials["trial"] + 50 * (trials["block"] - 1)
    return trials.assign(trial=through, block=trials["block"].map({1: "warm", 2: "cold"}))


LAYOUTS = {
    "shuffled": lambda t: t.sample(frac=1, random_state=1),
    "sorted by RT": lambda t: t.sort_values("rt"),
    "numbered through the session, and shuffled": lambda t: renumbered(t).sample(
        frac=1, random_state=1
    ),
    "no block column": lambda t: t.drop(columns="block"),
    "no trial numbers": lambda t: t.drop(columns="trial"),
    "sessions": lambda t: t.rename(columns={"block": "Session"}),
    "a flag": lambda t: t.assign(new_block=t["trial"] == 1).drop(columns=["block", "trial"]),
    "words": lambda t: t.assign(
        **{n: t[n].map({0: "Black", 1: "white"}) for n in ("outcome", "response")}
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_gives_the_same_fit_however_its_order_is_recorded(trials, fit, layout, tmp_path):
    LAYOUTS[layout](trials).to_csv(tmp_path / "beads.csv", index=False)
    other = ef.fit(tmp_path / "beads.csv", **KNOWN)
    assert_allclose(other.summary()["mean"], fit.summary()["mean"], rtol=1e-9)


def test_a_learner_can_carry_on_across_blocks(trials):
    fit = ef.fit(trials, **KNOWN | {"learner": "two_state(restarts=no)"})
    expected = trials.groupby("participant")["outcome"].transform(beliefs)
    assert_allclose(fit.signals()["belief"], expected, atol=1e-12)


def changed(trials, row, column, value):
    return trials.assign(**{column: trials[column].astype(object).mask(trials.index == row, value)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: changed(t, 20, "trial", 12),
            r"8 has two trials with the same number .*trial 12",
        ),
        (lambda t: changed(t, 20, "block", np.nan), r"no 'block' \(trial 21\)"),
        (
            lambda t: changed(t, 20, "outcome", 7),
            r"'7.0' in column 'outcome' \(participant 8, trial 21",
        ),
        (lambda t: t.drop(columns="outcome"), "needs each trial's outcome"),
        (lambda t: t.sort_values("rt").drop(columns="trial"), "sorted by 'rt'"),
        (lambda t: t.sort_values("response").drop(columns="trial"), "sorted by response"),
        (lambda t: t.sort_values("outcome").drop(columns="trial"), "sorted by outcome"),
        (lambda t: t.sort_values("trial").drop(columns="trial"), "different blocks seem to be"),
    ],
)
def test_what_would_corrupt_the_order_or_the_outcomes_is_refused(trials, change, message):
    with pytest.raises(InputError, match=message):
        ef.fit(change(trials), **KNOWN)


def test_rows_that_were_deleted_are_pointed_out(trials):
    fit = ef.fit(trials[trials["trial"] != 7], **KNOWN)
    assert any("skip 12 trials" in note for note in fit.notes)


def test_new_trials_are_predicted_in_their_own_order(trials, fit):
    new = trials[["block", "trial", "outcome"]][:100].sample(frac=1, random_state=2)
    predicted = fit.predict(new, draws=1, seed=1)
    ratio = predicted["preference"] / trials.loc[new.index, "truth"].to_numpy()
    assert ratio.dropna().std() < 1e-9
    assert ratio.mean() == pytest.approx(1.5, abs=0.5)


def test_responses_made_after_the_outcome_are_recognised(trials):
    later = trials.groupby(["participant", "block"])["response"].shift(-1)
    fit = ef.fit(trials.assign(response=later), **JARS)
    assert "updated_belief" in fit.model.specification.formulas["preference"]
    assert any("made after it" in note for note in fit.notes)


def test_checks_measure_what_follows_the_outcomes(trials, fit):
    table = fit.check().learning.set_index(["measure", "at"])
    blocks = trials.groupby(["participant", "block"])
    agreed = trials[trials["response"] == trials["outcome"]]
    switched = (blocks["response"].shift(-1) - agreed["response"]).abs().dropna()
    assert table.loc["share that then switch", 0]["observed"] == pytest.approx(switched.mean())
    assert table.loc["share that then switch", 0]["trials"] == len(switched)
    around = table.loc["share on the new side", "observed"]
    assert around[0] < 0.45 < 0.6 < around[4]
    assert table["observed"].between(table["lower"], table["upper"]).mean() > 0.85


def test_a_saved_history_that_does_not_match_is_refused(fit, tmp_path):
    tree = fit.tree.copy(deep=True)
    tree["constant_data"]["predictors"].loc[{"predictor": "(step)"}] += 5000
    ef.Fit(tree, fit.model).save(tmp_path / "fit.nc")
    with pytest.raises(InputError, match="damaged"):
        ef.load(tmp_path / "fit.nc")
