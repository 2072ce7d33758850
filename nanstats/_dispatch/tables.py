"""Columns and frames of pandas, polars and pyarrow, as values and nulls."""

import sys
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nanstats._dispatch.columns import (
    Categorical,
    Column,
    Found,
    Stored,
    dtype_of,
    joined,
    side_by_side,
    whole,
)
from nanstats._rules.chunks import Chunk, ChunkedColumn


class _Kind(NamedTuple):
    is_pandas: bool
    is_table: bool
    is_frame: bool


@cache
def _kind_of(cls: type) -> _Kind:
    pd = sys.modules.get("pandas")
    is_pandas = pd is not None and issubclass(
        cls, (pd.Series, pd.DataFrame, pd.Index, pd.api.extensions.ExtensionArray)
    )
    is_arrow = hasattr(cls, "__arrow_c_stream__") or hasattr(cls, "__arrow_c_array__")
    # A stream that could be read only once has no `__array__`. xarray's arrays have `dims`.
    is_table = is_pandas or (is_arrow and hasattr(cls, "__array__") and not hasattr(cls, "dims"))
    return _Kind(is_pandas, is_table, is_table and hasattr(cls, "columns"))


def is_table(x: Any) -> bool:
    """A column or a frame."""
    return _kind_of(x.__class__).is_table


def is_frame(x: Any) -> bool:
    return _kind_of(x.__class__).is_frame


def _read_pandas(x: Any) -> Found:
    import pandas as pd

    if isinstance(x.dtype, np.dtype):
        return Column(x.to_numpy())
    array = getattr(x, "array", x)
    if isinstance(array, (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)):
        # pandas has no public way to these two that makes no copy.
        values, nulls = array._data, array._mask
        if not nulls.any():
            return Column(values)
        is_contiguous = values.flags.c_contiguous and nulls.flags.c_contiguous
        return ChunkedColumn([Chunk(values, nulls)]) if is_contiguous else Column(values, nulls)
    if isinstance(array, pd.Categorical):
        return Categorical(array.codes, read(array.categories), bool(array.ordered))
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        return Column(np.asarray(array.tz_convert(None)), zone=array.tz)
    if not isinstance(array.dtype, pd.ArrowDtype):
        return None
    found = _read_column(array.__arrow_array__())
    zone = getattr(array.dtype.pyarrow_dtype, "tz", None)
    if zone is None or found is None or isinstance(found, Categorical):
        return found
    return whole(found)._replace(zone=zone)


def _read_column(x: Any) -> Found:
    if _kind_of(x.__class__).is_pandas:
        return _read_pandas(x)
    from nanstats._dispatch import arrow

    return arrow.read_column(x)


def _decoded(found: Found, needs_order: bool) -> Stored | None:
    if not isinstance(found, Categorical):
        return found
    if needs_order and found.has_own_order():
        raise TypeError(
            "an ordered categorical ranks its categories otherwise than by their values: "
            "pass its integer codes, with nodata=-1 if that marks the missing ones"
        )
    return found.decoded()


def categorical(x: Any) -> Categorical | None:
    found = _read_column(x) if is_table(x) and not is_frame(x) else None
    return found if isinstance(found, Categorical) else None


def column_of(x: Any, needs_order: bool) -> Stored | None:
    """None if NumPy has no dtype for it."""
    return _decoded(_read_column(x), needs_order)


def columns_of(frame: Any, needs_order: bool = True) -> list[Stored] | None:
    """None if pandas' own conversion must serve, or may give a view."""
    if not _kind_of(frame.__class__).is_pandas:
        from nanstats._dispatch import arrow

        found = arrow.read_frame(frame)
    elif len(given := set(frame.dtypes)) == 1 and isinstance(given.pop(), np.dtype):
        return None
    else:
        found = [_read_pandas(column) for _, column in frame.items()]
    columns = [column for one in found if (column := _decoded(one, needs_order)) is not None]
    kinds = {(dtype_of(one).kind, getattr(one, "zone", None) is None) for one in columns}
    are_numbers = all(kind in "biufc" for kind, _ in kinds)
    if not columns or len(columns) < len(found):
        return None
    if not are_numbers and len(kinds) > 1:
        if needs_order and any(kind in "mM" for kind, _ in kinds):
            names = ", ".join(sorted({str(dtype_of(one)) for one in columns}))
            raise TypeError(f"the columns have no common dtype, being of {names}: select some")
        return [joined([whole(one)._replace(zone=None)], np.dtype(object)) for one in columns]
    zone = getattr(columns[0], "zone", None)
    return columns if zone is None else [whole(one)._replace(zone=zone) for one in columns]


def read(table: Any, needs_order: bool = True) -> Column:
    """A frame gives two axes. Unless `needs_order`, the values are only to be counted."""
    if not is_frame(table):
        return whole(column_of(table, needs_order) or Column(np.asarray(table)))
    columns = columns_of(table, needs_order)
    return Column(np.asarray(table)) if columns is None else side_by_side([*map(whole, columns)])
