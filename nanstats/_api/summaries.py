"""Sums, moments, extremes and counts that skip missing values."""

from typing import Any

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Reduce
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import ARGMAX, ARGMIN, COUNT, MAX, MEAN, MIN, STD, SUM, VAR


@computes(SUM, Reduce)
def nansum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The sum along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {dtype}
    {out}
    {keepdims}
    {initial}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        Summed in float64 at least. Integers give 64-bit integers, and no values give 0.

    Examples
    --------
    >>> nanstats.nansum([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([6., 6.])
    """
    return call(
        "nansum", (a, axis, dtype, out, keepdims, initial, where, nodata, min_count, fill_value)
    )


@computes(MEAN, Reduce)
def nanmean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The mean along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {dtype}
    {out}
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        Integers give float64, and times keep their dtype.
        A slice without values gives NaN and, on the CPU, a RuntimeWarning.

    Examples
    --------
    >>> nanstats.nanmean([[1, np.nan, 5], [2, 4, np.nan]])
    np.float64(3.0)
    """
    return call("nanmean", (a, axis, dtype, out, keepdims, where, nodata, min_count, fill_value))


@computes(VAR, Reduce)
def nanvar(
    a: ArrayLike,
    axis: Axis = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The variance along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {dtype}
    {out}
    {ddof}
    {keepdims}
    {where}
    {mean}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        Integers give float64. A slice with no more values than `ddof` gives NaN and, on
        the CPU, a RuntimeWarning.

    Examples
    --------
    >>> nanstats.nanvar([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([4., 1.])
    """
    return call(
        "nanvar",
        (
            a,
            axis,
            dtype,
            out,
            ddof,
            keepdims,
            where,
            mean,
            correction,
            nodata,
            min_count,
            fill_value,
        ),
    )


@computes(STD, Reduce)
def nanstd(
    a: ArrayLike,
    axis: Axis = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike | None = None,
    correction: float | None = None,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The standard deviation along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {dtype}
    {out}
    {ddof}
    {keepdims}
    {where}
    {mean}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        Integers give float64. A slice with no more values than `ddof` gives NaN and, on
        the CPU, a RuntimeWarning.

    Examples
    --------
    >>> nanstats.nanstd([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([2., 1.])
    """
    return call(
        "nanstd",
        (
            a,
            axis,
            dtype,
            out,
            ddof,
            keepdims,
            where,
            mean,
            correction,
            nodata,
            min_count,
            fill_value,
        ),
    )


@computes(MIN, Reduce)
def nanmin(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The least value along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {out}
    {keepdims}
    {initial}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        A slice without values gives NaN, or `nodata` for integers, and on the CPU a
        RuntimeWarning.

    Examples
    --------
    >>> nanstats.nanmin([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([1., 2.])
    """
    return call("nanmin", (a, axis, out, keepdims, initial, where, nodata, min_count, fill_value))


@computes(MAX, Reduce)
def nanmax(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The greatest value along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {out}
    {keepdims}
    {initial}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        A slice without values gives NaN, or `nodata` for integers, and on the CPU a
        RuntimeWarning.

    Examples
    --------
    >>> nanstats.nanmax([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([5., 4.])
    """
    return call("nanmax", (a, axis, out, keepdims, initial, where, nodata, min_count, fill_value))


@computes(ARGMIN, Reduce)
def nanargmin(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The first position of the least value along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {out}
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        For several axes, the position counts through them in C order. A slice without
        values is a ValueError.

    Examples
    --------
    >>> nanstats.nanargmin([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([0, 0])
    """
    return call("nanargmin", (a, axis, out, keepdims, where, nodata, min_count, fill_value))


@computes(ARGMAX, Reduce)
def nanargmax(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The first position of the greatest value along the given axes, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {out}
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array or scalar
        For several axes, the position counts through them in C order. A slice without
        values is a ValueError.

    Examples
    --------
    >>> nanstats.nanargmax([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([2, 1])
    """
    return call("nanargmax", (a, axis, out, keepdims, where, nodata, min_count, fill_value))


@computes(COUNT, Reduce)
def nancount(
    a: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """How many values along the given axes are not missing.

    Parameters
    ----------
    {a}
    {axis}
    {keepdims}
    {where}
    {nodata}

    Returns
    -------
    array or scalar
        Of integers.

    Examples
    --------
    >>> nanstats.nancount([[1, np.nan, 5], [2, 4, np.nan]], axis=0)
    array([2, 1, 1])
    """
    return call("nancount", (a, axis, keepdims, where, nodata))
