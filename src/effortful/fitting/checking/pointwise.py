"""The log likelihood of every trial under every draw, a piece at a time.

The whole table would take 1.7 GB for 52,000 trials and 4,000 draws, so it is never held. Each piece
is some of one person's trials, which the fit's own likelihood takes with each draw as a person.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr

from effortful._jit import Floats, Integers
from effortful.fitting.regression.model import Model
from effortful.fitting.sampling.layout import Layout, Packed
from effortful.fitting.sampling.likelihood import log_likelihood
from effortful.fitting.sampling.sweeps import for_people

_TRIALS, _VALUES = 256, 2**20  # in one piece, at most
_HISTORY = 4096  # trials, with a learner, since each piece runs it from the start


def pieces(model: Model, posterior: xr.Dataset) -> list[Callable[[], Floats]]:
    """Functions that each give some consecutive trials' log likelihoods, as [trial, draw]."""
    count = posterior.sizes["chain"] * posterior.sizes["draw"]
    draws, trials, layout = flat_draws(posterior), np.arange(len(model.data)), Layout(model)
    step = _HISTORY if model.learner else int(np.clip(_VALUES // count, 8, _TRIALS))
    cuts = np.flatnonzero((trials - model.starts[model.people.codes]) % step == 0)
    return [partial(_piece, layout, draws, count, own) for own in np.split(trials, cuts[1:])]


def flat_draws(posterior: xr.Dataset) -> dict[str, Floats]:
    """Each variable, with its chains end to end."""
    return {str(n): v.to_numpy().reshape(-1, *v.shape[2:]) for n, v in posterior.items()}


def shared_slots(layout: Layout, draws: dict[str, Floats], people: int | slice) -> Floats:
    """[participant, slot, draw], or [slot, draw] for one person, without effects of their own."""
    count, parts = len(next(iter(draws.values()))), []
    for name, own in layout.slots.items():
        fixed = draws[name].T if name in layout.model.regressions else np.empty((0, count))
        parts.append(own.known[people][..., None] + own.fixed[people] @ fixed)
    return np.concatenate(parts, axis=-2)


def level_offsets(packed: Packed, draws: dict[str, Floats], count: int) -> Floats:
    """An exchange for the other grouping factors' effects, as [its row, draw, packed row]."""
    offset = packed.trials.inputs.offset
    exchange = np.zeros((1 + offset.max(), count, len(packed.rows)))
    for grouping, effect, j, column in packed.terms:
        name = grouping.effects[effect][0]
        deviations = draws[grouping.deviations(name)][..., effect - grouping.effects_of(name).start]
        exchange[offset[j]] += deviations[:, grouping.codes[packed.rows]] * column
    return exchange


def _piece(layout: Layout, draws: dict[str, Floats], count: int, own: Integers) -> Floats:
    model, packed = layout.model, layout.pack(own)
    person, trials = model.people.codes[own[0]], packed.trials
    slots, exchange = shared_slots(layout, draws, person), level_offsets(packed, draws, count)
    for name in model.people.parameters:
        deviations = draws[model.people.deviations(name)][:, person]
        slots[layout.slots[name].span] += layout.slots[name].own[person] @ deviations.T
    segments = np.tile(trials.segments, (count, 1))
    segments[:, 0] = np.repeat(np.arange(count), len(trials.segments))
    each = trials._replace(
        segments=segments, sweeps=for_people(trials.sweeps, np.full(count, person))
    )
    totals, _ = log_likelihood(
        np.ascontiguousarray(slots), each, exchange.reshape(len(exchange), -1)
    )

    values = exchange[0].T / np.maximum(trials.observed[3], 1)[:, None]
    values[:, np.isnan(totals)] = np.nan
    return values[packed.own]
