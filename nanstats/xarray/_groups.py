"""The methods for groups."""

import math
from collections.abc import Hashable, Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

import nanstats
from nanstats._api import validate
from nanstats._api.robust import ClippedStats
from nanstats._rules.statistics import Empty, Output, Statistic
from nanstats.xarray._methods import (
    Base,
    Labelled,
    Method,
    Options,
    fractions_of,
    takes_keywords_of,
)
from nanstats.xarray._variables import Placement, apply, with_nan

_SHIFT = "nanstats shift"


def _factorized(group: xr.DataArray, grouper: Any) -> tuple[xr.Variable, xr.DataArray]:
    """The number of each entry's group, or -1; and the groups' coordinate."""
    if group.name is None or not group.ndim:
        raise ValueError("a group must have a name and at least one dimension")
    name, known = group.name, with_nan(group.variable).compute()
    if grouper is None:
        index = known.to_index() if known.ndim == 1 else pd.Index(known.values.ravel())
        codes, values = index.factorize(sort=True)
        values = values.set_names(index.names) if index.nlevels > 1 else values
    elif not hasattr(grouper, "factorize"):
        raise TypeError(f"a grouper is one of xarray.groupers, like TimeResampler, not {grouper!r}")
    else:
        is_index = group.name in group.indexes
        encoded = copy(grouper).factorize(group if is_index else group.copy(data=known.data))
        name, codes, values = encoded.unique_coord.dims[0], encoded.codes.values, encoded.full_index
    if np.size(codes) > known.size:  # Seasons that overlap give each entry several groups.
        labels = xr.Variable([*known.dims, _SHIFT], np.moveaxis(codes, 0, -1))
    else:
        labels = xr.Variable(known.dims, np.reshape(codes, known.shape))
    return labels, xr.DataArray(values, {name: (name, values, group.attrs)}, [name])


