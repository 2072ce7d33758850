"""vjp, the way to gradients for libraries that have no autodiff of their own."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from nanstats import _dispatch
from nanstats._dispatch import wrappers
from nanstats._dispatch.operation import OPERATIONS, Pullback, as_tuple
from nanstats._rules import dtypes


def _kind(x: Any) -> str:
    library = _dispatch.library_of(x)
    return dtypes.kind(library.dtype_of(library.unwrap(x).values))


def vjp(
    func: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """Call a nanstats function, and return its result with the function that gives its gradients.

    This is for NumPy and CuPy arrays. PyTorch's and JAX's own autodiff works directly.

    Parameters
    ----------
    func : callable
        One of nanstats' functions.
    *args, **kwargs
        Its arguments, without `out`. They are not copied, and must not change until the
        pullback has been called.

    Returns
    -------
    result
        What `func` returns.
    pullback : callable
        Takes a cotangent with the shape of the result; for several results, a tuple of them,
        and for `slogdet` also that of `logabsdet` alone.
        Returns an entry for each of `args`: its gradient, or None
        for an option, an index, q, or an array of integers.

    Examples
    --------
    >>> result, pullback = nanstats.vjp(nanstats.nanmedian, [7, np.nan, 1, 3, 9])
    >>> pullback(1.0)
    (array([0.5, 0. , 0. , 0.5, 0. ]),)
    """
    operation = OPERATIONS.get(getattr(func, "__name__", ""))
    if operation is None or operation.function is not func or not operation.differentiable:
        raise TypeError(f"nanstats has no gradient rule for {getattr(func, '__name__', func)!r}")
    bound = inspect.signature(func).bind(*args, **kwargs)
    bound.apply_defaults()
    arguments, names = dict(bound.arguments), list(bound.arguments)[: len(args)]
    if arguments.setdefault("out") is not None:
        raise ValueError("vjp does not take out, which could overwrite what the gradient needs")
    _dispatch.stack_sequences(operation, arguments)
    _dispatch.resolve(operation, arguments)
    if any(wrappers.has_unit(arguments[name]) for name in operation.differentiable):
        raise TypeError("vjp does not take arrays with units: pass their values")
    result = func(*args, **kwargs)
    results = as_tuple(result)
    # A Python integer stands for a number of the result's dtype.
    wanted = [
        name
        for name in operation.differentiable
        if _kind(results[0]) in "fc"
        and (type(arguments[name]) is int or _kind(arguments[name]) in "fc")
    ]

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        given = [cotangent]
        if len(results) > 1:
            given = list(cotangent) if isinstance(cotangent, tuple) else [cotangent]
            if func.__name__ == "slogdet" and len(given) == 1:
                given.insert(0, None)
            pairs = zip(given, results, strict=False)
            given[: len(results)] = [0 * one if x is None else x for x, one in pairs]
        shapes, expected = ([tuple(np.shape(x)) for x in group] for group in (given, results))
        if shapes != expected:
            found, needed = (" and ".join(map(str, group)) for group in (shapes, expected))
            raise ValueError(f"the cotangent has shape {found}, but the result has shape {needed}")
        for cotangent, one in zip(given, results, strict=True):
            if _kind(cotangent) not in ("biufc" if _kind(one) == "c" else "biuf"):
                raise TypeError(f"a result of dtype {one.dtype} cannot have this cotangent's dtype")
        more = dict(zip(Pullback.COTANGENTS, given, strict=False))
        return tuple(
            _dispatch.call_eagerly(Pullback(operation, name, len(more)), arguments | more)
            if name in wanted
            else None
            for name in names
        )

    return result, pullback
