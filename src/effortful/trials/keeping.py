"""Which rows the user wants: those that ``keep`` names, and no practice unless it names that."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from effortful.errors import InputError, choices
from effortful.trials import coding, names
from effortful.trials.identity import in_natural_order
from effortful.trials.programs import Program, components
from effortful.trials.table import Table, as_text, each_value, parse_numbers, simplified

_PRACTICE = re.compile(r"practi[cs]e(?!d)|(?<![a-z])pract?(?![a-z])|warm[\W_]?up")
_NOT_PRACTICE = re.compile(r"(?<![a-z])(no|non|not|post|after)[\W_]*prac")
_LONGEST_LABEL = 50  # longer text is an instruction, which may just mention practice


def says_practice(label: str) -> bool:
    """Whether a name such as ``PracList`` or ``practice_loop`` marks practice."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower()
    return (
        len(label) <= _LONGEST_LABEL
        and bool(_PRACTICE.search(words))
        and not _NOT_PRACTICE.search(words)
    )


def practice_rows(table: Table, program: Program, own: Collection[str] = ()) -> pd.Series:
    """Rows that a flag, a label or the name of their loop marks as practice.

    So does the name of a component, on rows that leave the trials' ``own`` columns blank.
    """
    marked = pd.Series(False, table.cells.index)
    for column, name in components((*program.rt, *program.accuracy), table.columns).items():
        if own and says_practice(name):
            marked |= table.present(column)
    for column in own:
        marked &= ~table.present(column)
    for column, name in components(program.loops, table.columns).items():
        if says_practice(name):
            marked |= table.present(column)
    for column, values in table.cells.items():
        if simplified(column) in names.PRACTICE and coding.is_flag(table, column):
            marked |= coding.from_flags(table, column) == 1
        elif re.search(names.PHASE + "|^practice$", simplified(column)) and _is_text(values):
            marked |= values.isin(
                [label for label in values.dropna().unique() if says_practice(label)]
            )
    return marked


def _is_text(values: pd.Series) -> bool:
    return bool(pd.api.types.is_string_dtype(values.dtype) or pd.api.types.is_string_dtype(values))


@dataclass(frozen=True)
class Keep:
    """The wanted values of each column, as text."""

    wanted: dict[str, list[str]]
    #: The column that the user says holds the participants.
    people: str | None = None

    @classmethod
    def of(cls, keep: Mapping[str, object] | None, people: str | None) -> "Keep":
        def texts(wanted: object) -> list[str]:
            several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
            values = pd.Series(list(wanted) if several else [wanted], dtype="object")  # type: ignore[call-overload]
            return [value.strip() for value in as_text(values.map(str))]

        return cls({str(name): texts(wanted) for name, wanted in (keep or {}).items()}, people)

    @property
    def asks_for_practice(self) -> bool:
        return any(
            says_practice(word) for n, values in self.wanted.items() for word in (n, *values)
        )

    def check(self, tables: Iterable[tuple[Table, pd.Series]]) -> None:
        """Refuse a value that no row has, given each table and whose its rows are."""
        named = [_with_people(table, who) for table, who in tables] if self.wanted else []
        for name, values in self.wanted.items():
            held = pd.concat(
                [table.with_na(table.require(name)).drop_duplicates() for table in named]
            )
            for value in values:
                if not self._matches(held, name, [value]).any():
                    known = choices(value, in_natural_order(held.dropna().unique()))
                    raise InputError(
                        f"No row has '{value}' for {name}, which --keep names. {known}"
                    )

    def unwanted(self, table: Table, who: pd.Series) -> Iterator[tuple[str, pd.Series]]:
        """For each column, a reason, and the rows that it is the first to reject."""
        remaining = pd.Series(True, table.cells.index)
        for name, values in self.wanted.items():
            named = _with_people(table, who)
            kept = self._matches(named.with_na(named.require(name)), name, values)
            yield f"not kept, since {name} is not {' or '.join(values)}", remaining & ~kept
            remaining = remaining & kept

    def _matches(self, cells: pd.Series, name: str, values: list[str]) -> pd.Series:
        """Whatever the case. Numbers match in any format, unless they are IDs: 007 is not 7."""
        wanted = pd.Series(values, dtype="str")
        same = each_value(cells, lambda distinct: distinct.str.lower().isin(wanted.str.lower()))
        ids = (*names.PARTICIPANT, simplified(self.people or ""))
        if simplified(name) in ids or simplified(name).endswith("id"):
            return same
        numbers = parse_numbers(wanted)
        return same | parse_numbers(cells).isin(numbers[numbers.abs() < 1e15])


def _with_people(table: Table, who: pd.Series) -> Table:
    return replace(table, cells=table.cells.assign(participant=who[table.cells.index]))
