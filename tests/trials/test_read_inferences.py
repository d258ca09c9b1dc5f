import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import effortful as ef
from effortful.trials.inferences import read_inferences

TIDY = ["participant", "block", "trial", "condition", "outcome", "response", "change", "used"]


def small(**columns):
    return pd.DataFrame(
        {
            "subject": "a",
            "trial": [1, 2, 3, 4, 5, 6],
            "outcome": [10.5, 12, 30, 31, 29, 8],
            "estimate": [10, 11, 25, None, 30, 12],
            "true_mean": [11, 11, 30, 30, 30, 9],
        }
        | columns
    )


def read(frame, **options):
    return read_inferences(frame, **{"response_made": "after"} | options)


def test_changes_come_from_the_source_or_a_flag():
    expected = [True, False, True, False, False, True]
    assert read(small())["change"].tolist() == expected
    flagged = small(cp=["no", "No", "YES", "no", "no", "yes"]).drop(columns="true_mean")
    assert read(flagged)["change"].tolist() == expected


def test_a_missed_trial_keeps_its_outcome():
    trials = read(small())
    assert trials["outcome"][3] == 31
    assert np.isnan(trials["response"][3])


@pytest.mark.parametrize(
    "columns",
    [
        {"session": list("xxxyyy")},
        {"new_block": [1, 0, 0, 1, 0, 0]},
        {"trial": [0, 1, 2, 0, 1, 2]},
        {"trial": [1, 2, 3, 201, 202, 203]},
        {"condition": ["calm"] * 3 + ["wild"] * 3},
    ],
)
def test_each_way_of_marking_blocks(columns):
    trials = read(small(**columns))
    assert trials["block"].tolist() == [1, 1, 1, 2, 2, 2]
    assert trials["trial"].tolist() == [1, 2, 3, 1, 2, 3]
    assert trials["change"][3]


def test_conditions_within_a_block_do_not_break_it():
    trials = read(small(block=1, sigma=[1, 2, 1, 2, 1, 2], cond="main"))
    assert trials["block"].eq(1).all()
    assert trials["condition"].tolist() == ["sigma 1", "sigma 2"] * 3


def test_numbered_rows_may_come_in_any_order():
    both = pd.concat([small(block=1), small(block=1, subject="b", outcome=range(6))])
    shuffled = read(both.sample(frac=1, random_state=1)).sort_values(["participant", "trial"])
    assert_frame_equal(shuffled.reset_index(drop=True), read(both))


def test_deleted_rows_leave_a_gap():
    trials = read(small().drop(index=3))
    assert trials["trial"].tolist() == [1, 2, 3, 5, 6]
    assert "skip 1 trial" in trials.attrs["effortful"]["notes"][0]


def test_rejected_rows_stay_only_where_they_are_history():
    trials = read(small(catch=[1, 0, 1, 0, 0, 1]), keep={"catch": 0})
    assert trials["outcome"].tolist() == [12, 30, 31, 29]
    assert trials["used"].tolist() == [True, False, True, True]
    assert trials.attrs["effortful"]["left_out"] == {"not kept, since catch is not 0": 2}
    assert_frame_equal(read_inferences(trials)[TIDY], trials[TIDY])


def test_training_is_left_out_unless_asked_for():
    frame = small(phase=["Training"] * 2 + ["test"] * 4)
    assert read(frame).attrs["effortful"]["left_out"] == {"training trials": 2}
    assert len(read(frame, keep={"phase": "training"})) == 2


def test_a_file_from_a_spreadsheet_reads_as_the_clean_one(tmp_path):
    text = small().rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "a.csv").write_text(f"Pilot data\n\n{text};;;;\n")
    assert_frame_equal(read(tmp_path)[TIDY], read(small())[TIDY])


