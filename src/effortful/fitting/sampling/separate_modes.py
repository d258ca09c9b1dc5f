"""Finding every mode of each participant's t0, by walking along it.

Here t0 is whichever parameter the response model marks as its ``edge``, or else one with ``peaks``.
"""

from dataclasses import dataclass

import numpy as np

from effortful._jit import Floats
from effortful.fitting.sampling.coordinates import Point, slots_at
from effortful.fitting.sampling.folding import Folds
from effortful.fitting.sampling.hierarchy import Hierarchy, participant_first
from effortful.fitting.sampling.layout import Layout
from effortful.fitting.sampling.likelihood import Surface
from effortful.models.links import to_linear, to_natural

_DOWN = (1 - np.arange(1, 64) / 64) ** 1.5  # fractions of the current t0
_UP = np.arange(1, 49) / 48  # fractions of the way to the person's first quartile of RT
_LEAST_MASS = 1e-4
_LEAST_DEPTH = 1.0  # of a valley in the log posterior. NUTS crosses a shallower one freely.


@dataclass(frozen=True)
class Mode:
    """A Gaussian for the t0 slot, with the effects as ``effects + tilt·(s - centre)/width``."""

    mass: float
    centre: float
    width: float
    effects: Floats
    tilt: Floats


def _edge(layout: Layout) -> str | None:
    """The parameter to scan, which must vary by person. Without lapses, t0 has one mode."""
    model = layout.model
    edges = [name for name, parameter in model.parameters.items() if parameter.edge]
    if edges and (edges[0], "Intercept") in model.people.effects:
        return None if model.specification.fixed.get("lapse") == 0 else edges[0]
    peaked = [name for name, parameter in model.parameters.items() if parameter.peaks]
    return next(
        (name for name in peaked[::-1] if (name, "Intercept") in model.people.effects), None
    )


def t0_modes(
    layout: Layout, surface: Surface, hierarchy: Hierarchy, point: Point
) -> dict[int, list[Mode]]:
    """The modes of each participant for whom the walk from ``point`` finds several peaks."""
    if (name := _edge(layout)) is None:
        return {}
    model = layout.model
    slot, link = layout.slots[name].first, model.regressions[name].link
    here = slots_at(point.group, point.person, hierarchy)[slot]
    if peaks := model.parameters[name].peaks:
        low, high = to_linear(link, np.array(peaks))
        down = here - np.outer(1 - _DOWN, np.maximum(here - low, 0.1))
        up = here + np.outer(_UP**1.5, np.maximum(high - here, 0.1))
    else:
        t0 = to_natural(link, here)
        quartile = model.data.groupby("participant", observed=True)["rt"].quantile(0.25).to_numpy()
        down = to_linear(link, np.outer(_DOWN, t0))
        up = to_linear(link, t0 + np.outer(_UP, np.fmax(quartile - t0, 0.2 * t0)))

    below = _walk(down, slot, point, surface, hierarchy)
    above = _walk(np.vstack([here, up]), slot, point, surface, hierarchy)
    grid = np.vstack([down[::-1], here, up])
    heights, effects = (np.concatenate([b[::-1], a]) for b, a in zip(below, above, strict=True))
    valleys = map(_valleys, heights.T)
    return {
        person: _basins(grid[:, person], heights[:, person], effects[:, person], own)
        for person, own in enumerate(valleys)
        if len(own)
    }


def _valleys(heights: Floats) -> list[int]:
    """The lowest point between each two peaks, where it is well below both."""
    valleys, peak, low, at = [], -np.inf, np.inf, 0
    for i, height in enumerate(heights.tolist()):
        if min(peak, height) > low + _LEAST_DEPTH:
            valleys.append(at)
            peak = -np.inf
        if height > peak:
            peak, low = height, np.inf
        elif height < low:
            low, at = height, i
    return valleys


def _regression_on_t0(point: Point, slot: int, hierarchy: Hierarchy) -> tuple[Floats, ...]:
    """The t0 slot's sd, the effects' change per sd of it, and their covariance given it."""
    root = participant_first(point.person_root)
    covariance = root.mT @ root
    loading = hierarchy.person_loading[slot].T
    tilt = np.einsum("nij,nj->ni", covariance, loading)
    sd = np.sqrt((tilt * loading).sum(axis=1))
    tilt /= sd[:, None]
    return sd, tilt, covariance - tilt[:, :, None] * tilt[:, None, :]


