"""The report of a simulation-based calibration."""

from pathlib import Path

from matplotlib.figure import Figure

from effortful.errors import listing
from effortful.planning.calibration import DRAWS, LEVEL, Calibration
from effortful.planning.uniformity import Uniformity
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import BLUE, GREY, ORANGE, house_style, panels
from effortful.report.planning.common import write_replicated
from effortful.report.sections import Section

_REST = "They are the nearest to uniform."
_MOST_PANELS, _LEAST_REPLICATES = 24, 50


def summary(calibration: Calibration) -> tuple[str, str]:
    """A tone, and the verdict."""
    table = calibration.table
    if calibration.passed:
        count = len(calibration.replicates)
        passed = f"Passed: the ranks of all {len(table)} quantities look uniform."
        if count < _LEAST_REPLICATES:
            return "caution", f"{passed} But {count} replicates can show only a gross fault."
        return "good", passed
    uneven = table[~table["uniform"] & table["p"].notna()]
    if uneven.empty:
        return "bad", "Not passed: some replicates failed, so their ranks are missing."
    names = listing(uneven["parameter"] + " " + uneven["term"])
    return "bad", f"Not passed: the ranks are not uniform for {names}."


def write_calibration(calibration: Calibration, folder: Path) -> None:
    with house_style():
        section = Section(
            "Ranks",
            "Each replicate draws the truth from the priors, simulates data and fits them. If the "
            f"method is right, the truth's rank among {DRAWS} posterior draws is uniform. A "
            f"correct method fails on some quantity at most {LEVEL:.0%} of the time.",
            None if calibration.ranks.empty else ranks_figure(calibration),
            "The ranks' cumulative share minus a uniform one, which should stay in the grey band. "
            "A hump means estimates that are too high, and a dip too low. Up and then down means "
            "intervals that are too narrow.",
            calibration.table,
        )
        tables = {"calibration": calibration.table, "ranks": calibration.ranks}
        lead = [(*summary(calibration), "")]
        write_replicated(
            calibration, folder, "Simulation-based calibration", lead, [section], tables
        )


@house_style()
def ranks_figure(calibration: Calibration, *, labels: Labels = None) -> Figure:
    """How far each quantity's ranks are from uniform, beside the band that chance allows."""
    table = calibration.table
    ranks = calibration.ranks["rank"].to_numpy().reshape(-1, len(table))
    test = Uniformity(len(ranks), DRAWS + 1)
    band = test.band(LEVEL / len(table)) / len(ranks) - test.shares
    shown = table.nsmallest(_MOST_PANELS, "p").sort_index()
    figure, axes = panels(len(shown), height=2)
    for ax, row in zip(axes, shown.itertuples(), strict=True):
        excess = test.cumulative(ranks[:, row.Index]) / len(ranks) - test.shares
        ax.fill_between(test.shares, *band, color=GREY, alpha=0.3, linewidth=0)
        ax.plot(test.shares, excess, color=BLUE if row.uniform else ORANGE, linewidth=1)
        title = f"{row.parameter}: {row.term}"
        ax.set(title=title, xlabel="rank, from 0 to 1", ylabel="excess share")
    left = table.drop(shown.index)
    say_left_out(figure, "quantities", list(left["parameter"] + " " + left["term"]), _REST)
    return lettered(figure, labels)
