"""Which dtypes a statistic takes in each shape, and which it gives."""

from typing import Any, NamedTuple

import numpy as np

from nanstats._dispatch import wrappers
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Arguments
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.over import AnyWindows, Decay, Group, Over, Rank, Reduce, Scan
from nanstats._rules.plan import Quantiles, dtype_for_groups, dtype_for_windows
from nanstats._rules.statistics import REALS, Accumulator, Measure, Output, Statistic

_DOUBLE = np.dtype(np.float64)


class Chosen(NamedTuple):
    """As `Plan` has them."""

    dtype: DType
    rounded_to: DType | None = None


def check(library: Library, statistic: Statistic, over: Over, values: DType) -> None:
    kind = dtypes.kind(values)
    if kind == "?":
        raise TypeError(f"the dtype {values} is not supported")
    if values.names:
        raise TypeError(f"a has the fields {values.names}: pass one of them, or stack them")
    if not isinstance(over, Reduce | Rank) and kind not in "biufcmMO":
        raise TypeError(f"a must be an array of numbers or times, not of {values}")
    kinds = REALS if isinstance(over, Decay) else statistic.kinds
    if kind not in kinds and kinds == REALS:
        raise TypeError(f"a must be an array of real numbers, not of {values}")
    if kind not in kinds:
        raise TypeError(f"values of dtype {values} have no {statistic.name}")
    if kind == "c" and library.xp is not np and statistic.accumulator is Accumulator.EXTREME:
        raise TypeError(f"complex arrays of {library.name} have no {statistic.name}")


def _as_in_numpy(
    library: Library, statistic: Statistic, values: DType, arguments: Arguments
) -> DType:
    """`dtype=` and `out=` decide what sums and moments are made in."""
    dtype, asked, out = statistic.result_dtype(values), arguments.get("dtype"), arguments["out"]
    asked = None if asked is None else library.numpy_dtype(asked)
    stored_as: Any = library.dtype_of(out) if hasattr(out, "dtype") else None
    divides = statistic.output in (Output.MEAN, Output.VARIANCE, Output.DEVIATION)
    if divides and dtypes.kind(values) in "fc":
        for name, one in ("dtype", asked), ("out", stored_as):
            if one is not None and dtypes.kind(one) not in "fc":
                raise TypeError(f"If a is inexact, then {name} must be inexact")
    if values.kind == "M" and asked is not None and asked.kind != "M":
        raise TypeError(f"a mean of datetimes cannot have the dtype {asked}")
    if asked is not None:
        return dtypes.selected_dtype(asked)
    # A result must not overflow, or lose part of a tick, on its way into a wider `out`.
    is_alike = stored_as is not None and dtypes.kind(dtype) == dtypes.kind(stored_as) in "fmM"
    if is_alike and (divides or statistic.output is Output.TOTAL):
        return np.promote_types(dtype, stored_as)
    return dtype


def _for_shape(statistic: Statistic, over: Over, values: DType, natural: DType, fill: Any) -> DType:
    if isinstance(over, AnyWindows | Decay):
        return dtype_for_windows(over, values, natural)
    if isinstance(over, Group):
        is_marked = fill is not None and wrappers.unwrap(fill).values.dtype.kind in "biu"
        return natural if is_marked else dtype_for_groups(statistic, natural)
    return _DOUBLE if isinstance(over, Rank) else natural


def _rounded(
    statistic: Statistic, picks: bool, values: DType, natural: DType, asked: DType
) -> Chosen:
    """A result is found as exactly as without `dtype=`, or more so."""
    is_count = statistic.measures == (Measure.NUMBER,)
    is_beyond_doubles = dtypes.is_wide_integer(values) or asked.kind == "b"
    if asked == natural and is_beyond_doubles and not is_count:
        return Chosen(asked)
    if natural.kind in "cmMO" or natural.char == "g":
        if not np.can_cast(natural, asked, "same_kind") and natural.kind not in "fO":
            raise TypeError(f"a result of dtype {natural} cannot be given as {asked}")
        return Chosen(natural, asked)
    if dtypes.kind(asked) not in "iufc":
        raise TypeError(f"dtype must be one of numbers, not {asked}")
    picks |= statistic.accumulator is not None and statistic.output is Output.VALUE
    return Chosen(natural if picks and dtypes.kind(natural) == "f" else _DOUBLE, asked)


def choose(
    library: Library,
    statistic: Statistic,
    over: Over,
    values: DType,
    quantiles: Quantiles,
    of_quantiles: DType | None,
    arguments: Arguments,
) -> Chosen:
    """`of_quantiles` is what q and its method give, if the statistic has them."""
    if statistic.accumulator is not None and type(over) in (Reduce, Scan):
        return Chosen(_as_in_numpy(library, statistic, values, arguments))
    if "paired_dtype" in arguments:
        pair = (statistic.result_dtype(one) for one in (values, arguments["paired_dtype"]))
        values = dtypes.interpolated_dtype(*pair)
    natural = statistic.result_dtype(values) if of_quantiles is None else of_quantiles
    default = _for_shape(statistic, over, values, natural, arguments.get("fill_value"))
    if arguments.get("dtype") is None:
        return Chosen(default)
    asked = dtypes.selected_dtype(library.numpy_dtype(arguments["dtype"]))
    if asked == default:
        return Chosen(default)
    return _rounded(statistic, not quantiles.method.interpolates, values, natural, asked)
