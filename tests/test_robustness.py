"""Threads, forks, signals, memory and sizes."""

import contextlib
import functools
import gc
import itertools
import mmap
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import differential
import numpy as np
import pytest
import threadpoolctl
from support import DTYPES, allow_empty_slices, assert_same, modest, quietly, run_python

import nanstats
from nanstats import _cy
from nanstats._cy import host

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
needs_threads = pytest.mark.skipif(_cy.threads.max_threads() < 2, reason="needs OpenMP and cores")


def test_calls_from_several_threads_at_once(rng):
    arrays = [rng.random(shape) for shape in [(9, 40_000), (3000, 100), (400_000, 1), (30, 2)]]
    expected = [np.median(a, axis=0) for a in arrays]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda a: nanstats.nanmedian(a, axis=0), arrays * 20)
        for ours, theirs in zip(results, expected * 20, strict=True):
            assert_same(ours, theirs)


FORK = """
    import os, signal

    def in_child(job):
        if (child := os.fork()) == 0:
            signal.alarm(30)
            os._exit(0 if job() else 1)
        return os.waitpid(child, 0)[1] == 0

    def median_is_right():
        import nanstats
        return nanstats.median(np.arange(2_000_001.0)) == 1_000_000
"""


def test_forked_child_after_the_parent_used_threads():
    code = """
    from nanstats._cy import threads
    threads.force(3)
    print(median_is_right(), in_child(lambda: median_is_right() and in_child(median_is_right)))
    print(median_is_right())
    """
    assert run_python(FORK + code).split() == ["True"] * 3


@on_linux
@needs_threads
def test_first_import_in_a_child_whose_parent_used_libgomp():
    code = """
    import ctypes
    body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda data: None)
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(body, None, 2, 0)
    print(in_child(lambda: median_is_right() and in_child(median_is_right)))
    """
    assert run_python(FORK + code) == "True"


@pytest.mark.large
@pytest.mark.parametrize(
    "call",
    [
        "nanstats.nanmedian(np.broadcast_to(row, (10**9, 1000)))",
        "nanstats.nanquantile(np.broadcast_to(row, (10**9, 1000)), np.linspace(0, 1, 50))",
        "nanstats.nanmedian(np.broadcast_to(row, (10**5, 30, 1000)).T, axis=(1, 2))",
        "nanstats.nanmedian(np.broadcast_to(row, (10**7, 20, 1000)), axis=(1, 2))",
        "nanstats.quantile(a := np.broadcast_to(row, (10**7, 1000)), 0.5, 1, **weighted(a))",
    ],
)
def test_a_signal_stops_a_call_that_would_take_minutes(call):
    code = f"""
    import signal, nanstats
    row = np.arange(1000, dtype="u2") % 7
    weighted = lambda a: dict(method="inverted_cdf", weights=row + 1)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        {call}
    except KeyboardInterrupt:
        print("stopped", nanstats.median(row))
    """
    assert run_python(code) == "stopped 3.0"


@pytest.mark.large
@pytest.mark.parametrize(
    "call",
    [
        "nanstats.index_fill_(x, np.arange(len(x)), 0, 1)",
        "nanstats.index_fill_(masked, np.arange(len(x)), 0, 1)",
        "nanstats.fmax(x, 1, out=x)",
    ],
)
def test_a_signal_leaves_no_array_half_written(call):
    code = f"""
    import mmap, signal, nanstats
    x = np.frombuffer(mmap.mmap(-1, 2**28), "i8").reshape(2**10, -1)  # Slow to touch.
    masked = np.ma.array(x, mask=True)

    def once_begun(*_):
        if x[0, 0]:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, once_begun)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    try:
        {call}
        signal.pause()
    except KeyboardInterrupt:
        print(x.all(), masked.mask.any() != {"masked" in call})
    """
    assert run_python(code) == "True True"


