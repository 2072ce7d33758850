"""Statistics of a box around each entry."""

import math
from collections.abc import Sequence
from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Filter
from nanstats._rules.statistics import QUANTILE


@computes(QUANTILE, Filter)
def nanmedian_filter(
    a: ArrayLike,
    size: int | Sequence[int],
    *,
    mode: str = "reflect",
    cval: Any = math.nan,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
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
    return call("nanmedian_filter", (a, size, mode, cval, where, nodata), unknown)
