"""Reading the trials of a change-point task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from effortful.errors import InputError, counted, listing, require_one_of
from effortful.trials import coding, names
from effortful.trials.keeping import Keep
from effortful.trials.programs import PLAIN, recognise
from effortful.trials.record import Record
from effortful.trials.source import Loaded, Source, beside, by_role
from effortful.trials.table import Table, as_text, find_column, simplified
from effortful.trials.units import check_unit, in_seconds

# The usual names, simplified, with the preferred first.
_NAMES = {
    "participant": names.PARTICIPANT,
    "block": (*names.BLOCK, *names.SESSION),
    "new_block": ("newblock",),
    "trial": (*names.TRIAL, "outcomeidx"),
    "outcome": ("outcome", "observation", "xt", "bead"),
    "response": ("estimate", "prediction", "bt", "response"),
    "source": names.SOURCE,
    "change": names.CHANGE,
    "rt": names.RT,
    "used": ("used",),
    "response_made": ("responsemade",),
}
#: Together, those of these that vary name a condition.
_CONDITIONS = ("condition", "cond", "volatility", "hazard", "noise", "sigma", "reliability")
_TIDY = (*_NAMES, "condition")
TIMINGS = ("before", "after")
_TRAINING = ("training", "practice")
_MISSES = (-1, -9, -99, -999, -9999)
_LONGEST_GAP = 50  # skipped trial numbers within one block


def read_inferences(
    source: Source,
    columns: Mapping[str, str] | None = None,
    *,
    response_made: str | None = None,
    keep: Mapping[str, object] | None = None,
    rt_unit: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read estimates or predictions of a changing source, from files, folders or a data frame.

    Args:
        source: A path, several paths, or a data frame.
        columns: Source columns by role, where the usual names do not apply. The roles are
            ``participant``, ``block``, ``new_block``, ``trial``, ``condition``, ``outcome``,
            ``response``, ``source``, ``change`` and ``rt``. Any other entry renames a column.
        response_made: Whether a row's response came ``"before"`` or ``"after"`` that row's outcome
            was shown. It is needed unless a ``response_made`` column says so.
        keep: Use only the responses where each column has this value, or one of these values.
        rt_unit: ``"s"`` or ``"ms"``. Milliseconds must be stated, unless the format fixes them.
        sheet: The sheet to read from each workbook.

    Returns:
        A row for each outcome, in order: ``participant``, ``block`` (an unbroken sequence, from 1),
        ``trial`` (the place in it, from 1), ``condition``, ``outcome``, ``response``, ``source``,
        ``change``, ``rt``, ``used`` and ``response_made``, then the source's other columns. A row
        that ``keep`` rejects in the midst of a block stays, with ``used`` false, since the person
        saw its outcome. Two outcomes with names, such as black and white, become 0 and 1 in
        alphabetical order. ``attrs["effortful"]`` counts what was read and left out.

    Raises:
        InputError: With the file, row and column at fault.
    """
    given, renames = by_role(columns, _TIDY)
    check_unit(rt_unit)
    if response_made is not None:
        require_one_of("--response-made", response_made, TIMINGS)

    def is_header(header: list[str]) -> bool:
        wanted = [given["outcome"]] if "outcome" in given else _NAMES["outcome"]
        return any(find_column(name, header) for name in wanted)

    loaded = Loaded.read(source, is_header, sheet).with_columns(given, renames)
    kept = Keep.of(keep, given.get("participant"))
    reader = _Reader(loaded, given, kept, rt_unit, response_made)
    people = [(table, reader.participants(table)) for table in loaded.tables]
    kept.check(people)
    parts = [part for table, who in people if (part := reader.tidy(table, who)) is not None]
    table = loaded.stacked(parts, (*_NAMES, "rejected"))
    table.refuse(
        table.cells["response_made"] != table.cells["response_made"].iloc[0],
        "response_made",
        "differs from the first row's. Analyse estimates and predictions apart, with --keep.",
    )
    trials = table.cells.assign(condition=_conditions(table), file=table.origin["source"])
    _refuse_slips(table, trials)
    trials = _in_blocks(trials, loaded)
    first = ["participant", "block", "trial", "condition", "outcome", "response", "source"]
    trials = trials.drop(columns=["file", "new_block", "rejected"])
    loaded.record.stated_unit = rt_unit or loaded.record.stated_unit
    return loaded.record.attach(trials[first + [c for c in trials if c not in first]])


