"""The gradients of fmax, fmin and index_fill."""

import numpy as np

from nanstats._dispatch.library import Library
from nanstats._rules import dtypes
from nanstats._rules.backend import Comparison, Filling
from nanstats._rules.space import AnyArray, Array


@np.errstate(all="ignore")
def pull_back_pairwise(
    library: Library,
    comparison: Comparison,
    masks: list[Array | None],
    which: int,
    cotangent: AnyArray,
) -> AnyArray:
    """To the operand that equals the result, and half to each if both do."""
    xp, dtype = library.xp, comparison.dtype
    given = [library.unwrap(x).values for x in (comparison.x1, comparison.x2)]
    pair = [
        library.cast(x, dtype) if mask is None else np.where(mask, dtype.type(np.nan), x)
        for x, mask in zip(given, masks, strict=True)
    ]
    plain = comparison._replace(x1=pair[0], x2=pair[1], where=None)
    result = library.ask(lambda backend: backend.pairwise(library, plain))
    is_chosen = pair[which] == result
    if comparison.where is not None:
        is_chosen = is_chosen & comparison.where
    cotangent = library.cast(cotangent, np.promote_types(dtype, np.float32))
    spread = xp.where(is_chosen, xp.where(pair[0] == pair[1], cotangent / 2, cotangent), 0)

    shape = tuple(given[which].shape)
    padded = (1,) * (spread.ndim - len(shape)) + shape
    if axes := tuple(i for i, n in enumerate(padded) if n != spread.shape[i]):
        spread = library.sum_accurately(spread, axes)
    return library.cast_gradient(xp.reshape(spread, shape), library.dtype_of(given[which]))


def pull_back_value(library: Library, filling: Filling, cotangent: AnyArray) -> AnyArray:
    positions = library.from_numpy(np.unique(filling.positions))
    return library.sum_accurately(library.xp.take(cotangent, positions, axis=filling.axis), None)


def pull_back_fill(
    library: Library, filling: Filling, mask: Array | None, cotangent: AnyArray, dtype: dtypes.DType
) -> AnyArray:
    cotangent = library.cast_gradient(cotangent, dtype)
    zeroing = filling._replace(x=cotangent, value=np.zeros((), dtype), in_place=False)
    gradient = library.ask(lambda backend: backend.fill(library, zeroing))
    return gradient if mask is None else np.where(mask, dtype.type(0), gradient)
