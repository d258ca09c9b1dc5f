"""Figures that set the data beside data simulated from the model."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from effortful._jit import Floats
from effortful.fitting.checking.checks import LEAST_TRIALS, Check
from effortful.fitting.checking.measures import Measures
from effortful.report.fits.estimates import MOST_PANELS
from effortful.report.page import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    SKY,
    YELLOW,
    log_axis,
    ordered_colours,
    panels,
)

_COLOURS = (BLUE, ORANGE, GREEN, PINK, YELLOW, SKY)
_MEDIAN = {"median": 0.5}
_UNITS = {"rt": "RT (s)", "response": "response"}
LEARNING_CAPTION = (
    "How responses follow outcomes. Points are observed, and bands hold 95% of the simulated "
    f"values. A point needs {LEAST_TRIALS} trials. Points outside a band show learning that the "
    "model misses. A panel for change-points needs a column called source or change."
)


def rows_of(table: pd.DataFrame, measure: str, quantile: float | None = None) -> pd.DataFrame:
    rows = table[table["measure"] == measure]
    return rows if quantile is None else rows[rows["quantile"] == quantile]


def _share_name(measure: str) -> str:
    return "share of timeouts" if measure == "share_timeouts" else measure.replace("_", " ", 1)


def _main_rows(
    table: pd.DataFrame, measures: Measures, shares: int | None, quantiles: dict[str, float]
) -> dict[str, pd.DataFrame]:
    """The rows of the first few shares and of some quantiles, by their names in words."""
    rows = {_share_name(name): rows_of(table, name) for name in measures.shares[:shares]}
    for name, quantile in quantiles.items() if measures.quantity else ():
        rows[f"{name} {_UNITS[measures.quantity]}"] = rows_of(table, measures.quantity, quantile)
    return rows


def headline(check: Check) -> pd.DataFrame:
    """Each condition's shares of responses, and its median."""
    rows = _main_rows(check.conditions(), check.measures, None, _MEDIAN)
    table = pd.concat([own.assign(measure=name) for name, own in rows.items()])
    return table[["measure", "condition", "observed", "predicted", "lower", "upper"]]


def distributions_caption(measures: Measures) -> str:
    sides = [name for _, name in measures.shown]
    subject = "RT distributions" if measures.quantity == "rt" else "Distributions of responses"
    mirrored = (
        f", with {sides[0]} responses upward and {sides[1]} ones downward"
        if len(sides) == 2
        else ""
    )
    advice = "Where the grey histogram leaves the 95% band, the model misses something."
    return f"{subject}{mirrored}. {advice}"


def distributions_figure(check: Check, key: str, shown: Sequence[str] = ()) -> Figure | None:
    """Densities by condition or participant. Of two responses, the second is drawn downward."""
    if not (quantity := check.measures.quantity):
        return None
    names, members = check.groups([key])
    groups = dict(zip(names[key], members, strict=True))
    shown, amounts = (
        shown or list(groups)[:MOST_PANELS],
        check.rt if quantity == "rt" else check.response,
    )
    bins = int(np.clip((len(check.labels) / len(groups)) ** 0.5, 15, 50))
    low, high = np.nanquantile(amounts[0], [0.005, 0.995]) * [quantity != "rt", 1]
    edges = np.linspace(
        low - 0.05 * (high - low) * (quantity != "rt"), high + 0.05 * (high - low), bins + 1
    )
    sides = check.measures.shown if len(check.measures.shown) == 2 else [(-1, "")]
    figure, axes = panels(len(shown), height=2.8 if len(shown) < 7 else 2.1, across=3)
    for ax, label in zip(axes, shown, strict=True):
        values, response = amounts[:, groups[label]], check.response[:, groups[label]]
        for sign, (code, name), colour in zip((1, -1), sides, _COLOURS, strict=False):
            own = np.where(response == code, values, np.nan) if name else values
            counts = [
                np.histogram(row[~np.isnan(row)], bins, (edges[0], edges[-1]))[0] for row in own
            ]
            _density(ax, edges, sign * np.array(counts) / own.shape[1], colour, name)
        ax.axhline(0, color=BLACK, linewidth=0.5)
        ax.yaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
        ax.set(title=textwrap.fill(label, 44), xlabel=_UNITS[quantity], ylabel="density")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure


def _density(ax: Axes, edges: Floats, shares: Floats, colour: str, name: str) -> None:
    """The observed histogram, which is the first, and the band of the others."""
    density, centres = shares / np.diff(edges), (edges[1:] + edges[:-1]) / 2
    ax.stairs(
        density[0],
        edges,
        fill=True,
        color=GREY,
        alpha=0.4,
        label=None if ax.patches else "observed",
    )
    band = np.quantile(density[1:], [0.025, 0.975], axis=0)
    ax.fill_between(centres, *band, color=colour, alpha=0.3, linewidth=0)
    ax.plot(centres, density[1:].mean(axis=0), color=colour, label=f"predicted, {name}".strip(", "))


