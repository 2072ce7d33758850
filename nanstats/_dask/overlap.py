"""Windows, on blocks that overlap."""

import dask.array as da
from dask.array.overlap import overlap, trim_internal

from nanstats._dask import blocks
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import LazyCall
from nanstats._rules.over import Windows


def build(call: LazyCall, over: Windows) -> Lazy:
    a, leading = call.a, call.plan.quantiles.shape
    reaches = {
        axis: max(before, size - 1 - before)
        for axis, size, before in zip(over.axes, over.sizes, over.before, strict=True)
    }
    a = a.rechunk({axis: -1 for axis, reach in reaches.items() if 2 * reach >= a.shape[axis]})
    depth = {axis: reaches.get(axis, 0) * (n > 1) for axis, n in enumerate(a.numblocks)}
    # Every other mode needs only what is in the blocks at the edges.
    boundary = "periodic" if over.mode == "wrap" else "none"
    arrays = {
        name: overlap(da.broadcast_to(x, a.shape, a.chunks), depth, boundary)
        for name, x in call.split(a).items()
    }
    result = blocks.by_blocks(call.operation, call.arguments, arrays, call.specs, leading=leading)
    return trim_internal(result, {len(leading) + axis: n for axis, n in depth.items()}, boundary)
