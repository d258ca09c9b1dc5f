"""The log likelihood of each participant's trials, and its gradient, in one compiled pass.

Within one participant, every linear predictor is a constant plus multiples of a few columns that
change from trial to trial. Those multipliers are the participant's *slots*. The likelihood knows
only slots, so it is the same for fixed effects, participant effects and between-person covariates.
The effects of any other grouping factor come as an offset on each trial, and so does
whatever a learner adds.

It knows the response model only as kernels, to whose probability p it adds lapses and omissions:

    answered      (1 - omission)·[(1 - lapse)·p + lapse·guess]
    unanswered    the same plus omission, where p is the chance of no response by the deadline

If RTs were trimmed, p is conditioned on their range, and lapses keep within it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from effortful._elementary import exp, log
from effortful._jit import Floats, Integers, jit
from effortful._kernel import (
    CHUNK,
    EXPONENT,
    FACTOR,
    INPUTS,
    RESPONSE,
    ROW,
    TIME,
    aligned,
    call,
    pad,
)
from effortful._tracing.recurrence import WIDTH
from effortful.fitting.sampling.sweeps import Sweeps, for_people, in_turn, sweep_back, sweep_forward
from effortful.fitting.sampling.truncation import truncate
from effortful.models.links import apply_inverse, slope

ANSWERED, UNANSWERED = range(2)

# The work buffer's own rows, after which comes the kernel's buffer. Each rate has its derivative
# in the next row, as the kernel's inputs do.
LAPSE, OMISSION, _GUESS, _COUNT, _VALUE, _WEIGHT, KERNEL = (n * ROW for n in (0, 2, 4, 5, 6, 7, 8))
_TOGETHER = 256  # short segments are joined up to this many trials, which stay in the nearest cache

#: From slots to each participant's log likelihood and its gradient.
Surface = Callable[[Floats], tuple[Floats, Floats]]


class Inputs(NamedTuple):
    """Each parameter, once for each option if it differs by option. The last two are the rates."""

    #: Where it goes in the work buffer.
    at: Integers
    link: Integers
    #: The slot of its constant, or -1 if it is fixed at ``value``.
    slot: Integers
    value: Floats
    #: Its first row of ``Trials.columns``, then the number of rows. They take the next slots.
    first_column: Integers
    #: Its row among the offsets, or 0 if it has none.
    offset: Integers
    #: Its row of ``Sweeps.places``, or -1 if no signal affects it.
    learned: Integers
    #: The range that an identity link can leave.
    least: Floats
    most: Floats


class Trials(NamedTuple):
    """Trials in segments, each of one participant and one kind. Equal rows can be merged."""

    #: A row for each: participant, start, stop, and ``ANSWERED`` or ``UNANSWERED``.
    segments: Integers
    #: [4, trial]: the RT or the deadline, the response, a lapse's density, and how many trials the
    #: row stands for, which is 0 for padding.
    observed: Floats
    #: Empty, or the ``limits`` that ``truncate`` takes.
    trimming: Floats
    columns: Floats
    inputs: Inputs
    #: The addresses of the density and survival kernels, and what to ask of the second.
    kernels: Integers
    sweeps: Sweeps


def for_columns(trials: Trials, segments: Integers, owners: Integers) -> Trials:
    """With these segments, whose columns of the slots stand for the participants in ``owners``."""
    sweeps = for_people(trials.sweeps, owners)
    return trials._replace(segments=in_turn(segments, sweeps), sweeps=sweeps)


@jit(sums=True)
def log_likelihood(slots: Floats, trials: Trials, exchange: Floats) -> tuple[Floats, Floats]:
    """Each participant's log likelihood and its gradient, or NaN if a parameter leaves its range.

    Args:
        slots: [slot, participant].
        exchange: Empty, or a column for each trial of each segment in turn. Its first row receives
            their log likelihoods. The others hold offsets, and receive the derivatives in them.
    """
    segments, inputs = trials.segments, trials.inputs
    values, gradient = np.zeros(slots.shape[1]), np.zeros(slots.shape)
    work = aligned(KERNEL + INPUTS + 2 * (len(inputs.at) - 2) * ROW)
    spare, limits = np.empty(len(work) if len(trials.trimming) else 0), np.empty((3, CHUNK))
    for j in range(len(inputs.at)):
        if inputs.slot[j] < 0:
            row = work[inputs.at[j] :]
            for i in range(CHUNK):
                row[i] = inputs.value[j]

    sweeps, first, done, group = trials.sweeps, 0, 0, -1
    lanes, tape = aligned(sweeps.work), aligned(sweeps.groups[:, 1].max() * sweeps.frame + WIDTH)
    while first < len(segments):
        if sweeps.address and group != segments[first, 0] // WIDTH:
            if group >= 0:
                sweep_back(sweeps, group, gradient, lanes, tape)
            group = segments[first, 0] // WIDTH
            sweep_forward(sweeps, group, slots, lanes, tape)
        last, length, kind = first, 0, segments[first, 3]
        while last < len(segments) and segments[last, 3] == kind:
            person, start, stop = segments[last, 0], segments[last, 1], segments[last, 2]
            if length and (length + stop - start > _TOGETHER or 0 <= group != person // WIDTH):
                break
            own, lane = exchange[:, done + length :], tape[person % WIDTH :]
            if not _load(work[length:], slots[:, person], trials, start, stop, own, lane):
                values[person] = math.nan
            for k in range(len(trials.trimming)):
                for i in range(stop - start):
                    limits[k, length + i] = trials.trimming[k, start + i]
            last, length = last + 1, length + stop - start
        buffer, count = work[KERNEL:], len(inputs.at) - 2
        call(trials.kernels[kind], buffer, pad(buffer, length, count), trials.kernels[2] * kind)
        if len(trials.trimming):
            truncate(buffer, spare, limits[:, :length], trials.kernels[1], trials.kernels[2], count)
        _mix(work, length, 1.0 if kind == UNANSWERED else 0.0)
        at = 0
        for segment in range(first, last):
            person, start, stop = segments[segment, 0], segments[segment, 1], segments[segment, 2]
            own, lane, by_slot = (
                exchange[:, done + at :],
                tape[person % WIDTH :],
                gradient[:, person],
            )
            values[person] += _collect(work[at:], by_slot, trials, start, stop, own, lane)
            at += stop - start
        first, done = last, done + length
    if group >= 0:
        sweep_back(sweeps, group, gradient, lanes, tape)
    return values, gradient


@jit(inline=True, borrows=True)
def _load(
    work: Floats,
    slots: Floats,
    trials: Trials,
    start: int,
    stop: int,
    exchange: Floats,
    tape: Floats,
) -> bool:
    """Put a segment's observations and parameters in the buffer, and say if all are in range."""
    inputs, length, valid = trials.inputs, stop - start, True
    for row, to in enumerate((KERNEL + TIME, KERNEL + RESPONSE, _GUESS, _COUNT)):
        source, target = trials.observed[row, start:stop], work[to:]
        for i in range(length):
            target[i] = source[i]
    for j in range(len(inputs.at)):
        if inputs.slot[j] < 0:
            continue
        natural = work[inputs.at[j] : inputs.at[j] + length]
        first, last = inputs.first_column[j], inputs.first_column[j + 1]
        varies = first < last or inputs.offset[j] > 0 or inputs.learned[j] >= 0
        natural[0] = slots[inputs.slot[j]]
        if not varies:
            apply_inverse(inputs.link[j], natural[:1])
        constant = natural[0]
        for i in range(length):
            natural[i] = constant
        for c in range(first, last):
            column, multiple = trials.columns[c, start:stop], slots[inputs.slot[j] + 1 + c - first]
            for i in range(length):
                natural[i] += multiple * column[i]
        if inputs.offset[j]:
            for i in range(length):
                natural[i] += exchange[inputs.offset[j], i]
        if inputs.learned[j] >= 0:
            places = trials.sweeps.places[inputs.learned[j], start:stop]
            for i in range(length):
                natural[i] += tape[np.uint64(places[i])]
        if varies:
            apply_inverse(inputs.link[j], natural)
        least, most = inputs.least[j], inputs.most[j]
        if least > -math.inf:
            for i in range(length):
                valid &= (least <= natural[i]) & (natural[i] <= most)
    return valid


