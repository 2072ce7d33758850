// What is kept of the values so far, how two such states merge, and what they finish as.
// The CPU and GPU kernels share it, and dask goes through the CPU's. It follows formats.hpp.
//
// Each struct is written for some lanes L: one number, or a vector with a slice in each lane.
// So nothing here branches on a value. Every field is a 64-bit word, and the first is the count.

namespace {

enum Accumulator {
    SUM, INTEGER_SUM, SQUARES, MOMENTS, INTEGER_MOMENTS, EXTREME, FIRST_VALUE, LAST_VALUE,
    PRODUCT, INTEGER_PRODUCT, COMOMENTS,
    LATEST_REAL, LATEST_KEY, DECAYING_SUM, DECAYING_MEAN, DECAYING_MOMENTS,
    ACCUMULATORS
};
enum Output { COUNT, TOTAL, MEAN, VARIANCE, DEVIATION, VALUE, POSITION, COVARIANCE, CORRELATION };

// finish.py explains the fields.
struct Finish {
    double ddof, min_count, min_weight, limit;
    long long turn, if_negative, zero, initial;
    int output, gives_real, rounds_variance, floors, has_initial, fills_empty;
};

struct OneLane {
    typedef double Real;
    typedef long long Word;
    typedef unsigned long long Bits;

    static RULE bool any(bool is_true) { return is_true; }
    static RULE Real root(Real x) { return sqrt(x); }
    static RULE Real as_floats(Real x) { return widen(narrow(x)); }
    template <class Function, class... Lanes>
    static RULE Real each(Function function, Lanes... lanes) { return function(lanes...); }
};

#define LANE_TYPES(L)                              \
    using Real [[maybe_unused]] = typename L::Real; \
    using Word [[maybe_unused]] = typename L::Word; \
    using Bits [[maybe_unused]] = typename L::Bits

// A double, or the key of an integer. If it is missing, the bits and the weight are 0.
template <class L>
struct Sample {
    LANE_TYPES(L);
    Word bits;
    Real weight;
    Word position{};
    Real paired{};  // An alpha, or the value of a second series.

    RULE Real real() const { return same_bits<Real>(bits); }
};

constexpr long long BITS_OF_2_TO_52 = 0x4330000000000000LL, BITS_OF_INFINITY = 0x7ffLL << 52;
constexpr unsigned long long SIGN_BIT = 1ULL << 63;
// Squares that vanish leave this trace, so that `is_wild` can tell them from those of zeros.
constexpr double TRACE = 0x1p-1000, LEAST_TAME_SQUARES = 0x1p-800, LARGEST_TAME = 1e140;

template <class Real>
RULE Real larger(Real a, Real b) { return a > b ? a : b; }
template <class Real>
RULE Real smaller(Real a, Real b) { return a < b ? a : b; }
template <class Real>
RULE Real size_of(Real x) { return larger(x, -x); }
template <class Real>
RULE Real trace_of(Real x) { return x != 0 ? Real{} + TRACE : Real{}; }

// Of two keys, rounded once.
template <class L>
RULE typename L::Real difference(typename L::Word a, typename L::Word b) {
    LANE_TYPES(L);
    auto high = [](Word x) {
        return same_bits<Real>((Bits(x) ^ SIGN_BIT) >> 32 | BITS_OF_2_TO_52);
    };
    auto low = [](Word x) { return same_bits<Real>((x & 0xffffffffLL) | BITS_OF_2_TO_52); };
    return (high(a) - high(b)) * 0x1p32 + (low(a) - low(b));
}

template <class L>
RULE typename L::Word finish_count(typename L::Real count, const Finish& finish) {
    LANE_TYPES(L);
    if (finish.gives_real) return same_bits<Word>(count);
    return same_bits<Word>(count + 0x1p52) ^ BITS_OF_2_TO_52;
}

template <class L>
RULE typename L::Word finish_squares(typename L::Real squares, typename L::Real divisor,
                                     typename L::Real unit, const Finish& finish) {
    LANE_TYPES(L);
    Real result = (squares < 0 ? Real{} : squares) / divisor;
    const bool is_root = finish.output == DEVIATION;
    if (is_root && finish.rounds_variance)
        result = (unit == 1) & (result > 1e-30) & (result < 1e30) ? L::as_floats(result) : result;
    if (is_root) result = L::root(result);
    if (L::any(unit != 1)) result = is_root ? result / unit : result / unit / unit;
    return same_bits<Word>(result);
}

// A sum and its rounding error.
template <class L>
struct Sum {
    using Lanes = L;
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Real count{}, total{}, error{};

