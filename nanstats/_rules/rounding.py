"""A result in the dtype that was asked for, on the array API."""

import numpy as np

from nanstats._rules.messages import UNFIT_MESSAGE, UNMARKED_MESSAGE
from nanstats._rules.plan import Plan
from nanstats._rules.space import AnyArray, Array, Space

_EXACT_IN_DOUBLE = 2**53 - 1


@np.errstate(over="ignore")
def rounded(space: Space, plan: Plan, result: AnyArray, mask: Array | None) -> AnyArray:
    """What is masked becomes 0, unless there is a marker."""
    xp, dtype = space.xp, plan.rounded_to
    if space.dtype_of(result) == dtype or dtype.kind not in "iu":
        return space.cast(result, dtype)
    real = np.promote_types(space.dtype_of(result), np.float64)
    whole = xp.round(space.cast(result, real if real.kind == "f" else np.dtype(np.float64)))
    is_nan, limits = whole != whole, np.iinfo(dtype)
    least, most = max(limits.min, -_EXACT_IN_DOUBLE), min(limits.max, _EXACT_IN_DOUBLE)
    if xp.any((whole < least) | (whole > most)):
        raise ValueError(UNFIT_MESSAGE)
    if plan.marker is None and xp.any(is_nan if mask is None else is_nan & ~mask):
        raise ValueError(UNMARKED_MESSAGE)
    marker = space.from_numpy(np.array(plan.marker or 0, dtype))
    return space.cast(
        xp.where(is_nan, marker, space.cast(xp.where(is_nan, 0, whole), dtype)), dtype
    )
