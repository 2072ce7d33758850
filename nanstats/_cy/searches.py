"""The statistics that are found by looking through a slice, up to the first match."""

import numpy as np

from nanstats._cy import families, ordered
from nanstats._rules import dtypes
from nanstats._rules.over import Reduce
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.statistics import ALL_MISSING, ANY_MISSING, ARGQUANTILE, QUANTILE

STATISTICS = (ANY_MISSING, ALL_MISSING, ARGQUANTILE)


def _positions_of_quantiles(plan: Plan, data: Data) -> Outcome | None:
    shape, dtype = data.values.shape, dtypes.selected_dtype(data.values.dtype)
    outcome = ordered.compute(plan._replace(statistic=QUANTILE, dtype=dtype), data)
    if outcome is None:
        return None
    targets = outcome.result.reshape(-1, *Reduce(plan.over.axes).with_ones(shape))
    # A missing integer has the key of the greatest, so the two must be told apart otherwise.
    if dtype.itemsize == 8 and dtype.kind != "f":
        greatest = np.iinfo(np.uint64 if dtype.kind == "u" else np.int64).max
        if (targets.view(np.uint64) == greatest).any():
            return None
    found = [
        families.accumulate.search(plan, data._replace(paired=np.broadcast_to(one, shape)), False)
        for one in targets
    ]
    result = np.stack(found) if len(found) > 1 else found[0]
    return outcome._replace(result=result.reshape(outcome.result.shape))


def compute(plan: Plan, data: Data) -> Outcome | None:
    if not dtypes.has_keys(data.values.dtype):
        return None
    if plan.statistic is ARGQUANTILE:
        return _positions_of_quantiles(plan, data)
    if not (data.may_leave_out or dtypes.has_nan(data.values.dtype)):
        return Outcome(np.zeros(Reduce(plan.over.axes).kept(data.values.shape), bool))
    return Outcome(families.accumulate.search(plan, data, plan.statistic is ANY_MISSING))
