"""The fitted diffusion model, drawn as its bounds and drifts."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from effortful._jit import Floats
from effortful.fitting.result import Fit
from effortful.fitting.results.tables import condition_labels, grid_of
from effortful.fitting.results.values import natural_values, some_draws
from effortful.report.fits.arrangement import Facets, NothingToDraw, across, mark
from effortful.report.lettering import Labels, lettered
from effortful.report.page import BLACK, GREY, house_style, panels

_DRAWN = ("drift", "threshold", "t0", "bias", "collapse")
_DRAWS, _POINTS, _MOST_PANELS = 400, 200, 12


@house_style()
def bounds(fit: Fit, *, labels: Labels = None) -> Figure:
    """The diffusion model's bounds, and the path of the mean drift, for the median participant.

    Both begin at t0, and have 95% bands. A path ends where it meets a bound. Time runs to the 95th
    centile of the RTs. A continuous predictor is at its least, median and greatest value.
    """
    model = fit.model
    if model.response_model.name not in ("diffusion", "go_nogo"):
        raise NothingToDraw(f"The {model.response_model.title} has no such bounds.")
    if learnt := [name for name in _DRAWN if name in model.features]:
        raise NothingToDraw(
            f"{learnt[0]} changes with the learner's signals, so it has no one path."
        )
    used = [model.formulas[name] for name in _DRAWN if name in model.formulas]
    variables = {name for own in used for name in own.variables()}
    factors = {name for own in used for design in own.designs() for name in design.factors}
    grid = grid_of(model.data, variables, sorted(factors))
    grid.index = pd.Index(condition_labels(grid))
    facets, longest = Facets(grid, _MOST_PANELS), model.data["rt"].quantile(0.95)
    count = len(facets.panels)
    figure, axes = panels(count, height=3.4 if count < 3 else 2.6, across=across(count))
    for ax, (title, series) in zip(axes, facets.panels.items(), strict=True):
        values = _values(fit, grid.loc[[one.condition for one in series]])
        shared = all(
            np.ptp(values[name], axis=0).max() == 0
            for name in _DRAWN
            if name not in ("drift", "bias")
        )
        for i, one in enumerate(series):
            own = {name: each[i] for name, each in values.items()}
            time = np.linspace(own["t0"].mean(), max(longest, 1.2 * own["t0"].mean()), _POINTS)
            if not (shared and i):
                _bounds(
                    ax, time, own, BLACK if shared else one.colour, 1 if shared else len(series)
                )
            _path(ax, time, own, one.colour)
        _frame(ax, title, _sides(fit))
        ax.sharey(axes[0])
    key = [mark("bound", "", ls="-"), mark("mean drift", "", ls="--")]
    facets.explain(figure, "conditions.csv has their estimates.", key)
    return lettered(figure, labels)


def _values(fit: Fit, rows: pd.DataFrame) -> dict[str, Floats]:
    """Each parameter as [row, draw]."""
    model, draws = fit.model, some_draws(fit.posterior, _DRAWS, np.random.default_rng(0))
    rows = rows.reset_index(drop=True)
    return {
        name: natural_values(model, name, draws, rows)[:, 0]
        if name in model.formulas
        else np.full((len(rows), _DRAWS), model.specification.fixed[name])
        for name in _DRAWN
    }


def _height(time: Floats, own: dict[str, Floats]) -> Floats:
    """The upper bound, as [time, draw]."""
    return own["threshold"] * np.maximum(1 - own["collapse"] * (time - time[0])[:, None], 0)


def _bounds(ax: Axes, time: Floats, own: dict[str, Floats], colour: str, count: int) -> None:
    """The bands of ``count`` conditions may lie on each other."""
    for sign in (1, -1):
        _band(ax, time, sign * _height(time, own), colour, "-", max(0.15 / count, 0.04))


def _path(ax: Axes, time: Floats, own: dict[str, Floats], colour: str) -> None:
    def path(at: Floats) -> Floats:
        return own["bias"] * own["threshold"] + own["drift"] * (at - at[0])[:, None]

    beyond = np.abs(path(time).mean(axis=1)) - _height(time, own).mean(axis=1)
    time = np.linspace(time[0], np.interp(0, np.maximum.accumulate(beyond), time), _POINTS)
    _band(ax, time, path(time), colour, "--", 0.12)


def _band(ax: Axes, time: Floats, values: Floats, colour: str, style: str, alpha: float) -> None:
    ends = np.quantile(values, [0.025, 0.975], axis=1)
    ax.fill_between(time, *ends, color=colour, alpha=alpha, linewidth=0)
    ax.plot(time, values.mean(axis=1), style, color=colour)


def _sides(fit: Fit) -> list[str]:
    if fit.model.response_model.kind == "go":
        return ["no-go", "go"]
    return fit.record.bounds or ["lower", "upper"]


def _frame(ax: Axes, title: str, sides: list[str]) -> None:
    ax.axhline(0, color=GREY, linewidth=0.5, zorder=0)
    for side, height, align in zip(sides, (0.01, 0.99), ("bottom", "top"), strict=True):
        ax.text(0.02, height, side, transform=ax.transAxes, va=align)
    ax.margins(y=0.12)
    ax.set(title=title, xlabel="time (s)", ylabel="evidence", xlim=(0, None))
