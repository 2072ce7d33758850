"""Works on each column of a table where it lies, if a copy would cost time or digits."""

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from nanstats._dispatch import columns, tables
from nanstats._dispatch.columns import Column, Stored
from nanstats._dispatch.operation import Arguments, Operation, as_tuple
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules.chunks import Chunk, ChunkedColumn, ChunkedTable
from nanstats._rules.dtypes import DType
from nanstats._rules.frames import nodata_in
from nanstats._rules.messages import warning_once

if TYPE_CHECKING:
    from nanstats._dispatch.library import Library

# Shorter columns are better joined than validated one by one.
_SHORTEST_VALIDATED = 2**14


def _quickly_in_chunks(
    operation: Operation, arguments: Arguments, chunks: list[Chunk], *columns: int
) -> Any:
    """A frame also gives the number of its columns."""
    rows = sum(len(chunk.values) for chunk in chunks) // math.prod(columns)
    shape, first = (rows, *columns), chunks[0].values
    stand_in = np.ndarray(shape, first.dtype, first, strides=(0,) * len(shape))
    return operation.take_shortcut(arguments | {"a": ChunkedTable(stand_in, chunks)})


def _quickly_together(operation: Operation, arguments: Arguments, found: list[Stored]) -> Any:
    """In one call, whose threads share out the columns."""
    chunks: list[Chunk] = []
    for column in found:
        if isinstance(column, ChunkedColumn):
            chunks += column
        elif column.nulls is None and column.zone is None and column.values.flags.c_contiguous:
            chunks.append(Chunk(column.values))
        else:
            return None
    dtype, *others = {chunk.values.dtype for chunk in chunks}
    if others or dtype.hasobject or not len(chunks[0].values):
        return None
    return _quickly_in_chunks(operation, arguments, chunks, len(found))


def _quickly(operation: Operation, arguments: Arguments, column: Stored) -> Any:
    if isinstance(column, Column):
        is_plain = column.nulls is None and column.zone is None
        return operation.take_shortcut(arguments | {"a": column.values}) if is_plain else None
    return _quickly_in_chunks(operation, arguments, column)


def _widened(column: Column, common: DType, nodata: Any) -> Column:
    """A narrow float holds `nodata` rounded, and would no longer equal it."""
    wide = columns.joined([column], common)
    if isinstance(nodata, Real) and (held := nodata_in(column.values.dtype, nodata)) is not None:
        wide.values[column.values == held] = nodata
    return wide


def _joined(
    library: "Library",
    operation: Operation,
    arguments: Arguments,
    found: list[Stored],
    common: DType,
) -> Any:
    parts = [*map(columns.whole, found)]
    if (nodata := arguments.get("nodata")) is not None:
        parts = [x if x.values.dtype == common else _widened(x, common, nodata) for x in parts]
    return operation.run(library, arguments | {"a": Unwrapped.of(columns.side_by_side(parts))})


def _is_rounded(own: DType, common: DType) -> bool:
    return own.kind in "iu" and own.itemsize == 8 and common.kind == "f"


def _side_by_side(parts: tuple[Any, ...]) -> Any:
    if not any(map(np.ma.isMaskedArray, parts)):
        return np.concatenate(parts, axis=-1)
    masked = np.ma.concatenate(parts, axis=-1)
    return masked.filled(np.nan) if masked.dtype.kind == "f" else masked


def _of_one_column(
    library: "Library", operation: Operation, arguments: Arguments, given: Stored, common: DType
) -> list[Any]:
    """With an axis of length 1 for the column. `where` is True, or has the column's shape."""
    own, where, nodata = columns.dtype_of(given), arguments["where"], arguments["nodata"]
    keeps_digits = _is_rounded(own, common) and arguments.get("initial") is None
    if own != common and not keeps_digits:
        given = _widened(columns.whole(given), common, nodata)
    leaves_out = keeps_digits and (nodata is not None or where is not True)
    if not leaves_out and (result := _quickly(operation, arguments, given)) is not None:
        return [np.asarray(one)[..., None] for one in as_tuple(result)]
    values, nulls, zone = columns.whole(given)
    if leaves_out:
        # With nulls, an empty column is masked, and so becomes NaN beside the floats.
        where, nodata = where if nodata is None else where & (values != nodata), None
        nulls = np.zeros(len(values), bool) if nulls is None else nulls
    a = Unwrapped(values[:, None], None if nulls is None else nulls[:, None], zone=zone)
    where = where if where is True else where[:, None]
    return [
        *as_tuple(operation.run(library, arguments | {"a": a, "where": where, "nodata": nodata}))
    ]


def _down_columns(
    library: "Library",
    operation: Operation,
    arguments: Arguments,
    found: list[Stored],
    common: DType,
) -> Any:
    arguments, where = arguments | {"axis": 0}, arguments["where"]
    shown: Any = [True] * len(found)
    if where is not True and where is not None:
        where, mask, *_ = library.unwrap(where)
        shown = np.broadcast_to(where if mask is None else where & ~mask, arguments["a"].shape).T
    with warning_once():
        results = [
            _of_one_column(library, operation, arguments | {"where": own}, column, common)
            for column, own in zip(found, shown, strict=True)
        ]
    joined = [_side_by_side(parts) for parts in zip(*results, strict=True)]
    return tuple(joined) if len(joined) > 1 else joined[0]


def _is_first_axis(axis: Any) -> bool:
    """A bad one is left for the validation to name."""
    (axis,) = axis if type(axis) in (tuple, list) and len(axis) == 1 else (axis,)
    return isinstance(axis, Integral) and int(axis) in (0, -2)


def _of_frame(library: "Library", operation: Operation, arguments: Arguments) -> Any:
    if (found := tables.columns_of(arguments["a"], operation.needs_order)) is None:
        return library.call(operation, arguments | {"a": np.asarray(arguments["a"])})
    own_dtypes = {*map(columns.dtype_of, found)}
    common, axis = np.result_type(*own_dtypes), arguments.get("axis", 1)
    is_down_columns = _is_first_axis(axis)
    if is_down_columns or axis is None:
        result = _quickly_together(operation, arguments, found)
        if result is not None:
            return result
    has_arrays = any(arguments.get(name) is not None for name in ("weights", "mean", "out", "b"))
    has_arrays |= np.ndim(arguments.get("alpha", 0)) > 1
    is_each_alone = is_down_columns and operation.is_by_series and not has_arrays
    has_wide_integers = any(_is_rounded(own, common) for own in own_dtypes)
    if is_each_alone and (has_wide_integers or len(arguments["a"]) >= _SHORTEST_VALIDATED):
        return _down_columns(library, operation, arguments, found, common)
    return _joined(library, operation, arguments, found, common)


def run(library: "Library", operation: Operation, arguments: Arguments) -> Any:
    """For a call whose `a` is a column or a frame."""
    if tables.is_frame(arguments["a"]):
        return _of_frame(library, operation, arguments)
    if (column := tables.column_of(arguments["a"], operation.needs_order)) is None:
        return operation.run(library, arguments)
    if (result := _quickly(operation, arguments, column)) is not None:
        return result
    return operation.run(library, arguments | {"a": Unwrapped.of(columns.whole(column))})
