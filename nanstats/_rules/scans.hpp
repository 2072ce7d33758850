// The states of scans, which give a result after each value. They take and merge in order.
// It follows accumulators.hpp.

namespace {

// A merge moves all into `before`. So where one stretch ends and the next begins, both round alike,
// and the sums of positive values never fall.
template <class L>
struct RunningSum {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Real count{}, before{}, total{};

    RULE void take(Sample<L> sample) { total += sample.real(); }
    RULE void merge(const RunningSum& other) {
        before = (before + total) + (other.before + other.total), total = Real{};
    }
    RULE Word finish(const Finish&) const { return same_bits<Word>(before + total); }
    RULE auto is_wild(double largest) const {
        return Sum<L>{count, size_of(before) + size_of(total)}.is_wild(largest);
    }
};

// The last value, as a double or as a key, and how many positions have followed it.
template <class L, bool IS_REAL>
struct Latest {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = IS_REAL;
    Real count{}, age{};
    Word bits{};

    RULE void take(Sample<L> sample) { merge({sample.weight, 1 - sample.weight, sample.bits}); }
    RULE void merge(const Latest& other) {
        const auto is_kept = other.count == 0;
        age = (is_kept ? age : Real{}) + other.age, bits = is_kept ? bits : other.bits;
        count += other.count;
    }
    RULE Word finish(const Finish& finish) const {
        return IS_REAL ? bits : Extreme<L>{count, bits}.finish(finish);
    }
};

template <class L, bool IS_REAL>
RULE auto has_too_few(const Latest<L, IS_REAL>& state, const Finish& finish) {
    return (state.count == 0) | (state.age > finish.limit);
}

// The product of two decays. It stops short of the subnormals, which are slow, so only an alpha of
// 1 makes it 0.
template <class Real>
RULE Real faded(Real a, Real b) {
    return larger(a * b, smaller(smaller(a, b), Real{} + 0x1p-960));
}

// A decay of 0 forgets an infinity too.
template <class Real>
RULE Real decayed(Real x, Real decay) { return decay == 0 ? Real{} : x * decay; }

// What is kept of weighted values. `absorb` lets them decay, and adds those that follow.
// Adding -0 changes nothing, so the compiler drops the terms that a single value lacks.

template <class L>
struct WeightedSum {
    LANE_TYPES(L);
    Real weight{}, total{};

    static RULE WeightedSum of(Sample<L> sample) { return {sample.weight, sample.real()}; }
    RULE void absorb(Real decay, const WeightedSum& other) {
        weight = weight * decay + other.weight, total = decayed(total, decay) + other.total;
    }
    RULE Real finish(const Finish& finish, Real pending) const {
        return decayed(finish.output == COUNT ? weight : total, pending);
    }
};

template <class L>
struct WeightedMean {
    LANE_TYPES(L);
    Real weight{}, mean{};

    static RULE WeightedMean of(Sample<L> sample) { return {sample.weight, sample.real()}; }
    RULE void absorb(Real decay, const WeightedMean& other) {
        const Real own = weight * decay;
        weight = own + other.weight;
        const Real unit = 1 / larger(weight, Real{} + 1);
        const Real blend = decayed(mean, own * unit) + other.mean * (other.weight * unit);
        mean = (other.weight == 0) | (other.mean == mean) ? mean : blend;
    }
    RULE Real finish(const Finish&, Real pending) const {
        return pending == 0 ? Real{} + NAN : mean;
    }
};

// The center is the latest value, so that neither a large mean nor an old spike costs digits.
template <class L>
struct WeightedMoments {
    LANE_TYPES(L);
    Real weight{}, center{}, drift{}, squares{};
    Real pairs{};  // The sum of the products of the weights of any two values.

    static RULE WeightedMoments of(Sample<L> sample) {
        return {sample.weight, sample.real(), -Real{}, -Real{}, -Real{}};
    }
    RULE void absorb(Real decay, const WeightedMoments& other) {
        const Real own = weight * decay, both = own * other.weight;
        weight = own + other.weight;
        const Real share = own / larger(weight, Real{} + 1);
        const Real gap = both == 0 ? Real{} : ((other.center - center) + other.drift) - drift;
        const Real step = gap * share;
        squares = decayed(squares, decay) + other.squares + gap * step * other.weight;
        pairs = pairs * decay * decay + other.pairs + (both + both);
        center = other.weight == 0 ? center : other.center;
        drift = other.weight == 0 ? drift : other.drift - step;
    }
    RULE Real finish(const Finish& finish, Real pending) const {
        const Real variance = squares * weight / pairs + (squares - squares);
        const Real result = finish.output == DEVIATION ? L::root(variance) : variance;
        return pending == 0 ? Real{} + NAN : result;
    }
};

// Each position multiplies the weights before it by 1 - alpha. That is put off while values are
// missing, or the weights would vanish in a long gap, and with them a mean.
template <class L, class Weighted>
struct Decaying {
    LANE_TYPES(L);
    static constexpr bool TAKES_NAN_AS_MISSING = true;
    Real count{};
    Real mass{};  // The decayed sum of the alphas of the values, which `min_weight` is about.
    Real through = Real{} + 1, pending = Real{} + 1;  // The decays up to the last value, and since.
    Weighted weighted;

    RULE void take(Sample<L> sample) {
        const Real decay = 1 - sample.paired;
        mass = mass * decay + sample.paired * sample.weight;
        follow(sample.weight, faded(pending, decay), Real{} + 1, Weighted::of(sample));
    }

    RULE void merge(const Decaying& other) {
        mass = mass * faded(other.through, other.pending) + other.mass;
        const Real gap = faded(pending, other.count == 0 ? other.pending : other.through);
        follow(other.count, gap, other.pending, other.weighted);
    }

    // `gap` is the decay from the last value here to the last of `more`, or else to their end.
    RULE void follow(Real more, Real gap, Real after, const Weighted& other) {
        const Real decay = more == 0 ? Real{} + 1 : gap;
        weighted.absorb(decay, other);
        count += more, through = faded(through, decay), pending = more == 0 ? gap : after;
    }

    RULE Word finish(const Finish& finish) const {
        return same_bits<Word>(weighted.finish(finish, pending));
    }
};

template <class L, class Weighted>
RULE auto has_too_few(const Decaying<L, Weighted>& state, const Finish& finish) {
    return (state.count < finish.min_count) | (state.mass < finish.min_weight);
}

}  // namespace
