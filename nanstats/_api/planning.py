"""From the options of a call to its plan. Plans are cached, since validation can take longer than
a kernel needs for a million values."""

import datetime
import math
from contextlib import suppress
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nanstats._api import result_dtypes, shapes, validate
from nanstats._dispatch import wrappers
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import ROLES, Arguments, Role, has_role
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType, WeakNumbers
from nanstats._rules.methods import METHODS, Method
from nanstats._rules.over import AnyWindows, Group, Over, Pairs, Reduce, Scan, Series, Windows
from nanstats._rules.plan import STD_PER_MAD, Clipping, Plan, Quantiles
from nanstats._rules.space import Array
from nanstats._rules.statistics import ARGQUANTILE, QUANTILE, Empty, Output, Statistic

if TYPE_CHECKING:
    from nanstats._api.statistical import Statistical

_MAD_OF_NORMAL = 0.6744897501960817
_MAX_PLANS = 256
_MAX_KEY_ITEMS = 256
_PLAIN = {type(None), bool, int, float, str}
_ARRAYS = {
    name for name in ROLES if not has_role(name, Role.PARAMETER) or has_role(name, Role.ALIGNED)
}


class Scalars(NamedTuple):
    """As `Data` has them."""

    nodata: Array | None
    initial: Array | None
    constant: Array | None
    fill_value: Array | None


_plans: dict[Any, tuple[Plan, Scalars]] = {}


def given(x: Any) -> Any:
    return None if x is np._NoValue else x


def _reached_when_rounded(q: Array, method: Method, length: int) -> Array:
    """The least share of the weight that rounds to `q`, if that is a float32 or float16.

    NumPy compares the shares in the dtype of q. As for ranks, that holds while it is fine enough.
    """
    if method.splitter == 1 or length * method.splitter >= 2**50:
        return q
    # Half the way to the float below, and then past the tie.
    half_step = np.spacing(np.nextafter(q, 0)) * (method.splitter - 1) / 2
    return np.where((q > 0) & (q < 1), np.nextafter(q - half_step, 1), q)


def _quantiles(
    arguments: Arguments, q_scale: int, values: DType, length: int
) -> tuple[Quantiles, DType]:
    """And the result's dtype."""
    quantiles, q_dtype = Quantiles(), None
    if "q" in arguments:
        if values.kind == "c":
            raise TypeError("a must be an array of real numbers")
        q, q_dtype = validate.quantiles(arguments["q"], q_scale)
        method = validate.method(arguments["method"])
        if arguments["method"] == "linear" and q_dtype.kind in "biu":
            method = METHODS["lower"]
        if dtypes.kind(q_dtype) == "f" and q_dtype.itemsize < 8:
            method = method.in_precision(dtypes.significant_bits(q_dtype))
        if type(arguments["q"]) in (int, float):
            q_dtype = None
        if values.kind in "mM":
            q = q.astype(np.float64)
        if arguments.get("weights") is not None:
            q = _reached_when_rounded(q, method, length)
        quantiles = Quantiles.of(np.asarray(q), method)
    if not quantiles.method.interpolates:
        return quantiles, dtypes.selected_dtype(values)
    if dtypes.kind(values) not in "biufcmMO":
        raise TypeError(f"cannot interpolate between values of dtype {values}")
    return quantiles, dtypes.interpolated_dtype(values, q_dtype)


def _positive(value: Any, name: str) -> float:
    if not isinstance(value, (float, Real)) or not float(value) > 0:
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def _scale(scale: Any) -> float:
    is_normal = isinstance(scale, str) and scale.lower() == "normal"
    return _MAD_OF_NORMAL if is_normal else _positive(scale, "scale, unless 'normal',")


def _clipping(arguments: Arguments) -> Clipping:
    sigma, maxiters, stdfunc = (arguments[name] for name in ("sigma", "maxiters", "stdfunc"))
    sigma = _positive(sigma, "sigma")
    lower, upper = (
        sigma if arguments[name] is None else _positive(arguments[name], name)
        for name in ("sigma_lower", "sigma_upper")
    )
    if maxiters is not None and (not isinstance(maxiters, (int, Integral)) or int(maxiters) < 1):
        raise ValueError(f"maxiters must be a positive integer or None, not {maxiters!r}")
    if stdfunc not in ("std", "mad_std"):
        raise ValueError(f"stdfunc must be 'std' or 'mad_std', not {stdfunc!r}")
    return Clipping(
        lower,
        upper,
        mad_scale=STD_PER_MAD if stdfunc == "mad_std" else 0,
        maxiters=min(int(maxiters or 2**62), 2**62),
        # astropy takes back a clipped value that the last bounds include, if an axis is given.
        may_return=not arguments.get("is_flat", arguments["axis"] is None),
    )


