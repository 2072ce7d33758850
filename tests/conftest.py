import collections
import gc
import importlib
import os

import bridges
import emulator
import numpy as np
import pytest

from nanstats import _cy, _generic
from nanstats._dispatch.library import NUMPY
from nanstats._dispatch.operation import OPERATIONS, SHORTCUTS, declines
from nanstats.gpu import reductions
from nanstats.gpu.steps import Tuning

# Each sends small arrays down a path that otherwise takes a large or an unlucky one.
LONG = {"short_scale": 0, "longest_medium": 0}
CPU_REGIMES = {
    "default": {},
    "lanes": {"short_scale": 100},
    "introselect": {"short_scale": 0},
    "linear fallback": {"short_scale": 0, "patience": 0},
    "brackets": LONG,
    "missed brackets": {**LONG, "margin": 0},
    "buckets": {**LONG, "most_brackets": 0},
    "missed buckets": {**LONG, "most_brackets": 0, "margin": 0},
    "in place": {**LONG, "margin": 100, "largest_copy": 40},
    "in place, linear fallback": {**LONG, "margin": 100, "largest_copy": 40, "patience": 0},
}
SIEVE = {"longest_in_block": 0, "shortest_part": 1000, "kept_share": 0.5}
GPU_REGIMES = {
    "default": {},
    "merges": {"select_cost": np.inf, "least_team": 64},
    "select in a warp": {"select_cost": 0, "least_team": 4},
    "select in a block": {"select_cost": 0, "least_team": 64},
    "sieve": SIEVE,
    "missed sieve": {**SIEVE, "margin": 0},
    "cramped sieve": {**SIEVE, "kept_share": 0.01, "most_digit_bits": 3, "free_scratch_bytes": 2e4},
}
INSTRUCTION_SETS = _cy.cpu.instruction_sets()
FAMILIES = ("order", "accumulate", "elementwise", "linalg")
CPU_ONLY_MODULES = {
    f"test_{name}"
    for name in (
        "dask_inputs",
        "dispatch",
        "docs",
        "emulator",
        "gpu_build",
        "inputs",
        "real_data",
        "robustness",
        "tables",
        "units",
        "xarray",
        "xarray_series",
    )
}


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the tests that take a CUDA device")
    parser.addoption("--whole", action="store_true", help="run all cases of the thinned tests")


def pytest_configure(config):
    os.environ.setdefault(
        "XLA_PYTHON_CLIENT_PREALLOCATE", "false"
    )  # Three libraries share the GPU.


def pytest_ignore_collect(collection_path, config):
    if config.getoption("gpu") and collection_path.name.startswith("test_"):
        return collection_path.stem in CPU_ONLY_MODULES
    return None


def pytest_collection_modifyitems(config, items):
    """A test that takes a real device has "cuda" in its parameters."""
    wanted = config.getoption("gpu")
    left_out = {item for item in items if takes_a_device(item) != wanted}
    if not (wanted or config.getoption("whole")):
        left_out |= thinned_out(items)
    config.hook.pytest_deselected(items=[item for item in items if item in left_out])
    items[:] = [item for item in items if item not in left_out]


def thinned_out(items):
    """The turn moves on after every third case, so that it does not keep to one parameter."""
    turns, left_out = collections.Counter(), set()
    for item in (one for one in items if one.get_closest_marker("thinned")):
        for slow in (name for name in ("emulated", "generic") if name in item.callspec.id):
            turn = turns[item.originalname, slow]
            turns[item.originalname, slow] += 1
            if (turn + turn // 3) % 3:
                left_out.add(item)
    return left_out


def pytest_collection_finish(session):
    gc.freeze()  # Each collection would otherwise walk through all of PyTorch and JAX.


def takes_a_device(item):
    return hasattr(item, "callspec") and "cuda" in item.callspec.id


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture(scope="session")
def emulated_kernels():
    emulator.build_all()


@pytest.fixture
def use_backend(request, monkeypatch):
    """Send NumPy arrays to the named backend until the test ends. No other one steps in unasked."""

    def use(name, **device_options):
        is_cpu = name in INSTRUCTION_SETS
        for family in FAMILIES if is_cpu else ():
            module = importlib.import_module(f"nanstats._cy.{name}.{family}")
            monkeypatch.setattr(_cy.families, family, module)
        for function, operation in OPERATIONS.items():
            shortcut = operation.make_shortcut(_cy) if is_cpu else declines
            monkeypatch.setitem(SHORTCUTS, function, shortcut)
        if is_cpu:
            backends = _cy, bridges.Fallback(bridges.has_cpu_kernel)
        elif name == "emulated":
            request.getfixturevalue("emulated_kernels")
            backends = bridges.Emulated(emulator.EmulatedDevice(**device_options)), _generic
        else:
            backends = bridges.Cuda() if name == "cuda" else bridges.Strict(), _generic
        monkeypatch.setattr(NUMPY, "backends", lambda: backends)
        return _cy.families.order if is_cpu else backends[0]  # That family can be retuned.

    return use


@pytest.fixture
def tune_gpu(monkeypatch):
    return lambda regime: monkeypatch.setattr(reductions, "tuning", Tuning(**GPU_REGIMES[regime]))


@pytest.fixture(params=INSTRUCTION_SETS)
def kernels(request, use_backend):
    """Run the test once for each instruction set that this machine has."""
    return use_backend(request.param)


@pytest.fixture(params=[*INSTRUCTION_SETS, "emulated", "cuda", "generic"])
def backend(request, use_backend):
    """Run the test once for each backend."""
    use_backend(request.param)


CPU_PATHS = [(name, regime) for name in INSTRUCTION_SETS for regime in CPU_REGIMES]
GPU_PATHS = [(name, regime) for name in ("emulated", "cuda") for regime in GPU_REGIMES]


def take_path(request, use_backend, tune_gpu):
    name, regime = request.param
    chosen = use_backend(name)
    if name in INSTRUCTION_SETS:
        before = chosen.retune(**CPU_REGIMES[regime])
        request.addfinalizer(lambda: chosen.retune(**before))
    else:
        tune_gpu(regime)


@pytest.fixture(params=[*CPU_PATHS, *GPU_PATHS, ("generic", "default")], ids="-".join)
def regime(request, use_backend, tune_gpu):
    """Run the test once for each kernel and fallback of each backend."""
    take_path(request, use_backend, tune_gpu)


@pytest.fixture(params=[*CPU_PATHS, ("generic", "default")], ids="-".join)
def cpu_regime(request, use_backend, tune_gpu):
    take_path(request, use_backend, tune_gpu)


@pytest.fixture
def force_threads():
    yield _cy.threads.force
    _cy.threads.force(0)
