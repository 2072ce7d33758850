"""Sums, moments, extremes and counts on every backend."""

import datetime
import inspect
import math
import warnings
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan
from support import (
    FLOATS,
    INTEGERS,
    SUMMARIES,
    any_bits,
    assert_same,
    modest,
    quietly,
    random_shape_and_axis,
    rearranged,
)

import nanstats

LONG_ONES = [
    ((140_001,), 0),
    ((9000, 19), 0),
    ((3, 9001), 1),
    ((70_000, 2), 0),
    ((2100, 30), 1),
    ((30, 2100), 0),
    ((9, 40, 50), 1),
    ((21, 7, 70), 1),
    ((5, 1027), 0),
]


def as_rows(x, axis):
    axes = sorted(
        np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    )
    x = np.moveaxis(x, axes, range(-len(axes), 0))
    return x.reshape(*x.shape[: x.ndim - len(axes)], -1)


def random_calls(rng, dtype, make):
    """The values, how to give them and which are shown."""
    for shape, axis in [*LONG_ONES, *(random_shape_and_axis(rng, 3000) for _ in range(20))]:
        a, options, shown = make(rng, shape, dtype), {"axis": axis}, np.ones(shape, bool)
        if rng.random() < 0.25:
            options["where"] = shown = rng.random(shape) < 0.7
        if rng.random() < 0.25:
            options["nodata"] = a.flat[0]
            shown = shown & quietly(np.not_equal, a, a.flat[0])
        given = a if rng.random() < 0.5 else rearranged(rng, a)
        yield given, options, as_rows(a, axis), as_rows(shown & quietly(np.equal, a, a), axis)


@pytest.mark.parametrize("name", SUMMARIES)
def test_signatures_extend_numpys(name):
    theirs = list(inspect.signature(getattr(np, name)).parameters.values())
    ours = list(inspect.signature(getattr(nanstats, name)).parameters.values())
    assert [(p.name, p.kind) for p in ours[: len(theirs)]] == [(p.name, p.kind) for p in theirs]


@pytest.mark.parametrize("dtype", [*FLOATS, "i1", "u2", "i4", "u4", "i8", "?"])
@pytest.mark.thinned
def test_sums_and_moments(backend, force_threads, rng, dtype):
    force_threads(3)
    for given, options, rows, shown in random_calls(rng, dtype, modest):
        exact, ddof = np.where(shown, rows.astype("g"), nan), int(rng.integers(2))
        assert_same(nanstats.nancount(given, **options), shown.sum(-1))
        for name, more in [
            ("nansum", {}),
            ("nanmean", {}),
            ("nanvar", {"ddof": ddof}),
            ("nanstd", {}),
        ]:
            ours = quietly(getattr(nanstats, name), given, **options, **more)
            expected = quietly(getattr(np, name), exact, -1, **more)
            assert ours.dtype == getattr(np, name)(np.ones(2, dtype)).dtype
            if ours.dtype.kind in "iu":
                assert_same(ours, np.sum(rows, -1, where=shown))
                continue
            eps = np.finfo(ours.dtype).eps * (2e4 if ours.itemsize == 8 else 1)
            scale = np.abs(rows[shown].astype(float)).max(initial=0) * (
                name in ("nansum", "nanmean")
            )
            atol = 1e-14 * scale * rows.shape[-1] ** 0.5 + np.finfo(ours.dtype).smallest_subnormal
            np.testing.assert_allclose(ours, quietly(expected.astype, ours.dtype), eps, atol)


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "?", "m8[s]"])
@pytest.mark.thinned
def test_extremes_and_their_first_positions(backend, force_threads, rng, dtype):
    force_threads(3)
    for given, options, rows, shown in random_calls(rng, dtype, any_bits):
        if not shown.any(-1).all():
            with pytest.raises(ValueError, match="All-Na"):
                nanstats.nanargmax(given, **options)
            continue
        for end in ("min", "max"):
            expected = getattr(np, end)(
                np.where(
                    shown, rows, np.take_along_axis(rows, shown.argmax(-1, keepdims=True), -1)
                ),
                -1,
            )
            assert_same(getattr(nanstats, f"nan{end}")(given, **options), expected)
            first = (shown & quietly(np.equal, rows, np.expand_dims(expected, -1))).argmax(-1)
            assert_same(getattr(nanstats, f"nanarg{end}")(given, **options), first)


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4"])
def test_a_constant_has_itself_as_mean_and_no_deviation(backend, dtype):
    a = np.full((200_000, 3), 1000.1, dtype)
    for given, axis in (a, 0), (a.T.copy(), 1), (a, None):
        np.testing.assert_allclose(
            nanstats.nanmean(given, axis), a[0, 0], 0 if a.itemsize == 4 else 1e-11
        )
        assert not nanstats.nanstd(given, axis).any()


