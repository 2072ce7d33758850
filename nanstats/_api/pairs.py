"""Covariances and correlations of all pairs of series."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Pairs
from nanstats._rules.statistics import (
    CORR,
    COV,
)


@computes(COV, Pairs)
def nancovmatrix(
    a: ArrayLike,
    axis: int = -1,
    *,
    min_count: int | None = None,
    ddof: float = 1,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """The covariance of each pair of series, over the positions at which both have a value.

    Parameters
    ----------
    {pairs}
    {ddof}
    {where}
    {nodata}

    Returns
    -------
    array
        The other axes, with the last of them twice. Integers give float64.

    Examples
    --------
    >>> nanstats.nancovmatrix([[1, 2, 3, np.nan], [2, 0, 4, 2]]).round(2)
    array([[1.  , 1.  ],
           [1.  , 2.67]])
    """
    return call("nancovmatrix", (a, axis, min_count, ddof, where, nodata), unknown)


@computes(CORR, Pairs)
def nancorrmatrix(
    a: ArrayLike,
    axis: int = -1,
    *,
    min_count: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """Pearson's correlation of each pair of series, over the positions where both have a value.

    Parameters
    ----------
    {pairs}
    {where}
    {nodata}

    Returns
    -------
    array
        The other axes, with the last of them twice. It is NaN where a series is constant.

    Examples
    --------
    >>> nanstats.nancorrmatrix([[1, 2, 3, np.nan], [2, 0, 4, 9]])
    array([[1. , 0.5],
           [0.5, 1. ]])
    """
    return call("nancorrmatrix", (a, axis, min_count, where, nodata), unknown)
