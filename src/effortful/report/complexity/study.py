"""The report of a change-point study, and the folder of files that holds it."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from effortful._jobs.identity import versions
from effortful._output import write_csv, write_json
from effortful.errors import listing
from effortful.report.complexity import fit_figures, kernel_figures
from effortful.report.complexity.strategies import parameters_as_text
from effortful.report.page import house_style
from effortful.report.sections import Section, write_sections
from effortful.studies.complexity import Analysis

THEORY_CAPTION = (
    "Means over people, with standard errors. With several conditions a person, each value is "
    "first divided by that person's maximum. The efficient strategy is the simplest within a "
    "tolerance, run on the same sequences without response noise. Black dashes are its values at "
    "every tolerance tried."
)
FLOOR_CAPTION = (
    "Grey points are people, and blue ones their mean. The floor is what the same people would "
    "score with one fixed strategy and their own noise. Only a mean above it shows adapting, and "
    "the bar is the 95% interval of that paired t-test. Adaptivity is on a square-root scale."
)


def write_study(analysis: Analysis, folder: Path) -> None:
    for name, table in analysis.tables.items():
        if len(table.columns):
            write_csv(
                parameters_as_text(table) if "parameters" in table else table,
                folder / f"{name}.csv",
            )
    run = {"problem": analysis.problem, **analysis.settings, "versions": versions()}
    write_json(run | {"data": asdict(analysis.record)}, folder / "run.json")
    banners = [("caution", "These data are simulated.", "")] * analysis.simulated
    banners += [("", *finding) for finding in analysis.findings()]
    banners += [("caution", "", text) for text in (*analysis.set_aside(), *analysis.record.notes)]
    with house_style():
        sections = [
            *_kernel_sections(analysis),
            *_fit_sections(analysis),
            *_data_sections(analysis),
        ]
        write_sections(folder, f"How people infer: {analysis.problem}", sections, banners)


def _kernel_sections(analysis: Analysis) -> Iterator[Section]:
    if analysis.summary.empty:
        return
    settings = analysis.settings
    columns = ["measure", "condition", "people", "mean", "lower", "upper", "floor", "p"]
    yield Section(
        "Do people adapt?",
        f"At each lag from a change-point, responses are regressed on the {settings['predictors']} "
        "latest observations and the prior mean. The time scale is how many observations hold "
        f"{settings['level']:.0%} of the weight on them. Adaptivity is its variance over lags, and "
        "working-memory load its maximum. Reset, which is not in the paper, is the extra weight on "
        "the newest observation just after a change. p is one-sided, for a mean above the floor. "
        "Noiseless is the value of each person's best fixed strategy without noise, and corrected "
        "adds their excess over the floor to it.",
        kernel_figures.floor_figure(analysis),
        FLOOR_CAPTION,
        analysis.summary[[*columns, "corrected", "noiseless"]],
        "measures",
    )
    yield Section(
        "Kernels",
        figure=kernel_figures.kernel_figure(analysis),
        caption="Means over people. A fixed strategy has the same kernel at every lag. An adaptive "
        "one leans on the newest observation just after a change, and on more of them later.",
        file="kernels",
    )
    if len(analysis.theory):
        chosen = analysis.theory.drop_duplicates(["criterion", "tolerance", "condition"])
        table = chosen.pivot(
            index=["criterion", "tolerance"], columns="condition", values="strategy"
        )
        yield Section(
            "People beside theory",
            figure=kernel_figures.theory_figure(analysis),
            caption=THEORY_CAPTION,
            table=table[chosen["condition"].unique()].reset_index(names=["by", "at most"]),
            file="theory",
        )
    if len(analysis.tests):
        yield Section(
            "The paper's tests",
            "Paired t-tests of the normalised measures: one-sided where the paper predicts which "
            "condition is higher, and otherwise two-sided. Noise inflates both measures, and by "
            "more in some conditions, so these often pass for people who behave alike in all. "
            "p_corrected tests the measures with that taken off, and is the one to rely on.",
            table=analysis.tests,
        )
    yield Section(
        "Robustness",
        figure=kernel_figures.robustness_figure(analysis),
        caption="Means and standard errors with other settings. A robust result keeps the order of "
        "the conditions. More predictors need more change-points, so they may leave fewer people "
        "(robustness.csv counts them).",
        file="robustness",
    )


def _fit_sections(analysis: Analysis) -> Iterator[Section]:
    if analysis.fits.empty:
        return
    yield Section(
        "Which strategy does each person use?",
        "Each strategy is fitted to each person in each condition, with response noise and lapses, "
        "and scored on held-out fifths of their trials. The chosen one is the simplest that no "
        "other beats by both two standard errors and 4 in log likelihood.",
        fit_figures.shares_figure(analysis),
        "Shares of people, with 95% intervals. Where more are best predicted by a complex strategy "
        "than have it chosen, their data lean that way but are too few to settle it.",
        file="shares",
    )
    yield Section(
        "Accuracy against complexity",
        figure=fit_figures.curve_figure(analysis),
        caption="Squares are the strategies at their best, and the line is the most accuracy that "
        "a complexity can buy. Each dot is a person, at their chosen strategy's complexity and "
        "their own accuracy: the ideal observer's squared error over theirs, on the same trials.",
        file="accuracy",
    )
    if len(analysis.confusion):
        yield Section(
            "Which strategies can be told apart?",
            figure=fit_figures.confusion_figure(analysis),
            caption=f"Percentages of {analysis.settings['confusion']} simulated people for each "
            "true strategy, with the sequences, noise and lapses of this study's people. Off the "
            "diagonal, the true strategy at its best behaves too much like a simpler one.",
            file="confusion",
        )


def _data_sections(analysis: Analysis) -> Iterator[Section]:
    record, columns = analysis.record, analysis.record.columns.items()
    rows = {"Rows read": record.rows} | {f"Left out: {w}": n for w, n in record.left_out.items()}
    yield Section(
        "Data",
        f"Each response was made {analysis.settings['response_made']} its row's outcome. Columns: "
        f"{listing((f'{role} from {column}' for role, column in columns), 20)}. An outcome still "
        "counts as seen when its response is left out.",
        table=pd.DataFrame(
            [*rows.items(), ("Responses used", record.kept)], None, ["rows", "count"]
        ),
    )
    yield Section(
        "",
        "Each condition's world. Noise is the outcomes' SD about their source over prior_sd.",
        table=analysis.conditions,
    )
