"""Picks the library, and through it the backend, for the arrays of a call."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from nanstats import _cy
from nanstats._dispatch import alignment, units
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import OPERATIONS, SHORTCUTS, Arguments, Operation, Role, as_tuple
from nanstats._dispatch.wrappers import is_sparse
from nanstats._rules import dtypes
from nanstats._rules.statistics import UNITLESS, Measure

sharing_cores = _cy.sharing_cores

# `torch.compile` cannot follow a tensor into a shortcut, so only these are offered at once.
_QUICK_TYPES = (np.ndarray, list, np.ma.MaskedArray)
_SCALARS = {type(None), bool, int, float, complex}
# By array type. None stands for whatever NumPy converts.
_adapters: dict[type, type[Library] | None] = {np.ndarray: None, list: None, tuple: None}
_libraries: dict[tuple[type, str | None], Library] = {}


def _find_adapter(x: Any) -> type[Library] | None:
    if isinstance(x, (np.ndarray, np.generic)):  # These need no import.
        return None
    import array_api_compat as compat

    if is_sparse(x) or not compat.is_array_api_obj(x):
        return None
    if compat.is_dask_array(x):
        from nanstats._dispatch.dask_arrays import DaskArrays

        return DaskArrays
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


def library_of(x: Any) -> Library:
    if type(x) not in _adapters:
        _adapters[type(x)] = _find_adapter(x)
    adapter = _adapters[type(x)]
    if adapter is None:
        return NUMPY
    key = type(x), adapter.place_of(x)
    if key not in _libraries:
        _libraries[key] = adapter.of(x)
    return _libraries[key]


def _is_foreign_quantity(x: Any) -> bool:
    """Whether it is a pint quantity around an array that is not NumPy's."""
    return units.is_pint(x) and library_of(x.magnitude) is not NUMPY


def _stacked(x: Any) -> Any:
    """A sequence that holds another library's arrays, as one of them. NumPy would detach them."""
    if type(x) not in (list, tuple) or set(map(type, x)) <= _SCALARS:
        return x
    frames = [_stacked(frame) for frame in x]
    if any(map(_is_foreign_quantity, frames)) and all(map(units.is_pint, frames)):
        unit = frames[0].units
        return type(frames[0])(_stacked([frame.m_as(unit) for frame in frames]), unit)
    owners = [library_of(frame) for frame in frames]
    first = next((owner for owner in owners if owner is not NUMPY), NUMPY)
    if first is NUMPY:
        return x
    for owner in owners:
        if owner is not NUMPY and owner.xp is not first.xp:
            raise TypeError(f"a sequence mixes arrays of {first.name} and of {owner.name}")
    return first.xp.stack([first.unwrap(frame).values for frame in frames])


def _brought_along(library: Library, other: Library, name: str, x: Any, is_parameter: bool) -> Any:
    """`x`, an array of `other`, in a form that `library` takes."""
    places = (library.place, other.place)
    is_host_scalar = other.place == "cpu" and name != "out" and not x.ndim
    is_apart = len(set(places) - {None}) > 1
    if is_apart and not (is_host_scalar or (is_parameter and other.place == "cpu")):
        raise ValueError(f"the values are on {places[0]}, but {name} is on {places[1]}")
    if (
        other is NUMPY
        or name == "out"
        or (other.xp is library.xp and (is_parameter or not is_apart))
    ):
        return x
    if other.place != "cpu" and not is_parameter:
        raise TypeError(f"the values are from {library.name}, but {name} is from {other.name}")
    return other.hand_over(name, x)


def stack_sequences(operation: Operation, arguments: Arguments) -> None:
    for name in operation.operands:
        if type(x := arguments[name]) in (list, tuple) and name != "out":
            arguments[name] = _stacked(x)


def resolve(operation: Operation, arguments: Arguments) -> Library:
    """The library that runs the call. `arguments` are changed into what it takes."""
    library: Library = NUMPY
    arrays, may_have_labels = [], False
    for name in operation.operands:
        if type(x := arguments[name]) in _SCALARS:
            continue
        other = library_of(x)
        if other is not NUMPY:
            if operation.is_discrete and name != "out":
                x = arguments[name] = other.detached(x)
            other.admit(name, x)
            is_better = library is NUMPY or library.place == "cpu" != other.place
            if (is_better and name in operation.data) or (library is NUMPY and other.place is None):
                library = other
        if other is not NUMPY or isinstance(x, np.ndarray):
            arrays.append((name, x, other))
        elif name in operation.data:
            may_have_labels = True
    if may_have_labels:
        alignment.check(operation, arguments)
    for name, x, other in arrays:
        if other is not library:
            arguments[name] = _brought_along(library, other, name, x, name in operation.parameters)
    if library.has_weak_lists:
        for name in operation.fractions:
            arguments[name] = dtypes.as_weak(arguments[name])
    return library


def _call_on_magnitudes(operation: Operation, arguments: Arguments) -> Any:
    """For pint quantities around the arrays of another library, which stay that library's."""
    like = next(x for name in operation.data if units.is_pint(x := arguments[name]))
    unit = operation.unit_for(arguments)
    samples: list[Any] = [
        None if measure in UNITLESS or unit in ("", None) else units.sample_of(measure, like, unit)
        for measure in operation.measures(arguments)
    ]
    if "b" in arguments and operation.measures(arguments) == (Measure.COVARIANCE,):
        series = [(arguments[name], units.unit_of(arguments[name])) for name in operation.data]
        samples = [units.product_of_spreads(series)]
    for name in operation.with_role(Role.IN_UNIT):
        if units.is_pint(x := arguments[name]):
            arguments[name] = x.magnitude if x.units == unit else x.m_as(unit)
    for name in operation.with_role(Role.ALIGNED):
        if units.is_pint(x := arguments[name]):
            arguments[name] = x.magnitude
    if arguments["out"] is like and getattr(samples[0], "units", None) == like.units:
        call_eagerly(operation, arguments | {"out": like.magnitude})
        return like
    results = [
        x if sample is None else type(like)(x, sample.units)
        for x, sample in zip(as_tuple(call_eagerly(operation, arguments)), samples, strict=True)
    ]
    return tuple(results) if len(results) > 1 else results[0]


def call_eagerly(operation: Operation, arguments: Arguments) -> Any:
    adapter = _adapters.get(type(arguments[operation.data[0]]))
    if adapter is not None and (result := adapter.take_shortcut(operation, arguments)) is not None:
        return result
    stack_sequences(operation, arguments)
    for name in operation.data:
        if _is_foreign_quantity(arguments[name]):
            return _call_on_magnitudes(operation, arguments)
    return resolve(operation, arguments).call(operation, arguments)


def call(name: str, given: tuple[Any, ...], unknown: Mapping[str, Any] | None = None) -> Any:
    """Run the public function `name`, of these arguments in order, where its data lives."""
    if unknown:
        raise OPERATIONS[name].refusal_of(unknown)
    if type(given[0]) in _QUICK_TYPES and (result := SHORTCUTS[name](given)) is not None:
        return result
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_dynamo_compiling():
        from nanstats._dispatch.torch_compile import call_in_graph

        return call_in_graph(name, given)
    operation = OPERATIONS[name]
    return call_eagerly(operation, operation.bind(given))


def describe_backends() -> dict[str, str]:
    from nanstats import gpu

    return {**_cy.describe(), "GPU": gpu.describe()}
