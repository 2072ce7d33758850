"""dask arrays give lazy results with the values that arrays in memory get."""

import os
import threading
import weakref
from collections import Counter
from unittest import mock

import dask
import dask.array as da
import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy import inf, nan
from support import (
    DTYPES,
    METHOD_NAMES,
    NAMES,
    SUMMARIES,
    any_bits,
    assert_same,
    modest,
    quietly,
    random_shape_and_axis,
)

import nanstats
from nanstats import _cy
from nanstats._dask import blocks, sketch
from nanstats._dispatch.operation import SHORTCUTS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def refuse(*arguments, **options):
    raise AssertionError("something was computed while the graph was built")


@pytest.fixture(params=["short", "long", "long cuda"])
def check(request, rng):
    """Compares a call on arrays in random chunks with the same call in memory."""
    put, get = np.asanyarray, np.asanyarray
    if "cuda" in request.param:
        import cupy

        put, get = cupy.asarray, cupy.asnumpy

    def cut(x):
        if not isinstance(x, np.ndarray) or not x.ndim:
            return x
        if "cuda" in request.param and (x.dtype.kind in "mM" or np.ma.isMaskedArray(x)):
            pytest.skip("CuPy has no such arrays")
        ends = [
            np.sort(rng.integers(n + 1, size=rng.integers(max(2, 7 - 2 * x.ndim)))) for n in x.shape
        ]
        sizes = (
            np.diff([0, *at, n]).tolist() if n > 1 else [n]
            for at, n in zip(ends, x.shape, strict=True)
        )
        return da.from_array(put(x), tuple(map(tuple, sizes)), asarray=False)

    def check(function, *arguments, rtol=0, **options):
        expected = quietly(function, *arguments, **options)
        limit = {"array.chunk-size": 2**20 if request.param == "short" else 200}
        with dask.config.set(limit, scheduler=refuse):
            cut_options = {n: x if n == "q" else cut(x) for n, x in options.items()}
            lazy = function(*map(cut, arguments), **cut_options)
        if isinstance(expected, tuple):
            assert type(lazy) is type(expected)
        else:
            lazy, expected = [lazy], [expected]
        for graph, ours, theirs in zip(
            lazy, dask.compute(*lazy, scheduler="sync"), expected, strict=True
        ):
            assert (graph.shape, graph.dtype) == (
                theirs.shape,
                ours.dtype,
            ) or theirs is np.ma.masked
            assert np.array_equal(np.ma.getmaskarray(get(ours)), np.ma.getmaskarray(theirs))
            if theirs is np.ma.masked:
                continue
            ours, theirs = (
                np.ma.filled(x, np.zeros((), x.dtype)) for x in (get(ours), np.asanyarray(theirs))
            )
            if rtol and ours.dtype.kind in "fc":
                assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
                np.testing.assert_allclose(ours, theirs, max(rtol, 2 * np.finfo(ours.dtype).eps))
            else:
                assert_same(ours, theirs)
                if ours.dtype.kind == "f":
                    assert (np.signbit(ours) == np.signbit(theirs))[ours == 0].all()

    check.is_long = request.param != "short"
    return check


def random_options(rng, a, axis):
    options = {"axis": axis, "keepdims": bool(rng.integers(2))}
    if rng.random() < 0.3:
        options["nodata"] = a.flat[0]
        if rng.random() < 0.7 and a.flat[0] == a.flat[0]:
            options["where"] = rng.random(a.shape[rng.integers(a.ndim) :]) < 0.7
    return options


@pytest.mark.parametrize("dtype", [*DTYPES, bfloat16, ">f4"], ids=str)
def test_order_statistics_have_the_same_bits(check, rng, dtype):
    for name in NAMES * 2:
        shape, axis = random_shape_and_axis(rng, 2000)
        a = (any_bits if rng.random() < 0.5 else modest)(rng, shape, dtype)
        options = random_options(rng, a, axis)
        if "median" not in name:
            options |= {"q": rng.random(rng.integers(1, 4, rng.integers(3)))}
            options["method"] = str(rng.choice(METHOD_NAMES))
        check(getattr(nanstats, name), a, **options)


