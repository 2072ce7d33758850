"""Medians, quantiles and percentiles."""

from typing import Any, Never

from numpy.typing import ArrayLike

from nanstats._api.docs import Axis
from nanstats._api.statistical import computes
from nanstats._dispatch import call
from nanstats._rules.over import Reduce
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import QUANTILE


@computes(QUANTILE, Reduce)
def nanmedian(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The median along the given axes, ignoring NaN and NaT.

    Parameters
    ----------
    {a}
    {axis}
    {out}
    {overwrite_input}
    {keepdims}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    {median result}

    Examples
    --------
    >>> frames = np.array([[10, np.nan, 4], [3, 2, 1], [5, 8, np.nan]])
    >>> nanstats.nanmedian(frames, axis=0)
    array([5. , 5. , 2.5])
    >>> nanstats.nanmedian(np.uint16([0, 7, 9, 0]), nodata=0)
    np.float64(8.0)
    """
    return call(
        "nanmedian",
        (a, axis, out, overwrite_input, keepdims, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(QUANTILE, Reduce, skips_nan=False)
def median(
    a: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """The median along the given axes, NaN for a slice that holds a NaN.

    Parameters
    ----------
    {a}
    {axis}
    {out}
    {overwrite_input}
    {keepdims}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    {median result}

    Examples
    --------
    >>> nanstats.median([[1, 3, 8], [2, np.nan, 4]], axis=1)
    array([ 3., nan])
    >>> nanstats.median([1, 3, 8], where=[True, True, False])
    np.float64(2.0)
    """
    return call(
        "median",
        (a, axis, out, overwrite_input, keepdims, dtype, where, nodata, min_count, fill_value),
        unknown,
    )


@computes(QUANTILE, Reduce)
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """Quantiles along the given axes, ignoring NaN and NaT.

    Parameters
    ----------
    {a}
    q : array_like of float
        From 0 to 1, in at most two dimensions.
    {axis}
    {out}
    {overwrite_input}
    {method}
    {keepdims}
    {weights}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    {quantile result}

    Examples
    --------
    >>> nanstats.nanquantile([1, np.nan, 2, 3, 4], [0.25, 0.5])
    array([1.75, 2.5 ])
    >>> nanstats.nanquantile([1, np.nan, 3], 0.5, method="inverted_cdf", weights=[1, 9, 2])
    np.float64(3.0)
    """
    return call(
        "nanquantile",
        (
            a,
            q,
            axis,
            out,
            overwrite_input,
            method,
            keepdims,
            weights,
            dtype,
            where,
            nodata,
            min_count,
            fill_value,
        ),
        unknown,
    )


@computes(QUANTILE, Reduce, skips_nan=False)
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """Quantiles along the given axes, NaN for a slice that holds a NaN.

    Parameters
    ----------
    {a}
    q : array_like of float
        From 0 to 1, in at most two dimensions.
    {axis}
    {out}
    {overwrite_input}
    {method}
    {keepdims}
    {weights}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    {quantile result}

    Examples
    --------
    >>> nanstats.quantile([[1, 2, 4], [8, 16, 32]], 0.75, axis=1, method="lower")
    array([ 2, 16])
    """
    return call(
        "quantile",
        (
            a,
            q,
            axis,
            out,
            overwrite_input,
            method,
            keepdims,
            weights,
            dtype,
            where,
            nodata,
            min_count,
            fill_value,
        ),
        unknown,
    )


@computes(QUANTILE, Reduce, q_scale=100)
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """Percentiles along the given axes, ignoring NaN and NaT.

    Parameters
    ----------
    {a}
    q : array_like of float
        From 0 to 100, in at most two dimensions.
    {axis}
    {out}
    {overwrite_input}
    {method}
    {keepdims}
    {weights}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    {quantile result}

    Examples
    --------
    >>> rain = np.array([[0, 2, np.nan, 10], [1, 1, 3, 5]])
    >>> nanstats.nanpercentile(rain, [50, 75], axis=1)
    array([[2. , 2. ],
           [6. , 3.5]])
    """
    return call(
        "nanpercentile",
        (
            a,
            q,
            axis,
            out,
            overwrite_input,
            method,
            keepdims,
            weights,
            dtype,
            where,
            nodata,
            min_count,
            fill_value,
        ),
        unknown,
    )


@computes(QUANTILE, Reduce, skips_nan=False, q_scale=100)
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axis = None,
    out: AnyArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
    dtype: Any = None,
    where: ArrayLike = True,
    nodata: Any = None,
    min_count: int | None = None,
    fill_value: Any = None,
    **unknown: Never,
) -> Any:
    """Percentiles along the given axes, NaN for a slice that holds a NaN.

    Parameters
    ----------
    {a}
    q : array_like of float
        From 0 to 100, in at most two dimensions.
    {axis}
    {out}
    {overwrite_input}
    {method}
    {keepdims}
    {weights}
    {rounded}
    {where}
    {nodata}
    {too few}

    Returns
    -------
    {quantile result}

    Examples
    --------
    >>> nanstats.percentile(np.int16([-9999, 10, 20, 30]), 25, nodata=-9999)
    np.float64(15.0)
    """
    return call(
        "percentile",
        (
            a,
            q,
            axis,
            out,
            overwrite_input,
            method,
            keepdims,
            weights,
            dtype,
            where,
            nodata,
            min_count,
            fill_value,
        ),
        unknown,
    )
