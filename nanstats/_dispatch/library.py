"""What the API needs of an array library, and how NumPy and any other namespace supply it."""

from typing import Any

import numpy as np

from nanstats import _cy, _generic
from nanstats._dispatch import table_calls, tables, wrappers
from nanstats._dispatch.operation import Arguments, Operation
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules.backend import Backend, Executor
from nanstats._rules.space import AnyArray, is_on_host


class Library(Executor):
    """An array library on one device. As it stands, this serves any array-API namespace."""

    has_weak_lists = False
    """Whether a list of Python numbers adapts to the dtype of the values, as a single one does."""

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
        """Refuse an array that cannot be computed with."""

    def detached(self, x: AnyArray) -> AnyArray:
        """`x` as a constant to the library's autodiff."""
        return x

    def hand_over(self, name: str, x: AnyArray) -> Any:
        """`x` for a call that another library runs."""
        return self.to_numpy(x)

    @staticmethod
    def take_shortcut(operation: Operation, arguments: Arguments) -> Any:
        """The result of a shortcut, before the operands are looked at in full; or None."""

    def call(self, operation: Operation, arguments: Arguments) -> Any:
        for name in operation.parameters:
            if self.owns(arguments[name]):
                arguments[name] = self.to_numpy(arguments[name])
        return operation.run(self, arguments)

    def backends(self) -> tuple[Backend, ...]:
        return (_generic,)

    def unwrap(self, x: Any, /) -> Unwrapped:
        if self.owns(x):
            return Unwrapped(x)
        plain = wrappers.unwrap(x)
        if plain.mask is not None or plain.unit is not None:
            raise TypeError(f"masks and units cannot be used with arrays of {self.name}")
        return Unwrapped(self.from_numpy(plain.values))

    def rewrap(self, source: Unwrapped, result: AnyArray, is_empty: AnyArray | None) -> Any:
        return result

    def check_writeable(self, out: Any, name: str = "out") -> None:
        from array_api_compat import is_writeable_array

        if not self.owns(out):
            raise TypeError(f"{name} must be an array of {self.name}, not {type(out).__name__}")
        if not is_writeable_array(out):
            raise ValueError(f"{name} is read-only")

    def store(self, out: AnyArray, wrapped: Any, unit: Any) -> None:
        out[...] = self.cast(wrapped, self.dtype_of(out))


class NumpyArrays(Library):
    assigns_by_index = True
    viewed_at_once = 2**19

    def call(self, operation: Operation, arguments: Arguments) -> Any:
        result = operation.take_shortcut(arguments)
        if result is None and tables.is_table(arguments.get("a")):
            return table_calls.run(self, operation, arguments)
        return operation.run(self, arguments) if result is None else result

    def backends(self) -> tuple[Backend, ...]:
        return _cy, _generic

    def check_writeable(self, out: Any, name: str = "out") -> None:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"{name} must be a NumPy array, not {type(out).__name__}")
        if not out.flags.writeable:
            raise ValueError(f"{name} is read-only")

    unwrap = staticmethod(wrappers.unwrap)
    rewrap = staticmethod(wrappers.rewrap)
    store = staticmethod(wrappers.store)


NUMPY = NumpyArrays(np, "cpu", "cpu")
