"""The gradients of moving variances, covariances and extremes."""

import math

import numpy as np

from nanstats._autodiff.mergeable import Gradient
from nanstats._autodiff.over import adjoint
from nanstats._dispatch.library import Library
from nanstats._rules import dtypes
from nanstats._rules.missing import complete_pairs
from nanstats._rules.over import Reduce
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import ARGMAX, ARGMIN, MEAN, QUANTILE, STD, Output


def near_zero(gradient: Gradient, x: AnyArray) -> AnyArray:
    """As doubles, less the median of each series, and with NaN where the values have no share.

    The terms in a value and in a mean are summed apart, so a large mean would cost digits.
    """
    library, whole = gradient.library, Reduce(gradient.plan.over.axes)
    exact = library.holdable(np.promote_types(gradient.wide, np.float64))
    x = library.xp.where(gradient.has_share, library.cast(x, exact), math.nan)
    if exact.kind != "f":
        return x
    median = library.compute(Plan(QUANTILE, whole, exact), Data(x)).result
    median = library.xp.where(library.xp.isfinite(median), median, 0)
    return x - adjoint(library, whole, gradient.data, median)


def summed_gaps(gradient: Gradient, x: AnyArray, means: AnyArray, shares: AnyArray) -> AnyArray:
    """For each value, the sum of s (x - m) over its windows, with their shares s and means m."""
    library, xp = gradient.library, gradient.library.xp
    shares = library.cast_gradient(shares, dtypes.real_dtype(library.dtype_of(x)))
    of_means = gradient.at_values(xp.where(shares != 0, shares * means, 0))
    of_values = gradient.at_values(shares)
    return xp.where(of_values != 0, x * of_values, 0) - of_means


def _summed_gaps(gradient: Gradient, x: AnyArray, shares: AnyArray) -> AnyArray:
    return summed_gaps(gradient, x, gradient.of(MEAN, x), shares)


def through_root(gradient: Gradient, shares: AnyArray) -> AnyArray:
    """From the shares of a deviation to those of its variance. At 0, they are taken as 0."""
    if gradient.plan.statistic.output is not Output.DEVIATION:
        return shares
    deviation = gradient.result(gradient.real)
    return gradient.library.xp.where((deviation != 0) & (shares != 0), shares / deviation / 2, 0)


@np.errstate(all="ignore")
def of_variance(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Or of its root."""
    gradient = Gradient(library, plan, data, cotangent)
    shares = through_root(gradient, gradient.per_value())
    return gradient.finished(2 * _summed_gaps(gradient, near_zero(gradient, data.values), shares))


@np.errstate(all="ignore")
def of_covariance(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Or of a correlation, which gives none where it is NaN."""
    xp, gradient = library.xp, Gradient(library, plan, complete_pairs(library, data), cotangent)
    x, y = (near_zero(gradient, one) for one in (data.values, data.paired))
    shares = gradient.per_value()
    if plan.statistic.output is Output.COVARIANCE:
        return gradient.finished(_summed_gaps(gradient, y, shares))
    correlation, spread = gradient.result(library.dtype_of(x)), gradient.of(STD, x)
    is_there, shares = correlation == correlation, shares / spread
    of_y = _summed_gaps(gradient, y, xp.where(is_there, shares / gradient.of(STD, y), 0))
    of_x = _summed_gaps(gradient, x, xp.where(is_there, shares * correlation / spread, 0))
    return gradient.finished(of_y - of_x)


@np.errstate(all="ignore")
def of_extreme(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Of equal values, the last gets it all."""
    xp, gradient, shape = library.xp, Gradient(library, plan, data, cotangent), data.values.shape
    statistic, real = ARGMAX if plan.statistic.is_greatest else ARGMIN, np.dtype(np.float64)
    steps = gradient.computed(Plan(statistic, plan.over, library.holdable(real)), data)
    own = xp.reshape(xp.arange(math.prod(shape), device=library.device), shape)
    back = library.cast(xp.where(steps == steps, steps, 0), library.dtype_of(own))
    positions = own - back * math.prod(shape[plan.over.axes[0] + 1 :])
    shares = xp.where(steps == steps, gradient.cotangent, 0)
    return gradient.finished(library.scatter_sums(shares, positions))
