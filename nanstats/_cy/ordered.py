"""Order statistics on the CPU."""

import itertools
import math

import numpy as np

from nanstats._cy import families
from nanstats._cy.layout import by_memory, empty_for_series, empty_for_windows, empty_in_order
from nanstats._rules import dtypes
from nanstats._rules.backend import Neighbours
from nanstats._rules.frames import Frames, nodata_in
from nanstats._rules.over import Group, Move, Period, Rank, Reduce
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import Array, Space
from nanstats._rules.statistics import CLIPPED_RANGE, MAD, QUANTILE

# Longer slices of wide integers are better converted to floats than sorted.
_LONGEST_SORTED_FOR_MAD = 2**15
_SHORTEST_GATHERED_ROW = 24
_LONGEST_WINDOW = 2**28


def _has_quantiles(plan: Plan, data: Data) -> bool:
    """Whether there are any to select, in dtypes that the kernels know."""
    quantiles, values = plan.quantiles, data.values
    has_keys = dtypes.has_keys(values.dtype) and dtypes.has_keys(quantiles.dtype)
    return has_keys and bool(values.size and quantiles.fractions)


def _of_slices(plan: Plan, data: Data) -> Outcome:
    if data.weights is not None and not dtypes.has_keys(data.weights.dtype):
        data = data._replace(weights=data.weights.astype(np.float64))
    return Outcome(*families.order.quantiles(plan, data))


def _of_windows(plan: Plan, data: Data) -> Outcome:
    result = empty_for_windows(data.values, len(plan.quantiles.fractions), plan.final_dtype)
    families.order.moving(plan, data, result)
    return Outcome(result.reshape(plan.result_shape(data.values.shape)))


def _of_groups(plan: Plan, over: Group, data: Data) -> Outcome | None:
    axes, shape, first = by_memory(data.values), data.values.shape, over.axes[0]
    # Whole rows are gathered faster than their keys are scattered.
    inner = itertools.takewhile(lambda axis: axis not in over.axes, axes[::-1])
    row_length = math.prod(shape[axis] for axis in inner)
    shortest = _SHORTEST_GATHERED_ROW * (2 if over.count < 1000 else 1)
    if row_length >= shortest and type(data.values) is not Frames:
        return None
    remaining = [axis for axis in range(len(shape)) if axis not in over.axes[1:]]
    order = [remaining.index(axis) for axis in axes if axis not in over.axes]
    rows, own = math.prod(plan.leading_shape), over.result_shape(shape)
    result = empty_in_order(rows, own, [*order, first], plan.final_dtype)
    if not families.order.grouped(plan, data, result):
        return None
    return Outcome(result.reshape(plan.leading_shape + own))


def _ranks(plan: Plan, data: Data) -> Outcome:
    result = empty_for_series(data.values, plan.over.axes, plan.dtype)
    families.order.ranks(plan, data, result)
    return Outcome(result)


def _blank(data: Data, least: Array, most: Array, result: Array) -> None:
    operands: tuple[Array, ...] = (result, data.values, least, most)
    if data.where is not None or data.mask is not None:
        operands += (np.array(True) if data.where is None else data.where,)
        operands += (np.array(False) if data.mask is None else data.mask,)
    families.elementwise.blank(operands, math.nan if data.nodata is None else float(data.nodata))


def _clipped(plan: Plan, over: Reduce, data: Data) -> Outcome | None:
    values, shape = data.values, data.values.shape
    ends = families.order.robust(plan._replace(statistic=CLIPPED_RANGE), data)[0]
    if dtypes.is_wide_integer(values.dtype) and (np.abs(ends) >= 2**52).any():
        return None  # Doubles are too coarse as bounds.
    ends = ends.reshape(2, *over.with_ones(shape))
    if type(values) is not Frames:
        result = np.empty_like(values, plan.dtype)
        _blank(data, ends[0, ...], ends[1, ...], result)
        return Outcome(result)
    result = empty_for_windows(values, 1, plan.dtype)[0]
    least, most = np.broadcast_to(ends, (2, *shape))
    for i, frame in enumerate(values.arrays):
        own = data.changed(lambda x, i=i: (x.arrays if type(x) is Frames else x)[i])
        if (rounded := nodata_in(frame.dtype, data.nodata)) is not None:
            own = own._replace(nodata=rounded)
        _blank(own, least[i], most[i], result[i])
    return Outcome(result)


def _of_sorted_slices(plan: Plan, over: Reduce, data: Data) -> Outcome | None:
    values = data.values
    if plan.statistic.keeps_shape:
        return _clipped(plan, over, data)
    length = math.prod(values.shape[axis] for axis in over.axes)
    is_wide = values.dtype.kind in "iu" and values.dtype.itemsize > 2
    if plan.statistic is MAD and is_wide and length > _LONGEST_SORTED_FOR_MAD:
        return None
    return Outcome(*families.order.robust(plan, data))


def compute(plan: Plan, data: Data) -> Outcome | None:
    over, shape = plan.over, data.values.shape
    if not _has_quantiles(plan, data):
        return None
    if isinstance(over, Reduce):
        is_selected = plan.statistic is QUANTILE
        return _of_slices(plan, data) if is_selected else _of_sorted_slices(plan, over, data)
    if isinstance(over, Group):
        return _of_groups(plan, over, data)
    if isinstance(over, Rank):
        return _ranks(plan, data)
    window = over.sizes[0] if isinstance(over, Move) else shape[over.axes[0]]
    if isinstance(over, Move | Period) and window < _LONGEST_WINDOW:
        return _of_windows(plan, data)
    return None


def distribute(
    space: Space, plan: Plan, data: Data, neighbours: Neighbours, out: Array | None
) -> Array | None:
    if out is None or not _has_quantiles(plan, data):
        return None
    low, high, cotangent = neighbours
    alike = np.empty_like(low, np.promote_types(low.dtype, np.float32))
    alike[...] = cotangent
    families.order.spread(plan, data, low, high, alike, out)
    return out