@dataclass(frozen=True)
class _Reader:
    """Turns each raw table into rows of numbers. ``rejected`` says why a row is not wanted."""

    loaded: Loaded
    given: dict[str, str]
    keep: Keep
    rt_unit: str | None
    response_made: str | None

    def participants(self, table: Table) -> pd.Series:
        column, is_log = self._roles(table).get("participant"), recognise(table.columns).is_log
        if column and _was_read(table):
            self.loaded.record.columns.setdefault("participant", column)
            return table.with_na(column)
        return self.loaded.participants(table, column, is_log=is_log)

    def tidy(self, table: Table, who: pd.Series) -> Table | None:
        roles, record = self._roles(table), self.loaded.record
        table = self.loaded.filled_rows(table, roles["outcome"])
        shown = [table.present(roles[r]) for r in ("outcome", "source", "change") if r in roles]
        table = table.rows(record.leave_out("not trials", ~pd.concat(shown, axis=1).any(axis=1)))
        if table.cells.empty:
            return None

        tidy = pd.DataFrame({"participant": who.loc[table.cells.index]})
        if "participant" in roles:
            table.refuse(
                tidy["participant"].isna(),
                roles["participant"],
                "names no participant. Fill it in.",
            )
        tidy["block"] = as_text(table.cells[roles["block"]]) if "block" in roles else np.nan
        for role in ("trial", "outcome", "response", "source"):
            tidy[role] = self._values(table, role, roles[role]) if role in roles else np.nan
        for role in ("new_block", "change"):
            tidy[role] = coding.from_flags(table, roles[role]) if role in roles else np.nan
        tidy["rt"] = (
            self._seconds(table, roles["rt"], tidy["participant"]) if "rt" in roles else np.nan
        )
        for code, rows in _misses(
            tidy, table.lenient_numbers(roles["rt"]) if "rt" in roles else None
        ):
            tidy.loc[rows, ["response", "rt"]] = np.nan
            record.note(
                f"A response of {code} marks a miss, on {counted(int(rows.sum()), 'trial')}."
            )
        tidy["used"] = coding.from_flags(table, roles["used"]) != 0 if "used" in roles else True
        tidy["response_made"] = self._timing(table, roles.get("response_made"))
        tidy["rejected"] = self._rejected(table, who)
        if not (_was_read(table) and "outcome" in record.columns):
            record.columns |= {r: c for r, c in roles.items() if r not in record.columns}
        if "condition" in roles:
            condition = table.cells[roles.pop("condition")]
            table = replace(table, cells=table.cells.assign(condition=condition))
        return beside(tidy, table, roles, [*tidy, "file"])

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        """0 and 1 for the outcomes, and for the sources, where they are two words in all files."""
        codes = {}
        for role in ("outcome", "source"):
            columns = [(table, self._roles(table).get(role)) for table in self.loaded.tables]
            words = {
                word
                for table, column in columns
                if column and table.lenient_numbers(column).isna().all()
                for word in table.labels(column).dropna().unique()
                if word != column.lower()
            }
            if len(words) == 2:
                codes[role] = {word: code for code, word in enumerate(sorted(words))}
                self.loaded.record.note(f"The {role} '{min(words)}' is 0, and '{max(words)}' is 1.")
        return codes

    def _values(self, table: Table, role: str, column: str) -> pd.Series:
        codes = self._codes.get("outcome" if role == "response" else role)
        if codes is None or (role == "response" and _holds_chances(table, column)):
            return table.numbers(column)
        labels = table.labels(column)
        table.refuse(
            labels.notna() & ~labels.isin(codes),
            column,
            f"is not {' or '.join(map(repr, codes))}. Correct it, or leave it blank.",
        )
        return labels.map(codes).astype("float64")

    def _seconds(self, table: Table, column: str, who: pd.Series) -> pd.Series:
        program, unit = recognise(table.columns), self.rt_unit
        if _was_read(table):
            program, unit = PLAIN, unit or ("s" if self.loaded.record.stated_unit else None)
        rt = table.numbers(column)
        return in_seconds(rt.where(rt >= 0), who, table, column, program, unit)[0]

    def _roles(self, table: Table) -> dict[str, str]:
        roles = {role: column for role in _NAMES if (column := table.first_of(_NAMES[role]))}
        if roles.get("rt", "").lower() == "r_t":  # beside x_t and b_t, this is a reward
            del roles["rt"]
        rivals = [column for column in table.columns if simplified(column) in _NAMES["response"]]
        if _was_read(table):
            rivals = ["response"]
        elif recognise(table.columns).is_log and len(rivals) > 1:  # `response` is what was pressed
            rivals = [column for column in rivals if simplified(column) != "response"]
        if len(rivals) > 1 and "response" not in self.given:
            raise table.error(
                f"{listing(rivals)} could each be the response. Choose with --column response=NAME."
            )
        roles |= {"response": rivals[0]} if rivals else {}
        roles |= {role: table.require(column) for role, column in self.given.items()}
        known = f"The columns are: {listing(table.columns, 40)}."
        for role in ("outcome", "response"):
            if role not in roles:
                raise table.error(
                    f"no column holds the {role} under a usual name. Name it with "
                    f"--column {role}=NAME. {known}"
                )
        if not roles.keys() & {"source", "change"}:
            raise table.error(
                "no column marks the change-points. Name a flag with --column change=NAME, or the "
                f"true mean with --column source=NAME. {known}"
            )
        return roles

    def _timing(self, table: Table, column: str | None) -> pd.Series | str:
        if column is None:
            if self.response_made is None:
                raise InputError(
                    "Say when each row's response was made: --response-made before, if it predicts "
                    "that row's outcome, or --response-made after, if the outcome was shown first."
                )
            return self.response_made
        stated = table.labels(column)
        allowed = [self.response_made] if self.response_made else TIMINGS
        table.refuse(~stated.isin(allowed), column, f"is not {' or '.join(map(repr, allowed))}.")
        return stated

    def _rejected(self, table: Table, who: pd.Series) -> pd.Series:
        reasons = pd.Series(None, table.cells.index, dtype="str")
        for reason, rows in self.keep.unwanted(table, who):
            reasons[rows] = reason
        phase = table.first_of(["phase"])
        if phase and "phase" not in map(simplified, self.keep.wanted) and not _was_read(table):
            reasons[reasons.isna() & table.labels(phase).isin(_TRAINING)] = "training trials"
        return reasons


