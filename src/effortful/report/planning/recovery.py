"""The report of a parameter recovery."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binom

from effortful.errors import counted, listing, require_one_of
from effortful.planning.recovery import Recovery
from effortful.report.fits.predictions import diagonal
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import BLACK, BLUE, GREY, ORANGE, house_style, panels
from effortful.report.planning.common import truth_section, write_replicated
from effortful.report.sections import Section

_MOST_PANELS, _MOST_POINTS = 24, 2000
#: With fewer, intervals that hold the truth only 3 times in 4 would usually go unnoticed.
_LEAST_REPLICATES = 20
#: Below this correlation, estimates have under half of their variance in common with the truth.
_WEAK = 0.7
_SHOWN = [
    "parameter",
    "term",
    "true",
    "bias",
    "bias_se",
    "rmse",
    "correlation",
    "coverage",
    "width",
]
_TEXT = {
    "group": "Bias is the mean of estimate less truth, and rmse its typical size. Coverage is the "
    "share of 95% intervals that hold the truth, and width their mean width. A correlation needs a "
    "true value that varies between replicates.",
    "participant": "Each person's own coefficients. The correlation is between the people of one "
    "study, so it says how well this design can measure individual differences.",
}


def summary(recovery: Recovery) -> tuple[str, str]:
    """A tone, and which terms' intervals miss the truth more often than chance allows."""
    if recovery.table.empty:
        return "bad", "Every replicate failed."
    table, count = recovery.table, recovery.estimates["replicate"].nunique()
    low = table[table["coverage"] < binom.ppf(0.05 / len(table), count, 0.95) / count]
    if low.empty and count < _LEAST_REPLICATES:
        return "caution", f"The 95% intervals cannot be judged from {counted(count, 'replicate')}."
    if low.empty:
        return "good", "No term's 95% intervals miss the truth clearly more often than they should."
    own = {"group": "", "participant": "each person's "}
    names = [f"{own[r.level]}{r.parameter} {r.term} ({r.coverage:.0%})" for r in low.itertuples()]
    return "caution", f"95% intervals hold the truth too rarely for {listing(names)}."


def individual_differences(recovery: Recovery) -> list[str]:
    """Where people are not told apart, since intervals can hold the truth just by being wide."""
    if recovery.table.empty:
        return []
    weak = recovery.table.query(f"level == 'participant' and correlation < {_WEAK}")
    names = [f"{r.parameter} {r.term} (r = {r.correlation:.2f})" for r in weak.itertuples()]
    return [f"Differences between people are measured poorly for {listing(names)}."] * bool(names)


def write_recovery(recovery: Recovery, folder: Path) -> None:
    sections = []
    with house_style():
        for level in recovery.estimates["level"].unique():
            table = recovery.table.loc[recovery.table["level"] == level, _SHOWN]
            sections.append(
                Section(
                    "The group" if level == "group" else "Each person",
                    _TEXT[level],
                    recovery_figure(recovery, level),
                    "Posterior means against the truth, or their histogram where the truth (black) "
                    "is constant. Orange marks those whose 95% interval misses it.",
                    table,
                    file=f"recovery_{level}",
                )
            )
        people, trials = recovery.replicates.loc[0, ["people", "trials"]]
        tone, text = summary(recovery)
        tables = {"recovery": recovery.table, "estimates": recovery.estimates}
        write_replicated(
            recovery,
            folder,
            f"Parameter recovery for {people:,} people × {trials:,} trials",
            [(tone, text, ""), *(("caution", "", own) for own in individual_differences(recovery))],
            [*sections, truth_section(recovery.truth)],
            tables | {"truth": recovery.truth},
        )


@house_style()
def recovery_figure(recovery: Recovery, level: str = "group", *, labels: Labels = None) -> Figure:
    """Estimates against true values, at the ``level`` of the "group" or of each "participant"."""
    require_one_of("The level", level, recovery.estimates["level"].unique().tolist())
    estimates = recovery.estimates[recovery.estimates["level"] == level]
    terms = list(estimates.groupby(["parameter", "term", "scale"], sort=False))
    terms, left = terms[:_MOST_PANELS], [" ".join(keys[:2]) for keys, _ in terms[_MOST_PANELS:]]
    figure, axes = panels(len(terms), height=2.4)
    for ax, ((parameter, term, scale), all_rows) in zip(axes, terms, strict=True):
        rows = all_rows[:_MOST_POINTS]
        held = rows["true"].between(rows["lower"], rows["upper"])
        if np.ptp(rows["true"].to_numpy()) > 0:
            size, colours = 10 if len(rows) <= 400 else 3, np.where(held, BLUE, ORANGE)
            ax.scatter(rows["true"], rows["mean"], s=size, color=colours, alpha=0.7, linewidth=0)
            diagonal(ax)
            ax.set(xlabel=f"true ({scale} scale)", ylabel="estimate")
        else:
            means = [rows.loc[held, "mean"], rows.loc[~held, "mean"]]
            ax.hist(means, 20, stacked=True, color=[GREY, ORANGE])
            ax.axvline(rows["true"].iloc[0], color=BLACK)
            ax.set(xlabel=f"estimate ({scale} scale)", ylabel="replicates")
        ax.locator_params(nbins=4)
        ax.set_title(f"{parameter}: {term}")
    say_left_out(figure, "terms", left, "The table has them all.")
    return lettered(figure, labels)
