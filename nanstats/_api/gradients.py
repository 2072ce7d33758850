"""vjp, the way to gradients for libraries that have no autodiff of their own."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from nanstats import _dispatch
from nanstats._api import extremes, fill, linalg, order, robust, summaries
from nanstats._api.order_operation import OrderStatistic
from nanstats._api.robust_operations import Deviation
from nanstats._api.summary_operation import Summarise
from nanstats._dispatch import wrappers
from nanstats._dispatch.operation import Operands, Operation, Pullback, as_tuple
from nanstats._rules import dtypes

_Rule = Callable[[Operands], Operation]
"""Takes the options out of a function's arguments, which leaves the operands."""


def _order_statistic(whole: int | None, skips_nan: bool, given: Operands) -> Operation:
    del given["overwrite_input"]
    given.setdefault("q"), given.setdefault("weights")
    options = given.pop("method", "linear"), given.pop("axis"), given.pop("keepdims")
    return OrderStatistic(whole, *options, skips_nan)


def _summary(statistic: str, given: Operands) -> Operation:
    given.setdefault("initial"), given.setdefault("mean")
    options = (
        given.pop(name, None) for name in ("axis", "keepdims", "dtype", "ddof", "correction")
    )
    return Summarise(statistic, *options)


_RULES: dict[Callable[..., Any], _Rule] = {
    order.median: partial(_order_statistic, None, False),
    order.nanmedian: partial(_order_statistic, None, True),
    order.quantile: partial(_order_statistic, 1, False),
    order.nanquantile: partial(_order_statistic, 1, True),
    order.percentile: partial(_order_statistic, 100, False),
    order.nanpercentile: partial(_order_statistic, 100, True),
    **{
        getattr(summaries, f"nan{statistic}"): partial(_summary, statistic)
        for statistic in ("sum", "mean", "var", "std", "min", "max")
    },
    robust.nanmad: lambda given: Deviation(*map(given.pop, ("axis", "keepdims", "scale"))),
    extremes.fmax: lambda given: extremes.Extreme(True, given.pop("dtype"), False),
    extremes.fmin: lambda given: extremes.Extreme(False, given.pop("dtype"), False),
    fill.index_fill: lambda given: fill.IndexFill(given.pop("axis")),
    fill.index_fill_: lambda given: fill.IndexFill(given.pop("axis")),
    linalg.det: lambda given: linalg.Determinant(False),
    linalg.slogdet: lambda given: linalg.Determinant(True),
}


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
        Takes a cotangent with the shape of the result; for `slogdet`, a pair of them, or
        that of `logabsdet` alone. Returns an entry for each of `args`: its gradient, or None
        for an option, an index, q, or an array of integers.

    Examples
    --------
    >>> result, pullback = nanstats.vjp(nanstats.nanmedian, [7, np.nan, 1, 3, 9])
    >>> pullback(1.0)
    (array([0.5, 0. , 0. , 0.5, 0. ]),)
    """
    if not inspect.isfunction(func) or func not in _RULES:
        raise TypeError(f"nanstats has no gradient rule for {getattr(func, '__name__', func)!r}")
    bound = inspect.signature(func).bind(*args, **kwargs)
    bound.apply_defaults()
    operands, names = dict(bound.arguments), list(bound.arguments)[: len(args)]
    operation = _RULES[func](operands)
    if operands.setdefault("out") is not None:
        raise ValueError("vjp does not take out, which could overwrite what the gradient needs")
    _dispatch.stack_sequences(operands)
    _dispatch.resolve(operation, operands)
    if any(wrappers.has_unit(operands[name]) for name in operation.differentiable):
        raise TypeError("vjp does not take arrays with units: pass their values")
    result = func(*args, **kwargs)
    results = as_tuple(result)
    # A Python integer stands for a number of the result's dtype.
    wanted = [
        name
        for name in operation.differentiable
        if _kind(results[0]) in "fc"
        and (type(operands[name]) is int or _kind(operands[name]) in "fc")
    ]

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        given = [cotangent]
        if len(results) > 1:
            given = list(cotangent) if isinstance(cotangent, tuple) else [None, cotangent]
            given[:1] = [0 * results[0] if given[0] is None else given[0]]
        shapes, expected = ([tuple(np.shape(x)) for x in group] for group in (given, results))
        if shapes != expected:
            found, needed = (" and ".join(map(str, group)) for group in (shapes, expected))
            raise ValueError(f"the cotangent has shape {found}, but the result has shape {needed}")
        for cotangent, one in zip(given, results, strict=True):
            if _kind(cotangent) not in ("biufc" if _kind(one) == "c" else "biuf"):
                raise TypeError(f"a result of dtype {one.dtype} cannot have this cotangent's dtype")
        more = dict(zip(Pullback.COTANGENTS, given, strict=False))
        return tuple(
            _dispatch.call(Pullback(operation, name), operands | more) if name in wanted else None
            for name in names
        )

    return result, pullback
