"""How many values are missing, and whether any are."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Reduce
from nanstats._rules.statistics import (
    ALL_MISSING,
    ANY_MISSING,
    COUNT,
)


@computes(COUNT, Reduce)
def nancount(
    a: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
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
    return call("nancount", (a, axis, keepdims, where, nodata), unknown)


@computes(ANY_MISSING, Reduce)
def anynan(
    a: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """Whether any value along the given axes is missing. It reads no further than the first.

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
        Of booleans. Whatever is masked, `nodata`, or False in `where` is missing too.

    Examples
    --------
    >>> nanstats.anynan([[1, np.nan], [2, 4]], axis=1)
    array([ True, False])
    """
    return call("anynan", (a, axis, keepdims, where, nodata), unknown)


@computes(ALL_MISSING, Reduce)
def allnan(
    a: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """Whether all values along the given axes are missing, as they are if there are none.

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
        Of booleans. Whatever is masked, `nodata`, or False in `where` is missing too.

    Examples
    --------
    >>> nanstats.allnan([[1, np.nan], [2, np.nan]], axis=0)
    array([False,  True])
    """
    return call("allnan", (a, axis, keepdims, where, nodata), unknown)
