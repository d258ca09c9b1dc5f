"""A file's cells under its header, whatever the file's format."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from effortful.errors import InputError, counted

#: Whether a row of names is the header. Anything above it is a title.
HeaderTest = Callable[[list[str]], bool]

MAX_BYTES, MAX_CELLS = 10**9, 10**8
HEADER_SEARCH = 50  # rows in which to look for the header


class Header(NamedTuple):
    """A row of names, counted from 0, and whether it passed the test."""

    at: int = 0
    names: tuple[str, ...] = ()
    passed: bool = False


@dataclass(frozen=True, eq=False)
class Sheet:
    """A text file, or one sheet of a workbook. Formats whose columns have types give a frame."""

    path: Path
    header: Header
    cells: NDArray[np.object_] | pd.DataFrame
    #: The sheet's name, if other sheets of its workbook are read too.
    name: str = ""
    #: Whether a last line was dropped, because the file stops in the middle of it.
    cut_off: bool = False

    @classmethod
    def empty(cls, path: Path) -> "Sheet":
        return cls(path, Header(), np.empty((0, 0), object))

    @classmethod
    def of_frame(cls, path: Path, frame: pd.DataFrame, is_header: HeaderTest) -> "Sheet":
        names = [*map(str, frame.columns), *(str(name) for name in frame.index.names if name)]
        return cls(path, Header(-1, tuple(names), is_header(names)), frame)

    @property
    def source(self) -> str:
        return f"{self.path}, sheet '{self.name}'" if self.name else str(self.path)

    @property
    def row_numbers(self) -> NDArray[np.int64]:
        """As a spreadsheet would show them."""
        return np.arange(len(self.cells)) + self.header.at + 2

    @property
    def may_hold_trials(self) -> bool:
        return self.header.passed and len(self.cells) > 0


def find_header(top: Iterable[Sequence[str]], is_header: HeaderTest, fewest: int = 2) -> Header:
    """The first of these rows that has ``fewest`` names and passes the test.

    If none does, the first with the most words is taken, so that a later error can list its names.
    """
    found = Header()
    for at, cells in enumerate(top):
        names = [name.strip() for name in cells]
        while names and not names[-1]:
            names.pop()
        filled = sum(map(bool, names))
        if filled >= fewest and is_header(names):
            return Header(at, tuple(names), True)
        if filled > 1 and _wordiness(names) > _wordiness(found.names):
            found = Header(at, tuple(names), False)
    return found


def _wordiness(names: Sequence[str]) -> tuple[int, int]:
    """The cells that start with a letter, and then those that are filled."""
    return sum(name[:1].isalpha() for name in names), sum(map(bool, names))


def wrong_length(
    path: Path, header: Header, index: int, length: int, cause: str = ""
) -> InputError:
    """The error for the row at ``index`` under the header."""
    return InputError(
        f"{path}, row {header.at + 2 + index} has {counted(length, 'cell')} but the header has "
        f"{len(header.names)}. Look for a cut-off line, a footer or a stray value{cause}."
    )


def as_array(rows: Sequence[Sequence[Any]], width: int) -> NDArray[np.object_]:
    return np.array(rows, dtype=object).reshape(len(rows), width)


def check_size(path: Path, *, unpacked: int = 0, cells: int = 0) -> None:
    if unpacked > MAX_BYTES or cells > MAX_CELLS:
        raise InputError(
            f"{path} holds over {MAX_BYTES / 1e9:g} GB or {MAX_CELLS:,} cells, which is the limit. "
            "Remove the columns that the model does not need."
        )


@contextmanager
def opening(path: Path, kind: str) -> Iterator[None]:
    """A damaged file can make its library raise almost anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} cannot be read as {kind} ({error}). Save it again.") from error
