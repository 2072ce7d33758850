"""What the libraries with CUDA arrays share."""

from typing import Any

from nanstats import _generic, gpu
from nanstats._dispatch.library import Library, Operands, Operation
from nanstats._rules.request import Backend, Request
from nanstats._rules.space import AnyArray


class CudaLibrary(Library):
    """A library whose arrays the GPU kernels can read where they lie."""

    def ordinal(self) -> int | None:
        """The number of the CUDA device, or None if the kernels cannot run on this one."""
        raise NotImplementedError

    def current_stream(self) -> int | None:
        """None leaves CuPy's as it is."""
        return None

    def locate(self, x: AnyArray) -> gpu.Location:
        raise NotImplementedError

    def call(self, operation: Operation, operands: Operands) -> Any:
        ordinal = self.ordinal()
        if ordinal is None:
            return super().call(operation, operands)
        with gpu.device(ordinal).entered(self.current_stream()):
            return super().call(operation, operands)

    def backend_for(self, values: AnyArray, request: Request) -> Backend:
        ordinal = self.ordinal()
        if ordinal is None:
            return _generic
        return gpu.kernels_for(gpu.device(ordinal), self.locate, self, values, request) or _generic