    // Knuth's two-sum.
    RULE void add(Real more) {
        Real sum = total + more, taken = sum - total;
        error += (total - (sum - taken)) + (more - taken);
        total = sum;
    }
    RULE void take(Sample<L> sample) { count += sample.weight, add(sample.real()); }
    RULE void merge(const Sum& other) {
        count += other.count, error += other.error, add(other.total);
    }
    RULE Real rounded() const { return total + (total - total == 0 ? error : Real{}); }

    RULE Word finish(const Finish& finish, Real unit = Real{} + 1) const {
        if (finish.output == COUNT) return finish_count<L>(count, finish);
        Sum all = *this;
        if (finish.has_initial) all.add(same_bits<double>(finish.initial) * unit);
        Real result = finish.output == MEAN ? all.rounded() / count : all.rounded();
        return same_bits<Word>(L::any(unit != 1) ? result / unit : result);
    }

    // What `Scaled` needs. A state is wild if it may have lost something to the range of doubles.
    RULE auto is_wild(double largest) const { return !(size_of(total) <= largest * largest); }
    static RULE Real unit_for(Real size) { return size > 1e280 ? Real{} + 0x1p-100 : Real{} + 1; }
    RULE Real tame_unit() const { return Real{} + 1; }
    RULE void scale(Real factor) { total *= factor, error *= factor; }
};

template <class Real>
RULE Real unit_for_squares(Real size) {
    Real unit = size < 0x1p-340 ? Real{} + 0x1p700 : Real{} + 1;
    return size > LARGEST_TAME ? Real{} + 0x1p-600 : unit;
}

template <class Real>
RULE auto are_wild(Real squares, double largest) {
    return !(squares <= largest * largest) | ((squares > 0) & (squares < LEAST_TAME_SQUARES));
}

// The sum of the squares of gaps from a center that the user gave.
template <class L>
struct Squares {
    using Lanes = L;
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = false;
    Sum<L> sum;

    RULE void take(Sample<L> sample) {
        sum.count += sample.weight;
        sum.add(sample.real() * sample.real() + trace_of(sample.real()));
    }
    RULE void merge(const Squares& other) { sum.merge(other.sum); }
    RULE Word finish(const Finish& finish, Real unit = Real{} + 1) const {
        return finish_squares<L>(sum.rounded(), sum.count - finish.ddof, unit, finish);
    }

    RULE auto is_wild(double largest) const { return are_wild(sum.total, largest); }
    static RULE Real unit_for(Real size) { return unit_for_squares(size); }
    RULE Real tame_unit() const { return sum.total == 0 ? unit_for(Real{}) : Real{} + 1; }
    RULE void scale(Real factor) { sum.scale(factor), sum.scale(factor); }
};

// The mean, and the sum of squares about it. The mean is kept as a center and a small drift from
// that, so that a large mean costs no digits.
template <class L>
struct Moments {
    using Lanes = L;
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Real count{}, center{}, drift{}, squares{};

    // Welford's update.
    RULE void take(Sample<L> sample) {
        center = count == 0 ? sample.real() : center;
        count += sample.weight;
        Real gap = ((sample.real() - center) - drift) * sample.weight;
        Real step = gap * (1 / larger(count, Real{} + 1));  // The next value need not wait.
        drift += step, squares += gap * (gap - step) + trace_of(gap);
    }

    // That of Chan, Golub and LeVeque.
    RULE void merge(const Moments& other) {
        center = count == 0 ? other.center : center;
        Real gap = other.count == 0 ? Real{} : (other.center - center) + (other.drift - drift);
        Real step = gap * (other.count / larger(count + other.count, Real{} + 1));
        squares += other.squares + (step * count * gap + trace_of(count * gap));
        drift += step, count += other.count;
    }

    RULE Word finish(const Finish& finish, Real unit = Real{} + 1) const {
        return finish_squares<L>(squares, count - finish.ddof, unit, finish);
    }

    RULE auto is_wild(double largest) const {
        return !(size_of(center) <= largest) | are_wild(squares, largest);
    }
    static RULE Real unit_for(Real size) { return unit_for_squares(size); }
    RULE Real tame_unit() const { return squares == 0 ? unit_for(size_of(center)) : Real{} + 1; }
    RULE void scale(Real factor) {
        center *= factor, drift *= factor, squares = squares * factor * factor;
    }
};

// One of the three above, of values times a power of two that keeps them in range.
template <class Plain>
struct Scaled {
    using Lanes = typename Plain::Lanes;
    LANE_TYPES(Lanes);
    static constexpr bool TAKES_NAN_AS_MISSING = Plain::TAKES_NAN_AS_MISSING;
    Plain plain;
    Real unit = Plain::unit_for(Real{});

