"""The CPU backend: Cython kernels, built once for each instruction set."""

import importlib
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from nanstats._cy import host
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.request import (
    Comparison,
    Compute,
    Filling,
    Groups,
    Neighbours,
    Outcome,
    Request,
    RobustRequest,
    Slicing,
    Summary,
    Windows,
)
from nanstats._rules.space import Array, Space

# Longer slices of wide integers are better converted to floats than sorted.
_LONGEST_SORTED_FOR_MAD = 2**15
_SHORTEST_GATHERED_ROW = 24

# Asked first, because importing `threads` loads the OpenMP runtime.
_most_threads = host.most_threads()

try:
    import nanstats._cy.cpu as cpu
    import nanstats._cy.threads as threads
except ModuleNotFoundError as error:
    raise ImportError(
        f"The nanstats in {os.path.dirname(os.path.dirname(__file__))} is not built. Python "
        "started in a clone imports the clone: change directory to use an installed nanstats, "
        "or run `make build` there and use .venv/bin/python."
    ) from error

threads.configure(_most_threads)

instruction_set: str = os.environ.get("NANSTATS_SIMD") or cpu.instruction_sets()[0]
if instruction_set not in cpu.instruction_sets():
    raise ImportError(
        f"NANSTATS_SIMD is {instruction_set!r}, but this processor runs only: "
        + ", ".join(cpu.instruction_sets())
    )
if TYPE_CHECKING:
    from nanstats._cy import accumulate as accumulate
    from nanstats._cy import elementwise as elementwise
    from nanstats._cy import linalg as linalg
    from nanstats._cy import order as order
else:
    accumulate = importlib.import_module(f"nanstats._cy.{instruction_set}.accumulate")
    elementwise = importlib.import_module(f"nanstats._cy.{instruction_set}.elementwise")
    linalg = importlib.import_module(f"nanstats._cy.{instruction_set}.linalg")
    order = importlib.import_module(f"nanstats._cy.{instruction_set}.order")


@contextmanager
def sharing_cores(tasks: int) -> Iterator[None]:
    """Let this thread's calls leave cores for so many tasks, which run side by side."""
    before = threads.share_with(tasks)
    try:
        yield
    finally:
        threads.share_with(before)


def has_work(values: Array, request: Request) -> bool:
    """Whether there is work for the selection kernels, in dtypes that they know."""
    return (
        bool(values.size * request.q.size)
        and dtypes.has_keys(values.dtype)
        and dtypes.has_keys(request.q.dtype)
    )


def _nodata_bits(request: Slicing) -> int | None:
    return None if request.nodata is None else dtypes.bits(request.nodata)


def quantiles(space: Space, values: Array, request: Request) -> Outcome | None:
    if not has_work(values, request):
        return None
    if request.weights is not None and not dtypes.has_keys(request.weights.dtype):
        request = request._replace(weights=request.weights.astype(np.float64))
    result, any_empty, is_empty = order.quantiles(values, request, _nodata_bits(request))
    return Outcome(result.reshape(request.leading_shape + result.shape[1:]), any_empty, is_empty)


def _may_leave_out(request: Slicing) -> bool:
    return any(x is not None for x in (request.where, request.mask, request.nodata))


def _lacks_a_key_for_missing(values: Array, request: Slicing) -> bool:
    return values.dtype.kind in "mM" or (
        _may_leave_out(request) and values.dtype.kind in "iu" and values.itemsize == 8
    )


def _by_memory(values: Array) -> list[int]:
    """The axes, slowest first, in the order in which the kernels number slices."""
    return sorted(range(values.ndim), key=lambda axis: -(abs(values.strides[axis]) or math.inf))


def windows(
    space: Space, values: Array, request: Request, placing: Windows, compute: Compute
) -> Array | None:
    if not (has_work(values, request) and placing.is_moving and max(placing.sizes) < 2**28):
        return None
    axes, q = _by_memory(values), request.q
    result = np.empty((q.size, *(values.shape[axis] for axis in axes)), request.dtype)
    result = result.transpose(0, *(np.argsort(axes) + 1))
    (size,), (before,) = placing.sizes, placing.before
    order.moving(values, request, _nodata_bits(request), size, before, placing.least_count, result)
    return result.reshape(q.shape + values.shape)


