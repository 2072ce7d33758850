"""Statistics by label. Groups of about one size are gathered into a table, and reduced together."""

import math
from collections.abc import Iterator

import numpy as np

from nanstats._generic.table import gathered
from nanstats._rules.backend import Executor
from nanstats._rules.missing import fill_value
from nanstats._rules.over import Group, Reduce
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import PRODUCT, Output

_CLASSES_PER_DOUBLING = 4
_MAX_GATHERED = 2**22


def _batches(sizes: Array, most_positions: int) -> Iterator[Array]:
    """Of the groups that are not empty."""
    by_size = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
    classes = np.ceil(_CLASSES_PER_DOUBLING * np.log2(sizes[by_size]))
    for alike in np.split(by_size, np.flatnonzero(np.diff(classes)) + 1) if by_size.size else ():
        at_once = max(1, most_positions // int(sizes[alike[-1]]))
        yield from np.split(alike, range(at_once, alike.size, at_once))


def compute(space: Executor, plan: Plan, over: Group, data: Data) -> AnyArray:
    xp, axis, count = space.xp, over.axes[0], over.count
    labels, own = np.asarray(data.labels).ravel(), over.result_shape(data.values.shape)
    reduction = plan._replace(over=Reduce((axis + 1,)))
    head, tail = own[:axis], own[axis + 1 :]
    # One copy serves throughout, since another thread may change the labels. NumPy sorts narrow
    # integers much faster.
    labels = labels.clip(-1, count - 1).astype(np.min_scalar_type(-count - 1))
    sizes = np.bincount(labels + 1, minlength=count + 1)
    starts, sizes = np.cumsum(sizes)[:-1], sizes[1:]
    order = np.argsort(labels, kind="stable")

    def reduced(batch: Array) -> AnyArray:
        offsets = np.arange(sizes[batch[-1]])
        is_own = offsets < sizes[batch, None]
        positions = order[starts[batch, None] + offsets * is_own]
        result = space.compute(
            reduction, gathered(space, data, over.axes, positions, is_own)
        ).result
        if plan.statistic.output is not Output.POSITION:
            return result
        rows = space.from_numpy(
            (len(offsets) * np.arange(len(batch))).reshape(-1, *[1] * len(tail))
        )
        found = space.gather(
            space.from_numpy(positions), rows + space.cast(result, np.dtype(np.intp))
        )
        return space.cast(found, plan.dtype)

    most = (space.viewed_at_once or _MAX_GATHERED) // max(1, math.prod(head + tail))
    batches, leading = list(_batches(sizes, most)), plan.leading_shape + head
    of_empty = space.from_numpy(np.array(int(plan.statistic is PRODUCT)).astype(plan.dtype))
    if plan.fills_empty:
        of_empty = fill_value(space, plan.dtype, data)
    if space.assigns_by_index:
        result = space.empty((*leading, count, *tail), plan.dtype)
        before = (slice(None),) * len(leading)
        space.put(result, (*before, space.from_numpy(np.flatnonzero(sizes == 0))), of_empty)
        for batch in batches:
            space.put(result, (*before, space.from_numpy(batch)), reduced(batch))
        return result
    blank = xp.broadcast_to(of_empty, (*leading, 1, *tail))
    places, filled = np.zeros(count, np.intp), np.concatenate([np.empty(0, np.intp), *batches])
    places[filled] = 1 + np.arange(filled.size)
    return space.take(
        xp.concat([blank, *map(reduced, batches)], axis=len(leading)), places, len(leading)
    )
