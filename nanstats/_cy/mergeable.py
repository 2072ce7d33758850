"""Mergeable statistics on the CPU, and the states that dask passes from block to block."""

import math
from typing import NamedTuple

import numpy as np

from nanstats._cy import families
from nanstats._cy.layout import empty_for_windows
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.finish import Finish, finish_of
from nanstats._rules.over import Group, Move, Over, Reduce
from nanstats._rules.plan import Data, Outcome, Plan, dtype_for_windows, state_words
from nanstats._rules.space import Array, Space
from nanstats._rules.statistics import Accumulator, Output, Statistic

# Of the result, for the accumulators that can take the halves of complex values apart.
_KINDS_FROM_COMPLEX: dict[Accumulator | None, str] = {
    Accumulator.SUM: "c",
    Accumulator.MOMENTS: "f",
    Accumulator.FIRST_VALUE: "c",
    Accumulator.LAST_VALUE: "c",
}


class Part(NamedTuple):
    """The work on real values or times, or on one half of complex values."""

    data: Data
    accumulator: Accumulator
    finish: Finish
    dtype: DType
    """Of its result."""
    other_part: int = 0
    """The bytes from a value to the other half, whose NaN makes it missing too."""


def _part(plan: Plan, data: Data, other_part: int = 0) -> Part | None:
    values = dtypes.selected_dtype(data.values.dtype)
    accumulator = plan.accumulator(values)
    if accumulator is None or (data.initial is not None and data.initial != data.initial):
        return None
    center = None if data.center is None else data.center.dtype
    if center is not None and not (dtypes.kind(center) in "biuf" and dtypes.has_keys(center)):
        return None
    return Part(data, accumulator, finish_of(plan, values, data.initial), plan.dtype, other_part)


def _halves(x: Array | None) -> tuple[Array | None, Array | None]:
    if x is None:
        return None, None
    return x.real, x.imag if x.dtype.kind == "c" else np.broadcast_to(
        np.zeros((), x.dtype), x.shape
    )


def _has_squares(plan: Plan) -> bool:
    return plan.statistic.accumulator is Accumulator.MOMENTS


def _complex_parts(plan: Plan, data: Data) -> list[Part | None]:
    is_count, size = plan.statistic.output is Output.COUNT, data.values.itemsize // 2
    kind = _KINDS_FROM_COMPLEX.get(plan.statistic.accumulator)
    if not is_count and plan.dtype.kind != kind:
        return [None]
    if data.nodata is not None:
        is_data = data.values != data.nodata
        where = np.asarray(is_data if data.where is None else is_data & data.where)
        data = data._replace(where=where, nodata=None)
    dtype = np.dtype(np.float64) if _has_squares(plan) else dtypes.real_dtype(plan.dtype)
    halves = zip(
        *map(_halves, (data.values, data.center, data.initial)), (size, -size), strict=True
    )
    return [
        _part(
            plan._replace(dtype=dtype),
            data._replace(values=x, center=center, initial=initial),
            other,
        )
        for x, center, initial, other in halves
    ][: 1 if is_count else 2]


def _parts(plan: Plan, data: Data) -> list[Part]:
    """Empty if no accumulator gives the result."""
    parts = _complex_parts(plan, data) if data.values.dtype.kind == "c" else [_part(plan, data)]
    return [part for part in parts if part] if all(parts) else []


def _paired_dtype(plan: Plan, parts: list[Part]) -> DType:
    """It holds the result of each part."""
    return np.dtype(np.complex128) if len(parts) > 1 and _has_squares(plan) else plan.dtype


def _each_half(result: Array, parts: list[Part]) -> tuple[Array, ...]:
    return (result.real, result.imag) if len(parts) > 1 else (result,)


