"""Races between one accumulator for each option: the LBA and the racing diffusion model.

Each accumulator starts at a uniform distance between ``threshold`` and ``threshold +
start_range`` from its bound. The first to finish gives the response. So a response's density is
its own accumulator's density times the chance that each of the others has not finished.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import erfcx, ndtr, ndtri

from effortful._jit import Floats
from effortful._tracing.graph import is_zero
from effortful.models.parameter import T0, Parameter, PriorScales
from effortful.models.response_model import ResponseModel, Sketch

#: From a decision time and an accumulator's parameters to its density, or to its survival.
Accumulator = Callable[..., Any]
_LEAST = 1e-280  # a smaller probability counts as zero, since its log's derivatives would overflow


def _phi(z: Any) -> Any:
    return np.exp(-0.5 * (z * z)) / math.sqrt(2 * math.pi)


def _between(low: Any, high: Any) -> Any:
    """Φ(high) - Φ(low), from whichever tail keeps its digits."""
    sign = np.where(low > 0, -1, 1)
    return sign * (ndtr(sign * high) - ndtr(sign * low))


def _crossing(near: Any, far: Any, drift: Any, scale: Any) -> Any:
    """∫ (drift + scale·z)·φ(z) between two deviates. In the tail's terms, φ comes free with Φ."""
    sign = np.where(near > 0, -1, 1)
    return drift * _between(near, far) + scale * (_phi(sign * near) - _phi(sign * far))


def _sides(z: Any) -> tuple[Any, Any]:
    """Φ(z) and Φ(-z), for the cost of one."""
    tail = ndtr(np.where(z > 0, -z, z))
    return np.where(z > 0, 1 - tail, tail), np.where(z > 0, tail, 1 - tail)


def _integral(z: Any) -> Any:
    """∫ Φ up to z."""
    return z * ndtr(z) + _phi(z)


def _ballistic_density(t: Any, drift: Any, threshold: Any, start_range: Any, drift_sd: Any) -> Any:
    """Brown and Heathcote (2008), with the rate drawn from the positive part of a Gaussian."""
    near, far = ((d / t - drift) / drift_sd for d in (threshold, threshold + start_range))
    if is_zero(start_range):
        density = _phi(near) * threshold / t / t / drift_sd
    else:
        density = _crossing(near, far, drift, drift_sd) / start_range
    return density / ndtr(drift / drift_sd)


def _ballistic_survival(t: Any, drift: Any, threshold: Any, start_range: Any, drift_sd: Any) -> Any:
    """One minus the mean, over distances d, of the chance that the rate is above d/t."""
    near, far = ((d / t - drift) / drift_sd for d in (threshold, threshold + start_range))
    positive, negative = _sides(drift / drift_sd)
    if is_zero(start_range):
        return _between(-drift / drift_sd, near) / positive
    sign = np.where(near > 0, -1, 1)  # the mean of Φ, or of 1 - Φ where that is the small one
    mean = sign * (_integral(sign * far) - _integral(sign * near)) * t * drift_sd / start_range
    return np.where(near > 0, positive - mean, mean - negative) / positive


def _wald_density(t: Any, drift: Any, threshold: Any, start_range: Any) -> Any:
    """The inverse Gaussian density, averaged over the distance (Logan et al. 2014)."""
    per_root = 1 / np.sqrt(t)
    near, far = ((d - drift * t) * per_root for d in (threshold, threshold + start_range))
    if is_zero(start_range):
        return threshold * _phi(near) * per_root**3
    return _crossing(near, far, drift, per_root) / start_range


def _wald_survival(t: Any, drift: Any, threshold: Any, start_range: Any) -> Any:
    """Φ(z) minus its image exp(2vd)·Φ(-(d + vt)/√t), with z = (d - vt)/√t, averaged over d."""
    root = np.sqrt(t)

    def terms(d: Any) -> tuple[Any, Any]:
        z = (d - drift * t) / root
        return z, 0.5 * np.exp(-0.5 * (z * z)) * erfcx((d + drift * t) / root / math.sqrt(2))

    (near, near_image), (far, far_image) = terms(threshold), terms(threshold + start_range)
    if is_zero(start_range):
        return ndtr(near) - near_image
    images = (far_image - near_image + _between(near, far)) / (2 * drift)
    return (root * (_integral(far) - _integral(near)) - images) / start_range


