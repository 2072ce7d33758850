"""Sums, moments, extremes and counts that skip missing values.

Each function first offers a plain call to the compiled shortcut, which may decline it.
"""

from typing import Any

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis, documented
from nanstats._api.summary_operation import Summarise
from nanstats._dispatch import call, shortcuts
from nanstats._dispatch.shortcuts import QUICK_TYPES
from nanstats._rules.space import AnyArray


def _summary(
    statistic: str,
    a: Any,
    axis: Any,
    out: Any,
    keepdims: Any,
    where: Any,
    nodata: Any,
    dtype: Any = None,
    initial: Any = None,
    ddof: Any = 0,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    if type(a) in QUICK_TYPES and out is nodata is dtype is initial is mean is correction is None:
        result = shortcuts.quick_summary(a, statistic, axis, keepdims, where, ddof)
        if result is not None:
            return result
    operands = {
        "a": a,
        "where": where,
        "nodata": nodata,
        "initial": initial,
        "mean": mean,
        "out": out,
    }
    return call(Summarise(statistic, axis, keepdims, dtype, ddof, correction), operands)


@documented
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

    Returns
    -------
    array or scalar
        Summed in float64 at least. Integers give 64-bit integers, and no values give 0.

    Examples
    --------
    >>> nanstats.nansum([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([6., 6.])
    """
    return _summary("sum", a, axis, out, keepdims, where, nodata, dtype, initial)


@documented
def nanmean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    nodata: Any = None,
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
    return _summary("mean", a, axis, out, keepdims, where, nodata, dtype)


@documented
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
    return _summary(
        "var", a, axis, out, keepdims, where, nodata, dtype, None, ddof, mean, correction
    )


@documented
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
    return _summary(
        "std", a, axis, out, keepdims, where, nodata, dtype, None, ddof, mean, correction
    )


@documented
def nanmin(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    nodata: Any = None,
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
    return _summary("min", a, axis, out, keepdims, where, nodata, None, initial)


@documented
def nanmax(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
    *,
    nodata: Any = None,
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
    return _summary("max", a, axis, out, keepdims, where, nodata, None, initial)


@documented
def nanargmin(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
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
    return _summary("argmin", a, axis, out, keepdims, where, nodata)


@documented
def nanargmax(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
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
    return _summary("argmax", a, axis, out, keepdims, where, nodata)


@documented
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
    return _summary("count", a, axis, None, keepdims, where, nodata)
