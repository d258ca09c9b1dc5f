"""Figures of people's kernels, and of the measures made from them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from effortful.report.lettering import Labels, lettered
from effortful.report.page import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    house_style,
    ordered_colours,
    panels,
)
from effortful.studies.complexity import Analysis
from effortful.studies.complexity.group import NORMALISED

_LABELS = {
    "adaptivity": "adaptivity (observations²)",
    "load": "working-memory load (observations)",
    "reset": "reset (weight)",
}


def condition_axis(ax: Axes, names: list[str]) -> None:
    long = len(names) > 3
    labels = names if long else [name.replace(", ", "\n") for name in names]
    style: dict[str, Any] = {"rotation": 35, "ha": "right"} if long else {}
    ax.set_xticks(range(len(names)), labels, **style)
    ax.set_xlim(-0.6, len(names) - 0.4)


def plot_people(ax: Axes, places: pd.Series, values: pd.Series) -> None:
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(places))
    ax.plot(places + jitter, values, ".", color=GREY, alpha=0.35, markeredgewidth=0)


def _of(table: pd.DataFrame, measure: str, names: list[str]) -> pd.DataFrame:
    return table[table["measure"] == measure].set_index("condition").reindex(names)


@house_style()
def floor_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """Adaptivity, load and reset in each condition, beside their floors."""
    names = list(analysis.conditions["condition"])
    figure, axes = panels(3, height=3.2 + 0.7 * (len(names) > 3))
    x = np.arange(len(names))
    for ax, (measure, label) in zip(axes, _LABELS.items(), strict=True):
        own = analysis.measures[analysis.measures["measure"] == measure]
        plot_people(ax, own["condition"].map(names.index), own["value"])
        means = _of(analysis.summary, measure, names)
        error = means["upper"] - means["mean"]
        ax.hlines(means["floor"], x - 0.35, x + 0.35, ORANGE, label="floor", zorder=3)
        ax.errorbar(x, means["mean"], error, fmt="o", color=BLUE, ms=4, label="mean", zorder=4)
        ax.set_ylabel(label)
        if measure == "adaptivity":  # a few people's variances are many times the mean
            ax.set_yscale("function", functions=(lambda v: np.sqrt(np.abs(v)), np.square))
            ax.set_ylim(bottom=0)
        condition_axis(ax, names)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return lettered(figure, labels)


def _scaled(analysis: Analysis) -> tuple[str, str, str]:
    """The columns to plot, and a word for them. With one condition a person, they are raw."""
    if analysis.summary["normalised"].notna().any():
        return "normalised", "normalised_se", "normalised "
    return "mean", "se", ""


@house_style()
def theory_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """The paper's Fig. 7B to E."""
    names, (mean, se, word) = list(analysis.conditions["condition"]), _scaled(analysis)
    figure, axes = panels(2, height=3.3 + 0.7 * (len(names) > 3))
    x = np.arange(len(names))
    for ax, measure in zip(axes, NORMALISED, strict=True):
        people = _of(analysis.summary, measure, names)
        ax.bar(x - 0.27, people[mean], 0.27, yerr=people[se], color=BLUE, label="people")
        for criterion, shift, colour in (("inaccuracy", 0, ORANGE), ("loss", 0.27, GREEN)):
            own = analysis.theory[analysis.theory["criterion"] == criterion]
            by_tolerance = {t: _of(rows, measure, names) for t, rows in own.groupby("tolerance")}
            middle = list(by_tolerance)[len(by_tolerance) // 2]
            label = f"efficient strategy, {criterion} ≤ {middle:g}"
            ax.bar(x + shift, by_tolerance[middle][mean], 0.27, color=colour, label=label)
            for rows in by_tolerance.values():
                ax.plot(x + shift, rows[mean], "_", color=BLACK, ms=6, mew=0.8, clip_on=False)
        ax.set_ylabel(word + measure if word else _LABELS[measure])
        condition_axis(ax, names)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return lettered(figure, labels)


def _by_lag(table: pd.DataFrame) -> pd.DataFrame:
    """With a row for each of the lags that share a kernel."""
    rows = table.loc[table.index.repeat(table["last_lag"] - table["lag"] + 1)]
    return rows.assign(lag=rows["lag"] + rows.groupby(level=0).cumcount()).drop(columns="last_lag")


@house_style()
def kernel_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """The mean kernel and time scale at each lag from a change-point."""
    names = [n for n in analysis.conditions["condition"] if n in set(analysis.kernels["condition"])]
    figure, axes = panels(len(names) + 1, height=2.7)
    for ax, name in zip(axes, names, strict=False):
        own = analysis.kernels[analysis.kernels["condition"] == name]
        means = _by_lag(own).drop(columns=["participant", "condition"]).groupby("lag").mean()
        shown = means.loc[means.index.intersection([0, 1, 2, 4, 8, means.index.max()])]
        ages = np.arange(min(means.shape[1] - 1, 8))
        for (lag, weights), colour in zip(
            shown.iterrows(), ordered_colours(len(shown)), strict=True
        ):
            ax.plot(ages, weights.iloc[ages], ".-", color=colour, lw=1, label=f"lag {lag}")
            ax.plot(len(ages) + 0.5, weights["weight_prior"], "s", color=colour, ms=3)
        ax.set_xticks([*ages[::2], len(ages) + 0.5], [*map(str, ages[::2]), "prior"])
        ax.set(title=name, xlabel="age of observation", ylabel="weight", ylim=(-0.03, 1.03))
    axes[0].legend()
    for name, colour in zip(names, ordered_colours(len(names)), strict=True):
        own = analysis.time_scales[analysis.time_scales["condition"] == name]
        means = _by_lag(own).groupby("lag")["time_scale"].mean()
        axes[-1].plot(means, ".-", color=colour, lw=1, label=name)
    axes[-1].set(xlabel="lag from a change-point", ylabel="time scale (observations)")
    figure.legend(*axes[-1].get_legend_handles_labels(), loc="outside lower right", ncols=3)
    axes[-1].xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return lettered(figure, labels)


@house_style()
def robustness_figure(analysis: Analysis, *, labels: Labels = None) -> Figure:
    """The measures with other numbers of predictors, and other levels."""
    names, (mean, se, word) = list(analysis.conditions["condition"]), _scaled(analysis)
    figure, axes = panels(4, height=2.7)
    slots = [
        (m, *pair)
        for m in NORMALISED
        for pair in (("predictors", "level"), ("level", "predictors"))
    ]
    for ax, (measure, varied, held) in zip(axes, slots, strict=True):
        table = analysis.robustness
        table = table[(table["measure"] == measure) & (table[held] == analysis.settings[held])]
        for name, colour in zip(names, ordered_colours(len(names)), strict=True):
            own = table[table["condition"] == name]
            ax.errorbar(own[varied], own[mean], own[se], fmt=".-", color=colour, lw=1, label=name)
        ax.set(xlabel=varied, ylabel=word + measure, xticks=table[varied].unique())
        ax.set_ylim(bottom=0)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return lettered(figure, labels)