@jit(inline=True, borrows=True)
def _mix(work: Floats, length: int, unanswered: float) -> None:
    """Add lapses and omissions. ``_WEIGHT`` is the derivative in the log of the kernel's p.

    Two short loops overlap better than one long one.
    """
    for i in range(length):
        lapse, omission, guess = work[LAPSE + i], work[OMISSION + i], work[_GUESS + i]
        exponent, floor = work[KERNEL + EXPONENT + i], omission * unanswered + lapse * guess
        # Where nothing puts a floor under p, its exponent stays in log space.
        work[_VALUE + i] = kept_out = 0.0 if floor > 0.0 else exponent
        work[_WEIGHT + i] = work[KERNEL + FACTOR + i] * exp(max(exponent - kept_out, -300.0))
    for i in range(length):
        lapse, omission, guess = work[LAPSE + i], work[OMISSION + i], work[_GUESS + i]
        p, count = work[_WEIGHT + i], work[_COUNT + i]
        attended = (1.0 - lapse) * p + lapse * guess
        total = omission * unanswered + (1.0 - omission) * attended
        per_total, value = 1.0 / total, count * (work[_VALUE + i] + log(total))
        weight = count * (1.0 - omission) * (1.0 - lapse) * p * per_total
        work[_VALUE + i], work[_WEIGHT + i] = (value, weight) if count != 0.0 else (0.0, 0.0)
        work[LAPSE + ROW + i] = (1.0 - omission) * (guess - p) * per_total
        work[OMISSION + ROW + i] = (unanswered - attended) * per_total


