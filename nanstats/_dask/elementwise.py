"""fmax, fmin, index_fill and determinants."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from nanstats._dask import blocks
from nanstats._dask.blocks import Lazy
from nanstats._dispatch.dask_arrays import as_lazy
from nanstats._dispatch.operation import Arguments, Operation, Spec, stand_ins
from nanstats._rules.space import Array


def pairwise(operation: Operation, arguments: Arguments, specs: list[Spec]) -> Lazy:
    arrays, _ = blocks.split(arguments, ("x1", "x2", "where"))
    arrays = {name: as_lazy(x) for name, x in arrays.items()}
    whole = next(filter(blocks.unsized_axes, arrays.values()), None)
    if whole is None:
        whole = da.broadcast_arrays(*arrays.values(), subok=True)[0]
    elif specs[0][0] != stand_ins({"x": whole}, lambda x: x.dtype)["x"].shape:
        raise blocks.unsized("broadcasting")
    lazy = {name: blocks.aligned(x, whole) for name, x in arrays.items()}
    return blocks.by_blocks(operation, arguments, lazy, specs)


def _fill_block(
    operation: Operation, fixed: Arguments, positions: Array, axis: int, own: Arguments
) -> Any:
    start = own.pop("start").item()
    first, end = np.searchsorted(positions, [start, start + own["x"].shape[axis]])
    return blocks.call_on(operation, fixed | {"index": positions[first:end] - start}, own)


def fill(operation: Operation, arguments: Arguments, positions: Array, axis: int) -> Lazy:
    arrays, fixed = blocks.split(arguments | {"index": None}, ("x", "value"))
    x = arrays["x"] = as_lazy(arguments["x"])
    arrays["start"] = blocks.starts(x, axis)
    run = partial(_fill_block, operation, fixed, np.unique(positions), axis)
    return blocks.over_blocks("index_fill", run, arrays, meta=blocks.like(x, x.ndim, x.dtype))


def determinants(operation: Operation, arguments: Arguments, specs: list[Spec]) -> Any:
    a = arguments["a"]
    axes = (a.ndim - 2, a.ndim - 1)
    if blocks.is_cut(a, axes) and blocks.slice_bytes(a, axes) > blocks.chunk_limit():
        raise blocks.too_large("a matrix", a, axes)
    return blocks.by_blocks(
        operation, arguments, {"a": blocks.joined(a, axes)}, specs, dropped=axes
    )