def _each(options: int, parameters: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for option in range(options):
        yield {name: v[option] if isinstance(v, list) else v for name, v in parameters.items()}


def _race(first: Accumulator, others: Accumulator, rt: Any, options: int, **parameters: Any) -> Any:
    """The log of ``first`` for the first accumulator, times ``others`` for each of the rest."""
    product: Any = 1.0
    for option, own in enumerate(_each(options, parameters)):
        function, t = others if option else first, rt - own.pop("t0")
        product = product * np.where(t > 0, function(t, **own), float(function is others))
    return np.log(np.where(product > _LEAST, product, 0.0))


def _lba_density(rt: Any, options: int, **parameters: Any) -> Any:
    return _race(_ballistic_density, _ballistic_survival, rt, options, **parameters)


def _lba_survival(rt: Any, options: int, **parameters: Any) -> Any:
    return _race(_ballistic_survival, _ballistic_survival, rt, options, **parameters)


def _racing_density(rt: Any, options: int, **parameters: Any) -> Any:
    return _race(_wald_density, _wald_survival, rt, options, **parameters)


def _racing_survival(rt: Any, options: int, **parameters: Any) -> Any:
    return _race(_wald_survival, _wald_survival, rt, options, **parameters)


def _winner(times: list[Floats]) -> tuple[Floats, Floats]:
    return np.min(times, axis=0), np.argmin(times, axis=0)


def _distance(rng: np.random.Generator, own: dict[str, Floats]) -> Floats:
    return own["threshold"] + own["start_range"] * rng.random(len(own["threshold"]))


def _simulate_lba(rng: np.random.Generator, options: int, **parameters: Any) -> Any:
    times = []
    for own in _each(options, parameters):
        above = (1 - rng.random(len(own["drift"]))) * ndtr(own["drift"] / own["drift_sd"])
        rate = own["drift"] - own["drift_sd"] * ndtri(above)
        times.append(own["t0"] + _distance(rng, own) / np.maximum(rate, 1e-12))
    return _winner(times)


def _simulate_racing(rng: np.random.Generator, options: int, **parameters: Any) -> Any:
    times = []
    for own in _each(options, parameters):
        distance = _distance(rng, own)
        times.append(own["t0"] + rng.wald(distance / own["drift"], distance**2))
    return _winner(times)


def _formulas(has_answers: bool, options: int) -> dict[str, str]:
    term = "match" if has_answers else "accumulator"
    return {"drift": f"1 + {term} + (1 + {term} | participant)"}


def _guess(sketch: Sketch) -> dict[str, Any]:
    return {"drift": 1.5, "threshold": 1.8 * sketch.decision_time**0.75}


_POSITIVE = (1e-6, 1e6, "positive (between 1e-6 and 1e6)")
_THRESHOLD = Parameter(
    (0.6, 1.6),
    "log",
    help="the distance from the top of the start range to the bound",
    links={"log": PriorScales(0.0, 0.75, 0.5, 0.5), "identity": PriorScales(1.0, 1.0, 0.5, 0.5)},
    range=_POSITIVE,
)
_START_RANGE = Parameter(
    (0.4, 1.2),
    "log",
    help="the width of the start's uniform range across trials",
    links={"log": PriorScales(math.log(0.7), 0.75, 0.5, 0.5)},
)
_CONVENTIONS = (
    "Each option has an accumulator, and match is 1 for that of the right answer. The threshold is "
    "measured from the top of the start range, so it is B, and the bound b is B + A."
)

LBA = ResponseModel(
    "lba",
    {
        "drift": Parameter(
            (1.0, 3.0),
            unit="per s",
            help="the mean of an accumulator's rate, before negative rates are cut off",
            links={
                "identity": PriorScales(2.0, 2.0, 1.5, 1.0),
                "log": PriorScales(math.log(2), 0.75, 0.7, 0.5),
            },
        ),
        "threshold": _THRESHOLD,
        "t0": replace(T0, typical=(0.15, 0.3)),
        "start_range": _START_RANGE,
        "drift_sd": Parameter(
            (0.6, 1.4),
            "log",
            "per s",
            "the SD of the rate across trials, which sets the scale of the evidence",
            default=1.0,
            links={"log": PriorScales(0.0, 0.5, 0.4, 0.3)},
            range=_POSITIVE,
        ),
    },
    _lba_density,
    _simulate_lba,
    _lba_survival,
    kind="options",
    title="linear ballistic accumulator (LBA) model",
    conventions=f"{_CONVENTIONS} Rates are Gaussian, cut off below zero.",
    option_formulas=_formulas,
    guess=_guess,
)
RACING_DIFFUSION = ResponseModel(
    "racing_diffusion",
    {
        "drift": Parameter(
            (1.0, 3.0),
            "log",
            "per s",
            "an accumulator's evidence per second",
            links={
                "log": PriorScales(math.log(1.5), 0.75, 0.7, 0.5),
                "identity": PriorScales(2.0, 2.0, 1.5, 1.0),
            },
            range=_POSITIVE,
        ),
        "threshold": _THRESHOLD,
        "t0": replace(T0, typical=(0.15, 0.3)),
        "start_range": replace(_START_RANGE, default=0),
    },
    _racing_density,
    _simulate_racing,
    _racing_survival,
    kind="options",
    title="racing diffusion model",
    conventions=f"{_CONVENTIONS} Diffusion noise is 1.",
    option_formulas=_formulas,
    guess=_guess,
)