def test_a_large_mean_costs_a_variance_no_digits(backend, rng):
    for shape, axis in LONG_ONES:
        noise = modest(rng, shape, "f8").clip(-9, 9).round()
        expected = quietly(np.nanvar, noise.astype("g"), axis).astype(float)
        np.testing.assert_allclose(quietly(nanstats.nanvar, noise + 2.0**45, axis), expected, 1e-11)


def test_sums_do_not_depend_on_the_threads(kernels, force_threads, rng):
    for shape, axis in [((700_001,), 0), ((50_000, 21), 0), ((5, 200_000), 1)]:
        a, results = modest(rng, shape, "f8"), []
        for threads in (1, 2, 5):
            force_threads(threads)
            results.append(np.array([nanstats.nansum(a, axis), nanstats.nanvar(a, axis)]).tobytes())
        assert len(set(results)) == 1
    assert nanstats.nansum(a) == pytest.approx(math.fsum(a[a == a]), rel=1e-13)


def test_nothing_overflows_on_the_way(backend):
    halves = np.full(3000, 60_000, "f2")
    assert_same(nanstats.nanmean(halves), np.float16(60_000))
    assert nanstats.nansum(halves, out=np.zeros(())) == 180_000_000
    assert nanstats.nansum(np.full(1000, 255, "u1")) == 255_000
    assert nanstats.nanmean(np.full(1000, 300, bfloat16)) == 300
    big = np.array([[1.7e308, 1.7e308, nan], [-1e200, 1e200, nan], [1e-100, 3e-100, nan]])
    np.testing.assert_allclose(nanstats.nanmean(big, 1), [1.7e308, 0, 2e-100])
    np.testing.assert_allclose(nanstats.nanstd(big, 1), [0, 1e200, 1e-100])
    assert nanstats.nansum([1.7e308, 1.7e308, -1.7e308]) == 1.7e308


def test_infinities_and_zeros(backend):
    a = np.array([[inf, 1, nan] * 20, [inf, -inf, 0] * 20])
    assert_same(nanstats.nansum(a, 1), np.array([inf, nan]))
    assert_same(nanstats.nanmean(a.T.copy(), 0), np.array([inf, nan]))
    assert np.isnan(nanstats.nanvar(a, 1)).all()
    assert nanstats.nanargmax([nan, -inf]) == nanstats.nanargmin([nan, inf]) == 1
    assert nanstats.nanargmin([0.0, -0.0]) == nanstats.nanargmax([-0.0, 0.0]) == 0


@pytest.mark.parametrize("options", [{}, {"where": [True]}])
def test_empty_slices(backend, options):
    a = np.array([[nan, nan], [1, nan]])
    for name, message in [
        ("nanmean", "Mean of empty"),
        ("nanstd", "Degrees of"),
        ("nanmin", "All-NaN"),
    ]:
        with pytest.warns(RuntimeWarning, match=message) as caught:
            assert np.isnan(getattr(nanstats, name)(a, 1, **options)).tolist() == [True, False]
        assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(RuntimeWarning, match="Degrees of"):
        assert np.isnan(nanstats.nanvar(a[1], ddof=1, **options))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert nanstats.nansum(a, 1, **options).tolist() == [0, 1]
        assert nanstats.nanmax(a, 1, initial=0, **options).tolist() == [0, 1]
        assert nanstats.nanmin(np.empty((0, 2)), 0, initial=3).tolist() == [3, 3]
    with pytest.raises(ValueError, match="zero-size"):
        nanstats.nanmin([], **options)


