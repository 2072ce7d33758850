"""Seeded random calls against NumPy, and against exact arithmetic where NumPy is wrong."""

from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from support import (
    FLOATS,
    INTEGERS,
    METHOD_NAMES,
    allow_empty_slices,
    any_bits,
    assert_same,
    exact_quantile,
    lower_by_sorting,
    modest,
    needs_current_numpy,
    quietly,
    random_shape_and_axis,
    rearranged,
)

import nanstats

pytestmark = allow_empty_slices

NUMPY_DTYPES = [*FLOATS, *INTEGERS, "g", "m8[s]"]
# Ranks from these are exact in floating point, so both sides agree on whole ranks.
DYADIC = np.arange(17) / 16


def by_slice(function, a, axis, *args, **kwargs):
    """NumPy's plain function on each slice's valid values; its nan twins have quirks."""
    axes = np.lib.array_utils.normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    rows = np.moveaxis(a, axes, range(-len(axes), 0))
    kept = rows.shape[: a.ndim - len(axes)]
    like = np.asarray(function(np.ones(2, a.dtype), *args, **kwargs))
    result = np.empty(like.shape + kept, like.dtype)
    for index in np.ndindex(kept):
        valid = rows[index][rows[index] == rows[index]]
        result[(..., *index)] = function(valid if valid.size else rows[index], *args, **kwargs)
    return result[()]


@pytest.mark.parametrize("dtype", [*NUMPY_DTYPES, "?"])
def test_medians_have_numpys_bits(backend, rng, dtype):
    for _ in range(20):
        shape, axis = random_shape_and_axis(rng, 600)
        a = modest(rng, shape, dtype, rng.choice([0, 0.02, 0.5]))
        assert_same(nanstats.median(rearranged(rng, a), axis), quietly(np.median, a, axis))
        assert_same(nanstats.nanmedian(a, axis), quietly(by_slice, np.median, a, axis))


@needs_current_numpy
@pytest.mark.parametrize("method", METHOD_NAMES)
@pytest.mark.thinned
def test_quantiles_have_numpys_bits(backend, rng, method):
    for dtype in [*NUMPY_DTYPES, "M8[ms]"] * 3:
        shape, axis = random_shape_and_axis(rng, 300)
        a = modest(rng, shape, dtype, rng.choice([0, 0.02, 0.5]))
        qs = [rng.random(), np.float64(rng.random()), rng.random(4), rng.random((2, 2)), DYADIC]
        name, q = "quantile", qs[rng.integers(len(qs))]
        if rng.random() < 0.5:
            name, q = "percentile", 100 * q
        ours = getattr(nanstats, "nan" + name)(a, q, axis, method=method)
        assert_same(ours, quietly(by_slice, getattr(np, name), a, axis, q, method=method))
        ours = getattr(nanstats, name)(a, q, axis, method=method, keepdims=True)
        theirs = quietly(getattr(np, name), a, q, axis, method=method, keepdims=True)
        assert_same(ours, theirs.astype(ours.dtype))  # NumPy's dtype depends on the NaNs.


@pytest.mark.parametrize("method", METHOD_NAMES)
@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "?"])
@pytest.mark.thinned
def test_extreme_values_agree_with_exact_arithmetic(backend, rng, method, dtype):
    for n in (1, 2, 3, 6):
        a = any_bits(rng, n, dtype)
        a[~quietly(np.isfinite, a)] = 0
        values = a.tolist()
        ours = nanstats.quantile(a, DYADIC, method=method).tolist()
        eps = float(np.finfo(dtype if a.dtype.kind == "f" else "f8").eps)
        tolerance = Fraction(8 * eps) * Fraction(max(map(abs, values)))
        for q, result in zip(DYADIC, ours, strict=True):
            assert abs(Fraction(result) - exact_quantile(values, q, method)) <= tolerance


@pytest.mark.parametrize("dtype", ["i8", "u8"])
@pytest.mark.thinned
def test_wide_integers_are_rounded_once(backend, rng, dtype):
    for a in any_bits(rng, (200, 2), dtype):
        assert nanstats.median(a) == float(exact_quantile(a.tolist(), 0.5, "linear"))
        q = rng.random()
        assert nanstats.quantile(a, q) == float(exact_quantile(a.tolist(), q, "linear"))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_medians_of_wide_integers_in_slices_of_unequal_counts(regime, rng, dtype):
    a, where = any_bits(rng, (70, 6), dtype), rng.random((70, 6)) < 0.7
    where[:, 0] = True
    rows = (row[shown].tolist() for row, shown in zip(a, where, strict=True))
    expected = [float(exact_quantile(row, 0.5, "linear")) for row in rows]
    assert nanstats.median(a, 1, where=where).tolist() == expected


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4"])
def test_values_so_rare_that_no_sample_has_one(regime, rng, dtype):
    a = np.zeros((4, 20_000), dtype)
    a[:, 7777], a[:, 13_001] = 3, [5, 7, 101, 127]
    assert nanstats.median(a, 1, nodata=0).tolist() == [4, 5, 52, 65]


