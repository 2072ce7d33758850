"""Importing this module gives DataArray and Dataset a `.nanstats` accessor."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

import nanstats
from nanstats._api.robust import ClippedStats
from nanstats.xarray._variables import Labelled, Method, Options, apply, check_aligned, with_nan

Dims = Any
"""A name, several names, or None or `...` for all."""

_REALS = "biufV"  # NumPy calls bfloat16 "V".
_NUMBERS = _REALS + "c"
_FOR_QUANTILES = _REALS + "mMO"
_FOR_MEDIANS = _FOR_QUANTILES + "c"
_KINDS = {"quantile": _FOR_QUANTILES, "sum": _NUMBERS + "m", "var": _NUMBERS, "std": _NUMBERS}


def _kinds_for(function: Callable[..., Any]) -> str:
    """For a statistic of windows or groups, which takes no strings."""
    statistic = function.__name__.partition("_")[2].removeprefix("nan")
    return _KINDS.get(statistic, _FOR_MEDIANS)


def _fractions(q: ArrayLike) -> Any:
    try:
        given = np.asarray(q)  # The precision of a float decides which value it picks.
        fractions = given if given.dtype.kind == "f" else given.astype(np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"q must be real numbers, not {q!r}") from None
    if fractions.ndim > 1:
        raise ValueError(f"q must be a number or one-dimensional, not of shape {fractions.shape}")
    return fractions


class Accessor:
    """The reductions of nanstats, by the names of dimensions.

    Each method takes `keep_attrs` as xarray's do, and the keywords of its function, such as
    `nodata`. `where`, `weights` and `mean` must be DataArrays. Of a Dataset, variables that the
    statistic does not apply to are dropped.
    """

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

    def _reduce(self, method: Method, dim: Dims, options: Options, q: Any = None) -> Any:
        def placed(variable: xr.Variable, axes: tuple[int, ...]) -> Options:
            # Clipping treats `axis=None` differently from all axes by number, as astropy does.
            return {"axis": None if dim is None else axes}

        return apply(self._labelled, method, self._dims(dim), options, placed, q)

    def _summarise(self, name: str, kinds: str | None, dim: Dims, options: Options) -> Labelled:
        method = Method(name, getattr(nanstats, f"nan{name}"), kinds)
        return self._reduce(method, dim, options)

    def median(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """See `nanstats.nanmedian`; or with `skipna=False`, `nanstats.median`."""
        function = nanstats.nanmedian if skipna is not False else nanstats.median
        method = Method("median", function, _FOR_MEDIANS)
        return self._reduce(method, dim, options)

    def quantile(
        self, q: ArrayLike, dim: Dims = None, *, skipna: bool | None = None, **options: Any
    ) -> Labelled:
        """See `nanstats.nanquantile`. `q` becomes the coordinate `quantile`."""
        function = nanstats.nanquantile if skipna is not False else nanstats.quantile
        method = Method("quantile", function, _FOR_QUANTILES)
        return self._reduce(method, dim, options, _fractions(q))

    def count(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nancount`."""
        return self._summarise("count", None, dim, options)

    def sum(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nansum`."""
        return self._summarise("sum", _NUMBERS + "m", dim, options)

    def mean(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmean`."""
        return self._summarise("mean", _NUMBERS + "mMO", dim, options)

    def var(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanvar`."""
        return self._summarise("var", _NUMBERS, dim, options)

    def std(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanstd`."""
        return self._summarise("std", _NUMBERS, dim, options)

    def min(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmin`."""
        return self._summarise("min", None, dim, options)

    def max(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmax`."""
        return self._summarise("max", None, dim, options)

    def argmin(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanargmin`."""
        return self._summarise("argmin", None, dim, options)

    def argmax(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanargmax`."""
        return self._summarise("argmax", None, dim, options)

    def mad(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmad`."""
        method = Method("mad", nanstats.nanmad, _REALS)
        return self._reduce(method, dim, options)

    def sigma_clipped_stats(self, dim: Dims = None, **options: Any) -> ClippedStats:
        """See `nanstats.sigma_clipped_stats`."""
        function = nanstats.sigma_clipped_stats
        method = Method("sigma_clipped_stats", function, _REALS)
        return ClippedStats(*self._reduce(method, dim, options))

    def sigma_clip(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.sigma_clip`."""
        method = Method("sigma_clip", nanstats.sigma_clip, _REALS)
        return self._reduce(method, dim, options)

    def _move(
        self, function: Callable[..., Any], dim: Any, window: int, options: Options, q: Any = None
    ) -> Labelled:
        method = Method(function.__name__, function, _kinds_for(function))

        def placed(variable: xr.Variable, axes: tuple[int, ...]) -> Options:
            return {"axis": axes[0], "window": window}

        if not isinstance(dim, Hashable):
            raise TypeError(f"dim must be the name of one dimension, not {dim!r}")
        return apply(self._labelled, method, self._dims([dim]), options, placed, q)

    def move_count(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_count`."""
        return self._move(nanstats.move_count, dim, window, options)

    def move_sum(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_sum`."""
        return self._move(nanstats.move_sum, dim, window, options)

    def move_mean(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_mean`."""
        return self._move(nanstats.move_mean, dim, window, options)

    def move_var(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_var`."""
        return self._move(nanstats.move_var, dim, window, options)

    def move_std(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_std`."""
        return self._move(nanstats.move_std, dim, window, options)

    def move_min(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_min`."""
        return self._move(nanstats.move_min, dim, window, options)

    def move_max(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_max`."""
        return self._move(nanstats.move_max, dim, window, options)

    def move_argmin(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_argmin`."""
        return self._move(nanstats.move_argmin, dim, window, options)

    def move_argmax(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_argmax`."""
        return self._move(nanstats.move_argmax, dim, window, options)

    def move_median(self, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_median`."""
        return self._move(nanstats.move_median, dim, window, options)

    def move_quantile(self, q: ArrayLike, dim: Hashable, window: int, **options: Any) -> Labelled:
        """See `nanstats.move_quantile`."""
        return self._move(nanstats.move_quantile, dim, window, options, _fractions(q))

    def median_filter(self, size: Mapping[Hashable, int], **options: Any) -> Labelled:
        """See `nanstats.nanmedian_filter`. `size` is by dimension."""
        if not isinstance(size, Mapping):
            raise TypeError(f"size must map names of dimensions to integers, but is {size!r}")
        function = nanstats.nanmedian_filter
        method = Method("median_filter", function, _FOR_MEDIANS)

        def placed(variable: xr.Variable, axes: tuple[int, ...]) -> Options:
            return {"size": [size.get(dim, 1) for dim in variable.dims]}

        return apply(self._labelled, method, self._dims(list(size), "size"), options, placed)

    def _group(self, group: Any) -> xr.DataArray:
        if isinstance(group, xr.DataArray):
            found = group
        elif not isinstance(group, Hashable):
            raise TypeError(f"group must be a name or a DataArray, not {type(group).__name__}")
        else:
            try:
                found = self._labelled[group]
            except (AttributeError, KeyError):
                raise KeyError(f"group is {group!r}, which names no variable") from None
        if found.ndim != 1 or found.name is None:
            raise ValueError("group must be one-dimensional and have a name")
        check_aligned(self._labelled, "group", found)
        return found

    def _by_groups(
        self, function: Callable[..., Any], group: Any, options: Options, q: Any = None
    ) -> Labelled:
        method = Method(function.__name__.replace("nan", ""), function, _kinds_for(function))
        labelled, group = self._labelled, self._group(group)
        index = with_nan(group.variable).to_index()
        labels, values = index.factorize(sort=True)
        values = values.set_names(index.names) if index.nlevels > 1 else values
        if group.name in getattr(labelled, "data_vars", ()):
            labelled = labelled.drop_vars(group.name)
        groups = xr.DataArray(values, {group.name: (group.name, values, group.attrs)}, [group.name])

        def placed(variable: xr.Variable, axes: tuple[int, ...]) -> Options:
            return {"axis": axes[0], "labels": labels, "num_labels": len(values)}

        dims = self._dims(group.dims, "group")
        return apply(labelled, method, dims, options, placed, q, groups)

    def group_median(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanmedian`. `group` is a DataArray, or a name like "time.day"."""
        return self._by_groups(nanstats.group_nanmedian, group, options)

    def group_quantile(self, group: Any, q: ArrayLike, **options: Any) -> Labelled:
        """See `nanstats.group_nanquantile`, and `group_median`."""
        return self._by_groups(nanstats.group_nanquantile, group, options, _fractions(q))

    def group_count(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nancount`, and `group_median`."""
        return self._by_groups(nanstats.group_nancount, group, options)

    def group_sum(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nansum`, and `group_median`."""
        return self._by_groups(nanstats.group_nansum, group, options)

    def group_mean(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanmean`, and `group_median`."""
        return self._by_groups(nanstats.group_nanmean, group, options)

    def group_var(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanvar`, and `group_median`."""
        return self._by_groups(nanstats.group_nanvar, group, options)

    def group_std(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanstd`, and `group_median`."""
        return self._by_groups(nanstats.group_nanstd, group, options)

    def group_min(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanmin`, and `group_median`."""
        return self._by_groups(nanstats.group_nanmin, group, options)

    def group_max(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanmax`, and `group_median`."""
        return self._by_groups(nanstats.group_nanmax, group, options)

    def group_argmin(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanargmin`, and `group_median`."""
        return self._by_groups(nanstats.group_nanargmin, group, options)

    def group_argmax(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanargmax`, and `group_median`."""
        return self._by_groups(nanstats.group_nanargmax, group, options)

    def group_first(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanfirst`, and `group_median`."""
        return self._by_groups(nanstats.group_nanfirst, group, options)

    def group_last(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanlast`, and `group_median`."""
        return self._by_groups(nanstats.group_nanlast, group, options)


xr.register_dataarray_accessor("nanstats")(Accessor)
xr.register_dataset_accessor("nanstats")(Accessor)
