"""The gradient rules on every backend, through `vjp`."""

import tracemalloc

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan
from support import (
    METHOD_NAMES,
    allow_empty_slices,
    assert_same,
    quietly,
    random_shape_and_axis,
    rearranged,
)

import nanstats

pytestmark = allow_empty_slices


def gradients(function, *arguments, cotangent=None, **options):
    result, pullback = nanstats.vjp(function, *arguments, **options)
    return pullback(np.ones_like(result) if cotangent is None else cotangent)


def by_differences(function, x, cotangent, step=1e-6):
    """Of the sum of the results that are not NaN, weighted by the cotangent."""
    gradient = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        for unit in (1, 1j) if x.dtype.kind == "c" else (1,):
            nudge = np.zeros_like(x)
            nudge[index] = step * unit
            change = np.asarray(function(x + nudge)) - np.asarray(function(x - nudge))
            gradient[index] += unit * np.nansum(np.conj(cotangent) * change).real / (2 * step)
    return gradient


def by_sorting(a, q, axis, method, cotangent, shown):
    """A quantile of the ranks themselves shows its neighbours and their weights."""
    axes = np.lib.array_utils.normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    gradient = np.zeros(a.shape)
    moved = [np.moveaxis(x, axes, range(-len(axes), 0)) for x in (a.astype("f8"), shown, gradient)]
    for index in np.ndindex(cotangent.shape[1:]):
        row, counts, target = (x[index] for x in moved)
        counts = counts & (row == row)
        ordered = np.sort(row[counts])
        if not ordered.size:
            continue
        ranks = np.quantile(np.arange(float(ordered.size)), q, method=method)
        for rank, amount in zip(ranks, cotangent[(slice(None), *index)], strict=True):
            for at, weight in (np.floor(rank), 1 - rank % 1), (np.ceil(rank), rank % 1):
                equal = counts & (row == ordered[int(at)])
                target[equal] += amount * weight / equal.sum()
    return gradient


def test_a_median(backend):
    assert gradients(nanstats.nanmedian, [7, nan, 1, 3, 9])[0].tolist() == [0.5, 0, 0, 0.5, 0]
    assert gradients(nanstats.nanmedian, [0.0, -0.0, 5, -1, 0, 0])[0].tolist() == [
        0.25,
        0.25,
        0,
        0,
        0.25,
        0.25,
    ]
    assert gradients(nanstats.nanmedian, [1, inf, inf])[0].tolist() == [0, 0.5, 0.5]
    assert gradients(nanstats.median, 3.0)[0] == 1


def test_what_has_no_result_gets_exactly_zero(backend):
    a, cotangent = np.array([[nan, nan], [1, nan], [2, 4]]), np.array([nan, inf, 2])
    assert gradients(nanstats.nanmedian, a, 1, cotangent=cotangent)[0].tolist() == [
        [0, 0],
        [inf, 0],
        [1, 1],
    ]
    assert gradients(nanstats.median, a, 1, cotangent=cotangent)[0].tolist() == [
        [0, 0],
        [0, 0],
        [1, 1],
    ]
    for axis in (0, 1):
        assert gradients(nanstats.nanmedian, np.empty((0, 3)), axis)[0].shape == (0, 3)
    assert not gradients(nanstats.nanquantile, a, [], 1)[0].any()


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_quantiles_against_finite_differences(backend, rng, method):
    a = rng.permutation(36.0 * np.arange(36) / 36).reshape(3, 4, 3)
    a[rng.random(a.shape) < 0.4] = a[:, 0] = nan
    for axis, keepdims in [((0, 2), True), (1, False)]:
        options = {"q": [[30, 100], [62, 50]], "axis": axis, "method": method, "keepdims": keepdims}
        result, pullback = nanstats.vjp(nanstats.nanpercentile, a, **options)
        cotangent = rng.standard_normal(result.shape)
        expected = by_differences(
            lambda x, o=options: nanstats.nanpercentile(x, **o), a, cotangent, 0.01
        )
        np.testing.assert_allclose(pullback(cotangent)[0], expected, atol=1e-9)


