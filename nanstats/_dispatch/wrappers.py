"""Takes arrays out of their masks, units and subclasses, and dresses results the same way."""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterable
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from nanstats._dispatch import columns, tables, units
from nanstats._rules import dtypes
from nanstats._rules.frames import Frames
from nanstats._rules.masks import as_masked
from nanstats._rules.space import Array
from nanstats._rules.statistics import UNITLESS, Measure

_SEQUENCES = (list, tuple, deque)
_SCALARS = (Number, np.generic, str, bytes)
_SMALLEST_FRAME = 1024  # Smaller ones take longer to describe than to copy.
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
    zone: Any = None

    @classmethod
    def of(cls, column: columns.Column) -> "Unwrapped":
        return cls(column.values, column.nulls, zone=column.zone)

    @property
    def has_nulls(self) -> bool:
        """Whether the mask is a table's. A null stands for NaN, also in a dtype that has none."""
        return self.mask is not None and self.masked_like is None

    def with_nan(self) -> Array:
        """The values, with NaN for those that are masked."""
        return self.values if self.mask is None else np.where(self.mask, np.nan, self.values)


def as_floats_for(source: Unwrapped, *arguments: Any) -> Unwrapped:
    """Integers with nulls become floats with NaN, for a float that they cannot hold."""
    if source.has_nulls and source.values.dtype.kind in "biu":
        for x in arguments:
            is_fraction = isinstance(x, (float, np.floating)) and not float(x).is_integer()
            if is_fraction or (isinstance(x, np.ndarray) and x.dtype.kind == "f"):
                return Unwrapped(source.with_nan())
    return source


def is_sparse(x: object) -> bool:
    """Of SciPy, CuPy, JAX or the package `sparse`. pandas' sparse columns convert themselves."""
    modules = type(x).__module__.split(".")
    return "sparse" in modules and modules[0] != "pandas" and not isinstance(x, np.ndarray)


def has_unit(x: Any) -> bool:
    return units.unit_of(x) is not None


def _may_hold_wrappers(sequence: Any) -> bool:
    for kind in set(map(type, sequence)) - _COMMONEST_TYPES:
        if issubclass(kind, _SEQUENCES):
            if any(_may_hold_wrappers(item) for item in sequence if type(item) is kind):
                return True
        elif (hasattr(kind, "__array__") or hasattr(kind, "shape")) and not issubclass(
            kind, _SCALARS
        ):
            return True
    return False


def _stack(sequence: Any, join: Callable[[list[Array]], Any] = np.stack) -> Unwrapped:
    """Join frames whose masks and units `asanyarray` would drop."""
    frames = in_one_zone([unwrap(item) for item in sequence])
    first = next((frame for frame in frames if frame.unit is not None), Unwrapped(np.empty(0)))
    if any(frame.has_nulls or frame.values.shape != frames[0].values.shape for frame in frames):
        join = np.stack
    values = join([in_unit(frame, first.unit) for frame in frames])
    stacked = Unwrapped(values, like=first.like, unit=first.unit, zone=frames[0].zone)
    if all(frame.mask is None for frame in frames):
        return stacked
    masks = [_in_shape(f.mask is not None and f.mask, f.values.shape) for f in frames]
    join = join if type(values) is Frames else np.stack
    return stacked._replace(mask=join(masks), masked_like=first_masked(frames))


def _as_frames(arrays: list[Array]) -> Any:
    are_numbers = all(x.ndim and dtypes.kind(x.dtype) in "biufcmM" for x in arrays)
    return Frames(arrays) if are_numbers else np.stack(arrays)


def are_frames(a: Any) -> bool:
    """Whether it is a sequence of arrays that a copy would make slow, or wrong."""
    if not (isinstance(a, _SEQUENCES) and a and all(getattr(x, "ndim", 0) for x in a)):
        return False
    is_small = math.prod(a[0].shape) < _SMALLEST_FRAME
    return not is_small or len({getattr(x, "dtype", None) for x in a}) > 1


def unwrap_frames(sequence: Any) -> Unwrapped:
    """Its values and its mask may be `Frames`."""
    return _stack(sequence, _as_frames)


