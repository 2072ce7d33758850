"""An array as a table: of its slices, or of chosen positions."""

import math

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.missing import left_out
from nanstats._rules.over import Ints
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray, Array, Space


class Table:
    """An array as rows, one for each slice."""

    def __init__(self, space: Space, plan: Plan, data: Data) -> None:
        self.space, self.xp = space, (xp := space.xp)
        values, axes = data.values, plan.over.axes
        kept = [axis for axis in range(values.ndim) if axis not in axes]
        self.order = (*kept, *sorted(axes))
        self.kept_shape = tuple(values.shape[axis] for axis in kept)
        self.shape = math.prod(self.kept_shape), math.prod(values.shape[i] for i in axes)
        self.rows = rows = self.as_rows(values)
        others, is_nan = left_out(space, data), rows != rows
        self.missing = is_nan if others is None else is_nan | self.as_rows(others)
        self.counts = xp.count_nonzero(~self.missing, axis=-1, keepdims=True)
        self.is_empty = self.counts == 0
        self.has_result = ~self.is_empty
        if not plan.quantiles.skips_nan:
            shown = is_nan if others is None else is_nan & ~self.as_rows(others)
            is_clean = ~xp.any(shown, axis=-1, keepdims=True)
            self.is_empty, self.has_result = self.is_empty & is_clean, self.has_result & is_clean

    def as_rows(self, array: AnyArray) -> AnyArray:
        return self.xp.reshape(self.xp.permute_dims(array, self.order), self.shape)

    def outcome(self, plan: Plan, result: AnyArray) -> Outcome:
        any_empty = plan.reports_empty and bool(self.xp.any(self.is_empty))
        return Outcome(result, any_empty, self.xp.reshape(self.is_empty, self.kept_shape))

    def from_rows(self, rows: AnyArray, shape: Ints) -> AnyArray:
        """Undoes `as_rows`, for an array of this shape."""
        moved = self.xp.reshape(rows, tuple(shape[axis] for axis in self.order))
        return self.xp.permute_dims(moved, tuple(np.argsort(self.order).tolist()))

    def with_missing_last(self) -> AnyArray:
        """Rows in which nothing sorts after a missing value. There must be a value."""
        space, rows = self.space, self.rows
        if space.dtype_of(rows).kind == "b":  # The standard does not sort booleans.
            rows = space.cast(rows, np.dtype(np.uint8))
        dtype = space.dtype_of(rows)
        if dtype.kind in "iu":
            greatest = np.array(np.iinfo(dtype).max, dtype)
        elif dtypes.kind(dtype) in "fc":
            greatest = np.array(complex(np.inf, np.inf) if dtype.kind == "c" else np.inf, dtype)
        else:  # Only NumPy has such dtypes.
            greatest = np.partition(rows[~self.missing], -1)[-1:]
        return self.xp.where(self.missing, space.from_numpy(greatest), rows)


def gathered(space: Space, data: Data, axes: Ints, positions: Array, is_own: Array) -> Data:
    """With the two axes of `positions` in the place of `axes`. What is not `is_own` is missing."""
    xp, first = space.xp, axes[0]
    tail = tuple(n for axis, n in enumerate(data.values.shape) if axis > first and axis not in axes)
    shape = (*data.values.shape[:first], *positions.shape, *tail)
    own = data.changed(lambda x: xp.reshape(space.take_flat(x, positions.ravel(), axes), shape))
    if is_own.all():
        return own
    if space.assigns_by_index and dtypes.kind(space.dtype_of(data.values)) == "f":
        own.values[*(slice(None),) * first, *map(space.from_numpy, np.nonzero(~is_own))] = math.nan
        return own
    where = space.from_numpy(is_own.reshape(is_own.shape + (1,) * len(tail)))
    return own._replace(
        where=xp.broadcast_to(where, shape) if own.where is None else own.where & where
    )
