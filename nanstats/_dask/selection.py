"""Medians and quantiles. Long slices take two passes, which `sketch.py` explains."""

import math
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.passes import Passes
from nanstats._dask.sketch import (
    Brackets,
    Sketch,
    Tally,
    keys_of,
    merged_sketch,
    merged_tally,
    values_of,
)
from nanstats._dask.slices import LazyCall, Reader
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Arguments
from nanstats._generic import arithmetic
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.methods import METHODS, Method
from nanstats._rules.missing import fill_value, left_out
from nanstats._rules.over import Reduce
from nanstats._rules.plan import Data, Outcome, Plan, Quantiles
from nanstats._rules.space import HOST, Array
from nanstats._rules.statistics import COUNT, QUANTILE

_FAN_IN = 16
_LEAST_BUDGET = 2**22
_BYTES_PER_MERGED_KEY = 48
_PIECE = 2**18  # Values that are filtered at once, in the cache.
_SHORTEST_LONE_SLICE = 2**20  # In bytes. Joining a longer one would leave the other workers idle.


def _ranks(method: Method, count: int, q: Array) -> tuple[Array, Array, Array]:
    low, high, fraction = arithmetic.locate(np, method, np.array([count]), q.ravel())
    return *(np.clip(x, 0, count - 1).astype(np.int64) for x in (low, high)), fraction


def _each(function: Callable[..., Any], *columns: Array) -> Array:
    """`function` of each slice's objects, in an array over the kept axes."""
    results = np.empty(columns[0].shape, object)
    for at in np.ndindex(results.shape):
        results[at] = function(*(column[at] for column in columns))
    return results


def _merge_each(merge: Callable[..., Any], parts: list[Array]) -> Array:
    return _each(lambda *objects: merge(list(objects)), *parts)


def _sketch_block(
    plan: Plan, read: Reader, declared: DType, max_keys: int, own: Arguments
) -> Array:
    library, data = read(own)
    data, dtype = slices.in_dtype(library, data, declared), dtypes.selected_dtype(declared)
    xp, values, axes = library.xp, data.values, plan.over.axes
    counts = library.to_numpy(
        library.compute(Plan(COUNT, plan.over, np.dtype(np.intp)), data).result
    )
    q = np.linspace(0, 1, max(2, min(max_keys, int(counts.max(initial=0)))))
    sampling = Plan(QUANTILE, plan.over, dtype, quantiles=Quantiles.of(q, METHODS["lower"]))
    samples = library.to_numpy(library.compute(sampling, data).result)
    is_poisoned = np.zeros(counts.shape, bool)
    if not plan.quantiles.skips_nan and dtypes.has_nan(dtype):
        is_nan, others = values != values, left_out(library, data)
        is_nan = is_nan if others is None else is_nan & ~others
        is_poisoned = library.to_numpy(xp.asarray(xp.any(is_nan, axis=axes)))
    sketches = np.empty(counts.shape, object)
    for at in np.ndindex(counts.shape):
        used = slice(None if counts[at] else 0)
        ranks = _ranks(METHODS["lower"], int(counts[at]), q)[0][used]
        sketches[at] = Sketch.of(samples[used, *at].copy(), ranks, bool(is_poisoned[at]))
    return sketches


class _Aim(NamedTuple):
    """What the first pass has found of a slice."""

    total: int
    is_poisoned: bool
    brackets: Brackets | None
    """None if the slice has no result."""


def _aim_block(quantiles: Quantiles, own: Arguments) -> Array:
    def aim(sketch: Sketch) -> _Aim:
        brackets = None
        if sketch.total and not sketch.is_poisoned:
            brackets = sketch.brackets(*_ranks(quantiles.method, sketch.total, quantiles.q)[:2])
        return _Aim(sketch.total, sketch.is_poisoned, brackets)

    return _each(aim, own["sketches"])


