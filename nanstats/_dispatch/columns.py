"""A table's column as NumPy arrays, whichever library it came from."""

import sys
from typing import Any, NamedTuple

import numpy as np

from nanstats._rules.chunks import ChunkedColumn
from nanstats._rules.dtypes import DType
from nanstats._rules.space import Array


class Column(NamedTuple):
    values: Array
    """Where a value is null, this holds anything."""
    nulls: Array | None = None
    zone: Any = None
    """Of pandas' times, which are held in UTC."""


class Categorical(NamedTuple):
    codes: Array
    """Positions among the categories, and -1 for a null."""
    categories: Column
    is_ordered: bool

    def has_own_order(self) -> bool:
        """Whether the categories are ranked otherwise than their values are."""
        values = self.categories.values
        try:
            return self.is_ordered and not np.all(values[:-1] < values[1:])
        except TypeError:
            return True

    def decoded(self) -> Column:
        values, nulls = self.categories.values, self.codes < 0
        values = values[self.codes] if values.size else np.zeros(self.codes.shape)
        return Column(values, nulls if nulls.any() else None, self.categories.zone)


Stored = Column | ChunkedColumn
Found = Stored | Categorical | None
"""What a reader gives. With None, the library's own conversion must serve, as for strings."""


def _nulls_of(column: Column) -> Array:
    return np.zeros(column.values.shape, bool) if column.nulls is None else column.nulls


@np.errstate(invalid="ignore")  # A null may hold any bits.
def joined(parts: list[Column], dtype: DType | None = None) -> Column:
    """One after another, in `dtype` or the one that they promote to."""
    if len(parts) == 1 and dtype is None:
        return parts[0]
    has_nulls = any(part.nulls is not None for part in parts)
    nulls = np.concatenate([*map(_nulls_of, parts)]) if has_nulls else None
    return Column(
        np.concatenate([part.values for part in parts], dtype=dtype), nulls, parts[0].zone
    )


def unpacked(bits: Array, first_bit: int, count: int) -> Array:
    return np.unpackbits(bits, bitorder="little")[first_bit : first_bit + count].view(bool)


def whole(column: Stored) -> Column:
    if isinstance(column, Column):
        return column
    return joined(
        [
            Column(values, nulls if validity is None else unpacked(~validity, bit, len(values)))
            for values, nulls, validity, bit in column
        ]
    )


def dtype_of(column: Stored) -> DType:
    return (column if isinstance(column, Column) else column[0]).values.dtype


def side_by_side(columns: list[Column]) -> Column:
    values, nulls, zone = joined(columns)
    shape = len(columns), len(columns[0].values)
    return Column(values.reshape(shape).T, None if nulls is None else nulls.reshape(shape).T, zone)


def of_objects(objects: Array) -> Column:
    """`None` and pandas' `NA` are null. Another of the objects takes their place."""
    na = getattr(sys.modules.get("pandas"), "NA", None)
    nulls = np.fromiter((x is None or x is na for x in objects.flat), bool, objects.size)
    if not nulls.any():
        return Column(objects)
    values = objects.flatten()
    values[nulls] = np.nan if nulls.all() else values[[nulls.argmin()]]
    return Column(values.reshape(objects.shape), nulls.reshape(objects.shape))


def with_inferred_dtype(objects: Array) -> Array:
    """Python's numbers in the dtype that a list of them gets. Other objects stay as they are."""
    if not set(map(type, objects.flat)) <= {bool, int, float, complex, *np.sctypeDict.values()}:
        return objects
    inferred = np.array(objects.tolist()).reshape(objects.shape)
    return inferred if inferred.dtype.kind in "biufcmM" else objects


def in_zone(times: Array, zone: Any) -> Array:
    """Times in UTC as an array of pandas' Timestamps, which is how NumPy holds a zone."""
    import pandas as pd

    index = pd.DatetimeIndex(times.ravel(), tz="UTC").tz_convert(zone)
    objects: Array = index.to_numpy(object).reshape(times.shape)
    return objects
