"""Quantiles by label. Groups of about one size are gathered into a table, and reduced together."""

import math
from collections.abc import Iterator

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.missing import filler
from nanstats._rules.request import Compute, Groups, Request
from nanstats._rules.space import AnyArray, Array, Space

_CLASSES_PER_DOUBLING = 4
_MOST_GATHERED = 2**22


def _batches(sizes: Array, most_positions: int) -> Iterator[Array]:
    """Of the groups that are not empty."""
    by_size = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
    classes = np.ceil(_CLASSES_PER_DOUBLING * np.log2(sizes[by_size]))
    for alike in np.split(by_size, np.flatnonzero(np.diff(classes)) + 1) if by_size.size else ():
        at_once = max(1, most_positions // int(sizes[alike[-1]]))
        yield from np.split(alike, range(at_once, alike.size, at_once))


def groups(
    space: Space, values: AnyArray, request: Request, grouping: Groups, compute: Compute
) -> AnyArray:
    xp, (axis,), (labels, count) = space.xp, request.axes, grouping
    head, tail = tuple(values.shape[:axis]), tuple(values.shape[axis + 1 :])
    # One copy serves throughout, since another thread may change the labels. NumPy sorts narrow
    # integers much faster.
    labels = labels.clip(-1, count - 1).astype(np.min_scalar_type(-count - 1))
    sizes = np.bincount(labels + 1, minlength=count + 1)
    starts, sizes = np.cumsum(sizes)[:-1], sizes[1:]
    order = np.argsort(labels, kind="stable")

    def reduced(batch: Array) -> AnyArray:
        offsets = np.arange(sizes[batch[-1]])
        is_own = offsets < sizes[batch, None]
        positions = order[starts[batch, None] + offsets * is_own].ravel()
        x, where, mask = (
            p
            if p is None
            else xp.reshape(space.take(p, positions, axis), head + is_own.shape + tail)
            for p in (values, request.where, request.mask)
        )
        if not is_own.all() and space.assigns_by_index and dtypes.kind(space.dtype_of(x)) == "f":
            spare = map(space.from_numpy, np.nonzero(~is_own))
            x[*(slice(None),) * axis, *spare] = math.nan  # type: ignore[index]
        elif not is_own.all():
            own = space.from_numpy(is_own.reshape(is_own.shape + (1,) * len(tail)))
            where = xp.broadcast_to(own, x.shape) if where is None else where & own  # type: ignore[union-attr]
        asked = request._replace(axes=(axis + 1,), where=where, mask=mask)
        return compute(lambda backend: backend.quantiles(space, x, asked)).result

    most = (space.viewed_at_once or _MOST_GATHERED) // max(1, math.prod(head + tail))
    batches, leading = list(_batches(sizes, most)), request.q.shape + head
    if space.assigns_by_index:
        result = space.empty((*leading, count, *tail), request.dtype)
        before = (slice(None),) * len(leading)
        result[*before, space.from_numpy(np.flatnonzero(sizes == 0))] = filler(space, request)
        for batch in batches:
            result[*before, space.from_numpy(batch)] = reduced(batch)
        return result
    blank = xp.broadcast_to(filler(space, request), (*leading, 1, *tail))
    places, filled = np.zeros(count, np.intp), np.concatenate([np.empty(0, np.intp), *batches])
    places[filled] = 1 + np.arange(filled.size)
    return space.take(
        xp.concat([blank, *map(reduced, batches)], axis=len(leading)), places, len(leading)
    )
