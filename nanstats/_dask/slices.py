"""What reductions and groups share. Slices that chunks cut are joined, or merged from parts."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from nanstats import _dispatch
from nanstats._dask import blocks
from nanstats._dask.blocks import Axes, Lazy
from nanstats._dispatch.dask_arrays import as_lazy
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Arguments, Role, Spec
from nanstats._rules.dtypes import DType, selected_dtype
from nanstats._rules.missing import left_out
from nanstats._rules.over import Group, Series
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray

Reader = Callable[[Arguments], tuple[Library, Data]]
"""Gives the library and the data of a block, from the blocks of its operands."""


def _read(operation: Any, fixed: Arguments, own: Arguments) -> tuple[Library, Data]:
    library = _dispatch.library_of(own["a"])
    return library, operation.prepare(library, fixed | own).data


def read_plain(own: Arguments) -> tuple[Library, Data]:
    """The reader of arrays whose only missing values are NaN."""
    return _dispatch.library_of(own["a"]), Data(own["a"])


def in_dtype(library: Library, data: Data, declared: DType) -> Data:
    """A block may be of another float than its array declares, and keys must not differ."""
    if selected_dtype(declared) == selected_dtype(data.values.dtype):
        return data
    if (others := left_out(library, data)) is not None:
        data = data._replace(where=~others, nodata=None)
    return data._replace(values=library.cast(data.values, selected_dtype(declared)))


class LazyCall(NamedTuple):
    """A validated call of a statistic."""

    operation: Any
    arguments: Arguments
    plan: Plan
    scalars: Data
    """Without its arrays, but for empty values that give the dtype."""
    specs: list[Spec]

    @property
    def a(self) -> Lazy:
        return as_lazy(self.arguments["a"])

    @property
    def axes(self) -> Axes:
        return self.plan.over.axes

    def along_axes(self, x: Any) -> Any:
        """An array over the axes in ascending order, with 1 for each other axis."""
        return x[tuple(slice(None) if axis in self.axes else None for axis in range(self.a.ndim))]

    def split(self, a: Lazy) -> dict[str, Lazy]:
        """The operands that are cut into blocks, in the chunks of `a`."""
        names = set(self.operation.with_role(Role.ALIGNED)) - set(self.operation.parameters) - {"a"}
        arrays, _ = blocks.split(self.arguments, sorted(names))
        for name in arrays.keys() & self.operation.with_role(Role.ALONG_AXIS):
            x = as_lazy(arrays[name])
            if x.ndim == len(self.axes) < a.ndim or (name == "weights" and x.shape != a.shape):
                x = self.along_axes(x.transpose(np.argsort(self.axes).tolist()))
            arrays[name] = da.broadcast_to(blocks.aligned(x, a), a.shape, a.chunks)
        return {"a": a} | {name: blocks.aligned(x, a) for name, x in arrays.items()}

    def reader(self, arrays: dict[str, Lazy]) -> Reader:
        fixed = {name: x for name, x in self.arguments.items() if name not in arrays}
        return partial(_read, self.operation, fixed)

    def result_axes(self) -> dict[str, Any]:
        """As `blocks.over_blocks` takes them."""
        over, leading = self.plan.over, self.plan.quantiles.shape
        if self.plan.statistic.keeps_shape or isinstance(over, Series):
            return {}
        if isinstance(over, Group):
            first, *others = self.axes
            return {
                "leading": leading,
                "shrunk": (first,),
                "shrunk_to": over.count,
                "dropped": others,
            }
        is_kept = len(self.specs[0][0]) == len(leading) + self.a.ndim
        return {"leading": leading, "shrunk" if is_kept else "dropped": self.axes}

    def fits(self) -> bool:
        """Whether a task may hold a whole slice."""
        a, axes = self.a, self.axes
        if not blocks.is_cut(a, axes):
            return True
        if set(axes).isdisjoint(blocks.unsized_axes(a)):
            return bool(blocks.slice_bytes(a, axes) <= blocks.chunk_limit())
        # However long a slice is, it is then no larger than a chunk.
        side_by_side = math.prod(n for axis, n in enumerate(a.chunksize) if axis not in axes)
        return bool(side_by_side >= math.prod(a.numblocks[axis] for axis in axes))


def on_whole_slices(call: LazyCall) -> Any:
    arrays = call.split(blocks.joined(call.a, call.axes))
    return blocks.by_blocks(
        call.operation, call.arguments, arrays, call.specs, **call.result_axes()
    )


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


def _fill_value_of(dtype: DType, chunk: Any) -> Any:
    """A masked array of one entry."""
    is_alike = np.ma.isMaskedArray(chunk) and chunk is not np.ma.masked and chunk.dtype == dtype
    with np.errstate(over="ignore"):  # The default is too large for float16.
        fill_value = chunk.fill_value if is_alike else None
        return np.ma.zeros((1,) * np.ndim(chunk), dtype, fill_value=fill_value)


def _conclude_block(
    call: LazyCall, chunk_type: AnyArray, finish: Callable[[Arguments], Outcome], own: Arguments
) -> Any:
    """The operation's own last step, as if the slices had been one value long."""
    masked_like, library = own.pop("masked like", None), _dispatch.library_of(chunk_type)
    outcome = finish(own)
    shape = list(outcome.is_empty.shape)  # type: ignore[union-attr]
    if isinstance(call.plan.over, Group):
        del shape[call.axes[0]]
    for axis in sorted(call.axes):
        shape.insert(axis, 1)
    a = library.empty(tuple(shape), chunk_type.dtype)
    if masked_like is not None:
        a = np.ma.array(a, fill_value=masked_like.fill_value)
    if isinstance(outcome.result, (np.ndarray, np.generic)):
        outcome = outcome._replace(result=library.from_numpy(np.asarray(outcome.result)))
    arguments = call.arguments | {"a": a}
    prepared = call.operation.prepare(library, arguments)
    return call.operation.wrap(library, arguments, prepared, outcome)


def concluded(
    call: LazyCall, finish: Callable[[Arguments], Outcome], found: dict[str, Lazy]
) -> Any:
    """The results, from what was `found` of each block of kept axes. `finish` gives `is_empty`."""
    a, arguments = call.a, call.arguments
    if any(np.ma.isMaskedArray(getattr(x, "_meta", x)) for x in (a, arguments.get("mean"))):
        # Only a real chunk knows the fill value.
        sample, meta = partial(_fill_value_of, a.dtype), np.empty((0,) * a.ndim, object)
        first = a.blocks[(0,) * a.ndim].map_blocks(sample, chunks=(1,) * a.ndim, meta=meta)
        found = found | {"masked like": first}
    bare = arguments | dict.fromkeys(call.operation.with_role(Role.ALIGNED))
    if isinstance(call.plan.over, Group):
        bare["labels"] = np.full((1,) * len(call.axes), -1)
    run = partial(
        _conclude_block, call._replace(arguments=bare), blocks.like(a, 1, a.dtype), finish
    )
    return blocks.with_results("result", run, found, a, call.specs, **call.result_axes())
