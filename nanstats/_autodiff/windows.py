"""The gradients of moving variances and extremes."""

import math

import numpy as np

from nanstats._autodiff.mergeable import Gradient
from nanstats._autodiff.over import adjoint
from nanstats._dispatch.library import Library
from nanstats._rules import dtypes
from nanstats._rules.missing import with_nan
from nanstats._rules.over import Reduce
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import ARGMAX, ARGMIN, MEAN, QUANTILE, Output


@np.errstate(all="ignore")
def of_variance(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Or of its root. A value gets 2 s (x - m) from each window, with its share s and mean m."""
    xp, gradient = library.xp, Gradient(library, plan, data, cotangent)
    exact = library.holdable(np.promote_types(gradient.wide, np.float64))
    x = with_nan(library, data, library.cast(data.values, exact))
    # The terms in x and m are summed apart, so a large mean would cost digits.
    if exact.kind == "f":
        whole = Reduce(plan.over.axes)
        median = library.compute(Plan(QUANTILE, whole, exact), Data(x)).result
        x = x - adjoint(library, whole, data, xp.where(xp.isfinite(median), median, 0))
    means, shares = gradient.computed(Plan(MEAN, plan.over, exact), Data(x)), gradient.per_value()
    if plan.statistic.output is Output.DEVIATION:
        deviation = gradient.result(gradient.real)  # At 0, the gradient is taken as 0.
        shares = xp.where((deviation != 0) & (shares != 0), shares / deviation / 2, 0)
    shares = library.cast_gradient(shares, dtypes.real_dtype(exact))
    of_means = gradient.at_values(xp.where(shares != 0, shares * means, 0))
    of_values = gradient.at_values(shares)
    return gradient.finished(2 * (xp.where(of_values != 0, x * of_values, 0) - of_means))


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
