"""What the API needs of an array library, and how NumPy and any other namespace supply it."""

from typing import Any, Protocol, Self

import numpy as np

from nanstats import _cy, _generic
from nanstats._dispatch import wrappers
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules.dtypes import DType
from nanstats._rules.request import Backend, Request
from nanstats._rules.space import AnyArray, Space, is_on_host

Operands = dict[str, Any]
"""The arguments that may be arrays, by name: first the values, and "out" among the rest."""


class Operation(Protocol):
    """A public function with its options fixed. It can be pickled."""

    @property
    def parameters(self) -> tuple[str, ...]:
        """The operands that are small, and are read on the host."""

    def run(self, library: "Library", operands: Operands) -> Any: ...

    def describe(self, operands: Operands) -> tuple[tuple[int, ...], DType]:
        """Validate NumPy stand-ins, and give the result's shape and dtype."""

    def over_batch(
        self, operands: Operands, batched: set[str]
    ) -> tuple[Self, Operands, int] | None:
        """One call for all of the first axis of `batched`, and where that axis ends up."""


class Library(Space):
    """An array library on one device. As it stands, this serves any array-API namespace."""

    def __init__(self, xp: Any, device: Any, place: str | None, has_float64: bool = True) -> None:
        super().__init__(xp, device, has_float64)
        # The device, by a name that all libraries share. None if there is no single known one.
        self.place = place
        # Elsewhere, a warning would mean waiting for the device.
        self.warns = place == "cpu"

    @classmethod
    def of(cls, x: AnyArray) -> "Library":
        from array_api_compat import array_namespace, device

        xp = array_namespace(x)
        offered = xp.__array_namespace_info__().dtypes(device=device(x))
        return cls(xp, device(x), cls.place_of(x), "float64" in offered)

    @staticmethod
    def place_of(x: AnyArray) -> str | None:
        default = x.__array_namespace__().__array_namespace_info__().default_device()
        return "cpu" if is_on_host(x) and x.device == default else str(x.device)

    @property
    def name(self) -> str:
        return str(self.xp.__name__).removeprefix("array_api_compat.").partition(".")[0]

    def owns(self, x: Any) -> bool:
        from array_api_compat import array_namespace, is_array_api_obj

        return is_array_api_obj(x) and array_namespace(x) is self.xp

    def admit(self, name: str, x: AnyArray) -> None:
        """Refuse an array that would lose something on the way."""

    def call(self, operation: Operation, operands: Operands) -> Any:
        for name in operation.parameters:
            if self.owns(operands[name]):
                operands[name] = self.to_numpy(operands[name])
        return operation.run(self, operands)

    def backend_for(self, values: AnyArray, request: Request) -> Backend:
        return _generic

    def unwrap(self, x: Any, /) -> Unwrapped:
        if self.owns(x):
            return Unwrapped(x)
        plain = wrappers.unwrap(x)
        mask = None if plain.mask is None else self.from_numpy(plain.mask)
        return Unwrapped(self.from_numpy(plain.values), mask)

    def rewrap(self, source: Unwrapped, result: AnyArray, is_empty: AnyArray | None) -> Any:
        return result

    def check_writeable(self, out: Any) -> None:
        from array_api_compat import is_writeable_array

        if not self.owns(out):
            raise TypeError(f"out must be an array of {self.name}, not {type(out).__name__}")
        if not is_writeable_array(out):
            raise ValueError("out is read-only")

    def store(self, out: AnyArray, wrapped: Any, unit: Any) -> None:
        out[...] = self.cast(wrapped, self.dtype_of(out))


class NumpyArrays(Library):
    def __init__(self, warns: bool) -> None:
        super().__init__(np, "cpu", "cpu")
        self.warns = warns

    def call(self, operation: Operation, operands: Operands) -> Any:
        return operation.run(self, operands)

    def backend_for(self, values: AnyArray, request: Request) -> Backend:
        return _cy if _cy.supports(values, request) else _generic

    def check_writeable(self, out: Any) -> None:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
        if not out.flags.writeable:
            raise ValueError("out is read-only")

    unwrap = staticmethod(wrappers.unwrap)
    rewrap = staticmethod(wrappers.rewrap)
    store = staticmethod(wrappers.store)


NUMPY = NumpyArrays(warns=True)
