"""Windows, on blocks that overlap."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.array.overlap import overlap, trim_internal

from nanstats import _dispatch
from nanstats._dask import blocks
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import LazyCall
from nanstats._dispatch.operation import Arguments, Operation
from nanstats._rules.over import AnyWindows, Period, Windows
from nanstats._rules.periods import bounds
from nanstats._rules.plan import Plan
from nanstats._rules.rounding import rounded

_SAMPLED = 2**14


def _reaches(call: LazyCall, over: AnyWindows) -> dict[int, int]:
    """How far windows reach beyond their own position, by axis."""
    if isinstance(over, Windows):
        each = zip(over.axes, over.sizes, over.before, strict=True)
        return {axis: max(before, size - 1 - before) for axis, size, before in each}
    # The blocks are cut anew to be longer than the overlap, so any position may begin one.
    times = call.arguments["times"]
    firsts = np.arange(0, len(times), step := len(times) // _SAMPLED + 1)
    lasts = np.minimum(firsts + step, len(times)) - 1
    back = lasts - bounds(over, times, firsts, len(times))[0]
    ahead = bounds(over, times, lasts, len(times))[1] - 1 - firsts
    return {over.axes[0]: int(max(back.max(initial=0), ahead.max(initial=0)))}


def _with_flat_times(operation: Operation, fixed: Arguments, own: Arguments) -> Any:
    times = {"times": own["times"].ravel()} if "times" in own else {}
    return blocks.call_on(operation, fixed, own | times)


def _by_overlaps(call: LazyCall, over: AnyWindows) -> Lazy:
    a, leading, reaches = call.a, call.plan.quantiles.shape, _reaches(call, over)
    a = a.rechunk({axis: -1 for axis, reach in reaches.items() if 2 * reach >= a.shape[axis]})
    depth = {axis: reaches.get(axis, 0) * (n > 1) for axis, n in enumerate(a.numblocks)}
    # Every other mode needs only what is in the blocks at the edges.
    boundary = "periodic" if isinstance(over, Windows) and over.mode == "wrap" else "none"
    arrays = {
        name: overlap(da.broadcast_to(x, a.shape, a.chunks), depth, boundary)
        for name, x in call.split(a).items()
    }
    if isinstance(over, Period):
        (axis,), times = over.axes, blocks.aligned(call.along_axes(call.arguments["times"]), a)
        arrays["times"] = overlap(times, {axis: depth[axis]}, boundary)
    fixed = {name: x for name, x in call.arguments.items() if name not in arrays}
    run, model = (
        partial(_with_flat_times, call.operation, fixed),
        blocks.model(call.operation, arrays),
    )
    result = blocks.with_results(
        call.operation.name, run, arrays, model, call.specs, leading=leading
    )
    return trim_internal(result, {len(leading) + axis: n for axis, n in depth.items()}, boundary)


def _rounded(plan: Plan, own: Arguments) -> Any:
    library = _dispatch.library_of(own["result"])
    source = library.unwrap(own["result"])
    return library.rewrap(source, rounded(library, plan, source.values, source.mask), source.mask)


def build(call: LazyCall, over: AnyWindows) -> Lazy:
    plan = call.plan
    if plan.rounded_to is None or plan.rounded_to.kind not in "iu":
        return _by_overlaps(call, over)
    # The windows in an overlap are cut short, so their results may not fit. They go first.
    specs = [(shape, plan.dtype) for shape, _ in call.specs]
    exact = call._replace(arguments=call.arguments | {"dtype": plan.dtype}, specs=specs)
    result = _by_overlaps(exact, over)
    run = partial(_rounded, plan)
    return blocks.with_results("rounded", run, {"result": result}, result, call.specs)