@pytest.mark.parametrize("dtype", ["f2", bfloat16, "f4", "f8", "g"])
def test_ties_share_in_any_layout(backend, force_threads, rng, dtype):
    force_threads(3)
    long_ones = [((20_001,), 0), ((2500, 19), 0), ((3, 9000), 1), ((9000, 2), 0), ((300, 5), 1)]
    for shape, axis in [*long_ones, *(random_shape_and_axis(rng, 500) for _ in range(25))]:
        a = (rng.standard_normal(shape) * rng.choice([2, 100])).round()
        a = np.where(rng.random(shape) < rng.choice([0, 0.3, 0.9]), nan, a).astype(dtype)
        q, method = rng.integers(0, 17, rng.integers(1, 4)) / 16, str(rng.choice(METHOD_NAMES[:7]))
        options, shown = {"method": method}, np.ones(shape, bool)
        if rng.random() < 0.3:
            options["where"] = shown = rng.random(shape) < 0.7
        if rng.random() < 0.3:
            options["nodata"], shown = 0, shown & (a != 0)
        given = a if dtype is bfloat16 or rng.random() < 0.4 else rearranged(rng, a)
        result, pullback = nanstats.vjp(nanstats.nanquantile, given, q, axis, **options)
        cotangent = rng.uniform(1, 2, result.shape)
        ours, *others = pullback(cotangent)
        assert (ours.dtype, others) == (a.dtype, [None, None])
        expected = by_sorting(a, q, axis, method, cotangent, shown)
        rtol = {2: 1e-2, 4: 1e-6}.get(a.itemsize, 1e-11)
        np.testing.assert_allclose(ours.astype("f8"), expected, rtol, 1e-7 * (a.itemsize == 2))


def test_a_nan_late_in_a_long_slice_still_propagates(kernels):
    a = np.arange(60_000.0).reshape(2, -1)
    a[0, -1] = nan
    for gradient in (
        gradients(nanstats.median, a, 1)[0],
        gradients(nanstats.median, a.repeat(9, 0).T.copy(), 0)[0].T[::9],
    ):
        assert gradient.sum(1).tolist() == [0, 1]


@pytest.mark.large
@pytest.mark.parametrize(
    ("shape", "axis"), [((3, 1000, 1100), 0), ((2, 600_000, 3), 2), ((4_000_000,), 0)]
)
def test_large_gradients_take_little_memory(rng, shape, axis):
    a = rng.permutation(np.prod(shape)).astype("f4").reshape(shape)
    result, pullback = nanstats.vjp(nanstats.quantile, a, 0.5, axis, method="lower", keepdims=True)
    cotangent = rng.random(result.shape, "f4")
    tracemalloc.start()
    gradient = pullback(cotangent)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * a.nbytes
    assert_same(gradient, (a == result) * cotangent)


def test_masks_and_weights():
    masked = np.ma.array([2.0, 2, 1, 5], mask=[0, 1, 0, 0])
    assert gradients(nanstats.median, masked)[0].tolist() == [1, 0, 0, 0]
    options = {"method": "inverted_cdf", "weights": [1, 0, 9, 3]}
    assert gradients(nanstats.quantile, [1.0, 2, 2, 2], 0.5, **options)[0].tolist() == [
        0,
        0,
        0.5,
        0.5,
    ]
    assert gradients(nanstats.fmax, masked, 1.5)[0].tolist() == [1, 0, 0, 1]
    assert gradients(nanstats.index_fill, masked, [0], 0, 1)[0].tolist() == [0, 0, 1, 1]


def test_extremes(backend, rng):
    x1, x2 = np.array([1, 2, nan, nan, 5, 0.0]), np.array([3, 2, 1, nan, nan, -0.0])
    for function, first in (nanstats.fmax, 0), (nanstats.fmin, 1):
        ours = gradients(function, x1, x2)
        assert [x.tolist() for x in ours] == [
            [first, 0.5, 0, 0, 1, 0.5],
            [1 - first, 0.5, 1, 0, 0, 0.5],
        ]
    x1, x2, cotangent = rng.random((3, 1, 4)), rng.random((5, 1)), rng.random((3, 5, 4))
    first, second = gradients(nanstats.fmax, x1, x2, cotangent=cotangent)
    np.testing.assert_allclose(first, by_differences(lambda x: np.fmax(x, x2), x1, cotangent), 1e-6)
    np.testing.assert_allclose(
        second, by_differences(lambda x: np.fmax(x1, x), x2, cotangent), 1e-6
    )
    first, second = gradients(
        nanstats.fmin, np.float32([0.1, 0, 4, 9]), 0.1, where=[True] * 3 + [False]
    )
    assert_same(first, np.float32([0.5, 1, 0, 0]))
    assert_same(second, np.array(1.5, "f4"))
    assert gradients(nanstats.fmax, np.int8([1, 5]), np.float32([2, 2]))[0] is None


@pytest.mark.parametrize("function", [nanstats.index_fill, nanstats.index_fill_])
def test_filling(backend, function):
    cotangent = np.arange(6.0).reshape(2, 3)
    x, index, axis, value = gradients(
        function, np.ones((2, 3), "f4"), [2, -1, 0, 2], 1, 7, cotangent=cotangent
    )
    assert_same(x, np.float32([[0, 1, 0], [0, 4, 0]]))
    assert (index, axis, value) == (None, None, 10)
    assert gradients(function, np.ones(2), [], 0, 1.0)[3] == 0
    assert gradients(function, np.ones((1, 70_000), "f2"), [0], 0, np.float64(1))[3] == 70_000


