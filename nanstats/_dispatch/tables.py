"""Columns and frames of pandas, polars and pyarrow, as values and nulls."""

import sys
from typing import Any

import numpy as np

from nanstats._dispatch.columns import Categorical, Column, side_by_side


def _is_pandas(x: Any) -> bool:
    pd = sys.modules.get("pandas")
    return pd is not None and isinstance(
        x, (pd.Series, pd.DataFrame, pd.Index, pd.api.extensions.ExtensionArray)
    )


def is_table(x: Any) -> bool:
    """A column or a frame. A stream that could be read only once is neither."""
    kind = type(x)
    is_arrow = hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")
    return (is_arrow and hasattr(kind, "__array__")) or _is_pandas(x)


def is_frame(x: Any) -> bool:
    return is_table(x) and hasattr(type(x), "columns")


def _read_pandas(x: Any) -> Column | Categorical | None:
    import pandas as pd

    if isinstance(x.dtype, np.dtype):
        return Column(np.asarray(x))
    array = getattr(x, "array", x)
    if isinstance(array, (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)):
        # pandas has no public way to these two that makes no copy.
        return Column(array._data, array._mask if array._mask.any() else None)
    if isinstance(array, pd.Categorical):
        return Categorical(array.codes, read(array.categories), bool(array.ordered))
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        return Column(np.asarray(array.tz_convert(None)), zone=array.tz)
    if not isinstance(array.dtype, pd.ArrowDtype):
        return None
    found = _read_column(array.__arrow_array__())
    zone = getattr(array.dtype.pyarrow_dtype, "tz", None)
    return found._replace(zone=zone) if isinstance(found, Column) else found


def _read_column(x: Any) -> Column | Categorical | None:
    """None if the library's own conversion must serve, as for strings."""
    if _is_pandas(x):
        return _read_pandas(x)
    from nanstats._dispatch import arrow

    return arrow.read_column(x)


def _decoded(found: Column | Categorical | None, needs_order: bool) -> Column | None:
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


def columns_of(frame: Any, needs_order: bool = True) -> list[Column] | None:
    """In one dtype. None if NumPy has none for them all, or may see the frame as one array."""
    if not _is_pandas(frame):
        from nanstats._dispatch import arrow

        found = arrow.read_frame(frame)
    elif len(given := set(frame.dtypes)) == 1 and isinstance(given.pop(), np.dtype):
        return None
    else:
        found = [_read_pandas(column) for _, column in frame.items()]
    columns = [column for one in found if (column := _decoded(one, needs_order)) is not None]
    kinds = {(column.values.dtype.kind, column.zone is None) for column in columns}
    are_numbers = all(kind in "biufc" for kind, _ in kinds)
    if not columns or len(columns) < len(found) or not (are_numbers or len(kinds) == 1):
        return None
    dtype = np.result_type(*{column.values.dtype for column in columns})
    with np.errstate(invalid="ignore"):  # A null may hold any bits.
        return [
            Column(column.values.astype(dtype, copy=False), column.nulls, columns[0].zone)
            for column in columns
        ]


def read(table: Any, needs_order: bool = True) -> Column:
    """A frame gives two axes. Unless `needs_order`, the values are only to be counted."""
    if not is_frame(table):
        return _decoded(_read_column(table), needs_order) or Column(np.asarray(table))
    columns = columns_of(table, needs_order)
    return Column(np.asarray(table)) if columns is None else side_by_side(columns)
