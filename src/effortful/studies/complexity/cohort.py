"""A simulated cohort for the card game."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from effortful._checks import number, whole
from effortful.changepoint import (
    STRATEGIES,
    DeltaRule,
    Environment,
    Strategy,
    World,
    simplest_adequate,
)
from effortful.errors import require_one_of
from effortful.studies.complexity import cards
from effortful.studies.complexity.worlds import at_best, standard, theory

POLICIES = ("efficient", "fixed", *STRATEGIES)
PREFIX = "simulated-"  # of participants' names

#: A loss, in squared spreads, too small to notice: about 5 points of a card.
_UNNOTICED = 0.001
_TYPOS = _HASTY = 0.003  # shares of trials


@dataclass(frozen=True)
class Players:
    """How simulated people behave, unless ``simulate`` is told otherwise."""

    policy: str = "efficient"
    response_noise: float = 0.25
    lapse: float = 0.0


def simulate(
    people: int | None = None,
    trials: int = cards.TEST_TRIALS,
    *,
    policy: str = Players.policy,
    response_noise: float = Players.response_noise,
    lapse: float = Players.lapse,
    seed: int | np.random.Generator | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate the test trials of the card study. Returns them, and the truth about each block.

    Args:
        people: In each of the two groups. By default, the paper's 85 and 84.
        trials: In each of a person's three blocks.
        policy: ``"efficient"`` people use the simplest strategy within their own tolerance, and
            ignore a loss too small to notice. ``"fixed"`` people use one delta rule everywhere, so
            they neither adapt nor follow the condition. A strategy's name has everyone use that.
        response_noise: The median person's SD, as a share of the ideal observer's RMS error.
        lapse: The share of answers that are guesses over the whole range.
    """
    require_one_of("The policy", policy, POLICIES)
    whole("trials", trials, 1, 100_000)
    if people is not None:
        whole("people", people, 1, 800_000 // trials)
    response_noise, lapse = number("response_noise", response_noise), number("lapse", lapse, 0, 1)
    groups = [group for group in cards.GROUPS for _ in range(people or cards.PEOPLE[group])]
    blocks, truth = [], []
    for index, rng in enumerate(np.random.default_rng(seed).spawn(len(groups))):
        name, group = f"{PREFIX}{index + 1}", groups[index]
        tolerance, sloppiness = rng.lognormal(np.log([0.1, 1.0]), [0.5, 0.3])
        rate = rng.uniform(0.3, 0.7)
        for block, which in enumerate(rng.permutation(3), 1):
            world = cards.GROUPS[group][which]
            strategy = _strategy(policy, standard(world), tolerance, rate)
            error = theory(world, "estimation").loc["bayes", "error"]
            sd = response_noise * sloppiness * world.spread * np.sqrt(error)
            labels = {"participant": name, "group": group, "block": block}
            labels |= {"volatility": world.volatility, "noise": world.noise}
            blocks.append(pd.DataFrame(labels | _play(world, strategy, trials, sd, lapse, rng)))
            truth.append(labels | {"strategy": strategy.name, "response_sd": sd})
    fixed = {"response_made": "after", "prior_mean": cards.MEAN, "prior_sd": cards.SPREAD}
    return pd.concat(blocks, ignore_index=True).assign(**fixed), pd.DataFrame(truth)


def _strategy(policy: str, world: World, tolerance: float, rate: float) -> Strategy:
    if policy == "fixed":
        return DeltaRule(world, rate)
    if policy == "efficient":
        table = theory(world, "estimation")
        noticed = table["inaccuracy"].where(table["loss"] > _UNNOTICED, 0.0)
        policy = simplest_adequate(table.assign(inaccuracy=noticed), tolerance)
    return at_best(policy, world, "estimation")


def _play(
    world: Environment,
    strategy: Strategy,
    trials: int,
    sd: float,
    lapse: float,
    rng: np.random.Generator,
) -> dict[str, object]:
    dealt = cards.deal(world, trials, rng)
    belief = strategy.estimate((dealt["outcome"].to_numpy() - world.mean) / world.spread)
    answers = rng.normal(world.mean + world.spread * belief, sd)
    guess, typo, hasty = rng.random((3, trials)) < [[lapse], [_TYPOS], [_HASTY]]
    answers = np.where(guess, rng.uniform(*cards.ANSWERS, trials), answers)
    return {
        "trial": np.arange(1, trials + 1),
        **{name: dealt[name] for name in ("outcome", "source", "change")},
        "response": np.where(typo, 10 * answers, answers).round().astype("int64"),
        "rt": np.where(hasty, 0.05, rng.lognormal(0.7, 0.4, trials)).round(3),
    }
