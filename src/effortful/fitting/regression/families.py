"""The families that a prior can have, and reading one from its text."""

import math
import re
from dataclasses import dataclass

import numpy as np

from effortful._jit import Floats
from effortful.errors import InputError, listing

_HALVES = {"halfnormal": "scale", "halfstudentt": "df, scale", "halfcauchy": "scale"}
#: Each family's arguments, for fixed effects, for SDs and for correlations.
ON_EFFECTS = {"normal": "mean, sd", "studentt": "df, mean, scale", "cauchy": "mean, scale"}
ON_EFFECTS |= _HALVES | {f"-{name}": arguments for name, arguments in _HALVES.items()}
ON_SPREADS = _HALVES | {"exponential": "rate", "gamma": "shape, rate"}
ON_CORRELATIONS = {"lkj": "shape"}


@dataclass(frozen=True)
class Prior:
    """With x = (value - centre)/scale, the density is x^(shape - 1) times one of three curves.

    They are exp(-x²/2); Student's with ``freedom`` degrees, if that is finite; or, if ``linear``,
    exp(-x). A ``side`` of 1 or -1 allows only that sign of x.
    """

    family: str
    arguments: tuple[float, ...]

    def __str__(self) -> str:
        return f"{_spelt(self.family)}({', '.join(f'{a:.4g}' for a in self.arguments)})"

    @property
    def side(self) -> int:
        return -1 if self.family.startswith("-") else int(self.family in ON_SPREADS)

    @property
    def linear(self) -> bool:
        return self.family in ("exponential", "gamma")

    @property
    def centre(self) -> float:
        return 0.0 if self.side else self.arguments[-2]

    @property
    def scale(self) -> float:
        return 1 / self.arguments[-1] if self.linear else self.arguments[-1]

    @property
    def shape(self) -> float:
        return self.arguments[0] if self.family in ("gamma", "lkj") else 1.0

    @property
    def freedom(self) -> float:
        if self.family.endswith("studentt"):
            return self.arguments[0]
        return 1.0 if self.family.endswith("cauchy") else math.inf

    def log_density(self, x: Floats) -> Floats:
        """Of x, for a prior on a fixed effect."""
        freedom = self.freedom
        if freedom == math.inf:
            curve = -x * x / 2 - math.log(2 * math.pi) / 2
        else:
            height = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
            curve = (
                height
                - math.log(freedom * math.pi) / 2
                - (freedom + 1) / 2 * np.log1p(x * x / freedom)
            )
        return np.where(self.side * x < 0, -np.inf, curve + math.log(1 + abs(self.side)))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Draws of x."""
        if self.linear:
            return rng.gamma(self.shape, size=count)
        finite = self.freedom < math.inf
        x = rng.standard_t(self.freedom, count) if finite else rng.standard_normal(count)
        return self.side * np.abs(x) if self.side else x


STANDARD = Prior("normal", (0.0, 1.0))


def read_prior(text: str, families: dict[str, str], subject: str) -> Prior:
    match = re.fullmatch(r"([-a-z]+)\((.*)\)", re.sub(r"[\s_]", "", text.lower()))
    family = re.sub(r"(?<=\w)-", "", match[1]) if match else ""
    family = re.sub(r"^(-?(?:half)?)(?:student|t)$", r"\1studentt", family)
    if match and family in families:
        names = families[family].split(", ")
        try:
            values = dict(zip(names, map(float, match[2].split(",")), strict=True))
        except ValueError:
            values = {"mean": math.nan}
        if all(math.isfinite(v) and (v > 0 or name == "mean") for name, v in values.items()):
            return Prior(family, tuple(values.values()))
        forms = f"{_spelt(family)}({families[family]}), with all but a mean above zero"
    else:
        forms = f"one of {listing(f'{_spelt(name)}({own})' for name, own in families.items())}"
    raise InputError(f"The prior on {subject} must be {forms}; got '{text}'.")


def _spelt(family: str) -> str:
    return family.replace("studentt", "student_t")
