"""Picks the graph for a statistic and a shape."""

from typing import Any

from nanstats._dask import blocks, merge, overlap, robust, selection, slices
from nanstats._dask.slices import LazyCall
from nanstats._rules.over import Group, Windows
from nanstats._rules.statistics import QUANTILE


def build(call: LazyCall) -> Any:
    statistic, over = call.plan.statistic, call.plan.over
    if isinstance(over, Windows):
        return overlap.build(call, over)
    if statistic.accumulator is not None:
        return merge.build(call)
    if not isinstance(over, Group):
        return selection.build(call) if statistic is QUANTILE else robust.build(call)
    if not call.fits():
        raise blocks.too_large("the axis of the labels", call.a, over.axes)
    return slices.on_whole_slices(call)
