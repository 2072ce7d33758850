"""A stand-in for a CUDA device: the kernels' own source, compiled for the host and run in fibers.

It checks results and synchronisation. It says nothing about speed.
"""

import ctypes
import hashlib
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np

from nanstats.gpu.sources import ALL_KERNELS
from nanstats.gpu.steps import Limits

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / "build" / "emulator"
FLAGS = ["-std=c++17", "-O1", "-w", "-shared", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing"]
if "libasan" in os.environ.get("LD_PRELOAD", ""):
    # Fibers have stacks that the sanitizer does not know of, so it watches only the heap.
    FLAGS += ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "--param=asan-stack=0"]

ENTRY = 'extern "C" void entry(const void* const* arguments) { call_with(%s, arguments); }'


def _built(code):
    whole = "".join([code, *FLAGS, (HERE / "cuda.hpp").read_text()])
    library = CACHE / f"{hashlib.sha256(whole.encode()).hexdigest()[:20]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        command = ["g++", *FLAGS, f"-I{HERE}", "-xc++", "-", "-o", partial]
        subprocess.run(command, input=code, text=True, check=True, env={"PATH": os.environ["PATH"]})
        partial.rename(library)
    return library


def _host_code(kernel, edit=str):
    return '#include "cuda.hpp"\n' + edit(kernel.code) + ENTRY % kernel.name


@cache
def _run_grid():
    run_grid = ctypes.CDLL(
        _built((HERE / "scheduler.cpp").read_text()), ctypes.RTLD_GLOBAL
    ).run_grid
    run_grid.restype = ctypes.c_char_p
    return run_grid


@cache
def _entry(kernel, edit):
    return ctypes.CDLL(_built(_host_code(kernel, edit))).entry


def build_all():
    """Each process has its own order, so that those side by side share the work."""
    kernels = random.Random(os.getpid()).sample(list(ALL_KERNELS), len(ALL_KERNELS))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(_built, map(_host_code, kernels)))


class EmulatedDevice:
    """Its memory is the host's. `edit` changes the source, to show that faults are caught."""

    def __init__(self, shared_bytes=227 * 1024, edit=str):
        self.limits = Limits(multiprocessors=2, shared_bytes=shared_bytes)
        self.edit, self.dice, self.launched = edit, random.Random(0), []

    def entered(self, stream):
        return nullcontext()

    def scratch(self, size):
        memory = np.full(size, self.dice.randrange(256), np.uint8)
        return memory.ctypes.data, memory

    def launch(self, kernel, blocks, threads, shared_bytes, *arguments):
        assert 0 < blocks < 2**31
        assert threads in (32, 64, 128, 256, 512, 1024)
        assert shared_bytes <= self.limits.shared_bytes
        self.launched.append(kernel)
        pointers = (ctypes.c_void_p * len(arguments))(*(a.ctypes.data for a in arguments))
        sizes = blocks, threads, shared_bytes
        run_grid, seed = _run_grid(), self.dice.getrandbits(30)
        if fault := run_grid(_entry(kernel, self.edit), pointers, *sizes, seed):
            raise RuntimeError(f"{kernel}: {fault.decode()}")
