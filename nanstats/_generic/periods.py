"""Windows by time. Some at a time are gathered into a table, and reduced together."""

import math
from collections.abc import Iterator

import numpy as np

from nanstats._generic import ranks, windows
from nanstats._generic.table import gathered
from nanstats._rules.backend import Executor
from nanstats._rules.over import AnyWindows, Period, Reduce
from nanstats._rules.periods import bounds
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import COUNT, RANK, Output

_MAX_GATHERED = 2**21


def tables(over: AnyWindows, data: Data) -> Iterator[tuple[Array, Array, Array]]:
    """Some results' own positions; those of their windows, backwards; and which of those count."""
    shape = tuple(data.values.shape)
    length = shape[over.axes[0]]
    starts, ends = bounds(over, data.times, np.arange(length), length)
    at_once = max(1, _MAX_GATHERED * length // (math.prod(shape) * int((ends - starts).max())))
    for own in np.split(np.arange(length), range(at_once, length, at_once)):
        positions = ends[own, None] - 1 - np.arange((ends[own] - starts[own]).max())
        yield own, np.maximum(positions, starts[own, None]), positions >= starts[own, None]


def _of_table(
    space: Executor, plan: Plan, data: Data, own: Array, positions: Array, is_own: Array
) -> AnyArray:
    (axis,), index = plan.over.axes, np.dtype(np.intp)
    each, table = Reduce((axis + 1,)), gathered(space, data, (axis,), positions, is_own)
    if plan.statistic is RANK:
        value = gathered(space, data, (axis,), own[:, None], np.array(True))
        return ranks.in_windows(space, plan, value, table, axis + 1)
    if plan.statistic.output is not Output.POSITION:
        return windows.reduced(space, plan, each, table)
    found, counts = (
        space.compute(Plan(statistic, each, index), table).result
        for statistic in (plan.statistic, COUNT)
    )
    ahead = (positions[:, 0] - own).reshape(-1, *[1] * (data.values.ndim - 1 - axis))
    steps = space.cast(found - space.from_numpy(ahead), plan.dtype)
    return space.xp.where(counts < plan.min_count, math.nan, steps)


@np.errstate(all="ignore")
def compute(space: Executor, plan: Plan, over: Period, data: Data) -> AnyArray:
    shape = tuple(data.values.shape)
    result, after = space.empty(plan.leading_shape + shape, plan.dtype), shape[over.axes[0] + 1 :]
    for own, positions, is_own in tables(over, data) if 0 not in shape else ():
        place = (..., slice(int(own[0]), int(own[-1]) + 1), *[slice(None)] * len(after))
        part = _of_table(space, plan, data._replace(times=None), own, positions, is_own)
        result = space.put(result, place, part)
    return result
