"""The CPU backend: Cython kernels, built once for each instruction set."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from nanstats._cy import families, mergeable, ordered
from nanstats._cy.families import cpu, instruction_set, threads
from nanstats._cy.mergeable import accumulate
from nanstats._cy.ordered import distribute
from nanstats._rules import dtypes
from nanstats._rules.backend import Comparison, Filling, Shortcut
from nanstats._rules.dtypes import DType
from nanstats._rules.frames import Frames, stacked
from nanstats._rules.over import Group, Move, Over, Reduce
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import Array, Space
from nanstats._rules.statistics import CLIPPED_STATS, MAD, QUANTILE, Statistic

__all__ = ["accumulate", "compute", "determinants", "distribute", "families", "fill", "pairwise"]


@contextmanager
def sharing_cores(tasks: int) -> Iterator[None]:
    """Let this thread's calls leave cores for so many tasks, which run side by side."""
    before = threads.share_with(tasks)
    try:
        yield
    finally:
        threads.share_with(before)


def compute(space: Space, plan: Plan, data: Data) -> Outcome | None:
    if not data.values.size or (isinstance(plan.over, Group) and not plan.over.count):
        return None
    if type(data.values) is Frames and not data.values.is_readable:
        data = stacked(data)
    if plan.statistic.accumulator is None:
        return ordered.compute(plan, data)
    return mergeable.compute(plan, data)


def shortcut_for(
    statistic: Statistic, over: type[Over], names: tuple[str, ...], skips_nan: bool, q_scale: int
) -> Shortcut | None:
    """For a public function with these parameters."""
    order, has_q = families.order, "q" in names
    if statistic.accumulator is not None and over is Reduce:
        part_for = partial(mergeable.plain_part, statistic, Reduce(()))
        return families.accumulate.reduction_shortcut(statistic, names, part_for)
    if statistic.accumulator is not None and over is Move:
        part_for = partial(mergeable.plain_part, statistic, Move((), (), (), 1))
        return families.accumulate.moving_shortcut(names, part_for)
    if statistic is QUANTILE and over is Reduce and has_q:
        return order.quantile_shortcut(names, skips_nan, q_scale)
    if statistic is QUANTILE and over is Reduce:
        return order.median_shortcut(names, skips_nan)
    if statistic is QUANTILE and over is Move and not has_q:
        return order.moving_median_shortcut
    if statistic is MAD and over is Reduce:
        return order.mad_shortcut(names)
    if statistic is CLIPPED_STATS and over is Reduce:
        return order.clipped_stats_shortcut(names)
    return None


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
