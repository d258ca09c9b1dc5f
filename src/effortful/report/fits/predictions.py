"""Figures that set the data beside data simulated from the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from effortful._jit import Floats
from effortful.fitting.checking.checks import Check
from effortful.fitting.checking.measures import Measures
from effortful.fitting.checking.misses import LEAST_TRIALS, is_miss
from effortful.fitting.result import Fit
from effortful.report.fits.arrangement import (
    COLOURS,
    MOST_PANELS,
    Facets,
    NothingToDraw,
    across,
    chosen,
    mark,
)
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import BLACK, BLUE, GREY, ORANGE, house_style, panels

_UNITS = {"rt": "RT (s)", "response": "response"}
BANDED = (mark("observed", "o", mfc="white", ms=3), mark("predicted", "", ls="-"))
LEARNING_CAPTION = (
    "How responses follow outcomes. Points are observed, and bands hold 95% of the simulated "
    f"values. A point needs {LEAST_TRIALS} trials. Points outside a band show learning that the "
    "model misses. A panel for change-points needs a column called source or change."
)
AGREEMENT_CAPTION = (
    f"A point for each participant in each condition with {LEAST_TRIALS} trials or more. A good "
    "fit scatters evenly about the diagonal, with about 5% outside their intervals, or fewer."
)


def checked(given: Fit | Check) -> Check:
    return given.check() if isinstance(given, Fit) else given


def rows_of(table: pd.DataFrame, measure: str, quantile: float | None = None) -> pd.DataFrame:
    rows = table[table["measure"] == measure]
    return rows if quantile is None else rows[rows["quantile"] == quantile]


def _main_rows(
    table: pd.DataFrame, measures: Measures, shares: int, quantiles: Sequence[float]
) -> dict[str, pd.DataFrame]:
    """The rows of the first few shares and of some quantiles, by their names in words."""
    rows = {measures.in_words(name): rows_of(table, name) for name in measures.shares[:shares]}
    for quantile in quantiles if measures.quantity else ():
        name = measures.in_words(measures.quantity, quantile) + " (s)" * (measures.quantity == "rt")
        rows[name] = rows_of(table, measures.quantity, quantile)
    return rows


def headline(check: Check, *, misses: bool = False) -> pd.DataFrame:
    """Each condition's shares of responses and its median, or else every value that is missed."""
    table, measures = check.conditions(), check.measures
    if misses:
        table = table[is_miss(table)].sort_values("miss", ascending=False, kind="stable")
    else:
        table = pd.concat(_main_rows(table, measures, len(measures.shares), [0.5]).values())
    words = list(map(measures.in_words, table["measure"], table["quantile"]))
    columns = ["measure", "condition", "observed", "predicted", "lower", "upper", "miss"]
    return table.assign(measure=words)[columns]


def distributions_caption(measures: Measures) -> str:
    sides = [measures.word(name) for _, name in measures.shown]
    subject = "RT distributions" if measures.quantity == "rt" else "Distributions of responses"
    mirrored = (
        f", with {sides[0]} responses upward and {sides[1]} responses downward"
        if len(sides) == 2
        else ""
    )
    advice = "Where the grey histogram leaves the 95% band, the model misses something."
    return f"{subject}{mirrored}. {advice}"


