"""Counts, sums, products, moments and extremes of slices."""

import math
from numbers import Number
from typing import Any

import numpy as np

from nanstats._generic.arithmetic import as_correlation, difference, running_product
from nanstats._generic.table import Table
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.dtypes import DType
from nanstats._rules.missing import fill_value, missing
from nanstats._rules.over import Reduce
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray, Array, Space
from nanstats._rules.statistics import Accumulator, Output


class _Slices:
    """Its results keep the reduced axes."""

    def __init__(self, space: Space, plan: Plan, data: Data) -> None:
        self.space, self.xp, self.plan, self.data = space, space.xp, plan, data
        self.values, self.given = data.values, space.dtype_of(data.values)
        self.missing: AnyArray = missing(space, data)
        self.initial = None if data.initial is None else space.from_numpy(data.initial)
        self.over: dict[str, Any] = {"axis": plan.over.axes, "keepdims": True}
        self.shape = Reduce(plan.over.axes).with_ones(self.values.shape)
        self.length = math.prod(self.values.shape[axis] for axis in plan.over.axes)
        if self.missing is None:
            self.counts = self.xp.broadcast_to(space.from_numpy(np.array(self.length)), self.shape)
        else:
            self.counts = self.xp.asarray(self.xp.count_nonzero(~self.missing, **self.over))

    def filled(self, x: AnyArray, value: object = 0) -> AnyArray:
        if self.missing is None:
            return x
        filling = self.space.from_numpy(np.array(value, self.space.dtype_of(x)))
        return self.xp.where(self.missing, filling, x)

    def summed(self, x: AnyArray, dtype: DType) -> AnyArray:
        if dtype.kind in "mMO":
            return np.asarray(np.sum(self.filled(x), **self.over), dtype)
        if (
            self.space.dtype_of(x).kind == "b" and self.xp is not np
        ):  # The standard has no such sum.
            x = self.space.cast(x, np.dtype(np.uint8))
        return self.xp.sum(self.filled(x), dtype=self.space.own_dtype(dtype), **self.over)

    @property
    def wide(self) -> DType:
        """What sums are made in."""
        if self.given.kind == self.plan.dtype.kind in "mM":
            return np.promote_types(self.given, self.plan.dtype)
        if self.given.kind in "mMO":
            return dtypes.selected_dtype(self.given)
        asked = dtypes.real_dtype(self.plan.dtype)
        return np.result_type(self.given, asked if asked.kind == "f" else np.float64, np.float64)

    def divided(self, total: AnyArray, by: AnyArray) -> AnyArray:
        if self.given.kind == "O":  # As in NumPy, by its own integers; and never by zero.
            divisors = np.fromiter(np.where(by > 0, by, 1).flat, object).reshape(by.shape)
            return np.asarray(total / divisors, object)
        return total / self.space.cast(by, self.wide)

    def rescaled(self, x: AnyArray) -> tuple[AnyArray, AnyArray]:
        """Doubles in a unit in which their squares neither overflow nor vanish, and that unit."""
        if self.space.dtype_of(x).char not in "dD" or not self.length:
            return x, None
        xp = self.xp
        largest = xp.max(self.filled(xp.abs(x)), **self.over)
        unit = xp.where(largest < 1e-100, xp.full_like(largest, 2.0**600), 1)
        unit = xp.where(largest > 1e140, 2.0**-600, unit)
        return x * unit, self.space.cast(unit, dtypes.real_dtype(self.wide))

    def count(self) -> AnyArray:
        return self.xp.asarray(self.counts, copy=True)

    def product(self) -> AnyArray:
        space, xp, dtype = self.space, self.xp, self.plan.dtype
        is_exact = dtype.kind in "biuO" or self.given.kind == "O"
        dtype = np.dtype(np.int64) if dtype.kind == "u" and self.given.kind in "biu" else dtype
        x = self.filled(space.cast(self.values, dtype if is_exact else self.wide), 1)
        rows = Table(space, self.plan, self.data).as_rows(x)
        first = np.ones((), dtype) if self.data.initial is None else self.data.initial
        first = space.cast(space.from_numpy(first), space.dtype_of(x))
        if self.initial is not None or not self.length:
            rows = xp.concat([xp.broadcast_to(first, (rows.shape[0], 1)), rows], axis=-1)
        if is_exact:
            return xp.reshape(xp.prod(rows, axis=-1, dtype=rows.dtype), self.shape)
        return xp.reshape(running_product(space, rows)[:, -1], self.shape)

    def total(self) -> AnyArray:
        if self.plan.statistic.accumulator is Accumulator.PRODUCT:
            return self.product()
        if self.plan.dtype.kind in "biu":
            total = self.summed(self.values, self.plan.dtype)
            return total if self.initial is None else total + self.initial
        values, unit = self.rescaled(self.values)
        total = self.summed(values, self.wide)
        if self.initial is None:
            return total if unit is None else total / unit
        initial = self.space.cast(self.initial, np.promote_types(self.wide, self.plan.dtype))
        if unit is None:
            return total + initial
        return self.xp.where(unit < 1, (total + initial * unit) / unit, total / unit + initial)

    def mean(self) -> AnyArray:
        if self.given.kind in "mM":
            return self.mean_of_times()
        if self.given.kind == "O":
            return self.mean_of_objects()
        values, unit = self.rescaled(self.values)
        mean = self.divided(self.summed(values, self.wide), self.counts)
        return mean if unit is None else mean / unit

    def mean_of_times(self) -> AnyArray:
        """Floats give a mean so near that the total distance from it fits 64 bits."""
        ticks = self.filled(self.values.astype(self.wide, copy=False).view(np.int64))
        wrapped, rough = (np.sum(ticks, dtype=one, **self.over) for one in (np.int64, np.float64))
        counts, limit = np.maximum(self.counts, 1), np.nextafter(2.0**63, 0)
        near = np.clip(rough / counts, -limit, limit).astype(np.int64)
        step, rest = divmod(wrapped - near * counts, counts)
        mean = near + step
        if self.wide.kind == "m":  # NumPy rounds a timedelta towards zero.
            mean = mean + ((mean < 0) & (rest > 0))
        return self.xp.asarray(mean).view(self.wide)

    def mean_of_objects(self) -> AnyArray:
        """Those that are points in time, or periods, cannot be added to each other or to 0."""
        present = self.values[~self.missing]
        if not present.size or isinstance(origin := present[0], Number):
            return self.divided(self.summed(self.values, self.given), self.counts)
        origin = np.array([origin], object).reshape(())
        gaps: Array = np.asarray(np.where(self.missing, origin, self.values) - origin, self.given)
        return origin + self.divided(np.asarray(np.sum(gaps, **self.over), object), self.counts)

    def gaps(self) -> tuple[AnyArray, AnyArray]:
        """From the center or the mean, as `rescaled` gives them."""
        space, wide, values = self.space, self.wide, self.values
        if self.data.center is not None:
            return self.rescaled(difference(space, values, self.data.center, wide))
        if dtypes.is_wide_integer(self.given) and self.length:
            values = difference(space, values, self.bound(is_greatest=True), wide)
        values, unit = self.rescaled(values)
        gaps = space.cast(values, wide)
        # The second round takes out what the mean was off by.
        for _ in range(1 if wide.kind == "O" else 2):
            gaps = space.cast(gaps - self.divided(self.summed(gaps, wide), self.counts), wide)
        return gaps, unit

    def mean_square(self) -> tuple[AnyArray, AnyArray]:
        wide, (gaps, unit) = self.wide, self.gaps()
        squares = self.xp.abs(gaps) ** 2 if wide.kind == "c" else self.space.cast(gaps * gaps, wide)
        total = self.summed(squares, dtypes.real_dtype(wide))
        freedom = self.space.cast(self.counts, np.dtype(np.float64)) - self.plan.ddof
        return self.divided(
            total, np.asarray(freedom)
        ) if wide.kind == "O" else total / freedom, unit

    def variance(self) -> AnyArray:
        variance, unit = self.mean_square()
        return variance if unit is None else variance / unit / unit

    def deviation(self) -> AnyArray:
        space, (variance, unit) = self.space, self.mean_square()
        if self.wide.kind == "O":
            return variance**0.5
        if self.plan.dtype.char in "fF":  # NumPy takes the root of the rounded variance.
            rounded = space.cast(variance, np.dtype(np.float32))
            rounded = space.cast(rounded, space.dtype_of(variance))
            variance = self.xp.where((variance > 1e-30) & (variance < 1e30), rounded, variance)
        return self.xp.sqrt(variance) if unit is None else self.xp.sqrt(variance) / unit

    def both_gaps(self) -> list[tuple[AnyArray, AnyArray]]:
        """Of the values, and of the second series."""
        is_there = None if self.missing is None else ~self.missing
        second = _Slices(self.space, self.plan, Data(self.data.paired, is_there))
        return [self.gaps(), second.gaps()]

    def covariance(self) -> AnyArray:
        (x, x_unit), (y, y_unit) = self.both_gaps()
        freedom = self.space.cast(self.counts, np.dtype(np.float64)) - self.plan.ddof
        result = self.summed(x * y, self.wide) / freedom
        if x_unit is None or y_unit is None:
            unit = y_unit if x_unit is None else x_unit
            return result if unit is None else result / unit
        are_opposed = (x_unit < 1) != (y_unit < 1)
        return self.xp.where(are_opposed, result / (x_unit * y_unit), result / x_unit / y_unit)

    def correlation(self) -> AnyArray:
        xp, ((x, _), (y, _)) = self.xp, self.both_gaps()
        both, of_x, of_y = (self.summed(one, self.wide) for one in (x * y, x * x, y * y))
        return as_correlation(xp, both, of_x, of_y)

    def bound(self, is_greatest: bool) -> AnyArray:
        """The least or the greatest of real numbers."""
        kind = dtypes.kind(self.given)
        values = self.space.cast(self.values, np.dtype(np.uint8)) if kind == "b" else self.values
        limits = None if kind == "f" else np.iinfo(self.space.dtype_of(values))
        ends = (np.inf, -np.inf) if limits is None else (limits.max, limits.min)
        find = self.xp.max if is_greatest else self.xp.min
        return find(self.filled(values, ends[is_greatest]), **self.over)

    def numpys_position(self, table: Table) -> AnyArray:
        """For dtypes without a greatest value: the first one there stands in for the missing."""
        first = np.argmin(table.missing, axis=-1, keepdims=True)
        rows = np.where(table.missing, np.take_along_axis(table.rows, first, axis=-1), table.rows)
        find = np.argmax if self.plan.statistic.is_greatest else np.argmin
        return np.maximum(find(rows, axis=-1, keepdims=True), first)

    def position(self) -> AnyArray:
        if not self.length:
            return self.counts
        xp, table = self.xp, Table(self.space, self.plan, self.data)
        if dtypes.kind(self.given) not in "biuf":
            return self.numpys_position(table).reshape(self.shape)
        best = self.space.cast(self.bound(self.plan.statistic.is_greatest), self.given)
        is_best = (table.rows == xp.reshape(best, (table.shape[0], 1))) & ~table.missing
        positions = xp.arange(self.length, device=self.space.device)
        return xp.reshape(
            xp.min(xp.where(is_best, positions, self.length - 1), axis=-1), self.shape
        )

    def end(self) -> AnyArray:
        """The first value or the last."""
        if not self.length:
            return self.counts
        xp, table = self.xp, Table(self.space, self.plan, self.data)
        positions = xp.arange(self.length, device=self.space.device)
        if self.plan.statistic.accumulator is Accumulator.FIRST_VALUE:
            found = xp.min(xp.where(table.missing, self.length - 1, positions), axis=-1)
        else:
            found = xp.max(xp.where(table.missing, 0, positions), axis=-1)
        starts = self.length * xp.arange(table.shape[0], device=self.space.device)
        return xp.reshape(self.space.gather(table.rows, starts + found), self.shape)

    def value(self) -> AnyArray:
        is_extreme = self.plan.statistic.accumulator is Accumulator.EXTREME
        return self.extreme() if is_extreme else self.end()

    def extreme(self) -> AnyArray:
        is_greatest, initial = self.plan.statistic.is_greatest, self.initial
        if not self.length:
            found = self.counts
        elif dtypes.kind(self.given) in "biuf":
            found = self.bound(is_greatest)
        else:
            table = Table(self.space, self.plan, self.data)
            found = np.take_along_axis(table.rows, self.numpys_position(table), axis=-1)
            found = found.reshape(self.shape)
        found = self.space.cast(found, self.plan.dtype)
        if initial is None:
            return found
        wins = initial > found if is_greatest else initial < found
        return self.xp.where(wins | (self.counts == 0), initial, found)


