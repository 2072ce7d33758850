"""Order statistics of groups."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.robust import ClippedStats
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Group
from nanstats._rules.statistics import (
    CLIPPED_STATS,
    MAD,
    QUANTILE,
)


@computes(QUANTILE, Group)
def group_nanmedian(
    a: ArrayLike,
    labels: ArrayLike,
    axis: Axis = -1,
    *,
    num_labels: int | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The median of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {rounded}
    {where}
    {nodata}
    {too few}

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
    return call(
        "group_nanmedian",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(QUANTILE, Group)
def group_nanquantile(
    a: ArrayLike,
    labels: ArrayLike,
    q: ArrayLike,
    axis: Axis = -1,
    *,
    num_labels: int | None = None,
    method: str = "linear",
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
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
    {rounded}
    {where}
    {nodata}
    {too few}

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
    return call(
        "group_nanquantile",
        (a, labels, q, axis, num_labels, method, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(MAD, Group)
def group_nanmad(
    a: ArrayLike,
    labels: ArrayLike,
    axis: Axis = -1,
    *,
    num_labels: int | None = None,
    scale: float | str = 1.0,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The median absolute deviation of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {scale}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    array
        With the groups in the place of `axis`. An empty group gives NaN. Integers and
        booleans give float64.

    Examples
    --------
    >>> nanstats.group_nanmad([1, 7, 3, np.nan, 99], [2, 0, 2, 0, 2])
    array([ 0., nan,  2.])
    """
    return call(
        "group_nanmad",
        (a, labels, axis, num_labels, scale, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(CLIPPED_STATS, Group)
def group_sigma_clipped_stats(
    a: ArrayLike,
    labels: ArrayLike,
    axis: Axis = -1,
    *,
    num_labels: int | None = None,
    sigma: float = 3.0,
    sigma_lower: float | None = None,
    sigma_upper: float | None = None,
    maxiters: int | None = 5,
    stdfunc: str = "std",
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> ClippedStats:
    """The mean, median and standard deviation of what sigma clipping keeps of each group.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {clipping}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    mean, median, std : array
        With the groups in the place of `axis`. An empty group gives NaN. Integers and
        booleans give float64.

    Examples
    --------
    >>> labels = [0, 0, 0, 0, 0, 1]
    >>> nanstats.group_sigma_clipped_stats([1, 3, 1, 3, 1000, 7], labels, sigma=2).mean
    array([2., 7.])
    """
    return ClippedStats(
        *call(
            "group_sigma_clipped_stats",
            (
                a,
                labels,
                axis,
                num_labels,
                sigma,
                sigma_lower,
                sigma_upper,
                maxiters,
                stdfunc,
                dtype,
                where,
                nodata,
                min_count,
                fill_value,
            ),
            unknown,
        )
    )