    // `plain` must not be wild.
    static RULE Scaled of(Plain plain) {
        Real unit = plain.tame_unit();
        plain.scale(unit);
        return {plain, unit};
    }

    RULE void lower_unit_to(Real wanted) {
        if (!Lanes::any(wanted < unit)) return;
        wanted = wanted < unit ? wanted : unit;
        plain.scale(wanted / unit);
        unit = wanted;
    }

    RULE void take(Sample<Lanes> sample) {
        lower_unit_to(Plain::unit_for(size_of(sample.real())));
        sample.bits = same_bits<Word>(sample.real() * unit);
        plain.take(sample);
    }

    RULE void merge(Scaled other) {
        lower_unit_to(other.unit), other.lower_unit_to(unit);
        plain.merge(other.plain);
    }

    RULE Word finish(const Finish& finish) const {
        Scaled all = *this;
        if (finish.has_initial)
            all.lower_unit_to(Plain::unit_for(Real{} + size_of(same_bits<double>(finish.initial))));
        return all.plain.finish(finish, all.unit);
    }
};

// The moments of 64-bit integers, which are counted from one of them before they are rounded.
template <class L>
struct IntegerMoments {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = false;
    Moments<L> plain;
    Word origin{};

    RULE void take(Sample<L> sample) {
        origin = plain.count == 0 ? sample.bits : origin;
        sample.bits = same_bits<Word>(difference<L>(sample.bits, origin) * sample.weight);
        plain.take(sample);
    }

    RULE void merge(IntegerMoments other) {
        origin = plain.count == 0 ? other.origin : origin;
        other.plain.center += difference<L>(other.origin, origin);
        plain.merge(other.plain);
    }

    RULE Word finish(const Finish& finish) const { return plain.finish(finish); }
};

// The exact sum of keys, in 128 bits.
template <class L>
struct IntegerSum {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = false;
    Real count{};
    Bits low{};
    Word high{};

    RULE void take(Sample<L> sample) {
        merge({sample.weight, Bits(sample.bits), sample.bits >> 63});
    }

    RULE void merge(const IntegerSum& other) {
        Bits sum = low + other.low;
        Word carry = Word(((low & other.low) | ((low | other.low) & ~sum)) >> 63);
        count += other.count, low = sum, high += other.high + carry;
    }

    // The bits of a double, or of a whole number of ticks.
    static RULE double mean(double count, unsigned long long low, long long high,
                            const Finish& finish) {
        const long long n = count > 1 ? (long long)count : 1;
        const __int128 of_keys = __int128(high) * (__int128(1) << 64) + low;
        const __int128 total = of_keys - __int128(n) * finish.zero;
        const bool is_short = total == (long long)total;
        if (finish.gives_real) return (is_short ? double((long long)total) : double(total)) / count;
#ifdef __CUDACC_RTC__
        return 0;  // A GPU has no times, and no registers to spare for this division.
#else
        long long ticks = is_short ? (long long)total / n : (long long)(total / n);
        return same_bits<double>(ticks - (finish.floors && __int128(ticks) * n > total));
#endif
    }

    RULE Word finish(const Finish& finish) const {
        if (finish.output == COUNT) return finish_count<L>(count, finish);
        if (finish.output == MEAN) {
            auto one = [&](double n, unsigned long long a, long long b) {
                return mean(n, a, b, finish);
            };
            return same_bits<Word>(L::each(one, count, low, high));
        }
        // A total wraps around, as NumPy's does. Then only the count's parity matters to the keys.
        Bits parity = same_bits<Bits>(count + 0x1p52) << 63;
        return Word((low ^ (parity & finish.zero)) + (unsigned long long)finish.initial);
    }
};

// A mantissa times a power of two, so that nothing overflows or vanishes on the way.
template <class L>
struct Product {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Real count{}, mantissa = Real{} + 1, exponent{};

    static RULE auto has_exponent(Real x) { return (x != 0) & (x - x == 0); }

    // Leaves a size from 1 to 2.
    static RULE Real take_exponent(Real& x) {
        const auto is_small = size_of(x) < 1;  // It may be subnormal.
        const Bits bits = same_bits<Bits>(is_small ? x * 0x1p64 : x);
        x = same_bits<Real>((bits & ~BITS_OF_INFINITY) | 1023ULL << 52);
        const Real field = same_bits<Real>((bits >> 52 & 0x7ff) | BITS_OF_2_TO_52) - 0x1p52;
        return (is_small ? field - 64 : field) - 1023;
    }

