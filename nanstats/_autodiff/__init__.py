"""The gradient rules, each written once for all libraries. Their operands are validated."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nanstats._autodiff import mergeable, order, pairs, robust, scans, windows
from nanstats._dispatch.library import Library
from nanstats._rules import dtypes, statistics
from nanstats._rules.missing import complete_pairs, missing
from nanstats._rules.over import (
    BackScan,
    Decay,
    Group,
    Ints,
    Move,
    Over,
    Pairs,
    Period,
    Reduce,
    Scan,
)
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import Statistic

_Rules = dict[Any, Callable[..., AnyArray]]


def _disjoint(rule: Callable[..., AnyArray]) -> _Rules:
    """For the shapes in which a value is part of one result. In windows it is part of many."""
    return {Reduce: rule, Group: rule}


_VARIANCES = _disjoint(mergeable.of_variance) | {
    Move: windows.of_variance,
    Decay: scans.of_variance,
}
_EXTREMES = _disjoint(mergeable.of_extreme) | {Move: windows.of_extreme}
_COMOMENTS: _Rules = {Move: windows.of_covariance, Pairs: pairs.of_matrix}
_RULES: dict[Statistic, _Rules] = {
    statistics.SUM: dict.fromkeys((Reduce, Group, Move, Scan), mergeable.of_sum)
    | {Decay: scans.of_sum},
    statistics.PRODUCT: _disjoint(mergeable.of_product) | {Scan: scans.of_product},
    statistics.MEAN: dict.fromkeys((Reduce, Group, Move), mergeable.of_mean)
    | {Decay: scans.of_mean},
    statistics.VAR: _VARIANCES,
    statistics.STD: _VARIANCES,
    statistics.COV: _COMOMENTS,
    statistics.CORR: _COMOMENTS,
    statistics.MIN: _EXTREMES,
    statistics.MAX: _EXTREMES,
    statistics.MINMAX: {Reduce: mergeable.of_extremes},
    statistics.MODE: {Reduce: mergeable.of_extreme},
    statistics.FIRST: {Group: mergeable.of_end},
    statistics.LAST: {Group: mergeable.of_end, Scan: scans.of_fill, BackScan: scans.of_fill},
    statistics.QUANTILE: {
        Reduce: order.of_quantiles,
        Group: order.of_groups,
        Move: order.of_windows,
    },
    statistics.MAD: _disjoint(robust.of_mad) | {Move: robust.of_moving_mad},
    statistics.CLIPPED_STATS: _disjoint(robust.of_clipped_stats),
    statistics.CLIPPED: {Reduce: robust.of_clipped},
}


def has_gradient(statistic: Statistic, over: type[Over]) -> bool:
    return over in _RULES.get(statistic, ())


def gradient(library: Library, plan: Plan, data: Data, cotangents: list[AnyArray]) -> AnyArray:
    xp = library.xp
    if plan.asked_count is not None:  # A fill value does not depend on the values.
        is_few = library.has_too_few(plan, data)
        is_few = xp.reshape(is_few, plan.over.result_shape(data.values.shape))
        cotangents = [xp.where(is_few, 0, x) for x in cotangents]
    plan = plan._replace(reports_empty=False, stored_as=None, asked_count=None, rounded_to=None)
    over = Move if isinstance(plan.over, Period) else type(plan.over)
    return _RULES[plan.statistic][over](library, plan, data, *cotangents)


def gradient_of_second(
    library: Library, plan: Plan, data: Data, cotangents: list[AnyArray], shape: Ints
) -> AnyArray:
    """Of a covariance, whose two series play the same part. It was broadcast from `shape`."""
    given = library.dtype_of(data.paired)
    is_there = ~missing(library, complete_pairs(library, data))  # type: ignore[operator]
    second = library.cast(data.paired, library.holdable(np.promote_types(given, np.float32)))
    swapped = Data(second, is_there, paired=data.values, times=data.times)
    found = gradient(library, plan, swapped, cotangents)
    axes = tuple(axis for axis, n in enumerate(shape) if n != found.shape[axis])
    found = library.sum_accurately(found, axes) if axes else found
    return library.cast_gradient(found, dtypes.selected_dtype(given))
