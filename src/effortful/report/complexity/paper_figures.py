"""The paper's Figs. 2 to 6."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from effortful.changepoint import STRATEGIES, Bayes, Environment, best_complexity, power_law
from effortful.report.complexity.strategies import COLOURS
from effortful.report.page import BLACK, BLUE, GREY, ORANGE, log_axis, ordered_colours, panels
from effortful.studies.complexity.reproduction import FITTED, TOLERANCE, level


def _heat(ax: Axes, values: xr.DataArray, title: str, label: str = "", **style: Any) -> None:
    mesh = ax.pcolormesh(
        values["volatility"], values["noise"], values.transpose("noise", "volatility"), **style
    )
    ax.set(title=title, xlabel="volatility h", ylabel="noise R")
    if label:
        ax.figure.colorbar(mesh, ax=ax, label=label)


def figure_2(seed: int) -> Figure:
    figure, axes = panels(4, height=2.2, across=2)
    for ax, (h, noise) in zip(
        axes, ((0.06, 0.2), (0.06, 1.5), (0.4, 0.2), (0.4, 1.5)), strict=True
    ):
        world = Environment(h, noise)
        sample = world.sample(80, seed)
        beliefs = Bayes(world).run(sample["observation"])
        steps = beliefs["seen"]
        ax.step(steps, sample["source"], where="mid", color=BLACK, linewidth=1, label="source")
        ax.scatter(steps, sample["observation"], s=6, color=GREY, label="observation")
        ax.plot(steps, beliefs["estimate"], color=BLUE, linewidth=1, label="ideal estimate")
        ax.plot(
            steps + 1,
            beliefs["prediction"],
            "--",
            color=ORANGE,
            linewidth=1,
            label="ideal prediction, made a step before",
        )
        ax.set(title=f"h = {h:g}, R = {noise:g}", xlabel="step", ylabel="value (spreads)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=4)
    return figure


def figure_3(maps: xr.Dataset) -> Figure:
    figure, axes = panels(6, height=2.8, across=3)
    for row, mixture in zip((axes[:3], axes[3:]), maps["mixture"].values, strict=True):
        own = maps.sel(mixture=mixture)
        _heat(row[0], own["redundancy"].clip(max=4), mixture, "redundancy", vmin=0, vmax=4)
        _heat(row[1], own["alignment"], mixture, "alignment", vmin=0, vmax=1)
        row[2].scatter(
            own["redundancy"].where(own["redundancy"] < 8),
            own["alignment"],
            s=3,
            color=BLUE,
            alpha=0.4,
            linewidth=0,
        )
        row[2].set(xlabel="redundancy", ylabel="alignment", ylim=(-0.03, 1.03))
    return figure


def figure_4(maps: xr.Dataset, problem: str) -> Figure:
    own = maps.sel(problem=problem).drop_sel(strategy="bayes")
    figure, axes = panels(6, height=2.9, across=3)
    example = own.sel(volatility=0.1, noise=1, method="nearest")
    left = np.zeros(example.sizes["strategy"])
    for kind, colour in zip(
        ("arithmetic", "write", "read", "store"), ordered_colours(4), strict=True
    ):
        axes[0].barh(example["strategy"].values, example[kind], left=left, color=colour, label=kind)
        left = left + example[kind].values
    axes[0].set(
        title=f"A  at h = {float(example['volatility']):g}, R = {float(example['noise']):g}",
        xlabel="operations",
    )
    axes[0].legend()
    law = power_law(own.sel(FITTED))
    _heat(axes[1], law["b"], "B  power law", "exponent b", vmin=0)
    _heat(axes[2], law["r_squared"], "C  its goodness", "R²", vmin=0, vmax=1)

    by_noise = [own.sel(volatility=0.1, noise=r, method="nearest") for r in (0.1, 0.5, 1, 3, 6)]
    by_volatility = [
        own.sel(volatility=h, noise=1, method="nearest") for h in (0.02, 0.1, 0.3, 0.6, 0.8)
    ]
    for ax, title, cells, quantity, varied in (
        (axes[3], "D  low volatility", by_noise, "inaccuracy", "noise"),
        (axes[4], "E  low volatility", by_noise, "accuracy", "noise"),
        (axes[5], "F  R = 1", by_volatility, "accuracy", "volatility"),
    ):
        for cell, colour in zip(cells, ordered_colours(len(cells)), strict=True):
            label = f"{'R' if varied == 'noise' else 'h'} = {float(cell[varied]):g}"
            ax.plot(
                cell["complexity"],
                cell[quantity].where(cell[quantity] > 0),
                "o-",
                color=colour,
                markersize=3,
                linewidth=1,
                label=label,
            )
        ax.axhline(
            TOLERANCE if quantity == "inaccuracy" else 1 / (1 + TOLERANCE),
            color=BLACK,
            linestyle="--",
            linewidth=0.8,
        )
        ax.set(title=title, xlabel="complexity (operations)", ylabel=quantity)
        if quantity == "accuracy":
            ax.legend(loc="lower right", ncols=2)
    log_axis(axes[3], "x")
    log_axis(axes[3], "y")
    return figure


def figure_5(maps: xr.Dataset) -> Figure:
    figure, axes = panels(6, height=2.8, across=3)
    style: dict[str, Any] = {
        "cmap": ListedColormap([COLOURS[name] for name in STRATEGIES]),
        "vmin": -0.5,
        "vmax": len(STRATEGIES) - 0.5,
    }
    criteria = ((TOLERANCE, "inaccuracy"), (0.02, "inaccuracy"), (0.02, "loss"))
    for row, problem in zip((axes[:3], axes[3:]), ("prediction", "estimation"), strict=True):
        for ax, (tolerance, measure) in zip(row, criteria, strict=True):
            _heat(
                ax,
                level(maps.sel(problem=problem), tolerance, measure),
                f"{problem}, {measure} ≤ {tolerance:g}",
                **style,
            )
    figure.legend(
        handles=[Patch(color=c, label=name) for name, c in COLOURS.items()],
        loc="outside upper center",
        ncols=4,
    )
    return figure


def figure_6(maps: xr.Dataset) -> Figure:
    figure, axes = panels(6, height=2.8, across=3)
    for row, problem in zip((axes[:3], axes[3:]), ("prediction", "estimation"), strict=True):
        own = maps.sel(problem=problem).sel(FITTED)
        for ax, width in zip(row, (0.1, 0.02), strict=False):
            _heat(
                ax,
                np.log10(best_complexity(own, width)),
                f"{problem}, reward width {width:g}",
                "log10 best complexity",
                vmin=0,
                vmax=4,
            )
        best = best_complexity(own)
        for h, colour in zip((0.02, 0.1, 0.3, 0.6), ordered_colours(4), strict=True):
            line = best.sel(volatility=h, method="nearest")
            row[2].plot(
                line["noise"], line, color=colour, label=f"h = {float(line['volatility']):g}"
            )
        row[2].set(title=f"{problem}, reward width 0.1", xlabel="noise R", ylabel="best complexity")
        log_axis(row[2], "y")
        row[2].legend()
    return figure
