"""fmax and fmin."""

from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nanstats import _dispatch
from nanstats._api import validate
from nanstats._autodiff.elementwise import pull_back_pairwise
from nanstats._dispatch import units, wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Arguments, Batch, Operation, Sizes, Spec
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.backend import Comparison, Shortcut
from nanstats._rules.space import AnyArray, Array
from nanstats._rules.statistics import Measure

_NUMBERS: tuple[type, ...] = (int, float, complex)
_ARRAYS = ("x1", "x2", "where")


def _unwrapped(library: Library, x: Any) -> Unwrapped:
    """Numbers stay on the host, and Python's stay as they are: they adapt to the other's dtype."""
    if type(x) in _NUMBERS:
        return Unwrapped(x)
    is_number = isinstance(x, (bool, np.generic)) or (type(x) is np.ndarray and not x.ndim)
    return wrappers.with_nulls(NUMPY.unwrap(x) if is_number else library.unwrap(x))


def _common_unit(values: list[Any], own_units: list[Any]) -> Any:
    """Zero, infinity and NaN are the same in every unit. Other bare values have no dimension."""
    for x, unit in zip(values, own_units, strict=True):
        if unit is None and (type(x) not in _NUMBERS or 0 < abs(x) < np.inf):
            return ""
    return next(unit for unit in own_units if unit is not None)


def _in_one_unit(sources: list[Unwrapped]) -> list[Unwrapped]:
    if all(source.unit is None for source in sources):
        return sources
    unit = _common_unit([x.values for x in sources], [x.unit for x in sources])
    measure = Measure.NUMBER if isinstance(unit, str) else Measure.UNBOUNDED

    def converted(source: Unwrapped) -> Unwrapped:
        values = np.asarray(wrappers.in_unit(source, unit))
        return wrappers.measured(source, measure)._replace(values=values)

    return [source if source.unit is None else converted(source) for source in sources]


def _skip_masked(comparison: Comparison, sources: list[Unwrapped], result: Array) -> Array:
    """Let a masked entry lose. Returns where both are masked."""
    first, second = (source.mask for source in sources)
    both: Array = np.zeros((), bool) if first is None or second is None else first & second
    shown = comparison.where
    for mask, other in (first, comparison.x2), (second, comparison.x1):
        if mask is not None:
            other = other.astype(comparison.dtype, copy=False)
            np.copyto(result, other, "unsafe", mask if shown is None else mask & shown)
    both = np.broadcast_to(both if shown is None else both & shown, result.shape)
    if dtypes.has_nan(result.dtype):
        np.copyto(result, validate.scalar(np.nan, result.dtype, "out"), where=both)
    return both


