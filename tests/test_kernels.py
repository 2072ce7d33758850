"""Every kernel selects the right values, whatever the length, order, layout and threads."""

import numpy as np
import pytest
from support import (
    DTYPES,
    allow_empty_slices,
    any_bits,
    assert_same,
    holed,
    lower_by_sorting,
    modest,
    quietly,
    random_shape_and_axis,
    rearranged,
)

import nanstats

pytestmark = allow_empty_slices

KEY_WIDTHS = ["f2", "f4", "f8"]
FEW, MANY = [0, 0.3, 0.5, 1], np.linspace(0, 1, 41)


def check(a, q, axis=None):
    ours = nanstats.nanquantile(a, q, axis, method="lower")
    assert_same(ours, lower_by_sorting(a, q, axis))


@pytest.mark.parametrize("dtype", KEY_WIDTHS)
def test_networks_sort_every_length(kernels, rng, dtype):
    before = kernels.retune(short_scale=100)
    try:
        for n in [*range(1, 300), *range(300, 1100, 17), 2047, 2048, 2049, 4097, 9000]:
            a = holed(rng, (n, 35), dtype)
            check(a, np.linspace(0, 1, min(n, 100)), 0)
            check(a, [rng.random()], 0)  # Merges stop early when few ranks are needed.
    finally:
        kernels.retune(**before)


@pytest.mark.parametrize("dtype", KEY_WIDTHS)
@pytest.mark.thinned
def test_one_slice_of_every_length(backend, rng, dtype):
    values = holed(rng, 1400, dtype)
    for n in range(1, 1100):
        a = values[n % 300 :][:n]
        check(a, [0.5])
        check(a, MANY)


@pytest.mark.parametrize("dtype", KEY_WIDTHS)
@pytest.mark.parametrize("q", [[0.5], FEW, MANY], ids=["one", "few", "many"])
@pytest.mark.thinned
def test_lengths_around_each_switch_of_kernel(backend, rng, dtype, q):
    for switch in {int(factor * 2**power) for power in range(6, 18) for factor in (1, 1.5)}:
        values = holed(rng, (33 if switch < 5000 else 2, switch + 1), dtype)
        for n in (switch, switch + 1):
            expected = lower_by_sorting(values[:, :n], q, 1)
            for a, axis in [(values[:, :n], 1), (values[:, :n].T.copy(), 0)]:
                assert_same(nanstats.nanquantile(a, q, axis, method="lower"), expected)