def _shifted(labels: xr.Variable, window: int) -> xr.Variable:
    """For each position, the labels of all whose centered windows hold it."""
    if labels.ndim != 1:
        raise ValueError("window needs groups along one dimension, which do not overlap")
    padded = np.pad(labels.values, ((window - 1) // 2, window // 2), constant_values=-1)
    positions = np.arange(labels.size)[:, None] + np.arange(window)
    return xr.Variable([*labels.dims, _SHIFT], padded[positions])


class _Groups(Placement):
    """Several groupers count through their combinations in C order."""

    def __init__(
        self, each: list[tuple[xr.Variable, xr.DataArray]], window: int, statistic: Statistic
    ) -> None:
        overlapping = sum(_SHIFT in codes.dims for codes, _ in each)
        if overlapping > (statistic.output is not Output.POSITION):
            raise ValueError("only one grouper may have groups that overlap, and not for positions")
        labels, *others = (codes.astype(np.intp) for codes, _ in each)
        for codes, (_, coordinate) in zip(others, each[1:], strict=True):
            labels = (labels * coordinate.size + codes).where((labels >= 0) & (codes >= 0), -1)
        super().__init__([dim for dim in labels.dims if dim != _SHIFT])
        self.sizes = {coordinate.dims[0]: coordinate.size for _, coordinate in each}
        if len(self.sizes) < len(each):
            raise ValueError("the groups must have different names")
        self.labels = labels if window == 1 else _shifted(labels, window)
        self.joins = statistic.accumulator is None
        self.is_occupied: xr.Variable | None = None
        for _, coordinate in each:
            self.new_coords = self.new_coords.assign(coordinate.coords)

    def leave_vacant_groups_missing(self) -> None:
        """Those without any position, such as a month that the data lacks."""
        found = np.zeros(math.prod(self.sizes.values()) + 1, bool)
        found[self.labels.data] = True
        if not found[:-1].all():
            self.is_occupied = xr.Variable([*self.sizes], found[:-1].reshape(*self.sizes.values()))

    def arranged(self, variable: xr.Variable) -> xr.Variable:
        """Broadcast along the dimensions that only the labels have, which copies nothing."""
        if (
            _SHIFT in self.labels.dims
            and self.joins
            and len(variable.chunksizes.get(self.dims[0], ())) > 1
        ):
            # Joined afterwards, the chunks would be copied once for each shift.
            variable = variable.chunk({d: -1 if d in self.dims else "auto" for d in variable.dims})
        if set(self.labels.dims) <= set(variable.dims):
            return variable
        widened: xr.Variable = variable.set_dims({**variable.sizes, **self.labels.sizes})
        return widened

    def keywords(self, variable: xr.Variable) -> Options:
        axes, count = variable.get_axis_num(self.labels.dims), math.prod(self.sizes.values())
        return {"axis": axes, "labels": self.labels.data, "num_labels": count}

    def placed(self, variable: xr.Variable, result: Any, leading: list[Hashable]) -> xr.Variable:
        kept = [*leading, *(dim for dim in variable.dims if dim not in self.labels.dims)]
        own = [i for i, dim in enumerate(variable.dims) if dim in self.labels.dims]
        if not own:
            return xr.Variable(kept, result)
        at, shape = len(leading) + own[0], tuple(result.shape)
        if len(self.sizes) > 1:
            result = result.reshape((*shape[:at], *self.sizes.values(), *shape[at + 1 :]))
        placed = xr.Variable([*kept[:at], *self.sizes, *kept[at:]], result)
        return placed if self.is_occupied is None else placed.where(self.is_occupied)


class Groups(Base):
    def _by_groups(
        self, method: Method, group: Any, window: int, options: Options, q: Any = None
    ) -> Any:
        if hasattr(group, "factorize") and not isinstance(group, (pd.Index, pd.Series)):
            raise TypeError("a grouper needs the name of its variable, as in {'time': grouper}")
        several = group if isinstance(group, (list, tuple, Mapping)) else [group]
        pairs = group.items() if isinstance(group, Mapping) else [(one, None) for one in several]
        found = [(self._variable(one, "group"), grouper) for one, grouper in pairs]
        if not found:
            raise ValueError("group must name at least one variable")
        statistic, window = method.operation.statistic, validate.integer(window, "window", 1)
        groups = _Groups([_factorized(*pair) for pair in found], window, statistic)
        is_plain = all(options.get(name) is None for name in ("min_count", "fill_value", "dtype"))
        if statistic.empty is Empty.IDENTITY and is_plain:
            groups.leave_vacant_groups_missing()
        self._dims(groups.dims, "group")
        names = {one.name for one, _ in found} & set(getattr(self._labelled, "data_vars", ()))
        return apply(self._labelled.drop_vars(names), method, groups, options, q)

    @takes_keywords_of(nanstats.group_nanmedian)
    def group_median(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanmedian`."""
        return self._by_groups(
            Method("group_median", nanstats.group_nanmedian), group, window, options
        )

    @takes_keywords_of(nanstats.group_nancount)
    def group_count(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nancount`."""
        return self._by_groups(
            Method("group_count", nanstats.group_nancount), group, window, options
        )

    @takes_keywords_of(nanstats.group_nansum)
    def group_sum(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nansum`."""
        return self._by_groups(Method("group_sum", nanstats.group_nansum), group, window, options)

    @takes_keywords_of(nanstats.group_nanprod)
    def group_prod(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanprod`."""
        return self._by_groups(Method("group_prod", nanstats.group_nanprod), group, window, options)

    @takes_keywords_of(nanstats.group_nanmean)
    def group_mean(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanmean`."""
        return self._by_groups(Method("group_mean", nanstats.group_nanmean), group, window, options)

    @takes_keywords_of(nanstats.group_nanvar)
    def group_var(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanvar`."""
        return self._by_groups(Method("group_var", nanstats.group_nanvar), group, window, options)

    @takes_keywords_of(nanstats.group_nanstd)
    def group_std(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanstd`."""
        return self._by_groups(Method("group_std", nanstats.group_nanstd), group, window, options)

    @takes_keywords_of(nanstats.group_nanmin)
    def group_min(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanmin`."""
        return self._by_groups(Method("group_min", nanstats.group_nanmin), group, window, options)

    @takes_keywords_of(nanstats.group_nanmax)
    def group_max(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanmax`."""
        return self._by_groups(Method("group_max", nanstats.group_nanmax), group, window, options)

    @takes_keywords_of(nanstats.group_nanfirst)
    def group_first(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanfirst`."""
        return self._by_groups(
            Method("group_first", nanstats.group_nanfirst), group, window, options
        )

    @takes_keywords_of(nanstats.group_nanlast)
    def group_last(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanlast`."""
        return self._by_groups(Method("group_last", nanstats.group_nanlast), group, window, options)

    @takes_keywords_of(nanstats.group_nanmad)
    def group_mad(self, group: Any, *, window: int = 1, **options: Any) -> Labelled:
        """See `nanstats.group_nanmad`."""
        return self._by_groups(Method("group_mad", nanstats.group_nanmad), group, window, options)

    @takes_keywords_of(nanstats.group_nanargmin)
    def group_argmin(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanargmin`."""
        return self._by_groups(Method("group_argmin", nanstats.group_nanargmin), group, 1, options)

    @takes_keywords_of(nanstats.group_nanargmax)
    def group_argmax(self, group: Any, **options: Any) -> Labelled:
        """See `nanstats.group_nanargmax`."""
        return self._by_groups(Method("group_argmax", nanstats.group_nanargmax), group, 1, options)

    @takes_keywords_of(nanstats.group_nanquantile)
    def group_quantile(
        self, group: Any, q: ArrayLike, *, window: int = 1, **options: Any
    ) -> Labelled:
        """See `nanstats.group_nanquantile`."""
        return self._by_groups(
            Method("group_quantile", nanstats.group_nanquantile),
            group,
            window,
            options,
            fractions_of(q),
        )

    @takes_keywords_of(nanstats.group_sigma_clipped_stats)
    def group_sigma_clipped_stats(
        self, group: Any, *, window: int = 1, **options: Any
    ) -> ClippedStats:
        """See `nanstats.group_sigma_clipped_stats`."""
        return ClippedStats(
            *self._by_groups(
                Method("group_sigma_clipped_stats", nanstats.group_sigma_clipped_stats),
                group,
                window,
                options,
            )
        )
