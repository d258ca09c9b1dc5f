"""Predictive checks of how responses follow outcomes, which are what tell learners apart.

None of them uses the model: each is measured on the simulated responses just as on the real ones.
They need a learner that takes ``outcome``, or each response's ``outcome_0``, ``outcome_1``, ...
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from effortful._jit import Floats, Integers
from effortful.fitting.checking.measures import intervals
from effortful.fitting.regression.history import SOURCE, as_seen, input_column
from effortful.fitting.regression.model import Model
from effortful.learners.learning_model import BLOCK

COLUMNS = [
    "measure",
    "against",
    "condition",
    "at",
    "trials",
    "observed",
    "predicted",
    "lower",
    "upper",
]

_STAGES, _BINS = 15, 6
_LAGS = range(-2, 11)
_LONGEST_RUN = 4


class _Curve(NamedTuple):
    """Σ ``top`` over Σ ``bottom`` in each bin. Arrays are [data set, trial], or broadcast to it."""

    measure: str
    against: str
    #: Each trial's bin, and the value by which each bin is known.
    bins: Integers
    places: Floats
    #: NaN where a trial does not count.
    top: Floats
    bottom: Floats | float = 1.0


def learning_table(model: Model, response: Floats, series: pd.Categorical) -> pd.DataFrame:
    """See ``Check.learning``. The observed responses come first in ``response``."""
    history = model.history
    responses = np.full((len(response), len(history)), np.nan)
    responses[:, model.steps] = as_seen(model.response_model, response)
    condition = pd.Series(series.codes, model.steps).reindex(history.index).ffill().bfill()
    codes, names = condition.to_numpy(np.int64), series.categories
    tables = [_table(curve, codes, names) for curve in _curves(model, responses)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def _curves(model: Model, response: Floats) -> Iterator[_Curve]:
    history, kind = model.history, model.response_model.responses
    sides = range(len(model.specification.options) or kind.choices)
    rewards, options = (
        history.filter([input_column(f"{name}_{side}") for side in sides]).to_numpy()
        for name in ("outcome", "option")
    )
    outcome = history.get(input_column("outcome"))
    if rewards.size:
        yield _over_block("mean reward", history, _chosen(rewards, response))
        options = options if options.size else np.broadcast_to(sides, rewards.shape)
        yield _staying(history, response, rewards, options)
    elif outcome is not None and kind.name == "number":
        error = np.abs(response - outcome.to_numpy())
        yield _over_block("mean distance from the outcome", history, error)
        yield _learning_rates(history, response, _next_seen(model, outcome))
    elif outcome is not None and len(sides) == 2 and outcome.dropna().isin([0, 1]).all():
        matches = 1 - np.abs(response - outcome.to_numpy())
        yield _over_block("share that match the outcome", history, matches)
        yield _switching(history, response, _next_seen(model, outcome))
    if SOURCE in history and (kind.name == "number" or len(sides) == 2):
        yield from _around_changes(history, response, numbers=kind.name == "number")


def _next_seen(model: Model, outcome: pd.Series) -> Floats:
    """The outcome that comes between each response and the next."""
    used = set().union(*(model.formulas[name].variables() for name in model.features))
    signals = (signal for name, signal in model.specification.signals.items() if name in used)
    after = any("outcome" in signal.needs for signal in signals)
    return outcome.groupby(model.history[BLOCK]).shift(-after).to_numpy()


def _following(history: pd.DataFrame, response: Floats) -> Floats:
    """The next response in the same block."""
    return np.where(history[BLOCK].diff(-1) == 0, np.roll(response, -1, axis=1), np.nan)


def _chosen(each: Floats, response: Floats) -> Floats:
    """From [trial, side] to the value for each response."""
    picked = each[np.arange(len(each)), np.nan_to_num(response).astype(np.int64)]
    return np.where(np.isnan(response), np.nan, picked)


def _binned(values: Floats, count: int) -> tuple[Integers, Floats]:
    """Bins with equal shares of the observed values, which are the first row, and their means."""
    observed = values[0][np.isfinite(values[0])]
    if not observed.size:
        return np.zeros(values.shape, np.int64), np.zeros(1)
    ends = np.unique(np.quantile(observed, np.arange(1, count + 1) / count, method="lower"))[:-1]
    own = np.searchsorted(ends, observed)
    return np.searchsorted(ends, values), np.bincount(own, observed) / np.bincount(own)


def _over_block(measure: str, history: pd.DataFrame, values: Floats) -> _Curve:
    """The bins are narrowest at the start, where most is learnt."""
    place = history.groupby(BLOCK).cumcount().to_numpy() + 1
    ends = np.unique(np.ceil(place.max() * (np.arange(1, _STAGES) / _STAGES) ** 1.5))
    bins = np.searchsorted(ends[ends < place.max()], place)
    return _Curve(
        measure, "trial in the block", bins, np.bincount(bins, place) / np.bincount(bins), values
    )


def _learning_rates(history: pd.DataFrame, response: Floats, seen: Floats) -> _Curve:
    """The slope of the update on the prediction error, through the origin."""
    error, update = seen - response, _following(history, response) - response
    bins = _binned(np.abs(error), 2 * _BINS)
    return _Curve("learning rate", "size of the prediction error", *bins, update * error, error**2)


def _switching(history: pd.DataFrame, response: Floats, seen: Floats) -> _Curve:
    """For choices, a prediction error grows with the run of outcomes that go against them."""
    outcome = pd.Series(seen)
    new = (outcome.diff() != 0) | (history[BLOCK].diff() != 0)
    run = np.minimum(outcome.groupby(new.cumsum()).cumcount().to_numpy() + 1, _LONGEST_RUN)
    switched = np.abs(_following(history, response) - response) + 0 * seen
    against = f"outcomes in a row against the response (up to {_LONGEST_RUN})"
    bins = np.where(response == seen, 0, run)
    return _Curve("share that then switch", against, bins, np.arange(_LONGEST_RUN + 1.0), switched)


def _staying(history: pd.DataFrame, response: Floats, rewards: Floats, options: Floats) -> _Curve:
    """Whether an option is chosen again when it is next on offer, by the reward that it gave."""
    offers = pd.Series(np.arange(options.size))
    keys = [history[BLOCK].to_numpy().repeat(options.shape[1]), options.ravel()]
    later = _chosen(offers.groupby(keys).shift(-1).to_numpy().reshape(options.shape), response)
    trial, side = np.divmod(np.nan_to_num(later).astype(np.int64), options.shape[1])
    then, reward = np.take_along_axis(response, trial, axis=1), _chosen(rewards, response)
    stayed = np.where(np.isnan(later + then + reward), np.nan, then == side)
    return _Curve("share chosen again", "reward", *_binned(reward, _BINS), stayed)


def _around_changes(history: pd.DataFrame, response: Floats, *, numbers: bool) -> Iterator[_Curve]:
    """A trial counts toward the change before it, or toward the next if that is very near."""
    source, block = history[SOURCE], history[BLOCK]
    jump = source.groupby(block).diff().replace(0, np.nan)
    changes = pd.DataFrame({"row": history.index, "jump": jump, "new": source}).where(jump.notna())
    last, coming = changes.groupby(block).ffill(), changes.groupby(block).bfill()
    row, jump, new = coming.where(coming["row"] - history.index <= -_LAGS[0], last).to_numpy().T
    lag = history.index.to_numpy() - row
    counts = lag <= _LAGS[-1]
    if counts.any():
        bins = np.where(counts, lag - _LAGS[0], 0).astype(np.int64), np.array(_LAGS, np.float64)
        jump, against = np.where(counts, jump, np.nan), "trials since a change-point"
        if numbers:
            moved = (response - new + jump) * jump
            yield _Curve("share of the way to the new source", against, *bins, moved, jump**2)
        else:
            sided = 0.5 + (response - 0.5) * np.sign(jump)
            yield _Curve("share on the new side", against, *bins, sided)


def _table(curve: _Curve, condition: Integers, names: pd.Index) -> pd.DataFrame:
    size = len(curve.places)
    cells, top, bottom = np.broadcast_arrays(condition * size + curve.bins, curve.top, curve.bottom)
    sums = np.array(
        [
            [np.bincount(at[ok], own, size * len(names)) for own in (None, a[ok], b[ok])]
            for at, a, b, ok in zip(cells, top, bottom, np.isfinite(top), strict=True)
        ]
    )
    ratios = (sums[:, 1] / np.where(sums[:, 2] > 0, sums[:, 2], np.nan)).T
    labels = curve.measure, curve.against, names.repeat(size), np.tile(curve.places, len(names))
    values = *labels, sums[0, 0].astype(np.int64), ratios[:, 0], *intervals(ratios[:, 1:])
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True))).query("trials > 0")