def _was_read(table: Table) -> bool:
    return {"used", "response_made", "response"} <= set(table.columns)


def _holds_chances(table: Table, column: str) -> bool:
    """Beside named outcomes, two numbers would be keys, and nothing says which is which."""
    return table.lenient_numbers(column).nunique() > 2


def _misses(tidy: pd.DataFrame, rt: pd.Series | None) -> list[tuple[int, pd.Series]]:
    """Each code that stands for no response, and its rows.

    A negative code is one if it lies apart from the other responses and the outcomes, or comes
    only without an RT. A task whose outcomes are -1 and 1 has neither sign.
    """
    response = tidy["response"]
    others = response[~response.isin(_MISSES)]
    found = []
    for code in _MISSES:
        rows = response == code
        apart = not (others < code / 2).any() and (tidy["outcome"] < code / 2).mean() < 0.02
        two_sided = code == -1 and set(others.dropna().unique()) == {1}
        untimed = (
            rt is not None and not (rt[rows] > 0).any() and (rt[others.index] > 0).mean() > 0.9
        )
        if rows.any() and ((apart and not two_sided) or untimed):
            found.append((code, rows))
    return found


def _conditions(table: Table) -> pd.Series:
    """Each row's condition, such as ``volatility 0.1, noise 4``."""
    wanted = table.cells["rejected"].isna()
    columns = [column for name in _CONDITIONS if (column := table.first_of([name]))]
    varying = [column for column in columns if table.cells.loc[wanted, column].nunique() > 1]
    labels = pd.DataFrame(index=table.cells.index)
    for column in varying:
        values = table.cells[column]
        table.refuse(wanted & values.isna(), column, "names no condition. Fill it in.")
        table.refuse_respellings(column)
        text = as_text(values).fillna("")
        labels[column] = text if simplified(column) in _CONDITIONS[:2] else f"{column} " + text
    if not varying:
        return pd.Series("all", table.cells.index)
    if simplified(varying[0]) == "condition":  # it may already tell them all apart
        distinct = labels[wanted].drop_duplicates()
        varying = varying[:1] if distinct[varying[0]].is_unique else varying
    return reduce(lambda left, right: left + ", " + right, (labels[column] for column in varying))


