"""det and slogdet."""

from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from nanstats import _dispatch
from nanstats._autodiff.linalg import pull_back_det, pull_back_slogdet
from nanstats._dispatch import wrappers
from nanstats._dispatch.library import NUMPY, Library
from nanstats._dispatch.operation import Arguments, Batch, Operation, Sizes, Spec
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules import dtypes
from nanstats._rules.backend import Shortcut
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import Measure


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


class Determinant(Operation):
    needs_shape = True

    def __init__(self, as_logarithms: bool) -> None:
        self.as_logarithms, self.result_count = as_logarithms, 1 + as_logarithms

    def make_shortcut(self, kernels: Any) -> Shortcut:
        shortcut: Shortcut = kernels.families.linalg.determinant_shortcut(self.as_logarithms)
        return shortcut

    def unit_for(self, arguments: Arguments) -> Any:
        return "" if self.as_logarithms else Operation.unit_for(self, arguments)

    def measures(self, arguments: Arguments) -> tuple[Measure | int, ...]:
        if self.as_logarithms:
            return Measure.NUMBER, Measure.NUMBER
        order = np.shape(arguments["a"])[-1]
        return (order if order > 1 else Measure.LEVEL if order else Measure.NUMBER,)

    def _validated(self, library: Library, arguments: Arguments) -> tuple[Unwrapped, dtypes.DType]:
        source = library.unwrap(arguments["a"])
        a, given = source.values, library.dtype_of(source.values)
        if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
            raise LinAlgError(
                f"the last two axes must be square, but the shape is {tuple(a.shape)}"
            )
        if (given.char not in "fdFD" and dtypes.kind(given) not in "biu") or dtypes.is_bfloat16(
            given
        ):
            raise TypeError(f"the dtype {given} has no determinant: cast it to float32 or float64")
        dtype = dtypes.interpolated_dtype(given, None)
        if source.unit is not None and self.as_logarithms:
            source = Unwrapped(wrappers.in_unit(source, ""), *source[1:3])
        if source.mask is not None and source.mask.any():
            source = source._replace(
                values=np.where(source.mask, dtype.type(np.nan), source.values)
            )
        return source, dtype

    def run(self, library: Library, arguments: Arguments) -> Any:
        source, dtype = self._validated(library, arguments)
        a, mask = source.values, source.mask
        found = library.ask(lambda b: b.determinants(library, a, dtype, self.as_logarithms))
        like = source._replace(like=None)
        if source.unit is not None:
            like = wrappers.measured(source, *self.measures({"a": a}))
        is_masked = None if mask is None else np.asarray(mask.any(axis=(-2, -1)))
        results = tuple(library.rewrap(like, result, is_masked) for result in found)
        return results if self.as_logarithms else results[0]

    def infer_results(self, arguments: Arguments, sizes: Sizes | None = None) -> list[Spec]:
        source, dtype = self._validated(NUMPY, arguments)
        both = dtype, dtypes.real_dtype(dtype)
        shape = sizes["a"] if sizes else source.values.shape
        return [(shape[:-2], one) for one in both[: self.result_count]]

    def build_graph(self, arguments: Arguments, stand_ins: Arguments) -> Any:
        from nanstats._dask import elementwise

        return elementwise.determinants(self, arguments, self.infer_results(stand_ins))

    def batch(self, arguments: Arguments, batched: set[str]) -> Batch | None:
        return (arguments, 0) if arguments["a"].ndim > 2 else None

    def vjp(
        self, library: Library, arguments: Arguments, name: str, cotangents: list[AnyArray]
    ) -> AnyArray:
        source, dtype = self._validated(library, arguments)
        rule = pull_back_slogdet if self.as_logarithms else pull_back_det
        gradient = library.cast(rule(library, source.values, *cotangents), dtype)
        if source.mask is not None and not source.has_nulls:
            gradient[source.mask.any(axis=(-2, -1))] = 0
        return gradient


@Determinant(as_logarithms=False).defines
def det(a: ArrayLike) -> Any:
    """The determinants of square matrices, by LU with partial pivoting.

    Nothing overflows on the way to a result that the dtype can hold.

    Parameters
    ----------
    a : array_like, shape (..., n, n)
        Real or complex, of any array library.

    Returns
    -------
    array or scalar
        Of shape (...). Integers and booleans give float64. A matrix with a NaN gives
        NaN, and one with a masked entry is masked.

    Examples
    --------
    >>> nanstats.det([[[2, 1], [0, 3]], [[1, 2], [2, 4]]])
    array([6., 0.])
    """
    return _dispatch.call("det", (a,))


@Determinant(as_logarithms=True).defines
def slogdet(a: ArrayLike) -> SlogdetResult:
    """The signs of determinants, and the logarithms of their absolute values.

    Parameters
    ----------
    a : array_like, shape (..., n, n)
        As for `det`.

    Returns
    -------
    sign : array or scalar
        1 or -1, or a complex number of size 1. It is 0 for a singular matrix.
    logabsdet : array or scalar
        -inf for a singular matrix.

    Examples
    --------
    >>> nanstats.slogdet([[0, 1], [1, 0]])
    SlogdetResult(sign=np.float64(-1.0), logabsdet=np.float64(0.0))
    """
    return SlogdetResult(*_dispatch.call("slogdet", (a,)))
