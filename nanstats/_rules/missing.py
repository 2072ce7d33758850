"""Which values are missing, on the array API."""

import operator
from functools import reduce

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.request import Slicing
from nanstats._rules.space import AnyArray, Space


def left_out(space: Space, values: AnyArray, request: Slicing) -> AnyArray | None:
    """Missing for another reason than NaN. None if nothing can be."""
    found = [] if request.where is None else [~request.where]
    found += [] if request.mask is None else [request.mask]
    found += [] if request.nodata is None else [values == space.from_numpy(request.nodata)]
    return reduce(operator.or_, found) if found else None


def missing(space: Space, values: AnyArray, request: Slicing) -> AnyArray | None:
    """None if nothing can be."""
    others = left_out(space, values, request)
    if not dtypes.has_nan(space.dtype_of(values)):
        return others
    return values != values if others is None else others | (values != values)


def filler(space: Space, request: Slicing) -> AnyArray:
    """The result of a slice without one."""
    dtype = request.dtype
    if dtypes.has_nan(dtype):
        return space.from_numpy(dtypes.nan_of(dtype))
    return space.from_numpy(np.zeros((), dtype) if request.nodata is None else request.nodata)
