"""Which strategy is worth its cost in one world."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from effortful._output import write_csv
from effortful.changepoint import BinaryEnvironment, World, power_law, simplest_adequate
from effortful.report.page import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    SKY,
    YELLOW,
    house_style,
    log_axis,
    panels,
)
from effortful.report.sections import Section, write_sections

COLOURS = {
    "evidence": "#F0E442",
    "prior": "#D9DBDF",
    "memoryless": SKY,
    "delta_rule": BLUE,
    "sliding_window": GREEN,
    "delta_mixture": YELLOW,
    "window_mixture": ORANGE,
    "bayes": BLACK,
}
_OWN_COLOURS = COLOURS | {"two_state": BLACK}
_BASELINE_MARKERS = "sD^vP"
_MEASURES = (
    "A strategy's error is its mean squared distance from the true source. Its inaccuracy is how "
    "far that exceeds the ideal observer's error, as a share of the ideal's, and its loss is the "
    "same excess in units of the sources' variance. Its accuracy is the ideal's error over its "
    "own. Its complexity counts the operations and stored values that it needs for each answer."
)


def answer(table: pd.DataFrame, tolerance: float, measure: str) -> tuple[str, str]:
    """The choice in a sentence, and its grounds in another."""
    name = simplest_adequate(table, tolerance, measure)
    row = table.loc[name]
    simpler = table[table["complexity"] < row["complexity"]]
    grounds = f"It is the simplest with {measure} at most {tolerance:g}: {row[measure]:.3g}, "
    grounds += f"at complexity {row['complexity']:g}."
    if not simpler.empty:
        grounds += (
            f" The best simpler one, {simpler[measure].idxmin()}, has {simpler[measure].min():.3g}."
        )
    if (
        measure == "inaccuracy"
        and (abs(table[measure] - tolerance) < 2 * table["inaccuracy_se"])[
            [name, *simpler.index]
        ].any()
    ):
        grounds += " That is within sampling error of the tolerance, so raise --steps to be sure."
    return f"{name} is worth its cost.", grounds


def shown(table: pd.DataFrame) -> pd.DataFrame:
    """The comparison for reading."""
    return parameters_as_text(table).reset_index()


def parameters_as_text(table: pd.DataFrame) -> pd.DataFrame:
    parameters = [
        " ".join(
            f"{name} " + ", ".join(f"{v:.3g}" for v in np.atleast_1d(value))
            for name, value in own.items()
        )
        for own in table["parameters"]
    ]
    return table.assign(parameters=parameters)


def tradeoff_figure(table: pd.DataFrame, tolerance: float, measure: str) -> Figure:
    figure, axes = panels(2, height=3.4)
    bounded = table[np.isfinite(table["complexity"])]
    others = [name for name in bounded.index if name not in _OWN_COLOURS]
    for name, row in bounded.iterrows():
        marker = (
            _BASELINE_MARKERS[others.index(name) % len(_BASELINE_MARKERS)]
            if name in others
            else "o"
        )
        style: dict[str, Any] = {
            "color": _OWN_COLOURS.get(name, PINK),
            "marker": marker,
            "edgecolor": BLACK,
            "linewidth": 0.5,
            "s": 45,
            "zorder": 3,
        }
        if 0 < row[measure] < np.inf:
            axes[0].scatter(row["complexity"], row[measure], **style)
        axes[1].scatter(row["complexity"], row["accuracy"], label=name, **style)
    for name in table.index.difference(bounded.index):
        label = f"{name}, at unbounded complexity"
        axes[1].axhline(table.loc[name, "accuracy"], color=BLACK, linestyle=":", label=label)
    law, span = (
        power_law(table, measure),
        np.array([bounded["complexity"].min(), bounded["complexity"].max()]),
    )
    if np.isfinite(law["b"]):
        axes[0].plot(span, 10 ** law["log10_a"] / span ** law["b"], color=GREY)
        axes[0].set_title(f"power law: b = {law['b']:.2f}, R² = {law['r_squared']:.2f}")
    axes[0].axhline(max(tolerance, 1e-12), color=BLACK, linestyle="--", linewidth=0.8)
    axes[0].set(xlabel="complexity (operations)", ylabel=measure, xlim=span * [0.5, 2])
    axes[1].set(
        xlabel="complexity (operations)",
        ylabel="accuracy",
        xlim=span * [0.5, 2],
        ylim=(-0.04, 1.04),
    )
    for ax, which in ((axes[0], "x"), (axes[0], "y"), (axes[1], "x")):
        log_axis(ax, which)
    figure.legend(loc="outside right upper")
    return figure


def write_strategies(
    folder: Path,
    table: pd.DataFrame,
    world: World,
    problem: str,
    tolerance: float,
    measure: str,
) -> None:
    write_csv(shown(table), folder / "strategies.csv")
    if isinstance(world, BinaryEnvironment):
        level, ideal = f"reliability {world.reliability:g}", "two_state is the ideal observer"
    else:
        level, ideal = f"noise {world.noise:g}", "the ideal observer, bayes, is the dotted line"
    caption = (
        "The dashed line is the tolerance: the leftmost strategy within it is the choice. Here "
        f"{ideal}. The left panel cannot show a strategy that is ideal, or infinitely worse."
    )
    columns = [
        "strategy",
        "error",
        "error_se",
        "inaccuracy",
        "loss",
        "accuracy",
        "complexity",
        "parameters",
    ]
    title = f"{problem.capitalize()} at volatility {world.volatility:g} and {level}"
    with house_style():
        section = Section(
            "Strategies",
            _MEASURES,
            tradeoff_figure(table, tolerance, measure),
            caption,
            shown(table)[columns],
            "strategies",
        )
        asked = f"Which is the simplest strategy whose {measure} is at most {tolerance:g}?"
        banner = "good", *answer(table, tolerance, measure)
        write_sections(folder, title, [section], [banner], asked)