@pytest.mark.large
def test_a_thread_with_a_small_stack():
    code = f"""
    import sys, threading, warnings
    sys.path.append({os.path.dirname(__file__)!r})
    import differential, nanstats
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)

    def work():
        for seed in range(300):
            differential.check(seed)
        for shape in [(25, 5000), (700, 300), (5000, 40), (200_000, 3), (2_000_000, 1)]:
            a = rng.random(shape)
            for x in a, a.T.copy().T, np.ma.masked_less(a.astype("f4"), 0.1):
                nanstats.nanmedian(x, 0), nanstats.nanquantile(x, np.linspace(0, 1, 30), 0)
                nanstats.nanmad(x, 0), nanstats.sigma_clip(x, axis=0), nanstats.nanstd(x, 0)
                nanstats.move_median(x, 5, 1, 0), nanstats.move_median(x, 300, 1, 0)
                nanstats.group_nanmedian(x, np.arange(len(a)) % 3, 0)
                nanstats.nanvar(x, 0, mean=0.5), nanstats.nanmedian([x, x.astype("f2")])
            nanstats.quantile(a, 0.5, 0, method="inverted_cdf", weights=a)
        print(*(round(nanstats.det(2 * np.eye(n, dtype=kind)).real / 2.0**n) for n, kind in LARGE))

    LARGE = [(50, "f8"), (300, "f8"), (90, "c16"), (300, "c16")]
    work()  # From 3.14 on, Python itself needs more of a stack for what a first call imports.
    threading.stack_size(64 * 1024)
    threading.Thread(target=work).start()
    """
    assert run_python(code, env={**os.environ, "OMP_STACKSIZE": "64K"}).split() == ["1"] * 8


