// The arithmetic of a quantile: which ranks it needs and how their values are combined.
// Scalar and free of library headers, so that any kernel can share it. It must be compiled
// without fused multiply-add, or the last bit differs from NumPy's.
#pragma once

#define RULE inline __attribute__((always_inline))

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
    double whole = __builtin_floor(rank), part = rank - whole;
    double tie = 2 * __builtin_floor(whole / 2) == whole ? m.tie_even : m.tie_odd;
    double beyond = m.beyond < 0 ? part : m.beyond;
    double t = part > m.threshold ? beyond : part == m.threshold ? tie : 0;
    return {clip_rank(t == 1 ? whole + 1 : whole, n), clip_rank(t > 0 ? whole + 1 : whole, n),
            t == 1 ? 0 : t};
}

template <class To, class From>
RULE To same_bits(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

// Narrow floats are held in doubles and rounded after each operation. That gives the bits of
// narrow arithmetic, because a double has more than twice their digits.
struct Half {
    unsigned short bits;
};

template <class Precision>
RULE double rounded(double x) { return Precision(x); }

template <>
RULE double rounded<Half>(double x) {
    // Adding a number whose last digit is worth one float16 step makes the hardware round.
    double scale = same_bits<double>(same_bits<long long>(x) & 0x7ff0000000000000LL);
    scale = scale < 0x1p-14 ? 0x1p-14 : scale > 0x1p16 ? 0x1p16 : scale;
    double nearest = __builtin_copysign((x + scale * 0x1.8p42) - scale * 0x1.8p42, x);
    return __builtin_fabs(nearest) > 65504 ? nearest * __builtin_inf() : nearest;
}

RULE double half_to_double(int bits) {
    int size = bits & 0x7fff;
    float normal = same_bits<float>((size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23));
    float value = size < 0x400 ? size * 0x1p-24f : normal;
    return bits & 0x8000 ? -value : value;
}

// `x` is already rounded to the precision of `*to`.
template <class Precision>
RULE void put(double x, Precision* to) { *to = Precision(x); }

template <>
RULE void put(double x, Half* to) {
    int bits = same_bits<int>(float(x)), size = bits & 0x7fffffff;
    int normal = (size >> 13) - (size < 0x7f800000 ? 112 << 10 : 224 << 10);
    int subnormal = same_bits<int>(same_bits<float>(size) + 0.5f) - 0x3f000000;
    to->bits = (bits >> 16 & 0x8000) | (size < 113 << 23 ? subnormal : normal);
}

RULE bool is_finite(double x) { return __builtin_fabs(x) < __builtin_inf(); }

template <class Value, class Result>
struct Blend {
    // NumPy's formula, step by step. Where b - a is not finite, the weighted mean is still right.
    static RULE double interpolate(double a, double b, double t) {
        double gap = rounded<Value>(b - a);
        double step = rounded<Result>(gap * rounded<Result>(t < 0.5 ? t : t - 1));
        double value = is_finite(gap) ? (t < 0.5 ? a : b) + step : a * (1 - t) + b * t;
        return rounded<Result>(a == b ? a : value);
    }

    static RULE double middle(double a, double b) {
        return rounded<Result>(is_finite(a + b) ? (a + b) / 2 : a / 2 + b / 2);
    }
};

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
        using Doubles = Blend<double, double>;
        return median ? Doubles::middle(low, high) : Doubles::interpolate(low, high, t);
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
