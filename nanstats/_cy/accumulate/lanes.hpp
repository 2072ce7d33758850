// The accumulators on vectors, with a state in each lane. In memory, each word of a state is in a
// row of its own, and the rows are `pitch` words apart.
#pragma once

#include "../core/vec.hpp"
#include "../../_rules/accumulators.hpp"
#include "../../_rules/light_accumulators.hpp"
#include "../../_rules/comoments.hpp"
#include "../../_rules/scans.hpp"

namespace {

struct AllLanes {
    typedef Vec<double>::Raw Real;
    typedef Register<long long, VEC_BYTES>::type Word;
    typedef Register<unsigned long long, VEC_BYTES>::type Bits;

    template <class Flags>
    static RULE bool any(Flags flags) {
        return Vec<int64_t>{(Vec<int64_t>::Raw)flags}.any_negative();
    }

    static RULE Real root(Real x) { return Vec<double>{x}.root().raw; }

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

// A plain state may turn out wild, and is made safe by `Scaled`. A short one has no `Scaled`.
enum Manner { SAFE, PLAIN, SHORT, IN_ORDER };

template <template <class> class Of, Manner MANNER>
struct InLanes {
    LANE_TYPES(AllLanes);
    typedef Vec<int64_t> Words;
    typedef Of<AllLanes> State;
    static constexpr int WORDS = sizeof(Of<OneLane>) / sizeof(int64_t);
    State state;

    static constexpr int words() { return WORDS; }
    static constexpr bool is_plain() { return MANNER == PLAIN; }
    static constexpr bool can_be_wild() { return MANNER == PLAIN || MANNER == SHORT; }
    static constexpr bool needs_order() { return MANNER == IN_ORDER; }
    static constexpr bool takes_nan() { return State::TAKES_NAN_AS_MISSING; }
    static RULE Words as_words(Word word) { return {(Words::Raw)word}; }

#define FOR_EACH_WORD _Pragma("GCC unroll 16") for (int i = 0; i < WORDS; i++)
    RULE void clear() { state = State{}; }
    RULE void load(const int64_t* from, ptrdiff_t pitch) {
        FOR_EACH_WORD ((Word*)&state)[i] = (Word)Words::load(from + i * pitch).raw;
    }
    RULE void store(int64_t* to, ptrdiff_t pitch) const {
        FOR_EACH_WORD as_words(((const Word*)&state)[i]).store(to + i * pitch);
    }

    // A sample is missing if it is NaN, or else if all bits of its flag are set.
    static RULE Words with_missing(Words left_out, const int64_t* bits, const int64_t* flags) {
        if constexpr (!takes_nan()) return left_out | Words::load(flags);
        else return left_out.set_ones(~bit_cast<double>(Words::load(bits)).is_number());
    }
    RULE void take(const int64_t* bits, const int64_t* flags, Words position, Words left_out) {
        const Word kept = ~(Word)with_missing(left_out, bits, flags).raw;
        const Real weight = Real(same_bits<long long>(1.0) & kept);
        state.take({(Word)Words::load(bits).raw & kept, weight, (Word)position.raw,
                    (Real)Words::load(flags).raw});
    }

    // Turns a vector of labels into the offsets of their states. After those of the groups, each
    // lane has a spare state for the samples that do not count, so that none waits for another.
    static RULE void find_states(int64_t* labels, const int64_t* bits, const int64_t* flags,
                                 int64_t groups) {
        const Word label = (Word)Words::load(labels).raw;
        const Word has_none = (label < 0) | (label >= groups);
        const Word is_out = (Word)with_missing(as_words(has_none), bits, flags).raw;
        Word spare;
        for (int lane = 0; lane < Words::LANES; lane++) spare[lane] = lane;
        const Bits which = Bits(is_out < 0 ? spare + groups : label);
        as_words(Word(which * WORDS)).store(labels);
    }
    // Into a state whose words are side by side. Vectors choose without branches; one lane serves.
    static RULE void take_one(int64_t* at, int64_t bits, int64_t position) {
        InLanes one;
        FOR_EACH_WORD ((Word*)&one)[i] = Word{} + at[i];
        one.state.take({Word{} + bits, Real{} + 1, Word{} + position});
        FOR_EACH_WORD at[i] = ((Word*)&one)[i][0];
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

    RULE Words finish(const Finish& finish) const { return as_words(state.finish(finish)); }
    RULE Words finish_or(const Finish& finish, int64_t fill_value) const {
        // As doubles, because SSE2 has no choice between 64-bit integers.
        const Real filling = same_bits<Real>(Word{} + fill_value);
        const Real result = same_bits<Real>(state.finish(finish));
        return as_words(same_bits<Word>(has_too_few(state, finish) ? filling : result));
    }

    // All bits are set in a lane that is wild.
    RULE Words wild_lanes(double largest) const {
        if constexpr (can_be_wild()) return {(Words::Raw)state.is_wild(largest)};
        else return Words::splat(0);
    }
    // Becomes the first words of a `Scaled`, and returns the last.
    RULE Words scale() {
        if constexpr (is_plain()) {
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
template <class L>
using First = End<L, false>;
template <class L>
using Last = End<L, true>;
template <class L>
using FirstReal = EndReal<L, false>;
template <class L>
using LastReal = EndReal<L, true>;
template <class L>
using LeastReal = ExtremeReal<L, false>;
template <class L>
using GreatestReal = ExtremeReal<L, true>;
template <class L>
using LatestReal = Latest<L, true>;
template <class L>
using LatestKey = Latest<L, false>;
template <class L>
using DecayingSum = Decaying<L, WeightedSum<L>>;
template <class L>
using DecayingMean = Decaying<L, WeightedMean<L>>;
template <class L>
using DecayingMoments = Decaying<L, WeightedMoments<L>>;

}  // namespace
