"""An array of any library gives one of that library, with the answer that NumPy's array gets."""

import inspect
import itertools
import warnings

import numpy as np
import pytest
from libraries import HOLDERS
from ml_dtypes import bfloat16
from numpy import nan
from support import FLOATS, INTEGERS, METHOD_NAMES, NAMES, SUMMARIES, assert_same, modest, quietly

import nanstats
from nanstats._rules.dtypes import kind


@pytest.fixture(params=HOLDERS)
def holder(request, monkeypatch):
    if "emulated" in request.param:
        request.getfixturevalue("emulated_kernels")
    return HOLDERS[request.param](monkeypatch)


def is_generic_jax(request):
    """XLA fuses and flushes as it likes."""
    return "jax jit generic" in request.node.name


@pytest.fixture
def check(holder, request):
    def check(function, *arguments, **options):
        def put(x):
            return holder.put(x) if isinstance(x, np.ndarray) else x

        expected = np.asarray(quietly(function, *arguments, **options))
        q = inspect.signature(function).bind(*arguments, **options).arguments.get("q")
        if type(q) is list and holder.has_weak_lists and kind(arguments[0].dtype) == "f":
            expected = expected.astype(arguments[0].dtype)
        expected = expected.astype(holder.shown_as(expected.dtype))
        options = {name: put(x) for name, x in options.items()}
        ours = holder.get(quietly(holder.call, function, *map(put, arguments), **options))
        if is_generic_jax(request):
            assert ours.dtype == expected.dtype
            tolerance = 2e-2 if arguments[0].itemsize == 2 else 1e-6
            np.testing.assert_allclose(ours.astype("f8"), expected.astype("f8"), tolerance, 1e-30)
        else:
            assert_same(ours, expected)

    return check


@pytest.mark.parametrize(
    "dtype", [*FLOATS, bfloat16, *INTEGERS, "?"], ids=lambda d: np.dtype(d).name
)
@pytest.mark.thinned
def test_every_dtype(holder, check, rng, dtype):
    if np.dtype(dtype).name in holder.lacks:
        pytest.skip("the library lacks the dtype")
    a = modest(rng, (6, 5, 4), dtype)
    check(nanstats.nanmedian, a, 0)
    check(nanstats.nanquantile, a, 0.3, (0, 2))
    check(nanstats.nanpercentile, a, [10, 62.5], -1)
    check(nanstats.quantile, a, 0.7, 1, method="higher", nodata=a[0, 0, 0].item())


def test_every_function_and_method(check, rng):
    a = modest(rng, (9, 7), "f4", 0.05)
    for name in NAMES:
        check(getattr(nanstats, name), a, *([] if "median" in name else [0.25]), axis=1)
    for method in METHOD_NAMES:
        check(nanstats.nanquantile, a, [0.9, 0.25, 0, 1], 0, method=method)


def test_shapes(check, rng):
    a = modest(rng, (3, 4, 5), "f4")
    for axis in (None, (), (2, 0)):
        check(nanstats.nanmedian, a, axis)
        check(nanstats.nanquantile, a, [[0.5], [0.75]], axis, keepdims=True)
    check(nanstats.nanmedian, np.array(3, "f4"))
    check(nanstats.nanquantile, a, [], 1)
    for axis in (0, 1):
        check(nanstats.nanquantile, a[:0], [0.5, 1.0], axis)


def test_q_where_nodata_and_weights_as_the_librarys_arrays(check, rng):
    a, where = modest(rng, (8, 6), "f4", 0.1), rng.random((8, 6)) < 0.7
    check(nanstats.nanquantile, a, np.float32([0.25, 0.6]), 0)
    check(nanstats.nanquantile, a, np.array(0.3, "f4"), 0)
    for shown in (where, where[0], where[:, :1], where[0].tolist()):
        check(nanstats.median, a, 0, where=shown)
    check(nanstats.nanmedian, np.int16([[0, 3, 4], [0, 0, 0]]), 1, nodata=np.array(0, "i2"))
    for weights in (rng.integers(1, 9, (8, 6), "i4"), np.float32(rng.random(8)), [1, 2] * 4):
        for function in (nanstats.quantile, nanstats.nanquantile):
            check(function, a, [0.2, 0.5], 0, method="inverted_cdf", weights=weights)
    check(nanstats.nanquantile, a, 0.5, 0, method="inverted_cdf", weights=where | (a > a.min()))


