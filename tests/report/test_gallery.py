"""What every report shares: saved figures, their lettering, and printed probabilities."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from effortful._wording import renamed, shortened
from effortful.cli import printing
from effortful.report.formats import saving_figures_as
from effortful.report.lettering import lettered, say_left_out
from effortful.report.page import house_style, panels
from effortful.report.sections import Section, write_sections


def drawn(count=1):
    with house_style():
        figure, axes = panels(count)
        for ax in axes:
            ax.plot([0, 1], [0, 1], label="phase 1")
            ax.set(title="phase 0", xlabel="drift (per s)")
            ax.set_yticks([0, 1], ["easy", "hard"])
        figure.legend(loc="outside upper left", handles=axes[0].lines)
    return figure


def words(path):
    return [e.text for e in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_every_figure_is_saved_at_a_column_width_with_a_real_font(tmp_path):
    sections = [Section("Two kinds", figure=drawn(1)), Section("", figure=drawn(2))]
    write_sections(tmp_path, "Title", [*sections, Section("", figure=drawn(2), file="own")])
    millimetres = {}
    for file in (tmp_path / "figures").iterdir():
        content = file.read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content
        assert f'href="figures/{file.name}"' in (tmp_path / "report.html").read_text("utf-8")
        points = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1])
        millimetres[file.name] = round(points / 72 * 25.4)
    assert millimetres == {"two_kinds.pdf": 88, "two_kinds_2.pdf": 180, "own.pdf": 180}


def test_labels_rename_every_kind_of_text_and_it_stays_text(tmp_path):
    labels = {"drift (per s)": "v", "phase 0": "early", "phase": "stage", "easy": "hard"}
    figure = lettered(drawn(), labels | {"hard": "easy"})
    say_left_out(figure, "people", ["p7"], "")
    figure.savefig(tmp_path / "own.svg")
    named = [text for text in words(tmp_path / "own.svg") if not text[0].isdigit()]
    assert named[:4] == ["v", "hard", "easy", "early"]
    assert set(named[4:]) == {"stage 1", "Not drawn, 1 of the people: p7."}


@pytest.mark.parametrize(("name", "files"), [("svg", ["a.svg"]), ("none", [])])
def test_the_format_can_be_chosen(tmp_path, name, files):
    with saving_figures_as(name):
        write_sections(tmp_path, "Title", [Section("A", figure=drawn())])
    assert [file.name for file in tmp_path.glob("figures/*")] == files


def test_an_unknown_format_is_refused(run):
    status, printed = run("--figures", "jpg", "demo")
    assert (status, "pdf, svg" in printed) == (2, True)


@pytest.mark.parametrize("width", [8, 12, 20, 30])
def test_shortened_labels_fit_and_stay_distinct(width):
    parts = ["", "a", "b", " #2", "…", "a long stretch that many share"]
    labels = ["".join(own) for own in itertools.product(parts, repeat=4)]
    short = shortened(labels, width)
    assert len(set(short)) == len(set(labels)) == len(set(zip(labels, short, strict=True)))
    assert all(len(new) <= width for new in short)
    assert all(new == old for old, new in zip(labels, short, strict=True) if len(old) <= width)


def test_only_whole_words_are_renamed():
    text = "t0, t0_range, gain 1, gain 1.5, gain -1, gain 0.1"
    expected = "Ter, t0_range, gain high, gain 1.5, gain -1, gain 0.1"
    assert renamed(text, {"t0": "Ter", 1: "high"}) == expected


def test_no_probability_prints_as_certain_and_no_row_vanishes(tmp_path, capsys):
    table = pd.DataFrame({"row": np.arange(1200), "p_positive": np.resize([0, 0.5, 1], 1200)})
    write_sections(tmp_path, "Title", [Section("A", table=table)])
    printing.table(table)
    page, printed = (tmp_path / "report.html").read_text("utf-8"), capsys.readouterr().out
    assert all(text in page for text in ("&lt; 0.001", "&gt; 0.999", "first 1,000 of 1,200 rows"))
    assert all(text in printed for text in ("< 0.001", "> 0.999", "first 30 of 1,200 rows"))
