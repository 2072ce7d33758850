"""Mergeable statistics on the CPU, and the states that dask passes from block to block."""

import math

import numpy as np

from nanstats._cy import families
from nanstats._cy.layout import empty_for_windows
from nanstats._cy.parts import Part, each_share, joined, joint_dtype, parts_of
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.over import BackScan, Decay, Group, Move, Over, Period, Reduce, Scan
from nanstats._rules.plan import (
    Data,
    Outcome,
    Plan,
    dtype_for_groups,
    dtype_for_windows,
    state_words,
)
from nanstats._rules.space import Array, Space
from nanstats._rules.statistics import MINMAX, Accumulator, Output, Statistic

_EXACT_IN_DOUBLE = 2**53
_PLAIN: dict[type[Over], Over] = {
    Reduce: Reduce(()),
    Move: Move((), (), (), 1),
    Group: Group((), 1),
    Scan: Scan(()),
    BackScan: BackScan(()),
    Decay: Decay(()),
}


def _with_groups_placed(over: Over, x: Array, leading: int = 0) -> Array:
    """The kernels put the groups first, after `leading` axes. A reduction is one group."""
    if isinstance(over, Group):
        return np.moveaxis(x, leading, leading + over.axes[0])
    return x.squeeze(leading)


def _counts_of_whole_slices(plan: Plan, data: Data) -> Outcome:
    shape = data.values.shape
    length = math.prod(shape[axis] for axis in plan.over.axes)
    return Outcome(np.full(Reduce(plan.over.axes).kept(shape), length, plan.dtype))


def is_beyond_doubles(x: Array | None) -> bool:
    """Whether it holds integers that doubles cannot tell apart, be they missing or not."""
    if x is None or not dtypes.is_wide_integer(x.dtype):
        return False
    plan = Plan(MINMAX, Reduce(tuple(range(x.ndim))), dtypes.selected_dtype(x.dtype))
    ends = families.accumulate.both_extremes(plan, parts_of(plan, Data(x))[0])[0]
    return bool(max(map(abs, ends.tolist())) > _EXACT_IN_DOUBLE)


def _of_windows(plan: Plan, data: Data, parts: list[Part]) -> Outcome:
    result = empty_for_windows(data.values, 1, joint_dtype(plan, parts))[0]
    kernels = families.accumulate
    move = kernels.move_in_time if isinstance(plan.over, Period) else kernels.move
    for part, share in zip(parts, each_share(result, parts), strict=True):
        move(plan, part, share)
    return Outcome(joined(plan, result))


def compute(plan: Plan, data: Data) -> Outcome | None:
    over, output = plan.over, plan.statistic.output
    is_complete = not (data.may_leave_out or dtypes.has_nan(data.values.dtype))
    if output is Output.COUNT and isinstance(over, Reduce) and is_complete:
        return _counts_of_whole_slices(plan, data)
    if not (parts := parts_of(plan, data)):
        return None
    if plan.statistic is MINMAX:
        return Outcome(*families.accumulate.both_extremes(plan, parts[0]))
    if parts[0].accumulator is Accumulator.COMOMENTS and (
        isinstance(over, Reduce) or any(map(is_beyond_doubles, (data.values, data.paired)))
    ):
        return None
    if isinstance(over, Reduce | Group):
        joint = plan if len(parts) == 1 else plan._replace(dtype=joint_dtype(plan, parts))
        result, any_empty, is_empty = families.accumulate.reduce(joint, parts, False)
        is_empty = None if is_empty is None else _with_groups_placed(over, is_empty)
        return Outcome(joined(plan, _with_groups_placed(over, result)), any_empty, is_empty)
    return _of_windows(plan, data, parts) if isinstance(over, Move | Period) else None


def plain_part(statistic: Statistic, over: type[Over], values: DType) -> Part:
    """For a call without options."""
    dtype = statistic.result_dtype(values)
    if over in (Move, Decay):
        dtype = dtype_for_windows(_PLAIN[over], values, dtype)
    elif over is Group:
        dtype = dtype_for_groups(statistic, dtype)
    return parts_of(Plan(statistic, _PLAIN[over], dtype), Data(np.empty(0, values)))[0]


def has_state(plan: Plan, scalars: Data) -> bool:
    """`scalars` has values only for their dtype."""
    return bool(parts_of(plan, scalars))


def accumulate(space: Space, plan: Plan, data: Data) -> Array | None:
    over, shape, plan = plan.over, data.values.shape, plan._replace(rounded_to=None)
    if 0 in map(shape.__getitem__, over.axes):  # One missing value leaves the same state as none.
        shape = Reduce(over.axes).with_ones(shape)
        labels = None if data.labels is None else np.full((1,) * len(over.axes), -1)
        data = data.changed(lambda x: np.zeros(shape, x.dtype))
        data = data._replace(where=np.zeros(shape, bool), labels=labels)
    if not (parts := parts_of(plan, data)):
        return None
    leading = len(parts), state_words(parts[0].accumulator)
    kept = over.result_shape(shape) if isinstance(over, Group) else Reduce(over.axes).kept(shape)
    if 0 in kept:
        return np.empty(leading + kept, np.int64)
    states = families.accumulate.reduce(plan, parts, True)[0]
    return _with_groups_placed(over, states.reshape(*leading, -1, *states.shape[1:]), 2)


def _side_by_side(states: list[Array]) -> Array:
    """As the kernels take them, along the axes after the first."""
    stacked = np.ascontiguousarray(np.stack(states, axis=1))
    return stacked.reshape(*stacked.shape[:3], math.prod(stacked.shape[3:]))


def merge(plan: Plan, scalars: Data, states: list[Array]) -> Array:
    """In this order."""
    merged = np.empty(states[0].shape, np.int64)
    for part, given, to in zip(parts_of(plan, scalars), _side_by_side(states), merged, strict=True):
        families.accumulate.conclude(part, given, to, None)
    return merged


def finish(plan: Plan, scalars: Data, state: Array) -> Outcome:
    plan = plan._replace(rounded_to=None)
    parts, shape = parts_of(plan, scalars), state.shape[2:]
    result = np.empty(plan.leading_shape + shape, joint_dtype(plan, parts))
    is_empty, flat = np.empty(shape, bool), result.reshape(*plan.leading_shape, math.prod(shape))
    shares = flat if plan.statistic.parts else each_share(flat, parts)
    for part, given, share in zip(parts, _side_by_side([state]), shares, strict=True):
        families.accumulate.conclude(part, given, share, is_empty)
    return Outcome(joined(plan, result), bool(is_empty.any()), is_empty)
