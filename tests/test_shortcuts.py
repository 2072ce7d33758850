"""A shortcut gives what the full path gives: value, type, mask, warning or error."""

import warnings

import numpy as np
import pytest
from support import DTYPES, SUMMARIES, assert_same, modest

import nanstats
from nanstats._dispatch.operation import SHORTCUTS


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except (IndexError, TypeError, ValueError) as error:
            result = repr(error)
    return result, [(str(warning.message), warning.filename) for warning in caught]


def assert_alike(quick, full):
    assert type(quick) is type(full)
    if isinstance(full, tuple):
        for pair in zip(quick, full, strict=True):
            assert_alike(*pair)
    elif isinstance(full, str) or full is np.ma.masked:
        assert str(quick) == str(full)
    else:
        assert_same(np.asarray(quick), np.asarray(full))
        if np.ma.isMaskedArray(full):
            assert_same(quick.mask, full.mask)
            assert_same(quick.fill_value, full.fill_value)


@pytest.fixture
def check(monkeypatch):
    """Compares the two paths. A call that `is_plain` must take its shortcut."""
    taken, is_open = [], [True]

    def watched(shortcut):
        def call(arguments):
            if not is_open[0]:
                return None
            taken.append(True)  # It may raise.
            result = shortcut(arguments)
            taken[-1] = result is not None
            return result

        return call

    def compare(call, is_plain=False):
        is_open[0], taken[:] = True, []
        quick, warned = outcome(call)
        assert taken[:1] == [True] or not is_plain
        is_open[0] = False
        full, expected_warnings = outcome(call)
        assert warned == expected_warnings
        assert_alike(quick, full)

    for name, shortcut in SHORTCUTS.items():
        monkeypatch.setitem(SHORTCUTS, name, watched(shortcut))
    return compare


OTHERS = "nancount", "nanmad", "sigma_clipped_stats", "median", "nanquantile", "nanmode"


@pytest.mark.parametrize("name", [*SUMMARIES, *OTHERS])
def test_reductions(check, rng, name):
    function = getattr(nanstats, name)
    for dtype in DTYPES:
        a = modest(rng, (3, 4), dtype, 0.3)
        mask = rng.random(a.shape) < 0.3
        mask[1] = True
        for x in (
            a,
            np.ma.array(a),
            np.ma.array(a, mask=mask, fill_value=a[0, 0]).T,
            np.ma.array(a, mask=True),
            np.ma.array(a[0, 0]),
        ):
            for axis in (None, 0, -1, (0, 1), 2):
                for options in ({}, {"keepdims": True}, {"where": rng.random(x.shape) < 0.5}):
                    q = {"q": [0.2, 0.9] if axis else 0.3} if "quantile" in name else {}
                    takes_dtype = a.dtype.kind in ("f" if "where" in options else "biuf")
                    is_plain = takes_dtype and x.ndim == 2 and axis != 2
                    check(lambda x=x, o=options | q | {"axis": axis}: function(x, **o), is_plain)


@pytest.mark.parametrize(
    ("name", "options", "is_plain"),
    [
        ("nanstd", {"ddof": 2}, True),
        ("nanstd", {"ddof": 9}, True),
        ("nanstd", {"ddof": -1}, False),
        ("nanstd", {"ddof": 1, "correction": 1}, False),
        ("nanmean", {"nodata": -3}, True),
        ("nanmax", {"nodata": 3}, True),
        ("nanmax", {"nodata": 2**20}, False),
        ("nanmax", {"initial": 9}, False),
        ("nanmad", {"scale": 1}, True),
        ("nanmad", {"scale": "normal"}, False),
        ("sigma_clipped_stats", {"sigma": 1, "maxiters": None, "stdfunc": "mad_std"}, True),
        ("sigma_clipped_stats", {"sigma_lower": 0.5, "maxiters": 1}, True),
        ("sigma_clipped_stats", {"sigma": None}, False),
        ("sigma_clipped_stats", {"sigma_upper": -1.0}, False),
        ("sigma_clipped_stats", {"maxiters": 0}, False),
        ("sigma_clipped_stats", {"stdfunc": "var"}, False),
    ],
)
def test_options(check, rng, name, options, is_plain):
    a = rng.integers(-3, 4, (5, 30), "i2")
    for axis in (None, 0):
        check(lambda axis=axis: getattr(nanstats, name)(a, axis=axis, **options), is_plain)


