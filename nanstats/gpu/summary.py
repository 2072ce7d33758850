"""Counts, sums, moments and extremes: their job and their plan."""

from functools import lru_cache

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.request import Outcome, Summary
from nanstats._rules.space import AnyArray, Space
from nanstats.gpu.launcher import Launcher
from nanstats.gpu.layout import Shape
from nanstats.gpu.slices import Reduction
from nanstats.gpu.sources import Kernel, key_counts
from nanstats.gpu.steps import WARP, Limits, Plan, Step, ceil_div, ceil_log2
from nanstats.gpu.structs import Launch

_NAME = "summarise_slices"
_THREADS = 256
_PARTIAL_BYTES = 40
_BLOCKS_PER_MULTIPROCESSOR = 12


def _team(shape: Shape, keys: int, wanted_blocks: int) -> int:
    """As few threads for a slice as read whole lines and keep the device busy."""
    busy = wanted_blocks * _THREADS // shape.slices
    if shape.is_across:
        team = min(busy, _THREADS // min(1 << ceil_log2(shape.slices), WARP))
    else:
        team = min(max(busy, WARP), _THREADS)
    return 1 << ceil_log2(min(team, ceil_div(shape.length, keys)))


@lru_cache(256)
def _plan(shape: Shape, item_bytes: int, limits: Limits) -> Plan:
    few, many = key_counts(_NAME, item_bytes)
    kernel = Kernel(_NAME, item_bytes, few if shape.length <= 2 * few else many)
    wanted_blocks = _BLOCKS_PER_MULTIPROCESSOR * limits.multiprocessors
    team = _team(shape, kernel.keys, wanted_blocks)
    tiles = ceil_div(shape.slices * team, _THREADS)
    parts = max(1, min(wanted_blocks // tiles, shape.length // (4 * team * kernel.keys)))

    launch = Launch(slices=shape.slices, size_bits=ceil_log2(team), parts=parts)
    launch.spread_bits = ceil_log2(min(_THREADS // team, WARP)) if shape.is_across else 0
    first = Step(kernel, tiles * parts, _THREADS, _THREADS * _PARTIAL_BYTES, launch)
    if parts == 1:
        return Plan([first], 0)
    size_bits = ceil_log2(min(parts, _THREADS))
    launch = Launch(slices=shape.slices, size_bits=size_bits, parts=parts, round=1)
    second = first._replace(blocks=ceil_div(shape.slices << size_bits, _THREADS), launch=launch)
    return Plan([first, second], shape.slices * parts * _PARTIAL_BYTES)


def summarise(
    launcher: Launcher, space: Space, values: AnyArray, request: Summary
) -> Outcome | None:
    data, statistic = space.dtype_of(values), request.statistic
    if not request.is_plain_for(data):
        return None
    reduction = Reduction.of(launcher, space, values, request, statistic.startswith("arg"))
    if reduction is None:
        return None
    reduction.make_result((), request.dtype)
    job = reduction.job
    job.statistic, job.ddof = dtypes.STATISTICS.index(statistic), request.ddof
    if statistic in ("min", "max") and dtypes.kind(data) == "f":
        job.filler = dtypes.bits(np.array(np.nan, data))
    reduction.run(_plan(reduction.layout.shape, data.itemsize, launcher.device.limits))
    return reduction.outcome()
