"""The one path of a quantile of windows or groups: validate, compute, wrap."""

import math
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nanstats._api import labels, validate
from nanstats._api.order_operation import statistic_of
from nanstats._api.slices import slices_of
from nanstats._dispatch import shortcuts, wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Operands, Operation, Spec
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.limits import MAX_BOX
from nanstats._rules.measures import Measure
from nanstats._rules.request import Groups, Request, Windows
from nanstats._rules.space import AnyArray

_MODES = {name: name for name in ("reflect", "constant", "nearest", "mirror", "wrap")}
_MODES |= {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}


class _Local(Operation):
    """Its operands are a, where and nodata; and q, unless it is a median."""

    __slots__ = ()
    data = ("a",)
    needs_shape = True

    @property
    def differentiable(self) -> tuple[str, ...]:
        return ()

    def _request(
        self, library: Library, operands: Operands, axis: Any, method: str | None
    ) -> tuple[Unwrapped, Request]:
        slices = slices_of(library, operands, axis, False)
        if dtypes.kind(slices.dtype) not in "biufcmMO":
            raise TypeError(f"a must be an array of numbers or times, not of {slices.dtype}")
        whole = None if method is None else 1
        q, rule, dtype = statistic_of(whole, method or "", operands.get("q"), slices.dtype)
        dtype = dtype if dtypes.has_nan(dtype) else np.dtype(np.float64)
        statistic = q, rule, method is None, dtype, dtype, True
        return slices.source, Request(slices.axes, *statistic, *slices.missing, None, False)

    def _dtype(
        self, library: Library, operands: Operands, source: Unwrapped, request: Request
    ) -> DType:
        return dtypes.shown_dtype(request.dtype, library.dtype_of(source.values), operands.get("q"))

    def _wrapped(self, library: Library, source: Unwrapped, result: AnyArray, dtype: DType) -> Any:
        result = library.cast(result, dtype)
        return library.rewrap(source, result, None if source.mask is None else result != result)


def _one_axis(axis: Any) -> int:
    try:
        return operator.index(axis)
    except TypeError:
        raise TypeError(f"axis must be an integer, not {axis!r}") from None


class _Windowed(_Local):
    __slots__ = ()

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Unwrapped, Request, Windows]:
        raise NotImplementedError

    def _for_blocks(self) -> Operation:
        return self

    def run(self, library: Library, operands: Operands) -> Any:
        source, request, placing = self._validated(library, operands)
        call = library, source.values, request, placing, library.compute
        result = library.compute(lambda backend: backend.windows(*call))
        return self._wrapped(
            library, source, result, self._dtype(library, operands, source, request)
        )

    def describe(self, operands: Operands) -> list[Spec]:
        source, request, _ = self._validated(NUMPY, operands)
        return [
            (request.q.shape + source.values.shape, self._dtype(NUMPY, operands, source, request))
        ]

    def build_graph(self, operands: Operands, stand_ins: Operands) -> Any:
        from nanstats._dask import local, slices

        (_, request, placing), specs = self._validated(NUMPY, stand_ins), self.describe(stand_ins)
        return local.windows(
            slices.Reduction(self._for_blocks(), operands, request, specs), placing
        )


@dataclass(slots=True)
class Moving(_Windowed):
    method: str | None
    """None for the median."""
    window: Any
    min_count: Any
    axis: Any
    center: Any

    parameters = ("q", "nodata")

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Unwrapped, Request, Windows]:
        source, request = self._request(library, operands, _one_axis(self.axis), self.method)
        window = validate.integer(self.window, "window", 1)
        least = window if self.min_count is None else self.min_count
        least = validate.integer(least, "min_count", 0, window)
        before = window // 2 if self.center else window - 1
        # What lies beyond the series from every position is left out, however long the window.
        reach = max(source.values.shape[request.axes[0]] - 1, 0)
        before, after = min(before, reach), min(window - 1 - before, reach)
        size = before + 1 + after
        return source, request, Windows((size,), (before,), min(max(least, 1), size + 1))

    def quickly(self, operands: Operands) -> Any:
        if self.method is operands["nodata"] is None and operands["where"] is True:
            options = self.window, self.min_count, self.axis, self.center
            return shortcuts.quick_moving_median(operands["a"], *options)
        return None


