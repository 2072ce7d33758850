"""CuPy arrays."""

from typing import Any

import cupy
from array_api_compat import array_namespace

from nanstats import gpu
from nanstats._dispatch.cuda_library import CudaLibrary
from nanstats._dispatch.library import Library
from nanstats._rules.space import AnyArray, Array


class CupyArrays(CudaLibrary):
    @classmethod
    def of(cls, x: AnyArray) -> Library:
        return cls(array_namespace(x), x.device, cls.place_of(x))

    @staticmethod
    def place_of(x: AnyArray) -> str:
        return f"cuda:{x.device.id}"

    def scatter_sums(self, x: AnyArray, positions: AnyArray) -> AnyArray:
        sums = cupy.zeros(x.size, x.dtype)
        cupy.add.at(sums, positions, x)
        return sums.reshape(x.shape)

    def owns(self, x: Any) -> bool:
        return isinstance(x, cupy.ndarray)

    def ordinal(self) -> int | None:
        return self.device.id if gpu.is_installed() else None

    def locate(self, x: AnyArray) -> gpu.Location:
        return x.data.ptr, x.strides

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> AnyArray:
        return cupy.ndarray(shape, dtype)

    def windows(self, x: AnyArray, size: int, axis: int) -> AnyArray:
        return cupy.lib.stride_tricks.sliding_window_view(x, size, axis)

    def to_numpy(self, x: AnyArray) -> Array:
        on_host: Array = cupy.asnumpy(x)
        return on_host
