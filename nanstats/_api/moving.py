"""Counts, sums, moments and extremes of moving windows, with bottleneck's signatures."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Move
from nanstats._rules.statistics import (
    ARGMAX,
    ARGMIN,
    CORR,
    COUNT,
    COV,
    MAX,
    MEAN,
    MIN,
    STD,
    SUM,
    VAR,
)


@computes(COUNT, Move)
def move_count(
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
    """How many values of a moving window are not missing.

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
        Of the shape of `a`, in floats. With ``min_count=0``, no count is NaN.

    Examples
    --------
    >>> nanstats.move_count([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan,  2.,  2.,  2.,  2.])
    """
    return call(
        "move_count", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(SUM, Move)
def move_sum(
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
    """The sum of a moving window, ignoring NaN.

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
    >>> nanstats.move_sum([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan,  6.,  6.,  7., 10.])
    """
    return call(
        "move_sum", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(MEAN, Move)
def move_mean(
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
    """The mean of a moving window, ignoring NaN.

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
    >>> nanstats.move_mean([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan, 3. , 3. , 3.5, 5. ])
    """
    return call(
        "move_mean", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(VAR, Move)
def move_var(
    a: ArrayLike,
    window: Any,
    min_count: int | None = None,
    axis: int = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    times: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The variance of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {ddof}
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
    >>> nanstats.move_var([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([ nan, 4.  , 4.  , 2.25, 9.  ])
    """
    return call(
        "move_var", (a, window, min_count, axis, ddof, center, times, dtype, where, nodata), unknown
    )


@computes(STD, Move)
def move_std(
    a: ArrayLike,
    window: Any,
    min_count: int | None = None,
    axis: int = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    times: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The standard deviation of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {ddof}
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
    >>> nanstats.move_std([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan, 2. , 2. , 1.5, 3. ])
    """
    return call(
        "move_std", (a, window, min_count, axis, ddof, center, times, dtype, where, nodata), unknown
    )


@computes(MIN, Move)
def move_min(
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
    """The least value of a moving window, ignoring NaN.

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
    >>> nanstats.move_min([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan,  1.,  1.,  2.,  2.])
    """
    return call(
        "move_min", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(MAX, Move)
def move_max(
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
    """The greatest value of a moving window, ignoring NaN.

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
    >>> nanstats.move_max([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan,  5.,  5.,  5.,  8.])
    """
    return call(
        "move_max", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(ARGMIN, Move)
def move_argmin(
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
    """How far back the least value of a moving window lies, ignoring NaN.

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
        Of the shape of `a`, in floats: 0 for the result's own position, and 1 for the one
        before it. Of equal values, the last counts.

    Examples
    --------
    >>> nanstats.move_argmin([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan,  1.,  2.,  0.,  1.])
    """
    return call(
        "move_argmin", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(ARGMAX, Move)
def move_argmax(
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
    """How far back the greatest value of a moving window lies, ignoring NaN.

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
        Of the shape of `a`, in floats: 0 for the result's own position, and 1 for the one
        before it. Of equal values, the last counts.

    Examples
    --------
    >>> nanstats.move_argmax([1, 5, np.nan, 2, 8], 3, min_count=2)
    array([nan,  0.,  1.,  2.,  0.])
    """
    return call(
        "move_argmax", (a, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )


@computes(COV, Move)
def move_cov(
    a: ArrayLike,
    b: ArrayLike,
    window: Any,
    min_count: int | None = None,
    axis: int = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    times: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The covariance of two series in a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {b}
    {window}
    {ddof}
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
    >>> nanstats.move_cov([1, 5, np.nan, 2, 8], [2, 4, 6, 0, 1], 3, min_count=2)
    array([nan, 2. , 2. , 3. , 1.5])
    """
    return call(
        "move_cov",
        (a, b, window, min_count, axis, ddof, center, times, dtype, where, nodata),
        unknown,
    )


@computes(CORR, Move)
def move_corr(
    a: ArrayLike,
    b: ArrayLike,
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
    """Pearson's correlation of two series in a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {b}
    {window}
    {center}
    {times}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`, from -1 to 1. It is NaN where either series is constant.

    Examples
    --------
    >>> nanstats.move_corr([1, 5, np.nan, 2, 8], [2, 4, 6, 0, 0], 3, min_count=2)
    array([nan,  1.,  1.,  1., nan])
    """
    return call(
        "move_corr", (a, b, window, min_count, axis, center, times, dtype, where, nodata), unknown
    )
