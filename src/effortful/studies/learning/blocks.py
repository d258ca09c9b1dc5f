"""Splitting two-block data into its parts, and the engagement exclusions."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from effortful._checks import within
from effortful.errors import InputError, counted, listing
from effortful.trials.identity import in_natural_order
from effortful.trials.order import REMEDY, require_unsorted
from effortful.trials.record import Record
from effortful.trials.table import as_text, find_column, parse_numbers

LEAST_PEOPLE = 12
POINTS = ["reward", "penalty"]
_SEQUENCE = ["participant", "block"]
_MOST_STRAYS = 3  # mistyped numbers at one end of a block
_LONG_GAP = 10  # trials, which hardly anyone misses in a row


@dataclass(frozen=True)
class Exclusions:
    """Who and what is left out. The paper's own rules were not available, so these are ours.

    Attributes:
        fastest: Trials with a shorter RT, in seconds, are left out.
        slowest: Trials with a longer RT are left out.
        max_bad_share: People are left out if more than this share of their trials in Block 1, or
            of those in Block 2's window, are too fast, too slow or unanswered.
        min_accuracy: People are left out if their Block 1 accuracy is lower.
        min_trials: People are left out with fewer usable trials in Block 1.
    """

    fastest: float = 0.1
    slowest: float = 30.0
    max_bad_share: float = 0.2
    min_accuracy: float = 0.45
    min_trials: int = 50

    def __post_init__(self) -> None:
        for setting in fields(self):
            within(setting.name, getattr(self, setting.name))
        within("max_bad_share", self.max_bad_share, most=1)
        within("min_accuracy", self.min_accuracy, most=1)


@dataclass(frozen=True)
class Blocks:
    """The trials of the people who remain, numbered from 1 within each block.

    ``first`` also has ``progress``, from 0 to 1 over the block's usual ``length``. ``people`` is
    indexed by participant, with ``coherence`` as text, the ``baseline_rt``, and the ``POINTS`` at
    the start of Block 2, where the data has them.
    """

    first: pd.DataFrame
    second: pd.DataFrame
    people: pd.DataFrame
    #: The ``participant`` and ``reason`` of everyone who was left out.
    excluded: pd.DataFrame
    record: Record
    #: The trials in the median person's Block 1. One person's longer block rescales nobody's.
    length: int


def split(
    trials: pd.DataFrame,
    labels: tuple[str, str, str],
    rules: Exclusions,
    window: int,
) -> Blocks:
    """``labels`` are the values of ``block`` for the baseline task, Block 1 and Block 2."""
    record = Record.of(trials)
    data = trials.filter(["participant", "trial", "rt", "response", "deadline"]).assign(
        block=_blocks(trials, labels)
    )
    if coherence := find_column("coherence", list(trials.columns)):
        data["coherence"] = as_text(trials[coherence])
    if all(points := [find_column(name, list(trials.columns)) for name in POINTS]):
        data[POINTS] = trials[points].to_numpy()
    data = data[record.leave_out("in another block", data["block"].isna())]
    data.attrs = {}
    data = _in_order(data)
    lengths = data[data["block"] == 1].groupby("participant")["trial"].max()

    extreme = (data["rt"] < rules.fastest) | (data["rt"] > rules.slowest)
    reasons = _reasons(data, extreme | data["response"].isna() & (data["block"] > 0), rules, window)
    for reason in reasons.unique():
        theirs = data["participant"].isin(reasons.index[reasons == reason])
        data = data[record.leave_out(f"participants with {reason}", theirs)]
    data = data[record.leave_out(f"faster than {rules.fastest:g} s", data["rt"] < rules.fastest)]
    data = data[record.leave_out(f"slower than {rules.slowest:g} s", data["rt"] > rules.slowest)]
    data = data[
        record.leave_out(
            "no response", data["rt"].notna() & data["response"].isna() & (data["block"] > 0)
        )
    ]
    if (remaining := data["participant"].nunique()) < LEAST_PEOPLE:
        why = listing(f"{count} for {reason}" for reason, count in reasons.value_counts().items())
        raise InputError(
            f"The analysis compares people, so it needs at least {LEAST_PEOPLE}; there "
            f"{'is' if remaining == 1 else 'are'} {remaining}. Left out: {why or 'nobody'}."
        )

    baseline, first, second = (data[data["block"] == i].drop(columns="block") for i in range(3))
    people = _people(first, baseline, record)
    people = people.join(second.filter(["participant", *POINTS]).groupby("participant").first())
    length = _usual(lengths[people.index])
    first = first.assign(progress=(first["trial"] - 1) / (length - 1))
    first, second = (part.drop(columns=people.columns, errors="ignore") for part in (first, second))
    return Blocks(first, second, people, reasons.rename("reason").reset_index(), record, length)


def _blocks(trials: pd.DataFrame, labels: tuple[str, str, str]) -> pd.Series:
    """0, 1 or 2 for the baseline and the two blocks, and NaN for anything else."""
    column = find_column("block", list(trials.columns))
    if column is None:
        raise InputError(
            "No column says which block each trial is in. Name it with --column block=NAME. The "
            f"columns are: {listing(trials.columns, 40)}."
        )
    found = as_text(trials[column])
    blocks = found.str.lower().map({str(label).lower(): i for i, label in enumerate(labels)})
    for number in (1, 2):
        if not (blocks == number).any():
            raise InputError(
                f"No trial has '{labels[number]}' in column '{column}', whose values are "
                f"{listing(found.dropna().unique())}. Name the blocks with --blocks FIRST,SECOND."
            )
    return blocks


def _in_order(data: pd.DataFrame) -> pd.DataFrame:
    """Sort the trials, and number them from 1 in each block.

    Gaps stay, since people learned on those trials too.
    """
    unusable = data.duplicated([*_SEQUENCE, "trial"]) | (data["trial"] % 1 != 0)
    if unusable.any():
        row = data[unusable].iloc[0]
        raise InputError(
            f"Participant {row['participant']} has a blank, fractional or repeated trial number "
            f"({row['trial']:g}) within a block. Remove any repeated session, or number the "
            "trials through each block."
        )
    person, _ = pd.factorize(data["participant"])
    data = data.iloc[np.lexsort((data["trial"], data["block"], person))]
    require_unsorted(data, "rt", _SEQUENCE)
    for number in (1, 2):
        _require_mixed_responses(data[data["block"] == number])
        _refuse_stray_numbers(data[data["block"] == number], number)
    start = data.groupby(_SEQUENCE)["trial"].transform("min")
    return data.assign(trial=(data["trial"] - start + 1).astype("int64"))


def _require_mixed_responses(block: pd.DataFrame) -> None:
    """One person's errors may all come first, but not most people's."""
    responses = block.dropna(subset="response").groupby("participant")["response"]
    switches = responses.agg(lambda own: np.count_nonzero(np.diff(own)))
    rarer = np.minimum(responses.sum(), responses.count() - responses.sum())
    if ((switches == 1) & (rarer > 2)).mean() > 0.5:
        raise InputError(
            f"The rows seem to be sorted by response, so the order of the trials is lost. {REMEDY}"
        )


def _refuse_stray_numbers(block: pd.DataFrame, number: int) -> None:
    """A slip such as 2000 for 200 would stretch or shift the whole of that person's block."""
    numbers = block["trial"].astype("float64").groupby(block["participant"])
    spans, count = numbers.max() - numbers.min(), _usual(numbers.size())
    span = _usual(spans)
    # Where blocks differ in length, a short gap near the end is only a few missed trials.
    least_gap = 2 if (spans == span).mean() > 0.5 else _LONG_GAP
    for person, own in numbers:
        trials = own.to_numpy()
        gaps = np.diff(trials)
        cut_off = np.minimum(np.arange(len(gaps)), np.arange(len(gaps))[::-1]) + 1
        stray = gaps > np.maximum(spans[person] - gaps, count)  # longer than all the rest
        if spans[person] > span:
            stray |= (cut_off <= _MOST_STRAYS) & (gaps > least_gap * span / count)
        if stray.any():
            at = np.where(stray, gaps, 0).argmax()
            raise InputError(
                f"Participant {person}'s trial numbers in Block {number} jump from "
                f"{trials[at]:.0f} to {trials[at + 1]:.0f}, and most people have {count:,} trials. "
                "Correct the number that is mistyped, or remove its row."
            )


