"""Who is learning and what the task is, and the table of both that compiled loops read."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from effortful._checks import LIMIT, whole, within
from effortful._jit import Floats
from effortful.errors import InputError, require_one_of

RULES = ("errors", "hinge")
MAX_TRIALS = 1_000_000
#: The coherence of moving dots, in percent, at which the signal is taken to be 1.
UNIT_COHERENCE = 10.0

# The columns of a table of settings.
SIGNAL, INPUT_NOISE, OUTPUT_NOISE, WEIGHT, RATE, HINGE, DELAY, ERROR_DELAY, PENALTY, COST = range(
    10
)
LONGEST = 10


@dataclass(frozen=True)
class Learner:
    """The network of Eq. 1. Any number can be an array, and they broadcast.

    Attributes:
        signal: A, the mean of the input per second.
        input_noise: ci, the input's standard deviation, which caps the SNR at (A/ci)².
        output_noise: co, the standard deviation of the accumulator's own noise.
        weight: u on the first trial, which is the learner's skill.
        learning_rate: λ.
        rule: ``"errors"`` moves the weight after errors only, as Eq. 6 assumes. ``"hinge"`` is the
            literal hinge loss, which also moves it after correct answers if the threshold is below
            1.
    """

    signal: Any = 1.0
    input_noise: Any = 0.1
    output_noise: Any = 1.0
    weight: Any = 0.35
    learning_rate: Any = 0.003
    rule: str = "errors"

    def __post_init__(self) -> None:
        for name in ("signal", "input_noise", "weight", "learning_rate"):
            within(name, getattr(self, name))
        within("output_noise", self.output_noise, 1 / LIMIT)
        require_one_of("rule", self.rule, RULES)


@dataclass(frozen=True)
class Task:
    """The horizon, timing and payoffs. Any number but the horizon can be an array.

    Attributes:
        trials: The horizon in trials.
        rsi: Seconds from a response to the next stimulus.
        t0: Non-decision time in seconds.
        error_penalty: q in Eq. 10: what an error costs, where a correct answer earns 1.
        error_rsi: The ``rsi`` after an error, if it differs.
        control_cost: Eq. 7's cost: this times the squared threshold comes off the reward rate.
        duration: A horizon in seconds, which takes the place of ``trials``.
        longest_decision: Policies choose among thresholds that would take at most this many seconds
            with no drift. Without a limit, a learner with no skill does best by spending years on
            one trial, and with an error penalty above 1 by never answering.
    """

    trials: int = 200
    rsi: Any = 1.2
    t0: Any = 0.3
    error_penalty: Any = 0.3
    error_rsi: Any = None
    control_cost: Any = 0.0
    duration: float | None = None
    longest_decision: Any = 1000.0

    def __post_init__(self) -> None:
        whole("trials", self.trials, 1, MAX_TRIALS)
        for field in fields(self):
            if getattr(self, field.name) is not None:
                within(field.name, getattr(self, field.name))
        within("longest_decision", self.longest_decision, 1e-3)
        shortest = min(np.min(delay) for delay in self.delays)
        if shortest <= 0:
            raise InputError("rsi + t0 must be positive, or guessing would earn without limit.")
        if self.duration is not None:
            within("duration", self.duration, 1e-3, MAX_TRIALS * float(shortest))

    @property
    def delays(self) -> tuple[Floats, Floats]:
        """Seconds of a trial that are not decision time, after a correct answer and an error."""
        after_error = self.rsi if self.error_rsi is None else self.error_rsi
        return np.add(self.rsi, self.t0), np.add(after_error, self.t0)

    def require_trials(self, what: str) -> None:
        if self.duration is not None:
            raise InputError(f"{what} needs a horizon in trials, not a duration.")


def tabulate(learner: Learner, task: Task, *extra: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
    """Broadcast the settings to a row for each cell, with ``extra`` in the last columns.

    Also returns the shape of the grid.
    """
    columns = (
        *(learner.signal, learner.input_noise, learner.output_noise, learner.weight),
        *(learner.learning_rate, learner.rule == "hinge", *task.delays),
        *(task.error_penalty, task.control_cost, task.longest_decision, *extra),
    )
    try:
        grids = np.broadcast_arrays(*(np.asarray(column, dtype=np.float64) for column in columns))
    except ValueError:
        shapes = ", ".join(str(np.shape(column)) for column in columns if np.ndim(column))
        raise InputError(f"Settings of shapes {shapes} do not broadcast together.") from None
    return np.stack([grid.ravel() for grid in grids], axis=1), grids[0].shape


def single(learner: Learner, task: Task, what: str) -> Floats:
    """The table of one learner and one task."""
    table, _ = tabulate(learner, task)
    if len(table) != 1:
        raise InputError(f"{what} takes one learner and one task, not arrays of them.")
    return table


def schedule(threshold: ArrayLike, trials: int) -> Floats:
    """One threshold, or one for each trial, as an array over trials."""
    thresholds = within("threshold", threshold)
    if thresholds.shape not in {(), (trials,)}:
        raise InputError(f"threshold must be one number or {trials}, one for each trial.")
    return np.array(np.broadcast_to(thresholds, trials))
