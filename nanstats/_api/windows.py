"""Moving, filtered and grouped statistics."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Filter, Group, Move
from nanstats._rules.statistics import MEAN, QUANTILE, SUM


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
    """The median of a moving window, ignoring NaN. It takes the place of bottleneck's.

    Parameters
    ----------
    {a}
    {window}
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
    """The mean of a moving window, ignoring NaN. It takes the place of bottleneck's.

    Parameters
    ----------
    {a}
    {window}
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


@computes(QUANTILE, Filter)
def nanmedian_filter(
    a: ArrayLike,
    size: int | Sequence[int],
    *,
    mode: str = "reflect",
    cval: Any = math.nan,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The median of a box around each entry, ignoring NaN.

    Boxes are placed as in `scipy.ndimage.median_filter`. Of an even number of values,
    this takes the mean of the middle two, where that takes the upper.

    Parameters
    ----------
    {a}
    size : int or sequence of int
        Of the box, along all axes or along each.
    mode : str, optional
        What lies beyond the edges: 'reflect', 'mirror', 'nearest', 'wrap' or 'constant'.
    cval : scalar, optional
        The constant. By default, nothing lies there.
    {where}
    {nodata}

    Returns
    -------
    array
        Of the shape of `a`. Integers and booleans give float64.

    Examples
    --------
    >>> nanstats.nanmedian_filter([[1, 90, 3], [np.nan, 2, 4]], 3, mode="constant")
    array([[2. , 3. , 3.5],
           [2. , 3. , 3.5]])
    """
    return call("nanmedian_filter", (a, size, mode, cval, where, nodata))


@computes(QUANTILE, Group)
def group_nanmedian(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The median of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {where}
    {nodata}

    Returns
    -------
    array
        With the groups in the place of `axis`. An empty group gives NaN. Integers and
        booleans give float64.

    Examples
    --------
    >>> nanstats.group_nanmedian([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 7., nan,  2.])
    """
    return call("group_nanmedian", (a, labels, axis, num_labels, where, nodata))


@computes(QUANTILE, Group)
def group_nanquantile(
    a: ArrayLike,
    labels: ArrayLike,
    q: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    method: str = "linear",
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """Quantiles of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    q : array_like of float
        From 0 to 1, in at most two dimensions.
    {groups}
    {method}
    {where}
    {nodata}

    Returns
    -------
    array
        The axes of `q`, then those of `a` with the groups in the place of `axis`. An empty
        group gives NaN. The dtype is that of `nanquantile`, or float64 if that has no NaN.

    Examples
    --------
    >>> nanstats.group_nanquantile([1, 10, 3, 20], [0, 1, 0, 1], 0.25)
    array([ 1.5, 12.5])
    """
    return call("group_nanquantile", (a, labels, q, axis, num_labels, method, where, nodata))


@computes(SUM, Group)
def group_nansum(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """The sum of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {where}
    {nodata}

    Returns
    -------
    array
        With the groups in the place of `axis`, in the dtype of `nansum`. An empty group gives 0.

    Examples
    --------
    >>> nanstats.group_nansum([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([7., 0., 4.])
    """
    return call("group_nansum", (a, labels, axis, num_labels, where, nodata))
