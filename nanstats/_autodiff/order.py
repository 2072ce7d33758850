"""A quantile's cotangent goes to its two neighbours, by their weights. Equal values share."""

from typing import Any

import numpy as np

from nanstats._dispatch.library import Library
from nanstats._rules import dtypes
from nanstats._rules.request import Neighbours, Request
from nanstats._rules.space import AnyArray, Array

# Neighbours are found again, not kept from the forward pass. So few at a time take little memory.
_NEIGHBOUR_SHARE = 0.2
_FREE_BYTES = 2**20


def _spread(
    library: Library, values: AnyArray, request: Request, cotangent: AnyArray, out: Array | None
) -> AnyArray:
    dtype = dtypes.selected_dtype(library.dtype_of(values))
    asked = request._replace(dtype=dtype, stored_as=dtype, reports_empty=False, as_neighbours=True)
    both = library.compute(lambda backend: backend.quantiles(library, values, asked)).result
    found = Neighbours(both[0, ...], both[1, ...], cotangent)
    if request.weights is not None:  # What has no weight has no say, and gets no share.
        weighs = request.weights > 0
        request = request._replace(
            where=weighs if request.where is None else weighs & request.where
        )
    return library.compute(lambda backend: backend.spread(library, values, request, found, out))


def pull_back_quantiles(
    library: Library, values: AnyArray, request: Request, cotangent: AnyArray
) -> AnyArray:
    kept = [axis for axis in range(values.ndim) if axis not in request.axes]
    cotangent = library.xp.reshape(
        cotangent, request.q.shape + tuple(values.shape[i] for i in kept)
    )
    if library.xp is not np:
        return _spread(library, values, request, cotangent, None)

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
        planes = request.where, request.mask, request.weights
        where, mask, weights = (x if x is None else x[(*part, ...)] for x in planes)
        own = request._replace(where=where, mask=mask, weights=weights)
        of_result = (*[slice(None)] * request.q.ndim, *(part[i] for i in kept if i < len(part)))
        out = gradient[(*part, ...)]
        found = _spread(library, values[(*part, ...)], own, cotangent[(*of_result, ...)], out)
        if found is not out:
            out[...] = found
    return gradient
