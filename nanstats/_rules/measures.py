"""How a result relates to the values, which decides its unit and its metadata."""

from enum import Enum, auto


class Measure(Enum):
    LEVEL = auto()
    """It lies among the values, as a median does."""
    UNBOUNDED = auto()
    """A level that may lie outside their range, because another operand can win."""
    SPREAD = auto()
    """A difference of two values, as a standard deviation is."""
    VARIANCE = auto()
    SUM = auto()
    NUMBER = auto()
    """A count or a position."""


OF_SUMMARY = {
    "count": Measure.NUMBER,
    "sum": Measure.SUM,
    "mean": Measure.LEVEL,
    "var": Measure.VARIANCE,
    "std": Measure.SPREAD,
    "min": Measure.LEVEL,
    "max": Measure.LEVEL,
    "argmin": Measure.NUMBER,
    "argmax": Measure.NUMBER,
}
OF_CLIPPED_STATISTICS = (Measure.LEVEL, Measure.LEVEL, Measure.SPREAD)
