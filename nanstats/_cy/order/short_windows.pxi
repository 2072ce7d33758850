# Short windows: one in each lane of a vector, sorted as short slices are.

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


cdef void finish_windows(const Moving* m, OrderJob* tiled, key_t* tiles, const key_t* counts,
                         index_t n, char* to, index_t stride, char* staged) noexcept nogil:
    cdef index_t size = m.results.itemsize, row
    cdef Counts survey = survey_counts(counts, n)
    cdef Lookahead idle = idle_lookahead()
    tiled.result, tiled.slices = staged, BATCH
    if stride == size:
        tiled.result, tiled.slices = to, m.row_bytes // size
    sort_tiles(tiled, tiles, counts, n, survey, &idle)
    finish_tiles(tiled, Span(0, n), tiles, counts, survey, &idle)
    for row in range(0 if stride == size else tiled.n_quantiles):
        put_results(m, staged + row * BATCH * size, n, to + row * m.row_bytes, stride)


cdef void work_on_short_windows(key_t* work, Tasks* tasks) noexcept nogil:
    cdef const Moving* m = <Moving*>work
    cdef const Layout* across = &m.results.slices
    cdef index_t lanes = Vec[key_t].lanes(), run = across.shape[across.ndim - 1]
    cdef index_t batch = lanes * clamp(16384 // (m.window * VEC_BYTES), 1, BATCH // lanes)
    cdef index_t pitch = 1 if m.width == 1 else round_up(m.width, lanes) + lanes
    cdef index_t size = ((m.steps + m.window) * pitch + 3 * lanes) * sizeof(key_t)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef key_t* tiles = <key_t*>allocate(&pool, batch * m.window * sizeof(key_t))
    cdef key_t* panel = <key_t*>allocate_zeros(&pool, operand_count(&m.job.source) * size)
    cdef key_t* keys = <key_t*>allocate(&pool, size)
    cdef key_t* valid = <key_t*>allocate(&pool, size)
    cdef char* staged = <char*>allocate(&pool, m.job.n_quantiles * BATCH * m.results.itemsize)
    cdef key_t[BATCH] counts
    cdef OrderJob tiled = m.job  # Its slices are windows.
    cdef TaskQueue todo = new_task_queue(tasks, count_blocks(m), m.blocks_in_task, 1)
    cdef Span block, series, steps
    cdef index_t step, at, n
    cdef Lookahead idle = idle_lookahead()
    cdef Block fetched
    tiled.length, fetched.ahead = m.window, &idle
    while not pool.failed and advance(&todo, &block):
        find_block(m, block.start, &series, &steps)
        if pitch == 1:
            fetch(&fetched, &m.job.source, False, series, reach_of(m, steps), False, panel,
                  size // sizeof(key_t))
        else:
            fetch(&fetched, &m.job.source, True, reach_of(m, steps), series, False, panel, pitch)
        encode_windows(m, &fetched, steps, pitch, keys, valid)
        for step in range(0 if pitch == 1 else steps.count):
            at = 0
            while at < series.count:
                n = min(batch, series.count - at, run - (series.start + at) % run)
                stack_windows(m, keys + step * pitch + at, valid + step * pitch + at, pitch, n,
                              tiles, <key_t*>counts)
                finish_windows(m, &tiled, tiles, <key_t*>counts, n,
                               place_of(m, series.start + at, steps.start + step),
                               last_stride(across), staged)
                at += n
        for step in range(ceil_div(steps.count, batch) if pitch == 1 else 0):
            at, n = step * batch, min(batch, steps.count - step * batch)
            stack_windows(m, keys + at, valid + at, 1, n, tiles, <key_t*>counts)
            finish_windows(m, &tiled, tiles, <key_t*>counts, n,
                           place_of(m, series.start, steps.start + at),
                           m.results.positions.strides[0], staged)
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
