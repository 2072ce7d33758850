"""PyTorch tensors."""

from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from nanstats import gpu
from nanstats._dispatch.cuda_library import CudaLibrary
from nanstats._dispatch.library import NUMPY, Operands, Operation
from nanstats._rules import dtypes
from nanstats._rules.space import AnyArray, Array


def _as_tensor(result: Any) -> torch.Tensor:
    array = np.asarray(result)
    if dtypes.is_bfloat16(array.dtype):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


class TorchTensors(CudaLibrary):
    @staticmethod
    def place_of(x: AnyArray) -> str:
        return "cpu" if x.is_cpu else str(x.device)

    def owns(self, x: Any) -> bool:
        return isinstance(x, torch.Tensor)

    def admit(self, name: str, x: AnyArray) -> None:
        is_tracked = x.requires_grad and torch.is_grad_enabled()
        if is_tracked or forward_ad.unpack_dual(x).tangent is not None:
            raise RuntimeError(
                f"{name} requires gradients, which nanstats does not compute: pass {name}.detach()"
            )
        if x.layout is not torch.strided or x.is_nested:
            raise TypeError(f"{name} must be a dense tensor")
        if name == "out" and any(n > 1 and not s for n, s in zip(x.shape, x.stride(), strict=True)):
            raise ValueError("out is read-only, because its elements share memory")

    def ordinal(self) -> int | None:
        return self.device.index if self.device.type == "cuda" and gpu.is_installed() else None

    def current_stream(self) -> int:
        return torch.cuda.current_stream(self.device).cuda_stream

    def locate(self, x: AnyArray) -> gpu.Location:
        return x.data_ptr(), tuple(stride * x.itemsize for stride in x.stride())

    def to_numpy(self, x: AnyArray) -> Array:
        """A view, if the tensor is on the CPU."""
        view: Array
        if x.dtype is torch.bfloat16:
            view = self.to_numpy(x.resolve_neg().view(torch.int16)).view(dtypes.named("bfloat16"))
        else:
            view = x.numpy(force=True)
        return view

    def call(self, operation: Operation, operands: Operands) -> Any:
        if self.place != "cpu":
            for name, x in operands.items():  # The kernels do not know of a pending negation.
                if name != "out" and self.owns(x):
                    operands[name] = x.resolve_neg()
            return super().call(operation, operands)
        out = operands["out"]
        for name, x in operands.items():
            if isinstance(x, torch.Tensor):
                operands[name] = self.to_numpy(x)
        result = operation.run(NUMPY, operands)
        if out is None:
            return _as_tensor(result)
        if self.owns(out):
            # It may have been a copy, and autograd must learn of the change.
            out.copy_(_as_tensor(result))
        return out
