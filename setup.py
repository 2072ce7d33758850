"""Builds the Cython extensions. Everything else is in pyproject.toml."""

import copy
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from Cython.Compiler import Options
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

# Cython drops an initialiser in a .pxd file with no more than a warning.
Options.warning_errors = True

# The slowest to compile comes first, so that the others fill the remaining cores.
FAMILIES = {name: f"{name}/{name}.pyx" for name in ("order", "accumulate", "elementwise", "linalg")}
PORTABLE_MODULES = {"threads": "threads.pyx", "cpu": "cpu.pyx", "core.objects": "core/objects.pyx"}

# These follow the user's CXXFLAGS, and so win over them.
FLAGS = [
    "-std=c++17",
    "-O3",
    "-g0",
    "-fno-fast-math",
    "-ffp-contract=off",  # A fused multiply-add would change the last bit.
    "-fno-math-errno",
    "-fno-trapping-math",  # Lets loops with conditions be vectorised.
    "-fno-strict-aliasing",
    "-falign-loops=64",  # Else an unrelated edit can change a short loop's time by a third.
    "-fvisibility=hidden",  # No module may borrow code built for another instruction set.
    # Cython declares inline even what core/vectors.pxd keeps out of line. GCC warns of each such
    # function, and has no flag for that warning alone.
    "-w",
]

SANITIZERS = []
if os.environ.get("NANSTATS_SANITIZE") == "1":
    SANITIZERS = ["-fsanitize=address,undefined"]
    # At -O3 the instrumented networks take many minutes to compile.
    FLAGS += [*SANITIZERS, "-O1", "-g1", "-fno-wrapv", "-fno-sanitize-recover=all"]
    FLAGS += ["-fno-sanitize-address-use-after-scope"]

INSTRUCTION_SETS: dict[str, list[str]] = {"baseline": []}
if platform.machine() == "x86_64":
    INSTRUCTION_SETS["avx2"] = ["-mavx2", "-mbmi2", "-mpopcnt"]
    INSTRUCTION_SETS["avx512"] = [
        *INSTRUCTION_SETS["avx2"],
        *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl")),
        "-mprefer-vector-width=512",
    ]

if SANITIZERS and "avx512bw" not in Path("/proc/cpuinfo").read_text():
    INSTRUCTION_SETS.pop("avx512", None)  # It takes minutes to build, and could not run here.

# For work on the kernels: NANSTATS_BUILD_SIMD=avx2 leaves the other instruction sets as they are.
if chosen := os.environ.get("NANSTATS_BUILD_SIMD"):
    INSTRUCTION_SETS = {chosen: INSTRUCTION_SETS[chosen]}

OPENMP_COMPILE, OPENMP_LINK = ["-fopenmp"], ["-fopenmp"]
if sys.platform == "darwin":
    OPENMP_COMPILE, OPENMP_LINK = ["-Xpreprocessor", "-fopenmp"], ["-lomp"]

OPENMP_PROBE = """
#include <omp.h>
int main() { return omp_get_max_threads(); }
"""


class BuildExtensions(build_ext):
    """Builds in parallel, with OpenMP if the compiler has it."""

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.cpp")
            source.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile(
                    [str(source)], folder, extra_postargs=OPENMP_COMPILE
                )
                self.compiler.link_executable(
                    objects, "probe", folder, extra_postargs=OPENMP_LINK, target_lang="c++"
                )
            except (CompileError, LinkError):
                return False
        return True

    def build_extensions(self) -> None:
        if os.environ.get("NANSTATS_OPENMP") != "0" and self.has_openmp():
            (threads,) = (e for e in self.extensions if e.name.endswith(".threads"))
            threads.extra_compile_args += OPENMP_COMPILE
            threads.extra_link_args += OPENMP_LINK
        else:
            self.warn("building without OpenMP: nanstats will use one thread")
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def build_extension(self, ext: Extension) -> None:
        # The instruction sets share a C++ file, so their object files need separate folders.
        builder = copy.copy(self)
        builder.build_temp = os.path.join(self.build_temp, ext.name)
        build_ext.build_extension(builder, ext)


def headers_of(source: Path) -> set[str]:
    """Our headers that a C++ file includes, directly or not."""
    found = set()
    for name in re.findall(r'^#include "(.+\.hpp)"', source.read_text("utf-8"), re.MULTILINE):
        header = (source.parent if source.suffix == ".hpp" else Path("nanstats")) / name
        found |= {os.path.normpath(header), *headers_of(header)}
    return found


def extension(name: str, source: str, flags: list[str]) -> Extension:
    return Extension(
        f"nanstats._cy.{name}",
        [source],
        language="c++",
        include_dirs=["nanstats", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        depends=["setup.py", *sorted(headers_of(Path(source)))],
        extra_compile_args=FLAGS + flags,
        extra_link_args=list(SANITIZERS),
    )


def translate(sources: dict[str, str]) -> dict[str, str]:
    """From the Cython file of each module to its C++ file."""
    modules = cythonize(
        [
            Extension(f"nanstats._cy.{name}", [f"nanstats/_cy/{source}"], language="c++")
            for name, source in sources.items()
        ],
        build_dir=f"build/cython-numpy-{numpy.__version__}",  # The C++ is specific to it.
        nthreads=os.cpu_count(),
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "cpow": True,
            "freethreading_compatible": True,
        },
    )
    return {module.name.removeprefix("nanstats._cy."): module.sources[0] for module in modules}


def extensions() -> list[Extension]:
    """A family is translated once, and compiled once for each instruction set."""
    translated = translate(FAMILIES | PORTABLE_MODULES)
    families = [
        extension(f"{instruction_set}.{family}", translated[family], flags)
        for family in FAMILIES
        for instruction_set, flags in INSTRUCTION_SETS.items()
    ]
    return families + [extension(name, translated[name], []) for name in PORTABLE_MODULES]


# Cython's worker processes import this file again, unless they are forked.
if __name__ == "__main__":
    setup(cmdclass={"build_ext": BuildExtensions}, ext_modules=extensions())
