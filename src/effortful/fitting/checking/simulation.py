"""Simulating trials from a model, with its lapses, omissions, deadline and trimming."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from effortful._jit import Floats, Integers
from effortful.diffusion.simulation import Seed
from effortful.fitting.checking.replay import replay
from effortful.fitting.regression import limits
from effortful.fitting.regression.guesses import Guesses
from effortful.fitting.regression.history import as_seen
from effortful.fitting.regression.model import Model
from effortful.fitting.regression.options import for_each_option
from effortful.fitting.regression.signals import Trial
from effortful.fitting.regression.specification import Specification
from effortful.fitting.results.values import natural_values, some_draws

_AT_ONCE = 500_000  # simulated trials, which bounds memory
_WITH_LEARNER = 2_000_000  # more, since each batch steps through every trial in Python
_TRIES = 200  # to get a trial within the trimmed range


class Simulated(NamedTuple):
    """Each is [draw, row]. A parameter that differs by option is [draw, row, option]."""

    parameters: dict[str, Floats]
    #: A timeout has neither.
    rt: Floats
    response: Floats


def simulate(
    model: Model,
    draws: xr.Dataset,
    rows: pd.DataFrame,
    rng: np.random.Generator,
    changed: Mapping[str, float] | None = None,
) -> Simulated:
    """Simulate trials under one chain of draws, with any fixed parameters ``changed``.

    With a learner, ``rows`` are a history. The model's own gives only the trials that are scored,
    and on the others the learner meets what the participant really did.
    """
    specification = model.specification
    if changed:
        specification = replace(specification, formulas=specification.formulas | dict(changed))
    values = _parameters(model, specification, draws, rows)
    if not model.learner:
        return Simulated(values, *respond(model, values, rows, rng))

    scored = model.steps if rows is model.history else np.arange(len(rows))
    is_scored, responds = np.isin(np.arange(len(rows)), scored), model.learner.responds
    rt, response = (
        rows[n].to_numpy()[None].repeat(draws.sizes["draw"], 0) for n in ("rt", "response")
    )
    own_limits = rows.filter([limits.DEADLINE, limits.LONGEST])

    def fill(at: Integers) -> None:
        own = {name: each[:, at] for name, each in values.items()}
        rt[:, at], response[:, at] = respond(model, own, own_limits.iloc[at], rng)

    def act(at: Integers, trial: Trial) -> dict[str, Floats]:
        for name in model.features:
            values[name][:, at] = np.transpose(trial.parameter(name))
        if responds and is_scored[at].any():
            fill(at[is_scored[at]])
        return {"rt": rt[:, at].T, "response": as_seen(model.response_model, response[:, at].T)}

    deque(replay(model, specification, draws, rows, act), maxlen=0)
    if not responds:
        fill(scored)
    return Simulated(
        {n: v[:, scored] for n, v in values.items()}, rt[:, scored], response[:, scored]
    )


def _parameters(
    model: Model, specification: Specification, draws: xr.Dataset, rows: pd.DataFrame
) -> dict[str, Floats]:
    """Those that depend on signals are left empty."""
    shape, options = (draws.sizes["draw"], len(rows)), specification.options
    values = {name: np.broadcast_to(v, shape) for name, v in specification.fixed.items()}
    for name in model.formulas:
        if name in model.features:
            values[name] = np.empty((*shape, len(options)) if name in model.widths else shape)
        elif name in model.widths:
            each = natural_values(model, name, draws, for_each_option(rows, options))
            values[name] = each[:, 0].T.reshape(*shape, -1)
        else:
            values[name] = natural_values(model, name, draws, rows)[:, 0].T
    return values


def respond(
    model: Model, values: dict[str, Floats], rows: pd.DataFrame, seed: Seed
) -> tuple[Floats, Floats]:
    """RTs and responses as [draw, row], from each one's parameters. A timeout has neither."""
    rng, shape = np.random.default_rng(seed), values["lapse"].shape
    specification, guesses = model.specification, Guesses.of(model.specification, rows)
    # With an identity link, a prior or the tail of an approximation can leave the range.
    flat = {
        name: np.clip(own, *model.parameters[name].range[:2]).reshape(-1, *own.shape[2:])
        for name, own in values.items()
        if name in model.response_model.all_parameters
    }
    row = np.tile(np.arange(shape[1]), shape[0])
    low, high = specification.rt_range or (0.0, None)
    deadline, longest = (limits.at(limit, rows)[row] for limit in (specification.deadline, high))

    rt, response = _process(model, flat, rng)
    pending = np.arange(len(row) if specification.rt_range else 0)
    for _ in range(_TRIES):
        pending = pending[(rt[pending] < low) | (rt[pending] > longest[pending])]
        if not len(pending):
            break
        rt[pending], response[pending] = _process(
            model, {n: v[pending] for n, v in flat.items()}, rng
        )

    guessed = rng.random(len(row)) < flat["lapse"]
    guessed[pending] = True  # as under a prior whose process all but never reaches the range
    rt[guessed], response[guessed] = guesses.draw(rng, row[guessed])
    missed = (rt > deadline) | np.isinf(rt)
    if np.any(omission := flat.get("omission", 0.0)):
        missed |= rng.random(len(row)) < omission
    rt[missed] = response[missed] = np.nan
    return rt.reshape(shape), response.reshape(shape)


def _process(
    model: Model, values: dict[str, Floats], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """One trial from the response model for each set of parameters."""
    own, count = model.response_model, len(values["lapse"])
    given = {name: values[name] for name in own.parameters}
    arguments = {name: list(each.T) if each.ndim > 1 else each for name, each in given.items()}
    return own.draw(rng, arguments, count, len(model.specification.options))


def replicate(model: Model, posterior: xr.Dataset, count: int, seed: Seed) -> tuple[Floats, Floats]:
    """Simulate the fitted trials again under ``count`` draws, as [replicate, trial]."""
    rng = np.random.default_rng(seed)
    return simulate_each(model, some_draws(posterior, count, rng), rng)


def simulate_each(
    model: Model, draws: xr.Dataset, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The same, under each of one chain of draws in turn."""
    count, at_once = draws.sizes["draw"], _WITH_LEARNER if model.learner else _AT_ONCE
    step = max(at_once // len(model.data), 1)
    rt, response = np.empty((2, count, len(model.data)))
    for at in (slice(start, start + step) for start in range(0, count, step)):
        _, rt[at], response[at] = simulate(model, draws.isel(draw=at), model.history, rng)
    return rt, response
