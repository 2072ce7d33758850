# Long windows for which a cursor will not do: ranks, MADs, and all windows by time. In a ranked
# block, a window is a set of ranks that can be counted and indexed.

cdef struct Walker:
    CountedSet members
    index_t start, end, count  # Of the window, whose positions are counted from the block's first.
    index_t nearest  # Where the run of the values nearest to the median began, in the last window.


cdef inline bint needs_counting(const Moving* m) noexcept nogil:
    return m.gives_ranks or m.job.robust != NULL or m.timing.times != NULL


cdef inline void bound_steps(const Moving* m, const RankedBlock* b, const Walker* w, Span steps,
                             index_t* starts, index_t* ends) noexcept nogil:
    cdef index_t first = steps.start - m.before - b.reach.start, i
    if m.timing.times != NULL:
        starts[0], ends[0] = w.start, w.end
        find_bounds(&m.timing, b.reach, steps, starts, ends)
        return
    for i in range(steps.count):
        starts[i], ends[i] = max(first + i, 0), min(first + i + m.window, b.reach.count)


cdef inline void move_window(Walker* w, const RankedBlock* b, index_t start,
                             index_t end) noexcept nogil:
    """Missing values come and go as one member above all others, where they are never counted."""
    while w.end < end:
        change_member(&w.members, b.ranks[w.end], 1)
        w.count, w.end = w.count + (b.ranks[w.end] != b.missing_rank), w.end + 1
    while w.start < start:
        change_member(&w.members, b.ranks[w.start], -1)
        w.count, w.start = w.count - (b.ranks[w.start] != b.missing_rank), w.start + 1


cdef inline double rank_of(const Walker* w, const RankedBlock* b, index_t position) noexcept nogil:
    if b.ranks[position] == b.missing_rank:
        return NAN
    cdef const int32_t* run = <const int32_t*>(b.ordered + b.ranks[position])
    return rank_in_window(
        members_below(&w.members, run[0]) - (w.count - members_below(&w.members, run[1])), w.count)


cdef inline double deviation_in(const Moving* m, Walker* w, const RankedBlock* b) noexcept nogil:
    """The run is looked for where it last was, and then further and further from there."""
    cdef SparseWindow window = SparseWindow(<const double*>b.ordered, &w.members, w.count)
    cdef bint is_single = has_single_distances(&m.job)
    cdef double center = <float>median_of(window) if is_single else median_of(window)
    cdef index_t last = w.count // 2, least = min(w.nearest, last), most = least, step = 1
    if not fabs(center) < INFINITY:
        return NAN
    while most < last and starts_later(window, center, most):
        least, most, step = most + 1, min(most + step, last), 2 * step
    if step == 1:
        while least and not starts_later(window, center, least - 1):
            least, most, step = max(least - step, 0), least - 1, 2 * step
    w.nearest = nearest_run(window, center, least, most)
    return deviation_from_run(window, center, w.nearest, is_single)


cdef void keys_to_values(const Source* source, RankedBlock* b) noexcept nogil:
    """In place. Wide integers are counted from their middle, so that doubles tell them apart."""
    cdef double* values = <double*>b.ordered
    cdef int64_t middle = b.ordered[b.count // 2] if b.count else 0
    cdef index_t i
    if source.kind == FLOAT or source.bits < 64:
        decode_doubles(source, b.ordered, b.count, values)
        return
    for i in range(b.count):
        values[i] = (<double>gap_between(middle, b.ordered[i])
                     - <double>gap_between(b.ordered[i], middle))


cdef void walk_counting(const Moving* m, RankedBlock* b, double q, Span steps,
                        char* to) noexcept nogil:
    """The results are put side by side."""
    cdef index_t size = m.results.itemsize, least = max(m.min_count, 1), batch, i
    cdef index_t[BATCH] starts, ends
    cdef int64_t[BATCH] low, high
    cdef double[BATCH] valid, reals
    cdef Position position
    cdef Walker w
    cdef Span part
    clear_counted_set(&w.members, b.set_memory, b.missing_rank)
    w.start = w.end = w.count = w.nearest = 0
    if m.job.robust != NULL:
        keys_to_values(&m.job.source, b)
    for batch in range(ceil_div(steps.count, BATCH)):
        part = part_of(steps.count, BATCH, batch)
        bound_steps(m, b, &w, Span(steps.start + part.start, part.count), starts, ends)
        for i in range(part.count):
            move_window(&w, b, starts[i], ends[i])
            if w.count < least:
                valid[i], reals[i], low[i], high[i] = 0, NAN, 0, 0
            elif m.gives_ranks:
                reals[i] = rank_of(&w, b, steps.start + part.start + i - b.reach.start)
            elif m.job.robust != NULL:
                reals[i] = deviation_in(m, &w, b)
            else:
                position = locate(m.job.method, w.count, q)
                valid[i], reals[i] = w.count, position.fraction
                low[i] = b.ordered[member_at(&w.members, <index_t>position.low)]
                high[i] = b.ordered[member_at(&w.members, <index_t>position.high)]
        if m.gives_ranks or m.job.robust != NULL:
            put_floats(&m.job, reals, part.count, to + part.start * size, size)
        else:
            finish(&m.job, to + part.start * size, part.count, &low[0], &high[0], reals, valid)
