"""Quantiles of windows, from the best quantiles at hand, a box of results at a time."""

import math
from collections.abc import Iterator

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.missing import filler
from nanstats._rules.request import Compute, Request, Summary, Windows
from nanstats._rules.space import HOST, AnyArray, Array, Space

Box = tuple[range, ...]
_MOST_COPIED = 2**22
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


def _in_box(
    space: Space, values: AnyArray, request: Request, placing: Windows, box: Box, compute: Compute
) -> AnyArray:
    xp, dtype, mode = space.xp, space.dtype_of(values), placing.mode
    wider, crop = list(box), [slice(None)] * len(box)
    for axis, size, before in zip(request.axes, placing.sizes, placing.before, strict=True):
        wider[axis] = range(box[axis].start - before, box[axis].stop - before + size - 1)
        crop[axis] = slice(size - 1, None)
    constant, where = placing.constant, request.where
    if constant is None:
        constant = filler(HOST, request._replace(dtype=dtypes.selected_dtype(dtype)))
        if mode == "constant" and where is None and not dtypes.has_nan(dtype):
            where = xp.broadcast_to(space.from_numpy(np.array(True)), values.shape)
    is_missing = placing.constant is None
    x, where, mask = (
        None if plane is None else _padded(space, plane, tuple(wider), mode, beyond)
        for plane, beyond in [
            (values, constant),
            (where, np.array(not is_missing)),
            (request.mask, np.array(is_missing)),
        ]
    )
    asked = request._replace(where=where, mask=mask)

    is_line = len(request.axes) == 1 and placing.sizes[0] > _LONGEST_VIEWED
    if is_line and xp is np and not placing.is_moving:
        moving = Windows(placing.sizes, (placing.sizes[0] - 1,), placing.least_count)
        return compute(lambda b: b.windows(space, x, asked, moving, compute))[..., *crop]
    for axis, size in zip(request.axes, placing.sizes, strict=True):
        x, where, mask = (
            p if p is None else space.windows(p, size, axis) for p in (x, where, mask)
        )
    axes = tuple(range(len(box), len(box) + len(request.axes)))
    asked = asked._replace(axes=axes, where=where, mask=mask)
    result = compute(lambda backend: backend.quantiles(space, x, asked)).result
    if placing.least_count == 1:
        return result
    counting = Summary(axes, where, mask, request.nodata, False, np.dtype(np.intp), "count")
    counts = compute(lambda backend: backend.summarise(space, x, counting)).result
    return xp.where(counts < placing.least_count, filler(space, request), result)


def windows(
    space: Space, values: AnyArray, request: Request, placing: Windows, compute: Compute
) -> AnyArray:
    shape, dtype = tuple(values.shape), space.dtype_of(values)
    by_axis = dict(zip(request.axes, placing.sizes, strict=True))
    sizes = tuple(by_axis.get(axis, 1) for axis in range(len(shape)))
    is_copied = not (space.viewed_at_once and dtypes.has_keys(dtype) and request.q.dtype == float)
    most = _MOST_COPIED if is_copied else space.viewed_at_once
    result = space.empty(request.q.shape + shape, request.dtype)
    for box in _boxes(tuple(map(range, shape)), sizes, most, is_copied) if 0 not in shape else ():
        part = _in_box(space, values, request, placing, box, compute)
        result = space.put(result, (..., *(slice(s.start, s.stop) for s in box)), part)
    return result
