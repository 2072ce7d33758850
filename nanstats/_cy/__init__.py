"""The CPU backend: Cython kernels, built once for each instruction set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from nanstats._cy import families, mergeable, ordered, pairs, scans, searches
from nanstats._cy.families import cpu, instruction_set, threads
from nanstats._cy.mergeable import accumulate
from nanstats._cy.ordered import distribute
from nanstats._rules import dtypes
from nanstats._rules.backend import Comparison, Filling, Shortcut
from nanstats._rules.dtypes import DType
from nanstats._rules.frames import Frames, stacked
from nanstats._rules.over import AnyWindows, BackScan, Group, Move, Over, Pairs, Rank, Reduce, Scan
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import Array, Space
from nanstats._rules.statistics import (
    ALL_MISSING,
    ANY_MISSING,
    CLIPPED_STATS,
    MAD,
    MODE,
    QUANTILE,
    RANK,
    Statistic,
)

__all__ = ["accumulate", "compute", "determinants", "distribute", "families", "fill", "pairwise"]
Names = tuple[str, ...]


@contextmanager
def sharing_cores(tasks: int) -> Iterator[None]:
    """Let this thread's calls leave cores for so many tasks, which run side by side."""
    before = threads.share_with(tasks)
    try:
        yield
    finally:
        threads.share_with(before)


def _rounds_itself(plan: Plan, data: Data) -> bool:
    """The kernels can, unless the result must still show where it is NaN, or be scaled."""
    is_real = all(dtypes.kind(one) in "iuf" for one in (plan.dtype, plan.rounded_to))
    is_last = data.mask is None and plan.asked_count is None and plan.scale == 1
    has_kernel = isinstance(plan.over, AnyWindows) or plan.statistic.accumulator is None
    return is_real and is_last and has_kernel and dtypes.has_keys(plan.rounded_to)


def compute(space: Space, plan: Plan, data: Data) -> Outcome | None:
    over = plan.over
    if not data.values.size or (isinstance(over, Group) and not over.count):
        return None
    if isinstance(over, Pairs):
        return pairs.compute(plan, data)
    if type(data.values) is Frames and not data.values.is_readable:
        data = stacked(data)
    if plan.rounded_to is not None and not _rounds_itself(plan, data):
        plan = plan._replace(rounded_to=None)
    if plan.statistic in searches.STATISTICS:
        return searches.compute(plan, data)
    if plan.statistic.accumulator is None:
        return ordered.compute(plan, data)
    return scans.compute(plan, data) if isinstance(over, Scan) else mergeable.compute(plan, data)


def _mergeable_shortcut(statistic: Statistic, over: type[Over], names: Names) -> Shortcut | None:
    kernels, part_for = families.accumulate, partial(mergeable.plain_part, statistic, over)
    if over is Reduce:
        return kernels.reduction_shortcut(statistic, names, part_for)
    if over is Move:
        return kernels.moving_shortcut(names, part_for)
    if over is Group:
        return kernels.group_shortcut(names, part_for)
    if issubclass(over, Scan):
        return kernels.scan_shortcut(names, part_for, over is BackScan)
    return None


def shortcut_for(
    statistic: Statistic, over: type[Over], names: Names, skips_nan: bool, q_scale: int
) -> Shortcut | None:
    """For a public function with these parameters."""
    order, row = families.order, (statistic, over)
    if statistic.accumulator is not None:
        return _mergeable_shortcut(statistic, over, names)
    if "q" in names:
        is_known = row == (QUANTILE, Reduce)
        return order.quantile_shortcut(names, skips_nan, q_scale) if is_known else None
    if over is Move:
        return order.moving_shortcut(statistic, names)
    if over is Group and statistic in (QUANTILE, MAD):
        return order.group_shortcut(names)
    if statistic in (ANY_MISSING, ALL_MISSING):
        return families.accumulate.search_shortcut(names, statistic is ANY_MISSING)
    makers: dict[Any, Callable[[Names], Shortcut]] = {
        (QUANTILE, Reduce): lambda names: order.median_shortcut(names, skips_nan),
        (MAD, Reduce): order.mad_shortcut,
        (CLIPPED_STATS, Reduce): order.clipped_stats_shortcut,
        (MODE, Reduce): order.mode_shortcut,
        (RANK, Rank): order.rank_shortcut,
    }
    return makers[row](names) if row in makers else None


def pairwise(space: Space, comparison: Comparison) -> Array | None:
    x1, x2, greater, dtype, _, out, where = comparison
    # The iterator casts without the GIL.
    all_dtypes = (dtype, *(x.dtype for x in (x1, x2, out) if x is not None))
    if not dtypes.has_keys(dtype) or any(dtypes.kind(one) not in "biuf" for one in all_dtypes):
        return None
    return families.elementwise.pairwise(x1, x2, out, where, dtype, greater)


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
    families.elementwise.fill(target, source, index, axis, value.astype(x.dtype))
    return target


def determinants(
    space: Space, a: Array, dtype: DType, as_logarithms: bool
) -> tuple[Array, ...] | None:
    return families.linalg.determinants(a, dtype, as_logarithms) if a.size else None


def describe() -> dict[str, str]:
    version = threads.openmp_version
    return {
        "instruction set": f"{instruction_set} (usable: {', '.join(cpu.instruction_sets())})",
        "OpenMP": f"yes (version {version})" if version else "no (built without it; runs serially)",
        "threads": str(threads.max_threads()),
    }
