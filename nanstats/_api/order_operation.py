"""The one path of an order statistic: validate, compute, wrap."""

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
        if type(given_q) in (int, float):
            q_dtype = None
        if data.kind in "mM":
            q = q.astype(np.float64)
    if not method.interpolates:
        return q, method, dtypes.selected_dtype(data)
    if dtypes.kind(data) not in "biufcmMO":
        raise TypeError(f"cannot interpolate between values of dtype {data}")
    return q, method, dtypes.interpolated_dtype(data, q_dtype)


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
        stored_as = dtype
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
        return shortcuts.quick_quantile(
            a, q, self.whole, axis, self.method, keepdims, where, nodata, skips_nan
        )

    def run(self, library: Library, operands: Operands, outcome: Outcome | None = None) -> Any:
        (slices, request), out = self._validated(library, operands), operands["out"]
        values = slices.source.values
        outcome = outcome or library.compute(lambda b: b.quantiles(library, values, request))
        if not shows_mask(slices, out):
            result = storable(
                library, outcome.result, request, request.stored_as, outcome.any_empty
            )
            outcome = outcome._replace(result=result)
            if outcome.any_empty and library.warns:
                warn_empty()
        return deliver(library, slices, outcome, request.q.shape, out)

    def describe(self, operands: Operands) -> list[Spec]:
        slices, request = self._validated(NUMPY, operands)
        return [(request.q.shape + slices.kept, request.dtype)]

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
        return pull_back_quantiles(library, slices.source.values, request, cotangents[0])
