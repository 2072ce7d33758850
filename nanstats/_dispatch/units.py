"""Quantities of pint, astropy and unyt. The unit of a result is what their own arithmetic gives."""

import math
import operator
from functools import cache, reduce
from typing import Any

import numpy as np

from nanstats._rules.space import Array
from nanstats._rules.statistics import Measure

_PINT_RATIOS = ("decibel", "neper", "octave", "decade")


# Some classes take microseconds to say that they lack an attribute.
_has_attribute = cache(hasattr)


def is_pint(x: Any) -> bool:
    return _has_attribute(x.__class__, "m_as")


def is_astropy(unit: Any) -> bool:
    return hasattr(type(unit), "physical_type")


def is_quantity(x: Any) -> bool:
    """Whether its arithmetic heeds its unit. That of a table's column does not."""
    return is_pint(x) or _has_attribute(x.__class__, "to_value")


def unit_of(x: object) -> Any:
    """None if it has none, or only a name that astropy could not parse."""
    if is_astropy(unit := getattr(x, "unit", None)):
        return None if type(unit).__name__ == "UnrecognizedUnit" else unit
    return getattr(x, "units", None) if is_quantity(x) else None


def quantity(values: Any, like: Any, unit: Any) -> Any:
    """`values` in the class of `like`, or else in astropy's class for the unit."""
    if is_pint(like):
        return type(like)(values, unit)
    if is_quantity(like):
        viewed = np.asarray(values).view(type(like))
        viewed.__array_finalize__(like)
        return viewed
    from astropy.units import Quantity

    return Quantity(np.asarray(values), unit, values.dtype, copy=False, subok=True)


def converted(values: Array, like: Any, unit: Any, target: Any) -> Any:
    """The numbers in `target`, which may be a name."""
    if is_astropy(unit):
        return unit.to(target, values)
    given = quantity(values, like, unit)
    return given.m_as(target) if is_pint(like) else np.asarray(given.to_value(target))


def assigned(value: Array, like: Any) -> Any:
    """As an astropy class would store it: a Latitude checks its range, and a Longitude wraps."""
    from astropy.units import Quantity

    sample = quantity(np.zeros(1, value.dtype), like, like.unit)
    sample[0] = Quantity(value, like.unit, value.dtype, subok=True)
    return sample.value[0]


def _pint_difference(sample: Any) -> Any:
    """pint subtracts two levels in dBm as a plain ratio, but the spread is a number of dB."""
    if not sample._is_logarithmic:
        return sample - sample
    make = type(sample)
    step = make(1.0, sample.units).to_root_units() / make(0.0, sample.units).to_root_units()
    for name in _PINT_RATIOS:
        if math.isclose(step.m_as(name), 1):
            return make(1.0, name)
    raise TypeError(f"a spread of values in {sample.units} has no unit: convert them first")


def sample_of(measure: Measure | int, like: Any, unit: Any) -> Any:
    """A quantity with the class and the unit of a result. An integer is a power of the values."""
    sample = quantity(np.ones(1), like, unit)
    if measure is Measure.LEVEL or (measure is Measure.UNBOUNDED and is_pint(like)):
        return sample
    if measure is Measure.SUM:
        total = np.sum(sample)
        if unit_of(total) != unit:
            raise TypeError(f"values in {unit} have no sum: convert them to a linear unit first")
        return total
    if measure is Measure.PRODUCT:
        if unit != "":
            raise TypeError(
                f"the unit of a product of values in {unit} would vary: pass their numbers"
            )
        return sample
    if isinstance(measure, int):
        return sample**measure
    difference = _pint_difference(sample) if is_pint(like) else sample - sample
    if measure is Measure.UNBOUNDED:
        wider = sample + difference  # A latitude becomes a plain angle.
        try:
            type(wider)(-np.asarray(wider), unit)
        except ValueError:  # A distance cannot be negative.
            return quantity(np.ones(1), None, unit)
        return wider
    if measure is Measure.SPREAD:
        return difference
    return type(like)(1.0, difference.units**2) if is_pint(like) else difference**2


def product_of_spreads(series: list[tuple[Any, Any]]) -> Any:
    """A sample for the covariance of two series, from the class and the unit of each, or None."""
    spreads = [sample_of(Measure.SPREAD, like, unit) for like, unit in series if unit is not None]
    return reduce(operator.mul, spreads) if spreads else None
