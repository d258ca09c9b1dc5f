"""A user's own learner, and signals and offsets in formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import effortful as ef
from effortful.errors import InputError
from effortful.fitting.checking.pointwise import pieces

QUICK = {"model": "estimate", "method": "laplace", "seed": 1, "lapse": 0, "progress": False}
RATE = {"rate": ef.Parameter((0.2, 0.6), "logit")}


def smoothing(state, outcome, rate):
    return state + rate * (outcome - state), {"belief": state}


OWN = ef.LearningModel("smoothing", RATE, smoothing)


@pytest.fixture(scope="module")
def trials():
    """Simulated people with a rate of 0.3. Items shift their responses, and outcomes go missing."""
    rng, n = np.random.default_rng(1), 12 * 120
    table = pd.DataFrame({"participant": np.arange(n) // 120, "item": np.arange(n) % 120 // 4})
    seen = pd.Series(np.tile(rng.normal(size=120), 12)).mask(rng.random(n) < 0.03)
    smooth = seen.groupby(table["participant"]).transform(
        lambda x: pd.Series([0, *x]).ewm(alpha=0.3, adjust=False, ignore_na=True).mean()[:-1].values
    )
    table = table.assign(
        outcome=seen, truth=smooth, x=rng.uniform(1, 2, n), side=rng.choice(["a", "b"], n)
    )
    return table.assign(
        response=smooth + rng.normal(0, 0.5, 30)[table["item"]] + rng.normal(0, 0.3, n)
    )


def test_a_signal_in_a_formula_is_as_a_column_would_be(trials):
    text = "side * {0} + I({0}**2 / x) + offset(x * exp(-abs({0}))) + ({0} | participant)"
    with pytest.warns(ef.MisfitWarning):
        own, plain = (
            ef.fit(trials, mean=text.format(name), noise=f"log(x + {name}**2)", **QUICK, **more)
            for name, more in (("belief", {"learner": OWN, "rate": 0.3}), ("truth", {}))
        )
    assert_allclose(own.summary()["mean"], plain.summary()["mean"], atol=0.01)
    found, expected = (
        np.vstack([piece() for piece in pieces(fit.model, own.posterior)]) for fit in (own, plain)
    )
    assert_allclose(found, expected, atol=1e-9)
    assert_allclose(
        own.predict(draws=1, seed=1)["mean"], plain.predict(draws=1, seed=1)["mean"], atol=0.05
    )


@pytest.mark.filterwarnings("ignore::effortful.MisfitWarning")  # the model has no items
def test_an_offset_is_a_term_whose_coefficient_is_one(trials):
    fit = ef.fit(trials, mean="1 + offset(truth + 0.1 * x)", noise="1", **QUICK | {"draws": 4000})
    shifted = trials.assign(response=trials["response"] - trials["truth"] - 0.1 * trials["x"])
    assert fit.summary()["mean"][0] == pytest.approx(shifted["response"].mean(), abs=0.005)
    assert fit.summary()["mean"][1] == pytest.approx(np.log(shifted["response"].std()), abs=0.005)


def test_laplace_allows_for_items_that_stand_in_for_the_learner(trials):
    """Everyone meets the same outcomes, so the items' effects can mimic the signal."""
    model = {
        "learner": OWN,
        "mean": "belief + (0 | participant) + (1 | item)",
        "rate": "1",
        "noise": "1",
    }
    quick = ef.fit(trials, **model, **QUICK).summary()
    exact = ef.fit(trials, **model, **QUICK | {"method": "nuts"}).summary()
    assert_allclose(quick["sd"], exact["sd"], rtol=0.15)
    assert exact.set_index(["parameter", "term"]).loc["rate", "lower"].item() < np.log(0.3 / 0.7)


@pytest.fixture(scope="module")
def saved(trials, tmp_path_factory):
    path = tmp_path_factory.mktemp("own") / "fit.nc"
    ef.fit(trials, learner=OWN, **QUICK).save(path)
    return path


def test_a_saved_fit_holds_no_code_and_knows_its_learner_again(saved):
    alone = ef.load(saved)
    assert "mean per belief" in set(alone.participants()["parameter"])
    assert alone.misfits == []
    assert "Give them to ef.load" in alone.hypothesis("mean:belief = 0")["note"].item()
    with pytest.raises(InputError, match=r"ef.load\(path, learner=your_learner\)"):
        alone.signals()
    assert len(ef.load(saved, learner=OWN).loo("participant")) == 12
    other = ef.LearningModel(
        "smoothing", RATE, lambda state, outcome, rate: (rate * outcome, {"belief": state})
    )
    with pytest.raises(InputError, match="not the learner 'smoothing' as it was fitted"):
        ef.load(saved, learner=other)


def test_a_learners_defaults_can_fix_the_models_parameters(trials):
    defaults = {"mean": "0 + offset(belief)", "noise": 0.6}
    learner = ef.LearningModel("smoothing", RATE, smoothing, formulas=lambda *_: defaults)
    assert set(ef.fit(trials, learner=learner, **QUICK).summary()["parameter"]) == {"rate"}


def branching(state, outcome, rate):
    if outcome > state:
        state = state + rate
    return state, {"belief": state}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (branching, r"test_own_learner.py, line \d+ \(`if outcome > state:`\).*np.where"),
        (lambda state, outcome, rate: state + outcome, "return its next state and its signals"),
        (lambda state, outcome, rate: ([state, state], {"belief": state}), "length of its start"),
        (lambda state, outcome, rate: (state, {"outcome": state}), "cannot be called 'outcome'"),
        (lambda state, outcome, rate: (state, {}), "gives no signal"),
    ],
)
def test_a_step_that_cannot_be_used_is_explained(step, message):
    with pytest.raises(InputError, match=message):
        ef.LearningModel("mine", RATE, step)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("offset(side)", "not a factor"),
        ("x:offset(x)", "a term of its own"),
        ("offset(2)", "one expression"),
    ],
)
def test_an_offset_that_cannot_be_used_is_explained(trials, formula, message):
    with pytest.raises(InputError, match=message):
        ef.fit(trials, mean=formula, **QUICK)
