"""Turning one raw table into tidy trials."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from effortful.errors import listing
from effortful.trials import coding, events, responses, units
from effortful.trials.keeping import practice_rows
from effortful.trials.record import ROW_ORDER
from effortful.trials.request import Request
from effortful.trials.roles import TIDY, as_read_before, assign, is_tidy
from effortful.trials.source import Loaded, beside, free_name
from effortful.trials.table import Table, simplified
from effortful.trials.timeouts import Timeouts

_MOST_PAST_DEADLINE = 0.1  # if a larger share of responses is well past it, it is no time limit
_OVERSHOOT = 0.15


class Tidier:
    """``table``, and ``who`` its rows belong to, shrink as rows are left out."""

    def __init__(self, table: Table, loaded: Loaded, request: Request) -> None:
        self.loaded, self.record, self.request = loaded, loaded.record, request
        #: A table that was read once already is taken at its word.
        self.settled = is_tidy(table, self.record)
        mapping = request.mapping
        if self.settled:
            people = table.with_na("participant")
            table = Table(table.cells.assign(participant=people), table.origin)
            mapping = as_read_before(table, self.record, request)
        self.roles = roles = assign(table, mapping, request, tidy=self.settled)
        for column in [] if self.settled else roles.response_columns:
            table = coding.first_of_lists(table, column)
        if request.keep.asks_for_practice and not table.first_of(["practice"]):
            practice = np.where(practice_rows(table, roles.program), "yes", "no")
            table = replace(table, cells=table.cells.assign(practice=practice))
        self.table = table
        self.who = loaded.participants(table, roles.participant, is_log=roles.program.is_log)
        #: Everyone whom the user wants, whether or not they turn out to have trials.
        self.expected: set[str] = set()
        self.timeouts_logged = Counter[str]()

    def tidy(self) -> Table | None:
        self._select_trials()
        table, roles = self.table, self.roles
        if table.cells.empty:
            return None
        if roles.participant:
            table.refuse(self.who.isna(), roles.participant, "names no participant. Fill it in.")
        for column in filter(None, (roles.score, roles.key, roles.answer)):
            table.refuse_errors(column)

        timeouts = Timeouts(table, roles, self.who)
        self._used("trial", roles.trial or ROW_ORDER)
        rt, deadline = self._times(timeouts)
        response = self._responses(table.rows(~timeouts.rows))
        if not self.request.timed:
            timeouts.mark("no response", response.isna())
        self.timeouts_logged = timeouts.ways
        trial = table.numbers(roles.trial) if roles.trial else np.nan
        values = (self.who, trial, rt.mask(timeouts.rows), response, timeouts.rows)
        columns = dict(zip(TIDY, values, strict=True)) | {
            "answer": self._answers(),
            "deadline": deadline,
        }
        return self._beside_the_source(
            pd.DataFrame({k: v for k, v in columns.items() if v is not None})
        )

    def _leave_out(self, reason: str, rows: pd.Series) -> None:
        self.table = self.table.rows(self.record.leave_out(reason, rows[self.table.cells.index]))
        self.who = self.who[self.table.cells.index]

    def _select_trials(self) -> None:
        program, keep = self.roles.program, self.request.keep
        self.table = self.loaded.filled_rows(self.table, self.roles.response_columns[0])
        self.who = self.who[self.table.cells.index]
        for reason, rows in keep.unwanted(self.table, self.who):
            self._leave_out(reason, rows)
        self.expected = set(self.who.dropna().unique())
        if not (self.settled or keep.asks_for_practice):
            self._leave_out_practice()
        if program.is_log:
            self._leave_out("not trials", ~self._are_trials(self.table))

    def _leave_out_practice(self) -> None:
        """In a log, practice has its instructions too, and may have a component of its own."""
        own = [column for column in (self.roles.rt, self.roles.score) if column]
        practice = practice_rows(self.table, self.roles.program, own)
        if self.roles.program.is_log and practice.any():
            trials = self._are_trials(self.table.rows(practice))
            if trials.any() or not self.roles.component:
                self._leave_out("not trials", ~trials.reindex(practice.index, fill_value=True))
        self._leave_out("practice trials", practice)

    def _are_trials(self, table: Table) -> pd.Series:
        who = self.who[table.cells.index]
        return events.trial_rows(table, self.roles, who, timed=self.request.timed)

    def _times(self, timeouts: Timeouts) -> tuple[pd.Series, pd.Series | None]:
        """RTs and deadlines in seconds. Timeouts are marked on the way."""
        table, roles, request = self.table, self.roles, self.request
        timeouts.mark_flagged()
        if not self.settled:
            timeouts.mark_by_words()
            if request.kind == "untimed options":
                timeouts.mark_coded_options()
        if roles.rt is None:
            return pd.Series(np.nan, table.cells.index), None
        rt = table.rows(~timeouts.rows).numbers(roles.rt).reindex(table.cells.index)
        if request.timed:
            timeouts.mark_by_rt(rt)
        if infer := request.timed and not self.settled:
            timeouts.mark_by_evidence(rt)
        unit = request.rt_unit or ("s" if self.settled and self.record.stated_unit else None)
        rt = rt.where((rt > 0) & ~timeouts.rows)
        rt, unit = units.in_seconds(rt, self.who, table, roles.rt, roles.program, unit)
        if rt.notna().any():
            self._used("rt", f"{roles.rt} ({unit})")
        deadline = self._deadlines(rt)
        if infer:
            timeouts.mark_at_the_limit(rt, deadline)
        return rt, deadline

    def _deadlines(self, rt: pd.Series) -> pd.Series | None:
        """Labels or codes under a deadline's name are a condition, and not a limit."""
        table, column = self.table, self.roles.deadline
        if column is None:
            return None
        if "deadline" in self.request.mapping:
            deadline = units.deadlines(table.numbers(column), rt)
        elif self.settled and "deadline" in self.record.columns:
            return table.numbers(column) if column == "deadline" else None
        else:
            deadline = units.deadlines(table.lenient_numbers(column), rt)
            is_flag = coding.is_flag(table, column) and table.labels(column).nunique() > 1
            passed = (rt > deadline + _OVERSHOOT).sum() > _MOST_PAST_DEADLINE * rt.count()
            if deadline.isna().all() or is_flag or passed:
                return None
        self._used("deadline", column)
        return deadline

    def _responses(self, answered: Table) -> pd.Series:
        request = self.request
        if request.kind == "time":
            self._used("response", "any response")
            return pd.Series(1.0, answered.cells.index).reindex(self.table.cells.index)
        if not self.settled or self.record.kind != request.kind or request.names_response:
            answered = responses.without_slips(answered, self.roles, self.who, request, self.record)
        response, source = responses.responses(answered, self.roles, request)
        if self.record.kind not in ("", request.kind) or (self.record.kind and request.upper):
            self.record.columns["response"] = source
        self._used("response", source)
        return response.reindex(self.table.cells.index)

    def _answers(self) -> pd.Series | None:
        if not self.request.kind.endswith("options"):
            return None
        if self.roles.answer and self.record.kind != self.request.kind:
            self._used("answer", self.roles.answer)
        return responses.answers(self.table, self.roles)

    def _used(self, role: str, source: str) -> None:
        """Record where a role came from. A table that is read again keeps its first account."""
        columns = self.record.columns
        if source not in columns.setdefault(role, source).split(" or ") and not self.record.kind:
            columns[role] += f" or {source}"

    def _beside_the_source(self, tidy: pd.DataFrame) -> Table:
        roles, table, request = self.roles, self.table, self.request
        used = {r: getattr(roles, r) for r in tidy if r not in ("response", "timeout")}
        if self.settled:
            used |= {name: name for name in ("response", "timeout") if name in table.columns}
        elif request.upper is None:
            used["response"] = roles.score if request.wants_code else roles.key
        taken = [*tidy, "answer"] if request.kind.endswith("options") else list(tidy)
        if roles.deadline and table.lenient_numbers(roles.deadline).notna().any():
            taken.append("deadline")  # numbers under that name are always a limit in seconds
        if not self.settled:
            accuracy = roles.score if roles.score_is_accuracy else None
            behind = {"key": roles.key, "answer": roles.answer, "accuracy": accuracy}
            self.record.behind_response = {r: free_name(c, taken) for r, c in behind.items() if c}
            self._note_mixtures()
        return beside(tidy, table, used, taken)

    def _note_mixtures(self) -> None:
        """Point out trials of several tasks, or of training, which only the user can judge."""
        tasks = set(map(simplified, self.roles.program.tasks))
        for column in self.table.columns:
            if simplified(column) in tasks | {"phase", "block", "blockcode", "stage"}:
                counts = self.table.cells[column].value_counts()
                training = counts.index.astype("str").str.contains("train", case=False).any()
                if len(counts) > 1 and (simplified(column) in tasks or training):
                    found = listing((f"{label} ({n:,})" for label, n in counts.items()), 5)
                    self.record.note(
                        f"The trials differ in '{column}': {found}. To read only some, pass "
                        "--keep COLUMN=VALUE."
                    )
