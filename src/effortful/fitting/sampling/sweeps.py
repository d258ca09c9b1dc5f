"""Running a learner inside the likelihood, for a *group* of participants at a time.

The sweep forward leaves on a tape what the signals add to each parameter's linear predictor. The
likelihood reads that, and writes its derivative beside it. The sweep back turns those into
derivatives in the slots.
"""

from typing import NamedTuple

import numpy as np

from effortful._jit import Floats, Integers, jit
from effortful._kernel import call
from effortful._tracing.recurrence import BACKWARD, FORWARD, WIDTH


class Sweeps(NamedTuple):
    #: Those of a ``Recurrence``. The address is 0 if there is no learner.
    address: int
    work: int
    frame: int
    #: The slots that are its constants.
    slots: Integers
    #: [trial, column, lane] for one group after another, flattened.
    columns: Floats
    #: For each group, where its columns start and how many trials it has.
    groups: Integers
    #: [input that is learned, packed row]: its place on the tape, in the first lane.
    places: Integers
    #: The columns as [row of the history, column], and each participant's first row, then the end.
    table: Floats
    starts: Integers


def no_sweeps() -> Sweeps:
    whole, grid = np.empty(0, np.int64), np.zeros((1, 2), np.int64)
    return Sweeps(0, 0, 0, whole, np.empty(0), grid, grid, np.empty((0, 0)), whole)


def for_people(sweeps: Sweeps, owners: Integers) -> Sweeps:
    """With each column of the slots meeting the trials of its owner.

    A lane whose trials have ended repeats its first, which starts a block and so cannot overflow.
    """
    if not sweeps.address:
        return sweeps
    padded = np.pad(owners, (0, -len(owners) % WIDTH), "edge").reshape(-1, WIDTH)
    distinct, which = np.unique(padded, axis=0, return_inverse=True)
    blocks = []
    for first, stop in zip(sweeps.starts[distinct], sweeps.starts[distinct + 1], strict=True):
        rows = first + np.arange((stop - first).max())[:, None]
        blocks.append(sweeps.table[np.where(rows < stop, rows, first)].mT)
    sizes = np.array([block.size for block in blocks])
    groups = np.column_stack([sizes.cumsum() - sizes, list(map(len, blocks))])
    return sweeps._replace(columns=np.concatenate(blocks, axis=None), groups=groups[which.ravel()])


def in_turn(segments: Integers, sweeps: Sweeps) -> Integers:
    """Segments of a kind together, and if there is a learner, one group after another."""
    group = segments[:, 0] // WIDTH * bool(sweeps.address)
    return segments[np.lexsort([segments[:, 3], group])]


@jit(borrows=True)
def sweep_forward(sweeps: Sweeps, group: int, slots: Floats, work: Floats, tape: Floats) -> None:
    for row, slot in enumerate(sweeps.slots):
        for lane in range(WIDTH):
            work[row * WIDTH + lane] = slots[slot, min(group * WIDTH + lane, slots.shape[1] - 1)]
    start, trials = sweeps.groups[group, 0], sweeps.groups[group, 1]
    call(sweeps.address, work, tape, sweeps.columns[start:], trials, FORWARD)


@jit(borrows=True)
def sweep_back(sweeps: Sweeps, group: int, gradient: Floats, work: Floats, tape: Floats) -> None:
    start, trials = sweeps.groups[group, 0], sweeps.groups[group, 1]
    call(sweeps.address, work, tape, sweeps.columns[start:], trials, BACKWARD)
    for row, slot in enumerate(sweeps.slots, len(sweeps.slots)):
        for lane in range(min(WIDTH, gradient.shape[1] - group * WIDTH)):
            gradient[slot, group * WIDTH + lane] += work[row * WIDTH + lane]
