"""The commands that test a design on simulated studies."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from effortful.cli import checking, jobs, options, printing
from effortful.cli.cohort import CohortOptions
from effortful.cli.design import People, StudyOptions, Trials, candidate, term
from effortful.errors import InputError, require_one_of
from effortful.studies import STUDIES

if TYPE_CHECKING:
    from effortful.planning.replicates import Replicated

app = typer.Typer(rich_markup_mode=None)
app.add_typer(checking.app)


@dataclass(kw_only=True)
class _Replicating(StudyOptions):
    out: options.Out
    replicates: Annotated[int, Option(metavar="N", help="Simulated studies of each size.")] = 200
    method: options.Method = "laplace"
    seed: options.Seed = 1
    workers: jobs.Workers = None
    scheduler: jobs.Scheduler = None
    keep_jobs: jobs.KeepJobs = None
    overwrite: options.Overwrite = False

    def run(
        self,
        analyse: Callable[..., Any],
        write: Callable[[Any, Path], None],
        *study: Any,
        **own: Any,
    ) -> Any:
        from effortful._output import whole_folder

        where, command = (self.workers, self.scheduler, self.keep_jobs), analyse.__name__
        output = whole_folder(
            self.out, command.replace("_", "-"), overwrite=self.overwrite, inputs=self.inputs()
        )
        settings = {"replicates": self.replicates, "method": self.method, "seed": self.seed}
        with jobs.running(self.out, output, *where) as (runner, folder):
            result = analyse(*study, jobs=runner, **settings, **own)
            write(result, folder)
        return result

    def inputs(self) -> list[Path | None]:
        return [self.pilot, self.design]


@dataclass(kw_only=True)
class _OneSize(_Replicating):
    people: People = None
    trials: Trials = None


@app.command("recover")
@dataclass(kw_only=True)
class Recover(_OneSize):
    """Simulate a design many times, and see how well its fits find the truth."""

    def __post_init__(self) -> None:
        from effortful import planning
        from effortful.report.planning.recovery import (
            individual_differences,
            summary,
            write_recovery,
        )

        result = self.run(planning.recover, write_recovery, self.plan(), self.people, self.trials)
        shown = ["level", "parameter", "term", "true", "bias", "rmse", "correlation", "coverage"]
        _conclude(result, self.out, shown, [summary(result)[1], *individual_differences(result)])


@app.command("recover-models")
@dataclass(kw_only=True)
class RecoverModels(_OneSize):
    """Find how often each model wins a comparison, when each is true.

    The options describe what the models share. Each MODEL is a learner, or a name and its own
    options, as in "collapsing: --collapse 1" or "earlier: --pilot results".
    """

    models: Annotated[list[str], Argument(metavar="MODEL...", help="At least two.")]
    replicates: Annotated[int, Option(metavar="N", help="Simulated studies of each model.")] = 100

    def __post_init__(self) -> None:
        from effortful import planning
        from effortful.report.planning.model_recovery import summary, write_model_recovery

        each = {name: own.plan_settings() for name, own in map(candidate, self.models)}
        if len(each) < len(self.models):
            raise InputError("Two of the models have the same name. Give each its own.")
        shared = self.plan_settings()
        for name in shared.keys() & {
            "models",
            "people",
            "trials",
            "replicates",
            "method",
            "seed",
            "jobs",
        }:
            raise InputError(f"'{name}' is not a parameter, so it takes no formula.")
        study = each, self.people, self.trials
        result = self.run(planning.recover_models, write_model_recovery, *study, **shared)
        printing.table(result.confusion.rename_axis(columns=None).reset_index(), digits=2)
        _conclude(result, self.out, [], summary(result))

    def inputs(self) -> list[Path | None]:
        each = [self, *(own for _, own in map(candidate, self.models))]
        return [path for own in each for path in (own.pilot, own.design)]


@app.command("calibrate")
@dataclass(kw_only=True)
class Calibrate(_OneSize):
    """Test the sampler on data from the model's priors. The exit status is 3 if it fails."""

    method: options.Method = "nuts"
    draws: Annotated[
        int | None, Option(metavar="N", help="Draws in each chain. [default: as for fit]")
    ] = None

    def __post_init__(self) -> None:
        from effortful import planning
        from effortful.report.planning.calibration import summary, write_calibration

        result = self.run(
            planning.calibrate,
            write_calibration,
            self.plan(),
            self.people,
            self.trials,
            draws=self.draws,
        )
        _conclude(result, self.out, list(result.table), [summary(result)[1]], passed=result.passed)


