"""Whether values are missing, and where quantiles lie."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from nanstats import _dispatch
from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import LazyCall, Reader
from nanstats._dispatch.operation import OPERATIONS, Arguments
from nanstats._rules.missing import missing
from nanstats._rules.statistics import ANY_MISSING


def any_or_all(call: LazyCall) -> Lazy:
    a, over = call.a, call.plan.over
    arguments, meta = (
        call.arguments | {"keepdims": True},
        blocks.plain_like(a, a.ndim, np.dtype(bool)),
    )
    arrays = call.split(a)
    fixed = {name: x for name, x in arguments.items() if name not in arrays}
    run = partial(blocks.call_on, call.operation, fixed)
    found = blocks.over_blocks(call.operation.name, run, arrays, shrunk=call.axes, meta=meta)
    merged = found.any if call.plan.statistic is ANY_MISSING else found.all
    return merged(call.axes, keepdims=over.keepdims)  # type: ignore[union-attr]


def _is_target(read: Reader, own: Arguments) -> Any:
    """Missing values stay missing."""
    target = own.pop("target")
    library, data = read(own)
    is_missing, is_target = missing(library, data), data.values == library.unwrap(target).values
    found = library.cast(is_target, np.dtype(np.float16))
    found = found if is_missing is None else library.xp.where(is_missing, np.nan, found)
    return found if data.mask is None else np.ma.array(found, mask=data.mask)


def _run(name: str, given: Arguments) -> Lazy:
    operation = OPERATIONS[name]
    arguments = {key: given.get(key, default) for key, default in operation.defaults.items()}
    return _dispatch.call_eagerly(operation, arguments | {"out": None})


def positions_of_quantiles(call: LazyCall) -> Lazy:
    """A long slice is read twice for its quantiles, and once more for each of them."""
    a, arguments, leading = call.a, call.arguments, call.plan.quantiles.shape
    if call.fits() or 0 in leading:
        return slices.on_whole_slices(call)
    quietly = {"keepdims": True, "min_count": None, "fill_value": np.zeros((), a.dtype)}
    targets, arrays = _run("nanquantile", arguments | quietly), call.split(a)
    run, meta = partial(_is_target, call.reader(arrays)), blocks.like(a, a.ndim, np.dtype("f2"))
    found = []
    for index in np.ndindex(leading):
        own = arrays | {"target": blocks.aligned(targets[index], a)}
        are_targets = blocks.over_blocks("targets", run, own, meta=meta)
        found.append(
            _run("nanargmax", arguments | {"a": are_targets, "where": True, "nodata": None})
        )
    return da.stack(found).reshape(call.specs[0][0])
