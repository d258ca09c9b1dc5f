"""The exact log posterior when there are grouping factors beside the participant, such as items.

Their standardised effects u come first. Each factor is a ``Block`` with the coordinates of
``coordinates``, in which its levels take the participants' place. Given u, the summary of the fixed
and participant effects shifts by a linear ``Coupling``, and those follow as they do without items.

Some combinations of levels, such as their mean, cannot be told from the fixed effects or from the
participants, so the data say much less of them than of any one level. A block's levels are
therefore rotated first, to make each such combination a level of its own. The prior does not
notice, as the levels are independent and alike. ``elimination`` finds all of these.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from effortful._jit import Floats, Integers, jit
from effortful.fitting.sampling.coordinates import (
    Point,
    Summary,
    gradient_at,
    linear_gradient,
    locate,
    log_posterior_at,
    shifted,
)
from effortful.fitting.sampling.folding import Folds
from effortful.fitting.sampling.hierarchy import Hierarchy
from effortful.fitting.sampling.likelihood import Trials


class Coupling(NamedTuple):
    """A sparse matrix, from u to the shift of a summary, as dense patches.

    A patch is the rows that have the same columns, as one participant's do. Reading the values is
    most of the work, so they have single precision, which changes the coordinates and nothing else.
    """

    #: [patch, 3]: where it starts in each of the next three. Then where the last stops.
    starts: Integers
    row: Integers
    column: NDArray[np.uint32]
    value: NDArray[np.float32]


def coupling_of(matrix: sparse.csr_array) -> Coupling:
    matrix = matrix.sorted_indices()
    columns, values = (np.split(x, matrix.indptr[1:]) for x in (matrix.indices, matrix.data))
    alike: dict[bytes, list[int]] = {}
    for row in range(matrix.shape[0]):
        alike.setdefault(columns[row].tobytes(), []).append(row)
    order = [row for rows in alike.values() for row in rows]
    sizes = [(len(rows), len(columns[rows[0]])) for rows in alike.values()]
    return Coupling(
        np.cumsum([(0, 0, 0), *((height, width, height * width) for height, width in sizes)], 0),
        np.array(order, np.int64),
        np.frombuffer(b"".join(alike), matrix.indices.dtype).astype(np.uint32),
        np.concatenate([np.empty(0), *(values[row] for row in order)]).astype(np.float32),
    )


class Block(NamedTuple):
    hierarchy: Hierarchy
    summary: Summary
    #: The rotation is a reflection along each of these unit vectors in turn: [reflection, level].
    mirrors: Floats
    #: From the effects of the blocks before it.
    coupling: Coupling
    #: Where its part of a position starts and stops, and where its effects start in u.
    start: int
    stop: int
    first: int


class Terms(NamedTuple):
    """What each trial's offsets are made of: [term, column of the exchange]."""

    #: Each term's row of the exchange.
    row: Integers
    #: The element of u, and what it is multiplied by.
    element: Integers
    column: Floats
    #: The participant, or the stand-in for one of their modes, of each column of the exchange.
    person: Integers


@jit(sums=True)
def reflect(values: Floats, mirrors: Floats, backward: bool) -> None:
    """Rotate each row in place: from rotated levels to real ones or, if ``backward``, back."""
    for k in range(len(mirrors)):
        mirror = mirrors[k if backward else len(mirrors) - 1 - k]
        for e in range(len(values)):
            row, along = values[e], 0.0
            for n in range(len(row)):
                along += mirror[n] * row[n]
            for n in range(len(row)):
                row[n] -= 2.0 * along * mirror[n]


@jit(sums=True)
def shift_of(coupling: Coupling, effects: Floats) -> Floats:
    shift, own, starts = np.empty(len(coupling.row)), np.empty(len(effects)), coupling.starts
    for patch in range(len(starts) - 1):
        columns = coupling.column[starts[patch, 1] : starts[patch + 1, 1]]
        for i in range(len(columns)):
            own[i] = effects[columns[i]]
        for k, row in enumerate(coupling.row[starts[patch, 0] : starts[patch + 1, 0]]):
            values, total = coupling.value[starts[patch, 2] + k * len(columns) :], 0.0
            for i in range(len(columns)):
                total += values[i] * own[i]
            shift[row] = total
    return shift


