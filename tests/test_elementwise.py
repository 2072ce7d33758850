"""fmax, fmin and index_fill on every backend."""

import tracemalloc

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan
from support import DTYPES, FLOATS, INTEGERS, any_bits, assert_same, modest, quietly, rearranged

import nanstats

BOTH = [(nanstats.fmax, np.fmax), (nanstats.fmin, np.fmin)]
REALS = [*FLOATS, *INTEGERS, "?"]


def quiet_bits(rng, shape, dtype):
    """NumPy lets a signalling NaN win."""
    a = any_bits(rng, shape, dtype)
    return (
        np.where(quietly(np.not_equal, a, a), np.array(nan, "f2").astype(dtype), a)
        if a.dtype.kind in "fV"
        else a
    )


def test_a_nan_loses(backend):
    assert nanstats.fmax([2, 3, nan], [1, nan, 5]).tolist() == [2, 3, 5]
    assert nanstats.fmin([2, 3, nan], [1, nan, 5]).tolist() == [1, 3, 5]
    assert_same(nanstats.fmax(nan, nan), np.float64(nan))
    signalling = np.uint32([0x7F800001, 0xFFFFFFFF]).view("f4")
    assert nanstats.fmax(signalling, -inf).tolist() == [-inf, -inf]
    assert nanstats.fmin(inf, signalling).tolist() == [inf, inf]


@pytest.mark.parametrize("dtype", [*FLOATS, bfloat16, "g"])
def test_zeros_are_ordered_by_sign(backend, dtype):
    zeros = np.array([0.0, -0.0] * 50, dtype)
    assert not np.signbit(nanstats.fmax(zeros, -zeros)).any()
    assert np.signbit(nanstats.fmin(zeros, -zeros)).all()
    assert np.signbit(nanstats.fmin(0.0, zeros)).tolist() == [False, True] * 50


@pytest.mark.parametrize("dtype", [*DTYPES, bfloat16])
def test_every_length_and_alignment(backend, rng, dtype):
    a, b = (quiet_bits(rng, 1500, dtype) for _ in range(2))
    for n in [*range(70), 255, 256, 257, 1400]:
        for ours, theirs in BOTH:
            x1, x2 = a[n % 3 :][:n], b[n % 3 :][:n]
            quietly(assert_same, ours(x1, x2), quietly(theirs, x1, x2))
            quietly(assert_same, ours(b[n], x1), quietly(theirs, b[n], x1))


def test_any_dtypes_layouts_and_broadcasts(backend, force_threads, rng):
    force_threads(3)
    for _ in range(300):
        shape = tuple(rng.choice([1, 2, 3, 16, 21], rng.integers(4)).tolist())
        shapes = [
            tuple(n if rng.random() < 0.7 else 1 for n in shape[rng.integers(2) :]) for _ in "12w"
        ]
        types = rng.choice(REALS, 2) if rng.random() < 0.5 else [rng.choice(REALS)] * 2
        x1, x2 = (quiet_bits(rng, one, dtype) for one, dtype in zip(shapes, types, strict=False))
        if rng.random() < 0.5:
            x1, x2 = rearranged(rng, x1), rearranged(rng, x2)
        ours, theirs = BOTH[rng.integers(2)]
        expected = quietly(theirs, x1, x2)
        assert_same(ours(x1, x2), expected)
        out = modest(rng, shape, rng.choice([expected.dtype.str, "f8", "f4"]))
        where = np.asarray(rng.random(shapes[2]) < 0.5) if rng.random() < 0.5 else True
        expected = quietly(theirs, x1, x2, out.copy(), where=where)
        assert quietly(ours, x1, x2, out, where=where) is out
        assert_same(out, expected)


@pytest.mark.parametrize("dtype", [*REALS, "g", "c8"])
@pytest.mark.parametrize("number", [True, 3, 2.5, 2**40, -1, 1j, np.float32(2), np.int8(2)])
def test_numbers_are_promoted_as_in_numpy(backend, dtype, number):
    a = np.array([0, 1, 4], dtype)
    for ours, theirs in BOTH:
        try:
            expected = quietly(theirs, a, number)
        except OverflowError:
            with pytest.raises(OverflowError):
                ours(a, number)
        else:
            assert_same(quietly(ours, a, number), expected)
            assert_same(quietly(ours, number, a), expected)
        assert_same(ours(2, number), theirs(2, number))


