// The arithmetic of a quantile: which ranks it needs and how their values are combined.
// The CPU and GPU kernels share it. It must be compiled without fused multiply-add, or the last
// bit differs from NumPy's.
#ifdef __CUDACC_RTC__
#define RULE __forceinline__
#else
#include <math.h>
#include <string.h>
#define RULE inline __attribute__((always_inline))
#endif

namespace {

// The fields of `Method` in methods.py, which explains them.
struct Method {
    double shrink, alpha, slope, lag, threshold, tie_even, tie_odd, beyond;
};

// Two 0-based ranks and the weight of the upper one.
struct Position {
    double low, high, fraction;
};

RULE double clip_rank(double rank, double n) {
    rank = rank < n - 1 ? rank : n - 1;
    return rank > 0 ? rank : 0;
}

RULE Position locate(const Method m, double n, double q) {
    double rank = (n - m.shrink) * q + (m.alpha + q * m.slope) - m.lag;
    double whole = floor(rank), part = rank - whole;
    double tie = 2 * floor(whole / 2) == whole ? m.tie_even : m.tie_odd;
    double beyond = m.beyond < 0 ? part : m.beyond;
    double t = part > m.threshold ? beyond : part == m.threshold ? tie : 0;
    return {clip_rank(t == 1 ? whole + 1 : whole, n), clip_rank(t > 0 ? whole + 1 : whole, n),
            t == 1 ? 0 : t};
}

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

// NumPy's formula, step by step. Where b - a is not finite, the weighted mean is still right.
template <class Value, class Result>
RULE double interpolate(double a, double b, double t, Value as_value, Result as_result) {
    double gap = as_value(b - a);
    double step = as_result(gap * as_result(t < 0.5 ? t : t - 1));
    double value = is_finite(gap) ? (t < 0.5 ? a : b) + step : a * (1 - t) + b * t;
    return as_result(a == b ? a : value);
}

template <class Result>
RULE double middle(double a, double b, Result as_result) {
    return as_result(is_finite(a + b) ? (a + b) / 2 : a / 2 + b / 2);
}

// 64-bit integers and times, given as the lower value and the distance to the upper one.
typedef __int128 Wide;
typedef unsigned long long Gap;
constexpr long long EXACT_IN_DOUBLE = 1LL << 53;

// gap * t with 63 binary places.
RULE Wide fixed_product(Gap gap, double t) { return Wide(gap) * Gap(t * 0x1p63); }

RULE double interpolate_integers(long long key, Gap gap, double t, bool is_unsigned, bool median) {
    Wide a = is_unsigned ? Wide(Gap(key) ^ 1ULL << 63) : Wide(key), b = a + gap;
    if (a >= -EXACT_IN_DOUBLE && b <= EXACT_IN_DOUBLE && gap <= EXACT_IN_DOUBLE) {
        double low = (long long)a, high = (long long)b;
        Precision<double> full;
        return median ? middle(low, high, full) : interpolate(low, high, t, full, full);
    }
    double lost_places = t * 0x1p63 - double(Gap(t * 0x1p63));
    return (double(a * (Wide(1) << 63) + fixed_product(gap, t)) + gap * lost_places) * 0x1p-63;
}

// Like NumPy, drops the part of a tick from the step, or from the mean of a median.
RULE long long interpolate_ticks(long long a, Gap gap, double t, bool median) {
    long long b = a + gap;
    if (median) return (Wide(a) + b) / 2;
    double share = t < 0.5 ? t : 1 - t;
    bool cancels = a < 0 && b > 0 && gap > EXACT_IN_DOUBLE;
    Gap step = cancels ? Gap(fixed_product(gap, share) >> 63) : Gap(gap * share);
    return t < 0.5 ? a + step : b - step;
}

}  // namespace
