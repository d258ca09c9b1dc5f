import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from effortful import InputError, read_trials

CLEAN = "participant,rt,response,level\n01,0.52,1,0.5\n01,0.75,0,1.5\n02,1.25,1,0.5\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data.csv").write_bytes(text.encode())
        return read_trials(tmp_path / "data.csv", **options)

    return read


def left_out(trials):
    return trials.attrs["effortful"]["left_out"]


def test_a_clean_file(read):
    assert read(CLEAN).to_dict("list") == {
        "participant": ["01", "01", "02"],
        "trial": [1, 2, 1],
        "rt": [0.52, 0.75, 1.25],
        "response": [1, 0, 1],
        "timeout": [False] * 3,
        "level": [0.5, 1.5, 0.5],
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("participant,rt,response", "Participant, RT ,RESPONSE"),
        CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",False,"),
        CLEAN.replace(",0,", ",-1.0,"),
        "\ufeff" + CLEAN,
        "Study 1, spring,,\nExported today\n\n" + CLEAN,
        CLEAN + "Total,2.52,2,2.5\nMean,0.84,0.67,0.83\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("02,", CLEAN.splitlines()[0] + "\n02,"),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(read, text):
    trials = read(text)
    assert_frame_equal(trials, read(CLEAN))
    assert trials.attrs["effortful"]["rows"] == len(trials) + sum(left_out(trials).values())


@pytest.mark.parametrize("name", ["subj_idx", "participant_id", "subject", "Subject ID"])
def test_usual_participant_names(read, name):
    assert list(read(CLEAN.replace("participant", name))["participant"]) == ["01", "01", "02"]


def test_points_are_decimal_unless_something_suggests_otherwise(read):
    assert read("rt;response\n1.250;1\n2;0\n")["rt"].tolist() == [1.25, 2]


@pytest.mark.parametrize("rt", ["1,362.5", "1.362,5", "1\xa0362,5"])
def test_thousands_beside_a_decimal_mark(read, rt):
    assert read(f"rt_ms;response\n{rt};1\n850;0\n")["rt"].tolist() == [1.3625, 0.85]


def test_a_spreadsheet_error_does_not_turn_numbers_into_labels(read):
    level = read(CLEAN.replace("1.5", "#DIV/0!"))["level"]
    assert (level.isna().tolist(), level.sum()) == ([False, True, False], 1)


def test_mapping_and_keep(read):
    text = "who,t,ok,block\na,0.5,1,Test\na,0.6,0,practice\nb,0.7,0,test\n"
    columns = {"participant": "who", "rt": "T", "response": "ok", "part": "block"}
    trials = read(text, columns=columns, keep={"part": "test"})
    assert list(trials["rt"]) == [0.5, 0.7]
    assert left_out(trials) == {"not kept, since part is not test": 1}
    assert list(read(CLEAN, keep={"level": ["1.50"]})["rt"]) == [0.75]


def test_keys_against_answers_and_a_named_upper_response(read):
    text = "rt,key,corrAns\n0.5,left,Left\n0.6,left,right\n0.7,right,right\n"
    assert list(read(text)["response"]) == [1, 0, 1]
    assert list(read(text, upper="right")["response"]) == [0, 0, 1]


@pytest.mark.parametrize("stored", ["0", "-1", "-999", "", "NA", "None"])
@pytest.mark.parametrize("response", ["0", "", "-999"])
def test_timeouts_are_kept_and_counted(read, stored, response):
    trials = read(CLEAN + f"02,{stored},{response},0.5\n")
    assert list(trials["timeout"]) == [False, False, False, True]
    assert trials.iloc[-1][["rt", "response"]].isna().all()
    assert trials.attrs["effortful"]["timeouts"] == 1


def test_psychopy_log(read):
    trials = read(
        "corrAns,intro.rt,resp.keys,resp.corr,resp.rt,participant,\n,3.5,,,,s1,\n"
        + "left,,left,1,0.5,s1,\n" * 11
        + "left,,None,0,,s1,\n,,,,,s1,\n"
    )
    assert list(trials["timeout"]) == [False] * 11 + [True]
    assert left_out(trials) == {"not trials": 2}


@pytest.mark.parametrize("scored_as", ["false", ""])
def test_jspsych_log_is_in_milliseconds_and_named_by_its_file(read, scored_as):
    trials = read(
        "trial_type,trial_index,time_elapsed,task,rt,response,correct\n"
        "html,0,9,welcome,5000,x,\nhtml,1,19,fixation,null,,\nhtml,2,29,choice,450,f,true\n"
        f"html,3,39,choice,620,j,false\nhtml,4,49,choice,null,null,{scored_as}\n"
    )
    assert list(trials["participant"]) == ["data"] * 3
    np.testing.assert_array_equal(trials[["rt", "response"]], [[0.45, 1], [0.62, 0], [np.nan] * 2])
    assert left_out(trials) == {"not trials": 2}
    assert_frame_equal(read_trials(trials), trials)
    assert read(trials.to_csv(index=False))["rt"].equals(trials["rt"])


