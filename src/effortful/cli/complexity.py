"""The commands on strategies of inference."""

from typing import Annotated

import typer
from typer import Option

from effortful.cli import options, printing
from effortful.errors import InputError


def strategy(
    volatility: Annotated[float, Option(metavar="H", help="The chance of a change at each step.")],
    noise: Annotated[
        float | None, Option(metavar="R", help="The noise's SD over the sources' SD.")
    ] = None,
    reliability: Annotated[
        float | None,
        Option(metavar="P", help="For 0/1 outcomes: the chance that a bead matches its jar."),
    ] = None,
    problem: Annotated[
        str, Option(metavar="estimation|prediction", help="Infer the present source, or the next.")
    ] = "estimation",
    tolerance: Annotated[float, options.number("How far short of ideal is good enough.")] = 0.1,
    measure: Annotated[
        str, Option(metavar="inaccuracy|loss", help="Relative to the ideal error, or absolute.")
    ] = "inaccuracy",
    baselines: Annotated[
        bool, Option("--baselines", help="Add Wilson's mixture, Kalman and reduced Bayes.")
    ] = False,
    units: Annotated[int, Option(metavar="N", help="Units in each mixture.")] = 2,
    steps: Annotated[int, Option(metavar="N", help="Simulated steps for scoring.")] = 400_000,
    seed: options.Seed = 1,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Say which strategy of inference is worth its cost in one world."""
    from effortful._output import whole_folder
    from effortful._progress import stage
    from effortful.changepoint import BASELINES, BinaryEnvironment, Environment, World, compare
    from effortful.report.complexity.strategies import answer, shown, write_strategies

    world: World
    if noise is not None and reliability is None:
        world = Environment(volatility, noise)
    elif reliability is not None and noise is None:
        world = BinaryEnvironment(volatility, reliability)
    else:
        raise InputError(
            "Give either --noise, for numeric outcomes, or --reliability, for outcomes of 0 or 1."
        )
    out = out or options.unused_folder("effortful-strategy", overwrite)
    with (
        whole_folder(out, "strategy", overwrite=overwrite) as folder,
        stage("Comparing the strategies", True),
    ):
        table = compare(
            world, problem, extra=BASELINES * baselines, units=units, steps=steps, seed=seed
        )
        sentences = answer(table, tolerance, measure)
        write_strategies(folder, table, world, problem, tolerance, measure)
    printing.table(
        shown(table)[["strategy", "error", "error_se", measure, "complexity", "parameters"]],
        digits=4,
    )
    typer.echo("\n" + " ".join(sentences))
    printing.report(out)
