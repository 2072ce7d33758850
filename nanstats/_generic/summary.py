"""Sums, moments and extremes."""

import math
from numbers import Number
from typing import Any

import numpy as np

from nanstats._generic.table import Table
from nanstats._rules import dtypes
from nanstats._rules.missing import filler, missing
from nanstats._rules.request import Outcome, Summary
from nanstats._rules.space import AnyArray, Array, Space


def mean_of_ticks(wrapped: Array, rough: Array, counts: Array, dtype: dtypes.DType) -> Array:
    """The exact mean of times, from the sums of their ticks modulo 2**64 and in float64.

    The second gives a mean so near that the total distance from it fits the first.
    """
    counts, limit = np.maximum(counts, 1), np.nextafter(2.0**63, 0)
    near = np.clip(rough / counts, -limit, limit).astype(np.int64)
    step, rest = np.divmod(wrapped - near * counts, counts)
    mean = near + step
    if dtype.kind == "m":  # NumPy rounds a timedelta towards zero.
        mean = mean + ((mean < 0) & (rest > 0))
    return np.asarray(mean).view(dtype)


class _Reducer:
    """Its results keep the reduced axes."""

    def __init__(self, space: Space, values: AnyArray, request: Summary) -> None:
        self.space, self.xp, self.values, self.request = space, space.xp, values, request
        self.given = space.dtype_of(values)
        self.missing: AnyArray = missing(space, values, request)
        self.over: dict[str, Any] = {"axis": request.axes, "keepdims": True}
        self.shape = tuple(1 if i in request.axes else n for i, n in enumerate(values.shape))
        self.length = math.prod(values.shape[axis] for axis in request.axes)
        if self.missing is None:
            self.counts = self.xp.broadcast_to(space.from_numpy(np.array(self.length)), self.shape)
        else:
            self.counts = self.xp.asarray(self.xp.count_nonzero(~self.missing, **self.over))

    def filled(self, x: AnyArray, value: object = 0) -> AnyArray:
        if self.missing is None:
            return x
        return self.xp.where(
            self.missing, self.space.from_numpy(np.array(value, self.space.dtype_of(x))), x
        )

    def total(self, x: AnyArray, dtype: dtypes.DType) -> AnyArray:
        if dtype.kind in "mMO":
            return np.asarray(np.sum(self.filled(x), **self.over), dtype)
        if (
            self.space.dtype_of(x).kind == "b" and self.xp is not np
        ):  # The standard does not sum them.
            x = self.space.cast(x, np.dtype(np.uint8))
        return self.xp.sum(self.filled(x), dtype=self.space.own_dtype(dtype), **self.over)

    def wide(self) -> dtypes.DType:
        if self.given.kind == self.request.dtype.kind in "mM":
            return np.promote_types(self.given, self.request.dtype)
        if self.given.kind in "mMO":
            return dtypes.selected_dtype(self.given)
        asked = dtypes.real_dtype(self.request.dtype)
        return np.result_type(self.given, asked if asked.kind == "f" else np.float64, np.float64)

    def divided(self, total: AnyArray, by: AnyArray) -> AnyArray:
        if self.given.kind == "O":  # As in NumPy, by its own integers; and never by zero.
            return np.asarray(
                total / np.fromiter(np.where(by > 0, by, 1).flat, object).reshape(by.shape), object
            )
        return total / self.space.cast(by, self.wide())

    def rescaled(self) -> tuple[AnyArray, AnyArray]:
        """The values in a unit in which neither they nor their squares overflow, and that unit."""
        xp, wide = self.xp, self.wide()
        if self.given.char not in "dD" or not self.length or self.request.center is not None:
            return self.values, None
        largest = xp.max(self.filled(xp.abs(self.values)), **self.over)
        unit = xp.where(largest > 1e140, xp.full_like(largest, 2.0**-600), 1)
        return self.values * unit, self.space.cast(unit, dtypes.real_dtype(wide))

    def mean_of_times(self) -> AnyArray:
        dtype = self.wide()
        ticks = self.filled(self.values.astype(dtype, copy=False).view(np.int64))
        wrapped, rough = (np.sum(ticks, dtype=one, **self.over) for one in (np.int64, np.float64))
        return mean_of_ticks(wrapped, rough, self.counts, dtype)

    def mean_of_objects(self) -> AnyArray:
        """Those that are points in time, or periods, cannot be added to each other or to 0."""
        present = self.values[~self.missing]
        if not present.size or isinstance(origin := present[0], Number):
            return self.divided(self.total(self.values, self.given), self.counts)
        origin = np.array([origin], object).reshape(())
        gaps: Array = np.asarray(np.where(self.missing, origin, self.values) - origin, self.given)
        return origin + self.divided(np.asarray(np.sum(gaps, **self.over), object), self.counts)

    def moment(self) -> AnyArray:
        if self.request.statistic == "mean" and self.given.kind in "mM":
            return self.mean_of_times()
        if self.request.statistic == "mean" and self.given.kind == "O":
            return self.mean_of_objects()
        request, wide, (values, unit) = self.request, self.wide(), self.rescaled()
        result = self.total(values, wide)
        if request.statistic != "sum":
            result = self.divided(result, self.counts)
        if request.statistic in ("var", "std"):
            center = result if request.center is None else self.space.cast(request.center, wide)
            gaps = self.space.cast(self.space.cast(values, wide) - center, wide)
            if request.center is None and wide.kind != "O":  # What the mean was off by.
                gaps = gaps - self.divided(self.total(gaps, wide), self.counts)
            squares = (
                self.xp.abs(gaps) ** 2 if wide.kind == "c" else self.space.cast(gaps * gaps, wide)
            )
            total = self.total(squares, dtypes.real_dtype(wide))
            freedom = self.space.cast(self.counts, np.dtype(np.float64)) - request.ddof
            result = (
                self.divided(total, np.asarray(freedom)) if wide.kind == "O" else total / freedom
            )
            if request.statistic == "std" and request.dtype.char in "fF" and wide.kind != "O":
                # NumPy takes the root of the rounded variance.
                rounded = self.space.cast(result, np.dtype(np.float32))
                rounded = self.space.cast(rounded, self.space.dtype_of(result))
                result = self.xp.where((result > 1e-30) & (result < 1e30), rounded, result)
            if request.statistic == "std":
                result = result**0.5 if wide.kind == "O" else self.xp.sqrt(result)
        if unit is None:
            return result
        return result / unit / unit if request.statistic == "var" else result / unit

    def numpys_position(self, table: Table) -> AnyArray:
        """For dtypes without a greatest value: the first one there stands in for the missing."""
        first = np.argmin(table.missing, axis=-1, keepdims=True)
        rows = np.where(table.missing, np.take_along_axis(table.rows, first, axis=-1), table.rows)
        find = np.argmin if self.request.statistic.endswith("min") else np.argmax
        return np.maximum(find(rows, axis=-1, keepdims=True), first)

    def position(self) -> AnyArray:
        xp, table = self.xp, Table(self.space, self.values, self.request)
        if dtypes.kind(self.given) not in "biuf":
            return self.numpys_position(table)
        best = xp.reshape(self.space.cast(self.extreme(), self.given), (table.shape[0], 1))
        positions = xp.arange(self.length, device=self.space.device)
        return xp.min(
            xp.where((table.rows == best) & ~table.missing, positions, self.length - 1), axis=-1
        )

    def extreme(self) -> AnyArray:
        xp, is_least, kind = (
            self.xp,
            self.request.statistic.endswith("min"),
            dtypes.kind(self.given),
        )
        if kind not in "biuf":
            table = Table(self.space, self.values, self.request)
            found = np.take_along_axis(table.rows, self.numpys_position(table), axis=-1)
            return found.reshape(self.shape)
        values = self.space.cast(self.values, np.dtype(np.uint8)) if kind == "b" else self.values
        limits = None if kind == "f" else np.iinfo(self.space.dtype_of(values))
        ends = (-np.inf, np.inf) if limits is None else (limits.min, limits.max)
        return (xp.min if is_least else xp.max)(self.filled(values, ends[is_least]), **self.over)


