"""Which values are missing, on the array API."""

import operator
from functools import reduce

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.plan import Data
from nanstats._rules.space import AnyArray, Space


def left_out(space: Space, data: Data) -> AnyArray | None:
    """Missing for another reason than NaN. None if nothing can be."""
    found = [] if data.where is None else [~data.where]
    found += [] if data.mask is None else [data.mask]
    found += [] if data.nodata is None else [data.values == space.from_numpy(data.nodata)]
    return reduce(operator.or_, found) if found else None


def missing(space: Space, data: Data) -> AnyArray | None:
    """None if nothing can be."""
    values, others = data.values, left_out(space, data)
    if not dtypes.has_nan(space.dtype_of(values)):
        return others
    return values != values if others is None else others | (values != values)


def complete_pairs(space: Space, data: Data) -> Data:
    """With a `where` that leaves out the positions at which the second series has a NaN."""
    is_there = data.paired == data.paired
    return data._replace(where=is_there if data.where is None else is_there & data.where)


def with_nan(space: Space, data: Data, x: AnyArray) -> AnyArray:
    """`x`, which has a float for each value, with NaN for those that are left out."""
    others = left_out(space, data)
    return x if others is None else space.xp.where(others, np.nan, x)


def fill_value(space: Space, dtype: DType, data: Data) -> AnyArray:
    """The result of a slice without one."""
    if dtypes.has_nan(dtype):
        return space.from_numpy(dtypes.nan_of(dtype))
    return space.from_numpy(
        np.zeros((), dtype) if data.nodata is None else data.nodata.astype(dtype)
    )
