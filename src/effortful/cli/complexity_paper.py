"""The command that reproduces Tavoni et al. (2022)."""

from typing import Annotated

from typer import Option

from effortful.cli import jobs, options, printing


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