@house_style()
def distributions(
    check: Fit | Check,
    conditions: Sequence[str] | None = None,
    *,
    participants: Sequence[str] | None = None,
    labels: Labels = None,
) -> Figure:
    """Observed and predicted distributions of RTs, or of numeric responses, in each condition.

    Of two responses, the second is drawn downward. Each area is a share of the trials.

    Args:
        conditions: As ``check.conditions()`` names them. By default, the first 24.
        participants: Draw these people instead, each over all conditions.
    """
    check = checked(check)
    measures, key = check.measures, "participant" if participants else "condition"
    if not measures.quantity:
        raise NothingToDraw("Choices without RTs have no distributions to draw.")
    names, members = check.groups([key])
    groups = dict(zip(names[key], members, strict=True))
    wanted = chosen(key, participants or conditions, list(groups))
    amounts, shown = check.rt if measures.quantity == "rt" else check.response, wanted[:MOST_PANELS]
    edges = _edges(amounts[0], len(groups), from_zero=measures.quantity == "rt")
    sides = measures.shown if len(measures.shown) == 2 else [(-1, "")]
    figure, axes = panels(len(shown), 2.8 if len(shown) < 4 else 2.0, across(len(shown)))
    for ax, label in zip(axes, shown, strict=True):
        values, response = amounts[:, groups[label]], check.response[:, groups[label]]
        for sign, (code, name), colour in zip((1, -1), sides, COLOURS, strict=False):
            own = np.where(response == code, values, np.nan) if name else values
            words = f"predicted, {measures.word(name)}" if name else "predicted"
            _density(ax, edges, sign * _shares(own, edges), colour, words)
        ax.axhline(0, color=BLACK, linewidth=0.4)
        ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
        title = f"participant {label}" if participants else label
        ax.set(title=title, xlabel=_UNITS[measures.quantity], ylabel="density")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left")
    say_left_out(figure, f"{key}s", wanted[MOST_PANELS:], "Ask for them by name.")
    return lettered(figure, labels)


def _edges(observed: Floats, groups: int, *, from_zero: bool) -> Floats:
    low, high = np.nanquantile(observed, [0.005, 0.995])
    margin, bins = 0.05 * (high - low), int(np.clip((len(observed) / groups) ** 0.5, 15, 50))
    return np.linspace(0 if from_zero else low - margin, high + margin, bins + 1)


def _shares(values: Floats, edges: Floats) -> Floats:
    """Of each data set's trials, in each bin."""
    span = edges[0], edges[-1]
    counts = [np.histogram(row[~np.isnan(row)], len(edges) - 1, span)[0] for row in values]
    return np.array(counts) / values.shape[1]


def _density(ax: Axes, edges: Floats, shares: Floats, colour: str, label: str) -> None:
    """The observed histogram, which is the first, and the band of the others."""
    density, centres = shares / np.diff(edges), (edges[1:] + edges[:-1]) / 2
    observed = None if ax.patches else "observed"
    ax.stairs(density[0], edges, fill=True, color=GREY, alpha=0.4, label=observed)
    band = np.quantile(density[1:], [0.025, 0.975], axis=0)
    ax.fill_between(centres, *band, color=colour, alpha=0.3, linewidth=0)
    ax.plot(centres, density[1:].mean(axis=0), color=colour, linewidth=0.9, label=label)


@house_style()
def agreement(check: Fit | Check, *, labels: Labels = None) -> Figure:
    """Observed against predicted values, with a point for each person in each condition."""
    check = checked(check)
    shown = _main_rows(
        check.participants(), check.measures, 1 if check.measures.quantity else 3, [0.1, 0.9]
    )
    figure, axes = panels(len(shown), height=3.2 if len(shown) > 2 else 4.2)
    few: list[str] = []
    for ax, (name, all_rows) in zip(axes, shown.items(), strict=True):
        rows = _enough(all_rows)
        left = all_rows.drop(rows.index)
        few += list(left["participant"] + " in " + left["condition"])
        size, colours = 9 if len(rows) < 200 else 4, np.where(is_miss(rows), ORANGE, BLUE)
        ax.scatter(rows["predicted"], rows["observed"], size, colours, alpha=0.7, linewidth=0)
        diagonal(ax)
        ax.set(title=name, xlabel="predicted", ylabel="observed")
    key = [mark("within its interval", "o", color=BLUE), mark("outside", "o", color=ORANGE)]
    figure.legend(handles=key, loc="outside upper left")
    reason = f"Each has under {LEAST_TRIALS} trials."
    say_left_out(figure, "points", list(dict.fromkeys(few)), reason)
    return lettered(figure, labels)


