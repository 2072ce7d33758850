"""From a backend's outcome to the results that the user gets."""

from typing import Any

import numpy as np

from nanstats._api import validate
from nanstats._dispatch import wrappers
from nanstats._dispatch.library import Library
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.frames import stacked
from nanstats._rules.messages import UNMARKED_MESSAGE, complain_of_empty
from nanstats._rules.missing import fill_value
from nanstats._rules.over import AnyWindows, Ints, Reduce, Scan, Series
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.rounding import rounded
from nanstats._rules.space import HOST, AnyArray
from nanstats._rules.statistics import COUNT, Empty, Measure


def _propagate_nulls(plan: Plan, data: Data, outcome: Outcome) -> Outcome:
    """A slice with a table's null has no result, as if that were a NaN."""
    nulls: Any = data.mask if data.where is None else data.mask & data.where
    has_null = nulls.any(axis=plan.over.axes)
    is_empty = np.asarray(outcome.is_empty | has_null)
    is_reported = is_empty & ~has_null if dtypes.has_nan(plan.dtype) else is_empty
    result = np.where(has_null, fill_value(HOST, plan.dtype, data), outcome.result)
    return Outcome(result, bool(is_reported.any()), is_empty)


def _storable(library: Library, plan: Plan, data: Data, outcome: Outcome) -> AnyArray:
    """Make sure that no missing result passes for a number."""
    xp, result, nodata, stored_as = library.xp, outcome.result, data.nodata, plan.stored_as
    any_empty = outcome.any_empty and plan.fills_empty
    if any_empty and nodata is None:
        for dtype in (plan.dtype, stored_as):
            if not dtypes.has_nan(dtype):
                raise ValueError(
                    f"a slice has no values, and a result of dtype {dtype} cannot hold NaN: "
                    "pass nodata= to mark such slices"
                )
    if stored_as == plan.dtype or dtypes.has_nan(stored_as):
        return result
    is_missing = result != result
    if any_empty and nodata is not None and not dtypes.has_nan(plan.dtype):
        is_missing = result == library.from_numpy(nodata)
    if not xp.any(is_missing):
        return result
    if nodata is None:
        raise TypeError(f"cannot store NaN in out of dtype {stored_as}")
    stored = library.cast(xp.where(is_missing, xp.zeros_like(result), result), stored_as)
    return xp.where(is_missing, library.from_numpy(validate.nodata(nodata[()], stored_as)), stored)


def _filled(
    library: Library, plan: Plan, data: Data, result: AnyArray, is_few: AnyArray
) -> AnyArray:
    """With a fill value for the slices that have too few values."""
    xp, filling = library.xp, data.fill_value
    if filling is None and dtypes.has_nan(plan.dtype):
        filling = dtypes.nan_of(plan.dtype)
    elif filling is None and data.nodata is not None and plan.marks_with_nodata:
        filling = data.nodata.astype(plan.dtype)
    # A device is waited for only if there is nothing to fill with.
    if (filling is None or library.warns) and not xp.any(is_few):
        return result
    if filling is None and isinstance(plan.over, AnyWindows | Scan):
        raise ValueError(UNMARKED_MESSAGE)
    if filling is None:
        raise ValueError(
            f"a slice or a group has too few values, and a result of dtype {plan.dtype} cannot "
            "hold NaN: pass fill_value= to mark it"
        )
    return library.cast(xp.where(is_few, library.from_numpy(filling), result), plan.dtype)


def _shows_mask(plan: Plan, data: Data, source: Unwrapped, out: Any) -> bool:
    """A table gets a masked result only if nothing else could mark an empty slice."""
    if source.mask is None or plan.statistic.empty is Empty.COUNTED:
        return False
    if source.has_nulls:  # Like NaN, they have a sum of 0 and no position.
        is_marked = data.fill_value is not None or dtypes.has_nan(plan.final_dtype)
        is_marked |= data.nodata is not None and plan.marks_with_nodata
        return plan.fills_empty and not is_marked and out is None
    return out is None or hasattr(out, "mask")


