# The rank of each value in its series. Short series compare all their values, one series in each
# lane. Longer ones sort their positions by key.

cdef enum TieMethod:
    AVERAGE, LEAST, GREATEST, DENSE, ORDINAL

cdef enum:
    LONGEST_COMPARED = 64
    RANKED_TOGETHER = 16

cdef dict tie_methods = {
    "average": AVERAGE, "min": LEAST, "max": GREATEST, "dense": DENSE, "ordinal": ORDINAL,
}

cdef struct Ranking:
    OrderJob job  # Its slices are series.
    Operand results
    TieMethod ties
    bint is_share


cdef inline Vec[wide_t] doubled_ranks(TieMethod ties, const wide_t* keys, index_t n, index_t own,
                                      const wide_t* firsts) noexcept nogil:
    """Of the row `own`."""
    cdef index_t lanes = Vec[wide_t].lanes(), i
    cdef Vec[wide_t] zero = Vec[wide_t].splat(0), key = Vec[wide_t].load(keys + own * lanes)
    cdef Vec[wide_t] below = Vec[wide_t].splat(1), through = Vec[wide_t].splat(n), above = zero
    if ties == DENSE:
        for i in range(n):
            below = below + zero.replace(key.greater(Vec[wide_t].load(keys + i * lanes)),
                                         Vec[wide_t].load(firsts + i * lanes))
        return below + below
    for i in range(n):
        below = below.count(key.greater(Vec[wide_t].load(keys + i * lanes)))
        above = above.count(Vec[wide_t].load(keys + i * lanes).greater(key))
    for i in range(own if ties == ORDINAL else 0):
        below = below.count(key.equals(Vec[wide_t].load(keys + i * lanes)))
    through = through - above
    return below + through if ties == AVERAGE else through + through if ties == GREATEST else (
        below + below)


cdef inline Vec[wide_t] mark_firsts(const wide_t* keys, index_t n, Vec[wide_t] counts,
                                    wide_t* firsts) noexcept nogil:
    """1 for each key that no earlier one equals, or else 0. Returns how many values have a 1."""
    cdef index_t lanes = Vec[wide_t].lanes(), own, i
    cdef Vec[wide_t] zero = Vec[wide_t].splat(0), key, is_first
    cdef Vec[wide_t] total = zero.set_ones(Vec[wide_t].splat(n).greater(counts))
    for own in range(n):
        key, is_first = Vec[wide_t].load(keys + own * lanes), Vec[wide_t].splat(1)
        for i in range(own):
            is_first = is_first.replace(key.equals(Vec[wide_t].load(keys + i * lanes)), zero)
        is_first.store(firsts + own * lanes)
        total = total + is_first
    return total


cdef void rank_tile(const Ranking* r, wide_t* keys, wide_t* counts, wide_t* spare, double* ranks,
                    index_t pitch) noexcept nogil:
    """Only missing values have the top key, if any can be missing."""
    cdef index_t lanes = Vec[wide_t].lanes(), n = r.job.length, row, i
    cdef Vec[wide_t] top = Vec[wide_t].splat(Vec[wide_t].top()), found
    cdef wide_t[2 * MAX_WORDS] doubled
    unite_zeros(&r.job.source, keys, n * lanes)
    if r.ties == DENSE:
        mark_firsts(keys, n, Vec[wide_t].load(counts), spare).store(counts)
    for row in range(n):
        found = doubled_ranks(r.ties, keys, n, row, spare)
        if may_be_missing(&r.job.source):
            found = found.set_ones(Vec[wide_t].load(keys + row * lanes).equals(top))
        found.store(doubled)
        for i in range(lanes):
            ranks[row * pitch + i] = NAN if <int32_t>doubled[i] < 0 else 0.5 * <int32_t>doubled[i]
        for i in range(lanes if r.is_share else 0):
            ranks[row * pitch + i] /= <int32_t>counts[i]


cdef void put_ranks(const Ranking* r, Span series, const double* ranks, index_t series_step,
                    index_t position_step) noexcept nogil:
    """In the order of the result's memory."""
    cdef const Layout* across = &r.results.slices
    cdef index_t run = across.shape[across.ndim - 1], stride = r.results.positions.strides[0]
    cdef index_t at = 0, n, i
    cdef char* to
    while at < series.count:
        to = <char*>r.results.data + offset_of(across, series.start + at)
        n = min(series.count - at, run - (series.start + at) % run)
        if n > 1 and interleaved(&r.results):
            for i in range(r.job.length):
                store_run(ranks + at * series_step + i * position_step, series_step, n,
                          <double*>(to + i * stride), last_stride(across))
        else:
            for i in range(n):
                store_run(ranks + (at + i) * series_step, position_step, r.job.length,
                          <double*>(to + i * last_stride(across)), stride)
        at += n


