import hashlib
import json
import re
import subprocess
import sys

import pandas as pd
import pytest

import effortful as ef
from effortful.report.fits import fit as report

OUTPUTS = {
    ".effortful.json",
    "figures",
    "report.html",
    "summary.csv",
    "conditions.csv",
    "participants.csv",
    "people.csv",
    "reliability.csv",
    "priors.csv",
    "posterior.nc",
    "run.json",
}


@pytest.fixture
def data(tmp_path, simulate_people):
    simulate_people(4, 60, seed=1).to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_fit_writes_every_output(run, data, tmp_path):
    out = tmp_path / "out"
    status, printed = run(
        "fit", data, "--drift", "1 + condition + (1 | participant)", "--t0", "0.2", "--deadline", 2,
        "--keep", "participant=p1,p2,p3", "--link", "threshold=identity",
        "--prior", "drift:condition=normal(0, 0.5)", "--seed", 3, "--out", out,
    )  # fmt: skip
    assert status == 0
    assert "Converged." in printed
    assert {file.name for file in out.iterdir()} == OUTPUTS | {"contrasts.csv"}
    settings = json.loads((out / "run.json").read_text())
    assert (settings["seed"], settings["converged"], settings["model"]["formulas"]["t0"]) == (
        3,
        True,
        0.2,
    )
    assert settings["data"]["files"] == {str(data): hashlib.sha256(data.read_bytes()).hexdigest()}
    assert (settings["data"]["rows"], settings["data"]["trials"]) == (240, 180)
    pd.testing.assert_frame_equal(pd.read_csv(out / "summary.csv"), ef.load(out).summary())
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "normal(0, 0.5)" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:", "figur"}


def test_demo_says_that_it_is_simulated(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "effortful-demo").mkdir()
    assert run("demo")[0] == 0
    page = (tmp_path / "effortful-demo-2" / "report.html").read_text(encoding="utf-8")
    assert "These data are simulated" in page
    assert "Converged." in page


def test_an_unconverged_fit_says_so_everywhere(run, data, tmp_path):
    status, printed = run("fit", data, "--draws", 20, "--out", tmp_path / "out")
    assert status == 3
    assert "Not converged" in printed
    assert "Not converged" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "out" / "run.json").read_text())["converged"] is False


@pytest.mark.parametrize(
    "arguments", [["--drift", "1 + nothing"], ["--column", "rt"], ["--prior", "drift=normal(0,1)"]]
)
def test_bad_input_gives_a_message_and_leaves_nothing(run, data, tmp_path, arguments):
    status, printed = run("fit", data, *arguments, "--out", tmp_path / "out")
    assert status == 2
    assert printed.splitlines()[-1].startswith("Error: ")
    assert list(tmp_path.iterdir()) == [data]


def test_an_interruption_leaves_nothing(run, data, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(report, "write_csv", interrupt)  # after the report is written
    assert run("fit", data, "--method", "laplace", "--out", tmp_path / "out")[0] == 130
    assert list(tmp_path.iterdir()) == [data]


def test_earlier_results_are_replaced_only_on_request(run, data, tmp_path):
    command = ("fit", data, "--method", "laplace", "--out", tmp_path)
    status, printed = run(*command)
    assert status == 2
    assert "--overwrite" in printed
    assert run(*command, "--overwrite")[0] == 0
    assert {file.name for file in tmp_path.iterdir()} == OUTPUTS | {"data.csv"}


def test_users_text_stays_text(run, data, tmp_path):
    trials = pd.read_csv(data).replace({"p1": "=1+1", "p2": "<script>$x^$", "hard": "<b>$\\oops$"})
    trials.to_csv(data, index=False)
    assert run("fit", data, "--drift", "condition", "--out", tmp_path / "out")[0] == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<b>" not in page
    assert "'=1+1" in set(pd.read_csv(tmp_path / "out" / "participants.csv")["participant"])


def test_import_and_help_load_nothing_heavy():
    script = (
        "import sys, effortful.cli.main; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
