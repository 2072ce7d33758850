// The accumulators on vectors, with a state in each lane. In memory, each word of a state is in a
// row of its own, and the rows are `pitch` words apart.
#pragma once

#include "../core/vec.hpp"
#include "../../_rules/accumulators.hpp"

namespace {

struct AllLanes {
    typedef Vec<double>::Raw Real;
    typedef Register<long long, VEC_BYTES>::type Word;
    typedef Register<unsigned long long, VEC_BYTES>::type Bits;

    template <class Flags>
    static RULE bool any(Flags flags) {
        return Vec<int64_t>::splat(0).greater({(Vec<int64_t>::Raw)flags}).any();
    }

    template <class Function, class... Lanes>
    static RULE Real each(Function function, Lanes... lanes) {
        double results[Vec<double>::LANES];
#pragma GCC unroll 1  // As a loop, it may be vectorised again.
        for (int i = 0; i < Vec<double>::LANES; i++) results[i] = function(lanes[i]...);
        return Vec<double>::load(results).raw;
    }

    static RULE Real as_floats(Real x) {
        Register<float, VEC_BYTES / 2>::type floats = __builtin_convertvector(x, decltype(floats));
        return Vec<double>::load((const float*)&floats).raw;
    }
};

// A plain accumulator is one that `Scaled` makes safe.
template <template <class> class Of, bool IS_PLAIN>
struct InLanes {
    LANE_TYPES(AllLanes);
    typedef Vec<int64_t> Words;
    typedef Of<AllLanes> State;
    typedef Of<OneLane> One;
    static constexpr int WORDS = sizeof(One) / sizeof(int64_t);
    State state;

    static constexpr int words() { return WORDS; }
    static constexpr bool is_plain() { return IS_PLAIN; }
    static constexpr bool takes_nan() { return State::TAKES_NAN_AS_MISSING; }
    static RULE Words as_words(Word word) { return {(Words::Raw)word}; }

#define FOR_EACH_WORD _Pragma("GCC unroll 8") for (int i = 0; i < WORDS; i++)
    RULE void clear() { state = State{}; }
    RULE void load(const int64_t* from, ptrdiff_t pitch) {
        FOR_EACH_WORD ((Word*)&state)[i] = (Word)Words::load(from + i * pitch).raw;
    }
    RULE void store(int64_t* to, ptrdiff_t pitch) const {
        FOR_EACH_WORD as_words(((const Word*)&state)[i]).store(to + i * pitch);
    }

    // A sample is missing if it is NaN, or else if all bits of its flag are set.
    template <class L>
    static RULE Sample<L> sample(typename L::Word bits, typename L::Word flag,
                                 typename L::Word position) {
        const auto x = same_bits<typename L::Real>(bits);
        if constexpr (takes_nan()) flag |= x == x ? typename L::Word{} : typename L::Word{} - 1;
        const auto weight = same_bits<long long>(1.0) & ~flag;
        return {bits & ~flag, same_bits<typename L::Real>(weight), position};
    }
    RULE void take(const int64_t* bits, const int64_t* flags, Words position, Words left_out) {
        if constexpr (!takes_nan()) left_out = left_out | Words::load(flags);
        state.take(sample<AllLanes>((Word)Words::load(bits).raw, (Word)left_out.raw,
                                    (Word)position.raw));
    }
    static RULE void take_one(int64_t* at, ptrdiff_t pitch, const int64_t* bits,
                              const int64_t* flag, int64_t position) {
        One one;
        FOR_EACH_WORD memcpy((int64_t*)&one + i, at + i * pitch, sizeof(int64_t));
        one.take(sample<OneLane>(*bits, takes_nan() ? 0 : *flag, position));
        FOR_EACH_WORD memcpy(at + i * pitch, (int64_t*)&one + i, sizeof(int64_t));
    }

    RULE void merge(const InLanes& other) { state.merge(other.state); }

    // Merges all the lanes into one state in memory.
    template <int Half = Words::LANES / 2>
    RULE void fold_into(int64_t* at, ptrdiff_t pitch) {
        InLanes other;
        if constexpr (Half > 0) {
            FOR_EACH_WORD ((Words*)&other)[i] = ((Words*)this)[i].template swap_lanes<Half>();
            merge(other), fold_into<Half / 2>(at, pitch);
        } else {
            FOR_EACH_WORD ((Words*)&other)[i] = Words::splat(at[i * pitch]);
            other.merge(*this);
            FOR_EACH_WORD at[i * pitch] = ((Words*)&other)[i].raw[0];
        }
    }
#undef FOR_EACH_WORD

    RULE Vec<double> count() const { return {count_of(state)}; }
    RULE Words finish(const Finish& finish) const { return as_words(state.finish(finish)); }

    // All bits are set in a lane that is wild.
    RULE Words wild_lanes(double largest) const {
        if constexpr (IS_PLAIN) return {(Words::Raw)state.is_wild(largest)};
        else return Words::splat(0);
    }
    // Becomes the first words of a `Scaled`, and returns the last.
    RULE Words scale() {
        if constexpr (IS_PLAIN) {
            const auto scaled = Scaled<State>::of(state);
            state = scaled.plain;
            return {(Words::Raw)scaled.unit};
        } else {
            return Words::splat(0);
        }
    }
};

template <class L>
using ScaledSum = Scaled<Sum<L>>;
template <class L>
using ScaledSquares = Scaled<Squares<L>>;
template <class L>
using ScaledMoments = Scaled<Moments<L>>;

}  // namespace