class Pairwise(Operation):
    def __init__(self, greater: bool) -> None:
        self.greater = greater

    def make_shortcut(self, kernels: Any) -> Shortcut:
        shortcut: Shortcut = kernels.families.elementwise.pairwise_shortcut(self.greater)
        return shortcut

    def bind(self, given: tuple[Any, ...]) -> Arguments:
        arguments = super().bind(given)
        if type(out := arguments["out"]) is tuple and len(out) == 1:
            (arguments["out"],) = out
        return arguments

    def fills_out(self, arguments: Arguments) -> bool:
        return arguments["where"] is True

    def unit_for(self, arguments: Arguments) -> Any:
        given = [arguments[name] for name in self.data]
        return _common_unit(given, [*map(units.unit_of, given)])

    def _dtype(self, library: Library, sources: list[Unwrapped], asked: Any) -> dtypes.DType:
        given = [type(x) if type(x) in _NUMBERS else library.dtype_of(x) for x, *_ in sources]
        asked = None if asked is None else library.numpy_dtype(asked)
        for dtype in (*given, asked):
            if isinstance(dtype, np.dtype) and dtypes.kind(dtype) == "?":
                raise TypeError(f"the dtype {dtype} is not supported")
        return np.fmax.resolve_dtypes((*given, None), signature=(None, None, asked))[2]

    def _validated(
        self, library: Library, arguments: Arguments
    ) -> tuple[Comparison, list[Unwrapped]]:
        sources = [_unwrapped(library, arguments[name]) for name in self.data]
        sources = _in_one_unit(wrappers.in_one_zone(sources))
        dtype = self._dtype(library, sources, arguments["dtype"])
        where, out = arguments["where"], arguments["out"]
        x1, x2 = (np.asarray(x, dtype) if type(x) in _NUMBERS else x for x, *_ in sources)
        where = None if where is True else library.unwrap(where)
        shapes = [x1.shape, x2.shape, () if where is None else where.values.shape]
        if out is not None:
            library.check_writeable(out)
            shapes.append(out.shape)
        shape = np.broadcast_shapes(*map(tuple, shapes))
        if out is not None:
            validate.out(library, out, shape, dtype, same_kind=True)
        if where is not None:
            where = validate.shown(library, where, shape)
        return Comparison(x1, x2, self.greater, dtype, shape, out, where), sources

    def _blank(self, library: Library, comparison: Comparison) -> AnyArray:
        """Where the result goes if not all of it is computed. What is left out is missing."""
        dtype = comparison.dtype
        blank = validate.scalar(np.nan, dtype, "") if dtypes.has_nan(dtype) else np.zeros((), dtype)
        everywhere = library.xp.broadcast_to(library.from_numpy(blank), comparison.shape)
        return library.xp.asarray(everywhere, copy=True)

    def run(self, library: Library, arguments: Arguments) -> Any:
        out = arguments["out"]
        comparison, sources = self._validated(library, arguments)
        if comparison.where is not None and out is None:
            comparison = comparison._replace(out=self._blank(library, comparison))
        if library.xp is np:
            return self._run_wrapped(library, comparison, sources, out)
        return library.ask(lambda backend: backend.pairwise(library, comparison))

    def _run_wrapped(
        self, library: Library, comparison: Comparison, sources: list[Unwrapped], out: Any
    ) -> Any:
        """With NumPy's masks, units and subclasses."""
        like = next((x for x in sources if x.unit is not None), None)
        like = like or next((x for x in sources if x.like is not None), sources[0])
        if out is not None:
            like = like._replace(zone=None)
        masked_like = wrappers.first_masked(sources)
        has_mask = any(source.mask is not None for source in sources)
        is_plain = not has_mask and (out is None or type(out) in (np.ndarray, np.memmap))
        if out is not None and not is_plain:  # Nothing is written until all is known to fit.
            comparison = comparison._replace(out=wrappers.unwrap(out).values.copy())
            if comparison.where is not None and wrappers.unwrap(out).unit != like.unit:
                raise ValueError("with where=, out must have the unit of the result")
        result = np.asarray(library.ask(lambda backend: backend.pairwise(library, comparison)))
        if out is not None and is_plain:
            return out
        is_empty = _skip_masked(comparison, sources, result) if has_mask else None
        if hasattr(out, "mask"):
            untouched = np.False_ if comparison.where is None else out.mask & ~comparison.where
            is_empty, masked_like = np.asarray(untouched | (is_empty is not None and is_empty)), out
        elif out is not None and is_empty is not None:
            if is_empty.any() and not dtypes.has_nan(result.dtype):
                raise ValueError(
                    f"both entries are masked, and out of dtype {out.dtype} has no NaN"
                )
            is_empty = None
        wrapped = wrappers.rewrap(like._replace(masked_like=masked_like), result, is_empty)
        if out is None:
            return wrapped
        wrappers.store(out, wrapped, like.unit)
        return out

    def infer_results(self, arguments: Arguments, sizes: Sizes | None = None) -> list[Spec]:
        comparison, _ = self._validated(NUMPY, arguments)
        if not sizes:
            return [(comparison.shape, comparison.dtype)]
        axes = zip_longest(*map(reversed, sizes.values()), fillvalue=1)
        lengths = [next((n for n in axis if n != 1), 1) for axis in axes]
        return [(tuple(reversed(lengths)), comparison.dtype)]

    def build_graph(self, arguments: Arguments, stand_ins: Arguments) -> Any:
        from nanstats._dask import elementwise

        return elementwise.pairwise(self, arguments, self.infer_results(stand_ins))

    def batch(self, arguments: Arguments, batched: set[str]) -> Batch | None:
        ndims = {name: np.ndim(arguments[name]) - (name in batched) for name in _ARRAYS}
        aligned = {
            name: arguments[name][(slice(None), *[None] * (max(ndims.values()) - ndims[name]))]
            for name in batched
        }
        return arguments | aligned, 0

    def vjp(
        self, library: Library, arguments: Arguments, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        comparison, sources = self._validated(library, arguments)
        masks = [source.mask for source in sources]
        return pull_back_pairwise(library, comparison, masks, self.data.index(name), cotangents[0])


_DOC = """The elementwise {extreme} of two arrays, in which a NaN loses to a number.

`numpy.{extreme}` gives NaN wherever either operand is NaN. This gives NaN only where
both are. A masked entry loses likewise, and {zero} wins between two zeros.

Parameters
----------
x1, x2 : array_like
    Of any array library. They are broadcast and promoted as in NumPy.
out : array, optional
    An array to fill and return. It may overlap the arguments.
where : array_like of bool, optional
    Where False, `out` keeps its entry. Without `out`, the result there is NaN, or
    0 if its dtype has no NaN.
dtype : dtype, optional
    The dtype to compare in, and of the result.

Returns
-------
array or scalar
    Of the operands' library and on their device.

Examples
--------
>>> nanstats.{name}([2, 3, np.nan], [1, np.nan, 5])
{result}
"""


@Pairwise(greater=True).defines
def fmax(
    x1: ArrayLike,
    x2: ArrayLike,
    out: AnyArray | None = None,
    *,
    where: ArrayLike = True,
    dtype: Any = None,
) -> Any:
    return _dispatch.call("fmax", (x1, x2, out, where, dtype))


@Pairwise(greater=False).defines
def fmin(
    x1: ArrayLike,
    x2: ArrayLike,
    out: AnyArray | None = None,
    *,
    where: ArrayLike = True,
    dtype: Any = None,
) -> Any:
    return _dispatch.call("fmin", (x1, x2, out, where, dtype))


fmax.__doc__ = _DOC.format(name="fmax", extreme="maximum", zero="+0", result="array([2., 3., 5.])")
fmin.__doc__ = _DOC.format(name="fmin", extreme="minimum", zero="-0", result="array([1., 3., 5.])")
