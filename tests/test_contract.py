"""Shapes, dtypes, warnings and errors: where we follow NumPy, and where we depart from it."""

import inspect
import warnings
from fractions import Fraction

import numpy as np
import pytest
from numpy import inf, nan
from support import (
    INTEGERS,
    METHOD_NAMES,
    NAMES,
    allow_empty_slices,
    assert_same,
    needs_current_numpy,
)

import nanstats
from nanstats._rules.methods import FRACTION, METHODS

QUANTILES = [nanstats.quantile, nanstats.nanquantile]
ALL_FLOATS = ["f2", "f4", "f8", "g"]


def all_six(q=0.5):
    yield from (nanstats.median, nanstats.nanmedian)
    for name, whole in [("quantile", 1), ("percentile", 100)]:
        for function in (getattr(nanstats, name), getattr(nanstats, "nan" + name)):
            yield lambda a, f=function, at=q * whole, **options: f(a, at, **options)


@pytest.mark.parametrize("name", NAMES)
def test_signatures_extend_numpys(name):
    ours = inspect.signature(getattr(nanstats, name)).parameters
    theirs = [p for p in inspect.signature(getattr(np, name)).parameters if p != "interpolation"]
    assert list(ours) == [*theirs, "dtype", "where", "nodata", "min_count", "fill_value"]
    assert ours["where"].kind is inspect.Parameter.KEYWORD_ONLY


@pytest.mark.parametrize(
    ("dtype", "median", "with_float32_q", "with_float64_q"),
    [
        ("?", "f8", "f4", "f8"),
        ("u1", "f8", "f4", "f8"),
        (">i2", "f8", "f4", "f8"),
        ("i4", "f8", "f8", "f8"),
        ("u8", "f8", "f8", "f8"),
        ("f2", "f2", "f4", "f8"),
        (">f4", "f4", "f4", "f8"),
        *[(same, same, same, same) for same in ("f8", "g", "m8[s]", "M8[D]")],
    ],
)
def test_result_dtypes(dtype, median, with_float32_q, with_float64_q):
    a = np.arange(6).astype(dtype)
    own = a.dtype.newbyteorder("=")
    for where in (True, [True]):  # With and without the compiled shortcut.
        for function in all_six():
            assert function(a, where=where).dtype == median
        for q, method, expected in [
            (np.float32(0.5), "linear", with_float32_q),
            (np.float64(0.5), "linear", with_float64_q),
            ([0.5], "hazen", with_float64_q),
            (1, "hazen", median),
            (1, "linear", own),
            ([False, True], "linear", own),
            (0.5, "nearest", own),
        ]:
            assert nanstats.nanquantile(a, q, method=method, where=where).dtype == expected


def test_axes_of_q_come_first():
    a = np.arange(24.0).reshape(2, 3, 4)
    q = [[0.5, 0.0, 1.0], [0.25, 0.5, 0.75]]
    for axis in (None, 1, -1, (0, 2), [2, 1], np.int8(0), ()):
        for keepdims in (False, True):
            expected = np.quantile(a, q, axis, keepdims=keepdims)
            assert_same(nanstats.nanquantile(a, q, axis, keepdims=keepdims), expected)
    assert nanstats.quantile(a, [], axis=1).shape == (0, 2, 4)
    assert_same(nanstats.median(3), np.float64(3))
    assert nanstats.median(np.ones((1,) * 64), axis=63).ndim == 63


@pytest.mark.parametrize("dtype", ALL_FLOATS)
def test_infinities(backend, dtype):
    for values, q, expected in [
        ([1, 2, inf], 0.5, 2),
        ([1, inf], 0.75, inf),
        ([1, inf], 0.25, inf),
        ([1, inf], 0.0, 1),
        ([-inf, 1], 0.75, -inf),
        ([-inf, 1], 1.0, 1),
        ([inf, inf], 0.3, inf),
        ([-inf, inf], 0.5, nan),
    ]:
        a = np.array(values, dtype)
        assert_same(nanstats.nanquantile(a, q), a.dtype.type(expected))
        assert_same(nanstats.quantile([a] * 40, q, 1), np.full(40, expected, dtype))
    a = np.array([1, inf], dtype)
    assert nanstats.median(a) == inf
    assert nanstats.quantile(a, 0.25, method="averaged_inverted_cdf") == 1
    assert nanstats.quantile(-a, 0.75, method="averaged_inverted_cdf") == -1


