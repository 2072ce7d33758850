"""The one path of a sum, a moment or an extreme: validate, compute, wrap."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np

from nanstats._api import validate
from nanstats._api.slices import Slices, deliver, over_batch, shows_mask, slices_of, storable
from nanstats._autodiff.summary import pull_back_summary
from nanstats._dispatch import shortcuts, tables, wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Batch, Operands, Operation, Spec
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.measures import OF_SUMMARY, Measure
from nanstats._rules.messages import complain_of_empty, refuse_no_values
from nanstats._rules.request import Outcome, Summary
from nanstats._rules.space import AnyArray

_MOMENTS = ("mean", "var", "std")
_POSITIONS = ("argmin", "argmax")
_KINDS = {"sum": "biufcmO", "mean": "biufcmMO", "var": "biufcO", "std": "biufcO"}
_in_order = itemgetter("a", "where", "nodata", "initial", "mean", "out")


def _given(x: Any) -> Any:
    return None if x is np._NoValue else x


@dataclass(slots=True)
class Summarise(Operation):
    """Its operands are a, where, nodata, initial, mean and out."""

    statistic: str
    axis: Any
    keepdims: Any
    dtype: Any = None
    ddof: Any = None
    correction: Any = None

    data = ("a",)
    parameters = ("nodata", "initial")
    takes_out = True

    @property
    def is_discrete(self) -> bool:
        return OF_SUMMARY[self.statistic] is Measure.NUMBER

    @property
    def needs_order(self) -> bool:
        return self.statistic != "count"

    def measures(self, operands: Operands) -> tuple[Measure, ...]:
        measure = OF_SUMMARY[self.statistic]
        has_initial = measure is Measure.LEVEL and _given(operands["initial"]) is not None
        return (Measure.UNBOUNDED if has_initial else measure,)

    def _ddof(self) -> float:
        ddof, correction = self.ddof or 0, _given(self.correction)
        if correction is not None and ddof:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = ddof if correction is None else correction
        if not isinstance(ddof, Real) or not np.isfinite(float(ddof)):
            raise TypeError(f"ddof must be a finite real number, not {ddof!r}")
        return float(ddof)

    def _dtype(self, library: Library, given: DType, out: Any) -> DType:
        if dtypes.kind(given) not in _KINDS.get(self.statistic, dtypes.kind(given)):
            raise TypeError(f"values of dtype {given} have no {self.statistic}")
        dtype = dtypes.summary_dtype(self.statistic, given)
        asked = None if self.dtype is None else library.numpy_dtype(self.dtype)
        stored_as = library.dtype_of(out) if hasattr(out, "dtype") else None
        if self.statistic in _MOMENTS and dtypes.kind(given) in "fc":
            for name, one in ("dtype", asked), ("out", stored_as):
                if one is not None and dtypes.kind(one) not in "fc":
                    raise TypeError(f"If a is inexact, then {name} must be inexact")
        if given.kind == "M" and asked is not None and asked.kind != "M":
            raise TypeError(f"a mean of datetimes cannot have the dtype {asked}")
        if asked is not None:
            return dtypes.selected_dtype(asked)
        # A result must not overflow, or lose part of a tick, on its way into a wider `out`.
        if stored_as is not None and dtypes.kind(dtype) == dtypes.kind(stored_as) in "fmM":
            return np.promote_types(dtype, stored_as) if self.statistic in _KINDS else dtype
        return dtype

    def _validated(self, library: Library, operands: Operands) -> tuple[Slices, Summary, DType]:
        """The last is the dtype that the result is stored as."""
        if not self.needs_order and tables.is_table(a := operands["a"]):
            operands = operands | {"a": wrappers.Unwrapped.of(tables.read(a, needs_order=False))}
        slices, out = slices_of(library, operands, self.axis, self.keepdims), operands["out"]
        statistic, source, ddof = self.statistic, slices.source, self._ddof()
        stored_as = dtype = self._dtype(library, slices.dtype, out)
        initial, center = _given(operands["initial"]), _given(operands["mean"])
        if initial is not None:
            initial = validate.scalar(wrappers.magnitude(initial, source.unit), dtype, "initial")
        if center is not None:
            center = library.unwrap(wrappers.magnitude(center, source.unit)).with_nan()
            if (
                np.broadcast_shapes(tuple(center.shape), tuple(source.values.shape))
                != source.values.shape
            ):
                raise ValueError(f"mean has shape {tuple(center.shape)}, which does not fit a")
        if (
            dtypes.kind(slices.dtype) == "c"
            and library.xp is not np
            and statistic[-3:] in ("min", "max")
        ):
            raise TypeError(f"complex arrays of {library.name} have no {statistic}")
        if any(not source.values.shape[axis] for axis in slices.axes):
            refuse_no_values(statistic, initial is not None)
        if out is not None:
            stored_as = validate.out(library, out, slices.kept, dtype, same_kind=False)
        reports_empty = slices.needs_report(library, dtype, stored_as)
        # No `nodata` could mark a position as missing.
        reports_empty |= statistic in _POSITIONS and slices.nodata is not None
        reports_empty &= statistic not in ("count", "sum")
        request = Summary(
            slices.axes, *slices.missing, reports_empty, dtype, statistic, ddof, initial, center
        )
        if source.unit is not None:
            slices = slices._replace(source=wrappers.measured(source, *self.measures(operands)))
        return slices, request, stored_as

    def quickly(self, operands: Operands) -> Any:
        a, where, nodata, initial, mean, out = _in_order(operands)
        if not (nodata is initial is mean is out is self.dtype is self.correction is None):
            return None
        ddof = self.ddof or 0
        return shortcuts.quick_summary(a, self.statistic, self.axis, self.keepdims, where, ddof)

    def run(self, library: Library, operands: Operands, outcome: Outcome | None = None) -> Any:
        (slices, request, stored_as), out = self._validated(library, operands), operands["out"]
        values = slices.source.values
        outcome = outcome or library.compute(lambda b: b.summarise(library, values, request))
        # A count of 0 is a result. Nulls, like NaN, have a sum of 0 and no position.
        if self.statistic == "count" or (
            slices.source.has_nulls and self.statistic in ("sum", *_POSITIONS)
        ):
            slices = slices._replace(source=slices.source._replace(mask=None))
        if not shows_mask(slices, out, request.dtype):
            any_empty = outcome.any_empty and self.statistic not in ("count", "sum")
            of_times = slices.dtype.kind in "mM"
            complain = partial(complain_of_empty, self.statistic, library.warns, of_times)
            if any_empty and self.statistic in _POSITIONS:
                complain()
            outcome = outcome._replace(
                result=storable(library, outcome.result, request, stored_as, any_empty)
            )
            if any_empty:
                complain()
        return deliver(library, slices, outcome, (), out)

    def describe(self, operands: Operands) -> list[Spec]:
        slices, request, _ = self._validated(NUMPY, operands)
        return [(slices.kept, request.dtype)]

    def build_graph(self, operands: Operands, stand_ins: Operands) -> Any:
        from nanstats._dask import slices, summary

        request, specs = self._validated(NUMPY, stand_ins)[1], self.describe(stand_ins)
        return summary.summarise(slices.Reduction(self, operands, request, specs))

    def over_batch(self, operands: Operands, batched: set[str]) -> Batch | None:
        whole = over_batch(self, operands, batched)
        return whole and (*whole, 0)

    def pull_back(
        self, library: Library, operands: Operands, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        slices, request, _ = self._validated(library, operands)
        return pull_back_summary(library, slices.source.values, request, cotangents[0])
