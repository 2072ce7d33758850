"""The table of statistics. Code elsewhere reads a row's columns, and never its name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType


class Measure(Enum):
    """How a result relates to the values, which decides its unit and its metadata."""

    LEVEL = auto()
    """It lies among the values, as a median does."""
    UNBOUNDED = auto()
    """A level that may lie outside their range, because another operand can win."""
    SPREAD = auto()
    """A difference of two values, as a standard deviation is."""
    VARIANCE = auto()
    COVARIANCE = auto()
    """A spread times that of a second series."""
    SUM = auto()
    PRODUCT = auto()
    RATIO = auto()
    """A real number without a unit, as a correlation is."""
    NUMBER = auto()
    """A count, a position or a rank."""


UNITLESS = (Measure.RATIO, Measure.NUMBER)


class Empty(Enum):
    """What a slice without values gives. All but `COUNTED` are masked for a masked array."""

    MISSING = auto()
    IDENTITY = auto()
    """0 for a sum, and 1 for a product."""
    COUNTED = auto()
    ERROR = auto()


class Accumulator(IntEnum):
    """What is kept of the values so far. The headers have a struct for each."""

    SUM, INTEGER_SUM, SQUARES, MOMENTS, INTEGER_MOMENTS, EXTREME, FIRST_VALUE, LAST_VALUE = range(8)
    PRODUCT, INTEGER_PRODUCT, COMOMENTS = range(8, 11)
    LATEST_REAL, LATEST_KEY, DECAYING_SUM, DECAYING_MEAN, DECAYING_MOMENTS = range(11, 16)


class Output(IntEnum):
    """What an accumulator is finished as."""

    COUNT, TOTAL, MEAN, VARIANCE, DEVIATION, VALUE, POSITION, COVARIANCE, CORRELATION = range(9)


@dataclass(frozen=True, eq=False)
class Statistic:
    name: str
    """In capitals, it names the row."""
    kinds: str
    """Of the dtypes that it takes."""
    result_dtype: Callable[[DType], DType]
    measures: tuple[Measure, ...]
    """One for each result."""
    accumulator: Accumulator | None = None
    """For floats. None for an order statistic, or a search."""
    output: Output = Output.VALUE
    empty: Empty = Empty.MISSING
    complaint: str = "All-NaN slice encountered"
    """NumPy's words for an empty slice. Braces stand for NaN or NaT."""
    refusal: str | None = None
    """NumPy's error for an axis of length 0."""
    is_greatest: bool = False
    keeps_shape: bool = False
    """Whether it gives a result for each value of a slice."""
    parts: tuple["Statistic", ...] = ()
    """The statistics whose results it gives together, if any."""

    def __reduce__(self) -> str:
        return self.name.upper()


def _index(values: DType) -> DType:
    return np.dtype(np.intp)


def _truth(values: DType) -> DType:
    return np.dtype(bool)


def _total(values: DType) -> DType:
    if values.kind in "biu":
        return np.dtype(np.uint64 if values.kind == "u" else np.int64)
    return dtypes.selected_dtype(values)


def _between(values: DType) -> DType:
    return dtypes.interpolated_dtype(values, None)


def _spread(values: DType) -> DType:
    return dtypes.real_dtype(_between(values))


REALS = "biuf"
NUMBERS = REALS + "cO"
ANY = NUMBERS + "mMSUTV"
_LEVEL, _SPREAD, _NUMBER = (Measure.LEVEL,), (Measure.SPREAD,), (Measure.NUMBER,)


def _mean_square(name: str, measure: Measure, output: Output) -> Statistic:
    complaint = "Degrees of freedom <= 0 for slice."
    return Statistic(
        name, NUMBERS, _spread, (measure,), Accumulator.MOMENTS, output, complaint=complaint
    )


def _extreme(name: str, is_greatest: bool) -> Statistic:
    return Statistic(
        name,
        ANY,
        dtypes.selected_dtype,
        _LEVEL,
        Accumulator.EXTREME,
        complaint="All-{} slice encountered",
        refusal=f"zero-size array to reduction operation f{name} which has no identity",
        is_greatest=is_greatest,
    )


def _position(name: str, is_greatest: bool) -> Statistic:
    return Statistic(
        name,
        ANY,
        _index,
        _NUMBER,
        Accumulator.EXTREME,
        Output.POSITION,
        Empty.ERROR,
        complaint="All-{} slice encountered",
        refusal=f"attempt to get {name} of an empty sequence",
        is_greatest=is_greatest,
    )


COUNT = Statistic("count", ANY, _index, _NUMBER, Accumulator.SUM, Output.COUNT, Empty.COUNTED)
ANY_MISSING = Statistic("any_missing", ANY, _truth, _NUMBER, None, Output.COUNT, Empty.COUNTED)
ALL_MISSING = replace(ANY_MISSING, name="all_missing")
SUM = Statistic(
    "sum", NUMBERS + "m", _total, (Measure.SUM,), Accumulator.SUM, Output.TOTAL, Empty.IDENTITY
)
PRODUCT = replace(
    SUM, name="product", kinds=NUMBERS, measures=(Measure.PRODUCT,), accumulator=Accumulator.PRODUCT
)
MEAN = Statistic(
    "mean",
    NUMBERS + "mM",
    _between,
    _LEVEL,
    Accumulator.SUM,
    Output.MEAN,
    complaint="Mean of empty slice",
)
VAR = _mean_square("var", Measure.VARIANCE, Output.VARIANCE)
STD = _mean_square("std", Measure.SPREAD, Output.DEVIATION)
MIN = _extreme("min", is_greatest=False)
MAX = _extreme("max", is_greatest=True)
MINMAX = replace(MIN, name="minmax", measures=_LEVEL + _LEVEL, parts=(MIN, MAX))
ARGMIN = _position("argmin", is_greatest=False)
ARGMAX = _position("argmax", is_greatest=True)
FIRST = Statistic("first", ANY, dtypes.selected_dtype, _LEVEL, Accumulator.FIRST_VALUE)
LAST = Statistic("last", ANY, dtypes.selected_dtype, _LEVEL, Accumulator.LAST_VALUE)
COV = Statistic(
    "cov", REALS, _between, (Measure.COVARIANCE,), Accumulator.COMOMENTS, Output.COVARIANCE
)
CORR = replace(COV, name="corr", measures=(Measure.RATIO,), output=Output.CORRELATION)
# What their matrices are made from: for each pair, the count, and the sums of the products, of the
# gaps and, for a correlation, of the squares. The gaps are from `center`, which has one per series.
COV_SUMS, CORR_SUMS = replace(COV, name="cov_sums"), replace(CORR, name="corr_sums")

QUANTILE = Statistic("quantile", ANY, _between, _LEVEL)
ARGQUANTILE = replace(_position("argquantile", False), kinds=REALS + "mMOSUT", accumulator=None)
MODE = Statistic("mode", ANY, dtypes.selected_dtype, _LEVEL)
RANK = Statistic("rank", REALS + "mMOSUT", _index, _NUMBER)
MAD = Statistic("mad", REALS, _between, _SPREAD)
CLIPPED_STATS = Statistic("clipped_stats", REALS, _between, _LEVEL + _LEVEL + _SPREAD)
CLIPPED_RANGE = Statistic("clipped_range", REALS, _between, _LEVEL + _LEVEL)
CLIPPED = Statistic("clipped", REALS, _between, _LEVEL, keeps_shape=True)
