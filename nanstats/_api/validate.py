"""NumPy's rules for arguments. Each function returns the checked, normalised value."""

import datetime
import operator
from numbers import Number
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from nanstats._dispatch import wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._rules.dtypes import DType, has_nan, kind, nan_of, selected_dtype
from nanstats._rules.limits import MAX_QUANTILES
from nanstats._rules.messages import BAD_WEIGHTS_MESSAGE
from nanstats._rules.methods import METHODS, Method
from nanstats._rules.space import AnyArray, Array


class NotAnIntegerError(TypeError, ValueError):
    """Libraries disagree on which of the two a window of 2.5 is."""


def integer(value: Any, name: str, least: int, most: float = np.inf) -> int:
    bounds = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
    message = f"{name} must be an integer {bounds}, not {value!r}"
    try:
        number = operator.index(value)
    except TypeError:
        raise NotAnIntegerError(message) from None
    if not least <= number <= most:
        raise ValueError(message)
    return number


def _plain(x: Any, name: str, library: Library = NUMPY) -> Array:
    unwrapped = x if isinstance(x, wrappers.Unwrapped) else library.unwrap(x)
    if unwrapped.mask is not None and library.xp.any(unwrapped.mask):
        raise ValueError(f"{name} must not have masked or missing entries")
    return unwrapped.values


def axis(given: Any, ndim: int) -> int:
    try:
        return normalize_axis_index(operator.index(given), ndim)
    except TypeError:
        raise TypeError(f"axis must be an integer, not {given!r}") from None


def axes(axis: Any, ndim: int) -> tuple[int, ...]:
    try:
        return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)
    except TypeError:
        raise TypeError(f"axis must be None, an integer or integers, not {axis!r}") from None


def method(name: Any) -> Method:
    if name not in METHODS:
        choices = ", ".join(map(repr, METHODS))
        raise ValueError(f"{name!r} is not a valid method. Use one of: {choices}")
    return METHODS[name]


def _check_count_of_quantiles(count: int) -> None:
    if count > MAX_QUANTILES:
        raise ValueError(f"q has {count:,} entries, but the limit is {MAX_QUANTILES:,} quantiles")


def quantiles(q: Any, q_scale: int) -> tuple[Array, DType]:
    """Fractions in at least float64, and the dtype that NumPy would give them."""
    if isinstance(q, (list, tuple, range)):
        _check_count_of_quantiles(len(q))
    given = _plain(wrappers.magnitude(q, "" if q_scale == 1 else "percent"), "q")
    _check_count_of_quantiles(given.size)
    if kind(given.dtype) not in "biuf" and not (
        given.dtype.kind == "O" and all(isinstance(one, Number) for one in given.flat)
    ):
        raise TypeError(f"q must be real numbers, not {q!r}")
    fractions = given.astype(np.promote_types(given.dtype, np.float64))
    if q_scale != 1:
        fractions /= q_scale
    if not ((fractions >= 0) & (fractions <= 1)).all():
        name = "Quantiles" if q_scale == 1 else "Percentiles"
        raise ValueError(f"{name} must be in the range [0, {q_scale}]")
    if given.ndim > 2:
        raise ValueError(f"q must have at most 2 dimensions, not {given.ndim}")
    return fractions, given.dtype if q_scale == 1 or kind(given.dtype) == "f" else fractions.dtype


def where(library: Library, condition: Any, shape: tuple[int, ...]) -> AnyArray | None:
    if condition is True or condition is None:
        return None
    return shown(library, library.unwrap(condition), shape)