_RULES = {
    Output.COUNT: _Slices.count,
    Output.TOTAL: _Slices.total,
    Output.MEAN: _Slices.mean,
    Output.VARIANCE: _Slices.variance,
    Output.DEVIATION: _Slices.deviation,
    Output.VALUE: _Slices.value,
    Output.POSITION: _Slices.position,
    Output.COVARIANCE: _Slices.covariance,
    Output.CORRELATION: _Slices.correlation,
}


@np.errstate(all="ignore")
def reduce(space: Executor, plan: Plan, data: Data) -> Outcome:
    xp, slices = space.xp, _Slices(space, plan, data)
    result = space.cast(_RULES[plan.statistic.output](slices), plan.dtype)
    is_empty = slices.counts < plan.min_count_with(data.initial)
    if plan.fills_empty:
        result = xp.where(is_empty, fill_value(space, plan.dtype, data), result)
    kept = Reduce(plan.over.axes).kept(data.values.shape)
    return Outcome(
        xp.reshape(space.cast(result, plan.dtype), kept),
        plan.reports_empty and bool(xp.any(is_empty)),
        xp.reshape(is_empty, kept),
    )


def reduce_parts(space: Executor, plan: Plan, data: Data) -> Outcome:
    outcomes = [space.compute(plan._replace(statistic=one), data) for one in plan.statistic.parts]
    return outcomes[0]._replace(result=space.xp.stack([one.result for one in outcomes]))