    RULE void multiply(Real factor) {
        Real product = mantissa * factor;
        const auto is_far = !((size_of(product) > 0x1p-500) & (size_of(product) < 0x1p500));
        if (L::any(is_far)) {
            const auto is_split = is_far & has_exponent(mantissa) & has_exponent(factor);
            if (L::any(is_split)) {
                const Real taken = take_exponent(mantissa) + take_exponent(factor);
                exponent += is_split ? taken : Real{};
                product = is_split ? mantissa * factor : product;
            }
        }
        mantissa = product;
    }

    RULE void take(Sample<L> sample) {
        count += sample.weight, multiply(sample.weight == 0 ? Real{} + 1 : sample.real());
    }
    RULE void merge(const Product& other) {
        count += other.count, exponent += other.exponent, multiply(other.mantissa);
    }

    RULE Word finish(const Finish& finish) const {
        Product all = *this;
        if (finish.has_initial) all.multiply(same_bits<double>(finish.initial) - Real{});
        if (!L::any(all.exponent != 0)) return same_bits<Word>(all.mantissa);
        auto at_most = [](Real x, double most) {
            return larger(smaller(x, Real{} + most), Real{} - most);
        };
        auto power = [](Real x) {
            return same_bits<Real>(same_bits<Bits>(x + (0x1p52 + 1023)) << 52);
        };
        // Only the last step can round. A product with 0 is faster than one that vanishes.
        const Real whole = has_exponent(all.mantissa) ? all.exponent : Real{};
        const Real last = at_most(whole, 1020), first = at_most(whole - last, 600);
        const Real partly = all.mantissa * (first == -600 ? Real{} : power(first));
        return same_bits<Word>(partly * power(last));
    }
};

// It wraps around, as NumPy's does.
template <class L>
struct IntegerProduct {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = false;
    Real count{};
    Bits product = Bits{} + 1;

    RULE void take(Sample<L> sample) {
        merge({sample.weight, sample.weight == 0 ? Bits{} + 1 : Bits(sample.bits)});
    }
    RULE void merge(const IntegerProduct& other) { count += other.count, product *= other.product; }
    RULE Word finish(const Finish& finish) const {
        return Word(finish.has_initial ? product * (unsigned long long)finish.initial : product);
    }
};

// The least key and its first position. For a maximum, the keys have been turned over.
template <class L>
struct Extreme {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = false;
    Real count{};
    Word key{}, position{};

    RULE void take(Sample<L> sample) { merge({sample.weight, sample.bits, sample.position}); }

    RULE void merge(const Extreme& other) {
        auto is_better = (other.key < key) | ((other.key == key) & (other.position < position));
        auto wins = (other.count > 0) & (is_better | (count == 0));
        key = wins ? other.key : key, position = wins ? other.position : position;
        count += other.count;
    }

    RULE Word finish(const Finish& finish) const {
        if (finish.output == POSITION)
            return finish.gives_real ? same_bits<Word>(difference<L>(position, Word{})) : position;
        auto flipped = [&](Word x) { return x ^ (x >> 63 & finish.if_negative); };
        Extreme all = *this;
        if (finish.has_initial)
            all.merge({Real{} + 1, flipped(Word{} + (finish.initial ^ finish.zero)) ^ finish.turn});
        Word found = all.key ^ finish.turn;
        if (finish.gives_real) return same_bits<Word>(difference<L>(found, Word{} + finish.zero));
        return flipped(found) ^ finish.zero;
    }
};

// The key of the first value or of the last. It must take and merge in order.
template <class L, bool IS_LAST>
struct End {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = false;
    Real count{};
    Word key{};

    RULE void take(Sample<L> sample) { merge({sample.weight, sample.bits}); }
    RULE void merge(const End& other) {
        key = (IS_LAST ? other.count > 0 : count == 0) ? other.key : key;
        count += other.count;
    }
    RULE Word finish(const Finish& finish) const { return Extreme<L>{count, key}.finish(finish); }
};

template <class State>
RULE typename State::Word word_of(const State& state, int which) {
    typename State::Word word;
    memcpy(&word, (const char*)&state + which * sizeof word, sizeof word);
    return word;
}

template <class State>
RULE typename State::Real count_of(const State& state) {
    return same_bits<typename State::Real>(word_of(state, 0));
}

template <class State>
RULE auto has_too_few(const State& state, const Finish& finish) {
    return count_of(state) < finish.min_count;
}

}  // namespace