@pytest.mark.parametrize("pattern", ["sorted", "reversed", "rain", "zeros", "constant", "empty"])
def test_any_order_and_any_ties(check, rng, pattern):
    noise = rng.standard_normal(30_000)
    a = {
        "sorted": np.sort(noise),
        "reversed": -np.sort(noise),
        "rain": np.maximum(noise, 0).round(1),
        "zeros": noise * 0,
        "constant": np.full(noise.size, inf),
        "empty": noise * nan,
    }[pattern]
    check(nanstats.nanmedian, a)
    check(nanstats.nanquantile, a, q=np.linspace(0, 1, 41), method="nearest")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i8", "?", "c16", "m8[s]"])
def test_summaries(check, rng, dtype):
    for name in [*SUMMARIES, "nancount"] * 2:
        if dtype[0] in "cm" and name not in ("nansum", "nanmean", "nancount"):
            continue
        shape, axis = random_shape_and_axis(rng, 2000)
        a = abs(modest(rng, shape, dtype, 0 if "arg" in name else 0.2))
        a = a * (1 + 2j) if dtype == "c16" else a
        options = {"axis": axis} if "arg" in name else random_options(rng, a, axis)
        if name in ("nanvar", "nanstd"):
            options["ddof"] = int(rng.integers(2))
        check(getattr(nanstats, name), a, rtol=1e-12, **options)


def test_options_and_edges_of_summaries(check, rng):
    a = modest(rng, (60, 50), "f8")
    a[:, 3] = nan
    for name in ("nansum", "nanmin", "nanmax"):
        check(getattr(nanstats, name), a, 0, initial=0.5, rtol=1e-12)
    check(nanstats.nanvar, a, 0, mean=rng.random((1, 50)), rtol=1e-12)
    check(nanstats.nanmean, a.astype("f4"), 1, "f8", rtol=1e-12)
    check(nanstats.nanargmax, rng.integers(3, size=(9, 8, 7)), (2, 0))
    check(nanstats.nanargmax, a[:, :3], 0, nodata=-9999)
    check(nanstats.nanmean, np.full(90, 1.7e308), rtol=1e-15)
    check(nanstats.nanstd, np.resize([1e200, -1e200], 90), rtol=1e-15)
    check(nanstats.nanstd, np.full(9000, 1000.1, "f4"))
    check(nanstats.nansum, np.empty((0, 4)), 0)
    check(nanstats.nanmedian, np.empty((0, 4)), 0)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_robust_statistics(check, rng, dtype):
    for shape, axis in [((900,), None), ((300, 3), 0), ((2, 20, 30), (1, 2))]:
        a = (100 + rng.standard_normal(shape) + 99 * (rng.random(shape) < 0.05)).astype(dtype)
        options = {"axis": axis, "where": rng.random(shape) < 0.9}
        check(nanstats.nanmad, a, scale="normal", keepdims=True, **options)
        check(nanstats.sigma_clipped_stats, a, maxiters=2, rtol=1e-12, **options)
    check(nanstats.sigma_clip, a, maxiters=2, stdfunc="mad_std", **options)


def test_masked_chunks(check, rng):
    a = np.ma.array(modest(rng, (200, 3), "f8"), mask=rng.random((200, 3)) < [0, 0.5, 1])
    for name in ("nanmedian", "median", "nanmax", "nanargmin", "nanmean", "nancount", "nanmad"):
        check(getattr(nanstats, name), a, 0, rtol=1e-12)
    check(nanstats.sigma_clip, a, axis=0, maxiters=1)
    check(nanstats.fmax, a, 0.5)