cdef void work_on_short_ranks(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef const Ranking* r = <Ranking*>work
    cdef const Source* source = &r.job.source
    cdef index_t lanes = Vec[wide_t].lanes(), n = r.job.length, width = r.job.width, tile
    cdef index_t pitch = odd_pitch(width + lanes, sizeof(wide_t))
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef wide_t* panel = <wide_t*>allocate(
        &pool, operand_count(source) * n * pitch * sizeof(wide_t))
    cdef wide_t* keys = <wide_t*>allocate(&pool, 2 * n * VEC_BYTES)
    cdef double* ranks = <double*>allocate(&pool, n * pitch * sizeof(double))
    cdef wide_t[2 * MAX_WORDS] counts
    cdef TaskQueue todo = new_task_queue(tasks, r.job.slices, r.job.task_size, width)
    cdef Lookahead ahead = idle_lookahead()
    cdef Block block
    cdef Span series
    block.ahead = &ahead
    while not pool.failed and advance(&todo, &series):
        fetch(&block, source, True, Span(0, n), series, False, panel, pitch)
        prefetch_block(&ahead, &source.operands[VALUES], upcoming(&todo), Span(0, n))
        for tile in range(ceil_div(series.count, lanes)):
            convert(source, &block, Sweep(0, tile * lanes, True, n, 1), keys, <wide_t*>counts)
            rank_tile(r, keys, <wide_t*>counts, keys + n * lanes, ranks + tile * lanes, pitch)
        put_ranks(r, series, ranks, 1, pitch)
    release(&pool)


cdef inline index_t count_distinct(const int64_t* entries, index_t n) noexcept nogil:
    cdef index_t count = 0, i
    for i in range(n):
        count += entries[i] >= 0
    return count


cdef void spread_ranks(const Ranking* r, const int64_t* entries, index_t n,
                       double* ranks) noexcept nogil:
    """To the positions of the sorted entries. A run of ties is known once it has ended."""
    cdef double divisor = count_distinct(entries, n) if r.is_share and r.ties == DENSE else n, rank
    cdef index_t start = 0, runs = 0, end, i
    while start < n:
        prefetch(ranks + (entries[min(start + 32, n - 1)] & ~TIE))
        end, runs = start + 1, runs + 1
        while end < n and entries[end] < 0 and r.ties != ORDINAL:
            end += 1
        rank = 0.5 * (start + 1 + end) if r.ties == AVERAGE else (
            start + 1 if r.ties == LEAST else runs if r.ties == DENSE else end)
        if r.is_share:
            rank /= divisor
        ranks[entries[start] & ~TIE] = rank
        for i in range(start + 1, end):
            ranks[entries[i] & ~TIE] = rank
        start = end


cdef void work_on_long_ranks(void* work, Tasks* tasks) noexcept nogil:
    """The ranks take the place of the keys. That of a missing value is a NaN already."""
    cdef Ranking* r = <Ranking*>work
    cdef const Source* source = &r.job.source
    cdef index_t n = r.job.length, pitch = odd_pitch(n + 3 * MAX_WORDS, sizeof(int64_t)), valid, i
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef int64_t* panel = <int64_t*>allocate(
        &pool, operand_count(source) * r.job.width * pitch * sizeof(int64_t))
    cdef int64_t* entries = <int64_t*>allocate(&pool, pitch * sizeof(int64_t))
    cdef Ordering order = Ordering(tasks.call, source, 0, NULL, n,
                                   1 if tasks.is_shared else tasks.call.threads,
                                   allocate_for_parts(&pool, pitch, panel), TIE)
    cdef TaskQueue todo = new_task_queue(tasks, r.job.slices, r.job.task_size, r.job.width)
    cdef Lookahead idle = idle_lookahead()
    cdef Block block
    cdef Span series
    block.ahead = &idle
    while not pool.failed and advance(&todo, &series):
        fetch(&block, source, False, series, Span(0, n), False, panel, pitch)
        for i in range(series.count):
            order.keys, valid = panel + i * pitch, list_held(source, &block, i, n, entries)
            sort_by_key(&order, entries, valid)
            if atomic_get(&tasks.call.status) == RUNNING:
                spread_ranks(r, entries, valid, <double*>panel + i * pitch)
        put_ranks(r, series, <double*>panel, pitch, 1)
    release(&pool)


cdef int run_ranking(Ranking* r, cnp.ndarray result) except -1:
    cdef OrderJob* job = &r.job
    cdef index_t key_bytes = exact_key_bytes(&job.source), lanes = VEC_BYTES // key_bytes
    cdef double seconds = 1e-8 * job.slices * job.length
    cdef Worker worker = work_on_long_ranks
    plan_alike(job, &r.results, result)
    begin_call(&job.call, seconds)
    job.width = 1
    if (job.length <= min(LONGEST_COMPARED, 8 * lanes) * tuning.short_scale
            and 2 * job.slices > lanes and not top_is_ambiguous(&job.source)):
        job.width = round_up(min(job.slices, 256, max(1, 4096 // job.length)), lanes)
        worker = <Worker>work_on_short_ranks[int64_t]
        if key_bytes == 4:
            worker = <Worker>work_on_short_ranks[int32_t]
    elif interleaved(&r.results) or job.length < 256:
        job.width = clamp(min(job.slices // job.call.threads, (1 << 18) // job.length), 1,
                          RANKED_TOGETHER)
    job.task_size = job.width * max(1, (1 << 13) // (job.width * job.length))
    return run_tasks(&job.call, seconds, ceil_div(job.slices, job.task_size), worker, r)


def ranks(plan, data, cnp.ndarray result):
    """Fill `result`: doubles in the shape of the values, which lie in order along a series."""
    cdef Ranking r
    _kept_alive = set_data(&r.job, plan, data, True)
    r.ties, r.is_share = tie_methods[plan.over.method], plan.over.is_share
    run_ranking(&r, result)
