"""A list of arrays that the CPU kernels read where they lie."""

from typing import Any

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.plan import Data
from nanstats._rules.space import Array


def nodata_in(dtype: DType, nodata: Any) -> Array | None:
    """As a narrow float holds it. Widened again, that would no longer equal `nodata`."""
    if (
        nodata is None
        or dtypes.kind(dtype) not in "fc"
        or np.iscomplexobj(nodata) > (dtype.kind == "c")
    ):
        return None
    with np.errstate(over="ignore"):
        rounded = np.asarray(nodata).astype(dtypes.selected_dtype(dtype))
    return rounded if np.isfinite(rounded) and rounded != 0 else None


class Frames:
    """Arrays of one shape, as if they were stacked along a new first axis."""

    def __init__(self, arrays: list[Array]) -> None:
        first, *others = own = {x.dtype for x in arrays}
        self.arrays, self.dtype = arrays, np.result_type(*own) if others else first
        self.stand_in = np.broadcast_to(arrays[0], (len(arrays), *arrays[0].shape))
        """With the shape, and the order in memory."""
        self.shape, self.ndim, self.size = (
            self.stand_in.shape,
            self.stand_in.ndim,
            self.stand_in.size,
        )
        is_recast = self.dtype.kind in "iu" or self.dtype.char in "fd"
        self.is_readable = is_recast or (not others and dtypes.has_keys(first))
        """Whether the kernels can read them."""

    def stacked(self, nodata: Array | None) -> Array:
        whole = np.stack(self.arrays, dtype=dtypes.selected_dtype(self.dtype))
        for copy, given in zip(whole, self.arrays, strict=True):
            if (
                given.dtype != self.dtype
                and (rounded := nodata_in(given.dtype, nodata)) is not None
            ):
                copy[given == rounded] = nodata
        return whole


def stacked(data: Data) -> Data:
    """With arrays in the place of any frames."""
    if type(data.values) is not Frames:
        return data
    return data.changed(lambda x: x.stacked(data.nodata) if type(x) is Frames else x)
