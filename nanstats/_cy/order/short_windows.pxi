# Short windows: one in each lane of a vector, sorted as short slices are, or compared for a rank.

cdef void encode_windows(const Moving* m, const Block* block, Span steps, index_t pitch,
                         key_t* keys, key_t* valid) noexcept nogil:
    """Keys for the windows of `steps`, `pitch` apart along a series, and a count for each key.

    `block` has their reach. What lies beyond a series is missing.
    """
    cdef Span reach = reach_of(m, steps)
    cdef index_t lanes = Vec[key_t].lanes(), first = reach.start - steps.start + m.before, i
    convert(&m.job.source, block, Sweep(0, 0, False, 1, ceil_div(reach.count * pitch, lanes)),
            keys + first * pitch, valid + first * pitch)
    for i in range(first * pitch):
        keys[i], valid[i] = Vec[key_t].top(), 0
    for i in range((first + reach.count) * pitch, (steps.count + m.window - 1) * pitch + lanes):
        keys[i], valid[i] = Vec[key_t].top(), 0


cdef inline void stack_windows(const Moving* m, const key_t* keys, const key_t* valid,
                               index_t pitch, index_t n, key_t* tiles,
                               key_t* counts) noexcept nogil:
    """The `n` windows that start side by side at `keys`. Too few values count as none."""
    cdef index_t lanes = Vec[key_t].lanes(), window = m.window, at = 0, row
    cdef Vec[key_t] zero = Vec[key_t].splat(0), count
    cdef Vec[key_t] least = Vec[key_t].splat(<key_t>m.min_count)
    while at < n:
        count = zero
        for row in range(window):
            Vec[key_t].load(keys + at + row * pitch).store(tiles + at * window + row * lanes)
            count = count + Vec[key_t].load(valid + at + row * pitch)
        count.replace(least.greater(count) | Vec[key_t].iota().greater(
            Vec[key_t].splat(<key_t>(n - at - 1))), zero).store(counts + at)
        at += lanes


cdef inline void add_up_counts(key_t* valid, index_t n, index_t pitch) noexcept nogil:
    """Each becomes the sum of those up to it in its series, which may wrap around."""
    cdef index_t i
    cdef key_t total = 0
    if pitch == 1:
        for i in range(n):
            total += valid[i]
            valid[i] = total
        return
    for i in range(pitch, n):
        valid[i] += valid[i - pitch]


cdef void rank_windows(const Moving* m, const key_t* keys, const key_t* sums, index_t pitch,
                       index_t n, char* to, index_t stride) noexcept nogil:
    """Compare each of `n` values with all of its window. `sums` has a row before the keys."""
    cdef index_t lanes = Vec[key_t].lanes(), own = m.before * pitch, at = 0, row
    cdef Vec[key_t] zero = Vec[key_t].splat(0), key, other, below, above, count, is_there
    cdef key_t[BATCH] balances, counts
    cdef double[BATCH] ranks
    while at < n:
        key, below, above = Vec[key_t].load(keys + at + own), zero, zero
        for row in range(m.window):
            other = Vec[key_t].load(keys + at + row * pitch)
            below, above = below.count(key.greater(other)), above.count(other.greater(key))
        count = Vec[key_t].load(sums + at + m.window * pitch) - Vec[key_t].load(sums + at)
        is_there = Vec[key_t].load(sums + at + own + pitch) - Vec[key_t].load(sums + at + own)
        # Missing values were counted as above, unless the value has their key.
        (below - zero.max(above - (Vec[key_t].splat(m.window) - count))).store(balances + at)
        count.replace(is_there.equals(zero), zero).store(counts + at)
        at += lanes
    cdef int32_t least = max(m.min_count, 1)
    for at in range(n):
        ranks[at] = rank_in_window(<int32_t>balances[at], <int32_t>counts[at])
        ranks[at] = ranks[at] if <int32_t>counts[at] >= least else NAN
    put_floats(&m.job, ranks, n, to, stride)


# A worker's memory.
cdef struct Stacker:
    OrderJob tiled  # Its slices are windows.
    void* tiles
    double* sorted_values
    char* staged


