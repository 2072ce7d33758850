"""Each moving, filtered or grouped result is that of its own window or group."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.ndimage
from ml_dtypes import bfloat16
from numpy import inf, nan
from numpy.lib.stride_tricks import sliding_window_view
from support import DTYPES, METHOD_NAMES, any_bits, assert_same, modest, quietly, rearranged

import nanstats
from nanstats._dispatch.library import NUMPY

PADDING = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge", "wrap": "wrap"}
any_dtype = pytest.mark.parametrize("dtype", [*DTYPES, bfloat16], ids=str)


def awkward(rng, shape, dtype):
    """The values, the options that leave some out, and which are shown."""
    a, options = (any_bits if rng.random() < 0.5 else modest)(rng, shape, dtype), {}
    shown = quietly(np.equal, a, a)
    if rng.random() < 0.3:
        options["where"] = rng.random(shape) < 0.7
        shown = shown & options["where"]
    if rng.random() < 0.3:
        options["nodata"] = a.flat[0]
        shown = shown & quietly(np.not_equal, a, a.flat[0])
    return a, options, shown


def random_statistic(rng):
    if rng.random() < 0.4:
        return {}
    return {
        "q": rng.random(rng.integers(1, 4, rng.integers(2))),
        "method": str(rng.choice(METHOD_NAMES)),
    }


def reduced(rows, shown, statistic, least=1, axis=-1):
    """By `nanmedian` or `nanquantile`, with NaN for too few values."""
    is_short = shown.sum(axis) < least
    where = shown | np.expand_dims(is_short, axis)
    function = nanstats.nanquantile if statistic else nanstats.nanmedian
    result = np.asarray(quietly(function, rows, axis=axis, where=where, **statistic))
    result = result.astype(float) if result.dtype.kind in "biu" else result
    result[..., is_short] = "NaT" if result.dtype.kind in "mM" else nan
    return result


def check_moving(rng, shape, axis, window, dtype):
    (a, options, shown), statistic = awkward(rng, shape, dtype), random_statistic(rng)
    center, least = bool(rng.integers(2)), int(rng.choice([1, rng.integers(window) + 1]))
    padding = [(0, 0)] * len(shape)
    padding[axis] = (window // 2, (window - 1) // 2) if center else (window - 1, 0)
    rows = sliding_window_view(np.pad(a, padding, "edge"), window, axis)
    expected = reduced(
        rows, sliding_window_view(np.pad(shown, padding), window, axis), statistic, least
    )
    function = nanstats.move_quantile if statistic else nanstats.move_median
    given = rearranged(rng, a) if rng.random() < 0.5 else a
    options |= {"window": window, "min_count": least, "axis": axis, "center": center}
    quietly(assert_same, function(given, **options, **statistic), expected)


@any_dtype
def test_moving(backend, rng, dtype):
    for shape, axis in [((70,), 0), ((9, 30), 1), ((25, 3, 5), 0), ((2, 20, 7), -2)]:
        check_moving(rng, shape, axis, int(rng.integers(shape[axis])) + 1, dtype)


@any_dtype
@pytest.mark.parametrize(
    "tuning",
    [{"window_scale": 0}, {"window_scale": 0, "free_window_bytes": 0}, {"window_scale": 100}],
    ids=["ranks", "ranks in little memory", "lanes"],
)
def test_each_kernel_in_every_layout(kernels, force_threads, request, rng, dtype, tuning):
    before = kernels.retune(**tuning)
    request.addfinalizer(lambda: kernels.retune(**before))
    force_threads(3)
    for shape, axis in [
        ((9000,), 0),
        ((300, 290), 0),
        ((300, 9), 1),
        ((4, 150, 37), 1),
        ((700, 2), 0),
    ]:
        for window in (1, 2, int(rng.integers(3, 10)), int(rng.integers(10, 140))):
            check_moving(rng, shape, axis, min(window, shape[axis]), dtype)


@pytest.mark.parametrize("pattern", ["two trends", "sorted", "ties", "gaps", "alike"])
def test_long_windows_over_awkward_series(kernels, rng, pattern):
    i = np.arange(400_000.0)
    a = {
        "two trends": np.where(i % 2, i, 1e9 - i),
        "sorted": -i,
        "ties": rng.choice([-inf, 0, 0, 1, inf], i.size),
        "gaps": np.where(i % 100_000 < 85_000, nan, rng.random(i.size)),
        "alike": np.where(i % 9000, 1 + rng.integers(999, size=i.size) * 2.0**-52, -1e300),
    }[pattern]
    for window in (1501, 80_001):
        ours = nanstats.move_quantile(a, [0.5, 0.99], window, 1)
        for end in [*rng.integers(a.size, size=12), 0, a.size - 2, a.size - 1]:
            part = a[max(0, end + 1 - window) : end + 1]
            assert_same(ours[:, end], quietly(nanstats.nanquantile, part, [0.5, 0.99]))


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i8", "m8[s]"])
@pytest.mark.parametrize("mode", [*PADDING, "constant"])
def test_filters(backend, monkeypatch, rng, dtype, mode):
    monkeypatch.setattr(NUMPY, "viewed_at_once", 100)
    for shape, size in [((20, 23), (3, 4)), ((3, 1, 9), (8, 3, 1)), ((150, 2), (41, 1))]:
        a, options, shown = awkward(rng, shape, dtype)
        padding, axes = [(n // 2, (n - 1) // 2) for n in size], tuple(range(-a.ndim, 0))
        rows = sliding_window_view(np.pad(a, padding, PADDING.get(mode, "edge")), size)
        shown = sliding_window_view(np.pad(shown, padding, PADDING.get(mode, mode)), size)
        ours = nanstats.nanmedian_filter(rearranged(rng, a), size, mode=mode, **options)
        assert_same(ours, reduced(rows, shown, {}, axis=axes))


@pytest.mark.parametrize("mode", [*PADDING, "constant", "grid-wrap"])
def test_filters_are_placed_as_scipys(backend, rng, mode):
    a = rng.random((11, 14))
    for size in (3, (5, 1), (1, 7)):
        theirs = scipy.ndimage.median_filter(a, size, mode=mode, cval=0.25)
        assert_same(nanstats.nanmedian_filter(a, size, mode=mode, cval=0.25), theirs)
    theirs = scipy.ndimage.generic_filter(a, np.median, (2, 4), mode=mode, cval=0.25)
    assert_same(nanstats.nanmedian_filter(a, (2, 4), mode=mode, cval=0.25), theirs)


@any_dtype
def test_groups(backend, force_threads, rng, dtype):
    force_threads(3)
    for shape, axis, count in [
        ((900,), 0, 7),
        ((200, 40), 0, 30),
        ((3, 2, 90), -1, 60),
        ((4, 50, 3), 1, 2),
    ]:
        (a, options, shown), statistic = awkward(rng, shape, dtype), random_statistic(rng)
        labels = rng.integers(-2, count, shape[axis]).astype(rng.choice(["i1", ">i2", "i4", "i8"]))
        rows, shown = (np.expand_dims(np.moveaxis(x, axis, -1), -2) for x in (a, shown))
        shown = shown & (labels == np.arange(count + 1)[:, None])
        expected = reduced(np.broadcast_to(rows, shown.shape), shown, statistic)
        function = nanstats.group_nanquantile if statistic else nanstats.group_nanmedian
        ours = function(
            rearranged(rng, a), labels, axis=axis, num_labels=count + 1, **options, **statistic
        )
        quietly(assert_same, ours, np.moveaxis(expected, -1, axis % a.ndim - a.ndim))


def test_large_groups(kernels, force_threads, rng):
    force_threads(3)
    a, labels = modest(rng, 400_000, "f4"), rng.integers(3, size=400_000, dtype="u8")
    expected = np.array([nanstats.nanmedian(a[labels == label]) for label in range(3)])
    assert_same(nanstats.group_nanmedian(a, labels), expected)


@pytest.mark.parametrize("dtype", ["i8", "u8", "m8[s]"])
def test_the_greatest_integer_in_groups(kernels, dtype):
    top = np.iinfo("u8" if dtype == "u8" else "i8").max
    a = np.array([top, 3, top, 1, 5], "u8").astype(dtype)
    ours = nanstats.group_nanquantile(a, [0, 0, 0, 1, 1], 0.5, method="lower", nodata=a[1])
    assert_same(ours, a[[0, 3]].astype(ours.dtype))


def test_nothing_to_reduce(backend):
    assert_same(nanstats.group_nansum([], [], num_labels=2), np.zeros(2))
    assert nanstats.move_mean(np.ones((0, 3)), 2).shape == (0, 3)
    assert nanstats.group_nanmedian(np.ones((2, 3)), [-1] * 3).shape == (2, 0)
    assert_same(nanstats.group_nanmedian([], [], num_labels=2), np.full(2, nan))
    assert nanstats.move_median(np.ones((0, 3)), 2).shape == (0, 3)
    assert nanstats.move_quantile(np.ones(3), [], 2).shape == (0, 3)
    assert nanstats.nanmedian_filter(np.ones((0, 3)), 3).shape == (0, 3)


def test_masked_arrays():
    a = np.ma.array([1, 9, 9, 4, 6], mask=[0, 1, 1, 0, 0])
    assert nanstats.move_median(a, 2, 1).tolist() == [1, 1, None, 4, 5]
    assert nanstats.nanmedian_filter(a, 2).tolist() == [1, 1, None, 4, 5]
    assert nanstats.group_nanmedian(a, [0, 0, 1, 2, 2]).tolist() == [1, None, 5]
    assert nanstats.move_mean(a, 2, 1).tolist() == [1, 1, None, 4, 5]
    assert nanstats.group_nansum(a, [0, 0, 1, 2, 2]).tolist() == [1, None, 10]


@pytest.mark.parametrize(
    ("call", "named"),
    [
        *((lambda a, w=w: nanstats.move_median(a, w), "window") for w in (0, 1.5, None, [2])),
        *((lambda a, n=n: nanstats.move_median(a, 2, n), "min_count") for n in (-1, 3, 1.0)),
        *((lambda a, s=s: nanstats.nanmedian_filter(a, s), "size") for s in (0, (3, 3), 2.5)),
        (lambda a: nanstats.nanmedian_filter(a, 3, mode="edge"), "mode"),
        (lambda a: nanstats.nanmedian_filter(a, 3, mode="constant", cval=0.5), "cval"),
        (lambda a: nanstats.group_nanmedian(a, [0, 1]), "labels"),
        (lambda a: nanstats.group_nanmedian(a, [0.5] * 4), "labels"),
        (lambda a: nanstats.group_nanmedian(a, [2**62] * 4), "labels"),
        (lambda a: nanstats.group_nanmedian(a, [0, 1, 2, 3], num_labels=3), "num_labels"),
    ],
)
def test_a_bad_argument_is_named(call, named):
    with pytest.raises(ValueError, match=named):
        call(np.arange(4))


@pytest.mark.large
def test_windows_are_not_copied(rng):
    a = rng.random((3000, 3000), "f4")
    for call in (
        lambda: nanstats.move_median(a, 9),
        lambda: nanstats.move_median(a.ravel(), 5000),
        lambda: nanstats.nanmedian_filter(a, 5),
        lambda: nanstats.move_mean(a, 2000, axis=0),
        lambda: nanstats.move_mean(a.ravel(), a.size),
    ):
        tracemalloc.start()
        call()
        assert tracemalloc.get_traced_memory()[1] < 1.3 * a.nbytes
        tracemalloc.stop()


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_window_as_long_as_the_series_takes_few_copies(rng, force_threads, dtype):
    force_threads(2)
    a = rng.random(2_000_000, dtype)
    tracemalloc.start()
    result = nanstats.move_median(a, a.size, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.nbytes < 3.5 * a.nbytes
    assert result[[1000, -1]].tolist() == [np.median(a[:1001]), np.median(a)]


@pytest.mark.parametrize("center", [False, True])
def test_windows_longer_than_the_series(backend, rng, center):
    assert nanstats.move_median([4.0, 10, 6], 5, min_count=1).tolist() == [4, 7, 6]
    for n in (0, 1, 3, 40):
        a = modest(rng, n, "f8")
        for window in (n + 1, 2 * n + 1, 2 * n + 2, 999):
            for min_count in (None, 0, 1, min(n + 1, 3)):
                rolling = pd.Series(a).rolling(window, min_count, center=center)
                ours = nanstats.move_median(a, window, min_count, center=center)
                assert_same(ours, rolling.median().to_numpy())
                ours = nanstats.move_mean(a, window, min_count, center=center)
                np.testing.assert_allclose(ours, rolling.mean(), 1e-9)
    assert nanstats.move_quantile([1, 3], 1, 10**30, 1, center=center)[-1] == 3


def test_a_size_that_is_a_string_is_a_type_error():
    for call in (
        lambda a: nanstats.move_median(a, "3D"),
        lambda a: nanstats.move_median(a, 2, "1"),
        lambda a: nanstats.nanmedian_filter(a, "3"),
        lambda a: nanstats.group_nanmedian(a, [0, 1], num_labels="2"),
    ):
        with pytest.raises(TypeError, match="must be an integer"):
            call([1.0, 2])


def test_complex_values_and_objects():
    assert nanstats.move_median([1j, 3j, 2], 2, 1).tolist() == [1j, 2j, 1 + 1.5j]
    thirds = np.array([Fraction(n, 3) for n in (1, 5, 2)])
    assert nanstats.group_nanmedian(thirds, [0, 1, 0]).tolist() == [Fraction(1, 2), Fraction(5, 3)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nanstats.nanmedian_filter(np.ones((2, 2)), 2049), "box of 4,198,401"),
        (lambda: nanstats.group_nanmedian([1, 2], [0, 2**24 + 1]), "16,777,217.*num_labels"),
        (lambda: nanstats.group_nanmedian([1, 2], [0, 1.7e9]), "factorize"),
        (lambda: nanstats.nanpercentile([1, 2], range(10**9)), "limit is 1,000,000"),
        (lambda: nanstats.move_quantile([1], np.broadcast_to(0.5, (1001, 1000)), 1), "limit"),
    ],
)
def test_past_a_limit_nothing_is_allocated(call, message):
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


@pytest.mark.large
def test_up_to_the_limits():
    assert nanstats.nanmedian_filter(np.ones((2, 2), "u1"), 2048).tolist() == [[1, 1], [1, 1]]
    assert nanstats.group_nanmedian(np.float16([1, 2]), [0, 2**24])[-1] == 2
    assert nanstats.group_nanmedian(np.float16([1]), [2**24 + 1], num_labels=2**24 + 2)[-1] == 1
    assert nanstats.nanquantile([1, 2], np.linspace(0, 1, 10**6))[-1] == 2
    peaks = []
    for rows in (8, 64):  # A wide box is not held for every row at once.
        tracemalloc.start()
        nanstats.nanmedian_filter(np.ones((rows, 2), "u1"), (1, 2**18))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]
