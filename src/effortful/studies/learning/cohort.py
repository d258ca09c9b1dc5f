"""Simulated participants in the two-block study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from effortful import diffusion
from effortful._checks import LIMIT, number, whole, within
from effortful._jit import Floats
from effortful.diffusion.simulation import Seed
from effortful.errors import InputError, require_one_of
from effortful.learning import Learner, Task, optimal_threshold
from effortful.learning.dynamics import weight_paths
from effortful.learning.network import run_networks
from effortful.learning.setting import RULES, SIGNAL, UNIT_COHERENCE, tabulate

POLICIES = ("evcl", "greedy", "carry_over")
DYNAMICS = ("network", "mean")
PREFIX = "simulated-"  # of participants' names
_PAPERS_GROUPS: dict[float, int] = {5: 58, 10: 50, 15: 51}
_MOST_PEOPLE = 100_000
_BY_GROUP = ("trials", "rule", "reward", "error_penalty")


@dataclass(frozen=True)
class Group:
    """People who share a Block 1 coherence, in percent. ``None`` is the ``Cohort``'s setting."""

    coherence: float
    people: int = 50
    trials: int | None = None
    rule: str | None = None
    reward: float | None = None
    error_penalty: float | None = None

    def __post_init__(self) -> None:
        number("A coherence", self.coherence, most=100)
        whole("A group's people", self.people, 0, _MOST_PEOPLE)
        _check_task(self)


def _check_task(settings: "Group | Cohort") -> None:
    if settings.trials is not None:
        whole("trials", settings.trials, 2, 10_000)
    if settings.rule is not None:
        require_one_of("rule", settings.rule, RULES)
    if settings.reward is not None:
        number("reward", settings.reward, 1 / LIMIT)
    if settings.error_penalty is not None:
        number("The error penalty", settings.error_penalty)


@dataclass(frozen=True)
class Cohort:
    """The study's design and the population that takes part.

    The groups and block lengths are the paper's. The other defaults are ours. A pair is the median
    and log standard deviation of a log-normal distribution over people.

    Attributes:
        policy: How people set their Block 2 threshold: ``"evcl"``, ``"greedy"`` or
            ``"carry_over"``.
        groups: The number of people at each Block 1 coherence, in percent; or a ``Group`` for each,
            which can have its own ``trials``, ``rule``, ``reward`` and ``error_penalty``.
        trials: In each block.
        habit: The first Block 1 threshold, which is independent of skill and learning rate.
        habit_change: The last Block 1 threshold as a multiple of the first.
        collapse: Of the bounds in Block 1, per second. They are constant in Block 2.
        carry_over: The share of the Block 2 threshold that is the last one of Block 1. The rest is
            the policy's threshold for that person's signal, starting weight and learning rate.
        threshold_noise: The log standard deviation of noise on the Block 2 threshold.
        detection_noise: The log standard deviation of baseline RTs about t0, over people and
            trials.
        error_penalty: What an error costs, where a correct answer earns ``reward``. Policies depend
            only on their ratio, which is Eq. 10's q.
        rule: When the weight moves, as for ``effortful.learning.Learner``.
        dynamics: ``"network"`` people learn from their own trials, as Eq. 1's network does.
            ``"mean"`` people follow Eq. 6's mean course, whatever they answer.
    """

    policy: str = "evcl"
    groups: Mapping[float, int] | Sequence[Group] = field(default_factory=_PAPERS_GROUPS.copy)
    trials: int = 200
    baseline_trials: int = 20
    weight: tuple[float, float] = (0.3, 0.4)
    learning_rate: tuple[float, float] = (0.004, 0.8)
    habit: tuple[float, float] = (1.3, 0.2)
    habit_change: tuple[float, float] = (0.92, 0.05)
    t0: tuple[float, float] = (0.3, 0.15)
    detection_noise: tuple[float, float] = (0.05, 0.15)
    collapse: float = 0.1
    carry_over: float = 0.5
    threshold_noise: float = 0.1
    input_noise: float = 0.1
    rsi: float = 1.2
    error_penalty: float = 0.3
    reward: float = 1.0
    rule: str = "errors"
    dynamics: str = "network"

    def __post_init__(self) -> None:
        require_one_of("policy", self.policy, POLICIES)
        require_one_of("dynamics", self.dynamics, DYNAMICS)
        _check_task(self)
        for setting in fields(self)[2:]:
            if setting.name not in (*_BY_GROUP, "dynamics"):
                within(setting.name, getattr(self, setting.name))
        within("carry_over", self.carry_over, most=1)
        within("The number of people", sum(g.people for g in self.listed_groups()), 1, _MOST_PEOPLE)

    def listed_groups(self) -> list[Group]:
        if isinstance(self.groups, Mapping):
            return [Group(coherence, people) for coherence, people in self.groups.items()]
        if not (isinstance(self.groups, Sequence) and all(type(g) is Group for g in self.groups)):
            raise InputError(
                "groups must give the people at each coherence, as in {5: 20, 15: 20}, or be a "
                "list such as [Group(5, reward=2), Group(15)]."
            )
        return list(self.groups)

    def with_people(self, people: int) -> "Cohort":
        """The same cohort, with this many people in each group."""
        return replace(self, groups=[replace(g, people=people) for g in self.listed_groups()])


