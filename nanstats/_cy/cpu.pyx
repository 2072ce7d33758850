"""What this processor can run, and how it rounds."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define RUNS_AVX2 (HAS("avx2") && HAS("bmi2") && HAS("popcnt"))
    #define RUNS_AVX512 \
        (HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    """
    bint RUNS_AVX2
    bint RUNS_AVX512

cdef extern from "<fenv.h>":
    ctypedef struct fenv_t:
        pass
    const fenv_t* FE_DFL_ENV
    int fegetenv(fenv_t*)
    int fesetenv(const fenv_t*)


def with_subnormals(function, *arguments):
    """Call `function` with standard arithmetic, on a thread that flushes subnormals."""
    cdef fenv_t before
    fegetenv(&before)
    fesetenv(FE_DFL_ENV)
    try:
        return function(*arguments)
    finally:
        fesetenv(&before)


def instruction_sets():
    """The names of the usable kernel builds, fastest first."""
    usable = {"avx512": RUNS_AVX2 and RUNS_AVX512, "avx2": RUNS_AVX2, "baseline": True}
    return [name for name in usable if usable[name]]
