"""The GPU kernels against the CPU's, their plans, and what only a device can show."""

import itertools
from functools import partial

import numpy as np
import pytest
from ml_dtypes import bfloat16
from support import (
    FLOATS,
    INTEGERS,
    METHOD_NAMES,
    allow_empty_slices,
    any_bits,
    assert_same,
    modest,
    quietly,
    random_shape_and_axis,
    rearranged,
)

import nanstats
from nanstats.gpu.layout import Shape, layout_of
from nanstats.gpu.schedule import schedule
from nanstats.gpu.sources import ALL_KERNELS
from nanstats.gpu.steps import Limits, Task, Tuning

pytestmark = allow_empty_slices

on_any_gpu = pytest.mark.parametrize("name", ["emulated", "cuda"])
on_a_device = pytest.mark.parametrize("name", ["cuda"])
DEVICES = [Limits(40, 64 * 1024), Limits(82, 99 * 1024), Limits(132, 227 * 1024)]


@on_any_gpu
@pytest.mark.parametrize(
    "dtype", [*FLOATS, bfloat16, *INTEGERS, "?"], ids=lambda d: np.dtype(d).name
)
def test_the_same_bits_as_the_cpu(name, use_backend, rng, dtype):
    anything = any_bits(rng, (4, 200), dtype)
    tiny = (anything.view(f"u{anything.itemsize}") & 0x7F).view(dtype)
    a = np.concatenate([anything, modest(rng, (4, 200), dtype), tiny], 1)
    qs = [0.3, [0.1, 0.5], *(np.array([0.3, 0.8], one) for one in ("f2", "f4", bfloat16))]

    def results():
        yield quietly(nanstats.nanmedian, a, 0)
        for method, q in itertools.product(METHOD_NAMES, qs):
            yield quietly(nanstats.nanquantile, a, q, 0, method=method)
        for stored in FLOATS:
            yield quietly(nanstats.nanmedian, a, 0, np.empty(a.shape[1], stored))

    expected = list(results())
    use_backend(name)
    for ours, theirs in zip(results(), expected, strict=True):
        quietly(assert_same, ours, theirs)
        assert (np.signbit(ours) == np.signbit(theirs))[ours == 0].all()


