"""Fast statistics on arrays with missing values, with NumPy's signatures and answers."""

from nanstats._api.config import show_config
from nanstats._api.counts import allnan, anynan, nancount
from nanstats._api.decaying import (
    move_exp_nancount,
    move_exp_nanmean,
    move_exp_nanstd,
    move_exp_nansum,
    move_exp_nanvar,
)
from nanstats._api.extremes import nanargmax, nanargmin, nanmax, nanmin, nanminmax
from nanstats._api.fill import index_fill, index_fill_
from nanstats._api.filters import nanmedian_filter
from nanstats._api.gradients import vjp
from nanstats._api.grouped_order import (
    group_nanmad,
    group_nanmedian,
    group_nanquantile,
    group_sigma_clipped_stats,
)
from nanstats._api.groups import (
    group_nanargmax,
    group_nanargmin,
    group_nancount,
    group_nanfirst,
    group_nanlast,
    group_nanmax,
    group_nanmean,
    group_nanmin,
    group_nanprod,
    group_nanstd,
    group_nansum,
    group_nanvar,
)
from nanstats._api.linalg import det, slogdet
from nanstats._api.moving import (
    move_argmax,
    move_argmin,
    move_corr,
    move_count,
    move_cov,
    move_max,
    move_mean,
    move_min,
    move_std,
    move_sum,
    move_var,
)
from nanstats._api.moving_order import move_mad, move_median, move_quantile, move_rank
from nanstats._api.order import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
from nanstats._api.pairs import nancorrmatrix, nancovmatrix
from nanstats._api.pairwise import fmax, fmin
from nanstats._api.ranks import nanargquantile, nanmode, nanrankdata
from nanstats._api.robust import nanmad, sigma_clip, sigma_clipped_stats
from nanstats._api.scans import bfill, ffill, nancumprod, nancumsum
from nanstats._api.summaries import nanmean, nanprod, nanstd, nansum, nanvar
from nanstats._version import __version__

__all__ = [
    "__version__",
    "allnan",
    "anynan",
    "bfill",
    "det",
    "ffill",
    "fmax",
    "fmin",
    "group_nanargmax",
    "group_nanargmin",
    "group_nancount",
    "group_nanfirst",
    "group_nanlast",
    "group_nanmad",
    "group_nanmax",
    "group_nanmean",
    "group_nanmedian",
    "group_nanmin",
    "group_nanprod",
    "group_nanquantile",
    "group_nanstd",
    "group_nansum",
    "group_nanvar",
    "group_sigma_clipped_stats",
    "index_fill",
    "index_fill_",
    "median",
    "move_argmax",
    "move_argmin",
    "move_corr",
    "move_count",
    "move_cov",
    "move_exp_nancount",
    "move_exp_nanmean",
    "move_exp_nanstd",
    "move_exp_nansum",
    "move_exp_nanvar",
    "move_mad",
    "move_max",
    "move_mean",
    "move_median",
    "move_min",
    "move_quantile",
    "move_rank",
    "move_std",
    "move_sum",
    "move_var",
    "nanargmax",
    "nanargmin",
    "nanargquantile",
    "nancorrmatrix",
    "nancount",
    "nancovmatrix",
    "nancumprod",
    "nancumsum",
    "nanmad",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmedian_filter",
    "nanmin",
    "nanminmax",
    "nanmode",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanrankdata",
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
