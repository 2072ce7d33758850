# The accumulators, and how their states and their samples lie in memory.

cdef extern from "_cy/accumulate/lanes.hpp" nogil:
    enum:
        SUM, INTEGER_SUM, SQUARES, MOMENTS, INTEGER_MOMENTS, EXTREME, FIRST_VALUE, LAST_VALUE
        PRODUCT, INTEGER_PRODUCT, COMOMENTS
        LATEST_REAL, LATEST_KEY, DECAYING_SUM, DECAYING_MEAN, DECAYING_MOMENTS, ACCUMULATORS
        COUNT, VALUE, POSITION

    const double TRACE, LEAST_TAME_SQUARES, LARGEST_TAME

    ctypedef struct Finish:
        double ddof, min_count, min_weight, limit
        int64_t turn, if_negative, zero, initial
        int output, gives_real, has_initial, fills_empty

    cdef cppclass InLanes:
        int words()
        bint is_plain()
        bint can_be_wild()
        bint needs_order()
        bint takes_nan()
        void clear()
        void load(const int64_t* at, index_t pitch)
        void store(int64_t* at, index_t pitch)
        void take(const int64_t* bits, const int64_t* flags, Vec[int64_t] position,
                  Vec[int64_t] left_out)
        void find_states(int64_t* labels, const int64_t* bits, const int64_t* flags, int64_t groups)
        void take_one(int64_t* at, int64_t bits, int64_t position)
        void merge(...)
        void fold_into(int64_t* at, index_t pitch)
        Vec[int64_t] finish(const Finish& finish)
        Vec[int64_t] finish_or(const Finish& finish, int64_t fill_value)
        Vec[int64_t] wild_lanes(double largest)
        Vec[int64_t] scale()

    cdef cppclass Sums "InLanes<Sum, PLAIN>"(InLanes):
        pass
    cdef cppclass Squares "InLanes<Squares, PLAIN>"(InLanes):
        pass
    cdef cppclass Moments "InLanes<Moments, PLAIN>"(InLanes):
        pass
    cdef cppclass ScaledSums "InLanes<ScaledSum, SAFE>"(InLanes):
        pass
    cdef cppclass ScaledSquares "InLanes<ScaledSquares, SAFE>"(InLanes):
        pass
    cdef cppclass ScaledMoments "InLanes<ScaledMoments, SAFE>"(InLanes):
        pass
    cdef cppclass IntegerSums "InLanes<IntegerSum, SAFE>"(InLanes):
        pass
    cdef cppclass IntegerMoments "InLanes<IntegerMoments, SAFE>"(InLanes):
        pass
    cdef cppclass Products "InLanes<Product, SAFE>"(InLanes):
        pass
    cdef cppclass IntegerProducts "InLanes<IntegerProduct, SAFE>"(InLanes):
        pass
    cdef cppclass Extremes "InLanes<Extreme, SAFE>"(InLanes):
        pass
    cdef cppclass Firsts "InLanes<First, IN_ORDER>"(InLanes):
        pass
    cdef cppclass Lasts "InLanes<Last, IN_ORDER>"(InLanes):
        pass
    cdef cppclass FirstReals "InLanes<FirstReal, IN_ORDER>"(InLanes):
        pass
    cdef cppclass LastReals "InLanes<LastReal, IN_ORDER>"(InLanes):
        pass
    cdef cppclass ExtremeValues "InLanes<ExtremeValue, SAFE>"(InLanes):
        pass
    cdef cppclass LeastReals "InLanes<LeastReal, SAFE>"(InLanes):
        pass
    cdef cppclass GreatestReals "InLanes<GreatestReal, SAFE>"(InLanes):
        pass
    cdef cppclass ShortSums "InLanes<ShortSum, SHORT>"(InLanes):
        pass
    cdef cppclass ShortMoments "InLanes<ShortMoments, SHORT>"(InLanes):
        pass
    cdef cppclass ShortCoMoments "InLanes<ShortCoMoments, SHORT>"(InLanes):
        pass
    cdef cppclass CoMoments "InLanes<CoMoments, SAFE>"(InLanes):
        pass
    cdef cppclass RunningSums "InLanes<RunningSum, SHORT>"(InLanes):
        pass
    cdef cppclass LatestReals "InLanes<LatestReal, IN_ORDER>"(InLanes):
        pass
    cdef cppclass LatestKeys "InLanes<LatestKey, IN_ORDER>"(InLanes):
        pass
    cdef cppclass DecayingSums "InLanes<DecayingSum, IN_ORDER>"(InLanes):
        pass
    cdef cppclass DecayingMeans "InLanes<DecayingMean, IN_ORDER>"(InLanes):
        pass
    cdef cppclass DecayingMoments "InLanes<DecayingMoments, IN_ORDER>"(InLanes):
        pass

ctypedef fused state_t:
    Sums
    Squares
    Moments
    ScaledSums
    ScaledSquares
    ScaledMoments
    IntegerSums
    IntegerMoments
    Products
    IntegerProducts
    Extremes
    Firsts
    Lasts
    FirstReals
    LastReals
    ExtremeValues
    LeastReals
    GreatestReals
    ShortSums
    ShortMoments
    ShortCoMoments
    CoMoments
    RunningSums
    LatestReals
    LatestKeys
    DecayingSums
    DecayingMeans
    DecayingMoments

cdef enum:
    LANES = VEC_BYTES // 8
    MAX_STATE_WORDS = 11
    TAKEN_ONE_BY_ONE = 64

# States side by side, with room up to the end of the last vector.
cdef struct States:
    int64_t* words
    index_t pitch

# Rows of what an accumulator takes: doubles, or keys. Unless a NaN tells, so does a flag, whose
# bits are all set if the sample is missing. Beside doubles, the flags hold their pairs.
cdef struct Samples:
    int64_t* bits
    int64_t* flags
    index_t pitch

# Any label that is not below `groups` means none.
cdef struct Labels:
    const int64_t* each
    index_t groups

# How states become results.
cdef struct Ending:
    Finish finish
    int64_t fill_value
    double largest_tame  # 0 if no state can be wild.


cdef inline States states_from(States states, index_t first) noexcept nogil:
    return States(states.words + first, states.pitch)


cdef inline Samples samples_from(Samples samples, index_t first) noexcept nogil:
    return Samples(samples.bits + first, samples.flags + first, samples.pitch)


cdef inline Vec[int64_t] lanes_from(index_t first) noexcept nogil:
    """All bits are set in those lanes."""
    return Vec[int64_t].splat(0).set_ones(
        Vec[int64_t].iota().greater(Vec[int64_t].splat(first - 1)))


cdef inline bint any_before(Vec[int64_t] flags, index_t end) noexcept nogil:
    return lanes_from(end).greater(flags).any()


cdef inline void take_at(state_t* state, Samples samples, index_t at,
                         index_t position) noexcept nogil:
    state.take(samples.bits + at, samples.flags + at, Vec[int64_t].splat(position),
               Vec[int64_t].splat(0))


cdef inline Vec[int64_t] result_of(state_t* state, const Ending* ending) noexcept nogil:
    if ending.finish.fills_empty:
        return state.finish_or(ending.finish, ending.fill_value)
    return state.finish(ending.finish)
