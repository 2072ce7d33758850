"""The job that gives counts, sums, moments or extremes, or their states."""

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.finish import finish_of
from nanstats._rules.plan import Plan, state_words
from nanstats._rules.space import Array
from nanstats._rules.statistics import Accumulator, Output
from nanstats.gpu.launcher import format_of
from nanstats.gpu.layout import Shape
from nanstats.gpu.sources import Kernel, key_counts
from nanstats.gpu.steps import WARP, Jobs, Limits, Schedule, Step, ceil_div, ceil_log2
from nanstats.gpu.structs import Job, Launch

_NAME = "accumulate_slices"
_THREADS = 256
_STATE_BYTES = 40
# With many keys, there are no registers left for these.
_WITH_FEW_KEYS = {Accumulator.INTEGER_MOMENTS, Accumulator.PRODUCT, Accumulator.INTEGER_PRODUCT}
_WITH_KERNEL = {
    *(Accumulator.SUM, Accumulator.INTEGER_SUM, Accumulator.MOMENTS, Accumulator.EXTREME),
    *_WITH_FEW_KEYS,
}
_BLOCKS_PER_MULTIPROCESSOR = 12


def _team(shape: Shape, keys: int, wanted_blocks: int) -> int:
    """As few threads for a slice as read whole lines and keep the device busy."""
    busy = wanted_blocks * _THREADS // shape.slices
    if shape.is_across:
        team = min(busy, _THREADS // min(1 << ceil_log2(shape.slices), WARP))
    else:
        team = min(max(busy, WARP), _THREADS)
    return 1 << ceil_log2(min(team, ceil_div(shape.length, keys)))


def _schedule(shape: Shape, accumulator: Accumulator, item_bytes: int, limits: Limits) -> Schedule:
    few, many = key_counts(_NAME, item_bytes)
    takes_few = shape.length <= 2 * few or accumulator in _WITH_FEW_KEYS
    kernel = Kernel(_NAME, item_bytes, few if takes_few else many)
    wanted_blocks = _BLOCKS_PER_MULTIPROCESSOR * limits.multiprocessors
    team = _team(shape, kernel.keys, wanted_blocks)
    tiles = ceil_div(shape.slices * team, _THREADS)
    parts = max(1, min(wanted_blocks // tiles, shape.length // (4 * team * kernel.keys)))

    launch = Launch(slices=shape.slices, size_bits=ceil_log2(team), parts=parts)
    launch.spread_bits = ceil_log2(min(_THREADS // team, WARP)) if shape.is_across else 0
    first = Step(kernel, tiles * parts, _THREADS, _THREADS * _STATE_BYTES, launch)
    if parts == 1:
        return Schedule([first], 0)
    size_bits = ceil_log2(min(parts, _THREADS))
    launch = Launch(slices=shape.slices, size_bits=size_bits, parts=parts, round=1)
    second = first._replace(blocks=ceil_div(shape.slices << size_bits, _THREADS), launch=launch)
    return Schedule([first, second], shape.slices * parts * _STATE_BYTES)


def jobs(
    plan: Plan, job: Job, shape: Shape, values: DType, limits: Limits, initial: Array | None
) -> Jobs | None:
    """`job` has its source."""
    accumulator = plan.accumulator(values)
    if accumulator not in _WITH_KERNEL or plan.statistic.parts or initial != initial:
        return None
    job.accumulator, job.finish = accumulator, finish_of(plan, values, initial)
    job.stored = format_of(plan.dtype)
    if plan.statistic.output is Output.VALUE and dtypes.kind(values) == "f":
        job.fill_value = dtypes.bits(dtypes.nan_of(values))
    each = [(bytes(job), _schedule(shape, accumulator, values.itemsize, limits))]
    if job.gives_state:
        return Jobs(each, (1, state_words(accumulator)), np.dtype(np.int64))
    is_narrow_total = plan.statistic.output is Output.TOTAL and plan.dtype.itemsize < 8
    return None if is_narrow_total and not job.finish.gives_real else Jobs(each, (), plan.dtype)
