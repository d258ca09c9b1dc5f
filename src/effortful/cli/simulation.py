"""``effortful simulate design``."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from effortful.cli import options
from effortful.cli.design import People, StudyOptions, Trials

if TYPE_CHECKING:
    from effortful.fitting.regression.specification import Specification

_TRIALS, _TRUTH = "simulated_trials.csv", "simulated_truth.csv"


@dataclass(kw_only=True)
class Simulate(StudyOptions):
    """Simulate your own design, with any model and learner."""

    out: options.Out
    people: People = None
    trials: Trials = None
    seed: options.Seed = None
    overwrite: options.Overwrite = False

    def __post_init__(self) -> None:
        from effortful._output import whole_folder, write_csv
        from effortful.errors import counted
        from effortful.planning import simulate

        plan, inputs = self.plan(), (self.pilot, self.design)
        with whole_folder(
            self.out, "simulate design", overwrite=self.overwrite, inputs=inputs
        ) as folder:
            trials, truth = simulate(plan, self.people, self.trials, self.seed)
            write_csv(trials, folder / _TRIALS)
            write_csv(truth, folder / _TRUTH)
        people = counted(trials["participant"].nunique(), "participant")
        typer.echo(
            f"Simulated {counted(len(trials), 'trial')} from {people}, by the "
            f"{plan.specification.title}: {self.out / _TRIALS}\nTrue values: {self.out / _TRUTH}"
        )
        if assumed := int((truth["source"] == "typical").sum()):
            typer.echo(f"Typical values stand in for {assumed} of the terms.")
        command = ["effortful", "fit", str(self.out / _TRIALS), *_flags(plan.specification)]
        typer.echo(f"\nTo fit the same model:\n{shlex.join(command)} --out results")


def _flags(specification: "Specification") -> list[str]:
    """The options of ``fit`` that differ from its defaults. The file has any deadline."""
    from effortful.planning.learner import written

    flags = [("--model", specification.model.name)]
    flags += [("--learner", written(specification.learner))] if specification.learner else []
    defaults = specification.parameters
    for name, formula in specification.formulas.items():
        if formula != defaults[name].default and (name, formula) != ("omission", 0):
            flags.append(("--formula", f"{name} ~ {formula}"))
    for name, link in specification.links.items():
        flags += [("--link", f"{name}={link}")] * (link != defaults[name].link)
    for name, terms in specification.priors.items():
        flags += [("--prior", f"{name}:{term}={prior}") for term, prior in terms.items()]
    if specification.correlations != "formula":
        flags.append(("--correlations", specification.correlations))
    if specification.rt_range:
        low, high = specification.rt_range
        flags.append(("--rt-range", f"{low},{'inf' if isinstance(high, str) else high}"))
    return [word for pair in flags for word in pair]
