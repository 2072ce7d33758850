"""Covariances and correlations, against NumPy on the complete pairs in long doubles."""

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same, columns_of, holed, modest, quietly, rearranged

import nanstats


def of_pairs(x, y, least=1, ddof=0):
    """The covariance and the correlation along the last axis."""
    x, y = (np.where((x == x) & (y == y), one, nan).astype("g") for one in (x, y))
    with np.errstate(all="ignore"):
        counts = np.sum(x == x, -1)
        x, y = (one - np.fmin.reduce(one, -1, keepdims=True) for one in (x, y))
        x, y = (one - quietly(np.nanmean, one, -1, keepdims=True) for one in (x, y))
        both, xx, yy = (np.nansum(one, -1) for one in (x * y, x * x, y * y))
        results = both / (counts - ddof), both / np.sqrt(xx * yy)
    return [np.where(counts < max(least, ddof + 1), nan, one).astype(float) for one in results]


def assert_close(ours, expected, tolerance=1e-11):
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(ours, expected, tolerance, tolerance * size / 10)


def check_moving(rng, shape, axis, window, dtype):
    a = modest(rng, shape, dtype)
    b = modest(rng, shape if rng.random() < 0.6 else shape[axis], rng.choice([dtype, "f8"]))
    least, ddof = int(rng.integers(1, 3)), int(rng.integers(2))
    given = rearranged(rng, b) if rng.random() < 0.3 else b
    some, (x, y) = (
        rng.integers(shape[axis], size=30),
        [
            sliding_window_view(
                np.pad(one.astype("g"), [(window - 1, 0), (0, 0)], constant_values=nan), window, 0
            )
            for one in (columns_of(a, axis)[:, -4:], columns_of(b, axis * (b.ndim > 1))[:, -4:])
        ],
    )
    results = (
        nanstats.move_cov(a, given, window, least, axis, ddof),
        nanstats.move_corr(a, given, window, least, axis),
    )
    for ours, expected in zip(results, of_pairs(x[some], y[some], least, ddof), strict=True):
        assert ours.dtype == ("f4" if a.dtype == b.dtype == "f4" else "f8")
        assert_close(
            columns_of(ours, axis)[some, -4:], expected, 1e-6 if ours.itemsize == 4 else 1e-11
        )


def test_moving(backend, rng):
    for dtype in "f4", "f8", "u1", "i8":
        for shape, axis in ((30,), 0), ((4, 9, 3), 1):
            check_moving(rng, shape, axis, int(rng.integers(2, 12)), dtype)


def test_moving_in_every_layout(kernels, force_threads, rng):
    force_threads(3)
    for shape, axis in ((20_000,), 0), ((1500, 41), 0), ((300, 9), 1), ((7, 3000), 1):
        for window in rng.integers([2, 300, 3000], [20, 900, 9000]).tolist():
            check_moving(rng, shape, axis, min(window, shape[axis]), rng.choice(["f4", "f8", "i2"]))


@pytest.mark.parametrize("scale", [1, 2.0**600, 2.0**-600])
def test_neither_a_large_mean_nor_a_spike_costs_a_window_digits(kernels, rng, scale):
    x, y = rng.integers(99, size=(2, 1500))
    for window in 5, 400:
        cov, corr = of_pairs(*(sliding_window_view(one, window) for one in (x, y)))
        for a, b in ((x + 2.0**45) * scale, y / scale), *[(x + 2**60, y - 2**60)] * (scale == 1):
            assert_close(nanstats.move_cov(a, b, window)[window - 1 :], cov)
            assert_close(nanstats.move_corr(a, b, window)[window - 1 :], corr)
        spiked = x.astype(float)
        spiked[[0, 399]] = inf, 1e12
        ours = nanstats.move_cov(spiked, y, window)[window - 1 :]
        assert np.isnan(ours[0])
        assert_close(ours[400:], cov[400:])
        np.testing.assert_allclose(
            nanstats.move_var(spiked, window)[400:],
            sliding_window_view(spiked, window)[401 - window :].astype("g").var(1),
            1e-12,
        )


