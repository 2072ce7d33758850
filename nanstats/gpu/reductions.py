"""From the plan of a reduction to its launches. All but the addresses is worked out once."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.over import Reduce
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray, Space
from nanstats._rules.statistics import QUANTILE, Output
from nanstats.gpu import mergeable, order
from nanstats.gpu.launcher import Launcher, by_value, format_of
from nanstats.gpu.layout import Ints, in_axis_order, layout_of
from nanstats.gpu.steps import Jobs, Limits, Tuning
from nanstats.gpu.structs import Job

tuning = Tuning()
_NAN_BITS = dtypes.bits(np.array(np.nan))


class _Form(NamedTuple):
    """What the launches depend on, beside the plan."""

    shape: Ints
    dtype: DType
    strides: tuple[Ints, ...]
    """Of the values, then of any `where`."""
    nodata: int | None
    initial: bytes | None
    limits: Limits
    tuning: Tuning


class _Prepared(NamedTuple):
    jobs: Jobs
    kept: Ints
    """The kept axes, slowest first."""
    kept_shape: Ints


def _encoding(dtype: DType) -> tuple[int, int, int]:
    """The `flips`, `least` and `span` that make keys of sign-extended items."""
    half = 1 << 8 * dtype.itemsize - 1
    if dtypes.kind(dtype) == "f":
        infinity = dtypes.bits(np.array(np.inf, dtype))
        return half - 1, -infinity - 1, 2 * infinity + 1
    return (0, -half, 2 * half - 1) if dtype.kind == "i" else (-2 * half, 0, 2 * half - 1)


@lru_cache(256)
def _prepare(plan: Plan, form: _Form, gives_state: bool) -> _Prepared | None:
    """None if no kernel does this."""
    if 0 in form.shape or format_of(form.dtype) is None or not isinstance(plan.over, Reduce):
        return None
    in_order = plan.statistic.output is Output.POSITION
    layout = layout_of(form.shape, form.strides, plan.over.axes, in_order)
    if layout is None:
        return None
    job = Job()
    source = job.source
    source.slices, source.positions = layout.slices, layout.positions
    source.flips, source.least, source.span = _encoding(form.dtype)
    source.format = format_of(form.dtype)
    if form.nodata is not None:
        source.nodata = form.nodata
        source.nodata_keys = 2 if dtypes.kind(form.dtype) == "f" and not form.nodata else 1
    job.fill_value = _NAN_BITS if dtypes.kind(plan.dtype) == "f" else source.nodata
    if plan.statistic is QUANTILE:
        jobs = order.jobs(plan, job, layout.shape, form.dtype, form.limits, form.tuning)
    else:
        job.gives_state = gives_state
        initial = np.frombuffer(form.initial, plan.dtype).reshape(()) if form.initial else None
        jobs = mergeable.jobs(plan, job, layout.shape, form.dtype, form.limits, initial)
    return jobs and _Prepared(jobs, layout.kept, tuple(form.shape[axis] for axis in layout.kept))


def _run(
    launcher: Launcher, space: Space, plan: Plan, data: Data, gives_state: bool
) -> Outcome | None:
    if data.weights is not None or data.center is not None:
        return None
    values, device = data.values, launcher.device
    address, strides = launcher.locate(values)
    where, where_strides = (0, None) if data.where is None else launcher.locate(data.where)
    form = _Form(
        values.shape,
        space.dtype_of(values),
        (strides,) if where_strides is None else (strides, where_strides),
        None if data.nodata is None else dtypes.bits(data.nodata),
        None if data.initial is None or gives_state else data.initial.tobytes(),
        device.limits,
        tuning,
    )
    if (prepared := _prepare(plan, form, gives_state)) is None:
        return None
    jobs, kept, kept_shape = prepared
    result = launcher.allocate(jobs.leading_shape + kept_shape, space.own_dtype(jobs.dtype))
    is_empty = None
    if plan.reports_empty and not gives_state:
        is_empty = launcher.allocate(kept_shape, space.own_dtype(np.dtype(bool)))
    for template, schedule in jobs.each:
        job = Job.from_buffer_copy(template)
        job.source.planes, job.result = (address, where), launcher.locate(result)[0]
        if is_empty is not None:
            job.is_empty = launcher.locate(is_empty)[0]
        if schedule.scratch_bytes:
            job.scratch, _kept_alive = device.scratch(schedule.scratch_bytes)
        packed = by_value(job)
        for kernel, blocks, threads, shared_bytes, launch in schedule.steps:
            device.launch(kernel, blocks, threads, shared_bytes, packed, by_value(launch))
    result = in_axis_order(space, result, kept)
    if is_empty is None:
        return Outcome(result)
    return Outcome(result, bool(space.xp.any(is_empty)), in_axis_order(space, is_empty, kept))


def compute(launcher: Launcher, space: Space, plan: Plan, data: Data) -> Outcome | None:
    return _run(launcher, space, plan, data, gives_state=False)


def accumulate(launcher: Launcher, space: Space, plan: Plan, data: Data) -> AnyArray | None:
    outcome = _run(launcher, space, plan, data, gives_state=True)
    return outcome and outcome.result
