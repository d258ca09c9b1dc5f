"""Reading trials of choices and their response times."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from effortful.errors import InputError, listing
from effortful.trials.copies import refuse_copied_trials
from effortful.trials.identity import in_natural_order
from effortful.trials.keeping import Keep
from effortful.trials.people import with_people
from effortful.trials.record import FILE_ORDER, ROW_ORDER, Record
from effortful.trials.request import Request
from effortful.trials.roles import ROLES, TIDY, Roles, is_header
from effortful.trials.source import Loaded, Source, by_role, free_name
from effortful.trials.table import as_text
from effortful.trials.tidying import Tidier


def read_trials(
    source: Source,
    columns: Mapping[str, str] | None = None,
    *,
    kind: str = "binary",
    keep: Mapping[str, object] | None = None,
    rt_unit: str | None = None,
    upper: str | None = None,
    sheet: str | None = None,
    participants: Source | None = None,
) -> pd.DataFrame:
    """Read trials from text, JSON, workbook, SPSS or Parquet files, folders, or a data frame.

    Args:
        source: A path, several paths, or a data frame.
        columns: Source columns by role, where the usual names do not apply. The roles are
            ``participant``, ``trial``, ``rt``, ``response``, ``key``, ``answer``, ``timeout`` and
            ``deadline``. Any other entry gives a column a new name.
        kind: What a response is. ``"binary"`` is 1 or 0. ``"options"`` is the chosen option as
            text, beside the ``answer`` if there is one. ``"untimed options"`` and ``"number"``
            need no RT, and there a timeout is a trial with no response. ``"time"`` needs only
            the RT, and every response is 1.
        keep: Keep only the rows where each column has this value, or one of these values.
            Practice is left out unless this names it, as ``{"practice": ["yes", "no"]}`` does.
        rt_unit: ``"s"`` or ``"ms"``. Milliseconds must be stated, unless the format fixes them.
        upper: The response that counts as the upper bound, such as ``"right"``.
        sheet: The sheet to read from each workbook.
        participants: A file or data frame with a row for each participant, such as their group
            and scores. Its columns are joined to their trials.

    Returns:
        A row for each trial, in the files' order: ``participant`` (text), ``trial``, ``rt``
        (seconds), ``response`` (1 upper, 0 lower), ``timeout``, ``deadline`` (seconds) if the
        source has one, then the source's other columns. A timeout has no ``rt`` or ``response``.
        ``attrs["effortful"]`` counts what was read and left out.

    Raises:
        InputError: With the file, row and column at fault.
    """
    source, participants = _listed(source), None if participants is None else _listed(participants)
    mapping, renames = by_role(columns, ROLES)
    wanted = Keep.of(keep, mapping.get("participant"))
    request = Request(kind, mapping, wanted, rt_unit, None if upper is None else str(upper))
    loaded = Loaded.read(source, lambda header: is_header(header, request), sheet)
    loaded = loaded.with_columns(mapping, renames)

    tidiers = [Tidier(table, loaded, request) for table in loaded.tables]
    wanted.check((tidier.table, tidier.who) for tidier in tidiers)
    parts = {tidier: part for tidier in tidiers if (part := tidier.tidy()) is not None}
    _refuse_disagreement(list(parts), request)
    table = loaded.stacked(list(parts.values()), TIDY if kind == "binary" else [*TIDY, "answer"])
    refuse_copied_trials(table)
    if loaded.record.columns.get("trial") == ROW_ORDER and len(loaded.record.files) > 1:
        files = table.origin["source"].groupby(table.cells["participant"]).nunique()
        loaded.record.columns["trial"] = FILE_ORDER if files.max() > 1 else ROW_ORDER
    trials, named_by = _numbered(table.cells), tidiers[0].roles.participant
    if named_by and tidiers[0].roles.program.is_log and not ("participant" in mapping or keep):
        loaded.refuse_one_name_for_all(trials["participant"], named_by)
    if upper is not None and not (trials["response"] == 1).any():
        raise InputError(f"No response is '{upper}', which --upper names.")
    if participants is not None:
        trials = with_people(trials, participants, loaded.record)
    given: dict[str, Any] = {"columns": mapping | renames, "keep": wanted.wanted}
    given |= {"rt_unit": rt_unit, "upper": request.upper, "sheet": sheet}
    _note_reading(loaded.record, source, participants, kind, given)
    return _completed(loaded.record, request, tidiers, trials).attach(trials)


def _refuse_disagreement(tidiers: list[Tidier], request: Request) -> None:
    """Files must not give accuracy as one person's response, and a side as another's."""
    by_meaning = {}
    for tidier in [] if request.names_response else tidiers:
        roles, file = tidier.roles, tidier.table.origin["source"].iloc[0]
        column = (roles.score or roles.key) if request.wants_code else (roles.key or roles.score)
        is_accuracy = roles.score_is_accuracy if column == roles.score else request.wants_code
        by_meaning[is_accuracy] = f"'{column}' in {file}"
    if len(by_meaning) > 1:
        raise InputError(
            f"The files disagree: {by_meaning[True]} gives accuracy, but {by_meaning[False]} may "
            "give the side that was chosen. If they mean the same, give them the same name."
        )


def _note_reading(
    record: Record, source: Source, people: Source | None, kind: str, options: dict[str, Any]
) -> None:
    given = {name: value for name, value in options.items() if value}
    given |= {} if people is None else {"participants": _paths(people)}
    if given or not isinstance(source, pd.DataFrame):
        record.readings.append({"source": _paths(source), **given, "kind": kind})


def _listed(source: Source) -> pd.DataFrame | list[str]:
    """Paths may come from a generator, which gives them only once."""
    if isinstance(source, pd.DataFrame):
        return source
    paths = [source] if isinstance(source, str | os.PathLike) else source
    return [os.fspath(path) for path in paths]


def _paths(source: Source) -> str | list[str] | None:
    paths = _listed(source)
    return None if isinstance(paths, pd.DataFrame) else paths[0] if len(paths) == 1 else paths


def _bounds(record: Record, request: Request, roles: Roles, trials: pd.DataFrame) -> list[str]:
    """The names of the lower and the upper response. A table that is read again keeps its own."""
    if request.kind != "binary":
        return []
    if request.upper is not None:
        key = free_name(roles.key or str(roles.score), TIDY)
        lower = as_text(trials.loc[trials["response"] == 0, key]).unique() if key in trials else []
        return [lower[0] if len(lower) == 1 else f"not {request.upper}", request.upper]
    if record.kind == "binary" and not request.names_response:
        return record.bounds
    return ["error", "correct"] if roles.score_is_accuracy or roles.score is None else []


def _completed(
    record: Record, request: Request, tidiers: list[Tidier], trials: pd.DataFrame
) -> Record:
    expected = {name for tidier in tidiers for name in tidier.expected}
    if lost := expected - set(trials["participant"].unique()):
        record.note(f"Found no trials for {listing(in_natural_order(lost))}.")
    if not record.kind:
        record.timeouts_logged = dict(sum((t.timeouts_logged for t in tidiers), Counter[str]()))
        record.programs = sorted({tidier.roles.program.name for tidier in tidiers} - {""})
    record.bounds = _bounds(record, request, tidiers[0].roles, trials)
    record.timeouts = int(trials["timeout"].sum())
    record.kind, record.stated_unit = request.kind, request.rt_unit or record.stated_unit
    return record


def _numbered(trials: pd.DataFrame) -> pd.DataFrame:
    if trials["trial"].isna().all():
        trials["trial"] = trials.groupby("participant").cumcount() + 1
    elif (trials["trial"] % 1 == 0).all():
        trials["trial"] = trials["trial"].astype("int64")
    return trials
