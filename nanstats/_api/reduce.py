"""The one path of an order statistic: validate, compute, wrap."""

from typing import Any, NamedTuple

import numpy as np

from nanstats import _dispatch
from nanstats._api import validate
from nanstats._dispatch import wrappers
from nanstats._rules import dtypes
from nanstats._rules.messages import warn_empty
from nanstats._rules.methods import MEDIAN, METHODS, Method
from nanstats._rules.request import Array, Request

_HALF = np.array(0.5)


class Quantiles(NamedTuple):
    """The arguments that a quantile has and a median has not."""

    q: Any
    whole: int
    """The q of the maximum: 1 or 100."""
    method: str
    weights: Any


def _statistic(asked: Quantiles | None, data: dtypes.DType) -> tuple[Array, Method, dtypes.DType]:
    """The fractions, the method and the result's dtype."""
    q, method, q_dtype = _HALF, MEDIAN, None
    if asked is not None:
        if data.kind == "c":
            raise TypeError("a must be an array of real numbers")
        q, q_dtype = validate.quantiles(asked.q, asked.whole)
        method = validate.method(asked.method)
        if asked.method == "linear" and q_dtype.kind in "biu":
            method = METHODS["lower"]
        if type(asked.q) in (int, float):
            q_dtype = None
        if data.kind in "mM":
            q = q.astype(np.float64)
    if not method.interpolates:
        return q, method, dtypes.selected_dtype(data)
    if data.kind not in "biufcmMO":
        raise TypeError(f"cannot interpolate between values of dtype {data}")
    return q, method, dtypes.interpolated_dtype(data, q_dtype)


def _storable(result: Array, stored_as: dtypes.DType, any_empty: bool, nodata: Any) -> Array:
    """Make sure that no missing result passes for a number."""
    if any_empty and nodata is None:
        for dtype in (result.dtype, stored_as):
            if not dtypes.has_nan(dtype):
                raise ValueError(
                    f"a slice has no values, and a result of dtype {dtype} cannot hold NaN: "
                    "pass nodata= to mark such slices"
                )
    if dtypes.has_nan(stored_as) or stored_as == result.dtype:
        return result
    is_missing = result != result
    if any_empty and not dtypes.has_nan(result.dtype):
        is_missing = result == nodata
    if not is_missing.any():
        return result
    if nodata is None:
        raise TypeError(f"cannot store NaN in out of dtype {stored_as}")
    stored: Array = np.where(is_missing, np.zeros_like(result), result).astype(stored_as)
    stored[is_missing] = validate.nodata(nodata[()], stored_as)
    return stored


def order_statistic(
    a: Any,
    asked: Quantiles | None,
    axis: Any,
    out: Any,
    keepdims: Any,
    where: Any,
    nodata: Any,
    *,
    skips_nan: bool,
) -> Any:
    """The quantiles that are `asked` for, or else the median."""
    source = wrappers.unwrap(a)
    values = source.values
    q, method, dtype = _statistic(asked, values.dtype)
    axes = validate.axes(axis, values.ndim)
    where = validate.where(where, values.shape)
    weights = None
    if asked is not None and asked.weights is not None:
        all_count = not skips_nan and where is None and nodata is None and source.mask is None
        weights = validate.weights(asked.weights, asked.method, values.shape, axis, all_count)
    # Of NumPy's functions, only `quantile` and `percentile` refuse to truncate into `out`.
    strict_out = asked is not None and not skips_nan and method.interpolates
    if nodata is not None:
        nodata = wrappers.magnitude(nodata, source.unit)
        nodata = validate.nodata(nodata, values.dtype)
        if nodata != nodata:
            nodata, skips_nan = None, True

    keepdims = keepdims is not np._NoValue and bool(keepdims)
    if isinstance(source.like, np.matrix) and len(axes) == 1 and q.ndim == 0:
        keepdims = True
    kept = tuple(
        1 if i in axes else n for i, n in enumerate(values.shape) if keepdims or i not in axes
    )
    if out is not None:
        validate.out(out, q.shape + kept, dtype, strict_out)

    request = Request(
        axes, q, method, asked is None, dtype, skips_nan, where, source.mask, nodata, weights
    )
    result, any_empty, is_empty = _dispatch.backend_for(values, request).quantiles(values, request)

    if keepdims:
        result = result.reshape(q.shape + kept)
    shows_mask = is_empty is not None and (out is None or hasattr(out, "mask"))
    if not shows_mask:
        result = _storable(result, dtype if out is None else out.dtype, any_empty, nodata)
        if any_empty:
            warn_empty()
    wrapped = wrappers.rewrap(
        source, result, is_empty.reshape(kept) if is_empty is not None and shows_mask else None
    )
    if out is None:
        return wrapped
    wrappers.store(out, wrapped, source.unit)
    return out
