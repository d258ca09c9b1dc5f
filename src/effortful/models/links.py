"""Link functions: how a linear predictor becomes a parameter in natural units."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from effortful._elementary import exp
from effortful._jit import Floats, jit

#: Compiled code knows a link by its position here.
LINKS = ("identity", "log", "logit", "atanh")
_IDENTITY, _LOG, _LOGIT, _ATANH = range(4)


@jit()
def apply_inverse(link: int, values: Floats) -> None:
    """Turn linear predictors into natural values, in place."""
    if link != _IDENTITY:
        for i in range(values.size):
            values[i] = exp(min(values[i], 300.0))
    if link > _LOG:
        for i in range(values.size):
            e = values[i]
            values[i] = e / (e + 1.0) if link == _LOGIT else (e * e - 1.0) / (e * e + 1.0)


@jit(inline=True)
def slope(link: int, value: float) -> float:
    """The derivative of a natural value with respect to its linear predictor."""
    bounded = value * (1.0 - value) if link == _LOGIT else 1.0 - value * value
    return 1.0 if link == _IDENTITY else value if link == _LOG else bounded


def to_natural(link: str, linear: Floats) -> Floats:
    values = np.array(linear, dtype=np.float64, order="C")
    apply_inverse(LINKS.index(link), values.reshape(-1))
    return values


def inverse(link: str, linear: Any) -> Any:
    """``to_natural`` for a value that may be traced."""
    return (np.positive, np.exp, expit, np.tanh)[LINKS.index(link)](linear)


def to_linear(link: str, natural: Floats) -> Floats:
    return (np.asarray, np.log, logit, np.arctanh)[LINKS.index(link)](natural)
