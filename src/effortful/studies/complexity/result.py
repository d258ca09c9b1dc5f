"""The result of analysing a change-point study, as tables and in words."""

from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from effortful._display import Shown
from effortful.errors import listing, worded
from effortful.studies.complexity.verdicts import finding
from effortful.trials.record import Record


@dataclass(frozen=True, repr=False)
class Analysis(Shown):
    """Tidy tables, described in the manual. One that nobody's data could fill is empty."""

    problem: str
    #: Whether the responses were choices between two outcomes.
    chooses: bool
    participants: int
    record: Record
    settings: dict[str, Any]
    simulated: bool
    conditions: pd.DataFrame
    problems: pd.DataFrame
    kernels: pd.DataFrame
    time_scales: pd.DataFrame
    measures: pd.DataFrame
    summary: pd.DataFrame
    tests: pd.DataFrame
    theory: pd.DataFrame
    robustness: pd.DataFrame
    fits: pd.DataFrame
    people: pd.DataFrame
    shares: pd.DataFrame
    parameters: pd.DataFrame
    gains: pd.DataFrame
    curves: pd.DataFrame
    confusion: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in TABLES}

    @property
    def notes(self) -> list[str]:
        """What to know about how the data were read and used."""
        return [worded(note) for note in self.record.notes]

    def findings(self) -> list[tuple[str, str]]:
        """A headline and its grounds, for each condition."""
        return [finding(self, name) for name in self.conditions["condition"]]

    def set_aside(self, most: int = 12) -> list[str]:
        """A sentence for each kind of problem, which names the people."""
        problems = self.problems
        lacking = {"all": "No results", "kernels": "No kernels", "strategies": "No strategy fits"}
        lacking["strategy"] = "A strategy is left out"
        kinds = problems["cause"].str.partition(":")[0] if len(problems) else []
        return [
            f"{lacking[what]} in {condition} for {listing(own['participant'], most)}: "
            f"{own['cause'].iloc[0] if own['cause'].nunique() == 1 else kind}."
            for (what, condition, kind), own in problems.groupby(["analysis", "condition", kinds])
        ]

    def _shown(self) -> tuple[str, pd.DataFrame]:
        lines = [*map(" ".join, self.findings()), *self.set_aside()]
        lines += [f"Note: {note}" for note in self.notes]
        columns = ["measure", "condition", "people", "mean", "lower", "upper", "floor", "p"]
        return "\n".join(lines), self.summary[columns] if len(self.summary) else self.shares


TABLES = [field.name for field in fields(Analysis) if field.type is pd.DataFrame]