def _walk(
    targets: Floats, slot: int, point: Point, surface: Surface, hierarchy: Hierarchy
) -> tuple[Floats, Floats]:
    """The log posterior at each t0 slot in turn, and the effects, which follow the ridge."""
    _, _, covariance = _regression_on_t0(point, slot, hierarchy)
    loading, precision = hierarchy.person_loading[slot].T, point.precision[:, :, 0]
    along = loading / (loading**2).sum(axis=1, keepdims=True)
    base = slots_at(point.group, np.zeros(point.person.shape), hierarchy)
    effects = point.person[:, 0].T.copy()

    def evaluate(effects: Floats) -> tuple[Floats, Floats]:
        values, by_slot = surface(base + np.einsum("sen,ne->sn", hierarchy.person_loading, effects))
        pull = effects @ precision
        gradient = np.einsum("sen,sn->ne", hierarchy.person_loading, by_slot) - pull
        return values - (pull * effects).sum(axis=1) / 2, np.nan_to_num(gradient)

    heights, path = [], []
    for target in targets:
        effects = effects + along * (target - base[slot] - (loading * effects).sum(axis=1))[:, None]
        height, gradient = evaluate(effects)
        # A Newton step, cut to the top of a parabola, keeps the other effects at their best.
        step = np.einsum("nij,nj->ni", covariance, gradient)
        step /= np.maximum(np.sqrt(np.abs((step * gradient).sum(axis=1))) / 3, 1.0)[:, None]
        slope = (step * gradient).sum(axis=1)
        fall = np.maximum(
            np.nan_to_num(height + slope - evaluate(effects + step)[0], nan=1e300), 1e-12
        )
        fraction = np.minimum(slope / (2 * fall), 1.0)
        effects = effects + fraction[:, None] * step
        # An outlying person would widen the population, so its tails are in effect Student's.
        distance, people = ((effects @ precision) * effects).sum(axis=1), len(effects)
        widening = distance / 2 - people / 2 * np.log1p(distance / people)
        heights.append(height + fraction * (slope - fraction * fall) + widening)
        path.append(effects)
    return np.nan_to_num(heights, nan=-np.inf, neginf=-np.inf), np.array(path)


def _basins(grid: Floats, heights: Floats, effects: Floats, valleys: list[int]) -> list[Mode]:
    """Match a Gaussian to each stretch between valleys."""
    spacing = np.gradient(grid)
    weights = np.exp(heights - heights.max()) * spacing
    weights /= weights.sum()
    modes = []
    for basin in np.split(np.arange(len(grid)), valleys):
        mass = weights[basin].sum()
        if mass > _LEAST_MASS:
            w, s, b = weights[basin] / mass, grid[basin], effects[basin]
            centre = w @ s
            width = np.sqrt(w @ ((s - centre) ** 2 + spacing[basin] ** 2 / 12))
            modes.append(Mode(mass, centre, width, w @ b, (w * (s - centre)) @ b / width))
    return modes


def fold_modes(layout: Layout, surface: Surface, hierarchy: Hierarchy, point: Point) -> Folds:
    """Fold each participant's modes onto the Gaussian that ``point`` gives them."""
    found = t0_modes(layout, surface, hierarchy, point)
    found = {person: modes for person, modes in found.items() if len(modes) > 1}
    modes = [mode for own in found.values() for mode in own]
    counts = [len(own) for own in found.values()]
    owner = np.repeat(np.array(list(found), dtype=np.int64), counts)
    slot = layout.slots[name].first if (name := _edge(layout)) else 0
    centre, width, mass = (
        np.array([getattr(m, n) for m in modes]) for n in ("centre", "width", "mass")
    )
    origin, unit = np.empty((2, len(modes)))
    shift, tilt = np.empty((2, len(modes), len(layout.model.people.effects)))
    if modes:
        sd, own_tilt, _ = _regression_on_t0(point, slot, hierarchy)
        origin[:], unit[:] = slots_at(point.group, point.person, hierarchy)[slot, owner], sd[owner]
        shift[:] = [mode.effects for mode in modes] - point.person[:, 0, owner].T
        tilt[:] = [mode.tilt for mode in modes] - own_tilt[owner]
        # The Jacobian assumes that a jump takes the slot to exactly centre + width·u.
        loading = hierarchy.person_loading[slot].T[owner]
        shortfall = width - unit - (loading * tilt).sum(axis=1)
        tilt += loading * (shortfall / (loading**2).sum(axis=1))[:, None]
    first = np.cumsum([0, *counts], dtype=np.int64)
    return Folds(slot, first, owner, origin, unit, centre, width, mass, shift, tilt)
