"""Figures of a fit's estimates and of its chains."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from effortful.fitting.result import Fit
from effortful.fitting.results.quantities import Quantity, quantities
from effortful.fitting.results.tables import (
    DIAGNOSTICS,
    ESTIMATES,
    coefficient_draws,
    condition_labels,
    own_predictors,
)
from effortful.report.fits.arrangement import COLOURS, NothingToDraw, chosen, mark
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import BLUE, GREY, ORANGE, house_style, panels

MOST_ROWS = 60  # of one panel
_MOST_NAMES, _MOST_COLOURED = 40, 6
_LONG_LABEL = 30


def with_unit(fit: Fit, name: str) -> str:
    unit = fit.model.parameters[name].unit if name in fit.model.parameters else ""
    return f"{name} ({unit})" if unit else name


def with_units(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """A table of natural values, with each parameter's unit after its name."""
    return table.assign(parameter=[with_unit(fit, name) for name in table["parameter"]])


def row_labels(table: pd.DataFrame) -> pd.Series:
    """The condition of each row in a table of estimates."""
    others = ["participant", "parameter", *ESTIMATES, *DIAGNOSTICS]
    return condition_labels(table.drop(columns=others, errors="ignore"))


@house_style()
def conditions(
    fit: Fit, parameters: Sequence[str] | None = None, *, labels: Labels = None
) -> Figure:
    """Each parameter's posterior mean and 95% interval in each condition.

    Args:
        parameters: As ``fit.conditions()`` names them. By default, those that have conditions.
    """
    table = fit.conditions()
    names = table["parameter"]
    if not (parameters or names.duplicated().any()):
        raise NothingToDraw("No parameter differs between conditions. Name the parameters to draw.")
    shown = chosen("parameter", parameters or list(names[names.duplicated()]), names.unique())
    return lettered(_forest(fit, table.assign(row=row_labels(table)), shown, "conditions"), labels)


@house_style()
def contrasts(
    fit: Fit, parameters: Sequence[str] | None = None, *, labels: Labels = None
) -> Figure:
    """Each of ``fit.contrasts()``, with its 95% interval."""
    if (table := fit.contrasts()).empty:
        raise NothingToDraw("The model has no conditions to contrast.")
    given = (" (" + table["given"] + ")").where(table["given"] != "", "")
    table["row"] = table["condition"] + " − " + table["baseline"] + given
    shown = chosen("parameter", parameters, table["parameter"].unique())
    figure = _forest(fit, table, shown, "contrasts")
    for ax in figure.axes:
        ax.axvline(0, color=GREY, linewidth=0.6, zorder=0)
        ax.set_xlabel(f"difference in {ax.get_xlabel()}")
    return lettered(figure, labels)


def _forest(fit: Fit, table: pd.DataFrame, parameters: list[str], what: str) -> Figure:
    parts = [table[table["parameter"] == name] for name in parameters]
    figure, axes = _rows_of_panels(
        [list(rows["row"][:MOST_ROWS]) for rows in parts], [0.14] * len(parts)
    )
    for ax, name, every in zip(axes, parameters, parts, strict=True):
        rows = every.head(MOST_ROWS)
        y = np.arange(len(rows))
        ax.hlines(y, rows["lower"], rows["upper"], color=BLUE, linewidth=1.4)
        ax.plot(rows["mean"], y, "o", color=BLUE, ms=3.5)
        ax.set_xlabel(with_unit(fit, name))
        left = list(every["row"][MOST_ROWS:])
        say_left_out(figure, f"{what} of {name}", left, f"{what}.csv has them all.")
    return figure


def _rows_of_panels(names: list[list[str]], pitches: list[float]) -> tuple[Figure, list[Axes]]:
    """Panels with these names down their sides, at pitches in inches. Long names get a row."""
    longest = max(len(name) for own in names for name in own)
    per_row = 1 if longest > _LONG_LABEL else 2 if longest > 21 or len(names) == 4 else 3
    figure, axes = panels(len(names), across=per_row, wide=per_row == 1)
    rows, columns = axes[0].get_gridspec().get_geometry()  # type: ignore[union-attr]
    each = [max(pitch * len(own), 0.7) for pitch, own in zip(pitches, names, strict=True)]
    heights = [max(each[i * columns : (i + 1) * columns]) for i in range(rows)]
    axes[0].get_gridspec().set_height_ratios(heights)  # type: ignore[union-attr]
    figure.set_figheight(sum(heights) + 0.45 * rows)
    for ax, own in zip(axes, names, strict=True):
        ax.set_yticks(range(len(own)), own)
        ax.set_ylim(len(own) - 0.4, -0.6)
        ax.xaxis.set_major_locator(MaxNLocator(4))
    return figure, axes