def test_subnormals(holder, check, request):
    if is_generic_jax(request):
        pytest.skip("XLA's own operations flush them on the CPU")
    for dtype in {"float32", "bfloat16", "float64"} - set(holder.lacks):
        bits = np.dtype(f"u{np.dtype(dtype).itemsize}")
        a = np.array([[1, 7, 3, 90], [0, 2, 0, 5]], bits).view(dtype)
        check(nanstats.median, a, 1)
        check(nanstats.quantile, a, 0.3, 1, nodata=0)
        check(nanstats.quantile, a, [0.3], 1)


def test_views(holder, rng):
    a = modest(rng, (6, 10, 8), "f4", 0.1)
    ours = quietly(holder.call, nanstats.nanmedian, holder.put(a)[1:, ::3, :].mT, 0)
    assert_same(holder.get(ours), quietly(nanstats.nanmedian, a[1:, ::3].mT, 0))


def test_a_list_of_frames(holder):
    frames = [holder.put(np.float32(row)) for row in ([1, nan], [3, 4], [8, 6])]
    assert holder.get(nanstats.nanmedian(frames, axis=0)).tolist() == [3, 5]


def test_only_calls_that_need_not_wait_warn(holder):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = holder.get(holder.call(nanstats.nanmedian, holder.put(np.float32([nan]))))
    assert np.isnan(result)
    assert [warning.filename for warning in caught] == [
        holder.call.__code__.co_filename
    ] * holder.warns


def test_an_empty_slice_never_passes_for_an_integer(holder):
    a, options = holder.put(np.int16([[1, 2], [3, 4]])), {"axis": 1, "method": "lower"}
    where = holder.put(np.array([[False], [True]]))
    with pytest.raises(holder.run_time_error or ValueError, match="pass nodata="):
        holder.get(holder.call(nanstats.quantile, a, 0.5, where=where, **options))
    marked = quietly(holder.call, nanstats.quantile, a, 0.5, where=where, nodata=-1, **options)
    assert holder.get(marked).tolist() == [-1, 3]


def test_bad_arguments(holder):
    a = holder.put(np.ones((2, 3), "f4"))
    for options, error, message in [
        ({"q": 1.5}, ValueError, "range"),
        ({"axis": 2}, np.exceptions.AxisError, "out of bounds"),
        ({"where": holder.put(np.ones(2, bool))}, ValueError, "broadcast"),
        ({"where": a}, TypeError, "boolean"),
        ({"nodata": 1e300}, ValueError, "nodata"),
        ({"weights": [0, 0], "method": "inverted_cdf"}, ValueError, "all zero"),
    ]:
        with pytest.raises(error, match=message):
            holder.call(nanstats.quantile, a, **{"q": 0.5, "axis": 0, **options})
    for options, message in [({"q": a + a}, "range"), ({"weights": -a}, "non-negative")]:
        options = {"q": 0.5, "method": "inverted_cdf", **options}
        with pytest.raises(holder.run_time_error or ValueError, match=message):
            holder.get(holder.call(nanstats.nanquantile, a, **options))


