"""Sums, products and moments that skip missing values."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Reduce
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import MEAN, PRODUCT, STD, SUM, VAR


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
    **unknown: Never,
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
        "nansum",
        (a, axis, dtype, out, keepdims, initial, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(PRODUCT, Reduce)
def nanprod(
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
    **unknown: Never,
) -> Any:
    """The product along the given axes, ignoring NaN.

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
        Multiplied in float64 at least, and so that nothing overflows on the way. Integers give
        64-bit integers, and no values give 1.

    Examples
    --------
    >>> nanstats.nanprod([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    array([5., 8.])
    """
    return call(
        "nanprod",
        (a, axis, dtype, out, keepdims, initial, where, nodata, min_count, fill_value),
        unknown,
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
    **unknown: Never,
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
    return call(
        "nanmean", (a, axis, dtype, out, keepdims, where, nodata, min_count, fill_value), unknown
    )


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
    **unknown: Never,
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
        unknown,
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
    **unknown: Never,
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
        unknown,
    )