def _refuse_slips(table: Table, trials: pd.DataFrame) -> None:
    """Numbers that fall back start a new block, unless one row alone is out of step."""
    numbers = trials.groupby(["participant", "file", "block"], dropna=False, observed=True)["trial"]
    own, (earlier, last, following) = trials["trial"], (numbers.shift(n) for n in (2, 1, -1))
    groups = numbers.ngroup()
    in_order = (own - last).dropna().eq(1).groupby(groups).mean().reindex(groups).to_numpy() > 0.5
    conditions = trials["condition"].groupby(groups).shift()
    falls = (own <= last) & trials["new_block"].ne(1) & trials["condition"].eq(conditions)
    falls &= in_order & trials["rejected"].isna() & trials["rejected"].shift().isna()
    least = numbers.transform("min")
    too_low = falls & ((following > last) | (~(following > own) & (own > least)))
    too_low &= ~(own > earlier + 1) | (following > own + 1) | following.isna()
    too_high = falls & ~too_low & ((own > earlier) | (~(earlier < last) & (last > least)))
    slips = too_low | too_high.groupby(groups).shift(-1, fill_value=False)
    repeats = pd.concat([groups, own], axis=1).duplicated().groupby(groups).transform("any")
    replace(table, cells=as_text(own).to_frame()).refuse(
        slips & repeats,
        "trial",
        "is out of step with the numbers around it, and would split its block in two. Correct it, "
        "or remove the row if it is a copy.",
    )


def _in_blocks(trials: pd.DataFrame, loaded: Loaded) -> pd.DataFrame:
    """Put the rows in order, split them into unbroken sequences, and mark the change-points."""
    record = loaded.record
    person = trials.groupby(["participant", "file"], sort=False, observed=True).ngroup()
    label = trials.groupby([person, "block"], sort=False, dropna=False).ngroup()
    unclear = pd.DataFrame({"label": label, "trial": trials["trial"]}).duplicated()
    by_number = ~(unclear | trials["trial"].isna()).groupby(person).transform("any")
    order = np.lexsort((trials["trial"].where(by_number, 0), label.where(by_number, 0), person))
    trials, label = (values.iloc[order].reset_index(drop=True) for values in (trials, label))

    step = trials["trial"].diff()
    starts = label.diff().ne(0) | trials["new_block"].eq(1)
    unlabelled = trials["block"].isna() & trials["new_block"].isna()
    starts |= unlabelled & trials["condition"].ne(trials["condition"].shift())
    leaps = ~starts & step.gt(_LONGEST_GAP + 1)
    least = trials.groupby("participant")["trial"].transform("min")
    _note_breaks(record, trials, leaps | (~starts & step.le(0) & trials["trial"].gt(least)))
    starts |= leaps | step.le(0)
    block, wanted = starts.cumsum(), trials["rejected"].isna()
    amid = wanted.groupby(block).cummax() & wanted[::-1].groupby(block).cummax()
    for reason in trials["rejected"].dropna().unique():
        record.leave_out(reason, ~amid & trials["rejected"].eq(reason))
    if not amid.any():
        raise loaded.nothing_left()

    trials, block = trials[amid], block[amid]
    starts = block.diff().ne(0)
    step = step[amid].round().clip(lower=1).fillna(1).mask(starts, 1)
    if skipped := int((step - 1).sum()):
        record.note(
            f"The trial numbers skip {counted(skipped, 'trial')}, whose outcomes count as unknown."
        )
    return trials.assign(
        block=starts.groupby(trials["participant"]).cumsum(),
        trial=step.groupby(block).cumsum().astype("int64"),
        change=starts | _changes(trials, block, record.columns),
        used=trials["used"] & wanted[amid],
    ).reset_index(drop=True)


def _note_breaks(record: Record, trials: pd.DataFrame, breaks: pd.Series) -> None:
    if breaks.any():
        before, at = trials.loc[breaks.idxmax() - 1], trials.loc[breaks.idxmax()]
        record.note(
            f"A new block starts wherever the trial numbers fall back or skip over {_LONGEST_GAP}. "
            f"They do so without starting anew {counted(int(breaks.sum()), 'time')}, first where "
            f"participant {at['participant']} goes from {before['trial']:g} to {at['trial']:g}."
        )


def _changes(trials: pd.DataFrame, block: pd.Series, columns: dict[str, str]) -> pd.Series:
    """From the flag where there is one, and otherwise from the source."""
    moved = trials["source"].groupby(block).ffill().groupby(block).diff().fillna(0).ne(0)
    missed = moved & trials["change"].eq(0)
    if missed.sum() > moved.sum() / 2:
        raise InputError(
            f"{trials.loc[missed, 'file'].iloc[0]}: '{columns['source']}' moves on "
            f"{counted(int(missed.sum()), 'row')} that '{columns['change']}' does not flag. The "
            "flag must be on the first outcome from a new source. Shift it, or remove that column."
        )
    return trials["change"].eq(1) | (trials["change"].isna() & moved)
