"""Ranks and modes, from the runs of equal values in sorted rows."""

import math

import numpy as np

from nanstats._generic.table import Table
from nanstats._rules.backend import Executor
from nanstats._rules.missing import fill_value, missing
from nanstats._rules.over import Rank
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray, Space

_INDEX = np.dtype(np.intp)


class _Runs:
    """All is in sorted order. Missing values may lie among the greatest, but are never counted."""

    def __init__(self, space: Space, table: Table) -> None:
        self.space, xp, (count, length) = space, space.xp, table.shape
        rows = table.with_missing_last()
        self.order = xp.argsort(rows, axis=-1, stable=True)
        self.starts = length * xp.arange(count, device=space.device)[:, None]
        self.values = space.gather(rows, self.starts + self.order)
        self.is_there = ~space.gather(table.missing, self.starts + self.order)
        is_first = xp.ones((count, 1), dtype=self.is_there.dtype, device=space.device)
        is_first = xp.concat([is_first, self.values[:, 1:] != self.values[:, :-1]], axis=-1)
        self.dense = xp.cumulative_sum(space.cast(is_first, _INDEX), axis=-1)
        self.ordinal = xp.cumulative_sum(space.cast(self.is_there, _INDEX), axis=-1)

    def _run_end(self, side: str) -> AnyArray:
        runs = self.space.xp.reshape(self.dense + self.starts, (-1,))
        return self.space.xp.reshape(
            self.space.xp.searchsorted(runs, runs, side=side), self.dense.shape
        )

    def least(self) -> AnyArray:
        before = self.ordinal - self.space.cast(self.is_there, _INDEX)
        return self.space.gather(before, self._run_end("left")) + 1

    def greatest(self) -> AnyArray:
        return self.space.gather(self.ordinal, self._run_end("right") - 1)


def _has_values(space: Space, table: Table) -> bool:
    return 0 not in table.shape and (space.xp is not np or bool(table.has_result.any()))


@np.errstate(all="ignore")
def compute(space: Executor, plan: Plan, over: Rank, data: Data) -> AnyArray:
    xp, table, shape = space.xp, Table(space, plan, data), tuple(data.values.shape)
    if not _has_values(space, table):
        return space.from_numpy(np.full(shape, math.nan))
    runs = _Runs(space, table)
    if over.method == "average":
        ranks = space.cast(runs.least() + runs.greatest(), plan.dtype) / 2
    elif over.method in ("min", "max"):
        ranks = space.cast(runs.least() if over.method == "min" else runs.greatest(), plan.dtype)
    else:
        ranks = space.cast(runs.dense if over.method == "dense" else runs.ordinal, plan.dtype)
    if over.is_share and over.method == "dense":
        ranks = ranks / xp.max(xp.where(runs.is_there, ranks, 0), axis=-1, keepdims=True)
    elif over.is_share:
        ranks = ranks / space.cast(table.counts, plan.dtype)
    ranks = xp.where(runs.is_there, ranks, math.nan)
    return table.from_rows(
        space.gather(ranks, runs.starts + xp.argsort(runs.order, axis=-1)), shape
    )


@np.errstate(all="ignore")
def modes(space: Executor, plan: Plan, data: Data) -> Outcome:
    xp, table, filling = space.xp, Table(space, plan, data), fill_value(space, plan.dtype, data)
    result = xp.asarray(xp.broadcast_to(filling, (table.shape[0], 1)), copy=True)
    if _has_values(space, table):
        runs = _Runs(space, table)
        longest = xp.argmax(runs.greatest() - runs.least(), axis=-1, keepdims=True)
        found = space.cast(space.gather(runs.values, runs.starts + longest), plan.dtype)
        result = xp.where(table.has_result, found, filling)
    return table.outcome(plan, xp.reshape(result, table.kept_shape))


def in_windows(space: Space, plan: Plan, own: Data, windows: Data, axis: int) -> AnyArray:
    """Of each value of `own` within its window, which runs along `axis`. `own` has 1 there."""
    xp, is_missing, is_lost = space.xp, missing(space, windows), missing(space, own)
    x, value = (
        space.cast(one, np.dtype(np.uint8)) if space.dtype_of(one).kind == "b" else one
        for one in (windows.values, own.values)
    )

    def count(is_true: AnyArray) -> AnyArray:
        is_true = is_true if is_missing is None else is_true & ~is_missing
        return space.cast(xp.count_nonzero(is_true, axis=axis), np.dtype(np.float64))

    counts = count(x == x)
    ranks = (count(x < value) - count(x > value)) / xp.where(counts > 1, counts - 1, 1)
    is_few = counts < plan.min_count
    is_few = is_few if is_lost is None else is_few | xp.squeeze(is_lost, axis=axis)
    return space.cast(xp.where(is_few, math.nan, ranks), plan.dtype)
