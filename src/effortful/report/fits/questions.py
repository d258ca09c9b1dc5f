"""The reports of hypotheses, and of correlations with a score."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from effortful._output import write_csv
from effortful._wording import probability
from effortful.errors import counted, listing
from effortful.fitting.checking.evidence import WIDTHS
from effortful.fitting.correlation import Correlation
from effortful.fitting.result import MISFIT, Fit
from effortful.report.fits.densities import densities
from effortful.report.lettering import Labels, lettered
from effortful.report.page import BLUE, GREY, house_style, panels
from effortful.report.sections import Section, write_sections

#: Jeffreys's grades, in the usual words, and the Bayes factor at which each begins.
_GRADES = {"extreme": 100, "very strong": 30, "strong": 10, "moderate": 3}


def answers(table: pd.DataFrame, rope: tuple[float, float] | None) -> Iterator[tuple[str, str]]:
    """Each hypothesis of ``Fit.hypothesis``, and its answer in sentences."""
    for row in table.itertuples():
        subject = "The left side minus the right" if set("=<>") & set(row.hypothesis) else "It"
        sentences = [
            f"{subject} is {row.mean:.3g} (95% interval {row.lower:.3g} to {row.upper:.3g}), and "
            f"the chance that it is positive is {probability(row.p_positive)}."
        ]
        if rope:
            between = f"from {rope[0]:g} to {rope[1]:g}"
            sentences.append(f"The chance that it lies {between} is {probability(row.in_rope)}.")
        if not math.isnan(row.bayes_factor):
            sentences.append(_evidence(row.bayes_factor, row.hypothesis))
        if not math.isnan(row.bayes_factor_wide):
            sentences.append(
                f"With a prior of half the width it is {_size(row.bayes_factor_narrow)}, and with "
                f"twice the width {_size(row.bayes_factor_wide)}."
            )
        yield row.hypothesis, " ".join([*sentences, row.note]).strip()


def _evidence(factor: float, hypothesis: str) -> str:
    effect = "an effect" + " of that sign" * bool(set("<>") & set(hypothesis))
    grade = next((name for name, least in _GRADES.items() if not 1 / least < factor < least), "")
    reading = (
        f"{grade} evidence for {effect if factor > 1 else 'none'}" if grade else "inconclusive"
    )
    return f"The Bayes factor for {effect} against none is {_size(factor)}: {reading}."


def _size(factor: float) -> str:
    if not 1e-100 < factor < 1e100:
        return "over 1e100" if factor > 1 else "under 1e-100"
    return f"{factor:,.0f}" if 100 <= factor < 10_000 else f"{factor:.2g}"


def _cautions(fit: Fit) -> list[tuple[str, str, str]]:
    doubts = [] if fit.verdict.status == "converged" else [("caution", "", str(fit.verdict))]
    return doubts + [("caution", MISFIT, sign) for sign in fit.misfits]


def write_hypotheses(
    fit: Fit, name: str, table: pd.DataFrame, rope: tuple[float, float] | None, folder: Path
) -> None:
    texts = list(table["hypothesis"])
    write_csv(table, folder / "hypotheses.csv")
    write_csv(fit.draws(texts), folder / "draws.csv")
    factors = {own: table[own].map(_size, "ignore") for own in WIDTHS}
    sections = [
        Section(
            "Estimates",
            "Each row is a hypothesis's left side minus its right. Terms are on their link's "
            "scale, and conditions are in natural units. draws.csv has the posterior draws.",
            densities(fit, texts),
            "Each one's posterior density, and its prior's.",
            table=table.drop(columns="note").assign(**factors),
        ),
        Section(
            "Priors",
            "A Bayes factor is the prior density at zero over the posterior density there (the "
            "Savage-Dickey ratio), so it depends on the prior as much as on the data. The default "
            "priors are wide, which favours no effect. For a paper, state the effect's prior when "
            "you fit, and report the narrow and wide values too.",
            table=fit.priors(),
        ),
    ]
    title = fit.model.specification.title
    asked = f"{counted(len(texts), 'question')} about {name}, a fit of the {title}."
    banners = [("", *answer) for answer in answers(table, rope)]
    write_sections(folder, "Hypotheses", sections, banners + _cautions(fit), asked)


@house_style()
def scores_figure(fit: Fit, correlation: Correlation, *, labels: Labels = None) -> Figure:
    """Each person's estimates against their score, with each panel's correlation in its title.

    Args:
        fit: The fit that was given to ``correlate``, whose estimates know nothing of the score.
        labels: New words for old, such as ``{"drift:Intercept": "Drift rate"}``.
    """
    people = fit.people().set_index("participant").loc[correlation.scores.index]
    figure, axes = panels(len(correlation.table), height=2.9, across=3)
    for ax, row in zip(axes, correlation.table.itertuples(), strict=True):
        column, link = f"{row.parameter}:{row.term}", fit.model.regressions[row.parameter].link
        ax.plot(correlation.scores, people[column], "o", color=BLUE, ms=3, alpha=0.7, mew=0)
        ax.axhline(np.mean(people[column]), color=GREY, linewidth=0.6, zorder=0)
        ax.set(
            title=f"r = {row.mean:.2f} ({row.lower:.2f} to {row.upper:.2f})",
            xlabel=correlation.score,
            ylabel=column if link == "identity" else f"{column} ({link} scale)",
        )
    return lettered(figure, labels)


def write_correlation(fit: Fit, name: str, correlation: Correlation, folder: Path) -> None:
    table = correlation.table
    write_csv(table, folder / "correlations.csv")
    clear = table[(table["lower"] > 0) | (table["upper"] < 0)]
    found = listing(f"{r.parameter}:{r.term} (r = {r.mean:.2f})" for r in clear.itertuples())
    answer = f"The 95% interval excludes zero for {len(clear)} of {len(table)}"
    answer += f": {found}." if found else "."
    held = f", with {listing(correlation.given)} held constant" if correlation.given else ""
    sections = [
        Section(
            "Correlations",
            "These are of people's true values, on each link's scale. They come from fitting the "
            "model again with the score in it, so they are not weakened by the noise in each "
            "person's estimate. They are not corrected for noise in the score, or for their "
            "number.",
            scores_figure(fit, correlation),
            "Each person's posterior mean in the first fit, against their score. The points carry "
            "that noise, so they correlate less than the true values do.",
            table,
        ),
        Section(
            "Reliability",
            "The squared correlation of people's estimates with their true values, in the first "
            "fit. Where it is low, the data say little of any correlation.",
            table=fit.reliability(),
        ),
    ]
    asked = (
        f"Do the parameters of {name} go with {correlation.score}, in "
        f"{counted(len(correlation.scores), 'participant')}{held}?"
    )
    notes = [("caution", "", note) for note in correlation.fit.notes]
    banners = [("", answer, ""), *notes, *_cautions(correlation.fit)]
    write_sections(folder, f"Correlations with {correlation.score}", sections, banners, asked)