@dataclass(slots=True)
class Filter(_Windowed):
    """cval is an operand too."""

    size: Any
    mode: Any
    is_part: bool = False
    """Whether the array is a block of a larger one, which the box was checked against."""

    parameters = ("nodata", "cval")

    def _for_blocks(self) -> Operation:
        return replace(self, is_part=True)

    def measures(self, operands: Operands) -> tuple[Measure, ...]:
        return (Measure.UNBOUNDED if self.mode == "constant" else Measure.LEVEL,)

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Unwrapped, Request, Windows]:
        source, request = self._request(library, operands, None, None)
        ndim = source.values.ndim
        given = list(self.size) if np.ndim(self.size) else [self.size] * ndim
        if len(given) != ndim or not ndim:
            raise ValueError(f"size must be one integer, or one for each of a's {ndim} axes")
        sizes = [validate.integer(size, "size", 1) for size in given]
        if math.prod(sizes) > max(MAX_BOX, math.prod(source.values.shape)) and not self.is_part:
            raise ValueError(
                f"size gives a box of {math.prod(sizes):,} entries, which is larger than both "
                f"the array and the limit of {MAX_BOX:,}"
            )
        if not isinstance(self.mode, str) or self.mode not in _MODES:
            raise ValueError(
                f"mode must be one of {', '.join(map(repr, _MODES))}, not {self.mode!r}"
            )
        mode, cval, constant = (
            _MODES[self.mode],
            wrappers.magnitude(operands["cval"], source.unit),
            None,
        )
        if mode == "constant" and np.all(cval == cval):
            constant = validate.scalar(cval, library.dtype_of(source.values), "cval")
            source = wrappers.measured(source, *self.measures(operands))
        axes = tuple(axis for axis in range(ndim) if sizes[axis] > 1) or (0,)
        used = tuple(sizes[axis] for axis in axes)
        placing = Windows(used, tuple(size // 2 for size in used), 1, mode, constant)
        return source, request._replace(axes=axes), placing


@dataclass(slots=True)
class Grouped(_Local):
    """labels are an operand too."""

    method: str | None
    axis: Any
    num_labels: Any

    parameters = ("q", "nodata", "labels")
    along_axis = ("labels",)

    def _validated(self, library: Library, operands: Operands) -> tuple[Unwrapped, Request, Groups]:
        source, request = self._request(library, operands, _one_axis(self.axis), self.method)
        length = source.values.shape[request.axes[0]]
        return source, request, labels.groups(operands["labels"], length, self.num_labels)

    def run(self, library: Library, operands: Operands) -> Any:
        source, request, grouping = self._validated(library, operands)
        call = library, source.values, request, grouping, library.compute
        result = library.compute(lambda backend: backend.groups(*call))
        return self._wrapped(
            library, source, result, self._dtype(library, operands, source, request)
        )

    def describe(self, operands: Operands) -> list[Spec]:
        if self.num_labels is None and getattr(operands["labels"], "strides", None) == (0,):
            raise ValueError("num_labels must be given if the labels are traced")
        source, request, grouping = self._validated(NUMPY, operands)
        shape = [
            grouping.count if i in request.axes else n for i, n in enumerate(source.values.shape)
        ]
        return [((*request.q.shape, *shape), self._dtype(NUMPY, operands, source, request))]

    def build_graph(self, operands: Operands, stand_ins: Operands) -> Any:
        from nanstats._dask import local, slices

        _, request, grouping = self._validated(NUMPY, stand_ins)
        counted, plain = (
            replace(self, num_labels=grouping.count),
            {"labels": grouping.labels.copy()},
        )
        specs = counted.describe(stand_ins | plain)
        reduction = slices.Reduction(counted, operands | plain, request, specs)
        return local.groups(reduction, grouping.count)