def test_elementwise_functions_and_determinants(check, rng):
    a = modest(rng, (9, 8, 7), "f4")
    check(nanstats.fmax, a, modest(rng, (8, 1), "f8"))
    check(nanstats.fmin, 0, a, where=rng.random(7) < 0.5)
    check(nanstats.fmin, a[:1, :, :1], a[:, :1])
    for axis, index in (0, [8, -9, 3, 3]), (-1, [2]), (1, []):
        check(nanstats.index_fill, a, index, axis, 7)
    for function in (nanstats.det, nanstats.slogdet):
        check(function, rng.random((6, 5, 4, 4)), rtol=1e-12)
    x = da.arange(4.0, chunks=3)
    assert nanstats.index_fill(x, [0, 3], 0, x.sum()).compute().tolist() == [6, 1, 2, 6]
    assert nanstats.nanmedian([x, x + 2], 0).compute().tolist() == [1, 2, 3, 4]
    assert nanstats.nanmedian(np.arange(4.0), where=x > 0).compute() == 2


def test_windows_and_groups(check, rng):
    a = modest(rng, (24, 11), "f4")
    for window, center in [(1, False), (4, True), (5, True), (7, False), (24, False)]:
        check(nanstats.move_median, a, window, 1, 0, center=center, where=rng.random(11) < 0.8)
    check(lambda x: nanstats.move_quantile(x, [0.2, 0.7], 3, 2), a)
    for mode in ("reflect", "mirror", "nearest", "wrap", "constant"):
        for size in 2, (5, 3), (1, 30):
            check(nanstats.nanmedian_filter, a, size, mode=mode)
    labels = rng.integers(-1, 5, 24)
    check(lambda x: nanstats.group_nanmedian(x, labels, 0), a)
    check(lambda x: nanstats.group_nanquantile(x, labels[:11], [0.3], num_labels=7), a)
    for x in a, modest(rng, a.shape, "i8"), np.ma.masked_invalid(a):
        check(nanstats.move_mean, x, 5, 2, 0, center=True, rtol=1e-12)
        check(lambda x: nanstats.group_nansum(x, labels, 0, num_labels=7), x, rtol=1e-12)
        check(
            lambda x: nanstats.group_nansum(x, labels[:11], where=labels[:11] != 2), x, rtol=1e-12
        )
    for name in ("count", "std", "min", "argmax"):
        check(getattr(nanstats, f"move_{name}"), a, 5, 2, 0, center=True, rtol=1e-12)
    for name in ("mean", "var", "max", "argmin", "first", "last"):
        function = getattr(nanstats, f"group_nan{name}")
        for x in a, modest(rng, a.shape, "u1"):
            check(lambda x, f=function: f(x, labels, 0, min_count=4, fill_value=9), x, rtol=1e-12)


def test_too_few_values(check, rng):
    a = modest(rng, (60, 4), "f8", 0.5)
    a[:, 0], least = nan, np.sort(np.sum(a == a, 0))[2]
    for name in ("median", "nanmedian", "nanmad", "nansum", "nanargmax", "sigma_clipped_stats"):
        for x in a, np.ma.masked_invalid(a):
            check(getattr(nanstats, name), x, axis=0, min_count=least, fill_value=-1, rtol=1e-12)
    check(nanstats.nansum, a, axis=0, min_count=1, rtol=1e-12)


def test_states_merge_without_loss():
    steps = da.from_array(2.0**52 + np.array([0, 1, 0, 1, 1, 2, 1, 2]), 2)
    assert nanstats.nanvar(steps).compute() == 0.5
    assert nanstats.nanvar(da.full(1000, 0.1, chunks=7)).compute() == 0
    stamps = da.from_array(1_700_000_000_000_000_000 + 10 * np.arange(10), 3)
    assert nanstats.nanstd(stamps).compute() == pytest.approx(825**0.5)
    days = da.from_array(np.full(200_000, np.timedelta64(1, "D")).astype("m8[ns]"), 30_000)
    assert nanstats.nanmean(days).compute() == np.timedelta64(1, "D")
    assert nanstats.nanstd(da.from_array(np.array([1, 3]) * 2.0**-600, 1)).compute() == 2.0**-600


