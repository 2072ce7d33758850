"""Takes arrays out of their wrappers, picks their backend, and wraps the results again."""

from typing import Any, NamedTuple

import numpy as np

from nanstats import _cy, _generic
from nanstats._rules.request import Array, Backend, Request

quick_median = _cy.kernels.quick_median
quick_quantile = _cy.kernels.quick_quantile


def backend_for(values: Array, request: Request) -> Backend:
    return _cy if _cy.supports(values, request) else _generic


def describe_backends() -> dict[str, str]:
    return {**_cy.describe(), "GPU": "no (this version runs on the CPU only)"}


class Unwrapped(NamedTuple):
    """A plain array, and what is needed to dress a result like the input."""

    values: Array
    mask: Array | None = None
    masked_like: Any = None
    """The masked array, even if nothing in it is masked."""
    like: Any = None
    """The subclass instance or pint quantity."""


def _is_pint(a: object) -> bool:
    return hasattr(type(a), "magnitude") and hasattr(type(a), "m_as")


def _is_masked(a: object) -> bool:
    """NumPy's masked arrays, or astropy's."""
    return (
        isinstance(a, np.ndarray)
        and hasattr(a, "mask")
        and (isinstance(a, np.ma.MaskedArray) or hasattr(a, "unmasked"))
    )


def _stack_wrapped(frames: Any) -> Any:
    """Join a list of masked arrays or quantities, which `asanyarray` would strip."""
    if any(isinstance(frame, np.ma.MaskedArray) for frame in frames):
        return np.ma.stack(frames)
    return np.stack(frames)


def _is_wrapped(a: object) -> bool:
    return _is_masked(a) or _is_pint(a) or (isinstance(a, np.ndarray) and hasattr(a, "unit"))


def unwrap(a: Any) -> Unwrapped:
    if type(a) is np.ndarray:
        return Unwrapped(a)
    if _is_pint(a):
        return unwrap(a.magnitude)._replace(like=a)
    if isinstance(a, list | tuple) and a and np.ndim(a[0]) and any(map(_is_wrapped, a)):
        return unwrap(_stack_wrapped(a))
    a = np.asanyarray(a)
    if _is_masked(a):
        inner = unwrap(a.data if isinstance(a, np.ma.MaskedArray) else a.unmasked)
        return inner._replace(mask=np.broadcast_to(a.mask, a.shape), masked_like=a)
    return Unwrapped(np.asarray(a), like=None if type(a) is np.ndarray else a)


def magnitude(x: Any, unit: Any) -> Any:
    """`x` as a number of `unit`, if it is an astropy or pint quantity."""
    if _is_pint(x):
        return x.m_as(unit)
    return x.to_value(unit) if hasattr(x, "to_value") else x


def unit_of(source: Unwrapped) -> Any:
    return source.like.units if _is_pint(source.like) else getattr(source.like, "unit", "")


def rewrap(source: Unwrapped, result: Array, is_empty: Array | None) -> Any:
    """`result` as the input's type, masked where `is_empty`; a scalar if it has no axes."""
    like, masked_like, is_scalar = source.like, source.masked_like, result.ndim == 0
    wrapped: Any = result
    if isinstance(like, np.ndarray) and not (isinstance(like, np.matrix) and result.ndim != 2):
        wrapped = like.__array_wrap__(result, None, is_scalar)
    elif is_scalar:
        wrapped = result[()]
    if is_empty is not None:
        mask = np.broadcast_to(is_empty, result.shape).copy()
        if not isinstance(masked_like, np.ma.MaskedArray):
            wrapped = masked_like.from_unmasked(wrapped, mask)
        elif not is_scalar:
            wrapped = np.ma.MaskedArray(wrapped, mask)
        elif mask:
            wrapped = np.ma.masked
    return type(like)(wrapped, like.units) if _is_pint(like) else wrapped


def store(out: Any, wrapped: Any) -> None:
    """Copy a wrapped result into `out`, with its mask and its unit if `out` can have them."""
    if hasattr(out, "mask"):
        out[...] = wrapped
    else:
        np.copyto(out, wrapped if hasattr(out, "unit") else unwrap(wrapped).values, "unsafe")
