"""Building the blocks of ``levels``, by eliminating effects from the likelihood's quadratic.

With J the precision of all the effects together, integrating out the fixed and participant effects
leaves the levels with the Schur complement S = J_uu - BᵀB, where B is their coupling with the
others, whitened. A block keeps the diagonal of S after its rotation. The largest factor is then
integrated out in the same way, which adds rows to B, and so on down to the smallest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from effortful._jit import Floats
from effortful.fitting.regression.priors import Priors
from effortful.fitting.sampling.coordinates import Point, Summary, locate
from effortful.fitting.sampling.hierarchy import (
    Hierarchy,
    level_hierarchy,
    participant_first,
    participant_last,
)
from effortful.fitting.sampling.layout import Layout, Packed
from effortful.fitting.sampling.levels import (
    Block,
    Coupling,
    Terms,
    coupling_of,
    effect_gradient,
    offsets_of,
    reflect,
)
from effortful.fitting.sampling.likelihood import Trials, log_likelihood, order_of
from effortful.fitting.sampling.quadratic import centre_position

_MOST_MIRRORS = 64
_LEAST_SHARE = 0.1  # of a combination's information that others must take, for it to be rotated
_MOST_DENSE = 4_000_000  # entries in the coupling of two factors, past which it is ignored
_MOST_SQUARED_Z = 16.0
_STEP = 1e-4


class Factors:
    """The grouping factors other than the participant, from the fewest levels to the most."""

    def __init__(self, layout: Layout, packed: Packed, priors: Priors, first: int) -> None:
        self.groupings = sorted(
            list(layout.model.groupings.values())[1:], key=lambda g: len(g.levels)
        )
        self.hierarchies = [level_hierarchy(grouping, priors) for grouping in self.groupings]
        self._packed, self._priors = packed, priors
        self.shapes = [(len(g.effects), len(g.levels)) for g in self.groupings]
        #: Where each one's effects start in u, and its part starts in a position. Then the totals.
        self.firsts = np.cumsum([0, *(size * levels for size, levels in self.shapes)])
        self.starts = np.cumsum([first, *(hierarchy.dimension for hierarchy in self.hierarchies)])

    def split(self, effects: Floats) -> list[Floats]:
        """u as each factor's [effect, level]."""
        parts = np.split(effects, self.firsts[1:-1])
        return [part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=False)]

    def terms(self, trials: Trials) -> Terms:
        rows, person = order_of(trials)
        columns: dict[tuple[int, int, int], Floats] = {}
        for term in self._packed.terms:
            basis = self._priors.populations[term.grouping.name].basis[term.effect]
            factor = [grouping.name for grouping in self.groupings].index(term.grouping.name)
            for effect in np.flatnonzero(basis):
                key = int(trials.inputs.offset[term.input]), factor, int(effect)
                columns[key] = columns.get(key, 0.0) + basis[effect] * term.column[rows]
        keys, trial = sorted(columns), self._packed.rows[rows]
        elements = [
            self.firsts[f] + effect * self.shapes[f][1] + self.groupings[f].codes[trial]
            for _, f, effect in keys
        ]
        own = np.array([row for row, _, _ in keys])
        return Terms(own, np.array(elements), np.array([columns[key] for key in keys]), person)


@dataclass(frozen=True)
class Joint:
    """The log likelihood's gradient in u, and the parts of its negative Hessian that involve u."""

    gradient: Floats
    #: Rows are [slot, participant], flattened.
    with_slots: sparse.csr_array
    with_levels: sparse.csr_array


