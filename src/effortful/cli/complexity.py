"""The commands on strategies of inference."""

from typing import Annotated

import typer
from typer import Option

from effortful.cli import jobs, options, printing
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


def reproduce(
    out: options.Out,
    coarse: Annotated[
        bool,
        Option("--coarse", help="Use a grid of 10 x 13 and 24 simulated people, for a quick look."),
    ] = False,
    workers: jobs.Workers = None,
    scheduler: jobs.Scheduler = None,
    keep_jobs: jobs.KeepJobs = None,
    seed: options.Seed = 1,
    overwrite: options.Overwrite = False,
) -> None:
    """Redraw Figs. 2 to 7 of Tavoni et al. (2022), and check its claims."""
    from effortful._output import whole_folder
    from effortful._progress import stage
    from effortful.changepoint import maps
    from effortful.report.complexity.paper import write_reproduction
    from effortful.studies.complexity import analyze, check_claims, simulate

    grid = maps.COARSE if coarse else (maps.VOLATILITIES, maps.NOISES)
    description = "Mapping the strategies"
    output = whole_folder(out, "reproduce complexity", overwrite=overwrite)
    with jobs.running(out, output, workers, scheduler, keep_jobs, description) as (runner, folder):
        mapped = maps.strategy_map(*grid, seed=seed, map=runner.map)
        trials, _ = simulate(12 if coarse else None, seed=seed)
        study = analyze(trials, strategies=(), seed=seed, workers=workers, progress=True)
        with stage("Checking the claims and writing the report", True):
            claims = check_claims(mapped, study)
            write_reproduction(mapped, study, claims, folder)
    printing.claims(claims)
    printing.report(out)
