# The inner loops, built for each accumulator. The engines call them through a table.

cdef extern from "_cy/accumulate/lanes.hpp" nogil:
    enum:
        SUM, INTEGER_SUM, SQUARES, MOMENTS, INTEGER_MOMENTS, EXTREME, FIRST_VALUE, LAST_VALUE
        COUNT, VALUE, POSITION

    const double TRACE, LEAST_TAME_SQUARES, LARGEST_TAME

    ctypedef struct Finish:
        double ddof, min_count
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
        Vec[double] count()
        Vec[int64_t] finish(const Finish& finish)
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
    cdef cppclass Extremes "InLanes<Extreme, SAFE>"(InLanes):
        pass
    cdef cppclass Firsts "InLanes<First, IN_ORDER>"(InLanes):
        pass
    cdef cppclass Lasts "InLanes<Last, IN_ORDER>"(InLanes):
        pass
    cdef cppclass ExtremeValues "InLanes<ExtremeValue, SAFE>"(InLanes):
        pass
    cdef cppclass ExtremeReals "InLanes<ExtremeReal, SAFE>"(InLanes):
        pass
    cdef cppclass ShortSums "InLanes<ShortSum, SHORT>"(InLanes):
        pass
    cdef cppclass ShortMoments "InLanes<ShortMoments, SHORT>"(InLanes):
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
    Extremes
    Firsts
    Lasts
    ExtremeValues
    ExtremeReals
    ShortSums
    ShortMoments

cdef enum:
    LANES = VEC_BYTES // 8
    MAX_STATE_WORDS = 5
    TAKEN_ONE_BY_ONE = 64

# States side by side, with room up to the end of the last vector.
cdef struct States:
    int64_t* words
    index_t pitch

# Rows of what an accumulator takes: doubles, or keys. Unless a NaN tells, so does a flag, whose
# bits are all set if the sample is missing.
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

# Windows in blocks, down each column. A window is a suffix of one block and a prefix of the next
# (van Herk, Gil and Werman), so nothing is ever subtracted.
cdef struct Slide:
    Samples head  # Where the windows start. Their results take its place.
    Samples tail  # One window further on.
    index_t steps, block, columns
    index_t first, window  # The position of the head, and how far on the tail is.
    # Optional, for a single block that is shorter than the window: all that lies between the head
    # and the tail, in two parts. The second takes in the tail.
    States after_head, before_tail
    int64_t* suffixes  # Room for a block of states, a vector wide.

# The first argument of each loop only tells Cython which accumulator it is for.
ctypedef void (*Clear)(void*, States to, index_t n) noexcept nogil
ctypedef void (*TakeColumns)(void*, States to, Samples given, Span rows, index_t n,
                             int sign) noexcept nogil
ctypedef void (*TakeRow)(void*, States to, Samples given, Span positions) noexcept nogil
ctypedef void (*TakeEach)(void*, int64_t* table, Samples given, Span positions,
                          Labels labels) noexcept nogil
ctypedef void (*TakeRows)(void*, States table, Samples given, Span rows, index_t n,
                          Labels labels) noexcept nogil
ctypedef void (*Merge)(void*, States to, States more, index_t n) noexcept nogil
ctypedef bint (*AnyWild)(void*, States states, index_t n, double largest) noexcept nogil
ctypedef void (*Scale)(void*, States states, index_t n, int64_t* units) noexcept nogil
ctypedef void (*FinishAll)(void*, States states, index_t n, const Ending* ending,
                           int64_t* results) noexcept nogil
ctypedef bint (*SlideAll)(void*, const Slide* slide, const Ending* ending) noexcept nogil

cdef struct Loops:
    int words
    bint is_plain, can_be_wild, takes_nan
    Clear clear
    TakeColumns take_columns
    TakeRow take_row
    TakeEach take_each
    TakeRows take_rows
    Merge merge
    AnyWild any_wild
    Scale scale
    FinishAll finish
    SlideAll slide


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
    cdef Vec[int64_t] result = state.finish(ending.finish)
    if not ending.finish.fills_empty:
        return result
    return result.replace(Vec[double].splat(ending.finish.min_count).greater(state.count()),
                          Vec[int64_t].splat(ending.fill_value))


