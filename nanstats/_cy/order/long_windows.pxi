# Long windows. A block of a few windows' length is sorted once, which gives each value a rank.
# A window is then a set of ranks, and each step adds one, drops one, and moves a cursor a little.

cdef enum:
    MAX_SERIES = 16

cdef struct RankedBlock:
    int64_t* keys  # By position.
    int64_t* counts  # First of each key, then of each window.
    int64_t* ordered  # By rank.
    int32_t* ranks  # By position. Missing values share one, which is in a word of its own.
    index_t missing_rank
    uint64_t* set_memory


cdef void rank_block(const Moving* m, RankedBlock* b, Ordering* order,
                     index_t steps) noexcept nogil:
    cdef index_t total = steps + m.window - 1, window = m.window, least = m.min_count
    cdef index_t n = 0, count = 0, leaving, i
    cdef int64_t* ordered = b.ordered
    cdef int64_t* counts = b.counts
    for i in range(total):
        ordered[n] = i
        n += counts[i]
    order.keys, order.length = b.keys, total
    sort_by_key(order, ordered, n)
    b.missing_rank = round_up(n, 64) + 64
    for i in range(total):
        b.ranks[i] = <int32_t>b.missing_rank
    for i in range(n if atomic_get(&order.call.status) == RUNNING else 0):
        b.ranks[ordered[i]], ordered[i] = <int32_t>i, b.keys[ordered[i]]
    for i in range(window - 1):
        count += counts[i]
    for i in range(steps):
        count, leaving = count + counts[i + window - 1], counts[i]
        counts[i] = count if count >= least else 0
        count -= leaving


cdef void walk_block(const Moving* m, const RankedBlock* b, double q, index_t steps,
                     char* to) noexcept nogil:
    """The results are put side by side."""
    cdef index_t word = 0, below = 0, batch, rank, i
    cdef const int32_t* leaving = b.ranks
    cdef const int32_t* entering = b.ranks + m.window - 1
    cdef const int64_t* ordered = b.ordered
    cdef Method method = m.job.method
    cdef int64_t[BATCH] low, high
    cdef double[BATCH] valid, fraction
    cdef int32_t[BATCH] low_rank, gap
    cdef RankSet members
    cdef Position position
    cdef uint64_t* words = b.set_memory
    cdef bint has_values = b.missing_rank > 64
    cdef uint64_t bits
    cdef Span part
    clear_rank_set(&members, words, b.missing_rank + 2)
    add_member(&members, words, b.missing_rank + 1)  # So that its word never empties.
    for i in range(m.window - 1 if has_values else 0):
        add_member(&members, words, leaving[i])
    for batch in range(ceil_div(steps, BATCH)):
        part = part_of(steps, BATCH, batch)
        for i in range(part.count):
            valid[i] = <int32_t>b.counts[part.start + i]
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
        entering, leaving = entering + part.count, leaving + part.count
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


cdef void work_on_long_windows(void* work, Tasks* tasks) noexcept nogil:
    cdef Moving* m = <Moving*>work
    cdef index_t pitch = odd_pitch(m.steps + m.window + 3 * MAX_WORDS, sizeof(int64_t))
    cdef index_t size = pitch * sizeof(int64_t), table_bytes = m.width * pitch * m.results.itemsize
    cdef bint is_staged = m.results.positions.strides[0] != m.results.itemsize
    cdef Pool pool = new_pool(tasks.call)
    cdef int64_t* panel = <int64_t*>allocate_zeros(
        &pool, operand_count(&m.job.source) * m.width * size)
    cdef char* staged = <char*>allocate(
        &pool, is_staged * (m.job.n_quantiles if m.width > 1 else 1) * table_bytes)
    cdef RankedBlock b = RankedBlock(
        <int64_t*>allocate(&pool, size), <int64_t*>allocate(&pool, size),
        <int64_t*>allocate(&pool, size), <int32_t*>allocate(&pool, pitch * sizeof(int32_t)), 0,
        <uint64_t*>allocate(&pool, rank_set_words(pitch + 130) * sizeof(uint64_t)))
    cdef Ordering order = Ordering(tasks.call, NULL, 0, NULL, 0, 1,
                                   allocate_for_parts(&pool, pitch, panel))
    cdef TaskQueue todo = new_task_queue(tasks, count_blocks(m), m.blocks_in_task, 1)
    cdef Lookahead idle = idle_lookahead()
    cdef Block fetched
    cdef Span block, series, steps
    cdef index_t i, k, row
    cdef char* to
    fetched.ahead = &idle
    while not pool.failed and advance(&todo, &block):
        find_block(m, block.start, &series, &steps)
        fetch(&fetched, &m.job.source, False, series, reach_of(m, steps), False, panel, pitch)
        for i in range(series.count):
            encode_windows(m, &fetched, i, steps, 1, b.keys, b.counts)
            rank_block(m, &b, &order, steps.count)
            for k in range(m.job.n_quantiles):
                if steps.count > 1 << 16:
                    stopped(tasks.call)
                if atomic_get(&tasks.call.status) != RUNNING:
                    break
                row = m.job.quantiles[k].row
                to = place_of(m, series.start + i, steps.start) + row * m.row_bytes
                if is_staged:
                    to = staged + (m.width > 1) * row * table_bytes + i * pitch * m.results.itemsize
                walk_block(m, &b, m.job.quantiles[k].q, steps.count, to)
                if is_staged and i + 1 == series.count:
                    put_block(m, to - i * pitch * m.results.itemsize, pitch, series, steps, row)
    release(&pool)


cdef void plan_long_windows(Moving* m) noexcept nogil:
    """Longer blocks sort less of the overlap, but spread a window's ranks more thinly."""
    cdef index_t blocks = ceil_div(m.job.length, max(3 * m.window, BATCH)), series_bytes
    blocks = max(blocks, ceil_div(m.job.call.threads, m.job.slices))
    m.width, m.steps = 1, ceil_div(m.job.length, blocks)
    if interleaved(&m.job.source.operands[VALUES]):
        series_bytes = 8 * (m.steps + m.window) * (1 + m.job.n_quantiles)
        m.width = clamp(min((4 << 20) // series_bytes, m.job.slices * blocks // m.job.call.threads),
                        1, min(MAX_SERIES, m.job.slices))
