"""One statistic of each variable of a DataArray or a Dataset, with their labels put back."""

import datetime
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nanstats._dispatch.operation import OPERATIONS
from nanstats._rules.over import Windows
from nanstats._rules.statistics import Measure
from nanstats.xarray import _conventions

Labelled = Any
"""A DataArray or a Dataset."""
Options = dict[str, Any]

_BY_DIMENSION = ("where", "weights", "mean")
# The accessor's methods have their own arguments for these.
_REPLACED = {"a", "axis", "keepdims", "labels", "num_labels", "size", "q", "window"}


@dataclass(frozen=True)
class Method:
    name: str
    """Of the accessor's method."""
    function: Callable[..., Any]
    kinds: str | None
    """Those of the dtypes that it applies to, with "O" for objects that are numbers or times.
    None stands for all."""

    @property
    def operation(self) -> Any:
        return OPERATIONS[self.function.__name__]

    @property
    def measures(self) -> tuple[Measure, ...]:
        measures: tuple[Measure, ...] = self.operation.statistic.measures
        return measures

    @property
    def is_reduced(self) -> bool:
        return not (
            issubclass(self.operation.over, Windows) or self.operation.statistic.keeps_shape
        )

    @property
    def reduction(self) -> Callable[..., Any]:
        """The same statistic as a grouped one's."""
        function: Callable[..., Any] = OPERATIONS[f"nan{self.operation.statistic.name}"].function
        return function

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


@cache
def _keeps_attrs(option: object) -> bool:
    """What this version of xarray does under its current option."""
    return bool(xr.Variable("x", [0], {"": 0}).max().attrs)


def _as_stored(variable: xr.Variable) -> xr.Variable:
    dtype = _conventions.stored_dtype(variable.attrs, variable.dtype)
    if dtype is variable.dtype:
        return variable
    attrs = _conventions.in_stored_dtype(variable.attrs, variable.dtype)
    return xr.Variable(variable.dims, variable.astype(dtype).data, attrs)


def with_nan(variable: xr.Variable) -> xr.Variable:
    """With NaN in place of the fill values that its attributes name."""
    variable = _as_stored(variable)
    for fill in _conventions.fill_values(variable.attrs, variable.dtype):
        variable = variable.copy(data=variable.where(variable != fill).data)
    return variable


def _decoded(variable: xr.Variable, nodata: Any) -> xr.Variable:
    """For a negative scale, under which the least number is the greatest value."""
    if nodata is not None:
        variable = variable.copy(deep=False)
        variable.attrs = _conventions.with_fill_value(variable.attrs, nodata)
    decoded = xr.decode_cf(xr.Dataset({"": variable}), decode_times=False, decode_timedelta=False)
    return decoded.variables[""]


def _arguments(
    method: Method, name: Hashable, variable: xr.Variable, options: Options
) -> tuple[xr.Variable, Options]:
    """The values and the keywords of the function, with its arrays in the variable's axes."""
    options = dict(options)
    for keyword in (one for one in _BY_DIMENSION if options.get(one) is not None):
        given = with_nan(options[keyword].variable)
        if others := [dim for dim in given.dims if dim not in variable.dims]:
            raise ValueError(f"{keyword} has the dimensions {others}, which {_called(name)} lacks")
        options[keyword] = given.set_dims(dict(variable.sizes)).transpose(*variable.dims).data
    variable = _as_stored(variable)
    if "scale_factor" in variable.attrs and np.any(variable.attrs["scale_factor"] < 0):
        return _decoded(variable, options.pop("nodata", None)), options
    fills = _conventions.fill_values(variable.attrs, variable.dtype)
    if "nodata" in options or not fills:
        return variable, options
    if not method.operation.skips_nan:
        return with_nan(variable), options
    options["nodata"] = fills[0]
    for fill in fills[1:]:
        is_there = variable.data != fill
        options["where"] = is_there if options.get("where") is None else is_there & options["where"]
    return variable, options


def _marker(method: Method, variable: xr.Variable, keywords: Options) -> Any:
    """What stands for too few values of packed data, if the result's attributes must name it."""
    fills = _conventions.fill_values(variable.attrs, variable.dtype)
    if (given := keywords.get("fill_value")) is not None:
        return given if isinstance(given, Number) and given in fills else None
    is_sum = method.measures == (Measure.SUM,) and not issubclass(method.operation.over, Windows)
    is_plain = keywords.get("dtype") is None and variable.dtype.kind in "iu"
    if not (fills and is_sum and is_plain and keywords.get("min_count")):
        return None
    # A sum may well equal the fill value of its terms.
    return np.iinfo(np.int64).min if variable.dtype.kind == "i" else np.iinfo(np.uint64).max


def _called(name: Hashable) -> str:
    return "the array" if name is None else f"the variable {name!r}"


