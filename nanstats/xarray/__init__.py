"""Importing this module gives DataArray and Dataset a `.nanstats` accessor."""

import xarray as xr

from nanstats.xarray._groups import Groups
from nanstats.xarray._reductions import Reductions
from nanstats.xarray._series import Series


class Accessor(Reductions, Series, Groups):
    """The statistics of nanstats, by the names of dimensions.

    Each method takes `keep_attrs` as xarray's do, and the keywords of its function, such as
    `nodata`. `where`, `weights` and `mean` must be DataArrays. Of a Dataset, variables that the
    statistic does not apply to are dropped.

    A `window` that is a duration goes by the coordinate of `dim`, unless `times` names another.
    A `group` is a DataArray or a name like "time.month"; a list of those; or a mapping from names
    to xarray's groupers. With `window`, a group also has the positions around each of its own.
    """


xr.register_dataarray_accessor("nanstats")(Accessor)
xr.register_dataset_accessor("nanstats")(Accessor)
