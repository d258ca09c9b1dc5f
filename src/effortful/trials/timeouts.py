"""Recognising timeouts, however they were logged."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from effortful.trials import coding, names
from effortful.trials.events import ended_by, has_key
from effortful.trials.piles import at_the_limit, capped
from effortful.trials.roles import Roles
from effortful.trials.table import Table, each_value, simplified

_WORDS = r"timed?.?out|too.?(slow|late)|no.?resp(onse)?|missed|miss|omission"
_FEW_RTS = 10  # distinct values, in a column that only has an RT's name
_FAR = 20  # times the usual RT, past which two equal RTs are a code and no coincidence
_LATE = 0.9  # the share of a person's RTs that a time limit must exceed


@dataclass
class Timeouts:
    """The timeouts among a table's trials, and how many were logged in each way."""

    table: Table
    roles: Roles
    who: pd.Series
    rows: pd.Series = field(init=False)
    ways: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.rows = pd.Series(False, self.table.cells.index)

    def mark(self, way: str, rows: pd.Series) -> None:
        if count := int((rows & ~self.rows).sum()):
            self.ways[way] += count
            self.rows = self.rows | rows

    def mark_flagged(self) -> None:
        """Those that a flag which the user named, or a program's own column, calls timeouts."""
        table, roles = self.table, self.roles
        if roles.timeout:
            self.mark(f"a flag in {roles.timeout}", coding.from_flags(table, roles.timeout) == 1)
        self.mark(
            f"a flag in {roles.program.ending}", ended_by(table, roles, roles.program.timed_out)
        )

    def mark_by_words(self) -> None:
        """Those with a word such as "timeout" or "too slow" for their RT or response."""
        table, roles = self.table, self.roles
        for column in filter(None, (roles.rt, roles.score, roles.key)):
            if not pd.api.types.is_numeric_dtype(table.cells[column]):
                said = each_value(table.labels(column), _say_timeout)
                self.mark(f"a word in {column}", said)

    def mark_by_rt(self, rt: pd.Series) -> None:
        """Those with no RT, or with a code in its place."""
        _refuse_signed_rts(self.table, str(self.roles.rt), rt)
        self.mark("a blank RT", rt.isna())
        for code in rt[(rt <= 0) & (rt % 1 == 0)].unique()[:5]:
            self.mark(f"an RT of {code:g}", rt == code)
        self.mark("a negative RT", rt <= 0)

    def mark_by_evidence(self, rt: pd.Series) -> None:
        """Those whose flag, key or RT means a timeout, as far as the rest of the table shows."""
        for column, flagged in self._likely_flags(rt):
            self.mark(f"a flag in {column}", flagged)
        right = self._rightness()
        for code, rows in _sentinels(rt.mask(self.rows), right == 1):
            self.mark(f"an RT of {code:g}", rows)
        if self.roles.key and (self.roles.score or self.roles.program.is_log):
            keyless = ~has_key(self.table, self.roles) & ~self.rows
            lucky = keyless & (right == 1)  # withheld rightly, or answered without a key
            if not lucky.any() or self._late(rt, keyless)[lucky].mean() > 0.5:
                self.mark("no key", keyless)

    def mark_coded_options(self) -> None:
        """Those whose chosen option is a number that stands for none, where RTs are optional.

        That is 999 or the like, a lone negative among options numbered from 0 or 1, or a number
        that never has an RT although the others do. Of -1, 0 and 1, only an RT can tell.
        """
        table, roles = self.table, self.roles
        chosen = table.lenient_numbers(str(roles.key or roles.score)).mask(self.rows)
        coded, values = coding.missing_codes(chosen), chosen.dropna().unique()
        others = values[values >= 0]
        if len(others) >= 2 and len(others) == len(values) - 1 and set(values) != {-1, 0, 1}:
            coded |= chosen < 0
        if roles.rt and (rt := table.lenient_numbers(roles.rt)).nunique() > _FEW_RTS:
            timed = (rt > 0) & ~coding.missing_codes(rt)
            if timed.mean() > 0.5:
                coded |= timed.groupby(chosen).transform("sum") == 0
        for code in chosen[coded].unique():
            self.mark(f"a response of {code:g}", chosen == code)

    def mark_at_the_limit(self, seconds: pd.Series, deadline: pd.Series | None) -> None:
        """Those that were logged as responses, or with none, when the time ran out."""
        table, roles = self.table, self.roles
        if not (roles.score or roles.key):
            return
        right = self._rightness()
        blank = ~table.present(roles.score or str(roles.key))
        odd = self._odd_codes()
        failed = (right == 0) | blank | odd.notna()
        conditions = table.cells.drop(
            columns=[*roles.response_columns, *filter(None, [roles.participant])]
        )
        heaped = capped(seconds.mask(self.rows), failed, self.who, conditions)
        self.mark("a response at the time limit", heaped)
        piled = at_the_limit(seconds.mask(self.rows), failed, self.who, conditions)
        if deadline is not None:
            piled |= failed & (seconds >= deadline)
        if blank.any() or odd.notna().any():
            late = piled | self._late(seconds, blank | odd.notna()) | self.rows
            self.mark("no key", blank & late)
            for code in odd.dropna().unique():
                if late[odd == code].all():
                    self.mark(f"a response of {code}", odd == code)
        self.mark("an error at the time limit", piled & odd.isna())

    def _rightness(self) -> pd.Series:
        """1 for a correct or upper response, 0 for the other, and NaN where neither is known."""
        table, roles = self.table, self.roles
        if roles.key and roles.answer and not roles.score:
            return coding.from_keys(table, roles.key, roles.answer)
        column = roles.score or roles.key
        return coding.known_codes(table, column) if column else pd.Series(np.nan, table.cells.index)

    def _odd_codes(self) -> pd.Series:
        """Numbers other than 0 and 1, in a score that has both of those."""
        labels = self.table.labels(self.roles.score or str(self.roles.key))
        distinct = set(labels.dropna().unique())
        others = [code for code in distinct - {"0", "1"} if re.fullmatch(r"-?\d+", code)]
        is_score = self.roles.score and {"0", "1"} <= distinct
        return labels.where(labels.isin(others if is_score else []))

    def _late(self, rt: pd.Series, doubted: pd.Series) -> pd.Series:
        """Whether each RT is slower than nearly all of that person's undoubted ones."""
        return rt >= self._quantile(rt.mask(doubted), _LATE)

    def _quantile(self, rt: pd.Series, share: float) -> pd.Series:
        return rt.mask(self.rows).groupby(self.who).transform("quantile", share)

    def _likely_flags(self, rt: pd.Series) -> Iterator[tuple[str, pd.Series]]:
        """A rat's "timeout" after an error, or a "miss" of a signal, comes at an ordinary RT."""
        for column in self.table.columns:
            name = simplified(column)
            is_usual = name in (*names.TIMEOUT, *names.MISSED, *names.RESPONDED)
            if is_usual and coding.is_flag(self.table, column):
                flagged = coding.from_flags(self.table, column) == int(name not in names.RESPONDED)
                flagged &= ~self.rows
                early = rt[flagged] < self._quantile(rt.mask(flagged), 0.25)[flagged]
                answered = name in names.MISSED and (self._rightness()[flagged] == 1).any()
                if not (answered or early.mean() > 0.05):
                    yield column, flagged


def _say_timeout(labels: pd.Series) -> pd.Series:
    is_detection = labels.eq("hit").any()
    return labels.str.fullmatch(_WORDS) & ~(labels.eq("miss") & is_detection)


def _refuse_signed_rts(table: Table, column: str, rt: pd.Series) -> None:
    negative = rt[rt < 0]
    if negative.nunique() > 5 and -negative.median() > rt[rt > 0].median() / 3:
        problem = (
            "is one of many negative RTs that look like lower-bound responses, not timeouts. "
            "Make them positive, and mark them in the response column."
        )
        table.refuse(rt < 0, column, problem)


def _sentinels(rt: pd.Series, right: pd.Series) -> list[tuple[float, pd.Series]]:
    """Values such as 999 that stand for no response, and their rows. The unit does not matter."""
    values, counts = np.unique(rt.dropna(), return_counts=True)
    if len(values) < 3:
        return []
    usual, total = np.median(values), np.append(0, np.cumsum(counts))
    low, high = np.searchsorted(values, [values / 1.05, values * 1.05])
    around = total[high] - total[low] - counts
    alone = (around < counts) & (values > 2 * usual)
    stands_out = counts >= 5 * (around / np.maximum(high - low - 1, 1) + 1)
    found = []
    for i in np.flatnonzero(alone | (stands_out & (values >= 999))):
        is_nines, rows = coding.is_nines(values[i]), rt == values[i]
        if alone[i] and counts[i] > 1 and (is_nines or values[i] > _FAR * usual):
            found.append((values[i], rows))
        elif is_nines and right[rows].mean() < 0.25:  # a lone 999 s, or 999 ms among real ones
            found.append((values[i], rows & ~right))
    return found
