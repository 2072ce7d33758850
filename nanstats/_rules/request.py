"""What the API hands to a backend, and what it gets back."""

from typing import NamedTuple, Protocol

from nanstats._rules.dtypes import DType
from nanstats._rules.methods import Method
from nanstats._rules.space import AnyArray, Array, Space


class Request(NamedTuple):
    """A validated call. `where`, `mask` and `weights` have the shape of the values."""

    axes: tuple[int, ...]
    q: Array
    """Fractions, in float64 or something more exact."""
    method: Method
    is_median: bool
    dtype: DType
    """Of the result."""
    stored_as: DType
    """What the result is then cast to. Between floats, a backend may do that itself."""
    skips_nan: bool
    where: AnyArray | None
    mask: Array | None
    nodata: Array | None
    """0-d, in the dtype of the values, and never NaN or negative zero."""
    weights: AnyArray | None
    reports_empty: bool
    """Whether `any_empty` is worth waiting for a device."""


class Outcome(NamedTuple):
    """Empty slices hold NaN, or `nodata` if the dtype has no NaN, or else anything."""

    result: AnyArray
    """The axes of q, then the kept axes."""
    any_empty: bool
    is_empty: AnyArray | None
    """Over the kept axes. Required if the request has a mask."""


class Backend(Protocol):
    """Computes and never validates."""

    def quantiles(self, space: Space, values: AnyArray, request: Request) -> Outcome: ...
