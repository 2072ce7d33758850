"""The methods that give a result for each value: windows, filters, scans and ranks."""

import datetime
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

import nanstats
from nanstats.xarray._methods import (
    Base,
    Labelled,
    Method,
    Options,
    fractions_of,
    takes_keywords_of,
)
from nanstats.xarray._variables import Placement, apply, with_nan


class _Boxes(Placement):
    def keywords(self, variable: xr.Variable) -> Options:
        return {"size": [self.fixed["size"].get(dim, 1) for dim in variable.dims]}


class Series(Base):
    def _along(self, method: Method, dim: Hashable, options: Options) -> Labelled:
        return apply(self._labelled, method, Placement(self._one_dim(dim)), options)

    def _move(
        self, method: Method, dim: Hashable, window: Any, options: Options, q: Any = None
    ) -> Labelled:
        dims, times = self._one_dim(dim), options.pop("times", None)
        if times is None and isinstance(window, (str, datetime.timedelta, np.timedelta64)):
            times = dim
        if times is not None:
            times = self._variable(times, "times")
            if times.dims != (dim,):
                raise ValueError(f"times must have the one dimension {dim!r}, not {times.dims}")
            times = with_nan(times.variable).compute().data
        return apply(
            self._labelled, method, Placement(dims, window=window, times=times), options, q
        )

    @takes_keywords_of(nanstats.move_count)
    def move_count(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_count`."""
        return self._move(Method("move_count", nanstats.move_count), dim, window, options)

    @takes_keywords_of(nanstats.move_sum)
    def move_sum(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_sum`."""
        return self._move(Method("move_sum", nanstats.move_sum), dim, window, options)

    @takes_keywords_of(nanstats.move_mean)
    def move_mean(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_mean`."""
        return self._move(Method("move_mean", nanstats.move_mean), dim, window, options)

    @takes_keywords_of(nanstats.move_var)
    def move_var(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_var`."""
        return self._move(Method("move_var", nanstats.move_var), dim, window, options)

    @takes_keywords_of(nanstats.move_std)
    def move_std(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_std`."""
        return self._move(Method("move_std", nanstats.move_std), dim, window, options)

    @takes_keywords_of(nanstats.move_min)
    def move_min(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_min`."""
        return self._move(Method("move_min", nanstats.move_min), dim, window, options)

    @takes_keywords_of(nanstats.move_max)
    def move_max(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_max`."""
        return self._move(Method("move_max", nanstats.move_max), dim, window, options)

    @takes_keywords_of(nanstats.move_argmin)
    def move_argmin(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_argmin`."""
        return self._move(Method("move_argmin", nanstats.move_argmin), dim, window, options)

    @takes_keywords_of(nanstats.move_argmax)
    def move_argmax(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_argmax`."""
        return self._move(Method("move_argmax", nanstats.move_argmax), dim, window, options)

    @takes_keywords_of(nanstats.move_median)
    def move_median(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_median`."""
        return self._move(Method("move_median", nanstats.move_median), dim, window, options)

    @takes_keywords_of(nanstats.move_mad)
    def move_mad(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_mad`."""
        return self._move(Method("move_mad", nanstats.move_mad), dim, window, options)

    @takes_keywords_of(nanstats.move_rank)
    def move_rank(self, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_rank`."""
        return self._move(Method("move_rank", nanstats.move_rank), dim, window, options)

    @takes_keywords_of(nanstats.move_quantile)
    def move_quantile(self, q: ArrayLike, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_quantile`."""
        return self._move(
            Method("move_quantile", nanstats.move_quantile), dim, window, options, fractions_of(q)
        )

    @takes_keywords_of(nanstats.move_cov)
    def move_cov(self, b: xr.DataArray, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_cov`."""
        return self._move(Method("move_cov", nanstats.move_cov), dim, window, options | {"b": b})

    @takes_keywords_of(nanstats.move_corr)
    def move_corr(self, b: xr.DataArray, dim: Hashable, window: Any, **options: Any) -> Labelled:
        """See `nanstats.move_corr`."""
        return self._move(Method("move_corr", nanstats.move_corr), dim, window, options | {"b": b})

    @takes_keywords_of(nanstats.move_exp_nancount)
    def move_exp_count(
        self, dim: Hashable, alpha: float | xr.DataArray, **options: Any
    ) -> Labelled:
        """See `nanstats.move_exp_nancount`."""
        return self._along(
            Method("move_exp_count", nanstats.move_exp_nancount), dim, options | {"alpha": alpha}
        )

    @takes_keywords_of(nanstats.move_exp_nansum)
    def move_exp_sum(self, dim: Hashable, alpha: float | xr.DataArray, **options: Any) -> Labelled:
        """See `nanstats.move_exp_nansum`."""
        return self._along(
            Method("move_exp_sum", nanstats.move_exp_nansum), dim, options | {"alpha": alpha}
        )

    @takes_keywords_of(nanstats.move_exp_nanmean)
    def move_exp_mean(self, dim: Hashable, alpha: float | xr.DataArray, **options: Any) -> Labelled:
        """See `nanstats.move_exp_nanmean`."""
        return self._along(
            Method("move_exp_mean", nanstats.move_exp_nanmean), dim, options | {"alpha": alpha}
        )

    @takes_keywords_of(nanstats.move_exp_nanvar)
    def move_exp_var(self, dim: Hashable, alpha: float | xr.DataArray, **options: Any) -> Labelled:
        """See `nanstats.move_exp_nanvar`."""
        return self._along(
            Method("move_exp_var", nanstats.move_exp_nanvar), dim, options | {"alpha": alpha}
        )

    @takes_keywords_of(nanstats.move_exp_nanstd)
    def move_exp_std(self, dim: Hashable, alpha: float | xr.DataArray, **options: Any) -> Labelled:
        """See `nanstats.move_exp_nanstd`."""
        return self._along(
            Method("move_exp_std", nanstats.move_exp_nanstd), dim, options | {"alpha": alpha}
        )

    @takes_keywords_of(nanstats.nancumsum)
    def cumsum(self, dim: Hashable, **options: Any) -> Labelled:
        """See `nanstats.nancumsum`."""
        return self._along(Method("cumsum", nanstats.nancumsum), dim, options)

    @takes_keywords_of(nanstats.nancumprod)
    def cumprod(self, dim: Hashable, **options: Any) -> Labelled:
        """See `nanstats.nancumprod`."""
        return self._along(Method("cumprod", nanstats.nancumprod), dim, options)

    @takes_keywords_of(nanstats.ffill)
    def ffill(self, dim: Hashable, **options: Any) -> Labelled:
        """See `nanstats.ffill`."""
        return self._along(Method("ffill", nanstats.ffill), dim, options)

    @takes_keywords_of(nanstats.bfill)
    def bfill(self, dim: Hashable, **options: Any) -> Labelled:
        """See `nanstats.bfill`."""
        return self._along(Method("bfill", nanstats.bfill), dim, options)

    @takes_keywords_of(nanstats.nanrankdata)
    def rank(self, dim: Hashable, **options: Any) -> Labelled:
        """See `nanstats.nanrankdata`."""
        return self._along(Method("rank", nanstats.nanrankdata), dim, options)

    @takes_keywords_of(nanstats.nanmedian_filter)
    def median_filter(self, size: Mapping[Hashable, int], **options: Any) -> Labelled:
        """See `nanstats.nanmedian_filter`. `size` is by dimension."""
        if not isinstance(size, Mapping):
            raise TypeError(f"size must map names of dimensions to integers, but is {size!r}")
        boxes = _Boxes(self._dims(list(size), "size"), size=size)
        return apply(
            self._labelled, Method("median_filter", nanstats.nanmedian_filter), boxes, options
        )