@pytest.mark.parametrize("function", [nanstats.nanmax, nanstats.nanmean, nanstats.nanmedian])
def test_a_masked_result_has_the_fill_value_of_the_input(function):
    a = np.ma.array(np.ones((6, 4)), mask=np.eye(6, 4), fill_value=-7)
    for chunks in (6, 4), (2, 2), (1, 4):
        assert function(da.from_array(a, chunks, asarray=False), 0).compute().fill_value == -7


def test_weights(check, rng):
    a, options = modest(rng, (5, 4, 30), "f8"), {"q": 0.4, "method": "inverted_cdf"}
    check(nanstats.nanquantile, a, axis=(1, 0), weights=rng.random((4, 5)), **options)
    check(nanstats.nanquantile, a, axis=0, weights=rng.random(a.shape), **options)


def test_what_cannot_be_done_is_refused_at_once():
    x = da.ones((4000, 4000), chunks=500)
    weighted = {"method": "inverted_cdf", "weights": x}
    with dask.config.set({"array.chunk-size": "1MiB"}, scheduler=refuse):
        for call, error, message in [
            (lambda: nanstats.quantile(x, 0.5, **weighted), ValueError, "weights.*whole"),
            (lambda: nanstats.median(x * 1j), ValueError, "complex128.*whole"),
            (lambda: nanstats.quantile(x, np.linspace(0, 1, 9999)), ValueError, "fewer"),
            (lambda: nanstats.sigma_clip(x, maxiters=None), ValueError, "rounds"),
            (lambda: nanstats.nanmad(x.astype("g")), ValueError, "dtype.*whole"),
            (lambda: nanstats.det(x), ValueError, "matrix.*whole"),
            (lambda: nanstats.move_median(x[x > 0], 3), ValueError, "compute_chunk_sizes"),
            (lambda: nanstats.median(x, 2), np.exceptions.AxisError, "out of bounds"),
            (lambda: nanstats.median(x, out=np.empty(())), TypeError, "in place"),
            (lambda: nanstats.index_fill_(x, [0], 0, 1), TypeError, "in place"),
            (lambda: nanstats.index_fill(x, [4000], 0, 1), IndexError, "out of bounds"),
            (lambda: nanstats.quantile(x, x[0, 0]), TypeError, "compute it first"),
        ]:  # fmt: skip
            with pytest.raises(error, match=message):
                call()


def test_an_empty_slice_never_passes_for_an_integer():
    x = da.zeros(10**6, dtype="i4", chunks=10**5)
    with pytest.raises(ValueError, match="pass nodata="):
        nanstats.quantile(x, 0.5, method="lower", where=x > 0).compute()
    with pytest.raises(ValueError, match="All-NaN"):
        nanstats.nanargmax(x, nodata=0).compute()
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        assert np.isnan(nanstats.median(x, nodata=0).compute(scheduler="sync"))


@pytest.mark.parametrize(
    "derive",
    [lambda x: x, lambda x: x[7:], lambda x: x.rechunk(15_000), lambda x: x.reshape(40, -1) + 1],
)
@pytest.mark.parametrize(
    ("function", "passes"),
    [
        (lambda x: nanstats.nanstd(x).round(9), 1),
        (nanstats.nanargmax, 1),
        (nanstats.nanmedian, 2),
        (nanstats.nanmad, 4),
        (lambda x: nanstats.sigma_clip(x, maxiters=1).max(), 6),
    ],
)
def test_each_pass_loads_the_chunks_again_and_holds_few(derive, function, passes):
    loads, alive, most = Counter(), set(), []

    def load(i):
        chunk = np.random.default_rng(i).random(10_000)
        loads[i] += 1
        alive.add(mark := object())
        weakref.finalize(chunk, alive.remove, mark)
        most.append(len(alive))
        return chunk

    parts = [da.from_delayed(dask.delayed(load)(i), (10_000,), float) for i in range(40)]
    x = derive(da.concatenate(parts))
    with dask.config.set({"array.chunk-size": "200kB"}, scheduler="sync"):
        ours = function(x).compute()
    assert set(loads.values()) == {passes}
    assert max(most) < 10
    assert ours == function(x.compute())


