"""Statistics of groups."""

from typing import Any

from numpy.typing import ArrayLike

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
    QUANTILE,
    STD,
    SUM,
    VAR,
)


@computes(COUNT, Group)
def group_nancount(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
) -> Any:
    """How many values of each group are not missing.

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
        With the groups in the place of `axis`.

    Examples
    --------
    >>> nanstats.group_nancount([1, 7, 3, np.nan, 99], [2, 0, 2, 0, -1])
    array([1, 0, 2])
    """
    return call("group_nancount", (a, labels, axis, num_labels, where, nodata))


@computes(SUM, Group)
def group_nansum(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The sum of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
    return call("group_nansum", (a, labels, axis, num_labels, where, nodata, min_count, fill_value))


@computes(MEAN, Group)
def group_nanmean(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The mean of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
        "group_nanmean", (a, labels, axis, num_labels, where, nodata, min_count, fill_value)
    )


@computes(VAR, Group)
def group_nanvar(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    ddof: float = 0,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The variance of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {ddof}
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
        "group_nanvar", (a, labels, axis, num_labels, ddof, where, nodata, min_count, fill_value)
    )


@computes(STD, Group)
def group_nanstd(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    ddof: float = 0,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The standard deviation of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
    {ddof}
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
        "group_nanstd", (a, labels, axis, num_labels, ddof, where, nodata, min_count, fill_value)
    )


@computes(MIN, Group)
def group_nanmin(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The least value of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
    return call("group_nanmin", (a, labels, axis, num_labels, where, nodata, min_count, fill_value))


@computes(MAX, Group)
def group_nanmax(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The greatest value of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
    return call("group_nanmax", (a, labels, axis, num_labels, where, nodata, min_count, fill_value))


@computes(ARGMIN, Group)
def group_nanargmin(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The first position of each group's least value, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
        "group_nanargmin", (a, labels, axis, num_labels, where, nodata, min_count, fill_value)
    )


@computes(ARGMAX, Group)
def group_nanargmax(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The first position of each group's greatest value, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
        "group_nanargmax", (a, labels, axis, num_labels, where, nodata, min_count, fill_value)
    )


@computes(FIRST, Group)
def group_nanfirst(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The first value of each group that is not missing.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
        "group_nanfirst", (a, labels, axis, num_labels, where, nodata, min_count, fill_value)
    )


@computes(LAST, Group)
def group_nanlast(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The last value of each group that is not missing.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
        "group_nanlast", (a, labels, axis, num_labels, where, nodata, min_count, fill_value)
    )


@computes(QUANTILE, Group)
def group_nanmedian(
    a: ArrayLike,
    labels: ArrayLike,
    axis: int = -1,
    *,
    num_labels: int | None = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
) -> Any:
    """The median of each group, ignoring NaN.

    Parameters
    ----------
    {a}
    {labels}
    {groups}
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
        "group_nanmedian", (a, labels, axis, num_labels, where, nodata, min_count, fill_value)
    )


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
    min_count: int | None = None,
    fill_value: Any = None,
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
        (a, labels, q, axis, num_labels, method, where, nodata, min_count, fill_value),
    )
