"""Fast statistics on arrays with missing values, with NumPy's signatures and answers."""

from nanstats._api.config import show_config
from nanstats._api.fill import index_fill, index_fill_
from nanstats._api.gradients import vjp
from nanstats._api.linalg import det, slogdet
from nanstats._api.order import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
)
from nanstats._api.pairwise import fmax, fmin
from nanstats._api.robust import nanmad, sigma_clip, sigma_clipped_stats
from nanstats._api.summaries import (
    nanargmax,
    nanargmin,
    nancount,
    nanmax,
    nanmean,
    nanmin,
    nanstd,
    nansum,
    nanvar,
)
from nanstats._api.windows import (
    group_nanmedian,
    group_nanquantile,
    group_nansum,
    move_mean,
    move_median,
    move_quantile,
    nanmedian_filter,
)
from nanstats._version import __version__

__all__ = [
    "__version__",
    "det",
    "fmax",
    "fmin",
    "group_nanmedian",
    "group_nanquantile",
    "group_nansum",
    "index_fill",
    "index_fill_",
    "median",
    "move_mean",
    "move_median",
    "move_quantile",
    "nanargmax",
    "nanargmin",
    "nancount",
    "nanmad",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmedian_filter",
    "nanmin",
    "nanpercentile",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "percentile",
    "quantile",
    "show_config",
    "sigma_clip",
    "sigma_clipped_stats",
    "slogdet",
    "vjp",
]
