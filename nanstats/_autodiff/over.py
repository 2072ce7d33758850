"""The adjoint of each shape: every position gets the sum over the results that it is part of."""

import math

import numpy as np

from nanstats._dispatch.library import Library
from nanstats._rules.over import Group, Move, Over, Reduce, Windows
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import SUM


def _of_groups(library: Library, over: Group, data: Data, x: AnyArray) -> AnyArray:
    (axis,), xp = over.axes, library.xp
    of_none = xp.zeros(Reduce(over.axes).with_ones(x.shape), dtype=x.dtype, device=library.device)
    places = np.asarray(data.labels).clip(-1, over.count - 1) + 1
    return library.take(xp.concat([of_none, x], axis=axis), places, axis)


def _of_windows(library: Library, over: Windows, x: AnyArray) -> AnyArray:
    xp, (size,), (before,) = library.xp, over.sizes, over.before
    mirrored = Move(over.axes, over.sizes, (size - 1 - before,), min_count=0)

    def sums(terms: AnyArray) -> AnyArray:
        return library.compute(Plan(SUM, mirrored, library.dtype_of(terms)), Data(terms)).result

    is_nan = x != x
    if library.warns and not xp.any(is_nan):  # A device is not waited for.
        return sums(x)
    # The sums skip NaN, but one in a cotangent must show.
    return xp.where(sums(library.cast(is_nan, np.dtype(np.float32))) > 0, math.nan, sums(x))


def adjoint(library: Library, over: Over, data: Data, x: AnyArray) -> AnyArray:
    """`x` has an entry for each result. What is returned broadcasts to the values."""
    if isinstance(over, Reduce):
        return library.xp.reshape(x, over.with_ones(data.values.shape))
    if isinstance(over, Group):
        return _of_groups(library, over, data, x)
    return _of_windows(library, over, x)
