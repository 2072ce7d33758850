"""One statistic of each variable of a DataArray or a Dataset, with their labels put back."""

from collections.abc import Hashable
from functools import cache
from numbers import Number
from typing import Any

import numpy as np
import xarray as xr

from nanstats._rules.over import Group, Move, Reduce
from nanstats._rules.statistics import Empty, Measure
from nanstats.xarray import _conventions
from nanstats.xarray._methods import Labelled, Method, Options, check_aligned

_BY_DIMENSION = ("where", "weights", "mean", "b", "alpha")
# The numbers in a packed variable would not give these.
_NEED_DECODING = {Measure.COVARIANCE, Measure.PRODUCT, Measure.RATIO}


class Placement:
    """From the names of dimensions to a function's axes, and back. As it stands, for one axis."""

    def __init__(self, dims: list[Hashable], **fixed: Any) -> None:
        self.dims, self.fixed = dims, fixed
        self.new_coords = xr.Coordinates()

    def suits(self, variable: xr.Variable) -> bool:
        """Otherwise a Dataset drops it."""
        return True

    def arranged(self, variable: xr.Variable) -> xr.Variable:
        """As the function needs it. It has at least one of the dimensions."""
        return variable

    def keywords(self, variable: xr.Variable) -> Options:
        return {"axis": variable.get_axis_num(self.dims[0]), **self.fixed}

    def placed(self, variable: xr.Variable, result: Any, leading: list[Hashable]) -> xr.Variable:
        """For a statistic that removes the dimensions."""
        return xr.Variable([*leading, *(d for d in variable.dims if d not in self.dims)], result)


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


def _is_packed(variable: xr.Variable) -> bool:
    return "scale_factor" in variable.attrs or "add_offset" in variable.attrs


def _decoded(variable: xr.Variable, nodata: Any) -> xr.Variable:
    """Needed for a negative scale, under which the least number is the greatest value."""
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
    for keyword in (one for one in _BY_DIMENSION if isinstance(options.get(one), xr.DataArray)):
        given = options[keyword].variable
        given = _decoded(given, None) if keyword == "b" and _is_packed(given) else with_nan(given)
        if others := [dim for dim in given.dims if dim not in variable.dims]:
            raise ValueError(f"{keyword} has the dimensions {others}, which {_called(name)} lacks")
        options[keyword] = given.set_dims(dict(variable.sizes)).transpose(*variable.dims).data
    variable = _as_stored(variable)
    needs_decoding = _is_packed(variable) and not _NEED_DECODING.isdisjoint(method.measures)
    if needs_decoding or np.any(variable.attrs.get("scale_factor", 0) < 0):
        return _decoded(variable, options.pop("nodata", None)), options
    fills = _conventions.fill_values(variable.attrs, variable.dtype)
    if "nodata" in options or not fills:
        return variable, options
    if not method.operation.skips_nan or "b" in options:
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
    is_sum = method.measures == (Measure.SUM,) and method.operation.over in (Reduce, Group)
    is_plain = keywords.get("dtype") is None and variable.dtype.kind in "iu"
    if not (fills and is_sum and is_plain and keywords.get("min_count")):
        return None
    # A sum may well equal the fill value of its terms.
    return np.iinfo(np.int64).min if variable.dtype.kind == "i" else np.iinfo(np.uint64).max


def _is_marked_by_nodata(method: Method, measure: Measure, keywords: Options, dtype: Any) -> bool:
    """For a result that is rounded to integers, and is not on the scale of the values."""
    nodata, operation = keywords.get("nodata"), method.operation
    if measure is Measure.LEVEL or dtype.kind not in "iu" or keywords.get("dtype") is None:
        return False
    is_moving_sum = operation.statistic.empty is Empty.IDENTITY and operation.over is Move
    is_marked = operation.statistic.empty is Empty.MISSING or is_moving_sum
    fits = bool(_conventions.fill_values({"_FillValue": nodata}, dtype))
    return is_marked and fits and keywords.get("fill_value") is None


def _called(name: Hashable) -> str:
    return "the array" if name is None else f"the variable {name!r}"


