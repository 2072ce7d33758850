"""Picks the library, and through it the backend, for the arrays of a call."""

from typing import Any

import numpy as np

from nanstats import _cy
from nanstats._dispatch.library import NUMPY, Library, Operands, Operation

quick_median = _cy.kernels.quick_median
quick_quantile = _cy.kernels.quick_quantile

_SCALARS = {type(None), bool, int, float}
# By array type. None stands for whatever NumPy converts.
_adapters: dict[type, type[Library] | None] = {np.ndarray: None, list: None, tuple: None}
_libraries: dict[tuple[type, str | None], Library] = {}


def _find_adapter(x: Any) -> type[Library] | None:
    import array_api_compat as compat

    if not compat.is_array_api_obj(x) or compat.is_numpy_array(x) or compat.is_dask_array(x):
        return None
    xp = compat.array_namespace(x)
    if compat.is_torch_namespace(xp):
        from nanstats._dispatch.torch_tensors import TorchTensors

        return TorchTensors
    if compat.is_jax_namespace(xp):
        from nanstats._dispatch.jax_arrays import JaxArrays

        return JaxArrays
    if compat.is_cupy_namespace(xp):
        from nanstats._dispatch.cupy_arrays import CupyArrays

        return CupyArrays
    return Library


def _library_of(x: Any) -> Library:
    if type(x) not in _adapters:
        _adapters[type(x)] = _find_adapter(x)
    adapter = _adapters[type(x)]
    if adapter is None:
        return NUMPY
    key = type(x), adapter.place_of(x)
    if key not in _libraries:
        _libraries[key] = adapter.of(x)
    return _libraries[key]


def _stacked(x: Any) -> Any:
    """A sequence of another library's arrays, as one of them. NumPy would make it its own."""
    if type(x) not in (list, tuple) or not x or type(x[0]) in _SCALARS:
        return x
    frames = [_stacked(frame) for frame in x] if type(x[0]) in (list, tuple) else x
    first = _library_of(frames[0])
    if first is NUMPY or any(_library_of(frame).xp is not first.xp for frame in frames):
        return x
    return first.xp.stack(frames)


def _brought_along(library: Library, other: Library, name: str, x: Any, is_parameter: bool) -> Any:
    """`x`, an array of `other`, in a form that `library` takes."""
    places = (library.place, other.place)
    if len(set(places) - {None}) > 1 and not (is_parameter and other.place == "cpu"):
        raise ValueError(f"the values are on {places[0]}, but {name} is on {places[1]}")
    if other is NUMPY or other.xp is library.xp or name == "out":
        return x
    if other.place != "cpu" and not is_parameter:
        raise TypeError(f"the values are from {library.name}, but {name} is from {other.name}")
    return other.to_numpy(x)


def call(operation: Operation, operands: Operands) -> Any:
    """Run `operation` where its first operand lives. The result is of that operand's library."""
    library = None
    for name, x in operands.items():
        if library is not None and type(x) in _SCALARS:
            continue
        x = operands[name] = _stacked(x)
        other = _library_of(x)
        other.admit(name, x)
        if library is None or (library is NUMPY and other.place is None):
            library = other
        elif other is not library and (other is not NUMPY or isinstance(x, np.ndarray)):
            operands[name] = _brought_along(library, other, name, x, name in operation.parameters)
    assert library is not None
    return library.call(operation, operands)


def describe_backends() -> dict[str, str]:
    from nanstats import gpu

    return {**_cy.describe(), "GPU": gpu.describe()}
