"""The policies for one learner and task."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from effortful._output import write_csv
from effortful.learning import Learner, Task, value
from effortful.report.lettering import lettered
from effortful.report.page import BLACK, BLUE, GREEN, GREY, ORANGE, house_style, panels
from effortful.report.sections import Section, write_sections

STYLES = {
    "greedy": ("greedy", GREY, "-"),
    "sophisticated_greedy": ("sophisticated greedy", GREEN, ":"),
    "evcl": ("EVCL", BLUE, "-"),
    "bellman": ("Bellman", ORANGE, "--"),
}
CAPTION = (
    "The greedy policy takes the best reward rate on each trial. EVCL holds the best single "
    "threshold. Sophisticated greedy is free on its first trial only, and Bellman on every "
    "trial: it invests early and turns greedy as the horizon nears. The last panel marks the "
    "first thresholds."
)
_RATE = "The reward rate is the expected reward of a trial, minus any penalty, over its duration."
#: By whether the horizon is in trials.
_VALUE = {
    True: f"{_RATE} A policy's value is the sum of its trials' reward rates, each times the "
    "discount to the power of the trials before it. It is not the total reward: a slow trial "
    "counts once, as a quick one does.",
    False: f"{_RATE} A policy's value is the integral of its reward rate over time, times the "
    "discount to the power of the seconds gone by. With a discount of 1, that is the total reward.",
}
_RULES = (
    "Under the rule 'errors' the weight moves only after an error, as Eq. 6 of Masís, Musslick & "
    "Cohen (2025) assumes. Under 'hinge', which is their network's own loss, it also moves after a "
    "correct response if the threshold is below 1. From 1 up, the two are the same."
)


def policies_figure(courses: pd.DataFrame, learner: Learner, task: Task, discount: float) -> Figure:
    figure, axes = panels(4, height=2.9)
    x, x_label = ("trial", "trial") if task.duration is None else ("time", "time (s)")
    quantities = {
        "threshold": "threshold",
        "drift": "drift (per s)",
        "reward_rate": "reward rate (per s)",
    }
    first = courses.groupby("policy")["threshold"].first()
    for policy, course in courses.groupby("policy", sort=False):
        label, colour, style = STYLES[policy]
        for ax, (quantity, y_label) in zip(axes, quantities.items(), strict=False):
            ax.plot(course[x], course[quantity], color=colour, linestyle=style, label=label)
            ax.set(xlabel=x_label, ylabel=y_label)
        if policy in ("greedy", "evcl"):
            axes[3].plot(
                first[policy],
                value(learner, task, first[policy], discount),
                "o",
                color=colour,
                zorder=3,
            )
    thresholds = np.linspace(0, 2.5 * first[["greedy", "evcl"]].max() or 1.0, 300)
    axes[3].plot(thresholds, value(learner, task, thresholds, discount), color=BLACK)
    axes[3].set(xlabel="threshold, held throughout", ylabel="value")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=4)
    return lettered(figure, None)


def answer(table: pd.DataFrame, other: pd.DataFrame) -> list[str]:
    """In sentences, from ``compare_policies`` under the chosen rule and ``under_other_rule``."""
    own, rival = (each["first_threshold"] for each in (table, other))
    sentences = [
        f"A learner who counts what it will learn (EVCL) holds a threshold of {own['evcl']:.2f}, "
        f"and a greedy one starts at {own['greedy']:.2f}."
    ]
    if abs(own["evcl"] - rival["evcl"]) > 0.005:
        sentences.append(
            f"That depends on the learning rule. With --rule {other['rule'].iloc[0]}, EVCL's "
            f"threshold is {rival['evcl']:.2f}."
        )
    return sentences


def write_policies(
    folder: Path,
    courses: pd.DataFrame,
    tables: tuple[pd.DataFrame, pd.DataFrame],
    learner: Learner,
    task: Task,
    discount: float,
) -> None:
    """``tables`` are as ``answer`` takes them."""
    table, other = (each.reset_index() for each in tables)
    write_csv(table, folder / "policies.csv")
    write_csv(other, folder / "other_rule.csv")
    write_csv(courses, folder / "trajectories.csv")
    settings = asdict(learner) | asdict(task) | {"discount": discount}
    text = ", ".join(f"{name} {value}" for name, value in settings.items() if value is not None)
    lead, *cautions = answer(*tables)
    with house_style():
        figure = policies_figure(courses, learner, task, discount)
        sections = [
            Section("Policies", _VALUE[task.duration is None], figure, CAPTION, table),
            Section("The other learning rule", _RULES, table=other),
        ]
        banners = [("good", lead, ""), *(("caution", "", own) for own in cautions)]
        asked = f"What threshold should a learner set, with {text}?"
        write_sections(folder, "Threshold policies", sections, banners, asked)
