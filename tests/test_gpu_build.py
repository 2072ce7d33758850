"""Every kernel compiles well under NVRTC, and takes what the launcher gives it."""

import ctypes
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from nanstats._rules.plan import state_words
from nanstats._rules.statistics import Accumulator, Output
from nanstats.gpu import launcher, structs
from nanstats.gpu.sources import ALL_KERNELS, Kernel

nvrtc = pytest.importorskip("nvrtc", reason="NVRTC exists for Linux only")
pytestmark = pytest.mark.large

PARAMETERS = {
    "compare_packs": ["Pairs"],
    "compare_items": ["Pairs"],
    "factor_matrices": ["Matrices"],
}
STATES = {
    Accumulator.SUM: "Scaled<Sum<OneLane>>",
    Accumulator.INTEGER_SUM: "IntegerSum<OneLane>",
    Accumulator.SQUARES: "Scaled<Squares<OneLane>>",
    Accumulator.MOMENTS: "Scaled<Moments<OneLane>>",
    Accumulator.INTEGER_MOMENTS: "IntegerMoments<OneLane>",
    Accumulator.EXTREME: "Extreme<OneLane>",
    Accumulator.FIRST_VALUE: "End<OneLane, false>",
    Accumulator.LAST_VALUE: "End<OneLane, true>",
    Accumulator.PRODUCT: "Product<OneLane>",
    Accumulator.INTEGER_PRODUCT: "IntegerProduct<OneLane>",
}


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_every_kernel_compiles_cleanly(architecture):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = pool.map(lambda k: nvrtc.compile_for(architecture, k.code, k.options), ALL_KERNELS)
    for kernel, (ptx, log) in zip(ALL_KERNELS, builds, strict=True):
        names = PARAMETERS.get(kernel.name, ["Job", "Launch"])
        given = [launcher.by_value(getattr(structs, name)()) for name in names]
        assert all(argument.size == 1 for argument in given)
        assert sum(argument.nbytes for argument in given) <= 4096
        assert not re.search(r"warning|[1-9]\d* bytes smem", log), (kernel, log)
        if nvrtc.VERSION == (13, 0):  # The kernels' use of registers is tuned to this one.
            assert "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in log, kernel
            assert not re.search(r"[1-9]\d* bytes (stack|spill)", log), (kernel, log)
        assert ".ftz" not in ptx, kernel
        assert not re.search(r"\b(fma|mad)\.rn\.f", ptx), kernel
        (parameters,) = re.findall(rf"\.entry {kernel.name}\((.*?)\)", ptx, re.S)
        sizes = re.findall(r"\.param \.align 8 \.b8 \w+\[(\d+)\]", parameters)
        assert parameters.count(".param") == len(sizes)
        assert list(map(int, sizes)) == [argument.nbytes for argument in given], kernel


def test_a_flushing_cast_would_be_noticed():
    code = 'extern "C" __global__ void cast(float* a, double* b) { *b = *a; }'
    assert ".ftz" in nvrtc.compile_for("sm_90", code, ALL_KERNELS[0].options).ptx


@pytest.mark.parametrize(
    ("kernel", "names"),
    [
        (
            Kernel("sort_slices", 4, 4),
            ["Method", "Walk", "Source", "Finish", "Job", "Sieve", "Launch"],
        ),
        (Kernel("compare_items"), ["Numbers", "Pairs"]),
        (Kernel("factor_matrices", keys=2), ["Matrices"]),
    ],
)
def test_the_structs_match_field_by_field(kernel, names):
    c_types = {ctypes.c_int: "int", ctypes.c_double: "double"}
    claims = [f"{format.name} == {format.value}" for format in structs.Format]
    if "Job" in names:
        claims += [f"{member.name} == {member.value}" for member in (*Accumulator, *Output)]
        claims += [f"sizeof({name}) == {8 * state_words(one)}" for one, name in STATES.items()]
    for name in names:
        struct = getattr(structs, name)
        claims.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, kind in struct._fields_:
            place = getattr(struct, field)
            claims.append(f"__INTADDR__(&(({name}*)0)->{field}) == {place.offset}")
            claims.append(f"sizeof({name}::{field}) == {place.size}")
            if kind in c_types:
                claims.append(f"is_same<decltype({name}::{field}), {c_types[kind]}>")
    code = kernel.code + "template <class, class> constexpr bool is_same = false;"
    code += "template <class T> constexpr bool is_same<T, T> = true;"
    code += "".join(f'static_assert({claim}, "{claim}");\n' for claim in claims)
    assert kernel.name in nvrtc.compile_for("sm_90", code, kernel.options).ptx