def _check_options(labelled: Labelled, method: Method, options: Options) -> None:
    method.check_keywords(options)
    for name in (one for one in _BY_DIMENSION if options.get(one) is not None):
        if isinstance(x := options[name], Number) and name == "alpha":
            continue
        if not isinstance(x, xr.DataArray):
            raise TypeError(f"{name} must be a DataArray, not {type(x).__name__}")
        check_aligned(labelled, name, x)


def _result_coords(labelled: Labelled, gone: list[Hashable], q: Any, new: xr.Coordinates) -> Any:
    bare = labelled.coords.to_dataset().drop_dims(gone, errors="ignore")
    if clash := (set(labelled.dims) - set(gone)) & {*["quantile"] * (q is not None), *new.dims}:
        raise ValueError(f"the result needs the name {clash.pop()!r}, which a dimension has")
    if q is not None:
        bare = bare.assign_coords(quantile=q)
    return (bare.assign_coords(new) if new else bare).coords


def _of_variable(
    method: Method, placement: Placement, name: Hashable, given: xr.Variable, options: Options
) -> list[xr.Variable]:
    """With the attributes that still hold."""
    if placement.dims and set(placement.dims).isdisjoint(given.dims):
        # Its slices are single values. The other options are meant for the other variables.
        method = method.reduction if method.operation.over is Group else method
        known = set(method.operation.names) - {*_BY_DIMENSION, "min_count"}
        variable, keywords = _arguments(
            method, name, given, {k: options[k] for k in known & options.keys()}
        )
        keywords["axis"] = ()
    else:
        variable, keywords = _arguments(method, name, placement.arranged(given), options)
        keywords |= placement.keywords(variable)
    if (marker := _marker(method, variable, keywords)) is not None:
        keywords["fill_value"] = marker
    found, results = method.function(variable.data, **keywords), []
    leading: list[Hashable] = ["quantile"] * np.ndim(options.get("q", 0))
    for x, measure in zip(
        found if isinstance(found, tuple) else [found], method.measures, strict=True
    ):
        if method.is_reduced:
            result = placement.placed(variable, x, leading)
        else:
            result = xr.Variable([*leading, *variable.dims], x)
        result.attrs = _conventions.of_result(variable.attrs, measure, result.dtype)
        if marker is not None:
            result.attrs = _conventions.with_fill_value(result.attrs, result.dtype.type(marker))
        elif _is_marked_by_nodata(method, measure, keywords, result.dtype):
            nodata = result.dtype.type(keywords["nodata"])
            result.attrs = _conventions.with_fill_value(result.attrs, nodata)
        results.append(result)
    return results


def apply(
    labelled: Labelled, method: Method, placement: Placement, options: Options, q: Any = None
) -> Any:
    """One result for each of the method's measures, or the only one. `options` are the user's."""
    options, dims = dict(options), placement.dims
    keep_attrs = options.pop("keep_attrs", None)
    if keep_attrs is None:
        keep_attrs = _keeps_attrs(xr.get_options()["keep_attrs"])
    if options.pop("skipna", None) is False and method.operation.skips_nan:
        raise TypeError(f"skipna=False is offered by median and quantile, not by {method.name}")
    _check_options(labelled, method, options)
    coords = _result_coords(labelled, dims if method.is_reduced else [], q, placement.new_coords)
    options |= {} if q is None else {"q": q}

    def of_variable(name: Hashable, given: xr.Variable) -> list[xr.Variable]:
        results = _of_variable(method, placement, name, given, options)
        for result in () if keep_attrs else results:
            # Without its fill value, an empty slice of integers would pass for a number.
            result.attrs = _conventions.only_fill_values(result.attrs)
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
    keeps_others = set(method.measures) <= {Measure.LEVEL, Measure.SUM, Measure.PRODUCT}
    keeps_others |= not method.is_reduced
    for name, array in labelled.data_vars.items():
        if keeps_others and set(dims).isdisjoint(array.dims):
            variables[name] = [array.variable] * len(method.measures)
        elif method.applies_to(array.variable) and placement.suits(array.variable):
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