def test_out(holder):
    a = holder.put(np.float32([[1, 2, nan], [4, 8, nan]]))
    out = holder.put(np.zeros(3, "f4"))
    if not holder.has_out:
        with pytest.raises(TypeError, match="immutable"):
            holder.call(nanstats.median, a, 0, out)
        return
    for dtype in {"float16", "float32", "float64"} - set(holder.lacks):
        out = holder.put(np.zeros(6, dtype))[::2]
        assert nanstats.median(a, 0, out) is out
        assert_same(holder.get(out), np.array([2.5, 5, nan], dtype))
    whole = holder.put(np.int32([7, 7, 7]))
    with pytest.raises(ValueError, match="pass nodata="):
        nanstats.nanmedian(a, 0, whole)
    with pytest.raises(TypeError, match="cannot store NaN"):
        nanstats.median(a, 0, whole)
    with pytest.raises(ValueError, match="shape"):
        nanstats.median(a, 1, whole)
    assert holder.get(whole).tolist() == [7, 7, 7]
    assert holder.get(quietly(nanstats.nanmedian, a, 0, whole, nodata=-1)).tolist() == [2, 5, -1]
    nanstats.median(a, 0, a[1, :])
    assert_same(holder.get(a), np.float32([[1, 2, nan], [2.5, 5, nan]]))


def test_extremes(holder, check, rng):
    x1, x2 = modest(rng, (5, 8), "f4"), modest(rng, 8, "f4")
    for function in (nanstats.fmax, nanstats.fmin):
        check(function, x1, x2)
        check(function, x1, 0.01)
        check(lambda x, f=function: f(np.float32(0), x), x1)
        check(function, np.int8([1, -5]), np.uint8([[0], [200]]))
        check(function, x1, x2, where=x2 > 0)
    if holder.has_out:
        x = holder.put(x1)
        assert nanstats.fmax(x[:-1, :], x[1:, :], x[1:, :], where=holder.put(x2 > 0)) is not None
        np.fmax(x1[:-1], x1[1:], x1[1:], where=x2 > 0)
        assert_same(holder.get(x), x1)


def test_filling(holder, check, rng):
    x = modest(rng, (3, 5), "f4")
    check(nanstats.index_fill, x, [4, -1, 0], -1, 2.5)
    check(nanstats.index_fill, x, np.int32([1]), 0, np.array(3, "f4"))
    check(nanstats.index_fill, x, [], 0, nan)
    target, error = holder.put(x), holder.run_time_error or IndexError
    with pytest.raises(error, match="out of bounds"):
        holder.get(holder.call(nanstats.index_fill, target, holder.put(np.int32([0, 3])), 0, 1))
    if not holder.has_out:
        with pytest.raises(TypeError, match="immutable"):
            holder.call(nanstats.index_fill_, target, [0], 0, 1)
        return
    with pytest.raises(IndexError, match="out of bounds"):
        nanstats.index_fill_(target, holder.put(np.int32([0, 3])), 0, 1)
    view = target.mT[::2, :]
    assert nanstats.index_fill_(view, [1, 2], 0, 9) is view
    x[:, [2, 4]] = 9
    assert_same(holder.get(target), x)


@pytest.mark.parametrize(("n", "dtype"), [(3, "f4"), (3, "i4"), (3, "c8"), (40, "f4"), (0, "f4")])
def test_determinants(holder, rng, n, dtype):
    a = (rng.standard_normal((2, n, n)) / 4 + 2 * np.eye(n)[::-1]).astype(dtype)
    pair = holder.call(nanstats.slogdet, holder.put(a))
    ours = holder.call(nanstats.det, holder.put(a)), pair.sign, pair.logabsdet
    for found, expected in zip(
        map(holder.get, ours), (np.linalg.det(a), *np.linalg.slogdet(a)), strict=True
    ):
        assert found.dtype == holder.shown_as(expected.dtype)
        np.testing.assert_allclose(found, expected, 1e-4)
    with pytest.raises(np.linalg.LinAlgError):
        holder.call(nanstats.det, holder.put(np.ones((2, 3), "f4")))


def test_vjp(holder):
    result, pullback = nanstats.vjp(nanstats.nanmedian, holder.put(np.float32([7, nan, 1, 3, 9])))
    assert holder.get(result) == 5
    assert holder.get(pullback(holder.put(np.float32(2)))[0]).tolist() == [1, 0, 0, 1, 0]
    _, pullback = nanstats.vjp(nanstats.det, holder.put(np.float32([[1, 2], [2, 4]])))
    np.testing.assert_allclose(holder.get(pullback(1.0)[0]), [[4, -2], [-2, 1]], 1e-5)


