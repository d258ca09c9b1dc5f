"""The options that describe a planned study."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from effortful.cli.model import ModelOptions
from effortful.cli.options import assignments
from effortful.errors import InputError

if TYPE_CHECKING:
    from effortful.planning.plans import Plan

_UsageError: Any = typer.BadParameter.__base__  # Typer does not export it

People = Annotated[int | None, Option(metavar="N", help="People. [default: the pilot's]")]
Trials = Annotated[int | None, Option(metavar="N", help="Trials each. [default: the pilot's]")]
_Levels = Annotated[
    list[str] | None,
    Option(metavar="NAME=LEVEL,LEVEL", help="A predictor, reference level first. Repeatable."),
]


@dataclass(kw_only=True)
class StudyOptions(ModelOptions):
    pilot: Annotated[
        Path | None, Option(metavar="FIT", help="Take the model, design and truth from this fit.")
    ] = None
    world: Annotated[
        list[str] | None,
        Option(
            metavar='"SETTING=VALUE ..."',
            help="Where outcomes come from: 'volatility=0.1 reliability=0.85', 'volatility=0.1 "
            "noise=0.5 mean=50 spread=10', a bandit's 'chances=0.3,0.7' or 'means=40,50 sd=8', or "
            "'signal=1'. Each can have a name=. Repeatable.",
        ),
    ] = None
    blocks: Annotated[
        int | None, Option(metavar="N", help="Each person's blocks. [default: one for each world]")
    ] = None
    problem: Annotated[
        str | None,
        Option(
            metavar="prediction|estimation",
            help="Whether a response comes before its trial's outcome, or after. [default: before]",
        ),
    ] = None
    within: _Levels = None
    between: _Levels = None
    between_items: _Levels = None
    items: Annotated[int | None, Option(metavar="N", help="The number of items.")] = None
    options: Annotated[
        int | None, Option(metavar="N", help="Options to choose from, in a race or a choice.")
    ] = None
    design: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file with each trial's predictors.")
    ] = None
    column: Annotated[
        list[str] | None,
        Option(metavar="NAME=SOURCE", help="Rename a column of that file. Repeatable."),
    ] = None
    truth: Annotated[
        list[str] | None,
        Option(
            metavar="PARAMETER:TERM=VALUE",
            help="A true value on the link's scale, or a range as 0.2..0.4. Repeatable.",
        ),
    ] = None

    def plan(self) -> "Plan":
        from effortful.planning.description import plan

        return plan(**self.plan_settings())

    def plan_settings(self) -> dict[str, Any]:
        """Those that were given, as ``plan`` takes them."""
        own = ("pilot", "blocks", "problem", "items", "options", "design")
        settings = {name: getattr(self, name) for name in own} | {
            "world": _worlds(self.world) or None,
            "within": _predictors("--within", self.within) or None,
            "between": _predictors("--between", self.between) or None,
            "between_items": _predictors("--between-items", self.between_items) or None,
            "columns": assignments("--column", self.column) or None,
            "truth": self._truth() or None,
        }
        model = self.model_settings()
        for name in model.keys() & settings.keys():
            raise InputError(f"'{name}' is not a parameter, so it takes no formula.")
        return {name: value for name, value in settings.items() if value is not None} | model

    def _truth(self) -> dict[str, Any]:
        truth: dict[str, Any] = {}
        for target, text in assignments("--truth", self.truth).items():
            parameter, _, own = term(target).partition(":")
            try:
                ends = [float(end) for end in text.split("..")]
            except ValueError:
                raise InputError(
                    f"{target} takes a number, or a range as 1..2; got '{text}'."
                ) from None
            value = ends[0] if len(ends) == 1 else ends
            if own and isinstance(terms := truth.setdefault(parameter, {}), dict):
                terms[own] = value
            else:
                truth[parameter] = value
        return truth


def candidate(text: str) -> tuple[str, StudyOptions]:
    """The name and options in ``NAME: OPTIONS``. Any other text is a learner."""
    name, colon, rest = (part.strip() for part in text.partition(":"))
    if "--" in name or not name:
        raise InputError(f"Start '{text}' with a name, as in 'simple: --drift 1'.")
    if not colon:
        return name, StudyOptions(learner=name)
    app = typer.Typer(add_completion=False)
    app.command(add_help_option=False)(StudyOptions)
    try:
        return name, app(shlex.split(rest), standalone_mode=False)
    except (ValueError, _UsageError) as error:
        raise InputError(f"The options of '{name}' cannot be read: {error}") from None


def _worlds(texts: list[str] | None) -> Any:
    """By name if they have names, and otherwise in a list."""
    from effortful.planning.worlds import world_with

    names, worlds = [], []
    for text in texts or ():
        items = re.split(r"[\s,;]+(?=\w+\s*=)", text.strip())
        settings = assignments("--world", items)
        names.append(settings.pop("name", None))
        values = {key: _levels(given) for key, given in settings.items()}
        worlds.append(world_with({key: v[0] if len(v) == 1 else v for key, v in values.items()}))
    if not any(names):
        return worlds
    if None in names or len(set(names)) < len(names):
        raise InputError("Give every world a name of its own, or give none a name.")
    return dict(zip(names, worlds, strict=True))


def _predictors(option: str, items: list[str] | None) -> dict[str, list[Any]]:
    return {name: _levels(text) for name, text in assignments(option, items).items()}


def term(text: str) -> str:
    return ":".join(part.strip() for part in text.split(":"))


def _levels(text: str) -> list[Any]:
    """Numbers if they all are, and otherwise text."""
    words = [word.strip() for word in text.split(",") if word.strip()]
    for kind in (int, float):
        try:
            return [kind(word) for word in words]
        except ValueError:
            continue
    return words
