"""The operators in `torch.ops.nanstats`, by which PyTorch's graphs hold our calls."""

from functools import partial
from typing import Any

import torch
from torch.utils._pytree import _register_namedtuple

from nanstats._dispatch import resolve, torch_autograd, torch_schemas
from nanstats._dispatch.operation import (
    OPERATIONS,
    Arguments,
    Operation,
    Pullback,
    as_tuple,
    stand_ins,
)
from nanstats._dispatch.torch_autograd import library_for, tensors_of

_REGISTRY = torch.library.Library("nanstats", "DEF")
_OPERATORS: dict[str, Any] = {}


def _name(operation: Operation) -> str:
    if isinstance(operation, Pullback):
        return f"{operation.name}.{operation.target}"
    return operation.name


def _example(length: Any) -> int:
    """The length in the call that is being traced. `int` would tie the graph to it."""
    hint = length.node.hint if isinstance(length, torch.SymInt) else length
    return 2 if hint is None else int(hint)


def _with_stand_ins(tensors: Arguments, arguments: Arguments) -> Arguments:
    library = library_for([*tensors.values()])
    examples = stand_ins(tensors, library.dtype_of, _example)
    return torch_schemas.with_numbers(arguments | examples)


def _compute(operation: Operation, *args: Any, **kwargs: Any) -> Any:
    arguments = torch_schemas.with_numbers(torch_schemas.from_operator(operation, args, kwargs))
    library: Any = resolve(operation, arguments)
    # The compiler takes each result to be contiguous, and alone in its memory.
    results = tuple(
        x.clone(memory_format=torch.contiguous_format)
        if operation.result_count > 1 or x.storage_offset()
        else x.contiguous()
        for x in as_tuple(library.call_plainly(operation, arguments))
    )
    return results if len(results) > 1 else results[0]


def _infer(operation: Operation, *args: Any, **kwargs: Any) -> Any:
    """Example lengths are validated, so that the graph needs no guard. Each run checks its own."""
    arguments = torch_schemas.from_operator(operation, args, kwargs)
    tensors = tensors_of(operation, arguments)
    sizes = {name: tuple(x.shape) for name, x in tensors.items()}
    specs = operation.infer_results(_with_stand_ins(tensors, arguments), sizes)
    library = library_for([*tensors.values()])
    results = tuple(library.empty(*spec) for spec in specs)
    return results if len(results) > 1 else results[0]


def _transform(operation: Operation, *args: Any, **kwargs: Any) -> Any:
    """Gradients and `vmap` take the same step as for the public function."""
    arguments = torch_schemas.from_operator(operation, args, kwargs)
    if operation.is_discrete:
        arguments |= {n: x.detach() for n, x in tensors_of(operation, arguments).items()}
    return torch_autograd.call(operation, arguments)


def _track(operation: Operation, *args: Any, **kwargs: Any) -> Any:
    """`register_autograd` would refuse tensors that are passed by name."""
    if torch.is_grad_enabled() and torch._C._any_requires_grad(*args, **kwargs):
        return _transform(operation, *args, **kwargs)
    with torch._C._AutoDispatchBelowAutograd():
        return _OPERATORS[_name(operation)](*args, **kwargs)


def _register(operation: Operation) -> None:
    name = _name(operation)
    _REGISTRY.define(name + torch_schemas.schema(operation), tags=[torch.Tag.pt2_compliant_tag])
    _REGISTRY.impl(name, partial(_compute, operation), "CompositeExplicitAutograd")
    _REGISTRY.impl(name, partial(_track, operation), "Autograd")
    _REGISTRY.impl(name, partial(_transform, operation), "FuncTorchDynamicLayerFrontMode")
    torch.library.register_fake(f"nanstats::{name}", partial(_infer, operation), lib=_REGISTRY)
    overloads = getattr(torch.ops.nanstats, operation.name)
    _OPERATORS[name] = getattr(overloads, name.partition(".")[2] or "default")


def call(operation: Operation, arguments: Arguments) -> tuple[torch.Tensor, ...]:
    tensors = tensors_of(operation, arguments)
    library = library_for([*tensors.values()])
    # `jit.trace` would warn of each length that is read, and of each constant.
    trace = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        if "weak" not in arguments:  # Otherwise they come from an operator.
            arguments = arguments | operation.settle(_with_stand_ins(tensors, arguments))
        given = torch_schemas.to_operator(library, operation, arguments)
    finally:
        torch._C._set_tracing_state(trace)  # type: ignore[attr-defined]
    args = [given.pop(name) for name in torch_schemas.required(operation)]
    return as_tuple(_OPERATORS[_name(operation)](*args, **given))


for _operation in OPERATIONS.values():
    if not _operation.name.endswith("_"):  # Nothing is changed in place in a graph.
        _register(_operation)
        for _target in _operation.differentiable:
            _register(Pullback(_operation, _target, _operation.result_count))
# Otherwise a program that returns one of our named tuples could not be saved.
for _result in {one.function.__annotations__["return"] for one in OPERATIONS.values()}:
    if hasattr(_result, "_fields"):
        _register_namedtuple(_result, serialized_type_name=f"nanstats.{_result.__name__}")
