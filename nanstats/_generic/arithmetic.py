"""The rules of `_rules/quantile.hpp` on the array API, and for numbers such as fractions."""

from typing import Any

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.methods import FRACTION, Method
from nanstats._rules.missing import left_out
from nanstats._rules.over import Ints, Reduce
from nanstats._rules.plan import LOWER_MEDIAN, Data, Plan
from nanstats._rules.space import AnyArray, Space
from nanstats._rules.statistics import QUANTILE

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


def _from_middle(space: Executor, axes: Ints, data: Data) -> AnyArray:
    over, dtype = Reduce(axes), dtypes.selected_dtype(space.dtype_of(data.values))
    middle = space.compute(Plan(QUANTILE, over, dtype, quantiles=LOWER_MEDIAN), data).result
    middle = space.xp.reshape(middle, over.with_ones(data.values.shape))
    return difference(space, data.values, middle, np.dtype(np.float64))


def from_origin(space: Executor, axes: Ints, data: Data) -> Data:
    """For a spread: with wide integers as doubles, counted from the middle of each series."""
    is_wide = [
        x is not None and dtypes.is_wide_integer(space.dtype_of(x))
        for x in (data.values, data.paired)
    ]
    if not any(is_wide):
        return data
    others = left_out(space, data)
    data = data._replace(where=None if others is None else ~others, mask=None, nodata=None)
    if is_wide[1]:
        data = data._replace(paired=_from_middle(space, axes, Data(data.paired, data.where)))
    return data._replace(values=_from_middle(space, axes, data)) if is_wide[0] else data


def as_correlation(xp: Any, products: AnyArray, squares: AnyArray, others: AnyArray) -> AnyArray:
    """From sums of the products and of the squares of gaps. That of equal series is exactly 1."""
    spreads = xp.where(squares == others, squares, xp.sqrt(squares) * xp.sqrt(others))
    return xp.clip(products / spreads, -1, 1)


def running_product(space: Space, x: AnyArray) -> AnyArray:
    """Along the last axis. Powers of two keep it near 1 on the way, and are put back at the end."""
    xp, size = space.xp, space.xp.abs(x)
    logarithms = xp.log2(xp.where((size > 0) & xp.isfinite(size), size, 1))
    exponents = xp.round(xp.cumulative_sum(logarithms, axis=-1, include_initial=True))
    steps, exponents = exponents[..., 1:] - exponents[..., :-1], exponents[..., 1:]
    return _scaled(xp, xp.cumulative_prod(_scaled(xp, x, -steps), axis=-1), exponents)


def _scaled(xp: Any, x: AnyArray, exponents: AnyArray) -> AnyArray:
    """In steps that are each within range, of which only the last can round."""
    most = -int(np.log2(xp.finfo(exponents.dtype).smallest_normal)) - 2
    last = xp.clip(exponents, -most, most)
    return x * 2.0 ** xp.clip(exponents - last, -most, most) * 2.0**last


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
