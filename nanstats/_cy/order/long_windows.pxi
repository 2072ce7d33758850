# Long windows. In a ranked block, a window is a set of ranks. For a quantile, each step adds one,
# drops one, and moves a cursor a little.

cdef enum:
    MAX_SERIES = 16


cdef inline const int32_t* ranks_at(const RankedBlock* b, Span positions,
                                    int32_t* buffer) noexcept nogil:
    """What lies beyond the series is missing."""
    cdef index_t start = positions.start - b.reach.start, i
    if 0 <= start <= b.reach.count - positions.count:
        return b.ranks + start
    for i in range(positions.count):
        buffer[i] = b.ranks[start + i] if 0 <= start + i < b.reach.count else b.missing_rank
    return buffer


cdef void walk_block(const Moving* m, const RankedBlock* b, double q, Span steps,
                     char* to) noexcept nogil:
    """The results are put side by side."""
    cdef index_t first = steps.start - m.before, word = 0, below = 0, batch, rank, i
    cdef int32_t missing_rank = b.missing_rank, min_count = m.min_count, count = 0
    cdef const int32_t* leaving
    cdef const int32_t* entering
    cdef const int64_t* ordered = b.ordered
    cdef Method method = m.job.method
    cdef int64_t[BATCH] low, high
    cdef double[BATCH] valid, fraction
    cdef int32_t[BATCH] counts, low_rank, gap, at_start, at_end
    cdef RankSet members
    cdef Position position
    cdef uint64_t* words = b.set_memory
    cdef bint has_values = b.missing_rank > 64
    cdef uint64_t bits
    cdef Span part
    clear_rank_set(&members, words, b.missing_rank + 2)
    add_member(&members, words, b.missing_rank + 1)  # So that its word never empties.
    for i in range(min(first + m.window - 1 - b.reach.start, b.reach.count)):
        add_member(&members, words, b.ranks[i])
        count += b.ranks[i] != missing_rank
    for batch in range(ceil_div(steps.count, BATCH)):
        part = part_of(steps.count, BATCH, batch)
        leaving = ranks_at(b, Span(first + part.start, part.count), at_start)
        entering = ranks_at(b, Span(first + part.start + m.window - 1, part.count), at_end)
        for i in range(part.count):
            counts[i] = count + (entering[i] != missing_rank)
            count = counts[i] - (leaving[i] != missing_rank)
        for i in range(part.count):
            valid[i] = counts[i] if counts[i] >= min_count else 0
            position = locate(method, valid[i], q)
            low_rank[i], fraction[i] = <int32_t>position.low, position.fraction
            gap[i] = <int32_t>(position.high - position.low)
            low[i] = high[i] = 0
        for i in range(part.count if has_values else 0):
            add_member(&members, words, entering[i])
            below += entering[i] >> 6 < word  # The members before the cursor's word.
            if valid[i]:
                while low_rank[i] < below:
                    word = word_beside(&members, word, False)
                    below -= count_ones(words[word])
                while low_rank[i] - below >= count_ones(words[word]):
                    below += count_ones(words[word])
                    word = word_beside(&members, word, True)
                bits = without_lowest(words[word], <int>(low_rank[i] - below))
                low[i] = ordered[word << 6 | trailing_zeros(bits)]
                bits, rank = bits & (bits - gap[i]), word
                if bits == 0:
                    rank = word_beside(&members, word, True)
                    bits = words[rank]
                high[i] = ordered[rank << 6 | trailing_zeros(bits)]
            drop_member(&members, words, leaving[i])
            below -= leaving[i] >> 6 < word
        finish(&m.job, to + part.start * m.results.itemsize, part.count, &low[0], &high[0],
               fraction, valid)


cdef void put_block(const Moving* m, const char* staged, index_t pitch, Span series, Span steps,
                    index_t row) noexcept nogil:
    """A few steps of each series at a time, so that neighbours fill a cache line together."""
    cdef index_t stride = m.results.positions.strides[0], size = m.results.itemsize, batch, i
    cdef char* places[MAX_SERIES]
    cdef Span part
    for i in range(series.count):
        places[i] = place_of(m, series.start + i, steps.start) + row * m.row_bytes
    for batch in range(ceil_div(steps.count, 32)):
        part = part_of(steps.count, 32, batch)
        for i in range(series.count):
            put_results(m, staged + (i * pitch + part.start) * size, part.count,
                        places[i] + part.start * stride, stride)


cdef inline index_t longest_reach(const Moving* m) noexcept nogil:
    return min(m.steps + m.window - 1, m.job.length)


cdef inline index_t staged_tables(const Moving* m) noexcept nogil:
    """Results wait in tables of a block's size, unless they lie side by side."""
    if m.results.positions.strides[0] == m.results.itemsize:
        return 0
    return result_rows(&m.job) if m.width > 1 else 1


