"""The median absolute deviation and sigma clipping, from the best medians and moments at hand."""

import math

import numpy as np

from nanstats._generic.arithmetic import difference
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.dtypes import DType
from nanstats._rules.missing import with_nan
from nanstats._rules.over import Reduce
from nanstats._rules.plan import LOWER_MEDIAN, Clipping, Data, Outcome, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import (
    CLIPPED_RANGE,
    COUNT,
    MAD,
    MAX,
    MEAN,
    MIN,
    QUANTILE,
    STD,
    Measure,
    Statistic,
)

# A device is asked whether anything changed only this often, because that means waiting for it.
_ROUNDS_UNCHECKED = 8


class _Slices:
    """Statistics of arrays whose only missing values are NaN. They keep the reduced axes."""

    def __init__(self, space: Executor, plan: Plan, data: Data) -> None:
        self.space, self.over = space, Reduce(plan.over.axes)
        self.shape = self.over.with_ones(data.values.shape)
        own = dtypes.interpolated_dtype(space.dtype_of(data.values), None)
        self.own = space.holdable(np.promote_types(own, np.float32))
        self.wide = space.holdable(np.promote_types(own, np.float64))

    def computed(self, plan: Plan, data: Data) -> AnyArray:
        return self.space.xp.reshape(self.space.compute(plan, data).result, self.shape)

    def of(self, statistic: Statistic, x: AnyArray, dtype: DType) -> AnyArray:
        return self.computed(Plan(statistic, self.over, dtype), Data(x))

    def as_floats(self, data: Data) -> tuple[AnyArray, AnyArray]:
        """The values, and what they are counted from if doubles could not tell them apart."""
        space, given = self.space, dtypes.selected_dtype(self.space.dtype_of(data.values))
        if not dtypes.is_wide_integer(given):
            return with_nan(space, data, space.cast(data.values, self.own)), None
        origin = self.computed(Plan(QUANTILE, self.over, given, quantiles=LOWER_MEDIAN), data)
        x = with_nan(space, data, difference(space, data.values, origin, self.own))
        return x, space.cast(origin, self.own)

    def mad(self, x: AnyArray, center: AnyArray) -> AnyArray:
        xp, distances = self.space.xp, self.space.xp.asarray(x - center)
        distances = np.abs(distances, out=distances) if xp is np else xp.abs(distances)
        found = self.of(QUANTILE, distances, self.wide)
        return xp.where(xp.isfinite(center), found, math.nan)

    def clipped(self, x: AnyArray, clipping: Clipping) -> AnyArray:
        xp, lower, upper = self.space.xp, -math.inf, math.inf
        kept = x = xp.where(xp.isfinite(x), x, math.nan)
        for done in range(1, clipping.maxiters + 1):
            center = self.of(QUANTILE, kept, self.wide)
            if clipping.mad_scale:
                sigma = clipping.mad_scale * self.mad(kept, center)
            else:
                sigma = self.of(STD, kept, self.wide)
            has_values = center == center
            lower = xp.where(has_values, center - clipping.sigma_lower * sigma, lower)
            upper = xp.where(has_values, center + clipping.sigma_upper * sigma, upper)
            is_outside = (kept < lower) | (kept > upper)
            if done % _ROUNDS_UNCHECKED == 0 and not self.space.is_lazy and not xp.any(is_outside):
                break
            kept = xp.where(is_outside, math.nan, kept)
        return xp.where((x < lower) | (x > upper), math.nan, x) if clipping.may_return else kept


@np.errstate(all="ignore")
def reduce(space: Executor, plan: Plan, data: Data) -> Outcome:
    xp, slices = space.xp, _Slices(space, plan, data)
    x, origin = slices.as_floats(data)
    if plan.statistic is MAD:
        rows = [slices.mad(x, slices.of(QUANTILE, x, slices.own))]
    elif plan.statistic is CLIPPED_RANGE:
        x = slices.clipped(x, plan.clipping)
        rows = [slices.of(end, x, slices.own) for end in (MIN, MAX)]
    else:
        x = slices.clipped(x, plan.clipping)
        rows = [slices.of(one, x, slices.wide) for one in (MEAN, QUANTILE, STD)]
    if origin is not None:
        pairs = zip(rows, plan.statistic.measures, strict=True)
        rows = [row + origin if measure is Measure.LEVEL else row for row, measure in pairs]
    kept = slices.over.kept(data.values.shape)
    result = xp.reshape(space.cast(xp.stack(rows), plan.dtype), plan.leading_shape + kept)
    if data.mask is None and not plan.reports_empty:
        return Outcome(result)
    is_empty = xp.reshape(slices.of(COUNT, x, np.dtype(np.intp)) == 0, kept)
    return Outcome(result, bool(xp.any(is_empty)), is_empty)


@np.errstate(invalid="ignore")
def clip(space: Executor, plan: Plan, data: Data) -> Outcome:
    """The values, with NaN for those that are not kept."""
    xp, slices = space.xp, _Slices(space, plan, data)
    x = with_nan(space, data, space.cast(data.values, plan.dtype))
    if dtypes.is_wide_integer(space.dtype_of(data.values)):  # Doubles are too coarse as bounds.
        kept = slices.clipped(slices.as_floats(data)[0], plan.clipping)
        return Outcome(xp.where(kept == kept, x, math.nan))
    ends = space.compute(plan._replace(statistic=CLIPPED_RANGE), data).result
    least, most = (xp.reshape(ends[i, ...], slices.shape) for i in range(2))
    return Outcome(space.cast(xp.where((x >= least) & (x <= most), x, math.nan), plan.dtype))
