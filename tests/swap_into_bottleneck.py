"""A pytest plugin that puts our functions in the place of bottleneck's.

It undoes only the departures that docs/moving-over.md lists. `--every N` thins the arrays.
"""

import functools
import itertools

import bottleneck
import numpy as np
from bottleneck.tests import util

import nanstats

# A window of nothing but this and NaN is where bottleneck may point at a NaN.
LOSING_INFINITY = {
    "move_argmin": (nanstats.move_min, np.inf),
    "move_argmax": (nanstats.move_max, -np.inf),
}


def as_bottlenecks(function):
    theirs = getattr(bottleneck, function.__name__)

    @functools.wraps(function)
    def call(*args, **kwargs):
        result, given = function(*args, **kwargs), getattr([*args, None][0], "dtype", None)
        if function.__name__ in LOSING_INFINITY:
            extreme, infinity = LOSING_INFINITY[function.__name__]
            result = np.where(extreme(*args, **kwargs) == infinity, theirs(*args, **kwargs), result)
            result = result.astype(given) if given == np.float16 else result
        return result.astype(given) if given == ">f4" else result

    return call


def with_ddof_third(function):
    @functools.wraps(function)
    def call(a, axis=None, ddof=0):
        return function(a, axis, ddof=ddof)

    return call


def push(a, n=None, axis=-1):
    return nanstats.ffill(a, limit=n, axis=axis)


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1)


def pytest_configure(config):
    arrays, step = util.arrays, config.getoption("every")
    util.arrays = lambda *args: itertools.islice(arrays(*args), 0, None, step)
    ours = {name: getattr(nanstats, name) for name in nanstats.__all__} | {"push": push}
    for name in "nanvar", "nanstd":
        ours[name] = with_ddof_third(ours[name])
    for name in ours.keys() & set(util.get_functions("all", as_string=True)):
        setattr(bottleneck, name, as_bottlenecks(ours[name]))
