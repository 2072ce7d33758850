"""The result for one of NumPy's masked arrays."""

from typing import Any

import numpy as np

from nanstats._rules.space import Array


def as_masked(result: Any, mask: Array, like: Any) -> Any:
    """With the fill value of `like`, if the dtype is the same. Without axes, it is a scalar."""
    if mask.ndim == 0:
        return np.ma.masked if mask else result
    masked = np.ma.MaskedArray(result, mask)
    if like is not np.ma.masked and like.dtype.type is result.dtype.type:
        with np.errstate(over="ignore"):  # The default is too large for float16.
            masked.fill_value = like.fill_value
    return masked
