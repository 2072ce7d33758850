"""The least and the greatest values, and their positions."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Reduce
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import ARGMAX, ARGMIN, MAX, MIN, MINMAX


@computes(MIN, Reduce)
def nanmin(
    a: ArrayLike,
    axis: Axis = None,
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
    {too few}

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
    return call(
        "nanmin", (a, axis, out, keepdims, initial, where, nodata, min_count, fill_value), unknown
    )


@computes(MAX, Reduce)
def nanmax(
    a: ArrayLike,
    axis: Axis = None,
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
    {too few}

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
    return call(
        "nanmax", (a, axis, out, keepdims, initial, where, nodata, min_count, fill_value), unknown
    )


@computes(MINMAX, Reduce)
def nanminmax(
    a: ArrayLike,
    axis: Axis = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> tuple[Any, Any]:
    """The least and the greatest value along the given axes, in one pass, ignoring NaN.

    Parameters
    ----------
    {a}
    {axis}
    {keepdims}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    min, max : array or scalar
        As `nanmin` and `nanmax` give them.

    Examples
    --------
    >>> nanstats.nanminmax([[1, np.nan, 5], [2, 4, np.nan]], axis=1)
    (array([1., 2.]), array([5., 4.]))
    """
    least, greatest = call(
        "nanminmax", (a, axis, keepdims, where, nodata, min_count, fill_value), unknown
    )
    return least, greatest


@computes(ARGMIN, Reduce)
def nanargmin(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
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
    {too few}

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
    return call(
        "nanargmin", (a, axis, out, keepdims, where, nodata, min_count, fill_value), unknown
    )


@computes(ARGMAX, Reduce)
def nanargmax(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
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
    {too few}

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
    return call(
        "nanargmax", (a, axis, out, keepdims, where, nodata, min_count, fill_value), unknown
    )
