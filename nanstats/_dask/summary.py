"""Counts, sums, moments and extremes, merged from those of the blocks."""

import math
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from nanstats import _dispatch
from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import Reduction
from nanstats._dispatch.operation import Operands
from nanstats._generic.summary import mean_of_ticks
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.messages import refuse_no_values
from nanstats._rules.missing import filler, missing
from nanstats._rules.request import Outcome, Summary
from nanstats._rules.space import AnyArray

_FAN_IN = 8
_SMALL_UNIT = 2.0**-100
_INDEX = np.dtype(np.intp)


class _Part(NamedTuple):
    """For each slice: a sum, and the same in a unit in which it cannot overflow; a mean and a
    standard deviation; an extreme and its position; or the two sums of `mean_of_ticks`."""

    length: int
    """Of the slices so far, with their missing values."""
    counts: AnyArray
    first: AnyArray = None
    second: AnyArray = None


def _ask(values: AnyArray, request: Summary, statistic: str, dtype: DType) -> AnyArray:
    library = _dispatch.library_of(values)
    asked = request._replace(statistic=statistic, dtype=dtype, ddof=0, initial=None)
    asked = asked if statistic == "std" else asked._replace(center=None)
    return library.compute(lambda backend: backend.summarise(library, values, asked)).result


def _summed_as(given: DType, request: Summary) -> DType:
    is_whole = request.statistic == "sum" and request.dtype.kind in "biu"
    if is_whole or given.kind == "m":
        return request.dtype
    return np.promote_types(given, np.float64)


@np.errstate(all="ignore")
def _part_of_block(bare: Summary, shape: tuple[int, ...], own: Operands) -> _Part:
    library, values, request = slices.opened(bare, own)
    xp, statistic, given = library.xp, request.statistic, dtypes.selected_dtype(values.dtype)
    if own.get("mean") is not None:
        request = request._replace(center=library.unwrap(own["mean"]).values)
    ask = partial(_ask, values, request)
    counts = ask("count", _INDEX)
    part = partial(_Part, math.prod(values.shape[axis] for axis in request.axes), counts)
    if statistic == "count":
        return part()
    if statistic.endswith(("min", "max")):
        best = ask(statistic[-3:], given)
        if not statistic.startswith("arg"):
            return part(best)
        found, position = ask(statistic, _INDEX), 0
        if len(request.axes) == 1:  # The merges add the lengths of the blocks before.
            return part(best, found)
        for axis in sorted(request.axes):  # From the block's numbering to the slice's.
            later = math.prod(values.shape[i] for i in request.axes if i > axis) or 1
            start = own[f"start {axis}"].item()
            position = position * shape[axis] + start + found // later % (values.shape[axis] or 1)
        return part(best, position)
    if statistic == "mean" and given.kind in "mM":
        in_unit = values.astype(np.promote_types(given, request.dtype), copy=False)
        is_missing: AnyArray = missing(library, values, request)
        ticks = np.where(is_missing, 0, in_unit.view(np.int64))
        return part(*(np.sum(ticks, request.axes, one) for one in (np.int64, np.float64)))
    wide = _summed_as(given, request)
    if statistic in ("var", "std"):
        mean = ask("mean", wide) if request.center is None else xp.zeros(counts.shape)
        both = mean, ask("std", dtypes.real_dtype(wide))
        return part(*(xp.where(counts > 0, x, 0) for x in both))
    total = ask("sum", wide)
    if wide.kind not in "fc":
        return part(total)
    shrunk = total * _SMALL_UNIT
    if not xp.all(xp.isfinite(total)):
        shrunk = xp.where(xp.isfinite(total), shrunk, ask("mean", wide) * _SMALL_UNIT * counts)
    return part(total, shrunk)


