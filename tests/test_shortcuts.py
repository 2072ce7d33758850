"""A shortcut gives what the full path gives: value, type, mask, warning or error."""

import warnings

import numpy as np
import pytest
from support import DTYPES, SUMMARIES, assert_same, modest

import nanstats
from nanstats._dispatch import shortcuts

NAMES = [name for name in dir(shortcuts) if name.startswith("quick_")]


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
    """Compares the two paths. The shortcuts must take at least one of a test's calls."""
    taken, is_open = [], [True]

    def watched(shortcut):
        def call(*arguments):
            result = shortcut(*arguments) if is_open[0] else None
            taken.append(result is not None)
            return result

        return call

    def compare(call):
        is_open[0] = True
        quick, warned = outcome(call)
        is_open[0] = False
        full, expected_warnings = outcome(call)
        assert warned == expected_warnings
        assert_alike(quick, full)

    for name in NAMES:
        monkeypatch.setattr(shortcuts, name, watched(getattr(shortcuts, name)))
    yield compare
    assert any(taken)


@pytest.mark.parametrize(
    "name", [*SUMMARIES, "nancount", "nanmad", "sigma_clipped_stats", "median", "nanquantile"]
)
def test_reductions(check, rng, name):
    function = getattr(nanstats, name)
    for dtype in DTYPES:
        a = modest(rng, (3, 4), dtype, 0.3)
        if dtype in ("i8", "u8"):  # The full path sums these in another order.
            a = a % 2 * 12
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
                    check(lambda x=x, o=options | q | {"axis": axis}: function(x, **o))


def test_moving_medians(check, rng):
    for dtype in DTYPES:
        a = modest(rng, (4, 9), dtype, 0.2)
        for x in (a, a.T, a[:, ::2], a[:0], a.astype(a.dtype.newbyteorder())):
            for options in [(3,), (4, 2, 0), (1, None, -2), (0,), (10,), (3, 4), (3, 0), (2, 1, 2)]:
                check(lambda x=x, o=options: nanstats.move_median(x, *o, center=o[0] == 4))


@pytest.mark.parametrize("function", [nanstats.index_fill, nanstats.index_fill_])
def test_filling(check, rng, function):
    for dtype in ("f4", "f8", ">f8", "i4"):
        a = modest(rng, (3, 4), dtype)
        for index in ([0, -1], [3], [-5], [], [True], [2**70], np.array([1, 1]), np.int32([2])):
            for axis, value in [(0, 1), (-1, 1e300), (1, np.nan), (1, 2**40), (2, 0.5)]:
                for order in "CF":
                    check(
                        lambda a=a, o=order, rest=(index, axis, value): function(a.copy(o), *rest)
                    )


@pytest.mark.parametrize("function", [nanstats.fmax, nanstats.fmin])
def test_masked_extremes(check, rng, function):
    for dtype in DTYPES:
        a, b = (modest(rng, (7, 30), dtype) for _ in range(2))
        x, y = (np.ma.array(x, mask=rng.random(x.shape) < 0.4, fill_value=x[0, 0]) for x in (a, b))
        for pair in [(x, y), (a, y), (x, b), (np.ma.array(a), y), (x.T, y.T), (x, y[0]), (1, x)]:
            check(lambda pair=pair: function(*pair))
