"""From a request for quantiles to a job, and from the job to its launches."""

from functools import cache

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.request import Outcome, Request
from nanstats._rules.space import AnyArray, Space
from nanstats.gpu.launcher import Device, Launcher, by_value, format_of
from nanstats.gpu.layout import Layout, in_axis_order, layout_of
from nanstats.gpu.plan import plan
from nanstats.gpu.steps import Task, Tuning
from nanstats.gpu.structs import MOST_QUANTILES, Job

tuning = Tuning()

_NAN_BITS = dtypes.bits(np.array(np.nan))


@cache
def _encoding(dtype: DType) -> tuple[int, int, int]:
    """The `flips`, `least` and `span` that make keys of sign-extended items."""
    half = 1 << 8 * dtype.itemsize - 1
    if dtypes.kind(dtype) == "f":
        infinity = dtypes.bits(np.array(np.inf, dtype))
        return half - 1, -infinity - 1, 2 * infinity + 1
    return (0, -half, 2 * half - 1) if dtype.kind == "i" else (-2 * half, 0, 2 * half - 1)


def _job(data: DType, stored: DType, layout: Layout, request: Request) -> Job:
    job = Job(
        method=request.method,
        precision=format_of(request.dtype),
        stored=format_of(stored),
        median=request.is_median,
        filler=_NAN_BITS,
    )
    source = job.source
    source.slices, source.positions = layout.slices, layout.positions
    source.flips, source.least, source.span = _encoding(data)
    source.format, source.skips_nan = format_of(data), request.skips_nan
    if request.nodata is not None:
        source.nodata = dtypes.bits(request.nodata)
        source.nodata_keys = 2 if dtypes.kind(data) == "f" and not source.nodata else 1
        if dtypes.kind(stored) != "f":
            job.filler = source.nodata
    return job


def _launch(device: Device, job: Job, task: Task) -> None:
    steps, scratch_bytes = plan(task)
    if scratch_bytes:
        job.scratch, _kept_alive = device.scratch(scratch_bytes)
    packed = by_value(job)
    for kernel, blocks, threads, shared_bytes, launch in steps:
        device.launch(kernel, blocks, threads, shared_bytes, packed, by_value(launch))


def quantiles(
    launcher: Launcher, space: Space, values: AnyArray, request: Request
) -> Outcome | None:
    (device, locate), shape, data = launcher, tuple(values.shape), space.dtype_of(values)
    if 0 in shape or not request.q.size or request.weights is not None or request.q.dtype != float:
        return None
    planes = [locate(plane) for plane in (values, request.where) if plane is not None]
    layout = layout_of(shape, tuple(strides for _, strides in planes), request.axes)
    if layout is None or format_of(data) is None:
        return None

    # The kernels round to `out`'s floats themselves, because CuPy's cast flushes subnormals.
    both_float = dtypes.kind(request.dtype) == dtypes.kind(request.stored_as) == "f"
    stored = request.stored_as if both_float else request.dtype
    job = _job(data, stored, layout, request)
    job.source.planes[: len(planes)] = [address for address, _ in planes]
    kept_shape = tuple(shape[axis] for axis in layout.kept)
    result = space.empty(request.leading_shape + kept_shape, stored)
    job.result, _ = locate(result)
    job.upper_offset = request.as_neighbours * request.q.size * layout.shape.slices
    if request.reports_empty:
        is_empty = space.empty(kept_shape, np.dtype(bool))
        job.is_empty, _ = locate(is_empty)

    q = request.q.ravel().tolist()
    ascending = sorted(range(len(q)), key=q.__getitem__)
    for first in range(0, len(q), MOST_QUANTILES):
        rows = ascending[first : first + MOST_QUANTILES]
        job.quantiles = n = len(rows)
        job.rows[:n], job.q[:n] = rows, [q[row] for row in rows]
        _launch(device, job, Task(layout.shape, data.itemsize, n, device.limits, tuning))

    result = in_axis_order(space, result, layout.kept)
    if not request.reports_empty:
        return Outcome(result, False, None)
    return Outcome(
        result, bool(space.xp.any(is_empty)), in_axis_order(space, is_empty, layout.kept)
    )
