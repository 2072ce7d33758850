"""The median absolute deviation and sigma clipping, against SciPy and astropy."""

import functools
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.stats
from numpy import inf, nan
from support import allow_empty_slices, assert_same, quietly, random_shape_and_axis, rearranged

import nanstats

pytestmark = allow_empty_slices

# Short, medium and long slices, in both layouts.
SHAPES = [
    ((31, 70), 0),
    ((70, 200), 1),
    ((3, 3000), 1),
    ((2500, 9), 0),
    ((70_000,), 0),
    ((2, 1), 1),
]


def sky(rng, shape, dtype):
    a = 100 + 5 * rng.standard_normal(shape) + 80 * rng.random(shape) * (rng.random(shape) < 0.08)
    return (np.where(rng.random(shape) < 0.1, nan, a) if np.dtype(dtype).kind == "f" else a).astype(
        dtype
    )


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i4"])
def test_deviations_have_scipys_bits(backend, force_threads, rng, dtype):
    force_threads(3)
    for shape, axis in [*SHAPES, *(random_shape_and_axis(rng, 400) for _ in range(15))]:
        a, scale = sky(rng, shape, dtype), ["normal", 1.0, 2.5][rng.integers(3)]
        wide = a if a.dtype.kind == "f" else a.astype(float)
        center = quietly(np.nanmedian, wide, axis, keepdims=True)
        expected = quietly(np.nanmedian, abs(wide - center), axis)
        expected /= float(scipy.stats.norm.ppf(0.75)) if scale == "normal" else scale
        assert_same(nanstats.nanmad(rearranged(rng, a), axis, scale=scale), expected)
    a = sky(rng, (40, 9), "f8")
    theirs = scipy.stats.median_abs_deviation(a, 0, scale="normal", nan_policy="omit")
    np.testing.assert_allclose(nanstats.nanmad(a, 0, scale="normal"), theirs, 1e-15)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2", "?"])
def test_deviations_by_every_method(cpu_regime, rng, dtype):
    for length in (2, 5, 24, 25, 600):
        a, where = sky(rng, (length, 19), dtype), rng.random((length, 19)) < 0.8
        where[:, 0] = False
        if a.dtype.kind == "f":
            a[:, 1], a[::3, 2] = inf, -inf
        wide = np.where(where, a, nan).astype(np.promote_types(dtype, "f4"))
        distances = quietly(lambda x=wide: abs(x - np.nanmedian(x, 0)))
        expected = quietly(np.nanmedian, distances.astype(float), 0)
        expected[~np.isfinite(quietly(np.nanmedian, wide, 0))] = nan
        ours = nanstats.nanmad(a, 0, where=where)
        assert_same(ours, expected.astype(dtype if a.dtype.kind == "f" else float))


def test_deviations_at_the_edges(backend):
    a = np.array([[1, 2, inf], [1, inf, inf], [nan] * 3, [-inf, 1, inf], [5, 5, 9]])
    assert_same(nanstats.nanmad(a, 1), np.array([1, nan, nan, inf, 0]))
    assert_same(nanstats.nanmad(np.int8([-128, 127, 0]), nodata=0), np.float64(127.5))
    assert_same(nanstats.nanmad(np.float16([-6e4, 6e4])), np.float16(6e4))
    assert nanstats.nanmad(np.empty((0, 3)), 0, keepdims=True).shape == (1, 3)


