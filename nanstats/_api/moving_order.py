"""Order statistics of moving windows."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Move
from nanstats._rules.statistics import (
    MAD,
    QUANTILE,
    RANK,
)


@computes(QUANTILE, Move)
def move_median(
    a: ArrayLike,
    window: Any,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    times: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The median of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
    {times}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`. Integers and booleans give float64.

    Examples
    --------
    >>> nanstats.move_median([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan, 3. , 3. , 3.5, 5. ])
    """
    return call(
        "move_median", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(QUANTILE, Move)
def move_quantile(
    a: ArrayLike,
    q: ArrayLike,
    window: Any,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    method: str = "linear",
    times: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """Quantiles of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    q : array_like of float
        From 0 to 1, in at most two dimensions.
    {window}
    {center}
    {method}
    {times}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        The axes of `q`, then those of `a`. The dtype is that of `nanquantile`, or
        float64 if that has no NaN.

    Examples
    --------
    >>> nanstats.move_quantile([1, 5, 3, 2, 8], [0, 1], 3, center=True)
    array([[nan,  1.,  2.,  2., nan],
           [nan,  5.,  5.,  8., nan]])
    """
    return call(
        "move_quantile",
        (a, q, window, min_count, axis, center, method, times, dtype, where, nodata),
        unknown,
    )


@computes(MAD, Move)
def move_mad(
    a: ArrayLike,
    window: Any,
    min_count: int | None = None,
    axis: int = -1,
    *,
    scale: float | str = 1.0,
    center: bool = False,
    times: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The median absolute deviation of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {scale}
    {center}
    {times}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`. Integers and booleans give float64.

    Examples
    --------
    >>> nanstats.move_mad([1, 5, 4, 90, 8], 3)
    array([nan, nan,  1.,  1.,  4.])
    """
    return call(
        "move_mad",
        (a, window, min_count, axis, scale, center, times, dtype, where, nodata),
        unknown,
    )


@computes(RANK, Move)
def move_rank(
    a: ArrayLike,
    window: Any,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    times: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The rank of each value within its moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
    {times}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`, in floats: -1 for the least and 1 for the greatest. Equal values
        share their ranks, a lone value gives 0, and a missing one NaN.

    Examples
    --------
    >>> nanstats.move_rank([1, 5, 4, np.nan, 3], 3, min_count=2)
    array([nan,  1.,  0., nan, -1.])
    """
    return call(
        "move_rank", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )
