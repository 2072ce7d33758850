"""Each accumulator in each shape, its states, and the values on which plain arithmetic fails."""

import statistics as exactly
from fractions import Fraction

import numpy as np
import pytest
from support import any_bits, assert_same, modest, quietly, rearranged

import nanstats
from nanstats._cy import mergeable
from nanstats._dispatch.library import NUMPY
from nanstats._rules import statistics
from nanstats._rules.over import Reduce
from nanstats._rules.plan import POSITION_WORD, Data, Plan

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty", "ignore:Degrees of freedom")

MERGEABLE = ["count", "sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]
TIMESTAMPS = 1_700_000_000_000_000_000 + 10 * np.arange(10)


def close(ours, expected, rtol=1e-12):
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    if ours.dtype.kind not in "fc":
        return assert_same(ours, expected)
    rtol = max(rtol, 2 * float(np.finfo(ours.dtype).eps))
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.testing.assert_allclose(ours, expected, rtol, 1e-13 * float(largest))


def test_a_mean_of_times_is_exact(backend):
    days = np.full(200_000, np.timedelta64(1, "D")).astype("m8[ns]")
    assert_same(nanstats.nanmean(days), days[0])
    assert_same(nanstats.move_mean(days[:9] * 100_000, 5)[-2:], days[:2] * 100_000)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_spreads_of_large_integers(backend, dtype):
    a = TIMESTAMPS.astype(dtype)
    for x, axis in (a, None), (np.tile(a[:, None], 9), 0), (np.tile(a, (3, 300)), 1):
        np.testing.assert_allclose(nanstats.nanstd(x, axis), 825**0.5, 1e-14)
        np.testing.assert_allclose(nanstats.nanstd(x, axis, mean=a[0]), 2850**0.5, 1e-14)
        np.testing.assert_allclose(nanstats.sigma_clipped_stats(x, axis=axis).std, 825**0.5, 1e-14)
        assert (nanstats.nanmad(x, axis) == 25).all()
    wild = np.append(a, a[:1] + 200)
    assert np.isnan(nanstats.sigma_clip(wild, stdfunc="mad_std")).tolist() == [False] * 10 + [True]


@pytest.mark.parametrize("repeats", [1, 40, 3000])
def test_squares_neither_overflow_nor_vanish(backend, repeats):
    for values, options, expected in [
        ([1e200, 3e200], {"mean": 2e200}, 1e200),
        ([1e200, 3e200], {}, 1e200),
        ([1e-163, 2e-163, 3e-163], {}, (2 / 3) ** 0.5 * 1e-163),
        ([-1e-170, 1e-170], {}, 1e-170),
        ([-1e-170, 1e-170], {"mean": 0}, 1e-170),
        ([-5e-324, 5e-324], {}, 5e-324),
    ]:
        a = np.tile(values, repeats)
        assert nanstats.nanstd(a, **options) == pytest.approx(expected, rel=1e-12, abs=0)
        ours = nanstats.nanstd(np.stack([a] * 5, axis=1), 0, **options)
        np.testing.assert_allclose(ours, expected, 1e-12)


def test_initial_joins_a_sum_before_it_is_rounded(backend):
    assert_same(nanstats.nansum(np.float16([6e4, 6e4]), initial=-6e4), np.float16(6e4))
    assert nanstats.nansum([1.7e308, 1.7e308], initial=-1.7e308) == 1.7e308


def test_a_masked_mean_masks_the_variance():
    assert nanstats.nanvar([1.0, 3, 4], mean=np.ma.masked) is np.ma.masked
    ours = nanstats.nanvar([[1.0, 3], [3, 5]], 0, mean=np.ma.array([2, 4], mask=[0, 1]))
    assert ours.tolist() == [1, None]


@pytest.mark.parametrize("dtype", ["f2", "f8", "i1", "u2", "i8", "u8", "m8[s]", "M8[s]"])
def test_extremes_with_initial(backend, rng, dtype):
    for shape, axis in ((3, 70), 0), ((70, 3), 0), ((2, 5000), 1), ((0, 4), 0):
        a, initial = any_bits(rng, shape, dtype), modest(rng, (), dtype, 0)[()]
        for end, ufunc in ("nanmin", np.fmin), ("nanmax", np.fmax):
            for where in True, rng.random(shape) < 0.3:
                clean = np.where(quietly(np.equal, a, a), a, initial)
                expected = ufunc.reduce(clean, axis, initial=initial, where=where)
                assert_same(getattr(nanstats, end)(a, axis, initial=initial, where=where), expected)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_sums_and_means_of_any_wide_integers(backend, rng, dtype):
    for shape, axis in ((7, 30), 0), ((3, 2500), 1):
        a = any_bits(rng, shape, dtype)
        where = (rng.random(shape) < 0.8) | (np.indices(shape)[axis] == 0)
        assert_same(nanstats.nansum(a, axis, where=where), np.sum(a, axis, where=where))
        totals = np.where(where, a.astype(object), 0).sum(axis)
        means = [float(Fraction(t, int(n))) for t, n in zip(totals, where.sum(axis), strict=True)]
        np.testing.assert_allclose(nanstats.nanmean(a, axis, where=where), means, 1e-15, 1e4)


@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2", "c8", "c16", ">c16"])
def test_complex_values_and_given_means(kernels, rng, dtype):
    for shape, axis in ((5, 1100), 0), ((3, 2500), 1), ((40, 3), None), ((2, 3, 4), (0, 2)):
        a = modest(rng, shape, dtype) if dtype[-2:] in ("f4", "f8", "i2") else None
        if a is None:
            a = np.empty(shape, dtype)
            a.real, a.imag = modest(rng, (2, *shape), "f8")
        exact, where = a.astype("G" if a.dtype.kind == "c" else "g"), rng.random(shape) < 0.9
        options = {"axis": axis, "where": where}
        mean = np.nan_to_num(quietly(np.nanmean, exact, axis, keepdims=True)).astype(dtype) + 1
        for name, more in [
            ("nansum", {"initial": mean.flat[0]}),
            ("nanmean", {}),
            ("nanvar", {"ddof": 1}),
            ("nanstd", {}),
            ("nanstd", {"mean": mean}),
        ]:
            ours = getattr(nanstats, name)(rearranged(rng, a), **options, **more)
            expected = quietly(getattr(np, name), exact, **options, **more)
            assert ours.dtype == quietly(getattr(np, name), a.flat[:2]).dtype.newbyteorder("=")
            close(np.asarray(ours), np.asarray(expected, ours.dtype))
        nodata = a[a == a][0]
        assert_same(
            nanstats.nancount(a, axis, nodata=nodata), np.sum((a == a) & (a != nodata), axis)
        )


@pytest.mark.parametrize("gpu", ["emulated", "cuda"])
@pytest.mark.parametrize("dtype", ["f2", "f8", "u1", "i4", "i8", "u8"])
def test_states_of_the_cpu_and_the_gpu_merge(use_backend, rng, gpu, dtype):
    a = any_bits(rng, (90, 6), dtype) if dtype[0] != "f" else modest(rng, (90, 6), dtype)
    a = a * [1, 1e200, 1e-200, 1, 1, 1] if dtype == "f8" else a
    expected = {name: quietly(getattr(nanstats, f"nan{name}"), a, 0) for name in MERGEABLE}
    bridge, scalars = use_backend(gpu), Data(a[:0])
    for name in MERGEABLE:
        statistic = getattr(statistics, name.upper())
        plan = Plan(statistic, Reduce((0,)), statistic.result_dtype(a.dtype))
        states = [
            mergeable.accumulate(NUMPY, plan, Data(a[:0])),
            bridge.accumulate(NUMPY, plan, Data(a[:40])),
            mergeable.accumulate(NUMPY, plan, Data(a[40:])),
        ]
        if name.startswith("arg"):
            states[-1][:, POSITION_WORD] += 40
        ours = mergeable.finish(plan, scalars, mergeable.merge(plan, scalars, states)).result
        assert ours.dtype == expected[name].dtype
        np.testing.assert_allclose(ours, expected[name], 1e-3 if dtype == "f2" else 1e-12)
        if ours.dtype.kind in "iu":
            assert_same(ours, expected[name])


def test_variances_against_exact_arithmetic(backend, rng):
    for scale in 1e-300, 1e-150, 1, 1e145, 1e300:
        a = (rng.random(100) + 1e3) * scale
        assert nanstats.nanstd(a) == pytest.approx(exactly.pstdev(a.tolist()), rel=1e-12, abs=0)
