"""The commands that work on saved fits."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from effortful.cli import options, printing

if TYPE_CHECKING:
    from effortful.fitting.result import Fit

app = typer.Typer(rich_markup_mode=None)

SavedFit = Annotated[Path, Argument(metavar="FIT", help="A fit's folder, or its posterior.nc.")]


def _values(description: str) -> object:
    return Option(metavar="PREDICTOR=VALUE", help=f"{description} Repeatable.")


@app.command()
def check(
    fit: SavedFit,
    out: options.OptionalOut = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Split by a predictor, or another column. Repeatable."),
    ] = None,
    participant: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Show this person. Repeatable. [default: the worst fitted]"),
    ] = None,
    replicates: Annotated[
        int | None, Option(metavar="N", help="Data sets to simulate. [default: 200]")
    ] = None,
    seed: options.Seed = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Set a fit's data beside data simulated from its posterior and its priors."""
    from effortful._output import whole_folder
    from effortful._progress import stage
    from effortful.report.fits.check import question, write_check
    from effortful.report.fits.predictions import headline

    out = out or options.unused_folder("effortful-check", overwrite)
    with whole_folder(out, "check", overwrite=overwrite, inputs=[fit]) as folder:
        loaded = load_fit(fit)
        with stage("Simulating from the posterior and the priors", True):
            posterior, prior = (
                loaded.check(by, prior=p, replicates=replicates, seed=seed) for p in (False, True)
            )
        with stage("Writing the report", True):
            write_check(loaded, str(fit), posterior, prior, folder, participant or ())
    typer.echo(f"\n{question(loaded, str(fit), posterior)}")
    printing.table(headline(posterior))
    typer.echo(f"\n{posterior.verdict}")
    printing.report(out)


@app.command()
def compare(
    fits: Annotated[list[Path], Argument(metavar="FITS", help="Fits of the same trials.")],
    out: options.OptionalOut = None,
    by: Annotated[
        str | None,
        Option(
            metavar="trial|participant",
            help="What to leave out. [default: participant for learners, and for models that "
            "differ between people]",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank fits by how well they predict trials or people that are left out (PSIS-LOO)."""
    from effortful._output import whole_folder
    from effortful.fitting import comparison
    from effortful.report.fits.comparison import question, write_comparison

    out = out or options.unused_folder("effortful-comparison", overwrite)
    with whole_folder(out, "compare", overwrite=overwrite, inputs=fits) as folder:
        result = comparison.compare(fits, by, progress=True)
        write_comparison(result, folder)
    typer.echo(f"\n{question(result)}\n\n{result}")
    printing.report(out, converged=(result.table["status"] != "not converged").all())


@app.command()
def contrast(
    fit: SavedFit,
    condition: Annotated[list[str] | None, _values("One condition. [default: all]")] = None,
    baseline: Annotated[list[str] | None, _values("The condition to subtract.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write contrasts.csv here.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Give differences between conditions, in natural units."""
    from effortful._output import whole_folder, write_csv
    from effortful.errors import InputError
    from effortful.fitting.results.contrasts import WHICH_CONTRASTS
    from effortful.report.fits.fit import readable_contrasts

    loaded = load_fit(fit)
    table = loaded.contrasts(
        options.assignments("--condition", condition) or None,
        options.assignments("--baseline", baseline) or None,
    )
    if table.empty:
        raise InputError("The model has no conditions to contrast. Add a predictor to a formula.")
    if out:
        with whole_folder(out, "contrast", overwrite=overwrite, inputs=[fit]) as folder:
            write_csv(table, folder / "contrasts.csv")
    typer.echo(
        f"Each condition of {fit} minus its baseline, for the median participant, with its 95% "
        f"interval and the chance that it is positive. {'' if condition else WHICH_CONTRASTS}"
    )
    printing.table(readable_contrasts(loaded, table), most=None)


@app.command()
def predict(
    fit: SavedFit,
    out: options.Out,
    trials: Annotated[
        Path | None,
        Argument(metavar="[FILE]", help="A CSV file of predictors. [default: the fitted trials]"),
    ] = None,
    draws: Annotated[int, Option(metavar="N", help="Times to simulate each trial.")] = 100,
    seed: options.Seed = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate new trials from a fit, for its own participants or new ones."""
    from effortful._output import whole_folder, write_csv
    from effortful._progress import stage

    with (
        whole_folder(out, "predict", overwrite=overwrite, inputs=[fit, trials]) as folder,
        stage("Simulating", True),
    ):
        loaded = load_fit(fit)
        simulated = loaded.predict(trials, draws=draws, seed=seed)
        write_csv(simulated, folder / "predictions.csv")
    typer.echo(f"Simulated {len(simulated):,} trials: {out / 'predictions.csv'}")
    for name, grouping in loaded.model.groupings.items():
        if grouping.effects and name in simulated:
            levels = simulated[name].drop_duplicates()
            new = int((~levels.isin(grouping.levels)).sum())
            typer.echo(f"  By {name}: {len(levels) - new:,} that were fitted, and {new:,} new.")
        elif grouping.effects:
            typer.echo(f"  No column names the {name}, so these are the median {name}'s.")


def load_fit(path: Path) -> "Fit":
    from effortful.fitting.result import load

    fit = load(path)
    if not fit.verdict.converged:
        typer.echo(f"Note: {fit.verdict}", err=True)
    return fit
