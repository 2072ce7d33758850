"""Operations as one step of PyTorch's autograd, its function transforms and its compiler."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import torch

from nanstats._dispatch.operation import SECOND_DERIVATIVE, Arguments, Operation, Pullback, as_tuple

if TYPE_CHECKING:
    from nanstats._dispatch.torch_tensors import TorchTensors

_PROXY = torch._C._TorchDispatchModeKey.PROXY


@dataclass
class _Call:
    """All of a call but its tensors."""

    operation: Operation
    fixed: Arguments
    names: tuple[str, ...]

    def arguments(self, tensors: Any) -> Arguments:
        return self.fixed | dict(zip(self.names, tensors, strict=True))


def library_for(tensors: Any) -> "TorchTensors":
    from nanstats._dispatch import library_of

    found: Any = library_of(next((x for x in tensors if not x.is_cpu), tensors[0]))
    library: TorchTensors = found
    return library


def tensors_of(operation: Operation, arguments: Arguments) -> Arguments:
    return {
        name: x for name in operation.operands if isinstance(x := arguments[name], torch.Tensor)
    }


def _is_symbolic(x: torch.Tensor) -> bool:
    """Whether it is one of the compiler's tensors, which have no memory."""
    return type(x).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def _is_recording() -> bool:
    """Whether `make_fx` or `jit.trace` is at work. They would take our result for a constant."""
    return torch._C._get_dispatch_mode(_PROXY) is not None or torch._C._is_tracing()


def is_watched() -> bool:
    """Whether a call must be one of PyTorch's steps, whatever its tensors."""
    return torch._C._are_functorch_transforms_active() or _is_recording()


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(whole: _Call, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # Only the arguments of an operator have "weak".
        if "weak" in whole.fixed or _is_recording() or any(map(_is_symbolic, tensors)):
            from nanstats._dispatch import torch_operators

            return torch_operators.call(whole.operation, whole.arguments(tensors))
        return as_tuple(
            library_for(tensors).call_plainly(whole.operation, whole.arguments(tensors))
        )

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
        # PyTorch notices if a tensor changes before the backward pass, but not a list or an array.
        context.call = replace(inputs[0], fixed=deepcopy(inputs[0].fixed))
        context.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(context: Any, *cotangents: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        whole, tensors = context.call, context.saved_tensors
        if isinstance(whole.operation, Pullback):
            raise NotImplementedError(SECOND_DERIVATIVE)
        for name, is_wanted in zip(whole.names, context.needs_input_grad[1:], strict=True):
            if is_wanted:  # Under `vmap`, this was not known in time.
                whole.operation.check_differentiable(name)
        arguments = whole.arguments(tensors) | dict(
            zip(Pullback.COTANGENTS, cotangents, strict=False)
        )
        pullbacks = [Pullback(whole.operation, name, len(cotangents)) for name in whole.names]
        gradients = [
            _apply(pullback, arguments)[0].to(x.device) if is_wanted else None
            for pullback, x, is_wanted in zip(
                pullbacks, tensors, context.needs_input_grad[1:], strict=True
            )
        ]
        return None, *gradients

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], whole: _Call, *tensors: torch.Tensor) -> Any:
        operation, names = whole.operation, whole.names
        moved = [
            x if i is None else x.movedim(i, 0) for x, i in zip(tensors, axes[1:], strict=True)
        ]
        batched = {name for name, i in zip(names, axes[1:], strict=True) if i is not None}
        arguments = whole.arguments(moved)
        if batch := operation.batch(arguments, batched):
            results = _apply(operation, batch[0])
            return results, (batch[1],) * len(results)
        if not info.batch_size:
            raise ValueError(f"cannot map over an empty batch of {', '.join(sorted(batched))}")
        each = [
            _apply(operation, arguments | {name: arguments[name][i] for name in batched})
            for i in range(info.batch_size)
        ]
        return tuple(map(torch.stack, zip(*each, strict=True))), (0,) * len(each[0])


def _apply(operation: Operation, arguments: Arguments) -> tuple[torch.Tensor, ...]:
    tensors = tensors_of(operation, arguments)
    fixed = arguments | dict.fromkeys(tensors)
    step: Any = _Step
    return tuple(step.apply(_Call(operation, fixed, tuple(tensors)), *tensors.values()))


def is_needed(arguments: Arguments) -> bool:
    tracks = torch.is_grad_enabled()
    for x in arguments.values():
        if isinstance(x, torch.Tensor) and ((tracks and x.requires_grad) or _is_symbolic(x)):
            return True
    return is_watched()


def call(operation: Operation, arguments: Arguments) -> Any:
    out = arguments["out"]
    for name, x in arguments.items():
        if isinstance(x, torch.Tensor) and x.requires_grad and torch.is_grad_enabled():
            if out is not None:
                raise RuntimeError(f"{name} requires a gradient, so nothing can be filled in place")
            operation.check_differentiable(name)
    if out is not None:
        raise RuntimeError("nothing can be filled in place under a function transform or a trace")
    results = _apply(operation, arguments)
    return results if len(results) > 1 else results[0]
