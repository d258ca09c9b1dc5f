"""What a study tells those who plan one: its settings, its sizes, and one replicate's tests."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from effortful.fitting.result import Fit


class Tests(NamedTuple):
    #: Each test's p-value, by name.
    p: Mapping[str, float]
    #: The fits that the tests rest on, whose convergence is the replicate's.
    fits: tuple[Fit, ...] = ()


@dataclass(frozen=True)
class Protocol:
    """A study with its cohort's settings chosen. Each study's ``protocol(**settings)`` gives one.

    A size is a number of people in each group, and of trials in each block.
    """

    #: Every setting of the cohort but its size, as plain values.
    cohort: dict[str, Any]
    #: Simulates and analyses one study, from people, trials, a method and a generator. It is sent
    #: to workers, so it is a module's function or a ``partial`` of one.
    replicate: Callable[[int, int, str, np.random.Generator], Tests]
    #: The trials in a block, unless others are asked for.
    trials: int
    #: The fewest people and trials that can be analysed.
    least: tuple[int, int]
    #: The blocks that are analysed together, counting each group's separately.
    blocks: int
    #: The tests' names, or none if each replicate names its own.
    tests: tuple[str, ...] = ()
    #: How a replicate is analysed, if the method that is asked for makes no difference.
    method: str | None = None
