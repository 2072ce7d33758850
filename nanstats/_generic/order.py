"""Order statistics by sorting and gathering, and their gradients."""

import math

import numpy as np

from nanstats._generic import arithmetic
from nanstats._generic.table import Table
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor, Neighbours
from nanstats._rules.messages import BAD_WEIGHTS_MESSAGE
from nanstats._rules.missing import fill_value
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray, Array, Space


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
    space: Space, rows: AnyArray, counts: AnyArray, weights: AnyArray | None, plan: Plan
) -> AnyArray:
    """One column for each quantile."""
    xp = space.xp
    exact, there, back = space.exact, space.to_exact, space.from_exact

    def gather(ranks: AnyArray) -> AnyArray:
        ranks = xp.minimum(back(ranks, space.dtype_of(counts)), counts - 1)
        return xp.take_along_axis(rows, xp.where(ranks > 0, ranks, 0), axis=-1)

    q = exact.from_numpy(plan.quantiles.q)
    if weights is not None:
        order = xp.argsort(rows, axis=-1, stable=True)
        rows, weights = (xp.take_along_axis(x, order, axis=-1) for x in (rows, weights))
        low = high = _weighted_ranks(exact, there(weights), q)
    else:
        rows = xp.sort(rows, axis=-1, stable=False)
        low, high, fraction = arithmetic.locate(exact.xp, plan.quantiles.method, there(counts), q)
    if plan.quantiles.as_neighbours:
        return xp.concat([gather(low), gather(high)], axis=-1)
    if not plan.quantiles.method.interpolates:
        return gather(low)
    a, b = there(gather(low)), there(gather(high))
    return back(arithmetic.between(exact, a, b, fraction, plan), plan.dtype)


@np.errstate(all="ignore")
def quantiles(space: Executor, plan: Plan, data: Data) -> Outcome:
    xp, table = space.xp, Table(space, plan, data)
    columns = math.prod(plan.leading_shape)
    result = xp.broadcast_to(fill_value(space, plan.dtype, data), (table.shape[0], columns))
    if math.prod(table.shape) * columns and (xp is not np or table.has_result.any()):
        weights = None
        if data.weights is not None:
            given = table.as_rows(data.weights)
            zero, one = (space.from_numpy(np.array(n, space.dtype_of(given))) for n in (0, 1))
            weights = xp.where(table.has_result, xp.where(table.missing, zero, given), one)
        rows = table.with_missing_last()
        chosen = _select(space, rows, table.counts, weights, plan)
        result = xp.where(table.has_result, space.cast(chosen, plan.dtype), result)
    else:
        result = xp.asarray(result, copy=True)
    result = xp.reshape(xp.permute_dims(result, (1, 0)), plan.leading_shape + table.kept_shape)
    return table.outcome(plan, result)


@np.errstate(all="ignore")
def distribute(
    space: Space, plan: Plan, data: Data, neighbours: Neighbours, out: Array | None
) -> AnyArray:
    values, size = data.values, len(plan.quantiles.fractions)
    xp, table, dtype = space.xp, Table(space, plan, data), space.dtype_of(values)
    wide = np.promote_types(dtype, np.float32)
    q = space.exact.from_numpy(plan.quantiles.q.astype(np.float64))
    *_, t = arithmetic.locate(
        space.exact.xp, plan.quantiles.method, space.to_exact(table.counts), q
    )
    low, high, cotangent = (
        xp.permute_dims(xp.reshape(x, (size, table.shape[0])), (1, 0)) for x in neighbours
    )
    t = xp.where(low == high, 0, space.from_exact(t, dtypes.real_dtype(wide)))
    counted = ~table.missing & table.has_result
    total = xp.zeros(table.shape, dtype=space.own_dtype(wide), device=space.device)
    for i in range(size):
        column = slice(None), slice(i, i + 1)
        for target, weight in (low[column], 1 - t[column]), (high[column], t[column]):
            is_equal = counted & (table.rows == target) & (weight > 0)
            ties = space.cast(xp.count_nonzero(is_equal, axis=-1, keepdims=True), wide)
            total += xp.where(is_equal, space.cast(cotangent[column], wide) * weight / ties, 0)
    return space.cast(table.from_rows(total, values.shape), dtypes.selected_dtype(dtype))
