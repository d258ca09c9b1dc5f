"""The authors' Bernoulli experiment: does complexity peak at middling noise?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from effortful.errors import InputError, listing
from effortful.studies.claims import Claim, p_text
from effortful.studies.complexity.analysis import analyze
from effortful.studies.complexity.group import MIDDLING_RELIABILITY, one_sided_t
from effortful.studies.complexity.result import Analysis
from effortful.studies.complexity.series import prepare
from effortful.studies.complexity.verdicts import ADAPTIVE, ALPHA, verdict
from effortful.trials.inferences import read_inferences
from effortful.trials.source import Source

_PAPER = "Abstract (2022)"


def read_beads(source: Source) -> pd.DataFrame:
    """Predictions of beads, with a condition of middling reliability and one to each side of it."""
    trials = read_inferences(source, response_made="before")
    study = prepare(trials)
    if not study.chooses:
        raise InputError("The beads experiment has two outcomes, and a choice between them.")
    _middling(pd.DataFrame(study.conditions))
    return trials


def analyze_beads(source: Source, **options: Any) -> Analysis:
    """``options`` are those of ``analyze``."""
    return analyze(read_beads(source), **options)


def _middling(conditions: pd.DataFrame) -> str:
    reliability = conditions.set_index("condition")["reliability"]
    low, high = MIDDLING_RELIABILITY
    inside = reliability.index[reliability.between(low, high)]
    if len(inside) != 1 or reliability.min() >= low or reliability.max() <= high:
        raise InputError(
            f"The claims need one condition with a reliability from {low} to {high}, and others "
            f"above and below it. These have {listing(f'{r:.2f}' for r in reliability)}. For "
            "another design, use analyze inference."
        )
    return str(inside[0])


def labels(analysis: Analysis) -> pd.Series:
    """Each condition by the reliability that its sequences show, whatever its name says."""
    reliability = analysis.conditions.set_index("condition")["reliability"]
    return pd.Series({name: f"{value:.0%} ({name})" for name, value in reliability.items()})


def beads_claims(analysis: Analysis) -> list[Claim]:
    middle = _middling(analysis.conditions)
    return [*_kernel_claims(analysis, middle), *_fit_claims(analysis, middle)]


def _kernel_claims(analysis: Analysis, middle: str) -> Iterator[Claim]:
    for measure, words in (("load", "working-memory load"), ("adaptivity", "adaptivity")):
        own = analysis.measures[analysis.measures["measure"] == measure]
        means = analysis.summary[analysis.summary["measure"] == measure].set_index("condition")
        peaks, tests = _peaks(analysis, own, "corrected", middle)
        yield Claim(
            f"In the beads data, the kernels' {words} peaks at middling noise, above its floor",
            _PAPER,
            f"It is {_each(analysis, means['mean'])}, against floors of "
            f"{listing(f'{v:.1f}' for v in means['floor'])}. For passing the middle floor, "
            f"{p_text(means.loc[middle, 'p'])}. Corrected for noise, {tests}",
            bool(peaks and means.loc[middle, "p"] < ALPHA),
        )


def _fit_claims(analysis: Analysis, middle: str) -> Iterator[Claim]:
    if analysis.gains.empty:
        return
    for step in analysis.gains["step"].unique():
        peaks, tests = _peaks(analysis, analysis.people, f"{step}_gain", middle)
        yield Claim(
            f"In the beads data, {step} explains the most of people's choices at middling noise",
            _PAPER,
            f"As a gain in each person's log likelihood, {tests}",
            peaks,
        )
    verdicts = {name: verdict(analysis, name)[0] for name in analysis.conditions["condition"]}
    yield Claim(
        "In the beads data, people clearly adapt at middling noise alone",
        _PAPER,
        "; ".join(f"{labels(analysis)[name]}: {word}" for name, word in verdicts.items()),
        [name for name, word in verdicts.items() if word == ADAPTIVE] == [middle],
    )


def _peaks(analysis: Analysis, table: pd.DataFrame, column: str, middle: str) -> tuple[bool, str]:
    """Whether paired t-tests put the middle condition above every other, and the same in words."""
    wide = table.pivot(index="participant", columns="condition", values=column)
    wide = wide.reindex(columns=analysis.conditions["condition"])
    ps = [one_sided_t((wide[middle] - wide[name]).dropna())[1] for name in wide if name != middle]
    return all(p < ALPHA for p in ps), (
        f"the means are {_each(analysis, wide.mean())}. For the middle being above each of the "
        f"others, {listing(map(p_text, ps))}"
    )


def _each(analysis: Analysis, values: pd.Series) -> str:
    return listing(f"{value:z.2f} at {labels(analysis)[name]}" for name, value in values.items())