cdef void clear(state_t* tag, States to, index_t n) noexcept nogil:
    cdef state_t state
    cdef index_t at, vector
    state.clear()
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.store(to.words + at, to.pitch)


cdef void take_columns(state_t* tag, States to, Samples given, Span rows, index_t n,
                       int sign) noexcept nogil:
    """Each of `n` states takes its column. The positions are `rows`, times `sign`."""
    cdef state_t state
    cdef index_t at, row, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(to.words + at, to.pitch)
        for row in range(rows.count):
            take_at(&state, given, row * given.pitch + at, sign * (rows.start + row))
        state.store(to.words + at, to.pitch)


cdef void take_row(state_t* tag, States to, Samples given, Span positions) noexcept nogil:
    """One state takes them all."""
    cdef Vec[int64_t] places = Vec[int64_t].iota() + Vec[int64_t].splat(positions.start)
    cdef index_t whole = positions.count & -LANES, at, vector
    cdef state_t state
    state.clear()
    if state.needs_order():  # Only the first lane takes any.
        for at in range(positions.count):
            state.take(given.bits + at, given.flags + at, places, lanes_from(1))
        state.fold_into(to.words, to.pitch)
        return
    for vector in range(ceil_div(whole, LANES)):
        at = vector * LANES
        state.take(given.bits + at, given.flags + at, places, Vec[int64_t].splat(0))
        places = places + Vec[int64_t].splat(LANES)
    state.take(given.bits + whole, given.flags + whole, places, lanes_from(positions.count - whole))
    state.fold_into(to.words, to.pitch)


cdef inline index_t group_at(Labels labels, index_t i) noexcept nogil:
    """Another thread may have changed the label since it was validated."""
    return <index_t>min(<size_t>atomic_get(labels.each + i), <size_t>labels.groups)


cdef void take_each(state_t* tag, int64_t* table, Samples given, Span positions,
                    Labels labels) noexcept nogil:
    """The table has one state after another: one for each group, and then one for each lane."""
    cdef state_t state
    cdef int64_t[TAKEN_ONE_BY_ONE] offsets
    cdef index_t at, i
    Vec[int64_t].splat(0).store(offsets + (positions.count - 1 & -LANES))  # Past the last label.
    memcpy(offsets, labels.each, positions.count * sizeof(int64_t))
    for i in range(ceil_div(positions.count, LANES)):
        at = i * LANES
        state.find_states(offsets + at, given.bits + at, given.flags + at, labels.groups)
    for i in range(positions.count):
        state.take_one(table + offsets[i], given.bits[i], positions.start + i)


cdef void take_rows(state_t* tag, States table, Samples given, Span rows, index_t n,
                    Labels labels) noexcept nogil:
    """The table has `n` states for each group, and for none."""
    cdef state_t state
    cdef int64_t* own
    cdef index_t row, vector
    for row in range(rows.count):
        own = table.words + group_at(labels, row) * state.words() * table.pitch
        for vector in range(ceil_div(n, LANES)):
            state.load(own + vector * LANES, table.pitch)
            take_at(&state, given, row * given.pitch + vector * LANES, rows.start + row)
            state.store(own + vector * LANES, table.pitch)


cdef void merge(state_t* tag, States to, States more, index_t n) noexcept nogil:
    cdef state_t state, other
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(to.words + at, to.pitch)
        other.load(more.words + at, more.pitch)
        state.merge(other)
        state.store(to.words + at, to.pitch)


cdef bint any_wild(state_t* tag, States states, index_t n, double largest) noexcept nogil:
    cdef state_t state
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(states.words + at, states.pitch)
        if any_before(state.wild_lanes(largest), n - at):
            return True
    return False


cdef void scale(state_t* tag, States states, index_t n, int64_t* units) noexcept nogil:
    cdef state_t state
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(states.words + at, states.pitch)
        state.scale().store(units + at)
        state.store(states.words + at, states.pitch)