def _tally(library: Library, data: Data, brackets: Brackets) -> Tally:
    """Of the part of one slice that is in a block."""
    values = data.values
    xp, dtype, passed = library.xp, dtypes.selected_dtype(values.dtype), 0
    least, most = library.from_numpy(values_of(brackets.edges[[0, -1]], dtype))
    others = left_out(library, data)
    flat = xp.ravel(values) if others is None else values[~others]
    near = [library.empty((0,), dtype)]
    for start in range(0, flat.shape[0], _PIECE if xp is np else flat.shape[0] or 1):
        piece = flat[start : start + _PIECE] if xp is np else flat
        is_below = piece < least
        passed += int(xp.count_nonzero(is_below))
        near.append(piece[(piece <= most) ^ is_below])
    tally = brackets.tally(xp, keys_of(xp.concatenate(near, dtype=dtype)), library.to_numpy)
    return tally._replace(below=tally.below + passed, up_to=tally.up_to + passed)


@np.errstate(invalid="ignore")
def _tally_block(plan: Plan, read: Reader, declared: DType, own: Arguments) -> Array:
    library, data = read(own)
    data, axes = slices.in_dtype(library, data, declared), plan.over.axes
    tallies = np.empty(own["aims"].shape, object)
    for at in np.ndindex(tallies.shape):
        if (brackets := own["aims"][at].brackets) is not None:
            kept = iter(at)
            one = (*(slice(None) if i in axes else next(kept) for i in range(data.values.ndim)),)
            tallies[at] = _tally(library, data.changed(itemgetter(one)), brackets)
    return tallies


def _merged_tally(tallies: list[Tally | None]) -> Tally | None:
    return None if tallies[0] is None else merged_tally(tallies)  # type: ignore[arg-type]


def _between(plan: Plan, pair: Array, fraction: float) -> Array:
    """As a quantile of two values, so that the kernels' own arithmetic gives the bits."""
    if not plan.quantiles.method.interpolates:
        return pair[0, ...]
    quantiles = Quantiles()
    if not plan.quantiles.is_median:
        quantiles = Quantiles.of(np.array(fraction), METHODS["linear"])
    of_pair = Plan(QUANTILE, Reduce((0,)), plan.dtype, quantiles=quantiles)
    value: Array = NUMPY.compute(of_pair, Data(pair)).result
    return value


def finish(plan: Plan, scalars: Data, own: Arguments) -> Outcome:
    aims, tallies, q = own["aims"], own["tallies"], plan.quantiles.q
    dtype = dtypes.selected_dtype(scalars.values.dtype)
    result = np.full((q.size, *aims.shape), fill_value(HOST, plan.dtype, scalars))
    is_empty = np.zeros(aims.shape, bool)
    for at in np.ndindex(aims.shape):
        total, is_poisoned, brackets = aims[at]
        is_empty[at] = total < plan.min_count and not (is_poisoned and plan.asked_count is None)
        if brackets is not None:
            low, high, fraction = _ranks(plan.quantiles.method, total, q)
            pairs = values_of(brackets.select(tallies[at], np.stack([low, high], 1)), dtype)
            result[:, *at] = list(map(partial(_between, plan), pairs, fraction))
    return Outcome(result.reshape(plan.leading_shape + aims.shape), bool(is_empty.any()), is_empty)


