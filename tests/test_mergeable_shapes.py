"""Counts, sums, moments, extremes and ends of windows and groups, against NumPy on each one."""

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.lib.stride_tricks import sliding_window_view
from support import assert_same, holed, modest, quietly, rearranged

import nanstats

ROUNDED = ["sum", "mean", "var", "std"]
MOVING = ["count", *ROUNDED, "min", "max", "argmin", "argmax"]
GROUPED = [*MOVING, "first", "last"]


def draw(rng, shape, dtype):
    """With ties. Also the values as long doubles, with NaN for all that is missing."""
    a = modest(rng, shape, dtype, 0)
    a = rng.choice(a.ravel()[: rng.choice([3, a.size])], shape)
    exact = (a.view("i8") if a.dtype.kind in "mM" else a).astype("g")
    if a.dtype.kind in "fmM":
        is_nan = rng.random(shape) < 0.2
        a[is_nan], exact[is_nan] = nan if a.dtype.kind == "f" else "NaT", nan
    where = rng.random(shape) < 0.8 if rng.random() < 0.3 else True
    return rearranged(rng, a) if rng.random() < 0.3 else a, where, np.where(where, exact, nan)


def of_rows(name, rows, least, ddof):
    """Along the last axis, with NaN for too few values."""
    counts = np.sum(rows == rows, -1)
    if name == "count":
        result = counts
    elif name.startswith("arg"):
        result = getattr(np, f"nan{name}")(np.where(counts[..., None] > 0, rows, 0), -1)
    elif name in ("first", "last"):
        rows = rows if name == "first" else rows[..., ::-1]
        result = np.take_along_axis(rows, np.argmax(rows == rows, -1, keepdims=True), -1)[..., 0]
    else:
        result = quietly(getattr(np, f"nan{name}"), rows, -1, **ddof)
    return np.where(counts < max(least, ddof.get("ddof", -1) + 1), nan, result)


def compare(name, ours, expected, exact):
    if ours.dtype.kind in "mM":
        ours = np.where(ours == ours, ours.view("i8").astype("g"), nan)
        return np.testing.assert_allclose(ours, expected, 0, name == "mean")
    expected = quietly(expected.astype, ours.dtype)
    if name not in ROUNDED or ours.dtype.kind != "f":
        return assert_same(ours, expected)
    limits, largest = np.finfo(ours.dtype), float(np.abs(exact[exact == exact]).max(initial=0))
    atol = 1e-13 * largest * (name in ROUNDED[:2]) + float(limits.smallest_subnormal)
    if name in ROUNDED[2:]:  # NumPy's mean of equal values is rounded.
        atol += (1e-18 * largest) ** (2 if name == "var" else 1)
    return np.testing.assert_allclose(ours, expected, max(2 * float(limits.eps), 1e-11), atol)


def applies(name, dtype):
    return dtype[0] not in "mM" or name not in ("var", "std", *["sum"] * (dtype[0] == "M"))


