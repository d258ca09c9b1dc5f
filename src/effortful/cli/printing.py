"""What commands print of their input and results."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from effortful._wording import with_probabilities
from effortful.errors import counted

if TYPE_CHECKING:
    import pandas as pd

    from effortful.fitting.result import Fit
    from effortful.trials.record import Record

_NOT_CONVERGED = 3
_MOST_ROWS = 30


def reading(trials: "pd.DataFrame") -> None:
    from effortful.trials.overview import describe

    typer.echo(describe(trials))


def record(read: "Record", people: int, *, notes: bool = True) -> None:
    used = f"{counted(read.kept, 'trial')} from {counted(people, 'participant')}"
    typer.echo(f"\nRead {counted(read.rows, 'row')}, and used {used}.")
    for reason, count in read.left_out.items():
        typer.echo(f"  Left out {count:,}: {reason}")
    if read.censored:
        typer.echo(f"  Modelled {counted(read.censored, 'trial')} with no response")
    for text in read.notes if notes else ():
        typer.echo(f"Note: {text}")


def misfits(*fits: "Fit") -> None:
    from effortful.fitting.result import MISFIT

    if signs := [sign for fit in fits for sign in fit.misfits]:
        typer.echo("\n  ".join([f"\n{MISFIT}", *signs]))


def table(frame: "pd.DataFrame", digits: int = 3, most: int | None = _MOST_ROWS) -> None:
    number = f"{{:.{digits}g}}".format
    shown = with_probabilities(frame if most is None else frame.head(most))
    typer.echo(f"\n{shown.to_string(index=False, float_format=number, na_rep='')}")
    if len(shown) < len(frame):
        typer.echo(f"These are the first {len(shown)} of {len(frame):,} rows.")


def claims(frame: "pd.DataFrame") -> None:
    typer.echo()
    for row in frame.itertuples():
        outcome = {True: "holds", False: "FAILS"}.get(row.holds, "untested")
        typer.echo(f"{outcome:>8}  {row.claim}")


def report(out: Path, *, converged: bool = True) -> None:
    """Say where the report is, and exit with status 3 if its fit did not converge."""
    typer.echo(f"\nReport: {out / 'report.html'}")
    if not converged:
        raise typer.Exit(_NOT_CONVERGED)
