"""Statistics of moving windows, with bottleneck's signatures."""

from typing import Any

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Move
from nanstats._rules.statistics import (
    ARGMAX,
    ARGMIN,
    COUNT,
    MAX,
    MEAN,
    MIN,
    QUANTILE,
    STD,
    SUM,
    VAR,
)


@computes(COUNT, Move)
def move_count(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """How many values of a moving window are not missing.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_count", (a, window, min_count, axis, center, where, nodata))


@computes(SUM, Move)
def move_sum(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The sum of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_sum", (a, window, min_count, axis, center, where, nodata))


@computes(MEAN, Move)
def move_mean(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The mean of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_mean", (a, window, min_count, axis, center, where, nodata))


@computes(VAR, Move)
def move_var(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The variance of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {ddof}
    {center}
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
    return call("move_var", (a, window, min_count, axis, ddof, center, where, nodata))


@computes(STD, Move)
def move_std(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    ddof: float = 0,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The standard deviation of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {ddof}
    {center}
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
    return call("move_std", (a, window, min_count, axis, ddof, center, where, nodata))


@computes(MIN, Move)
def move_min(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The least value of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_min", (a, window, min_count, axis, center, where, nodata))


@computes(MAX, Move)
def move_max(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The greatest value of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_max", (a, window, min_count, axis, center, where, nodata))


@computes(ARGMIN, Move)
def move_argmin(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """How far back the least value of a moving window lies, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_argmin", (a, window, min_count, axis, center, where, nodata))


@computes(ARGMAX, Move)
def move_argmax(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """How far back the greatest value of a moving window lies, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_argmax", (a, window, min_count, axis, center, where, nodata))


@computes(QUANTILE, Move)
def move_median(
    a: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The median of a moving window, ignoring NaN.

    Parameters
    ----------
    {a}
    {window}
    {center}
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
    return call("move_median", (a, window, min_count, axis, center, where, nodata))


@computes(QUANTILE, Move)
def move_quantile(
    a: ArrayLike,
    q: ArrayLike,
    window: int,
    min_count: int | None = None,
    axis: int = -1,
    *,
    center: bool = False,
    method: str = "linear",
    where: ArrayLike = True,
    nodata: Any = None,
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
    return call("move_quantile", (a, q, window, min_count, axis, center, method, where, nodata))
