"""Keeps `torch.compile` from reading nanstats' Python, so that it sees only one step."""

from typing import Any

import torch

from nanstats._dispatch import call_eagerly
from nanstats._dispatch.operation import Operands, Operation

_outside_graph = torch.compiler.disable(call_eagerly)


def _concrete(x: Any) -> Any:
    """A number that changed between calls is symbolic. Reading it compiles again for each value."""
    if isinstance(x, (list, tuple)):
        return (list if isinstance(x, list) else tuple)(map(_concrete, x))
    return (
        int(x) if isinstance(x, torch.SymInt) else float(x) if isinstance(x, torch.SymFloat) else x
    )


def _in_graph(kind: str, options: tuple[Any, ...], names: tuple[str, ...], *operands: Any) -> Any:
    """A graph can pass only tensors and plain values."""
    options, operands = _concrete((options, operands))
    return call_eagerly(Operation.by_name[kind](*options), dict(zip(names, operands, strict=True)))


torch.compiler.allow_in_graph(_in_graph)


def call_in_graph(operation: Operation, operands: Operands) -> Any:
    has_tensors = any(isinstance(operands[name], torch.Tensor) for name in operation.data)
    if not has_tensors or operands["out"] is not None:
        return _outside_graph(operation, operands)
    options = tuple(getattr(operation, name) for name in operation.__slots__)
    return _in_graph(type(operation).__name__, options, tuple(operands), *operands.values())
