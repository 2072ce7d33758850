"""A quantile's cotangent goes to its two neighbours, by their weights. Equal values share."""

import math
from operator import itemgetter
from typing import Any

import numpy as np

from nanstats._autodiff.over import adjoint
from nanstats._dispatch.library import Library
from nanstats._rules import dtypes
from nanstats._rules.backend import Neighbours
from nanstats._rules.missing import with_nan
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import QUANTILE

# Neighbours are found again, not kept from the forward pass. So few at a time take little memory.
_NEIGHBOUR_SHARE = 0.2
_FREE_BYTES = 2**20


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


@np.errstate(all="ignore")
def of_mad(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    """Through the median of the distances, to the values and to the median they are taken from."""
    xp, given = library.xp, library.dtype_of(data.values)
    wide = np.promote_types(given, np.float32)
    x, median = (
        with_nan(library, data, library.cast(data.values, wide)),
        Plan(QUANTILE, plan.over, wide),
    )
    center = adjoint(library, plan.over, data, library.compute(median, Data(x)).result)
    gaps = x - xp.where(xp.isfinite(center), center, math.nan)
    direct = of_quantiles(library, median, Data(xp.asarray(xp.abs(gaps))), cotangent / plan.scale)
    direct = xp.where(gaps > 0, direct, xp.where(gaps < 0, -direct, 0))
    of_center = -library.sum_accurately(direct, plan.over.axes)
    return library.cast_gradient(direct + of_quantiles(library, median, Data(x), of_center), given)
