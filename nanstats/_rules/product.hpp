// A product held as a mantissa and an exponent, so that it cannot overflow on the way.
// The CPU and GPU kernels share it. It needs formats.hpp before it.

namespace {

// With entries beyond two to this power, or its inverse, elimination could overflow or underflow.
constexpr int TAME_EXPONENT = 300;
constexpr int NO_EXPONENT = -100000;

RULE double power_of_two(int exponent) {
    return same_bits<double>((long long)(1023 + exponent) << 52);
}

// These stand in for the library's functions, which a CPU does not vectorise and which a GPU
// builds from flushing instructions.
RULE double scaled(double x, int exponent) {
    exponent = exponent < -3000 ? -3000 : exponent > 3000 ? 3000 : exponent;
    int third = exponent / 3;
    return x * power_of_two(third) * power_of_two(third) * power_of_two(exponent - 2 * third);
}

// NO_EXPONENT for zero and for what is not finite.
RULE int exponent_of(double x) {
    bool is_small = fabs(x) < 1;  // It may be subnormal.
    int field = same_bits<unsigned long long>(is_small ? x * 0x1p64 : x) >> 52 & 0x7ff;
    return field == 0 || field == 0x7ff ? NO_EXPONENT : field - (is_small ? 1087 : 1023);
}

// Of size * 2^exponent, by the series of 2 atanh((x - 1) / (x + 1)) for x near 1.
RULE double logarithm(double size, int exponent) {
    int excess = exponent_of(size);
    double x = scaled(size, -excess), is_high = x > 1.4142135623730951;
    x *= 1 - is_high / 2;
    double s = (x - 1) / (x + 1), z = s * s;
    double tail = 1. / 11 + z * (1. / 13 + z * (1. / 15 + z * (1. / 17 + z * (1. / 19 + z / 21))));
    double series = 1. / 3 + z * (1. / 5 + z * (1. / 7 + z * (1. / 9 + z * tail)));
    double result = (is_high + excess + exponent) * 0.6931471805599453 + 2 * (s + s * z * series);
    return excess != NO_EXPONENT ? result : size == 0 ? -same_bits<double>(EXPONENT_BITS) : size;
}

}  // namespace
