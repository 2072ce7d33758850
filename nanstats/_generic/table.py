"""An array as a table of slices."""

import math

from nanstats._rules.missing import left_out
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray, Space


class Table:
    """An array as rows, one for each slice."""

    def __init__(self, space: Space, plan: Plan, data: Data) -> None:
        self.xp = xp = space.xp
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