@pytest.mark.parametrize("dtype", ALL_FLOATS)
def test_floats_do_not_overflow_or_flush(backend, dtype):
    big, tiny = np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal
    assert nanstats.median([big, big]) == big
    assert nanstats.quantile([-big, big], 0.5) == 0
    power = np.ldexp(big.dtype.type(1), np.finfo(dtype).maxexp - 1)
    assert nanstats.quantile([-power, power], [0.75]) == power / 2
    assert nanstats.median([tiny, tiny]) == tiny
    assert nanstats.median([tiny, 3 * tiny]) == 2 * tiny


def test_integers_and_times_neither_wrap_nor_cancel(backend):
    assert nanstats.quantile(np.int8([-100, 100]), 0.5) == 0
    wide = np.array([-(2**62), 2**62 + 2])
    assert nanstats.median(wide) == nanstats.quantile(wide, 0.5) == 1
    assert nanstats.median(np.uint64([2**64 - 1] * 2)) == 2.0**64
    for function in all_six():
        assert function(wide.astype("m8[s]")) == np.timedelta64(1, "s")
        assert function(np.array([2**63 - 1, 2**63 - 3], "m8[s]")).astype(int) == 2**63 - 2


@needs_current_numpy
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_narrow_q_picks_the_values_that_numpy_picks(backend, dtype):
    assert nanstats.quantile(np.arange(11), np.float32(0.1), method="higher") == 1
    if dtype == "f2" and np.lib.NumpyVersion(np.__version__) >= "2.6.0":
        pytest.skip("this NumPy widens a float16 q first")
    q = np.r_[np.arange(101) / 100, 1 / 3, 2 / 3, 1 / 7].astype(dtype)
    for n in (4, 10, 11, 30, 101):
        a = np.arange(n) ** 2.0
        for method in [name for name, row in METHODS.items() if row.beyond != FRACTION]:
            expected = np.quantile(a, q, method=method)
            assert_same(nanstats.quantile(a, q, method=method), expected)
        assert_same(nanstats.quantile(a, q), np.quantile(a, q))
        weighted = {"method": "inverted_cdf", "weights": 1 + np.arange(n) % 2}
        assert_same(nanstats.quantile(a, q, **weighted), np.quantile(a, q, **weighted))


def test_a_q_too_narrow_for_the_ranks_is_taken_exactly():
    assert nanstats.quantile(np.arange(2000), np.float16(0.75)) == 1499.25
    assert nanstats.quantile(np.arange(1000), np.int8(1)) == 999
    assert nanstats.quantile(np.arange(100_001), np.float16(0.75)) == 75_000
    assert nanstats.percentile(np.arange(101), np.float32(70), method="lower") == 70


def test_what_numpy_needlessly_refuses():
    days = np.array(["2020-01-01", "NaT", "2020-01-05"], "M8[D]")
    assert_same(nanstats.nanmedian(days), np.datetime64("2020-01-03"))
    assert np.isnat(nanstats.median(days))
    assert_same(nanstats.quantile([False, True], 0.25), np.float64(0.25))


@pytest.mark.parametrize("function", list(all_six()))
def test_empty_input(function):
    with pytest.warns(RuntimeWarning):
        assert_same(function([]), np.float64(nan))
    with pytest.warns(RuntimeWarning):
        assert_same(function(np.empty((0, 3), "f4"), axis=0), np.full(3, nan, "f4"))
    assert_same(function(np.empty((0, 3)), axis=1), np.empty(0))


@allow_empty_slices
def test_shape_and_dtype_do_not_depend_on_the_data():
    assert_same(nanstats.nanquantile([], [0.25, 0.5]), np.full(2, nan))
    assert_same(nanstats.nanquantile(np.float32([nan]), [0.5]), np.full(1, nan))


@pytest.mark.parametrize("options", [{}, {"where": [True]}])
@pytest.mark.parametrize("dtype", ["f4", "g"])
def test_one_warning_at_the_callers_line(options, dtype):
    a = np.full((1000, 3), nan, dtype)
    with pytest.warns(RuntimeWarning, match="All-NaN slice encountered") as caught:
        nanstats.nanmedian(a, axis=1, **options)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.isnan(nanstats.median(a, axis=1, **options)).all()


