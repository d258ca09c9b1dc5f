"""From a table of trials to each person's responses in each condition, after the exclusions."""

import itertools
import math
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import number, within
from effortful._jit import Floats, Integers
from effortful.changepoint import BinaryEnvironment, Environment, Strategy, World
from effortful.changepoint.costs import PROBLEMS
from effortful.changepoint.scoring import ideal_observer
from effortful.errors import InputError, listing, require_one_of
from effortful.studies.complexity import binary, cards, worlds
from effortful.studies.complexity.timing import check_timing
from effortful.trials.identity import in_natural_order
from effortful.trials.order import REMEDY, require_unsorted
from effortful.trials.record import Record

MOST_CONDITIONS, MOST_TRIALS = 50, 100_000  # in a study, and for one person
#: In seconds. It is too soon to have set a number, but a choice can be ready in advance.
FASTEST = 0.1
_MANY_BLOCKS, _SHORT_BLOCK = 20, 3
PROBLEM_COLUMNS = ("participant", "condition", "analysis", "cause")


@dataclass(frozen=True)
class Series:
    """One person in one condition, with every outcome of the blocks in which they met it.

    Values are in the data's units, but two outcomes are 0 and 1. Element t of ``responses`` has
    seen ``outcomes`` up to t, whichever row held it, and is NaN if there is none to use.
    """

    participant: str
    condition: str
    world: World
    problem: str
    #: Whether each response picks one of two outcomes.
    chooses: bool
    outcomes: Floats
    responses: Floats
    #: The source that each response aims at, where the data give it.
    targets: Floats
    changes: np.ndarray
    #: Each outcome's place in its block, from 0.
    places: Integers
    #: Each outcome's row in the study's trials, or NaN if its number was skipped.
    rows: Floats

    @property
    def labels(self) -> dict[str, Any]:
        return {"participant": self.participant, "condition": self.condition}

    @cached_property
    def blocks(self) -> list[Floats]:
        edges = [*np.flatnonzero(self.places == 0).tolist(), len(self.places)]
        return [self.outcomes[start:end] for start, end in itertools.pairwise(edges)]

    def responses_of(self, strategy: Strategy) -> Floats:
        """Without response noise. It starts afresh in each block."""
        estimates = np.concatenate([strategy.stream().extend(x) for x in self.blocks])
        return strategy.shrunk(estimates) if self.problem == "prediction" else estimates

    @cached_property
    def ideal(self) -> Floats:
        return self.responses_of(ideal_observer(self.world))

    @property
    def accuracy(self) -> float:
        """The ideal observer's squared error over this person's.

        Without the true source, a response's error is the ideal one plus its distance from that.
        """
        given = ~np.isnan(self.responses)
        answers, ideal, targets = self.responses[given], self.ideal[given], self.targets[given]
        if np.isnan(targets).all():
            least = worlds.theory(self.world, self.problem)["error"].iloc[-1]
            least *= (self.world.spread / worlds.standard(self.world).spread) ** 2
            own = least + np.mean((answers - ideal) ** 2)
        else:
            least, own = (np.nanmean((values - targets) ** 2) for values in (ideal, answers))
        return float(least / own) if own else 1.0

    def random(self, seed: int, purpose: str) -> np.random.Generator:
        """A generator that does not depend on who else is in the study, or what else is drawn."""
        return np.random.default_rng([seed, zlib.crc32(repr((self.labels, purpose)).encode())])


@dataclass
class Study:
    problem: str
    record: Record
    #: Whether the outcomes take two values, and whether the responses pick one of them.
    binary: bool
    chooses: bool
    answers: tuple[float, float]
    fastest: float
    #: The number of conditions that each person met.
    met: pd.Series
    series: list[Series] = field(default_factory=list)
    #: Each condition's world, and a row that describes it.
    worlds: dict[str, World] = field(default_factory=dict)
    conditions: list[dict[str, Any]] = field(default_factory=list)
    #: The participant, condition, analysis and cause of each result that cannot be given.
    problems: list[tuple[str, str, str, str]] = field(default_factory=list)

    def set_aside(self, participant: str, condition: str, analysis: str, cause: object) -> None:
        self.problems.append((participant, condition, analysis, str(cause)))

    def nothing_to_analyse(self) -> InputError:
        causes = (f"{who} has {cause}" for who, _, _, cause in self.problems)
        return InputError(f"Nobody can be analysed: {listing(dict.fromkeys(causes), 3)}.")