def patterns(rng, n):
    i = np.arange(n)
    noise = rng.standard_normal(n)
    yield from (i, -i, 0 * i, np.minimum(i, n - i), i % 2, i % 16, i % 257, i // (n // 3))
    yield from (np.maximum(noise - 0.5, 0), np.minimum(noise, 0), noise.round(), noise.round(2))
    yield from (np.exp(15 * noise), np.where(i % 3, noise, -9999), np.where(i % 5, np.inf, noise))
    yield from (np.where(i % 499, np.nan, noise), np.where(i < n - 2, np.nan, i), i * np.nan)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.thinned
def test_ordered_tied_and_skewed_data(regime, rng, dtype):
    for n in (700, 9001):
        rows = np.array(list(patterns(rng, n))).astype(dtype)
        for q in ([0.5], [0.001], [0.98, 0.99], FEW, MANY):
            check(rows, q, 1)
            check(rows.T.copy(), q, 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.thinned
def test_one_quantile_of_many_medium_slices(backend, rng, dtype):
    for n in [*range(100, 700, 7), 159, 160, 161, 640, 641, 699, 700, 2048, 2049]:
        rows = np.array([*patterns(rng, n), *holed(rng, (40, n), dtype)], dtype)
        rows = rng.permutation(np.concatenate([rows, rng.permuted(rows, axis=1)]))
        for q in ([0.5], [rng.random()], [0], [0.97, 1]):
            check(rows, q, 1)
        check(rows.T.copy(), [0.5], 0)
        check(np.float32(rng.random((40, n)) < 0.1), [0.5], 1)  # Ties answer every slice at once.


def test_large_patterned_slices(backend, rng):
    for row in patterns(rng, 300_007):
        for q in ([0.5], FEW, MANY):
            check(row.astype("f4"), q)


@pytest.mark.thinned
def test_any_dtype_in_any_layout_with_any_way_to_be_missing(regime, rng):
    for dtype in DTYPES * 5:
        shape, axis = random_shape_and_axis(rng, 2000)
        a = any_bits(rng, shape, dtype)
        q = rng.random(rng.integers(1, 12))
        given, options, missing = rearranged(rng, a), {}, np.zeros(shape, bool)
        if rng.random() < 0.4:
            options["where"] = rearranged(rng, rng.random(shape[rng.integers(a.ndim) :]) < 0.7)
            missing |= ~options["where"]
        if rng.random() < 0.6 or (a.dtype.kind in "biu" and options):
            options["nodata"] = rng.choice(a.ravel())
            missing |= quietly(np.equal, a, options["nodata"])
        if masked := rng.random() < 0.3:
            given = np.ma.array(given, mask=rearranged(rng, rng.random(shape) < 0.3))
            missing |= given.mask
        ours = nanstats.nanquantile(given, q, axis, method="lower", **options)
        expected = quietly(lower_by_sorting, a, q, axis, missing, options.get("nodata"))
        if masked:
            empty = (missing | quietly(np.not_equal, a, a)).all(axis)
            assert_same(ours.mask, np.broadcast_to(empty, ours.shape))
            ours, expected = ours.compressed(), expected[~ours.mask]
        assert_same(ours, expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "m8[s]"])
@pytest.mark.thinned
def test_plain_functions_propagate_only_visible_nans(regime, rng, dtype):
    for n in (5, 70, 3000):
        a = modest(rng, (40, n), dtype, missing=0.5 / n)
        where = rng.random(a.shape) < 0.7
        for shown in (True, where):
            expected = lower_by_sorting(a, FEW, 1, ~np.asarray(shown))
            expected[:, (np.isnan(a) & shown).any(1)] = "NaT" if dtype[0] == "m" else np.nan
            assert_same(nanstats.quantile(a, FEW, 1, method="lower", where=shown), expected)


@pytest.mark.parametrize("threads", [2, 5])
def test_results_do_not_depend_on_the_threads(cpu_regime, force_threads, rng, threads):
    force_threads(threads)
    for shape in [(1, 30_011), (3, 9000), (70, 500), (2001, 7)]:
        a = holed(rng, shape, "f4")
        for q in ([0.5], MANY):
            check(a, q, 1)
            check(a.T.astype("f8", order="C"), q, 0)


@pytest.mark.thinned
def test_broadcast_and_overlapping_views(regime, rng):
    row = holed(rng, 400, "f4")
    windows = np.lib.stride_tricks.sliding_window_view(row, 37)
    for a in (np.broadcast_to(row, (50, 400)), windows, windows[::3, ::2]):
        for axis in (0, 1, None):
            check(a, FEW, axis)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f2"])
def test_many_quantiles_of_narrow_data_are_counted_exactly(backend, rng, dtype):
    a = any_bits(rng, 400_000, dtype)
    assert_same(nanstats.nanquantile(a, MANY, method="lower"), quietly(lower_by_sorting, a, MANY))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u4", "i8", "u8"])
def test_one_quantile_of_a_long_adjacent_slice(cpu_regime, rng, dtype):
    """Such values are compared as they lie, so the ends of each dtype and both zeros matter."""
    for a in (any_bits(rng, 9000, dtype), rng.choice([-0.0, 0, 0, 1, 2], 9000).astype(dtype)):
        shown = rng.random(a.size) < 0.7
        for q in (0.0, 0.01, 0.3, 0.5, 1.0):
            expected = lower_by_sorting(a, [q], missing=~shown)[0]
            assert_same(nanstats.nanquantile(a, q, method="lower", where=shown), expected)
            assert_same(
                nanstats.nanquantile(np.ma.array(a, mask=~shown), q, method="lower"), expected
            )
            assert_same(nanstats.nanquantile(a, q, method="lower"), lower_by_sorting(a, [q])[0])
    if dtype[0] == "f":
        zeros = np.r_[np.full(4500, -0.0), np.zeros(4500)].astype(dtype)
        signs = [
            np.signbit(nanstats.nanquantile(np.ma.array(zeros, mask=False), q, method="lower"))
            for q in (0.49, 0.51)
        ]
        assert signs == [True, False]
        zeros[5] = np.nan
        assert np.isnan(nanstats.median(rng.random(9000).astype(dtype) + zeros))