@pytest.mark.parametrize("order", [np.asarray, np.sort, np.sign], ids=["noise", "sorted", "tied"])
def test_few_values_are_kept(monkeypatch, rng, order):
    a, kept, select = order(rng.standard_normal(10**6)), [], sketch.Brackets.select
    monkeypatch.setattr(
        sketch.Brackets,
        "select",
        lambda self, t, r: kept.append(t.inside.size) or select(self, t, r),
    )
    ours = nanstats.nanquantile(da.from_array(a, 3000), [0.3, 0.99]).compute()
    assert_same(ours, nanstats.nanquantile(a, [0.3, 0.99]))
    assert kept[0] <= a.size / 8


def test_a_graph_keeps_its_own_parameters():
    q = np.array([0.1])
    lazy = nanstats.quantile(da.arange(11.0, chunks=4), q)
    q[0] = 0.9
    assert lazy.compute() == 1


def test_a_long_slice_beside_an_empty_chunk():
    with dask.config.set({"array.chunk-size": "1KiB"}):
        assert nanstats.nanmad(da.ones((1, 300), chunks=((0, 1), 100)), 1).compute() == 0


def test_joined_chunks_stay_within_the_limit():
    with dask.config.set({"array.chunk-size": "1MiB"}):
        x = blocks.joined(da.ones((1000, 300, 300), chunks=(1, 300, 300)), (0,))
    assert x.numblocks[0] == 1
    assert np.prod(x.chunksize) * 8 <= 2**20


def test_tasks_share_the_cores(monkeypatch):
    seen, quick = [], SHORTCUTS["nanmedian"]

    def watched(*arguments):
        seen.append(_cy.threads.max_threads())
        assert threading.current_thread() is not threading.main_thread()
        return quick(*arguments)

    monkeypatch.setitem(SHORTCUTS, "nanmedian", watched)
    nanstats.nanmedian(da.ones((3, 999), chunks=(3, 1)), 0).compute(scheduler="threads")
    assert set(seen) == {1}


def die_in_the_second_pass(chunk, folder, block_id=None):
    if block_id == (9,):
        for name in ("first", "second"):
            if not (folder / name).exists():
                (folder / name).touch()
                return chunk if name == "first" else os._exit(1)
    return chunk


@pytest.mark.large
@pytest.mark.filterwarnings("ignore")
def test_on_a_cluster_that_loses_a_worker(tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setenv("PYTHONPATH", os.path.dirname(__file__), os.pathsep)
    x = da.random.default_rng(0).standard_normal(2 * 10**6, chunks=10**5)
    a, q = x.compute(), [0.01, 0.5, 0.99]
    fatal = x.map_blocks(die_in_the_second_pass, tmp_path, meta=x._meta)
    place = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        mock.patch.dict(os.environ),  # The cluster leaves thread limits there.
        LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster,
        Client(cluster),
        dask.config.set({"array.chunk-size": "8MiB"}),  # So that the chunks are not kept.
    ):
        assert_same(nanstats.nanquantile(fatal, q).compute(), nanstats.nanquantile(a, q))
        assert (tmp_path / "second").exists()
        assert nanstats.nanmedian(x.persist()[5:]).compute() == nanstats.nanmedian(a[5:])
        shuffled = x.reshape(20, -1).rechunk((-1, 25_000), method="p2p")
        assert nanstats.nanmad(shuffled).compute() == nanstats.nanmad(a)
        for function in (nanstats.nanmedian, nanstats.nanargmax, nanstats.nanmad):
            ours = function(x.reshape(20, -1), 0).compute()
            assert_same(ours, function(a.reshape(20, -1), 0))
