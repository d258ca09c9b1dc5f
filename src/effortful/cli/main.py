"""The ``effortful`` command."""

import gc
import io
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

import effortful
from effortful.cli import (
    complexity,
    complexity_paper,
    experiment,
    fit,
    inference,
    inspect,
    learning,
    planning,
    questions,
    simulation,
)
from effortful.errors import ConvergenceWarning, InputError, MisfitWarning, naming_flags
from effortful.report.formats import saving_figures_as

app = typer.Typer(
    help="Exact, fast models of when mental effort is worth it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(fit.demo)
app.command()(inspect.inspect)
app.command("fit")(fit.FitCommand)
app.command()(learning.policy)
app.command()(complexity.strategy)
app.add_typer(questions.app)
app.add_typer(planning.app)
app.add_typer(experiment.app, name="experiment")


def _group(name: str, description: str, **commands: Callable[..., object]) -> None:
    group = typer.Typer(help=description, no_args_is_help=True, rich_markup_mode=None)
    for command, function in commands.items():
        group.command(command)(function)
    app.add_typer(group, name=name)


_group(
    "simulate",
    "Simulate a study.",
    learning=learning.Simulate,
    inference=inference.simulate,
    design=simulation.Simulate,
)
_group("analyze", "Analyse a study's data.", learning=learning.analyze, inference=inference.analyze)
_group(
    "reproduce",
    "Redraw a paper's figures, and check its claims.",
    learning=learning.reproduce,
    complexity=complexity_paper.reproduce,
)


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    figures: Annotated[
        str,
        typer.Option(
            metavar="pdf|svg|png|none",
            envvar="EFFORTFUL_FIGURES",
            help="How the command that follows saves its figures.",
        ),
    ] = "pdf",
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        typer.echo(f"effortful {effortful.__version__}")
        raise typer.Exit
    context.with_resource(saving_figures_as(figures))


@naming_flags()
def main(arguments: list[str] | None = None) -> None:
    """Run a command. The exit status is 2 for bad input and 3 for a fit that did not converge."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console can show every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            for verdict in (ConvergenceWarning, MisfitWarning):  # commands print these last
                warnings.simplefilter("ignore", verdict)
            app(
                arguments,
                prog_name="effortful",
                obj=sys.argv[1:] if arguments is None else arguments,
            )
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)


def script() -> None:
    """``main`` as a whole process. Importing makes many objects, and few of them are garbage."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()  # or they are all searched once more on the way out
