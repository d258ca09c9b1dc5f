"""Options that several commands share."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from effortful.cli import printing
from effortful.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Files = Annotated[
    list[Path],
    Argument(
        metavar="FILES_OR_FOLDERS", help="Text, JSON, workbook, SPSS or Parquet files, or folders."
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write the results to.")]
OptionalOut = Annotated[
    Path | None, Option(metavar="DIR", help="The folder to write to. [default: a new one here]")
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace this command's earlier results there.")
]
Seed = Annotated[int | None, Option(metavar="N", min=0, help="Makes the results repeatable.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=SOURCE",
        help="The column that holds participant, trial, rt, response, key, answer, timeout or "
        "deadline. Any other NAME renames a column. Repeatable.",
    ),
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE[,VALUE]", help="Keep only rows with these values. Repeatable."),
]
RtUnit = Annotated[str | None, Option(metavar="s|ms", help="The unit of the response times.")]
Upper = Annotated[
    str | None, Option(metavar="VALUE", help="The response at the upper bound, such as right.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet to read from each workbook.")]
Participants = Annotated[
    Path | None,
    Option(metavar="FILE", help="A row for each participant, with groups or scores to join."),
]
Deadline = Annotated[
    str | None,
    Option(
        metavar="SECONDS|COLUMN",
        help="The response deadline, or inf for none. [default: the file's, or the longest RT]",
    ),
]
Method = Annotated[
    str, Option(metavar="nuts|laplace", help="Exact draws, or an approximation in seconds.")
]


def number(description: str) -> Any:
    return Option(metavar="X", help=description)


def seconds_or_column(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def unused_folder(name: str, overwrite: bool) -> Path:
    """``name``, or ``name-2`` and so on if that is taken."""
    names = itertools.chain([name], (f"{name}-{i}" for i in itertools.count(2)))
    return next(path for path in map(Path, names) if overwrite or not path.exists())


def read(
    files: list[Path],
    column: list[str] | None,
    keep: list[str] | None,
    rt_unit: str | None,
    upper: str | None = None,
    sheet: str | None = None,
    *,
    kind: str = "binary",
    participants: Path | None = None,
) -> "pd.DataFrame":
    """Read trials of choices as the options say, and print how they were read."""
    from effortful.trials.choices import read_trials

    return read_with(
        read_trials,
        files,
        column,
        keep,
        rt_unit=rt_unit,
        upper=upper,
        sheet=sheet,
        kind=kind,
        participants=participants,
    )


def read_with(
    reader: Callable[..., "pd.DataFrame"],
    files: list[Path],
    column: list[str] | None,
    keep: list[str] | None,
    **settings: str | Path | None,
) -> "pd.DataFrame":
    from effortful._progress import stage

    with stage("Reading trials", True):
        trials = reader(files, assignments("--column", column), keep=kept_values(keep), **settings)
    printing.reading(trials)
    return trials


def assignments(option: str, items: list[str] | None) -> dict[str, str]:
    """Parse the ``NAME=VALUE`` items of a repeatable option."""
    parsed: dict[str, str] = {}
    for item in items or []:
        name, _, value = (part.strip() for part in item.partition("="))
        if not (name and value):
            raise InputError(f"{option} takes NAME=VALUE; got '{item}'.")
        if name in parsed:
            raise InputError(f"{option} names '{name}' twice. Give it once.")
        parsed[name] = value
    return parsed


def kept_values(items: list[str] | None) -> dict[str, list[str]]:
    return {name: values.split(",") for name, values in assignments("--keep", items).items()}
