"""The options that describe a simulated cohort of the two-block study."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from effortful.cli import options
from effortful.errors import InputError, require_one_of

_KINDS: dict[str, Callable[[str], Any]] = {
    "coherence": float,
    "people": int,
    "trials": int,
    "rule": str,
    "reward": float,
    "penalty": float,
}


@dataclass(kw_only=True)
class CohortOptions:
    coherences: Annotated[
        str | None,
        Option(metavar="X,X", help="Each group's Block 1 coherence, in %. [default: 5,10,15]"),
    ] = None
    rule: Annotated[
        str | None, Option(metavar="errors|hinge", help="When the weight moves. [default: errors]")
    ] = None
    reward: Annotated[float | None, options.number("For a correct answer. [default: 1]")] = None
    penalty: Annotated[float | None, options.number("For an error. [default: 0.3]")] = None
    group: Annotated[
        list[str] | None,
        Option(
            metavar="coherence=X[,NAME=VALUE]",
            help="A group with its own people, trials, rule, reward or penalty. Repeatable.",
        ),
    ] = None

    def cohort_settings(self, people: int | None = None, *, sized: bool = True) -> dict[str, Any]:
        """Arguments for ``Cohort``. Unless it is ``sized``, no group can have its own people."""
        from effortful.studies.learning.cohort import Cohort, Group

        if self.coherences is not None and self.group:
            raise InputError("Give the groups by --coherences or by --group, not both.")
        groups = [_group(text) for text in self.group or ()]
        if not sized and any("people" in group for group in groups):
            raise InputError("--people gives the size of every group. Take people= out of --group.")
        if self.coherences is not None:
            groups = [{"coherence": _value("coherence", x)} for x in self.coherences.split(",")]
        if people:
            groups = groups or [{"coherence": g.coherence} for g in Cohort().listed_groups()]
            groups = [{"people": people} | group for group in groups]
        settings = {
            "groups": [Group(**group) for group in groups] or None,
            "rule": self.rule,
            "reward": self.reward,
            "error_penalty": self.penalty,
        }
        return {name: value for name, value in settings.items() if value is not None}


def _group(text: str) -> dict[str, Any]:
    given = options.assignments("--group", text.split(","))
    group = {name.replace("penalty", "error_penalty"): _value(name, v) for name, v in given.items()}
    if "coherence" not in group:
        raise InputError(f"--group needs a coherence, as in coherence=10,{text}.")
    return group


def _value(name: str, text: str) -> Any:
    require_one_of("A group's setting", name, _KINDS)
    try:
        value = _KINDS[name](text.removesuffix("%") if name == "coherence" else text)
    except ValueError:
        kind = "a whole number" if _KINDS[name] is int else "a number"
        raise InputError(f"A group's {name} must be {kind}; got '{text}'.") from None
    return int(value) if isinstance(value, float) and value.is_integer() else value
