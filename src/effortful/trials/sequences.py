"""Putting each person's trials in the order that they were met, in unbroken blocks."""

import numpy as np
import pandas as pd

from effortful.errors import InputError, counted
from effortful.trials import names
from effortful.trials.identity import in_natural_order
from effortful.trials.order import REMEDY, require_unsorted
from effortful.trials.record import FILE_ORDER, ROW_ORDER, Record
from effortful.trials.table import as_text, find_column, first_column

_LEAST_TRIALS = 20  # for responses that switch only once to mean that they were sorted
_SHORTEST = 3  # trials, in the median block


def in_sequences(trials: pd.DataFrame, column: str, by_block: bool, record: Record) -> pd.DataFrame:
    """The trials by participant and in order, with each one's block numbered in ``column``.

    A block ends where a column of blocks, sessions or runs changes, where a ``new_block`` flag is
    set, and where the trial numbers start again. Unless ``by_block``, each person has one.
    """
    trials = _numbered(trials.reset_index(drop=True), record)
    _refuse(trials, trials["trial"].isna(), "a trial with no number. Fill it in")
    people = in_natural_order(trials["participant"].unique())
    person = pd.Series(pd.Categorical(trials["participant"], people).codes)
    labels, flag = _block_columns(trials)
    label = _labels(trials, labels, person)
    # Numbers that run through a whole session give the order by themselves.
    through = ~trials.assign(person=person).duplicated(["person", "trial"]).groupby(
        person
    ).transform("any")
    restart = _restarts(trials, [person, label])
    order = np.lexsort([trials["trial"], restart.mask(through, 0), label.mask(through, 0), person])

    keys = [key.iloc[order].reset_index(drop=True) for key in (person, label, restart)]
    trials = trials.iloc[order].reset_index(drop=True)
    new_person, new_label, again = (key.diff() != 0 for key in keys)
    starts = new_person | new_label | again
    if flag:
        starts |= is_set(trials[flag])
    _check(trials.assign(**{column: starts.cumsum()}), column, record)
    if by_block and (more := int(starts.sum()) - len(people)):
        reasons = [f"'{name}'" for name in (*labels, *filter(None, [flag]))]
        reasons += ["trial numbers that start again"] * bool(
            (again & ~new_label & ~new_person).any()
        )
        record.note(
            f"The learner starts afresh in each of {counted(more + len(people), 'block')}, going "
            f"by {' and '.join(reasons)}. To carry on across them, give it the setting restarts=no."
        )
    return trials.assign(**{column: (starts if by_block else new_person).cumsum()})


def is_set(flags: pd.Series) -> pd.Series:
    return as_text(flags).str.lower().isin(["1", "true", "yes"])


def _numbered(trials: pd.DataFrame, record: Record) -> pd.DataFrame:
    """With no trial column, use numbers within blocks, or else make sure that the rows can tell."""
    source = record.columns.get("trial")
    if source not in (ROW_ORDER, FILE_ORDER):
        return trials
    within = first_column(names.TRIAL_IN_BLOCK, list(trials.columns))
    if within and trials[within].dtype.kind in "iuf":
        record.note(f"The learner takes the order of trials from '{within}'.")
        return trials.assign(trial=trials[within])
    if source == FILE_ORDER and not any(_block_columns(trials)):
        raise InputError(
            "A participant has several files, and nothing says how they follow each other. Add a "
            "column of trial numbers, or of sessions: the learner starts afresh in each."
        )
    if any(reason.startswith("not kept") for reason in record.left_out):
        record.note(
            "The learner cannot see the rows that were not kept, and with no trial column their "
            "gaps cannot be found. If they lay inside blocks, keep them, with the response blank."
        )
    return trials


def _block_columns(trials: pd.DataFrame) -> tuple[list[str], str | None]:
    """Those that label sessions and blocks, the wider first, and any flag for a block's start."""
    columns = list(trials.columns)
    found = (first_column(usual, columns) for usual in (names.SESSION, names.BLOCK))
    labels = [name for name in found if name and trials[name].nunique() > 1]
    return labels, find_column("new_block", columns)


def _labels(trials: pd.DataFrame, columns: list[str], person: pd.Series) -> pd.Series:
    """Each block's place in its person's session: by its number, or else by its first row."""
    keys, row = [person], pd.Series(np.arange(len(trials)))
    for name in columns:
        values = trials[name]
        _refuse(trials, values.isna(), f"a trial with no '{name}'. Fill it in")
        numbered = values.dtype.kind in "iuf"
        keys.append(values if numbered else row.groupby([*keys, values]).transform("min"))
    return row.groupby(keys).ngroup()


def _restarts(trials: pd.DataFrame, keys: list[pd.Series]) -> pd.Series:
    """How often the trial numbers have started again under one label."""
    number = trials["trial"]
    fell = (number.groupby(keys).diff() < 0) & (number == number.groupby(keys).transform("min"))
    repeats = number.groupby([*keys, number]).transform("size").groupby(keys).transform("max") > 1
    return (fell & repeats).groupby(keys).cumsum()


def _check(trials: pd.DataFrame, column: str, record: Record) -> None:
    steps = trials.groupby(column)["trial"].diff()
    _refuse(
        trials,
        steps == 0,
        "two trials with the same number in one block. Correct the number, or name the column "
        "that tells the blocks apart with --column block=NAME",
    )
    for within in (["participant"], ["participant", column]):
        require_unsorted(trials, "rt", within)
        if record.columns.get("trial") in (ROW_ORDER, FILE_ORDER):
            for name in filter(
                None, (find_column(n, list(trials)) for n in ("response", "outcome"))
            ):
                _require_mixed(trials, name, within)
    if trials.groupby(column).size().median() < min(
        _SHORTEST, len(trials) / trials["participant"].nunique() / 4
    ):
        raise InputError(
            "Most blocks have only a few trials in a row, so the rows of different blocks seem to "
            f"be mixed. {REMEDY}"
        )
    if steps.median() == 1 and (skipped := int((steps[steps > 1] - 1).sum())):
        record.note(
            f"The numbers skip {counted(skipped, 'trial')}, which the learner cannot see. If they "
            "had outcomes, put their rows back, with the response blank."
        )


def _require_mixed(trials: pd.DataFrame, name: str, within: list[str]) -> None:
    """Refuse a column of two values that changes just once in nearly every sequence."""
    known = trials.dropna(subset=name)
    keys = [known[key] for key in within]
    codes = pd.Series(pd.factorize(known[name])[0], known.index)
    changes = codes.groupby(keys).diff().fillna(0).ne(0).groupby(keys).agg(["sum", "size"])
    if (changes.loc[changes["size"] >= _LEAST_TRIALS, "sum"] == 1).mean() > 0.8:
        raise InputError(
            f"The rows seem to be sorted by {name}, so the order of the trials is lost. {REMEDY}"
        )


def _refuse(trials: pd.DataFrame, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        row = trials.loc[wrong.idxmax()]
        where = "" if pd.isna(row["trial"]) else f" (trial {row['trial']:g})"
        first, _, remedy = problem.partition(". ")
        raise InputError(f"Participant {row['participant']} has {first}{where}. {remedy}.")
