"""A parameter against a numeric predictor."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from effortful.fitting.regression.grouping import PARTICIPANT
from effortful.fitting.result import Fit
from effortful.fitting.results.people import between_people
from effortful.fitting.results.quantities import Quantity, quantities
from effortful.fitting.results.tables import CHUNK, condition_labels, describe, is_discrete
from effortful.report.fits.arrangement import Facets, NothingToDraw, Series, across, chosen
from effortful.report.fits.estimates import with_unit
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import house_style, panels

_POINTS, _MOST_PANELS = 60, 12


@house_style()
def covariate(
    fit: Fit, parameter: str | None = None, predictor: str | None = None, *, labels: Labels = None
) -> Figure:
    """A parameter against a numeric predictor, for the median participant, with its 95% band.

    There is a line for each condition, and other continuous predictors are at their medians. If
    the predictor is constant within people, points are their posterior means, which the model draws
    toward the line.

    Args:
        parameter: As ``fit.conditions()`` names it. By default, each that has such a predictor.
        predictor: By default, each that has more than two values.
    """
    pairs = [
        (quantity, name)
        for quantity in quantities(fit.model)
        for name in quantity.variables()
        if name not in quantity.categorical() and (predictor or quantity.rows[name].nunique() > 2)
    ]
    if not pairs:
        raise NothingToDraw("No formula has a numeric predictor with more than two values.")
    wanted = chosen("parameter", parameter, list(dict.fromkeys(q.name for q, _ in pairs)))
    pairs = [(quantity, name) for quantity, name in pairs if quantity.name in wanted]
    wanted = chosen("predictor", predictor, list(dict.fromkeys(name for _, name in pairs)))
    every = []
    for quantity, name in ((q, name) for q, name in pairs if name in wanted):
        cells = _cells(quantity, name)
        facets = Facets(cells, len(cells))
        every += [(quantity, name, cells, *panel) for panel in facets.panels.items()]
    shown = every[:_MOST_PANELS]
    figure, axes = panels(len(shown), height=3.2, across=across(len(shown)))
    for ax, (quantity, name, cells, title, series) in zip(axes, shown, strict=True):
        for one in series:
            _line(ax, fit, quantity, name, cells.loc[[one.condition]], one)
        ax.set(title=title, xlabel=name, ylabel=with_unit(fit, quantity.name))
        if series[0].label:
            ax.legend(handlelength=1)
    left = [f"{q.name} against {name} {title}" for q, name, _, title, _ in every[_MOST_PANELS:]]
    say_left_out(figure, "panels", left, "Ask for one parameter and predictor.")
    return lettered(figure, labels)


def _cells(quantity: Quantity, predictor: str) -> pd.DataFrame:
    """The combinations of the other discrete predictors that occur, by their names."""
    data, factors = quantity.rows, quantity.categorical()
    others = [name for name in quantity.variables() if name != predictor]
    discrete = [name for name in others if name in factors or is_discrete(data[name])]
    cells = data[discrete].drop_duplicates().sort_values(discrete) if discrete else data[[]][:1]
    return cells.set_axis(condition_labels(cells))


def _line(
    ax: Axes, fit: Fit, quantity: Quantity, predictor: str, cell: pd.DataFrame, series: Series
) -> None:
    """Over the values that the predictor takes in this cell."""
    data = quantity.rows.merge(cell) if len(cell.columns) else quantity.rows
    between = between_people(fit.model)
    held = {
        name: quantity.rows[name].quantile(0.5, interpolation="nearest")
        for name in quantity.variables()
        if name not in (*cell, predictor)
    }
    x = np.linspace(data[predictor].min(), data[predictor].max(), _POINTS)
    grid = data.iloc[[0] * _POINTS][list(cell)].reset_index(drop=True)
    line = describe(
        quantity.values(fit.posterior, grid.assign(**held, **{predictor: x})), diagnose=False
    )
    ax.fill_between(x, line["lower"], line["upper"], color=series.colour, alpha=0.2, linewidth=0)
    ax.plot(x, line["mean"], color=series.colour, label=series.label)
    if predictor in between and quantity.varies_by(PARTICIPANT):
        people = data.drop_duplicates(PARTICIPANT).assign(**held)
        people = people[list(dict.fromkeys([PARTICIPANT, *quantity.variables(PARTICIPANT)]))]
        chunks = (people.iloc[start : start + CHUNK] for start in range(0, len(people), CHUNK))
        means = np.concatenate(
            [quantity.values(fit.posterior, c).mean(axis=(1, 2)) for c in chunks]
        )
        ax.scatter(people[predictor], means, s=7, color=series.colour, alpha=0.8, linewidth=0)