def test_dtype_and_where(backend):
    wide = np.int64([300, -1])
    assert_same(nanstats.fmax(wide, wide * 0, dtype="i1"), np.int8([44, 0]))
    assert_same(nanstats.fmax([0.1, nan], 0, dtype="f4"), np.float32([0.1, 0]))
    assert_same(nanstats.fmax([1.0, 5], 2, where=[False, True]), np.array([nan, 5]))
    assert_same(nanstats.fmin(1, 2, where=[False, True]), np.array([0, 1]))


def test_other_dtypes(rng):
    z = rng.integers(0, 2, (2, 50)) + 1j * np.where(rng.random((2, 50)) < 0.3, nan, rng.random())
    for ours, theirs in BOTH:
        assert_same(ours(*z), theirs(*z))
    objects = np.array([1, nan, 3], object)
    assert nanstats.fmax(objects, np.array([2, 2, nan], object)).tolist() == [2, 2, 3]


def test_out_may_overlap(backend, force_threads, rng):
    force_threads(2)
    a = modest(rng, 9001, "f4")
    for first, second, out in [
        np.s_[:-1, 1:, 1:],
        np.s_[1:, 1:, :-1],
        np.s_[:, ::-1, :],
        np.s_[:1, :, :],
    ]:
        mine, expected = a.copy(), np.fmax(a[first], a[second])
        nanstats.fmax(mine[first], mine[second], mine[out])
        assert_same(mine[out], expected)
        mine, where = a.copy(), rng.random(expected.shape) < 0.5
        nanstats.fmax(mine[first], mine[second], mine[out], where=where)
        assert_same(mine[out], np.where(where, expected, a[out]))


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"x2": np.ones(2)}, ValueError),
        ({"x2": np.array("a")}, TypeError),
        ({"where": [1, 0, 1]}, TypeError),
        ({"where": [True, False]}, ValueError),
        ({"dtype": int}, TypeError),
        ({"out": np.zeros(3, int)}, TypeError),
        ({"out": np.zeros(1)}, ValueError),
        ({"out": np.broadcast_to(0.0, 3)}, ValueError),
        ({"out": [0, 0, 0]}, TypeError),
    ],
)
def test_bad_comparisons_write_nothing(options, error):
    given = {"x1": np.ones(3), "x2": 2, "out": np.zeros(3)} | options
    with pytest.raises(error):
        nanstats.fmax(**given)
    assert not np.any(given["out"])


def test_a_masked_entry_loses():
    x1, x2 = (
        np.ma.array([9, 9, 1, 4], mask=[1, 1, 0, 0]),
        np.ma.array([2, 9, 9, 3], mask=[0, 1, 1, 0]),
    )
    assert nanstats.fmax(x1, x2).tolist() == [2, None, 1, 4]
    assert_same(nanstats.fmax(x1, x2, np.zeros(4)), np.array([2, nan, 1, 4]))
    out = np.ma.array([7, 7, 7, 7], mask=[1, 0, 1, 0])
    assert nanstats.fmax(x1, x2, out, where=[True, True, False, False]).tolist() == [
        2,
        None,
        None,
        7,
    ]
    with pytest.raises(ValueError, match="masked"):
        nanstats.fmax(x1, x2, np.zeros(4, int))


def test_filling_an_identity(backend):
    expected = np.array([[-1, 0, -1, 0], [-1, 1, -1, 0], [-1, 0, -1, 0]], float)
    assert_same(nanstats.index_fill(np.eye(3, 4), [0, 2], 1, -1), expected)


def test_filling_agrees_with_assignment(backend, force_threads, rng):
    force_threads(3)
    for dtype in [*DTYPES, "c8", "c16", "g", "G", "U2", "O", bfloat16] * 6:
        shape = tuple(rng.choice([1, 2, 5, 40], rng.integers(1, 4)).tolist())
        x = rng.integers(1, 90, shape).astype(dtype)
        axis = rng.integers(-x.ndim, x.ndim)
        index = rng.integers(-shape[axis], shape[axis], rng.choice([0, 1, 3, 50]))
        value, expected = np.zeros((), dtype), x.copy()
        np.moveaxis(expected, axis, 0)[index] = value
        if dtype not in ("O", bfloat16) and rng.random() < 0.7:
            x = rearranged(rng, x)
            x.flags.writeable = True
        before, filled = x.copy(), nanstats.index_fill(x, index, axis, value)
        assert (filled.dtype, filled.tolist()) == (x.dtype, expected.tolist())
        assert x.tolist() == before.tolist()
        assert nanstats.index_fill_(x, index.tolist(), axis, value) is x
        assert x.tolist() == expected.tolist()