cdef void finish(state_t* tag, States states, index_t n, const Ending* given,
                 int64_t* results) noexcept nogil:
    cdef Ending ending = given[0]  # A copy can stay in registers.
    cdef state_t state
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(states.words + at, states.pitch)
        result_of(&state, &ending).store(results + at)


cdef bint slide(state_t* tag, const Slide* given, const Ending* given_ending) noexcept nogil:
    """Returns whether a window was wild. Positions are negated, so that the last of ties wins."""
    cdef Slide s = given[0]
    cdef Ending ending = given_ending[0]
    cdef state_t suffix, prefix, window
    cdef index_t pitch = s.head.pitch, state_size = suffix.words() * LANES
    cdef index_t vector, column, start, at, row
    cdef Vec[int64_t] wild
    cdef bint is_wild = False
    for vector in range(ceil_div(s.columns, LANES)):
        column = vector * LANES
        wild, start = Vec[int64_t].splat(0), 0
        while start < s.steps:
            at = start * pitch + column
            suffix.clear()
            prefix.clear()
            if s.after_head.words != NULL:
                suffix.load(s.after_head.words + column, s.after_head.pitch)
                prefix.load(s.before_tail.words + column, s.before_tail.pitch)
            for row in range(s.block - 1, -1, -1):
                take_at(&suffix, s.head, at + row * pitch, -(s.first + start + row))
                suffix.store(s.suffixes + row * state_size, LANES)
            for row in range(min(s.block, s.steps - start)):
                window.load(s.suffixes + row * state_size, LANES)
                window.merge(prefix)
                if ending.largest_tame:
                    wild = wild | window.wild_lanes(ending.largest_tame)
                result_of(&window, &ending).store(s.head.bits + at + row * pitch)
                take_at(&prefix, s.tail, at + row * pitch, -(s.first + s.window + start + row))
            if s.after_head.words != NULL:
                prefix.store(s.before_tail.words + column, s.before_tail.pitch)
            start += s.block
        is_wild |= any_before(wild, s.columns - column)
    return is_wild


cdef Loops loops_of(state_t* tag) noexcept:
    cdef state_t state
    return Loops(
        state.words(), state.is_plain(), state.can_be_wild(), state.takes_nan(),
        <Clear>clear[state_t], <TakeColumns>take_columns[state_t], <TakeRow>take_row[state_t],
        <TakeEach>take_each[state_t], <TakeRows>take_rows[state_t], <Merge>merge[state_t],
        <AnyWild>any_wild[state_t], <Scale>scale[state_t], <FinishAll>finish[state_t],
        <SlideAll>slide[state_t])


# A job runs with the quick loops, and again with the safe ones if a state turns out wild.
cdef Loops[LAST_VALUE + 1] quick_loops, safe_loops
quick_loops[SUM], safe_loops[SUM] = loops_of(<Sums*>NULL), loops_of(<ScaledSums*>NULL)
quick_loops[SQUARES], safe_loops[SQUARES] = loops_of(<Squares*>NULL), loops_of(<ScaledSquares*>NULL)
quick_loops[MOMENTS], safe_loops[MOMENTS] = loops_of(<Moments*>NULL), loops_of(<ScaledMoments*>NULL)
quick_loops[INTEGER_MOMENTS] = quick_loops[MOMENTS]
safe_loops[INTEGER_MOMENTS] = loops_of(<IntegerMoments*>NULL)
quick_loops[INTEGER_SUM] = safe_loops[INTEGER_SUM] = loops_of(<IntegerSums*>NULL)
quick_loops[EXTREME] = safe_loops[EXTREME] = loops_of(<Extremes*>NULL)
quick_loops[FIRST_VALUE] = safe_loops[FIRST_VALUE] = loops_of(<Firsts*>NULL)
quick_loops[LAST_VALUE] = safe_loops[LAST_VALUE] = loops_of(<Lasts*>NULL)

cdef Loops short_sums = loops_of(<ShortSums*>NULL), short_moments = loops_of(<ShortMoments*>NULL)
cdef Loops extreme_values = loops_of(<ExtremeValues*>NULL)
cdef Loops extreme_reals = loops_of(<ExtremeReals*>NULL)
