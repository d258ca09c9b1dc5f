"""Every strategy at its best in one world, with its error and its cost."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import whole
from effortful.changepoint.baselines import Kalman, ReducedBayes
from effortful.changepoint.bayes import Bayes
from effortful.changepoint.costs import PROBLEMS, Costs
from effortful.changepoint.environment import BinaryEnvironment, World
from effortful.changepoint.linear import DeltaRule, Evidence, Memoryless, Prior, SlidingWindow
from effortful.changepoint.measures import ratio
from effortful.changepoint.mixtures import DeltaMixture, Mixture, WilsonMixture, WindowMixture
from effortful.changepoint.scoring import Trial, standard_error
from effortful.changepoint.strategy import Strategy
from effortful.changepoint.tuning import tune
from effortful.changepoint.two_state import TwoState
from effortful.errors import InputError, require_one_of

#: A strategy's name, or a class or function that makes a strategy for a given world.
Choice = str | Callable[[World], Strategy]

_PAPERS = (
    Evidence,
    Prior,
    Memoryless,
    DeltaRule,
    SlidingWindow,
    DeltaMixture,
    WindowMixture,
    Bayes,
)
_OTHERS = (WilsonMixture, Kalman, ReducedBayes)
KINDS: dict[str, Any] = {kind.name: kind for kind in _PAPERS + _OTHERS}
#: The paper's strategies, and the others that are built in.
STRATEGIES = tuple(kind.name for kind in _PAPERS)
BASELINES = tuple(kind.name for kind in _OTHERS)
#: The same hierarchy for two jars, under their own ideal observer.
BINARY_STRATEGIES = (*STRATEGIES[:-1], TwoState.name)
DEFAULT_STEPS = 400_000
_MOST_STEPS, _MOST_UNITS = 20_000_000, 10


def kinds_for(world: World) -> dict[str, Any]:
    """The built-in strategies by name. In either world, ``bayes`` names the ideal observer."""
    if isinstance(world, BinaryEnvironment):
        return KINDS | dict.fromkeys((Bayes.name, TwoState.name), TwoState)
    return KINDS


@dataclass(frozen=True)
class Contest:
    """A world with one sequence to tune on and another to score on."""

    world: World
    training: Trial
    test: Trial
    units: int

    @classmethod
    def set_up(cls, world: World, steps: int, units: int, seed: int | None) -> "Contest":
        whole("steps", steps, 1000, _MOST_STEPS)
        whole("units", units, 1, _MOST_UNITS)
        first, second = np.random.default_rng(
            seed if seed is None else whole("seed", seed, 0, 2**63)
        ).spawn(2)
        return cls(
            world,
            Trial(world, max(steps // 10, 4000), 300, first),
            Trial(world, steps, 1000, second),
            units,
        )

    def enter(self, choice: Choice) -> Strategy:
        if isinstance(choice, str):
            kinds = kinds_for(self.world)
            require_one_of("A strategy", choice, kinds)
            kind = kinds[choice]
            return (
                tune(kind, self.units, self.training)
                if issubclass(kind, Mixture)
                else kind(self.world)
            )
        return own_strategy(choice, self.world)

    def score(self, strategy: Strategy, costs: Costs) -> dict[str, dict[str, float]]:
        """A strategy's measures for each problem."""
        world, ideal = self.world, self.test.ideal_error
        errors = self.test.errors(strategy)
        problems = {
            "estimation": (errors, ideal),
            "prediction": (
                strategy.prediction_error(errors),
                self.test.ideal.prediction_error(ideal),
            ),
        }
        scores = {}
        for problem, (own, least) in problems.items():
            error, floor = float(own.mean()), float(least.mean())
            # Anything smaller is rounding.
            loss = error - floor if error - floor > 1e-13 * floor + 1e-20 else 0.0
            inaccuracy = ratio(loss, floor)
            spread = (
                standard_error(own - (1 + inaccuracy) * least) / floor if floor and loss else 0.0
            )
            scores[problem] = {
                "error": error * world.spread**2,
                "error_se": standard_error(own) * world.spread**2,
                "inaccuracy": inaccuracy,
                "inaccuracy_se": spread,
                "loss": loss,
                "accuracy": 1 / (1 + inaccuracy),
                "complexity": complexity(strategy, problem, costs),
            } | strategy.operations_for(problem)._asdict()
        return scores


def own_strategy(choice: Callable[[World], Strategy], world: World) -> Strategy:
    """What a user's class or function makes, after checking it."""
    strategy = choice(world) if callable(choice) else None
    if not (
        isinstance(strategy, Strategy)
        and hasattr(strategy, "name")
        and hasattr(strategy, "operations")
    ):
        raise InputError(
            "Give a strategy's name, or a class or function that takes a world and "
            f"returns a Strategy with a name and operations; got {choice!r}."
        )
    return strategy


def complexity(strategy: Strategy, problem: str, costs: Costs) -> float:
    """That of Bayes is unbounded at any prices."""
    unbounded = isinstance(strategy, Bayes)
    return math.inf if unbounded else costs.complexity(strategy.operations_for(problem))


def line_up(contest: Contest, extra: Sequence[Choice]) -> list[Strategy]:
    """The paper's strategies and the extra ones, each at its best."""
    strategies = [
        contest.enter(choice)
        for choice in (*STRATEGIES, *([extra] if isinstance(extra, str) else extra))
    ]
    names = [strategy.name for strategy in strategies]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two strategies are called '{max(names, key=names.count)}'. Give each its own name."
        )
    return strategies


def best(
    name: str,
    world: World,
    *,
    units: int = 2,
    steps: int = DEFAULT_STEPS,
    seed: int | None = None,
) -> Strategy:
    """A named strategy with its best parameters, which serve both problems."""
    return Contest.set_up(world, steps, units, seed).enter(name)


def compare(
    world: World,
    problem: str = "estimation",
    *,
    extra: Sequence[Choice] = (),
    costs: Costs | None = None,
    units: int = 2,
    steps: int = DEFAULT_STEPS,
    seed: int | None = None,
) -> pd.DataFrame:
    """Compare the paper's eight strategies, each with its best parameters.

    Args:
        world: An ``Environment``, or a ``BinaryEnvironment``, whose ideal is ``two_state``.
        problem: ``"estimation"`` of the present source, or ``"prediction"`` of the next.
        extra: More strategies: names from ``BASELINES``, or classes or functions that take a world.
        units: In each mixture.
        steps: Simulated for scoring. There are more if they would hold under 1,000 changes. Tuning
            uses another, shorter sequence.

    Returns:
        A row for each strategy. ``error`` is in the world's units, squared, and its ``error_se`` is
        0 if it is exact. Against the ideal error E*, ``inaccuracy`` is (E - E*)/E*, ``loss`` is
        E - E* in squared spreads, and ``accuracy`` is E*/E. Then come ``complexity``, the
        operations behind it, and the ``parameters``.
    """
    require_one_of("The problem", problem, PROBLEMS)
    contest = Contest.set_up(world, steps, units, seed)
    rows = {
        strategy.name: contest.score(strategy, costs or Costs())[problem]
        | {"parameters": strategy.parameters}
        for strategy in line_up(contest, extra)
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")