def _usual(values: pd.Series) -> int:
    """The median, or the greater of the middle two."""
    return int(values.quantile(0.5, interpolation="higher"))


def _reasons(data: pd.DataFrame, bad: pd.Series, rules: Exclusions, window: int) -> pd.Series:
    """The first rule that each excluded participant breaks."""
    everyone = pd.Index(in_natural_order(data["participant"].unique()), name="participant")
    first, early = data["block"] == 1, (data["block"] == 2) & (data["trial"] <= window)

    def each(values: pd.Series, rows: pd.Series, how: str) -> pd.Series:
        return values[rows].groupby(data["participant"]).agg(how).reindex(everyone).fillna(0)

    bad_share = np.maximum(each(bad, first, "mean"), each(bad, early, "mean"))
    broken = {
        f"fewer than {rules.min_trials} usable trials in Block 1": each(~bad, first, "sum")
        < max(rules.min_trials, 2),
        "no usable trials at the start of Block 2": each(~bad, early, "sum") == 0,
        f"over {rules.max_bad_share:.0%} of trials too fast, too slow or unanswered": bad_share
        > rules.max_bad_share,
        f"Block 1 accuracy below {rules.min_accuracy:.0%}": each(
            data["response"], first & ~bad, "mean"
        )
        < rules.min_accuracy,
    }
    table = pd.DataFrame(broken)
    return table.idxmax(axis=1)[table.any(axis=1)]


def _people(first: pd.DataFrame, baseline: pd.DataFrame, record: Record) -> pd.DataFrame:
    people = pd.DataFrame(
        index=pd.Index(in_natural_order(first["participant"].unique()), name="participant")
    )
    if "coherence" in first:
        groups = first.groupby("participant")["coherence"]
        if (mixed := groups.nunique() != 1).any():
            raise InputError(
                f"Participant {mixed.idxmax()} does not have exactly one coherence in Block 1. It "
                "should give each person's group: name that column with --column coherence=NAME."
            )
        levels = pd.Series(groups.first().unique(), dtype="str")
        levels = levels.iloc[parse_numbers(levels).fillna(np.inf).argsort(kind="stable")]
        people["coherence"] = groups.first().astype(pd.CategoricalDtype(levels, ordered=True))
        if len(levels) > len(people) / 3:
            raise InputError(
                f"There are {len(levels)} coherences among {len(people)} people. The column should "
                "give each person's group: name that one with --column coherence=NAME."
            )
    detection = baseline.groupby("participant")["rt"].median().reindex(people.index)
    if detection.nunique() > 1:
        people["baseline_rt"] = detection.fillna(detection.median())
        if missing := int(detection.isna().sum()):
            record.note(
                f"{counted(missing, 'participant')} had no baseline trials, and got the median."
            )
    return people
