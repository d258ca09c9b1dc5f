"""A table of raw cells that knows where each row came from, and how to interpret its cells."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from effortful.errors import InputError, choices

#: Ways of writing "no value" in any column.
_BLANK = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>"]
#: Further ways that could also name a condition, so they count only where a number or key belongs.
_ABSENT = ["None", "none", "null", "NULL", "undefined", "[]", "NA"]
#: Marks for "no value" that are also keys.
_MARKS = [".", "-", "--", "–", "—", "?"]
#: Stands for a spreadsheet's formula whose value is not in the file.
UNSAVED = "#UNSAVED!"

_NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
#: Thousands that cannot be mistaken, as in 1,362.5 and 1.362,5 and 1 362,5.
_GROUPED = r"[1-9]\d{0,2}((,\d{3})+\.\d+|(\.\d{3})+,\d+|([ \xa0']\d{3})+[.,]\d+)"
_SPREADSHEET_ERROR = r"#[A-Z/0]+[!?]"


@lru_cache(maxsize=10_000)
def simplified(name: str) -> str:
    """A column's name without case, spaces or punctuation: ``Subj_Idx`` is ``subjidx``."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def first_column(names: Iterable[str], columns: list[str]) -> str | None:
    """The column that has the first of these usual names."""
    return next(filter(None, (find_column(name, columns) for name in names)), None)


def find_column(name: str, columns: list[str]) -> str | None:
    """The column called ``name``, or else the only one that differs just in case or punctuation."""
    if name in columns:
        return name
    alike = [column for column in columns if simplified(column) == simplified(name)]
    return alike[0] if len(alike) == 1 else None


def spelt_twice(labels: Iterable[str]) -> tuple[str, str] | None:
    """Two labels that differ only in case, a final full stop, or how a letter is encoded."""
    spelling: dict[str, str] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if len(label) > 1 and (other := spelling.setdefault(plain, label)) != label:
            return other, label
    return None


