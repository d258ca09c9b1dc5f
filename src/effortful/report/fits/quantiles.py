"""Quantile-probability plots and delta plots."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from effortful._jit import Floats
from effortful.fitting.checking.checks import Check
from effortful.fitting.checking.deltas import NO_DELTAS, fewest_valued, halves
from effortful.fitting.checking.measures import Measures
from effortful.fitting.checking.misses import LEAST_TRIALS, is_miss
from effortful.fitting.result import Fit
from effortful.report.fits.arrangement import (
    MOST_PANELS,
    Facets,
    NothingToDraw,
    Series,
    across,
    chosen,
    mark,
)
from effortful.report.fits.predictions import BANDED, band, checked, rows_of
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import GREY, house_style, log_axis, panels

QUANTILES_CAPTION = (
    "Quantile-probability plot. Each column is one response in one condition, at its share of "
    "responses, with the 10th, 30th, 50th, 70th and 90th centiles of its RTs. A line joins each "
    "observed mark to its prediction, whose cross spans 95% of the simulated values. A mark is "
    "filled if its RT lies outside that span. The scale of shares is stretched at its ends."
)
DELTAS_CAPTION = (
    "Delta plot: the difference between two conditions at the 10th, 30th, 50th, 70th and 90th "
    "centiles of the RTs, against their mean. Centiles are averaged over people, and are of "
    "correct responses if responses are scored. Bands hold 95% of the simulated values."
)
_MARKERS = "os^vDP"


@house_style()
def quantile_probability(
    check: Fit | Check, *, participants: Sequence[str] | None = None, labels: Labels = None
) -> Figure:
    """Five centiles of each response's RTs in each condition, against that response's share.

    Colours and panels tell conditions apart. A line joins each observed mark to its prediction,
    whose cross spans 95% of the simulated values. A mark is filled if its RT lies outside that.
    Shares are on an arcsine scale, which stretches its ends.

    Args:
        participants: Draw these people, each in their own panels. By default all are pooled.
    """
    check = checked(check)
    measures = check.measures
    if not (measures.responses and measures.quantity):
        raise NothingToDraw("A quantile-probability plot needs both choices and RTs.")
    table = check.participants() if participants else check.conditions()
    facets, tables = Facets(check.levels["condition"]), {"": table}
    if participants:
        people = chosen("participant", participants, table["participant"].unique())
        tables = {f"participant {name}": table[table["participant"] == name] for name in people}
    every = {
        ", ".join(filter(None, (who, title))): (rows, series)
        for who, rows in tables.items()
        for title, series in facets.panels.items()
        if rows["condition"].isin([one.condition for one in series]).any()
    }
    shown = list(every.items())[:MOST_PANELS]
    figure, axes = panels(
        len(shown), 4.2 if len(shown) < 4 else 2.6 if len(shown) < 17 else 2, across(len(shown))
    )
    thin: list[str] = []
    for ax, (title, (rows, series)) in zip(axes, shown, strict=True):
        whose = f" of participant {rows['participant'].iloc[0]}" if participants else ""
        for one in series:
            few = _columns(ax, rows[rows["condition"] == one.condition], measures, one)
            thin += [f"{name} responses{whose} in {one.condition}" for name in few]
        ax.set(title=title, xlabel="share of responses", ylabel="RT (s)")
        _stretch_shares(ax, roomy=len(shown) < 7)
        _log_seconds(ax)
    key = [
        mark(f"observed, {measures.word(name)}", marker, mfc="white", ms=3.5)
        for (_, name), marker in zip(measures.shown, cycle(_MARKERS))
    ]
    key += [mark("missed", "o", ms=3.5), mark("predicted", "+", ms=6)]
    facets.explain(figure, "conditions.csv has them all.", key)
    say_left_out(figure, "panels", list(every)[MOST_PANELS:], "Ask for fewer people.")
    say_left_out(figure, "columns", thin, f"Each has under {LEAST_TRIALS} trials.")
    return lettered(figure, labels)


def _columns(ax: Axes, table: pd.DataFrame, measures: Measures, series: Series) -> list[str]:
    """Draw one condition. Returns the responses that were too rare for that."""
    few, colour = [], series.colour
    for (_, name), marker in zip(measures.shown if len(table) else (), cycle(_MARKERS)):
        rows = rows_of(table, f"rt_{name}")
        if rows["trials"].iloc[0] < LEAST_TRIALS:
            few.append(measures.word(name))
            continue
        is_rest = f"share_{name}" not in measures.shares
        share = rows_of(table, measures.shares[0] if is_rest else f"share_{name}")
        values = share[["observed", "predicted", "lower", "upper"]].to_numpy().T
        seen, x, *ends = np.abs(is_rest - values).repeat(len(rows), axis=1)
        y, observed = rows["predicted"], rows["observed"]
        crosses = [[ends[0], y], [ends[1], y]], [[x, rows["lower"]], [x, rows["upper"]]]
        ax.plot(*_strokes(*crosses), color=colour, linewidth=0.9)
        ax.plot(*_strokes([[x, y], [seen, observed]]), color=colour, linewidth=0.4, alpha=0.8)
        fills = [colour if missed else "white" for missed in is_miss(rows)]
        ax.scatter(
            seen,
            observed,
            9,
            marker=marker,
            facecolors=fills,
            edgecolors=[colour],
            linewidths=0.7,
            zorder=3,
        )
    return few


def _strokes(*sets: object) -> np.ndarray:
    """From sets of [start or end, x or y, stroke] to the x and y of one broken line."""
    ends = np.concatenate([np.array(own, np.float64) for own in sets], axis=-1)
    return np.concatenate([ends, np.full_like(ends[:1], np.nan)]).transpose(1, 2, 0).reshape(2, -1)


def _stretch_shares(ax: Axes, *, roomy: bool) -> None:
    """On the arcsine scale, which parts the conditions in which errors are rare."""

    def forward(share: Floats) -> Floats:
        inside = np.clip(share, 0, 1)
        return np.arcsin(np.sqrt(inside)) + share - inside

    def back(angle: Floats) -> Floats:
        inside = np.clip(angle, 0, np.pi / 2)
        return np.sin(inside) ** 2 + angle - inside

    ax.set_xscale("function", functions=(forward, back))
    ticks = [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1] if roomy else [0, 0.1, 0.5, 0.9, 1]
    ax.xaxis.set(ticks=ticks, major_formatter="{x:g}")
    ax.set_xlim(-0.05, 1.05)


def _log_seconds(ax: Axes) -> None:
    if ax.lines:
        log_axis(ax, "y")
        low, high = ax.get_ylim()
        steps = (
            (1, 1.5, 2, 3, 4, 5, 6, 8)
            if high < 4 * low
            else (1, 2, 3, 5)
            if high < 20 * low
            else (1, 3)
        )
        ax.yaxis.set_major_locator(LogLocator(subs=steps))
        ax.minorticks_off()


@house_style()
def deltas(check: Fit | Check, predictor: str | None = None, *, labels: Labels = None) -> Figure:
    """The difference in RT between conditions at five centiles, observed and predicted.

    The values are those of ``check.deltas(predictor)``.
    """
    check = checked(check)
    if not check.has_deltas:
        raise NothingToDraw(NO_DELTAS)
    levels = check.levels["condition"]
    predictor = predictor or fewest_valued(levels)
    if (table := check.deltas(predictor)).empty:
        raise NothingToDraw(f"No pair of conditions has {LEAST_TRIALS} responses from anyone.")
    names = dict(zip(zip(*halves(levels, predictor), strict=True), levels.index, strict=True))
    rows = {names[key]: own for key, own in table.groupby(["condition", "given"], sort=False)}
    drawn = levels.loc[list(rows)]
    facets = Facets(drawn.drop(columns=predictor) if drawn[predictor].nunique() == 1 else drawn)
    count = len(facets.panels)
    figure, axes = panels(count, 3.6 if count < 3 else 2.3, across(count))
    for ax, (title, series) in zip(axes, facets.panels.items(), strict=True):
        parts = [rows[one.condition] for one in series]
        for one, part in zip(series, parts, strict=True):
            band(ax, part["predicted_rt"], part, one.colour, part["rt"])
        ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
        ax.set(title=title, xlabel="mean RT (s)", ylabel=_difference(pd.concat(parts)))
    facets.explain(figure, "deltas.csv has them all.", BANDED)
    used = {*rows, *(names[key] for key in zip(table["baseline"], table["given"], strict=True))}
    left = [name for name in levels.index if name not in used]
    say_left_out(figure, "conditions", left, "Each has too few responses, or none to pair with.")
    return lettered(figure, labels)


def _difference(rows: pd.DataFrame) -> str:
    own = rows["condition"].iloc[0] if rows["condition"].nunique() == 1 else "RT"
    return f"{own} minus {' or '.join(rows['baseline'].unique())} (s)"
