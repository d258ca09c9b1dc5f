"""--overwrite replaces a command's own results and nothing else, and runs do not collide."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from effortful._output import is_results, require_writable, whole_folder
from effortful._output.ownership import _owner
from effortful.errors import InputError

MARK = ".effortful.json"
#: The start of each file that release 0.1.0 wrote for a fit.
OLD_FIT = {
    "report.html": '<meta content="img-src data:;">\n<title>Diffusion model fit: converged</title>',
    "summary.csv": "parameter,term,scale,mean,sd,lower,upper,ess_bulk,r_hat\n",
    "conditions.csv": "parameter,condition,mean,sd,lower,upper\n",
    "participants.csv": "participant,parameter,condition,mean,sd,lower,upper,ess_bulk,r_hat\n",
    "posterior.nc": "HDF",
    "run.json": "{}",
}
HOLDING = """
import sys, pathlib
from effortful._output.ownership import _owner
from effortful._output import whole_folder
with whole_folder(pathlib.Path(sys.argv[1]), "fit", overwrite=True) as folder:
    (folder / "a.csv").write_text("first")
    print(flush=True)
    sys.stdin.read()
"""


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def write(target, files, command="fit", overwrite=True, inputs=()):
    with whole_folder(target, command, overwrite=overwrite, inputs=inputs) as folder:
        put(folder, files)


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != MARK)
    return {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in files}


def refused_at_once(target, message, command="fit", inputs=()):
    before = contents(target)
    with pytest.raises(InputError, match=message):
        require_writable(target, command, overwrite=True, inputs=inputs)
    with pytest.raises(InputError, match=message):
        whole_folder(target, command, overwrite=True, inputs=inputs).__enter__()
    assert contents(target) == before


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_earlier_results_go_whole_and_the_users_files_stay(out):
    write(out, {"a.csv": "old", "stale.csv": "old", "one/a.csv": "old", "two/a.csv": "old"})
    put(out, mine := {"notes.txt": "mine", "one/notes.txt": "mine"})
    write(out, {"a.csv": "new"})
    assert contents(out) == {"a.csv": "new"} | mine
    assert not (out / "two").exists()


def test_a_users_file_is_not_replaced(out):
    put(out, {"participants.csv": "id,age"})
    refused_at_once(out, "participants.csv, which 'effortful fit' did not write")


def test_an_edited_result_is_not_replaced(out):
    write(out, {"a.csv": "old"})
    put(out, {"a.csv": "old, with my notes"})
    refused_at_once(out, "a.csv changed after it was written")
    (out / "a.csv").unlink()
    write(out, {"b.csv": "new"}, "check", overwrite=False)
    assert contents(out) == {"b.csv": "new"}


def test_commands_keep_off_inputs_and_each_others_results(run, simulate_people, tmp_path, out):
    simulate_people(3, 40, seed=1).to_csv(data := tmp_path / "data.csv", index=False)
    assert run("fit", data, "--method", "laplace", "--out", out)[0] == 0
    assert run("predict", out, "--out", tmp_path / "new")[0] == 0
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for arguments, message in [
        (("check", out, "--out", out), "results of 'effortful fit'"),
        (("predict", out, tmp_path / "new/predictions.csv", "--out", tmp_path / "new"), "an input"),
    ]:
        status, printed = run(*arguments, "--overwrite")
        assert (status, message in printed) == (2, True)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


def test_results_that_cannot_go_in_place_are_kept(out):
    put(out, {"unusual.csv": "mine"})
    with pytest.raises(InputError, match=r"already has unusual\.csv.*out-2 instead"):
        write(out, {"unusual.csv": "new"})
    assert contents(out) == {"unusual.csv": "mine", "out-2/unusual.csv": "new"}


@pytest.mark.parametrize("failing", range(4))
def test_a_file_that_cannot_be_moved_leaves_the_earlier_results_whole(out, monkeypatch, failing):
    """As on Windows, when a table is open in a spreadsheet."""
    write(out, old := {"a.csv": "old", "one/b.csv": "old"})
    rename, calls = Path.rename, iter(range(100))

    def unreliable(source, destination):
        if next(calls) == failing:
            raise PermissionError(13, "The file is in use")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", unreliable)
    with pytest.raises(InputError, match="The file is in use"):
        write(out, {"a.csv": "new", "two/b.csv": "new"})
    assert contents(out) == old | {"out-2/a.csv": "new", "out-2/two/b.csv": "new"}
    assert set(_owner(out)[1]) == set(old)


def test_a_mark_cannot_name_files_outside_its_folder(tmp_path, out):
    write(tmp_path / "other", {"a.csv": "theirs"})
    mark = json.loads((tmp_path / "other" / MARK).read_text())
    names = ["../other/a.csv", str(tmp_path / "other" / "a.csv")]
    put(out, {MARK: json.dumps(mark | {"files": dict.fromkeys(names, mark["files"]["a.csv"])})})
    write(out, {"a.csv": "new"})
    assert contents(tmp_path) == {"other/a.csv": "theirs", "out/a.csv": "new"}


@pytest.mark.parametrize("mark", ["", "[]", '{"format": 1, "command": "fit", "files": 3}'])
def test_a_damaged_mark_vouches_for_nothing(out, mark):
    put(out, {MARK: mark, "summary.csv": "whose?"})
    refused_at_once(out, "did not write")


def test_a_folder_from_before_marks_is_replaced_by_its_own_command(out):
    put(out, OLD_FIT | {"data.csv": "mine", ".effortful-abc123/out/a.csv": "killed"})
    assert set(_owner(out)[1]) == set(OLD_FIT)
    refused_at_once(out, "results of 'effortful fit'", "check")
    write(out, {"summary.csv": "new"})
    assert {file.name for file in out.glob("[!.]*")} == {"summary.csv", "data.csv"}


def test_in_such_a_folder_the_users_files_are_still_safe(out):
    put(out, OLD_FIT | {"participants.csv": "id,age"})
    refused_at_once(out, "already has participants.csv")
    put(out, OLD_FIT)
    os.utime(out / "summary.csv", (later := (out / "report.html").stat().st_mtime + 3600, later))
    refused_at_once(out, "already has summary.csv")


def test_results_are_told_from_data(tmp_path):
    write(tmp_path / "fit", {"summary.csv": ""})
    write(tmp_path / "export", {"data/trials.csv": ""}, "experiment export")
    put(tmp_path / "old", OLD_FIT)
    put(tmp_path / "mine", {"report.html": "<title>Power</title>", "summary.csv": ""})
    assert {folder.name for folder in tmp_path.iterdir() if is_results(folder)} == {"fit", "old"}


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("killed", [False, True])
def test_a_run_keeps_others_out_until_it_ends_or_is_killed(tmp_path, out, exists, killed):
    if exists:
        out.mkdir()
    command = [sys.executable, "-c", HOLDING, str(out)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(InputError, match="Another run is writing"):
            write(out, {"a.csv": "second"})
        if killed:
            first.kill()
        first.communicate()
    if killed:
        write(out, {"a.csv": "third"}, overwrite=False)
    assert contents(tmp_path) == {"out/a.csv": "third" if killed else "first"}


def test_without_locks_the_later_of_two_runs_is_still_refused(tmp_path, out, monkeypatch):
    def no_locks(*_, **__):
        raise OSError(37, "No locks available")

    monkeypatch.setattr("filelock.FileLock", no_locks)
    with (
        pytest.raises(InputError, match="changed while this command ran"),
        whole_folder(out, "fit", overwrite=True),
    ):
        write(out, {"a.csv": "first"})
    assert contents(out) == {"a.csv": "first"}


@pytest.mark.parametrize("seed", range(10))
def test_no_sequence_of_runs_loses_a_users_file_or_mixes_results(out, seed):
    rng, names, mine = random.Random(seed), ["a.csv", "b.csv", "c.csv", "d/e.csv", "d/f.csv"], {}
    for step in map(str, range(15)):
        files = dict.fromkeys(rng.sample(names, rng.randint(1, 2)), step)
        if rng.random() < 0.15:
            mine |= files
            put(out, files)
            continue
        before = contents(out)
        try:
            write(out, files, rng.choice(["fit", "fit", "fit", "check"]))
            expected = mine | files
        except InputError:
            expected = before
        now = {name: text for name, text in contents(out).items() if name in names}
        assert now == {name: text for name, text in expected.items() if name in names}
        assert mine.items() <= now.items()
