"""Picks the graph for a statistic and a shape."""

from typing import Any

from nanstats._dask import blocks, carry, merge, overlap, pairs, robust, searches, selection, slices
from nanstats._dask.slices import LazyCall
from nanstats._rules import statistics
from nanstats._rules.over import AnyWindows, Pairs, Reduce, Series

_REDUCTIONS = {
    statistics.QUANTILE: selection.build,
    statistics.MAD: robust.build,
    statistics.CLIPPED: robust.build,
    statistics.CLIPPED_STATS: robust.build,
    statistics.ANY_MISSING: searches.any_or_all,
    statistics.ALL_MISSING: searches.any_or_all,
    statistics.ARGQUANTILE: searches.positions_of_quantiles,
}


def build(call: LazyCall) -> Any:
    statistic, over = call.plan.statistic, call.plan.over
    if isinstance(over, AnyWindows):
        return overlap.build(call, over)
    if isinstance(over, Series):
        return carry.build(call)
    if isinstance(over, Pairs):
        return pairs.build(call)
    if statistic.accumulator is not None:
        return merge.build(call)
    if isinstance(over, Reduce) and statistic in _REDUCTIONS:
        return _REDUCTIONS[statistic](call)
    if not call.fits():
        what = "a slice" if isinstance(over, Reduce) else "the axis of the labels"
        raise blocks.too_large(what, call.a, over.axes)
    return slices.on_whole_slices(call)
