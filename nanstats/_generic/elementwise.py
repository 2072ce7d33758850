"""fmax, fmin and index_fill."""

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.backend import Comparison, Filling
from nanstats._rules.space import AnyArray, Space


def _is_above(space: Space, a: AnyArray, b: AnyArray, kind: str) -> AnyArray:
    xp = space.xp
    if kind == "b":
        return a & ~b
    if kind == "c":
        return (xp.real(a) > xp.real(b)) | ((xp.real(a) == xp.real(b)) & (xp.imag(a) > xp.imag(b)))
    return (a > b) | ((a == b) & xp.signbit(b)) if kind == "f" else a > b


@np.errstate(all="ignore")
def pairwise(space: Space, comparison: Comparison) -> AnyArray:
    from array_api_compat import is_writeable_array

    xp, (x1, x2, greater, dtype, shape, out, where) = space.xp, comparison
    x1, x2 = (
        space.cast(space.from_numpy(x) if isinstance(x, np.ndarray) else x, dtype) for x in (x1, x2)
    )
    second_wins = _is_above(space, *((x2, x1) if greater else (x1, x2)), dtypes.kind(dtype))
    result = xp.where((second_wins & (x2 == x2)) | (x1 != x1), x2, x1)
    if out is None:
        return result
    result = space.cast(result, space.dtype_of(out))
    result = xp.broadcast_to(result if where is None else xp.where(where, result, out), shape)
    if not is_writeable_array(out):  # Then it is not the user's.
        return result
    out[...] = result
    return out


def fill(space: Space, filling: Filling) -> AnyArray:
    xp, (x, index, axis, value, in_place) = space.xp, filling
    before, value = (slice(None),) * axis, space.from_numpy(value)
    if xp is np and not in_place:
        x, in_place = x.copy("K"), True
    if not in_place:  # One pass, where a copy and an assignment would take two.
        is_filled = np.zeros((x.shape[axis],) + (1,) * (x.ndim - axis - 1), bool)
        is_filled[index] = True
        return xp.where(space.from_numpy(is_filled), value, x)
    if space.assigns_by_index:
        x[(*before, space.from_numpy(index))] = value
        return x
    index = np.unique(index)
    for run in np.split(index, np.flatnonzero(np.diff(index) > 1) + 1) if index.size else ():
        x[(*before, slice(int(run[0]), int(run[-1]) + 1), ...)] = value
    return x
