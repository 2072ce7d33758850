"""From a request to a job, and from the job to its launches."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.request import Outcome, Request
from nanstats._rules.space import AnyArray, Array, Space
from nanstats.gpu.layout import Layout, layout_of
from nanstats.gpu.plan import plan
from nanstats.gpu.steps import Limits, Step, Task, Tuning
from nanstats.gpu.structs import MOST_QUANTILES, Format, Job

Location = tuple[int, tuple[int, ...]]
"""An array's address, and its strides in bytes."""

tuning = Tuning()

_FLOAT_FORMATS = {
    "float64": Format.DOUBLE,
    "float32": Format.FLOAT,
    "float16": Format.HALF,
    "bfloat16": Format.BFLOAT,
}
_OTHER_FORMATS = {"i": Format.SIGNED, "u": Format.UNSIGNED, "b": Format.BOOL}
_NAN_BITS = dtypes.bits(np.array(np.nan))


class Device(Protocol):
    """All that takes a real GPU. Both methods work on the current stream."""

    limits: Limits

    def scratch(self, size: int) -> tuple[int, Any]:
        """An address, and an object that keeps it valid for the launches made meanwhile."""

    def launch(self, step: Step, arguments: tuple[Array, ...]) -> None: ...


class _Encoding(NamedTuple):
    format: Format
    flips: int
    least: int
    span: int


@cache
def _encoding(dtype: DType) -> _Encoding | None:
    """How sign-extended items become keys; None for a dtype without keys."""
    half = 2 ** (8 * dtype.itemsize - 1)
    if dtype.name in _FLOAT_FORMATS:
        infinity = dtypes.bits(np.array(np.inf, dtype))
        return _Encoding(_FLOAT_FORMATS[dtype.name], half - 1, -infinity - 1, 2 * infinity + 1)
    if dtype.kind == "i":
        return _Encoding(Format.SIGNED, 0, -half, 2 * half - 1)
    if dtype.kind in _OTHER_FORMATS:
        return _Encoding(_OTHER_FORMATS[dtype.kind], -2 * half, 0, 2 * half - 1)
    return None


def by_value(struct: ctypes.Structure) -> Array:
    """CuPy passes the bytes of a NumPy array that has one element."""
    return np.frombuffer(struct, f"V{ctypes.sizeof(struct)}")  # type: ignore[call-overload,no-any-return]


def _job(data: DType, stored: DType, layout: Layout, request: Request) -> Job:
    encodings = _encoding(data), _encoding(request.dtype), _encoding(stored)
    encoding, precision, storage = (found for found in encodings if found is not None)
    job = Job(
        method=request.method,
        precision=precision.format,
        stored=storage.format,
        median=request.is_median,
        filler=_NAN_BITS,
    )
    source = job.source
    source.slices, source.positions = layout.slices, layout.positions
    source.format, source.flips, source.least, source.span = encoding
    source.skips_nan = request.skips_nan
    if request.nodata is not None:
        source.nodata = dtypes.bits(request.nodata)
        source.nodata_keys = 2 if encoding.format < Format.SIGNED and not source.nodata else 1
        if storage.format >= Format.SIGNED:
            job.filler = source.nodata
    return job


class Kernels(NamedTuple):
    """The GPU backend, set up for one array."""

    device: Device
    locate: Callable[[AnyArray], Location]
    layout: Layout
    addresses: list[int]
    """Of the values, and of `where` if there is one."""

    def _launch(self, job: Job, item_bytes: int) -> None:
        task = Task(self.layout.shape, item_bytes, job.quantiles, self.device.limits, tuning)
        steps, scratch_bytes = plan(task)
        if scratch_bytes:
            job.scratch, _kept_alive = self.device.scratch(scratch_bytes)
        packed = by_value(job)
        for step in steps:
            self.device.launch(step, (packed, by_value(step.launch)))

    def _in_axis_order(self, space: Space, array: AnyArray) -> AnyArray:
        kept = self.layout.kept
        if list(kept) == sorted(kept):
            return array
        lead = array.ndim - len(kept)
        places = (lead + kept.index(axis) for axis in sorted(kept))
        return space.xp.permute_dims(array, (*range(lead), *places))

    def quantiles(self, space: Space, values: AnyArray, request: Request) -> Outcome:
        # The kernels round to `out`'s floats themselves, because CuPy's cast flushes subnormals.
        both_float = dtypes.kind(request.dtype) == dtypes.kind(request.stored_as) == "f"
        data, stored = space.dtype_of(values), request.stored_as if both_float else request.dtype
        job = _job(data, stored, self.layout, request)
        job.source.planes[: len(self.addresses)] = self.addresses
        kept_shape = tuple(values.shape[axis] for axis in self.layout.kept)
        result = space.empty(request.q.shape + kept_shape, stored)
        job.result, _ = self.locate(result)
        if request.reports_empty:
            is_empty = space.empty(kept_shape, np.dtype(bool))
            job.is_empty, _ = self.locate(is_empty)

        q = request.q.ravel().tolist()
        ascending = sorted(range(len(q)), key=q.__getitem__)
        for first in range(0, len(q), MOST_QUANTILES):
            rows = ascending[first : first + MOST_QUANTILES]
            job.quantiles = n = len(rows)
            job.rows[:n], job.q[:n] = rows, [q[row] for row in rows]
            self._launch(job, data.itemsize)

        result = self._in_axis_order(space, result)
        if not request.reports_empty:
            return Outcome(result, False, None)
        return Outcome(result, bool(space.xp.any(is_empty)), self._in_axis_order(space, is_empty))


def kernels_for(
    device: Device,
    locate: Callable[[AnyArray], Location],
    space: Space,
    values: AnyArray,
    request: Request,
) -> Kernels | None:
    """None if there is nothing to do, or something that the kernels cannot do."""
    shape = tuple(values.shape)
    if 0 in shape or not request.q.size or request.weights is not None or request.q.dtype != float:
        return None
    if _encoding(space.dtype_of(values)) is None or _encoding(request.stored_as) is None:
        return None
    planes = [locate(plane) for plane in (values, request.where) if plane is not None]
    layout = layout_of(shape, tuple(strides for _, strides in planes), request.axes)
    return layout and Kernels(device, locate, layout, [address for address, _ in planes])
