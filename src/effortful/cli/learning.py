"""The commands on learning and control."""

from dataclasses import dataclass
from typing import Annotated

import typer
from typer import Option

from effortful.cli import options, printing
from effortful.cli.cohort import CohortOptions
from effortful.errors import InputError

_Rsi = Annotated[float, options.number("Seconds from a response to the next stimulus.")]
_InputNoise = Annotated[float, options.number("The network's input noise, ci.")]
_Rule = Annotated[str, Option(metavar="errors|hinge", help="When the weight moves.")]


def policy(
    signal: Annotated[float, options.number("The signal's strength, A.")] = 1.0,
    input_noise: _InputNoise = 0.1,
    output_noise: Annotated[float, options.number("The accumulator's noise, co.")] = 1.0,
    weight: Annotated[float, options.number("The first weight, u: the learner's skill.")] = 0.35,
    learning_rate: Annotated[float, options.number("The learning rate.")] = 0.003,
    rule: _Rule = "errors",
    trials: Annotated[int, Option(metavar="N", help="The horizon in trials.")] = 200,
    duration: Annotated[float | None, options.number("A horizon in seconds instead.")] = None,
    discount: Annotated[
        float, options.number("From 0 to 1, for each trial, or each second of a duration.")
    ] = 1.0,
    rsi: _Rsi = 1.2,
    error_rsi: Annotated[
        float | None, options.number("The same after an error, if it differs.")
    ] = None,
    t0: Annotated[float, options.number("Non-decision time in seconds.")] = 0.3,
    error_penalty: Annotated[
        float, options.number("What an error costs, where a success earns 1.")
    ] = 0.3,
    control_cost: Annotated[
        float, options.number("The cost of control, per squared threshold.")
    ] = 0.0,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Print and plot the threshold policies for a learner and a task."""
    from effortful._output import whole_folder
    from effortful._progress import stage
    from effortful.learning.setting import Learner, Task
    from effortful.learning.summary import policy_trajectories, summarise_policies, under_other_rule
    from effortful.report.learning.policies import answer, write_policies

    learner = Learner(signal, input_noise, output_noise, weight, learning_rate, rule)
    task = Task(trials, rsi, t0, error_penalty, error_rsi, control_cost, duration)
    out = out or options.unused_folder("effortful-policy", overwrite)
    with (
        whole_folder(out, "policy", overwrite=overwrite) as folder,
        stage("Solving the policies", True),
    ):
        courses = policy_trajectories(learner, task, discount)
        table = summarise_policies(courses, learner, task, discount)
        other = under_other_rule(learner, task, discount)
        write_policies(folder, courses, (table, other), learner, task, discount)
    printing.table(table.reset_index(), digits=5)
    typer.echo("\n" + " ".join(answer(table, other)))
    printing.report(out)


@dataclass(kw_only=True)
class Simulate(CohortOptions):
    """Simulate the two-block dot-motion study."""

    out: options.Out
    policy: Annotated[
        str,
        Option(metavar="evcl|greedy|carry_over", help="How people set their Block 2 threshold."),
    ] = "evcl"
    people: Annotated[
        int | None,
        Option(metavar="N", min=1, help="In each group. [default: 58, 50 and 51, or else 50]"),
    ] = None
    trials: Annotated[int, Option(metavar="N", help="In each block.")] = 200
    seed: options.Seed = None
    overwrite: options.Overwrite = False

    def __post_init__(self) -> None:
        from effortful._output import whole_folder, write_csv
        from effortful.studies.learning.cohort import Cohort, simulate

        cohort = Cohort(self.policy, trials=self.trials, **self.cohort_settings(self.people))
        with whole_folder(self.out, "simulate learning", overwrite=self.overwrite) as folder:
            trials, truth = simulate(cohort, self.seed)
            write_csv(trials, folder / "simulated_trials.csv")
            write_csv(truth, folder / "simulated_truth.csv")
        typer.echo(f"Simulated {len(truth):,} people: {self.out / 'simulated_trials.csv'}")


def analyze(
    files: options.Files,
    out: options.OptionalOut = None,
    column: options.Columns = None,
    keep: options.Keep = None,
    rt_unit: options.RtUnit = None,
    sheet: options.Sheet = None,
    blocks: Annotated[
        str, Option(metavar="FIRST,SECOND", help="The two blocks' values in the block column.")
    ] = "1,2",
    baseline: Annotated[
        str, Option(metavar="VALUE", help="The detection task's value there.")
    ] = "baseline",
    window: Annotated[int, Option(metavar="N", help="How many Block 2 trials to analyse.")] = 25,
    collapsing: Annotated[
        bool, Option("--collapsing", help="Let Block 2's bounds collapse.")
    ] = False,
    deadline: options.Deadline = None,
    fastest: Annotated[
        float, options.number("Leave out trials faster than this, in seconds.")
    ] = 0.1,
    slowest: Annotated[float, options.number("Leave out trials slower than this.")] = 30.0,
    max_bad_share: Annotated[
        float, options.number("Leave out people with more such or unanswered trials.")
    ] = 0.2,
    min_accuracy: Annotated[
        float, options.number("Leave out people with a lower Block 1 accuracy.")
    ] = 0.45,
    min_trials: Annotated[
        int, Option(metavar="N", help="Leave out people with fewer Block 1 trials.")
    ] = 50,
    rsi: _Rsi = 1.2,
    input_noise: _InputNoise = 0.1,
    error_penalty: Annotated[
        float, options.number("What an error costs, unless the files have reward and penalty.")
    ] = 0.3,
    rule: _Rule = "errors",
    method: options.Method = "nuts",
    seed: options.Seed = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Test whether learning in one block raises the threshold in the next.

    The files need a block column, and may have a coherence column with each person's group.
    """
    from effortful._output import whole_folder
    from effortful._progress import stage
    from effortful.report.learning.study import write_study
    from effortful.studies import learning as study

    if blocks.count(",") != 1:
        raise InputError(f"--blocks takes two values, as in 1,2; got '{blocks}'.")
    first, second = map(str.strip, blocks.split(","))
    out = out or options.unused_folder("effortful-analysis", overwrite)
    with whole_folder(out, "analyze learning", overwrite=overwrite, inputs=files) as folder:
        analysis = study.analyze(
            options.read(files, column, keep, rt_unit, sheet=sheet),
            blocks=(first, second),
            baseline=baseline,
            window=window,
            exclusions=study.Exclusions(fastest, slowest, max_bad_share, min_accuracy, min_trials),
            collapsing=collapsing,
            deadline=options.seconds_or_column(deadline),
            rsi=rsi,
            input_noise=input_noise,
            error_penalty=error_penalty,
            rule=rule,
            method=method,
            seed=seed,
            progress=True,
        )
        with stage("Writing the report", True):
            write_study(analysis, folder)
    printing.record(analysis.blocks.record, len(analysis.blocks.people))
    typer.echo(f"\n{analysis.conclusion}")
    printing.misfits(*analysis.fits.values())
    printing.report(out, converged=analysis.conclusion.favours != "unreliable")


def reproduce(
    out: options.Out, seed: options.Seed = 1, overwrite: options.Overwrite = False
) -> None:
    """Redraw Figs. 2 to 4 of Masis, Musslick & Cohen (2025), and check its claims."""
    from effortful._output import whole_folder
    from effortful._progress import stage
    from effortful.report.learning.paper import write_reproduction
    from effortful.studies.learning import reproduction

    with whole_folder(out, "reproduce learning", overwrite=overwrite) as folder:
        result = reproduction.reproduce(seed or 0, progress=True)
        with stage("Writing the report", True):
            claims = result.claims()
            write_reproduction(result, claims, folder)
    printing.claims(claims)
    printing.report(out)