def _sketch_sizes(a: Lazy, plan: Plan, itemsize: int) -> tuple[int, int] | None:
    """Keys in the sketch of a block and in a merged one. None if a task could not hold them."""
    axes, budget = plan.over.axes, max(blocks.chunk_limit(), _LEAST_BUDGET)
    side_by_side = math.prod(n for i, n in enumerate(a.chunksize) if i not in axes)
    length, parts = (math.prod(sizes[axis] for axis in axes) for sizes in (a.shape, a.numblocks))
    is_unsized = math.isnan(length)
    if is_unsized:  # Only time and memory depend on this guess.
        length = parts * budget / (itemsize * side_by_side)
    # A bracket holds less than twice the slack. Blocks and merges each add half of that.
    kept = min(budget / (3 * itemsize * side_by_side), length / 8)
    for_block = math.ceil(4 * len(plan.quantiles.fractions) * length / kept) + 1
    for_merge = for_block * (1 + math.ceil(math.log(parts, _FAN_IN)))
    if is_unsized:
        most = max(2, budget // (side_by_side * min(parts, _FAN_IN) * _BYTES_PER_MERGED_KEY))
        return min(for_block, most), min(for_merge, most)
    merged_keys = min(length, min(parts, _FAN_IN) * for_merge)
    fits = side_by_side * merged_keys * _BYTES_PER_MERGED_KEY <= budget
    return (for_block, for_merge) if fits else None


def with_few_slices(a: Lazy, plan: Plan, itemsize: int) -> Lazy:
    """Chunks split until the state of their slices fits in a task."""
    if not set(blocks.unsized_axes(a)) <= set(plan.over.axes):
        raise blocks.unsized("an order statistic of long slices")
    while _sketch_sizes(a, plan, itemsize) is None:
        size, axis = max((1 if i in plan.over.axes else n, i) for i, n in enumerate(a.chunksize))
        if size == 1:
            raise ValueError(
                f"{len(plan.quantiles.fractions)} exact quantiles of so long a slice need more "
                "memory than dask's array.chunk-size allows: raise that, or ask for fewer at a time"
            )
        halves = (half for n in a.chunks[axis] for half in (n // 2, n - n // 2) if half)
        a = a.rechunk({axis: tuple(halves)})
    return a


def two_passes(
    first: dict[str, Lazy],
    second: dict[str, Lazy],
    read: Reader,
    plan: Plan,
    passes: Passes,
) -> dict[str, Lazy]:
    """What `finish` needs, from the operands of each pass. They must be `with_few_slices`."""
    a, axes = first["a"], plan.over.axes
    for_block, for_merge = _sketch_sizes(a, plan, a.itemsize)  # type: ignore[misc]
    sketch = partial(_sketch_block, plan, read, a.dtype, for_block)
    parts = blocks.over_blocks("sketch", sketch, first, shrunk=axes)
    merge = partial(_merge_each, partial(merged_sketch, max_keys=for_merge))
    sketches = slices.merged("sketch", parts, axes, merge, _FAN_IN)
    aims = blocks.over_blocks("aim", partial(_aim_block, plan.quantiles), {"sketches": sketches})

    passes.done.append(aims)
    again = {name: passes.read(x) for name, x in second.items()} | {"aims": aims}
    tally = partial(_tally_block, plan, read, a.dtype)
    parts = blocks.over_blocks("tally", tally, again, shrunk=axes)
    tallies = slices.merged("tally", parts, axes, partial(_merge_each, _merged_tally), _FAN_IN)
    return {"aims": aims, "tallies": tallies}


def _is_long(call: LazyCall) -> bool:
    a, axes = call.a, call.axes
    is_lone = blocks.slice_bytes(a, axes) == a.nbytes > _SHORTEST_LONE_SLICE
    return bool(a.size) and (not call.fits() or (is_lone and blocks.is_cut(a, axes)))


def build(call: LazyCall) -> Lazy:
    a, plan = call.a, call.plan
    has_keys = dtypes.has_keys(a.dtype) and plan.quantiles.dtype == float
    is_weighted = call.arguments.get("weights") is not None
    if _is_long(call) and has_keys and not is_weighted and plan.quantiles.fractions:
        arrays = call.split(with_few_slices(a, plan, a.itemsize))
        passes = Passes(arrays)
        found = two_passes(passes.first, passes.checked, call.reader(arrays), plan, passes)
        return slices.concluded(call, partial(finish, plan, call.scalars), found)
    if not call.fits():
        what = "with weights" if is_weighted else f"of dtype {a.dtype}"
        raise blocks.too_large(f"a slice {what}", a, call.axes)
    return slices.on_whole_slices(call)
