"""The one path of an order statistic: validate, compute, wrap."""

import math
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from nanstats._api import validate
from nanstats._api.slices import Slices, deliver, over_batch, shows_mask, slices_of, storable
from nanstats._autodiff.order import pull_back_quantiles
from nanstats._dispatch import shortcuts
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Batch, Operands, Operation, Spec
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.messages import warn_empty
from nanstats._rules.methods import MEDIAN, METHODS, Method
from nanstats._rules.missing import filler
from nanstats._rules.request import Outcome, Request
from nanstats._rules.space import AnyArray, Array

_HALF = np.array(0.5)
_in_order = itemgetter("a", "q", "weights", "where", "nodata", "out")


def statistic_of(
    whole: int | None, name: str, given_q: Any, data: DType
) -> tuple[Array, Method, DType]:
    """The fractions, the method and the result's dtype."""
    q, method, q_dtype = _HALF, MEDIAN, None
    if whole is not None:
        if data.kind == "c":
            raise TypeError("a must be an array of real numbers")
        q, q_dtype = validate.quantiles(given_q, whole)
        method = validate.method(name)
        if name == "linear" and q_dtype.kind in "biu":
            method = METHODS["lower"]
        if dtypes.kind(q_dtype) == "f" and q_dtype.itemsize < 8:
            method = method.in_precision(dtypes.significant_bits(q_dtype))
        if type(given_q) in (int, float):
            q_dtype = None
        if data.kind in "mM":
            q = q.astype(np.float64)
    if not method.interpolates:
        return q, method, dtypes.selected_dtype(data)
    if dtypes.kind(data) not in "biufcmMO":
        raise TypeError(f"cannot interpolate between values of dtype {data}")
    return q, method, dtypes.interpolated_dtype(data, q_dtype)


def _reached_when_rounded(q: Array, method: Method, length: int) -> Array:
    """The least share of the weight that rounds to `q`, if that is a float32 or float16.

    NumPy compares the shares in the dtype of q. As for ranks, that holds while it is fine enough.
    """
    if method.splitter == 1 or length * method.splitter >= 2**50:
        return q
    # Half the way to the float below, and then past the tie.
    half_step = np.spacing(np.nextafter(q, 0)) * (method.splitter - 1) / 2
    return np.where((q > 0) & (q < 1), np.nextafter(q - half_step, 1), q)


def _propagate_nulls(outcome: Outcome, request: Request) -> Outcome:
    """A slice with a table's null has no result, as if that were a NaN."""
    nulls: Any = request.mask if request.where is None else request.mask & request.where
    has_null = nulls.any(axis=request.axes)
    is_empty = np.asarray(outcome.is_empty | has_null)
    is_reported = is_empty & ~has_null if dtypes.has_nan(request.dtype) else is_empty
    result = np.where(has_null, filler(NUMPY, request), outcome.result)
    return Outcome(result, bool(is_reported.any()), is_empty)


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
    along_axis = ("weights",)
    takes_out = True

    def _validated(self, library: Library, operands: Operands) -> tuple[Slices, Request]:
        _, q, weights, _, _, out = _in_order(operands)
        is_single = not isinstance(q, (list, tuple)) and not getattr(q, "ndim", 0)
        slices = slices_of(library, operands, self.axis, self.keepdims, is_single)
        q, method, dtype = statistic_of(self.whole, self.method, q, slices.dtype)
        skips_nan = self.skips_nan or slices.nodata_is_nan
        if weights is not None:
            all_count = not skips_nan and all(x is None for x in slices.missing)
            shape = tuple(slices.source.values.shape)
            weights = validate.weights(library, weights, self.method, shape, self.axis, all_count)
            q = _reached_when_rounded(q, method, math.prod(shape[i] for i in slices.axes))
        stored_as = dtypes.shown_dtype(dtype, slices.dtype, operands["q"])
        if out is not None:
            # Of NumPy's functions, only `quantile` and `percentile` refuse to truncate into it.
            is_strict = self.whole is not None and not self.skips_nan and method.interpolates
            stored_as = validate.out(library, out, q.shape + slices.kept, dtype, is_strict)
        statistic = q, method, self.whole is None, dtype, stored_as, skips_nan
        reports_empty = slices.needs_report(library, dtype, stored_as)
        return slices, Request(slices.axes, *statistic, *slices.missing, weights, reports_empty)

    def quickly(self, operands: Operands) -> Any:
        a, q, weights, where, nodata, out = _in_order(operands)
        axis, keepdims, skips_nan = self.axis, self.keepdims, self.skips_nan
        if weights is not None or out is not None:
            return None
        if self.whole is None:
            return shortcuts.quick_median(a, axis, keepdims, where, nodata, skips_nan)
        options = self.whole, axis, self.method, keepdims, where, nodata, skips_nan
        if type(q) is not dtypes.WeakNumbers:
            return shortcuts.quick_quantile(a, q, *options)
        if (result := shortcuts.quick_quantile(a, list(q), *options)) is None:
            return None
        return result.astype(dtypes.shown_dtype(result.dtype, a.dtype, q), copy=False)

    def run(self, library: Library, operands: Operands, outcome: Outcome | None = None) -> Any:
        (slices, request), out = self._validated(library, operands), operands["out"]
        values = slices.source.values
        outcome = outcome or library.compute(lambda b: b.quantiles(library, values, request))
        if slices.source.has_nulls and not request.skips_nan:
            outcome = _propagate_nulls(outcome, request)
        if not shows_mask(slices, out, request.dtype):
            result = storable(
                library, outcome.result, request, request.stored_as, outcome.any_empty
            )
            if out is None and request.stored_as != request.dtype:
                result = library.cast(result, request.stored_as)
            outcome = outcome._replace(result=result)
            if outcome.any_empty and library.warns:
                warn_empty()
        return deliver(library, slices, outcome, request.q.shape, out)

    def describe(self, operands: Operands) -> list[Spec]:
        slices, request = self._validated(NUMPY, operands)
        return [(request.q.shape + slices.kept, request.stored_as)]

    def build_graph(self, operands: Operands, stand_ins: Operands) -> Any:
        from nanstats._dask import order, slices

        request, specs = self._validated(NUMPY, stand_ins)[1], self.describe(stand_ins)
        return order.quantiles(slices.Reduction(self, operands, request, specs))

    def over_batch(self, operands: Operands, batched: set[str]) -> Batch | None:
        whole = over_batch(self, operands, batched) if operands["weights"] is None else None
        return whole and (*whole, np.ndim(operands["q"]))

    def pull_back(
        self, library: Library, operands: Operands, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        slices, request = self._validated(library, operands)
        values = slices.source.values
        if slices.source.has_nulls:
            values, request = slices.source.with_nan(), request._replace(mask=None)
        return pull_back_quantiles(library, values, request, cotangents[0])
