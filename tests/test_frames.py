"""A list of arrays gives what their stack gives, and is not copied."""

import tracemalloc

import numpy as np
import pytest
from support import NAMES, SUMMARIES, assert_same, modest, quietly, rearranged

import nanstats

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MIXTURES = [["f4"], [">i2"], ["m8[s]"], ["f4", ">f4", "u2", "f2"], ["f8", "f4", "i8"]]
MIXTURES += [["u1", "i1", "?"], ["u4", ">i2"], ["u8", "u1"], ["f2", "i1"], ["c8", "f8"]]


def alike(ours, expected):
    assert type(ours) is type(expected)
    assert np.array_equal(np.ma.getmaskarray(ours), np.ma.getmaskarray(expected))
    ours, expected = (
        np.ma.filled(np.asanyarray(x), np.zeros((), x.dtype)) for x in (ours, expected)
    )
    if ours.dtype.kind in "fc":
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(ours, expected, max(1e-9, 2 * float(np.finfo(ours.dtype).eps)))
    else:
        assert_same(ours, expected)


def draw_frames(rng, dtypes, shape, count):
    """And their stack."""
    frames = [modest(rng, shape, dtypes[i % len(dtypes)]) for i in range(count)]
    whole, frames = np.stack(frames), [rearranged(rng, x) if len(dtypes) > 1 else x for x in frames]
    if rng.random() < 0.5:
        return frames, whole
    mask = rng.random(whole.shape) < 0.2
    mask[1] = False
    frames = [
        np.ma.array(x, mask=own) if own.any() else x for x, own in zip(frames, mask, strict=True)
    ]
    return frames, np.ma.array(whole, mask=mask)


def call_for(rng, name, shape):
    axis = int(rng.integers(len(shape)))
    options = {"axis": axis, "where": True if rng.random() < 0.6 else rng.random(shape[1:]) < 0.9}
    if "quantile" in name or "percentile" in name:
        options["q"] = [0.1, 0.8]
    if name.startswith("move"):
        options |= {"window": int(rng.integers(1, 9)), "min_count": 1}
    elif name.startswith("group"):
        options["labels"] = rng.integers(3, size=shape[axis])
    elif rng.random() < 0.4:
        options["axis"] = [None, (0, 2), (1, 2)][axis]
    return options


@pytest.mark.parametrize("dtypes", MIXTURES, ids=" ".join)
def test_every_function_along_every_axis(kernels, force_threads, rng, dtypes):
    force_threads(2)
    names = [*NAMES[:4], *SUMMARIES[:6], "nancount", "nanmad", "sigma_clip", "move_median"]
    for name in [*names, "move_mean", "group_nanmedian", "group_nansum"] * 2:
        frames, whole = draw_frames(rng, dtypes, (37, 29), int(rng.integers(4, 9)))
        function, options = getattr(nanstats, name), call_for(rng, name, whole.shape)
        try:
            expected = function(whole, **options)
        except (TypeError, ValueError) as error:
            with pytest.raises(type(error)):
                function(frames, **options)
        else:
            alike(function(frames, **options), expected)


def test_every_way_of_selecting(cpu_regime, rng):
    frames, whole = draw_frames(rng, ["f4", ">f8", "i2"], (3, 500), 5)
    for axis in None, 0, (0, 2), (1, 2):
        alike(
            nanstats.nanquantile(frames, [0.2, 0.5], axis),
            nanstats.nanquantile(whole, [0.2, 0.5], axis),
        )
    options = {"q": 0.4, "method": "inverted_cdf", "weights": rng.random(whole.shape)}
    assert nanstats.nanquantile(frames, **options) == nanstats.nanquantile(whole, **options)
    assert nanstats.nanargmax(frames) == nanstats.nanargmax(whole)


@pytest.mark.parametrize("size", [2, 2000])
def test_nodata_is_found_in_each_frames_own_dtype(backend, size):
    frames = [np.resize(np.array([1e20, 4], dtype), size) for dtype in ("f4", ">f4", "f8")]
    frames.append(np.full(size, 7, "i2"))
    assert nanstats.nancount(frames, 0, nodata=1e20)[:2].tolist() == [1, 4]
    assert nanstats.nanmedian(frames, 0, nodata=1e20)[:2].tolist() == [7, 4]
    assert np.isnan(nanstats.sigma_clip(frames, axis=0, nodata=1e20)[:3, 0]).all()
    assert np.nanmax(nanstats.nanmedian_filter(frames, 1, nodata=1e20)) == 7


def test_frames_must_have_one_shape():
    with pytest.raises(ValueError, match="same shape"):
        nanstats.nanmedian([np.ones(2000), np.ones(2001)])


def test_a_gradient_of_frames(rng):
    frames = list(rng.random((3, 2000)))
    (ours, _), (expected, _) = (
        nanstats.vjp(nanstats.nanmedian, x, 0)[1](np.ones(2000)) for x in (frames, np.stack(frames))
    )
    assert_same(ours, expected)


@pytest.mark.large
def test_mapped_frames_are_not_copied(tmp_path, rng, force_threads):
    force_threads(2)
    frames = []
    for i in range(32):
        np.save(
            tmp_path / f"{i}.npy",
            np.resize(rng.random(999), (600, 600)).astype([">f4", "f8"][i % 2]),
        )
        frames.append(np.load(tmp_path / f"{i}.npy", mmap_mode="r"))
    frames[3] = np.ma.masked_less(frames[3], 0.1, copy=False)
    for function in nanstats.nanmedian, nanstats.nanstd, nanstats.nanmax, nanstats.nanmad:
        for axis in 0, None:
            tracemalloc.start()
            result = quietly(function, frames, axis)
            peak = tracemalloc.get_traced_memory()[1] - result.nbytes
            tracemalloc.stop()
            assert peak < 0.1 * sum(frame.nbytes for frame in frames)
