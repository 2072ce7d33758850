# What the order statistics of windows share. Slices are series, and each position has a result.

cdef struct Moving:
    OrderJob job
    Operand results  # Those of the first quantile.
    index_t row_bytes  # From one quantile's results to the next's.
    index_t window, before, min_count  # For windows by time, the first is only a bound.
    Timing timing
    bint gives_ranks  # Then the job's median is of no account.
    index_t width, steps  # The series and the results of each in a block.
    index_t blocks_in_task
    bint holds_keys  # Otherwise a long window's keys are gathered from the values when needed.


cdef inline index_t count_blocks(const Moving* m) noexcept nogil:
    return ceil_div(m.job.slices, m.width) * ceil_div(m.job.length, m.steps)


cdef inline void find_block(const Moving* m, index_t block, Span* series,
                            Span* steps) noexcept nogil:
    """Blocks that are adjacent in memory have adjacent numbers."""
    cdef index_t across = ceil_div(m.job.slices, m.width), along = ceil_div(m.job.length, m.steps)
    cdef bint is_across = interleaved(&m.job.source.operands[VALUES])
    series[0] = part_of(m.job.slices, m.width, block % across if is_across else block // along)
    steps[0] = part_of(m.job.length, m.steps, block // across if is_across else block % along)


cdef inline Span reach_of(const Moving* m, Span steps) noexcept nogil:
    """The positions that the windows of `steps` have within the series."""
    if m.timing.times != NULL:
        return timed_reach(&m.timing, steps)
    cdef index_t start = max(0, steps.start - m.before)
    cdef index_t end = min(m.job.length, steps.start + steps.count - 1 - m.before + m.window)
    return Span(start, end - start)


cdef inline char* place_of(const Moving* m, index_t series, index_t step) noexcept nogil:
    return (<char*>m.results.data + offset_of(&m.results.slices, series)
            + step * m.results.positions.strides[0])


cdef inline void put_apart(const item_t* items, index_t n, char* to, index_t stride) noexcept nogil:
    cdef index_t i
    for i in range(n):
        (<item_t*>(to + i * stride))[0] = items[i]


cdef void put_results(const Moving* m, const char* items, index_t n, char* to,
                      index_t stride) noexcept nogil:
    if m.results.itemsize == 1:
        put_apart(<const uint8_t*>items, n, to, stride)
    elif m.results.itemsize == 2:
        put_apart(<const uint16_t*>items, n, to, stride)
    elif m.results.itemsize == 4:
        put_apart(<const uint32_t*>items, n, to, stride)
    else:
        put_apart(<const uint64_t*>items, n, to, stride)


cdef inline double rank_in_window(double balance, double count) noexcept nogil:
    """From -1 to 1. `balance` is how many more values lie below than above."""
    return balance / max(count - 1, 1.0)
