"""Counts, sums, moments and extremes, merged from those of the blocks."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nanstats import _dispatch
from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import Reduction
from nanstats._dispatch.operation import Operands
from nanstats._generic.table import filler
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.request import Outcome, Summary
from nanstats._rules.space import AnyArray

_FAN_IN = 8
_SMALL_UNIT = 2.0**-100
_INDEX = np.dtype(np.intp)


class _Part(NamedTuple):
    """For each slice: a sum, and the same in a unit in which it cannot overflow; a mean and a
    standard deviation; or an extreme and its position."""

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
    if statistic == "count":
        return _Part(counts)
    if statistic.endswith(("min", "max")):
        best = ask(statistic[-3:], given)
        if not statistic.startswith("arg"):
            return _Part(counts, best)
        found, position = ask(statistic, _INDEX), 0
        for axis in sorted(request.axes):  # From the block's numbering to the slice's.
            later = math.prod(values.shape[i] for i in request.axes if i > axis) or 1
            start = own[f"start {axis}"].item()
            position = position * shape[axis] + start + found // later % (values.shape[axis] or 1)
        return _Part(counts, best, position)
    wide = _summed_as(given, request)
    if statistic in ("var", "std"):
        mean = ask("mean", wide) if request.center is None else xp.zeros(counts.shape)
        both = mean, ask("std", dtypes.real_dtype(wide))
        return _Part(counts, *(xp.where(counts > 0, x, 0) for x in both))
    total = ask("sum", wide)
    if wide.kind not in "fc":
        return _Part(counts, total)
    shrunk = total * _SMALL_UNIT
    if not xp.all(xp.isfinite(total)):
        shrunk = xp.where(xp.isfinite(total), shrunk, ask("mean", wide) * _SMALL_UNIT * counts)
    return _Part(counts, total, shrunk)


@np.errstate(all="ignore")
def _merge(statistic: str, parts: list[_Part]) -> _Part:
    xp = _dispatch.library_of(parts[0].counts).xp
    stacks = (None if x[0] is None else xp.stack(x) for x in zip(*parts, strict=True))
    counts, first, second = _Part(*stacks)
    total = xp.sum(counts, axis=0)
    across = Summary((0,), counts > 0, None, None, False, _INDEX, statistic)
    if statistic.endswith(("min", "max")):
        best = _ask(first, across, statistic[-3:], first.dtype)
        if second is not None:
            second = _ask(
                second, across._replace(where=across.where & (first == best)), "min", _INDEX
            )
        return _Part(total, best, second)
    if statistic in ("var", "std"):
        shares = counts / xp.maximum(total, 1)
        pivot = xp.take_along_axis(first, xp.argmax(counts, axis=0)[None], axis=0)[0]
        halves = xp.where(counts > 0, first / 2 - pivot / 2, 0)  # These cannot overflow.
        drift = xp.sum(shares * halves, axis=0)
        reach = xp.hypot(second / 2, xp.abs(halves - drift))
        unit = xp.maximum(xp.max(reach, axis=0), np.finfo(float).tiny)
        deviation = xp.sqrt(xp.sum(shares * (reach / unit) ** 2, axis=0)) * unit * 2
        return _Part(total, pivot + drift + drift, deviation)
    return _Part(total, *(x if x is None else xp.sum(x, axis=0) for x in (first, second)))


@np.errstate(all="ignore")
def finish(request: Summary, own: Operands) -> Outcome:
    (counts, first, second), statistic = own["part"], request.statistic
    library = _dispatch.library_of(counts)
    xp, is_empty = library.xp, counts <= max(math.floor(request.ddof), 0)
    result: Any = counts if statistic == "count" else second if "arg" in statistic else first
    if statistic in ("sum", "mean"):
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
    if label.startswith("arg"):
        arrays = arrays | {f"start {axis}": blocks.starts(a, axis) for axis in axes}
    run = partial(slices.with_fixed, partial(_part_of_block, request, a.shape), fixed)
    parts = blocks.over_blocks(label, run, arrays, shrunk=axes)
    return {"part": slices.merged(label, parts, axes, partial(_merge, label), _FAN_IN)}


def summarise(reduction: Reduction) -> Lazy:
    a, request = reduction.a, reduction.bare_request
    if blocks.is_cut(a, request.axes) and a.size and dtypes.kind(a.dtype) in "biufcmM":
        found = one_pass(*reduction.split(a), request)
        return slices.concluded(reduction, partial(finish, request), found)
    if not reduction.fits():
        raise blocks.too_large(f"a slice of dtype {a.dtype}", a, request.axes)
    return slices.on_whole_slices(reduction, **reduction.result_axes(()))
