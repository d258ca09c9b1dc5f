"""Figures of a fit's estimates and of its chains."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from effortful.fitting.result import Fit
from effortful.fitting.results.tables import (
    DIAGNOSTICS,
    ESTIMATES,
    coefficient_draws,
    condition_labels,
)
from effortful.report.page import BLACK, BLUE, GREEN, ORANGE, PINK, panels

MOST_PANELS = 12
_MOST_NAMES = 32
_CHAIN_COLOURS = (BLUE, ORANGE, GREEN, PINK)


def with_units(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """A table of natural values, with each parameter's unit after its name."""
    names = {n: f"{n} ({p.unit})" if p.unit else n for n, p in fit.model.parameters.items()}
    return table.assign(parameter=table["parameter"].replace(names))


def row_labels(table: pd.DataFrame) -> pd.Series:
    """The condition of each row in a table of estimates."""
    others = ["participant", "parameter", *ESTIMATES, *DIAGNOSTICS]
    return condition_labels(table.drop(columns=others, errors="ignore"))


def conditions_figure(conditions: pd.DataFrame) -> Figure | None:
    """The parameters that differ between conditions, or None if none does."""
    varied = [(p, rows) for p, rows in conditions.groupby("parameter", sort=False) if len(rows) > 1]
    if not varied:
        return None
    most = max(len(rows.head(_MOST_NAMES)) for _, rows in varied)
    figure, axes = panels(len(varied), height=0.9 + 0.24 * most, across=2)
    for ax, (parameter, all_rows) in zip(axes, varied, strict=True):
        rows = all_rows.head(_MOST_NAMES)
        y = np.arange(len(rows))
        ax.hlines(y, rows["lower"], rows["upper"], color=BLUE, linewidth=2)
        ax.plot(rows["mean"], y, "o", color=BLUE)
        ax.set_yticks(y, [textwrap.shorten(label, 48) for label in row_labels(rows)])
        ax.set(xlabel=parameter, ylim=(len(rows) - 0.4, -0.6))
        if len(rows) < len(all_rows):
            ax.set_title(f"first {len(rows)} of {len(all_rows)} conditions")
    return figure


def participants_figure(table: pd.DataFrame, doubtful: tuple[str, ...]) -> Figure:
    """Everyone's estimate and interval, in a panel for each parameter and condition."""
    cells = []
    for parameter, rows in table.groupby("parameter", sort=False):
        labels = row_labels(rows)
        own = rows.groupby("participant", sort=False).cumcount()
        if labels.nunique() > max(6, own.max() + 1):  # values that differ from person to person
            labels = (own + 1).map("each person's condition {}".format if own.max() else "".format)
        parts = list(rows.groupby(labels, sort=False))
        cells.append([(parameter, label, part) for label, part in parts])
    each = max(MOST_PANELS // len(cells), 1)
    shown = [cell for own_cells in cells for cell in own_cells[:each]]

    named = table["participant"].nunique() <= _MOST_NAMES
    height = 0.9 + 0.125 * table["participant"].nunique() if named else 2.8
    figure, axes = panels(len(shown), height=height, across=3 if named else 5)
    for ax, (parameter, label, part) in zip(axes, shown, strict=True):
        rows = part.sort_values("mean")
        y = np.arange(len(rows))
        colours = np.where(rows["participant"].isin(doubtful), ORANGE, BLUE)
        ax.hlines(y, rows["lower"], rows["upper"], color=colours, linewidth=1.2 if named else 0.4)
        ax.scatter(
            rows["mean"], y, s=10 if named else 2, color=colours if named else BLACK, zorder=3
        )
        ax.set(title=textwrap.fill(label, 28), xlabel=parameter, ylim=(-1, len(rows)))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        if named:
            ax.set_yticks(y, rows["participant"].str[-18:], fontsize=7)
        else:
            ax.set(yticks=[], ylabel="participants, in order")
    return figure


def chains_figure(fit: Fit) -> Figure:
    """The chains of the four fixed effects and spreads with the highest R-hat."""
    summary = fit.summary()
    worst = summary[~summary["term"].str.startswith("cor(")].nlargest(4, "r_hat")
    figure, axes = panels(max(len(worst), 1), height=2.2)
    draws = coefficient_draws(fit.model, fit.posterior)[1]
    for ax, row in zip(axes, worst.itertuples(), strict=False):
        ax.set_prop_cycle(color=_CHAIN_COLOURS)
        ax.plot(draws[row.Index].T, linewidth=0.3, alpha=0.7)
        title = textwrap.fill(f"{row.parameter}: {row.term}", 30)
        ax.set(title=title, xlabel="draw", ylabel=f"{row.scale} scale")
    return figure