@jit(inline=True, sums=True, borrows=True)
def _collect(
    work: Floats,
    gradient: Floats,
    trials: Trials,
    start: int,
    stop: int,
    exchange: Floats,
    tape: Floats,
) -> float:
    """Add a segment's derivatives to its participant's gradient, and return its log likelihood."""
    inputs, length = trials.inputs, stop - start
    for j in range(len(inputs.at)):
        if inputs.slot[j] < 0:
            continue
        natural, score = work[inputs.at[j] :], work[inputs.at[j] + ROW :]
        weight = work[_COUNT if inputs.at[j] < KERNEL else _WEIGHT :]
        link, total = inputs.link[j], 0.0
        for i in range(length):
            weighted = weight[i] * score[i] * slope(link, natural[i])
            score[i] = weighted if weight[i] != 0.0 else 0.0
            total += score[i]
        gradient[inputs.slot[j]] += total
        for c in range(inputs.first_column[j], inputs.first_column[j + 1]):
            column, total = trials.columns[c, start:stop], 0.0
            for i in range(length):
                total += score[i] * column[i]
            gradient[inputs.slot[j] + 1 + c - inputs.first_column[j]] += total
        if inputs.offset[j]:
            for i in range(length):
                exchange[inputs.offset[j], i] = score[i]
        if inputs.learned[j] >= 0:
            places = trials.sweeps.places[inputs.learned[j], start:stop]
            for i in range(length):
                tape[np.uint64(places[i] + WIDTH)] += score[i]
    total = 0.0
    for i in range(length):
        total += work[_VALUE + i]
    for i in range(length if len(exchange) else 0):
        exchange[0, i] = work[_VALUE + i]
    return total


NO_EXCHANGE = np.empty((0, 0))


def surface_of(trials: Trials, offsets: Floats = NO_EXCHANGE) -> Surface:
    return lambda slots: log_likelihood(np.ascontiguousarray(slots), trials, offsets.copy())


def order_of(trials: Trials) -> tuple[Integers, Integers]:
    """For each column of an exchange, its row of the trials and its participant."""
    person, start, stop = trials.segments.T[:3]
    sizes = stop - start
    return np.arange(sizes.sum()) + np.repeat(stop - sizes.cumsum(), sizes), np.repeat(
        person, sizes
    )
