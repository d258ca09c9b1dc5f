"""Traced functions against NumPy and SciPy themselves."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from effortful import InputError
from effortful._kernel import DENSITY
from effortful._tracing.compiler import trace
from effortful._tracing.graph import Table

SQUARES = Table(np.arange(40) ** 2)


def interpolated(x):
    cell = np.floor(x)
    return SQUARES[cell] + (x - cell) * (SQUARES[cell + 1] - SQUARES[cell])


FUNCTIONS = {
    "arithmetic": lambda x, y: (
        (x - 2) * y / (1 + x * x) + 3 / y - y**-1.5 + 2**x + y**x + (-x) ** 3
    ),
    "logs": lambda x, y: np.log1p(y) + np.log2(y) - np.log10(y) + np.expm1(x) + np.sqrt(y),
    "small": lambda x, y: 1e9 * (np.log1p(1e-9 * x) + np.expm1(1e-9 * y)),
    "choices": lambda x, y: np.maximum(x, y) * np.clip(x, -1, None) + abs(x) * np.sign(y - 1),
    "logic": lambda x, y: np.where((x > 0) & ~(y >= 2) | (x <= -2), x * y, y) + (x != y) * x,
    "sigmoids": lambda x, y: (
        np.tanh(x) + special.expit(x) * special.logit(y / 9) + special.log_expit(300 * x)
    ),
    "normal": lambda x, y: special.ndtr(x) * y + special.erf(x) + np.log(special.erfc(3 * y)),
    "tails": lambda x, y: special.log_ndtr(30 * x) + special.erfcx(x) + np.logaddexp(x, 400 * y),
    "gamma": lambda x, y: special.gammaln(y) + x * special.gammaln(50 * y),
    "table": lambda x, y: y * interpolated(9 * y) + interpolated(20 * x),
    "unused NaN": lambda x, y: np.where(x > 0, y * np.log(x) * np.sqrt(x), np.exp(x) / y),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_derivatives(name):
    function, rng = FUNCTIONS[name], np.random.default_rng(0)
    x, y = rng.uniform(-3, 3, 700), rng.uniform(0.05, 4, 700)
    kernel = trace(function, {}, {"x": 1, "y": 1}, {}).kernel()
    value, gradient = kernel.evaluate(DENSITY, 0.0, 0.0, [x, y])
    with np.errstate(invalid="ignore"):
        assert_allclose(value, function(x, y), rtol=1e-11, atol=1e-11)
        for found, (dx, dy) in zip(gradient, 1e-6 * np.eye(2), strict=True):
            slope = (function(x + dx, y + dy) - function(x - dx, y - dy)) / 2e-6
            assert_allclose(found, slope, rtol=2e-6, atol=2e-6)


def test_what_is_impossible_or_undefined_has_no_probability():
    kernel = trace(lambda x: np.log(x), {}, {"x": 1}, {}).kernel()
    assert_allclose(kernel.value(DENSITY, 0, 0, [np.array([-1, 0, 1])]), [-np.inf, -np.inf, 0])


def test_an_index_is_kept_within_its_table():
    index = np.array([np.nan, -np.inf, -1, 0, 2.9, 39, 40, 1e30, np.inf])
    expected = [0, 0, 0, 0, 4, *[39**2] * 4]
    kernel = trace(lambda x: SQUARES[x], {}, {"x": 1}, {}).kernel()
    assert_allclose(SQUARES[index], expected)
    assert_allclose(kernel.value(DENSITY, 0, 0, [index]), expected)


def test_a_program_is_known_by_the_content_of_its_tables():
    def digest(entries):
        return trace(lambda x: Table(entries)[x], {}, {"x": 1}, {}).digest

    assert digest([1, 2]) == digest([1.0, 2.0]) != digest([1, 3])


def branches(x):
    if x > 0:
        return x
    return -x


def uses_math(x):
    doubled = 2 * x
    return math.log(doubled)


def uses_stats(x):
    return stats.norm.logpdf(x)


def uses_bessel(x):
    return special.i0(x)


@pytest.mark.parametrize(
    ("function", "line", "remedy"),
    [
        (branches, 1, "np.where"),
        (uses_math, 2, "np.log"),
        (uses_stats, 1, "Write the formula out"),
        (uses_bessel, 1, "i0 is not among"),
    ],
)
def test_what_cannot_be_differentiated_is_named_by_its_line(function, line, remedy):
    number = function.__code__.co_firstlineno + line
    with pytest.raises(InputError, match=rf"test_tracing.py, line {number} .*{remedy}"):
        trace(function, {}, {"x": 1}, {})
