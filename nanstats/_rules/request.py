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
    as_neighbours: bool = False
    """Give the values on either side of each result instead, along a new first axis."""

    @property
    def leading_shape(self) -> tuple[int, ...]:
        """Of the result, before the kept axes."""
        return (2,) * self.as_neighbours + self.q.shape


class Outcome(NamedTuple):
    """Empty slices hold NaN, or `nodata` if the dtype has no NaN, or else anything."""

    result: AnyArray
    """The axes of q, then the kept axes."""
    any_empty: bool
    is_empty: AnyArray | None
    """Over the kept axes. Required if the request has a mask."""


class Comparison(NamedTuple):
    """A validated fmax or fmin. An operand without axes may be a NumPy array in any library."""

    x1: AnyArray
    x2: AnyArray
    greater: bool
    dtype: DType
    shape: tuple[int, ...]
    """Of the result. The operands and `where` broadcast to it."""
    out: AnyArray | None
    where: AnyArray | None
    """Only with an `out`."""


class Filling(NamedTuple):
    """A validated index_fill."""

    x: AnyArray
    positions: Array
    """Not negative, but in any order and perhaps repeated."""
    axis: int
    value: Array
    """0-d, in the dtype of `x`."""
    in_place: bool


class Neighbours(NamedTuple):
    """For each result of a `Request`: the values on either side, and its cotangent."""

    low: AnyArray
    high: AnyArray
    cotangent: AnyArray


class Backend(Protocol):
    """Computes and never validates. None leaves the work to the next backend."""

    def quantiles(self, space: Space, values: AnyArray, request: Request) -> Outcome | None: ...

    def spread(
        self,
        space: Space,
        values: AnyArray,
        request: Request,
        neighbours: Neighbours,
        out: Array | None,
    ) -> AnyArray | None:
        """Give each neighbour its part of the cotangent, shared among the values that equal it.

        `out` is a place that the backend may use for the result.
        """

    def extremes(self, space: Space, comparison: Comparison) -> AnyArray | None: ...

    def fill(self, space: Space, filling: Filling) -> AnyArray | None: ...

    def determinants(
        self, space: Space, a: AnyArray, dtype: DType, as_logarithms: bool
    ) -> tuple[AnyArray, ...] | None:
        """The determinants, or their signs and logarithms."""
