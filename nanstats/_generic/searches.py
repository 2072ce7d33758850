"""Whether values are missing, and where quantiles lie, from the best reductions at hand."""

import math

import numpy as np

from nanstats._generic.table import Table
from nanstats._rules import dtypes
from nanstats._rules.backend import Executor
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import COUNT, QUANTILE


def _counts(space: Executor, plan: Plan, data: Data) -> AnyArray:
    return space.compute(Plan(COUNT, plan.over, np.dtype(np.intp)), data).result


def any_missing(space: Executor, plan: Plan, data: Data) -> Outcome:
    length = math.prod(data.values.shape[axis] for axis in plan.over.axes)
    return Outcome(space.xp.asarray(_counts(space, plan, data) < length))


def all_missing(space: Executor, plan: Plan, data: Data) -> Outcome:
    return Outcome(space.xp.asarray(_counts(space, plan, data) == 0))


def positions_of_quantiles(space: Executor, plan: Plan, data: Data) -> Outcome:
    xp, dtype = space.xp, dtypes.selected_dtype(space.dtype_of(data.values))
    outcome = space.compute(plan._replace(statistic=QUANTILE, dtype=dtype, stored_as=None), data)
    table, shape = Table(space, plan, data), tuple(outcome.result.shape)
    if 0 in shape + table.shape:
        return outcome._replace(result=space.from_numpy(np.zeros(shape, plan.dtype)))
    targets = xp.reshape(outcome.result, (-1, table.shape[0], 1))
    are_equal = ((table.rows == targets[i, ...]) & ~table.missing for i in range(targets.shape[0]))
    found = [xp.argmax(space.cast(one, np.dtype(np.int8)), axis=-1) for one in are_equal]
    return outcome._replace(result=space.cast(xp.reshape(xp.stack(found), shape), plan.dtype))