def shown(library: Library, where: wrappers.Unwrapped, shape: tuple[int, ...]) -> AnyArray:
    given = tuple(where.values.shape)
    if library.dtype_of(where.values).kind != "b":
        raise TypeError(f"where must be a boolean array, not {where.values.dtype}")
    if len(given) > len(shape) or any(
        n not in (1, m) for n, m in zip(given[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(f"where has shape {given}, which does not broadcast to {shape}")
    return library.xp.broadcast_to(
        where.values if where.mask is None else where.values & ~where.mask, shape
    )


def center(
    library: Library, mean: wrappers.Unwrapped, where: AnyArray | None, shape: tuple[int, ...]
) -> tuple[AnyArray, AnyArray | None]:
    """`mean=` in the shape of the values; and `where`, less the values whose mean is masked."""
    xp, values = library.xp, mean.with_nan() if mean.has_nulls else mean.values
    if np.broadcast_shapes(tuple(values.shape), shape) != shape:
        raise ValueError(f"mean has shape {tuple(values.shape)}, which does not fit a")
    if mean.mask is not None and not mean.has_nulls and mean.mask.any():
        where = np.broadcast_to(~mean.mask, shape) if where is None else where & ~mean.mask
    return xp.broadcast_to(values, shape), where


def _as_numpy_time(value: Any) -> Any:
    if hasattr(value, "to_numpy"):  # pandas' times have nanoseconds, which Python's lack.
        return value.to_numpy()
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(value, datetime.timedelta):
        return np.timedelta64(value)
    return np.datetime64(value) if isinstance(value, datetime.date) else value


def scalar(value: Any, dtype: DType, name: str) -> Array:
    """`value` in `dtype`. A float may be rounded, but not to infinity."""
    given = _plain(_as_numpy_time(value) if dtype.kind in "mM" else value, name)
    if given.ndim:
        raise ValueError(f"{name} must be a scalar, not an array of shape {given.shape}")
    kinds = {"m": "mi", "M": "MU", "c": "biufcO", "O": kind(given.dtype), "T": "TU"}
    if kind(given.dtype) in "fmM" and given != given and has_nan(dtype):
        return np.asarray(nan_of(selected_dtype(dtype)))
    if kind(given.dtype) in kinds.get(dtype.kind, "biufO" if kind(dtype) in "biuf" else dtype.kind):
        try:
            with np.errstate(all="ignore"):
                if dtype.kind == "M" and given.dtype.kind != "M":
                    given = given.astype("M8")
                held = given.astype(selected_dtype(dtype))
                if _holds(held, given):
                    return held
        except (OverflowError, TypeError, ValueError):
            pass
    raise ValueError(f"{name}={value!r} cannot be held by the dtype {dtype}")


def _holds(held: Array, given: Array) -> bool:
    if held.dtype.kind in "biu":
        return bool(held.item() == given.item())
    rounded = kind(held.dtype) in "fc" and (np.isfinite(held) or given != given)
    return bool(rounded or held.dtype.kind == "O" or held.astype(given.dtype) == given)


def nodata(value: Any, dtype: DType) -> Array:
    """It is rounded as it was when the data was written, but must not vanish."""
    held = scalar(value, dtype, "nodata")
    if kind(dtype) not in "fc" or held != 0:
        return held
    if value != 0:
        raise ValueError(f"nodata={value!r} cannot be held by the dtype {dtype}")
    return np.zeros_like(held)


def index(given: Any, length: int) -> Array:
    """Positions along an axis, counted from its start."""
    values = _plain(given, "index")
    is_empty_list = not values.size and not isinstance(given, np.ndarray)
    if values.dtype.kind not in "iu" and not is_empty_list:
        raise TypeError(f"index must hold integers, not {values.dtype}")
    if values.ndim != 1:
        raise ValueError(f"index must be one-dimensional, not of shape {values.shape}")
    if not values.size:
        return np.empty(0, np.intp)
    # It may be part of the target, and another thread may change it once it has been checked.
    values = values.copy()
    least, most = int(values.min()), int(values.max())
    if least < -length or most >= length:
        bad = most if most >= length else least
        raise IndexError(f"index {bad} is out of bounds for an axis of length {length}")
    positions = values.astype(np.intp, copy=False)
    if least < 0:
        positions += (positions < 0) * length
    return positions


def weights(
    library: Library,
    given: Any,
    method_name: str,
    shape: tuple[int, ...],
    axis: Any,
    all_count: bool,
) -> AnyArray:
    """Weights with the array's shape. Unless `all_count`, the backend must check their sums."""
    xp, reduced = library.xp, axes(axis, len(shape))
    if method_name != "inverted_cdf":
        raise ValueError(f"Only method 'inverted_cdf' supports weights. Got: {method_name}.")
    source = library.unwrap(given)
    values = source.with_nan() if source.has_nulls else _plain(source, "weights", library)
    letter = kind(library.dtype_of(values))
    if letter not in "biufO":
        raise TypeError(f"weights must be real numbers, not {values.dtype}")
    if tuple(values.shape) != shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        if tuple(values.shape) != tuple(shape[i] for i in reduced):
            raise ValueError(
                "Shape of weights must be consistent with shape of a along specified axis."
            )
        values = xp.permute_dims(values, tuple(np.argsort(reduced).tolist()))
        values = xp.reshape(values, tuple(n if i in reduced else 1 for i, n in enumerate(shape)))
    if letter in "bO":
        values = library.cast(values, np.dtype(np.uint8 if letter == "b" else np.float64))
    if 0 not in values.shape:
        # The minimum needs no temporary, but a NaN hides it.
        if not xp.min(values) >= 0 and xp.any(values < 0):
            raise ValueError("Weights must be non-negative.")
        if all_count:
            largest = xp.max(values, axis=reduced)
            if not xp.all((largest > 0) & xp.isfinite(largest)):
                raise ValueError(BAD_WEIGHTS_MESSAGE)
    return xp.broadcast_to(values, shape)


def out(
    library: Library, array: Any, shape: tuple[int, ...], dtype: DType, same_kind: bool
) -> DType:
    """Check that a result can be stored, so that `out` is filled wholly or not at all."""
    library.check_writeable(array)
    given, stored_as = tuple(array.shape), library.dtype_of(array)
    extra = len(given) - len(shape)
    if extra < 0 or given != (1,) * extra + shape:
        raise ValueError(f"out has shape {given}, but the result has shape {shape}")
    if not np.can_cast(dtype, stored_as, "same_kind" if same_kind else "unsafe"):
        raise TypeError(f"cannot store a result of dtype {dtype} in out of dtype {stored_as}")
    return stored_as
