"""Builds the Cython extensions. Everything else is in pyproject.toml."""

import os
import platform
import sys
import tempfile
from glob import glob
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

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
    "-fvisibility=hidden",  # No module may borrow code built for another instruction set.
    "-Wno-unused-function",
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


def extension(name: str, flags: list[str]) -> Extension:
    return Extension(
        f"nanstats._cy.{name}",
        [f"nanstats/_cy/{name}.pyx"],
        language="c++",
        include_dirs=["nanstats/_cy", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        depends=sorted(glob("nanstats/*/*.hpp")),
        extra_compile_args=FLAGS + flags,
        extra_link_args=list(SANITIZERS),
    )


# Cython's worker processes import this file again, unless they are forked.
if __name__ == "__main__":
    setup(
        cmdclass={"build_ext": BuildExtensions},
        ext_modules=cythonize(
            [extension(*build) for build in {**INSTRUCTION_SETS, "threads": [], "cpu": []}.items()],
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
        ),
    )
