"""The backend of last resort, on the array API. It never declines.

It serves other libraries and devices, dtypes without keys, and empty arrays.
"""

from nanstats._generic.elementwise import extremes, fill
from nanstats._generic.groups import groups
from nanstats._generic.linalg import determinants
from nanstats._generic.order import quantiles, spread
from nanstats._generic.robust import blank, robust
from nanstats._generic.summary import summarise
from nanstats._generic.windows import windows

__all__ = [
    "blank",
    "determinants",
    "extremes",
    "fill",
    "groups",
    "quantiles",
    "robust",
    "spread",
    "summarise",
    "windows",
]
