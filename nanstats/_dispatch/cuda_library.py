"""What the libraries with CUDA arrays share."""

from typing import Any

from nanstats import _generic, gpu
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Arguments, Operation
from nanstats._rules.backend import Backend
from nanstats._rules.space import AnyArray


class CudaLibrary(Library):
    """A library whose arrays the GPU kernels can read where they lie."""

    assigns_by_index = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._device, self._backends = None, super().backends()
        if (ordinal := self.ordinal()) is not None:
            self._device, self.viewed_at_once = gpu.device(ordinal), 2**24
            self._backends = gpu.Kernels(self._device, self.locate, self.allocate), _generic

    def ordinal(self) -> int | None:
        """The number of the CUDA device, or None if the kernels cannot run on this one."""
        raise NotImplementedError

    def current_stream(self) -> int | None:
        """None leaves CuPy's as it is."""
        return None

    def locate(self, x: AnyArray) -> gpu.Location:
        raise NotImplementedError

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> AnyArray:
        """Like `empty`, with the library's own dtype, while the device is current."""
        raise NotImplementedError

    def call(self, operation: Operation, arguments: Arguments) -> Any:
        if self._device is None:
            return super().call(operation, arguments)
        with self._device.entered(self.current_stream()):
            return super().call(operation, arguments)

    def backends(self) -> tuple[Backend, ...]:
        return self._backends
