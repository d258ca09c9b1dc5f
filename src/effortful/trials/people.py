"""A table with a row for each participant, such as their scores and groups, joined to trials."""

from collections.abc import Iterable

import pandas as pd

from effortful.errors import InputError, counted, listing
from effortful.trials import names
from effortful.trials.identity import in_natural_order
from effortful.trials.record import Record
from effortful.trials.source import Loaded, Source
from effortful.trials.table import as_text, find_column, simplified


def read_people(source: Source, participants: Iterable[str], record: Record) -> pd.DataFrame:
    """A row for each of these participants, which is blank if the source has none for them.

    Names match whatever their letter case, and numbers whatever their leading zeros.
    """
    usual = (*names.PARTICIPANT, simplified(record.columns.get("participant", "")))
    loaded = Loaded.read(source, lambda header: not set(usual).isdisjoint(map(simplified, header)))
    table, *others = loaded.tables
    if others:
        raise InputError(f"The files in {source} have different columns. Give one file.")
    table = table.rows(table.cells.notna().any(axis=1))
    if (who := table.first_of(usual)) is None:
        raise table.error(
            "no column names the participant. Call it 'participant'. The columns are: "
            f"{listing(table.columns, 40)}."
        )
    table.refuse(table.with_na(who).isna(), who, "names no participant. Fill it in.")
    wanted = pd.Series(in_natural_order(set(participants)), dtype="str")
    plain = _plain if _plain(wanted).is_unique else as_text
    keys = plain(table.with_na(who))
    people = pd.DataFrame({name: table.typed(name) for name in table.columns if name != who})
    repeated = people.assign(**{who: keys}).duplicated()
    table.refuse(keys.duplicated() & ~repeated, who, "has a second, different row. Keep one.")

    found = plain(wanted).isin(keys)
    if not found.any():
        raise table.error(
            f"none of its participants ({listing(table.cells[who], 4)}) is among those of the "
            f"trials ({listing(wanted, 4)}). Name them alike in both."
        )
    if not found.all():
        record.note(f"The participants' file has no row for {listing(wanted[~found])}.")
    if unused := int((~keys[~repeated].isin(plain(wanted))).sum()):
        record.note(f"The participants' file has {counted(unused, 'row')} with no trials.")
    record.files |= loaded.record.files
    return people[~repeated].set_axis(keys[~repeated]).reindex(plain(wanted)).set_axis(wanted)


def with_people(trials: pd.DataFrame, source: Source, record: Record) -> pd.DataFrame:
    """The trials with each participant's own columns. One that both have must agree."""
    people = read_people(source, trials["participant"].unique(), record)
    each = people.reindex(trials["participant"]).set_axis(trials.index)
    for name, values in each.items():
        if (column := find_column(name, list(trials.columns))) is None:
            trials[name] = values
            continue
        differs = (
            values.notna() & trials[column].notna() & (_plain(values) != _plain(trials[column]))
        )
        if differs.any():
            at = differs.idxmax()
            raise InputError(
                f"'{name}' is '{values[at]}' in the participants' file, but '{trials[column][at]}' "
                f"in the trials of participant {trials['participant'][at]}. Correct or rename one."
            )
        trials[column] = trials[column].fillna(values)
    return trials


def _plain(values: pd.Series) -> pd.Series:
    return as_text(values).str.casefold().str.replace(r"^0+(?=\d+$)", "", regex=True)