def test_summaries(backend):
    a = np.array([[1, nan, 1, 4], [nan] * 4, [2, 2, 2, nan]])
    for function, expected in [
        (nanstats.nansum, [[1, 0, 1, 1], [1, 1, 1, 0]]),
        (nanstats.nanmin, [[0.5, 0, 0.5, 0], [1 / 3] * 3 + [0]]),
        (nanstats.nanvar, [[-2 / 3, 0, -2 / 3, 4 / 3], [0] * 4]),
        (nanstats.nanstd, [[-(18**-0.5), 0, -(18**-0.5), 2 * 18**-0.5], [0] * 4]),
    ]:
        ours = quietly(gradients, function, a, 1)[0]
        np.testing.assert_allclose(ours, [expected[0], [0] * 4, expected[1]], 1e-12)
    assert not gradients(nanstats.nanmad, a, 1)[0][1].any()


def cofactors(a):
    minors = [[np.delete(np.delete(a, i, 0), j, 1) for j in range(len(a))] for i in range(len(a))]
    return np.linalg.det(minors) * (-1) ** np.add.outer(*[np.arange(len(a))] * 2)


def test_a_moving_variance_of_complex_values():
    gradient = nanstats.vjp(nanstats.move_var, np.array([1j, 3]), 2)[1](np.ones(2))[0]
    assert gradient.tolist() == [-1.5 + 0.5j, 1.5 - 0.5j]


def test_cofactors_of_singular_matrices(backend, rng):
    np.testing.assert_allclose(gradients(nanstats.det, [[1.0, 2], [2, 4]])[0], [[4, -2], [-2, 1]])
    assert gradients(nanstats.det, [[0.0]])[0] == 1
    a = rng.standard_normal((7, 4, 4))
    a[0], a[1, 0], a[2, 1:3], a[3, 2], a[4, :, 1] = (
        0,
        0,
        a[2, 0],
        a[3, 0] + a[3, 1],
        1e-13 + a[4, :, 0],
    )
    a[5, 0, 0] = nan
    ours, finite = gradients(nanstats.det, a)[0], [0, 1, 2, 3, 4, 6]
    np.testing.assert_allclose(ours[finite], [cofactors(m) for m in a[finite]], atol=1e-11)
    assert np.isnan(ours[5]).all()
    uneven = np.array([[0, 1e4, 3e4], [2e14, 30, -30], [1e14, -30, -10]])
    np.testing.assert_allclose(gradients(nanstats.det, uneven)[0], cofactors(uneven), 1e-12)
    large = rng.standard_normal((18, 18))
    large[0] = large[1]
    np.testing.assert_allclose(gradients(nanstats.det, large)[0], cofactors(large), 1e-9, 1e-5)
    scales = np.array([1e200, 1e-150, 1e-30])[:, None]
    a = rng.standard_normal((3, 3))
    np.testing.assert_allclose(
        gradients(nanstats.det, a * scales)[0], cofactors(a) * 1e20 / scales, 1e-10
    )


@pytest.mark.parametrize("unit", [0, 1j])
def test_determinants_against_finite_differences(backend, rng, unit):
    a, cotangent, other = (
        rng.standard_normal(s) + unit * rng.standard_normal(s) for s in [(2, 3, 3), 2, 2]
    )
    singular = a.copy()
    singular[0, 0] = singular[0, 1]
    for x in (a, singular):
        ours = gradients(nanstats.det, x, cotangent=cotangent)[0]
        np.testing.assert_allclose(ours, by_differences(np.linalg.det, x, cotangent), atol=1e-7)
    pair = cotangent, other.real
    ours = gradients(nanstats.slogdet, a, cotangent=pair)[0]
    np.testing.assert_allclose(ours, by_differences(np.linalg.slogdet, a, pair), atol=1e-6)


def test_a_singular_matrix_spoils_only_its_own_logarithm(backend):
    a = np.float32([[[1, 2], [2, 4]], [[2, 1], [0, 4]]])
    (ours,) = gradients(nanstats.slogdet, a, cotangent=np.ones(2))
    assert not np.isfinite(ours[0]).any()
    assert_same(ours[1], np.float32([[0.5, 0], [-0.125, 0.25]]))


def test_refusals():
    for function in (np.median, nanstats.show_config, nanstats.vjp, "median", []):
        with pytest.raises(TypeError, match="no gradient rule"):
            nanstats.vjp(function, [1.0])
    with pytest.raises(ValueError, match="out"):
        nanstats.vjp(nanstats.median, [1.0], out=np.zeros(()))
    with pytest.raises(ValueError, match=r"shape \(3,\), but the result has shape \(2,\)"):
        gradients(nanstats.median, np.ones((2, 3)), 1, cotangent=np.ones(3))
    with pytest.raises(TypeError, match="cotangent"):
        gradients(nanstats.median, [1.0], cotangent=1j)
    assert gradients(nanstats.median, [1, 2], 0) == (None, None)
