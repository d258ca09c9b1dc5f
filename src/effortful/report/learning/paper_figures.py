"""The paper's Figs. 2 to 4, and how far its predictions reach."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from effortful.learning import optimal_performance_curve
from effortful.report.learning.study import LINES
from effortful.report.learning.study_figures import draw_behaviour, draw_groups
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
from effortful.studies.learning.conclusion import regression
from effortful.studies.learning.first_block import curve_draws
from effortful.studies.learning.predictions import RATES, TASK
from effortful.studies.learning.reproduction import Reproduction
from effortful.studies.learning.second_block import TERMS


def figure_2(courses: pd.DataFrame) -> Figure:
    figure, axes = panels(6, across=3)
    levels = list(courses.groupby("level", sort=False))
    for (level, course), colour in zip(levels, (GREY, BLUE, ORANGE), strict=True):
        series = {
            "decision time (s)": course["decision_time"],
            "error rate": course["error_rate"],
            "SNR": course["snr"],
            "change in SNR (per s)": course["snr"].diff() / course["time"].diff(),
            "reward rate (per s)": course["reward_rate"],
            "cumulative reward, less low's": (
                course["reward_rate"] - levels[0][1]["reward_rate"]
            ).cumsum(),
        }
        for ax, letter, (name, values) in zip(axes, "ABCDEF", series.items(), strict=True):
            ax.plot(
                course["trial"],
                values,
                color=colour,
                label=f"{level}: {course['threshold'].iloc[0]:.2f}",
            )
            ax.set(title=letter, xlabel="trial", ylabel=name)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure


def figure_3(result: Reproduction) -> Figure:
    figure, _ = panels(0, height=8.0)
    rows = np.array(figure.subfigures(3, 1))
    people, model, fits = (list(row.subplots(1, n)) for row, n in zip(rows, (3, 3, 4), strict=True))
    draw_behaviour(result.analysis, people)
    draw_groups(result.analysis, fits, LINES)
    curves = list(result.curves.groupby("coherence"))
    for (_, curve), colour in zip(curves, ordered_colours(len(curves)), strict=True):
        model[0].plot(curve["trial"], curve["error_rate"], color=colour)
        model[1].plot(curve["trial"], curve["decision_time"], color=colour)
    for (_, plan), label, colour in zip(
        result.plans.groupby("policy"), ("EVCL", "greedy"), (BLUE, GREY), strict=True
    ):
        model[2].plot(
            plan["coherence"].astype("str"), plan["decision_time"], "o-", color=colour, label=label
        )
    model[0].set(xlabel="Block 1 trial", ylabel="error rate")
    model[1].set(xlabel="Block 1 trial", ylabel="decision time (s)")
    model[2].set(xlabel="Block 1 coherence", ylabel="optimal Block 2 decision time (s)", ylim=0)
    model[2].legend()
    for ax, letter in zip((*people, *model, *fits), "AABCCDEEFF", strict=True):
        ax.set_title(f"{letter}  {'model' if ax in model else 'simulated people'}")
    return figure


def figure_4(result: Reproduction) -> Figure:
    figure, axes = panels(3, height=3.4)
    for ax, policy, title in zip(axes, ("greedy", "evcl"), ("A  greedy", "B  EVCL"), strict=False):
        skills = list(result.grids[result.grids["policy"] == policy].groupby("starting_drift"))
        for (start, rows), colour in zip(skills, ordered_colours(len(skills)), strict=True):
            x, y = rows["change_in_drift"], rows["threshold"]
            ax.plot(x, np.polyval(np.polyfit(x, y, 1), x), color=colour, label=f"{start:.2f}")
            ax.scatter(x, y, s=14, color=colour)
        ax.set(title=title, xlabel="half the change in drift", ylabel="threshold", ylim=(0.2, 0.8))
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower left", ncols=5, title="starting drift (A and B)")

    _, draws = curve_draws(result.analysis.block1, by_participant=True)
    people = pd.DataFrame({name: values.mean(axis=1) for name, values in draws.items()})
    b = regression(result.analysis.effects, "default").loc[TERMS, "estimate"].to_numpy()
    change, final = (
        np.linspace(*people["change_in_drift"].quantile([0.05, 0.95])),
        people.mean()["final_threshold"],
    )
    for start, colour in zip(
        people["starting_drift"].quantile([0.1, 0.5, 0.9]),
        ordered_colours(3),
        strict=True,
    ):
        product = (start - people.mean()["starting_drift"]) * (
            change - people.mean()["change_in_drift"]
        )
        linear = b[0] + b[1] * start + b[2] * change + b[3] * product + b[4] * final
        axes[2].plot(change / 2, np.exp(linear), color=colour, label=f"{start:.2f}")
    axes[2].set(
        title="C  simulated people (Eq. 14)", xlabel="half the change in drift", ylabel="threshold"
    )
    axes[2].legend(title="starting drift", fontsize=8)
    return figure


def foresight_figure(foresight: pd.DataFrame, performance: pd.DataFrame) -> Figure:
    figure, axes = panels(3, height=3.0)
    axes[0].plot(
        foresight["horizon"], foresight["by_horizon"], color=BLUE, label="horizon of n trials"
    )
    axes[0].plot(
        foresight["horizon"],
        foresight["by_discount"],
        "--",
        color=ORANGE,
        label="discount 1 − 1/n, no end",
    )
    axes[0].set(xlabel="n", ylabel="EVCL threshold", title="Horizon")
    axes[0].legend(fontsize=8, loc="upper left")
    axes[0].margins(y=0.25)
    for ax in axes[:2]:
        log_axis(ax, "x")
    axes[1].plot(foresight["horizon"], foresight["by_discount_over_200"], color=BLUE)
    axes[1].set_xticks([1, 10, 100, 1000], ["0", "0.9", "0.99", "0.999"])
    axes[1].set(
        xlabel="discount", ylabel="EVCL threshold", title=f"Discount, over {TASK.trials} trials"
    )
    errors = np.linspace(0, 0.5, 300)
    axes[2].plot(errors, optimal_performance_curve(errors), color=BLACK)
    axes[2].plot(performance["error_rate"], performance["time_share"], "o", color=GREY)
    axes[2].set(
        xlabel="error rate",
        ylabel="decision time / rest of the trial",
        title="Optimal performance curve",
    )
    return figure


def pattern_figure(pattern: xr.DataArray) -> Figure:
    signs = (pattern.transpose(..., "slope").to_numpy() > 0) @ [4, 2, 1]
    colours = [GREY, PINK, SKY, ORANGE, BLACK, YELLOW, BLUE, GREEN]
    figure, _ = panels(0, height=3.8)
    ax = figure.add_subplot()
    rates = np.log10(pattern["learning_rate"])
    ax.pcolormesh(
        rates, pattern["error_penalty"], signs, cmap=ListedColormap(colours), vmin=-0.5, vmax=7.5
    )
    ax.plot(np.log10(RATES[-1]), TASK.error_penalty, "*", color="white", markersize=12)
    ax.set_xticks([-3, -2, -1], ["0.001", "0.01", "0.1"])
    ax.set(xlabel="greatest learning rate in the grid", ylabel="error penalty")
    handles = [
        Patch(
            color=colours[code],
            label="  ".join("+" if code & bit else "−" for bit in (4, 2, 1))
            + "   as in Fig. 4B" * (code == 6),
        )
        for code in sorted(set(signs.ravel().tolist()), key=lambda code: code != 6)
    ]
    figure.legend(
        handles=handles,
        loc="outside right upper",
        title="slopes on starting drift,\nchange, and interaction",
    )
    return figure
