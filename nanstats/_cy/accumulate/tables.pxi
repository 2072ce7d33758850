# Each accumulator's loops, which the engines call through a table. It has only those for the
# shapes that use the accumulator, so that no others are compiled.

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
ctypedef bint (*SlideBetween)(void*, const Bounded* windows, const Ending* ending) noexcept nogil
ctypedef void (*Scan)(void*, States states, const Leg* leg, const Ending* ending) noexcept nogil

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
    SlideBetween slide_between
    Scan scan


cdef Loops common_loops(state_t* tag) noexcept:
    cdef state_t state
    cdef Loops loops
    memset(&loops, 0, sizeof(Loops))
    loops.words, loops.takes_nan = state.words(), state.takes_nan()
    loops.is_plain, loops.can_be_wild = state.is_plain(), state.can_be_wild()
    loops.clear, loops.merge = <Clear>clear[state_t], <Merge>merge[state_t]
    loops.any_wild = <AnyWild>any_wild[state_t]
    return loops


cdef Loops for_slices(state_t* tag) noexcept:
    cdef Loops loops = common_loops(tag)
    loops.take_columns, loops.scale = <TakeColumns>take_columns[state_t], <Scale>scale[state_t]
    loops.take_row, loops.finish = <TakeRow>take_row[state_t], <FinishAll>finish[state_t]
    return loops


cdef Loops for_groups(state_t* tag) noexcept:
    """And for slices."""
    cdef Loops loops = for_slices(tag)
    loops.take_each, loops.take_rows = <TakeEach>take_each[state_t], <TakeRows>take_rows[state_t]
    return loops


cdef Loops with_windows(Loops loops, state_t* tag) noexcept:
    loops.take_columns, loops.slide = <TakeColumns>take_columns[state_t], <SlideAll>slide[state_t]
    loops.slide_between = <SlideBetween>slide_between[state_t]
    return loops


cdef Loops with_scans(Loops loops, state_t* tag) noexcept:
    loops.scan = <Scan>scan[state_t]
    return loops


cdef Loops for_all_but_scans(state_t* tag) noexcept:
    return with_windows(for_groups(tag), tag)


cdef Loops for_windows(state_t* tag) noexcept:
    return with_windows(common_loops(tag), tag)


cdef Loops for_scans(state_t* tag) noexcept:
    return with_scans(common_loops(tag), tag)


# A job runs with the quick loops, and again with the safe ones if a state turns out wild.
cdef Loops[ACCUMULATORS] quick_loops, safe_loops
quick_loops[SUM] = for_all_but_scans(<Sums*>NULL)
safe_loops[SUM] = with_scans(for_all_but_scans(<ScaledSums*>NULL), <ScaledSums*>NULL)
quick_loops[SQUARES] = for_slices(<Squares*>NULL)
safe_loops[SQUARES] = for_slices(<ScaledSquares*>NULL)
quick_loops[MOMENTS] = quick_loops[INTEGER_MOMENTS] = for_groups(<Moments*>NULL)
safe_loops[MOMENTS] = for_all_but_scans(<ScaledMoments*>NULL)
safe_loops[INTEGER_MOMENTS] = for_all_but_scans(<IntegerMoments*>NULL)
quick_loops[COMOMENTS] = for_windows(<ShortCoMoments*>NULL)
safe_loops[COMOMENTS] = for_windows(<CoMoments*>NULL)


cdef void never_wild(int accumulator, Loops loops) noexcept:
    quick_loops[accumulator] = safe_loops[accumulator] = loops


never_wild(INTEGER_SUM, with_scans(for_all_but_scans(<IntegerSums*>NULL), <IntegerSums*>NULL))
never_wild(PRODUCT, with_scans(for_groups(<Products*>NULL), <Products*>NULL))
never_wild(INTEGER_PRODUCT, with_scans(for_groups(<IntegerProducts*>NULL), <IntegerProducts*>NULL))
never_wild(EXTREME, for_all_but_scans(<Extremes*>NULL))
never_wild(FIRST_VALUE, for_groups(<Firsts*>NULL))
never_wild(LAST_VALUE, for_groups(<Lasts*>NULL))
never_wild(LATEST_REAL, for_scans(<LatestReals*>NULL))
never_wild(LATEST_KEY, for_scans(<LatestKeys*>NULL))
never_wild(DECAYING_SUM, for_scans(<DecayingSums*>NULL))
never_wild(DECAYING_MEAN, for_scans(<DecayingMeans*>NULL))
never_wild(DECAYING_MOMENTS, for_scans(<DecayingMoments*>NULL))

cdef Loops short_sums = for_all_but_scans(<ShortSums*>NULL)
cdef Loops short_moments = for_all_but_scans(<ShortMoments*>NULL)
cdef Loops running_sums = for_scans(<RunningSums*>NULL)
cdef Loops extreme_values = for_all_but_scans(<ExtremeValues*>NULL)
cdef Loops least_reals = for_all_but_scans(<LeastReals*>NULL)
cdef Loops greatest_reals = for_all_but_scans(<GreatestReals*>NULL)
cdef Loops first_reals = for_groups(<FirstReals*>NULL), last_reals = for_groups(<LastReals*>NULL)
