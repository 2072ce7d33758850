"""The attributes by which a netCDF variable that is not decoded says what its numbers mean."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.statistics import Measure

Attributes = dict[Hashable, Any]

_FILL_VALUES = ("_FillValue", "missing_value")
_RANGES = ("valid_min", "valid_max", "valid_range", "actual_range")
_FLAGS = ("flag_values", "flag_masks", "flag_meanings")


def stored_dtype(attrs: Mapping[Hashable, Any], dtype: DType) -> DType:
    """Classic netCDF has no unsigned integers, and marks the signed ones that stand for them."""
    is_unsigned = str(attrs.get("_Unsigned")).lower() == "true" and dtype.kind == "i"
    return np.dtype(dtype.str.replace("i", "u")) if is_unsigned else dtype


def in_stored_dtype(attrs: Mapping[Hashable, Any], dtype: DType) -> Attributes:
    """The attributes for values of `dtype` that have been cast to their `stored_dtype`."""
    wanted = stored_dtype(attrs, dtype)
    return {
        name: np.asarray(x).astype(wanted)[()] if name in _FILL_VALUES + _RANGES[:3] else x
        for name, x in attrs.items()
        if name != "_Unsigned"
    }


def fill_values(attrs: Mapping[Hashable, Any], dtype: DType) -> list[Any]:
    """Those that a value of the dtype can equal."""
    if not isinstance(dtype, np.dtype) or dtypes.kind(dtype) not in "iuf":
        return []
    found = []
    for given in (x for name in _FILL_VALUES if name in attrs for x in np.ravel(attrs[name])):
        if not isinstance(given, np.number):
            continue
        with np.errstate(all="ignore"):
            held = given.astype(dtypes.selected_dtype(dtype))
        is_rounded = dtypes.kind(dtype) == "f" and np.isfinite(held) and held != 0
        if (is_rounded or held == given) and held not in found:
            found.append(held)
    return found


def only_fill_values(attrs: Mapping[Hashable, Any]) -> Attributes:
    return {name: x for name, x in attrs.items() if name in _FILL_VALUES}


def with_fill_value(attrs: Mapping[Hashable, Any], fill: Any) -> Attributes:
    return {name: x for name, x in attrs.items() if name not in _FILL_VALUES} | {"_FillValue": fill}


def of_result(attrs: Mapping[Hashable, Any], measure: Measure, dtype: DType) -> Attributes:
    """Without those that would make a reader scale or drop the result wrongly."""
    kept = dict(attrs)

    def drop(*names: str) -> None:
        for name in names:
            kept.pop(name, None)

    if measure is not Measure.LEVEL or dtypes.has_nan(dtype):  # A real result may equal one.
        drop(*_FILL_VALUES)
    if measure is Measure.LEVEL:
        return kept
    # Each term of a sum has the offset, so the sum of packed numbers has no unit.
    is_raw = measure is Measure.SUM and np.any(kept.get("add_offset", 0))
    drop("add_offset", "_Unsigned", *_RANGES, *_FLAGS)
    if measure in (Measure.COVARIANCE, Measure.PRODUCT, Measure.RATIO):
        drop("units")
    if is_raw or " since " in str(kept.get("units")):
        drop("units", "calendar")
    if is_raw or measure is Measure.NUMBER:
        drop("scale_factor")
    elif "scale_factor" in kept and measure is not Measure.SUM:
        kept["scale_factor"] = abs(kept["scale_factor"]) ** (1 + (measure is Measure.VARIANCE))
    return kept
