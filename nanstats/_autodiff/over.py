"""The adjoint of each shape: every position gets the sum over the results that it is part of."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from nanstats._dispatch.library import Library
from nanstats._rules.over import BackScan, Decay, Group, Move, Over, Period, Reduce, Scan, Windows
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import SUM


def _of_groups(library: Library, over: Group, data: Data, x: AnyArray) -> AnyArray:
    axis, xp, labels = over.axes[0], library.xp, np.asarray(data.labels)
    of_none = xp.zeros(Reduce((axis,)).with_ones(x.shape), dtype=x.dtype, device=library.device)
    places = labels.ravel().clip(-1, over.count - 1) + 1
    found = library.take(xp.concat([of_none, x], axis=axis), places, axis)
    found = xp.reshape(found, (*x.shape[:axis], *labels.shape, *x.shape[axis + 1 :]))
    return xp.moveaxis(found, tuple(range(axis, axis + labels.ndim)), over.axes)


def _sums(library: Library, over: Over, data: Data) -> AnyArray:
    return library.compute(Plan(SUM, over, library.dtype_of(data.values)), data).result


def _mirrored(over: Over) -> Over:
    if isinstance(over, Period):
        return Period(over.axes, over.ahead, over.back, min_count=0)
    if isinstance(over, Windows):
        return Move(over.axes, over.sizes, (over.sizes[0] - 1 - over.before[0],), min_count=0)
    return BackScan(over.axes)


def _decayed_sums(library: Library, over: Decay, alphas: AnyArray | None, x: AnyArray) -> AnyArray:
    """Backwards, each position decays by the alpha of the one after it."""
    xp, (axis,) = library.xp, over.axes
    alphas = None if alphas is None else xp.roll(xp.flip(alphas, axis=axis), 1, axis=axis)
    backwards = Data(xp.flip(xp.where(x == x, x, 0), axis=axis), paired=alphas)
    return xp.flip(_sums(library, dataclasses.replace(over, min_weight=0), backwards), axis=axis)


def _showing_nan(library: Library, sums: Callable[[AnyArray], AnyArray], x: AnyArray) -> AnyArray:
    """The sums skip NaN, but one in a cotangent must show."""
    xp, is_nan = library.xp, x != x
    if library.warns and not xp.any(is_nan):  # A device is not waited for.
        return sums(x)
    return xp.where(sums(library.cast(is_nan, np.dtype(np.float32))) > 0, math.nan, sums(x))


def adjoint(library: Library, over: Over, data: Data, x: AnyArray) -> AnyArray:
    """`x` has an entry for each result. What is returned broadcasts to the values."""
    if isinstance(over, Reduce):
        return library.xp.reshape(x, over.with_ones(data.values.shape))
    if isinstance(over, Group):
        return _of_groups(library, over, data, x)
    if isinstance(over, Decay):
        return _showing_nan(library, lambda x: _decayed_sums(library, over, data.paired, x), x)
    if isinstance(over, Scan):
        x = library.xp.reshape(x, data.values.shape)
    mirrored = _mirrored(over)
    return _showing_nan(library, lambda x: _sums(library, mirrored, Data(x, times=data.times)), x)
