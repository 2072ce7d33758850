"""What a library needs to know of a public function, and the roles of its arguments."""

import inspect
from collections.abc import Callable, Iterable
from enum import Flag, auto
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from nanstats import _cy
from nanstats._dispatch.units import unit_of
from nanstats._rules import dtypes
from nanstats._rules.backend import Shortcut
from nanstats._rules.dtypes import DType
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import Measure

if TYPE_CHECKING:
    from nanstats._dispatch.library import Library

Arguments = dict[str, Any]
"""Of a public function, by name. There is always an "out", if only None."""
Spec = tuple[tuple[int, ...], DType]
Sizes = dict[str, tuple[Any, ...]]
"""Shapes by operand. Their lengths may be symbols, which can be moved but not read."""
Batch = tuple[Arguments, int]
_Function = TypeVar("_Function", bound=Callable[..., Any])

SECOND_DERIVATIVE = "nanstats has no second derivatives"
_PYTORCH_KEYWORDS = {"dim": "axis", "keepdim": "keepdims"}


class Role(Flag):
    DATA = auto()
    """It decides the library and the device."""
    ALIGNED = auto()
    """Its axes are those of the data."""
    ALONG_AXIS = auto()
    """If it has fewer axes than the data, they are those that `axis` names."""
    PARAMETER = auto()
    """It is read on the host."""
    POSITIONS = auto()
    """It holds positions or labels, for which 0 is always valid."""
    IN_UNIT = auto()
    """It has the unit of the data."""
    FRACTIONS = auto()
    """It has no unit, and a list of Python numbers may adapt to the dtype of the data."""
    OUT = auto()


_DATA, _SCALAR = Role.DATA | Role.ALIGNED | Role.IN_UNIT, Role.PARAMETER | Role.IN_UNIT
ROLES = {
    **dict.fromkeys(("a", "x", "x1", "x2"), _DATA),
    **dict.fromkeys(("nodata", "initial", "cval", "value"), _SCALAR),
    "b": Role.DATA | Role.ALIGNED | Role.ALONG_AXIS,
    "fill_value": Role.PARAMETER,
    "where": Role.ALIGNED,
    "mean": Role.ALIGNED | Role.IN_UNIT,
    "weights": Role.ALIGNED | Role.ALONG_AXIS,
    "alpha": Role.ALIGNED | Role.ALONG_AXIS,
    "times": Role.ALIGNED | Role.ALONG_AXIS | Role.PARAMETER,
    "labels": Role.ALIGNED | Role.ALONG_AXIS | Role.PARAMETER | Role.POSITIONS,
    "index": Role.PARAMETER | Role.POSITIONS,
    "q": Role.PARAMETER | Role.FRACTIONS,
    "out": Role.OUT,
}
"""Of the operands, which are the arguments that may be arrays. The others are options."""


def has_role(name: str, role: Role) -> bool:
    return name in ROLES and role in ROLES[name]


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def stand_ins(
    arrays: Arguments, dtype_of: Callable[[AnyArray], DType], length: Callable[[Any], int] = int
) -> Arguments:
    """NumPy arrays without memory, whose values pass every check of a parameter.

    An axis whose length dask does not know gets one that does not broadcast.
    """
    return {
        name: np.broadcast_to(
            np.array(not has_role(name, Role.POSITIONS), dtype_of(x)),
            tuple(2 if isinstance(n, float) else length(n) for n in x.shape),
        )
        for name, x in arrays.items()
    }


OPERATIONS: dict[str, "Operation"] = {}
SHORTCUTS: dict[str, Shortcut] = {}
"""Both are by the name of the public function."""


def named(name: str) -> "Operation":
    return OPERATIONS[name]


def declines(arguments: tuple[Any, ...]) -> None:
    """The shortcut of a function that has none."""


