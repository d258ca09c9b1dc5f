"""The equations of one step, each written once.

They are plain arithmetic with no branches. The strategies compile them into loops over a long
sequence, and ``steps`` builds on them for learners, which are traced or run on arrays.
"""

from typing import Any

import numpy as np


def binary_variance(reliability: Any) -> Any:
    """ν for two jars: a bead's variance about its jar, over the variance between the jars."""
    return reliability * (1.0 - reliability) / (reliability - 0.5) ** 2


def delta_update(mean: Any, x: Any, rate: Any) -> Any:
    """m ← m + α·(x - m)."""
    return (1.0 - rate) * mean + rate * x


def normal_shape(rate: Any, variance: Any) -> tuple[Any, Any]:
    """The ``height`` and ``steepness`` of Normal(x; m, ν·(1 + α)), for a unit with rate α.

    Its log is height - steepness·(x - m)², apart from a term that all units share.
    """
    return -0.5 * np.log1p(rate), 0.5 / (variance * (1.0 + rate))


def bead_chance(bead: Any, mean: Any) -> Any:
    """The chance of a bead of -1 or 1, where beads are expected to have this mean."""
    return 0.5 + 0.5 * bead * mean


def move_chance(memory: Any, next_memory: Any) -> Any:
    """The chance that a run moves on to the next unit, so that it grows by one step on average."""
    return 1.0 / np.maximum(next_memory - memory, 1.0)


def handed_on(weight: Any, arriving: Any, move: Any, h: Any) -> tuple[Any, Any]:
    """A unit's weight once time has passed, and the weight that it hands to the next unit."""
    staying = (1.0 - h) * weight
    return arriving + staying * (1.0 - move), staying * move


def time_passes(mean: Any, variance: Any, q: Any) -> tuple[Any, Any]:
    """The source's mean and variance one step later."""
    return q * mean, q * q * variance + (1.0 - q * q)


def normal_update(mean: Any, variance: Any, x: Any, noise: Any) -> tuple[Any, Any]:
    """The source's mean and variance once x is seen through noise of variance ``noise``."""
    gain = variance / (variance + noise)
    return mean + gain * (x - mean), gain * noise


def merged(
    share: Any, mean: Any, variance: Any, other_mean: Any, other_variance: Any
) -> tuple[Any, Any]:
    """The mean and variance of two cases together, where the other case has this ``share``."""
    gap = other_mean - mean
    within = variance + share * (other_variance - variance)
    return mean + share * gap, within + share * (1.0 - share) * gap * gap


def change_evidence(mean: Any, variance: Any, x: Any, noise: Any) -> Any:
    """log Normal(x; 0, 1 + ν) - log Normal(x; m, v + ν): how much better a change explains x."""
    miss, same, per_fresh = x - mean, variance + noise, 1.0 / (1.0 + noise)
    return 0.5 * (np.log(same * per_fresh) + miss * miss / same - x * x * per_fresh)


def jars_switch(zero: Any, one: Any, h: Any) -> tuple[Any, Any]:
    """The chances of the two jars one step later. Keeping both keeps the smaller one precise."""
    return (1.0 - h) * zero + h * one, (1.0 - h) * one + h * zero


def jars_update(zero: Any, one: Any, bead: Any, reliability: Any) -> tuple[Any, Any]:
    """Bayes' rule for a bead of 0 or 1."""
    miss = np.maximum(1.0 - reliability, 1e-100)  # so that no bead is impossible
    zero = zero * (bead * miss + (1.0 - bead) * reliability)
    one = one * (bead * reliability + (1.0 - bead) * miss)
    return zero / (zero + one), one / (zero + one)
