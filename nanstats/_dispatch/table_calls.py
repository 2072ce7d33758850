"""Works on each column of a table where it lies, if a copy would cost time or digits."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nanstats._dispatch import columns, tables
from nanstats._dispatch.columns import Column
from nanstats._dispatch.operation import Operands, Operation, as_tuple
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules.dtypes import DType
from nanstats._rules.messages import warning_once
from nanstats._rules.request import ChunkedColumn

if TYPE_CHECKING:
    from nanstats._dispatch.library import Library

# Shorter columns are better joined than validated one by one.
_SHORTEST_VALIDATED = 2**14


def _quickly(operation: Operation, operands: Operands, column: Column | ChunkedColumn) -> Any:
    if isinstance(column, Column):
        is_plain = column.nulls is None and column.zone is None
        return operation.quickly(operands | {"a": column.values}) if is_plain else None
    return operation.quickly(operands | {"a": column})


def _is_down_columns(operation: Operation, operands: Operands) -> bool:
    axis = getattr(operation, "axis", None)
    others = [x for name, x in operands.items() if name != "a" and name not in operation.parameters]
    return type(axis) is int and axis in (0, -2) and all(x is None or x is True for x in others)


def _keeps_own_dtype(own: DType, common: DType, operands: Operands) -> bool:
    """A 64-bit integer would be rounded. But `nodata` and `initial` are of the common dtype."""
    is_rounded = own.kind in "iu" and own.itemsize == 8 and common.kind == "f"
    return is_rounded and operands["nodata"] is None and operands.get("initial") is None


def _side_by_side(parts: tuple[Any, ...]) -> Any:
    if not any(map(np.ma.isMaskedArray, parts)):
        return np.concatenate(parts, axis=-1)
    masked = np.ma.concatenate(parts, axis=-1)
    return masked.filled(np.nan) if masked.dtype.kind == "f" else masked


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
            table = columns.side_by_side([*map(columns.whole, found)])
            return operation.run(library, operands | {"a": Unwrapped.of(table)})
        a = Unwrapped(values[:, None], None if nulls is None else nulls[:, None], zone=zone)
        results.append(list(as_tuple(operation.run(library, operands | {"a": a}))))
    joined = [_side_by_side(parts) for parts in zip(*results, strict=True)]
    return tuple(joined) if len(joined) > 1 else joined[0]


def run(library: "Library", operation: Operation, operands: Operands) -> Any:
    """For a call whose `a` is a column or a frame."""
    table, needs_order = operands["a"], operation.needs_order
    if tables.is_frame(table):
        if _is_down_columns(operation, operands) and (
            found := tables.columns_of(table, needs_order)
        ):
            with warning_once():
                return _down_columns(library, operation, operands, found)
    elif (column := tables.column_of(table, needs_order)) is not None:
        if (result := _quickly(operation, operands, column)) is not None:
            return result
        table = Unwrapped.of(columns.whole(column))
    return operation.run(library, operands | {"a": table})
