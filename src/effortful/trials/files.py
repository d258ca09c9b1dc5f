"""Finding the files that hold trials, and accounting for those that do not."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import pandas as pd

from effortful._output import is_results
from effortful.errors import InputError, counted, listing
from effortful.trials import formats, names, sheets
from effortful.trials.identity import in_natural_order
from effortful.trials.programs import recognise
from effortful.trials.record import Record
from effortful.trials.sheets import HeaderTest, Sheet
from effortful.trials.table import first_column, simplified

PathLike = str | os.PathLike[str]

_PROSE = re.compile(r"(readme|licen[cs]e)\.txt", re.IGNORECASE)


def read_files(
    paths: Iterable[PathLike], is_header: HeaderTest, record: Record, sheet: str | None = None
) -> list[Sheet]:
    """The sheets of trials in these files, folders and wildcards. The record gets the rest."""
    reader = _Reader(is_header, sheet, record)
    found = [one for path in paths for one in reader.read_path(Path(path).expanduser())]
    if not found:
        raise InputError("No files were given.")
    if sheet and not any(one.path.suffix.lower() in formats.WORKBOOKS for one in found):
        raise InputError(
            f"--sheet chooses among a workbook's sheets, and {found[0].path} has none."
        )
    record.rows += sum(len(one.cells) for one in found)
    used = _without_others(found, record)
    _refuse_copies(used, reader.checksums)
    record.files = {str(one.path): reader.checksums[one.path] for one in used}
    for one in used:
        if one.cut_off:
            record.rows += 1
            record.count("cut-off last lines", 1)
    return used


@dataclass
class _Reader:
    is_header: HeaderTest
    sheet: str | None
    record: Record
    checksums: dict[Path, str] = field(default_factory=dict)
    size: int = 0

    def read_path(self, path: Path) -> list[Sheet]:
        if path.is_dir():
            return self._read_folder(path)
        pattern = str(path)  # which may be absolute, as Path.glob does not allow
        files = [pattern] if path.exists() else in_natural_order(glob.glob(pattern))  # noqa: PTH207
        if not files:
            raise InputError(f"{path} does not exist. Check the path.")
        return self._read([Path(file) for file in files])

    def _read_folder(self, folder: Path) -> list[Sheet]:
        """The first set of files that holds trials, since one table is often saved many ways."""
        files, first = _files_in(folder), None
        if not files:
            suffixes = listing(kind[0] for kind in formats.SUFFIXES)
            raise InputError(f"{folder} holds no data files ({suffixes} and the like).")
        for candidates in _alternatives(folder, _outside_results(folder, files) or files):
            found = self._read(candidates)
            if any(one.may_hold_trials for one in found):
                unread = set(files) - set(candidates)
                self._note_unread(folder, {f for f in unread if not _describes(f, candidates)})
                return found
            first = first or found
        return first or []

    def _note_unread(self, folder: Path, unread: set[Path]) -> None:
        places = Counter((file.suffix.lower(), file.parent == folder) for file in unread)
        for (suffix, at_top), count in sorted(places.items()):
            where = folder if at_top else f"subfolders of {folder}"
            self.record.note(f"Did not read {counted(count, f'{suffix} file')} in {where}.")

    def _read(self, files: list[Path]) -> list[Sheet]:
        try:
            self._check_size(files)
            return [one for file in files for one in self._read_file(file)]
        except OSError as error:
            raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None

    def _check_size(self, files: list[Path]) -> None:
        self.size += sum(file.stat().st_size for file in files)
        if self.size > sheets.MAX_BYTES:
            raise InputError(
                f"The files hold {self.size / 1e9:.1f} GB, and the limit is "
                f"{sheets.MAX_BYTES / 1e9:g} GB. Remove the columns that the model does not need."
            )

    def _read_file(self, file: Path) -> list[Sheet]:
        content = file.read_bytes()
        self.checksums[file] = sha256(content).hexdigest()
        found, others = formats.read(file, content, self.is_header, self.sheet)
        if others:
            self.record.note(f"Did not read these sheets: {listing(others)}.")
        return found


def _files_in(folder: Path) -> list[Path]:
    """Data files at any depth, but for hidden ones."""
    suffixes = {suffix for kind in formats.SUFFIXES for suffix in kind}
    inside = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    visible = (
        str(file)
        for file in inside
        if file.suffix.lower() in suffixes
        and not any(part.startswith((".", "~$")) for part in file.parts)
        and not _PROSE.fullmatch(file.name)
    )
    return [folder / name for name in in_natural_order(visible)]


def _describes(file: Path, data: list[Path]) -> bool:
    """Whether a file is the metadata of a BIDS or Psych-DS dataset."""
    about = "dataset_description.json"
    is_material = file.parent.name == "materials" and file.parent.with_name(about).exists()
    is_sidecar = file.suffix == ".json" and any(one.stem.endswith(file.stem) for one in data)
    return file.name == about or is_material or is_sidecar


def _outside_results(folder: Path, files: list[Path]) -> list[Path]:
    """The files that are not in a subfolder of earlier results."""
    inner = {parent for file in files for parent in file.relative_to(folder).parents[:-1]}
    results = [folder / name for name in inner if is_results(folder / name)]
    return [file for file in files if not any(map(file.is_relative_to, results))]


def _alternatives(folder: Path, files: list[Path]) -> Iterator[list[Path]]:
    """For each format, the folder's own files and then those of its subfolders.

    A file in another format joins them if its name differs from theirs just in its numbers.
    """

    def pattern(file: Path) -> str:
        return re.sub(r"\d+", "0", str(file.with_suffix("")))

    for kind in formats.SUFFIXES:
        for at_top in (True, False):
            own = {f for f in files if f.suffix.lower() in kind and (f.parent == folder) == at_top}
            patterns, stems = set(map(pattern, own)), {file.with_suffix("") for file in own}
            akin = {f for f in files if pattern(f) in patterns and f.with_suffix("") not in stems}
            if own:
                yield [file for file in files if file in own or file in akin]


def _without_others(found: list[Sheet], record: Record) -> list[Sheet]:
    """Leave out empty and aborted files, and tables that are not of trials."""
    likely = [one for one in found if one.may_hold_trials]
    if not likely:
        return [_to_explain(found)]
    trials = [one for one in likely if not _lists_people(one)] or likely
    used, skipped, wanted = list[Sheet](), list[Sheet](), set(trials)
    for one in found:
        (used if one in wanted or _resembles(one, trials[0]) else skipped).append(one)
    if skipped:
        record.count("in files without trials", sum(len(one.cells) for one in skipped))
        record.skipped = [one.source for one in skipped]
        record.note(
            f"Found no trials in {counted(len(skipped), 'file')}: {listing(record.skipped, 5)}."
        )
    return used


def _to_explain(found: list[Sheet]) -> Sheet:
    """With no trials anywhere, the longest table, so that a later error can list its columns."""
    longest = max(found, key=lambda one: (len(one.cells), len(one.header.names)))
    if longest.cut_off and not longest.header.names:
        raise InputError(f"{longest.path} stops partway through. Save it again.")
    if not longest.header.names:
        raise InputError(
            f"{longest.path} has no header row. It needs a row of column names, which in a text "
            "file are separated by commas, tabs, semicolons or spaces."
        )
    if not len(longest.cells):
        raise InputError(f"{longest.path} has a header but no rows.")
    return longest


def _lists_people(sheet: Sheet) -> bool:
    """Whether a table has one row for each of several people, as one of ages or means has."""
    header = list(sheet.header.names)
    column = first_column(names.PARTICIPANT, header)
    if column is None or isinstance(sheet.cells, pd.DataFrame) or simplified(column) == "id":
        return False
    people = [str(name) for name in sheet.cells[:1000, header.index(column)] if name]
    return len(set(people)) == len(people) > 1


def _resembles(sheet: Sheet, trials: Sheet) -> bool:
    """Whether a table that failed the header test may be trials under other column names."""
    header = sheet.header.names
    if not len(sheet.cells) or sheet.header.passed or recognise(header).is_log:
        return False
    if _lists_people(sheet) or is_results(sheet.path.parent):
        return False
    responds = not {*names.KEY, *names.ACCURACY}.isdisjoint(map(simplified, header))
    return responds or len(header) == len(trials.header.names)


def _refuse_copies(used: list[Sheet], checksums: dict[Path, str]) -> None:
    seen: dict[tuple[str, str], Path] = {}
    for one in used:
        content = checksums[one.path], one.name
        if content in seen:
            raise InputError(
                f"{seen[content]} and {one.path} have the same content, so its trials would count "
                "twice. Leave one out."
            )
        seen[content] = one.path