@pytest.mark.parametrize("shape", [(3, 700_000), (700_000, 3), (40, 300, 200)])
def test_filling_large_arrays(force_threads, rng, shape):
    force_threads(3)
    x = rng.random(shape, "f4")
    for axis, n in enumerate(shape):
        index, expected = rng.integers(n, size=n // 3), x.copy()
        np.moveaxis(expected, axis, 0)[index] = -0.0
        assert nanstats.index_fill(x, index, axis, -0.0).tobytes() == expected.tobytes()
        assert_same(nanstats.index_fill_(x.copy("F"), index, axis, 0), expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        *[({"index": [0, i]}, IndexError, "out of bounds") for i in (3, -4)],
        ({"index": np.uint64([2**64 - 1])}, IndexError, "out of bounds"),
        *[({"index": i}, TypeError, "integers") for i in ([0.0], [True, False, True], None)],
        *[({"index": i}, ValueError, "one-dimensional") for i in (0, [[0]])],
        ({"axis": 2}, np.exceptions.AxisError, "out of bounds"),
        *[({"axis": axis}, TypeError, "axis") for axis in (None, (0,), 1.0)],
        *[({"value": v}, ValueError, "cannot be held") for v in (256, -1, 0.5, nan, 1j, "1", None)],
        ({"value": [1]}, ValueError, "scalar"),
    ],
)
@pytest.mark.parametrize("function", [nanstats.index_fill, nanstats.index_fill_])
def test_bad_fillings_write_nothing(function, options, error, message):
    x = np.zeros((2, 3), "u1")
    with pytest.raises(error, match=message):
        function(x, **{"index": [0], "axis": 1, "value": 1} | options)
    assert not x.any()


def test_values_that_fit_and_targets_that_do_not():
    assert_same(nanstats.index_fill(np.ones(2, "f2"), [0], 0, 1e-30), np.float16([0, 1]))
    assert np.isnat(nanstats.index_fill(np.ones(1, "M8[s]"), [0], 0, nan))
    for x, value in [(np.ones(1, "f2"), 1e6), (np.array(["ab"]), "abc")]:
        with pytest.raises(ValueError, match="cannot be held"):
            nanstats.index_fill(x, [0], 0, value)
    with pytest.raises(ValueError, match="x is read-only"):
        nanstats.index_fill_(np.broadcast_to(1, 3), [0], 0, 2)
    for x in ([1, 2], (1, 2), None):
        with pytest.raises(TypeError, match="x must be"):
            nanstats.index_fill_(x, [0], 0, 2)


def test_filling_unmasks():
    x = np.ma.array([1, 2, 3], mask=[1, 1, 0])
    assert nanstats.index_fill(x, [0], 0, 7).tolist() == [7, None, 3]
    assert x.tolist() == [None, None, 3]
    x.fill_value = -9999
    assert nanstats.index_fill(x, range(0), 0, 7).filled().tolist() == [-9999, -9999, 3]
    frozen = np.ma.array(np.ones(2), mask=np.broadcast_to(True, 2))
    with pytest.raises(ValueError, match="read-only"):
        nanstats.index_fill_(frozen, [0], 0, 7)
    assert frozen.data.tolist() == [1, 1]
    assert nanstats.index_fill_(x, [1], 0, 7).tolist() == [None, 7, 3]


@pytest.mark.large
def test_no_temporary_has_the_size_of_the_input():
    x, narrow, out = (
        np.ones((2000, 1000)),
        np.ones((2000, 1000), ">i2"),
        np.empty((2000, 1000), "f4"),
    )
    where, matrices = x > 0, narrow.reshape(-1, 4, 4)
    nanstats.det(np.ones((40, 40)))
    for call, result_bytes in [
        (lambda: nanstats.fmax(x, narrow), x.nbytes),
        (lambda: nanstats.fmin(x, narrow[0], out, where=where), 0),
        (lambda: nanstats.fmin(x, 0, x), 0),
        (lambda: nanstats.index_fill(x[::-1], [1, 5], 1, 0), x.nbytes),
        (lambda: nanstats.index_fill_(x, np.arange(999), 1, 0), 0),
        (lambda: nanstats.det(matrices), 8 * len(matrices)),
        (lambda: nanstats.det(narrow.reshape(-1, 40, 40)), 0),
    ]:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < result_bytes + 0.2 * narrow.nbytes
