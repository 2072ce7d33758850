"""Running sums and products, fills and decaying statistics, against NumPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from support import assert_same, columns_of, holed, modest, rearranged

import nanstats

# Few long series are cut into stretches, down columns or along rows.
LAYOUTS = [((9001,), 0), ((70_001, 2), 0), ((17_000, 9), 0), ((3, 2500), 1), ((150, 7), 1)]
LAYOUTS += [((20, 300), 0), ((4, 50, 11), 1)]
DECAYING = ["count", "sum", "mean", "var", "std"]


@pytest.mark.parametrize("name", ["nancumsum", "nancumprod"])
def test_running_results_have_numpys_bits(backend, rng, name):
    for dtype in "f8", "?", "u1", "i2", "i8", "u8", *["m8[s]"] * (name == "nancumsum"):
        a = modest(rng, (3, 7, 4), dtype, 0.2 * (dtype == "f8"))
        for axis in None, 0, -2, 2:
            ours = getattr(nanstats, name)(rearranged(rng, a), axis)
            assert_same(ours, getattr(np, name)(a, axis))


def test_running_results_in_every_layout(kernels, force_threads, rng):
    force_threads(3)
    for shape, axis in LAYOUTS:
        a = 1 + holed(rng, shape, rng.choice(["f4", "f8"])) / 200
        where = rng.random(shape) < 0.9 if rng.random() < 0.3 else True
        exact, tolerance = np.where(where, a, nan).astype("g"), 1e-7 if a.itemsize == 4 else 1e-12
        for name in "nancumsum", "nancumprod":
            ours = getattr(nanstats, name)(a, axis, where=where)
            np.testing.assert_allclose(ours, getattr(np, name)(exact, axis), tolerance)
        whole = rng.integers(-(2**62), 2**62, shape)
        assert_same(nanstats.nancumsum(whole, axis), whole.cumsum(axis))


def test_running_sums_of_positive_values_never_fall(kernels, rng):
    sums = nanstats.nancumsum(np.where(rng.random(200_000) < 0.7, nan, rng.random(200_000)))
    assert (np.diff(sums) >= 0).all()


def test_nothing_overflows_on_the_way(backend):
    assert nanstats.nancumsum([1.5e308, 1.5e308, -1.5e308]).tolist() == [1.5e308, inf, 1.5e308]
    up, down = 2.0**700, 2.0**-700
    a, expected = [up, up, nan, down, down, down, down, up, 3], [inf, inf, up, 1, down, 0, down]
    assert nanstats.nancumprod(a).tolist() == [up, *expected, 3 * down]
    assert nanstats.nanprod(np.tile([up, down], 3000), initial=5) == 5
    assert nanstats.nanprod([5e-324, 2.0**1000, 2.0**74]) == 1
    assert nanstats.group_nanprod([up, up, 0, inf, down, up], [0, 0, 1, 2, 0, 1]).tolist() == [
        up,
        0,
        inf,
    ]
    assert nanstats.nancumsum(np.full(5000, 0.1, "f2"))[-1] == 500


def test_options_of_running_sums(backend):
    a, out = np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]]), np.zeros(4, "f4")
    assert nanstats.nancumsum(a).tolist() == np.nancumsum(a).tolist() == [1, None, 4, 8]
    assert nanstats.nancumsum(a.data, out=out, nodata=3).tolist() == [1, 3, 3, 7] == out.tolist()
    assert_same(nanstats.nancumprod([1.5, 2.5], dtype="i2"), np.int16([1, 2]))
    assert_same(nanstats.nancumsum(np.float32(2)), np.float32([2]))
    for z in np.complex64([1 + 2j, complex(nan, 1), 3j]), np.array([1, nan, 2**70], object):
        assert_same(nanstats.nancumsum(z), np.nancumsum(z))
        assert_same(nanstats.nancumprod(z), np.nancumprod(z))


def check_fill(rng, a, axis):
    for name, limit in ("ffill", None), ("bfill", None), ("ffill", 1), ("bfill", 700):
        expected = getattr(pd.DataFrame(columns_of(a, axis)), name)(limit=limit).to_numpy()
        ours = getattr(nanstats, name)(a if limit else rearranged(rng, a), limit=limit, axis=axis)
        assert_same(columns_of(ours, axis), expected)


def test_fills(backend, rng):
    for dtype in "f4", "f8", "M8[s]", "m8[s]", "i2":
        check_fill(rng, modest(rng, (6, 9, 2), dtype, 0.6), 1)


def test_fills_in_every_layout(kernels, force_threads, rng):
    force_threads(3)
    for shape, axis in LAYOUTS:
        check_fill(
            rng, modest(rng, shape, rng.choice(["f4", "f8"]), rng.choice([0.3, 0.999])), axis
        )


def test_a_gap_that_nothing_fills(backend):
    a = np.int64([-1, 2**63 - 1, -1, -1])
    assert nanstats.ffill(a, limit=1, nodata=-1).tolist() == [-1, 2**63 - 1, 2**63 - 1, -1]
    assert nanstats.bfill(np.ma.masked_less(a, 0)).tolist() == [2**63 - 1] * 2 + [None] * 2
    assert nanstats.ffill(a[1:], where=a[1:] > 0).tolist() == [2**63 - 1] * 3
    assert_same(nanstats.ffill([nan, 1j, nan], limit=0), np.array([nan, 1j, nan]))
    with pytest.raises(ValueError, match="nodata"):
        nanstats.ffill(a, where=a > 0)
    with pytest.raises(ValueError, match="limit"):
        nanstats.ffill(a, limit=-1)


def by_pandas(name, a, alpha):
    frame = pd.DataFrame(a, dtype=float)
    if name == "count":
        return frame.notna().astype(float).ewm(alpha=alpha).sum().to_numpy()
    return getattr(frame.ewm(alpha=alpha), name)().to_numpy()


def check_decay(rng, name, shape, axis, dtype):
    a, alpha = modest(rng, shape, dtype), rng.choice([0.003, 0.3])
    ours = getattr(nanstats, f"move_exp_nan{name}")(a, alpha=alpha, axis=axis)
    expected = by_pandas(name, columns_of(a, axis), alpha)
    assert ours.dtype == ("f4" if dtype == "f4" else "f8")
    tolerance = 1e-6 if dtype == "f4" else 1e-10
    np.testing.assert_allclose(
        columns_of(ours, axis), expected, tolerance, 1e-12 * np.nanmax(abs(expected))
    )


@pytest.mark.parametrize("name", DECAYING)
def test_decay(backend, rng, name):
    for dtype in "f4", "f8", "u1", "i8":
        check_decay(rng, name, (3, 21, 2), 1, dtype)


@pytest.mark.parametrize("name", DECAYING)
def test_decay_in_every_layout(kernels, force_threads, rng, name):
    force_threads(3)
    for shape, axis in LAYOUTS:
        check_decay(rng, name, shape, axis, rng.choice(["f4", "f8"]))


def test_alphas_for_each_position_and_a_least_weight(backend, rng):
    a, alphas = holed(rng, (12, 2), "f8"), rng.random((12, 2))
    for given in alphas, alphas[:, 0]:
        alpha = np.broadcast_to(given.reshape(12, -1), a.shape)
        weights = [
            [(1 - alpha[j + 1 : i + 1]).prod(0) * (j <= i) for j in range(12)] for i in range(12)
        ]
        weights = np.array(weights) * (a == a)
        expected = np.nansum(weights * a, 1) / np.maximum(weights.sum(1), 1e-300)
        expected[(weights * alpha).sum(1) < 0.8] = nan
        np.testing.assert_allclose(nanstats.move_exp_nanmean(a, given, 0.8, 0), expected, 1e-12)
    for bad in -0.1, 1.5, nan, alphas + 1, alphas * nan, alphas[:5, 0]:
        with pytest.raises(ValueError, match="alpha"):
            nanstats.move_exp_nansum(a, bad, axis=0)


def test_decay_keeps_its_digits(backend, rng):
    a = np.r_[2, 4, np.full(3000, nan), 9]
    assert nanstats.move_exp_nanmean(a, 0.5)[-2:] == pytest.approx([10 / 3, 9], 1e-15)
    assert nanstats.move_exp_nanvar(a, 0.5)[-2] == pytest.approx(2, 1e-15)
    assert not nanstats.move_exp_nanvar(np.full(3000, 0.1), 0.01)[1:].any()
    assert nanstats.move_exp_nanmean(np.r_[inf, np.ones(3000)], 0.9)[-1] == inf
    assert nanstats.move_exp_nansum([inf, 1, nan], 1).tolist() == [inf, 1, 0]
    noise = rng.integers(9, size=1100)
    for large in noise + 2.0**45, noise + 2**60:
        expected = by_pandas("std", noise, 0.1)[:, 0]
        np.testing.assert_allclose(nanstats.move_exp_nanstd(large, 0.1), expected, 1e-11)


def test_scans_do_not_depend_on_the_threads(kernels, force_threads, rng):
    results = set()
    for a in modest(rng, 150_000, "f8"), modest(rng, (20_000, 12), "f8"):
        for threads in 1, 2, 5:
            force_threads(threads)
            results.add(nanstats.nancumsum(a, 0).tobytes())
            results.add(nanstats.move_exp_nanvar(a, 0.001, axis=0).tobytes())
    assert len(results) == 4