class Operation:
    """There is one for each public function. It holds nothing of any one call."""

    needs_shape = False
    """Whether it depends on the lengths of the axes, which a dask array may not know."""
    is_discrete = False
    """Whether the results are counts or positions, through which no gradient flows."""
    needs_order = True
    """False if the values are only counted."""
    is_by_series = True
    """False if a result depends on several columns of a table."""
    result_count = 1

    def defines(self, function: _Function) -> _Function:
        """A decorator. The function's body passes its name and arguments to `_dispatch.call`."""
        self.function, self.name = function, function.__name__
        signature = inspect.signature(function)
        # `**unknown` is there only to be refused with advice, so help and the docs leave it out.
        named = [x for x in signature.parameters.values() if x.kind is not x.VAR_KEYWORD]
        function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
        self.defaults = {x.name: x.default for x in named}
        self.names = tuple(self.defaults)
        self.operands = tuple(name for name in ROLES if name in (*self.names, "out"))
        self.data, self.parameters = self.with_role(Role.DATA), self.with_role(Role.PARAMETER)
        self.fractions = self.with_role(Role.FRACTIONS)
        OPERATIONS[self.name], SHORTCUTS[self.name] = self, self.make_shortcut(_cy)
        return function

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name,)

    def refusal_of(self, keywords: Iterable[str]) -> TypeError:
        first, *_ = keywords
        message = f"{self.name}() got an unexpected keyword argument {first!r}"
        ours = {theirs: name for theirs, name in _PYTORCH_KEYWORDS.items() if name in self.names}
        if first in ours:
            message += f": write {' and '.join(ours.values())} for PyTorch's {' and '.join(ours)}"
        return TypeError(message)

    def with_role(self, role: Role) -> tuple[str, ...]:
        return tuple(name for name in self.operands if has_role(name, role))

    def bind(self, given: tuple[Any, ...]) -> Arguments:
        arguments = dict(zip(self.names, given))  # noqa: B905  (A keyword would double the time.)
        arguments.setdefault("out")
        return arguments

    def operands_of(self, arguments: Arguments) -> Arguments:
        return {name: arguments[name] for name in self.operands}

    def make_shortcut(self, kernels: Any) -> Shortcut:
        """From the CPU backend's module."""
        return declines

    def take_shortcut(self, arguments: Arguments) -> Any:
        """For operands that have been viewed as NumPy's. None if it declines."""
        return SHORTCUTS[self.name](tuple(map(arguments.__getitem__, self.names)))

    @property
    def differentiable(self) -> tuple[str, ...]:
        return self.data

    def check_differentiable(self, name: str) -> None:
        if name not in self.differentiable:
            raise RuntimeError(f"{name} requires a gradient, but nanstats has none for it")

    def fills_out(self, arguments: Arguments) -> bool:
        """Whether an `out` would get all of the result."""
        return "out" in self.names

    def unit_for(self, arguments: Arguments) -> Any:
        """The unit to compute in, if any of the data is a quantity. "" is for plain numbers."""
        return unit_of(arguments[self.data[0]])

    def measures(self, arguments: Arguments) -> tuple[Measure | int, ...]:
        """For each result. An integer is a power of the values."""
        return (Measure.LEVEL,)

    def run(self, library: "Library", arguments: Arguments) -> Any:
        """An array, or a tuple of them."""
        raise NotImplementedError

    def infer_results(self, arguments: Arguments, sizes: Sizes | None = None) -> list[Spec]:
        """Validate NumPy stand-ins, and give each result's shape and dtype.

        With `sizes`, the shapes are made of their lengths, and not of the stand-ins'.
        """
        raise NotImplementedError

    def settle(self, arguments: Arguments) -> Arguments:
        """Validate NumPy stand-ins, and give the arguments that a graph needs in a plainer form."""
        self.infer_results(arguments)
        return {}

    def build_graph(self, arguments: Arguments, stand_ins: Arguments) -> Any:
        """Validate the NumPy stand-ins, and give dask arrays."""
        raise TypeError("this cannot be done on dask arrays")

    def batch(self, arguments: Arguments, batched: set[str]) -> Batch | None:
        """The batching rule: one call for all of the first axis of `batched`, and where that
        axis ends up. None asks for a loop."""
        return None

    def vjp(
        self, library: "Library", arguments: Arguments, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        """The gradient for one operand. For complex numbers, it points uphill."""
        raise NotImplementedError


class Pullback(Operation):
    """The gradient of an operation, for its operand `target`. Cotangents are further operands."""

    COTANGENTS = ("cotangent", "second_cotangent", "third_cotangent")

    def __init__(self, inner: Operation, target: str, results: int) -> None:
        self.inner, self.target, self.cotangents = inner, target, self.COTANGENTS[:results]
        self.name, self.names, self.defaults = f"{inner.name}_backward", (), inner.defaults
        self.operands = inner.operands + self.cotangents
        self.data, self.parameters, self.fractions = inner.data, inner.parameters, inner.fractions

    def __reduce__(self) -> tuple[Any, ...]:
        return Pullback, (self.inner, self.target, len(self.cotangents))

    def take_shortcut(self, arguments: Arguments) -> None:
        return None

    def check_differentiable(self, name: str) -> None:
        """Whatever the name: the refusal comes if the gradient is asked for."""

    def run(self, library: "Library", arguments: Arguments) -> AnyArray:
        given = (library.unwrap(arguments[name]) for name in self.cotangents)
        cotangents = [x if mask is None else np.where(mask, 0, x) for x, mask, *_ in given]
        return self.inner.vjp(library, arguments, self.target, cotangents)

    def settle(self, arguments: Arguments) -> Arguments:
        return self.inner.settle(arguments)

    def infer_results(self, arguments: Arguments, sizes: Sizes | None = None) -> list[Spec]:
        given = np.asarray(arguments[self.target])
        return [(sizes[self.target] if sizes else given.shape, dtypes.selected_dtype(given.dtype))]

    def batch(self, arguments: Arguments, batched: set[str]) -> Batch | None:
        from array_api_compat import array_namespace

        if not batched >= {self.target, *self.cotangents}:
            return None
        whole = self.inner.batch(arguments, batched - set(self.cotangents))
        if whole is None or arguments[self.target].shape != whole[0][self.target].shape:
            return None
        xp = array_namespace(arguments[self.target])
        moved = {name: xp.moveaxis(arguments[name], 0, whole[1]) for name in self.cotangents}
        return whole[0] | moved, 0