def simulate(cohort: Cohort | None = None, seed: Seed = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate the study.

    Returns:
        The trials, with ``participant``, ``block`` (``baseline``, ``1`` or ``2``), ``trial``,
        ``coherence`` (the group's), ``stimulus_coherence`` (the trial's), ``rt`` and ``response``;
        and each person's true values. Both have ``reward`` and ``penalty`` unless those are the
        defaults, and ``group`` if two groups share a coherence.
    """
    cohort, rng = cohort or Cohort(), np.random.default_rng(seed)
    people = _people(cohort, rng)
    people["noise"] = rng.lognormal(0, cohort.threshold_noise, len(people))
    detections = _detections(cohort, people["t0"], rng)
    groups = [_first_block(cohort, members, rng) for _, members in people.groupby("group")]
    first, truth = (pd.concat(parts, ignore_index=True) for parts in zip(*groups, strict=True))
    about = people[_design_columns(people)]

    def block(label: str, lengths: Any, responses: pd.DataFrame) -> pd.DataFrame:
        rows = about.loc[about.index.repeat(lengths)]
        rows.insert(1, "block", label)
        rows.insert(2, "trial", rows.groupby(level=0).cumcount() + 1)
        rows["stimulus_coherence"] = rows["coherence"] * (label == "1")
        return rows.reset_index(drop=True).join(responses)

    threshold, t0 = (
        np.repeat(own.to_numpy(), people["trials"])
        for own in (truth["block2_threshold"], people["t0"])
    )
    second = diffusion.simulate(len(t0), drift=0.0, threshold=threshold, t0=t0, seed=rng)
    blocks = [
        block("baseline", cohort.baseline_trials, detections),
        block("1", people["trials"], first),
        block("2", people["trials"], second),
    ]
    trials = pd.concat(blocks).sort_values("participant", kind="stable", ignore_index=True)
    return trials, pd.concat([about, people[["weight", "learning_rate", "t0"]], truth], axis=1)


def _people(cohort: Cohort, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each person: their group's settings, and their own values."""
    usual = {name: getattr(cohort, name) for name in _BY_GROUP}
    groups = pd.DataFrame(
        usual | {name: v for name, v in vars(group).items() if v is not None} | {"group": number}
        for number, group in enumerate(cohort.listed_groups(), 1)
    )
    people = groups.loc[groups.index.repeat(groups["people"])].reset_index(drop=True)
    people["participant"] = [f"{PREFIX}{i + 1:03d}" for i in people.index]
    for name in ("weight", "learning_rate", "t0", "habit", "habit_change"):
        median, log_sd = getattr(cohort, name)
        people[name] = median * rng.lognormal(0, log_sd, len(people))
    return people.rename(columns={"error_penalty": "penalty"})


def _design_columns(people: pd.DataFrame) -> list[str]:
    columns = ["participant", "coherence"]
    if people["group"].nunique() > people["coherence"].nunique():
        columns.append("group")
    if (people[["reward", "penalty"]] != [Cohort.reward, Cohort.error_penalty]).any(axis=None):
        columns += ["reward", "penalty"]
    return columns


def _first_block(
    cohort: Cohort, members: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A group's responses in Block 1, and each member's true values."""
    own = {name: values.to_numpy() for name, values in members.items()}
    trials, signal = int(own["trials"][0]), own["coherence"] / UNIT_COHERENCE
    learner = Learner(
        signal, cohort.input_noise, 1.0, own["weight"], own["learning_rate"], own["rule"][0]
    )
    task = Task(trials, cohort.rsi, own["t0"], own["penalty"] / own["reward"])
    first = own["habit"][:, None] * own["habit_change"][:, None] ** np.linspace(0, 1, trials)
    weights, responses = _learn(cohort, tabulate(learner, task)[0], first, rng)
    responses["rt"] += np.repeat(own["t0"], trials)
    noise = np.hypot(cohort.input_noise * weights, 1)
    drift = signal[:, None] * weights / noise

    second = first[:, -1]
    if cohort.policy != "carry_over":
        planned = optimal_threshold(learner, task, discount=float(cohort.policy == "evcl"))
        second = (1 - cohort.carry_over) * planned + cohort.carry_over * second
    truth = {
        "starting_drift": drift[:, 0],
        "change_in_drift": drift[:, -1] - drift[:, 0],
        "final_threshold": (first / noise)[:, -1],
        "block2_threshold": second * own["noise"] / noise[:, 0],
    }
    return responses, pd.DataFrame(truth)


def _learn(
    cohort: Cohort, table: Floats, thresholds: Floats, rng: np.random.Generator
) -> tuple[Floats, pd.DataFrame]:
    """Weights as [person, trial], and the responses, with decision times as their ``rt``."""
    if cohort.dynamics == "network":
        weights, times, correct = run_networks(rng, table, thresholds, float(cohort.collapse))
        return weights, pd.DataFrame({"rt": times.ravel(), "response": correct.ravel().astype(int)})
    weights = weight_paths(table, thresholds)
    noise = np.hypot(cohort.input_noise * weights, 1)
    drift, threshold = (table[:, [SIGNAL]] * weights / noise).ravel(), (thresholds / noise).ravel()
    return weights, diffusion.simulate(
        len(drift), drift=drift, threshold=threshold, collapse=cohort.collapse, seed=rng
    )


def _detections(cohort: Cohort, t0: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    between, within_person = cohort.detection_noise
    usual = np.repeat(t0.to_numpy() * rng.lognormal(0, between, len(t0)), cohort.baseline_trials)
    return pd.DataFrame({"rt": usual * rng.lognormal(0, within_person, len(usual)), "response": 1})
