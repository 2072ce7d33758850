"""The operands that have a number for each value: a second series, and the alphas of a decay."""

from numbers import Real
from typing import Any

import numpy as np

from nanstats._api import validate
from nanstats._dispatch import wrappers
from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Arguments
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.over import Ints
from nanstats._rules.space import AnyArray


def shape_beside(given: Ints, shape: Ints, axis: Any) -> Ints:
    """With as many axes as `shape`. A single one runs along `axis`; others are as NumPy aligns."""
    after = len(shape) - 1 - validate.axis(axis, len(shape)) if len(given) == 1 else 0
    return (1,) * (len(shape) - len(given) - after) + given + (1,) * after


def _beside(library: Library, name: str, x: AnyArray, shape: Ints, axis: Any) -> AnyArray:
    own = shape_beside(tuple(x.shape), shape, axis)
    if len(own) > len(shape) or any(n not in (1, m) for n, m in zip(own, shape, strict=True)):
        raise ValueError(
            f"{name} has shape {tuple(x.shape)}, but must run along the axis of a, or broadcast "
            f"to its shape {shape}"
        )
    return (
        x if tuple(x.shape) == shape else library.xp.broadcast_to(library.xp.reshape(x, own), shape)
    )


def _check_real(library: Library, name: str, x: AnyArray) -> None:
    if dtypes.kind(library.dtype_of(x)) not in "biuf":
        raise TypeError(f"{name} must be real numbers, not of {x.dtype}")


def second_series(
    library: Library, arguments: Arguments, first: Unwrapped, where: AnyArray | None
) -> tuple[Unwrapped, AnyArray | None]:
    """`b` in the shape of the values; and `where`, less what is masked or `nodata` in it."""
    shape, axis = tuple(first.values.shape), arguments["axis"]
    b = wrappers.with_nulls(library.unwrap(arguments["b"]))
    _check_real(library, "b", b.values)
    left_out = [] if b.mask is None else [b.mask]
    if (nodata := arguments["nodata"]) is not None:
        held = validate.nodata(wrappers.magnitude(nodata, first.unit), library.dtype_of(b.values))
        left_out.append(b.values == library.from_numpy(held))
    for one in left_out:
        is_there = _beside(library, "b", library.xp.asarray(~one), shape, axis)
        where = is_there if where is None else where & is_there
    return b._replace(values=_beside(library, "b", b.values, shape, axis)), where


def alphas(
    library: Library, arguments: Arguments, shape: Ints
) -> tuple[float | None, AnyArray | None]:
    """One for all values, or else one for each."""
    given, message = arguments["alpha"], "alpha must be from 0 to 1"
    if not isinstance(given, Real):
        source = library.unwrap(wrappers.magnitude(given, ""))
        _check_real(library, "alpha", source.values)
        given = source.with_nan()
        if given.ndim or library.xp is not np:
            xp = library.xp
            if 0 not in given.shape and not (xp.min(given) >= 0 and xp.max(given) <= 1):
                raise ValueError(f"{message}, and not missing")
            return None, _beside(library, "alpha", given, shape, arguments["axis"])
    if not 0 <= float(given) <= 1:
        raise ValueError(f"{message}, not {given!r}")
    return float(given), None
