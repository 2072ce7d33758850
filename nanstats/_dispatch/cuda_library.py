"""What the libraries with CUDA arrays share."""

from typing import Any

from nanstats import gpu
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Operands, Operation
from nanstats._rules.request import Backend
from nanstats._rules.space import AnyArray


class CudaLibrary(Library):
    """A library whose arrays the GPU kernels can read where they lie."""

    assigns_by_index = True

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

    def backends(self) -> tuple[Backend, ...]:
        ordinal = self.ordinal()
        return () if ordinal is None else (gpu.Kernels(gpu.device(ordinal), self.locate),)
