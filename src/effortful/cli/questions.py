"""The commands that take a saved fit to a paper's numbers."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from effortful.cli import options, printing
from effortful.cli.checking import SavedFit, load_fit

app = typer.Typer(rich_markup_mode=None)


@app.command()
def hypothesis(
    fit: SavedFit,
    hypotheses: Annotated[
        list[str],
        Argument(
            metavar="HYPOTHESES",
            help="Such as 'drift:condition[hard] = 0', or 'drift(condition=hard) < "
            "drift(condition=easy)'.",
        ),
    ],
    rope: Annotated[
        str | None,
        Option(metavar="WIDTH|LOW,HIGH", help="The region of practical equivalence."),
    ] = None,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Estimate and test expressions of terms or conditions, with Bayes factors."""
    from effortful._output import whole_folder
    from effortful.fitting.checking.hypotheses import ends_of
    from effortful.report.fits.questions import answers, write_hypotheses

    ends = None if rope is None else ends_of(rope.split(","))
    out = out or options.unused_folder("effortful-hypothesis", overwrite)
    with whole_folder(out, "hypothesis", overwrite=overwrite, inputs=[fit]) as folder:
        loaded = load_fit(fit)
        table = loaded.hypothesis(hypotheses, rope=ends, progress=True)
        write_hypotheses(loaded, str(fit), table, ends, folder)
    for lead, text in answers(table, ends):
        typer.echo(f"\n{lead}\n  {text}")
    printing.report(out, converged=loaded.verdict.status != "not converged")


@app.command()
def correlate(
    fit: SavedFit,
    scores: Annotated[Path, Argument(metavar="FILE", help="A row for each participant.")],
    score: Annotated[
        str | None, Option(metavar="COLUMN", help="The score. [default: the only column]")
    ] = None,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Correlate people's parameters with an outside score. This fits the model again."""
    from effortful._output import whole_folder
    from effortful.fitting import correlation
    from effortful.report.fits.questions import write_correlation

    out = out or options.unused_folder("effortful-correlation", overwrite)
    with whole_folder(out, "correlate", overwrite=overwrite, inputs=[fit, scores]) as folder:
        loaded = load_fit(fit)
        result = correlation.correlate(loaded, scores, score, progress=True)
        write_correlation(loaded, str(fit), result, folder)
    typer.echo(f"\n{result}")
    printing.report(out, converged=result.fit.verdict.status != "not converged")


@app.command()
def export(
    fit: SavedFit,
    out: options.Out,
    draws: Annotated[
        int | None, Option(metavar="N", help="Draws to keep. [default: all, or as few as 400]")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a fit for ArviZ, with its priors, predictions and each trial's log likelihood."""
    from effortful._output import whole_folder, write_netcdf

    with whole_folder(out, "export", overwrite=overwrite, inputs=[fit]) as folder:
        write_netcdf(load_fit(fit).to_arviz(draws=draws, progress=True), folder / "arviz.nc")
    typer.echo(f"Wrote {out / 'arviz.nc'}")
