"""Exact scaling by powers of two, on the array API. Exponents are whole numbers held in floats."""

from typing import Any

from nanstats._rules.space import AnyArray

_TAME_EXPONENTS = {32: 20, 64: 300}


def exponent_of(xp: Any, size: AnyArray) -> AnyArray:
    """About log2, and 0 for what is zero or not finite."""
    logarithm = xp.log2(size)
    return xp.where(xp.isfinite(logarithm), xp.floor(logarithm), 0)


def scaled(xp: Any, x: AnyArray, exponent: AnyArray) -> AnyArray:
    """x * 2**exponent, in three steps of which none overflows by itself."""
    most = 3 * (1000 if xp.finfo(x.dtype).bits >= 64 else 120)
    exponent = xp.clip(exponent, -most, most)
    third = xp.trunc(exponent / 3)
    return x * 2**third * 2**third * 2 ** (exponent - 2 * third)


def equilibrated(xp: Any, a: AnyArray, always: bool = False) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Matrices with rows and columns scaled to a largest entry near 1, and the exponents taken out.

    Unless `always`, only those matrices are scaled whose elimination could overflow or underflow.
    """
    size = xp.abs(a)
    exponents, is_scalable = exponent_of(xp, size), xp.isfinite(size) & (size > 0)
    is_wild = xp.abs(exponents) > _TAME_EXPONENTS[xp.finfo(a.dtype).bits]
    if not always:
        is_scalable = is_scalable & xp.any(is_wild, axis=(-2, -1), keepdims=True)

    def largest(x: AnyArray, axis: int) -> AnyArray:
        found = xp.max(xp.where(is_scalable, x, -xp.inf), axis=axis, keepdims=True)
        return xp.where(xp.isfinite(found), found, 0)

    rows = largest(exponents, -1)
    columns = largest(exponents - rows, -2)
    return scaled(xp, a, -rows - columns), rows, columns
