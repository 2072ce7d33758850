"""Takes arrays out of their masks, units and subclasses, and dresses results the same way."""

from collections import deque
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from nanstats._rules.masks import as_masked
from nanstats._rules.space import Array

_SEQUENCES = (list, tuple, deque)
_SCALARS = (Number, np.generic, str, bytes)
_COMMONEST_TYPES = {float, int, np.ndarray}


class Unwrapped(NamedTuple):
    """A plain array, and what is needed to dress a result like the input."""

    values: Array
    mask: Array | None = None
    masked_like: Any = None
    """The masked array, even if nothing in it is masked."""
    like: Any = None
    """The subclass instance or pint quantity."""
    unit: Any = None
    """From astropy or pint."""


def is_pint(a: object) -> bool:
    return hasattr(type(a), "m_as")


def _astropy_unit(a: object) -> Any:
    unit = getattr(a, "unit", None)
    return unit if hasattr(type(unit), "physical_type") else None


def _may_hold_wrappers(sequence: Any) -> bool:
    for kind in set(map(type, sequence)) - _COMMONEST_TYPES:
        if issubclass(kind, _SEQUENCES):
            if any(_may_hold_wrappers(item) for item in sequence if type(item) is kind):
                return True
        elif hasattr(kind, "__array__") and not issubclass(kind, _SCALARS):
            return True
    return False


def _stack(sequence: Any) -> Unwrapped:
    """Join frames whose masks and units `asanyarray` would drop."""
    frames = [unwrap(item) for item in sequence]
    first = next((frame for frame in frames if frame.unit is not None), Unwrapped(np.empty(0)))
    values = np.stack([in_unit(frame, first.unit) for frame in frames])
    stacked = first._replace(values=values, mask=None, masked_like=None)
    masked = [frame.masked_like for frame in frames if frame.mask is not None]
    if not masked:
        return stacked
    mask = [np.broadcast_to(f.mask is not None and f.mask, f.values.shape) for f in frames]
    return stacked._replace(mask=np.stack(mask), masked_like=masked[0])


def in_unit(source: Unwrapped, unit: Any) -> Any:
    if source.unit == unit or source.masked_like is np.ma.masked:
        return source.values
    if source.unit is None:
        raise TypeError(f"cannot mix values in {unit} with values that have no unit")
    if is_pint(source.like):
        return type(source.like)(source.values, source.unit).m_as(unit)
    return source.unit.to(unit, source.values)


def has_unit(x: Any) -> bool:
    return is_pint(x) or _astropy_unit(x) is not None


def with_power_of_unit(source: Unwrapped, power: int) -> Unwrapped:
    """For a result whose unit is the values' to this power. With 0, it is a plain number."""
    if source.unit is None or power == 1:
        return source
    if power == 0:
        masked_like = None if source.mask is None else np.ma.masked
        return Unwrapped(source.values, source.mask, masked_like)
    unit = source.unit**power
    if is_pint(source.like):
        return source._replace(unit=unit)
    from astropy.units import Quantity
    from astropy.utils.masked import Masked

    like = Quantity([], unit)
    return source._replace(like=like, unit=unit, masked_like=Masked(like))


def magnitude(x: Any, unit: Any) -> Any:
    """`x` as a number of `unit` if it is a quantity, else as it is."""
    return in_unit(unwrap(x), "" if unit is None else unit) if has_unit(x) else x


def _in_shape(mask: Any, shape: tuple[int, ...]) -> Array:
    """Broadcasting takes microseconds."""
    fits = type(mask) is np.ndarray and mask.shape == shape
    return mask if fits else np.broadcast_to(mask, shape)


def unwrap(a: Any, /) -> Unwrapped:
    if type(a) is np.ndarray:
        return Unwrapped(a)
    if is_pint(a):
        return unwrap(a.magnitude)._replace(like=a, unit=a.units)
    if isinstance(a, _SEQUENCES) and _may_hold_wrappers(a):
        return _stack(a)
    unit, a = _astropy_unit(a), np.asanyarray(a)
    if isinstance(a, np.ma.MaskedArray):
        inner = unwrap(a.view(np.ndarray) if unit is not None else np.ma.getdata(a))
    elif hasattr(a, "unmasked"):  # astropy's masked arrays
        inner = unwrap(a.unmasked)
    else:
        return Unwrapped(np.asarray(a), like=None if type(a) is np.ndarray else a, unit=unit)
    return inner._replace(
        mask=_in_shape(a.mask, a.shape),
        masked_like=a,
        unit=inner.unit if unit is None else unit,
    )


def _as_subclass(result: Array, like: Any) -> Any:
    if not isinstance(like, np.ndarray) or (isinstance(like, np.matrix) and result.ndim != 2):
        return result[()] if result.ndim == 0 else result
    if result.ndim == 0 or isinstance(like, np.memmap):  # These may want to be plain.
        return like.__array_wrap__(result, None, result.ndim == 0)
    wrapped = result.view(type(like))
    wrapped.__array_finalize__(like)
    return wrapped


def _as_masked(result: Any, mask: Array, like: Any) -> Any:
    if not isinstance(like, np.ma.MaskedArray):
        return like.from_unmasked(result, mask)
    masked = as_masked(result, mask, like)
    if mask.ndim == 0 or type(like) is np.ma.MaskedArray or like is np.ma.masked:
        return masked
    wrapped = np.empty_like(like, result.dtype, shape=mask.shape)
    wrapped.mask = False
    wrapped[...] = masked
    return wrapped


def rewrap(source: Unwrapped, result: Array, is_empty: Array | None) -> Any:
    """`result` as the input's type, masked where `is_empty`; a scalar if it has no axes."""
    wrapped = _as_subclass(result, source.like)
    if is_empty is not None:
        mask = _in_shape(is_empty, result.shape).copy()
        wrapped = _as_masked(wrapped, mask, source.masked_like)
    return type(source.like)(wrapped, source.unit) if is_pint(source.like) else wrapped


def store(out: Any, wrapped: Any, unit: Any) -> None:
    """Copy a wrapped result into `out`, with its mask and its unit if `out` can have them."""
    if unit is not None and _astropy_unit(out) not in (None, unit) and not hasattr(out, "to_value"):
        raise ValueError(f"out has the unit {out.unit}, but the result has {unit}")
    if hasattr(out, "mask"):
        out[...] = wrapped
    else:
        np.copyto(out, wrapped if hasattr(out, "to_value") else unwrap(wrapped).values, "unsafe")
