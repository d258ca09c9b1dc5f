"""The account of what was read, and of every row that was left out."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

#: Where the trial numbers came from, if from no column.
ROW_ORDER, FILE_ORDER = "row order", "row order, through each person's files by name"

_KEY = "effortful"


@dataclass
class Record:
    """``rows`` equals the trials that remain plus the sum of ``left_out``."""

    rows: int = 0
    #: The SHA-256 of each file, by path.
    files: dict[str, str] = field(default_factory=dict)
    #: Where each of participant, trial, rt and response came from.
    columns: dict[str, str] = field(default_factory=dict)
    #: The number of rows left out for each reason.
    left_out: dict[str, int] = field(default_factory=dict)
    #: Trials with no response in time, whether they are left out or censored.
    timeouts: int = 0
    #: The timeouts that enter the likelihood.
    censored: int = 0
    notes: list[str] = field(default_factory=list)
    #: What a response is, as ``read_trials`` was told, and the programs that wrote the files.
    kind: str = ""
    programs: list[str] = field(default_factory=list)
    #: The number of timeouts that were logged in each way.
    timeouts_logged: dict[str, int] = field(default_factory=dict)
    #: The unit of the RTs, if the user stated it.
    stated_unit: str = ""
    #: The table's columns that still hold the key, answer or accuracy behind a binary response.
    behind_response: dict[str, str] = field(default_factory=dict)
    #: Files that held no trials.
    skipped: list[str] = field(default_factory=list)
    #: What a binary response of 0 and of 1 means, such as error and correct, if that is known.
    bounds: list[str] = field(default_factory=list)
    #: The arguments of each call of ``read_trials`` that had any, with None for a data frame.
    readings: list[dict[str, Any]] = field(default_factory=list)
    #: The settings of a fit's model, before any defaults were filled in.
    asked: dict[str, Any] = field(default_factory=dict)

    @property
    def kept(self) -> int:
        return self.rows - sum(self.left_out.values())

    def leave_out(self, reason: str, rows: pd.Series) -> pd.Series:
        """Count the marked rows under a reason, and return a mask of the others."""
        self.count(reason, int(rows.sum()))
        return ~rows

    def count(self, reason: str, rows: int) -> None:
        if rows:
            self.left_out[reason] = self.left_out.get(reason, 0) + rows

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def attach(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Store the record in the frame's ``attrs``, as plain data that pandas can save."""
        trials.attrs[_KEY] = asdict(self)
        return trials

    @classmethod
    def of(cls, trials: pd.DataFrame) -> "Record":
        """The frame's record, brought up to date with rows that the user has since removed."""
        record = cls(**trials.copy(deep=False).attrs.get(_KEY, {}))
        removed = record.kept - len(trials)
        if removed < 0:
            return cls(rows=len(trials))
        record.count("removed from the table after reading", removed)
        return record
