"""A mergeable statistic as the kernels take it: one part, or one for each half of the work."""

from typing import NamedTuple

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.finish import Finish, finish_of
from nanstats._rules.over import Decay
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import Array
from nanstats._rules.statistics import Accumulator, Output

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
    if accumulator is not Accumulator.COMOMENTS and not isinstance(plan.over, Decay):
        data = data._replace(paired=None) if data.paired is not None else data
    for x in data.center, data.paired:
        if x is not None and not (dtypes.kind(x.dtype) in "biuf" and dtypes.has_keys(x.dtype)):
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


def parts_of(plan: Plan, data: Data) -> list[Part]:
    """Empty if no accumulator gives the result."""
    if plan.statistic.parts:
        parts = [_part(plan._replace(statistic=one), data) for one in plan.statistic.parts]
    elif data.values.dtype.kind == "c":
        parts = _complex_parts(plan, data)
    else:
        parts = [_part(plan, data)]
    return [part for part in parts if part] if all(parts) else []


def joint_dtype(plan: Plan, parts: list[Part]) -> DType:
    """It holds the result of each part."""
    return np.dtype(np.complex128) if len(parts) > 1 and _has_squares(plan) else plan.final_dtype


def each_share(result: Array, parts: list[Part]) -> tuple[Array, ...]:
    """Where the result of each part goes."""
    return (result.real, result.imag) if len(parts) > 1 else (result,)


def joined(plan: Plan, result: Array) -> Array:
    """The variance of complex values is that of their real parts and their imaginary parts."""
    if result.dtype.kind != "c" or result.dtype == plan.dtype:
        return result
    with np.errstate(over="ignore"):
        if plan.statistic.output is Output.VARIANCE:
            return np.asarray(result.real + result.imag, plan.dtype)
        deviation = np.abs(result)
        if plan.dtype == np.float32:  # NumPy takes the root of the rounded variance.
            rounded = np.sqrt(np.float32(deviation**2))
            deviation = np.where((rounded > 1e-15) & (rounded < 1e15), rounded, deviation)
        return np.asarray(deviation, plan.dtype)
