"""The gradients of the median absolute deviation and of sigma clipping."""

import math

import numpy as np

from nanstats._autodiff import mergeable, order
from nanstats._autodiff.mergeable import Gradient
from nanstats._autodiff.over import adjoint
from nanstats._dispatch.library import Library
from nanstats._generic import periods
from nanstats._generic.table import gathered
from nanstats._rules.missing import with_nan
from nanstats._rules.over import AnyWindows, Reduce
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import CLIPPED_RANGE, MEAN, QUANTILE, STD, SUM


def _of_median(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    median = Plan(QUANTILE, plan.over, library.dtype_of(data.values))
    rule = order.of_quantiles if isinstance(plan.over, Reduce) else order.of_groups
    return rule(library, median, data, cotangent)


@np.errstate(all="ignore")
def of_mad(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Through the median of the distances, to the values and to the median they are taken from."""
    xp, given = library.xp, library.dtype_of(data.values)
    wide = np.promote_types(given, np.float32)
    x = Data(with_nan(library, data, library.cast(data.values, wide)), labels=data.labels)
    center = library.compute(Plan(QUANTILE, plan.over, wide), x).result
    gaps = x.values - adjoint(
        library, plan.over, data, xp.where(xp.isfinite(center), center, math.nan)
    )
    distances = x._replace(values=xp.asarray(xp.abs(gaps)))
    direct = _of_median(library, plan, distances, cotangent / plan.scale)
    direct = xp.where(gaps > 0, direct, xp.where(gaps < 0, -direct, 0))
    of_center = library.compute(Plan(SUM, plan.over, wide), x._replace(values=direct)).result
    return library.cast_gradient(direct - _of_median(library, plan, x, of_center), given)


@np.errstate(all="ignore")
def of_moving_mad(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Window by window, so its time grows with the window."""
    assert isinstance(plan.over, AnyWindows)
    xp, gradient, (axis,) = library.xp, Gradient(library, plan, data, cotangent), plan.over.axes
    shares = xp.where(gradient.counts(data) >= plan.min_count, gradient.cotangent, 0)
    x = with_nan(library, data, library.cast(data.values, gradient.wide))
    x, shares = (xp.moveaxis(one, axis, 0) for one in (x, shares))
    total, row = xp.zeros_like(x), math.prod(x.shape[1:])
    columns = xp.reshape(xp.arange(row, device=library.device), x.shape[1:])
    for own, positions, is_own in periods.tables(plan.over, data) if 0 not in x.shape else ():
        table = gathered(library, Data(x), (0,), positions, is_own)
        found = of_mad(
            library, plan._replace(over=Reduce((1,))), table, library.take(shares, own, 0)
        )
        start, end = int(positions.min()), int(positions.max()) + 1
        rows = library.from_numpy(
            (positions - start).reshape(positions.shape + (1,) * columns.ndim)
        )
        sums = xp.reshape(library.scatter_sums(found, rows * row + columns), (-1, *x.shape[1:]))
        part = (slice(start, end), ...)
        total = library.put(total, part, total[part] + sums[: end - start, ...])
    return gradient.finished(xp.moveaxis(total, 0, axis))


def _kept(library: Library, plan: Plan, data: Data) -> Data:
    """With NaN for what is clipped or missing."""
    wide = np.promote_types(library.dtype_of(data.values), np.float32)
    x = with_nan(library, data, library.cast(data.values, wide))
    ends = library.compute(plan._replace(statistic=CLIPPED_RANGE, dtype=wide), data).result
    least, most = (adjoint(library, plan.over, data, ends[i, ...]) for i in range(2))
    return Data(library.xp.where((x >= least) & (x <= most), x, math.nan), labels=data.labels)


@np.errstate(all="ignore")
def of_clipped(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    x = _kept(library, plan, data).values
    return library.cast_gradient(
        library.xp.where(x == x, cotangent, 0), library.dtype_of(data.values)
    )


@np.errstate(all="ignore")
def of_clipped_stats(library: Library, plan: Plan, data: Data, *cotangents: AnyArray) -> AnyArray:
    """Small changes do not alter which values are kept."""
    kept, (of_mean, of_median, of_std) = _kept(library, plan, data), cotangents
    wide = library.dtype_of(kept.values)
    total = (
        mergeable.of_mean(library, Plan(MEAN, plan.over, wide), kept, of_mean)
        + _of_median(library, plan, kept, of_median)
        + mergeable.of_variance(library, Plan(STD, plan.over, wide), kept, of_std)
    )
    return library.cast_gradient(total, library.dtype_of(data.values))
