"""The one path of an order statistic: validate, compute, wrap."""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from nanstats import _dispatch
from nanstats._api import validate
from nanstats._autodiff.order import pull_back_quantiles
from nanstats._dispatch import wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Batch, Operands, Operation, Spec
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.messages import warn_empty
from nanstats._rules.methods import MEDIAN, METHODS, Method
from nanstats._rules.request import Request
from nanstats._rules.space import AnyArray, Array

_HALF = np.array(0.5)
_in_order = itemgetter("a", "q", "weights", "where", "nodata", "out")


def _storable(library: Library, result: AnyArray, request: Request, any_empty: bool) -> AnyArray:
    """Make sure that no missing result passes for a number."""
    xp, stored_as, nodata = library.xp, request.stored_as, request.nodata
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


@dataclass(slots=True)
class OrderStatistic(Operation):
    """The options of one call. Its operands are a, q, weights, where, nodata and out."""

    whole: int | None
    """The q of the maximum, 1 or 100; None for the median."""
    method: str
    axis: Any
    keepdims: Any
    skips_nan: bool

    data = ("a",)
    parameters = ("q", "nodata")
    takes_out = True

    def _statistic(self, given_q: Any, data: DType) -> tuple[Array, Method, DType]:
        """The fractions, the method and the result's dtype."""
        q, method, q_dtype = _HALF, MEDIAN, None
        if dtypes.kind(data) == "?":
            raise TypeError(f"the dtype {data} is not supported")
        if self.whole is not None:
            if data.kind == "c":
                raise TypeError("a must be an array of real numbers")
            q, q_dtype = validate.quantiles(given_q, self.whole)
            method = validate.method(self.method)
            if self.method == "linear" and q_dtype.kind in "biu":
                method = METHODS["lower"]
            if type(given_q) in (int, float):
                q_dtype = None
            if data.kind in "mM":
                q = q.astype(np.float64)
        if not method.interpolates:
            return q, method, dtypes.selected_dtype(data)
        if dtypes.kind(data) not in "biufcmMO":
            raise TypeError(f"cannot interpolate between values of dtype {data}")
        return q, method, dtypes.interpolated_dtype(data, q_dtype)

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Unwrapped, Request, tuple[int, ...]]:
        """The values, what is asked of them, and the kept axes as the result shows them."""
        a, q, weights, where, nodata, out = _in_order(operands)
        source, skips_nan = library.unwrap(a), self.skips_nan
        shape, data = tuple(source.values.shape), library.dtype_of(source.values)
        q, method, dtype = self._statistic(q, data)
        axes = validate.axes(self.axis, len(shape))
        where = validate.where(library, where, shape)
        if weights is not None:
            all_count = not skips_nan and where is None and nodata is None and source.mask is None
            weights = validate.weights(library, weights, self.method, shape, self.axis, all_count)
        # Of NumPy's functions, only `quantile` and `percentile` refuse to truncate into `out`.
        strict_out = self.whole is not None and not skips_nan and method.interpolates
        if nodata is not None:
            nodata = validate.nodata(wrappers.magnitude(nodata, source.unit), data)
            if nodata != nodata:
                nodata, skips_nan = None, True

        keepdims = self.keepdims is not np._NoValue and bool(self.keepdims)
        if isinstance(source.like, np.matrix) and len(axes) == 1 and q.ndim == 0:
            keepdims = True
        kept = tuple(
            1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes
        )
        stored_as = dtype
        if out is not None:
            stored_as = validate.out(library, out, q.shape + kept, dtype, strict_out)

        # A device is waited for only if an empty slice could pass for a number.
        may_be_empty = dtypes.has_nan(data) or where is not None or nodata is not None or 0 in shape
        marks_empty = dtypes.has_nan(stored_as) and dtypes.has_nan(dtype)
        marks_empty |= nodata is not None and (stored_as == dtype or dtypes.has_nan(stored_as))
        request = Request(
            axes=axes,
            q=q,
            method=method,
            is_median=self.whole is None,
            dtype=dtype,
            stored_as=stored_as,
            skips_nan=skips_nan,
            where=where,
            mask=source.mask,
            nodata=nodata,
            weights=weights,
            reports_empty=(may_be_empty and not marks_empty) or library.warns,
        )
        return source, request, kept

    def _quickly(self, operands: Operands) -> Any:
        a, q, weights, where, nodata, out = _in_order(operands)
        axis, keepdims, skips_nan = self.axis, self.keepdims, self.skips_nan
        if weights is not None or out is not None:
            return None
        if self.whole is None:
            return _dispatch.quick_median(a, axis, keepdims, where, nodata, skips_nan)
        return _dispatch.quick_quantile(
            a, q, self.whole, axis, self.method, keepdims, where, nodata, skips_nan
        )

    def run(self, library: Library, operands: Operands) -> Any:
        # The operands may only now have become NumPy's.
        if library is NUMPY and (result := self._quickly(operands)) is not None:
            return result
        source, request, kept = self._validated(library, operands)
        result, any_empty, is_empty = library.compute(
            lambda backend: backend.quantiles(library, source.values, request)
        )

        out, shape = operands["out"], request.q.shape + kept
        if len(shape) != result.ndim:
            result = library.xp.reshape(result, shape)
        if source.mask is not None and (out is None or hasattr(out, "mask")):
            wrapped = library.rewrap(source, result, library.xp.reshape(is_empty, kept))
        else:
            wrapped = library.rewrap(source, _storable(library, result, request, any_empty), None)
            if any_empty and library.warns:
                warn_empty()
        if out is None:
            return wrapped
        library.store(out, wrapped, source.unit)
        return out

    def describe(self, operands: Operands) -> list[Spec]:
        _, request, kept = self._validated(NUMPY, operands)
        return [(request.q.shape + kept, request.dtype)]

    def over_batch(self, operands: Operands, batched: set[str]) -> Batch | None:
        if batched - {"where"} != {"a"} or operands["weights"] is not None:
            return None
        a, where = operands["a"], operands["where"]
        if "where" in batched:
            where = where[(slice(None), *[None] * (a.ndim - where.ndim))]
        axes = tuple(axis + 1 for axis in validate.axes(self.axis, a.ndim - 1))
        return replace(self, axis=axes), operands | {"where": where}, np.ndim(operands["q"])

    def pull_back(
        self, library: Library, operands: Operands, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        source, request, _ = self._validated(library, operands)
        return pull_back_quantiles(library, source.values, request, cotangents[0])
