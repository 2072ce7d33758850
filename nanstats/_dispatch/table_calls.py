"""Works on each column of a table where it lies, if a copy would cost time or digits."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nanstats._dispatch import columns, tables
from nanstats._dispatch.columns import Column
from nanstats._dispatch.operation import Operands, Operation, as_tuple
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules.dtypes import DType
from nanstats._rules.messages import warning_once
from nanstats._rules.request import Chunk, ChunkedColumn, ChunkedTable

if TYPE_CHECKING:
    from nanstats._dispatch.library import Library

# Shorter columns are better joined than validated one by one.
_SHORTEST_VALIDATED = 2**14


def _quickly_in_chunks(
    operation: Operation, operands: Operands, chunks: list[Chunk], *columns: int
) -> Any:
    """A frame also gives the number of its columns."""
    rows = sum(len(chunk.values) for chunk in chunks) // math.prod(columns)
    shape, first = (rows, *columns), chunks[0].values
    stand_in = np.ndarray(shape, first.dtype, first, strides=(0,) * len(shape))
    return operation.quickly(operands | {"a": ChunkedTable(stand_in, chunks)})


def _quickly_together(
    operation: Operation, operands: Operands, found: list[Column | ChunkedColumn]
) -> Any:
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
    return _quickly_in_chunks(operation, operands, chunks, len(found))


def _quickly(operation: Operation, operands: Operands, column: Column | ChunkedColumn) -> Any:
    if isinstance(column, Column):
        is_plain = column.nulls is None and column.zone is None
        return operation.quickly(operands | {"a": column.values}) if is_plain else None
    return _quickly_in_chunks(operation, operands, column)


def _keeps_own_dtype(own: DType, common: DType, operands: Operands) -> bool:
    """A 64-bit integer would be rounded. But `nodata` and `initial` are of the common dtype."""
    is_rounded = own.kind in "iu" and own.itemsize == 8 and common.kind == "f"
    return is_rounded and operands["nodata"] is None and operands.get("initial") is None


def _side_by_side(parts: tuple[Any, ...]) -> Any:
    if not any(map(np.ma.isMaskedArray, parts)):
        return np.concatenate(parts, axis=-1)
    masked = np.ma.concatenate(parts, axis=-1)
    return masked.filled(np.nan) if masked.dtype.kind == "f" else masked


def _joined(
    library: "Library",
    operation: Operation,
    operands: Operands,
    found: list[Column | ChunkedColumn],
) -> Any:
    table = columns.side_by_side([*map(columns.whole, found)])
    return operation.run(library, operands | {"a": Unwrapped.of(table)})


def _down_columns(
    library: "Library", operation: Any, operands: Operands, found: list[Column | ChunkedColumn]
) -> Any:
    own_dtypes = [*map(columns.dtype_of, found)]
    common = np.result_type(*set(own_dtypes))
    unrounded = {own for own in set(own_dtypes) if _keeps_own_dtype(own, common, operands)}
    operation, results = replace(operation, axis=0), []
    for given, own in zip(found, own_dtypes, strict=True):
        if own != common and own not in unrounded:
            given = columns.joined([columns.whole(given)], common)
        if (result := _quickly(operation, operands, given)) is not None:
            results.append([np.asarray(one)[..., None] for one in as_tuple(result)])
            continue
        values, nulls, zone = columns.whole(given)
        if len(values) < _SHORTEST_VALIDATED and not (results or unrounded):
            return _joined(library, operation, operands, found)
        a = Unwrapped(values[:, None], None if nulls is None else nulls[:, None], zone=zone)
        results.append(list(as_tuple(operation.run(library, operands | {"a": a}))))
    joined = [_side_by_side(parts) for parts in zip(*results, strict=True)]
    return tuple(joined) if len(joined) > 1 else joined[0]


def _of_frame(library: "Library", operation: Operation, operands: Operands) -> Any:
    axis = getattr(operation, "axis", 1)
    others = [x for name, x in operands.items() if name != "a" and name not in operation.parameters]
    is_down_columns = type(axis) is int and axis in (0, -2)
    if not (is_down_columns or axis is None) or any(
        x is not None and x is not True for x in others
    ):
        return operation.run(library, operands)
    if (found := tables.columns_of(operands["a"], operation.needs_order)) is None:
        return operation.run(library, operands)
    if (result := _quickly_together(operation, operands, found)) is not None:
        return result
    if not is_down_columns:
        return _joined(library, operation, operands, found)
    with warning_once():
        return _down_columns(library, operation, operands, found)


def run(library: "Library", operation: Operation, operands: Operands) -> Any:
    """For a call whose `a` is a column or a frame."""
    if tables.is_frame(operands["a"]):
        return _of_frame(library, operation, operands)
    if (column := tables.column_of(operands["a"], operation.needs_order)) is None:
        return operation.run(library, operands)
    if (result := _quickly(operation, operands, column)) is not None:
        return result
    return operation.run(library, operands | {"a": Unwrapped.of(columns.whole(column))})
