"""The one path of a quantile of windows or groups: validate, compute, wrap."""

import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nanstats._api import validate
from nanstats._api.order_operation import statistic_of
from nanstats._api.slices import slices_of
from nanstats._dispatch import shortcuts, wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Operands, Operation, Spec
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.request import Groups, Request, Windows
from nanstats._rules.space import AnyArray

_MODES = {name: name for name in ("reflect", "constant", "nearest", "mirror", "wrap")}
_MODES |= {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}


def _whole_number(value: Any, name: str, least: int, most: float = np.inf) -> int:
    if hasattr(value, "__index__") and not np.ndim(value) and least <= value <= most:
        return operator.index(value)
    bounds = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
    raise ValueError(f"{name} must be an integer {bounds}, not {value!r}")


class _Local(Operation):
    """Its operands are a, where and nodata; and q, unless it is a median."""

    __slots__ = ()
    data = ("a",)

    @property
    def differentiable(self) -> tuple[str, ...]:
        return ()

    def _request(
        self, library: Library, operands: Operands, axis: Any, method: str | None
    ) -> tuple[Unwrapped, Request]:
        slices = slices_of(library, operands, axis, False)
        if dtypes.kind(slices.dtype) not in "biufmM":
            raise TypeError(f"a must be an array of real numbers or times, not of {slices.dtype}")
        whole = None if method is None else 1
        q, rule, dtype = statistic_of(whole, method or "", operands.get("q"), slices.dtype)
        dtype = dtype if dtypes.has_nan(dtype) else np.dtype(np.float64)
        statistic = q, rule, method is None, dtype, dtype, True
        return slices.source, Request(slices.axes, *statistic, *slices.missing, None, False)

    def _wrapped(self, library: Library, source: Unwrapped, result: AnyArray) -> Any:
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
        return self._wrapped(library, source, library.compute(lambda b: b.windows(*call)))

    def describe(self, operands: Operands) -> list[Spec]:
        source, request, _ = self._validated(NUMPY, operands)
        return [(request.q.shape + source.values.shape, request.dtype)]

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
    is_part: bool = False
    """Whether the array is a block of a longer one, which the window was checked against."""

    parameters = ("q", "nodata")

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Unwrapped, Request, Windows]:
        source, request = self._request(library, operands, _one_axis(self.axis), self.method)
        length = np.inf if self.is_part else source.values.shape[request.axes[0]]
        window = _whole_number(self.window, "window", 1, length)
        least = window if self.min_count is None else self.min_count
        least = _whole_number(least, "min_count", 1, window)
        return (
            source,
            request,
            Windows((window,), (window // 2 if self.center else window - 1,), least),
        )

    def quickly(self, operands: Operands) -> Any:
        if self.method is operands["nodata"] is None and operands["where"] is True:
            options = self.window, self.min_count, self.axis, self.center
            return shortcuts.quick_moving_median(operands["a"], *options)
        return None

    def _for_blocks(self) -> Operation:
        return replace(self, is_part=True)


@dataclass(slots=True)
class Filter(_Windowed):
    """cval is an operand too."""

    size: Any
    mode: Any

    parameters = ("nodata", "cval")

    def _validated(
        self, library: Library, operands: Operands
    ) -> tuple[Unwrapped, Request, Windows]:
        source, request = self._request(library, operands, None, None)
        ndim = source.values.ndim
        given = list(self.size) if np.ndim(self.size) else [self.size] * ndim
        if len(given) != ndim or not ndim:
            raise ValueError(f"size must be one integer, or one for each of a's {ndim} axes")
        sizes = [_whole_number(size, "size", 1) for size in given]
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

    def _validated(self, library: Library, operands: Operands) -> tuple[Unwrapped, Request, Groups]:
        source, request = self._request(library, operands, _one_axis(self.axis), self.method)
        labels, count = validate.labels(operands["labels"], source.values.shape[request.axes[0]])
        if self.num_labels is not None:
            count = _whole_number(self.num_labels, "num_labels, to cover the labels,", count)
        return source, request, Groups(labels, count)

    def run(self, library: Library, operands: Operands) -> Any:
        source, request, grouping = self._validated(library, operands)
        call = library, source.values, request, grouping, library.compute
        return self._wrapped(library, source, library.compute(lambda b: b.groups(*call)))

    def describe(self, operands: Operands) -> list[Spec]:
        if self.num_labels is None and getattr(operands["labels"], "strides", None) == (0,):
            raise ValueError("num_labels must be given if the labels are traced")
        source, request, grouping = self._validated(NUMPY, operands)
        shape = [
            grouping.count if i in request.axes else n for i, n in enumerate(source.values.shape)
        ]
        return [((*request.q.shape, *shape), request.dtype)]

    def build_graph(self, operands: Operands, stand_ins: Operands) -> Any:
        from nanstats._dask import local, slices

        _, request, grouping = self._validated(NUMPY, stand_ins)
        specs = replace(self, num_labels=grouping.count).describe(stand_ins)
        return local.groups(slices.Reduction(self, operands, request, specs), grouping.count)
