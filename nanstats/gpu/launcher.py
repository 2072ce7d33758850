"""The one way from a struct to a running kernel."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from nanstats._rules.dtypes import DType
from nanstats._rules.space import AnyArray, Array
from nanstats.gpu.sources import Kernel
from nanstats.gpu.steps import Limits
from nanstats.gpu.structs import Format

Location = tuple[int, tuple[int, ...]]
"""An array's address, and its strides in bytes."""

_FLOAT_FORMATS = {
    "float64": Format.DOUBLE,
    "float32": Format.FLOAT,
    "float16": Format.HALF,
    "bfloat16": Format.BFLOAT,
}
_OTHER_FORMATS = {"i": Format.SIGNED, "u": Format.UNSIGNED, "b": Format.BOOL}


class Device(Protocol):
    """All that takes a real GPU. Both methods work on the current stream."""

    limits: Limits

    def scratch(self, size: int) -> tuple[int, Any]:
        """An address, and an object that keeps it valid for the launches made meanwhile."""

    def launch(
        self, kernel: Kernel, blocks: int, threads: int, shared_bytes: int, *arguments: Array
    ) -> None: ...


class Launcher(NamedTuple):
    device: Device
    locate: Callable[[AnyArray], Location]
    allocate: Callable[[tuple[int, ...], Any], AnyArray]
    """Both are for the arrays of the library at hand."""


@cache
def format_of(dtype: DType) -> Format | None:
    """None for a dtype that the kernels do not know."""
    return _FLOAT_FORMATS.get(dtype.name, _OTHER_FORMATS.get(dtype.kind))


@cache
def _as_dtype(struct: type[ctypes.Structure]) -> DType:
    return np.dtype(f"V{ctypes.sizeof(struct)}")


def by_value(struct: ctypes.Structure) -> Array:
    """CuPy passes the bytes of a NumPy array that has one element."""
    return np.ndarray(1, _as_dtype(type(struct)), struct)  # type: ignore[arg-type]
