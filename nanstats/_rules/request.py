"""What the API hands to a backend, and what it gets back."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.methods import MEDIAN, Method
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


class Chunk(NamedTuple):
    """A piece of a table's column. It is not empty, and its arrays are native and contiguous."""

    values: Array
    nulls: Array | None = None
    """Booleans, as pandas has them."""
    validity: Array | None = None
    """Packed bits, as Arrow has them."""
    first_bit: int = 0


class ChunkedColumn(list[Chunk]):
    """Chunks of one dtype."""


class ChunkedTable(NamedTuple):
    """For the shortcuts of medians and quantiles, along axis 0 or all axes."""

    stand_in: Array
    """With the shape and the dtype, and no strides."""
    chunks: list[Chunk]
    """Of one column after another."""


class Outcome(NamedTuple):
    """Empty slices hold NaN, or `nodata` if the dtype has no NaN, or else anything."""

    result: AnyArray
    """The axes of q, then the kept axes."""
    any_empty: bool
    is_empty: AnyArray | None
    """Over the kept axes. Required if the request has a mask."""


class Summary(NamedTuple):
    """A validated sum, moment or extreme. Its first fields are as in `Request`."""

    axes: tuple[int, ...]
    where: AnyArray | None
    mask: Array | None
    nodata: Array | None
    reports_empty: bool
    """For a variance, a slice is empty if it has no degrees of freedom."""
    dtype: DType
    statistic: str
    """One of `dtypes.STATISTICS`."""
    ddof: float = 0
    initial: Array | None = None
    center: AnyArray | None = None
    """For a variance, in place of the mean. It broadcasts to the values."""

    def is_plain_for(self, given: DType) -> bool:
        """Whether it is of real numbers, with no option that the kernels leave to generic code."""
        is_natural = self.dtype == dtypes.summary_dtype(self.statistic, given)
        return (
            dtypes.kind(given) in "biuf"
            and max(given.itemsize, self.dtype.itemsize) <= 8
            and (is_natural or dtypes.kind(self.dtype) == "f")
            and self.initial is None
            and self.center is None
        )


class RobustRequest(NamedTuple):
    """A validated median absolute deviation, or sigma clipping."""

    axes: tuple[int, ...]
    where: AnyArray | None
    mask: Array | None
    nodata: Array | None
    reports_empty: bool
    dtype: DType
    kind: Literal["deviation", "statistics", "range"]
    """The latter two give the kept values' mean, median and deviation, or least and greatest."""
    sigma_lower: float = 0
    sigma_upper: float = 0
    mad_scale: float = 0
    """If not 0, sigma is this times the median absolute deviation."""
    most_rounds: int = 0
    may_return: bool = False
    """Whether a clipped value comes back if the last bounds include it."""

    @property
    def rows(self) -> int:
        """The result's first axis."""
        return {"deviation": 1, "statistics": 3, "range": 2}[self.kind]


Slicing = Request | Summary | RobustRequest


def median_request(slicing: Slicing, dtype: DType) -> Request:
    axes, q, missing = slicing.axes, np.array(0.5), (slicing.where, slicing.mask, slicing.nodata)
    return Request(axes, q, MEDIAN, True, dtype, dtype, True, *missing, None, slicing.reports_empty)


class Windows(NamedTuple):
    """The windows along the axes of a `Request`. Its dtype has a NaN."""

    sizes: tuple[int, ...]
    before: tuple[int, ...]
    """How many positions of a window come before that of its result."""
    least_count: int
    mode: str = "constant"
    """What lies beyond the ends, as `scipy.ndimage` names it."""
    constant: Array | None = None
    """None stands for missing."""

    @property
    def is_moving(self) -> bool:
        """Whether they run along one axis, with nothing beyond its ends."""
        return len(self.sizes) == 1 and self.mode == "constant" and self.constant is None


class Groups(NamedTuple):
    """The groups along the one axis of a `Request`. Its dtype has a NaN."""

    labels: Array
    """Contiguous, of 32 or 64 bits, and less than `count`."""
    count: int  # type: ignore[assignment]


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

    def windows(
        self,
        space: Space,
        values: AnyArray,
        request: Request,
        placing: Windows,
        compute: "Compute",
    ) -> AnyArray | None:
        """The axes of q, then those of the values. `compute` lets it build on a faster backend."""

    def groups(
        self,
        space: Space,
        values: AnyArray,
        request: Request,
        grouping: Groups,
        compute: "Compute",
    ) -> AnyArray | None:
        """The axes of q, then those of the values with the groups in the place of the axis."""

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

    def summarise(self, space: Space, values: AnyArray, request: Summary) -> Outcome | None: ...

    def robust(
        self, space: Space, values: AnyArray, request: RobustRequest, compute: "Compute"
    ) -> Outcome | None: ...

    def blank(
        self,
        space: Space,
        values: AnyArray,
        request: RobustRequest,
        least: AnyArray,
        most: AnyArray,
    ) -> AnyArray | None:
        """The values, with NaN for those that are missing or outside the broadcast bounds."""

    def extremes(self, space: Space, comparison: Comparison) -> AnyArray | None: ...

    def fill(self, space: Space, filling: Filling) -> AnyArray | None: ...

    def determinants(
        self, space: Space, a: AnyArray, dtype: DType, as_logarithms: bool
    ) -> tuple[AnyArray, ...] | None:
        """The determinants, or their signs and logarithms."""


Compute = Callable[[Callable[[Backend], Any]], Any]
