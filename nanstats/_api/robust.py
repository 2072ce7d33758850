"""The median absolute deviation, and sigma clipping."""

from typing import Any, NamedTuple, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Reduce
from nanstats._rules.statistics import CLIPPED, CLIPPED_STATS, MAD


class ClippedStats(NamedTuple):
    mean: Any
    median: Any
    std: Any


@computes(MAD, Reduce)
def nanmad(
    a: ArrayLike,
    axis: Axis = None,
    *,
    scale: float | str = 1.0,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The median of the distances from the median, along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {scale}
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    {median result}

    Examples
    --------
    >>> nanstats.nanmad([1, 2, np.nan, 4, 100, 5])
    np.float64(2.0)
    """
    return call("nanmad", (a, axis, scale, keepdims, where, nodata, min_count, fill_value), unknown)


@computes(CLIPPED_STATS, Reduce)
def sigma_clipped_stats(
    a: ArrayLike,
    *,
    axis: Axis = None,
    sigma: float = 3.0,
    sigma_lower: float | None = None,
    sigma_upper: float | None = None,
    maxiters: int | None = 5,
    stdfunc: str = "std",
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> ClippedStats:
    """The mean, median and standard deviation of what `sigma_clip` keeps.

    Parameters
    ----------
    {a}
    {axis}
    {clipping}
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    mean, median, std : array or scalar
        Integers give float64. A slice without values gives NaN and, on the CPU, a
        RuntimeWarning; it is masked instead if `a` is a masked array.

    Examples
    --------
    >>> nanstats.sigma_clipped_stats([1, 3, 1, 3, np.nan, 1000], sigma=2).mean
    np.float64(2.0)
    """
    return ClippedStats(
        *call(
            "sigma_clipped_stats",
            (
                a,
                axis,
                sigma,
                sigma_lower,
                sigma_upper,
                maxiters,
                stdfunc,
                keepdims,
                where,
                nodata,
                min_count,
                fill_value,
            ),
            unknown,
        )
    )


@computes(CLIPPED, Reduce)
def sigma_clip(
    a: ArrayLike,
    *,
    axis: Axis = None,
    sigma: float = 3.0,
    sigma_lower: float | None = None,
    sigma_upper: float | None = None,
    maxiters: int | None = 5,
    stdfunc: str = "std",
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """A copy of `a` with its outliers, infinities and missing values set to NaN.

    In each round, values too many deviations from their slice's median are dropped.

    Parameters
    ----------
    {a}
    {axis}
    {clipping}
    keepdims : bool, optional
        It has no effect, since no axis is removed.
    {where}
    {nodata}

    Returns
    -------
    array
        Integers give float64. If `a` is a masked array, the NaNs are masked.

    Examples
    --------
    >>> nanstats.sigma_clip([1, 3, 1, 3, 1000], sigma=2)
    array([ 1.,  3.,  1.,  3., nan])
    """
    return call(
        "sigma_clip",
        (a, axis, sigma, sigma_lower, sigma_upper, maxiters, stdfunc, keepdims, where, nodata),
        unknown,
    )
