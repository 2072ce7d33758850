"""Statistics of windows, from the best reductions at hand, a box of results at a time."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from nanstats._generic import ranks
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.missing import fill_value, missing
from nanstats._rules.over import Move, Reduce, Windows
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import HOST, AnyArray, Array, Space
from nanstats._rules.statistics import COUNT, RANK, Accumulator, Output

Box = tuple[range, ...]
_MAX_COPIED = 2**22
_LONGEST_VIEWED = 32  # Along a single axis, the CPU has a better method for longer windows.


def _boxes(box: Box, sizes: tuple[int, ...], most: int, is_copied: bool) -> Iterator[Box]:
    """Halves the first axes first, so that rows stay long."""
    least = [1 if is_copied else 2 * size for size in sizes]
    axis = next((i for i, span in enumerate(box) if len(span) > least[i]), None)
    held = math.prod(map(len, box)) * math.prod(sizes)
    if not is_copied:  # Only the padded part is held. Some padding is worth fewer calls.
        padded = math.prod(len(span) + size - 1 for span, size in zip(box, sizes, strict=True))
        held = max(math.prod(map(len, box)), padded // 2)
    if axis is None or held <= most:
        yield box
        return
    for half in box[axis][: len(box[axis]) // 2], box[axis][len(box[axis]) // 2 :]:
        yield from _boxes((*box[:axis], half, *box[axis + 1 :]), sizes, most, is_copied)


def _stand_ins(positions: Array, n: int, mode: str) -> Array:
    """The positions inside an axis that stand for those beyond its ends."""
    if mode == "wrap":
        return positions % n
    if mode == "nearest" or n == 1:
        return positions.clip(0, n - 1)
    last = 2 * n - 1 - (mode == "mirror")
    positions = positions % (last + (mode == "reflect"))
    return np.where(2 * positions > last, last - positions, positions)


def _padded(space: Space, x: AnyArray, box: Box, mode: str, constant: Array) -> AnyArray:
    """The part of `x` in a box that may reach beyond it."""
    xp = space.xp
    is_beyond = [span.start < 0 or span.stop > n for span, n in zip(box, x.shape, strict=True)]
    pairs = zip(box, is_beyond, strict=True)
    x = x[tuple(slice(None) if beyond else slice(s.start, s.stop) for s, beyond in pairs)]
    for axis in sorted(np.flatnonzero(is_beyond).tolist(), key=lambda i: len(box[i]) - x.shape[i]):
        span, n = box[axis], x.shape[axis]
        inside = x[(slice(None),) * axis + (slice(max(span.start, 0), min(span.stop, n)), ...)]
        ends = []
        for beyond in np.arange(span.start, 0), np.arange(n, span.stop):
            if mode == "constant":
                shape = (*x.shape[:axis], len(beyond), *x.shape[axis + 1 :])
                ends.append(xp.broadcast_to(space.from_numpy(constant), shape))
            else:
                ends.append(space.take(x, _stand_ins(beyond, n, mode), axis))
        x = xp.concat([ends[0], inside, ends[1]], axis=axis)
    return x


def _by_running_sums(space: Space, plan: Plan, size: int, data: Data) -> AnyArray:
    """The sums, means or counts of the whole windows. Their time does not grow with the window.

    A window is a suffix of one block and a prefix of the next, so nothing is subtracted.
    """
    xp, (axis,) = space.xp, plan.over.axes
    wide = space.holdable(np.dtype(np.float64))

    def sums(x: AnyArray) -> AnyArray:
        x = xp.moveaxis(x, axis, -1)
        *others, n = x.shape
        padding = xp.zeros((*others, size - n % size), dtype=x.dtype, device=space.device)
        blocks = xp.reshape(xp.concat([x, padding], axis=-1), (*others, n // size + 1, size))
        suffixes = xp.flip(xp.cumulative_sum(xp.flip(blocks, axis=-1), axis=-1), axis=-1)
        prefixes = xp.cumulative_sum(blocks, axis=-1, include_initial=True)[..., :size]
        suffixes, prefixes = (xp.reshape(one, (*others, -1)) for one in (suffixes, prefixes))
        return xp.moveaxis(suffixes[..., : n - size + 1] + prefixes[..., size : n + 1], -1, axis)

    is_missing: AnyArray = missing(space, data)
    result = counts = sums(space.cast(~is_missing, wide))
    if plan.statistic.output is not Output.COUNT:
        x = xp.where(is_missing, 0, space.cast(data.values, wide))
        divisor = counts if plan.statistic.output is Output.MEAN else 1
        result = sums(x) / divisor
        if space.dtype_of(data.values).itemsize == wide.itemsize:  # The sums may have overflowed.
            result = xp.where(xp.isfinite(result), result, sums(x * 2.0**-64) / divisor * 2.0**64)
    return space.cast(xp.where(counts < plan.min_count, math.nan, result), plan.dtype)


def _has_running_sums(plan: Plan, dtype: dtypes.DType) -> bool:
    is_sum = plan.accumulator(dtype) in (Accumulator.SUM, Accumulator.INTEGER_SUM)
    is_real = dtypes.kind(dtype) in "biuf" and dtypes.kind(plan.dtype) == "f"
    return isinstance(plan.over, Move) and is_sum and is_real


def _around(space: Space, over: Windows, data: Data, box: Box) -> Data:
    """All that the windows of the box hold."""
    values, dtype, wider = data.values, space.dtype_of(data.values), list(box)
    for axis, size, before in zip(over.axes, over.sizes, over.before, strict=True):
        wider[axis] = range(box[axis].start - before, box[axis].stop - before + size - 1)
    constant, where = data.constant, data.where
    if constant is None:
        constant = fill_value(HOST, dtypes.selected_dtype(dtype), data)
        if over.mode == "constant" and where is None and not dtypes.has_nan(dtype):
            where = space.xp.broadcast_to(space.from_numpy(np.array(True)), values.shape)

    def padded(x: AnyArray | None, beyond: Any) -> Any:
        return x if x is None else _padded(space, x, tuple(wider), over.mode, np.asarray(beyond))

    return data._replace(
        values=padded(values, constant),
        where=padded(where, data.constant is not None),
        mask=padded(data.mask, data.constant is None),
        paired=padded(
            data.paired, data.paired is None or np.zeros((), space.dtype_of(data.paired))
        ),
        constant=None,
    )


def _steps_back(space: Executor, plan: Plan, over: Windows, data: Data) -> AnyArray:
    """From each result to the last of its window's extremes, which is the first in reverse."""
    xp, (axis,), (size,), (before,) = space.xp, over.axes, over.sizes, over.before
    each, index = Reduce((data.values.ndim,)), np.dtype(np.intp)
    backwards = np.arange(data.values.shape[axis])[::-1]
    data = data.changed(lambda x: space.windows(space.take(x, backwards, axis), size, axis))
    found, counts = (
        space.compute(Plan(statistic, each, index), data).result
        for statistic in (plan.statistic, COUNT)
    )
    steps = space.cast(found - (size - 1 - before), plan.dtype)
    return xp.flip(xp.where(counts < plan.min_count, math.nan, steps), axis=axis)