def prepare(
    trials: pd.DataFrame,
    problem: str | None = None,
    answers: tuple[float, float] | None = None,
    fastest: float | None = None,
) -> Study:
    """Apply the exclusions to a table from ``read_inferences``, and split it into series."""
    before = trials["response_made"].iloc[0] == "before"
    problem = problem or PROBLEMS[int(before)]
    require_one_of("The problem", problem, PROBLEMS)
    if before and problem == "estimation":
        raise InputError("A response made before the outcome is a prediction, not an estimate.")
    if trials["condition"].nunique() > MOST_CONDITIONS:
        raise InputError(
            f"There are {trials['condition'].nunique():,} conditions, and the limit is "
            f"{MOST_CONDITIONS}. Name a column with fewer values, with --column condition=NAME."
        )
    record, trials = Record.of(trials), trials.copy(deep=False)
    trials.attrs = {}
    _require_order(trials)
    coded = binary.in_zeros_and_ones(trials)
    trials = trials if coded is None else coded
    chooses = coded is not None and binary.are_choices(trials["response"])
    study = Study(
        problem,
        record,
        coded is not None,
        chooses,
        _answers(trials, answers) if coded is None else (0.0, 1.0),
        FASTEST * (not chooses) if fastest is None else number("fastest", fastest),
        trials[trials["used"]].groupby("participant")["condition"].nunique(),
    )
    responses = trials["response"].where(_usable(trials, study, before))
    check_timing(trials, responses)

    found = []
    for name, rows in trials[trials["used"]].groupby("condition"):
        own, who = trials[trials["condition"] == name], set(rows["participant"])
        try:
            world, estimated = worlds.world_of(own, binary=study.binary)
        except InputError as cause:
            for person in in_natural_order(who):
                study.set_aside(person, name, "all", cause)
        else:
            found.append((name, world, estimated, own, who))
    # Conditions that share people go together, from the calmest to the hardest.
    for name, world, estimated, own, _ in sorted(
        found,
        key=lambda c: (min(min(o[4]) for o in found if o[4] & c[4]), c[1].volatility * c[1].noise),
    ):
        _describe(study, name, own, world, estimated)
    people = trials.assign(response=responses).groupby("participant")
    for person in in_natural_order(people.groups):
        _add_person(study, person, people.get_group(person), before)
    if not study.series:
        raise study.nothing_to_analyse()
    return study


def _require_order(trials: pd.DataFrame) -> None:
    """Rows that were sorted either rise steadily, or break up the blocks."""
    for column in ("rt", "outcome"):
        require_unsorted(trials, column, ["participant"])
    sizes = trials.groupby(["participant", "block"]).size().groupby("participant")
    broken = (sizes.count() > _MANY_BLOCKS) & (sizes.median() < _SHORT_BLOCK)
    if broken.any():
        person = broken.idxmax()
        raise InputError(
            f"The rows of participant {person} seem to be out of order: their block, condition "
            f"or trial numbering starts anew {sizes.count()[person]:,} times in "
            f"{sizes.sum()[person]:,} trials. {REMEDY}"
        )


def _answers(trials: pd.DataFrame, given: tuple[float, float] | None) -> tuple[float, float]:
    """By default the card game's range, or else the outcomes' with as much again on each side."""
    if given is not None:
        bounds = within("The range of answers", given, -1e15, 1e15)
        if bounds.shape != (2,) or bounds[0] >= bounds[1]:
            raise InputError(f"The range of answers must be a least and a greatest; got {given}.")
        return float(bounds[0]), float(bounds[1])
    stated = trials.reindex(columns=["prior_mean", "prior_sd"])
    if (stated.to_numpy() == [cards.MEAN, cards.SPREAD]).all():
        return cards.ANSWERS
    least, most = float(trials["outcome"].min()), float(trials["outcome"].max())
    return 2 * least - most, 2 * most - least


def _usable(trials: pd.DataFrame, study: Study, before: bool) -> pd.Series:
    """Whether each response counts. The outcome beside one that does not is still history."""
    (least, most), fastest = study.answers, study.fastest
    reasons = {
        "not kept": ~trials["used"],
        "no response": trials["response"].isna(),
        "neither of the two outcomes": study.chooses & ~trials["response"].isin((0, 1)),
        f"outside {least:g} to {most:g}": ~trials["response"].between(least, most),
        f"faster than {fastest:g} s": trials["rt"].between(0, fastest, inclusive="left"),
        "made before any outcome of the block": before & (trials["trial"] == 1),
    }
    usable = pd.Series(True, trials.index)
    for reason, rows in reasons.items():
        usable &= study.record.leave_out(reason, usable & rows)
    if not usable.any():
        reasons_given = listing(f"{n:,} {why}" for why, n in study.record.left_out.items())
        raise InputError(f"No responses remain. Left out: {reasons_given}.")
    return usable


