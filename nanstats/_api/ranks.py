"""Ranks, modes, and the positions of quantiles."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Rank, Reduce
from nanstats._rules.statistics import (
    ARGQUANTILE,
    MODE,
    RANK,
)


@computes(RANK, Rank)
def nanrankdata(
    a: ArrayLike,
    axis: int | None = None,
    *,
    method: str = "average",
    pct: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The rank of each value in its series, from 1, ignoring NaN and NaT.

    Parameters
    ----------
    {a}
    {series axis}
    method : str, optional
        What equal values get: the 'average', 'min' or 'max' of their ranks; 'dense', which is
        like 'min' without gaps; or 'ordinal', which ranks them by position.
    pct : bool, optional
        Divide by the number of values, or for 'dense' by that of the distinct ones.
    {where}
    {nodata}

    Returns
    -------
    array
        Of float64, in the shape of `a`, or flat without `axis`. A missing value gives NaN.

    Examples
    --------
    >>> nanstats.nanrankdata([30, np.nan, 10, 30])
    array([2.5, nan, 1. , 2.5])
    """
    return call("nanrankdata", (a, axis, method, pct, where, nodata), unknown)


@computes(MODE, Reduce)
def nanmode(
    a: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The commonest value along the given axes, ignoring NaN and NaT.

    Parameters
    ----------
    {a}
    {axis}
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        In the dtype of `a`. Of equally common values it is the least. A slice without values
        gives what it does in `nanmin`.

    Examples
    --------
    >>> nanstats.nanmode(np.uint8([[4, 0, 0], [7, 0, 2], [7, 5, 1]]), axis=0, nodata=0)
    array([7, 5, 1], dtype=uint8)
    """
    return call("nanmode", (a, axis, keepdims, where, nodata, min_count, fill_value), unknown)


@computes(ARGQUANTILE, Reduce)
def nanargquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    *,
    method: str = "lower",
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The first position of the value that `nanquantile` picks.

    Parameters
    ----------
    {a}
    q : array_like of float
        From 0 to 1, in at most two dimensions.
    {axis}
    method : str, optional
        One that picks a value: 'lower', 'higher', 'nearest', 'inverted_cdf' or
        'closest_observation'.
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        The axes of `q`, then those that remain of `a`. For several axes, the position counts
        through them in C order. A slice without values is a ValueError.

    Examples
    --------
    >>> nanstats.nanargquantile([9, np.nan, 2, 5, 7], 0.5)
    np.int64(3)
    """
    return call(
        "nanargquantile",
        (a, q, axis, method, keepdims, where, nodata, min_count, fill_value),
        unknown,
    )
