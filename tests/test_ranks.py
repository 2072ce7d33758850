"""Ranks, modes and searches, against SciPy, pandas, bottleneck and NumPy."""

import bottleneck
import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from support import (
    allow_empty_slices,
    any_bits,
    assert_same,
    columns_of,
    modest,
    quietly,
    rearranged,
)

import nanstats

pytestmark = allow_empty_slices

TIES = ["average", "min", "max", "dense", "ordinal"]
SMALL = [((30,), 0), ((5, 9, 3), 1)]
LAYOUTS = [((70_001,), 0), ((9000, 2), 0), ((700, 19), 0), ((3, 3000), 1), ((20, 300), 0)]
LAYOUTS += [((300, 7), 1), ((40, 100), 1), ((4, 50, 11), 1)]


def tied(rng, shape, dtype):
    """With ties, both zeros and the dtype's extremes. Also their order, with NaN if missing."""
    pool = any_bits(rng, rng.choice([4, 60, 99_999]), dtype)
    a = quietly(rng.choice, pool, shape)
    where = rng.random(shape) < 0.8 if rng.random() < 0.5 else True
    is_there = (a == a) & where
    order = np.full(shape, nan)
    order[is_there] = np.unique(a[is_there], return_inverse=True)[1]
    return rearranged(rng, a) if rng.random() < 0.3 else a, where, order


def check_ranks(rng, shape, axis, dtype, method):
    (a, where, order), pct = tied(rng, shape, dtype), bool(rng.integers(2))
    ours = nanstats.nanrankdata(a, axis, method=method, pct=pct, where=where)
    frame = pd.DataFrame(columns_of(order, axis))
    expected = frame.rank(method=method.replace("ordinal", "first"), pct=pct).to_numpy()
    assert_same(columns_of(ours, axis), expected)


@pytest.mark.parametrize("method", TIES)
def test_ranks(backend, rng, method):
    for dtype in "f2", "f4", "f8", "?", "u1", "i4", "i8", "M8[s]":
        for shape, axis in SMALL:
            check_ranks(rng, shape, axis, dtype, method)


@pytest.mark.parametrize("method", TIES)
def test_ranks_in_every_layout(kernels, force_threads, rng, method):
    force_threads(3)
    for shape, axis in LAYOUTS:
        check_ranks(rng, shape, axis, rng.choice(["f4", "f8", "i2", "u8"]), method)


def test_ranks_of_all_values_and_of_other_things():
    a = np.array([[0.0, nan, 7], [-0.0, -inf, 7]])
    assert_same(nanstats.nanrankdata(a.T), stats.rankdata(a.T, nan_policy="omit").astype(float))
    assert nanstats.nanrankdata(np.ma.masked_equal([5, 0, 3], 0)).tolist() == [2, None, 1]
    assert nanstats.nanrankdata(["b", "a", "b"], method="min").tolist() == [2, 1, 2]
    with pytest.raises(ValueError, match="'dense'"):
        nanstats.nanrankdata(a, method="first")


def check_slices(rng, shape, axis, dtype):
    a, where, order = tied(rng, shape, dtype)
    columns, values = columns_of(order, axis), columns_of(a, axis)
    is_empty, each = np.isnan(columns).all(0), np.arange(columns.shape[1])
    assert_same(np.ravel(nanstats.allnan(a, axis, where=where)), is_empty)
    assert_same(np.ravel(nanstats.anynan(a, axis, where=where)), np.isnan(columns).any(0))

    def check(ours, wanted):
        expected = values[np.argmax(columns == wanted, 0), each].astype(ours.dtype)
        assert_same(np.ravel(ours)[~is_empty], expected[~is_empty])

    options = {"where": where, "fill_value": np.zeros((), dtype)}
    spread = np.where(
        np.isnan(columns), len(order.flat) * 9 + np.arange(len(columns))[:, None], columns
    )
    check(nanstats.nanmode(a, axis, **options), stats.mode(spread).mode)
    ends = (quietly(end, columns, 0) for end in (np.nanmin, np.nanmax))
    for ours, wanted in zip(nanstats.nanminmax(a, axis, **options), ends, strict=True):
        check(ours, wanted)
    q, method = rng.random(2), rng.choice(["lower", "nearest", "inverted_cdf"])
    ours = nanstats.nanargquantile(a, q, axis, method=method, where=where, fill_value=-1)
    wanted = quietly(np.nanquantile, columns, q, 0, method=method)
    assert_same(
        ours.reshape(2, -1), np.where(is_empty, -1, np.argmax(columns == wanted[:, None], 1))
    )


