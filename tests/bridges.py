"""Sends calls on NumPy arrays to another backend, so that one test body serves them all."""

import numpy as np
from numpy.lib.array_utils import byte_bounds

from nanstats import _cy, _generic, gpu
from nanstats._dispatch.library import Library, NumpyArrays
from nanstats._rules.backend import Neighbours
from nanstats._rules.dtypes import has_keys, is_wide_integer, kind, selected_dtype
from nanstats._rules.frames import stacked
from nanstats._rules.over import Decay, Filter, Group, Pairs, Reduce
from nanstats._rules.plan import Outcome
from nanstats._rules.statistics import ARGQUANTILE, CLIPPED, MAD, QUANTILE, STD, VAR, Accumulator


def _is_ordinary(plan, data):
    """Whether the call has values, a `dtype=` of their own kind, and no NaN as `initial`."""
    values, natural = data.values, plan.statistic.result_dtype(data.values.dtype)
    is_natural = plan.dtype == natural or (kind(plan.dtype) == kind(natural) == "f")
    has_work = values.size and 0 not in plan.result_shape(values.shape)
    has_floats = has_keys(plan.quantiles.dtype) and plan.dtype.char not in "gG"
    is_selected = plan.statistic is QUANTILE
    return has_work and has_floats and (is_natural or is_selected) and data.initial == data.initial


def _is_composed_pair(plan, data):
    has_wide = is_wide_integer(data.values.dtype) or is_wide_integer(data.paired.dtype)
    return has_wide or isinstance(plan.over, Reduce)


def has_cpu_kernel(plan, data):
    """As docs/backends.md has it."""
    dtype, statistic = data.values.dtype, plan.statistic
    if not _is_ordinary(plan, data) or isinstance(plan.over, Filter | Pairs):
        return False
    if data.center is not None and not has_keys(data.center.dtype):
        return dtype.char in "FD" and data.center.dtype.char in "FD"
    if dtype.kind == "c":
        return dtype.char in "FD" and statistic.accumulator in (
            Accumulator.SUM,
            Accumulator.MOMENTS,
        )
    is_composed = (
        (statistic.accumulator is None and isinstance(plan.over, Group))
        or (statistic is ARGQUANTILE and dtype.itemsize == 8 and dtype.kind != "f")
        or (statistic in (VAR, STD) and isinstance(plan.over, Decay) and is_wide_integer(dtype))
        or (statistic.accumulator is Accumulator.COMOMENTS and _is_composed_pair(plan, data))
        or (statistic is MAD and dtype.kind in "iu" and data.values.size > 2**15)
        or (statistic is CLIPPED and is_wide_integer(dtype))
    )
    return has_keys(dtype) and not is_composed


def has_gpu_kernel(plan, data):
    is_plain = data.weights is None and data.center is None and data.values.ndim <= 16
    accumulators = Accumulator.SUM, Accumulator.MOMENTS, Accumulator.EXTREME, Accumulator.PRODUCT
    has_kernel = plan.statistic is QUANTILE or plan.statistic.accumulator in accumulators
    has_kernel &= not plan.statistic.parts
    return _is_ordinary(plan, data) and is_plain and has_kernel and isinstance(plan.over, Reduce)


class Fallback:
    """The generic backend, for only those calls that have no kernel."""

    def __init__(self, has_kernel):
        self.has_kernel = has_kernel

    def __getattr__(self, name):
        return getattr(_generic, name)

    def compute(self, space, plan, data):
        assert not self.has_kernel(plan, data), (
            f"the kernels declined {plan} of {data.values.dtype}"
        )
        return _generic.compute(space, plan, data)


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
    """A backend. It declines what the other library cannot hold, such as times."""

    def takes(self, *arrays):
        return all(
            x is None or (x.size and kind(x.dtype) in "biuf" and x.itemsize <= 8) for x in arrays
        )

    def run(self, question):
        return self.library.ask(question)

    def get(self, x):
        return np.array(self.library.to_numpy(x))

    def moved(self, data):
        if data.mask is not None:
            where = ~data.mask if data.where is None else data.where & ~data.mask
            data = data._replace(where=where, mask=None)
        return data.changed(self.put)

    def compute(self, space, plan, data):
        data, is_time = stacked(data), data.values.dtype.kind in "mM"
        if is_time and plan.statistic is QUANTILE and plan.quantiles.method.interpolates:
            return _cy.compute(space, plan, data)  # No other backend can get such a call.
        if not self.takes(
            data.values, data.weights, data.center, data.paired, np.empty(1, plan.dtype)
        ):
            return None
        reports = plan.reports_empty or (data.mask is not None and isinstance(plan.over, Reduce))
        result, any_empty, is_empty = self.library.compute(
            plan._replace(reports_empty=reports), self.moved(data)
        )
        return Outcome(
            self.get(result), any_empty, None if is_empty is None else self.get(is_empty)
        )

    def accumulate(self, space, plan, data):
        if not self.takes(data.values, data.center):
            return None
        state = self.library.backends()[0].accumulate(self.library, plan, self.moved(data))
        return None if state is None else self.get(state)

    def distribute(self, space, plan, data, neighbours, out):
        if not self.takes(data.values, *neighbours):
            return None
        call = self.library, plan, self.moved(data), Neighbours(*map(self.put, neighbours))
        return self.get(self.run(lambda backend: backend.distribute(*call, None)))

    def pairwise(self, space, comparison):
        x1, x2, _, dtype, _, out, where = comparison
        if not self.takes(x1, x2, out, np.empty(1, dtype)):
            return None
        moved = comparison._replace(
            x1=self.put(x1) if x1.ndim else x1,
            x2=self.put(x2) if x2.ndim else x2,
            out=out if out is None else self.put(out),
            where=where if where is None else self.put(where),
        )
        result = self.get(self.run(lambda backend: backend.pairwise(self.library, moved)))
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
        kernels = gpu.Kernels(device, lambda x: (x.ctypes.data, x.strides), np.empty)
        self.library.backends = lambda: (kernels, Fallback(has_gpu_kernel))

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