def each_value(values: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert each distinct value once, since most columns have few."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    converted = convert(pd.Series(distinct, dtype=values.dtype))
    return pd.Series(converted.array.take(codes), values.index, name=values.name)


def as_text(values: pd.Series) -> pd.Series:
    """Values as text, with whole numbers written without a decimal point."""
    whole = r"^(-?\d+)[.,]0+$"
    return each_value(values, lambda v: v.astype("str").str.replace(whole, r"\1", regex=True))


def parse_numbers(text: pd.Series) -> pd.Series:
    """Floats from text with a decimal point or comma, and NaN wherever it is not a number."""

    def parse(distinct: pd.Series) -> pd.Series:
        distinct = distinct.str.replace("−", "-")
        grouped = distinct.str.fullmatch(_GROUPED)
        if grouped.any():
            plain = distinct[grouped].str.replace(r"[\s,.'](?=\d+\D)", "", regex=True)
            distinct = distinct.mask(grouped, plain)
        numbers = distinct.where(distinct.str.fullmatch(_NUMBER))
        return numbers.str.replace(",", ".").astype("float64")

    return each_value(text, parse)


def _held(distinct: pd.Series) -> pd.Series:
    """Which of a column's distinct values are not ways of writing that there is none."""
    held = distinct.notna() & ~distinct.isin(_ABSENT)
    marks = distinct.isin(_MARKS)
    if marks.any():
        others = distinct[held & ~marks].astype("str")
        are_keys = others.size and others.str.fullmatch(r"\D").all()
        return held if are_keys else held & ~marks
    return held


@dataclass(frozen=True)
class Table:
    """Cells, with blanks as missing values, and each row's ``source`` and ``row`` number there."""

    cells: pd.DataFrame
    origin: pd.DataFrame
    #: The rows of each column where the blank was written ``NA``, which can also be a name.
    written_na: dict[str, pd.Index] = field(default_factory=dict)

    @classmethod
    def clean(cls, cells: pd.DataFrame, origin: pd.DataFrame) -> "Table":
        """Trim text and mark its blanks. Columns of other types stay as they are."""
        cells, written_na = cells.infer_objects(), {}
        for name, dtype in cells.dtypes.items():
            if dtype == "object" or isinstance(dtype, pd.StringDtype):
                text = cells[name].astype("str").str.strip()
                text = as_text(text) if dtype == "object" else text  # as in 1.0 among words
                cells[name] = text.mask(text.isin(_BLANK))
                if (is_na := text == "NA").any():
                    written_na[name] = text.index[is_na]
        table = cls(cells, origin, written_na)
        if len(written_na) == 1:  # NA is one code among others, as it is beside EU and AS
            (name,) = written_na
            if (codes := cells[name].dropna()).size and codes.str.fullmatch("[A-Z]{2}").all():
                cells[name] = table.with_na(name)
        return table

    def with_na(self, column: str) -> pd.Series:
        """A column as text, with ``NA`` wherever that was written."""
        text = as_text(self.cells[column])
        rows = self.written_na.get(column)
        return text if rows is None else text.mask(text.index.isin(rows), "NA")

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def rows(self, mask: pd.Series) -> "Table":
        return (
            self if mask.all() else replace(self, cells=self.cells[mask], origin=self.origin[mask])
        )

    def error(self, problem: str) -> InputError:
        """An error about the table as a whole, named after its first source."""
        return InputError(f"{self.origin['source'].iloc[0]}: {problem}")

    def refuse(self, wrong: pd.Series, column: str, problem: str) -> None:
        """Raise an error that locates the first ``wrong`` cell of a column, if there is one."""
        if wrong.any():
            at = wrong.idxmax()
            source, row = self.origin.loc[at, ["source", "row"]]
            value = self.cells.loc[at, column]
            shown = "an empty cell" if pd.isna(value) else repr(str(value)[:40])
            if shown == repr(UNSAVED):
                shown = "a formula"
                problem = "has no stored value. Open the workbook in a spreadsheet, and save it."
            raise InputError(f"{source}, row {row}, column '{column}': {shown} {problem}")

    def refuse_respellings(self, column: str) -> None:
        text = self.cells[column].astype("str")
        if pair := spelt_twice(text.dropna().unique()):
            self.refuse(text == pair[1], column, f"is also spelt {pair[0]!r}. Use one spelling.")

    def refuse_errors(self, column: str) -> None:
        """A cell that a spreadsheet failed to work out is neither a value nor a blank."""
        if isinstance(self.cells[column].dtype, pd.StringDtype):
            failed = each_value(self.cells[column], lambda v: v.str.fullmatch(_SPREADSHEET_ERROR))
            self.refuse(failed, column, "is not a value, but a spreadsheet's error. Correct it.")

    def require(self, name: str) -> str:
        """The column that the user means by ``name``."""
        column = find_column(name, self.columns)
        if column is None:
            raise self.error(f"there is no column '{name}'. {choices(name, self.columns)}")
        return column

    def first_of(self, names: Iterable[str]) -> str | None:
        return first_column(names, self.columns)

    def present(self, column: str) -> pd.Series:
        """Whether each cell holds a value, in a column of numbers or keys."""
        values = self.cells[column]
        return (
            values.notna() if pd.api.types.is_numeric_dtype(values) else each_value(values, _held)
        )

    def labels(self, column: str) -> pd.Series:
        """A column of keys or codes, in lower case."""
        return each_value(self.cells[column], lambda v: as_text(v).where(_held(v)).str.lower())

    def lenient_numbers(self, column: str) -> pd.Series:
        """A column's numbers, and NaN wherever it holds something else."""
        values = self.cells[column]
        is_numeric = pd.api.types.is_numeric_dtype(values)
        return values.astype("float64") if is_numeric else parse_numbers(values.astype("str"))

    def numbers(self, column: str) -> pd.Series:
        """A column that must hold finite numbers or blanks."""
        numbers = self.lenient_numbers(column)
        if not pd.api.types.is_numeric_dtype(self.cells[column]):
            self.refuse(
                self._ambiguous(column),
                column,
                "could have a decimal mark or a thousands separator. "
                "Save the file with decimal points and without thousands separators.",
            )
        wrong = self.present(column) & ~np.isfinite(numbers)
        self.refuse(wrong, column, "is not a number. Correct it, or remove the row.")
        return numbers

    def typed(self, column: str) -> pd.Series:
        """A column as numbers if all its values are numbers, and otherwise as it is."""
        values = self.cells[column]
        if not isinstance(values.dtype, pd.StringDtype):
            return values
        values = values.mask(values == UNSAVED)
        present = each_value(values, lambda v: _held(v) & ~v.str.fullmatch(_SPREADSHEET_ERROR))
        numbers = parse_numbers(values)
        if not present.any() or numbers[present].isna().any() or self._ambiguous(column).any():
            return values
        whole = present.all() and ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.astype("int64") if whole else numbers

    def _ambiguous(self, column: str) -> pd.Series:
        """Cells like 1,250 or 1.250, where nothing else in the column shows the mark to be decimal.

        A point is in doubt only beside whole numbers in the hundreds, or decimal commas.
        """
        text = self.cells[column].astype("str")
        grouped = each_value(text, lambda distinct: distinct.str.fullmatch(_THOUSANDS))
        if not grouped.any():
            return grouped
        comma, point = (text.str.contains(mark, regex=False) for mark in ",.")
        doubted = grouped & comma & grouped[comma].all()
        if (grouped & point).any() and grouped[point].all():
            others = (c for _, c in self.cells.items() if isinstance(c.dtype, pd.StringDtype))
            if text.str.fullmatch(r"[-+]?\d{3}").any() or any(
                cells.str.fullmatch(r"[-+]?\d+,\d+").mean() > 0.5 for cells in others
            ):
                doubted |= grouped & point
        return doubted
