"""A quantile's cotangent goes to its two neighbours, by their weights. Equal values share."""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from nanstats._autodiff.mergeable import Gradient
from nanstats._dispatch.library import Library
from nanstats._generic.arithmetic import locate
from nanstats._rules import dtypes
from nanstats._rules.backend import Neighbours
from nanstats._rules.over import Rank
from nanstats._rules.plan import Data, Plan, Quantiles
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import COUNT, RANK

# Neighbours are found again, not kept from the forward pass. So few at a time take little memory.
_NEIGHBOUR_SHARE = 0.2
_FREE_BYTES = 2**20
_DOUBLE = np.dtype(np.float64)


def _distributed(
    library: Library, plan: Plan, data: Data, cotangent: AnyArray, out: Array | None
) -> AnyArray:
    dtype = dtypes.selected_dtype(library.dtype_of(data.values))
    neighbours = plan._replace(dtype=dtype, quantiles=plan.quantiles._replace(as_neighbours=True))
    both = library.compute(neighbours, data).result
    found = Neighbours(both[0, ...], both[1, ...], cotangent)
    if data.weights is not None:  # What has no weight has no say, and gets no share.
        weighs = data.weights > 0
        data = data._replace(where=weighs if data.where is None else weighs & data.where)
    return library.ask(lambda backend: backend.distribute(library, plan, data, found, out))


def of_quantiles(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    values, leading = data.values, plan.quantiles.shape
    kept = [axis for axis in range(values.ndim) if axis not in plan.over.axes]
    cotangent = library.xp.reshape(cotangent, leading + tuple(values.shape[i] for i in kept))
    if library.xp is not np:
        return _distributed(library, plan, data, cotangent, None)

    gradient = np.empty_like(values, dtypes.selected_dtype(values.dtype))
    needed = cotangent.size * (3 * values.itemsize + 8)
    pieces = -int(-needed // max(_NEIGHBOUR_SHARE * values.nbytes, _FREE_BYTES))
    parts: list[tuple[Any, ...]] = [()]
    if pieces > 1 and kept:
        axis = max(kept, key=lambda i: (min(values.shape[i], pieces), abs(values.strides[i])))
        step = -(-values.shape[axis] // pieces)
        parts = [
            (*[slice(None)] * axis, slice(i, i + step)) for i in range(0, values.shape[axis], step)
        ]
    for part in parts:
        own = data.changed(itemgetter((*part, ...)))
        of_result = (*[slice(None)] * len(leading), *(part[i] for i in kept if i < len(part)))
        out = gradient[(*part, ...)]
        found = _distributed(library, plan, own, cotangent[(*of_result, ...)], out)
        if found is not out:
            out[...] = found
    return gradient


def _neighbours(gradient: Gradient, data: Data) -> Iterator[tuple[AnyArray, AnyArray]]:
    """For each side of each quantile: the value there, and its share of the cotangent."""
    library, plan = gradient.library, gradient.plan
    xp, method, dtype = library.xp, plan.quantiles.method, library.dtype_of(data.values)
    shape = plan.over.result_shape(data.values.shape)
    counts = library.compute(Plan(COUNT, plan.over, library.holdable(_DOUBLE)), data).result
    cotangents = xp.reshape(gradient.cotangent, (len(plan.quantiles.fractions), *shape))
    for i, q in enumerate(plan.quantiles.q.astype(np.float64)):
        exact = library.exact
        *_, t = locate(exact.xp, method, library.to_exact(counts), exact.from_numpy(np.array(q)))
        t = library.from_exact(t, gradient.real)
        for side, weight in [(0, 1 - t), (1, t)] if method.interpolates else [(0, 1)]:
            one = Quantiles.of(np.array(q), method.rounded_to(side))
            own = plan._replace(quantiles=one, dtype=dtypes.selected_dtype(dtype))
            shares = xp.where(counts >= plan.min_count, cotangents[i, ...] * weight, 0)
            yield library.compute(own, data).result, shares


@np.errstate(all="ignore")
def of_groups(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    xp, gradient = library.xp, Gradient(library, plan, data, cotangent)
    total = xp.zeros(
        data.values.shape, dtype=library.own_dtype(gradient.wide), device=library.device
    )
    for values, shares in _neighbours(gradient, data):
        is_equal = gradient.has_share & (data.values == gradient.at_values(values))
        equals = Data(data.values, is_equal, labels=data.labels)
        ties = library.compute(Plan(COUNT, plan.over, library.holdable(_DOUBLE)), equals).result
        total = total + xp.where(
            is_equal, gradient.at_values(shares / library.cast(ties, gradient.real)), 0
        )
    return gradient.finished(total)


@np.errstate(all="ignore")
def of_windows(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """The quantiles of the values' ranks tell which values were picked. Ties rank by position."""
    xp, gradient, (axis,) = library.xp, Gradient(library, plan, data, cotangent), plan.over.axes
    shape, ordinal = data.values.shape, Rank(plan.over.axes, "ordinal", False)
    ranks = library.compute(Plan(RANK, ordinal, library.holdable(_DOUBLE)), data).result
    own = xp.reshape(xp.arange(math.prod(shape), device=library.device), shape)
    stride = math.prod(shape[axis + 1 :])
    firsts = own - gradient.along_axes(np.arange(shape[axis]) * stride)

    def places(of: AnyArray) -> AnyArray:
        """As if each series had been sorted."""
        return firsts + stride * library.cast(xp.where(of == of, of - 1, 0), library.dtype_of(own))

    total = xp.zeros(shape, dtype=library.own_dtype(gradient.wide), device=library.device)
    for picked, shares in _neighbours(gradient, Data(ranks, times=data.times)):
        total = total + library.scatter_sums(shares, places(picked))
    return gradient.finished(library.gather(total, places(ranks)))