@jit()
def _pull_through(coupling: Coupling, by_linear: Floats, by_effect: Floats) -> None:
    own, starts = np.zeros(len(by_effect)), coupling.starts
    for patch in range(len(starts) - 1):
        columns = coupling.column[starts[patch, 1] : starts[patch + 1, 1]]
        for k, row in enumerate(coupling.row[starts[patch, 0] : starts[patch + 1, 0]]):
            values, pull = coupling.value[starts[patch, 2] + k * len(columns) :], by_linear[row]
            for i in range(len(columns)):
                own[i] += values[i] * pull
        for i in range(len(columns)):
            by_effect[columns[i]] -= own[i]
            own[i] = 0.0


@jit()
def locate_levels(position: Floats, blocks: tuple[Block, ...]) -> tuple[Floats, list[Point]]:
    """u, and each block's point."""
    effects, points = np.zeros(blocks[-1].first + blocks[-1].summary.person_linear.size), []
    for block in blocks:
        summary = shifted(block.summary, shift_of(block.coupling, effects))
        points.append(locate(position[block.start : block.stop], block.hierarchy, summary))
        size, _, levels = summary.person_linear.shape
        own = effects[block.first : block.first + size * levels]
        for n, value in enumerate(points[-1].person.ravel()):
            own[n] = value
        reflect(own.reshape((size, levels)), block.mirrors, False)
    return effects, points


@jit()
def offsets_of(effects: Floats, terms: Terms) -> Floats:
    """An exchange for ``log_likelihood``."""
    exchange = np.zeros((terms.row[-1] + 1, len(terms.person)))
    for t in range(len(terms.row)):
        row, element, column = exchange[terms.row[t]], terms.element[t], terms.column[t]
        for i in range(len(row)):
            row[i] += column[i] * effects[np.uint64(element[i])]
    return exchange


@jit()
def effect_gradient(exchange: Floats, terms: Terms, weights: Floats, size: int) -> Floats:
    """From the derivatives in the offsets to those in u, with a weight for each participant."""
    gradient = np.zeros(size)
    for t in range(len(terms.row)):
        row, element, column = exchange[terms.row[t]], terms.element[t], terms.column[t]
        for i in range(len(row)):
            weight = weights[np.uint64(terms.person[i])]
            if weight > 0.0:
                gradient[np.uint64(element[i])] += weight * column[i] * row[i]
    return gradient


@jit()
def log_posterior_with_levels(
    position: Floats,
    trials: Trials,
    hierarchy: Hierarchy,
    summary: Summary,
    folds: Folds,
    blocks: tuple[Block, ...],
    coupling: Coupling,
    terms: Terms,
) -> tuple[float, Floats, Floats]:
    """As ``coordinates.log_posterior``. In a position, the blocks follow the participants."""
    effects, points = locate_levels(position, blocks)
    own, exchange = position[: blocks[0].start], offsets_of(effects, terms)
    point = locate(own, hierarchy, shifted(summary, shift_of(coupling, effects)))
    total, part, shares = log_posterior_at(own, point, trials, hierarchy, folds, exchange)

    weights = np.concatenate((np.ones(point.person.shape[2]), shares))
    by_effect = effect_gradient(exchange, terms, weights, len(effects))
    _pull_through(coupling, linear_gradient(part, point, hierarchy), by_effect)
    gradient = np.concatenate((part, np.empty(len(position) - len(part))))
    for k in range(len(blocks) - 1, -1, -1):
        block, point = blocks[k], points[k]
        by_own = by_effect[block.first : block.first + point.person.size]
        reflect(by_own.reshape((len(point.person), -1)), block.mirrors, True)
        part = gradient_at(
            position[block.start : block.stop],
            point,
            block.hierarchy,
            np.zeros((0, 1, 1)),
            by_own.reshape(point.person.shape),
            np.zeros(point.precision.shape),
        )
        for n, value in enumerate(part):
            gradient[block.start + n] = value
        _pull_through(block.coupling, linear_gradient(part, point, block.hierarchy), by_effect)
        total += point.log_prior
    return (total if np.isfinite(total) else -np.inf), gradient, shares
