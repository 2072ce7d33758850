"""The backend of last resort: sort and gather, on the array API.

It serves other libraries and devices, dtypes without keys, and empty arrays.
"""

import math

import numpy as np

from nanstats._generic import arithmetic
from nanstats._rules import dtypes
from nanstats._rules.messages import BAD_WEIGHTS_MESSAGE
from nanstats._rules.request import Outcome, Request
from nanstats._rules.space import HOST, AnyArray, Space


def _filler(space: Space, request: Request) -> AnyArray:
    dtype = request.dtype
    if dtypes.has_nan(dtype):
        return space.from_numpy(np.array("NaT" if dtype.kind in "mM" else np.nan, dtype))
    return space.from_numpy(np.zeros((), dtype) if request.nodata is None else request.nodata)


def _missing_last(space: Space, rows: AnyArray, missing: AnyArray) -> AnyArray:
    """Rows in which nothing sorts after a missing value."""
    dtype = space.dtype_of(rows)
    if dtype.kind == "b":  # The standard does not sort booleans.
        return _missing_last(space, space.cast(rows, np.dtype(np.uint8)), missing)
    if dtype.kind in "iu":
        greatest = np.array(np.iinfo(dtype).max, dtype)
    elif dtypes.kind(dtype) in "fc":
        greatest = np.array(complex(np.inf, np.inf) if dtype.kind == "c" else np.inf, dtype)
    else:  # Only NumPy has such dtypes.
        greatest = np.partition(rows[~missing], -1)[-1:]
    return space.xp.where(missing, space.from_numpy(greatest), rows)


def _weighted_ranks(space: Space, weights: AnyArray, q: AnyArray) -> AnyArray:
    from array_api_compat import array_namespace

    xp = array_namespace(weights)
    sums = xp.cumulative_sum(space.cast(weights, np.dtype(np.float64)), axis=-1)
    shares = sums / sums[:, -1:]
    if xp.any(xp.isnan(shares[:, -1])):
        raise ValueError(BAD_WEIGHTS_MESSAGE)
    reached = ((shares >= q[i]) & (shares > 0) for i in range(q.shape[0]))
    return xp.stack([xp.argmax(xp.astype(one, xp.int8), axis=-1) for one in reached], axis=-1)


def _select(
    space: Space, rows: AnyArray, counts: AnyArray, weights: AnyArray | None, request: Request
) -> AnyArray:
    """One column for each quantile."""
    xp = space.xp
    # Ranks and interpolation need float64. If the device has none, they are done on the host.
    exact = space if space.has_float64 else HOST

    def there(x: AnyArray) -> AnyArray:
        return x if exact is space else space.to_numpy(x)

    def back(x: AnyArray, dtype: dtypes.DType) -> AnyArray:
        x = exact.cast(x, dtype)
        return x if exact is space else space.from_numpy(x)

    def gather(ranks: AnyArray) -> AnyArray:
        ranks = xp.minimum(back(ranks, space.dtype_of(counts)), counts - 1)
        return xp.take_along_axis(rows, xp.where(ranks > 0, ranks, 0), axis=-1)

    q = exact.from_numpy(request.q.reshape(-1))
    if weights is not None:
        order = xp.argsort(rows, axis=-1, stable=True)
        rows, weights = (xp.take_along_axis(x, order, axis=-1) for x in (rows, weights))
        return gather(_weighted_ranks(exact, there(weights), q))
    rows = xp.sort(rows, axis=-1, stable=False)
    low, high, fraction = arithmetic.locate(exact.xp, request.method, there(counts), q)
    if not request.method.interpolates:
        return gather(low)
    a, b = there(gather(low)), there(gather(high))
    return back(arithmetic.between(exact, a, b, fraction, request), request.dtype)


def quantiles(space: Space, values: AnyArray, request: Request) -> Outcome:
    xp = space.xp
    kept = [axis for axis in range(values.ndim) if axis not in request.axes]
    shape = tuple(values.shape[axis] for axis in kept)
    slices, length = math.prod(shape), math.prod(values.shape[axis] for axis in request.axes)

    def as_rows(array: AnyArray) -> AnyArray:
        return xp.reshape(xp.permute_dims(array, (*kept, *sorted(request.axes))), (slices, length))

    rows = as_rows(values)
    with np.errstate(all="ignore"):
        left_out = xp.zeros(rows.shape, dtype=xp.bool, device=space.device)
        if request.where is not None:
            left_out = ~as_rows(request.where)
        if request.mask is not None:
            left_out = left_out | as_rows(request.mask)
        if request.nodata is not None:
            left_out = left_out | (rows == space.from_numpy(request.nodata))
        missing = left_out | (rows != rows)
        counts = xp.count_nonzero(~missing, axis=-1, keepdims=True)
        is_empty = counts == 0
        has_result = ~is_empty
        if not request.skips_nan:
            is_clean = ~xp.any(missing & ~left_out, axis=-1, keepdims=True)
            is_empty, has_result = is_empty & is_clean, has_result & is_clean

        result = xp.broadcast_to(_filler(space, request), (slices, request.q.size))
        if slices * length * request.q.size and (xp is not np or has_result.any()):
            weights = None
            if request.weights is not None:
                given = as_rows(request.weights)
                zero, one = (space.from_numpy(np.array(n, space.dtype_of(given))) for n in (0, 1))
                weights = xp.where(has_result, xp.where(missing, zero, given), one)
            chosen = _select(space, _missing_last(space, rows, missing), counts, weights, request)
            result = xp.where(has_result, space.cast(chosen, request.dtype), result)
        else:
            result = xp.asarray(result, copy=True)
    return Outcome(
        xp.reshape(xp.permute_dims(result, (1, 0)), request.q.shape + shape),
        request.reports_empty and bool(xp.any(is_empty)),
        None if request.mask is None else xp.reshape(is_empty, shape),
    )
