"""Covariances and correlations of all pairs of series, by products of matrices or a kernel.

Each series is counted from its median. A pair whose shared values lie far from that, or that an
infinity has spoiled, is computed again by itself.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nanstats._generic.arithmetic import as_correlation, from_origin
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.missing import missing, with_nan
from nanstats._rules.over import Pairs, Reduce
from nanstats._rules.plan import LOWER_MEDIAN, Data, Plan
from nanstats._rules.space import AnyArray, Array, Space
from nanstats._rules.statistics import (
    CORR_SUMS,
    COUNT,
    COV,
    COV_SUMS,
    MEAN,
    MINMAX,
    QUANTILE,
    VAR,
    Output,
    Statistic,
)

_DOUBLE = np.dtype(np.float64)
_BLOCK_ITEMS, _SHORTEST_BLOCK, _LONGEST_BLOCK = 2**16, 2**10, 2**22
_SAMPLED = 255
_MOST_CANCELLED = 2.0**12
_LEAST_SQUARES = 2.0**-800


class Moments(NamedTuple):
    """An entry is about its row's series, at the positions that it shares with its column's."""

    counts: AnyArray
    centers: AnyArray
    drifts: AnyArray
    """From the centers to the means."""
    products: AnyArray
    squares: AnyArray | None
    """Only for a correlation."""


def _centers(space: Executor, data: Data) -> AnyArray:
    """The median of some of each series, or of all if those are missing."""
    xp, last = space.xp, Reduce((data.values.ndim - 1,))
    plan = Plan(QUANTILE, last, _DOUBLE, quantiles=LOWER_MEDIAN)

    def medians(step: int) -> AnyArray:
        some = data.changed(lambda x: x[..., ::step])
        return space.compute(
            plan, Data(with_nan(space, some, space.cast(some.values, _DOUBLE)))
        ).result

    step = data.values.shape[-1] // _SAMPLED | 1
    found = medians(step)
    if step > 1 and xp.any(found != found):
        found = xp.where(
            found != found, space.compute(Plan(MEAN, last, _DOUBLE), data).result, found
        )
    return xp.where(xp.isfinite(found), found, 0)[..., None]


def _blocks(space: Space, data: Data) -> Iterator[Data]:
    *others, length = data.values.shape
    items = _BLOCK_ITEMS if space.xp is np else _LONGEST_BLOCK
    step = max(_SHORTEST_BLOCK, items // max(1, math.prod(others)))
    for start in range(0, max(length, 1), step):
        yield data.changed(lambda x, start=start: x[..., start : min(start + step, length)])


@np.errstate(all="ignore")
def _sums(space: Space, data: Data, has_squares: bool) -> AnyArray:
    xp, centers, totals = space.xp, data.center, list[AnyArray]()
    for block in _blocks(space, data._replace(center=None)):
        gaps, is_missing = space.cast(block.values, _DOUBLE) - centers, missing(space, block)
        if is_missing is None or not xp.any(is_missing):
            terms = [gaps, gaps * gaps][: 1 + has_squares]
            found = [
                gaps.shape[-1],
                gaps @ gaps.mT,
                *(xp.sum(x, axis=-1)[..., None] for x in terms),
            ]
        else:
            gaps, ones = xp.where(is_missing, 0, gaps), space.cast(~is_missing, _DOUBLE)
            terms = [gaps, gaps * gaps] if has_squares else [gaps]
            found = [ones @ ones.mT, gaps @ gaps.mT, *(x @ ones.mT for x in terms)]
        totals = [x + y for x, y in zip(totals, found, strict=True)] if totals else found
    totals[0] = totals[0] + xp.zeros_like(totals[1])
    return xp.stack([xp.broadcast_to(x, totals[1].shape) for x in totals])


def _pairs_at(space: Space, data: Data, is_chosen: AnyArray) -> Iterator[tuple[Array, Data]]:
    """The flat positions of some entries of the matrices, and a row for the pair of each."""
    xp, (*_, series, length) = space.xp, data.values.shape
    rows = data.changed(lambda x: xp.reshape(x, (-1, length)))
    places, at_once = np.flatnonzero(space.to_numpy(is_chosen)), _LONGEST_BLOCK // length + 1

    def with_gaps(index: Array) -> AnyArray:
        own = rows.changed(lambda x: space.take(x, index, 0))
        return with_nan(space, own, space.cast(own.values, _DOUBLE))

    for some in np.split(places, range(at_once, len(places), at_once)):
        x, y = with_gaps(some // series), with_gaps(some // series**2 * series + some % series)
        yield some, Data(xp.where(y == y, x, math.nan), paired=y)


def _of_rows(space: Executor, statistic: Statistic, pairs: Data, ddof: float = 0) -> Array:
    return space.to_numpy(
        space.compute(Plan(statistic, Reduce((1,)), _DOUBLE, ddof=ddof), pairs).result
    )


def _may_vanish(space: Executor, data: Data, squares: AnyArray) -> AnyArray:
    """For each series, whether it varies by too little to be squared."""
    is_tiny = squares < _LEAST_SQUARES
    if 0 in data.values.shape or not space.xp.any(is_tiny):
        return is_tiny & False
    dtype = dtypes.selected_dtype(space.dtype_of(data.values))
    ends = space.compute(Plan(MINMAX, Reduce((data.values.ndim - 1,)), dtype), data).result
    return is_tiny & (ends[0, ...] < ends[1, ...])[..., None]


@np.errstate(all="ignore")
def _by_matrices(space: Executor, plan: Plan, data: Data) -> tuple[Moments, AnyArray]:
    """And which of their entries are not to be trusted."""
    xp, centers = space.xp, _centers(space, data)
    has_squares = plan.statistic.output is Output.CORRELATION
    summed = Plan(
        CORR_SUMS if has_squares else COV_SUMS, Pairs((data.values.ndim - 1,), 0), _DOUBLE
    )
    found = space.compute(summed, data._replace(center=centers)).result
    counts, products, sums, *squares = (found[i, ...] for i in range(found.shape[0]))
    drifts = xp.where(counts > 0, sums / counts, 0)
    own = xp.linalg.diagonal(products)[..., None]
    products = xp.where(counts > 1, (products + products.mT) / 2 - sums * sums.mT / counts, 0)
    if has_squares:
        is_own = xp.eye(counts.shape[-1], dtype=(counts > 0).dtype, device=space.device)
        spread = xp.where(is_own, products, squares[0] - sums * drifts)
        is_sound = (squares[0] <= _MOST_CANCELLED * spread) & xp.isfinite(spread + products)
        is_sound = is_sound & ~_may_vanish(space, data, own)
        spread = xp.where(counts > 1, spread, 0)  # An infinity elsewhere must not reach a merge.
    else:  # The rounding of one series' drift counts times the gaps of the other.
        spread, at_risk = None, xp.abs(drifts) * xp.sqrt(own.mT * counts)
        is_sound = (at_risk <= _MOST_CANCELLED**1.5 * xp.abs(products)) & xp.isfinite(products)
    is_unsound = ~(is_sound & is_sound.mT) & (counts > 1) | ~xp.isfinite(drifts + drifts.mT)
    return Moments(counts, centers + xp.zeros_like(counts), drifts, products, spread), is_unsound


@np.errstate(all="ignore")
def moments_of(space: Executor, plan: Plan, data: Data) -> Moments:
    """The series run along the last axis."""
    moments, is_unsound = _by_matrices(space, plan, data)
    if not space.xp.any(is_unsound):
        return moments
    fields = [x if x is None else space.to_numpy(x).copy() for x in moments]
    for places, pairs in _pairs_at(space, data, is_unsound):
        counts, means, products, squares = (
            _of_rows(space, x, pairs) for x in (COUNT, MEAN, COV, VAR)
        )
        again = counts, means, 0, products * counts, squares * counts
        for field, found in zip(fields, again, strict=True):
            if field is not None:
                field.flat[places] = found
    return Moments._make(x if x is None else space.from_numpy(x) for x in fields)


@np.errstate(all="ignore")
def merged(space: Space, a: Moments, b: Moments) -> Moments:
    """As two states of `Moments` in accumulators.hpp merge."""
    xp, counts = space.xp, a.counts + b.counts
    centers = xp.where(a.counts == 0, b.centers, a.centers)
    gaps = xp.where(b.counts == 0, 0, (b.centers - centers) + (b.drifts - a.drifts))
    steps = gaps * b.counts / xp.where(counts == 0, 1, counts)
    both = a.counts * b.counts / xp.where(counts == 0, 1, counts)
    products = a.products + b.products + gaps * gaps.mT * both
    squares = None if a.squares is None else a.squares + b.squares + gaps * gaps * both
    return Moments(counts, centers, a.drifts + steps, products, squares)


@np.errstate(all="ignore")
def finished(space: Space, plan: Plan, moments: Moments) -> AnyArray:
    counts, _, _, products, squares = moments
    if squares is None:
        result = products / (counts - plan.ddof)
    else:
        result = as_correlation(space.xp, products, squares, squares.mT)
    return space.cast(space.xp.where(counts < plan.min_count, math.nan, result), plan.dtype)


@np.errstate(over="ignore")
def compute(space: Executor, plan: Plan, data: Data) -> AnyArray:
    if plan.statistic in (COV_SUMS, CORR_SUMS):
        return _sums(space, data, plan.statistic is CORR_SUMS)
    data = data.changed(lambda x: space.xp.moveaxis(x, plan.over.axes[0], -1))
    data = from_origin(space, (data.values.ndim - 1,), data)
    moments, is_unsound = _by_matrices(space, plan, data)
    result, is_wanted = finished(space, plan, moments), moments.counts >= plan.min_count
    if not space.xp.any(is_unsound & is_wanted):
        return result
    mended = space.to_numpy(result).copy()
    for places, pairs in _pairs_at(space, data, is_unsound & is_wanted):
        mended.flat[places] = _of_rows(space, plan.statistic, pairs, plan.ddof)
    return space.from_numpy(mended)
