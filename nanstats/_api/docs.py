"""What the signatures and docstrings of the reductions share."""

from collections.abc import Callable, Sequence
from inspect import cleandoc
from typing import Any, SupportsIndex, TypeVar

Axis = SupportsIndex | Sequence[SupportsIndex] | None
_Function = TypeVar("_Function", bound=Callable[..., Any])

_DOC_PARTS = {
    "a": """\
a : array_like
    The values, in an array of any library. Masked entries are left out.""",
    "axis": """\
axis : int or sequence of int, optional
    The axes to reduce. By default, all.""",
    "out": """\
out : array, optional
    An array like `a` to fill and return. It may overlap `a`.""",
    "dtype": """\
dtype : dtype, optional
    Of the result.""",
    "initial": """\
initial : scalar, optional
    A value that every slice has as well.""",
    "ddof": """\
ddof : float, optional
    What is subtracted from the count, in the divisor.""",
    "mean": """\
mean : array_like, optional
    What to take the deviations from. It is broadcast to the shape of `a`.
correction : float, optional
    Another name for `ddof`.""",
    "overwrite_input": """\
overwrite_input : bool, optional
    Accepted as in NumPy. The input is never changed.""",
    "clipping": """\
sigma, sigma_lower, sigma_upper : float, optional
    How many deviations from the median are kept. The latter two override `sigma`.
maxiters : int or None, optional
    The most rounds. With None, they go on until nothing changes.
stdfunc : 'std' or 'mad_std', optional
    The deviation: the standard one, or its estimate from the median absolute one.""",
    "window": """\
window : int or duration
    The number of positions in a window. It may be longer than the axis. With `times`,
    it is a duration, or a number in their unit.
min_count : int, optional
    A window with fewer values gives NaN. By default, all must be there; with `times`, one.
axis : int, optional
    The axis to move along.""",
    "times": """\
times : array_like, optional
    The time of each position along `axis`, ascending. A window then holds what is less
    than `window` older than its own position.""",
    "rounded": """\
dtype : dtype, optional
    The result is rounded to it, half to even. In integers, `nodata` stands for NaN.
    It is a ValueError if a result does not fit.""",
    "b": """\
b : array_like
    The second series: one-dimensional along `axis`, or broadcast to the shape of `a`.
    A position counts if both have a value there.""",
    "scale": """\
scale : float or 'normal', optional
    What the result is divided by. With 'normal' it estimates a standard deviation.""",
    "series axis": """\
axis : int, optional
    The axis that the series run along. By default, all values are one, in C order.""",
    "limit": """\
limit : int, optional
    How many positions a value may fill. By default, any number.
axis : int, optional
    The axis to fill along.""",
    "filled": """\
array
    Like `a`, with NaN or NaT where nothing fills a gap, or a mask if `a` has one.
    Integers get `nodata` there; without that, such a gap is a ValueError.""",
    "decay": """\
alpha : float or array_like
    From 0 to 1. Each position multiplies the weights of the values before it by
    ``1 - alpha``, whether it has a value or not, and a new value has the weight 1.
    An array is one-dimensional along `axis`, or is broadcast to the shape of `a`.
min_weight : float, optional
    The result is NaN while the weights, each times its alpha, sum to less.
axis : int, optional
    The axis to move along.""",
    "pairs": """\
a : array_like
    Series of real numbers, in at least two dimensions.
axis : int, optional
    The axis that the series run along. They lie side by side along the last of the
    others. Pass 0 for the columns of a table.
min_count : int, optional
    A pair with fewer shared positions gives NaN.""",
    "center": """\
center : bool, optional
    Put each result at the middle of its window, as pandas does, instead of at its end.""",
    "labels": """\
labels : array_like
    The group of each position along `axis`: whole numbers from 0, booleans, or a
    categorical. A negative or missing label is in no group.""",
    "groups": """\
axis : int or sequence of int, optional
    The axes that the labels refer to, one for each of theirs, or None for all. The groups
    take the place of the first.
num_labels : int, optional
    The number of groups. By default, as many as the greatest label needs, or one
    for each category.""",
    "method": """\
method : str, optional
    One of the 13 methods of `numpy.quantile`: 'linear', 'lower', 'higher',
    'nearest', 'midpoint', 'inverted_cdf', 'averaged_inverted_cdf',
    'closest_observation', 'interpolated_inverted_cdf', 'hazen', 'weibull',
    'median_unbiased' or 'normal_unbiased'.""",
    "keepdims": """\
keepdims : bool, optional
    Keep the reduced axes, with length one.""",
    "weights": """\
weights : array_like, optional
    Non-negative weights, shaped like `a` or like its reduced axes. Only for
    ``method='inverted_cdf'``.""",
    "where": """\
where : array_like of bool, optional
    False marks a value as missing. It is broadcast to the shape of `a`.""",
    "nodata": """\
nodata : scalar, optional
    A value that means missing, such as 0 or -9999.""",
    "too few": """\
min_count : int, optional
    With fewer values than this, the result is `fill_value`, without a warning.
fill_value : scalar, optional
    The result for too few values, or for none. By default it is NaN, or masked if `a`
    is a masked array; integers get `nodata` unless they are sums or positions, or else
    it is a ValueError.""",
    "median result": """\
array or scalar
    Of the library and on the device of `a`. Integers and booleans give float64;
    other dtypes are kept. A slice without values gives NaN and, on the CPU, a
    RuntimeWarning; it is masked instead if `a` is a masked array.""",
    "quantile result": """\
array or scalar
    Of the library and on the device of `a`: the axes of `q`, then those that
    remain of `a`, in NumPy's result dtype. A slice without values gives NaN, or
    `nodata` in an integer result, and on the CPU a RuntimeWarning; it is masked
    instead if `a` is a masked array.""",
}


def documented(function: _Function) -> _Function:
    """Fill in the parts that the docstrings share."""
    if function.__doc__:
        function.__doc__ = cleandoc(function.__doc__).format_map(_DOC_PARTS)
    return function
