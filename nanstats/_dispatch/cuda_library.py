"""What the libraries with CUDA arrays share."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from nanstats import gpu
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Operands, Operation
from nanstats._rules.dtypes import WeakNumbers
from nanstats._rules.request import Backend
from nanstats._rules.space import AnyArray

_PLAIN = {type(None), bool, int, float, str}
_MOST_REMEMBERED = 256


def _as_key(x: Any) -> Any:
    """Equal only for arguments that have the same effect. A TypeError if that is hard to tell."""
    if type(x) in _PLAIN:
        return type(x), x
    if type(x) in (list, tuple, WeakNumbers):
        return type(x), *map(_as_key, x)
    if (type(x) is np.ndarray or isinstance(x, np.generic)) and x.dtype.kind in "biuf":
        return x.dtype, x.shape, x.tobytes()
    raise TypeError


class _Recipe(NamedTuple):
    """A call that came down to one job. Validating and planning it again would take longer than
    the device needs for ten million values."""

    launched: gpu.Launched
    shape: tuple[int, ...]
    dtype: Any


class CudaLibrary(Library):
    """A library whose arrays the GPU kernels can read where they lie."""

    assigns_by_index = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.viewed_at_once = 0 if self.ordinal() is None else 2**24
        self._recipes: dict[Any, _Recipe] = {}
        self._log: list[gpu.Launched] | None = None
        self._stored: AnyArray = None

    def ordinal(self) -> int | None:
        """The number of the CUDA device, or None if the kernels cannot run on this one."""
        raise NotImplementedError

    def current_stream(self) -> int | None:
        """None leaves CuPy's as it is."""
        return None

    def locate(self, x: AnyArray) -> gpu.Location:
        raise NotImplementedError

    def allocate(self, shape: tuple[int, ...], dtype: Any) -> AnyArray:
        """Like `empty`, with the library's own dtype, while the device is current."""
        raise NotImplementedError

    def call(self, operation: Operation, operands: Operands) -> Any:
        ordinal = self.ordinal()
        if ordinal is None:
            return super().call(operation, operands)
        device = gpu.device(ordinal)
        with device.entered(self.current_stream()):
            a: AnyArray = operands.get("a")
            out = operands["out"]
            if not self.owns(a) or not (out is None or self.owns(out)):
                return super().call(operation, operands)
            address, strides = self.locate(a)
            try:
                arguments = [x for name, x in operands.items() if name not in ("a", "out")]
                arguments += [getattr(operation, name) for name in operation.__slots__]
                filled = None if out is None else (out.shape, out.dtype)
                key = type(operation), a.shape, strides, a.dtype, filled, *map(_as_key, arguments)
            except TypeError:
                key = None
            if (recipe := self._recipes.get(key)) is None:
                return self._call_and_remember(operation, operands, key)
            result = self.allocate(recipe.shape, recipe.dtype)
            recipe.launched.repeat(device, address, self.locate(result)[0])
            if out is None:
                return result
            out[...] = result
            return out

    def store(self, out: AnyArray, wrapped: Any, unit: Any) -> None:
        if self._log is not None and wrapped.dtype == out.dtype:
            self._stored = wrapped
        super().store(out, wrapped, unit)

    def _call_and_remember(self, operation: Operation, operands: Operands, key: Any) -> Any:
        logging, log = copy(self), list[gpu.Launched]()
        logging._log = log
        returned = Library.call(logging, operation, operands)
        result = returned if operands["out"] is None else logging._stored
        if key is not None and len(log) == 1 and self.owns(result):
            (values, _), (address, strides) = self.locate(operands["a"]), self.locate(result)
            used = [stride for stride, n in zip(strides, result.shape, strict=True) if n > 1]
            if log[0].addresses == {values, address} and used == sorted(used, reverse=True):
                if len(self._recipes) >= _MOST_REMEMBERED:
                    self._recipes.clear()
                self._recipes[key] = _Recipe(log[0], tuple(result.shape), result.dtype)
        return returned

    def backends(self) -> tuple[Backend, ...]:
        if (ordinal := self.ordinal()) is None:
            return ()
        return (gpu.Kernels(gpu.device(ordinal), self.locate, self._log),)
