"""Covariance and correlation matrices: the moments of each block, merged in a tree."""

from functools import partial, reduce
from typing import Any

import dask.array as da
import numpy as np

from nanstats import _dispatch
from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import LazyCall
from nanstats._dispatch.operation import Arguments
from nanstats._generic import pairs
from nanstats._rules import dtypes
from nanstats._rules.plan import Outcome

_FAN_IN = 4


def _moments_of_block(call: LazyCall, own: Arguments) -> Any:
    library = _dispatch.library_of(own["a"])
    data = call.operation.prepare(library, call.arguments | own).data
    return pairs.moments_of(library, call.plan, data)


def _merged(parts: list[pairs.Moments]) -> pairs.Moments:
    return reduce(partial(pairs.merged, _dispatch.library_of(parts[0].counts)), parts)


def _finished(call: LazyCall, chunk_type: Any, own: Arguments) -> Any:
    library = _dispatch.library_of(own["moments"].counts)
    result = pairs.finished(library, call.plan, own["moments"])
    arguments = call.arguments | {"a": np.zeros_like(chunk_type, shape=(*result.shape[:-1], 1))}
    prepared = call.operation.prepare(library, arguments)
    return call.operation.wrap(library, arguments, prepared, Outcome(result))


def build(call: LazyCall) -> Lazy:
    last = call.a.ndim - 1
    moved = {name: da.moveaxis(x, call.axes[0], last) for name, x in call.split(call.a).items()}
    call = call._replace(arguments=call.arguments | moved | {"axis": last})
    a = blocks.joined(moved["a"], (last - 1,))
    if (
        dtypes.is_wide_integer(a.dtype)
        and blocks.slice_bytes(a, (last - 1, last)) <= blocks.chunk_limit()
    ):
        a = blocks.joined(
            a, (last - 1, last)
        )  # Only whole series can be counted from their middle.
    arrays, square = call.split(a), {"shrunk": (last,), "shrunk_to": a.shape[-2]}
    if not blocks.is_cut(a, (last,)):
        return blocks.by_blocks(call.operation, call.arguments, arrays, call.specs, **square)
    bare = call._replace(arguments=call.arguments | dict.fromkeys(arrays))
    parts = blocks.over_blocks("moments", partial(_moments_of_block, bare), arrays, shrunk=(last,))
    found = {"moments": slices.merged("moments", parts, (last,), _merged, _FAN_IN)}
    run = partial(_finished, bare, blocks.like(a, 1, a.dtype))
    return blocks.with_results("result", run, found, a, call.specs, **square)