@pytest.mark.parametrize("name", ["move_median", "move_mean", "move_rank", "move_mad"])
def test_moving_windows(check, rng, name):
    function = getattr(nanstats, name)
    plain = [(3,), (4, 2, 0), (1, None, -2)]
    for dtype in DTYPES:
        a = modest(rng, (4, 9), dtype, 0.2)
        for x in (a, a.T, a[:, ::2], a[:0], a.astype(a.dtype.newbyteorder())):
            for options in [*plain, (0,), (10,), (3, 4), (3, 0), (2, 1, 2)]:
                is_plain = options in plain and a.dtype.kind in "biuf" and x.size == a.size
                is_plain &= name != "move_rank" or a.itemsize != 2
                check(lambda x=x, o=options: function(x, *o, center=o[0] == 4), is_plain)


ALONG_AN_AXIS = {
    "anynan": lambda a, axis: nanstats.anynan(a, axis),
    "allnan": lambda a, axis: nanstats.allnan(a, axis, keepdims=True),
    "nanprod": lambda a, axis: nanstats.nanprod(a, axis),
    "nanminmax": lambda a, axis: nanstats.nanminmax(a, axis),
    "nancumsum": lambda a, axis: nanstats.nancumsum(a, axis),
    "nancumprod": lambda a, axis: nanstats.nancumprod(a, axis),
    "ffill": lambda a, axis: nanstats.ffill(a, axis=axis),
    "bfill": lambda a, axis: nanstats.bfill(a, limit=1, axis=axis),
    "nanrankdata": lambda a, axis: nanstats.nanrankdata(a, axis, method="dense", pct=True),
    "move_exp_nanvar": lambda a, axis: nanstats.move_exp_nanvar(a, alpha=0.3, axis=axis),
    "move_corr": lambda a, axis: nanstats.move_corr(a, a[::-1].copy(), 3, 1, axis),
    "group_nanmean": lambda a, axis: nanstats.group_nanmean(a, np.array([2, 0, -1, 0]), axis),
    "group_nanfirst": lambda a, axis: nanstats.group_nanfirst(a, np.array([1, 1, 0, 0]), axis),
}


@pytest.mark.parametrize("name", ALONG_AN_AXIS)
def test_along_an_axis(check, rng, name):
    for dtype in DTYPES:
        a = modest(rng, (4, 4), dtype, 0.4)
        for x in (a, a[0], a.T, a[:, ::2], a[:0], a.astype(a.dtype.newbyteorder()), np.ma.array(a)):
            for axis in (0, -1, 2, None):
                is_plain = dtype == "f8" and x is a and axis in (0, -1)
                check(lambda x=x, axis=axis: ALONG_AN_AXIS[name](x, axis), is_plain)


@pytest.mark.parametrize("function", [nanstats.index_fill, nanstats.index_fill_])
def test_filling(check, rng, function):
    for dtype in ("f4", "f8", ">f8", "i4"):
        a = modest(rng, (3, 4), dtype)
        for index in ([0, -1], [3], [-5], [], [True], [2**70], np.array([1, 1]), np.int32([2])):
            for axis, value in [(0, 1), (-1, 1e300), (1, np.nan), (1, 2**40), (2, 0.5)]:
                for order in "CF":
                    check(
                        lambda a=a, o=order, rest=(index, axis, value): function(a.copy(o), *rest),
                        is_plain=dtype in ("f4", "f8") and len(index) == 2 and axis == 0,
                    )


@pytest.mark.parametrize("function", [nanstats.fmax, nanstats.fmin])
def test_masked_pairs(check, rng, function):
    for dtype in DTYPES:
        a, b = (modest(rng, (7, 30), dtype) for _ in range(2))
        x, y = (np.ma.array(x, mask=rng.random(x.shape) < 0.4, fill_value=x[0, 0]) for x in (a, b))
        for pair in [(x, y), (a, y), (x, b), (np.ma.array(a), y)]:
            check(lambda pair=pair: function(*pair), is_plain=a.dtype.kind in "biuf")
        for pair in [(x.T, y.T), (x, y[0]), (1, x)]:
            check(lambda pair=pair: function(*pair))