def _describe(
    study: Study, name: str, trials: pd.DataFrame, world: World, estimated: list[str]
) -> None:
    values = {"volatility": world.volatility}
    if isinstance(world, BinaryEnvironment):
        values |= {"reliability": world.reliability}
    else:
        values |= {"noise": world.noise, "prior_mean": world.mean, "prior_sd": world.spread}
    study.worlds[name] = world
    people = {"condition": name, "people": trials["participant"].nunique()}
    study.conditions.append(people | values | {"estimated": ", ".join(estimated)})
    notes = [
        f"a column gives the {what} as {stated:g}, but its sequences show {values[what]:.2g}, "
        "which is used."
        for what, stated in worlds.belied(trials, estimated).items()
    ]
    if study.binary and trials["source"].nunique() > 2:
        notes.append(
            "the source takes over two values. The strategies assume two jars with the same SD, "
            "so two_state is not the ideal observer there. People's kernels do not depend on this."
        )
    if isinstance(world, Environment) and (bounds := worlds.uniform_range(trials)):
        notes.append(_uniform_note(trials, world, bounds, study.problem))
    for note in notes:
        study.record.note(f"In condition '{name}' {note}")


def _uniform_note(
    trials: pd.DataFrame, world: Environment, bounds: tuple[float, float], problem: str
) -> str:
    blocks = (x.to_numpy() for _, x in trials.groupby(["participant", "block"])["outcome"])
    distance = worlds.gaussian_shortfall(blocks, world, bounds)
    error = worlds.theory(world, problem).loc["bayes", "error"]
    share = (distance / world.spread) ** 2 / error if error else 0.0
    return (
        "the sources look uniform, not Gaussian. The strategies assume a Gaussian with the same "
        "mean and SD. An ideal observer who knew better would differ from Bayes by "
        f"{distance:.2g} (RMS), and cut its error by about {100 * share:.2g}%. People's kernels "
        "do not depend on this."
    )


def _add_person(study: Study, person: str, trials: pd.DataFrame, before: bool) -> None:
    block, trial = trials["block"].to_numpy(), trials["trial"].to_numpy()
    lengths = np.zeros(block.max() + 1, np.int64)
    np.maximum.at(lengths, block, trial)
    if lengths.sum() > MOST_TRIALS:
        raise InputError(
            f"Participant {person} has {lengths.sum():,} trials, and the limit is {MOST_TRIALS:,}. "
            "If they are several people's, pass --column participant=NAME."
        )
    step = (np.cumsum(lengths) - lengths)[block] + trial - 1  # skipped trials leave room
    blocks = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(blocks)) - (np.cumsum(lengths) - lengths)[blocks]

    def spread_out(values: Any, *, of_next: bool = False) -> Floats:
        """By step, and if ``of_next`` with each row's value moved to the step before."""
        array, rows = np.full(len(blocks), math.nan), trial > of_next
        array[step[rows] - of_next] = np.asarray(values, dtype=np.float64)[rows]
        return array

    outcomes, changes = spread_out(trials["outcome"]), spread_out(trials["change"]) == 1
    targets = spread_out(trials["source"], of_next=study.problem == "prediction")
    targets = np.full(len(targets), math.nan) if study.binary else targets  # it may be a label
    rows = spread_out(trials.index)
    met = set(trials.loc[trials["used"], "condition"])
    for name in filter(met.__contains__, study.worlds):
        world, own = study.worlds[name], (trials["condition"] == name).to_numpy()
        responses = spread_out(np.where(own, trials["response"], math.nan), of_next=before)
        given = responses[~np.isnan(responses)]
        if given.size == 0 or (given.size > 1 and np.ptp(given) == 0 and not study.chooses):
            cause = f"the same response, {given[0]:g}, throughout" if given.size else "no responses"
            study.set_aside(person, name, "all", cause)
            continue
        inside = np.isin(blocks, block[own])
        x, y, aims, own_rows = (values[inside] for values in (outcomes, responses, targets, rows))
        shown = (x, y, aims, changes[inside], places[inside], own_rows)
        study.series.append(Series(person, name, world, study.problem, study.chooses, *shown))