@house_style()
def participants(
    fit: Fit, parameters: Sequence[str] | None = None, *, labels: Labels = None
) -> Figure:
    """Everyone's posterior mean and 95% interval, in each of their conditions.

    People are sorted within each condition. Where a parameter has none, up to 40 are named.
    """
    table, people = fit.participants(), fit.model.participants
    if len(people) < 2 or table.empty:
        raise NothingToDraw("Nothing in this fit differs between participants.")
    shown = chosen("parameter", parameters, table["parameter"].unique())
    parts = {
        q.name: _with_cells(table[table["parameter"] == q.name], q)
        for q in quantities(fit.model)
        if q.name in shown
    }
    named = len(people) <= _MOST_NAMES
    names = [_row_names(rows, named) for rows in parts.values()]
    pitches = [
        0.11 if set(own) == set(people) else np.clip(2.4 / len(own), 0.2, 0.3 + len(people) / 40)
        for own in names
    ]
    figure, axes = _rows_of_panels(names, pitches)
    colours = _colours_of_people(figure, fit)
    for ax, (name, rows), own in zip(axes, parts.items(), names, strict=True):
        _people(ax, rows[rows["cell"].cat.codes < MOST_ROWS], colours)
        ax.set_xlabel(with_unit(fit, name))
        if set(own) == set(people):
            ax.set_ylabel("participant")
        if own == [""]:
            ax.set(yticks=[], ylabel=f"{len(people):,} participants, in order")
        left = list(rows["cell"].cat.categories[MOST_ROWS:])
        say_left_out(figure, f"conditions of {name}", left, "participants.csv has them all.")
    return lettered(figure, labels)


def _with_cells(rows: pd.DataFrame, quantity: Quantity) -> pd.DataFrame:
    """With each row's condition as ``cell``. People have their own ends of a continuous predictor,
    and one that never changes within them makes no conditions."""
    discrete, continuous = (
        [
            f"{name}_value" if f"{name}_value" in rows else name
            for name in own
            if name != "participant"
        ]
        for own in own_predictors(quantity)
    )
    cells = rows[discrete].copy()
    for name in continuous:
        each = rows.groupby(["participant", *discrete])[name]
        low, high = each.transform("min"), each.transform("max")
        if (low < high).any():
            ends = np.select([rows[name] == low, rows[name] == high], [0, 2], 1)
            words = ["at its least", "at its median", "at its greatest"]
            cells[name] = pd.Categorical.from_codes(ends, words)
    for name in discrete:
        if name in quantity.rows and quantity.rows[name].dtype == "category":
            cells[name] = cells[name].astype(quantity.rows[name].dtype)
    order = condition_labels(cells.sort_values(list(cells))).unique()
    return rows.assign(cell=pd.Categorical(condition_labels(cells), order)).sort_values("mean")


def _row_names(rows: pd.DataFrame, named: bool) -> list[str]:
    cells = list(rows["cell"].cat.categories[:MOST_ROWS])
    return list(rows["participant"]) if named and cells == [""] else cells


def _colours_of_people(figure: Figure, fit: Fit) -> dict[str, str]:
    people, doubtful = fit.model.participants, fit.verdict.participants
    if doubtful:
        key = [mark("chains agree", "o", color=BLUE), mark("chains disagree", "o", color=ORANGE)]
        figure.legend(handles=key, loc="outside upper left")
    elif len(people) <= _MOST_COLOURED:
        colours = dict(zip(people, COLOURS, strict=False))
        key = [mark(f"participant {name}", "o", color=own) for name, own in colours.items()]
        figure.legend(handles=key, loc="outside upper left")
        return colours
    return {name: ORANGE if name in doubtful else BLUE for name in people}


def _people(ax: Axes, rows: pd.DataFrame, colours: dict[str, str]) -> None:
    """A row for each person, or else a band for each condition."""
    each = rows.groupby("cell", observed=True)["mean"]
    rank, size = each.cumcount(), each.transform("size")
    has_own_row = len(ax.get_yticks()) > each.ngroups
    y = rank if has_own_row else rows["cell"].cat.codes + 0.75 * ((rank + 0.5) / size - 0.5)
    own, crowded = list(rows["participant"].map(colours)), not has_own_row and size.max() > 8
    width, alpha = (0.4, 0.6) if crowded else (1.0, 1.0)
    ax.hlines(y, rows["lower"], rows["upper"], color=own, linewidth=width, alpha=alpha)
    ax.scatter(rows["mean"], y, s=2.5 if crowded else 8, color=own, linewidth=0, zorder=3)


@house_style()
def chains(fit: Fit, *, labels: Labels = None) -> Figure:
    """The chains of the four fixed effects and SDs with the highest R-hat."""
    if fit.run["method"] != "nuts":
        raise NothingToDraw("A Laplace fit has no chains.")
    summary = fit.summary()
    worst = summary[~summary["term"].str.startswith("cor(")].nlargest(4, "r_hat")
    figure, axes = panels(max(len(worst), 1), height=2.2)
    draws = coefficient_draws(fit.model, fit.posterior)[1]
    for ax, row in zip(axes, worst.itertuples(), strict=False):
        ax.set_prop_cycle(color=COLOURS)
        ax.plot(draws[row.Index].T, linewidth=0.25, alpha=0.7)
        ax.set(title=f"{row.parameter}: {row.term}", xlabel="draw", ylabel=f"{row.scale} scale")
    return lettered(figure, labels)