def first_masked(sources: list[Unwrapped]) -> Any:
    return next((x.masked_like for x in sources if x.masked_like is not None), None)


def in_one_zone(sources: list[Unwrapped]) -> list[Unwrapped]:
    """Beside other values, times with a zone become objects, which know what they compare with."""
    if len({source.zone is None for source in sources}) < 2:
        return sources
    return [
        x if x.zone is None else x._replace(values=columns.in_zone(x.values, x.zone), zone=None)
        for x in sources
    ]


def in_unit(source: Unwrapped, unit: Any) -> Any:
    if source.unit == unit or source.masked_like is np.ma.masked:
        return source.values
    if source.unit is None:
        raise TypeError(f"cannot mix values in {unit} with values that have no unit")
    return units.converted(source.values, source.like, source.unit, unit)


def measured(source: Unwrapped, measure: Measure | int) -> Unwrapped:
    """What dresses a result of this measure. An integer is a power of the values."""
    if source.unit is None or measure is Measure.LEVEL:
        return source
    if measure in UNITLESS:
        masked_like = None if source.masked_like is None else np.ma.masked
        return Unwrapped(source.values, source.mask, masked_like)
    return _like_sample(source, units.sample_of(measure, source.like, source.unit))


def for_covariance(first: Unwrapped, second: Unwrapped) -> Unwrapped:
    """What dresses it."""
    sample = units.product_of_spreads([(x.like, x.unit) for x in (first, second)])
    return first if sample is None else _like_sample(first, sample)


def _like_sample(source: Unwrapped, sample: Any) -> Unwrapped:
    unit = units.unit_of(sample)
    if unit == source.unit and not units.is_quantity(source.like):  # A column stays one.
        return source
    if isinstance(source.masked_like, np.ma.MaskedArray) and units.is_astropy(unit):
        from astropy.utils.masked import Masked

        source = source._replace(masked_like=Masked(sample))
    return source._replace(like=sample, unit=unit)


def magnitude(x: Any, unit: Any) -> Any:
    """`x` as a number of `unit` if it is a quantity, else as it is."""
    return in_unit(unwrap(x), "" if unit is None else unit) if has_unit(x) else x


def _in_shape(mask: Any, shape: tuple[int, ...]) -> Array:
    """Broadcasting takes microseconds."""
    fits = type(mask) is np.ndarray and mask.shape == shape
    return mask if fits else np.broadcast_to(mask, shape)


def with_nulls(source: Unwrapped) -> Unwrapped:
    """Among objects, or strings that can be missing, `None` is missing too."""
    if type(source.values) is not np.ndarray or source.values.dtype.kind not in "OT":
        return source
    if source.values.dtype.kind == "T":
        if not hasattr(source.values.dtype, "na_object"):
            return source
        source = source._replace(values=source.values.astype(object))
    values, nulls, _ = columns.of_objects(source.values)
    if nulls is None:
        return source
    return source._replace(values=values, mask=nulls | (source.mask is not None and source.mask))


def _unwrap_sequence(sequence: Any) -> Unwrapped:
    if _may_hold_wrappers(sequence):
        return _stack(sequence)
    values = np.asarray(sequence)
    if values.dtype.kind == "U" and (values == "nan").any():  # It may have been a float.
        values = np.asarray(sequence, object)
    source = with_nulls(Unwrapped(values))
    if source.has_nulls:
        return source._replace(values=columns.with_inferred_dtype(source.values))
    return source


def _as_array(a: Any) -> Any:
    """NumPy takes whatever it does not understand for a single value."""
    if is_sparse(a):
        raise TypeError(f"a sparse {type(a).__name__} is not supported: make it dense first")
    array = np.asanyarray(a)
    if array.dtype.kind == "O" and not array.ndim and array is not a and a is not None:
        is_ordered = any("__lt__" in vars(kind) for kind in type(a).__mro__[:-1])
        if isinstance(a, Iterable) or not is_ordered or hasattr(type(a), "collect"):
            raise TypeError(f"a {type(a).__name__} is not an array: convert it to one first")
    return array