def diagonal(ax: Axes) -> None:
    """Give both axes one range, and draw the line of equality."""
    low, high = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot([low, high], [low, high], color=GREY, linewidth=0.6, zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high))


@house_style()
def curves(
    check: Fit | Check, *, participants: Sequence[str] | None = None, labels: Labels = None
) -> Figure:
    """The main share and the median in each tenth of the session, or of a learner's block.

    Args:
        participants: Draw these people, each over all conditions.
    """
    check = checked(check)
    table, levels = check.curves(by_participant=bool(participants)), check.levels["series"]
    if participants:
        people = chosen("participant", participants, table["participant"].unique())
        table, levels = (
            table.rename(columns={"participant": "condition"}),
            pd.DataFrame({"participant": people}, people),
        )
    measures = _main_rows(table.rename(columns={"stage": "at"}), check.measures, 1, [0.5])
    shown = {(name, "trial"): rows for name, rows in measures.items()}
    return lettered(_banded(shown, levels, apart=bool(participants)), labels)


@house_style()
def learning(check: Fit | Check, *, labels: Labels = None) -> Figure:
    """How responses follow outcomes, with a panel for each measure of ``check.learning``."""
    check = checked(check)
    if check.learning is None or check.learning.empty:
        raise NothingToDraw("This needs a learner that takes outcomes.")
    shown: Any = dict(list(check.learning.groupby(["measure", "against"], sort=False)))
    return lettered(_banded(shown, check.levels["series"]), labels)


def _banded(
    measures: dict[tuple[str, str], pd.DataFrame], levels: pd.DataFrame, *, apart: bool = False
) -> Figure:
    """Points and bands, for tables by the names of their y and x axes."""
    facets = Facets(levels, MOST_PANELS // len(measures), coloured=not apart)
    count = len(facets.panels) * len(measures)
    per_row = len(measures) * (max(4 // len(measures), 1) if apart or count > 8 else 1)
    per_row = min(count, 3) if len(measures) == 1 and not apart else min(per_row, count)
    figure, axes = panels(
        count, 3.2 if count < 4 else 2.0 if per_row > 3 else 2.5, per_row, even=False
    )
    each, thin = iter(axes), []
    for title, series in facets.panels.items():
        for ((name, against), table), ax in zip(measures.items(), each, strict=False):
            enough = _enough(table)
            for one in series:
                rows = enough[enough["condition"] == one.condition]
                band(ax, rows["at"], rows, one.colour)
                thin += [f"{name} in {one.condition}"] * rows.empty
            ax.set(title=title, xlabel=against, ylabel=name)
            _follow_the_lines(ax)
    facets.explain(figure, "The report's CSV files have them all.", BANDED)
    say_left_out(figure, "curves", thin, f"No point of theirs has {LEAST_TRIALS} trials.")
    return figure


def _follow_the_lines(ax: Axes) -> None:
    """Let a very wide band run off the panel, so that it does not flatten the points and lines."""
    drawn = np.concatenate([[], *(np.asarray(line.get_ydata(), float) for line in ax.lines)])
    drawn = drawn[np.isfinite(drawn)]
    if len(drawn) and (reach := np.ptp(drawn)) > 0:
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, drawn.min() - reach), min(high, drawn.max() + reach))


def band(
    ax: Axes, x: pd.Series, rows: pd.DataFrame, colour: Any, at: pd.Series | None = None
) -> None:
    """The predicted line and its band, and the observed points. Those ``at`` places of their own
    are joined up."""
    ax.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.15, lw=0)
    ax.plot(x, rows["predicted"], color=colour)
    ax.plot(
        x if at is None else at,
        rows["observed"],
        "o" if at is None else "o:",
        color=colour,
        ms=3,
        mec=BLACK,
        mew=0.4,
        lw=0.7,
    )


def _enough(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with enough trials to mean something, unless there are none."""
    enough = rows["trials"] >= LEAST_TRIALS
    return rows[enough] if enough.any() else rows
