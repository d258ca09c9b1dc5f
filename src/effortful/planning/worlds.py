"""Stated worlds, and a design of blocks in them, which gives each replicate fresh outcomes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from effortful._checks import LIMIT, number, whole, within
from effortful.changepoint.environment import BinaryEnvironment, Environment
from effortful.errors import InputError, listing
from effortful.fitting.regression.options import MOST_OPTIONS
from effortful.fitting.regression.selection import MAX_TRIALS
from effortful.learners.learning_model import BLOCK
from effortful.planning.designs import Crossed

_NAMES = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_MOST_BLOCKS = 1000
_REFERENCE_TRIALS = 500  # in each world


@dataclass(frozen=True)
class Bandit:
    """Options whose rewards are drawn afresh on each trial. Give ``chances``, or the other two.

    Attributes:
        chances: Each option's chance of a reward of 1. Otherwise it gives 0.
        means: Each option's mean reward.
        sd: The SD of rewards about that: one number, or one for each option.
    """

    chances: Sequence[float] | None = None
    means: Sequence[float] | None = None
    sd: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if {self.means is None, self.sd is None} != {self.chances is not None}:
            raise InputError("A bandit takes each option's chances, or else their means and sd.")
        limits = {"chances": (0, 1), "means": (-LIMIT, LIMIT), "sd": (0, LIMIT)}
        for name, given in _stated(self).items():
            values = within(name, given, *limits[name])
            if name != "sd" and not (values.ndim == 1 and 2 <= len(values) <= MOST_OPTIONS):
                raise InputError(f"{name} takes a number for each of 2 to {MOST_OPTIONS} options.")
            if name == "sd" and values.shape not in {(), np.shape(self.expected)}:
                raise InputError("sd takes one number, or one for each option.")
            object.__setattr__(self, name, tuple(values.tolist()) if values.ndim else float(values))

    @property
    def expected(self) -> np.ndarray:
        """Each option's mean reward."""
        return np.array(self.chances or self.means)

    @property
    def mean(self) -> float:
        return float(self.expected.mean())

    @property
    def spread(self) -> float:
        """The SD of all the options' rewards together."""
        own = self.expected * (1 - self.expected) if self.chances else np.square(self.sd or 0.0)
        return math.sqrt(np.mean(own) + self.expected.var())

    def sample(self, steps: int, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        """A row for each trial, with each option's reward in ``outcome_0``, ``outcome_1``, ..."""
        rng = np.random.default_rng(seed)
        shape = whole("steps", steps, 1, MAX_TRIALS), len(self.expected)
        if self.sd is None:
            rewards = (rng.random(shape) < self.expected).astype(np.float64)
        else:
            rewards = rng.normal(self.expected, self.sd, shape)
        return pd.DataFrame(rewards).add_prefix("outcome_")


@dataclass(frozen=True)
class Stimulus:
    """A perceptual task for the learning network.

    Attributes:
        signal: A, the mean evidence per second for the right answer.
    """

    signal: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "signal", number("signal", self.signal))

    def sample(self, steps: int, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        return pd.DataFrame({"signal": np.full(whole("steps", steps, 1, MAX_TRIALS), self.signal)})


World: TypeAlias = Environment | BinaryEnvironment | Bandit | Stimulus
Worlds: TypeAlias = World | Sequence[World] | Mapping[str, World]

_KINDS: dict[type, list[set[str]]] = {
    BinaryEnvironment: [{"volatility", "reliability"}],
    Environment: [{"volatility", "noise"}],
    Bandit: [{"chances"}, {"means", "sd"}],
    Stimulus: [{"signal"}],
}


def world_with(settings: Mapping[str, Any]) -> World:
    """The kind of world that has these settings."""
    for kind, forms in _KINDS.items():
        if any(form <= settings.keys() <= {f.name for f in fields(kind)} for form in forms):
            world: World = kind(**settings)
            return world
    raise InputError(
        "A world has a volatility and a reliability; a volatility and a noise, with any mean and "
        f"spread; chances; means and sd; or a signal. Got: {listing(settings) or 'none'}."
    )


def named(given: Any) -> dict[str, World]:
    """By their own names, or else as A, B, ..."""
    if not isinstance(given, Mapping):
        listed = (
            [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
        )
        whole("The number of worlds with no name", len(listed), 0, len(_NAMES))
        given = dict(zip(_NAMES, listed, strict=False))
    for world in given.values():
        if type(world) not in _KINDS:
            raise InputError(
                "A world is an Environment or a BinaryEnvironment from ef.changepoint, or a Bandit "
                f"or a Stimulus from ef.planning; got {world!r}."
            )
    if len({(type(world), *world.sample(1, 0)) for world in given.values()}) > 1:
        raise InputError("A study's worlds must be of one kind, with the same number of options.")
    return {str(name): world for name, world in given.items()}


@dataclass(frozen=True)
class Blocks:
    """Each person's trials in equal blocks, with the ``crossed`` levels in turn within each.

    People take the worlds in turn from different starts, which counterbalances them. With fewer
    blocks than worlds, the worlds differ between people.
    """

    crossed: Crossed
    worlds: dict[str, World]
    count: int

    @classmethod
    def of(cls, crossed: Crossed, worlds: Worlds | None, count: int | None) -> "Blocks":
        own = named(worlds)
        count = whole("blocks", max(len(own), 1) if count is None else count, 1, _MOST_BLOCKS)
        design = cls(crossed, own, count)
        made = {"block", "trial", "progress", *(design._outcomes([0], [1], None) if own else ())}
        for name in made.intersection([*crossed.within, *crossed.between]):
            raise InputError(f"The design already has a column '{name}'. Give yours another name.")
        return design

    @property
    def known(self) -> dict[str, Any]:
        """The settings of a learner that the worlds decide."""
        worlds = [world for world in self.worlds.values() if not isinstance(world, Stimulus)]
        if not worlds:
            return {}
        means, spreads = np.array([(world.mean, world.spread) for world in worlds]).T
        spread = math.sqrt(np.mean(spreads**2) + means.var())
        known = {"centre": float(means.mean()), "spread": spread, "feedback": "partial"}
        jars = [world.reliability for world in worlds if isinstance(world, BinaryEnvironment)]
        return known | ({"reliability": float(np.mean(jars))} if jars else {})

    @property
    def described(self) -> dict[str, Any]:
        worlds = {
            f"world {name}": ", ".join(f"{key} {value}" for key, value in _stated(world).items())
            for name, world in self.worlds.items()
        }
        return worlds | {"blocks": self.count}

    @property
    def reference(self) -> pd.DataFrame:
        """Trials in every world and condition, which are the same for any size and seed."""
        people = len(self.crossed.between) * max(len(self.worlds), 1)
        each = max(_REFERENCE_TRIALS // self.count, len(self.crossed.within), 2)
        return self.rows(people, each * self.count, np.random.default_rng(0))

    def including(self, predictors: list[str]) -> "Blocks":
        return self

    def rows(self, people: int, trials: int, rng: np.random.Generator) -> pd.DataFrame:
        """``trial`` and ``progress`` start again in each block."""
        if trials < 2 * self.count:
            raise InputError(
                f"{trials} trials for each person are too few for {self.count} blocks."
            )
        lengths = np.diff(np.arange(self.count + 1) * trials // self.count)
        parts = [
            self.crossed.rows(people, length, rng).assign(block=block)
            for block, length in enumerate(lengths.tolist(), 1)
        ]
        rows = pd.concat(parts, ignore_index=True)
        rows = rows.iloc[rows["participant"].astype("int64").argsort(kind="stable")]
        sizes = np.tile(lengths, people)
        rows = rows.reset_index(drop=True).assign(**{BLOCK: np.arange(len(sizes)).repeat(sizes)})
        if not self.worlds:
            return rows
        person, block = np.divmod(np.arange(len(sizes)), self.count)
        start = person // len(self.crossed.between)  # so that no group has an order of its own
        return rows.join(self._outcomes((start + block) % len(self.worlds), sizes, rng))

    def _outcomes(self, which: Any, sizes: Any, rng: np.random.Generator | None) -> pd.DataFrame:
        worlds, each = list(self.worlds.values()), np.repeat(which, sizes)
        drawn = [worlds[i].sample(size, rng) for i, size in zip(which, sizes, strict=True)]
        outcomes = pd.concat(drawn, ignore_index=True).rename(columns={"observation": "outcome"})
        outcomes = outcomes.astype(dict.fromkeys(outcomes.select_dtypes("bool"), "int64"))
        settings = pd.DataFrame(map(_predictors, worlds)).add_prefix("world_")
        settings.insert(0, "world", pd.Categorical(list(self.worlds), list(self.worlds)))
        return settings.iloc[each].reset_index(drop=True).join(outcomes)


def _stated(world: World) -> dict[str, Any]:
    values = {field.name: getattr(world, field.name) for field in fields(world)}
    return {name: value for name, value in values.items() if value is not None}


def _predictors(world: World) -> dict[str, float]:
    if not isinstance(world, Bandit):
        return _stated(world)
    second, best = np.sort(world.expected)[-2:]
    return {"mean": world.mean, "spread": world.spread, "difference": round(best - second, 12)}