@np.errstate(all="ignore")
def _merge(statistic: str, has_one_axis: bool, parts: list[_Part]) -> _Part:
    """The parts are in the order of their blocks."""
    *starts, length = accumulate((part.length for part in parts), initial=0)
    if statistic.startswith("arg") and has_one_axis:
        pairs = zip(parts, starts, strict=True)
        parts = [part._replace(second=part.second + start) for part, start in pairs]
    xp = _dispatch.library_of(parts[0].counts).xp
    _, *fields = zip(*parts, strict=True)
    stacks: list[AnyArray] = [None if x[0] is None else xp.stack(x) for x in fields]
    counts, first, second = stacks
    total = xp.sum(counts, axis=0)
    across = Summary((0,), counts > 0, None, None, False, _INDEX, statistic)
    if statistic.endswith(("min", "max")):
        best = _ask(first, across, statistic[-3:], first.dtype)
        if second is not None:
            second = _ask(
                second, across._replace(where=across.where & (first == best)), "min", _INDEX
            )
        return _Part(length, total, best, second)
    if statistic in ("var", "std"):
        shares = counts / xp.maximum(total, 1)
        pivot = xp.take_along_axis(first, xp.argmax(counts, axis=0)[None], axis=0)[0]
        halves = xp.where(counts > 0, first / 2 - pivot / 2, 0)  # These cannot overflow.
        drift = xp.sum(shares * halves, axis=0)
        reach = xp.hypot(second / 2, xp.abs(halves - drift))
        unit = xp.maximum(xp.max(reach, axis=0), np.finfo(float).tiny)
        deviation = xp.sqrt(xp.sum(shares * (reach / unit) ** 2, axis=0)) * unit * 2
        return _Part(length, total, pivot + drift + drift, deviation)
    return _Part(length, total, *(x if x is None else xp.sum(x, axis=0) for x in (first, second)))


@np.errstate(all="ignore")
def finish(request: Summary, given: DType, own: Operands) -> Outcome:
    (length, counts, first, second), statistic = own["part"], request.statistic
    if not length:  # This was not known when the graph was built.
        refuse_no_values(statistic, request.initial is not None)
    library = _dispatch.library_of(counts)
    xp, is_empty = library.xp, counts <= max(math.floor(request.ddof), 0)
    result: Any = counts if statistic == "count" else second if "arg" in statistic else first
    if statistic == "mean" and request.dtype.kind in "mM":
        result = mean_of_ticks(first, second, counts, np.promote_types(given, request.dtype))
    elif statistic in ("sum", "mean"):
        divisor = xp.maximum(counts, 1)
        result = result if statistic == "sum" else result / divisor
        if second is not None:
            large = (second if statistic == "sum" else second / divisor) / _SMALL_UNIT
            result = xp.where(xp.isfinite(first), result, large)
    elif statistic in ("var", "std"):
        result = second * xp.sqrt(counts / (counts - request.ddof))
        result = result * result if statistic == "var" else result
    result = library.cast(result, request.dtype)
    if request.initial is not None:
        initial = library.from_numpy(request.initial)
        join = {"sum": xp.add, "min": xp.fmin, "max": xp.fmax}[statistic]
        result, is_empty = xp.where(is_empty, initial, join(result, initial)), is_empty & False
    elif statistic not in ("count", "sum"):
        result = xp.where(is_empty, library.cast(filler(library, request), request.dtype), result)
    return Outcome(xp.asarray(result), bool(xp.any(is_empty)), xp.asarray(is_empty))


def one_pass(arrays: dict[str, Lazy], fixed: Operands, request: Summary) -> dict[str, Lazy]:
    """What `finish` needs."""
    a, axes, label = arrays["a"], request.axes, request.statistic
    if label.startswith("arg") and len(axes) > 1:
        if blocks.unsized_axes(a):
            raise blocks.unsized("a position over several axes")
        arrays = arrays | {f"start {axis}": blocks.starts(a, axis) for axis in axes}
    run = partial(slices.with_fixed, partial(_part_of_block, request, a.shape), fixed)
    parts = blocks.over_blocks(label, run, arrays, shrunk=axes)
    merge = partial(_merge, label, len(axes) == 1)
    return {"part": slices.merged(label, parts, axes, merge, _FAN_IN)}


def summarise(reduction: Reduction) -> Lazy:
    a, request = reduction.a, reduction.bare_request
    if blocks.is_cut(a, request.axes) and a.size and dtypes.kind(a.dtype) in "biufcmM":
        found = one_pass(*reduction.split(a), request)
        return slices.concluded(reduction, partial(finish, request, a.dtype), found)
    if not reduction.fits():
        raise blocks.too_large(f"a slice of dtype {a.dtype}", a, request.axes)
    return slices.on_whole_slices(reduction, **reduction.result_axes(()))
