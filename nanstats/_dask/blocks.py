"""Operations that can be done block by block, and what every graph is built with."""

import math
import multiprocessing
import threading
from collections.abc import Callable, Iterable
from functools import partial
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask import config
from dask.array.utils import meta_from_array
from dask.utils import format_bytes, parse_bytes

from nanstats import _dispatch
from nanstats._dispatch.dask_arrays import as_lazy
from nanstats._dispatch.operation import Arguments, Operation, Spec
from nanstats._dispatch.wrappers import has_unit
from nanstats._rules.dtypes import DType, selected_dtype
from nanstats._rules.space import AnyArray

Lazy = Any
"""A dask array."""
Axes = tuple[int, ...]


def chunk_limit() -> int:
    """The bytes that dask is configured to put in a chunk."""
    return int(parse_bytes(config.get("array.chunk-size")))


def identity(x: Any, **options: Any) -> Any:
    return x


def is_cut(a: Lazy, axes: Axes) -> bool:
    return any(a.numblocks[axis] > 1 for axis in axes)


def unsized_axes(a: Lazy) -> Axes:
    """Those whose chunk sizes are unknown, as after `a[a > 0]`."""
    return tuple(axis for axis, n in enumerate(a.shape) if math.isnan(n))


def unsized(what: str) -> ValueError:
    return ValueError(f"{what} needs known chunk sizes: call compute_chunk_sizes() first")


def slice_bytes(a: Lazy, axes: Axes) -> Any:
    """NaN if that is unknown."""
    return math.prod(a.shape[axis] for axis in axes) * a.itemsize


def too_large(what: str, a: Lazy, axes: Axes) -> ValueError:
    if unsized_axes(a):
        return unsized(what)
    return ValueError(
        f"{what} must be held whole, but it takes {format_bytes(slice_bytes(a, axes))} and dask's "
        f"array.chunk-size is {format_bytes(chunk_limit())}: raise that, or rechunk the array"
    )


def _concatenated(a: Lazy, axes: Axes) -> Lazy:
    """As `rechunk` to one chunk along the axes, which it cannot do without their sizes."""
    new = {a.ndim + axis: a.shape[axis] for axis in axes}
    after = [a.ndim + axis if axis in axes else axis for axis in range(a.ndim)]
    options = {"new_axes": new, "concatenate": True, "meta": a._meta, "token": "nanstats-join"}
    return da.blockwise(identity, after, a, range(a.ndim), **options)


