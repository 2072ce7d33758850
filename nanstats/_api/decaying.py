"""Statistics in which the weights of older values decay exponentially."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Decay
from nanstats._rules.statistics import (
    COUNT,
    MEAN,
    STD,
    SUM,
    VAR,
)


@computes(COUNT, Decay)
def move_exp_nancount(
    a: ArrayLike,
    alpha: ArrayLike,
    min_weight: float = 0,
    axis: int = -1,
    *,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The sum of the exponentially decaying weights of the values so far.

    Parameters
    ----------
    {a}
    {decay}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`, in floats. It is 0 before the first value.

    Examples
    --------
    >>> nanstats.move_exp_nancount([np.nan, 4, np.nan, 9], alpha=0.5)
    array([0.  , 1.  , 0.5 , 1.25])
    """
    return call("move_exp_nancount", (a, alpha, min_weight, axis, dtype, where, nodata), unknown)


@computes(SUM, Decay)
def move_exp_nansum(
    a: ArrayLike,
    alpha: ArrayLike,
    min_weight: float = 0,
    axis: int = -1,
    *,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The exponentially weighted sum of the values so far, ignoring NaN.

    Parameters
    ----------
    {a}
    {decay}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`, in floats. It is NaN before the first value.

    Examples
    --------
    >>> nanstats.move_exp_nansum([np.nan, 4, np.nan, 9], alpha=0.5)
    array([nan,  4.,  2., 10.])
    """
    return call("move_exp_nansum", (a, alpha, min_weight, axis, dtype, where, nodata), unknown)


@computes(MEAN, Decay)
def move_exp_nanmean(
    a: ArrayLike,
    alpha: ArrayLike,
    min_weight: float = 0,
    axis: int = -1,
    *,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The exponentially weighted mean of the values so far, ignoring NaN.

    Parameters
    ----------
    {a}
    {decay}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`, in floats. It is NaN before the first value.

    Examples
    --------
    >>> nanstats.move_exp_nanmean([np.nan, 4, np.nan, 9], alpha=0.5)
    array([nan,  4.,  4.,  8.])
    """
    return call("move_exp_nanmean", (a, alpha, min_weight, axis, dtype, where, nodata), unknown)


@computes(VAR, Decay)
def move_exp_nanvar(
    a: ArrayLike,
    alpha: ArrayLike,
    min_weight: float = 0,
    axis: int = -1,
    *,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The exponentially weighted variance so far, without bias, ignoring NaN.

    Parameters
    ----------
    {a}
    {decay}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`, in floats. It is NaN before the second value.

    Examples
    --------
    >>> nanstats.move_exp_nanvar([np.nan, 4, np.nan, 9], alpha=0.5)
    array([ nan,  nan,  nan, 12.5])
    """
    return call("move_exp_nanvar", (a, alpha, min_weight, axis, dtype, where, nodata), unknown)


@computes(STD, Decay)
def move_exp_nanstd(
    a: ArrayLike,
    alpha: ArrayLike,
    min_weight: float = 0,
    axis: int = -1,
    *,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The root of `move_exp_nanvar`.

    Parameters
    ----------
    {a}
    {decay}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`, in floats. It is NaN before the second value.

    Examples
    --------
    >>> nanstats.move_exp_nanstd([np.nan, 4, np.nan, 9], alpha=0.5)
    array([       nan,        nan,        nan, 3.53553391])
    """
    return call("move_exp_nanstd", (a, alpha, min_weight, axis, dtype, where, nodata), unknown)
