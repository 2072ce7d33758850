"""The median absolute deviation and sigma clipping. Long slices take passes for each median."""

from functools import partial
from typing import Any

import array_api_compat.dask.array as xp
import numpy as np

from nanstats import _generic
from nanstats._dask import blocks, order, slices, summary
from nanstats._dask.blocks import Lazy
from nanstats._dask.passes import Passes
from nanstats._dask.slices import Reduction
from nanstats._dispatch.operation import Operands
from nanstats._rules import dtypes
from nanstats._rules.missing import left_out
from nanstats._rules.request import Outcome, Request, RobustRequest, Summary, median_request
from nanstats._rules.space import AnyArray, Space

# Each is part of the graph, and reads the array, whether it is needed or not.
_MOST_ROUNDS = 10


def _result_of(finish: Any, chunk_type: AnyArray, own: Operands) -> AnyArray:
    return np.asarray(finish(own).result, like=chunk_type)


class _InPasses(Space):
    """The space and the backend for `_generic.robust`. Each statistic follows those before it."""

    is_lazy = True

    def __init__(self, passes: Passes) -> None:
        super().__init__(xp, "cpu")
        self.passes = passes

    def _outcome(self, x: Lazy, request: Any, finish: Any, found: dict[str, Lazy]) -> Outcome:
        meta = blocks.like(x, x.ndim - len(request.axes), request.dtype)
        run = partial(_result_of, finish, meta)
        result = blocks.over_blocks("found", run, found, dropped=request.axes, meta=meta)
        self.passes.done.append(result)
        return Outcome(result, False, None)

    def quantiles(self, space: Space, x: Lazy, request: Request) -> Outcome:
        found = order.two_passes({"a": self.passes.read(x)}, {"a": x}, {}, request, self.passes)
        return self._outcome(x, request, partial(order.finish, request, x.dtype), found)

    def summarise(self, space: Space, x: Lazy, request: Summary) -> Outcome:
        found = summary.one_pass({"a": self.passes.read(x)}, {}, request)
        return self._outcome(x, request, partial(summary.finish, request, x.dtype), found)


def _with_nan(bare: RobustRequest, dtype: dtypes.DType, own: Operands) -> AnyArray:
    library, values, request = slices.opened(bare, own)
    x, others = library.cast(values, dtype), left_out(library, values, request)
    return x if others is None else library.xp.where(others, np.nan, x)


def _finish(request: RobustRequest, own: Operands) -> Outcome:
    counts, *rows = (x.squeeze(request.axes) for x in own.values())
    return Outcome(np.stack(rows), bool((counts == 0).any()), counts == 0)


def _blank_block(bare: RobustRequest, declared: dtypes.DType, own: Operands) -> AnyArray:
    library, values, request = slices.opened(bare, own, declared)
    bounds = own["least"], own["most"]
    result = library.compute(lambda backend: backend.blank(library, values, request, *bounds))
    return library.rewrap(
        library.unwrap(own["a"]), result, None if request.mask is None else result != result
    )


def robust(reduction: Reduction) -> Any:
    request, axes = reduction.bare_request, reduction.request.axes
    if reduction.fits() or not reduction.a.size:
        result_axes = {} if request.kind == "range" else reduction.result_axes(())
        return slices.on_whole_slices(reduction, **result_axes)
    if request.most_rounds > _MOST_ROUNDS:
        raise blocks.too_large(f"for over {_MOST_ROUNDS} rounds, a slice", reduction.a, axes)
    if not dtypes.has_keys(reduction.a.dtype):
        raise blocks.too_large(f"a slice of dtype {reduction.a.dtype}", reduction.a, axes)

    # dask cannot broadcast along an axis that has empty chunks.
    a = reduction.a.rechunk(tuple(tuple(filter(None, sizes)) for sizes in reduction.a.chunks))
    wide = np.dtype(np.float64)
    a = order.with_few_slices(a, median_request(request, wide), wide.itemsize)
    arrays, fixed = reduction.split(a)
    dtype = np.promote_types(request.dtype, np.float32)
    plain = (
        np.ma.getdata(meta) if np.ma.isMaskedArray(meta := blocks.like(a, a.ndim, dtype)) else meta
    )
    run = partial(slices.with_fixed, partial(_with_nan, request, dtype), fixed)
    passes = Passes(arrays)
    x = blocks.over_blocks("values", run, passes.checked, meta=plain)
    space, plain_request = _InPasses(passes), request._replace(nodata=None, reports_empty=False)
    rows = _generic.robust(space, x, plain_request, lambda ask: ask(space)).result  # type: ignore[arg-type]
    with_axes = tuple(None if axis in axes else slice(None) for axis in range(a.ndim))
    if request.kind == "range":
        bounds = {"least": rows[0][with_axes], "most": rows[1][with_axes]}
        passes.done += bounds.values()
        again = {name: passes.read(x) for name, x in passes.checked.items()} | bounds
        run = partial(slices.with_fixed, partial(_blank_block, request, a.dtype), fixed)
        return blocks.over_blocks("clip", run, again, meta=blocks.like(a, a.ndim, request.dtype))
    counting = Summary(axes, None, None, None, False, np.dtype(np.intp), "count")
    counted = x if request.kind == "deviation" else xp.where(xp.isfinite(x), x, np.nan)
    # Along with the first pass.
    counts = _InPasses(Passes({})).summarise(space, counted, counting).result
    found = {str(i): row[with_axes] for i, row in enumerate([counts, *rows])}
    return slices.concluded(reduction, partial(_finish, request), found)