def agreement_figure(participants: pd.DataFrame, measures: Measures) -> Figure:
    """Observed against predicted values, with a point for each person and condition."""
    ends = {"10th centile of": 0.1, "90th centile of": 0.9}
    shown = _main_rows(participants, measures, 1 if measures.quantity else 3, ends)
    figure, axes = panels(len(shown), height=3.2)
    for ax, (name, all_rows) in zip(axes, shown.items(), strict=True):
        rows = _enough(all_rows)
        size = 14 if len(rows) < 200 else 5
        ax.scatter(rows["predicted"], rows["observed"], s=size, color=BLUE, alpha=0.6, linewidth=0)
        diagonal(ax)
        ax.set(title=name, xlabel="predicted", ylabel="observed")
    return figure


def diagonal(ax: Axes) -> None:
    """Give both axes one range, and draw the line of equality."""
    low, high = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot([low, high], [low, high], color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high))


def quantile_figure(tables: dict[str, pd.DataFrame], measures: Measures) -> Figure | None:
    """Quantile-probability plots: a panel for each table of conditions, by its title."""
    if not (measures.responses and measures.quantity):
        return None
    figure, axes = panels(len(tables), height=4 if len(tables) < 3 else 2.3, across=3)
    for ax, (title, table) in zip(axes, tables.items(), strict=True):
        for (_, name), colour, marker in zip(measures.shown, cycle(_COLOURS), cycle("ox^sv")):
            rows = rows_of(table, f"rt_{name}")
            rows = rows[rows["trials"] >= LEAST_TRIALS]
            is_rest = f"share_{name}" not in measures.shares
            shares = rows_of(table, measures.shares[0] if is_rest else f"share_{name}")
            own = shares.set_index("condition").loc[rows["condition"]]
            seen, x, *ends = abs(
                is_rest - own[["observed", "predicted", "lower", "upper"]].to_numpy().T
            )
            ax.hlines(rows["predicted"], *ends, color=colour, alpha=0.6, linewidth=0.8)
            ax.vlines(x, rows["lower"], rows["upper"], color=colour, alpha=0.35, linewidth=5)
            ax.plot(x, rows["predicted"], "_", color=colour, ms=9, label=f"predicted, {name}")
            ax.plot(seen, rows["observed"], marker, color=BLACK, ms=3.5, label=f"observed, {name}")
        ax.set(title=title[-40:], xlabel="share of responses", ylabel="RT (s)", xlim=(0, 1))
        _log_seconds(ax)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=4)
    return figure


def curves_figure(curves: pd.DataFrame, measures: Measures) -> Figure:
    """The main share and the median over the session, with a line for each condition."""
    figure, axes = panels(len(_main_rows(curves, measures, 1, _MEDIAN)), height=3.6)
    conditions = list(curves.groupby("condition", sort=False))[:MOST_PANELS]
    for (label, rows), colour in zip(conditions, _series_colours(len(conditions)), strict=True):
        _curves(axes, rows, measures, colour, label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure


def own_curves_figure(curves: pd.DataFrame, measures: Measures, shown: Sequence[str]) -> Figure:
    """The same, with each person's own panels."""
    each = len(_main_rows(curves, measures, 1, _MEDIAN))
    figure, axes = panels(4 * -(-each * len(shown) // 4), height=1.8)
    for first, person in zip(range(0, len(axes), each), shown, strict=False):
        _curves(
            axes[first : first + each], curves[curves["participant"] == person], measures, BLUE, ""
        )
        axes[first].set_title(person[-28:])
    for unused in axes[each * len(shown) :]:
        unused.remove()
    return figure


def _curves(
    axes: Sequence[Axes], curves: pd.DataFrame, measures: Measures, colour: str, label: str
) -> None:
    for ax, (name, all_rows) in zip(
        axes, _main_rows(curves, measures, 1, _MEDIAN).items(), strict=True
    ):
        rows = _enough(all_rows)
        _band(ax, rows["stage"], rows, colour, label)
        ax.set(xlabel="trial", ylabel=name)


def learning_figure(learning: pd.DataFrame | None) -> Figure | None:
    """A panel for each measure of ``Check.learning``, with a line for each condition."""
    if learning is None or learning.empty:
        return None
    measures, conditions = (
        learning.groupby(["measure", "against"], sort=False),
        learning["condition"].unique(),
    )
    figure, axes = panels(len(measures), height=3.4, across=3)
    colours = dict(zip(conditions, _series_colours(len(conditions)), strict=True))
    for ax, ((measure, against), table) in zip(axes, measures, strict=True):
        for label, rows in _enough(table).groupby("condition", sort=False):
            _band(ax, rows["at"], rows, colours[label], label)
        ax.set(xlabel=textwrap.fill(against, 36), ylabel=measure)
    if len(conditions) > 1:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure


def _series_colours(count: int) -> list[Any]:
    return [BLUE, ORANGE][:count] if count <= 2 else ordered_colours(count)


def _band(ax: Axes, x: pd.Series, rows: pd.DataFrame, colour: str, label: str) -> None:
    ax.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.2, lw=0)
    ax.plot(x, rows["predicted"], color=colour, label=label)
    ax.plot(x, rows["observed"], "o", color=colour, ms=4, mec=BLACK, mew=0.5)


def _enough(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with enough trials to mean something, unless there are none."""
    enough = rows["trials"] >= LEAST_TRIALS
    return rows[enough] if enough.any() else rows


def _log_seconds(ax: Axes) -> None:
    if any(len(c.get_paths()) for c in ax.collections):
        log_axis(ax, "y")
        low, high = ax.get_ylim()
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7) if high < 12 * low else (1, 3)))