@functools.cache
def by_astropy(data, shape, axis, **options):
    """Every backend gets the same arrays, and astropy takes longer than any."""
    stats, a = pytest.importorskip("astropy.stats"), np.frombuffer(data).reshape(shape).copy()
    return (
        quietly(stats.sigma_clipped_stats, a, axis=axis, **options),
        quietly(stats.sigma_clip, a, axis=axis, masked=False, **options),
    )


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sigma": 1.5, "maxiters": None},
        {"sigma_upper": 2, "maxiters": 2},
        {"stdfunc": "mad_std", "sigma_lower": 1.1},
    ],
    ids=str,
)
@pytest.mark.thinned
def test_clipping_as_astropy_does(backend, force_threads, rng, dtype, options):
    force_threads(3)
    for shape, axis in [*SHAPES, ((5, 6, 70), (0, 1)), ((40, 50), None)]:
        a = sky(rng, shape, dtype)
        if a.dtype.kind == "f":
            a.flat[3::50] = inf
        wide, given = a.astype(float), rearranged(rng, a)
        ours = nanstats.sigma_clipped_stats(given, axis=axis, **options)
        expected, theirs = by_astropy(wide.tobytes(), shape, axis, **options)
        np.testing.assert_allclose(ours, expected, 2e-7 if dtype == "f4" else 1e-11)
        clipped = nanstats.sigma_clip(given, axis=axis, **options)
        assert clipped.dtype == ours.mean.dtype == ("f4" if dtype == "f4" else "f8")
        np.testing.assert_array_equal(
            clipped[clipped == clipped] if axis is None else clipped, theirs
        )


def test_clipping_with_every_way_to_be_missing(backend):
    a = np.array([[1, 3, 1, 3, 900, 0, 2], [0] * 7], "i2")
    where, options = np.arange(7) < 6, {"axis": 1, "sigma": 2}
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        ours = nanstats.sigma_clipped_stats(a, nodata=0, where=where, **options)
    assert_same(np.array(ours), np.array([[2, nan], [2, nan], [1, nan]]))
    kept = [[1, 3, 1, 3, None, None, None], [None] * 7]
    assert_same(nanstats.sigma_clip(a, nodata=0, where=where, **options), np.array(kept, float))
    masked = np.ma.masked_equal(a, 0)
    assert nanstats.sigma_clip(masked, where=where, **options).tolist() == kept
    assert nanstats.sigma_clipped_stats(masked, where=where, **options).std.tolist() == [1, None]
    assert nanstats.nanmad(masked, 1, where=where).tolist() == [2, None]


def test_clipping_huge_and_constant_values(backend):
    np.testing.assert_allclose(nanstats.sigma_clipped_stats([1e300, 3e300]), [2e300, 2e300, 1e300])
    assert nanstats.sigma_clipped_stats(np.full(99, 0.1), sigma=inf).median == 0.1
    assert nanstats.sigma_clipped_stats(np.full(99, 0.1)).std == 0


@pytest.mark.parametrize(
    "options",
    [
        *(
            {name: bad}
            for name in ("sigma", "sigma_lower", "sigma_upper")
            for bad in (-1, 0, nan, "3")
        ),
        *({"maxiters": bad} for bad in (0, -1, 1.5)),
        {"stdfunc": "var"},
        {"stdfunc": np.std},
    ],
)
def test_nonsense_is_refused(options):
    for function in (nanstats.sigma_clip, nanstats.sigma_clipped_stats):
        with pytest.raises(ValueError, match=next(iter(options))):
            function([1.0, 2], **options)


def test_bad_scales_and_values():
    for scale in (0, -1, "uniform", None):
        with pytest.raises(ValueError, match="scale"):
            nanstats.nanmad([1.0], scale=scale)
    with pytest.raises(TypeError, match="real numbers"):
        nanstats.nanmad([1j])


@pytest.mark.large
def test_a_stack_takes_little_memory(rng):
    a = sky(rng, (60, 400, 500), ">f4")
    for function, result_bytes in [
        (nanstats.nanmad, 0),
        (nanstats.sigma_clipped_stats, 0),
        (nanstats.sigma_clip, a.nbytes),
        (nanstats.nanstd, 0),
        (nanstats.nanargmin, 0),
    ]:
        tracemalloc.start()
        function(a, axis=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < result_bytes + 0.1 * a.nbytes


def test_astropys_positional_sigma_is_not_taken_for_the_axis():
    for function in (nanstats.sigma_clip, nanstats.sigma_clipped_stats):
        with pytest.raises(TypeError, match="positional"):
            function(np.ones((3, 3, 3)), 2)


def test_a_stored_result_opens():
    stored = b"cnanstats._api.robust\nClippedStats\n(F1.0\nF2.0\nF3.0\ntR."
    assert pickle.loads(stored)._asdict() == {"mean": 1, "median": 2, "std": 3}
