"""Results whose memory is in the order in which the kernels go through the values."""

import math
from typing import Any

import numpy as np

from nanstats._rules.dtypes import DType
from nanstats._rules.frames import Frames
from nanstats._rules.space import Array


def by_memory(values: Any) -> list[int]:
    """The axes, slowest first."""
    strides = (values.stand_in if type(values) is Frames else values).strides
    return sorted(range(values.ndim), key=lambda axis: -(abs(strides[axis]) or math.inf))


def empty_in_order(rows: int, shape: tuple[int, ...], axes: list[int], dtype: DType) -> Array:
    """With a first axis of `rows`. In each row, `axes` are in the order of the memory."""
    result = np.empty((rows, *(shape[axis] for axis in axes)), dtype)
    return result.transpose(0, *(axes.index(axis) + 1 for axis in range(len(axes))))


def empty_for_windows(values: Any, rows: int, dtype: DType) -> Array:
    return empty_in_order(rows, values.shape, by_memory(values), dtype)


def empty_for_series(values: Any, axes: tuple[int, ...], dtype: DType) -> Array:
    """A series through several axes is flattened afterwards, which must not need a copy."""
    return (
        empty_for_windows(values, 1, dtype)[0] if len(axes) == 1 else np.empty(values.shape, dtype)
    )