def _ddof(arguments: Arguments) -> float:
    ddof, correction = arguments.get("ddof") or 0, given(arguments.get("correction"))
    if correction is not None and ddof:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    ddof = ddof if correction is None else correction
    if not isinstance(ddof, Real) or not np.isfinite(float(ddof)):
        raise TypeError(f"ddof must be a finite real number, not {ddof!r}")
    return float(ddof)


def _needs_report(
    plan: Plan, source: Unwrapped, values: DType, has_where: bool, has_nodata: bool
) -> bool:
    """Whether an empty slice could pass for a number. Only then is a device waited for."""
    may_be_empty = has_where or has_nodata or dtypes.has_nan(values) or 0 in source.values.shape
    holds_nan = dtypes.has_nan(np.dtype(plan.stored_as))
    is_marked = holds_nan and dtypes.has_nan(plan.dtype)
    if plan.statistic.empty is not Empty.ERROR:  # No `nodata` could mark a position as missing.
        is_marked |= has_nodata and (plan.stored_as == plan.dtype or holds_nan)
    return may_be_empty and not is_marked


def _refuse_naive_times(arguments: Arguments) -> None:
    for name in ("nodata", "initial", "cval", "fill_value"):
        x = arguments.get(name)
        if isinstance(x, datetime.datetime) and x == x and x.tzinfo is None:
            raise TypeError(f"the times have a zone, so {name} needs one too")


def _scalars(
    statistic: Statistic, arguments: Arguments, source: Unwrapped, values: DType, result: DType
) -> Scalars:
    if source.zone is not None:
        _refuse_naive_times(arguments)
    nodata, initial, constant = arguments["nodata"], given(arguments.get("initial")), None
    if nodata is not None:
        nodata = validate.nodata(wrappers.magnitude(nodata, source.unit), values)
    if initial is not None:
        initial = validate.scalar(wrappers.magnitude(initial, source.unit), result, "initial")
    if shapes.has_constant(arguments):
        cval = wrappers.magnitude(arguments["cval"], source.unit)
        constant = validate.scalar(cval, values, "cval") if np.all(cval == cval) else None
    if (fill_value := arguments.get("fill_value")) is not None:
        unit = wrappers.measured(source, statistic.measures[0]).unit
        fill_value = validate.scalar(wrappers.magnitude(fill_value, unit), result, "fill_value")
    return Scalars(nodata, initial, constant, fill_value)


def _asked_count(
    statistic: Statistic, over: Over, dtype: DType, arguments: Arguments
) -> int | None:
    if isinstance(over, AnyWindows | Series | Pairs):
        return None
    if arguments.get("min_count") is not None:
        return validate.integer(arguments["min_count"], "min_count", 0)
    if arguments.get("fill_value") is not None:
        return int(given(arguments.get("initial")) is None)
    # Groups give no warnings, but an integer has nothing that could stand for none.
    is_unmarked = statistic.empty in (Empty.MISSING, Empty.ERROR) and not dtypes.has_nan(dtype)
    return 1 if isinstance(over, Group) and is_unmarked else None


def _needs_counting(plan: Plan, source: Unwrapped, has_where: bool, has_nodata: bool) -> bool:
    """For integers from windows or a fill: whether a backend may leave some gap unmarked."""
    if dtypes.has_nan(plan.dtype) or not plan.fills_empty:
        return False
    if source.mask is not None:
        return True
    if has_nodata:
        return plan.statistic.empty is not Empty.MISSING
    return has_where or plan.min_count > 1


def _check_room_for_counts(plan: Plan, shape: tuple[int, ...]) -> None:
    """A float that is too narrow would round a count or a position to another."""
    dtype, over = plan.rounded_to, plan.over
    if plan.statistic.output not in (Output.COUNT, Output.POSITION) or dtype.kind not in "fc":
        return
    most = math.prod(over.sizes if isinstance(over, Windows) else (shape[i] for i in over.axes))
    if most > 2 ** (np.finfo(dtype).nmant + 1):
        raise ValueError(f"dtype is {dtype}, which cannot hold each whole number up to {most}")


def _with_marker(plan: Plan, scalars: Scalars) -> tuple[Plan, Scalars]:
    """For a result that is rounded to integers. Until then, NaN stands for the fill value."""
    if scalars.fill_value is not None:
        filled = scalars._replace(fill_value=dtypes.nan_of(plan.dtype))
        return plan._replace(marker=scalars.fill_value.item()), filled
    if scalars.nodata is not None and plan.marks_with_nodata:
        with suppress(ValueError):  # It is not needed unless a result is missing.
            marker = validate.scalar(scalars.nodata[()], plan.rounded_to, "nodata")
            return plan._replace(marker=marker.item()), scalars
    return plan, scalars


