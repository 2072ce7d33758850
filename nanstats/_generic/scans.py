"""Running sums and products, fills, and statistics with decaying weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from nanstats._generic.arithmetic import from_origin, running_product
from nanstats._generic.table import Table
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.missing import fill_value
from nanstats._rules.over import BackScan, Decay, Scan
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray, Space
from nanstats._rules.statistics import Accumulator, Output

States = tuple[AnyArray, ...]
_DOUBLE = np.dtype(np.float64)


def _scan(xp: Any, merge: Callable[[States, States], States], states: States) -> States:
    """Along rows. Neighbours merge, those pairs are scanned, and the positions between follow."""
    count, length = states[0].shape
    if length < 2:
        return states

    def every_other(start: int, end: int) -> States:
        return tuple(x[:, start:end:2] for x in states)

    odd = _scan(xp, merge, merge(every_other(0, length - 1), every_other(1, length)))
    half = length // 2
    even = merge(tuple(x[:, : (length - 1) // 2] for x in odd), every_other(2, length))
    results = []
    for x, of_odd, of_even in zip(states, odd, even, strict=True):
        of_even = xp.concat([x[:, :1], of_even], axis=-1)
        paired = xp.reshape(xp.stack([of_even[:, :half], of_odd], axis=-1), (count, 2 * half))
        results.append(xp.concat([paired, of_even[:, -1:]], axis=-1) if length % 2 else paired)
    return tuple(results)


def _running(space: Space, plan: Plan, rows: AnyArray, missing: AnyArray) -> AnyArray:
    xp, given = space.xp, space.dtype_of(rows)
    is_product = plan.statistic.accumulator is Accumulator.PRODUCT
    is_exact = dtypes.kind(plan.dtype) not in "fc" or given.kind == "O"
    wide = plan.dtype if is_exact else np.result_type(given, plan.dtype, _DOUBLE)
    identity = space.from_numpy(np.array(int(is_product)).astype(given))
    # Signed integers wrap around alike, and more libraries can add them.
    wide = np.dtype(np.int64) if wide.kind == "u" and given.kind in "biu" else wide
    x = space.cast(xp.where(missing, identity, rows), wide)
    if is_exact:
        running = xp.cumulative_prod if is_product else xp.cumulative_sum
        return running(x, axis=-1, dtype=x.dtype if wide.kind in "biu" else None)
    if is_product:
        return running_product(space, x)
    sums = xp.cumulative_sum(x, axis=-1)
    if given.itemsize < space.dtype_of(x).itemsize or wide.kind == "c":
        return sums
    smaller = xp.cumulative_sum(x * 2.0**-64, axis=-1)  # In case a sum overflows on the way.
    return xp.where(xp.isfinite(sums), sums, smaller * 2.0**64)


def _last_positions(space: Space, missing: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Of the latest value, or -1; and each position itself."""
    xp, own = space.xp, space.xp.arange(missing.shape[1], device=space.device)
    (last,) = _scan(xp, lambda a, b: (xp.maximum(a[0], b[0]),), (xp.where(missing, -1, own),))
    return last, own


def _at(space: Space, rows: AnyArray, positions: AnyArray) -> AnyArray:
    starts = rows.shape[1] * space.xp.arange(rows.shape[0], device=space.device)[:, None]
    return space.gather(rows, starts + space.xp.where(positions < 0, 0, positions))


def _filled(
    space: Space, plan: Plan, limit: float, data: Data, rows: AnyArray, missing: AnyArray
) -> AnyArray:
    last, own = _last_positions(space, missing)
    is_gap = (last < 0) | (own - last > int(min(limit, rows.shape[1])))
    found = space.cast(_at(space, rows, last), plan.dtype)
    return space.xp.where(is_gap, fill_value(space, plan.dtype, data), found)


