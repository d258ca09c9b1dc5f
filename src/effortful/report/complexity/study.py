"""The report of a change-point study, and the folder of files that holds it."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from effortful._jobs.identity import versions
from effortful._output import write_csv, write_json
from effortful.errors import listing
from effortful.fitting.comparison import LEAST_PEOPLE
from effortful.report.complexity import fit_figures, kernel_figures
from effortful.report.page import house_style
from effortful.report.sections import Section, write_sections
from effortful.studies.complexity import Analysis
from effortful.studies.complexity.verdicts import TIE, leader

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
GAINS_CAPTION = (
    "How much better each person (grey) is predicted by strategies with memory than without, and "
    "by adaptive strategies than by the rest. Blue points are means, with 95% t intervals. The "
    "scale is linear near 0, and logarithmic beyond."
)
SHARES_CAPTION = (
    "Bars are each strategy's share of the population, with 95% intervals. Their prior pulls them "
    "toward equal shares. Diamonds are the share of these people for whom it is the likeliest."
)
_ASKED = (
    "Do people adapt how much of the past they use when the source changes, and which strategy of "
    "inference describes them best?"
)


def write_study(analysis: Analysis, folder: Path) -> None:
    for name, table in analysis.tables.items():
        if len(table.columns):
            write_csv(table, folder / f"{name}.csv")
    run = {"problem": analysis.problem, **analysis.settings, "versions": versions()}
    write_json(run | {"data": asdict(analysis.record)}, folder / "run.json")
    banners = [("caution", "These data are simulated.", "")] * analysis.simulated
    banners += [("", *finding) for finding in analysis.findings()]
    banners += [("caution", "", text) for text in (*analysis.set_aside(), *analysis.record.notes)]
    with house_style():
        sections = [
            *_fit_sections(analysis),
            *_kernel_sections(analysis),
            *_data_sections(analysis),
        ]
        write_sections(folder, f"How people infer: {analysis.problem}", sections, banners, _ASKED)


def _kernel_sections(analysis: Analysis) -> Iterator[Section]:
    if analysis.summary.empty:
        return
    settings = analysis.settings
    columns = ["measure", "condition", "people", "mean", "lower", "upper", "floor", "p"]
    yield Section(
        "Do the kernels adapt?",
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
    shares, settings = analysis.shares, analysis.settings
    given = listing(f"{name} ~ {formula}" for name, formula in settings["formulas"].items())
    columns = ["condition", "strategy", "difference", "difference_se", "likeliest_for", "share"]
    yield Section(
        "Which strategy do people use?",
        "Each strategy is fitted to everyone in a condition, with parameters that differ between "
        f"people, by the {settings['method']} method{f' and with {given}' * bool(given)}. It is "
        "scored by how well it predicts a person who is left out, or with fewer than "
        f"{LEAST_PEOPLE} people, a trial. The difference is its log likelihood minus the best "
        "one's. The protected exceedance is the chance that it is the commonest. Shaded rows "
        "tie for best.",
        fit_figures.shares_figure(analysis),
        SHARES_CAPTION,
        shares[[*columns, "protected_exceedance", "status"]].round(3),
        "shares",
        marked=list(shares["difference"] > -TIE),
    )
    if len(analysis.gains):
        figure, title = fit_figures.gains_figure(analysis), "Do people use memory, and adapt?"
        yield Section(title, "", figure, GAINS_CAPTION, analysis.gains, "gains")
    best = pd.DataFrame(
        [(name, leader(own)) for name, own in shares.groupby("condition", sort=False)],
        columns=["condition", "strategy"],
    )
    yield Section(
        "The best strategy's parameters",
        "Of those that converged. They are the median person's, beside the world's true values. "
        "parameters.csv has every strategy's, and fits.csv has each person's.",
        table=best.merge(analysis.parameters),
    )
    yield from _accuracy_and_confusion(analysis)


def _accuracy_and_confusion(analysis: Analysis) -> Iterator[Section]:
    if len(analysis.curves):
        yield Section(
            "Accuracy against complexity",
            figure=fit_figures.curve_figure(analysis),
            caption="Squares are the strategies at their best, and the line is the most accuracy "
            "that a complexity can buy. Each dot is a person, at their likeliest strategy's "
            "complexity and their own accuracy: the ideal observer's squared error over theirs, "
            "on the same trials.",
            file="accuracy",
        )
    if len(analysis.confusion):
        yield Section(
            "Which strategies can be told apart?",
            figure=fit_figures.confusion_figure(analysis),
            caption=f"Up to {analysis.settings['confusion']} people were simulated from each "
            "strategy as fitted, on this study's sequences. Each number is their mean probability "
            "of following a strategy, in percent. Off the diagonal, two strategies act alike.",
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
        "Each condition's world. "
        + (
            "Noise is the outcomes' SD about their source over prior_sd."
            if "noise" in analysis.conditions
            else "Reliability is the chance that an outcome matches its jar."
        ),
        table=analysis.conditions,
    )