@app.command("power")
@dataclass(kw_only=True)
class Power(CohortOptions, _Replicating):
    """Find how often an effect is detected, for each number of people and trials."""

    study: Annotated[
        str,
        Argument(
            metavar="[STUDY]",
            help="diffusion for a regression with any --model, learning for the two-block study, "
            "or complexity for the card study.",
        ),
    ] = "diffusion"
    people: Annotated[
        str | None, Option(metavar="N,N", help="People to try; in the two studies, for each group.")
    ] = None
    trials: Annotated[
        str | None, Option(metavar="N,N", help="Trials to try; in the two studies, for each block.")
    ] = None
    effect: Annotated[
        list[str] | None,
        Option(
            metavar="PARAMETER:TERM[=SIZE]",
            help="A term to test, such as 'drift:condition[hard]=-0.2'. Repeatable.",
        ),
    ] = None
    policy: Annotated[
        str | None, Option(metavar="NAME", help="How people behave in the two studies.")
    ] = None
    alpha: Annotated[float, options.number("Each test's level.")] = 0.05

    def __post_init__(self) -> None:
        from effortful import planning
        from effortful.report.planning.power import summary, write_power

        require_one_of("The study", self.study, ("diffusion", *STUDIES))
        if self.study != "diffusion":
            self._refuse(StudyOptions, "a regression")
        if self.study != "learning":
            self._refuse(CohortOptions, "the learning study")
        effects = self.effect or []
        self.truth = [*(self.truth or ()), *(text for text in effects if "=" in text)]
        own = {"effects": [term(text.partition("=")[0]) for text in effects], "alpha": self.alpha}
        own |= {"policy": self.policy} if self.policy else {}
        own |= self.cohort_settings(sized=False) if self.study == "learning" else {}
        sizes = _counts("--people", self.people), _counts("--trials", self.trials)
        planned = self.plan() if self.study == "diffusion" else self.study
        result = self.run(planning.power, write_power, planned, *sizes, **own)
        shown = ["test", "people", "trials", "power", "lower", "upper", "not_converged", "failed"]
        _conclude(result, self.out, shown, summary(result))

    def _refuse(self, group: type, described: str) -> None:
        for field in fields(group):
            if getattr(self, field.name) != field.default:
                option = field.name.replace("_", "-")
                raise InputError(f"--{option} describes {described}, not the {self.study} study.")


def _conclude(
    result: "Replicated", out: Path, columns: list[str], lines: list[str], *, passed: bool = True
) -> None:
    if columns and not result.table.empty:
        printing.table(result.table[columns])
    truth = getattr(result, "truth", None)
    if truth is not None and (assumed := int((truth["source"] == "typical").sum())):
        lines.append(f"Typical values stand in for {assumed} of the terms: see the report.")
    problems = result.replicates.loc[result.replicates["status"] == "failed", "note"]
    causes = [f"{count:,} failed: {note}" for note, count in problems.value_counts()[:3].items()]
    typer.echo("\n".join(["", *lines, result.tally, *causes]))
    printing.report(out, converged=passed and (result.replicates["status"] == "converged").any())


def _counts(option: str, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(word) for word in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes whole numbers, as in 20,40,80; got '{text}'.") from None