def _mask(library: Library, plan: Plan, data: Data, outcome: Outcome) -> AnyArray:
    shape = plan.over.result_shape(data.values.shape)
    if isinstance(plan.over, Reduce) and not plan.statistic.keeps_shape:
        return np.asarray(outcome.is_empty).reshape(shape)
    if plan.fills_empty:
        is_nan = outcome.result != outcome.result
        return is_nan[0] if len(plan.statistic.measures) > 1 else is_nan
    if isinstance(plan.over, Scan):  # As in NumPy, running sums are masked where the values are.
        return stacked(data).mask.reshape(shape)  # type: ignore[union-attr]
    if outcome.is_empty is not None:
        return outcome.is_empty
    return library.compute(Plan(COUNT, plan.over, np.dtype(np.intp)), data).result == 0


def _with_gaps_marked(
    library: Library, plan: Plan, data: Data, source: Unwrapped, outcome: Outcome, out: Any
) -> tuple[Outcome, AnyArray | None]:
    """Too few values get their fill value, or else a mask, which is returned too."""
    is_few: Any = None if plan.asked_count is None else outcome.is_empty
    if is_few is not None:  # These slices are dealt with here, and not as empty ones.
        outcome = Outcome(outcome.result, False, is_few & False)
    if not plan.quantiles.skips_nan and source.has_nulls:
        outcome = _propagate_nulls(plan, data, outcome)
    mask = _mask(library, plan, data, outcome) if _shows_mask(plan, data, source, out) else None
    if is_few is not None and (mask is None or data.fill_value is not None):
        outcome = outcome._replace(result=_filled(library, plan, data, outcome.result, is_few))
    if is_few is not None and mask is not None:
        is_few = np.reshape(is_few, plan.over.result_shape(data.values.shape))
        mask = mask | is_few if data.fill_value is None else mask & ~is_few
    return outcome, mask


def _in_shape(library: Library, outcome: Outcome, shape: Ints) -> Outcome:
    if outcome.result.ndim == len(shape):
        return outcome
    return outcome._replace(result=library.xp.reshape(outcome.result, shape))


def results(
    library: Library,
    plan: Plan,
    data: Data,
    source: Unwrapped,
    outcome: Outcome,
    measures: tuple[Measure, ...],
    out: Any,
) -> Any:
    """One for each measure, dressed like the input; or `out`."""
    shape = (len(measures),) * (len(measures) > 1) + plan.result_shape(data.values.shape)
    if plan.scale != 1:
        with np.errstate(over="ignore"):
            outcome = outcome._replace(result=library.cast(outcome.result / plan.scale, plan.dtype))
    if isinstance(plan.over, Series):
        outcome = _in_shape(library, outcome, shape)
    outcome, mask = _with_gaps_marked(library, plan, data, source, outcome, out)
    outcome = _in_shape(library, outcome, shape)
    if plan.rounded_to is not None:
        outcome = outcome._replace(result=rounded(library, plan, outcome.result, mask))
        plan = plan._replace(dtype=plan.rounded_to)
    result, complains = outcome.result, mask is None and outcome.any_empty
    complains &= plan.reports_empty or plan.asked_count is not None
    is_error = complains and plan.statistic.empty is Empty.ERROR
    if mask is None and (complains or plan.stored_as != plan.dtype) and not is_error:
        result = _storable(library, plan, data, outcome)
    if complains:
        of_times = library.dtype_of(data.values).kind in "mM"
        complain_of_empty(plan.statistic, library.warns, of_times)
    if out is None and plan.stored_as != plan.dtype:
        result = library.cast(result, plan.stored_as)
    if source.zone is not None and out is not None and out.dtype.kind != "O":
        source = source._replace(zone=None)
    wrapped = []
    for i, measure in enumerate(measures):
        like = wrappers.measured(source, measure)
        wrapped.append(library.rewrap(like, result if len(measures) == 1 else result[i, ...], mask))
    if out is None:
        return tuple(wrapped) if len(wrapped) > 1 else wrapped[0]
    library.store(out, wrapped[0], like.unit)
    return out