def test_milliseconds_are_never_taken_for_seconds(read):
    text = "participant,rt,response\na,520,1\nb,750,0\n"
    with pytest.raises(InputError, match="median RT of 520 looks like milliseconds"):
        read(text)
    assert list(read(text, rt_unit="ms")["rt"]) == [0.52, 0.75]
    assert list(read(text.replace(",rt,", ",RT (ms),"))["rt"]) == [0.52, 0.75]
    with pytest.raises(InputError, match="looks like seconds"):
        read(CLEAN, rt_unit="ms")
    with pytest.raises(InputError, match=r"participant 03.*one unit"):
        read(CLEAN + "03,520,1,0.5\n")


def test_folders_name_people_by_file(tmp_path):
    for i, name in enumerate(["a/data.csv", "b/data.CSV", "b/.hidden.csv"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"rt,{'correct' if i else 'ACC'}\n0.{i + 4},1\n")
    assert list(read_trials(tmp_path)["participant"]) == ["a/data", "b/data"]
    with pytest.raises(InputError, match="count twice"):
        read_trials([tmp_path, tmp_path / "a"])


def test_data_frames_are_read_and_left_unchanged():
    frame = pd.DataFrame(
        {"subj_idx": [1.0, 2.0], "rt": [0.5, 0.6], "response": [True, False]}, index=[7, 7]
    )
    before = frame.copy()
    trials = read_trials(frame)
    assert trials[["participant", "response"]].to_numpy().tolist() == [["1", 1], ["2", 0]]
    assert_frame_equal(frame, before)
    assert frame.attrs == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.75", "fast"), r"data.csv, row 3, column 'rt': 'fast' is not a number"),
        (CLEAN.replace("0.75", "inf"), "row 3, column 'rt'"),
        (CLEAN.replace(",0,", ",2,"), r"row 3, column 'response': '2' .* upper="),
        (CLEAN + "02,0.5,-1,0.5\n", "row 5.*ambiguous"),
        (CLEAN.replace("02,", ","), "row 4.*names no participant"),
        (CLEAN + "02,0.5\n", "row 5 has 2 cells"),
        (CLEAN + '02,"0.5,1,1\n', "quotation marks"),
        (CLEAN.replace(",rt,", ",speed,"), '"rt": "NAME".*speed'),
        (CLEAN.replace("response", "outcome"), '"response": "NAME"'),
        (CLEAN.replace("level", "rt"), "two different columns are called 'rt'"),
        ('rt,response\n"1,250",1\n850,0\n', "decimal mark or a thousands"),
        ("rt;response\n1.250;1\n850;0\n", "row 2.*decimal mark or a thousands"),
        ("rt;response;level\n1.250;1;0,5\n2.100;0;1,5\n", "decimal mark or a thousands"),
        (CLEAN + "Zoë,1,1,1\nZOE\u0308,1,1,1\n", "row 6.*is also spelt 'Zoë'"),
        ("rt,key,answer\n0.5,f,left\n", "no key in 'key'"),
        ("a.rt,b.rt,a.corr,b.corr\n0.5,0.6,1,1\n", "several columns"),
        (CLEAN + "".join(f"02,-0.{i},0,1\n" for i in range(3, 10)), "row 5.*Make them positive"),
        ("rt,response\n", "no rows"),
        ("", "no header"),
    ],
)
def test_bad_files_say_where_and_what_to_do(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_bad_paths_and_options(read, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_trials(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no data files"):
        read_trials(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'level'"):
        read(CLEAN, keep={"levle": 1})
    with pytest.raises(InputError, match="No trials remain"):
        read(CLEAN, keep={"level": 1.5, "participant": "02"})


@pytest.mark.parametrize("seed", range(10))
def test_any_table_survives_being_saved(read, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "participant": rng.choice(["Zoë", "a b", "x,y", 'q"r', "007"], 40),
            "rt": np.where(rng.random(40) < 0.1, np.nan, rng.lognormal(size=40)),
            "response": rng.integers(2, size=40),
            "cue": rng.choice(["none", "two\nlines", "=1+1"], 40),
        }
    ).iloc[:, rng.permutation(4)]
    text = frame.to_csv(
        index=False, sep=str(rng.choice(list(",;\t"))), decimal=str(rng.choice(list(".,")))
    )
    trials = read(text)
    assert_frame_equal(
        trials[["participant", "rt", "cue"]], frame[["participant", "rt", "cue"]], check_exact=True
    )
