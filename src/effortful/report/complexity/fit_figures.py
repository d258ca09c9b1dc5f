"""Figures of the strategies fitted to people."""

import numpy as np
from matplotlib.figure import Figure

from effortful.report.complexity.kernel_figures import condition_axis, plot_people
from effortful.report.complexity.strategies import COLOURS
from effortful.report.lettering import Labels, lettered
from effortful.report.page import BLACK, BLUE, GREY, ORANGE, PINK, house_style, log_axis, panels
from effortful.studies.complexity import Analysis
from effortful.studies.complexity.group import t_reach
from effortful.studies.complexity.strategy_fits import STEPS

_COLOURS = COLOURS | {"two_state": COLOURS["bayes"]}


@house_style()
def gains_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """How much better memory, and adapting, predict each person in each condition."""
    names, people = list(analysis.conditions["condition"]), analysis.people
    steps = [step for step in STEPS if f"{step}_gain" in people]
    figure, axes = panels(len(steps), height=3.0 + 0.7 * (len(names) > 3))
    for ax, step in zip(axes, steps, strict=True):
        gains = people[f"{step}_gain"]
        plot_people(ax, people["condition"].map(names.index), gains)
        means = gains.groupby(people["condition"]).agg(["mean", t_reach]).reindex(names)
        x = np.arange(len(names))
        ax.errorbar(x, means["mean"], means["t_reach"], fmt="o", color=BLUE, ms=4, zorder=4)
        ax.axhline(0, color=BLACK, lw=0.6)
        ax.set_yscale("asinh", linear_width=1.0)
        ticks = np.array([1, 3, 10, 30, 100, 300, 1000, 3000])
        ticks = np.concatenate([-ticks, [0], ticks])
        ax.set_yticks(ticks[(ticks >= min(gains.min(), 0)) & (ticks <= max(gains.max(), 1))])
        ax.set_yticks([], minor=True)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_ylabel(f"gain from {step} (log likelihood)")
        condition_axis(ax, names)
    return lettered(figure, labels)


@house_style()
def shares_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """Each strategy's share of people in each condition."""
    groups = analysis.shares.groupby("condition", sort=False)
    figure, axes = panels(groups.ngroups, height=2.6, across=3)
    for ax, (name, own) in zip(axes, groups, strict=True):
        y, share = np.arange(len(own)), own["share"].to_numpy()
        reach = np.abs(own[["share_lower", "share_upper"]].to_numpy().T - share)
        ax.barh(y, share, xerr=reach, color=BLUE, error_kw={"lw": 0.8}, label="in the population")
        counted = own["likeliest_for"] / own["people"]
        ax.plot(counted, y, "D", color=ORANGE, ms=4, clip_on=False, label="likeliest for")
        ax.set_yticks(y, own["strategy"])
        ax.set(title=name, xlabel="share of people", xlim=(0, 1), ylim=(len(y) - 0.5, -0.5))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return lettered(figure, labels)


@house_style()
def curve_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """People's accuracy against their strategies' complexity."""
    groups = analysis.people.groupby("condition")
    names = [name for name in analysis.conditions["condition"] if name in groups.groups]
    figure, axes = panels(len(names), height=2.8, across=3)
    unbounded = 3000  # where Bayes is drawn
    for ax, name in zip(axes, names, strict=True):
        own, curve = groups.get_group(name), analysis.curves[analysis.curves["condition"] == name]
        curve = curve.assign(x=curve["complexity"].clip(upper=unbounded)).sort_values("x")
        ax.plot(curve["x"], curve["accuracy"].cummax(), color=GREY, lw=1, drawstyle="steps-post")
        for row in curve.itertuples():
            colour, label = _COLOURS[row.strategy], row.strategy
            ax.scatter(
                row.x,
                row.accuracy,
                45,
                colour,
                marker="s",
                edgecolor=BLACK,
                lw=0.5,
                label=label,
                zorder=3,
            )
        jitter = np.random.default_rng(0).lognormal(0, 0.1, len(own))
        colours = [_COLOURS.get(strategy, PINK) for strategy in own["strategy"]]
        x = own["complexity"].clip(upper=unbounded) * jitter
        ax.scatter(x, own["accuracy"], 10, colours, edgecolor=BLACK, lw=0.2, alpha=0.8)
        log_axis(ax, "x")
        ax.set_xticks([0.1, 1, 10, 100, unbounded], ["0.1", "1", "10", "100", "∞"])
        ax.set_xticks([], minor=True)
        ax.set(title=name, xlabel="complexity (operations)", ylabel="accuracy")
        ax.set_ylim(bottom=-0.03)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return lettered(figure, labels)


@house_style()
def confusion_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """How often each simulated strategy is taken for each other."""
    groups = analysis.confusion.groupby("condition", sort=False)
    figure, axes = panels(groups.ngroups, height=3.3, across=3)
    for ax, (name, own) in zip(axes, groups, strict=True):
        matrix = own.pivot_table("share", "truth", "chosen", sort=False)
        ax.imshow(matrix, cmap="Blues", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(matrix):
            if share >= 0.005:
                colour = "white" if share > 0.55 else BLACK
                ax.text(
                    column,
                    row,
                    f"{100 * share:.0f}",
                    ha="center",
                    va="center",
                    color=colour,
                )
        ax.set_xticks(range(matrix.shape[1]), matrix.columns, rotation=45, ha="right")
        ax.set_yticks(range(matrix.shape[0]), matrix.index)
        ax.set(title=name, xlabel="chosen", ylabel="true")
    return lettered(figure, labels)
