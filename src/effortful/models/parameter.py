"""A parameter of a response model: all that the rest of the package needs to know of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from effortful._checks import numbers
from effortful.errors import InputError, require_one_of
from effortful.models.links import LINKS, to_linear

BY_PARTICIPANT = "1 + (1 | participant)"

_BELOW_ONE = math.nextafter(1.0, 0.0)
_RANGES = {
    "identity": (-math.inf, math.inf, "a number"),
    "log": (0.0, math.inf, "at least 0"),
    "logit": (0.0, _BELOW_ONE, "at least 0 and below 1"),
    "atanh": (-_BELOW_ONE, _BELOW_ONE, "strictly between -1 and 1"),
}


class PriorScales(NamedTuple):
    """Default priors on a link's scale.

    The predictor's average over trials is Normal(``centre``, ``width``). An effect, per standard
    deviation of its predictor, is Normal(0, ``effect``). An SD between participants, or between the
    levels of another grouping factor, is HalfNormal(``spread``).
    """

    centre: float
    width: float
    effect: float
    spread: float


@dataclass(frozen=True)
class Parameter:
    """One parameter of a ``ResponseModel``.

    Attributes:
        typical: A low and a high value that would surprise nobody, in natural units. They set the
            default priors, the search's start, and the values that planning assumes.
        link: ``"identity"``, ``"log"`` for a positive parameter, ``"logit"`` for one between 0 and
            1, or ``"atanh"`` for one between -1 and 1.
        default: A formula, or a number that fixes it.
        edge: Whether it is the time before which no response comes, as t0 is. Such a parameter
            starts below a person's fastest RTs, and can have several modes.
    """

    typical: tuple[float, float]
    link: str = "identity"
    unit: str = ""
    help: str = ""
    default: str | float = BY_PARTICIPANT
    edge: bool = False
    #: The links on offer, with their priors. By default ``link``, with priors from ``typical``.
    links: Mapping[str, PriorScales] = field(default_factory=dict)
    #: The least and greatest value, and the same in words. By default, the link's.
    range: tuple[float, float, str] = (math.nan, math.nan, "")
    #: Whether only its differences between options matter.
    relative: bool = False
    #: Whether its values are in units of the responses' own centre and spread.
    scaled: bool = False
    #: The values between which to look for each person's separate modes, if it can have several.
    peaks: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        require_one_of("A parameter's link", self.link, LINKS)
        with np.errstate(all="ignore"):
            ends = to_linear(self.link, numbers("typical", self.typical))
        if not (ends.shape == (2,) and np.isfinite(ends).all() and ends[0] < ends[1]):
            raise InputError(
                f"typical must be a low and a high value that the {self.link} link allows; got "
                f"{self.typical!r}."
            )
        if not self.links:
            span = float(ends[1] - ends[0])
            scales = PriorScales(float(ends.mean()), span, span / 2, span / 2)
            object.__setattr__(self, "links", {self.link: scales})
        if not self.range[2]:
            object.__setattr__(self, "range", _RANGES[self.link])

    def on_scale(self, centre: float, spread: float) -> "Parameter":
        """A ``scaled`` parameter in the units of responses with this centre and spread."""
        if not self.scaled:
            return self
        own, shift = self.links[self.link], centre if self.link == "identity" else 0.0
        if self.link == "identity":
            scales = PriorScales(centre + spread * own.centre, *(spread * x for x in own[1:]))
        else:
            scales = own._replace(centre=own.centre + math.log(spread))
        typical = (shift + spread * self.typical[0], shift + spread * self.typical[1])
        return replace(self, typical=typical, links={self.link: scales}, scaled=False)


_RARE = {"logit": PriorScales(-4.0, 1.5, 0.75, 1.0)}
LAPSE = Parameter(
    (0.005, 0.03), "logit", help="the share of responses that are guesses", default="1", links=_RARE
)
OMISSION = Parameter(
    (0.002, 0.02),
    "logit",
    help="the share of trials left unanswered for reasons other than the deadline",
    default="1",
    links=_RARE,
)
T0 = Parameter(
    (0.2, 0.4),
    "log",
    "s",
    "the non-decision time",
    edge=True,
    links={
        "log": PriorScales(math.log(0.3), 0.75, 0.3, 0.4),
        "identity": PriorScales(0.3, 0.3, 0.1, 0.15),
    },
    range=(0.0, 1e6, "between 0 and 1e6 seconds"),
)
