"""Importing this module gives DataArray and Dataset a `.nanstats` accessor."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from nanstats import (
    group_nanmedian,
    group_nanquantile,
    median,
    move_median,
    move_quantile,
    nanargmax,
    nanargmin,
    nancount,
    nanmad,
    nanmax,
    nanmean,
    nanmedian,
    nanmedian_filter,
    nanmin,
    nanquantile,
    nanstd,
    nansum,
    nanvar,
    quantile,
    sigma_clip,
    sigma_clipped_stats,
)
from nanstats._api.robust import ClippedStats

Labelled = Any
"""A DataArray or a Dataset."""
Dims = Any
"""A name, several names, or None or `...` for all."""

_REALS = "biufV"  # NumPy calls bfloat16 "V".
_NUMBERS = _REALS + "c"
_WITH_TIMES = _REALS + "mM"
_BY_DIMENSION = ("where", "weights", "mean")


def _spread_over(variable: xr.Variable, name: str, x: xr.DataArray) -> Any:
    """The data of an option, with the axes of the variable."""
    if others := set(x.dims) - set(variable.dims):
        raise ValueError(f"{name} has the dimensions {others}, which a variable lacks")
    return x.variable.set_dims(dict(variable.sizes)).transpose(*variable.dims).data


@cache
def _keeps_attrs(option: object) -> bool:
    """What this version of xarray does under its current option."""
    return bool(xr.Variable("x", [0], {"": 0}).max().attrs)


class Accessor:
    """The reductions of nanstats, by the names of dimensions.

    Each method takes `keep_attrs` as xarray's do, and the keywords of its function, such as
    `nodata`. `where`, `weights` and `mean` must be DataArrays. Of a Dataset, variables that the
    statistic does not apply to are dropped.
    """

    def __init__(self, labelled: Labelled) -> None:
        self._labelled = labelled

    def _dims(self, dim: Dims) -> list[Hashable]:
        known = list(self._labelled.dims)
        if dim is None or dim is ...:
            return known
        dims = [dim] if isinstance(dim, str) or not np.iterable(dim) else list(dim)
        if unknown := [one for one in dims if one not in known]:
            raise ValueError(f"the dimensions {unknown} are not among {known}")
        return dims

    def _apply(
        self,
        function: Callable[..., Any],
        dim: Dims,
        kinds: str,
        *,
        keep_attrs: bool | None = None,
        skipna: bool | None = None,
        q: ArrayLike | None = None,
        groups: xr.DataArray | None = None,
        is_reduced: bool = True,
        by_name: bool = False,
        keeps_others: bool = True,
        results: int = 1,
        **options: Any,
    ) -> Any:
        labelled, dims = self._labelled, self._dims(dim)
        if skipna is False or "keepdims" in options:
            raise TypeError("keepdims is not offered, and skipna=False only by median and quantile")
        arrays = {n: options.pop(n) for n in _BY_DIMENSION if options.get(n) is not None}
        for name, x in arrays.items():
            if not isinstance(x, xr.DataArray):
                raise TypeError(f"{name} must be a DataArray, not {type(x).__name__}")
            xr.align(labelled, x, join="exact", copy=False)
        if q is not None:
            options["q"] = q = np.asarray(q, np.float64)
            if q.ndim > 1:
                raise ValueError(f"q must be a number or one-dimensional, not of shape {q.shape}")
        if keep_attrs is None:
            keep_attrs = _keeps_attrs(xr.get_options()["keep_attrs"])

        def of_variable(variable: xr.Variable) -> list[xr.Variable]:
            axes = tuple(variable.get_axis_num([one for one in dims if one in variable.dims]))
            shown = {name: _spread_over(variable, name, x) for name, x in arrays.items()}
            along = {"dims": variable.dims} if by_name else {"axis": axes}
            found = function(variable.data, **along, **shown, **options)
            kept: list[Hashable] = ["quantile"] * np.ndim(options.get("q", 0))
            for one in variable.dims:
                kept += [one] if not (is_reduced and one in dims) else getattr(groups, "dims", ())
            attrs = variable.attrs if keep_attrs else None
            return [xr.Variable(kept, x, attrs) for x in (found if results > 1 else [found])]

        bare = labelled.coords.to_dataset()
        if is_reduced:
            bare = bare.drop_dims(dims, errors="ignore")
        left = set(labelled.dims) - set(dims if is_reduced else ())
        if clash := left & {*["quantile"] * (q is not None), *getattr(groups, "dims", ())}:
            raise ValueError(f"the result needs the name {clash.pop()!r}, which a dimension has")
        if q is not None:
            bare = bare.assign_coords(quantile=q)
        if groups is not None:
            bare = bare.assign_coords(groups.coords)
        if isinstance(labelled, xr.DataArray):
            made = [
                xr.DataArray(x, bare.coords, name=labelled.name)
                for x in of_variable(labelled.variable)
            ]
            return made if results > 1 else made[0]
        variables = {}
        for name, array in labelled.data_vars.items():
            if keeps_others and set(dims).isdisjoint(array.dims):
                variables[name] = [array.variable] * results
            elif array.dtype.kind in kinds:
                variables[name] = of_variable(array.variable)
        attrs = labelled.attrs if keep_attrs else None
        sets = [
            xr.Dataset({name: found[i] for name, found in variables.items()}, bare.coords, attrs)
            for i in range(results)
        ]
        return sets if results > 1 else sets[0]

    def median(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """See `nanstats.nanmedian`; or with `skipna=False`, `nanstats.median`."""
        return self._apply(median if skipna is False else nanmedian, dim, _WITH_TIMES, **options)

    def quantile(
        self, q: ArrayLike, dim: Dims = None, *, skipna: bool | None = None, **options: Any
    ) -> Labelled:
        """See `nanstats.nanquantile`. `q` becomes the coordinate `quantile`."""
        function = quantile if skipna is False else nanquantile
        return self._apply(function, dim, _WITH_TIMES, q=q, **options)

    def count(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nancount`."""
        return self._apply(nancount, dim, _NUMBERS + "mMOSU", keeps_others=False, **options)

    def sum(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nansum`."""
        return self._apply(nansum, dim, _NUMBERS + "m", **options)

    def mean(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmean`."""
        return self._apply(nanmean, dim, _NUMBERS + "m", **options)

    def var(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanvar`."""
        return self._apply(nanvar, dim, _NUMBERS, keeps_others=False, **options)

    def std(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanstd`."""
        return self._apply(nanstd, dim, _NUMBERS, keeps_others=False, **options)

    def min(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmin`."""
        return self._apply(nanmin, dim, _WITH_TIMES, **options)

    def max(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmax`."""
        return self._apply(nanmax, dim, _WITH_TIMES, **options)

    def argmin(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanargmin`."""
        return self._apply(nanargmin, dim, _WITH_TIMES, **options)

    def argmax(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanargmax`."""
        return self._apply(nanargmax, dim, _WITH_TIMES, **options)

    def mad(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmad`."""
        return self._apply(nanmad, dim, _REALS, keeps_others=False, **options)

    def sigma_clipped_stats(self, dim: Dims = None, **options: Any) -> ClippedStats:
        """See `nanstats.sigma_clipped_stats`."""
        function = _over_all(sigma_clipped_stats) if dim is None else sigma_clipped_stats
        return ClippedStats(*self._apply(function, dim, _REALS, results=3, **options))

    def sigma_clip(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.sigma_clip`."""
        function = _over_all(sigma_clip) if dim is None else sigma_clip
        return self._apply(function, dim, _REALS, is_reduced=False, **options)

    def move_median(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_median`."""
        function = _along_one(move_median, window=window)
        return self._apply(function, [dim], _WITH_TIMES, is_reduced=False, **options)

    def move_quantile(self, q: ArrayLike, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_quantile`."""
        function = _along_one(move_quantile, window=window)
        return self._apply(function, [dim], _WITH_TIMES, q=q, is_reduced=False, **options)

    def median_filter(self, size: Mapping[Hashable, int], **options: Any) -> Labelled:
        """See `nanstats.nanmedian_filter`. `size` is by dimension."""

        def function(a: Any, dims: list[Hashable], **options: Any) -> Any:
            return nanmedian_filter(a, [size.get(dim, 1) for dim in dims], **options)

        return self._apply(
            function, list(size), _WITH_TIMES, is_reduced=False, by_name=True, **options
        )

    def _by_groups(self, function: Callable[..., Any], group: Any, **options: Any) -> Labelled:
        group = group if isinstance(group, xr.DataArray) else self._labelled[group]
        if group.ndim != 1 or group.name is None:
            raise ValueError("group must be one-dimensional and have a name")
        xr.align(self._labelled, group, join="exact", copy=False)
        index, labelled = group.variable.to_index(), self._labelled
        labels, values = index.factorize(sort=True)
        values = values.set_names(index.names) if index.nlevels > 1 else values
        if group.name in getattr(labelled, "data_vars", ()):
            labelled = labelled.drop_vars(group.name)
        groups = xr.DataArray(values, {group.name: (group.name, values, group.attrs)}, [group.name])
        function = _along_one(function, labels=labels, num_labels=len(values))
        return Accessor(labelled)._apply(
            function, group.dims, _WITH_TIMES, groups=groups, **options
        )

    def group_median(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanmedian`. `group` is a DataArray, or a name like "time.day"."""
        return self._by_groups(group_nanmedian, group, **options)

    def group_quantile(self, group: Any, q: ArrayLike, **options: Any) -> Labelled:
        """See `nanstats.group_nanquantile`, and `group_median`."""
        return self._by_groups(group_nanquantile, group, q=q, **options)


def _along_one(function: Callable[..., Any], **fixed: Any) -> Callable[..., Any]:
    return lambda a, axis, **options: function(a, axis=axis[0], **fixed, **options)


def _over_all(function: Callable[..., Any]) -> Callable[..., Any]:
    """Clipping treats `axis=None` differently from all axes by number, as astropy does."""
    return lambda a, axis, **options: function(a, **options)


xr.register_dataarray_accessor("nanstats")(Accessor)
xr.register_dataset_accessor("nanstats")(Accessor)