def test_the_second_series_may_be_missing_in_every_way(backend):
    a, b = np.array([1, 2, 4, 8]), np.array([2, 0, 5, 3])
    expected = nanstats.move_cov(a, np.where(b, b, nan), 3, 2)
    assert_same(nanstats.move_cov(a, b, 3, 2, nodata=0), expected)
    assert_same(nanstats.move_cov(a, np.ma.masked_equal(b, 0), 3, 2).filled(nan), expected)
    assert_same(nanstats.move_cov(a, [2, None, 5, 3], 3, 2), expected)
    assert nanstats.move_corr(a, a, 3)[2:].tolist() == [1, 1]
    with pytest.raises(ValueError, match="b has shape"):
        nanstats.move_cov(a, b[:3], 2)


def check_matrices(a, exact=None, **options):
    exact = a if exact is None else exact
    cov, corr = of_pairs(
        exact[..., :, None, :], exact[..., None, :, :], options.get("min_count", 1), 1
    )
    spreads = np.sqrt(np.nan_to_num(np.abs(cov / corr), nan=1, posinf=1)) ** 2
    tolerance = 1e-6 if a.dtype == "f4" else 1e-11
    np.testing.assert_allclose(
        nanstats.nancovmatrix(a, **options) / spreads, cov / spreads, 0, tolerance
    )
    ours = nanstats.nancorrmatrix(a, **options)
    np.testing.assert_allclose(ours, corr, 0, tolerance)
    assert_same(ours, ours.mT)


def test_matrices(backend, rng):
    for dtype in "f4", "f8", "i2":
        check_matrices(modest(rng, (2, 5, 9), dtype, 0.4), min_count=int(rng.integers(1, 5)))
    check_matrices(holed(rng, (3, 30_000), "f8"))
    frame = pd.DataFrame(holed(rng, (20_000, 3), "f8"))
    assert_close(nanstats.nancovmatrix(frame, 0), frame.cov().to_numpy())
    assert (np.diagonal(nanstats.nancorrmatrix(frame, 0)) == 1).all()
    assert_same(nanstats.nancovmatrix(np.empty((2, 0))), np.full((2, 2), nan))


def test_what_a_pair_does_not_share_costs_it_no_digits(backend, rng):
    noise = rng.integers(99, size=(5, 600))
    a = noise + 2.0**40
    a[0, :400] = -(2.0**50)
    a[1, :400], a[2, 7], a[3], a[4, 400:] = nan, 1e100, 0.1, 0.3
    check_matrices(a)
    check_matrices(noise + 2**60, noise)
    check_matrices(noise * 2.0**-200)
    a[2, 7] = inf
    for ours in nanstats.nancovmatrix(a), nanstats.nancorrmatrix(a):
        assert np.isnan(ours[2]).tolist() == [True, False, True, True, True]
    assert_close(
        nanstats.nancorrmatrix(noise * np.array([[1e200], [1e-200], [1], [1], [1]])),
        np.corrcoef(noise),
    )


@pytest.mark.parametrize("chunk", [1, 2, 3])
def test_an_infinity_that_a_pair_does_not_share_in_a_chunk_of_its_own(chunk):
    a = pytest.importorskip("dask.array").from_array([[1, 2, 3, nan], [1, 2, 4, inf]], (2, chunk))
    expected = np.corrcoef([1, 2, 3], [1, 2, 4])[0, 1]
    np.testing.assert_allclose(nanstats.nancorrmatrix(a).compute()[0, 1], expected, 1e-14)


@pytest.mark.parametrize("series", [1, 7, 70, 129])
def test_matrices_in_every_layout_on_any_threads(kernels, force_threads, rng, series):
    for length, dtype in (3, "f8"), (257, ">f4"), (2051, "f8"), (300, "i2"):
        a = modest(rng, (length, series), dtype, 0.2)
        shown = rng.random(a.shape) < 0.8
        frame = pd.DataFrame(np.where(shown, a.astype(float), nan))
        for function, expected in ("nancovmatrix", frame.cov()), ("nancorrmatrix", frame.corr()):
            found = []
            for threads, given in (1, a), (3, rearranged(rng, a)), (2, a[:, ::-1].copy()[:, ::-1]):
                force_threads(threads)
                found.append(quietly(getattr(nanstats, function), given, 0, where=shown))
            np.testing.assert_allclose(found[0], expected, 1e-6, 1e-9)
            for other in found[1 : 3 if series <= 128 else 1]:
                assert_same(other, found[0])
