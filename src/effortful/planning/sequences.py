"""An existing study's trials for a learner, with their order, blocks and unscored trials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from effortful._jit import Integers
from effortful.errors import InputError
from effortful.fitting.regression.history import SOURCE, TRIAL, block_starts, input_column
from effortful.fitting.regression.model import Model
from effortful.learners.learning_model import BEHAVIOUR, BLOCK
from effortful.planning.designs import evenly, own_levels, predictor_columns
from effortful.planning.logs import as_logged
from effortful.trials import names
from effortful.trials.record import Record
from effortful.trials.sequences import in_sequences
from effortful.trials.table import as_text, find_column, first_column, simplified

#: Whether a trial is simulated and fitted. The learner meets the others too.
SCORED = "(scored)"

#: A real person's, which must not pass into a simulated file.
_BEHAVIOUR = (
    *(*names.RT, *names.KEY, *names.ACCURACY, "prediction", "estimate"),
    *(*names.TIMEOUT, *names.MISSED, *names.RESPONDED),
)


@dataclass(frozen=True)
class Sequences:
    """Fewer trials end every block early, in proportion. More trials go through the blocks again.

    No trial is skipped or moved, since that would change what is learnt. People's numbers of
    trials keep their ratios.
    """

    #: In order, with people numbered from 0, ``BLOCK``, ``SCORED``, ``rt`` and ``response``.
    trials: pd.DataFrame
    #: The settings of a learner that were found from the same trials.
    known: dict[str, Any]

    @classmethod
    def of_file(cls, rows: pd.DataFrame) -> "Sequences":
        """Any responses in it are dropped. A column ``scored`` can say which trials count."""
        rows = rows.drop(columns=[name for name in rows if simplified(name) in _BEHAVIOUR])
        rows = rows.assign(participant=rows.get("participant", "1"), rt=np.nan, response=np.nan)
        numbers = first_column(names.TRIAL, list(rows))
        if numbers and rows[numbers].dtype.kind not in "iuf":
            raise InputError(f"The design's '{numbers}' must number its trials. Correct it.")
        rows["trial"] = rows[numbers] if numbers else rows.groupby("participant").cumcount() + 1
        flag = find_column("scored", list(rows))
        rows[SCORED] = _flags(rows.pop(flag)) if flag else True
        return cls._numbered(in_sequences(rows, BLOCK, True, Record()), {})

    @classmethod
    def of_pilot(cls, model: Model) -> "Sequences":
        if not model.learner:
            raise InputError(
                "The pilot has no learner, so it kept neither its outcomes nor its blocks. Give "
                "its trials as a design file, or state a world."
            )
        history, taken = model.history, model.learner.columns(model.response_model)
        inputs = pd.DataFrame({name: history[input_column(name)] for name in taken}, history.index)
        rows = history.drop(columns=[TRIAL, *map(input_column, taken)]).assign(
            trial=history[TRIAL],
            **as_logged(model.specification, inputs, history[BLOCK]),
            **{SCORED: history.index.isin(model.steps)},
        )
        if "source" not in rows:
            rows = rows.rename(columns={SOURCE: "source"})
        if "block" not in rows:
            rows["block"] = rows.groupby("participant")[BLOCK].rank("dense").astype("int64")
        if model.response_model.kind == "go":
            rows["response"] = rows["response"].where(rows["rt"].notna())
        return cls._numbered(rows, dict(model.learner.recipe[1]) if model.learner.recipe else {})

    @classmethod
    def _numbered(cls, rows: pd.DataFrame, known: dict[str, Any]) -> "Sequences":
        rows = rows.assign(participant=pd.factorize(rows["participant"])[0])
        return cls(rows.reset_index(drop=True), known)

    @property
    def size(self) -> tuple[int, int]:
        """The number of people, and the median number of trials each."""
        counts = np.bincount(self.trials["participant"])
        return len(counts), int(np.median(counts))

    @property
    def described(self) -> dict[str, Any]:
        blocks = self.trials.groupby("participant")[BLOCK].nunique().median()
        return {
            "design": f"{self.size[0]:,} people × {self.size[1]:,} trials, in their own order",
            "blocks": int(blocks),
            "unscored trials in the design": int((~self.trials[SCORED]).sum()),
        }

    @property
    def reference(self) -> pd.DataFrame:
        return self.trials.assign(participant=(self.trials["participant"] + 1).astype("str"))

    def including(self, predictors: list[str]) -> "Sequences":
        """A trial that lacks a predictor is not scored. People are put in order of their own."""
        wanted = [name for name in predictors if name not in ("participant", "progress")]
        values = predictor_columns(self.trials, wanted)
        trials = self.trials.assign(**{SCORED: self.trials[SCORED] & values.notna().all(axis=1)})
        by_person = values.groupby(trials["participant"])
        between = [name for name in values if by_person[name].nunique().max() == 1]
        keys = by_person[between].transform("first").assign(participant=trials["participant"])
        order = keys.sort_values([*between, "participant"], kind="stable").index
        return replace(self, trials=self._numbered(trials.loc[order], {}).trials)

    def rows(self, people: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        person, turn, picks = zip(*self._blocks(people, trials), strict=True)
        lengths = list(map(len, picks))
        rows = self.trials.iloc[np.concatenate(picks)].reset_index(drop=True)
        rows["participant"] = np.repeat(person, lengths).astype("str")
        rows[BLOCK] = np.arange(len(picks)).repeat(lengths)
        if max(turn) > 1 and "session" not in rows:
            rows["session"] = np.repeat(turn, lengths)
        if "progress" not in rows:
            last = np.repeat(lengths, lengths) - 1
            rows["progress"] = rows.groupby(BLOCK).cumcount() / last.clip(min=1)
        if not rows.groupby("participant")[SCORED].any().all():
            raise InputError(f"With {trials:,} trials, someone in the design has none to score.")
        rows.loc[rows[SCORED], list(BEHAVIOUR)] = np.nan
        return own_levels(rows, self.trials)

    def _blocks(self, people: int, trials: int) -> Iterator[tuple[int, int, Integers]]:
        """Each block's person, their turn through the blocks, and its rows."""
        starts = block_starts(self.trials)
        lengths = np.diff(starts, append=len(self.trials))
        owners, (count, usual) = self.trials["participant"].to_numpy()[starts], self.size
        for person, source in enumerate(evenly(count, people), 1):
            own = slice(*np.searchsorted(owners, [source, source + 1]))
            total = max(round(lengths[own].sum() * trials / usual), 1)
            for turn, shares in _shares(lengths[own], total):
                for start, length in zip(starts[own][shares > 0], shares[shares > 0], strict=True):
                    yield person, turn, np.arange(start, start + length)


def _shares(lengths: Integers, total: int) -> Iterator[tuple[int, Integers]]:
    """Each turn through some blocks, and their lengths in it, which add up to ``total``."""
    for turn, done in enumerate(range(0, total, lengths.sum()), 1):
        ends = lengths.cumsum() * min(total - done, lengths.sum()) // lengths.sum()
        yield turn, np.diff(ends, prepend=0)


def _flags(values: pd.Series) -> pd.Series:
    meanings = dict.fromkeys(["1", "true", "yes"], True) | dict.fromkeys(
        ["0", "false", "no"], False
    )
    flags = as_text(values).str.lower().map(meanings)
    if flags.isna().any():
        row = flags.isna().idxmax()
        raise InputError(f"'{values[row]}' for scored in row {row + 1} is neither yes nor no.")
    return flags.astype("bool")
