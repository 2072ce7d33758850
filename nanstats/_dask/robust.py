"""The median absolute deviation and sigma clipping. Long slices take passes for each median."""

from functools import partial
from typing import Any

import array_api_compat.dask.array as xp
import numpy as np

from nanstats import _generic
from nanstats._dask import blocks, merge, selection, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.passes import Passes
from nanstats._dask.slices import LazyCall, Reader
from nanstats._dispatch.operation import Arguments
from nanstats._generic.arithmetic import difference
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.missing import with_nan
from nanstats._rules.plan import LOWER_MEDIAN, Data, Outcome, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import CLIPPED_RANGE, COUNT, MAD, QUANTILE, Measure

# Each is part of the graph, and reads the array, whether it is needed or not.
_MAX_ROUNDS = 10


def _result_of(finish: Any, chunk_type: AnyArray, own: Arguments) -> AnyArray:
    return np.asarray(finish(own).result, like=chunk_type)


class _InPasses(Executor):
    """For `_generic.robust`. Each statistic follows those before it."""

    is_lazy = True

    def __init__(self, passes: Passes) -> None:
        super().__init__(xp, "cpu")
        self.passes = passes

    def found(self, plan: Plan, arrays: dict[str, Lazy], read: Reader) -> Lazy:
        x, again = arrays["a"], {name: self.passes.read(one) for name, one in arrays.items()}
        if plan.statistic is QUANTILE:
            finish, found = (
                selection.finish,
                selection.two_passes(again, arrays, read, plan, self.passes),
            )
        else:
            finish, found = merge.finish, merge.one_pass(plan, again, read)
        meta = blocks.plain_like(x, x.ndim - len(plan.over.axes), plan.dtype)
        run = partial(_result_of, partial(finish, plan, Data(np.empty(0, x.dtype))), meta)
        result = blocks.over_blocks("found", run, found, dropped=plan.over.axes, meta=meta)
        self.passes.done.append(result)
        return result

    def compute(self, plan: Plan, data: Data) -> Outcome:
        return Outcome(self.found(plan, {"a": data.values}, slices.read_plain))


def _as_floats(read: Reader, dtype: dtypes.DType, own: Arguments) -> AnyArray:
    library, data = read(own)
    if "origin" in own:
        return with_nan(library, data, difference(library, data.values, own["origin"], dtype))
    return with_nan(library, data, library.cast(data.values, dtype))


def _finish(plan: Plan, own: Arguments) -> Outcome:
    counts, *rows = (x.squeeze(plan.over.axes) for x in own.values())
    result = np.stack(rows).reshape(plan.leading_shape + counts.shape)
    is_empty = counts < plan.min_count
    return Outcome(result, bool(is_empty.any()), is_empty)


@np.errstate(invalid="ignore")
def _clip_block(
    read: Reader, counted_as: dtypes.DType, dtype: dtypes.DType, own: Arguments
) -> AnyArray:
    library, data = read(own)
    x = _as_floats(read, counted_as, own)
    is_kept = (x >= own["least"]) & (x <= own["most"])
    result = library.xp.where(is_kept, library.cast(data.values, dtype), np.nan)
    return library.rewrap(library.unwrap(own["a"]), result, None if data.mask is None else ~is_kept)


def build(call: LazyCall) -> Any:
    plan, axes = call.plan._replace(reports_empty=False), call.axes
    if call.fits() or not call.a.size:
        return slices.on_whole_slices(call)
    if plan.clipping.maxiters > _MAX_ROUNDS:
        raise blocks.too_large(f"for over {_MAX_ROUNDS} rounds, a slice", call.a, axes)
    if not dtypes.has_keys(call.a.dtype):
        raise blocks.too_large(f"a slice of dtype {call.a.dtype}", call.a, axes)

    # dask cannot broadcast along an axis that has empty chunks.
    a = call.a.rechunk(tuple(tuple(filter(None, sizes)) for sizes in call.a.chunks))
    a = selection.with_few_slices(a, plan, np.dtype(np.float64).itemsize)
    arrays, dtype = call.split(a), np.promote_types(plan.dtype, np.float32)
    passes, read = Passes(arrays), call.reader(arrays)
    space, counted_from = _InPasses(passes), {}
    with_axes = tuple(None if axis in axes else slice(None) for axis in range(a.ndim))
    if dtypes.is_wide_integer(a.dtype):  # Doubles may not tell the values apart.
        of_origin = Plan(
            QUANTILE, plan.over, dtypes.selected_dtype(a.dtype), quantiles=LOWER_MEDIAN
        )
        counted_from["origin"] = space.found(of_origin, passes.checked, read)[with_axes]
        passes.done.append(counted_from["origin"])
    run, meta = partial(_as_floats, read, dtype), blocks.plain_like(a, a.ndim, dtype)
    x = blocks.over_blocks("values", run, passes.checked | counted_from, meta=meta)
    if plan.statistic.keeps_shape:
        ends = _generic.compute(space, plan._replace(statistic=CLIPPED_RANGE), Data(x)).result
        bounds = {"least": ends[0][with_axes], "most": ends[1][with_axes]}
        passes.done += bounds.values()
        again = {name: passes.read(x) for name, x in passes.checked.items()} | bounds | counted_from
        run, meta = (
            partial(_clip_block, read, dtype, plan.dtype),
            blocks.like(a, a.ndim, plan.dtype),
        )
        return blocks.over_blocks("clip", run, again, meta=meta)
    result = _generic.compute(space, plan, Data(x)).result
    rows = [row[with_axes] for row in ([result] if plan.statistic is MAD else result)]
    for i, measure in enumerate(plan.statistic.measures):
        if counted_from and measure is Measure.LEVEL:
            rows[i] = rows[i] + counted_from["origin"]
    counts_infinities = plan.statistic is MAD or plan.asked_count is not None
    counted = x if counts_infinities else xp.where(xp.isfinite(x), x, np.nan)
    # Along with the first pass over `x`.
    counting = _InPasses(passes if counted_from else Passes({}))
    counts = counting.compute(Plan(COUNT, plan.over, np.dtype(np.intp)), Data(counted)).result
    found = {str(i): row for i, row in enumerate([counts[with_axes], *rows])}
    return slices.concluded(call, partial(_finish, plan), found)
