"""Keeps `torch.compile` from reading nanstats' Python, so that it sees only one step."""

from typing import Any

import torch

from nanstats._dispatch import call_eagerly
from nanstats._dispatch.operation import OPERATIONS


def _call(name: str, given: tuple[Any, ...]) -> Any:
    return call_eagerly(OPERATIONS[name], OPERATIONS[name].bind(given))


_outside_graph = torch.compiler.disable(_call)


def _concrete(x: Any) -> Any:
    """A number that changed between calls is symbolic. Reading it compiles again for each value."""
    if isinstance(x, (list, tuple)):
        return (list if isinstance(x, list) else tuple)(map(_concrete, x))
    return (
        int(x) if isinstance(x, torch.SymInt) else float(x) if isinstance(x, torch.SymFloat) else x
    )


def _in_graph(name: str, *given: Any) -> Any:
    """A graph can pass only tensors and plain values."""
    return _call(name, _concrete(given))


torch.compiler.allow_in_graph(_in_graph)


def call_in_graph(name: str, given: tuple[Any, ...]) -> Any:
    operation = OPERATIONS[name]
    arguments = operation.bind(given)
    has_tensors = any(isinstance(arguments[one], torch.Tensor) for one in operation.data)
    if not has_tensors or arguments["out"] is not None:
        return _outside_graph(name, given)
    return _in_graph(name, *given)