cdef void finish_windows(const Moving* m, Stacker* w, const key_t* keys, const key_t* valid,
                         index_t pitch, index_t n, char* to, index_t stride) noexcept nogil:
    """Of the `n` windows that start side by side at `keys`."""
    cdef index_t size = m.results.itemsize, row
    cdef key_t* tiles = <key_t*>w.tiles
    cdef Lookahead idle = idle_lookahead()
    cdef key_t[BATCH] counts
    if m.gives_ranks:
        rank_windows(m, keys, valid - pitch, pitch, n, to, stride)
        return
    stack_windows(m, keys, valid, pitch, n, tiles, <key_t*>counts)
    cdef Counts survey = survey_counts(<key_t*>counts, n)
    w.tiled.result, w.tiled.slices = w.staged, BATCH
    if stride == size:
        w.tiled.result, w.tiled.slices = to, m.row_bytes // size
    sort_tiles(&w.tiled, tiles, <key_t*>counts, n, survey, &idle)
    if w.tiled.robust == NULL:
        finish_tiles(&w.tiled, Span(0, n), tiles, <key_t*>counts, survey, &idle)
    else:
        describe_tiles(&w.tiled, Span(0, n), tiles, <key_t*>counts, w.sorted_values, &idle)
    for row in range(0 if stride == size else result_rows(&w.tiled)):
        put_results(m, w.staged + row * BATCH * size, n, to + row * m.row_bytes, stride)


cdef void work_on_short_windows(key_t* work, Tasks* tasks) noexcept nogil:
    cdef const Moving* m = <Moving*>work
    cdef const Layout* across = &m.results.slices
    cdef index_t lanes = Vec[key_t].lanes(), run = across.shape[across.ndim - 1]
    cdef index_t batch = lanes * clamp(16384 // (m.window * VEC_BYTES), 1, BATCH // lanes)
    cdef index_t pitch = 1 if m.width == 1 else round_up(m.width, lanes) + lanes
    cdef index_t size = ((m.steps + m.window) * pitch + 3 * lanes) * sizeof(key_t)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef key_t* panel = <key_t*>allocate_zeros(&pool, operand_count(&m.job.source) * size)
    cdef key_t* keys = <key_t*>allocate(&pool, size)
    cdef key_t* valid = <key_t*>allocate_zeros(&pool, size + pitch * sizeof(key_t))
    cdef Stacker w
    cdef TaskQueue todo = new_task_queue(tasks, count_blocks(m), m.blocks_in_task, 1)
    cdef Span block, series, steps
    cdef index_t step, at, n
    cdef Lookahead idle = idle_lookahead()
    cdef Block fetched
    w.tiled = m.job
    w.tiled.length, fetched.ahead = m.window, &idle
    w.tiles = allocate(&pool, batch * m.window * sizeof(key_t))
    w.sorted_values = allocate_for_robust(&m.job, &pool, lanes * m.window)
    w.staged = <char*>allocate(&pool, result_rows(&m.job) * BATCH * m.results.itemsize)
    valid += 0 if pool.failed else pitch
    batch = BATCH if m.gives_ranks else batch
    while not pool.failed and advance(&todo, &block):
        find_block(m, block.start, &series, &steps)
        if pitch == 1:
            fetch(&fetched, &m.job.source, False, series, reach_of(m, steps), False, panel,
                  size // sizeof(key_t))
        else:
            fetch(&fetched, &m.job.source, True, reach_of(m, steps), series, False, panel, pitch)
        encode_windows(m, &fetched, steps, pitch, keys, valid)
        if m.gives_ranks:
            unite_zeros(&m.job.source, keys, (steps.count + m.window - 1) * pitch)
            add_up_counts(valid, (steps.count + m.window - 1) * pitch, pitch)
        for step in range(0 if pitch == 1 else steps.count):
            at = 0
            while at < series.count:
                n = min(batch, series.count - at, run - (series.start + at) % run)
                finish_windows(m, &w, keys + step * pitch + at, valid + step * pitch + at, pitch, n,
                               place_of(m, series.start + at, steps.start + step),
                               last_stride(across))
                at += n
        for step in range(ceil_div(steps.count, batch) if pitch == 1 else 0):
            at, n = step * batch, min(batch, steps.count - step * batch)
            finish_windows(m, &w, keys + at, valid + at, 1, n,
                           place_of(m, series.start, steps.start + at),
                           m.results.positions.strides[0])
    release(&pool)


cdef Worker plan_short_windows(Moving* m) noexcept nogil:
    """Lanes take adjacent steps of one series, or one step of adjacent series."""
    cdef const Layout* across = &m.results.slices
    cdef index_t key_bytes = max(m.job.source.bits, 16) // 8
    cdef index_t run = across.shape[across.ndim - 1]
    m.width, m.steps = 1, min(m.job.length, 8192 // key_bytes)
    if run >= 12 and (interleaved(&m.job.source.operands[VALUES]) or m.job.length < 64):
        m.width = min(m.job.slices, BATCH, 1024 // key_bytes)
        m.steps = min(m.job.length, max(8192 // m.width, 4 * m.window))
    if key_bytes == 2:
        return <Worker>work_on_short_windows[int16_t]
    if key_bytes == 4:
        return <Worker>work_on_short_windows[int32_t]
    return <Worker>work_on_short_windows[int64_t]
