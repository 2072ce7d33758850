"""What the reductions share. Slices that chunks cut are joined, or else merged from parts."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from nanstats import _dispatch
from nanstats._dask import blocks
from nanstats._dask.blocks import Axes, Lazy
from nanstats._dispatch.dask_arrays import as_lazy
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Operands, Spec
from nanstats._rules.dtypes import DType, selected_dtype
from nanstats._rules.missing import left_out
from nanstats._rules.request import Outcome
from nanstats._rules.space import AnyArray

_PLANES = ("where", "weights", "mean")


class Reduction(NamedTuple):
    """A validated call. The arrays of `request` are stand-ins."""

    operation: Any
    operands: Operands
    request: Any
    specs: list[Spec]

    @property
    def a(self) -> Lazy:
        return as_lazy(self.operands["a"])

    @property
    def bare_request(self) -> Any:
        """Without its stand-ins, which would be sent to the workers at their full size."""
        names = {"where", "mask", "weights", "center"}.intersection(self.request._fields)
        return self.request._replace(**dict.fromkeys(names))

    def split(self, a: Lazy) -> tuple[dict[str, Lazy], Operands]:
        """The operands that are cut into blocks, in the chunks of `a`; and the others."""
        arrays, fixed = blocks.split(self.operands, _PLANES)
        if "weights" in arrays and np.shape(arrays["weights"]) != a.shape:
            axes, weights = self.request.axes, as_lazy(arrays["weights"])
            shape = tuple(n if i in axes else 1 for i, n in enumerate(a.shape))
            arrays["weights"] = weights.transpose(np.argsort(axes).tolist()).reshape(shape)
        aligned = {name: blocks.aligned(x, a) for name, x in arrays.items()}
        if "weights" in aligned:
            aligned["weights"] = da.broadcast_to(aligned["weights"], a.shape, a.chunks)
        return {"a": a} | aligned, {name: x for name, x in fixed.items() if name != "a"}

    def result_axes(self, leading: tuple[int, ...]) -> dict[str, Any]:
        is_kept = len(self.specs[0][0]) == len(leading) + self.a.ndim
        return {"leading": leading, "shrunk" if is_kept else "dropped": self.request.axes}

    def fits(self) -> bool:
        """Whether a task may hold a whole slice."""
        a, axes = self.a, self.request.axes
        if not blocks.is_cut(a, axes):
            return True
        if set(axes).isdisjoint(blocks.unsized_axes(a)):
            return bool(blocks.slice_bytes(a, axes) <= blocks.chunk_limit())
        # However long a slice is, it is then no larger than a chunk.
        side_by_side = math.prod(n for axis, n in enumerate(a.chunksize) if axis not in axes)
        return bool(side_by_side >= math.prod(a.numblocks[axis] for axis in axes))


def on_whole_slices(reduction: Reduction, **result_axes: Any) -> Any:
    arrays, _ = reduction.split(blocks.joined(reduction.a, reduction.request.axes))
    return blocks.by_blocks(
        reduction.operation, reduction.operands, arrays, reduction.specs, **result_axes
    )


def opened(
    request: Any, own: Operands, dtype: DType | None = None
) -> tuple[Library, AnyArray, Any]:
    """A block's library and plain values, and the request as it applies to the block.

    Without `dtype`, the values may be of another float than their array declares.
    """
    library = _dispatch.library_of(own["a"])
    values, mask, *_ = library.unwrap(own["a"])
    where = own.get("where", True)
    if where is not True and where is not None:
        shown, hidden, *_ = library.unwrap(where)
        where = library.xp.broadcast_to(shown if hidden is None else shown & ~hidden, values.shape)
    else:
        where = None
    request = request._replace(where=where, mask=mask, reports_empty=False)
    given = selected_dtype(values.dtype)
    if request.nodata is not None and request.nodata.dtype != given:
        request = request._replace(nodata=np.asarray(own["nodata"] + 0, given))
    if dtype is None or selected_dtype(dtype) == given:
        return library, values, request
    if (others := left_out(library, values, request)) is not None:
        request = request._replace(where=~others, nodata=None)
    return library, library.cast(values, selected_dtype(dtype)), request


def with_fixed(function: Callable[[Operands], Any], fixed: Operands, own: Operands) -> Any:
    return function(fixed | own)


def _merge_all(merge: Callable[[list[Any]], Any], nested: Any, **options: Any) -> Any:
    return merge(blocks.flattened(nested))


def merged(label: str, parts: Lazy, axes: Axes, merge: Callable[..., Any], fan_in: int) -> Lazy:
    """One object for each block of kept axes, from a tree of merges. A part must not be a list."""
    return da.reduction(
        parts,
        blocks.identity,
        partial(_merge_all, merge),
        axes,
        keepdims=True,
        dtype=object,
        split_every=fan_in,
        name=f"nanstats-{label}",
        concatenate=False,
        meta=parts._meta,
    )


def _conclude_block(
    operation: Any,
    fixed: Operands,
    chunk_type: AnyArray,
    finish: Callable[[Operands], Outcome],
    own: Operands,
) -> Any:
    """The operation's own last steps, as if the slices had been one value long."""
    outcome = finish(own)
    library = _dispatch.library_of(chunk_type)
    kept = iter(outcome.is_empty.shape)  # type: ignore[union-attr]
    ndim = outcome.is_empty.ndim + len(operation.axis)  # type: ignore[union-attr]
    shape = tuple(1 if axis in operation.axis else next(kept) for axis in range(ndim))
    a = library.empty(shape, chunk_type.dtype)
    operands = fixed | {"a": np.ma.array(a) if np.ma.isMaskedArray(chunk_type) else a}
    if isinstance(outcome.result, (np.ndarray, np.generic)):
        outcome = outcome._replace(result=library.from_numpy(np.asarray(outcome.result)))
    return operation.run(library, operands, outcome)


def concluded(
    reduction: Reduction,
    finish: Callable[[Operands], Outcome],
    found: dict[str, Lazy],
    leading: tuple[int, ...] = (),
) -> Any:
    """The results, from what was `found` of each block of kept axes. `finish` gives `is_empty`."""
    a, axes, specs = reduction.a, reduction.request.axes, reduction.specs
    fixed = reduction.operands | {"a": None, "where": True, "weights": None, "mean": None}
    operation = replace(reduction.operation, axis=axes)
    run = partial(_conclude_block, operation, fixed, blocks.like(a, 1, a.dtype), finish)
    return blocks.with_results("result", run, found, a, specs, **reduction.result_axes(leading))