def joint_curvature(slots: Floats, effects: Floats, trials: Trials, terms: Terms) -> Joint:
    """Each trial's second derivatives come from moving one offset on all trials at once.

    A slot that a learner takes reaches the trials through it, so each of those is moved in turn.
    """
    inputs, (rows, person) = trials.inputs, order_of(trials)
    free, moved = np.flatnonzero(inputs.slot >= 0), np.flatnonzero(inputs.offset)
    everywhere = np.where(inputs.slot >= 0, 1 + np.arange(len(inputs.slot)), 0)
    each = trials._replace(inputs=inputs._replace(offset=everywhere))
    start = np.zeros((1 + len(inputs.slot), len(rows)))
    start[1 + moved] = offsets_of(effects, terms)[1:]

    def scores(row: Any, step: float, at: Floats = slots) -> Floats:
        exchange = start.copy()
        exchange[row] += step
        log_likelihood(at, each, exchange)
        return np.nan_to_num(exchange, posinf=0.0, neginf=0.0)

    second = {j: (scores(1 + j, -_STEP) - scores(1 + j, _STEP))[1:] / (2 * _STEP) for j in moved}
    steps = {slot: _STEP * np.eye(len(slots))[:, [slot]] for slot in trials.sweeps.slots}
    learned = {
        slot: (scores(0, 0.0, slots - step) - scores(0, 0.0, slots + step))[1 + moved] / (2 * _STEP)
        for slot, step in steps.items()
    }
    people, size = slots.shape[1], len(effects)
    with_slots: list[tuple[Floats, ...]] = []
    with_levels: list[tuple[Floats, ...]] = []
    for row, element, column in zip(terms.row, terms.element, terms.column, strict=True):
        weights = second[moved[row - 1]] * column
        for j in free:
            own = trials.columns[inputs.first_column[j] : inputs.first_column[j + 1], rows]
            for slot, x in enumerate([1.0, *own], inputs.slot[j]):
                if slot not in learned:
                    with_slots.append((x * weights[j], slot * people + person, element))
        for slot, by_offset in learned.items():
            with_slots.append((column * by_offset[row - 1], slot * people + person, element))
        for other, others, x in zip(terms.row, terms.element, terms.column, strict=True):
            with_levels.append((x * weights[moved[other - 1]], others, element))
    gradient = effect_gradient(scores(0, 0.0)[[0, *(1 + moved)]], terms, np.ones(people), size)
    return Joint(
        gradient, _summed(with_slots, (slots.size, size)), _summed(with_levels, (size, size))
    )


def _summed(entries: list[tuple[Floats, ...]], shape: tuple[int, int]) -> sparse.csr_array:
    values, rows, columns = (np.concatenate(part) for part in zip(*entries, strict=True))
    return sparse.csr_array((values, (rows, columns)), shape)


def _by_participant(matrices: Floats) -> sparse.csr_array:
    """[row, column, participant] as one matrix, each of whose axes ends in the participant."""
    height, width, people = matrices.shape
    row, column, person = np.nonzero(matrices)
    places = row * people + person, column * people + person
    return sparse.csr_array(
        (matrices[row, column, person], places), (height * people, width * people)
    )


def eliminate(
    joint: Joint,
    factors: Factors,
    effects: Floats,
    spreads: list[Floats],
    hierarchy: Hierarchy,
    now: Floats,
    point: Point,
) -> tuple[tuple[Block, ...], Coupling]:
    """The blocks, and the coupling that shifts the participants' summary.

    Args:
        now: g and b, one after the other, where ``joint`` was found.
        point: The best g and b with u where it is.
    """
    to_group = hierarchy.group_loading.transpose(1, 0, 2).reshape(len(point.group), -1)
    with_group = (joint.with_slots.T @ to_group.T).T
    with_person = _by_participant(hierarchy.person_loading.transpose(1, 0, 2)) @ joint.with_slots
    coupling = sparse.vstack([sparse.csr_array(with_group), with_person], format="csr")
    best = np.concatenate([point.group, point.person], axis=None)
    residual = joint.gradient - coupling.T @ (best - now)

    own = _by_participant(point.person_root) @ with_person
    response = point.response.transpose(0, 2, 1).reshape(own.shape[0], len(point.group))
    shared = point.group_root[:, :, 0] @ (with_group + (own.T @ response).T)
    whitened = sparse.vstack([sparse.csr_array(shared), own], format="csc")
    blocks: list[Block] = []
    for f in reversed(range(len(spreads))):
        block, rows, step = _block(
            joint.with_levels, whitened, residual, effects, factors, f, spreads[f]
        )
        blocks.insert(0, block)
        if rows.size:
            residual[: rows.shape[1]] -= rows.T @ step
            whitened = sparse.vstack(
                [whitened[:, : rows.shape[1]], sparse.csc_array(rows)], format="csc"
            )
    return tuple(blocks), coupling_of(coupling)


