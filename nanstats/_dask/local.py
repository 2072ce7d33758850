"""Quantiles of windows, on blocks that overlap; and of groups, on whole series."""

import dask.array as da
from dask.array.overlap import overlap, trim_internal

from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import Reduction
from nanstats._rules.request import Windows


def windows(reduction: Reduction, placing: Windows) -> Lazy:
    a, leading = reduction.a, reduction.request.q.shape
    reaches = {
        axis: max(before, size - 1 - before)
        for axis, size, before in zip(reduction.request.axes, *placing[:2], strict=True)
    }
    a = a.rechunk({axis: -1 for axis, reach in reaches.items() if 2 * reach >= a.shape[axis]})
    depth = {axis: reaches.get(axis, 0) * (n > 1) for axis, n in enumerate(a.numblocks)}
    # Every other mode needs only what is in the blocks at the edges.
    boundary = "periodic" if placing.mode == "wrap" else "none"
    arrays = {
        name: overlap(da.broadcast_to(x, a.shape, a.chunks), depth, boundary)
        for name, x in reduction.split(a)[0].items()
    }
    result = blocks.by_blocks(
        reduction.operation, reduction.operands, arrays, reduction.specs, leading=leading
    )
    return trim_internal(result, {len(leading) + axis: n for axis, n in depth.items()}, boundary)


def groups(reduction: Reduction, count: int) -> Lazy:
    axes = reduction.request.axes
    if not reduction.fits():
        raise blocks.too_large("the axis of the labels", reduction.a, axes)
    return slices.on_whole_slices(
        reduction, leading=reduction.request.q.shape, shrunk=axes, shrunk_to=count
    )
