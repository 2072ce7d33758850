// The states of a covariance or a correlation. A position counts if both series have a value there.
// It follows light_accumulators.hpp.

namespace {

template <class L>
RULE Sample<L> second_of(Sample<L>& sample) {
    LANE_TYPES(L);
    sample.weight = sample.paired == sample.paired ? sample.weight : Real{};
    sample.bits = sample.weight == 0 ? Word{} : sample.bits;
    return {sample.weight == 0 ? Word{} : same_bits<Word>(sample.paired), sample.weight};
}

// Rounding may take it beyond 1. A NaN stays.
template <class Real>
RULE Real as_correlation(Real x) { return larger(Real{} - 1, smaller(Real{} + 1, x)); }

// As `ShortMoments`, with the sum of the products of the gaps. The count is only the first's.
template <class L>
struct ShortCoMoments {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    ShortMoments<L> x;
    Real center{}, gaps{}, squares{}, products{};

    RULE ShortMoments<L> y() const { return {x.count, center, gaps, squares}; }
    RULE void keep(ShortMoments<L> y) { center = y.center, gaps = y.gaps, squares = y.squares; }

    RULE void take(Sample<L> sample) {
        const Sample<L> second = second_of(sample);
        ShortMoments<L> own = y();
        x.take(sample), own.take(second), keep(own);
        products += (sample.real() - x.center) * sample.weight * (second.real() - center);
    }

    RULE void merge(const ShortCoMoments& other) {
        ShortMoments<L> own = y();
        x.merge(other.x), own.merge(other.y()), keep(own);
        const Real n = other.x.count;
        const Real across = n == 0 ? Real{} : other.x.center - x.center;
        const Real up = n == 0 ? Real{} : other.center - center;
        products += other.products + (across * (other.gaps + up * n) + up * other.x.gaps);
    }

    RULE Word finish(const Finish& finish) const {
        const Real n = x.count, both = products * n - x.gaps * gaps;
        if (finish.output == COVARIANCE) return same_bits<Word>(both / (n * (n - finish.ddof)));
        const Real spreads = (x.squares * n - x.gaps * x.gaps) * (squares * n - gaps * gaps);
        return same_bits<Word>(as_correlation(both / L::root(spreads)));
    }

    // The two sums of squares are multiplied, so each has half the range.
    RULE auto is_wild(double largest) const {
        auto is_one_wild = [&](ShortMoments<L> one) {
            return !(size_of(one.center) <= largest) | !(one.squares <= 0x1p400)
                   | ((one.squares > 0) & (one.squares < 0x1p-400))
                   | have_cancelled(one.count, one.gaps, one.squares);
        };
        return is_one_wild(x) | is_one_wild(y());
    }
};

// Each series has its own unit, and the products are in both.
template <class L>
struct CoMoments {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Scaled<Moments<L>> x, y;
    Real products{};

    RULE void lower_units_to(Real of_x, Real of_y) {
        if (!L::any((of_x < x.unit) | (of_y < y.unit))) return;
        products = products * (smaller(of_x, x.unit) / x.unit) * (smaller(of_y, y.unit) / y.unit);
        x.lower_unit_to(of_x), y.lower_unit_to(of_y);
    }

    RULE void take(Sample<L> sample) {
        const Sample<L> second = second_of(sample);
        CoMoments one;
        one.x.take(sample), one.y.take(second);
        merge(one);
    }

    RULE void merge(CoMoments other) {
        lower_units_to(other.x.unit, other.y.unit), other.lower_units_to(x.unit, y.unit);
        auto gap = [](const Moments<L>& a, const Moments<L>& b) {
            return (b.center - a.center) + (b.drift - a.drift);
        };
        const Real n = x.plain.count, more = other.x.plain.count;
        const Real step = gap(x.plain, other.x.plain) * (n * more / (n + more));
        products += other.products + (n * more == 0 ? Real{} : step * gap(y.plain, other.y.plain));
        x.plain.merge(other.x.plain), y.plain.merge(other.y.plain);
    }

    RULE Word finish(const Finish& finish) const {
        // As for a variance, an infinity leaves no result.
        const Real unless_infinite = x.plain.squares * 0 + y.plain.squares * 0;
        Real result = products + unless_infinite;
        if (finish.output == CORRELATION) {
            result = as_correlation(result / L::root(x.plain.squares) / L::root(y.plain.squares));
        } else {
            // Units that cancel are divided out together, or the first could overflow.
            const auto are_opposed = (x.unit < 1) != (y.unit < 1);
            result /= x.plain.count - finish.ddof;
            result = are_opposed ? result / (x.unit * y.unit) : result / x.unit / y.unit;
        }
        return same_bits<Word>(result);
    }
};

}  // namespace