def test_modes_ranges_and_searches(backend, rng):
    for dtype in "f2", "f4", "f8", "?", "u1", "i4", "i8", "u8", "M8[s]":
        for shape, axis in SMALL:
            check_slices(rng, shape, axis, dtype)


def test_modes_ranges_and_searches_in_every_layout(kernels, force_threads, rng):
    force_threads(3)
    for shape, axis in [*LAYOUTS, ((150_000,), 0)]:
        for dtype in "f4", rng.choice(["f8", "i2", "u8"]):
            check_slices(rng, shape, axis, dtype)


def test_a_search_finds_the_only_match_wherever_it_is(kernels, force_threads, rng):
    force_threads(3)
    for shape in (2, 200_000), (70, 1500):
        for a in np.zeros(shape, "f4"), np.zeros(shape, order="F"):
            places = rng.integers(shape[1], size=shape[0])
            places[0], a[1:] = shape[1] - 1, 0
            a[np.arange(shape[0]), places] = 1
            assert_same(nanstats.nanargquantile(a, 1, 1), places)
            a[1] = 0
            assert_same(nanstats.anynan(a, 1, nodata=1), a.any(1))
            assert_same(nanstats.allnan(np.where(a, a, nan), 1), ~a.any(1))


def test_slices_without_values(backend):
    a = np.array([[nan, 2], [nan, 2]])
    assert nanstats.allnan(a[:0], 0).all()
    assert not nanstats.anynan(a[:0], 0).any()
    assert nanstats.nanprod(a, 0).tolist() == [1, 4]
    assert_same(nanstats.nanprod(a, 0, min_count=1), np.array([nan, 4]))
    assert_same(nanstats.nanmode(a, 0), np.array([nan, 2]))
    assert [x.tolist() for x in nanstats.nanminmax(np.ma.masked_invalid(a), 0)] == [[None, 2]] * 2
    with pytest.raises(ValueError, match="All-NaN"):
        nanstats.nanargquantile(a, 0.5, 0)
    with pytest.raises(ValueError, match="picks a value"):
        nanstats.nanargquantile(a, 0.5, method="linear")


def check_windows(rng, shape, axis, window, dtype):
    a, where, order = tied(rng, shape, dtype)
    least = int(rng.choice([1, window // 2 + 1]))
    ours = nanstats.move_rank(a, window, least, axis, where=where)
    expected = bottleneck.move_rank(order, window, least, axis)
    np.testing.assert_allclose(ours, expected, 0, 1e-7 if dtype == "f4" else 1e-15)
    a, center = modest(rng, shape, dtype.replace("M", "i")[:2]), bool(rng.integers(2))
    ours = columns_of(nanstats.move_mad(a, window, least, axis, center=center), axis)
    after = (window - 1) // 2 * center
    padded = np.pad(
        columns_of(a, axis).astype(float),
        [(window - 1 - after, after), (0, 0)],
        constant_values=nan,
    )
    some = rng.integers(shape[axis], size=20)
    rows = sliding_window_view(padded, window, 0)[some, :3]
    expected = quietly(np.nanmedian, abs(rows - quietly(np.nanmedian, rows, -1, keepdims=True)), -1)
    expected[(rows == rows).sum(-1) < least] = nan
    tolerance = 4e-7 * np.nanmax(abs(padded)) * (dtype == "f4")
    np.testing.assert_allclose(ours[some, :3], expected, 0, tolerance)


def test_moving_ranks_and_mads(backend, rng):
    for dtype in "f4", "f8", "u1", "i8", "M8[s]":
        for shape, axis in SMALL:
            check_windows(rng, shape, axis, int(rng.integers(1, 9)), dtype)


def test_moving_ranks_and_mads_in_every_layout(kernels, force_threads, rng):
    force_threads(3)
    for shape, axis in [((9000,), 0), *LAYOUTS[2:]]:
        for window in rng.integers([2, 20, 700], [20, 150, 2000]).tolist():
            if window <= shape[axis]:
                check_windows(rng, shape, axis, window, rng.choice(["f4", "f8", "i2", "u8"]))


def test_a_centered_rank_is_that_of_the_results_own_value(backend):
    assert nanstats.move_rank([3, 9, 5, 1], 3, 1, center=True).tolist() == [-1, 1, 0, -1]


def test_moving_mads_of_large_integers_and_of_two_clusters(kernels, rng):
    noise = rng.integers(99, size=900) + 10**6 * (np.arange(900) % 2)
    for window in 9, 301:
        expected = stats.median_abs_deviation(sliding_window_view(noise, window), 1)
        assert_same(nanstats.move_mad(noise + 2**60, window)[window - 1 :], expected)