def test_a_reward_called_r_t_is_not_a_response_time():
    assert read(small(r_t=[0, 1, 0, 1, 0, 1]))["rt"].isna().all()


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (small(), {"response_made": None}, "Say when each row's response was made"),
        (
            small(response_made="before"),
            {},
            "row 1, column 'response_made': 'before' is not 'after'",
        ),
        (small(prediction=1), {}, "estimate, prediction could each be the response"),
        (small().drop(columns="true_mean"), {}, "no column marks the change-points"),
        (small().drop(columns="outcome"), {}, '"outcome": "NAME"'),
        (small(change=[0, 1, 0, 0, 1, 0]), {}, "'true_mean' moves on 2 rows that 'change' does"),
        (small(change=[0, 2, 0, 0, 1, 0]), {}, "row 2, column 'change': '2' is not 0/1"),
        (small(outcome=[1, 2, "x", 4, 5, 6]), {}, "row 3, column 'outcome': 'x' is not a number"),
        (small(rt=900), {}, "looks like milliseconds"),
        (small(), {"keep": {"subject": "z"}}, "No row has 'z' for subject"),
    ],
)
def test_bad_input_is_located(frame, options, message):
    with pytest.raises(ef.InputError, match=message):
        read(frame, **options)


@pytest.mark.parametrize("code", [-1, -999])
def test_a_code_for_a_miss_is_no_response(code):
    trials = read(small(estimate=[10, 11, 25, code, 30, 12]))
    assert_frame_equal(trials[TIDY], read(small())[TIDY])
    assert trials.attrs["effortful"]["notes"] == [f"A response of {code} marks a miss, on 1 trial."]


@pytest.mark.parametrize(
    "values", [[-1, 1, 1, -1, 1, 1], [-3, -1, 2, -2, 4, 0]], ids=["two-sided", "around zero"]
)
def test_minus_one_is_a_response_where_the_outcomes_go_there(values):
    assert read(small(outcome=values, estimate=values))["response"].tolist() == values


def test_reading_again_keeps_what_was_asked_for():
    frame = small(phase="training", rt=[53.1, 60.2, 55.3, 70.4, 51.5, 58.6])
    trials = read(frame, keep={"phase": "training"}, rt_unit="s")
    again = read_inferences(trials)
    assert_frame_equal(again, trials)
    assert again.attrs == trials.attrs


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize(
    ("row", "typed"), [(49, 5), (49, 1), (49, 49), (49, 51), (4, 50), (0, 10), (99, 10), (100, 7)]
)
def test_a_mistyped_number_that_repeats_another_is_located(labelled, row, typed):
    frame = pd.DataFrame({"trial": [*range(1, 101)] * 2, "outcome": range(200), "estimate": 1})
    frame = frame.assign(cp=0, subject="a", **{"block": frame.index // 100} if labelled else {})
    assert read(frame)["block"].tolist() == [1] * 100 + [2] * 100
    frame.loc[row, "trial"] = typed
    with pytest.raises(ef.InputError, match=f"row {row + 1}, column 'trial': '{typed}' is out of"):
        read(frame)


def test_a_block_may_restart_without_its_first_rows():
    trials = read(small(trial=[1, 2, 3, 2, 3, 4]))
    assert trials["block"].tolist() == [1, 1, 1, 2, 2, 2]
    assert "participant a goes from 3 to 2" in trials.attrs["effortful"]["notes"][0]


def test_a_leap_in_the_numbers_is_reported():
    notes = read(small(trial=[1, 2, 3, 4, 5, 600])).attrs["effortful"]["notes"]
    assert "participant a goes from 5 to 600" in notes[0]


def beads(**columns):
    drawn = {"jar": [0, 0, 1, 1], "bead": [0, 1, 1, 1], "prediction": [1, 0, None, 1]}
    return pd.DataFrame({"subject": "a"} | drawn | columns)


def test_beads_are_read_by_number_or_by_name():
    numbered = read(beads())
    assert numbered["outcome"].tolist() == [0, 1, 1, 1]
    assert numbered["change"].tolist() == [True, False, True, False]
    words = beads(
        jar=list("AABB"),
        bead=["Black", "white", "white", "white"],
        prediction=["white", "black", None, "WHITE"],
    )
    assert_frame_equal(read(words)[TIDY], numbered[TIDY])
    with pytest.raises(ef.InputError, match="row 1, column 'prediction': '1' is not 'black' or"):
        read(words.assign(prediction=[1, 2, 1, 1]))