def _unpaired(plan: Plan, result: Array) -> Array:
    """The variance of complex values is that of their real parts and their imaginary parts."""
    if result.dtype == plan.dtype:
        return result
    with np.errstate(over="ignore"):
        if plan.statistic.output is Output.VARIANCE:
            return np.asarray(result.real + result.imag, plan.dtype)
        deviation = np.abs(result)
        if plan.dtype == np.float32:  # NumPy takes the root of the rounded variance.
            rounded = np.sqrt(np.float32(deviation**2))
            deviation = np.where((rounded > 1e-15) & (rounded < 1e15), rounded, deviation)
        return np.asarray(deviation, plan.dtype)


def _with_groups_placed(over: Over, x: Array, leading: int = 0) -> Array:
    """The kernels put the groups first, after `leading` axes. A reduction is one group."""
    if isinstance(over, Group):
        return np.moveaxis(x, leading, leading + over.axes[0])
    return x.squeeze(leading)


def _counts_of_whole_slices(plan: Plan, data: Data) -> Outcome:
    shape = data.values.shape
    length = math.prod(shape[axis] for axis in plan.over.axes)
    return Outcome(np.full(Reduce(plan.over.axes).kept(shape), length, plan.dtype))


def compute(plan: Plan, data: Data) -> Outcome | None:
    over, output = plan.over, plan.statistic.output
    is_complete = not (data.may_leave_out or dtypes.has_nan(data.values.dtype))
    if output is Output.COUNT and isinstance(over, Reduce) and is_complete:
        return _counts_of_whole_slices(plan, data)
    if not (parts := _parts(plan, data)):
        return None
    paired = plan if len(parts) == 1 else plan._replace(dtype=_paired_dtype(plan, parts))
    if isinstance(over, (Reduce, Group)):
        result, any_empty, is_empty = families.accumulate.reduce(paired, parts, False)
        is_empty = None if is_empty is None else _with_groups_placed(over, is_empty)
        return Outcome(_unpaired(plan, _with_groups_placed(over, result)), any_empty, is_empty)
    if not isinstance(over, Move):
        return None
    result = empty_for_windows(data.values, 1, paired.dtype)[0]
    for part, half in zip(parts, _each_half(result, parts), strict=True):
        families.accumulate.move(plan, part, half)
    return Outcome(_unpaired(plan, result))


def plain_part(statistic: Statistic, over: Over, values: DType) -> Part | None:
    """For a call without options."""
    dtype = statistic.result_dtype(values)
    if isinstance(over, Move):
        dtype = dtype_for_windows(over, values, dtype)
    return _part(Plan(statistic, over, dtype), Data(np.empty(0, values)))


def has_state(plan: Plan, scalars: Data) -> bool:
    """`scalars` has values only for their dtype."""
    return bool(_parts(plan, scalars))


def accumulate(space: Space, plan: Plan, data: Data) -> Array | None:
    over, shape = plan.over, data.values.shape
    if 0 in map(shape.__getitem__, over.axes):  # One missing value leaves the same state as none.
        shape = Reduce(over.axes).with_ones(shape)
        labels = None if data.labels is None else np.array([-1])
        data = data.changed(lambda x: np.zeros(shape, x.dtype))
        data = data._replace(where=np.zeros(shape, bool), labels=labels)
    if not (parts := _parts(plan, data)):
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
    for part, given, to in zip(_parts(plan, scalars), _side_by_side(states), merged, strict=True):
        families.accumulate.conclude(part, given, to, None)
    return merged


def finish(plan: Plan, scalars: Data, state: Array) -> Outcome:
    parts, shape = _parts(plan, scalars), state.shape[2:]
    result, is_empty = np.empty(shape, _paired_dtype(plan, parts)), np.empty(shape, bool)
    halves = _each_half(result.reshape(-1), parts)
    for part, given, half in zip(parts, _side_by_side([state]), halves, strict=True):
        families.accumulate.conclude(part, given, half, is_empty)
    return Outcome(_unpaired(plan, result), bool(is_empty.any()), is_empty)
