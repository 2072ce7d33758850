"""The only code that needs a real GPU: CuPy's compiler, memory pool and streams."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import cupy

from nanstats._rules.space import Array
from nanstats.gpu.sources import Kernel
from nanstats.gpu.steps import Limits


class _ForeignStream(NamedTuple):
    pointer: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.pointer


class CudaDevice:
    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        facts = cupy.cuda.Device(ordinal).attributes
        self.limits = Limits(facts["MultiProcessorCount"], facts["MaxSharedMemoryPerBlockOptin"])
        self._compiled: dict[Kernel, Any] = {}

    def entered(self, stream: int | None) -> AbstractContextManager[Any]:
        """Make this device current, and another library's stream. CuPy launches on those."""
        if cupy.cuda.runtime.getDevice() != self.ordinal:
            return self._switched_to(stream)
        if stream is None or stream == cupy.cuda.get_current_stream(self.ordinal).ptr:
            return nullcontext()
        wrapped: AbstractContextManager[Any]
        wrapped = cupy.cuda.Stream.from_external(_ForeignStream(stream))
        return wrapped

    @contextmanager
    def _switched_to(self, stream: int | None) -> Iterator[None]:
        with cupy.cuda.Device(self.ordinal), self.entered(stream):
            yield

    def scratch(self, size: int) -> tuple[int, Any]:
        # The pool hands a freed block out again only on the stream that it was taken on.
        memory = cupy.cuda.alloc(size)
        return memory.ptr, memory

    def launch(
        self, kernel: Kernel, blocks: int, threads: int, shared_bytes: int, *arguments: Array
    ) -> None:
        if kernel not in self._compiled:
            compiled = cupy.RawKernel(kernel.code, kernel.name, kernel.options)
            compiled.max_dynamic_shared_size_bytes = self.limits.shared_bytes
            self._compiled[kernel] = compiled
        self._compiled[kernel]((blocks,), (threads,), arguments, shared_mem=shared_bytes)


def describe() -> str:
    try:
        ordinals = range(cupy.cuda.runtime.getDeviceCount())
    except cupy.cuda.runtime.CUDARuntimeError as error:
        return f"no ({error})"
    names = (cupy.cuda.runtime.getDeviceProperties(i)["name"].decode() for i in ordinals)
    return f"{', '.join(names)} (CuPy {cupy.__version__})"
