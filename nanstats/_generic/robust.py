"""The median absolute deviation and sigma clipping, from the best medians and moments at hand."""

import math

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.missing import left_out
from nanstats._rules.request import Compute, Outcome, RobustRequest, Summary, median_request
from nanstats._rules.space import AnyArray, Space

# A device is asked whether anything changed only this often, because that means waiting for it.
_ROUNDS_UNCHECKED = 8


class _Slices:
    """Statistics of arrays whose only missing values are NaN. They keep the reduced axes."""

    def __init__(
        self, space: Space, shape: tuple[int, ...], request: RobustRequest, compute: Compute
    ) -> None:
        self.space, self.compute = space, compute
        self.request = request._replace(where=None, mask=None, nodata=None, reports_empty=False)
        self.shape = tuple(1 if i in request.axes else n for i, n in enumerate(shape))

    def median(self, x: AnyArray, dtype: DType) -> AnyArray:
        asked = median_request(self.request, dtype)
        return self.space.xp.reshape(
            self.compute(lambda b: b.quantiles(self.space, x, asked)).result, self.shape
        )

    def summary(self, statistic: str, x: AnyArray, dtype: DType) -> AnyArray:
        asked = Summary(self.request.axes, None, None, None, False, dtype, statistic)
        return self.space.xp.reshape(
            self.compute(lambda b: b.summarise(self.space, x, asked)).result, self.shape
        )

    def deviation(self, x: AnyArray, center: AnyArray) -> AnyArray:
        xp, distances = self.space.xp, self.space.xp.asarray(x - center)
        distances = np.abs(distances, out=distances) if xp is np else xp.abs(distances)
        return xp.where(
            xp.isfinite(center), self.median(distances, self.space.dtype_of(center)), math.nan
        )


def _clipped(slices: _Slices, x: AnyArray, wide: DType) -> AnyArray:
    xp, request, kept = slices.space.xp, slices.request, x
    lower, upper = -math.inf, math.inf
    for done in range(1, request.most_rounds + 1):
        center = slices.median(kept, wide)
        if request.mad_scale:
            spread = request.mad_scale * slices.deviation(kept, center)
        else:
            spread = slices.summary("std", kept, wide)
        has_values = center == center
        lower = xp.where(has_values, center - request.sigma_lower * spread, lower)
        upper = xp.where(has_values, center + request.sigma_upper * spread, upper)
        is_outside = (kept < lower) | (kept > upper)
        if done % _ROUNDS_UNCHECKED == 0 and not slices.space.is_lazy and not xp.any(is_outside):
            break
        kept = xp.where(is_outside, math.nan, kept)
    return xp.where((x < lower) | (x > upper), math.nan, x) if request.may_return else kept


@np.errstate(all="ignore")
def robust(space: Space, values: AnyArray, request: RobustRequest, compute: Compute) -> Outcome:
    xp, slices = space.xp, _Slices(space, tuple(values.shape), request, compute)
    own = dtypes.interpolated_dtype(space.dtype_of(values), None)
    own, wide = (space.holdable(np.promote_types(own, least)) for least in (np.float32, np.float64))
    x, others = space.cast(values, own), left_out(space, values, request)
    if others is not None:
        x = xp.where(others, math.nan, x)
    if request.kind == "deviation":
        rows = [slices.deviation(x, slices.median(x, own))]
    else:
        x = _clipped(slices, xp.where(xp.isfinite(x), x, math.nan), wide)
        if request.kind == "statistics":
            rows = [
                slices.summary("mean", x, wide),
                slices.median(x, wide),
                slices.summary("std", x, wide),
            ]
        else:
            rows = [slices.summary(end, x, own) for end in ("min", "max")]
    kept = tuple(n for i, n in enumerate(values.shape) if i not in request.axes)
    result = xp.reshape(space.cast(xp.stack(rows), request.dtype), (len(rows), *kept))
    if request.mask is None and not request.reports_empty:
        return Outcome(result, False, None)
    is_empty = xp.reshape(slices.summary("count", x, np.dtype(np.intp)) == 0, kept)
    return Outcome(result, bool(xp.any(is_empty)), is_empty)


@np.errstate(invalid="ignore")
def blank(
    space: Space, values: AnyArray, request: RobustRequest, least: AnyArray, most: AnyArray
) -> AnyArray:
    x, others = space.cast(values, request.dtype), left_out(space, values, request)
    is_kept = (x >= least) & (x <= most)
    return space.xp.where(is_kept if others is None else is_kept & ~others, x, math.nan)
