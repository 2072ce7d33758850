"""What the API hands to a backend, and what it gets back."""

from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from nanstats._rules.dtypes import DType
from nanstats._rules.methods import Method

Array = NDArray[Any]


class Request(NamedTuple):
    """A validated call. `where`, `mask` and `weights` have the shape of the values."""

    axes: tuple[int, ...]
    q: Array
    """Fractions, in float64 or something more exact."""
    method: Method
    is_median: bool
    dtype: DType
    """Of the result."""
    skips_nan: bool
    where: Array | None
    mask: Array | None
    nodata: Array | None
    """0-d, in the dtype of the values, and never NaN."""
    weights: Array | None


class Outcome(NamedTuple):
    """Empty slices hold NaN, or `nodata` if the dtype has no NaN, or else anything."""

    result: Array
    """The axes of q, then the kept axes."""
    any_empty: bool
    is_empty: Array | None
    """Over the kept axes. Required if the request has a mask."""


class Backend(Protocol):
    """Computes and never validates."""

    def quantiles(self, values: Array, request: Request) -> Outcome: ...
