"""The gradients of sums, moments, extremes and the median absolute deviation."""

import math

import numpy as np

from nanstats._autodiff.order import pull_back_quantiles
from nanstats._dispatch.library import Library
from nanstats._rules import dtypes
from nanstats._rules.missing import left_out, missing
from nanstats._rules.request import RobustRequest, Slicing, Summary, median_request
from nanstats._rules.space import AnyArray


def _with_axes(library: Library, x: AnyArray, values: AnyArray, request: Slicing) -> AnyArray:
    shape = tuple(1 if i in request.axes else n for i, n in enumerate(values.shape))
    return library.xp.reshape(x, shape)


@np.errstate(all="ignore")
def pull_back_summary(
    library: Library, values: AnyArray, request: Summary, cotangent: AnyArray
) -> AnyArray:
    xp, statistic, given = library.xp, request.statistic, library.dtype_of(values)
    wide = library.holdable(np.promote_types(given, np.float32))
    real = dtypes.real_dtype(wide)

    def of_slices(statistic: str, dtype: dtypes.DType) -> AnyArray:
        asked = request._replace(statistic=statistic, dtype=dtype, reports_empty=False)
        if statistic in ("count", "mean"):
            asked = asked._replace(ddof=0, center=None)
        found = library.compute(lambda backend: backend.summarise(library, values, asked)).result
        return _with_axes(library, found, values, request)

    has_share = ~missing(library, values, request)  # type: ignore[operator]
    share = library.cast_gradient(_with_axes(library, cotangent, values, request), wide)
    if statistic in ("min", "max"):  # Equal values share.
        has_share = has_share & (values == of_slices(statistic, request.dtype))
        ties = xp.count_nonzero(has_share, axis=request.axes, keepdims=True)
        share = share / library.cast(ties, real)
    elif statistic != "sum":
        divisor = library.cast(of_slices("count", np.dtype(np.intp)), real) - request.ddof
        has_share, share = has_share & (divisor > 0), share / divisor
    if statistic in ("var", "std"):
        exact = library.holdable(np.promote_types(wide, np.float64))
        center = of_slices("mean", exact) if request.center is None else request.center
        gaps = library.cast(values - center, wide)
        if statistic == "std":  # At 0 it has a corner, where the gradient is taken as 0.
            deviation = of_slices("std", real)
            has_share, gaps = has_share & (deviation != 0), gaps / deviation / 2
        share = 2 * share * gaps
    return library.cast_gradient(xp.where(has_share, share, 0), given)


@np.errstate(all="ignore")
def pull_back_deviation(
    library: Library, values: AnyArray, request: RobustRequest, cotangent: AnyArray
) -> AnyArray:
    """Through the median of the distances, to the values and to the median they are taken from."""
    xp, given = library.xp, library.dtype_of(values)
    wide = np.promote_types(given, np.float32)
    x, others = library.cast(values, wide), left_out(library, values, request)
    if others is not None:
        x = xp.where(others, math.nan, x)
    asked = median_request(request._replace(where=None, mask=None, nodata=None), wide)
    center = library.compute(lambda backend: backend.quantiles(library, x, asked)).result
    center = _with_axes(library, center, values, request)
    gaps = x - xp.where(xp.isfinite(center), center, math.nan)
    direct = pull_back_quantiles(library, xp.asarray(xp.abs(gaps)), asked, cotangent)
    direct = xp.where(gaps > 0, direct, xp.where(gaps < 0, -direct, 0))
    of_center = -library.sum_accurately(direct, request.axes)
    return library.cast_gradient(direct + pull_back_quantiles(library, x, asked, of_center), given)
