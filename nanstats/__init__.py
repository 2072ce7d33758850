"""Fast statistics on arrays with missing values, with NumPy's signatures and answers."""

from nanstats._api.config import show_config
from nanstats._api.order import (
    median,
    nanmedian,
    nanpercentile,
    nanquantile,
    percentile,
    quantile,
)
from nanstats._version import __version__

__all__ = [
    "__version__",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
    "show_config",
]
