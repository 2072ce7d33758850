"""Between NumPy's dtypes and arrays, in which the rules are stated, and any library's."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType

Array = NDArray[Any]
AnyArray = Any
"""Of whichever library the values came in."""

DLPACK_CPU = 1
_NAMES = [
    "bool",
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("bfloat16", "float16", "float32", "float64", "complex64", "complex128"),
]


def is_on_host(x: AnyArray) -> bool:
    return hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] == DLPACK_CPU


@cache
def _numpy_dtype(xp: Any, dtype: Any) -> DType:
    for name in _NAMES:
        if hasattr(xp, name) and getattr(xp, name) == dtype:
            return dtypes.named(name)
    raise TypeError(f"the dtype {dtype} is not supported")


@cache
def _own_dtype(xp: Any, dtype: DType) -> Any:
    return getattr(xp, dtype.name, dtype)


class Space:
    """An array-API namespace and one of its devices."""

    assigns_by_index = False
    """Whether `x[array] = ...` works, which the standard does not promise."""

    viewed_at_once = 0
    """How many `windows` are worth a call of the kernels. 0 if they would be copied."""
    is_lazy = False
    """Whether values cannot be looked at, because they are computed later."""

    def __init__(self, xp: Any, device: Any, has_float64: bool = True) -> None:
        self.xp, self.device, self.has_float64 = xp, device, has_float64

    def dtype_of(self, x: AnyArray) -> DType:
        return x.dtype if isinstance(x.dtype, np.dtype) else _numpy_dtype(self.xp, x.dtype)

    def numpy_dtype(self, dtype: Any) -> DType:
        """`dtype` may be the library's own, or anything that NumPy takes."""
        try:
            found: DType = np.dtype(dtype)
        except TypeError:
            name = str(dtype).rpartition(".")[2]  # A CPU tensor's call is run as NumPy's.
            return dtypes.named(name) if name in _NAMES else _numpy_dtype(self.xp, dtype)
        return found

    def holdable(self, dtype: DType) -> DType:
        """float32 stands in for float64 on a device without it."""
        if self.has_float64 or dtype not in (np.float64, np.complex128):
            return dtype
        return np.dtype(np.float32 if dtype.kind == "f" else np.complex64)

    def own_dtype(self, dtype: DType) -> Any:
        dtype = self.holdable(dtype)
        return dtype if self.xp is np else _own_dtype(self.xp, dtype)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> AnyArray:
        return self.xp.empty(shape, dtype=self.own_dtype(dtype), device=self.device)

    def cast(self, x: AnyArray, dtype: DType) -> AnyArray:
        if self.xp is np:  # It makes scalars of 0-d arrays.
            return np.asarray(x, dtype)
        return self.xp.astype(x, self.own_dtype(dtype), copy=False)

    def cast_gradient(self, x: AnyArray, dtype: DType) -> AnyArray:
        """A real operand takes the real part."""
        if self.dtype_of(x).kind == "c" and dtype.kind != "c":
            x = self.xp.real(x)
        return self.cast(x, dtypes.selected_dtype(dtype))

    def sum_accurately(self, x: AnyArray, axes: tuple[int, ...] | None) -> AnyArray:
        wide = self.own_dtype(np.promote_types(self.dtype_of(x), np.float64))
        return self.xp.sum(x, axis=axes, dtype=wide)

    def take(self, x: AnyArray, positions: Array, axis: int) -> AnyArray:
        if self.xp is np:  # Its `take` would first copy all of a view.
            is_dense = x.flags.c_contiguous and x.flags.aligned
            return x.take(positions, axis) if is_dense else x[(slice(None),) * axis + (positions,)]
        return self.xp.take(x, self.from_numpy(positions), axis=axis)

    def take_flat(self, x: AnyArray, positions: Array, axes: tuple[int, ...]) -> AnyArray:
        """The positions count through ascending axes in C order, and replace the first."""
        first, lengths = axes[0], [x.shape[axis] for axis in axes]
        if len(axes) == 1:
            return self.take(x, positions, first)
        others = [axis for axis in range(first, x.ndim) if axis not in axes]
        x = self.xp.permute_dims(x, (*range(first), *axes, *others))
        if self.xp is np:  # A reshape would copy all of a view.
            return x[(slice(None),) * first + np.unravel_index(positions, lengths)]
        shape = (*x.shape[:first], math.prod(lengths), *x.shape[first + len(axes) :])
        return self.take(self.xp.reshape(x, shape), positions, first)

    def gather(self, x: AnyArray, positions: AnyArray) -> AnyArray:
        """The entries at these flat positions, which are an array of this space."""
        found = self.xp.take(self.xp.reshape(x, (-1,)), self.xp.reshape(positions, (-1,)))
        return self.xp.reshape(found, positions.shape)

    def scatter_sums(self, x: AnyArray, positions: AnyArray) -> AnyArray:
        """Like `x`, with each of its floats added at its flat position. The standard has no way."""
        weights = self.to_numpy(x).ravel()
        sums = np.bincount(self.to_numpy(positions).ravel(), weights, weights.size)
        return self.from_numpy(sums.astype(weights.dtype).reshape(x.shape))

    def put(self, x: AnyArray, index: tuple[Any, ...], part: AnyArray) -> AnyArray:
        """`x` with a part replaced, in place if the library allows it."""
        x[index] = part
        return x

    def windows(self, x: AnyArray, size: int, axis: int) -> AnyArray:
        """Every run of `size` positions along `axis`, on a new last axis."""
        if self.xp is np:
            return np.lib.stride_tricks.sliding_window_view(x, size, axis)
        runs = np.arange(x.shape[axis] - size + 1)[:, None] + np.arange(size)
        shape = (*x.shape[:axis], *runs.shape, *x.shape[axis + 1 :])
        taken = self.xp.reshape(self.take(x, runs.ravel(), axis), shape)
        return self.xp.moveaxis(taken, axis + 1, -1)

    def from_numpy(self, x: Array) -> AnyArray:
        if self.xp is np:
            return x
        dtype = self.holdable(dtypes.selected_dtype(x.dtype))
        # Other libraries do not take bfloat16 from NumPy, or give it.
        copy = x.astype(np.float32 if dtypes.is_bfloat16(dtype) else dtype, order="C")
        return self.cast(self.upload(copy), dtype)

    def upload(self, x: Array) -> AnyArray:
        return self.xp.asarray(x, device=self.device)

    def to_numpy(self, x: AnyArray) -> Array:
        """Waits for the device."""
        if isinstance(x, np.ndarray):
            return x
        dtype = self.dtype_of(x)
        if dtypes.is_bfloat16(dtype):
            return self.to_numpy(self.cast(x, np.dtype(np.float32))).astype(dtype)
        return np.from_dlpack(x) if is_on_host(x) else np.from_dlpack(x, device="cpu")

    @property
    def exact(self) -> "Space":
        """Where small results can be worked on in float64: here, or else on the host."""
        return self if self.has_float64 else HOST

    def to_exact(self, x: AnyArray) -> AnyArray:
        return x if self.has_float64 else self.to_numpy(x)

    def from_exact(self, x: AnyArray, dtype: DType) -> AnyArray:
        x = self.exact.cast(x, dtype)
        return x if self.has_float64 else self.from_numpy(x)


HOST = Space(np, "cpu")