def test_every_float16_survives_and_pairs_round_as_in_numpy(backend, rng):
    every = np.arange(2**16, dtype="u2").view("f2")
    assert_same(nanstats.nanmedian(every[:, None], 1), every)
    modest_values = every[quietly(lambda: abs(every) < 3e4)]
    pairs = np.stack([modest_values, rng.permutation(modest_values)])
    assert_same(nanstats.median(pairs, 0), np.median(pairs, 0))
    low, high = np.sort(pairs, axis=0)
    assert_same(nanstats.quantile(pairs, 0.3, 0), low + (high - low) * np.float16(0.3))


def test_every_bfloat16_survives_and_pairs_round_as_in_numpy(backend, rng):
    every = np.arange(2**16, dtype="u2").view(bfloat16)
    quietly(assert_same, quietly(nanstats.nanmedian, every[:, None], 1), every)
    modest_values = every[quietly(lambda: abs(every) < 1e38)]
    pairs = np.stack([modest_values, rng.permutation(modest_values)])
    low, high = np.sort(pairs.astype("f4"), axis=0).astype(bfloat16)
    assert_same(nanstats.median(pairs, 0), ((low.astype("f8") + high) / 2).astype(bfloat16))
    assert_same(nanstats.quantile(pairs, 0.3, 0), low + (high - low) * bfloat16(0.3))
    big = finfo(bfloat16).max
    assert nanstats.median([big, big]) == big
    assert nanstats.quantile([-big, big], 0.5) == 0


def test_bfloat16_is_ordered_like_float32(regime, rng):
    for shape in [(40, 30), (3, 4000)]:
        a = any_bits(rng, shape, bfloat16)
        ours = quietly(nanstats.nanquantile, a, DYADIC, 1, method="lower", nodata=0)
        wide = quietly(a.astype, "f4")
        assert_same(ours.astype("f4"), quietly(lower_by_sorting, wide, DYADIC, 1, wide == 0))


def test_weights_have_numpys_result(cpu_regime, force_threads, rng):
    force_threads(3)
    for dtype in ["f2", "f4", "f8", "i1", "i8", "u8", "g"] * 2:
        shape, axis = random_shape_and_axis(rng, 2000)
        a = modest(rng, shape, dtype, 0.1)
        weights = [
            rng.integers(1, 5, shape).astype(rng.choice(["i8", "u1", "f2"])),
            np.full(shape, 0.1),  # The rounding of the running sum decides these.
            rng.random(shape, "f4"),
        ][rng.integers(3)]
        q = np.linspace(0, 1, 11)
        ours = nanstats.nanquantile(
            rearranged(rng, a), q, axis, method="inverted_cdf", weights=rearranged(rng, weights)
        )
        axes = np.lib.array_utils.normalize_axis_tuple(axis or 0, a.ndim)
        axes = tuple(range(a.ndim)) if axis is None else axes
        rows, weights = (np.moveaxis(x, axes, range(-len(axes), 0)) for x in (a, weights))
        for index in np.ndindex(ours.shape[1:]):
            valid = rows[index] == rows[index]
            expected = np.full(11, np.nan)
            if valid.any():
                expected = np.quantile(
                    rows[index][valid], q, method="inverted_cdf", weights=weights[index][valid]
                )
            np.testing.assert_array_equal(ours[(..., *index)], expected)


def test_weights_tell_apart_keys_that_differ_only_in_their_last_bits(backend, rng):
    top = np.iinfo("i8").max
    a = np.concatenate([top - rng.integers(0, 50, 3000), -top + rng.integers(0, 50, 3000)])
    weights, where = rng.integers(0, 9, a.size), rng.random(a.size) < 0.8
    ours = nanstats.quantile(a, DYADIC, method="inverted_cdf", weights=weights, where=where)
    assert_same(ours, np.quantile(np.repeat(a, weights * where), DYADIC, method="inverted_cdf"))
