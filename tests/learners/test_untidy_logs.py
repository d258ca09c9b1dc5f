"""Codes for missing values, and files whose order is in doubt, never pass as data."""

import numpy as np
import pandas as pd
import pytest

import effortful as ef
from effortful.errors import InputError
from effortful.fitting.regression.other_columns import others_in

pytestmark = pytest.mark.filterwarnings("ignore::effortful.MisfitWarning")
BANDIT = {"model": "choice", "learner": "q_learning", "method": "laplace", "seed": 1}
BANDIT |= {"draws": 100, "progress": False}


@pytest.fixture(scope="module")
def trials():
    """Simulated Q-learners, who choose between arms 1 and 2 and miss one trial in 20."""
    rng, rows = np.random.default_rng(1), []
    for person, block in np.ndindex(4, 2):
        values = np.full(2, 0.5)
        for trial in range(40):
            arm = int(rng.logistic() < 5 * (values[1] - values[0]))
            reward = float(rng.random() < (0.75 if arm == block else 0.25))
            seen = (np.nan,) * 3 if rng.random() < 0.05 else (arm + 1, reward, rng.uniform(0.4, 1))
            values[arm] += 0 if np.isnan(seen[0]) else 0.3 * (reward - values[arm])
            rows.append((f"p{person}", block + 1, trial + 1, *seen))
    return pd.DataFrame(rows, columns=["participant", "block", "trial", "choice", "reward", "rt"])


def options(table):
    return ef.read_trials(table, kind="untimed options")["response"]


@pytest.mark.parametrize(
    ("choice", "rt"), [(-1, None), (-99, None), (999, None), (0, np.nan), (0, -1), (3, 999)]
)
def test_a_code_for_no_choice_reads_as_a_blank_does(trials, choice, rt):
    coded = trials.fillna({"choice": choice})
    coded = coded.drop(columns="rt") if rt is None else coded.fillna({"rt": rt})
    pd.testing.assert_series_equal(options(coded), options(trials))


@pytest.mark.parametrize("codes", [(-1, 1), (-1, 0, 1), (0, 1, 2), (-2, -1, 1, 2), (11, 55, 99)])
def test_options_that_resemble_codes_stay_options(trials, codes):
    table = trials.dropna().assign(choice=lambda own: np.resize(codes, len(own)))
    for own in (table, table.drop(columns="rt")):
        assert options(own).notna().all()
        assert options(own).nunique() == len(codes)


@pytest.mark.parametrize("code", [999, -99, 9999])
def test_a_code_for_no_reward_is_not_learnt(trials, code):
    with pytest.raises(InputError, match=f"'{code}.*'reward'.*missing value"):
        ef.fit(trials.fillna({"reward": code}), **BANDIT)


def test_numbers_within_blocks_undo_a_sort(trials):
    shuffled = trials.rename(columns={"trial": "trial_in_block"}).sample(frac=1, random_state=1)
    expected = ef.fit(trials, **BANDIT).signals()
    pd.testing.assert_frame_equal(ef.fit(shuffled, **BANDIT).signals(), expected)


def test_a_persons_files_need_something_that_orders_them(trials, tmp_path):
    for (person, block), own in trials.groupby(["participant", "block"]):
        name = f"{person}_{('pre', 'post')[block - 1]}.csv"
        own.drop(columns=["block", "trial"]).to_csv(tmp_path / name, index=False)
    with pytest.raises(InputError, match="several files"):
        ef.fit(tmp_path, **BANDIT)


def test_a_fit_keeps_conditions_but_nothing_that_names_a_person(trials):
    person = trials["participant"].str[1].astype(int)
    more = {"side": trials["trial"] % 2, "group": person // 2, "email": "a" + person.astype(str)}
    table = trials.drop(columns="trial").assign(**more, born=person.clip(1) + 1990)
    fit = ef.fit(ef.read_trials(table, kind="untimed options", keep={"side": 0}), **BANDIT)
    assert {"group", "email", "born"} & set(others_in(fit.model.data)) == {"group"}
    assert any("not kept" in note for note in fit.notes)


def test_someone_who_copies_each_outcome_is_named():
    rng, world = np.random.default_rng(1), ef.changepoint.Environment(volatility=0.1, noise=0.3)
    table = pd.DataFrame({"participant": np.arange(6).repeat(150)})
    table["outcome"] = (40 * world.sample(len(table), rng)["observation"] + 150).round()
    slips = rng.normal(0, 5, len(table)).round() * (table["participant"] != 4)
    table["response"] = table.groupby("participant")["outcome"].shift() + slips
    asked = BANDIT | {"model": "estimate", "learner": "delta_rule"}
    with pytest.raises(InputError, match="participant 4,"):
        ef.fit(table, **asked)
    assert ef.fit(table, **asked, noise="1").verdict.status != "not converged"


def test_an_unnamed_index_does_not_hide_the_header_from_an_error(trials, tmp_path):
    trials.rename(columns={"choice": "guess"}).to_csv(tmp_path / "trials.csv")
    with pytest.raises(InputError, match="guess"):
        ef.read_trials(tmp_path / "trials.csv", kind="number")
