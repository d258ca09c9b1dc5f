"""The command that reproduces Tavoni et al. (2022)."""

from pathlib import Path
from typing import Annotated

from typer import Option

from effortful.cli import jobs, options, printing


def reproduce(
    out: options.Out,
    coarse: Annotated[
        bool,
        Option("--coarse", help="Use a grid of 10 x 13 and 24 simulated people, for a quick look."),
    ] = False,
    beads: Annotated[
        Path | None,
        Option(metavar="FILE", help="The authors' beads data, to analyse and test the claims on."),
    ] = None,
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
    from effortful.studies.complexity.beads import read_beads

    grid = maps.COARSE if coarse else (maps.VOLATILITIES, maps.NOISES)
    description = "Mapping the strategies"
    predictions = read_beads(beads) if beads else None  # so that a fault stops it at once
    inputs = [beads] if beads else []
    output = whole_folder(out, "reproduce complexity", overwrite=overwrite, inputs=inputs)
    with jobs.running(out, output, workers, scheduler, keep_jobs, description) as (runner, folder):
        mapped = maps.strategy_map(*grid, seed=seed, map=runner.map)
        trials, _ = simulate(12 if coarse else None, seed=seed)
        study = analyze(trials, strategies=(), seed=seed, workers=workers, progress=True)
        people = None
        if predictions is not None:
            people = analyze(predictions, seed=seed, workers=workers, progress=True)
        with stage("Checking the claims and writing the report", True):
            claims = check_claims(mapped, study, people)
            write_reproduction(mapped, study, claims, folder, people)
    printing.claims(claims)
    printing.report(out)