def _block(
    hessian: sparse.csr_array,
    whitened: sparse.csc_array,
    residual: Floats,
    effects: Floats,
    factors: Factors,
    f: int,
    spreads: Floats,
) -> tuple[Block, Floats, Floats]:
    """One factor's block, with its whitened coupling to the earlier ones and its whitened step."""
    (size, levels), first, hierarchy = (
        factors.shapes[f],
        int(factors.firsts[f]),
        factors.hierarchies[f],
    )
    spans = [slice(first + e * levels, first + (e + 1) * levels) for e in range(size)]
    taken = [whitened[:, span] for span in spans]
    own = [[hessian[row, column].diagonal() for column in spans] for row in spans]

    def times(e: int, other: int, x: Floats) -> Floats:
        """S between two of the factor's effects, times some columns."""
        return own[e][other][:, None] * x - taken[e].T @ (taken[other] @ x)

    mirrors = _mirrors([own[e][e] for e in range(size)], taken, times)
    # The rotation is I - W·Mᵀ, so the diagonal of a rotated matrix needs only its product with W.
    across = np.linalg.solve(
        np.triu(mirrors @ mirrors.T, 1).T + np.eye(len(mirrors)) / 2, mirrors
    ).T
    diagonal = np.empty((levels, size, size))
    for e, other in np.ndindex(size, size):
        product, back = times(e, other, across), times(other, e, across)
        plain = own[e][other] - taken[e].multiply(taken[other]).sum(axis=0)
        change = mirrors.T @ (across.T @ product) - product - back
        diagonal[:, e, other] = plain + (change * mirrors.T).sum(axis=1)

    def rotated(rows: Floats) -> Floats:
        copy = np.array(rows, order="C").reshape(-1, levels)
        reflect(copy, mirrors, True)
        return copy.reshape(rows.shape)

    whole = slice(first, first + size * levels)
    earlier = slice(0, first if first * size * levels <= _MOST_DENSE else 0)
    between = hessian[earlier, whole] - whitened[:, earlier].T @ whitened[:, whole]
    coupling = rotated(between.toarray()).T
    current = rotated(effects[whole]).reshape(size, 1, levels)
    gradient = rotated(residual[whole]).reshape(current.shape)
    precision = _definite(diagonal, gradient)
    linear = np.einsum("ijn,jkn->ikn", precision, current) + gradient
    summary = Summary(
        precision, linear, np.zeros((size, 0, levels)), np.zeros((0, 0, 1)), np.zeros((0, 1, 1))
    )
    point = locate(centre_position(spreads, hierarchy), hierarchy, summary)
    root = participant_first(point.person_root)
    step = np.linalg.solve(root.mT, participant_first(point.person - current))

    summary = summary._replace(
        person_linear=linear + (coupling @ effects[earlier]).reshape(linear.shape)
    )
    start, stop = map(int, factors.starts[f : f + 2])
    block = Block(
        hierarchy, summary, mirrors, coupling_of(sparse.csr_array(coupling)), start, stop, first
    )
    return block, _by_participant(point.person_root) @ coupling, participant_last(step).ravel()


def _definite(precision: Floats, gradient: Floats) -> Floats:
    """Each level's precision, raised where it is too low to account for the level's gradient.

    With a few trials and lapses it can be zero or less, which would promise endless gains.
    """
    values, vectors = np.linalg.eigh((precision + precision.mT) / 2)
    plausible = (vectors.mT @ participant_first(gradient))[:, :, 0] ** 2 / _MOST_SQUARED_Z
    values = np.maximum(values, np.minimum(plausible, np.abs(values).mean(axis=0)))
    return participant_last((vectors * values[:, None]) @ vectors.mT)


def _mirrors(
    own: list[Floats], taken: list[sparse.csc_array], times: Callable[[int, int, Floats], Floats]
) -> Floats:
    """Reflections that make the first levels those combinations of which the others take most."""
    levels, rng = len(own[0]), np.random.default_rng(0)
    if levels <= _MOST_MIRRORS:
        basis = np.eye(levels)
    else:
        found = []
        for information, rows in zip(own, taken, strict=True):
            scale = (
                np.maximum(information, 0.01 * np.abs(information).mean() + 1e-12)[:, None] ** -0.5
            )
            x = rng.standard_normal((levels, _MOST_MIRRORS))
            for _ in range(3):  # subspace iteration
                x = np.linalg.qr(scale * (rows.T @ (rows @ (scale * x))))[0]
            whitened = rows @ (scale * x)
            shares, vectors = np.linalg.eigh(whitened.T @ whitened)
            found.append(scale * (x @ vectors[:, shares > _LEAST_SHARE]))
        directions = np.hstack(found)
        basis, sizes, _ = np.linalg.svd(directions / np.linalg.norm(directions, axis=0), False)
        basis = basis[:, sizes > 1e-3]
    within = sum(
        basis.T @ times(e, e, basis) / (np.abs(x).mean() + 1e-12) for e, x in enumerate(own)
    )
    packed = np.linalg.qr(basis @ np.linalg.eigh(within)[1], mode="raw")[0]
    mirrors = np.triu(packed, 1) + np.eye(*packed.shape)
    return np.ascontiguousarray(mirrors / np.linalg.norm(mirrors, axis=1, keepdims=True))
