"""Where two readings are plausible, reading takes the right one or stops."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from effortful import InputError, read_trials
from effortful._output import whole_folder


def save_each(frame, folder, name="{}.csv"):
    for person, own in frame.groupby("participant"):
        own.to_csv(folder / name.format(person), index=False)


def renamed(frame, *names):
    return frame.assign(participant=np.repeat(names, 40))


def test_a_side_beside_accuracy(study, plain, assert_same_trials):
    side = study["key"].map({"left": 0, "right": 1})
    frame = plain.assign(response=side)
    with pytest.raises(InputError, match="differs from the accuracy that 'correct' gives"):
        read_trials(frame)
    assert_same_trials(read_trials(frame, {"response": "correct"}), plain)
    sides = read_trials(frame, {"response": "response"})
    assert read_trials(sides)["response"].equals(side.rename("response"))
    assert_same_trials(read_trials(plain.assign(response=plain["correct"])), plain)


def test_a_side_beside_the_right_side(study):
    frame = study.drop(columns="correct").rename(columns={"key": "response"})
    with pytest.raises(InputError, match="differs from the accuracy that 'answer' gives"):
        read_trials(frame.replace({"left": 0, "right": 1}))


def test_files_that_disagree_on_what_the_response_is(plain, tmp_path):
    plain[:80].to_csv(tmp_path / "a.csv", index=False)
    plain[80:].rename(columns={"correct": "response"}).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"disagree: 'correct' in .*a.csv.*'response' in .*b.csv"):
        read_trials(tmp_path)


def test_a_stimulus_in_the_responses_words_is_the_answer(study):
    frame = study.drop(columns="correct").rename(columns={"key": "response", "answer": "stim_cat"})
    slips = frame["rt"].dropna().index[:1]
    frame.loc[slips, "response"] = "error"
    for kind in ("binary", "options"):
        trials = read_trials(frame, kind=kind)
        assert trials["response"].isna().equals(study["rt"].isna() | frame.index.isin(slips))
        assert trials["timeout"].equals(study["rt"].isna())
        assert "On 1 trial the response is" in trials.attrs["effortful"]["notes"][0]
    with pytest.raises(InputError, match="is not a response coded"):
        read_trials(frame.assign(target=frame["stim_cat"]))


@pytest.mark.parametrize("columns", [["correct"], []])
def test_a_person_whose_keys_never_match(study, columns):
    own = (study["participant"] == "p3") & study["key"].notna()
    study.loc[own, ["key", "correct"]] = "f", 0
    with pytest.raises(InputError, match=r"no key in 'key' from participant p3 \(f\)"):
        read_trials(study.drop(columns=columns))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["001", "2", "1", "3"], "row 81.*'1' may be '001' again"),
        (["s01", "s02", "s2", "s3"], "row 81.*'s2' may be 's02' again"),
        (["77", "1.23457E+16", "1.23457E+16", "78"], "row 41.*a spreadsheet rounded"),
    ],
)
def test_names_that_a_spreadsheet_changed(plain, names, message):
    with pytest.raises(InputError, match=message):
        read_trials(renamed(plain, *names))


def test_keep_compares_ids_as_text(plain):
    frame = renamed(plain, "001", "1", "12345678901234567", "12345678901234568")
    for name in frame["participant"].unique():
        assert set(read_trials(frame, keep={"participant": name})["participant"]) == {name}
    with pytest.raises(InputError, match="No row has '01' for participant"):
        read_trials(frame, keep={"participant": ["1", "01"]})


@pytest.mark.parametrize("names", [["JB", "NA", "KL", "MM"], ["p1", "NA", "p3", "p4"]])
def test_na_can_be_a_name(plain, tmp_path, names):
    renamed(plain, *names).to_csv(tmp_path / "a.csv", index=False, na_rep="NA")
    trials = read_trials(tmp_path)
    assert read_trials(trials)["participant"].unique().tolist() == names
    assert len(read_trials(tmp_path, keep={"participant": "NA"})) == 40


def test_na_can_be_a_level_but_is_usually_a_blank(plain):
    assert read_trials(plain.assign(site=["EU", "NA"] * 80))["site"][1] == "NA"
    assert pd.isna(read_trials(plain.assign(cue=["left", "NA"] * 80))["cue"][1])
    plain.loc[3, "participant"] = "NA"
    with pytest.raises(InputError, match=r"row 4.*names no participant"):
        read_trials(plain)


def test_stated_seconds_are_believed(plain):
    slow = plain.assign(rt=plain["rt"] * 70)
    with pytest.raises(InputError, match="looks like milliseconds"):
        read_trials(slow)
    trials = read_trials(slow, rt_unit="s")
    assert read_trials(trials)["rt"].equals(slow["rt"])


@pytest.mark.parametrize("unit", [None, "s", "ms"])
@pytest.mark.parametrize(("scale", "odd"), [(1, "milliseconds"), (1000, "seconds")])
def test_one_session_in_another_unit(simulate_study, scale, odd, unit):
    frame = simulate_study(limit=np.inf)
    frame["rt"] *= np.where(frame["trial"] > 30, 1000 / scale, scale)
    with pytest.raises(InputError, match=f"rows 31 to 40.*p1's RTs look like {odd}.*40 such rows"):
        read_trials(frame, rt_unit=unit)


def test_a_few_very_slow_trials_are_not_another_unit(plain):
    frame = plain.dropna().reset_index(drop=True)
    frame.loc[[3, 4, 50, 70, 90, 110], "rt"] = 1175.2, 147.1, 820.4, 610.9, 990.3, 701.5
    assert read_trials(frame)["rt"].equals(frame["rt"])


@pytest.mark.parametrize(
    ("column", "labels", "left_out"),
    [
        ("block", ["Practice 1", "1"], True),
        ("trial_type", ["prac", "main"], True),
        ("is_practice", [True, False], True),
        ("phase", ["post-practice", "test"], False),
        ("phase", ["training", "test"], False),
        ("word", ["practice", "table"], False),
        ("condition", ["practice", "restudy"], False),
    ],
)
def test_what_marks_practice(plain, column, labels, left_out):
    frame = plain.assign(**{column: np.where(plain["trial"] <= 5, *labels)})
    assert len(read_trials(frame)) == (140 if left_out else 160)
    assert len(read_trials(frame, keep={column: labels})) == 160


def test_trials_in_a_pooled_copy_do_not_count_twice(plain, tmp_path):
    save_each(plain, tmp_path)
    cleaned = plain.dropna().replace({"participant": {"p1": "one"}})
    cleaned.to_csv(tmp_path / "all.csv", index=False)
    with pytest.raises(InputError, match=r"all.csv holds the same trials as .*p\d.csv"):
        read_trials(tmp_path)


@pytest.mark.parametrize(
    "pattern", ["{}_session{}.csv", "{}/day {}.csv", "Session{1}/{0}.csv", "{}_task_run-0{}.csv"]
)
def test_a_persons_sessions_are_one_person(plain, tmp_path, assert_same_trials, pattern):
    plain["session"] = 1 + (plain["trial"] > 20)
    for (person, session), own in plain.groupby(["participant", "session"]):
        (path := tmp_path / pattern.format(person, session)).parent.mkdir(exist_ok=True)
        own[["trial", "rt", "correct"]].to_csv(path, index=False)
    trials = read_trials(tmp_path).sort_values("participant", kind="stable")
    assert_same_trials(trials, plain)
    assert trials["session"].tolist() == plain["session"].tolist()


@pytest.mark.parametrize(
    ("pattern", "people"),
    [("dots_p{}_part{}", 2), ("p{}/{}", 2), ("group{}_p{}", 4), ("{}_{}", None), ("s{}_s{}", None)],
)
def test_files_with_two_numbers(plain, tmp_path, pattern, people):
    for i, (_, own) in enumerate(plain.groupby("participant")):
        path = tmp_path / f"{pattern.format(i // 2 + 1, i % 2 + 1)}.csv"
        path.parent.mkdir(exist_ok=True)
        own.iloc[:, 1:].to_csv(path, index=False)
    if people is None:
        with pytest.raises(InputError, match="could be people or their sessions"):
            read_trials(tmp_path)
    trials = read_trials(tmp_path, {} if people else {"participant": "file"})
    assert trials["participant"].nunique() == (people or 4)


def test_a_studys_export_in_a_subfolder_is_read_and_results_are_not(tmp_path, simulate_people):
    for command, seed in (("experiment export", 1), ("predict", 2)):
        with whole_folder(tmp_path / command, command, overwrite=False) as folder:
            simulate_people(2, 30, seed=seed).to_csv(folder / "trials.csv", index=False)
    assert len(read_trials(tmp_path)) == 60


def test_other_files_in_a_folder_are_counted_and_stop_nothing(plain, tmp_path, assert_same_trials):
    (data := tmp_path / "raw").mkdir()
    save_each(plain, data)
    (data / "p5.csv").write_text("participant,trial,rt,correct\n")
    (data / "p6.csv").touch()
    (data / "p7.csv").touch()
    (data / "people.csv").write_text("participant,age,hand,sex\np1,20,l,f\np2,30,r,m\n")
    plain.groupby("participant")[["rt", "correct"]].mean().to_csv(data / "means.csv")
    (results := tmp_path / "fit").mkdir()
    for name in ("report.html", "run.json"):
        (results / name).write_text("{}")
    plain.to_csv(results / "trials.csv")
    trials = read_trials(tmp_path)
    assert_same_trials(trials, plain)
    assert len(trials.attrs["effortful"]["skipped"]) == 5


def test_trials_under_other_names_are_not_passed_over(plain, tmp_path):
    save_each(plain[:120], tmp_path)
    plain[120:].rename(columns={"rt": "Zeit"}).to_csv(tmp_path / "p4.csv", index=False)
    with pytest.raises(InputError, match=r"p4\.csv: no column holds response times"):
        read_trials(tmp_path)


def test_one_persons_file_in_another_format_is_read(plain, tmp_path, assert_same_trials):
    save_each(plain[:120], tmp_path)
    plain[120:].to_excel(tmp_path / "p4.xlsx", index=False)
    assert_same_trials(read_trials(tmp_path), plain)


@pytest.mark.parametrize("tail", ["p4,41,0.5", '"p4","4'])
def test_a_last_line_that_was_cut_off_is_counted(plain, tmp_path, assert_same_trials, tail):
    (tmp_path / "a.csv").write_text(plain.to_csv(index=False) + tail)
    trials = read_trials(tmp_path)
    assert_same_trials(trials, plain)
    assert trials.attrs["effortful"]["left_out"] == {"cut-off last lines": 1}


def test_tables_that_were_read_can_be_joined_and_saved(study, tmp_path):
    parts = [read_trials(half, upper="right") for half in (study[:80], study[80:])]
    whole = pd.concat(parts, ignore_index=True)
    whole.to_csv(tmp_path / "a.csv", index=False)
    for source in (whole, tmp_path):
        assert_frame_equal(read_trials(source), whole)
