"""The one rule by which two results are the same."""

from typing import Any

import numpy as np

TOLERANCES = {16: 1e-2, 32: 1e-3, 64: 1e-9}
"""By the bits of a float. Peers add in the dtype of the values, so their long sums drift."""


def as_numbers(x: Any) -> np.ndarray:
    """On the host, with times as their ticks, and NaN for whatever is missing."""
    if isinstance(x, tuple):
        return np.stack([as_numbers(part) for part in x])
    if hasattr(x, "detach"):
        x = x.detach().cpu()
    elif type(x).__module__.startswith("cupy"):
        x = x.get()
    if isinstance(x, np.ma.MaskedArray) and np.any(x.mask):
        return np.where(x.mask, np.nan, as_numbers(x.data))
    a = np.asarray(x)
    if a.dtype.kind in "mM":
        return np.where(np.isnat(a), np.nan, a.view("i8"))
    return a.astype(float) if a.dtype == object else a


def agree(ours: Any, theirs: Any, input_dtype: str = "f8") -> bool:
    """The same shape and missing entries, equal integers, and floats within a tolerance.

    The tolerance is that of the narrowest float among the input and the results. It is relative to
    each entry plus a typical one, because a sum near zero has as large an error as its neighbours.
    """
    ours, theirs = as_numbers(ours), as_numbers(theirs)
    if ours.shape != theirs.shape:
        return False
    if ours.dtype.kind not in "fc" and theirs.dtype.kind not in "fc":
        return np.array_equal(ours, theirs)
    dtypes = ours.dtype, theirs.dtype, np.dtype(input_dtype)
    bits = [np.finfo(dtype.type).bits for dtype in dtypes if dtype.kind in "fc"]
    tolerance, sizes = TOLERANCES[min(bits)], np.abs(ours[np.isfinite(ours)])
    typical = float(np.median(sizes)) if sizes.size else 0
    return np.allclose(theirs, ours, tolerance, tolerance * typical, equal_nan=True)
