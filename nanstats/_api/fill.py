"""index_fill and index_fill_."""

from typing import Any, Never, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from nanstats import _dispatch
from nanstats._api import validate
from nanstats._autodiff.elementwise import pull_back_fill, pull_back_value
from nanstats._dispatch import units, wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Arguments, Batch, Operation, Sizes, Spec
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.backend import Filling, Shortcut
from nanstats._rules.space import AnyArray


class IndexFill(Operation):
    needs_shape = True

    def __init__(self, in_place: bool) -> None:
        self.in_place = in_place

    def make_shortcut(self, kernels: Any) -> Shortcut:
        shortcut: Shortcut = kernels.families.elementwise.fill_shortcut(self.in_place)
        return shortcut

    def bind(self, given: tuple[Any, ...]) -> Arguments:
        return super().bind(given) | {"out": given[0] if self.in_place else None}

    @property
    def differentiable(self) -> tuple[str, ...]:
        return "x", "value"

    def _validated(self, library: Library, arguments: Arguments) -> tuple[Filling, Unwrapped]:
        out, source = arguments["out"], library.unwrap(arguments["x"])
        if out is not None:
            library.check_writeable(out.magnitude if units.is_pint(out) else out, "x")
            source = library.unwrap(out)
        source = wrappers.as_floats_for(source, arguments["value"])
        x = source.values
        axis = validate.axis(arguments["axis"], x.ndim)
        index = validate.index(arguments["index"], x.shape[axis])
        value = wrappers.magnitude(arguments["value"], source.unit)
        value = validate.scalar(value, library.dtype_of(x), "value")
        if units.is_astropy(source.unit) and units.is_quantity(source.like):
            value = validate.scalar(units.assigned(value, source.like), x.dtype, "value")
        return Filling(x, index, axis, value, out is not None), source

    def run(self, library: Library, arguments: Arguments) -> Any:
        (filling, source), out = self._validated(library, arguments), arguments["out"]
        mask = source.mask
        if mask is not None:  # A filled entry is no longer masked.
            if getattr(source.masked_like, "hardmask", False):
                raise ValueError("x has a hard mask, which forbids assignment")
            if out is not None and mask.any():
                library.check_writeable(source.masked_like.mask, "the mask of x")
            mask = mask.copy()
            np.moveaxis(mask, filling.axis, 0)[filling.positions] = False
        if out is None:
            return library.rewrap(source, self._fill(library, filling), mask)
        try:
            self._fill(library, filling)
        finally:  # Ctrl-C is held back until the values are filled, and arrives just here.
            if source.mask is not None and source.mask.any():
                source.masked_like.mask[...] = mask
        return out

    def _fill(self, library: Library, filling: Filling) -> AnyArray:
        return library.ask(lambda backend: backend.fill(library, filling))

    def infer_results(self, arguments: Arguments, sizes: Sizes | None = None) -> list[Spec]:
        x = self._validated(NUMPY, arguments)[0].x
        return [(sizes["x"] if sizes else x.shape, dtypes.selected_dtype(x.dtype))]

    def build_graph(self, arguments: Arguments, stand_ins: Arguments) -> Any:
        from nanstats._dask import elementwise

        filling, _ = self._validated(NUMPY, stand_ins)
        return elementwise.fill(self, arguments, filling.positions, filling.axis)

    def batch(self, arguments: Arguments, batched: set[str]) -> Batch | None:
        if batched != {"x"}:
            return None
        return arguments | {
            "axis": validate.axis(arguments["axis"], arguments["x"].ndim - 1) + 1
        }, 0

    def vjp(
        self, library: Library, arguments: Arguments, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        filling, source = self._validated(library, arguments)
        dtype = dtypes.selected_dtype(library.dtype_of(filling.x))
        if name == "x":
            return pull_back_fill(library, filling, source.mask, cotangents[0], dtype)
        value = arguments["value"]
        # A Python number adapts to the array, but stays real if it is.
        weak = dtype if type(value) is complex else dtypes.real_dtype(dtype)
        dtype = weak if type(value) in (int, float, complex) else np.asarray(value).dtype
        return library.cast_gradient(pull_back_value(library, filling, cotangents[0]), dtype)


@IndexFill(in_place=False).defines
def index_fill(
    x: ArrayLike, index: ArrayLike, axis: SupportsIndex, value: Any, **unknown: Never
) -> Any:
    """A copy of `x` with the positions `index` along `axis` set to `value`.

    Parameters
    ----------
    x : array_like
        Of any array library and dtype.
    index : array_like of int
        One-dimensional. Positions may be negative or repeated.
    axis : int
        The axis that `index` refers to.
    value : scalar or 0-d array
        It must fit the dtype of `x`; a float is rounded.

    Returns
    -------
    array
        Of the library, device and dtype of `x`. Filled entries are not masked.

    Examples
    --------
    >>> nanstats.index_fill(np.eye(3, 4), [0, 2], 1, -1)
    array([[-1.,  0., -1.,  0.],
           [-1.,  1., -1.,  0.],
           [-1.,  0., -1.,  0.]])
    """
    return _dispatch.call("index_fill", (x, index, axis, value), unknown)


@IndexFill(in_place=True).defines
def index_fill_(
    x: AnyArray, index: ArrayLike, axis: SupportsIndex, value: Any, **unknown: Never
) -> Any:
    """Like `index_fill`, but changes `x` and returns it.

    A bad argument leaves `x` unchanged. Once the filling has begun, Ctrl-C waits for its end.

    Parameters
    ----------
    x : array
        Of any library whose arrays can be changed.
    index, axis, value
        As for `index_fill`.

    Examples
    --------
    >>> x = np.arange(5)
    >>> nanstats.index_fill_(x, [-1, 1], 0, 9) is x
    True
    >>> x
    array([0, 9, 2, 3, 9])
    """
    if x is None:
        raise TypeError("x must be an array, not None")
    return _dispatch.call("index_fill_", (x, index, axis, value), unknown)
