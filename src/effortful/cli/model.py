"""The options that describe a model.

A command that has them is a data class which inherits them, and which runs when it is made.
"""

from dataclasses import dataclass, fields
from typing import Annotated, Any

from typer import Option

from effortful.cli import options
from effortful.errors import InputError


def _formula(default: str) -> Any:
    return Option(metavar="FORMULA", help=f"A formula, or a number. [default: {default}]")


_Varying = Annotated[str | None, _formula("1 + (1 | participant)")]
_Absent = Annotated[str | None, _formula("0")]
_Shared = Annotated[str | None, _formula("1")]


@dataclass(kw_only=True)
class Formulas:
    """Short ways to write --formula for the diffusion model's parameters."""

    drift: _Varying = None
    threshold: _Varying = None
    t0: _Varying = None
    bias: _Absent = None
    collapse: _Absent = None
    drift_sd: _Absent = None
    t0_range: _Shared = None
    bias_range: _Absent = None
    lapse: _Shared = None
    omission: Annotated[str | None, _formula("1 if there are timeouts")] = None


@dataclass(kw_only=True)
class ModelOptions(Formulas):
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="diffusion, go_nogo, lba, racing_diffusion, choice or estimate. The defaults "
            "above are the first's. [default: diffusion]",
        ),
    ] = None
    learner: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What changes from trial to trial, such as network, two_state, bayes, hgf or "
            "'q_learning(rates=2)'. Formulas can name its signals.",
        ),
    ] = None
    formula: Annotated[
        list[str] | None,
        Option(metavar='"PARAMETER ~ FORMULA"', help="Any parameter's formula. Repeatable."),
    ] = None
    deadline: options.Deadline = None
    rt_range: Annotated[
        str | None,
        Option(metavar="LOW,HIGH", help="Keep these RTs, in seconds, and truncate the likelihood."),
    ] = None
    lapse_window: Annotated[
        float | None, Option(metavar="SECONDS", help="Make lapses uniform up to this time.")
    ] = None
    link: Annotated[
        list[str] | None,
        Option(metavar="PARAMETER=LINK", help="Such as threshold=identity. Repeatable."),
    ] = None
    prior: Annotated[
        list[str] | None,
        Option(
            metavar="PARAMETER:TERM=PRIOR", help="Such as 'drift:phase=normal(0, 1)'. Repeatable."
        ),
    ] = None
    correlations: Annotated[
        str | None,
        Option(metavar="formula|none|all", help="Which effects are correlated. [default: formula]"),
    ] = None

    def model_settings(self) -> dict[str, Any]:
        """Those that were given, as ``effortful.fit`` takes them."""
        settings = {
            "model": self.model,
            "learner": self.learner,
            "deadline": options.seconds_or_column(self.deadline),
            "rt_range": self.rt_range and self.rt_range.split(","),
            "lapse_window": self.lapse_window,
            "links": options.assignments("--link", self.link) or None,
            "priors": self._priors() or None,
            "correlations": self.correlations,
        }
        formulas = self._formulas()
        for name in formulas.keys() & settings.keys():
            raise InputError(f"'{name}' is not a parameter, so it takes no formula.")
        return {name: value for name, value in (settings | formulas).items() if value is not None}

    def _formulas(self) -> dict[str, str | None]:
        formulas = {field.name: getattr(self, field.name) for field in fields(Formulas)}
        for text in self.formula or ():
            name, _, formula = (part.strip() for part in text.partition("~"))
            if not (name and formula):
                raise InputError(f"--formula takes \"PARAMETER ~ FORMULA\"; got '{text}'.")
            if formulas.get(name) is not None:
                raise InputError(f"{name} is given two formulas. Give it one.")
            formulas[name] = formula
        return formulas

    def _priors(self) -> dict[str, dict[str, str]]:
        priors: dict[str, dict[str, str]] = {}
        for target, prior in options.assignments("--prior", self.prior).items():
            parameter, _, term = (part.strip() for part in target.partition(":"))
            if not term:
                raise InputError(
                    f"--prior takes PARAMETER:TERM=PRIOR, as in '{target}:Intercept={prior}'."
                )
            priors.setdefault(parameter, {})[term] = prior
        return priors
