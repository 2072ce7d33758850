"""PyTorch tensors."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from nanstats import gpu
from nanstats._dispatch import torch_autograd
from nanstats._dispatch.cuda_library import CudaLibrary
from nanstats._dispatch.library import NUMPY
from nanstats._dispatch.operation import Arguments, Operation
from nanstats._rules import dtypes
from nanstats._rules.space import AnyArray, Array


def as_tensor(result: Any) -> Any:
    if type(result) is np.ndarray and result.dtype.isbuiltin == 1:
        return torch.from_numpy(result)
    if isinstance(result, tuple):
        return tuple(map(as_tensor, result))
    array = np.asarray(result)
    if dtypes.is_bfloat16(array.dtype):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _resolved(x: torch.Tensor) -> torch.Tensor:
    """The kernels know of no pending negation or conjugation, nor of autograd's bare zeros."""
    return x.clone() if _is_pending(x) else x


def _is_pending(x: torch.Tensor) -> bool:
    return x.is_neg() or x.is_conj() or x._is_zerotensor()


def _bits(x: torch.Tensor) -> torch.Tensor:
    """PyTorch cannot index the wider unsigned dtypes."""
    return x.view(getattr(torch, f"int{8 * x.itemsize}", x.dtype))


class _Export:
    """DLPack without the checks of `Tensor.__dlpack__`, which take microseconds."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    def __dlpack__(self, **options: Any) -> Any:
        return torch.to_dlpack(self.tensor)  # type: ignore[attr-defined]


def _view(x: torch.Tensor, is_written: bool) -> Array:
    """Of a dense CPU tensor. After `Tensor.numpy`, it could never be resized again."""
    if x.dtype is torch.bfloat16:
        return _view(x.detach().view(torch.int16), is_written).view(dtypes.named("bfloat16"))
    view = np.from_dlpack(_Export(x))
    if not is_written:
        return view
    # NumPy takes this version of DLPack to be read-only.
    interface = view.__array_interface__ | {"data": (view.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=view))


class TorchTensors(CudaLibrary):
    has_weak_lists = True

    @staticmethod
    def place_of(x: AnyArray) -> str:
        return "cpu" if x.is_cpu else str(x.device)

    def owns(self, x: Any) -> bool:
        return isinstance(x, torch.Tensor)

    def admit(self, name: str, x: AnyArray) -> None:
        if forward_ad.unpack_dual(x).tangent is not None:
            raise RuntimeError(
                f"{name} has a tangent, but nanstats has only reverse-mode gradients"
            )
        if x.layout is not torch.strided or x.is_nested:
            raise TypeError(f"{name} must be a dense tensor, not a sparse or nested one")
        if name == "out" and x.is_inference() and not torch.is_inference_mode_enabled():
            raise ValueError("the tensor to fill is read-only outside inference mode")
        if name == "out" and any(n > 1 and not s for n, s in zip(x.shape, x.stride(), strict=True)):
            raise ValueError("the tensor to fill is read-only, because its elements share memory")

    def detached(self, x: AnyArray) -> AnyArray:
        return x.detach()

    def hand_over(self, name: str, x: AnyArray) -> Array:
        if x.requires_grad and torch.is_grad_enabled():
            raise RuntimeError(f"{name} requires a gradient, but the values are not a tensor")
        return self.to_numpy(x)

    def ordinal(self) -> int | None:
        return self.device.index if self.device.type == "cuda" and gpu.is_installed() else None

    def current_stream(self) -> int:
        return torch.cuda.current_stream(self.device).cuda_stream

    def locate(self, x: AnyArray) -> gpu.Location:
        return x.data_ptr(), tuple(map(x.itemsize.__mul__, x.stride()))

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> AnyArray:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def take(self, x: AnyArray, positions: Array, axis: int) -> AnyArray:
        return _bits(x).index_select(axis, self.from_numpy(positions)).view(x.dtype)

    def gather(self, x: AnyArray, positions: AnyArray) -> AnyArray:
        return _bits(x).take(positions).view(x.dtype)

    def scatter_sums(self, x: AnyArray, positions: AnyArray) -> AnyArray:
        return x.new_zeros(x.shape).put_(positions, x, accumulate=True)

    def put(self, x: AnyArray, index: tuple[Any, ...], part: AnyArray) -> AnyArray:
        _bits(x)[index] = _bits(part.to(x.dtype))
        return x

    def windows(self, x: AnyArray, size: int, axis: int) -> AnyArray:
        return x.unfold(axis, size, 1)

    def upload(self, x: Array) -> AnyArray:
        return torch.from_numpy(x).to(self.device, non_blocking=self.device.type == "cuda")

    def to_numpy(self, x: AnyArray, is_written: bool = False) -> Array:
        """A view, if the tensor is on the CPU."""
        self.dtype_of(x)  # It refuses what NumPy has no dtype for.
        return _view(_resolved(x.cpu()), is_written)

    @staticmethod
    def take_shortcut(operation: Operation, arguments: Arguments) -> Any:
        views, out = arguments.copy(), arguments["out"]
        if torch_autograd.is_watched() or (type(out) is torch.Tensor and out.is_inference()):
            return None
        for name in operation.operands:
            if type(x := arguments[name]) is torch.Tensor:
                if not x.is_cpu or x.requires_grad or forward_ad.unpack_dual(x).tangent is not None:
                    return None
                if _is_pending(x):
                    return None
                try:
                    views[name] = _view(x, x is out)
                except (BufferError, RuntimeError):  # It has no memory that NumPy can read.
                    return None
            elif name in operation.fractions:
                views[name] = dtypes.as_weak(x)
        if (result := operation.take_shortcut(views)) is None:
            return None
        if out is None:
            return as_tensor(result)
        torch.autograd.graph.increment_version(out)
        return out

    def call(self, operation: Operation, arguments: Arguments) -> Any:
        if torch_autograd.is_needed(arguments):
            return torch_autograd.call(operation, arguments)
        return self.call_plainly(operation, arguments)

    def call_plainly(self, operation: Operation, arguments: Arguments) -> Any:
        """On tensors that have memory, with no thought of gradients."""
        out = arguments["out"]
        for name in operation.operands:
            if isinstance(x := arguments[name], torch.Tensor):
                if self.place == "cpu":
                    arguments[name] = self.to_numpy(x, x is out)
                else:
                    arguments[name] = _resolved(x)
        if self.place == "cpu":
            result = NUMPY.call(operation, arguments)
        else:
            result = super().call(operation, arguments)
        if self.place == "cpu" and (out is None or self.owns(out)):
            result = as_tensor(result)
        if not self.owns(out):
            return result
        if out.is_neg() or out.is_conj():  # Then a copy was filled.
            out.copy_(result)
        torch.autograd.graph.increment_version(out)
        return out