@pytest.mark.parametrize("dtype", ["f8", "g"])
def test_weights(dtype):
    a = np.array([[1, nan, 3], [6, 5, 4]], dtype)
    options = {"method": "inverted_cdf", "axis": 1}
    assert nanstats.nanquantile(a, 0.5, weights=[5, 1, 1], **options).tolist() == [1, 6]
    assert_same(nanstats.quantile(a, 0.5, weights=[5, 1, 1], **options), np.array([nan, 6], dtype))
    assert nanstats.nanquantile(a, 0.0, weights=[0, 1, 0.5], **options).tolist() == [3, 4]
    unweighted_hole = [[1, nan, 2], [1, 1, 1]]
    assert nanstats.nanquantile(a, 0.5, weights=unweighted_hole, **options).tolist() == [3, 5]
    for weights in ([0, 1, 0], [1, 1, inf], [nan, 1, 1]):
        with pytest.raises(ValueError, match="Weights included NaN, inf or were all zero"):
            nanstats.nanquantile(a, 0.5, weights=weights, **options)


def test_weights_follow_the_order_of_the_axes(rng):
    a, weights = rng.random((3, 4, 5)), rng.random((5, 3))
    options = {"axis": (2, 0), "method": "inverted_cdf"}
    rows = a.transpose(1, 2, 0).reshape(4, 15)
    expected = np.quantile(rows, 0.4, 1, method="inverted_cdf", weights=weights.ravel())
    assert_same(nanstats.quantile(a, 0.4, weights=weights, **options), expected)


@pytest.mark.parametrize("dtype", ["i2", "f4", "g", "O"])
def test_where_and_nodata(dtype):
    a = np.array([[-9999, 1, 5, 7], [2, 4, -9999, 100]]).astype(dtype)
    for function in all_six():
        assert function(a, axis=1, nodata=-9999).tolist() == [5, 4]
        assert function(a, axis=1, nodata=-9999, where=a < 7).tolist() == [3, 3]
        assert function(a, axis=1, where=[False, True, False, True]).tolist() == [4, 52]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_nodata_at_the_limits_of_an_integer_dtype(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    for limit in (least, most):
        assert nanstats.median(np.array([limit, limit, 5], dtype), nodata=limit) == 5
    for beyond in (least - 1, most + 1):
        with pytest.raises(ValueError, match="nodata"):
            nanstats.median(np.ones(3, dtype), nodata=beyond)


def test_nodata_as_users_write_it():
    assert nanstats.median(np.float32([1e20, 1, 3]), nodata=1e20) == 2
    for zero in (0, -0.0):
        assert nanstats.median([0.0, -0.0, 1, 3], nodata=zero) == 2
    assert nanstats.median([nan, 1, 3], nodata=nan) == 2
    assert nanstats.median([-inf, 1, 3], nodata=-inf) == 2
    assert nanstats.median(np.uint64([2**64 - 1, 2]), nodata=2**64 - 1) == 2
    assert nanstats.median(np.uint8([255, 2]), nodata=255.0) == 2
    days = np.array(["1900-01-01", "2020-01-01"], "M8[s]")
    for epoch in ("1900-01-01", np.datetime64("1900")):
        assert nanstats.median(days, nodata=epoch) == days[1]
    assert nanstats.median(np.array([0, 4], "m8[s]"), nodata=0) == np.timedelta64(4, "s")


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        *[("u1", bad) for bad in (-1, 256, 0.5, nan, inf, "0", 1j, 2**70, [0])],
        *[("f2", 1e6), ("f4", 1e300), ("f4", 1e-300), ("i8", 2**63), ("?", 2), ("f8", 10**400)],
        *[("M8[D]", "2020-01-01T12"), ("M8[D]", 1.5), ("m8[s]", np.timedelta64(1, "ms"))],
    ],
)
def test_nodata_that_the_dtype_cannot_hold(dtype, nodata):
    with pytest.raises(ValueError, match="nodata"):
        nanstats.nanmedian(np.zeros(3, dtype), nodata=nodata)


def test_integer_result_of_an_empty_slice():
    a, out = np.int16([[-1, -1], [3, -1]]), np.int16([7, 7])
    with pytest.warns(RuntimeWarning):
        assert_same(nanstats.quantile(a, 0.5, 1, method="lower", nodata=-1), np.int16([-1, 3]))
    with pytest.warns(RuntimeWarning):
        assert_same(nanstats.median(a, 1, nodata=-1), np.array([nan, 3]))
    with pytest.warns(RuntimeWarning):
        assert nanstats.median(a, 1, np.int16([7, 7]), nodata=-1).tolist() == [-1, 3]
    with pytest.raises(ValueError, match="pass nodata="):
        nanstats.quantile(a, 0.5, 1, out, method="lower", where=a > 0)
    with pytest.raises(ValueError, match="pass nodata="):
        nanstats.median(a, 1, out, where=a > 0)
    assert out.tolist() == [7, 7]


