// The arithmetic of a quantile: which ranks it needs and how their values are combined.
// The CPU and GPU kernels share it. It must be compiled without fused multiply-add, or the last
// bit differs from NumPy's. It needs formats.hpp before it.

namespace {

// The fields of `Method` in methods.py, which explains them.
struct Method {
    double shrink, alpha, slope, lag, threshold, tie_even, tie_odd, beyond, splitter;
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
    double product = (n - m.shrink) * q;
    if (m.splitter != 1) {
        double split = product * m.splitter;
        product = split < 0x1p50 ? split - (split - product) : product;
    }
    double rank = product + (m.alpha + q * m.slope) - m.lag;
    double whole = floor(rank), part = rank - whole;
    double tie = 2 * floor(whole / 2) == whole ? m.tie_even : m.tie_odd;
    double beyond = m.beyond < 0 ? part : m.beyond;
    double t = part > m.threshold ? beyond : part == m.threshold ? tie : 0;
    return {clip_rank(t == 1 ? whole + 1 : whole, n), clip_rank(t > 0 ? whole + 1 : whole, n),
            t == 1 ? 0 : t};
}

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
