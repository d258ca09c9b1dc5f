"""The report of a comparison between fits."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from effortful._output import write_csv
from effortful._preference import LEAST_LEAD, STANDARD_ERRORS
from effortful._wording import probability
from effortful.errors import counted, listing
from effortful.fitting.checking.shares import Shares
from effortful.fitting.comparison import EXCEEDANCE, Comparison
from effortful.report.fits.arrangement import MOST_PANELS, NothingToDraw, across
from effortful.report.lettering import Labels, lettered, say_left_out
from effortful.report.page import BLUE, GREY, ORANGE, house_style, panels
from effortful.report.sections import Section, write_sections

_ELPD = {
    "trial": "elpd is the log density that a model gives each trial when fitted to the rest, "
    "summed over trials. It measures prediction for these people, not for new ones.",
    "participant": "elpd is the log density that a model gives all of one person's trials when "
    "fitted to the other people, summed over people. It measures prediction for a new person.",
}
_SHAPES = {
    "trial": "Each trial's Pareto k. Orange trials sway the posterior so much that their elpd is "
    "unreliable. They are usually a person's fastest, which bound t0.",
    "participant": "Each participant's Pareto k. Those in orange are so unlike the others that "
    "their elpd is unreliable.",
}


def write_comparison(comparison: Comparison, folder: Path) -> None:
    write_csv(comparison.table, folder / "comparison.csv")
    write_csv(comparison.pointwise, folder / "pointwise.csv")
    banners = [("good" if comparison.preferred else "", comparison.conclusion, "")]
    banners += [("caution", "", text) for text in comparison.cautions]
    formulas = comparison.formulas.map(
        lambda f: f if isinstance(f, str) else f"fixed at {f:g}", "ignore"
    )
    sections = [
        _prediction(comparison),
        *([_shares(comparison, comparison.shares)] if comparison.shares else []),
        Section("Diagnostics", "", pareto_k(comparison), _SHAPES[comparison.by], file="pareto_k"),
        Section("Models", table=formulas.reset_index(allow_duplicates=True)),
    ]
    write_sections(folder, "Model comparison", sections, banners, question(comparison))


def question(comparison: Comparison) -> str:
    names, people = comparison.formulas.columns, comparison.pointwise["participant"].nunique()
    whom = "a new participant" if comparison.shares else "a new trial by the same people"
    return (
        f"Which of {len(names)} models ({listing(map(repr, names))}) best predicts {whom}? Each "
        f"was fitted to the same trials from {counted(people, 'participant')}."
    )


def _prediction(comparison: Comparison) -> Section:
    apart = [
        "reliable_difference",
        "status",
        *(comparison.shares.table if comparison.shares else ()),
    ]
    return Section(
        f"Leaving out each {comparison.by}",
        f"{_ELPD[comparison.by]} A model is preferred if it leads by {STANDARD_ERRORS:g} standard "
        f"errors and by at least {LEAST_LEAD:g}. p_loo is the effective number of parameters.",
        model_differences(comparison),
        "Left: each model's elpd minus the best one's, with two standard errors. Right: the best "
        "model's lead over the second, for each person.",
        comparison.table.drop(columns=apart).round(2),
        "model_differences",
    )


def _shares(comparison: Comparison, shares: Shares) -> Section:
    return Section(
        "Each model's share of people",
        "People may differ in which model they follow. The protected exceedance probability is the "
        "chance that a model is the commonest, allowing that all may be equally common, whose "
        f"chance here is {probability(shares.omnibus_risk)}. A model is called the commonest above "
        f"{EXCEEDANCE:g}.",
        model_shares(comparison),
        "Left: each model's share, with its 95% interval. Right: each person's chance of following "
        "each model, which pointwise.csv lists.",
        comparison.table[["model", *shares.table]],
        "model_shares",
    )


@house_style()
def model_shares(comparison: Comparison, *, labels: Labels = None) -> Figure:
    """Each model's share of people, and each person's chance of following each model."""
    if not (shares := comparison.shares):
        raise NothingToDraw("Shares of people need a comparison with --by participant.")
    table = comparison.table
    figure, (left, right) = panels(2, height=1.6 + 0.25 * len(table))
    y = np.arange(len(table))
    left.hlines(y, table["share_lower"], table["share_upper"], color=BLUE, linewidth=2)
    left.plot(table["share"], y, "o", color=BLUE)
    left.set_yticks(y, table["model"])
    left.set(xlabel="share of people", xlim=(0, 1), ylim=(len(y) - 0.5, -0.5))
    people = shares.people[table["model"]].to_numpy()
    order = np.lexsort([-people.max(axis=1), people.argmax(axis=1)])
    image = right.imshow(
        people[order].T, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest"
    )
    right.set(xlabel="participants, by their likeliest model", xticks=[], yticks=y, yticklabels=[])
    figure.colorbar(image, label="chance")
    return lettered(figure, labels)


@house_style()
def model_differences(comparison: Comparison, *, labels: Labels = None) -> Figure:
    """Each model's elpd minus the best one's, and the best one's lead for each person."""
    table, (figure, (left, right)) = comparison.table, panels(2, height=2.8)
    best, second = table["model"].iloc[:2]
    y, margin = np.arange(len(table)), STANDARD_ERRORS * table["difference_se"]
    left.errorbar(table["difference"], y, xerr=margin, fmt="o", color=BLUE)
    left.axvline(0, color=GREY, linewidth=0.8)
    left.set_yticks(y, table["model"])
    left.set(xlabel=f"elpd minus that of {best}", ylim=(len(y) - 0.5, -0.5))

    each = comparison.pointwise.groupby(["model", "participant"], observed=True)["elpd"].sum()
    lead = (each[best] - each[second]).sort_values()
    right.bar(np.arange(len(lead)), lead, color=np.where(lead > 0, BLUE, ORANGE))
    right.set(xlabel="participants, in order", ylabel="lead in elpd", xticks=[])
    right.set_title(f"{best} over {second}")
    return lettered(figure, labels)


@house_style()
def pareto_k(comparison: Comparison, *, labels: Labels = None) -> Figure:
    """Each trial's or person's Pareto k in each model, up to 3. Unreliable ones are orange."""
    every = list(comparison.pointwise.groupby("model", sort=False))
    models = every[:MOST_PANELS]
    figure, axes = panels(len(models), across=across(len(models)))
    for ax, (name, trials) in zip(axes, models, strict=True):
        shape = trials["pareto_k"].clip(upper=3)
        timed = "rt" in trials and trials["rt"].notna().any()
        x = trials["rt"] if timed else trials.reset_index().index.to_series(trials.index) + 1
        small = 1 if comparison.by == "trial" else 4
        for reliable, colour, size in ((True, BLUE, small), (False, ORANGE, 4)):
            own = trials["reliable"] == reliable
            ax.plot(x[own], shape[own], "o", color=colour, ms=size, mew=0)
        ax.set(title=name, xlabel="RT (s)" if timed else comparison.by, ylabel="Pareto k")
    left = [name for name, _ in every[MOST_PANELS:]]
    say_left_out(figure, "models", left, "pointwise.csv has them all.")
    return lettered(figure, labels)
