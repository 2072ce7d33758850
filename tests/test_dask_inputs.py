"""dask arrays that change, declare another dtype, or do not know their sizes."""

import itertools

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from support import SUMMARIES, assert_same, modest

import nanstats

IN_PASSES = {
    "nanmedian": nanstats.nanmedian,
    "nanmad": nanstats.nanmad,
    "sigma_clip": lambda x: nanstats.sigma_clip(x, maxiters=1),
}


@pytest.fixture
def small_chunks():
    with dask.config.set({"array.chunk-size": "50kB"}, scheduler="sync"):
        yield


def changing(a, change):
    """Each load of a chunk but the first gives `change` of it."""
    loads = itertools.count()

    def load(chunk):
        return change(chunk.copy()) if next(loads) >= 4 else chunk

    return da.from_array(a, len(a) // 4).map_blocks(load, meta=a[:0], name=f"load-{id(loads)}")


def test_a_small_array_is_read_once():
    x = da.random.default_rng(0).choice(10**6, 400_000, chunks=100_000)
    values, median = dask.compute(x, nanstats.nanmedian(x))
    assert median == np.median(values)


@pytest.mark.parametrize("name", IN_PASSES)
@pytest.mark.parametrize(
    "change",
    [np.negative, np.flip, lambda x: np.r_[x[:9], np.nextafter(x[9], 9), x[10:]]],
    ids=["signs", "order", "last bit"],
)
def test_a_large_array_that_changes_is_noticed(small_chunks, rng, name, change):
    with pytest.raises(RuntimeError, match=r"changed between two passes.*persist"):
        IN_PASSES[name](changing(rng.standard_normal(40_000), change)).compute()


def test_a_mask_that_changes_is_noticed(small_chunks, rng):
    a = rng.random(400_000)
    with pytest.raises(RuntimeError, match="persist"):
        nanstats.nanmedian(da.from_array(a, 100_000), where=changing(a > 0.5, np.flip)).compute()


def test_what_lies_under_a_mask_may_change(small_chunks, rng):
    a = np.ma.masked_less(rng.random(40_000), 0.2)
    x = changing(a, lambda chunk: np.ma.array(chunk.filled(7), mask=chunk.mask))
    assert nanstats.nanmedian(x).compute() == np.ma.median(a)


@pytest.mark.parametrize("chunks", [1, 2])
@pytest.mark.parametrize(
    "function",
    [
        *(getattr(nanstats, name) for name in [*SUMMARIES, "nanmedian", "sigma_clip"]),
        lambda x: nanstats.fmax(x, 0),
        lambda x: nanstats.move_median(x, 2),
        lambda x: nanstats.index_fill(x, [0], 0, 0),
    ],
)
def test_chunks_of_another_dtype_than_declared_are_refused(function, chunks):
    x = da.from_array(np.int16([25, 95]), chunks).map_blocks(lambda x: x / 100, dtype="i2")
    with pytest.raises(TypeError, match="float64, but its dask array declares int16"):
        function(x).compute()
    declared = x.map_blocks(np.asanyarray, meta=np.empty(0, "float64"))
    np.testing.assert_allclose(function(declared).compute(), function(np.array([0.25, 0.95])))


@pytest.mark.parametrize(
    ("held", "declared"), [("f4", "f8"), ("f8", "f4"), ("i8", "i2"), ("i2", "f8"), ("f8", "i4")]
)
def test_chunks_whose_values_fit_the_declared_dtype(small_chunks, rng, held, declared):
    a = rng.integers(99, size=40_000).astype(held)
    a[::3] = nodata = 1e20 if held[0] == declared[0] == "f" else -9
    for chunks in (10_000, -1):
        x = da.from_array(a, chunks).map_blocks(np.asarray, dtype=declared)
        for name in ("nanmedian", "nanmax", "nanstd", "nanargmax", "nanmad"):
            function = getattr(nanstats, name)
            ours = function(x, nodata=nodata).compute()
            np.testing.assert_allclose(ours, function(a, nodata=nodata), 1e-6)


def test_integers_that_do_not_fit_the_declared_dtype():
    x = da.from_array(np.array([1, 2**20]), 1).map_blocks(np.asarray, dtype="i2")
    with pytest.raises(TypeError, match="int64, but its dask array declares int16"):
        nanstats.nanmax(x).compute()


def test_a_square_argument_and_its_transpose_are_told_apart(rng):
    a, q = rng.random((3, 3)), np.array([[0.1, 0.2], [0.7, 0.9]])
    x, weighted = da.from_array(a, 2), {"q": 0.5, "method": "inverted_cdf", "axis": 0}
    for call, given in [
        (lambda x, y: nanstats.nanquantile(x, y), q),
        (lambda x, y: nanstats.move_quantile(x, y, 2), q),
        (lambda x, y: nanstats.nanquantile(x, y), xr.DataArray(q)),
        (lambda x, y: nanstats.nansum(x, 0, where=y), np.tri(3, dtype=bool)),
        (lambda x, y: nanstats.nanvar(x, 0, mean=y), a),
        (lambda x, y: nanstats.nanquantile(x, weights=y, **weighted), np.tri(3) + 0.01),
        (nanstats.fmax, np.ma.array(np.ones((3, 3)), mask=np.tri(3))),
    ]:
        found = dask.compute(call(x, given), call(x, given.T))
        np.testing.assert_allclose(found, [call(a, given), call(a, given.T)], 1e-12)


@pytest.mark.parametrize("limit", ["1kB", "128MiB"])
@pytest.mark.parametrize(
    ("shape", "chunks", "axis"),
    [((3000,), 130, None), ((400, 2), (50, 1), 0), ((90, 30), (20, 12), 0), ((90, 8), (20, 3), 1)],
)
def test_unknown_chunk_sizes(rng, shape, chunks, axis, limit):
    a, is_kept = modest(rng, shape, "f8", 0.05), rng.random(shape[0]) < 0.6
    is_kept[20:260:1] &= shape[0] < 100  # Some chunks are empty.
    x = da.from_array(a, chunks)
    x, a = x[da.from_array(is_kept, x.chunks[:1])], a[is_kept]
    calls = [
        *(getattr(nanstats, name) for name in [*SUMMARIES, "nancount", "nanmedian", "nanmad"]),
        lambda x, axis: nanstats.nanquantile(x, [0.1, 0.75], axis, keepdims=True),
        lambda x, axis: nanstats.nanmedian(x, axis, where=x != a.flat[0]),
        lambda x, axis: nanstats.sigma_clipped_stats(x, axis=axis, maxiters=1).std,
        lambda x, axis: nanstats.fmax(x, -x),
    ]
    with dask.config.set({"array.chunk-size": limit}, scheduler="sync"):
        for call in calls:
            np.testing.assert_allclose(call(x, axis).compute(), call(a, axis), 1e-12)


def test_what_unknown_chunk_sizes_rule_out():
    x = da.arange(9.0, chunks=4)
    some, none = x[x > 0], x[x < 0]
    for call in (
        lambda: nanstats.nanmedian(some, where=[True, False]),
        lambda: nanstats.fmax(some, [[1], [2]]),
        lambda: nanstats.index_fill(some, [0], 0, 1),
        lambda: nanstats.quantile(some, 0.5, method="inverted_cdf", weights=some),
    ):
        with pytest.raises(ValueError, match="compute_chunk_sizes"):
            call()
    assert nanstats.nansum(none).compute() == 0
    with pytest.raises(ValueError, match="zero-size"):
        nanstats.nanmax(none).compute()


@pytest.mark.parametrize("dtype", ["M8[ns]", "m8[ns]"])
def test_means_of_times(rng, dtype):
    a = rng.integers(2**62, 2**63 - 1, (50, 3)).view(dtype)
    a[::7] = "NaT"
    assert_same(nanstats.nanmean(da.from_array(a, 4), 0).compute(), nanstats.nanmean(a, 0))