@on_any_gpu
@pytest.mark.parametrize("regime", ["default", "select in a block", "sieve", "missed sieve"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u8"])
def test_the_greatest_integer_is_not_taken_for_missing(
    name, use_backend, tune_gpu, rng, regime, dtype
):
    top = np.iinfo(dtype).max
    a = np.where(
        rng.random((9, 900)) < np.linspace(0, 1, 9)[:, None], top, any_bits(rng, 900, dtype)
    )
    where, q = rng.random(a.shape) < 0.5, [0, 0.5, 1]
    expected = nanstats.quantile(a, q, 1, where=where)
    use_backend(name), tune_gpu(regime)
    assert_same(nanstats.quantile(a, q, 1, where=where), expected)


@on_any_gpu
@pytest.mark.parametrize("regime", ["default", "select in a warp", "sieve", "cramped sieve"])
def test_random_calls_agree_with_the_cpu(name, use_backend, tune_gpu, rng, regime):
    calls = []
    for dtype in [*FLOATS, *INTEGERS, "?"] * 5:
        shape, axis = random_shape_and_axis(rng, 1000)
        a = rearranged(rng, any_bits(rng, shape, dtype))
        options = {"axis": axis, "where": rng.random(shape) < rng.choice([0.01, 0.7, 1])}
        options["nodata"] = rng.choice(a.ravel())
        function = rng.choice(["median", "nanmedian", "quantile", "nanquantile"])
        if "quantile" in function:
            options |= {"q": rng.random(3), "method": str(rng.choice(METHOD_NAMES))}
        calls.append(partial(quietly, getattr(nanstats, function), a, **options))
    expected = [call() for call in calls]
    use_backend(name), tune_gpu(regime)
    for call, theirs in zip(calls, expected, strict=True):
        quietly(assert_same, call(), theirs)


@on_any_gpu
@pytest.mark.parametrize("length", [7, 3000, 70_000])
def test_more_quantiles_than_one_launch_takes(name, use_backend, rng, length):
    a, q = modest(rng, (length, 2), "f8"), rng.random((3, 100))
    expected = nanstats.nanquantile(a, q, 0)
    use_backend(name)
    assert_same(nanstats.nanquantile(a, q, 0), expected)


@on_any_gpu
@pytest.mark.parametrize("ndim", [16, 18])
def test_axes_that_cannot_be_merged(name, use_backend, rng, ndim):
    a, axes = modest(rng, (2,) * ndim, "f4"), tuple(range(0, ndim, 2))
    expected = nanstats.nanmedian(a, axes)
    use_backend(name)
    assert_same(nanstats.nanmedian(a, axes), expected)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
def test_every_kernel_runs_within_little_shared_memory(use_backend, rng, dtype):
    cases = [
        (n, q) for n in [*range(1, 33), *range(520, 1025, 100), 9000, 600_000] for q in (1, 99)
    ]
    arrays = [modest(rng, (3, n), dtype) for n, _ in cases]

    def results():
        for a, (_, quantiles) in zip(arrays, cases, strict=True):
            yield nanstats.nanquantile(a, np.linspace(0.1, 0.9, quantiles), 1)

    expected = list(results())
    device = use_backend("emulated", shared_bytes=64 * 1024).device
    for ours, theirs in zip(results(), expected, strict=True):
        assert_same(ours, theirs)
    for a in arrays[0], arrays[-1]:
        assert_same(nanstats.nancount(a, 1), np.sum(a == a, 1))
    built = {k for k in ALL_KERNELS if k.item_bytes == np.dtype(dtype).itemsize and k.keys}
    assert set(device.launched) == built


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("data", ["noise", "sorted", "rain"])
def test_the_median_of_a_long_slice_reads_it_once(use_backend, rng, dtype, data):
    a = rng.standard_normal(3_000_000)
    a = {"noise": a, "sorted": np.sort(a), "rain": np.maximum(a, 0)}[data].astype(dtype)
    if dtype == "f2":  # Narrow keys are not kept, so their first interval must be narrow.
        a += 8
    expected = nanstats.nanmedian(a)
    device = use_backend("emulated").device
    launch = device.launch

    def erase_after_the_first_round(kernel, *rest):
        launch(kernel, *rest)
        if kernel.name == "count_intervals":
            a[:] = np.nan

    device.launch = erase_after_the_first_round
    assert_same(nanstats.nanmedian(a), expected)


@pytest.mark.parametrize("limits", DEVICES)
def test_plans_fit_the_device_and_take_little_scratch(limits):
    lengths = np.geomspace(1, 2**36, 60).astype(int).tolist()
    for length, item_bytes, quantiles, is_across in itertools.product(
        lengths, (1, 2, 4, 8), (1, 3, 19, 128), (False, True)
    ):
        shape = Shape(max(1, 10**8 // length), length, is_across, True)
        steps, scratch_bytes = schedule(Task(shape, item_bytes, quantiles, limits, Tuning()))
        assert scratch_bytes < 0.1 * shape.slices * length * item_bytes
        assert len(steps) < 600
        for step in steps:
            assert step.kernel in ALL_KERNELS
            assert 0 < step.blocks < 2**31
            assert step.shared_bytes <= limits.shared_bytes


def test_offsets_are_exact_beyond_32_bits(rng):
    for _ in range(200):
        shape = tuple(int(2 ** rng.uniform(1, 20)) for _ in range(3))
        strides = (2**50 + 8, -(2**30), 24)
        walk = layout_of(shape, (strides,), (0, 1, 2), False).positions
        for index in (walk.size - 1, int(rng.integers(walk.size)), shape[2], shape[2] - 1):
            expected = sum(
                int(i) * s for i, s in zip(np.unravel_index(index, shape), strides, strict=True)
            )
            offset = index * walk.steps[0][0]
            for axis in range(1, walk.ndim):
                index = 2 * index * walk.magic[axis] >> 64 >> walk.shift[axis]
                offset += index * walk.steps[0][axis]
            assert (offset - expected) % 2**64 == 0


@on_a_device
def test_more_than_four_billion_elements(name):
    import cupy

    a = cupy.zeros(2**32 + 1001, "u1")
    a[-1], a[-2] = 9, 7
    assert nanstats.quantile(a, [0.5, 1], method="higher").tolist() == [0, 9]
    assert nanstats.median(a, nodata=0) == 8
    assert nanstats.quantile(a[1:].reshape(-1, 8), 1, 1)[-2:].tolist() == [0, 9]


@on_a_device
@pytest.mark.parametrize("shape", [(9, 1000), (1000, 90), (500_000, 2)])
def test_a_call_stays_on_the_current_stream_and_never_waits(name, rng, shape):
    """Capturing a graph fails on either fault."""
    import cupy

    a = modest(rng, shape, "f4")
    x, out = cupy.zeros(shape, "f4"), cupy.zeros((2, shape[1]))
    with cupy.cuda.Stream(non_blocking=True) as stream:
        nanstats.nanquantile(x, [0.2, 0.5], 0, out)
        stream.synchronize()
        stream.begin_capture()
        nanstats.nanquantile(x, [0.2, 0.5], 0, out)
        graph = stream.end_capture()
        x.set(a)
        graph.launch(stream)
        assert_same(out.get(), nanstats.nanquantile(a, [0.2, 0.5], 0))


@on_a_device
def test_tensors_are_read_on_pytorchs_stream(name):
    import torch

    x = torch.zeros(2_000_000, device="cuda")
    nanstats.nanmedian(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        x += 5
        assert nanstats.nanmedian(x).item() == 5


@on_a_device
def test_scratch_comes_from_cupys_pool(name):
    import cupy

    a, pool = cupy.arange(10**8, dtype="f4"), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        nanstats.nanmedian(a)
    assert 0.01 * a.nbytes < pool.total_bytes() < 0.1 * a.nbytes


@on_a_device
def test_the_arrays_own_device(name):
    import cupy

    with pytest.raises(ValueError, match=r"cuda:0.*cpu"):
        nanstats.median(cupy.ones(3), where=np.ones(3, bool))
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two devices")
    with cupy.cuda.Device(1):
        a = cupy.arange(5.0)
    result = nanstats.median(a)
    assert (result.device.id, result.get()) == (1, 2)
    with pytest.raises(ValueError, match=r"cuda:1.*cuda:0"):
        nanstats.median(a, where=cupy.ones(5, bool))
