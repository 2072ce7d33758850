"""The one path of a deviation or a clipping: validate, compute, wrap."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from nanstats._api.slices import Slices, deliver, over_batch, slices_of
from nanstats._autodiff.summary import pull_back_deviation
from nanstats._dispatch import shortcuts, wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Batch, Operands, Operation, Spec
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.measures import OF_CLIPPED_STATISTICS, Measure
from nanstats._rules.messages import warn_empty
from nanstats._rules.request import Outcome, RobustRequest
from nanstats._rules.space import AnyArray

_MAD_OF_NORMAL = 0.6744897501960817
_STD_PER_MAD = 1.482602218505602


def _result_dtype(slices: Slices) -> DType:
    if dtypes.kind(slices.dtype) not in "biuf":
        raise TypeError(f"a must be an array of real numbers, not of {slices.dtype}")
    return dtypes.interpolated_dtype(slices.dtype, None)


def _positive(value: Any, name: str) -> float:
    if not isinstance(value, (float, Real)) or not float(value) > 0:
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def _computed(
    library: Library, slices: Slices, request: RobustRequest, known: Outcome | None
) -> Outcome:
    values = slices.source.values
    outcome = known or library.compute(
        lambda backend: backend.robust(library, values, request, library.compute)
    )
    if outcome.any_empty and request.reports_empty and slices.source.masked_like is None:
        warn_empty()
    return outcome


def _delivered(library: Library, slices: Slices, outcome: Outcome, measure: Measure) -> Any:
    if slices.source.unit is not None:
        slices = slices._replace(source=wrappers.measured(slices.source, measure))
    return deliver(library, slices, outcome, (), None)


class _Robust(Operation):
    __slots__: tuple[str, ...] = ()
    data = ("a",)
    parameters = ("nodata",)

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Slices, RobustRequest, *tuple[Any, ...]]:
        raise NotImplementedError

    def build_graph(self, operands: Operands, stand_ins: Operands) -> Any:
        from nanstats._dask import robust, slices

        request, specs = self._validated(NUMPY, stand_ins)[1], self.describe(stand_ins)
        return robust.robust(slices.Reduction(self, operands, request, specs))

    def over_batch(self, operands: Operands, batched: set[str]) -> Batch | None:
        whole = over_batch(self, operands, batched)
        return whole and (*whole, 0)


@dataclass(slots=True)
class Deviation(_Robust):
    """Its operands are a, where and nodata."""

    axis: Any
    keepdims: Any
    scale: Any

    def measures(self, operands: Operands) -> tuple[Measure, ...]:
        return (Measure.SPREAD,)

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Slices, RobustRequest, float]:
        is_normal = isinstance(self.scale, str) and self.scale.lower() == "normal"
        scale = _MAD_OF_NORMAL if is_normal else _positive(self.scale, "scale, unless 'normal',")
        slices = slices_of(library, operands, self.axis, self.keepdims)
        dtype = _result_dtype(slices)
        return (
            slices,
            RobustRequest(slices.axes, *slices.missing, library.warns, dtype, "deviation"),
            scale,
        )

    def quickly(self, operands: Operands) -> Any:
        if type(self.scale) not in (int, float) or self.scale != 1:
            return None
        a, where, nodata = operands["a"], operands["where"], operands["nodata"]
        return shortcuts.quick_robust(a, self.axis, self.keepdims, where, nodata, None)

    def run(self, library: Library, operands: Operands, outcome: Outcome | None = None) -> Any:
        slices, request, scale = self._validated(library, operands)
        outcome = _computed(library, slices, request, outcome)
        result = outcome.result[0, ...]
        if scale != 1:
            with np.errstate(over="ignore"):
                result = library.cast(result / scale, request.dtype)
        return _delivered(
            library, slices, outcome._replace(result=result), *self.measures(operands)
        )

    def describe(self, operands: Operands) -> list[Spec]:
        slices, request, _ = self._validated(NUMPY, operands)
        return [(slices.kept, request.dtype)]

    def pull_back(
        self, library: Library, operands: Operands, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        slices, request, scale = self._validated(library, operands)
        request = request._replace(reports_empty=False)
        return pull_back_deviation(library, slices.source.values, request, cotangents[0] / scale)


@dataclass(slots=True)
class Clipping(_Robust):
    """Its operands are a, where and nodata."""

    gives_data: bool
    axis: Any
    keepdims: Any
    sigma: Any
    sigma_lower: Any
    sigma_upper: Any
    maxiters: Any
    stdfunc: Any
    may_return: bool
    """astropy takes back a clipped value that the last bounds include, if an axis is given."""

    @property
    def differentiable(self) -> tuple[str, ...]:
        return ()

    def measures(self, operands: Operands) -> tuple[Measure, ...]:
        return (Measure.LEVEL,) if self.gives_data else OF_CLIPPED_STATISTICS

    def _options(self) -> tuple[float, float, float, int, bool]:
        """As the last fields of a request."""
        sigma = _positive(self.sigma, "sigma")
        lower = sigma if self.sigma_lower is None else _positive(self.sigma_lower, "sigma_lower")
        upper = sigma if self.sigma_upper is None else _positive(self.sigma_upper, "sigma_upper")
        rounds = 2**62 if self.maxiters is None else self.maxiters
        if not isinstance(rounds, (int, Integral)) or int(rounds) < 1:
            raise ValueError(f"maxiters must be a positive integer or None, not {self.maxiters!r}")
        if self.stdfunc not in ("std", "mad_std"):
            raise ValueError(f"stdfunc must be 'std' or 'mad_std', not {self.stdfunc!r}")
        mad_scale = _STD_PER_MAD if self.stdfunc == "mad_std" else 0
        return lower, upper, mad_scale, min(int(rounds), 2**62), self.may_return

    def _validated(self, library: Library, operands: Operands) -> tuple[Slices, RobustRequest]:
        options = self._options()
        slices = slices_of(library, operands, self.axis, self.keepdims or self.gives_data)
        kind: Literal["range", "statistics"] = "range" if self.gives_data else "statistics"
        (where, mask, nodata), dtype = slices.missing, _result_dtype(slices)
        warns = library.warns and not self.gives_data
        return slices, RobustRequest(slices.axes, where, mask, nodata, warns, dtype, kind, *options)

    def quickly(self, operands: Operands) -> Any:
        a, where, nodata = operands["a"], operands["where"], operands["nodata"]
        if self.gives_data or isinstance(a, np.ma.MaskedArray):  # Rows would share a fill value.
            return None
        rows = shortcuts.quick_robust(a, self.axis, self.keepdims, where, nodata, self._options())
        return None if rows is None else (rows[0], rows[1], rows[2])

    def run(self, library: Library, operands: Operands, outcome: Outcome | None = None) -> Any:
        slices, request = self._validated(library, operands)
        outcome, values = _computed(library, slices, request, outcome), slices.source.values
        rows = [outcome.result[i, ...] for i in range(request.rows)]
        if not self.gives_data:
            return tuple(
                _delivered(library, slices, outcome._replace(result=row), measure)
                for row, measure in zip(rows, self.measures(operands), strict=True)
            )
        least, most = (library.xp.reshape(row, slices.kept) for row in rows)
        result = library.compute(lambda b: b.blank(library, values, request, least, most))
        return library.rewrap(
            slices.source, result, None if request.mask is None else result != result
        )

    def describe(self, operands: Operands) -> list[Spec]:
        slices, request = self._validated(NUMPY, operands)
        if self.gives_data:
            return [(slices.source.values.shape, request.dtype)]
        return [(slices.kept, request.dtype)] * 3