def _check_options(labelled: Labelled, method: Method, options: Options) -> None:
    method.check_keywords(options)
    for name in (one for one in _BY_DIMENSION if options.get(one) is not None):
        if not isinstance(x := options[name], xr.DataArray):
            raise TypeError(f"{name} must be a DataArray, not {type(x).__name__}")
        check_aligned(labelled, name, x)


def check_aligned(labelled: Labelled, name: str, x: xr.DataArray) -> None:
    try:
        xr.align(labelled, x, join="exact", copy=False)
    except ValueError as error:
        raise ValueError(f"{name} is not aligned with the data: {error}") from None


def _result_coords(labelled: Labelled, gone: list[Hashable], q: Any, groups: Any) -> Any:
    bare = labelled.coords.to_dataset().drop_dims(gone, errors="ignore")
    new = {*["quantile"] * (q is not None), *getattr(groups, "dims", ())}
    if clash := (set(labelled.dims) - set(gone)) & new:
        raise ValueError(f"the result needs the name {clash.pop()!r}, which a dimension has")
    if q is not None:
        bare = bare.assign_coords(quantile=q)
    return (bare if groups is None else bare.assign_coords(groups.coords)).coords


def apply(
    labelled: Labelled,
    method: Method,
    dims: list[Hashable],
    options: Options,
    placed: Callable[[xr.Variable, tuple[int, ...]], Options],
    q: Any = None,
    groups: xr.DataArray | None = None,
) -> Any:
    """One result for each of the method's measures, or the only one.

    `options` are the user's keywords. `placed` gives the others, from a variable and its axes.
    """
    options = dict(options)
    keep_attrs = options.pop("keep_attrs", None)
    if keep_attrs is None:
        keep_attrs = _keeps_attrs(xr.get_options()["keep_attrs"])
    if options.pop("skipna", None) is False and method.operation.skips_nan:
        raise TypeError(f"skipna=False is offered by median and quantile, not by {method.name}")
    _check_options(labelled, method, options)
    gone = dims if method.is_reduced else []
    coords = _result_coords(labelled, gone, q, groups)

    def of_variable(name: Hashable, given: xr.Variable) -> list[xr.Variable]:
        own, function, axes = options, method.function, [d for d in dims if d in given.dims]
        if dims and not axes:  # These are meant for the other variables.
            own = {k: x for k, x in options.items() if k not in (*_BY_DIMENSION, "min_count")}
        variable, keywords = _arguments(method, name, given, own)
        marker = _marker(method, variable, keywords)
        keywords |= {} if marker is None else {"fill_value": marker}
        if groups is not None and not axes:
            function, keywords["axis"] = method.reduction, ()
        else:
            keywords |= placed(variable, variable.get_axis_num(axes))
        found = function(variable.data, **keywords, **({} if q is None else {"q": q}))
        kept: list[Hashable] = [] if q is None else ["quantile"] * q.ndim
        for dim in variable.dims:
            kept += getattr(groups, "dims", ()) if dim in gone else [dim]
        results = [xr.Variable(kept, x) for x in (found if isinstance(found, tuple) else [found])]
        for result, measure in zip(results, method.measures, strict=True):
            attrs = _conventions.of_result(variable.attrs, measure, result.dtype)
            if marker is not None:
                attrs = _conventions.with_fill_value(attrs, result.dtype.type(marker))
            # Without its fill value, an empty slice of integers would pass for a number.
            result.attrs = attrs if keep_attrs else _conventions.only_fill_values(attrs)
        return results

    if isinstance(labelled, xr.DataArray):
        name, variable = labelled.name, labelled.variable
        if variable.dtype.kind != "O" and not method.applies_to(variable):
            raise TypeError(
                f"{method.name}() does not apply to {_called(name)}, of dtype {variable.dtype}"
            )
        made = [xr.DataArray(x, coords, name=name) for x in of_variable(name, variable)]
        return made if len(made) > 1 else made[0]

    variables = {}
    # A variable without the dimensions has slices of one value, which is their own level and sum.
    # As in xarray, windows leave it alone too.
    keeps_others = set(method.measures) <= {Measure.LEVEL, Measure.SUM} or not method.is_reduced
    for name, array in labelled.data_vars.items():
        if keeps_others and set(dims).isdisjoint(array.dims):
            variables[name] = [array.variable]
        elif method.applies_to(array.variable):
            try:
                variables[name] = of_variable(name, array.variable)
            except (TypeError, ValueError) as error:
                error.add_note(f"It is about {_called(name)}.")
                raise
    attrs = labelled.attrs if keep_attrs else None
    sets = [
        xr.Dataset({name: found[i] for name, found in variables.items()}, coords, attrs)
        for i in range(len(method.measures))
    ]
    return sets if len(sets) > 1 else sets[0]
