"""What the accessor's methods share: their function, their keywords, and the dtypes they take."""

import datetime
import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from numbers import Number
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from nanstats._api.statistical import Statistical
from nanstats._dispatch.operation import OPERATIONS
from nanstats._rules.over import Decay, Group, Pairs, Rank, Reduce
from nanstats._rules.statistics import ANY, QUANTILE, REALS, Measure

Labelled = Any
"""A DataArray or a Dataset."""
Dims = Any
"""A name, several names, or None or `...` for all."""
Options = dict[str, Any]
Function = Callable[..., Any]
_Method = TypeVar("_Method", bound=Function)

# The accessor's methods have their own arguments for these.
_REPLACED = {"a", "axis", "keepdims", "labels", "num_labels", "size", "q", "window"}


def takes_keywords_of(function: Function) -> Callable[[_Method], _Method]:
    """A decorator. In help and in the docs, the function's keywords replace `**options`."""

    def decorate(method: _Method) -> _Method:
        signature, keyword_only = inspect.signature(method), inspect.Parameter.KEYWORD_ONLY
        own = [x for x in signature.parameters.values() if x.kind is not x.VAR_KEYWORD]
        left_out = {*_REPLACED, *signature.parameters, "out", "overwrite_input"}
        theirs = inspect.signature(function).parameters.values()
        shown = [x.replace(kind=keyword_only) for x in theirs if x.name not in left_out]
        shown.append(inspect.Parameter("keep_attrs", keyword_only, default=None))
        method.__signature__ = signature.replace(parameters=own + shown)  # type: ignore[attr-defined]
        return method

    return decorate


@dataclass(frozen=True)
class Method:
    name: str
    """Of the accessor's method."""
    function: Function

    @property
    def operation(self) -> Any:
        return OPERATIONS[self.function.__name__]

    @property
    def measures(self) -> tuple[Measure, ...]:
        measures: tuple[Measure, ...] = self.operation.statistic.measures
        return measures

    @property
    def is_reduced(self) -> bool:
        operation = self.operation
        return operation.over in (Reduce, Group, Pairs) and not operation.statistic.keeps_shape

    @property
    def reduction(self) -> "Method":
        """The same statistic as a grouped one's."""
        statistical = (x for x in OPERATIONS.values() if isinstance(x, Statistical))
        found = (
            x for x in statistical if (x.statistic, x.over) == (self.operation.statistic, Reduce)
        )
        return Method(self.name, next(found).function)

    @property
    def kinds(self) -> str | None:
        """Those of the dtypes that it applies to, with "O" for objects that are numbers or times.
        None stands for all."""
        statistic, over = self.operation.statistic, self.operation.over
        kinds = set(REALS if over is Decay else statistic.kinds)
        if over not in (Reduce, Rank) or statistic is QUANTILE:
            kinds -= set("SUT")
        elif statistic.kinds == ANY:
            return None
        if "q" in self.operation.names:
            kinds -= {"c"}
        if not set(self.measures) <= {Measure.LEVEL, Measure.NUMBER}:
            kinds -= {"O"}
        return "".join(kinds) + "V"  # NumPy calls bfloat16 "V".

    def applies_to(self, variable: xr.Variable) -> bool:
        if isinstance(variable.dtype, pd.CategoricalDtype):
            categories = variable.dtype.categories
            is_ranked = categories.is_monotonic_increasing or not variable.dtype.ordered
            return not self.operation.needs_order or (categories.dtype.kind in "iuf" and is_ranked)
        if self.kinds is None or variable.dtype.kind != "O":
            return self.kinds is None or variable.dtype.kind in self.kinds
        return "O" in self.kinds and (not variable.size or _is_number_or_time(variable))

    def check_keywords(self, options: Options) -> None:
        known = set(self.operation.names) - _REPLACED
        if unknown := [name for name in options if name not in known]:
            offered = ", ".join(sorted({*known, "keep_attrs"}))
            raise TypeError(f"{self.name}() has no keyword {unknown[0]!r}; it takes {offered}")


def _is_number_or_time(objects: xr.Variable) -> bool:
    """As in xarray, the first object decides, even if that means computing a chunk."""
    first = objects[(0,) * objects.ndim].values.item()
    is_cftime = hasattr(first, "calendar")
    return is_cftime or isinstance(first, (Number, datetime.date, datetime.timedelta))


def fractions_of(q: ArrayLike) -> Any:
    try:
        given = np.asarray(q)  # The precision of a float decides which value it picks.
        fractions = given if given.dtype.kind == "f" else given.astype(np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"q must be real numbers, not {q!r}") from None
    if fractions.ndim > 1:
        raise ValueError(f"q must be a number or one-dimensional, not of shape {fractions.shape}")
    return fractions


class Base:
    def __init__(self, labelled: Labelled) -> None:
        self._labelled = labelled

    def _dims(self, dim: Dims, argument: str = "dim") -> list[Hashable]:
        known = list(self._labelled.dims)
        if dim is None or dim is ...:
            return known
        dims = [dim] if isinstance(dim, str) or not np.iterable(dim) else list(dim)
        if unknown := [one for one in dims if one not in known]:
            raise ValueError(f"{argument} names {unknown}, which are not among {known}")
        if len(set(dims)) < len(dims):
            raise ValueError(f"{argument} names a dimension twice: {dims}")
        return dims

    def _one_dim(self, dim: Any, argument: str = "dim") -> list[Hashable]:
        if not isinstance(dim, Hashable):
            raise TypeError(f"{argument} must be the name of one dimension, not {dim!r}")
        return self._dims([dim], argument)

    def _variable(self, given: Any, argument: str) -> xr.DataArray:
        """From a name like "time.month", or as it is."""
        if isinstance(given, xr.DataArray):
            check_aligned(self._labelled, argument, given)
            return given
        if not isinstance(given, Hashable):
            raise TypeError(f"{argument} must be a name or a DataArray, not {type(given).__name__}")
        try:
            found: xr.DataArray = self._labelled[given]
        except (AttributeError, KeyError):
            raise KeyError(f"{argument} is {given!r}, which names no variable") from None
        return found


def check_aligned(labelled: Labelled, name: str, x: xr.DataArray) -> None:
    try:
        xr.align(labelled, x, join="exact", copy=False)
    except ValueError as error:
        raise ValueError(f"{name} is not aligned with the data: {error}") from None
