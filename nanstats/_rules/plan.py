"""A validated call of a statistic: its plan, its arrays, and what a backend makes of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.methods import MEDIAN, METHODS, Method
from nanstats._rules.over import AnyWindows, Decay, Ints, Over, Pairs, Scan, Windows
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
    Accumulator.PRODUCT: 3,
    Accumulator.INTEGER_PRODUCT: 2,
}
_DECAYING = {
    Accumulator.SUM: Accumulator.DECAYING_SUM,
    Accumulator.MOMENTS: Accumulator.DECAYING_MOMENTS,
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


LOWER_MEDIAN = Quantiles(method=METHODS["lower"], is_median=False)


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
    rounded_to: Any = None
    """The dtype that the result is rounded to first, half to even. A backend may do that.
    It is a ValueError if an integer dtype cannot hold a result."""
    marker: int | None = None
    """The integer that NaN is rounded to. Without it, that is a ValueError too."""

    @property
    def final_dtype(self) -> DType:
        return self.dtype if self.rounded_to is None else self.rounded_to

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
        asked = (
            self.over.min_count if isinstance(self.over, AnyWindows | Pairs) else self.asked_count
        )
        if asked is not None and self.statistic.empty in (Empty.IDENTITY, Empty.COUNTED):
            return asked
        if isinstance(self.over, Decay):
            return int(self.statistic.empty is not Empty.COUNTED)
        return max(asked or 1, math.floor(self.ddof) + 1)

    def min_count_with(self, initial: Array | None) -> int:
        """With an `initial`, no slice is empty unless a count was asked for."""
        return self.min_count if initial is None else self.asked_count or 0

    @property
    def fills_empty(self) -> bool:
        """Whether an empty slice gets the fill value, and not the statistic of no values."""
        is_asked = self.statistic.empty is Empty.IDENTITY and bool(self.asked_count)
        is_local = isinstance(self.over, AnyWindows | Decay)
        return self.statistic.empty is Empty.MISSING or is_asked or is_local

    @property
    def marks_with_nodata(self) -> bool:
        """Whether `nodata` can stand for too few values.

        A real sum or position may equal it. But windows have no `fill_value` for their sums.
        """
        is_moving_sum = self.statistic.empty is Empty.IDENTITY and isinstance(self.over, AnyWindows)
        return self.statistic.empty is Empty.MISSING or is_moving_sum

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
        if isinstance(self.over, Decay):
            return Accumulator.DECAYING_MEAN if output is Output.MEAN else _DECAYING[accumulator]
        if isinstance(self.over, Scan) and accumulator is Accumulator.LAST_VALUE:
            return Accumulator.LATEST_REAL if given == "f" else Accumulator.LATEST_KEY
        if accumulator is Accumulator.PRODUCT and sums_integers:
            return Accumulator.INTEGER_PRODUCT
        is_wide = given != "f" and values.itemsize == 8
        if accumulator is Accumulator.MOMENTS and self.has_center:
            return Accumulator.SQUARES
        if accumulator is Accumulator.MOMENTS and is_wide:
            return Accumulator.INTEGER_MOMENTS
        sums_as_floats = output is Output.TOTAL and result == "f"
        if accumulator is Accumulator.SUM and (sums_integers or (is_wide and not sums_as_floats)):
            return Accumulator.INTEGER_SUM
        return accumulator


def dtype_for_windows(over: Over, values: DType, natural: DType) -> DType:
    """It must hold NaN. As in bottleneck, counts and positions of float32 values stay float32."""
    if dtypes.has_nan(natural):
        return natural
    is_short = not isinstance(over, Windows) or math.prod(over.sizes) <= 2**24
    is_narrow = dtypes.selected_dtype(values) == np.float32 and is_short
    return np.dtype(np.float32 if is_narrow else np.float64)


def dtype_for_groups(statistic: Statistic, natural: DType) -> DType:
    """Any group may be empty, so integers become floats."""
    is_kept = dtypes.has_nan(natural) or statistic.empty is not Empty.MISSING
    return natural if is_kept else np.dtype(np.float64)


def state_words(accumulator: Accumulator) -> int:
    """A state is an int64 array with so many rows, each of which holds a field of the struct."""
    return _STATE_WORDS[accumulator]


class Data(NamedTuple):
    """The arrays of a call. The first six have the same shape."""

    values: AnyArray
    where: AnyArray | None = None
    mask: Array | None = None
    weights: AnyArray | None = None
    center: AnyArray | None = None
    """For a variance, in place of the mean."""
    paired: AnyArray | None = None
    """The second series of a covariance, or the alphas of a decay."""
    labels: Array | None = None
    """Shaped as the grouped axes. Contiguous, of 32 or 64 bits, and below the number of groups."""
    times: Array | None = None
    """Contiguous and ascending, in int64 or float64."""
    carried: Array | None = None
    """The states that a scan starts from. Only the CPU kernels take them."""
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
        return Data._make([*(x if x is None else change(x) for x in self[:6]), *self[6:]])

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
