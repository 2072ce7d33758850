"""The dtype of a result, and how a dtype spells "missing"."""

from typing import Any

import numpy as np

from nanstats._rules.limits import MAX_QUANTILES

DType = np.dtype[Any]

_USER_DEFINED = 2


class WeakNumbers(list[Any]):
    """Python numbers as `q` that, like a single one, do not widen the result."""


def as_weak(q: Any) -> Any:
    """`q` as `WeakNumbers`, if it is a sequence of Python numbers or of such sequences."""
    if type(q) not in (list, tuple, range) or len(q) > MAX_QUANTILES:
        return q
    is_weak = all(type(one) in (int, float) or type(as_weak(one)) is WeakNumbers for one in q)
    return WeakNumbers(q) if is_weak else q


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16"


def kind(dtype: DType) -> str:
    """NumPy's letter, with "f" for bfloat16 and "?" for other dtypes from outside NumPy."""
    if dtype.isbuiltin == _USER_DEFINED:
        return "f" if is_bfloat16(dtype) else "?"
    return dtype.kind


def named(name: str) -> DType:
    if name != "bfloat16":
        return np.dtype(name)
    from ml_dtypes import bfloat16

    found: DType = np.dtype(bfloat16)
    return found


def selected_dtype(values: DType) -> DType:
    """For a result that is one of the values."""
    return values if values.isnative else values.newbyteorder("=")


def interpolated_dtype(values: DType, q: DType | None) -> DType:
    """For a result between two values. `q` is None for a median or a Python number."""
    if values.kind in "mMO":
        return selected_dtype(values)
    if q is not None:
        pair = values, q if kind(q) in "fO" else np.dtype(np.float64)
        if any(one.itemsize > 1 and not is_bfloat16(one) for one in pair):
            # Not every version of ml_dtypes knows these promotions.
            return np.result_type(*(np.float32 if is_bfloat16(one) else one for one in pair))
        return np.result_type(*pair)
    return selected_dtype(values) if kind(values) in "fc" else np.dtype(np.float64)


def shown_dtype(computed: DType, values: DType, q: Any) -> DType:
    """For `WeakNumbers`, a quantile is computed as NumPy does for a list, and then rounded."""
    return selected_dtype(values) if type(q) is WeakNumbers and kind(values) == "f" else computed


def real_dtype(dtype: DType) -> DType:
    return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype


def has_nan(dtype: DType) -> bool:
    """Whether the dtype has a NaN or a NaT."""
    return kind(dtype) in "fcmMO"


def nan_of(dtype: DType) -> Any:
    """A 0-d array of NaN or NaT."""
    return np.array("NaT" if dtype.kind in "mM" else np.nan, dtype)


def significant_bits(dtype: DType) -> int:
    """Of a float."""
    return 8 if is_bfloat16(dtype) else int(np.finfo(dtype).nmant) + 1


def has_keys(dtype: DType) -> bool:
    """Whether the kernels can order it."""
    return kind(dtype) in "biufmM" and dtype.itemsize <= 8


def is_wide_integer(dtype: DType) -> bool:
    """Whether a double cannot hold all its numbers."""
    return dtype.kind in "iu" and dtype.itemsize == 8


def bits(scalar: Any) -> int:
    """The bytes of a native 0-d array, as an unsigned number."""
    return int(scalar.view(f"u{scalar.itemsize}"))


def _quick_result_dtypes() -> list[tuple[DType, DType, DType] | None]:
    table: list[tuple[DType, DType, DType] | None] = [None] * (np.dtype(np.float16).num + 1)
    for dtype in map(np.dtype, "?bBhHiIlLqQefd"):
        strong = interpolated_dtype(dtype, np.dtype(np.float64))
        table[dtype.num] = (selected_dtype(dtype), interpolated_dtype(dtype, None), strong)
    return table


# The rules above by type number: selected, interpolated by a weak q, and by a float64 q.
QUICK_RESULT_DTYPES = _quick_result_dtypes()
