"""The beads task: its sequences, its page, and its way to the analysis."""

import json
import secrets
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsing import consent, hidden_parts, link, predict, press, sees, until
from scipy import stats
from scripted import QuickServer, answer, exported, new_study, submission

from effortful.experiments import enrolment, study
from effortful.experiments.records import open_records


def test_jars_switch_and_beads_match_at_the_stated_rates(folder):
    design = study.read(new_study(folder, "beads")).design
    rng = np.random.default_rng(1)
    plans = [pd.DataFrame(design.plan("all", rng)).assign(person=i) for i in range(60)]
    assert len({tuple(plan["condition"].unique()) for plan in plans}) == 6
    trials = pd.concat(plans, ignore_index=True)
    assert set(trials.groupby(["person", "block"]).size()) == {300}
    moved = trials.groupby(["person", "block"])["jar"].diff().ne(0)
    assert (trials["change"] == moved).all()
    first, later = trials[trials["trial"] == 1], trials[trials["trial"] > 1]
    rates = [(first["jar"], 0.5), (later["change"], 0.05)]
    for name, match in {"H05P57": 0.57, "H05P86": 0.86, "H05P98": 0.98}.items():
        own = trials[trials["condition"] == name]
        rates.append((own["bead"] == own["jar"], match))
    for events, rate in rates:
        assert stats.binomtest(int(events.sum()), len(events), rate).pvalue > 0.001


def test_a_task_is_three_files_that_nothing_else_names():
    source = Path(study.__file__).parents[1]
    files = [*source.glob("experiments/**/*.*"), source / "cli/experiment.py"]
    naming = [
        f.name for f in files if f.suffix != ".pyc" and "bead" in f.read_text("utf-8").lower()
    ]
    assert sorted(naming) == ["beads.js", "beads.py", "beads.toml"]


@pytest.mark.parametrize("size", [(320, 454), (667, 331)], ids=str)
def test_each_bead_is_shown_only_after_its_prediction(visit, run, folder, size):
    shown = []
    with QuickServer(new_study(folder, "beads", design={"trials": 4, "bead_time": 0})) as server:
        page = visit(link(server), size=size)
        joined = consent(page)
        assert joined["upcoming"][0].keys() == {"part", "trial", "match"}
        assert "H05" not in json.dumps(joined)
        press(page, "Continue")
        for part in (1, 2, 3):
            sees(page, f"Round {part} of 3")
            press(page, "Continue")
            for number, key in enumerate(["ArrowLeft", "ArrowRight", "ArrowRight"], 1):
                predict(page, number, key)
                until(page, ".board", f"Bead {number + 1} of")
                shown.append(page.get_attribute(".board figure:nth-child(2) circle", "fill"))
            assert hidden_parts(page, ["svg", "button", ".feedback p", "figcaption"]) == []
            points = page.inner_text(".feedback")
            press(page, "White")
            until(page, ".sheet")
        sees(page, "C0DE")
    trials, _ = exported(run, folder)
    assert trials["prediction"].tolist() == [0, 1, 1, 1] * 3
    assert shown == [["black", "white"][bead] for bead in trials.query("trial < 4")["bead"]]
    assert (
        trials["total_points"].tolist()
        == (trials["prediction"] == trials["bead"]).cumsum().tolist()
    )
    assert points == f"Points: {trials['total_points'].iloc[-2]}"


def test_the_export_goes_through_the_analysis(run, folder, tmp_path):
    """Two simulated people always predict the last bead."""
    new_study(folder, "beads", design={"trials": 800})
    with open_records(folder) as records:
        version = records.versions.open(study.read(folder))
        for person in ("simulated-1", "simulated-2"):
            token = secrets.token_hex(16)
            joined = enrolment.join(records, version, token, submission(person), consented=True)
            plan = records.planned(joined, 0, joined.total)
            copies = [{"prediction": plan[step - 1]["bead"]} for step in range(len(plan))]
            records.store(token, [answer(plan[i], i) | copy for i, copy in enumerate(copies)])
    trials, _ = exported(run, folder)
    assert list(trials)[:8] == [
        *("participant", "block", "condition", "trial", "jar", "bead", "prediction", "rt")
    ]
    out = tmp_path / "analysis"
    quick = ["--strategy", "evidence", "--strategy", "delta_rule", "--bootstrap", 20]
    status, printed = run("analyze", "inference", tmp_path / "data", *quick, "--out", out)
    assert status == 0, printed
    assert "Read 4,800 rows, and used 4,794 trials from 2 participants" in printed
    assert pd.read_csv(out / "conditions.csv")["reliability"].tolist() == [0.98, 0.86, 0.57]
    # Where beads nearly always repeat, copying the last cannot be told from averaging a few.
    scales = pd.read_csv(out / "time_scales.csv").query("condition == 'H05P57'")
    assert set(scales["time_scale"]) == {1}
