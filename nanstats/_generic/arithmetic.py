"""The rules of `_rules/quantile.hpp` on the array API, and for numbers such as fractions."""

from typing import Any

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.methods import FRACTION, Method
from nanstats._rules.plan import Plan
from nanstats._rules.space import AnyArray, Space

_EXACT_IN_DOUBLE = 2**53
_LIMB = 2**22


def locate(
    xp: Any, method: Method, counts: AnyArray, q: AnyArray
) -> tuple[AnyArray, AnyArray, AnyArray]:
    """The lower and upper rank, not yet clipped to the ends, and the weight of the upper."""
    n = xp.astype(counts, q.dtype)
    product = (n - method.shrink) * q
    if method.splitter != 1:
        split = product * method.splitter
        product = xp.where(split < 2.0**50, split - (split - product), product)
    rank = product + (method.alpha + q * method.slope) - method.lag
    whole = rank // 1
    t = part = rank - whole
    if method.beyond != FRACTION:
        zero = part * 0
        tie = xp.where(whole % 2 == 0, zero + method.tie_even, method.tie_odd)
        t = xp.where(part == method.threshold, tie, zero)
        t = xp.where(part > method.threshold, method.beyond, t)
    return xp.where(t == 1, whole + 1, whole), xp.where(t > 0, whole + 1, whole), t


def _is_finite(x: AnyArray) -> AnyArray:
    return x - x == x - x


def _interpolate(
    space: Space, a: AnyArray, b: AnyArray, t: AnyArray, dtype: dtypes.DType
) -> AnyArray:
    xp, gap, near = space.xp, b - a, t < 0.5
    step = space.cast(gap, dtype) * space.cast(xp.where(near, t, t - 1), dtype)
    value = space.cast(xp.where(near, a, b), dtype) + step
    # Unlike a point in time, its gap can always be multiplied.
    is_safe, wide = _is_finite(gap), np.result_type(dtype, space.dtype_of(t))
    low, high = (space.cast(xp.where(is_safe, gap, x), wide) for x in (a, b))
    mean = xp.where(a == b, low, low * (1 - t) + high * t)
    return xp.where(is_safe, value, space.cast(mean, dtype))


def _middle(xp: Any, a: AnyArray, b: AnyArray) -> AnyArray:
    try:
        total = a + b
    except TypeError:  # Points in time have only differences.
        return a + (b - a) / 2
    return xp.where(_is_finite(total), total / 2, a / 2 + b / 2)


def _between_wide_integers(xp: Any, a: AnyArray, b: AnyArray, t: AnyArray) -> AnyArray:
    """a + (b - a) t, rounded once: a compensated sum of products that are each exact."""
    coarse = t * (2**27 + 1) - (t * (2**27 + 1) - t)
    total = error = t * 0
    for unit in (_LIMB**2, _LIMB, 1):
        low, high = (xp.astype(x // unit, t.dtype) * float(unit) for x in (a, b))
        a, b = a % unit, b % unit
        for term in (low, (high - low) * coarse, (high - low) * (t - coarse)):
            before, total = total, total + term
            taken = total - before
            error = error + ((before - (total - taken)) + (term - taken))
    return total + error


def difference(space: Space, x: AnyArray, origin: AnyArray, dtype: dtypes.DType) -> AnyArray:
    """x - origin in a float dtype. Wide integers are not rounded first."""

    def high_and_low(numbers: AnyArray) -> tuple[AnyArray, Any]:
        if not dtypes.is_wide_integer(space.dtype_of(numbers)):
            return space.cast(numbers, dtype), 0
        return space.cast(numbers // _LIMB, dtype) * _LIMB, space.cast(numbers % _LIMB, dtype)

    (high, low), (origin_high, origin_low) = high_and_low(x), high_and_low(origin)
    return space.cast((high - origin_high) + (low - origin_low), dtype)


def between(space: Space, a: AnyArray, b: AnyArray, t: AnyArray, plan: Plan) -> AnyArray:
    """The value that is the share `t` of the way from `a` to `b`."""
    xp, given = space.xp, space.dtype_of(a)
    low, high = a, b
    if given.kind in "iu" or plan.dtype.kind == "O" or plan.quantiles.is_median:
        low, high = space.cast(a, plan.dtype), space.cast(b, plan.dtype)
    if given.kind == "c":  # Complex division would turn an infinite part into NaN.
        mean = space.cast(_middle(xp, a.real, b.real), given)
        mean.imag[...] = _middle(xp, a.imag, b.imag)
        return mean
    if plan.quantiles.is_median:
        value = _middle(xp, low, high)
    else:
        value = _interpolate(space, low, high, t, plan.dtype)
    if given.kind not in "iu" or given.itemsize < 8 or plan.dtype != np.float64:
        return value
    is_exact = (b <= _EXACT_IN_DOUBLE) & (b - a <= _EXACT_IN_DOUBLE)
    if given.kind == "i":
        is_exact = is_exact & (a >= -_EXACT_IN_DOUBLE)
    return xp.where(is_exact, value, _between_wide_integers(xp, a, b, t))