def _plan(
    operation: "Statistical",
    library: Library,
    arguments: Arguments,
    source: Unwrapped,
    has_where: bool,
) -> tuple[Plan, Scalars]:
    statistic, out = operation.statistic, arguments["out"]
    shape, values = tuple(source.values.shape), library.dtype_of(source.values)
    over = shapes.READERS[operation.over](arguments, shape)
    result_dtypes.check(library, statistic, over, values)
    quantiles, of_quantiles = Quantiles(), None
    if statistic in (QUANTILE, ARGQUANTILE):
        length = math.prod(shape[axis] for axis in over.axes)
        quantiles, of_quantiles = _quantiles(arguments, operation.q_scale, values, length)
    if statistic is ARGQUANTILE:
        of_quantiles = None
        if METHODS[arguments["method"]].interpolates:
            raise ValueError(
                f"method={arguments['method']!r} may give a result between two values, which has "
                "no position: use one that picks a value, such as 'lower' or 'nearest'"
            )
    dtype, rounded_to = result_dtypes.choose(
        library, statistic, over, values, quantiles, of_quantiles, arguments
    )
    is_matrix = isinstance(source.like, np.matrix) and not quantiles.shape
    if isinstance(over, Reduce) and is_matrix and len(over.axes) == 1:
        over = Reduce(over.axes, keepdims=True)
    final = dtype if rounded_to is None else rounded_to
    scalars = _scalars(statistic, arguments, source, values, final)
    if scalars.nodata is not None and scalars.nodata != scalars.nodata:
        scalars = scalars._replace(nodata=None)
    elif not operation.skips_nan:
        quantiles = quantiles._replace(skips_nan=False)
    is_weak = statistic is QUANTILE and arguments.get("dtype") is None
    plan = Plan(
        statistic,
        over,
        dtype,
        stored_as=dtypes.shown_dtype(final, values, arguments.get("q") if is_weak else None),
        quantiles=quantiles,
        clipping=_clipping(arguments) if "sigma" in arguments else Clipping(),
        ddof=_ddof(arguments),
        has_center=given(arguments.get("mean")) is not None,
        scale=_scale(arguments.get("scale", 1)),
        asked_count=_asked_count(statistic, over, dtype, arguments),
        rounded_to=rounded_to,
    )
    has_nodata = scalars.nodata is not None
    if isinstance(over, AnyWindows | Scan) and _needs_counting(plan, source, has_where, has_nodata):
        plan = plan._replace(asked_count=1)
    if rounded_to is not None:
        _check_room_for_counts(plan, shape)
    if rounded_to is not None and rounded_to.kind in "iu":
        plan, scalars = _with_marker(plan, scalars)
    if out is not None:
        # Of NumPy's functions, only `quantile` and `percentile` refuse to truncate into it.
        is_strict = "q" in arguments and not operation.skips_nan and quantiles.method.interpolates
        stored_as = validate.out(library, out, plan.result_shape(shape), final, is_strict)
        plan = plan._replace(stored_as=stored_as)
    complains = statistic.empty in (Empty.MISSING, Empty.ERROR) and not statistic.keeps_shape
    if complains and isinstance(over, Reduce) and plan.asked_count is None:
        needs_report = _needs_report(plan, source, values, has_where, has_nodata)
        plan = plan._replace(reports_empty=library.warns or needs_report)
    return plan, scalars


def _as_key(x: Any) -> Any:
    """Equal only for arguments that have the same effect. A TypeError if that is hard to tell."""
    if type(x) in _PLAIN:
        return repr(x)
    if type(x) in (list, tuple, WeakNumbers) and len(x) <= _MAX_KEY_ITEMS:
        return type(x), *map(_as_key, x)
    is_array = type(x) is np.ndarray or isinstance(x, np.generic)
    if is_array and x.dtype.kind in "biufmM" and x.size <= _MAX_KEY_ITEMS:
        return x.dtype, x.shape, x.tobytes()
    if isinstance(x, (type, np.dtype)):
        return type(x), x
    raise TypeError


def planned(
    operation: "Statistical",
    library: Library,
    arguments: Arguments,
    source: Unwrapped,
    has_where: bool,
) -> tuple[Plan, Scalars]:
    values, out = source.values, arguments["out"]
    if out is not None:
        library.check_writeable(out)
    try:
        options = [
            x if x is None else given(x) is x if name in _ARRAYS else _as_key(x)
            for name, x in arguments.items()
        ]
    except TypeError:
        return _plan(operation, library, arguments, source, has_where)
    forms = (
        values.shape,
        values.dtype,
        type(source.like),
        source.mask is None,
        has_where,
        len(options),
    )
    key = operation, library, *forms, *options, *(() if out is None else (out.shape, out.dtype))
    if (found := _plans.get(key)) is None:
        if len(_plans) >= _MAX_PLANS:
            _plans.clear()
        found = _plans[key] = _plan(operation, library, arguments, source, has_where)
    return found