def check_moving(rng, name, shape, axis, window, dtype):
    a, where, exact = draw(rng, shape, dtype)
    center, least = bool(rng.integers(2)), int(rng.choice([1, rng.integers(window) + 1]))
    ddof = {"ddof": int(rng.integers(2))} if name in ("var", "std") else {}
    function = getattr(nanstats, f"move_{name}")
    ours = function(a, window, least, axis, center=center, where=where, **ddof)
    padding, after = [(0, 0)] * len(shape), (window - 1) // 2 * center
    padding[axis] = window - 1 - after, after
    rows = sliding_window_view(np.pad(exact, padding, constant_values=nan), window, axis)
    some = np.unique(rng.integers(shape[axis], size=2 + 20_000 * shape[axis] // (a.size * window)))
    expected = of_rows(
        name, rows[(slice(None),) * axis + (some, ..., slice(None, None, -1))], least, ddof
    )
    compare(name, ours.take(some, axis), expected - after * name.startswith("arg"), exact)


@pytest.mark.parametrize("name", MOVING)
def test_moving(backend, rng, name):
    for dtype in "f2", "f4", "f8", "?", "u1", "i8", "m8[s]", "M8[s]":
        for shape, axis in [((40,), 0), ((9, 3, 5), 0)] * applies(name, dtype):
            check_moving(rng, name, shape, axis, int(rng.integers(2 * shape[axis])) + 1, dtype)


@pytest.mark.parametrize("name", MOVING)
def test_moving_in_every_layout(kernels, force_threads, rng, name):
    force_threads(3)
    layouts = [((20_000,), 0), ((1500, 41), 0), ((90, 300), 0), ((300, 9), 1), ((7, 3000), 1)]
    for shape, axis in [*layouts, ((4, 150, 37), 1), ((7000, 2), 0)]:
        for window in rng.integers([1, 3, 10, 300, 3000], [3, 10, 140, 900, 9000]).tolist():
            dtype = rng.choice(["f4", "f4", "f8", "f8", "i2", "u8"])
            check_moving(rng, name, shape, axis, min(window, 2 * shape[axis]), dtype)


def check_groups(rng, name, shape, axis, groups, dtype):
    a, where, exact = draw(rng, shape, dtype)
    labels = rng.integers(-1, groups, shape[axis], rng.choice(["i4", "i8"]))
    labels = np.sort(labels) if rng.random() < 0.4 else labels
    ddof = {"ddof": int(rng.integers(2))} if name in ("var", "std") else {}
    least = 0 if name == "count" else int(rng.integers(1, 4))
    options = {} if name == "count" else {"min_count": least, "fill_value": 1}
    if dtype[0] in "mM" and not name.startswith(("arg", "count")):
        options["fill_value"] = np.ones((), "i8").view(dtype)
    function = getattr(nanstats, f"group_nan{name}")
    ours = function(a, labels, axis, num_labels=groups, where=where, **options, **ddof)
    assert ours.shape == (*shape[:axis], groups, *shape[axis + 1 :])
    for group in np.unique(rng.integers(groups, size=3)):
        rows = np.where(labels == group, np.moveaxis(exact, axis, -1), nan)
        expected = np.nan_to_num(of_rows(name, rows, least, ddof), nan=1)
        compare(name, np.asarray(ours.take(group, axis)), np.asarray(expected), exact)


@pytest.mark.parametrize("name", GROUPED)
def test_groups(backend, rng, name):
    for dtype in "f2", "f4", "f8", "?", "u2", "i8", "m8[s]", "M8[s]":
        for shape, axis, groups in [((40,), 0, 9), ((3, 25, 5), 1, 2)] * applies(name, dtype):
            check_groups(rng, name, shape, axis, groups, dtype)


@pytest.mark.parametrize("name", GROUPED)
def test_groups_in_every_layout(kernels, force_threads, rng, name):
    force_threads(3)
    layouts = [((70_000,), 0), ((35_000, 2), 0), ((14_000, 5), 0), ((40, 1100), 0)]
    for shape, axis in [*layouts, ((33, 1000), 1), ((4, 150, 37), 1)]:
        for groups in rng.choice([1, 12]), 700:
            check_groups(rng, name, shape, axis, groups, rng.choice(["f4", "f8", "i1", "u8"]))


def test_wide_integers_wrap_in_sums_and_stay_whole_in_extremes(backend):
    a = np.array([2**63 - 1, 2, -(2**63), 2**63 - 1])
    assert nanstats.group_nansum(a, [0, 0, 1, 1]).tolist() == [1 - 2**63, -1]
    assert nanstats.group_nanmin(a, [0, 1, 1, 0], fill_value=0).tolist() == [a[0], a[2]]
    assert nanstats.group_nanmax(a, [0, 1, 1, 0]).dtype == float


def test_complex_values(backend):
    a = np.array([1 + 2j, complex(9, nan), 3 + 6j, 5j], "c8")
    assert_same(nanstats.move_mean(a, 3, 1), np.complex64([1 + 2j, 1 + 2j, 2 + 4j, 1.5 + 5.5j]))
    assert_same(nanstats.move_var(a, 3, 1), np.float32([0, 0, 5, 2.5]))
    assert_same(nanstats.group_nanlast(a, [0, 0, 1, 1]), a[[0, 3]])
    assert_same(nanstats.group_nansum(a, [0, 0, 0, 1]), np.complex64([4 + 8j, 5j]))


@pytest.mark.parametrize("outlier", [1e18, 1.7e308, inf])
@pytest.mark.parametrize("window", [2, 300])
def test_what_has_left_a_window_leaves_no_trace(backend, outlier, window):
    a = np.full(3 * window + 2, 0.1)
    a[1:3] = outlier
    assert nanstats.move_mean(a, 2)[2:4].tolist() == [outlier, outlier / 2]
    np.testing.assert_allclose(nanstats.move_sum(a, window)[window + 2 :], window / 10, 1e-14)
    assert not nanstats.move_var(a, window)[window + 2 :].any()
    assert (nanstats.move_max(a, window)[window + 2 :] == 0.1).all()


@pytest.mark.parametrize("scale", [1, 2.0**600, 2.0**-600])
def test_a_large_mean_costs_a_deviation_no_digits(kernels, rng, scale):
    noise, labels = rng.integers(9, size=2000), rng.integers(3, size=2000)
    for a in (noise + 2.0**45) * scale, *[noise + 2**60] * (scale == 1):
        for window in 5, 700:
            expected = sliding_window_view(noise, window).std(-1) * scale
            np.testing.assert_allclose(nanstats.move_std(a, window)[window - 1 :], expected, 1e-12)
        expected = pd.Series(noise).groupby(labels).std() * scale
        np.testing.assert_allclose(nanstats.group_nanstd(a, labels, ddof=1), expected, 1e-12)


def test_results_do_not_depend_on_the_threads(kernels, force_threads, rng):
    a, results = modest(rng, 100_000, "f8"), set()
    for threads in 1, 2, 5:
        force_threads(threads)
        for name in "mean", "var":
            results.add(getattr(nanstats, f"move_{name}")(a, 30, 1).tobytes())
            results.add(getattr(nanstats, f"group_nan{name}")(a, np.arange(a.size) % 7).tobytes())
    assert len(results) == 4


def test_empty_groups(backend):
    a, labels = np.uint8([4, 0, 6]), [0, 1, 3]
    assert nanstats.group_nancount(a, labels, nodata=0).tolist() == [1, 0, 0, 1]
    assert nanstats.group_nansum(a, labels).tolist() == [4, 0, 0, 6]
    assert_same(nanstats.group_nanfirst(a, labels, nodata=0), np.array([4, nan, nan, 6]))
    assert_same(nanstats.group_nanmax(a, labels, fill_value=9), np.uint8([4, 0, 9, 6]))
    assert nanstats.group_nanargmax(np.ma.masked_equal(a, 0), labels).tolist() == [0, None, None, 2]
    with pytest.raises(ValueError, match="fill_value"):
        nanstats.group_nanargmax(a, labels)


def test_gradients_of_spreads_with_a_large_mean(rng):
    noise, cotangent = rng.integers(99, size=(2, 40)) / 8, rng.random((2, 40))
    for function, over in (nanstats.move_std, 5), (nanstats.move_var, 40):
        ours, expected = (
            nanstats.vjp(function, x, over, 2)[1](cotangent)[0] for x in (noise + 2.0**45, noise)
        )
        np.testing.assert_allclose(ours, expected, 1e-9)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_extremes_of_zeros_and_infinities(kernels, dtype):
    a = np.array([0.0, -0.0, 0.0, nan, inf, -inf, nan], dtype)
    for ours, expected in [
        (nanstats.move_min(a, 2, 1), [0.0, -0.0, -0.0, 0.0, inf, -inf, -inf]),
        (nanstats.move_max(a, 2, 1), [0.0, 0.0, 0.0, 0.0, inf, inf, -inf]),
        (nanstats.group_nanmin(a, [0, 0, 1, 2, 2, 3, 3]), [-0.0, 0.0, inf, -inf]),
        (nanstats.group_nanmax(a, [0, 1, 1, 2, 2, 3, 3]), [0.0, 0.0, inf, -inf]),
    ]:
        assert ours.tobytes() == np.array(expected, dtype).tobytes()


@pytest.mark.parametrize("series", [1, 5])
@pytest.mark.parametrize("least", [1, 40])
def test_ends_of_long_groups_whether_or_not_they_are_found_early(kernels, rng, series, least):
    a, labels = holed(rng, (70_000, series), "f8"), rng.integers(4, size=70_000)
    for rare in (False, True):
        labels[[30_000, 31_000]] = 4 if rare else 0
        groups = pd.DataFrame(a).groupby(labels)
        for end in "first", "last":
            ours = getattr(nanstats, f"group_nan{end}")(a, labels, 0, min_count=least)
            assert_same(ours, getattr(groups, end)(min_count=least).to_numpy())


@pytest.mark.parametrize(("dtype", "reach"), [("f4", 126), ("f8", 400), ("f8", 1000), (">f8", 20)])
def test_products_that_come_back_from_far_away_are_exact(kernels, rng, dtype, reach):
    for n in (12, 13, 40, 333, 3000):
        powers = rng.integers(-reach, reach, (30, n))
        rows = np.c_[2.0**powers, 2.0**-powers, [[-3, nan, 1 + 2.0**-20]] * 30].astype(dtype)
        for a in (rng.permuted(rows, axis=1), np.sort(rows), np.sort(rows)[:, ::-1].copy()):
            assert (nanstats.nanprod(a, 1, min_count=2 * n + 2) == -3 * (1 + 2.0**-20)).all()
            assert np.isnan(nanstats.nanprod(a, 1, min_count=2 * n + 3)).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_single_value_or_gap_is_found_in_any_place(kernels, dtype):
    for n in (*range(2, 70), 1500):
        one = np.eye(n + 1, n, dtype=bool)
        assert_same(nanstats.anynan(np.where(one, nan, 1).astype(dtype), 1), one.any(1))
        assert_same(nanstats.allnan(np.where(one, 1, nan).astype(dtype), 1), ~one.any(1))
