"""Sends calls on NumPy arrays to another backend, so that one test body serves them all."""

import numpy as np
from numpy.lib.array_utils import byte_bounds

from nanstats import _generic, gpu
from nanstats._dispatch.library import Library, NumpyArrays
from nanstats._rules.dtypes import kind, selected_dtype
from nanstats._rules.request import Neighbours, Outcome
from nanstats._rules.space import HOST


def packed(a):
    """The bytes that `a` spans, native and aligned, and where in them it starts."""
    if any(stride % a.itemsize for stride in a.strides):
        a = a.copy()
    first, end = byte_bounds(a)
    memory, start = np.zeros(end - first, np.uint8), a.ctypes.data - first
    copy = np.ndarray(a.shape, selected_dtype(a.dtype), memory, start, a.strides)
    copy[...] = a
    return memory, start, copy


class Bridge:
    """A backend. What the other one does not have, such as times, is left to the CPU's."""

    def takes(self, *arrays):
        return all(
            x is None or (x.size and kind(x.dtype) in "biuf" and x.itemsize <= 8) for x in arrays
        )

    def run(self, ask):
        return self.library.compute(ask)

    def get(self, x):
        return np.array(self.library.to_numpy(x))

    def moved(self, request):
        where, arrays = request.where, {}
        for name in ("weights", "center"):
            if getattr(request, name, None) is not None:
                arrays[name] = self.put(getattr(request, name))
        if request.mask is not None:
            where = ~request.mask if where is None else where & ~request.mask
        return request._replace(
            where=where if where is None else self.put(where),
            mask=None,
            **arrays,
        )

    def reduce(self, name, values, request, *more):
        if not self.takes(values, getattr(request, "weights", None), np.empty(1, request.dtype)):
            return None
        call = self.library, self.put(values), self.moved(request), *more
        result, any_empty, is_empty = self.run(lambda backend: getattr(backend, name)(*call))
        if request.mask is not None and is_empty is None:
            more = [NumpyArrays(np, "cpu", "cpu").compute] * len(more)
            is_empty = getattr(_generic, name)(HOST, values, request, *more).is_empty
        return Outcome(
            self.get(result), any_empty, is_empty if is_empty is None else self.get(is_empty)
        )

    def quantiles(self, space, values, request):
        return self.reduce("quantiles", values, request)

    def summarise(self, space, values, request):
        return self.reduce("summarise", values, request)

    def robust(self, space, values, request, compute):
        return self.reduce("robust", values, request, self.library.compute)

    def blank(self, space, values, request, least, most):
        if not self.takes(values):
            return None
        call = self.library, self.put(values), self.moved(request), self.put(least), self.put(most)
        return self.get(self.run(lambda backend: backend.blank(*call)))

    def locally(self, name, values, request, layout):
        if not self.takes(values, np.empty(1, request.dtype)):
            return None
        call = self.library, self.put(values), self.moved(request), layout, self.library.compute
        return self.get(self.run(lambda backend: getattr(backend, name)(*call)))

    def windows(self, space, values, request, placing, compute):
        return self.locally("windows", values, request, placing)

    def groups(self, space, values, request, grouping, compute):
        return self.locally("groups", values, request, grouping)

    def spread(self, space, values, request, neighbours, out):
        if not self.takes(values, *neighbours):
            return None
        call = (
            self.library,
            self.put(values),
            self.moved(request),
            Neighbours(*map(self.put, neighbours)),
        )
        return self.get(self.run(lambda backend: backend.spread(*call, None)))

    def extremes(self, space, comparison):
        x1, x2, _, dtype, _, out, where = comparison
        if not self.takes(x1, x2, out, np.empty(1, dtype)):
            return None
        moved = comparison._replace(
            x1=self.put(x1) if x1.ndim else x1,
            x2=self.put(x2) if x2.ndim else x2,
            out=out if out is None else self.put(out),
            where=where if where is None else self.put(where),
        )
        result = self.get(self.run(lambda backend: backend.extremes(self.library, moved)))
        if out is None:
            return result
        out[...] = result
        return out

    def fill(self, space, filling):
        if not self.takes(filling.x):
            return None
        moved = filling._replace(x=self.put(filling.x))
        result = self.get(self.run(lambda backend: backend.fill(self.library, moved)))
        if filling.in_place:
            filling.x[...] = result
        return result.astype(filling.x.dtype)

    def determinants(self, space, a, dtype, as_logarithms):
        call = self.library, self.put(a), dtype, as_logarithms
        return tuple(map(self.get, self.run(lambda backend: backend.determinants(*call))))


class Emulated(Bridge):
    def __init__(self, device):
        self.device, self.library = device, NumpyArrays(np, "cpu", "cpu")
        self.library.warns = False
        self.library.backends = lambda: (gpu.Kernels(device, lambda x: (x.ctypes.data, x.strides)),)

    def put(self, a):
        return a if a.flags.aligned and a.dtype.isnative else packed(a)[2]


class Cuda(Bridge):
    def __init__(self):
        import cupy

        from nanstats._dispatch.cupy_arrays import CupyArrays

        self.cupy, self.library = cupy, CupyArrays.of(cupy.empty(0))

    def put(self, a):
        if not a.size:
            return self.cupy.asarray(a)
        memory, start, a = packed(a)
        pointer = self.cupy.asarray(memory).data + start
        return self.cupy.ndarray(a.shape, a.dtype, pointer, a.strides)


class Strict(Bridge):
    def __init__(self):
        import array_api_strict as xp

        self.library = Library.of(xp.empty(0, device=xp.Device("device1")))
        self.put = self.library.from_numpy

    def takes(self, *arrays):
        short = (x is not None and kind(x.dtype) == "f" and x.itemsize == 2 for x in arrays)
        return super().takes(*arrays) and not any(short)