def test_arrays_that_change_during_a_call_cause_no_crash(rng, force_threads):
    force_threads(2)
    n = 300_000
    a, weights, shown = rng.random(n), rng.random(n), np.ones(n, bool)
    labels, index = np.zeros(n, np.int64), np.zeros(n, np.int64)
    versions = [
        (a, [rng.random(n), np.full(n, np.nan), np.arange(n) % 3.0, np.arange(n) * 1e9]),
        (weights, [rng.random(n), np.zeros(n), -np.ones(n), rng.random(n)]),
        (shown, [np.ones(n, bool), rng.random(n) < 0.01]),
        (labels, [np.zeros(n, int), np.full(n, 9), np.arange(n) % 10, np.full(n, 2**40)]),
        (index, [np.zeros(n, int), np.full(n, 2**40)]),
    ]
    is_done, answered = threading.Event(), set()

    def change():
        for turn in itertools.count():
            for x, each in versions:
                x[...] = each[turn % len(each)]
            if is_done.is_set():
                return

    calls = [
        lambda: nanstats.group_nanmedian(a, labels, num_labels=10),
        lambda: nanstats.group_nanmedian(a.reshape(-1, 50), labels[: n // 50], 0, num_labels=10),
        lambda: nanstats.group_nansum(a, labels, num_labels=10),
        lambda: nanstats.group_nansum(a.reshape(-1, 50), labels[: n // 50], 0, num_labels=10),
        lambda: nanstats.index_fill(a, index, 0, 1),
        lambda: nanstats.nanquantile(a, 0.5, method="inverted_cdf", weights=weights),
        lambda: nanstats.nanmedian(a, where=shown),
        lambda: nanstats.nanquantile(a, np.linspace(0, 1, 30)),
        lambda: nanstats.nanquantile(a.reshape(-1, 1000), [0.1, 0.9], 1),
        lambda: nanstats.sigma_clip(a.reshape(30, -1), axis=0),
        lambda: nanstats.nanmad(a),
        lambda: nanstats.nanargmax(a),
        lambda: nanstats.move_median(a, 200, 1),
        lambda: nanstats.vjp(nanstats.nanmedian, a)[1](1.0),
    ]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(change)
        try:
            for call in calls * 8:
                with contextlib.suppress(IndexError, ValueError):
                    quietly(call)
                    answered.add(call)
        finally:
            is_done.set()
    assert len(answered) > len(calls) // 2


OLD_LIBGOMP = """
#include <pthread.h>
#include <unistd.h>
static pid_t owner;
static __thread int number;
static void (*body)(void*);
static void* second(void* data) { number = 1; body(data); return 0; }
extern "C" {
int omp_get_max_threads() { return 2; }
int omp_get_num_procs() { return 2; }
int omp_get_thread_num() { return number; }
void GOMP_parallel(void (*given)(void*), void* data, unsigned, unsigned) {
    if (owner && owner != getpid()) _exit(1);  // The real one would hang.
    pthread_t thread;
    owner = getpid(), body = given;
    pthread_create(&thread, 0, second, data);
    body(data);
    pthread_join(thread, 0);
}
}
"""


@on_linux
@needs_threads
@pytest.mark.large
def test_a_libgomp_from_before_openmp_5(tmp_path):
    (tmp_path / "old.cpp").write_text(OLD_LIBGOMP)
    (tmp_path / "versions").write_text("OMP_1.0 { omp_*; }; GOMP_4.0 { GOMP_*; };")
    linking = "-Wl,-soname,libgomp.so.1,--version-script,versions"
    command = ["c++", "-shared", "-fPIC", linking, "old.cpp", "-o", "old.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    code = f"""
    import ctypes
    ctypes.CDLL({str(tmp_path / "old.so")!r})
    import nanstats
    def long_call():
        return nanstats.median(np.broadcast_to(np.arange(1001.0), (10**5, 1001))) == 500
    print(long_call(), in_child(long_call))
    """
    assert run_python(FORK + code) == "True True"


@on_linux
@pytest.mark.large
def test_a_failed_allocation_is_a_memory_error():
    code = """
    import resource, nanstats
    a = np.broadcast_to(np.arange(1000.0), (10**7, 1000))
    resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
    try:
        nanstats.quantile(a, 0.5, method="inverted_cdf", weights=np.broadcast_to(1, a.shape))
    except MemoryError as error:
        print(error, nanstats.median(a[0]))
    """
    assert run_python(code).endswith("scratch memory 499.5")


@pytest.mark.large
def test_counts_beyond_32_bits():
    # The top quarter of 2**32 + 2**20 values is 3.
    a = np.broadcast_to(np.arange(2**20, dtype="u1") % 4, (2**12 + 1, 2**20))
    assert nanstats.quantile(a, [0.7499999999, 0.7500000001], method="nearest").tolist() == [2, 3]
    assert nanstats.median(a) == 1.5


def test_strides_beyond_32_bits(regime):
    stride = 2**32 + 64
    untouched = mmap.mmap(-1, 2 * stride + 4096, mmap.MAP_PRIVATE)
    a = np.ndarray((3, 100), "f4", untouched, strides=(stride, 4))
    a[...] = np.arange(300).reshape(3, 100)
    for axis in (0, 1, None):
        assert_same(nanstats.median(a[::-1], axis), np.median(a[::-1].copy(), axis))


@functools.cache
def median_by_numpy(data, dtype, shape, axis):
    return np.median(np.frombuffer(data, dtype).reshape(shape), axis)


@pytest.fixture
def guarded_page():
    """Bytes between two pages that cannot be read."""
    import ctypes

    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 3 * page), "u1")
    for guard in (0, 2 * page):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + guard), page, 0) == 0
    return memory[page : 2 * page]


@on_linux
@pytest.mark.thinned
def test_nothing_outside_the_array_is_read(regime, rng, guarded_page):
    for dtype in DTYPES[:7]:
        items = guarded_page.view(dtype)
        items[:] = modest(rng, items.shape, dtype, missing=0)
        for rows, columns in [(1, 1), (3, 5), (37, 3), (2, 37), (19, 21)]:
            for a in (items[: rows * columns], items[-rows * columns :]):
                a = a.reshape(rows, columns)
                for view in (a, a[::-1], a[:, ::-1]):
                    for axis in (0, 1, None):
                        expected = median_by_numpy(view.tobytes(), dtype, view.shape, axis)
                        assert_same(nanstats.median(view, axis), expected)


@on_linux
def test_nothing_outside_the_array_is_accumulated(kernels, guarded_page):
    for dtype in "u1", "f4", "f8", "i8", "c8", "c16":
        items = guarded_page.view(dtype)
        items[:] = 1
        for rows, columns in [(1, 1), (3, 5), (37, 3), (2, 37), (9, 21)]:
            for a in (items[: rows * columns], items[-rows * columns :]):
                a = a.reshape(rows, columns)
                for view, axis in itertools.product((a, a[::-1], a[:, ::-1], a[:, ::2]), (0, 1)):
                    labels, length = np.zeros(view.shape[axis], int), view.shape[axis]
                    assert (nanstats.nansum(view, axis) == length).all()
                    assert (nanstats.nanmax(view, axis) == 1).all()
                    assert (nanstats.nanvar(view, axis, mean=view) == 0).all()
                    assert (nanstats.move_mean(view, 2, 1, axis) == 1).all()
                    assert (nanstats.group_nansum(view, labels, axis) == length).all()


@on_linux
def test_nothing_outside_the_array_is_scanned_or_ranked(kernels, guarded_page):
    for dtype in "u1", "f4", "f8", "i8":
        items = guarded_page.view(dtype)
        items[:] = 1
        for rows, columns in [(2, 2), (3, 5), (37, 3), (2, 37), (9, 21)]:
            for a in (items[: rows * columns], items[-rows * columns :]):
                a = a.reshape(rows, columns)
                for view, axis in itertools.product((a, a[::-1], a[:, ::-1]), (0, 1)):
                    times = np.arange(view.shape[axis])
                    assert not nanstats.anynan(view, axis).any()
                    assert (nanstats.nancumprod(view, axis) == 1).all()
                    assert (nanstats.bfill(view, axis=axis) == 1).all()
                    assert (nanstats.nanmode(view, axis) == 1).all()
                    assert (nanstats.nanrankdata(view, axis, method="min") == 1).all()
                    assert (nanstats.move_exp_nanmean(view, alpha=0.5, axis=axis) == 1).all()
                    assert (nanstats.move_cov(view, view, 2, 1, axis) == 0).all()
                    assert (nanstats.move_rank(view, 2, 1, axis) == 0).all()
                    assert (nanstats.move_max(view, 2, 1, axis, times=times) == 1).all()


def traced(call):
    """The peak of extra memory and what is left of it, beyond the result."""
    tracemalloc.start()
    try:
        result = call()
        return [size - result.nbytes for size in tracemalloc.get_traced_memory()[::-1]]
    finally:
        tracemalloc.stop()


@allow_empty_slices
@pytest.mark.parametrize("dtype", ["u1", "f2", ">f4", "f8"])
@pytest.mark.large
def test_extra_memory_is_small_and_freed(rng, force_threads, dtype):
    force_threads(2)
    size = 96_000_000 // np.dtype(dtype).itemsize
    flat = np.resize((rng.random(1_000_003) * 250).astype(dtype), size)
    where = np.resize([True, True, False], size)
    for length in (20, 3000, 12_000, 120_000, size // 4, size):
        for shape, axis in [((length, -1), 0), ((-1, length), 1)]:
            a, shown = flat.reshape(shape), where.reshape(shape)
            for call in (
                lambda a=a, axis=axis: nanstats.nanmedian(a, axis),
                lambda a=a, axis=axis, w=shown: nanstats.nanpercentile(a, [5, 95], axis, where=w),
            ):
                peak, left = traced(call)
                assert peak < 0.1 * a.nbytes, (shape, axis)
                assert left < 20_000


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["f4", "i8", "u8", "m8[s]", "c16"])
def test_no_option_of_a_reduction_copies(force_threads, dtype):
    force_threads(2)
    a = np.resize(np.arange(1, 1000).astype(dtype), (40, 1_000_000 // np.dtype(dtype).itemsize))
    where, kind = np.resize([True, True, False], a.shape), a.dtype.kind
    for axis in 0, 1, None:
        calls = [
            (nanstats.nansum, a, {"initial": a[0, 0]}),
            (nanstats.nanmean, a, {"where": where}),
        ]
        calls += [(nanstats.nanstd, a, {"mean": a[0]})] * (kind != "m")
        calls += [(nanstats.nanmax, a, {"initial": a[0, 0], "nodata": a[0, 0]})] * (kind != "c")
        calls += [(nanstats.nanargmin, np.ma.array(a, mask=~where), {})] * (kind != "c")
        calls += [(nanstats.group_nansum, a, {"labels": np.arange(40) % 3})] * (axis == 0)
        for function, x, options in calls:
            peak, _ = traced(functools.partial(function, x, axis=axis, **options))
            assert peak < 0.1 * a.nbytes, (function.__name__, axis)


def test_weights_and_many_quantiles_take_at_most_one_copy(rng, force_threads):
    force_threads(2)
    a, weights = rng.random((2, 4_000_000))
    for options in ({}, {"method": "inverted_cdf", "weights": weights}):
        peak, _ = traced(lambda o=options: nanstats.nanquantile(a, np.linspace(0, 1, 999), **o))
        assert peak < a.nbytes + 7e6  # The rest does not grow with the input.


THREADS_STARTED = """
    import os, nanstats, threadpoolctl
    a = np.broadcast_to(np.arange(1000.0), (10**6, 1000))
    before = len(os.listdir("/proc/self/task"))
    with threadpoolctl.threadpool_limits({limit}, "openmp"):
        nanstats.median(a)
    print(len(os.listdir("/proc/self/task")) > before)
"""


@on_linux
@needs_threads
@pytest.mark.large
def test_thread_limits_are_obeyed():
    assert run_python(THREADS_STARTED.format(limit=None)) == "True"
    assert run_python(THREADS_STARTED.format(limit=1)) == "False"
    one = {**os.environ, "OMP_NUM_THREADS": "1"}
    assert run_python(THREADS_STARTED.format(limit=None), env=one) == "False"


def test_show_config_reports_the_current_limit(capsys):
    with threadpoolctl.threadpool_limits(1):
        nanstats.show_config()
    assert "threads: 1\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("3:cpu:/x", {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1"}, host.UNLIMITED),
        ("", {}, host.UNLIMITED),
    ],
)
def test_control_group_quotas(tmp_path, groups, files, expected):
    for name, text in {"cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert host.most_threads(tmp_path, tmp_path) == expected


def test_the_instruction_set_can_be_forced():
    code = """
    try:
        import nanstats
        nanstats.show_config()
    except ImportError as error:
        print(error)
    """
    for name, expected in [("baseline", "instruction set: baseline"), ("mmx", "runs only")]:
        assert expected in run_python(code, env={**os.environ, "NANSTATS_SIMD": name})


def test_import_loads_only_numpy():
    code = """
    import sys
    before = set(sys.modules)
    import nanstats
    new = {name.partition(".")[0] for name in set(sys.modules) - before}
    print(*(name for name in new - sys.stdlib_module_names if "cython" not in name))
    """
    assert set(run_python(code).split()) <= {"nanstats", "numpy"}


@pytest.mark.parametrize("name", sorted(set(differential.FUNCTIONS)))
def test_repeated_calls_leak_nothing(rng, force_threads, name):
    force_threads(2)
    function, a = getattr(nanstats, name), rng.random((60, 70))
    options = {} if name in differential.OTHERS else differential.options_for(rng, name, a, 0)
    more = {"det": (), "index_fill": ([1], 0, 2.0)}.get(name, () if options else (1.0,))
    text = a.astype("U1")  # Slow to trace.

    def calls():
        for x in (a[:, :60], a, a * np.nan, np.ma.array(a), text, a[0, 0]):
            with contextlib.suppress(IndexError, TypeError, ValueError):
                quietly(function, x, *more, **options)

    calls()  # Imports are slow to trace.
    gc.freeze()
    tracemalloc.start()
    used = []
    for _ in range(3):
        for _ in range(20):
            calls()
        # The interpreter's attribute cache keeps thousands of the names that it is asked for.
        (sys._clear_type_cache if sys.version_info < (3, 13) else sys._clear_internal_caches)()
        gc.collect()
        used.append((tracemalloc.get_traced_memory()[0], sys.getrefcount(a)))
    tracemalloc.stop()
    assert used[2][0] - used[1][0] < 300
    assert used[2][1] == used[1][1]


def test_generated_calls_agree_with_the_generic_backend():
    for seed in range(1500):
        quietly(differential.check, seed)