def _contents(a: Any) -> Any:
    """What a container holds, if its conversion to NumPy would drop a unit or a mask."""
    xr = sys.modules.get("xarray")
    if xr is not None and isinstance(a, (xr.DataArray, xr.Variable)):
        a = a.data
    if hasattr(getattr(a, "dtype", None), "ureg"):  # A column of pint-pandas.
        return getattr(a, "array", a).quantity
    if isinstance(a, np.ndarray) or not units.is_astropy(unit := units.unit_of(a)):
        return a
    from astropy.utils.masked import Masked

    array = _as_array(a)  # Such as a CCDData.
    quantity = units.quantity(np.ma.getdata(array), None, unit)
    return Masked(quantity, np.ma.getmaskarray(array)) if np.ma.isMaskedArray(array) else quantity


def unwrap(a: Any, /) -> Unwrapped:
    if type(a) is np.ndarray:
        return Unwrapped(a)
    if type(a) is Unwrapped:
        return a
    if isinstance(a, _SEQUENCES):
        return _unwrap_sequence(a)
    if not isinstance(a, (np.ndarray, float, int)):
        a = _contents(a)
        if units.is_pint(a):
            return unwrap(a.magnitude)._replace(like=a, unit=a.units)
        if tables.is_table(a):
            return Unwrapped.of(tables.read(a))
    unit, a = units.unit_of(a), _as_array(a)
    if isinstance(a, np.ma.MaskedArray):
        inner = unwrap(a.view(np.ndarray) if unit is not None else np.ma.getdata(a))
    elif hasattr(a, "unmasked"):  # astropy's masked arrays
        inner = unwrap(a.unmasked)
    else:
        # unyt and astropy's constants have classes that only a scalar can have.
        like = a.reshape(1) if unit is not None and not a.ndim else a
        return Unwrapped(np.asarray(a), like=None if type(a) is np.ndarray else like, unit=unit)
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
        from astropy.utils.masked import Masked

        return Masked(result, mask)
    masked = as_masked(result, mask, like)
    if mask.ndim == 0 or type(like) is np.ma.MaskedArray or like is np.ma.masked:
        return masked
    wrapped = np.empty_like(like, result.dtype, shape=mask.shape)
    wrapped.mask = False
    wrapped[...] = masked
    return wrapped


def rewrap(source: Unwrapped, result: Array, is_empty: Array | None) -> Any:
    """`result` as the input's type, masked where `is_empty`; a scalar if it has no axes."""
    masked_like = source.masked_like
    if is_empty is not None and masked_like is None:  # A null is NaN, if the dtype has that.
        masked_like = np.ma.masked
        if dtypes.has_nan(result.dtype):
            np.copyto(result, dtypes.nan_of(result.dtype), where=is_empty)
        if dtypes.has_nan(result.dtype) or not is_empty.any():
            is_empty = None
    if source.zone is not None and result.dtype.kind == "M":
        result = columns.in_zone(result, source.zone)
    wrapped = _as_subclass(result, source.like)
    if is_empty is not None:
        wrapped = _as_masked(wrapped, _in_shape(is_empty, result.shape).copy(), masked_like)
    # A column's scalar is a plain number.
    if units.is_pint(source.like) or (source.unit is not None and isinstance(wrapped, np.number)):
        return units.quantity(wrapped, source.like, source.unit)
    return wrapped


def store(out: Any, wrapped: Any, unit: Any) -> None:
    """Copy a wrapped result into `out`, with its mask and its unit if `out` can have them."""
    is_quantity = units.is_quantity(out)
    if unit is not None and units.unit_of(out) not in (None, unit) and not is_quantity:
        raise ValueError(f"out has the unit {units.unit_of(out)}, but the result has {unit}")
    if hasattr(out, "mask"):
        out[...] = wrapped
        return
    if is_quantity:  # An assignment is checked against the range of a class such as Latitude.
        wide = np.promote_types(wrapped.dtype, np.float64)
        np.empty_like(out, wide, shape=np.shape(wrapped))[...] = wrapped
    np.copyto(out, wrapped if is_quantity else unwrap(wrapped).values, "unsafe")
