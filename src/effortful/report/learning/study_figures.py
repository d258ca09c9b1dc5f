"""Figures of a two-block study."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from effortful.report.page import BLACK, BLUE, GREY, ORANGE, ordered_colours, panels
from effortful.studies.learning import Analysis
from effortful.studies.learning.conclusion import regression
from effortful.studies.learning.second_block import AT_MEAN

_BINS = 8
_ANALYSES = {
    "default": ("default", BLUE),
    "paper": ("the paper's version", ORANGE),
}


def _groups(table: pd.DataFrame) -> pd.Series:
    return table["coherence"] if "coherence" in table else pd.Series("all", table.index)


def _interval(ax: Axes, x: np.ndarray, rows: pd.DataFrame, colour: object, label: str = "") -> None:
    ax.vlines(x, rows["lower"], rows["upper"], color=colour)
    ax.scatter(x, rows["estimate"], s=18, color=colour, label=label, zorder=3)


def draw_behaviour(analysis: Analysis, axes: list[Axes]) -> None:
    """Error rate and decision time over Block 1, and decision time at the start of Block 2."""
    blocks = analysis.blocks
    t0 = analysis.participants.query("quantity == 't0'").set_index("participant")["estimate"]
    people = blocks.people.assign(t0=t0.rename(index=str), group=_groups(blocks.people))
    first, second = (
        part.join(people, on="participant").eval("time = rt - t0").eval("errors = 1 - response")
        for part in (
            blocks.first,
            blocks.second[blocks.second["trial"] <= analysis.settings["window"]],
        )
    )
    width = blocks.length / _BINS
    first["bin"] = ((first["trial"] - 1) // width + 0.5) * width
    groups = list(first.groupby("group", observed=True))
    colours = ordered_colours(len(groups))
    for (group, trials), colour in zip(groups, colours, strict=True):
        for ax, measure in zip(axes, ("errors", "time"), strict=False):
            means = trials.groupby(["bin", "participant"])[measure].mean().groupby("bin")
            ax.errorbar(
                means.mean().index,
                means.mean(),
                1.96 * means.sem(),
                color=colour,
                marker="o",
                markersize=3,
                label=group,
            )
    means = (
        second.groupby(["group", "participant"], observed=True)["time"]
        .mean()
        .groupby("group", observed=True)
    )
    axes[2].bar(
        means.mean().index.astype("str"),
        means.mean(),
        yerr=1.96 * means.sem(),
        color=colours,
        width=0.6,
    )
    axes[0].set(xlabel="Block 1 trial", ylabel="error rate")
    axes[1].set(xlabel="Block 1 trial", ylabel="decision time (s)")
    axes[2].set(xlabel="Block 1 coherence", ylabel="early Block 2 decision time (s)")
    if len(groups) > 1:
        axes[0].legend(title="coherence", fontsize=8, ncols=3, columnspacing=0.8, handlelength=1)
        axes[0].set_ylim(top=1.2 * axes[0].get_ylim()[1])


def behaviour_figure(analysis: Analysis) -> Figure:
    figure, axes = panels(3, height=3.0)
    draw_behaviour(analysis, axes)
    return figure


def draw_groups(analysis: Analysis, axes: list[Axes], quantities: list[str]) -> None:
    """Each group's estimate and interval, over its participants' estimates."""
    for ax, quantity in zip(axes, quantities, strict=True):
        rows, people = (
            t[t["quantity"] == quantity] for t in (analysis.groups, analysis.participants)
        )
        low, high = people["estimate"].quantile([0.05, 0.95])
        people = people[people["estimate"].between(3 * low - 2 * high, 3 * high - 2 * low)]
        names = list(_groups(rows).astype("str"))
        jitter = np.random.default_rng(0).uniform(0.12, 0.36, len(people))
        position = _groups(people).astype("str").map(names.index)
        ax.scatter(position + jitter, people["estimate"], s=4, color=GREY, alpha=0.6, linewidth=0)
        _interval(ax, np.arange(len(rows)), rows, ordered_colours(len(rows)))
        ax.set_xticks(range(len(names)), names)
        ax.set(
            xlabel="Block 1 coherence",
            ylabel=quantity.replace("_", " ").replace("evcl", "EVCL"),
            xlim=(-0.4, len(names) - 0.4),
        )


def groups_figure(analysis: Analysis, quantities: list[str]) -> Figure:
    figure, axes = panels(len(quantities), height=2.8, across=5)
    draw_groups(analysis, axes, quantities)
    return figure


def foresight_figure(analysis: Analysis) -> Figure:
    """The network's regression, and each person's part in its test."""
    figure, (left, right) = panels(2, height=3.2)
    rows = regression(analysis.effects, "network").drop("Intercept")
    left.hlines(range(len(rows)), rows["lower"], rows["upper"], color=BLUE)
    left.scatter(rows["estimate"], range(len(rows)), s=18, color=BLUE, zorder=3)
    left.axvline(0, color=BLACK, linewidth=0.5)
    left.set_yticks(range(len(rows)), rows.index.str.replace("_", " "))
    left.set(xlabel="coefficient", ylim=(len(rows) - 0.5, -0.5))

    # With no drift, the mean decision time is the squared threshold.
    trials = analysis.network_block2.model.data
    people = trials.groupby("participant", observed=True)[["rt", "block1_t0", *rows.index]].mean()
    others = rows["estimate"].drop("foresight")
    rest = (
        np.sqrt((people["rt"] - people["block1_t0"]).clip(lower=0)) - people[others.index] @ others
    )
    gap, rest = people["foresight"], rest - rest.mean()
    right.scatter(gap, rest, s=8, color=GREY, linewidth=0)
    ends = np.array([gap.min(), gap.max()])
    right.plot(ends, rows.loc["foresight", "estimate"] * (ends - gap.mean()), color=BLUE)
    right.axhline(0, color=BLACK, linewidth=0.5)
    right.set(
        xlabel="EVCL threshold minus greedy threshold",
        ylabel="Block 2 threshold, beyond\nskill and carry-over",
    )
    return figure


def effects_figure(analysis: Analysis) -> Figure:
    """Eqs. 14 and 15 by both analyses, and Eq. 15's slope for other windows."""
    figure, axes = panels(3, height=3.3)
    effects = analysis.effects[~analysis.effects["term"].isin(["Intercept", AT_MEAN])]
    titles = {14: "Eq. 14: log threshold", 15: "Eq. 15: log decision time"}
    for shift, (name, (label, colour)) in zip((-0.12, 0.12), _ANALYSES.items(), strict=True):
        for ax, (equation, title) in zip(axes, titles.items(), strict=False):
            rows = effects[(effects["analysis"] == name) & (effects["equation"] == equation)]
            y = np.arange(len(rows)) + shift
            ax.hlines(y, rows["lower"], rows["upper"], color=colour)
            ax.scatter(rows["estimate"], y, s=18, color=colour, zorder=3)
            ax.axvline(0, color=BLACK, linewidth=0.5)
            terms = rows["term"].str.replace("_", " ")
            ax.set_yticks(range(len(rows)), terms if equation == 14 else [""] * len(rows))
            ax.set(title=title, xlabel="coefficient", ylim=(len(rows) - 0.5, -0.5))
        rows = analysis.windows[analysis.windows["analysis"] == name]
        _interval(axes[2], np.arange(len(rows)) + shift, rows, colour, label)
        axes[2].set_xticks(range(len(rows)), rows["window"])
    axes[2].axhline(0, color=BLACK, linewidth=0.5)
    axes[2].set(
        title="Eq. 15 over other windows",
        xlabel="Block 2 trials",
        ylabel="coefficient on change in drift",
    )
    figure.legend(*axes[2].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
