"""``effortful fit`` and ``effortful demo``."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from effortful.cli import options, printing
from effortful.cli.model import ModelOptions
from effortful.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from effortful.fitting.result import Fit


@dataclass(kw_only=True)
class FitCommand(ModelOptions):
    """Fit a hierarchical model to trial files.

    Formulas are as in lme4: --drift "1 + phase + (1 + phase | participant)". The formula 1
    estimates one value for everyone. Any other number, such as 1.0, fixes the parameter.
    """

    context: typer.Context
    files: options.Files
    out: options.Out
    column: options.Columns = None
    keep: options.Keep = None
    rt_unit: options.RtUnit = None
    upper: options.Upper = None
    sheet: options.Sheet = None
    participants: options.Participants = None
    method: options.Method = "nuts"
    chains: Annotated[int, Option(metavar="N", help="The number of chains.")] = 4
    draws: Annotated[
        int | None, Option(metavar="N", help="Draws in each chain. [default: 1000]")
    ] = None
    tune: Annotated[int | None, Option(metavar="N", help="Tuning draws. [default: 200]")] = None
    target_accept: Annotated[
        float | None, Option(metavar="P", help="Raise it if draws diverge. [default: 0.8 or 0.9]")
    ] = None
    cores: Annotated[int | None, Option(metavar="N", help="Chains to run at once.")] = None
    seed: options.Seed = None
    overwrite: options.Overwrite = False

    def __post_init__(self) -> None:
        from effortful._output import whole_folder
        from effortful.models import named

        settings, reads = self.model_settings(), named(self.model or "diffusion").responses.reads
        with whole_folder(self.out, "fit", overwrite=self.overwrite, inputs=self.files) as folder:
            how = self.column, self.keep, self.rt_unit, self.upper, self.sheet
            result = _fit_and_write(
                options.read(self.files, *how, kind=reads, participants=self.participants),
                folder,
                "",
                self.context.obj,
                settings,
                method=self.method,
                chains=self.chains,
                draws=self.draws,
                tune=self.tune,
                target_accept=self.target_accept,
                cores=self.cores,
                seed=self.seed,
            )
        _conclude(result, self.out)


def demo(
    out: options.OptionalOut = None, seed: options.Seed = 1, overwrite: options.Overwrite = False
) -> None:
    """Simulate a small learning study, fit its first block, and write the report."""
    from effortful._output import whole_folder, write_csv
    from effortful.studies.learning.cohort import Cohort, simulate
    from effortful.trials.choices import read_trials

    out = out or options.unused_folder("effortful-demo", overwrite)
    with whole_folder(out, "demo", overwrite=overwrite) as folder:
        trials, truth = simulate(Cohort(groups={15: 30}), seed)
        mean = truth.mean(numeric_only=True)
        note = (
            f"These data are simulated: {len(truth)} people learning to judge moving dots. Their "
            f"mean true drift starts at {mean['starting_drift']:.2f} and gains "
            f"{mean['change_in_drift']:.2f}, and their mean t0 is {mean['t0']:.2f} s."
        )
        typer.echo(note)
        write_csv(trials, folder / "simulated_trials.csv")
        learning = "1 + trial + (1 + trial | participant)"
        formulas = {"drift": learning, "threshold": learning, "collapse": "1"}
        result = _fit_and_write(
            read_trials(trials, keep={"block": 1}), folder, note, ["demo"], formulas, seed=seed
        )
    _conclude(result, out)


def _fit_and_write(
    trials: "pd.DataFrame",
    folder: Path,
    note: str,
    typed: list[str],
    model: dict[str, Any],
    **settings: Any,
) -> "Fit":
    from effortful._progress import stage
    from effortful.fitting import estimate

    for name in model.keys() & {*settings, "trials", "progress"}:
        raise InputError(f"'{name}' is not a parameter, so it takes no formula.")
    result = estimate.fit(trials, **model, **settings, progress=True)
    with stage("Writing the report", True):
        from effortful.report.fits.fit import write_outputs

        seeded = any(word.partition("=")[0] == "--seed" for word in typed)
        words = ["effortful", *typed, *([] if seeded else ["--seed", str(result.run["seed"])])]
        write_outputs(result, folder, note=note, command=shlex.join(words))
    return result


def _conclude(result: "Fit", out: Path) -> None:
    from effortful.report.fits.fit import natural_units

    # In a terminal, the notes that came before sampling are still in view.
    printing.record(result.record, len(result.model.participants), notes=not sys.stdout.isatty())
    printing.table(natural_units(result))
    typer.echo(f"\n{result.verdict}")
    printing.misfits(result)
    printing.report(out, converged=result.verdict.status != "not converged")
