"""The report of a power analysis."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from effortful.errors import counted
from effortful.planning.detection import Power
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import BLUE, GREY, house_style, ordered_colours, panels
from effortful.report.planning.common import rate, truth_section, write_replicated
from effortful.report.sections import Section

TARGET = 0.8
_MOST_PANELS = 24


def summary(power: Power) -> list[str]:
    """For each test, the sizes that are enough, or how near the best one comes."""
    lines, enough = [], power.enough(TARGET)
    for test, rows in power.table.groupby("test", sort=False):
        best = _sizes(power, rows.nlargest(1, "power"))
        sure = enough[enough["test"] == test].drop_duplicates("people")
        likely = rows[rows["power"] >= TARGET].drop_duplicates("trials").drop_duplicates("people")
        unsure = likely[likely["lower"] < TARGET]
        if test in _without_effect(power):
            line = f"{test} is truly 0, so these are false positives. The most are at {best}."
        elif len(sure):
            line = f"{test} reaches {TARGET:.0%} power at {_sizes(power, sure)}."
            line += f" It may do so at {_sizes(power, unsure)}." if len(unsure) else ""
        elif (rows["upper"] >= TARGET).any():
            line = (
                f"{counted(int(rows['replicates'].max()), 'replicate')} cannot tell whether {test} "
                f"reaches {TARGET:.0%} power. The best size is {best}."
            )
        else:
            line = f"{test} does not reach {TARGET:.0%} power. The best size is {best}."
        lines.append(line)
    return lines if (power.tests["status"] != "failed").any() else ["Every replicate failed."]


def _sizes(power: Power, rows: pd.DataFrame) -> str:
    people = "people" if power.settings["study"] == "diffusion" else "people in each group"
    return ", or ".join(
        f"{row.people:,} {people} with {counted(row.trials, 'trial')} "
        f"({rate(row.power, row.lower, row.upper)})"
        for row in rows.itertuples()
    )


def _without_effect(power: Power) -> list[str]:
    if power.truth is None:
        return []
    null = power.truth.query("low == 0 and high == 0")
    return list(null["parameter"] + ":" + null["term"])


def write_power(power: Power, folder: Path) -> None:
    with house_style():
        sections = [
            Section(
                "Detection rate",
                "Power is the share of simulated studies in which the test succeeds. One that "
                "failed, or did not converge, counts as a miss. Where there is no true effect, "
                "this is the rate of false positives.",
                None if power.table.empty else power_figure(power),
                f"Bars are 95% intervals for the Monte Carlo error. The line marks {TARGET:.0%}.",
                power.table.drop(columns=["detected", "replicates"]),
                file="power",
            )
        ]
        if power.truth is not None:
            sections.append(truth_section(power.truth))
        tables = {"power": power.table, "tests": power.tests, "truth": power.truth}
        lead = [("", "", line) for line in summary(power)]
        write_replicated(power, folder, "Power", lead, sections, tables)


@house_style()
def power_figure(power: Power, *, labels: Labels = None) -> Figure:
    """Each test's power against the number of people, with 95% intervals."""
    tests = list(power.table.groupby("test", sort=False))
    tests, left = tests[:_MOST_PANELS], [test for test, _ in tests[_MOST_PANELS:]]
    figure, axes = panels(len(tests), height=3.6 if len(tests) < 3 else 2.7, across=3)
    per_group = "" if power.settings["study"] == "diffusion" else " in each group"
    for ax, (test, rows) in zip(axes, tests, strict=True):
        lines = list(rows.groupby("trials"))
        colours = ordered_colours(len(lines)) if len(lines) > 1 else [BLUE]
        for (trials, line), colour in zip(lines, colours, strict=True):
            ax.vlines(line["people"], line["lower"], line["upper"], color=colour, linewidth=1)
            ax.plot(line["people"], line[["lower", "upper"]], "_", color=colour)
            ax.plot(
                line["people"], line["power"], "o-", color=colour, ms=4, label=f"{trials} trials"
            )
        ax.axhline(TARGET, color=GREY, linewidth=0.8, zorder=0)
        ax.locator_params("x", integer=True)
        ax.set(title=test, xlabel=f"people{per_group}", ylabel="power")
        ax.set_ylim(-0.02, 1.02)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=6)
    say_left_out(figure, "tests", left, "The table has them all.")
    return lettered(figure, labels)
