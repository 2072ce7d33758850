"""The methods that reduce dimensions."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

import nanstats
from nanstats._api.robust import ClippedStats
from nanstats.xarray._methods import (
    Base,
    Dims,
    Labelled,
    Method,
    Options,
    fractions_of,
    takes_keywords_of,
)
from nanstats.xarray._variables import Placement, apply


class _Slices(Placement):
    def keywords(self, variable: xr.Variable) -> Options:
        axes = variable.get_axis_num([dim for dim in self.dims if dim in variable.dims])
        return {"axis": axes} | self.fixed


class _Pairs(Placement):
    def __init__(self, dims: list[Hashable], between: xr.DataArray, second: Hashable) -> None:
        super().__init__(dims)
        self.between, self.second = between.name, second
        self.new_coords = xr.Coordinates({second: (second, between.data, between.attrs)})

    def suits(self, variable: xr.Variable) -> bool:
        return {*self.dims, self.between} <= {*variable.dims}

    def arranged(self, variable: xr.Variable) -> xr.Variable:
        return variable.transpose(..., self.between, *self.dims)

    def placed(self, variable: xr.Variable, result: Any, leading: list[Hashable]) -> xr.Variable:
        return xr.Variable([*variable.dims[:-1], self.second], result)


def _labels_at(positions: Any, labels: Any) -> Any:
    """The last label stands for none."""
    return labels[positions]


class Reductions(Base):
    def _reduce(self, method: Method, dim: Dims, options: Options, q: Any = None) -> Any:
        # Clipping treats `axis=None` differently from all axes by number, as astropy does.
        fixed: Options = {"axis": None} if dim is None else {}
        return apply(self._labelled, method, _Slices(self._dims(dim), **fixed), options, q)

    @takes_keywords_of(nanstats.nanmedian)
    def median(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """See `nanstats.nanmedian`; or with `skipna=False`, `nanstats.median`."""
        function: Any = nanstats.nanmedian if skipna is not False else nanstats.median
        return self._reduce(Method("median", function), dim, options)

    @takes_keywords_of(nanstats.nanquantile)
    def quantile(
        self, q: ArrayLike, dim: Dims = None, *, skipna: bool | None = None, **options: Any
    ) -> Labelled:
        """See `nanstats.nanquantile`. `q` becomes the coordinate `quantile`."""
        function: Any = nanstats.nanquantile if skipna is not False else nanstats.quantile
        return self._reduce(Method("quantile", function), dim, options, fractions_of(q))

    @takes_keywords_of(nanstats.nancount)
    def count(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nancount`."""
        return self._reduce(Method("count", nanstats.nancount), dim, options)

    @takes_keywords_of(nanstats.nansum)
    def sum(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nansum`."""
        return self._reduce(Method("sum", nanstats.nansum), dim, options)

    @takes_keywords_of(nanstats.nanprod)
    def prod(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanprod`."""
        return self._reduce(Method("prod", nanstats.nanprod), dim, options)

    @takes_keywords_of(nanstats.nanmean)
    def mean(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmean`."""
        return self._reduce(Method("mean", nanstats.nanmean), dim, options)

    @takes_keywords_of(nanstats.nanvar)
    def var(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanvar`."""
        return self._reduce(Method("var", nanstats.nanvar), dim, options)

    @takes_keywords_of(nanstats.nanstd)
    def std(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanstd`."""
        return self._reduce(Method("std", nanstats.nanstd), dim, options)

    @takes_keywords_of(nanstats.nanmin)
    def min(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmin`."""
        return self._reduce(Method("min", nanstats.nanmin), dim, options)

    @takes_keywords_of(nanstats.nanmax)
    def max(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmax`."""
        return self._reduce(Method("max", nanstats.nanmax), dim, options)

    @takes_keywords_of(nanstats.nanargmin)
    def argmin(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanargmin`."""
        return self._reduce(Method("argmin", nanstats.nanargmin), dim, options)

    @takes_keywords_of(nanstats.nanargmax)
    def argmax(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanargmax`."""
        return self._reduce(Method("argmax", nanstats.nanargmax), dim, options)

    @takes_keywords_of(nanstats.nanmode)
    def mode(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmode`."""
        return self._reduce(Method("mode", nanstats.nanmode), dim, options)

    @takes_keywords_of(nanstats.nanmad)
    def mad(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanmad`."""
        return self._reduce(Method("mad", nanstats.nanmad), dim, options)

    @takes_keywords_of(nanstats.anynan)
    def anynan(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.anynan`."""
        return self._reduce(Method("anynan", nanstats.anynan), dim, options)

    @takes_keywords_of(nanstats.allnan)
    def allnan(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.allnan`."""
        return self._reduce(Method("allnan", nanstats.allnan), dim, options)

    @takes_keywords_of(nanstats.sigma_clip)
    def sigma_clip(self, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.sigma_clip`."""
        return self._reduce(Method("sigma_clip", nanstats.sigma_clip), dim, options)

    @takes_keywords_of(nanstats.nanargquantile)
    def argquantile(self, q: ArrayLike, dim: Dims = None, **options: Any) -> Labelled:
        """See `nanstats.nanargquantile`."""
        return self._reduce(
            Method("argquantile", nanstats.nanargquantile), dim, options, fractions_of(q)
        )

    @takes_keywords_of(nanstats.nanminmax)
    def minmax(self, dim: Dims = None, **options: Any) -> tuple[Labelled, ...]:
        """See `nanstats.nanminmax`."""
        return (*self._reduce(Method("minmax", nanstats.nanminmax), dim, options),)

    @takes_keywords_of(nanstats.sigma_clipped_stats)
    def sigma_clipped_stats(self, dim: Dims = None, **options: Any) -> ClippedStats:
        """See `nanstats.sigma_clipped_stats`."""
        return ClippedStats(
            *self._reduce(Method("sigma_clipped_stats", nanstats.sigma_clipped_stats), dim, options)
        )

    def _label_of(self, method: Method, dim: Hashable, options: Options) -> Labelled:
        labelled = self._labelled
        if dim is None and len(labelled.dims) != 1:
            raise ValueError(f"dim must name one of {list(labelled.dims)}")
        dim = next(iter(labelled.dims)) if dim is None else dim
        dims = self._one_dim(dim)
        if dim not in labelled.coords:
            raise KeyError(f"dim is {dim!r}, which has no coordinate")
        index, fill_value = labelled[dim].to_index(), options.pop("fill_value", None)
        if index.to_numpy().dtype == object:  # A NaN would make floats of tuples and intervals.
            index = index.to_flat_index().astype(object)
        labels = index.insert(len(index), np.nan if fill_value is None else fill_value).to_numpy()
        if isinstance(labelled, xr.Dataset):
            labelled = labelled.drop_vars([k for k, x in labelled.items() if dim not in x.dims])
        positions = apply(
            labelled, method, _Slices(dims), options | {"fill_value": -1, "keep_attrs": False}
        )
        return xr.apply_ufunc(
            _labels_at,
            positions,
            kwargs={"labels": labels},
            dask="parallelized",
            output_dtypes=[labels.dtype],
        )

    @takes_keywords_of(nanstats.nanargmin)
    def idxmin(self, dim: Hashable = None, **options: Any) -> Labelled:
        """The coordinate of the least value. Too few values give `fill_value`, or NaN or NaT."""
        return self._label_of(Method("idxmin", nanstats.nanargmin), dim, options)

    @takes_keywords_of(nanstats.nanargmax)
    def idxmax(self, dim: Hashable = None, **options: Any) -> Labelled:
        """The coordinate of the greatest value. See `idxmin`."""
        return self._label_of(Method("idxmax", nanstats.nanargmax), dim, options)

    def _of_pairs(
        self, method: Method, dim: Hashable, between: Hashable, options: Options
    ) -> Labelled:
        dims, _ = self._one_dim(dim), self._one_dim(between, "between")
        if between == dim:
            raise ValueError(f"dim and between are both {dim!r}")
        placement = _Pairs(dims, self._labelled[between], f"{between}_2")
        return apply(self._labelled, method, placement, options)

    @takes_keywords_of(nanstats.nancovmatrix)
    def covmatrix(self, dim: Hashable, between: Hashable, **options: Any) -> Labelled:
        """See `nanstats.nancovmatrix`. The second axis of the matrix is `between` with `_2`."""
        return self._of_pairs(Method("covmatrix", nanstats.nancovmatrix), dim, between, options)

    @takes_keywords_of(nanstats.nancorrmatrix)
    def corrmatrix(self, dim: Hashable, between: Hashable, **options: Any) -> Labelled:
        """See `nanstats.nancorrmatrix`. The second axis of the matrix is `between` with `_2`."""
        return self._of_pairs(Method("corrmatrix", nanstats.nancorrmatrix), dim, between, options)
