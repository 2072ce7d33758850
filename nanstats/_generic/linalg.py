"""Determinants: elimination on whole batches for small real matrices, else the library's solver."""

import math

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.scaling import equilibrated, exponent_of, scaled
from nanstats._rules.space import AnyArray, Space

_LARGEST_SMALL_ORDER = 32


def _eliminate(space: Space, a: AnyArray) -> tuple[AnyArray, AnyArray]:
    """The product of the pivots, as a mantissa and an exponent."""
    xp = space.xp
    mantissa = xp.ones(a.shape[:-2], dtype=a.dtype, device=space.device)
    exponent = mantissa * 0
    for left in range(a.shape[-1], 0, -1):
        size = xp.abs(a[..., :1])
        rows = xp.arange(left, dtype=a.dtype, device=space.device)[:, None]
        is_smaller = size < xp.max(size, axis=-2, keepdims=True)
        best = xp.min(xp.where(is_smaller, left, rows), axis=-2, keepdims=True)
        is_pivot_row = rows == best
        pivot_row = xp.sum(xp.where(is_pivot_row, a, 0), axis=-2, keepdims=True)
        pivot = pivot_row[..., :1]
        mantissa = mantissa * xp.where(best == 0, pivot, -pivot)[..., 0, 0]
        excess = exponent_of(xp, xp.abs(mantissa))
        mantissa, exponent = scaled(xp, mantissa, -excess), exponent + excess
        if left > 1:
            rest = xp.where(is_pivot_row, a[..., :1, :], a)[..., 1:, :]
            a = rest[..., 1:] - rest[..., :1] / xp.where(pivot == 0, 1, pivot) * pivot_row[..., 1:]
    return mantissa, exponent


@np.errstate(all="ignore")
def determinants(
    space: Space, a: AnyArray, dtype: DType, as_logarithms: bool
) -> tuple[AnyArray, ...]:
    xp = space.xp
    a = space.cast(a, np.promote_types(dtype, np.float64))
    if 0 in a.shape:
        sign = xp.ones(a.shape[:-2], dtype=a.dtype, device=space.device)
        size = xp.abs(sign)
        exponent = size * 0
    else:
        has_nan = xp.any(a != a, axis=(-2, -1))
        a, rows, columns = equilibrated(xp, a)
        if dtype.kind != "c" and a.shape[-1] <= _LARGEST_SMALL_ORDER:
            mantissa, exponent = _eliminate(space, a)
            sign, size = xp.sign(mantissa), xp.abs(mantissa)
        else:
            sign, logarithm = xp.linalg.slogdet(a)
            exponent = xp.where(xp.isfinite(logarithm), xp.floor(logarithm / math.log(2)), 0)
            size = xp.exp(logarithm - exponent * math.log(2))
        exponent = exponent + xp.sum(rows, axis=(-2, -1)) + xp.sum(columns, axis=(-2, -1))
        sign, size = (xp.where(has_nan | (size != size), math.nan, x) for x in (sign, size))
    if not as_logarithms:
        return (xp.asarray(space.cast(scaled(xp, sign * size, exponent) + 0.0, dtype)),)
    # The first form keeps the digits of a result near zero.
    near = xp.where(xp.abs(exponent) < 100, exponent, 0)
    logarithm = xp.log(scaled(xp, size, near)) + (exponent - near) * math.log(2)
    results = (sign + 0.0, dtype), (logarithm, dtypes.real_dtype(dtype))
    return tuple(xp.asarray(space.cast(*result)) for result in results)
