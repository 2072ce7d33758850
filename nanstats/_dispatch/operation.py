"""What the API hands to a library: a function with its options fixed, and its operands."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from nanstats._dispatch.units import unit_of
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.measures import Measure
from nanstats._rules.space import AnyArray

if TYPE_CHECKING:
    from nanstats._dispatch.library import Library

Operands = dict[str, Any]
"""The arguments that may be arrays, by name. There is always an "out", if only None."""
Spec = tuple[tuple[int, ...], DType]
Batch = tuple["Operation", Operands, int]

SECOND_DERIVATIVE = "nanstats has no second derivatives"


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def stand_ins(arrays: Operands, dtype_of: Callable[[AnyArray], DType]) -> Operands:
    """NumPy arrays without memory, whose values pass every check of a parameter.

    An axis whose length dask does not know gets one that does not broadcast.
    """
    return {
        name: np.broadcast_to(
            np.array(name not in ("index", "labels"), dtype_of(x)),
            tuple(2 if isinstance(n, float) else int(n) for n in x.shape),
        )
        for name, x in arrays.items()
    }


class Operation:
    """Subclasses are dataclasses of the options."""

    __slots__: tuple[str, ...] = ()
    data: ClassVar[tuple[str, ...]]
    """The operands that decide the library and the device, and that can have a gradient."""
    parameters: ClassVar[tuple[str, ...]] = ()
    """The operands that are small, and are read on the host."""
    along_axis: ClassVar[tuple[str, ...]] = ()
    """The operands that, if they have fewer axes than the data, lie along `axis`."""
    unaligned: ClassVar[tuple[str, ...]] = ("q", "index", "out")
    """The operands whose axes are not those of the data."""
    needs_shape: ClassVar[bool] = False
    """Whether it depends on the lengths of the axes, which a dask array may not know."""
    takes_out: ClassVar[bool] = False
    by_name: ClassVar[dict[str, type["Operation"]]] = {}

    def __init_subclass__(cls) -> None:
        Operation.by_name[cls.__name__] = cls

    @property
    def differentiable(self) -> tuple[str, ...]:
        return self.data

    @property
    def is_discrete(self) -> bool:
        """Whether the results are counts or positions, through which no gradient flows."""
        return False

    @property
    def needs_order(self) -> bool:
        """False if the values are only counted."""
        return True

    def unit_for(self, operands: Operands) -> Any:
        """The unit to compute in, if any of the data is a quantity. "" is for plain numbers."""
        return unit_of(operands[self.data[0]])

    def measures(self, operands: Operands) -> tuple[Measure | int, ...]:
        """For each result. An integer is a power of the values."""
        return (Measure.LEVEL,)

    def quickly(self, operands: Operands) -> Any:
        """The result of a compiled shortcut, or None."""

    def run(self, library: "Library", operands: Operands) -> Any:
        """An array, or a tuple of them."""
        raise NotImplementedError

    def describe(self, operands: Operands) -> list[Spec]:
        """Validate NumPy stand-ins, and give each result's shape and dtype."""
        raise NotImplementedError

    def build_graph(self, operands: Operands, stand_ins: Operands) -> Any:
        """Validate the NumPy stand-ins, and give dask arrays."""
        raise TypeError("this cannot be done on dask arrays")

    def over_batch(self, operands: Operands, batched: set[str]) -> Batch | None:
        """One call for all of the first axis of `batched`, and where that axis ends up."""
        return None

    def pull_back(
        self, library: "Library", operands: Operands, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        """The gradient for one operand. For complex numbers, it points uphill."""
        raise NotImplementedError

    def check_differentiable(self, name: str) -> None:
        if name not in self.differentiable:
            raise RuntimeError(f"{name} requires a gradient, but nanstats has none for it")


class Pullback(Operation):
    """The gradient of an operation, for the operand `name`. Cotangents are further operands."""

    __slots__ = ("data", "inner", "name", "parameters")
    COTANGENTS = ("cotangent", "second cotangent")

    def __init__(self, inner: Operation, name: str) -> None:
        self.inner, self.name = inner, name
        self.data, self.parameters = inner.data, inner.parameters  # type: ignore[misc]

    def check_differentiable(self, name: str) -> None:
        """Whatever the name: the refusal comes if the gradient is asked for."""

    def _own(self, operands: Operands) -> Operands:
        return {name: x for name, x in operands.items() if name not in self.COTANGENTS}

    def run(self, library: "Library", operands: Operands) -> AnyArray:
        given = (library.unwrap(operands[name]) for name in self.COTANGENTS if name in operands)
        cotangents = [x if mask is None else np.where(mask, 0, x) for x, mask, *_ in given]
        return self.inner.pull_back(library, self._own(operands), self.name, cotangents)

    def describe(self, operands: Operands) -> list[Spec]:
        given = np.asarray(operands[self.name])
        return [(given.shape, dtypes.selected_dtype(given.dtype))]

    def over_batch(self, operands: Operands, batched: set[str]) -> Batch | None:
        from array_api_compat import array_namespace

        cotangents = [name for name in self.COTANGENTS if name in operands]
        if not batched >= {self.name, *cotangents}:
            return None
        whole = self.inner.over_batch(self._own(operands), batched - set(cotangents))
        if whole is None or operands[self.name].shape != whole[1][self.name].shape:
            return None
        inner, own, axis = whole
        xp = array_namespace(operands[self.name])
        moved = {name: xp.moveaxis(operands[name], 0, axis) for name in cotangents}
        return Pullback(inner, self.name), own | moved, 0
