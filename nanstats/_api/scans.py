"""Running sums and products, and the filling of gaps."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import BackScan, Scan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import LAST, PRODUCT, SUM


@computes(SUM, Scan)
def nancumsum(
    a: ArrayLike,
    axis: int | None = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    *,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The running sum, in which a missing value counts as 0.

    Parameters
    ----------
    {a}
    {series axis}
    {dtype}
    {out}
    {where}
    {nodata}

    Returns
    -------
    array
        In the shape of `a`, or flat without `axis`. Integers give 64-bit integers.
        Floats are summed in float64 at least.

    Examples
    --------
    >>> nanstats.nancumsum([1, np.nan, 5])
    array([1., 1., 6.])
    """
    return call("nancumsum", (a, axis, dtype, out, where, nodata), unknown)


@computes(PRODUCT, Scan)
def nancumprod(
    a: ArrayLike,
    axis: int | None = None,
    dtype: Any = None,
    out: AnyArray | None = None,
    *,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The running product, in which a missing value counts as 1.

    Parameters
    ----------
    {a}
    {series axis}
    {dtype}
    {out}
    {where}
    {nodata}

    Returns
    -------
    array
        In the shape of `a`, or flat without `axis`. Integers give 64-bit integers.
        A result that overflows or vanishes does not spoil those after it.

    Examples
    --------
    >>> nanstats.nancumprod([2, np.nan, 5])
    array([ 2.,  2., 10.])
    """
    return call("nancumprod", (a, axis, dtype, out, where, nodata), unknown)


@computes(LAST, Scan)
def ffill(
    a: ArrayLike,
    *,
    limit: int | None = None,
    axis: int = -1,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """A copy of `a` in which each missing value is the last one before it.

    Parameters
    ----------
    {a}
    {limit}
    {where}
    {nodata}

    Returns
    -------
    {filled}

    Examples
    --------
    >>> nanstats.ffill([np.nan, 1, np.nan, np.nan, 4], limit=1)
    array([nan,  1.,  1., nan,  4.])
    """
    return call("ffill", (a, limit, axis, where, nodata), unknown)


@computes(LAST, BackScan)
def bfill(
    a: ArrayLike,
    *,
    limit: int | None = None,
    axis: int = -1,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """A copy of `a` in which each missing value is the next one after it.

    Parameters
    ----------
    {a}
    {limit}
    {where}
    {nodata}

    Returns
    -------
    {filled}

    Examples
    --------
    >>> nanstats.bfill(np.uint8([0, 1, 0, 4, 0]), nodata=0)
    array([1, 1, 4, 4, 0], dtype=uint8)
    """
    return call("bfill", (a, limit, axis, where, nodata), unknown)