@pytest.mark.parametrize("function", list(all_six()))
def test_out_may_overlap_and_the_input_is_otherwise_kept(function, rng):
    a = rng.random((9, 500))
    before, expected = a.copy(), function(a, axis=0)
    assert_same(function(a, axis=0, overwrite_input=True), expected)
    assert_same(a, before)
    out = a[4, ::-1]
    assert function(a, axis=0, out=out) is out
    assert_same(out, expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        *[({"q": q}, ValueError, "range") for q in (-0.1, 1.1, 2, nan, [0.5, nan], [inf])],
        ({"q": [[[0.5]]]}, ValueError, "dimensions"),
        ({"q": "0.5"}, TypeError, "q must be real"),
        ({"q": None}, TypeError, "q must be real"),
        ({"q": np.ma.masked}, ValueError, "masked"),
        ({"method": "cubic"}, ValueError, "not a valid method"),
        ({"axis": 2}, np.exceptions.AxisError, "out of bounds"),
        ({"axis": (1, -1)}, ValueError, "repeated"),
        ({"axis": 0.0}, TypeError, "axis"),
        ({"a": np.ones((2, 3), complex)}, TypeError, "real numbers"),
        ({"a": np.full((2, 3), "x")}, TypeError, "dtype"),
        ({"where": [1, 0, 1]}, TypeError, "boolean"),
        ({"where": [True, False]}, ValueError, "broadcast"),
        ({"weights": [1, 1]}, ValueError, "inverted_cdf"),
        ({"weights": [1, -1], "method": "inverted_cdf"}, ValueError, "non-negative"),
        ({"weights": [0, 0], "method": "inverted_cdf"}, ValueError, "all zero"),
        ({"weights": [1, 1, 1], "method": "inverted_cdf"}, ValueError, "Shape of weights"),
        (
            {"weights": [1, 1], "method": "inverted_cdf", "axis": None, "out": None},
            TypeError,
            "Axis must",
        ),
        ({"out": np.empty(4)}, ValueError, "shape"),
        ({"out": [0, 0, 0]}, TypeError, "NumPy array"),
        ({"out": np.broadcast_to(0.0, 3)}, ValueError, "read-only"),
    ],
)
@pytest.mark.parametrize("function", QUANTILES)
def test_bad_arguments_leave_out_untouched(function, options, error, message):
    out = np.full(3, 7.0)
    good = {"a": np.ones((2, 3)), "q": 0.5, "axis": 0}
    for arguments in (good, {**good, "out": out}):
        with pytest.raises(error, match=message):
            function(**{**arguments, **options})
    assert (out == 7).all()


def test_complex_medians_are_lexicographic(rng):
    a = rng.integers(0, 3, (5, 8)) + 1j * rng.random((5, 8))
    assert_same(nanstats.median(a, axis=1), np.median(a, axis=1))
    assert nanstats.nanmedian([1 + 1j, complex(0, nan), 3 + 2j]) == 2 + 1.5j
    assert nanstats.median([complex(inf, 1), complex(inf, 3)]) == complex(inf, 2)


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_objects_get_the_same_ranks(method):
    values = [Fraction(n, 4) for n in (9, 1, 4, 30, 16, 2)]
    q = np.arange(9) / 8
    expected = nanstats.quantile(np.array(values, float), q, method=method)
    assert nanstats.nanquantile([*values, nan], q, method=method).tolist() == expected.tolist()


def test_an_integer_out_gets_no_disguised_nan():
    with pytest.raises(TypeError, match="cannot store NaN"):
        nanstats.median([[1, nan]], axis=0, out=np.zeros(2, "i4"))
    for method in ("linear", "lower"):
        with pytest.raises(ValueError, match="nodata"):
            nanstats.nanquantile(
                np.int16([[-9999, 1]]), 0.5, 0, np.zeros(2, "u1"), method=method, nodata=-9999
            )


@pytest.mark.parametrize("weights", [[0, 0, 0], [1, nan, 1], [1, inf, 1]])
def test_a_propagated_nan_does_not_excuse_bad_weights(weights):
    with pytest.raises(ValueError, match="Weights included"):
        nanstats.quantile([1, nan, 3], 0.5, method="inverted_cdf", weights=weights)


@pytest.mark.parametrize("dtype", ["U1", "T"])
def test_strings_can_be_selected(dtype):
    assert nanstats.quantile(np.array(["b", "a", "c"], dtype), 0.5, method="lower") == "b"
