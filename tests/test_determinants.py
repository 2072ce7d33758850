"""det and slogdet on every backend, against NumPy and against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy import inf, nan
from support import assert_same, rearranged

import nanstats

# Each side of every switch between methods.
ORDERS = [1, 2, 3, 4, 5, 8, 9, 10, 16, 17, 32, 33]


def exact_det(matrix):
    rows, det = [[Fraction(x) for x in row] for row in matrix.tolist()], Fraction(1)
    while rows:
        at = next((i for i, row in enumerate(rows) if row[0]), None)
        if at is None:
            return Fraction(0)
        pivot = rows.pop(at)
        det *= pivot[0] * (-1) ** at
        rows = [
            [x - row[0] / pivot[0] * p for x, p in zip(row[1:], pivot[1:], strict=True)]
            for row in rows
        ]
    return det


def assert_close(ours, expected, rtol):
    assert (type(ours), ours.dtype, ours.shape) == (type(expected), expected.dtype, expected.shape)
    np.testing.assert_allclose(ours, expected, rtol, rtol)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16", "i1", "u2", "i8", "?"])
@pytest.mark.thinned
def test_numpys_results_in_any_layout(backend, force_threads, rng, dtype):
    force_threads(3)
    for n in ORDERS:
        shape = (*rng.choice([1, 3, 11], rng.integers(3)), n, n)
        a = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
        a = {"c": a, "f": a.real}.get(np.dtype(dtype).kind, a.real > 1.5)
        a = (a + 3 * np.eye(n)[rng.permutation(n)]).astype(dtype)
        if dtype == "?":
            a = np.triu(a) | np.eye(n, dtype=bool)
        rtol = 1e-6 if dtype in ("f4", "c8") else 1e-10
        for given in (a, rearranged(rng, a)):
            assert_close(nanstats.det(given), np.linalg.det(a), rtol)
            ours, expected = nanstats.slogdet(given), np.linalg.slogdet(a)
            assert_close(ours.sign, expected.sign, rtol)
            assert_close(ours.logabsdet, expected.logabsdet, rtol)


@pytest.mark.parametrize("n", [2, 3, 7])
def test_each_matrix_of_a_long_batch(backend, force_threads, rng, n):
    force_threads(2)
    a = rng.standard_normal((1001, n, n))
    assert_close(nanstats.det(a), np.linalg.det(a), 1e-10)


@pytest.mark.parametrize("n", [3, 16, 31])
def test_a_matrix_has_the_same_bits_alone_and_in_a_batch(kernels, rng, n):
    a = rng.standard_normal((9, n, n)).round(1)
    a[0] *= 1e70
    assert nanstats.det(a).tolist() == [nanstats.det(matrix) for matrix in a]


def test_exact_cases(backend):
    assert_same(nanstats.det([[5.0]]), np.float64(5))
    assert nanstats.det(np.diag([3, -7, 11])) == -231
    assert nanstats.det([[0.1, 49, 3], [7, 1, 2], [0.1, 49, 3]]) == 0
    assert nanstats.det([[inf, 0], [0, -1]]) == -inf
    assert nanstats.slogdet([[1 + 2**-40]]).logabsdet == pytest.approx(2**-40, rel=1e-11, abs=0)


@pytest.mark.parametrize("n", [2, 3, 32, 33])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_singular_and_nan_matrices_among_others(backend, n, dtype):
    a = np.stack([np.eye(n, dtype=dtype)] * 11)
    a[1] = a[2, 0] = a[3, :, 0] = 0
    a[3, 0, -1] = a[9, -1, 0] = nan
    expected = np.array([1, 0, 0, nan, 1, 1, 1, 1, 1, nan, 1], dtype)
    assert_same(nanstats.det(a), expected)
    sign, logabsdet = nanstats.slogdet(a)
    assert_same(sign, expected)
    assert_same(logabsdet, np.where(expected == 0, -inf, expected.real - 1))
    assert not np.signbit(nanstats.det(-a)[1:3].real).any()


@pytest.mark.parametrize("n", [4, 32, 40])
@pytest.mark.parametrize("unit", [1, 1j])
def test_nothing_overflows_on_the_way(backend, n, unit):
    big, tiny = 2.0**1023, 2.0**-1060
    for corner in [
        np.diag([1e300, 1e300, 1e-300, 1e-300]),
        np.diag([tiny, tiny, big, big]),
        [[1e300, 1e300], [1e-300, 2e-300]],
        [[1e300, 1e-300], [1e300, 2e-300]],
        [[big, big, 0], [-big, big, 0], [0, 0, tiny]],
    ]:
        a, size = np.eye(n), len(corner)
        a[:size, :size] = corner
        assert nanstats.det(unit * a) == pytest.approx(
            float(exact_det(np.array(corner))), rel=1e-13, abs=0
        )
    for scale, det in (1e300, inf), (1e-300, 0):
        assert nanstats.det(scale * np.eye(n)) == det
        assert nanstats.slogdet(unit * scale * np.eye(n))[1] == pytest.approx(n * math.log(scale))
    assert nanstats.det(np.diag(np.float32([1e30, 1e30, 1e-30, 1e-30]))) == pytest.approx(1)


@pytest.mark.parametrize("n", [3, 6, 12])
def test_ill_conditioned_matrices_are_no_worse_than_lapacks(backend, rng, n):
    u, v = np.linalg.qr(rng.standard_normal((2, 30, n, n))).Q
    graded = rng.standard_normal((10, n, n)) * np.logspace(0, -40, n)[:, None]
    i = np.arange(n)
    others = [1 / (i + i[:, None] + 1), np.vander(np.linspace(1, 2, n))]
    a = np.concatenate([u * np.logspace(0, -11, n) @ v, graded, others])
    exact = [exact_det(matrix) for matrix in a]

    def digits_lost(results):
        errors = [
            abs(Fraction(x) / det - 1) for x, det in zip(results.tolist(), exact, strict=True)
        ]
        return np.log10(np.array(errors, float) + 1e-16)

    ours, theirs = digits_lost(nanstats.det(a)), digits_lost(np.linalg.det(a))
    assert ours.mean() < theirs.mean() + 0.3
    assert np.quantile(ours, 0.9) < np.quantile(theirs, 0.9) + 0.5
    assert ours.max() < theirs.max() + 2  # On one matrix, either may be lucky by a digit.


def test_a_large_matrix(backend, rng):
    a = rng.standard_normal((300, 300)) / 10
    assert_close(nanstats.det(a), np.linalg.det(a), 1e-9)


@pytest.mark.parametrize("dtype", ["f4", "c16", "i4"])
def test_empty_matrices_and_batches(backend, dtype):
    for shape in [(0, 0), (3, 0, 0), (0, 2, 2), (2, 0, 40, 40)]:
        a = np.empty(shape, dtype)
        assert_same(nanstats.det(a), np.linalg.det(a))
        for ours, expected in zip(nanstats.slogdet(a), np.linalg.slogdet(a), strict=True):
            assert_same(ours, expected)


@pytest.mark.parametrize("function", [nanstats.det, nanstats.slogdet])
def test_bad_matrices(function):
    for shape in [(), (3,), (2, 3), (2, 2, 3), (0, 1)]:
        with pytest.raises(np.linalg.LinAlgError, match="square"):
            function(np.ones(shape))
    for dtype in ("f2", "g", "O", "U1", "m8[s]"):
        with pytest.raises(TypeError, match="dtype"):
            function(np.ones((2, 2), dtype))


def test_a_masked_entry_masks_its_determinant():
    a = np.ma.masked_equal([[[2, 0], [0, 3]], [[9, 0], [0, 1]]], 9)
    assert nanstats.det(a).tolist() == [6, None]
    assert nanstats.slogdet(a).sign.tolist() == [1, None]