def groups(
    space: Space, values: Array, request: Request, grouping: Groups, compute: Compute
) -> Array | None:
    (axis,), axes, q = request.axes, _by_memory(values), request.q
    if not (has_work(values, request) and grouping.count):
        return None
    # Whole rows are gathered faster than their keys are scattered.
    row_length = math.prod(values.shape[i] for i in axes[axes.index(axis) + 1 :])
    shortest = _SHORTEST_GATHERED_ROW * (2 if grouping.count < 1000 else 1)
    if row_length >= shortest or _lacks_a_key_for_missing(values, request):
        return None
    axes.remove(axis)
    result = np.empty((q.size, *(values.shape[i] for i in axes), grouping.count), request.dtype)
    order.grouped(values, request, _nodata_bits(request), grouping.labels, result)
    result = result.transpose(0, *(np.argsort([*axes, axis]) + 1))
    return result.reshape(q.shape + result.shape[1:])


def spread(
    space: Space, values: Array, request: Request, neighbours: Neighbours, out: Array | None
) -> Array | None:
    if out is None or not has_work(values, request):
        return None
    low, high, cotangent = neighbours
    alike = np.empty_like(low, np.promote_types(low.dtype, np.float32))
    alike[...] = cotangent
    order.spread(values, request, _nodata_bits(request), low, high, alike, out)
    return out


def summarise(space: Space, values: Array, request: Summary) -> Outcome | None:
    given, statistic = values.dtype, request.statistic
    if not values.size or not request.is_plain_for(given):
        return None
    if statistic == "count" and not (_may_leave_out(request) or dtypes.has_nan(given)):
        return None
    is_whole_sum = statistic == "sum" and request.dtype.kind in "iu"  # Doubles hold only narrower.
    if (is_whole_sum and given.itemsize == 8) or _lacks_a_key_for_missing(values, request):
        return None
    return Outcome(*accumulate.summarise(values, request, _nodata_bits(request)))


def robust(space: Space, values: Array, request: RobustRequest, compute: Compute) -> Outcome | None:
    if not values.size or dtypes.kind(values.dtype) not in "biuf" or values.itemsize > 8:
        return None
    length = math.prod(values.shape[axis] for axis in request.axes)
    is_wide = values.dtype.kind in "iu" and values.itemsize > 2
    if request.kind == "deviation" and is_wide and length > _LONGEST_SORTED_FOR_MAD:
        return None
    return Outcome(*order.robust(values, request, _nodata_bits(request)))


def blank(
    space: Space, values: Array, request: RobustRequest, least: Array, most: Array
) -> Array | None:
    is_rounded = values.dtype.kind in "iu" and values.itemsize == 8 and request.nodata is not None
    if not dtypes.has_keys(values.dtype) or is_rounded:
        return None
    result = np.empty_like(values, request.dtype)
    operands: tuple[Array, ...] = (result, values, least, most)
    if request.where is not None or request.mask is not None:
        operands += (np.array(True) if request.where is None else request.where,)
        operands += (np.array(False) if request.mask is None else request.mask,)
    elementwise.blank(operands, math.nan if request.nodata is None else float(request.nodata))
    return result


def extremes(space: Space, comparison: Comparison) -> Array | None:
    x1, x2, greater, dtype, _, out, where = comparison
    # The iterator casts without the GIL.
    all_dtypes = (dtype, *(x.dtype for x in (x1, x2, out) if x is not None))
    if not dtypes.has_keys(dtype) or any(dtypes.kind(one) not in "biuf" for one in all_dtypes):
        return None
    return elementwise.extremes(x1, x2, out, where, dtype, greater)


def fill(space: Space, filling: Filling) -> Array | None:
    x, index, axis, value, in_place = filling
    if not x.size * index.size or x.itemsize > 16 or dtypes.kind(x.dtype) not in "biufcmM":
        return None
    target: Array = x
    source = None
    if not in_place:
        target = np.empty_like(x)
        if target.strides == x.strides:
            source = x
        else:
            target[...] = x
    elementwise.fill(target, source, index, axis, value.astype(x.dtype))
    return target


def determinants(
    space: Space, a: Array, dtype: DType, as_logarithms: bool
) -> tuple[Array, ...] | None:
    return linalg.determinants(a, dtype, as_logarithms) if a.size else None


def describe() -> dict[str, str]:
    version = threads.openmp_version
    return {
        "instruction set": f"{instruction_set} (usable: {', '.join(cpu.instruction_sets())})",
        "OpenMP": f"yes (version {version})" if version else "no (built without it; runs serially)",
        "threads": str(threads.max_threads()),
    }
