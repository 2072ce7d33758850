"""Mergeable statistics of slices and groups: accumulate each block, merge in a tree, and finish."""

import math
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import array_api_compat.dask.array as xp
import numpy as np

from nanstats import _generic
from nanstats._cy import mergeable
from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import LazyCall, Reader
from nanstats._dispatch.library import NUMPY
from nanstats._dispatch.operation import Arguments
from nanstats._rules.backend import Executor
from nanstats._rules.dtypes import DType
from nanstats._rules.messages import refuse_no_values
from nanstats._rules.missing import missing
from nanstats._rules.over import Group, Ints, Reduce
from nanstats._rules.plan import POSITION_WORD, Data, Outcome, Plan
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import Accumulator, Output

_FAN_IN = 8


class _Part(NamedTuple):
    length: int
    """Of the slices so far, with their missing values."""
    state: Array


def _renumber(positions: Array, axes: Ints, block: Ints, shape: Ints, own: Arguments) -> None:
    """From the numbering of a block to that of the whole slice."""
    found, positions[...] = positions.copy(), 0
    for axis in sorted(axes):
        later = math.prod(block[i] for i in axes if i > axis) or 1
        positions *= shape[axis]
        positions += own[f"start {axis}"].item() + found // later % (block[axis] or 1)


def _accumulate_block(plan: Plan, read: Reader, shape: Ints, dtype: DType, own: Arguments) -> _Part:
    if "labels" in own:
        others = tuple(axis for axis in range(len(shape)) if axis not in plan.over.axes)
        own = own | {"labels": own["labels"].squeeze(others)}
    (library, data), axes = read(own), plan.over.axes
    data = slices.in_dtype(library, data, dtype)
    state = library.backends()[0].accumulate(library, plan, data)
    if state is None:  # Only the CPU has a kernel for it.
        state = mergeable.accumulate(NUMPY, plan, data.changed(library.to_numpy))
    state = np.asarray(library.to_numpy(state), order="C")
    if plan.statistic.output is Output.POSITION and len(axes) > 1:
        _renumber(state[:, POSITION_WORD], axes, data.values.shape, shape, own)
    return _Part(math.prod(data.values.shape[axis] for axis in axes), state)


def _merge(plan: Plan, dtype: DType, parts: list[_Part]) -> _Part:
    """The parts are in the order of their blocks."""
    *starts, length = accumulate((part.length for part in parts), initial=0)
    states = [part.state for part in parts]
    if plan.statistic.output is Output.POSITION and len(plan.over.axes) == 1:
        states = [state.copy() for state in states]
        for state, start in zip(states, starts, strict=True):
            state[:, POSITION_WORD] += start
    return _Part(length, mergeable.merge(plan, Data(np.empty(0, dtype)), states))


def finish(plan: Plan, scalars: Data, own: Arguments) -> Outcome:
    length, state = own["part"]
    if not length:  # This was not known when the graph was built.
        refuse_no_values(plan, scalars)
    return mergeable.finish(plan, scalars, state)


def one_pass(plan: Plan, arrays: dict[str, Lazy], read: Reader) -> dict[str, Lazy]:
    """What `finish` needs."""
    a, axes, label = arrays["a"], plan.over.axes, plan.statistic.name
    if plan.statistic.output is Output.POSITION and len(axes) > 1:
        if blocks.unsized_axes(a):
            raise blocks.unsized("a position over several axes")
        arrays = arrays | {f"start {axis}": blocks.starts(a, axis) for axis in axes}
    run = partial(_accumulate_block, plan, read, a.shape, a.dtype)
    parts = blocks.over_blocks(label, run, arrays, shrunk=axes)
    return {"part": slices.merged(label, parts, axes, partial(_merge, plan, a.dtype), _FAN_IN)}


def _plain_values(read: Reader, own: Arguments) -> AnyArray:
    return read(own)[1].values


def _center(read: Reader, own: Arguments) -> AnyArray:
    return read(own)[1].center


def _is_there(read: Reader, own: Arguments) -> AnyArray:
    library, data = read(own)
    is_missing = missing(library, data)
    return library.xp.ones_like(data.values, bool) if is_missing is None else ~is_missing


def _as_outcome(axes: Ints, own: Arguments) -> Outcome:
    result, is_empty = (own[name].squeeze(axes) for name in ("result", "is_empty"))
    return Outcome(result, bool(is_empty.any()), is_empty)


def _by_dask(call: LazyCall) -> Lazy:
    """Long doubles have no accumulator. For them, the generic code runs on dask's own sums."""
    a, arrays = call.a, call.split(call.a)

    def lazy(function: Any, dtype: Any) -> Lazy:
        run = partial(function, call.reader(arrays))
        return blocks.over_blocks("values", run, arrays, meta=np.empty((0,) * a.ndim, dtype))

    data = call.scalars._replace(values=lazy(_plain_values, a.dtype), where=lazy(_is_there, bool))
    if call.plan.has_center:
        data = data._replace(center=lazy(_center, np.result_type(a.dtype, np.longdouble)))
    outcome = _generic.compute(Executor(xp, "cpu"), call.plan._replace(reports_empty=False), data)
    with_axes = tuple(None if axis in call.axes else slice(None) for axis in range(a.ndim))
    found = {"result": outcome.result[with_axes], "is_empty": outcome.is_empty[with_axes]}  # type: ignore[index]
    return slices.concluded(call, partial(_as_outcome, call.axes), found)


def build(call: LazyCall) -> Lazy:
    a, plan, scalars = call.a, call.plan, call.scalars
    if plan.statistic.accumulator in (Accumulator.FIRST_VALUE, Accumulator.LAST_VALUE):
        a = blocks.joined(a, call.axes[1:])  # Otherwise no block would lie wholly before the next.
        call = call._replace(arguments=call.arguments | {"a": a})
    if blocks.is_cut(a, call.axes) and a.size and mergeable.has_state(plan, scalars):
        arrays = call.split(a)
        if isinstance(plan.over, Group):
            arrays["labels"] = blocks.aligned(call.along_axes(call.arguments["labels"]), a)
        found = one_pass(plan, arrays, call.reader(arrays))
        return slices.concluded(call, partial(finish, plan, scalars), found)
    if call.fits():
        return slices.on_whole_slices(call)
    is_lazy = a.dtype.kind in "biuf" or plan.statistic.accumulator is not Accumulator.EXTREME
    is_lazy &= plan.statistic.accumulator is not Accumulator.PRODUCT and not plan.statistic.parts
    if (
        isinstance(plan.over, Reduce)
        and is_lazy
        and not a.dtype.hasobject
        and not blocks.unsized_axes(a)
    ):
        return _by_dask(call)
    raise blocks.too_large(f"a slice of dtype {a.dtype}", a, call.axes)
