"""Medians and quantiles. Long slices take two passes, which `sketch.py` explains."""

import math
from collections.abc import Callable
from functools import partial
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
from nanstats._dask.slices import Reduction
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Operands
from nanstats._generic import arithmetic
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.methods import METHODS, Method
from nanstats._rules.missing import filler, left_out
from nanstats._rules.request import Outcome, Request, Summary
from nanstats._rules.space import HOST, AnyArray, Array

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


def _sketch_block(bare: Request, declared: DType, most_keys: int, own: Operands) -> Array:
    library, values, request = slices.opened(bare, own, declared)
    xp, axes, dtype = library.xp, request.axes, dtypes.selected_dtype(values.dtype)
    counting = Summary(
        axes, request.where, request.mask, request.nodata, False, np.dtype(np.intp), "count"
    )
    counts = library.to_numpy(library.compute(lambda b: b.summarise(library, values, counting))[0])
    q = np.linspace(0, 1, max(2, min(most_keys, int(counts.max(initial=0)))))
    asked = request._replace(
        q=q, method=METHODS["lower"], is_median=False, dtype=dtype, stored_as=dtype, skips_nan=True
    )
    samples = library.to_numpy(library.compute(lambda b: b.quantiles(library, values, asked))[0])
    is_poisoned = np.zeros(counts.shape, bool)
    if not request.skips_nan and dtypes.has_nan(dtype):
        is_nan, others = values != values, left_out(library, values, request)
        is_nan = is_nan if others is None else is_nan & ~others
        is_poisoned = library.to_numpy(xp.asarray(xp.any(is_nan, axis=axes)))
    sketches = np.empty(counts.shape, object)
    for at in np.ndindex(counts.shape):
        used = slice(None if counts[at] else 0)
        ranks = _ranks(asked.method, int(counts[at]), q)[0][used]
        sketches[at] = Sketch.of(samples[used, *at].copy(), ranks, bool(is_poisoned[at]))
    return sketches


class _Aim(NamedTuple):
    """What the first pass has found of a slice."""

    total: int
    is_poisoned: bool
    brackets: Brackets | None
    """None if the slice has no result."""


def _aim_block(request: Request, own: Operands) -> Array:
    def aim(sketch: Sketch) -> _Aim:
        brackets = None
        if sketch.total and not sketch.is_poisoned:
            brackets = sketch.brackets(*_ranks(request.method, sketch.total, request.q)[:2])
        return _Aim(sketch.total, sketch.is_poisoned, brackets)

    return _each(aim, own["sketches"])


def _tally(library: Library, values: AnyArray, request: Request, brackets: Brackets) -> Tally:
    """Of the part of one slice that is in a block."""
    xp, dtype, passed = library.xp, dtypes.selected_dtype(values.dtype), 0
    least, most = library.from_numpy(values_of(brackets.edges[[0, -1]], dtype))
    others = left_out(library, values, request)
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
def _tally_block(bare: Request, declared: DType, own: Operands) -> Array:
    library, values, request = slices.opened(bare, own, declared)
    tallies = np.empty(own["aims"].shape, object)
    for at in np.ndindex(tallies.shape):
        if (brackets := own["aims"][at].brackets) is not None:
            kept = iter(at)
            one = (*(slice(None) if i in request.axes else next(kept) for i in range(values.ndim)),)
            where, mask = (x if x is None else x[one] for x in (request.where, request.mask))
            tallies[at] = _tally(
                library, values[one], request._replace(where=where, mask=mask), brackets
            )
    return tallies


def _merged_tally(tallies: list[Tally | None]) -> Tally | None:
    return None if tallies[0] is None else merged_tally(tallies)  # type: ignore[arg-type]


def _between(request: Request, pair: Array, fraction: float) -> Array:
    """As a quantile of two values, so that the kernels' own arithmetic gives the bits."""
    if not request.method.interpolates:
        return pair[0, ...]
    method = request.method if request.is_median else METHODS["linear"]
    q = np.array(0.5 if request.is_median else fraction)
    asked = request._replace(axes=(0,), q=q, method=method, nodata=None, reports_empty=False)
    value: Array = NUMPY.compute(lambda backend: backend.quantiles(HOST, pair, asked)).result
    return value


def finish(request: Request, dtype: DType, own: Operands) -> Outcome:
    aims, tallies = own["aims"], own["tallies"]
    result = np.full((request.q.size, *aims.shape), filler(HOST, request))
    is_empty = np.zeros(aims.shape, bool)
    for at in np.ndindex(aims.shape):
        total, is_poisoned, brackets = aims[at]
        is_empty[at] = not (total or is_poisoned)
        if brackets is not None:
            low, high, fraction = _ranks(request.method, total, request.q)
            pairs = values_of(brackets.select(tallies[at], np.stack([low, high], 1)), dtype)
            result[:, *at] = list(map(partial(_between, request), pairs, fraction))
    return Outcome(result.reshape(request.q.shape + aims.shape), bool(is_empty.any()), is_empty)