def _in_box(space: Executor, plan: Plan, over: Windows, data: Data, box: Box) -> AnyArray:
    data, size = _around(space, over, data, box), over.sizes[0]
    if _has_running_sums(plan, space.dtype_of(data.values)):
        return _by_running_sums(space, plan, size, data)
    if plan.statistic.output is Output.POSITION:
        return _steps_back(space, plan, over, data)
    if plan.statistic is RANK:
        data, before = (
            data.changed(partial(space.windows, size=size, axis=over.axes[0])),
            over.before[0],
        )
        own = data.changed(lambda x: x[..., before : before + 1])
        return ranks.in_windows(space, plan, own, data, -1)
    is_long_line = len(over.axes) == 1 and size > _LONGEST_VIEWED
    if is_long_line and space.xp is np and not isinstance(over, Move):
        moving = plan._replace(over=Move(over.axes, over.sizes, (size - 1,), over.min_count))
        after = (slice(None),) * (len(box) - 1 - over.axes[0])
        return space.compute(moving, data).result[..., size - 1 :, *after]
    for axis, size in zip(over.axes, over.sizes, strict=True):
        data = data.changed(partial(space.windows, size=size, axis=axis))
    return reduced(space, plan, Reduce(tuple(range(len(box), len(box) + len(over.axes)))), data)


def reduced(space: Executor, plan: Plan, each: Reduce, data: Data) -> AnyArray:
    """Of windows that have become slices."""
    result = space.compute(plan._replace(over=each), data).result
    if plan.min_count == 1 and plan._replace(over=each).fills_empty:
        return result
    counts = space.compute(Plan(COUNT, each, np.dtype(np.intp)), data).result
    return space.xp.where(counts < plan.min_count, fill_value(space, plan.dtype, data), result)


@np.errstate(all="ignore")
def compute(space: Executor, plan: Plan, over: Windows, data: Data) -> AnyArray:
    shape, dtype = tuple(data.values.shape), space.dtype_of(data.values)
    by_axis = dict(zip(over.axes, over.sizes, strict=True))
    sizes = tuple(by_axis.get(axis, 1) for axis in range(len(shape)))
    has_kernel = plan.statistic is not RANK and data.paired is None and dtypes.has_keys(dtype)
    is_viewed = space.viewed_at_once and has_kernel and plan.quantiles.dtype == float
    most = space.viewed_at_once if is_viewed else _MAX_COPIED
    is_copied = not (is_viewed or _has_running_sums(plan, dtype))
    result = space.empty(plan.leading_shape + shape, plan.dtype)
    for box in _boxes(tuple(map(range, shape)), sizes, most, is_copied) if 0 not in shape else ():
        part = _in_box(space, plan, over, data, box)
        result = space.put(result, (..., *(slice(s.start, s.stop) for s in box)), part)
    return result
