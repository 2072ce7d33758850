"""The backend of last resort, on the array API. It computes everything, but keeps no state.

It serves other libraries and devices, dtypes without keys, and empty arrays. Its windows and groups
are reductions of rearranged values, by the fastest backend at hand.
"""

from nanstats._generic import groups, mergeable, order, robust, windows
from nanstats._generic.elementwise import fill, pairwise
from nanstats._generic.linalg import determinants
from nanstats._generic.order import distribute
from nanstats._rules import statistics
from nanstats._rules.backend import Executor
from nanstats._rules.frames import stacked
from nanstats._rules.over import Group, Windows
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import Space

__all__ = ["accumulate", "compute", "determinants", "distribute", "fill", "pairwise"]

_ORDER_STATISTICS = {
    statistics.QUANTILE: order.quantiles,
    statistics.MAD: robust.reduce,
    statistics.CLIPPED_STATS: robust.reduce,
    statistics.CLIPPED_RANGE: robust.reduce,
    statistics.CLIPPED: robust.clip,
}


def compute(space: Executor, plan: Plan, data: Data) -> Outcome:
    data = stacked(data)
    if isinstance(plan.over, Windows):
        return Outcome(windows.compute(space, plan, plan.over, data))
    if isinstance(plan.over, Group):
        return Outcome(groups.compute(space, plan, plan.over, data))
    return _ORDER_STATISTICS.get(plan.statistic, mergeable.reduce)(space, plan, data)


def accumulate(space: Space, plan: Plan, data: Data) -> None:
    return None