def _joined_unsized(a: Lazy, axes: Axes) -> Lazy:
    """The other axes are first split into as many more chunks as there are to join."""
    parts = math.prod(a.numblocks[axis] for axis in axes)
    for axis in set(range(a.ndim)) - {*axes, *unsized_axes(a)}:
        size = a.chunksize[axis]
        a, parts = a.rechunk({axis: max(1, size // parts)}), -(-parts // max(1, size))
    return _concatenated(a, axes)


def joined(a: Lazy, axes: Axes) -> Lazy:
    """With whole slices in each chunk. A slice must fit the limit."""
    if not is_cut(a, axes):
        return a
    if unsized_axes(a):
        return _joined_unsized(a, axes)
    if not a.size or a.dtype.hasobject:  # dask cannot size these.
        return a.rechunk(dict.fromkeys(axes, -1))
    # Chunks no larger than they were, so that there are still as many to share out.
    limit = min(chunk_limit(), max(math.prod(a.chunksize) * a.itemsize, slice_bytes(a, axes)))
    wanted = [-1 if axis in axes else "auto" for axis in range(a.ndim)]
    return a.rechunk(tuple(wanted), block_size_limit=limit)


def aligned(x: Any, a: Lazy) -> Lazy:
    """`x` with the axes of `a`, and with its chunks but where it is broadcast."""
    x = as_lazy(x)
    x = x[(None,) * (a.ndim - x.ndim)]
    unknown = unsized_axes(x)
    if whole := tuple(axis for axis in unknown if x.numblocks[axis] > a.numblocks[axis] == 1):
        x = _concatenated(x, whole)
    for axis in {*unknown, *unsized_axes(a)}:
        is_alike = axis in unknown and axis in unsized_axes(a)
        if x.shape[axis] != 1 and not (is_alike and x.numblocks[axis] == a.numblocks[axis]):
            raise unsized("matching arrays that are chunked differently")
    known = set(range(a.ndim)) - set(unknown)
    return x.rechunk({i: a.chunks[i] if x.shape[i] == a.shape[i] else -1 for i in known})


def starts(a: Lazy, axis: int) -> Lazy:
    """For each block, its first position along `axis`."""
    firsts = np.cumsum((0, *a.chunks[axis][:-1]))
    return da.from_array(firsts.reshape(-1, *[1] * (a.ndim - 1 - axis)), 1)


@np.errstate(invalid="ignore")  # A masked array casts its fill value too.
def like(a: Lazy, ndim: int, dtype: DType) -> AnyArray:
    """An empty array of the type of the chunks."""
    return meta_from_array(a, ndim, dtype)


def plain_like(a: Lazy, ndim: int, dtype: DType) -> AnyArray:
    """As `like`, without a mask."""
    return np.ma.getdata(meta) if np.ma.isMaskedArray(meta := like(a, ndim, dtype)) else meta


def share_of_cores(tasks: int, function: Callable[..., Any], *arguments: Any, **more: Any) -> Any:
    """Call `function` as one of `tasks` that the scheduler may run side by side."""
    is_alone = (
        threading.current_thread() is threading.main_thread()
        and multiprocessing.parent_process() is None
    )
    with _dispatch.sharing_cores(1 if is_alone else tasks):
        return function(*arguments, **more)


def flattened(nested: Any) -> list[Any]:
    return [x for one in nested for x in flattened(one)] if type(nested) is list else [nested]


def _as_declared(name: str, chunk: Any, declared: DType) -> Any:
    """The graph was planned for what the array declares, and its results are cast to that.

    dask and xarray often declare one float for another. The tasks see to that themselves.
    """
    if has_unit(chunk):
        raise TypeError(f"a chunk of {name} has a unit, which its dask array does not declare")
    if declared.kind not in "biufcmM" or chunk is np.ma.masked or not hasattr(chunk, "dtype"):
        return chunk
    dtype = chunk.dtype
    if selected_dtype(dtype) == selected_dtype(declared) or dtype.kind == declared.kind in "fc":
        return chunk
    if dtype.kind == declared.kind or (dtype.kind in "biuf" and declared.kind in "biufc"):
        with np.errstate(invalid="ignore"):
            cast = chunk.astype(declared)
            # NumPy calls some casts safe that round integers, or overflow a unit of time.
            is_kept = (cast == chunk) & (np.real(cast).astype(dtype) == chunk)
        if not (~is_kept & ((chunk == chunk) | (cast == cast))).any():
            return cast
    raise TypeError(
        f"a chunk of {name} has the dtype {dtype}, but its dask array declares {declared}, as "
        "happens when a packed netCDF variable is unpacked on reading: declare the real "
        f"dtype, with map_blocks(numpy.asanyarray, meta=numpy.empty(0, '{dtype}'))"
    )


class _Task:
    """dask names it by its pickle. It would name a partial by the memory of the arrays in it, which
    a square one shares with its transpose."""

    def __init__(
        self, function: Callable[[Arguments], Any], arrays: dict[str, Lazy], tasks: int
    ) -> None:
        self.function, self.tasks = function, tasks
        self.declared = {name: x.dtype for name, x in arrays.items()}

    def __call__(self, *blocks: Any) -> Any:
        # dask puts a block in a list for each axis that is dropped.
        pairs = zip(self.declared.items(), flattened(list(blocks)), strict=True)
        own = {name: _as_declared(name, chunk, dtype) for (name, dtype), chunk in pairs}
        return share_of_cores(self.tasks, self.function, own)


def over_blocks(
    label: str,
    function: Callable[[Arguments], Any],
    arrays: dict[str, Lazy],
    *,
    dropped: Axes = (),
    shrunk: Axes = (),
    shrunk_to: int = 1,
    leading: tuple[int, ...] = (),
    meta: AnyArray = None,
) -> Lazy:
    """`function` of each block's arguments, which have its chunks or a single one on each axis.

    Its result lacks the `dropped` axes, has `shrunk_to` items along the `shrunk` ones, and has
    `leading` axes before all. Without `meta`, it is any object.
    """
    ndim = max(x.ndim for x in arrays.values())
    new_axes = {-1 - i: n for i, n in enumerate(leading)}
    axes = (*new_axes, *(axis for axis in range(ndim) if axis not in dropped))
    pairs = [part for x in arrays.values() for part in (x, tuple(range(ndim - x.ndim, ndim)))]
    chunks = {
        axis: max(
            (x.chunks[axis - ndim] for x in arrays.values() if x.ndim >= ndim - axis),
            key=lambda sizes: (len(sizes), sizes != (1,)),
        )
        for axis in range(ndim)
    }
    tasks = max(x.npartitions for x in arrays.values())
    return da.blockwise(
        _Task(function, arrays, tasks),
        axes,
        *pairs,
        new_axes=new_axes,
        adjust_chunks=chunks | dict.fromkeys(shrunk, shrunk_to),
        align_arrays=False,
        token=f"nanstats-{label}",
        meta=np.empty((0,) * len(axes), object) if meta is None else meta,
    )


def call_on(operation: Operation, fixed: Arguments, blocks: Arguments) -> Any:
    return _dispatch.call_eagerly(operation, fixed | blocks)


def split(arguments: Arguments, names: Iterable[str]) -> tuple[dict[str, Any], Arguments]:
    """Those of `names` that are arrays, and all other arguments."""
    arrays = {
        name: x
        for name in names
        if isinstance(x := arguments.get(name), da.Array) or np.ndim(x)  # type: ignore[arg-type]
    }
    return arrays, {name: x for name, x in arguments.items() if name not in arrays}


def with_results(
    label: str,
    function: Callable[[Arguments], Any],
    arrays: dict[str, Lazy],
    a: Lazy,
    specs: list[Spec],
    **axes: Any,
) -> Any:
    """As `over_blocks`, for a function that gives an array like `a`'s, or a tuple of them."""
    metas = [like(a, len(shape), dtype) for shape, dtype in specs]
    if len(specs) == 1:
        return over_blocks(label, function, arrays, meta=metas[0], **axes)
    results = over_blocks(label, function, arrays, **axes)
    return tuple(results.map_blocks(getitem, i, meta=meta) for i, meta in enumerate(metas))


def model(operation: Operation, arrays: dict[str, Lazy]) -> Lazy:
    """The operand whose type of chunk the result has."""
    data = [arrays[name] for name in operation.data if name in arrays] or [*arrays.values()]
    return max(data, key=lambda x: type(meta_from_array(x)) is not np.ndarray)


def by_blocks(
    operation: Operation,
    arguments: Arguments,
    arrays: dict[str, Lazy],
    specs: list[Spec],
    **axes: Any,
) -> Any:
    """The operation on each block of `arrays`, which replace the operands of those names."""
    fixed = {name: x for name, x in arguments.items() if name not in arrays}
    run, label = partial(call_on, operation, fixed), operation.name
    return with_results(label, run, arrays, model(operation, arrays), specs, **axes)