def test_an_empty_slice_never_passes_for_an_integer(backend):
    a = np.int16([[-1, -1], [3, -1]])
    assert quietly(nanstats.nanmax, a, 1, nodata=-1).tolist() == [-1, 3]
    with pytest.raises(ValueError, match="pass nodata="):
        nanstats.nanmax(a, 1, where=a > 0)
    with pytest.raises(ValueError, match="All-NaN"):
        nanstats.nanargmax(a, 1, nodata=-1)


def test_numpys_options(backend):
    a = np.float32([[1.5, nan, 2.5], [4, 5, 9]])
    assert_same(nanstats.nansum(a, 1, int, initial=10), np.array([13, 28]))
    assert_same(nanstats.nanmean(a, 1, "f8"), np.array([2.0, 6]))
    assert_same(nanstats.nanvar(a, 1, mean=[[0.5], [4]], correction=1), np.float32([5, 13]))
    assert_same(nanstats.nanargmax(a, keepdims=True), np.array([[5]]))
    assert nanstats.nanmean(np.array([1, "NaT", 3], "m8[s]")) == np.timedelta64(2, "s")
    assert nanstats.nanvar([1j, nan, -1j]) == 1


def test_masked_arrays():
    a = np.ma.array([[1, 9, 3], [9, 9, 9]], mask=[[0, 1, 0], [1, 1, 1]])
    for name, first in zip(SUMMARIES, [4, 2, 1, 1, 1, 3, 0, 2], strict=True):
        assert getattr(nanstats, name)(a, 1).tolist() == [first, None]
    assert_same(nanstats.nancount(a, 1), np.array([2, 0]))


def test_times_follow_the_newest_numpy():
    a = np.array([[1, "NaT", 2], ["NaT"] * 3], "m8[s]")
    assert nanstats.nanmean(a[0], out=np.empty((), "m8[ms]")) == np.timedelta64(1500, "ms")
    with pytest.warns(RuntimeWarning, match="All-NaT slice"):
        nanstats.nanmax(a, 1)
    with pytest.raises(ValueError, match="All-NaT slice"):
        nanstats.nanargmin(a, 1)


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]", ">M8[D]"])
def test_the_mean_of_times_is_exact(rng, dtype):
    for low, high in (-9, 9), (2**62, 2**63 - 1), (1 - 2**63, -(2**62)), (1 - 2**63, 2**63 - 1):
        ticks, is_there = rng.integers(low, high, (20, 7)), rng.random((20, 7)) < 0.8
        a = np.where(is_there, ticks, -(2**63)).astype(dtype)
        exact = [
            Fraction(sum(row[at].tolist()), at.sum().item())
            for row, at in zip(ticks, is_there, strict=True)
        ]
        expected = [math.floor(x) if "M" in dtype else math.trunc(x) for x in exact]
        assert_same(nanstats.nanmean(a, 1), np.array(expected, dtype.lstrip(">")))
    assert nanstats.nanmean(np.full(200_000, 1, "m8[D]").astype("m8[ns]")) == np.timedelta64(1, "D")


def test_the_mean_of_pythons_times():
    days = [datetime.datetime(2020, 1, 1), None, datetime.datetime(2020, 1, 4)]
    assert nanstats.nanmean(days) == datetime.datetime(2020, 1, 2, 12)
    assert nanstats.nanmean([datetime.timedelta(1), None, datetime.timedelta(3)]).days == 2
