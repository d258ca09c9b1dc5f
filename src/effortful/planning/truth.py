"""The values that simulated studies come from: stated, a pilot's, or typical ones."""

import math
from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from effortful._checks import LIMIT, within
from effortful._jit import Floats
from effortful.errors import InputError, choices
from effortful.fitting.regression.model import Model, Regression
from effortful.models.links import to_linear

#: By parameter and term, on the link's scale.
Values = Mapping[str, Mapping[str, Any]]

# As fractions of the default priors' scales.
_EFFECT, _SPREAD, _SLOPE_SPREAD = (-0.25, 0.25), (0.15, 0.45), (0.1, 0.3)
_MATCH = (0.6, 1.4)  # people are better than chance
#: The change that one SD of the main signal makes, as a fraction of the parameter's typical range.
_SIGNAL = (0.5, 1.0)
_BIAS = (-0.15, 0.15)  # toward one response, as the same


def resolve(model: Model, stated: Values, pilot: Values, *, vary: bool) -> pd.DataFrame:
    """A row for each ``parameter`` and ``term``: ``scale``, ``low``, ``high`` and ``source``.

    A term that is neither stated nor the pilot's gets a typical range or, unless ``vary``, its
    middle.
    """
    rows = []
    for name, regression in model.regressions.items():
        typical = _typical(model, regression, {**pilot.get(name, {}), **stated.get(name, {})})
        for term in stated.get(name, {}).keys() - typical.keys():
            raise InputError(f"{name} has no term '{term}'. {choices(term, typical)}")
        own = {t for t in pilot.get(name, {}) if not t.startswith(("sd(", "cor("))}
        for term in own - typical.keys():
            raise InputError(
                f"The pilot's {name} has the term '{term}', and this design does not. Give the "
                "pilot's levels, with the same one first."
            )
        for term, ends in typical.items():
            source, given = "typical", ends if vary else ends.mean()
            for origin, values in (("pilot", pilot), ("stated", stated)):
                if term in values.get(name, {}):
                    source, given = origin, values[name][term]
            rows.append((name, term, regression.link, *_ends(name, term, given), source))
    return pd.DataFrame(rows, columns=["parameter", "term", "scale", "low", "high", "source"])


def _typical(model: Model, regression: Regression, given: Mapping[str, Any]) -> dict[str, Floats]:
    """In the order of a summary's rows. The level allows for what the signals add to it."""
    name, fixed = regression.parameter, regression.fixed
    parameter = model.parameters[name]
    scales = parameter.links[regression.link]
    level = to_linear(regression.link, np.array(parameter.typical))
    learnt = np.array([bool(own) for own in fixed.features(model.specification.signals)])
    # The columns that add up to a constant carry the level: the intercept, or each cell's mean.
    shares = np.linalg.lstsq(fixed.values * ~learnt, np.ones(len(fixed.values)))[0].round(9)
    ranges = {
        label: np.multiply(_EFFECT, scales.effect / _size(x))
        for label, x in zip(fixed.labels, fixed.values.T, strict=True)
    }
    signal = _main_signal(model, regression)
    by_offset = regression.offset and any(regression.offset.features(model.specification.signals))
    if signal is not None and not by_offset:
        slopes = _signal_slopes(regression, signal, float(np.ptp(level)), shares.any())
        ranges |= {label: slopes[label] for label in compress(ranges, learnt) if label in slopes}
    middles = [np.mean(_ends(name, term, given.get(term, ends))) for term, ends in ranges.items()]
    added = fixed.values.mean(axis=0) @ (learnt * middles)
    added += regression.offset.values.sum(axis=1).mean() if regression.offset else 0.0
    if signal is not None and _chooses(model, regression):
        either_way = signal.min() < 0 < signal.max()
        if either_way or parameter.relative:
            level, added = np.multiply(_BIAS, np.ptp(level)), 0.0 if either_way else added
    for label, share in zip(fixed.labels, shares, strict=True):
        ranges[label] = np.sort(share * (level - added)) if share else ranges[label]
    if (
        "match" in ranges
        and regression.width > 1
        and name == next(iter(model.parameters))
        and not shares[fixed.labels.index("match")]
    ):
        ranges["match"] = np.multiply(_MATCH, scales.effect)
    for factor, grouping in model.groupings.items():
        if varying := regression.varying.get(factor):
            for label, x in zip(varying.labels, varying.values.T, strict=True):
                is_slope = label != "Intercept" and "Intercept" in varying.labels
                fractions = _SLOPE_SPREAD if is_slope else _SPREAD
                ranges[grouping.term("sd", label)] = np.multiply(
                    fractions, scales.spread / _size(x)
                )
        ranges |= {term: np.zeros(2) for owner, term in grouping.pair_terms if owner == name}
    return ranges


def _main_signal(model: Model, regression: Regression) -> Floats | None:
    """The first signal in the response model's formulas, on each row, if this formula has it.

    The learner shows itself through that one, so with a slope near zero nothing of it is seen.
    """
    first = next((n for n in model.response_model.all_parameters if n in model.features), None)
    if regression.parameter != first:
        return None
    signals, rows = model.specification.signals, model.rows_of(regression)
    for design in filter(None, [regression.offset, regression.fixed]):
        for feature in filter(None, design.features(signals)):
            values: Floats = np.prod([design.numbers(node, rows) for node in feature], axis=0)
            return values
    return None


def _chooses(model: Model, regression: Regression) -> bool:
    """Whether the parameter is one number whose sign favours one of two responses."""
    is_first = regression.parameter == next(iter(model.response_model.parameters))
    relative = model.parameters[regression.parameter].relative
    return (
        is_first and regression.width == 1 and (relative or model.response_model.kind == "binary")
    )


def _signal_slopes(
    regression: Regression, signal: Floats, span: float, has_level: bool
) -> dict[str, Floats]:
    """The coefficients that together make the parameter a rising line in the signal."""
    values, each = regression.fixed.values, signal.reshape(-1, regression.width)
    size = signal.std() if has_level else _size(signal)
    if regression.width == 2 and not np.ptp(each, axis=1).any():
        signal = (each * [-0.5, 0.5]).ravel()  # it speeds one option, and slows the other
    elif regression.width > 1:
        size = math.sqrt(2 * each.var(axis=1, ddof=1).mean()) or size  # that of a difference
    shares = np.linalg.lstsq(np.column_stack([values, np.ones(len(values))]), signal)[0].round(9)
    # Far from zero, a change of slope moves the level too, so it must be smaller.
    reach = np.ptp(_SIGNAL) / 2 / max(size, _size(signal)) * np.array([-1, 1])
    ends = span * (np.mean(_SIGNAL) / size + reach)
    labelled = zip(regression.fixed.labels, shares, strict=False)
    return {label: np.sort(share * ends) for label, share in labelled if share}


def _size(column: Floats) -> float:
    return math.sqrt(np.mean(column[column != 0] ** 2))


def _ends(name: str, term: str, given: Any) -> tuple[float, float]:
    limits = {"sd": (0.0, LIMIT), "cor": (-1.0, 1.0)}.get(term.split("(")[0], (-LIMIT, LIMIT))
    ends = within(f"{name}'s true {term}", given, *limits)
    if ends.shape not in {(), (2,)}:
        raise InputError(f"{name}'s true {term} must be a number, or the two ends of a range.")
    return float(ends.min()), float(ends.max())