def _sketch_sizes(a: Lazy, request: Request, itemsize: int) -> tuple[int, int] | None:
    """Keys in the sketch of a block and in a merged one. None if a task could not hold them."""
    axes, budget = request.axes, max(blocks.chunk_limit(), _LEAST_BUDGET)
    side_by_side = math.prod(n for i, n in enumerate(a.chunksize) if i not in axes)
    length, parts = (math.prod(sizes[axis] for axis in axes) for sizes in (a.shape, a.numblocks))
    is_unsized = math.isnan(length)
    if is_unsized:  # Only time and memory depend on this guess.
        length = parts * budget / (itemsize * side_by_side)
    # A bracket holds less than twice the slack. Blocks and merges each add half of that.
    kept = min(budget / (3 * itemsize * side_by_side), length / 8)
    for_block = math.ceil(4 * request.q.size * length / kept) + 1
    for_merge = for_block * (1 + math.ceil(math.log(parts, _FAN_IN)))
    if is_unsized:
        most = max(2, budget // (side_by_side * min(parts, _FAN_IN) * _BYTES_PER_MERGED_KEY))
        return min(for_block, most), min(for_merge, most)
    merged_keys = min(length, min(parts, _FAN_IN) * for_merge)
    fits = side_by_side * merged_keys * _BYTES_PER_MERGED_KEY <= budget
    return (for_block, for_merge) if fits else None


def with_few_slices(a: Lazy, request: Request, itemsize: int) -> Lazy:
    """Chunks split until the state of their slices fits in a task."""
    if not set(blocks.unsized_axes(a)) <= set(request.axes):
        raise blocks.unsized("an order statistic of long slices")
    while _sketch_sizes(a, request, itemsize) is None:
        size, axis = max((1 if i in request.axes else n, i) for i, n in enumerate(a.chunksize))
        if size == 1:
            raise ValueError(
                f"{request.q.size} exact quantiles of so long a slice need more memory than dask's "
                "array.chunk-size allows: raise that, or ask for fewer at a time"
            )
        halves = (half for n in a.chunks[axis] for half in (n // 2, n - n // 2) if half)
        a = a.rechunk({axis: tuple(halves)})
    return a


def two_passes(
    first: dict[str, Lazy],
    second: dict[str, Lazy],
    fixed: Operands,
    request: Request,
    passes: Passes,
) -> dict[str, Lazy]:
    """What `finish` needs, from the operands of each pass. They must be `with_few_slices`."""
    a, axes = first["a"], request.axes
    for_block, for_merge = _sketch_sizes(a, request, a.itemsize)  # type: ignore[misc]
    sketch = partial(slices.with_fixed, partial(_sketch_block, request, a.dtype, for_block), fixed)
    parts = blocks.over_blocks("sketch", sketch, first, shrunk=axes)
    merge = partial(_merge_each, partial(merged_sketch, most_keys=for_merge))
    sketches = slices.merged("sketch", parts, axes, merge, _FAN_IN)
    aims = blocks.over_blocks("aim", partial(_aim_block, request), {"sketches": sketches})

    passes.done.append(aims)
    again = {name: passes.read(x) for name, x in second.items()} | {"aims": aims}
    tally = partial(slices.with_fixed, partial(_tally_block, request, a.dtype), fixed)
    parts = blocks.over_blocks("tally", tally, again, shrunk=axes)
    tallies = slices.merged("tally", parts, axes, partial(_merge_each, _merged_tally), _FAN_IN)
    return {"aims": aims, "tallies": tallies}


def is_long(reduction: Reduction) -> bool:
    a, axes = reduction.a, reduction.request.axes
    is_lone = blocks.slice_bytes(a, axes) == a.nbytes > _SHORTEST_LONE_SLICE
    return bool(a.size) and (not reduction.fits() or (is_lone and blocks.is_cut(a, axes)))


def quantiles(reduction: Reduction) -> Lazy:
    a, request = reduction.a, reduction.bare_request
    has_keys = dtypes.has_keys(a.dtype) and request.q.dtype == float
    is_weighted = reduction.operands["weights"] is not None
    if is_long(reduction) and has_keys and not is_weighted and request.q.size:
        arrays, fixed = reduction.split(with_few_slices(a, request, a.itemsize))
        passes = Passes(arrays)
        found = two_passes(passes.first, passes.checked, fixed, request, passes)
        last = partial(finish, request, dtypes.selected_dtype(a.dtype))
        return slices.concluded(reduction, last, found, request.q.shape)
    if not reduction.fits():
        what = "with weights" if is_weighted else f"of dtype {a.dtype}"
        raise blocks.too_large(f"a slice {what}", a, request.axes)
    return slices.on_whole_slices(reduction, **reduction.result_axes(request.q.shape))
