"""Scans and ranks. A scan carries its state from block to block, so it needs no whole series."""

import dataclasses
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from nanstats import _dispatch
from nanstats._cy import mergeable, scans
from nanstats._dask import blocks, slices
from nanstats._dask.blocks import Lazy
from nanstats._dask.slices import LazyCall
from nanstats._dispatch.library import NUMPY
from nanstats._dispatch.operation import Arguments
from nanstats._rules import dtypes
from nanstats._rules.over import BackScan, Scan, Series
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import Array


def _flattened(call: LazyCall) -> LazyCall:
    a, over = call.a, call.plan.over
    assert isinstance(over, Series)
    flat = {
        name: da.broadcast_to(x, a.shape, a.chunks).ravel() for name, x in call.split(a).items()
    }
    plan = call.plan._replace(over=dataclasses.replace(over, axes=(0,)))
    return call._replace(arguments=call.arguments | flat | {"axis": 0}, plan=plan)


def _state_of_block(call: LazyCall, own: Arguments) -> Array | None:
    library = _dispatch.library_of(own["a"])
    data = call.operation.prepare(library, call.arguments | own).data
    data = slices.in_dtype(library, data, call.scalars.values.dtype).changed(library.to_numpy)
    return scans.state(call.plan, data) if data.values.size else None


def _merged(plan: Plan, scalars: Data, before: Array | None, own: Array | None) -> Array | None:
    states = [state for state in (before, own) if state is not None]
    return mergeable.merge(plan, scalars, states) if states else None


def _states_before(call: LazyCall, states: Lazy) -> Lazy:
    """For each block, the state of all that the scan goes through before it; or None."""
    (axis,), name = call.axes, f"nanstats-carry-{tokenize(states)}"
    step = 1 if isinstance(call.plan.over, BackScan) else -1
    merge, layer = partial(_merged, call.plan, call.scalars), dict[Any, Any]()
    for index in np.ndindex(states.numblocks):
        before = (*index[:axis], index[axis] + step, *index[axis + 1 :])
        if 0 <= before[axis] < states.numblocks[axis]:
            layer[name, *index] = merge, (name, *before), (states.name, *before)
        else:
            layer[name, *index] = merge, None, None
    graph = HighLevelGraph.from_collections(name, layer, [states])
    return da.Array(graph, name, states.chunks, meta=states._meta)


def _scan_block(call: LazyCall, own: Arguments) -> Any:
    carried, library = own.pop("carried"), _dispatch.library_of(own["a"])
    arguments = call.arguments | own
    if carried is None or not own["a"].size:
        return _dispatch.call_eagerly(call.operation, arguments)
    prepared = call.operation.prepare(library, arguments)
    data = slices.in_dtype(library, prepared.data, call.scalars.values.dtype)
    data = data.changed(library.to_numpy)._replace(carried=carried)
    result = NUMPY.compute(call.plan, data).result
    is_empty = None
    if prepared.plan.asked_count is not None:  # A fill of integers; as doubles, its gaps show.
        is_empty = np.isnan(NUMPY.compute(call.plan._replace(dtype=np.dtype(float)), data).result)
        is_empty = library.from_numpy(is_empty)
    outcome = Outcome(library.from_numpy(result), False, is_empty)
    return call.operation.wrap(
        library,
        arguments,
        prepared._replace(plan=prepared.plan._replace(dtype=call.plan.dtype)),
        outcome,
    )


def build(call: LazyCall) -> Lazy:
    call = call if len(call.axes) == 1 else _flattened(call)
    a, plan = call.a, call.plan
    is_carried = isinstance(plan.over, Scan) and mergeable.has_state(plan, call.scalars)
    # The states are doubles, and each block would count wide integers from an origin of its own.
    is_rounded = dtypes.is_wide_integer(a.dtype) and dtypes.kind(plan.dtype) == "f"
    if call.fits() and (is_rounded or not (is_carried and blocks.is_cut(a, call.axes))):
        return slices.on_whole_slices(call)
    if not is_carried:
        raise blocks.too_large("a series", a, call.axes)
    arrays = call.split(a)
    bare = call._replace(arguments=call.arguments | dict.fromkeys(arrays))
    label = call.operation.name
    states = blocks.over_blocks(label, partial(_state_of_block, bare), arrays, shrunk=call.axes)
    arrays["carried"] = _states_before(call, states)
    return blocks.with_results(label, partial(_scan_block, bare), arrays, a, call.specs)