@pytest.mark.parametrize("dtype", ["f4", "i2"])
@pytest.mark.thinned
def test_summaries_and_robust_statistics(holder, rng, dtype):
    a = modest(rng, (3, 30, 4), dtype, 0.1)
    names = [*SUMMARIES, "nancount", "nanmad", "sigma_clip", "sigma_clipped_stats"]
    for name, options in itertools.product(names, [{"axis": 1}, {"axis": (0, 1), "nodata": 0}]):
        function = getattr(nanstats, name)
        results = holder.call(function, holder.put(a), **options), function(a, **options)
        for ours, expected in zip(
            *(x if isinstance(x, tuple) else [x] for x in results), strict=True
        ):
            assert holder.get(ours).dtype.kind == expected.dtype.kind
            np.testing.assert_allclose(
                holder.get(ours), expected, 1e-5, 1e-5 * abs(a[a == a]).max()
            )


def test_a_repeated_call_sees_its_own_values_and_options(holder, check, rng, request):
    if "jax" in request.node.name and "cuda" not in request.node.name:
        pytest.skip("each call compiles, and shares the plans that other libraries test")
    for _ in range(2):
        a = modest(rng, (5, 5, 5), "f4")
        for x in a, a.T, a.astype("f8" if "float64" not in holder.lacks else "f4")[:4]:
            for q in 1, 1.0, [1], np.float32(0.25), 0.25:
                check(nanstats.nanquantile, x, q, 0)
            for axis, keepdims in itertools.product([0, 1, (0, 1), None], [False, True]):
                check(nanstats.nanmax, x, axis, keepdims=keepdims)
            check(nanstats.nanmedian, x, 0, nodata=float(np.nanmax(x)))
            check(nanstats.nanmedian, x, 0, where=[True, True, False, True, True])
            check(nanstats.nanmad, x, 0, scale=2)
        check(nanstats.nanmedian, modest(rng, 70_000, "f4"))
        for dtype in ("f4", "i4") if holder.has_out else ():
            whole, out = np.float32(rng.integers(9, size=(3, 5))), holder.put(np.zeros(5, dtype))
            assert nanstats.nanmedian(holder.put(whole), 0, out=out) is out
            assert_same(holder.get(out), np.median(whole, 0).astype(dtype))
    nanstats.nanmedian(holder.put(a), 1)
    with pytest.raises(TypeError, match="axis"):
        nanstats.nanmedian(holder.put(a), 1.0)


@pytest.mark.parametrize("dtype", ["f4", "u2"])
def test_windows_and_groups(holder, check, rng, request, dtype):
    if np.dtype(dtype).name in holder.lacks:
        pytest.skip("the library lacks the dtype")
    a, labels = modest(rng, (12, 9), dtype), rng.integers(-1, 4, 12, "i4")
    check(nanstats.move_median, a, 4, 2, 0, center=True)
    check(nanstats.move_quantile, a, [0.25, 1], 3, method="lower")
    check(nanstats.nanmedian_filter, a, (3, 2), where=a > 0)
    check(nanstats.nanmedian_filter, a, 3, mode="constant")
    check(nanstats.group_nanmedian, a, labels, 0, num_labels=5)
    whole = np.where(a == a, rng.integers(99, size=a.shape), a).astype(dtype)  # Its sums are exact.
    check(nanstats.move_mean, whole, 4, 2, 0, center=True)
    check(nanstats.move_max, a, 4, 2, 0, center=True)
    check(nanstats.move_argmin, whole, 3, 1, center=True)
    check(nanstats.group_nanlast, a, labels, 0, num_labels=5, fill_value=7)
    check(nanstats.nanmedian, a, 0, min_count=10, fill_value=-1)
    if dtype == "f4" or "jax" not in request.node.name:  # Its sums of integers may have 32 bits.
        check(nanstats.group_nansum, whole, labels, 0, num_labels=5)
    check(nanstats.group_nanquantile, a, labels.tolist()[:9], 0.75)
