"""What the reductions share: a job that reads an array's slices and fills a result."""

from functools import cache
from typing import NamedTuple

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.request import Outcome, Slicing
from nanstats._rules.space import AnyArray, Space
from nanstats.gpu.launcher import Device, Launcher, by_value, format_of
from nanstats.gpu.layout import Ints, Layout, in_axis_order, layout_of
from nanstats.gpu.steps import Plan
from nanstats.gpu.structs import Job

_NAN_BITS = dtypes.bits(np.array(np.nan))


@cache
def _encoding(dtype: DType) -> tuple[int, int, int]:
    """The `flips`, `least` and `span` that make keys of sign-extended items."""
    half = 1 << 8 * dtype.itemsize - 1
    if dtypes.kind(dtype) == "f":
        infinity = dtypes.bits(np.array(np.inf, dtype))
        return half - 1, -infinity - 1, 2 * infinity + 1
    return (0, -half, 2 * half - 1) if dtype.kind == "i" else (-2 * half, 0, 2 * half - 1)


def _launch(device: Device, job: Job, plan: Plan) -> None:
    if plan.scratch_bytes:
        job.scratch, _kept_alive = device.scratch(plan.scratch_bytes)
    packed = by_value(job)
    for kernel, blocks, threads, shared_bytes, launch in plan.steps:
        device.launch(kernel, blocks, threads, shared_bytes, packed, by_value(launch))


class Launched(NamedTuple):
    """A job as it was run."""

    job: bytes
    plan: Plan
    addresses: set[int]
    """Of all the arrays that it read or wrote."""

    def repeat(self, device: Device, values: int, result: int) -> None:
        """On other arrays of the same layouts."""
        job = Job.from_buffer_copy(self.job)
        job.source.planes[0], job.result = values, result
        _launch(device, job, self.plan)


class Reduction:
    @classmethod
    def of(
        cls, launcher: Launcher, space: Space, values: AnyArray, request: Slicing, in_order: bool
    ) -> "Reduction | None":
        """None if the kernels cannot read the values. `in_order` numbers positions as C does."""
        shape, data = tuple(values.shape), space.dtype_of(values)
        if 0 in shape or format_of(data) is None:
            return None
        planes = [launcher.locate(plane) for plane in (values, request.where) if plane is not None]
        layout = layout_of(shape, tuple(strides for _, strides in planes), request.axes, in_order)
        if layout is None:
            return None
        reduction = cls(launcher, space, layout, tuple(shape[axis] for axis in layout.kept))
        source = reduction.job.source
        source.planes[: len(planes)] = [address for address, _ in planes]
        source.slices, source.positions = layout.slices, layout.positions
        source.flips, source.least, source.span = _encoding(data)
        source.format = format_of(data)
        if request.nodata is not None:
            source.nodata = dtypes.bits(request.nodata)
            source.nodata_keys = 2 if dtypes.kind(data) == "f" and not source.nodata else 1
        if request.reports_empty:
            reduction.is_empty = space.empty(reduction.kept_shape, np.dtype(bool))
            reduction.job.is_empty, _ = launcher.locate(reduction.is_empty)
        return reduction

    def __init__(self, launcher: Launcher, space: Space, layout: Layout, kept_shape: Ints) -> None:
        self.launcher, self.space, self.layout = launcher, space, layout
        self.kept_shape, self.job = kept_shape, Job()
        self.is_empty: AnyArray | None = None

    def make_result(self, leading_shape: Ints, dtype: DType) -> None:
        job = self.job
        self.result = self.space.empty(leading_shape + self.kept_shape, dtype)
        job.result, _ = self.launcher.locate(self.result)
        job.stored = format_of(dtype)
        job.filler = _NAN_BITS if dtypes.kind(dtype) == "f" else job.source.nodata

    def run(self, plan: Plan) -> None:
        job, log = self.job, self.launcher.log
        _launch(self.launcher.device, job, plan)
        if log is not None:
            addresses = {*job.source.planes, job.result, job.is_empty} - {0}
            log.append(Launched(bytes(job), plan, addresses))

    def outcome(self) -> Outcome:
        result = in_axis_order(self.space, self.result, self.layout.kept)
        if self.is_empty is None:
            return Outcome(result, False, None)
        is_empty = in_axis_order(self.space, self.is_empty, self.layout.kept)
        return Outcome(result, bool(self.space.xp.any(is_empty)), is_empty)
