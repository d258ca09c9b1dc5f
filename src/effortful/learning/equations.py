"""The model's equations for one trial, on average.

Those marked ``_shared`` are plain functions that compiled code can also call. So the simulator, the
policies and the likelihood, which passes them arrays or traced values, all use the same ones.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.extending import register_jitable
from scipy.special import expit

from effortful._jit import Floats, jit
from effortful.diffusion.moments import plain_moments

#: A row of a table of settings: A, ci, co, u, λ, hinge, the two delays, q and the control cost.
Setting = tuple[float, float, float, float, float, float, float, float, float, float]

#: What ``trial_means`` returns for each weight and threshold.
MEANS = ("drift", "error_rate", "decision_time", "duration", "reward_rate", "change")

#: The first three of a setting are all that describe a trial's evidence: A, ci and co.
Evidence = tuple[Any, ...]
#: In a likelihood, the hinge rule's edge at a threshold of 1 is softened over this distance.
_HINGE_WIDTH = 0.02

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _shared(function: _Function) -> _Function:
    return cast(_Function, register_jitable(forceinline=True)(function))


@jit(inline=True)
def setting_at(table: Floats, i: int) -> Setting:
    return (
        table[i, 0], table[i, 1], table[i, 2], table[i, 3], table[i, 4],
        table[i, 5], table[i, 6], table[i, 7], table[i, 8], table[i, 9],
    )  # fmt: skip


@_shared
def variance(setting: Evidence, u: Any) -> Any:
    """s² = u²ci² + co², the accumulator's variance per second."""
    return (u * setting[1]) ** 2 + setting[2] ** 2


@jit(inline=True)
def learns_when_correct(setting: Setting, z: float) -> bool:
    """The hinge loss, max(0, 1 - y·ŷ), is positive at the correct bound only if z < 1."""
    return (setting[5] != 0.0) & (z < 1.0)


@_shared
def summed_input(setting: Evidence, u: Any, time: Any, end: Any) -> Any:
    """The mean of a trial's summed input, A·T·(1 - ρ) + ρ·ŷ/u, given its length and end point.

    This is the gradient that the weight follows. ρ = u²ci²/s² is the SNR as a share of its cap.
    """
    signal, input_noise, output_noise = setting[0], setting[1], setting[2]
    return (signal * time * output_noise**2 + u * input_noise**2 * end) * (
        1.0 / variance(setting, u)
    )


def mean_gradient(
    setting: Evidence, u: Any, time: Any, bound: Any, correct: Any, rule: str = "errors"
) -> Any:
    """Δu/λ on average, given a trial's decision time and whether it was correct (1 or 0).

    ``bound`` is the height of the bound that was reached, for unit noise. Following this mean is an
    approximation: it leaves out the input's noise, whose variance is ci²·(1 - ρ)·T.
    """
    z = bound * np.sqrt(variance(setting, u))
    learns = 1 - correct
    if rule == "hinge":
        learns = learns + correct * expit((1 - z) / _HINGE_WIDTH)
    return learns * summed_input(setting, u, time, (2 * correct - 1) * z)


@jit(inline=True)
def mean_trial(setting: Setting, u: float, z: float) -> tuple[float, float, float, float, float]:
    """Error rate, decision time, duration, reward rate and change in weight.

        k  = A·u·z/s²                                  Eqs. 2 and 3
        ER = 1/(1 + exp(2k)),  DT = (z²/s²)·tanh(k)/k   Eqs. 4 and 5
        R  = (1 - ER - q·ER)/(DT + D) - cost·z²        Eqs. 10 and 7
        Δu = λ·ER·[A·DT·(1 - ρ) - ρ·z/u]               Eq. 6, for one trial

    Eq. 6 is printed with SNR*·(1 - ρ)² in its last denominator. This is the derived form, which has
    2·SNR*·(1 - ρ) there, and is what the network does.
    """
    signal, _, _, _, rate, _, delay, error_delay, penalty, cost = setting
    reach = z * (1.0 / variance(setting, u))
    errors, shape = plain_moments(signal * u * reach, 1.0)
    time = z * reach * shape
    duration = time + delay + errors * (error_delay - delay)
    reward = (1.0 - errors - penalty * errors) / duration - cost * z * z
    after_errors = errors * summed_input(setting, u, time, -z)
    change = rate * (signal * time if learns_when_correct(setting, z) else after_errors)
    return errors, time, duration, reward, change


@_shared
def drift(setting: Evidence, u: Any) -> Any:
    """A·u/s: the drift with unit noise, and the square root of Eq. 2's SNR."""
    return setting[0] * u / np.sqrt(variance(setting, u))


@jit()
def trial_means(table: Floats, weights: Floats, thresholds: Floats) -> Floats:
    """``MEANS`` as [quantity, row, column], for each row's setting and [row, column] inputs."""
    out = np.empty((len(MEANS), *thresholds.shape))
    for i in range(len(table)):
        setting = setting_at(table, i)
        for j in range(thresholds.shape[1]):
            errors, time, duration, reward, change = mean_trial(
                setting, weights[i, j], thresholds[i, j]
            )
            out[0, i, j], out[1, i, j], out[2, i, j] = drift(setting, weights[i, j]), errors, time
            out[3, i, j], out[4, i, j], out[5, i, j] = duration, reward, change
    return out
