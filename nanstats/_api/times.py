"""The times of a series and the duration of its windows, as the numbers that the backends take."""

import datetime
import math
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from nanstats._dispatch import columns, wrappers
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.space import Array

_COMPARED_AT_ONCE = 2**16
_LONGEST_REACH = 2**64 - 1


def _from_objects(objects: Array) -> Array:
    """Dates of any calendar become the time since the first."""
    inferred = columns.with_inferred_dtype(objects)
    if inferred.dtype.kind != "O" or not objects.size:
        return inferred
    try:
        return np.array([np.timedelta64(one - objects[0]) for one in objects])
    except (TypeError, ValueError):
        raise TypeError("times must be numbers, dates or durations") from None


def _values(source: Unwrapped, length: int) -> Array:
    if source.values.shape != (length,):
        raise ValueError(
            f"times must have the shape ({length},), not {source.values.shape}: one for each "
            "position along axis, which is the last by default"
        )
    if source.mask is not None and source.mask.any():
        raise ValueError("times must not be missing")
    values = _from_objects(source.values) if source.values.dtype.kind == "O" else source.values
    if dtypes.kind(values.dtype) not in "iufmM" and length:
        raise TypeError(f"times must be numbers, dates or durations, not of dtype {values.dtype}")
    return values.astype(dtypes.selected_dtype(values.dtype), copy=False)


def _ticks(values: Array) -> Array:
    """Only their differences count."""
    if dtypes.kind(values.dtype) == "f" or not values.size:
        return np.require(values, np.float64, ["C", "A"])
    if values.dtype == np.uint64:
        return (values ^ np.uint64(1 << 63)).view(np.int64)
    is_time = values.dtype.kind in "mM"
    return np.require(values.view(np.int64) if is_time else values, np.int64, ["C", "A"])


def _check_order(values: Array, ticks: Array) -> None:
    """A NaN fails each comparison, and NaT is the least integer."""
    starts = range(0, len(ticks) - 1, _COMPARED_AT_ONCE)
    parts = (ticks[start : start + _COMPARED_AT_ONCE + 1] for start in starts)
    is_ascending = all((part[:-1] <= part[1:]).all() for part in parts)
    if not np.isfinite(values[:: max(len(values) - 1, 1)] if is_ascending else values).all():
        raise ValueError("times must not be missing or infinite")
    if not is_ascending:
        raise ValueError("times must be ascending: sort the values by them first")


def _in_ticks(window: Any, dtype: DType) -> Any:
    """A duration as a number of the unit of the times. Anything else stays."""
    if isinstance(window, str):
        import pandas as pd

        if not any(letter.isalpha() or letter == ":" for letter in window):
            raise ValueError(f"window is {window!r}, which lacks a unit")
        window = pd.Timedelta(f"1{window}" if window.isalpha() else window)
    if hasattr(type(window), "nanos"):  # A frequency of pandas.
        window = np.timedelta64(window.nanos, "ns")
    if isinstance(window, datetime.timedelta):
        window = window.to_numpy() if hasattr(window, "to_numpy") else np.timedelta64(window)
    if not isinstance(window, np.timedelta64):
        return window
    if dtype.kind not in "mM":
        raise TypeError(f"window is a duration, but the times are of dtype {dtype}")
    name, count = np.datetime_data(dtype)
    step = np.ones((), window.dtype)[()]  # The whole window could overflow the finer unit.
    both = np.array([step, np.timedelta64(count, name)])  # type: ignore[call-overload]
    if both.dtype.kind != "m":
        raise TypeError(f"window is {window!r}, which is no fixed number of {dtype}")
    return window.view(np.int64).item() * Fraction(*both.view(np.int64).tolist())


def read(given: Any, window: Any, length: int) -> tuple[Array, int | float | Fraction]:
    """The times as `Data` has them, and the window in their unit."""
    source = wrappers.with_nulls(wrappers.unwrap(given))
    values = _values(source, length)
    ticks = _ticks(values)
    _check_order(values, ticks)
    is_number = isinstance(window, Real) and not isinstance(window, np.timedelta64)
    if is_number and source.values.dtype.kind == "O" and values.dtype.kind in "mM":
        raise TypeError("window must be a duration: times that are Python objects have no unit")
    duration = _in_ticks(wrappers.magnitude(window, source.unit), values.dtype)
    duration = duration.item() if isinstance(duration, (np.ndarray, np.generic)) else duration
    if not isinstance(duration, Real):
        raise TypeError(f"window must be a duration, or a number in the unit of times: {window!r}")
    if not 0 < float(duration) < math.inf:
        raise ValueError(f"window must be positive and finite, not {window!r}")
    return ticks, int(duration) if isinstance(duration, Integral) else duration  # type: ignore[return-value]


def reaches(ticks: Array, duration: Any, is_centered: bool) -> tuple[float, float | None]:
    """As `Period` has them. A window is open at its start, and closed at its end."""
    side = Fraction(duration) / (2 if is_centered else 1)
    if ticks.dtype.kind == "f":
        return math.nextafter(side, 0), float(side) if is_centered else None
    back, ahead = (min(one, _LONGEST_REACH) for one in (math.ceil(side) - 1, math.floor(side)))
    return back, ahead if is_centered else None
