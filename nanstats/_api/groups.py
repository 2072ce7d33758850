"""Counts, sums, products, moments, extremes and ends of groups."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Group
from nanstats._rules.statistics import (
    ARGMAX,
    ARGMIN,
    COUNT,
    FIRST,
    LAST,
    MAX,
    MEAN,
    MIN,
    PRODUCT,
    STD,
    SUM,
    VAR,
)


@computes(COUNT, Group)
def group_nancount(
    a: ArrayLike,
    labels: ArrayLike,
    axis: Axis = -1,
    *,
    num_labels: int | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    **unknown: Never,
) -> Any:
    """How many values of each group are not missing.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {rounded}
    {where}
    {nodata}

    Returns
    -------
    array
        With the groups in the place of `axis`.

    Examples
    --------
    >>> nanstats.group_nancount([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([1, 0, 2])
    """
    return call("group_nancount", (a, labels, axis, num_labels, dtype, where, nodata), unknown)


@computes(SUM, Group)
def group_nansum(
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
    """The sum of each group, ignoring NaN.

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
        With the groups in the place of `axis`, in the dtype of `nansum`. An empty group gives 0.

    Examples
    --------
    >>> nanstats.group_nansum([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([7., 0., 4.])
    """
    return call(
        "group_nansum",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(PRODUCT, Group)
def group_nanprod(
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
    """The product of each group, ignoring NaN.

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
        With the groups in the place of `axis`, in the dtype of `nanprod`. An empty group gives 1.

    Examples
    --------
    >>> nanstats.group_nanprod([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([7., 1., 3.])
    """
    return call(
        "group_nanprod",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(MEAN, Group)
def group_nanmean(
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
    """The mean of each group, ignoring NaN.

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
    >>> nanstats.group_nanmean([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 7., nan,  2.])
    """
    return call(
        "group_nanmean",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(VAR, Group)
def group_nanvar(
    a: ArrayLike,
    labels: ArrayLike,
    axis: Axis = -1,
    *,
    num_labels: int | None = None,
    ddof: float = 0,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The variance of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {ddof}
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
    >>> nanstats.group_nanvar([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 0., nan,  1.])
    """
    return call(
        "group_nanvar",
        (a, labels, axis, num_labels, ddof, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(STD, Group)
def group_nanstd(
    a: ArrayLike,
    labels: ArrayLike,
    axis: Axis = -1,
    *,
    num_labels: int | None = None,
    ddof: float = 0,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The standard deviation of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {ddof}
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
    >>> nanstats.group_nanstd([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 0., nan,  1.])
    """
    return call(
        "group_nanstd",
        (a, labels, axis, num_labels, ddof, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(MIN, Group)
def group_nanmin(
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
    """The least value of each group, ignoring NaN.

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
        booleans give float64, unless `fill_value` is an integer.

    Examples
    --------
    >>> nanstats.group_nanmin([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 7., nan,  1.])
    """
    return call(
        "group_nanmin",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(MAX, Group)
def group_nanmax(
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
    """The greatest value of each group, ignoring NaN.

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
        booleans give float64, unless `fill_value` is an integer.

    Examples
    --------
    >>> nanstats.group_nanmax([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 7., nan,  3.])
    """
    return call(
        "group_nanmax",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(ARGMIN, Group)
def group_nanargmin(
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
    """The first position of each group's least value, ignoring NaN.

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
        With the groups in the place of `axis`. The positions count along all of that axis.
        Without `fill_value`, an empty group is a ValueError.

    Examples
    --------
    >>> nanstats.group_nanargmin([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1], fill_value=-1)
    array([ 1, -1,  0])
    """
    return call(
        "group_nanargmin",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(ARGMAX, Group)
def group_nanargmax(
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
    """The first position of each group's greatest value, ignoring NaN.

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
        With the groups in the place of `axis`. The positions count along all of that axis.
        Without `fill_value`, an empty group is a ValueError.

    Examples
    --------
    >>> nanstats.group_nanargmax([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1], fill_value=-1)
    array([ 1, -1,  2])
    """
    return call(
        "group_nanargmax",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(FIRST, Group)
def group_nanfirst(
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
    """The first value of each group that is not missing.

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
        booleans give float64, unless `fill_value` is an integer.

    Examples
    --------
    >>> nanstats.group_nanfirst([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 7., nan,  1.])
    """
    return call(
        "group_nanfirst",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(LAST, Group)
def group_nanlast(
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
    """The last value of each group that is not missing.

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
        booleans give float64, unless `fill_value` is an integer.

    Examples
    --------
    >>> nanstats.group_nanlast([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([ 7., nan,  3.])
    """
    return call(
        "group_nanlast",
        (a, labels, axis, num_labels, dtype, where, nodata, min_count, fill_value),
        unknown,
    )
