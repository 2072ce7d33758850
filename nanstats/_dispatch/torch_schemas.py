"""The schemas of the PyTorch operators, and arguments in the form that those take.

Saved programs depend on all of this. They store a required argument by position and any other by
name, and leave out those that have their default. So an option may be added, and nothing changed.
"""

import inspect
from numbers import Integral
from operator import index
from typing import Any

import numpy as np
import torch

from nanstats._dispatch import wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import ROLES, Arguments, Operation, Pullback, Role, has_role
from nanstats._dispatch.torch_tensors import as_tensor
from nanstats._rules import dtypes
from nanstats._rules.dtypes import WeakNumbers

REQUIRED = inspect.Parameter.empty
_TYPES = {
    **dict.fromkeys((*ROLES, *Pullback.COTANGENTS), "Tensor"),
    **dict.fromkeys(("axis", "size"), "int[1]"),
    **dict.fromkeys(("window", "min_count", "num_labels", "maxiters", "limit"), "int"),
    **dict.fromkeys(("ddof", "correction", "scale", "min_weight", "duration"), "float"),
    **dict.fromkeys(("sigma", "sigma_lower", "sigma_upper"), "float"),
    **dict.fromkeys(("keepdims", "center", "is_flat", "pct"), "bool"),
    **dict.fromkeys(("method", "mode", "stdfunc", "weak"), "str"),
    "dtype": "ScalarType",
}
"""By the name of an argument. `weak` lists the tensors that stand for Python numbers."""


def defaults(operation: Operation) -> Arguments:
    """Of the operator's arguments."""
    found = {n: x for n, x in operation.defaults.items() if n not in ("out", "overwrite_input")}
    if isinstance(operation, Pullback):
        found |= dict.fromkeys(operation.cotangents, REQUIRED)
    if "sigma" in found:  # Under `vmap`, clipping must still know that it was given no axis.
        found["is_flat"] = False
    if "times" in found:  # It takes the place of a window that is not a whole number.
        found["duration"] = None
    return found | {"weak": ""}


def required(operation: Operation) -> list[str]:
    return [name for name, default in defaults(operation).items() if default is REQUIRED]


def schema(operation: Operation) -> str:
    parts = [*(f"{_TYPES[name]} {name}" for name in required(operation)), "*"]
    for name, default in defaults(operation).items():
        if default is not REQUIRED:
            # `jit.trace` needs a default to be of the very type: 0.0, and not 0.
            plain = None if name in ROLES else _plain(NUMPY, name, default)
            or_none = "" if isinstance(plain, (bool, str, list)) else "?"
            parts.append(f"{_TYPES[name]}{or_none} {name}={plain!r}")
    return f"({', '.join(parts)}) -> ({', '.join(['Tensor'] * operation.result_count)})"


def _constant(library: Library, name: str, x: Any) -> Any:
    values, mask, _, _, unit, _ = wrappers.unwrap(x)
    if mask is not None and name == "where":
        values = values & ~mask
    elif unit is not None or (mask is not None and mask.any()):
        raise TypeError(f"{name} cannot have a unit or masked entries in a PyTorch graph")
    # Only floats can hold an integer that NumPy takes for an object.
    dtype = dtypes.named("float64" if values.dtype.char in "Og" else values.dtype.name)
    if not values.size:  # PyTorch cannot save an empty array of NumPy's. An empty list has floats.
        return library.empty(values.shape, np.dtype(int) if name == "index" else dtype)
    is_on_host = library.place == "cpu" or has_role(name, Role.PARAMETER) or not values.ndim
    return (as_tensor if is_on_host else library.from_numpy)(values.astype(dtype, order="C"))


def _plain(library: Library, name: str, x: Any) -> Any:
    if x is None and _TYPES[name] != "bool":
        return x
    match _TYPES[name]:
        case "Tensor":
            return x if isinstance(x, torch.Tensor) else _constant(library, name, x)
        case "int[1]":
            return [*map(index, x)] if np.ndim(x) else [index(x)]
        case "int":  # A window may be of any length, but no array is longer than this.
            return min(index(x), 2**63 - 1)
        case "ScalarType":
            return library.own_dtype(dtypes.selected_dtype(library.numpy_dtype(x)))
    return {"float": float, "bool": bool, "str": str}[_TYPES[name]](x)


def to_operator(library: Library, operation: Operation, arguments: Arguments) -> Arguments:
    """For valid arguments."""
    if not isinstance(arguments.get("window", 1), Integral) and arguments["times"] is not None:
        window = arguments["window"]
        whole = {"window": int(window)} if window % 1 == 0 else {"window": 1, "duration": window}
        arguments = arguments | whole
    given = {
        name: x
        for name, default in defaults(operation).items()
        if (x := arguments.get(name, default)) is not default and x is not np._NoValue
    }
    numbers = (int, float, complex, WeakNumbers)
    if weak := [name for name in operation.operands if type(given.get(name)) in numbers]:
        given["weak"] = " ".join(weak)
    return {name: _plain(library, name, x) for name, x in given.items()}


def from_operator(operation: Operation, args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
    """Those in `weak` are still tensors, which may have no values yet."""
    # Plans are cached by the order of the arguments, so it must be the same as in any other call.
    arguments: Arguments = {"is_flat": True} if kwargs.pop("is_flat", False) else {}
    arguments |= operation.defaults | {"out": None, "weak": ""}
    for name, x in (*zip(required(operation), args, strict=True), *kwargs.items()):
        if isinstance(x, list):
            arguments[name] = x[0] if len(x) == 1 else tuple(x)
        elif x is not None or name not in ROLES:
            arguments[name] = x
    if (duration := arguments.pop("duration", None)) is not None:
        arguments["window"] = duration
    return arguments


def with_numbers(arguments: Arguments) -> Arguments:
    """Python numbers in the place of the arrays that stand for them."""
    arguments = arguments.copy()
    for name in arguments.pop("weak", "").split():
        x = arguments[name]
        arguments[name] = WeakNumbers(x.tolist()) if x.ndim else x.item()
    return arguments
