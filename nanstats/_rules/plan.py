"""A validated call of a statistic: its plan, its arrays, and what a backend makes of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.methods import MEDIAN, Method
from nanstats._rules.over import Ints, Over, Windows
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import Accumulator, Empty, Output, Statistic

STD_PER_MAD = 1.482602218505602
POSITION_WORD = 2
"""Of the state of an extreme."""
_STATE_WORDS = {
    Accumulator.SUM: 4,
    Accumulator.INTEGER_SUM: 3,
    Accumulator.SQUARES: 4,
    Accumulator.MOMENTS: 5,
    Accumulator.INTEGER_MOMENTS: 5,
    Accumulator.EXTREME: 3,
    Accumulator.FIRST_VALUE: 2,
    Accumulator.LAST_VALUE: 2,
}


class Quantiles(NamedTuple):
    """By default, the median."""

    fractions: tuple[Any, ...] = (0.5,)
    shape: Ints = ()
    dtype: DType = np.dtype(np.float64)
    """Of the fractions: float64, or something more exact."""
    method: Method = MEDIAN
    is_median: bool = True
    skips_nan: bool = True
    as_neighbours: bool = False
    """Give the values on either side of each result instead, along a new first axis."""

    @classmethod
    def of(cls, q: Array, method: Method, skips_nan: bool = True) -> "Quantiles":
        return cls(tuple(q.ravel().tolist()), q.shape, q.dtype, method, False, skips_nan)

    @property
    def q(self) -> Array:
        """Flat."""
        return np.array(self.fractions, self.dtype)


class Clipping(NamedTuple):
    sigma_lower: float = 0
    sigma_upper: float = 0
    mad_scale: float = 0
    """If not 0, sigma is this times the median absolute deviation."""
    maxiters: int = 0
    may_return: bool = False
    """Whether a clipped value comes back if the last bounds include it."""


class Plan(NamedTuple):
    """It is hashable, and holds no arrays."""

    statistic: Statistic
    over: Over
    dtype: DType
    """Of the result."""
    stored_as: Any = None
    """The dtype that a public function then casts it to. Between floats, a backend may do that."""
    reports_empty: bool = False
    """Whether `any_empty` is worth waiting for a device."""
    quantiles: Quantiles = Quantiles()
    clipping: Clipping = Clipping()
    ddof: float = 0
    has_center: bool = False
    scale: float = 1
    """What the result is divided by, after a backend has given it."""
    asked_count: int | None = None
    """If given, a slice or a group with fewer values is quietly filled, after the backend."""

    @property
    def leading_shape(self) -> Ints:
        """The axes of an outcome that come before those of the values."""
        if (results := len(self.statistic.measures)) > 1:
            return (results,)
        return (2,) * self.quantiles.as_neighbours + self.quantiles.shape

    def result_shape(self, shape: Ints) -> Ints:
        """Of each result, as the user gets it."""
        if self.statistic.keeps_shape:
            return shape
        return self.quantiles.shape + self.over.result_shape(shape)

    @property
    def min_count(self) -> int:
        """With fewer values, a slice is empty."""
        asked = self.over.min_count if isinstance(self.over, Windows) else self.asked_count
        if asked is not None and self.statistic.empty in (Empty.ZERO, Empty.COUNTED):
            return asked
        return max(asked or 1, math.floor(self.ddof) + 1)

    def min_count_with(self, initial: Array | None) -> int:
        """With an `initial`, no slice is empty unless a count was asked for."""
        return self.min_count if initial is None else self.asked_count or 0

    @property
    def fills_empty(self) -> bool:
        """Whether an empty slice gets the fill value, and not the statistic of no values."""
        is_asked = self.statistic.empty is Empty.ZERO and bool(self.asked_count)
        return self.statistic.empty is Empty.MISSING or is_asked or isinstance(self.over, Windows)

    @property
    def marks_with_nodata(self) -> bool:
        """Whether `nodata` can stand for too few values. A real sum or position may equal it."""
        return self.statistic.empty is Empty.MISSING

    def accumulator(self, values: DType) -> Accumulator | None:
        """For real values or times of this dtype. None if no accumulator gives the result."""
        accumulator, result = self.statistic.accumulator, dtypes.kind(self.dtype)
        if accumulator is None or not (dtypes.has_keys(values) and dtypes.has_keys(self.dtype)):
            return None
        given, output = dtypes.kind(values), self.statistic.output
        sums_integers = output is Output.TOTAL and given in "biu" and result in "iu"
        is_natural = self.dtype == self.statistic.result_dtype(values)
        gives_numbers = given in "biuf" or output in (Output.COUNT, Output.POSITION)
        if not (is_natural or sums_integers or (result == "f" and gives_numbers)):
            return None
        is_wide = given != "f" and values.itemsize == 8
        if accumulator is Accumulator.MOMENTS and self.has_center:
            return Accumulator.SQUARES
        if accumulator is Accumulator.MOMENTS and is_wide:
            return Accumulator.INTEGER_MOMENTS
        sums_as_floats = output is Output.TOTAL and result == "f"
        if accumulator is Accumulator.SUM and (sums_integers or (is_wide and not sums_as_floats)):
            return Accumulator.INTEGER_SUM
        return accumulator


def dtype_for_windows(over: Windows, values: DType, natural: DType) -> DType:
    """It must hold NaN. As in bottleneck, counts and positions of float32 values stay float32."""
    if dtypes.has_nan(natural):
        return natural
    is_narrow = dtypes.selected_dtype(values) == np.float32 and math.prod(over.sizes) <= 2**24
    return np.dtype(np.float32 if is_narrow else np.float64)


def state_words(accumulator: Accumulator) -> int:
    """A state is an int64 array with so many rows, each of which holds a field of the struct."""
    return _STATE_WORDS[accumulator]


class Data(NamedTuple):
    """The arrays of a call. The first five have the same shape."""

    values: AnyArray
    where: AnyArray | None = None
    mask: Array | None = None
    weights: AnyArray | None = None
    center: AnyArray | None = None
    """For a variance, in place of the mean."""
    labels: Array | None = None
    """Contiguous, of 32 or 64 bits, and less than the number of groups."""
    nodata: Array | None = None
    """0-d, in the dtype of the values, and never NaN or negative zero."""
    initial: Array | None = None
    """0-d, in the dtype of the result."""
    constant: Array | None = None
    """0-d. It lies beyond the ends of a filter whose mode is "constant"."""
    fill_value: Array | None = None
    """0-d, in the dtype of the result. No backend reads it."""

    def changed(self, change: Any) -> "Data":
        """With `change` applied to each array that has the shape of the values."""
        return Data._make([*(x if x is None else change(x) for x in self[:5]), *self[5:]])

    @property
    def may_leave_out(self) -> bool:
        return self.where is not None or self.mask is not None or self.nodata is not None


class Outcome(NamedTuple):
    """Empty slices hold NaN, or `nodata` if the dtype has no NaN, or else anything."""

    result: AnyArray
    """The plan's leading axes, then those of the values that are not reduced."""
    any_empty: bool = False
    is_empty: AnyArray | None = None
    """Over the kept axes. A reduction must give it if the data has a mask."""
