// Accumulators that do less than those of accumulators.hpp, which this follows. They serve where
// each value is taken by itself, as in windows and groups, and no state is handed out.

namespace {

template <class L>
struct ExtremeValue {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = false;
    Real count{};
    Word key = Word{} + (long long)~SIGN_BIT;

    RULE void take(Sample<L> sample) {
        merge({sample.weight, sample.weight > 0 ? sample.bits : key});
    }
    RULE void merge(const ExtremeValue& other) {
        count += other.count, key = other.key < key ? other.key : key;
    }
    RULE Word finish(const Finish& finish) const { return Extreme<L>{count, key}.finish(finish); }
};

// For a real result.
template <class L, bool IS_GREATEST>
struct ExtremeReal {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    static constexpr long long WORST = BITS_OF_INFINITY | (IS_GREATEST ? SIGN_BIT : 0);
    Real count{};
    Real best = Real{} + same_bits<double>(WORST);

    RULE void take(Sample<L> sample) {
        const Word if_missing = sample.weight == 0 ? Word{} + WORST : Word{};
        merge({sample.weight, same_bits<Real>(sample.bits | if_missing)});
    }
    // The two choices differ only for zeros, of which the negative one is the lesser.
    RULE void merge(const ExtremeReal& other) {
        auto choice = [](Real a, Real b) {
            return same_bits<Word>(IS_GREATEST ? larger(a, b) : smaller(a, b));
        };
        const Word one = choice(best, other.best), another = choice(other.best, best);
        best = same_bits<Real>(IS_GREATEST ? one & another : one | another);
        count += other.count;
    }
    RULE Word finish(const Finish&) const { return same_bits<Word>(best); }
};

// For a real result.
template <class L, bool IS_LAST>
struct EndReal : End<L, IS_LAST> {
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    RULE typename L::Word finish(const Finish&) const { return this->key; }
};

// For few values, or a result with far fewer digits than a double.
template <class L>
struct ShortSum {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Real count{}, total{};

    RULE void take(Sample<L> sample) { merge({sample.weight, sample.real()}); }
    RULE void merge(const ShortSum& other) { count += other.count, total += other.total; }
    RULE Word finish(const Finish& finish) const {
        if (finish.output == COUNT) return finish_count<L>(count, finish);
        return same_bits<Word>(finish.output == MEAN ? total / count : total);
    }
    RULE auto is_wild(double largest) const { return Sum<L>{count, total}.is_wild(largest); }
};

// Whether squares about a center far exceed those about the mean, which then have lost digits.
// The center is one of the values, so that takes a count of over 256.
template <class Real>
RULE auto have_cancelled(Real count, Real gaps, Real squares) {
    return gaps * gaps > squares * count * (1 - 1. / 260);
}

// It sums the gaps from its first value, and their squares.
template <class L>
struct ShortMoments {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Real count{}, center{}, gaps{}, squares{};

    RULE void take(Sample<L> sample) {
        center = count == 0 ? sample.real() : center;
        Real gap = (sample.real() - center) * sample.weight;
        count += sample.weight, gaps += gap, squares += gap * gap + trace_of(gap);
    }

    RULE void merge(const ShortMoments& other) {
        center = count == 0 ? other.center : center;
        Real step = other.count == 0 ? Real{} : other.center - center;
        Real moved = other.gaps + step * other.count;
        squares += other.squares + (step * (other.gaps + moved) + trace_of(step));
        gaps += moved, count += other.count;
    }

    RULE Word finish(const Finish& finish) const {
        const Real divisor = count * (count - finish.ddof);  // So there is only one division.
        return finish_squares<L>(squares * count - gaps * gaps, divisor, Real{} + 1, finish);
    }
    RULE auto is_wild(double largest) const {
        return Moments<L>{count, center, Real{}, squares}.is_wild(largest)
               | have_cancelled(count, gaps, squares);
    }
};

}  // namespace
