"""Sends calls on NumPy arrays to another backend, so that one test body serves them all."""

import numpy as np
from numpy.lib.array_utils import byte_bounds

from nanstats import _cy, _generic, gpu
from nanstats._rules import dtypes
from nanstats._rules.request import Outcome
from nanstats._rules.space import HOST


def packed(a):
    """The bytes that `a` spans, native and aligned, and where in them it starts."""
    if any(stride % a.itemsize for stride in a.strides):
        a = a.copy()
    first, end = byte_bounds(a)
    memory, start = np.zeros(end - first, np.uint8), a.ctypes.data - first
    copy = np.ndarray(a.shape, dtypes.selected_dtype(a.dtype), memory, start, a.strides)
    copy[...] = a
    return memory, start, copy


class Bridge:
    """A backend. What the other one does not have, such as times, stays on the CPU."""

    def takes(self, values, request):
        return _cy.supports(values, request) and values.dtype.kind not in "mM"

    def quantiles(self, space, values, request):
        where, weights = request.where, request.weights
        if request.mask is not None:
            where = ~request.mask if where is None else where & ~request.mask
        moved = request._replace(
            where=where if where is None else self.put(where),
            weights=weights if weights is None else self.put(weights),
            mask=None,
        )
        result, any_empty, is_empty = self.run(self.put(values), moved)
        if request.mask is not None:
            is_empty = (
                _generic.quantiles(HOST, values, request).is_empty
                if is_empty is None
                else self.get(is_empty)
            )
        return Outcome(self.get(result), any_empty, is_empty)

    def get(self, x):
        return np.array(self.library.to_numpy(x))


class Emulated(Bridge):
    library = HOST

    def __init__(self, device):
        self.device = device

    def put(self, a):
        return a if a.flags.aligned and a.dtype.isnative else packed(a)[2]

    def run(self, values, request):
        kernels = gpu.kernels_for(
            self.device, lambda x: (x.ctypes.data, x.strides), HOST, values, request
        )
        return (kernels or _generic).quantiles(HOST, values, request)


class OnLibrary(Bridge):
    def run(self, values, request):
        return self.library.backend_for(values, request).quantiles(self.library, values, request)


class Cuda(OnLibrary):
    def __init__(self):
        import cupy

        from nanstats._dispatch.cupy_arrays import CupyArrays

        self.cupy, self.library = cupy, CupyArrays.of(cupy.empty(0))

    def takes(self, values, request):
        # CuPy sums weights in another order.
        return super().takes(values, request) and request.weights is None

    def put(self, a):
        memory, start, a = packed(a)
        return self.cupy.ndarray(
            a.shape, a.dtype, self.cupy.asarray(memory).data + start, a.strides
        )


class Strict(OnLibrary):
    def __init__(self):
        import array_api_strict as xp

        from nanstats._dispatch.library import Library

        self.library = Library.of(xp.empty(0, device=xp.Device("device1")))
        self.put = self.library.from_numpy

    def takes(self, values, request):
        given = [values, request.weights, np.empty(0, request.dtype)]
        has_short_floats = any(
            x is not None and dtypes.kind(x.dtype) == "f" and x.itemsize == 2 for x in given
        )
        return super().takes(values, request) and not has_short_floats
