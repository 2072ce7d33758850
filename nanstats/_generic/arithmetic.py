"""The rules of `_rules/quantile.hpp` for numbers that C++ lacks, such as fractions."""

import numpy as np

from nanstats._rules.methods import FRACTION, Method
from nanstats._rules.request import Array


def locate(method: Method, counts: Array, q: Array) -> tuple[Array, Array, Array]:
    """The lower and upper rank, and the weight of the upper."""
    n = counts.astype(q.dtype)
    rank = (n - method.shrink) * q + (method.alpha + q * method.slope) - method.lag
    whole = rank // 1
    part = rank - whole
    t = part
    if method.beyond != FRACTION:
        tie = np.where(whole % 2 == 0, method.tie_even, method.tie_odd)
        t = np.select([part > method.threshold, part == method.threshold], [method.beyond, tie], 0)
    low, high = (np.clip(whole.astype(np.intp) + up, 0, counts - 1) for up in (t == 1, t > 0))
    return low, high, t


def _is_finite(x: Array) -> Array:
    return np.asarray(x - x == x - x)


def interpolate(a: Array, b: Array, t: Array) -> Array:
    gap = b - a
    value: Array = np.where(t < 0.5, a + gap * t, b - gap * (1 - t))
    if (risky := ~_is_finite(gap)).any():
        value[risky] = np.where(a == b, a, a * (1 - t) + b * t)[risky]
    return value


def middle(a: Array, b: Array) -> Array:
    if a.dtype.kind == "c":  # Complex division would turn an infinite part into NaN.
        mean = middle(a.real, b.real).astype(a.dtype)
        mean.imag = middle(a.imag, b.imag)
        return mean
    try:
        total = a + b
    except TypeError:  # Points in time have only differences.
        return np.asarray(a + (b - a) / 2)
    return np.where(_is_finite(total), total / 2, a / 2 + b / 2)
