"""The commands on change-point studies."""

from typing import Annotated

import typer
from typer import Option

from effortful.cli import jobs, options, printing
from effortful.cli.model import ModelOptions
from effortful.errors import InputError


def simulate(
    out: options.Out,
    policy: Annotated[
        str, Option(metavar="efficient|fixed|STRATEGY", help="How people choose a strategy.")
    ] = "efficient",
    people: Annotated[
        int | None, Option(metavar="N", help="In each of the two groups. [default: 85, 84]")
    ] = None,
    trials: Annotated[int, Option(metavar="N", help="In each of three blocks.")] = 360,
    response_noise: Annotated[
        float, options.number("The SD of responses, over the ideal observer's error.")
    ] = 0.25,
    lapse: Annotated[float, options.number("The share of answers that are guesses.")] = 0.0,
    seed: options.Seed = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate the card study."""
    from effortful._output import whole_folder, write_csv
    from effortful.studies.complexity import cohort

    with whole_folder(out, "simulate inference", overwrite=overwrite) as folder:
        played, truth = cohort.simulate(
            people, trials, policy=policy, response_noise=response_noise, lapse=lapse, seed=seed
        )
        write_csv(played, folder / "simulated_trials.csv")
        write_csv(truth, folder / "simulated_truth.csv")
    typer.echo(
        f"Simulated {truth['participant'].nunique():,} people: {out / 'simulated_trials.csv'}"
    )


def analyze(
    files: options.Files,
    response_made: Annotated[
        str | None,
        Option(
            metavar="before|after",
            help="Whether a row's response came before or after its outcome. Needed unless a "
            "response_made column says so.",
        ),
    ] = None,
    out: options.OptionalOut = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=SOURCE",
            help="The column that holds participant, block, new_block, trial, condition, outcome, "
            "response, source, change or rt. Any other NAME renames a column. Repeatable.",
        ),
    ] = None,
    keep: options.Keep = None,
    rt_unit: options.RtUnit = None,
    sheet: options.Sheet = None,
    problem: Annotated[
        str | None,
        Option(
            metavar="estimation|prediction",
            help="What people were asked for. [default: prediction if before, else estimation]",
        ),
    ] = None,
    answers: Annotated[
        str | None,
        Option(metavar="LEAST,MOST", help="Leave out responses outside this range."),
    ] = None,
    fastest: Annotated[
        float | None,
        options.number("Leave out faster responses, in seconds. [default: 0.1, or 0 for choices]"),
    ] = None,
    predictors: Annotated[int, Option(metavar="N", help="Observations in a kernel.")] = 15,
    level: Annotated[float, options.number("The share of weight that sets a time scale.")] = 0.8,
    lags: Annotated[
        str, Option(metavar="each|last", help="Count lags from each change, or the last only.")
    ] = "each",
    bootstrap: Annotated[int, Option(metavar="N", help="Samples for errors and floors.")] = 200,
    fits: Annotated[bool, Option(help="Whether to fit strategies.")] = True,
    strategy: Annotated[
        list[str] | None,
        Option(
            metavar="LEARNER",
            help="One to fit, such as hgf or 'delta_mixture(units=3)'. Repeatable. "
            "[default: the paper's eight]",
        ),
    ] = None,
    baselines: Annotated[
        bool, Option("--baselines", help="Also fit Wilson's mixture, Kalman and reduced Bayes.")
    ] = False,
    formula: Annotated[
        list[str] | None,
        Option(
            metavar='"PARAMETER ~ VALUE"',
            help="A number, world, free or a formula, for every strategy with that parameter, as "
            "in 'lapse ~ 0' or 'volatility ~ world'. Repeatable.",
        ),
    ] = None,
    sticky: Annotated[
        bool, Option(help="Whether a binary choice can lean toward the previous one.")
    ] = True,
    method: Annotated[
        str, Option(metavar="laplace|nuts", help="A quick approximation, or exact draws.")
    ] = "laplace",
    confusion: Annotated[
        int, Option(metavar="N", help="People to simulate from each strategy, and fit again.")
    ] = 0,
    workers: jobs.Workers = None,
    seed: options.Seed = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure how people track a changing source, and which strategy each one uses."""
    from effortful._output import whole_folder
    from effortful._progress import stage
    from effortful.changepoint import BASELINES, STRATEGIES
    from effortful.report.complexity.study import write_study
    from effortful.studies import complexity as study
    from effortful.trials.inferences import read_inferences

    settings, bounds = study.Settings(predictors, level, lags, bootstrap), _range(answers)
    formulas = ModelOptions(formula=formula).model_settings()
    out = out or options.unused_folder("effortful-analysis", overwrite)
    with whole_folder(out, "analyze inference", overwrite=overwrite, inputs=files) as folder:
        reading = {"response_made": response_made, "rt_unit": rt_unit, "sheet": sheet}
        analysis = study.analyze(
            options.read_with(read_inferences, files, column, keep, **reading),
            problem=problem,
            answers=bounds,
            fastest=fastest,
            settings=settings,
            strategies=[*(strategy or STRATEGIES), *BASELINES * baselines] * fits,
            formulas=formulas,
            sticky=sticky,
            method=method,
            confusion=confusion,
            seed=seed,
            workers=workers,
            progress=True,
        )
        with stage("Writing the report", True):
            write_study(analysis, folder)
    printing.record(analysis.record, analysis.participants)
    for text in analysis.set_aside():
        typer.echo(text)
    for headline, grounds in analysis.findings():
        typer.echo(f"\n{headline} {grounds}")
    printing.report(out)


def _range(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        least, most = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--answers takes two numbers, as in 0,5000; got '{text}'.") from None
    return least, most
