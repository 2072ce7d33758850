"""The backend of last resort, on the array API. It computes everything, but keeps no state.

It serves other libraries and devices, dtypes without keys, and empty arrays. Its windows and groups
are reductions of rearranged values, by the fastest backend at hand.
"""

from nanstats._generic import (
    groups,
    mergeable,
    order,
    pairs,
    periods,
    ranks,
    robust,
    scans,
    searches,
    windows,
)
from nanstats._generic.arithmetic import from_origin
from nanstats._generic.elementwise import fill, pairwise
from nanstats._generic.linalg import determinants
from nanstats._generic.order import distribute
from nanstats._rules import statistics
from nanstats._rules.backend import Executor
from nanstats._rules.frames import stacked
from nanstats._rules.missing import complete_pairs
from nanstats._rules.over import Group, Pairs, Period, Rank, Reduce, Scan, Windows
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import Space
from nanstats._rules.statistics import Accumulator

__all__ = ["accumulate", "compute", "determinants", "distribute", "fill", "pairwise"]

_REDUCTIONS = {
    statistics.QUANTILE: order.quantiles,
    statistics.MAD: robust.reduce,
    statistics.CLIPPED_STATS: robust.reduce,
    statistics.CLIPPED_RANGE: robust.reduce,
    statistics.CLIPPED: robust.clip,
    statistics.MODE: ranks.modes,
    statistics.MINMAX: mergeable.reduce_parts,
    statistics.ANY_MISSING: searches.any_missing,
    statistics.ALL_MISSING: searches.all_missing,
    statistics.ARGQUANTILE: searches.positions_of_quantiles,
}


def compute(space: Executor, plan: Plan, data: Data) -> Outcome:
    over, data = plan.over, stacked(data)
    if plan.rounded_to is not None:  # That must wait until the parts are put together.
        plan = plan._replace(rounded_to=None, stored_as=None)
    if isinstance(over, Pairs):
        return Outcome(pairs.compute(space, plan, data))
    if plan.statistic.accumulator is Accumulator.COMOMENTS:
        data = complete_pairs(space, data)
        if (
            not isinstance(over, Reduce)
            and (near := from_origin(space, over.axes, data)) is not data
        ):
            return space.compute(plan, near)
    if isinstance(over, Windows):
        return Outcome(windows.compute(space, plan, over, data))
    if isinstance(over, Period):
        return Outcome(periods.compute(space, plan, over, data))
    if isinstance(over, Group):
        return Outcome(groups.compute(space, plan, over, data))
    if isinstance(over, Scan):
        return Outcome(scans.compute(space, plan, over, data))
    if isinstance(over, Rank):
        return Outcome(ranks.compute(space, plan, over, data))
    return _REDUCTIONS.get(plan.statistic, mergeable.reduce)(space, plan, data)


def accumulate(space: Space, plan: Plan, data: Data) -> None:
    return None
