// Floats of every width as doubles, and back. The CPU and GPU kernels share it.
#ifdef __CUDACC_RTC__
#define RULE __forceinline__
#else
#include <math.h>
#include <string.h>
#define RULE inline __attribute__((always_inline))
#endif

namespace {

template <class To, class From>
RULE To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

constexpr long long EXPONENT_BITS = 0x7ff0000000000000LL;

// CuPy compiles with -ftz=true, under which a cast flushes subnormal floats. Assembly is exempt.
#ifdef __CUDA_ARCH__
RULE double widen(float x) {
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(x));
    return wide;
}

RULE float narrow(double x) {
    float nearest;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(nearest) : "d"(x));
    return nearest;
}
#else
RULE double widen(float x) { return x; }
RULE float narrow(double x) { return float(x); }
#endif

// Narrow floats are held in doubles and rounded after each operation. That gives the bits of
// narrow arithmetic, because a double has more than twice their digits.
struct Half {
    unsigned short bits;
};

struct BFloat {
    unsigned short bits;
};

// To a format with steps of `epsilon` at 1, normal from `tiny` on and finite below `huge`.
RULE double round_to_steps(double x, double epsilon, double tiny, double huge) {
    // Adding a number whose last digit is worth one step makes the hardware round.
    double scale = same_bits<double>(same_bits<long long>(x) & EXPONENT_BITS);
    scale = (scale < tiny ? tiny : scale > huge ? huge : scale) * (epsilon * 0x1.8p52);
    double nearest = copysign((x + scale) - scale, x);
    return fabs(nearest) >= huge ? nearest * same_bits<double>(EXPONENT_BITS) : nearest;
}

// A precision rounds what it is called on.
template <class Format>
struct Precision {
    RULE double operator()(double x) const { return to(x, (Format*)nullptr); }

    static RULE double to(double x, double*) { return x; }
    static RULE double to(double x, float*) { return widen(narrow(x)); }
    static RULE double to(double x, Half*) { return round_to_steps(x, 0x1p-10, 0x1p-14, 0x1p16); }
    static RULE double to(double x, BFloat*) {
        return round_to_steps(x, 0x1p-7, 0x1p-126, 0x1p128);
    }
};

RULE double half_to_double(int bits) {
    int size = bits & 0x7fff;
    float normal = same_bits<float>((size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23));
    double value = size < 0x400 ? size * 0x1p-24 : widen(normal);
    return bits & 0x8000 ? -value : value;
}

RULE double bfloat_to_double(int bits) { return widen(same_bits<float>(unsigned(bits) << 16)); }

// `x` is already rounded to the precision of `*to`.
RULE void put(double x, double* to) { *to = x; }
RULE void put(double x, float* to) { *to = narrow(x); }
RULE void put(double x, BFloat* to) { to->bits = same_bits<unsigned>(narrow(x)) >> 16; }

RULE void put(double x, Half* to) {
    int bits = same_bits<int>(narrow(x)), size = bits & 0x7fffffff;
    int normal = (size >> 13) - (size < 0x7f800000 ? 112 << 10 : 224 << 10);
    int subnormal = same_bits<int>(narrow(fabs(x) + 0.5)) - 0x3f000000;
    to->bits = (bits >> 16 & 0x8000) | (size < 113 << 23 ? subnormal : normal);
}

RULE bool is_finite(double x) { return fabs(x) < same_bits<double>(EXPONENT_BITS); }

}  // namespace