class _Decaying:
    """As in scans.hpp, the decay is put off while values are missing."""

    def __init__(self, space: Space, rows: AnyArray, missing: AnyArray, alpha: AnyArray) -> None:
        self.space, self.xp, self.missing = space, (xp := space.xp), missing
        self.x = xp.where(missing, 0, space.cast(rows, _DOUBLE))
        self.ones = space.cast(~missing, _DOUBLE)
        self.floor = float(xp.finfo(self.x.dtype).smallest_normal) * 2**62
        decay = xp.broadcast_to(1 - alpha, rows.shape)
        self.mass = self.summed(decay, alpha * self.ones)
        self.pending = self.summed(xp.where(missing, decay, 0), self.ones, self.faded)
        self.decay = xp.where(missing, 1, self.faded(self.before(self.pending), decay))
        self.weight = self.summed(self.decay, self.ones)
        self.kept = self.before(self.weight) * self.decay
        self.share = self.kept / xp.where(self.weight < 1, 1, self.weight)

    def faded(self, a: AnyArray, b: AnyArray) -> AnyArray:
        product = a * b
        return self.xp.where((product < self.floor) & (a > 0) & (b > 0), self.floor, product)

    def decayed(self, x: AnyArray, decay: AnyArray) -> AnyArray:
        return self.xp.where(decay == 0, 0, x * decay)

    def before(self, x: AnyArray) -> AnyArray:
        return self.xp.concat([self.xp.zeros_like(x[:, :1]), x[:, :-1]], axis=-1)

    def summed(self, decays: AnyArray, terms: AnyArray, times: Any = None) -> AnyArray:
        """Each result is the one before times its decay, plus its term."""

        def merge(a: States, b: States) -> States:
            return self.faded(a[0], b[0]), (times or self.decayed)(a[1], b[0]) + b[1]

        return _scan(self.xp, merge, (decays, terms))[1]

    def mean(self) -> AnyArray:
        terms = self.x / self.xp.where(self.weight < 1, 1, self.weight)
        return self.xp.where(self.pending == 0, math.nan, self.summed(self.share, terms))

    def variance(self) -> AnyArray:
        xp, is_idle = self.xp, self.missing | (self.kept == 0)
        latest = _at(self.space, self.x, _last_positions(self.space, self.missing)[0])
        step = xp.where(is_idle, 0, self.x - self.before(latest))
        drift = self.summed(self.share, -step * self.share)
        gap = xp.where(is_idle, 0, step - self.before(drift))
        squares = self.summed(self.decay, gap * gap * self.share)
        pairs = self.summed(self.decay * self.decay, 2 * self.kept * self.ones)
        variance = squares * self.weight / pairs + (squares - squares)
        return xp.where(self.pending == 0, math.nan, variance)

    def result(self, output: Output, min_weight: float) -> AnyArray:
        xp, is_few = self.xp, self.mass < min_weight
        if output is Output.COUNT:
            return xp.where(is_few, math.nan, self.weight * self.pending)
        if output is Output.TOTAL:
            found = self.decayed(self.summed(self.decay, self.x), self.pending)
        else:
            found = self.mean() if output is Output.MEAN else self.variance()
        found = xp.sqrt(found) if output is Output.DEVIATION else found
        return xp.where(is_few | (self.weight == 0), math.nan, found)


@np.errstate(all="ignore")
def compute(space: Executor, plan: Plan, over: Scan, data: Data) -> AnyArray:
    xp, shape = space.xp, tuple(data.values.shape)
    if 0 in shape:
        return space.empty(shape, plan.dtype)
    is_spread = plan.statistic.accumulator is Accumulator.MOMENTS
    if is_spread and (near := from_origin(space, over.axes, data)) is not data:
        return space.compute(plan, near).result
    table = Table(space, plan, data)
    rows, missing = table.rows, table.missing
    if isinstance(over, BackScan):
        backwards = np.arange(table.shape[1])[::-1]
        rows, missing = (space.take(x, backwards, 1) for x in (rows, missing))
    if isinstance(over, Decay):
        alpha = (
            space.from_numpy(np.array(over.alpha))
            if data.paired is None
            else table.as_rows(data.paired)
        )
        decaying = _Decaying(space, rows, missing, space.cast(alpha, _DOUBLE))
        result = decaying.result(plan.statistic.output, over.min_weight)
    elif plan.statistic.accumulator is Accumulator.LAST_VALUE:
        result = _filled(space, plan, over.limit, data, rows, missing)
    else:
        result = _running(space, plan, rows, missing)
    if isinstance(over, BackScan):
        result = space.take(result, backwards, 1)
    return xp.asarray(table.from_rows(space.cast(result, plan.dtype), shape))
