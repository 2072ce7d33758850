"""The backend of last resort: sort and gather, for dtypes without keys and for empty arrays."""

import math
from typing import Any

import numpy as np

from nanstats._generic import arithmetic
from nanstats._rules.dtypes import has_nan
from nanstats._rules.messages import BAD_WEIGHTS_MESSAGE
from nanstats._rules.request import Array, Outcome, Request


def _filler(request: Request) -> Any:
    if has_nan(request.dtype):
        return "NaT" if request.dtype.kind in "mM" else np.nan
    return 0 if request.nodata is None else request.nodata


def _weighted_ranks(weights: Array, q: Array) -> Array:
    with np.errstate(all="ignore"):
        sums = weights.cumsum(axis=-1, dtype=np.float64)
        shares = sums / sums[:, -1:]
    if np.isnan(shares[:, -1]).any():
        raise ValueError(BAD_WEIGHTS_MESSAGE)
    return np.stack([np.argmax((shares >= one) & (shares > 0), axis=-1) for one in q.flat])


def _select(rows: Array, missing: Array, weights: Array | None, request: Request) -> Array:
    """One row for each quantile, of slices that all have a result. Overwrites `rows`."""
    if missing.any():
        rows[missing] = np.partition(rows[~missing], -1)[-1]  # So that they sort last.
    slices = np.arange(len(rows))
    if weights is not None:
        order = rows.argsort(axis=-1, kind="stable")
        weights = np.take_along_axis(np.where(missing, 0, weights), order, axis=-1)
        return np.asarray(rows[slices, order[slices, _weighted_ranks(weights, request.q)]])
    rows.sort(axis=-1)
    counts = (~missing).sum(axis=-1)
    low, high, fraction = arithmetic.locate(request.method, counts, request.q.reshape(-1, 1))
    a, b = rows[slices, low], rows[slices, high]
    if not request.method.interpolates:
        return np.asarray(a)
    if rows.dtype.kind in "biu" or request.dtype.kind == "O":
        a, b = a.astype(request.dtype), b.astype(request.dtype)
    with np.errstate(all="ignore"):
        if request.is_median:
            return arithmetic.middle(a, b)
        return arithmetic.interpolate(a, b, fraction)


def quantiles(values: Array, request: Request) -> Outcome:
    kept = [axis for axis in range(values.ndim) if axis not in request.axes]
    shape = tuple(values.shape[axis] for axis in kept)
    length = math.prod(values.shape[axis] for axis in request.axes)

    def as_rows(array: Array) -> Array:
        return array.transpose(kept + sorted(request.axes)).reshape(math.prod(shape), length)

    rows = as_rows(values)
    left_out = np.zeros(rows.shape, bool)
    if request.where is not None:
        left_out |= ~as_rows(request.where)
    if request.mask is not None:
        left_out |= as_rows(request.mask)
    if request.nodata is not None:
        left_out |= rows == request.nodata
    is_nan = (rows != rows) & ~left_out
    missing = left_out | is_nan
    poisoned = is_nan.any(axis=-1) & (not request.skips_nan)
    is_empty = missing.all(axis=-1) & ~poisoned
    chosen = ~(is_empty | poisoned)

    result = np.full((request.q.size, len(rows)), _filler(request), request.dtype)
    if chosen.any() and request.q.size:
        weights = None if request.weights is None else as_rows(request.weights)[chosen]
        result[:, chosen] = _select(rows[chosen], missing[chosen], weights, request)
    return Outcome(
        result.reshape(request.q.shape + shape),
        bool(is_empty.any()),
        None if request.mask is None else is_empty.reshape(shape),
    )
