"""What all reductions share: axes, missing values, and the way from an outcome to a result."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nanstats._api import validate
from nanstats._dispatch import wrappers
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Operands
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.request import Outcome, Slicing
from nanstats._rules.space import AnyArray, Array


class Slices(NamedTuple):
    source: Unwrapped
    dtype: DType
    """Of the values."""
    axes: tuple[int, ...]
    where: AnyArray | None
    nodata: Array | None
    nodata_is_nan: bool
    kept: tuple[int, ...]
    """The kept axes as the result shows them."""

    @property
    def missing(self) -> tuple[AnyArray | None, Array | None, Array | None]:
        """`where`, `mask` and `nodata`, as a request has them."""
        return self.where, self.source.mask, self.nodata

    def needs_report(self, library: Library, dtype: DType, stored_as: DType) -> bool:
        """A device is waited for only if an empty slice could pass for a number."""
        has_gaps = self.where is not None or self.nodata is not None
        may_be_empty = has_gaps or dtypes.has_nan(self.dtype) or 0 in self.source.values.shape
        is_marked = dtypes.has_nan(stored_as) and dtypes.has_nan(dtype)
        is_marked |= self.nodata is not None and (stored_as == dtype or dtypes.has_nan(stored_as))
        return library.warns or (may_be_empty and not is_marked)


def slices_of(
    library: Library, operands: Operands, axis: Any, keepdims: Any, may_be_matrix: bool = True
) -> Slices:
    source = wrappers.with_nulls(library.unwrap(operands["a"]))
    if source.mask is not None:
        source = wrappers.as_floats_for(
            source, *map(operands.get, ("nodata", "initial", "cval", "out"))
        )
    shape, dtype = tuple(source.values.shape), library.dtype_of(source.values)
    if dtypes.kind(dtype) == "?":
        raise TypeError(f"the dtype {dtype} is not supported")
    if dtype.names:
        raise TypeError(f"a has the fields {dtype.names}: pass one of them, or stack them")
    axes, nodata = validate.axes(axis, len(shape)), operands["nodata"]
    where = validate.where(library, operands["where"], shape)
    if nodata is not None:
        nodata = validate.nodata(wrappers.magnitude(nodata, source.unit), dtype)
    is_nan = nodata is not None and bool(nodata != nodata)
    keepdims = keepdims is not np._NoValue and bool(keepdims)
    keepdims |= may_be_matrix and isinstance(source.like, np.matrix) and len(axes) == 1
    kept = tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)
    return Slices(source, dtype, axes, where, None if is_nan else nodata, is_nan, kept)


def over_batch(
    operation: Any, operands: Operands, batched: set[str]
) -> tuple[Any, Operands] | None:
    """For an operation with an `axis`, if only the values and `where` are batched."""
    if batched - {"where"} != {"a"}:
        return None
    a, where = operands["a"], operands["where"]
    if np.ndim(where) - ("where" in batched) >= a.ndim:  # It does not fit, and a loop will say so.
        return None
    if "where" in batched:
        where = where[(slice(None), *[None] * (a.ndim - where.ndim))]
    axes = tuple(axis + 1 for axis in validate.axes(operation.axis, a.ndim - 1))
    return replace(operation, axis=axes), operands | {"where": where}


def storable(
    library: Library, result: AnyArray, request: Slicing, stored_as: DType, any_empty: bool
) -> AnyArray:
    """Make sure that no missing result passes for a number."""
    xp, nodata = library.xp, request.nodata
    if any_empty and nodata is None:
        for dtype in (request.dtype, stored_as):
            if not dtypes.has_nan(dtype):
                raise ValueError(
                    f"a slice has no values, and a result of dtype {dtype} cannot hold NaN: "
                    "pass nodata= to mark such slices"
                )
    if dtypes.has_nan(stored_as) or stored_as == request.dtype:
        return result
    is_missing = result != result
    if any_empty and nodata is not None and not dtypes.has_nan(request.dtype):
        is_missing = result == library.from_numpy(nodata)
    if not xp.any(is_missing):
        return result
    if nodata is None:
        raise TypeError(f"cannot store NaN in out of dtype {stored_as}")
    stored = library.cast(xp.where(is_missing, xp.zeros_like(result), result), stored_as)
    return xp.where(is_missing, library.from_numpy(validate.nodata(nodata[()], stored_as)), stored)


def shows_mask(slices: Slices, out: Any, dtype: DType) -> bool:
    """A table gets a masked result only if nothing else could mark an empty slice."""
    if slices.source.has_nulls:
        return out is None and slices.nodata is None and not dtypes.has_nan(dtype)
    return slices.source.mask is not None and (out is None or hasattr(out, "mask"))


def deliver(
    library: Library, slices: Slices, outcome: Outcome, leading: tuple[int, ...], out: Any
) -> Any:
    """Dress a storable result like the input, and put it in `out`."""
    (result, _, is_empty), shape = outcome, leading + slices.kept
    if len(shape) != result.ndim:
        result = library.xp.reshape(result, shape)
    source, mask = slices.source, None
    if source.mask is not None and shows_mask(slices, out, result.dtype):
        mask = library.xp.reshape(is_empty, slices.kept)
    if source.zone is not None and out is not None and out.dtype.kind != "O":
        source = source._replace(zone=None)
    wrapped = library.rewrap(source, result, mask)
    if out is None:
        return wrapped
    library.store(out, wrapped, slices.source.unit)
    return out