cdef void work_on_long_windows(void* work, Tasks* tasks) noexcept nogil:
    cdef Moving* m = <Moving*>work
    cdef const Source* source = &m.job.source
    cdef index_t pitch = odd_pitch(longest_reach(m) + 3 * MAX_WORDS, sizeof(int64_t))
    cdef index_t size = pitch * sizeof(int64_t), table_bytes = m.width * pitch * m.results.itemsize
    cdef bint is_staged = staged_tables(m) > 0
    cdef Pool pool = new_pool(tasks.call)
    cdef int64_t* panel = <int64_t*>allocate_zeros(
        &pool, m.holds_keys * operand_count(source) * m.width * size)
    cdef char* staged = <char*>allocate(&pool, staged_tables(m) * table_bytes)
    cdef RankedBlock b = RankedBlock(
        Span(0, 0), <int64_t*>allocate(&pool, size),
        <int32_t*>allocate(&pool, pitch * sizeof(int32_t)), 0, 0,
        <uint64_t*>allocate(&pool, max(counted_set_bytes(pitch + 130),
                                       rank_set_words(pitch + 130) * 8)))
    cdef Ordering order = Ordering(tasks.call, source, 0, NULL, m.job.length,
                                   1 if tasks.is_shared else tasks.call.threads,
                                   allocate_for_parts(&pool, pitch, panel),
                                   TIE if m.gives_ranks else 0)
    cdef TaskQueue todo = new_task_queue(tasks, count_blocks(m), m.blocks_in_task, 1)
    cdef Lookahead idle = idle_lookahead()
    cdef Block fetched
    cdef Span block, series, steps
    cdef index_t i, k, n, row
    cdef char* to
    fetched.ahead = &idle
    while not pool.failed and advance(&todo, &block):
        find_block(m, block.start, &series, &steps)
        b.reach = reach_of(m, steps)
        if m.holds_keys:
            fetch(&fetched, source, False, series, b.reach, False, panel, pitch)
        for i in range(series.count):
            if m.holds_keys:
                order.keys, order.length = panel + i * pitch, b.reach.count
                n = list_held(source, &fetched, i, b.reach.count, b.ordered)
            else:
                order.which = series.start + i
                n = max(0, list_valid(&order, b.reach, b.ordered))
            rank_block(&b, &order, n)
            for k in range(result_rows(&m.job)):
                if steps.count > 1 << 16:
                    stopped(tasks.call)
                if atomic_get(&tasks.call.status) != RUNNING:
                    break
                row = m.job.quantiles[k].row
                to = place_of(m, series.start + i, steps.start) + row * m.row_bytes
                if is_staged:
                    to = staged + (m.width > 1) * row * table_bytes + i * pitch * m.results.itemsize
                if needs_counting(m):
                    walk_counting(m, &b, m.job.quantiles[k].q, steps, to)
                else:
                    walk_block(m, &b, m.job.quantiles[k].q, steps, to)
                if is_staged and i + 1 == series.count:
                    put_block(m, to - i * pitch * m.results.itemsize, pitch, series, steps, row)
    release(&pool)


cdef double block_bytes(const Moving* m) noexcept nogil:
    """The scratch memory of one thread."""
    cdef index_t for_series = (m.holds_keys * operand_count(&m.job.source) * sizeof(int64_t)
                               + staged_tables(m) * m.results.itemsize)
    return longest_reach(m) * (sizeof(int64_t) + sizeof(int32_t) + m.width * for_series)


cdef int plan_long_windows(Moving* m) noexcept nogil:
    """Longer blocks sort less of the overlap, but spread a window's ranks more thinly.

    Returns how many threads may each hold a block.
    """
    cdef index_t fewest = ceil_div(m.job.length, max(3 * m.window, BATCH)), series_bytes
    cdef index_t blocks = max(fewest, ceil_div(m.job.call.threads, m.job.slices))
    cdef double budget = max(tuning.free_window_bytes,
                             2.75 * m.job.slices * m.job.length * m.job.source.bits / 8)
    cdef int threads = m.job.call.threads
    m.width, m.steps, m.holds_keys = 1, ceil_div(m.job.length, blocks), True
    if interleaved(&m.job.source.operands[VALUES]):
        series_bytes = 8 * (m.steps + m.window) * (1 + result_rows(&m.job))
        m.width = clamp(min((4 << 20) // series_bytes, m.job.slices * blocks // threads),
                        1, min(MAX_SERIES, m.job.slices))
    if threads * block_bytes(m) > budget:
        m.width, m.holds_keys = 1, False
        threads = <int>max(1.0, min(<double>threads, budget / block_bytes(m)))
    if threads == 1:
        m.steps = ceil_div(m.job.length, fewest)
    return threads