@np.errstate(all="ignore")
def summarise(space: Space, values: AnyArray, request: Summary) -> Outcome:
    xp, statistic, dtype = space.xp, request.statistic, request.dtype
    reducer = _Reducer(space, values, request)
    is_empty = reducer.counts <= max(math.floor(request.ddof), 0)
    initial = None if request.initial is None else space.from_numpy(request.initial)
    blank = filler(space, request) if initial is None else initial
    if statistic == "count":
        result = xp.asarray(reducer.counts, copy=True)
    elif statistic == "sum":
        result = reducer.total(values, dtype) if dtype.kind in "biu" else reducer.moment()
        result = result if initial is None else space.cast(result, dtype) + initial
    elif statistic.startswith("arg"):
        found = reducer.position() if reducer.length else reducer.counts
        result = xp.reshape(found, reducer.shape)
    else:
        if statistic in ("min", "max"):
            result = space.cast(reducer.extreme() if reducer.length else reducer.counts, dtype)
        else:
            result = space.cast(reducer.moment(), dtype)
        if initial is not None:
            result = xp.where(
                initial < result if statistic == "min" else initial > result, initial, result
            )
        result = xp.where(is_empty, blank, result)
    kept = tuple(n for i, n in enumerate(values.shape) if i not in request.axes)
    return Outcome(
        xp.reshape(space.cast(result, dtype), kept),
        request.reports_empty and initial is None and bool(xp.any(is_empty)),
        None if request.mask is None else xp.reshape(is_empty & (initial is None), kept),
    )
