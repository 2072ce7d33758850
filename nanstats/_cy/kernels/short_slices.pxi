# Short slices: one in each lane of a vector, all sorted at once by comparator networks.

cdef enum:
    # Rows that one network sorts in registers.
    RUN = 32


cdef void merge_rows(key_t* low, index_t n_low, key_t* high, index_t n_high, index_t pitch,
                     index_t first, index_t last) noexcept nogil:
    """Merge two sorted runs of rows, as far as the rows `first` to `last` need.

    `n_low` is a power of two and at least `n_high`. This is a bitonic merge cut into passes that
    fit the registers: merge every `radix`-th row, then tidy up blocks of `radix` rows.
    """
    cdef int bits = 3 if n_low <= 128 else 4
    cdef index_t radix = 1 << bits, i, row, count
    if n_low <= 16:
        Network[key_t].merge(low, high, n_low + n_high, pitch)
        return
    for i in range(min(radix, n_high)):
        count = (n_high - i + radix - 1) >> bits
        if n_low >> bits <= 16:
            Network[key_t].merge(low + (radix - 1 - i) * pitch, high + i * pitch,
                                 (n_low >> bits) + count, pitch << bits)
        else:
            merge_rows(low + (radix - 1 - i) * pitch, n_low >> bits, high + i * pitch, count,
                       pitch << bits, first >> bits, last >> bits)
    row = first & -radix
    while row <= min(last, n_low + n_high - 1):
        Network[key_t].clean(low + row * pitch if row < n_low else high + (row - n_low) * pitch,
                             min(radix, n_low + n_high - row), pitch)
        row += radix


cdef void sort_rows(key_t* rows, index_t n, index_t first, index_t last) noexcept nogil:
    """Put the right keys in the rows `first` to `last` of every lane."""
    cdef index_t lanes = Vec[key_t].lanes(), half
    if n <= RUN:
        Network[key_t].sort(rows, n)
        return
    half = <index_t>1 << (bit_length(n - 1) - 1)
    sort_rows(rows, half, 0, half)
    sort_rows(rows + half * lanes, n - half, 0, half)
    merge_rows(rows, half, rows + half * lanes, n - half, lanes, first, last)


cdef inline void sort_tile(const Job* job, key_t* tile, Vec[key_t] valid) noexcept nogil:
    cdef Mask[key_t] has_result = valid.above(Vec[key_t].splat(0))
    cdef index_t fewest
    if not has_result.any():
        return
    if job.length <= RUN:
        Network[key_t].sort(tile, job.length)
        return
    fewest = Vec[key_t].splat(Vec[key_t].top()).replace(has_result, valid).least()
    sort_rows(
        tile, job.length, <index_t>locate(job.method, fewest, job.quantiles[0].q).low,
        <index_t>locate(job.method, valid.greatest(), job.quantiles[job.n_quantiles - 1].q).high)


cdef void finish_tiles(Job* job, Span slices, const key_t* tiles, const key_t* counts,
                       bint all_valid) noexcept nogil:
    cdef int32_t lanes = Vec[key_t].lanes(), i
    cdef int32_t count = round_up(slices.count, lanes), length = job.length
    cdef double[BATCH] valid, fraction
    cdef int32_t[BATCH] start, low_at, high_at
    cdef key_t[BATCH] low, high
    cdef Method method = job.method
    cdef Position position
    cdef index_t which
    cdef double q
    for i in range(count):
        valid[i] = counts[i]
        start[i] = (i & -lanes) * length + (i & (lanes - 1))
    if not all_valid:
        report_empty(job, slices, valid)
    for which in range(job.n_quantiles):
        q = job.quantiles[which].q
        for i in range(count):
            position = locate(method, valid[i], q)
            low_at[i] = start[i] + <int32_t>position.low * lanes
            high_at[i] = start[i] + <int32_t>position.high * lanes
            fraction[i] = position.fraction
        for i in range(count):
            low[i], high[i] = tiles[low_at[i]], tiles[high_at[i]]
        finish(job, &job.quantiles[which], slices, <key_t*>low, <key_t*>high, fraction,
               <double*>NULL if all_valid else <double*>valid)


cdef inline index_t short_batch(const Job* job, index_t lanes) noexcept nogil:
    """Slices whose tiles stay in the first-level cache until they are finished."""
    return lanes * clamp(16384 // (job.length * VEC_BYTES), 1, min(BATCH, job.width) // lanes)


cdef void work_on_short_slices(key_t* work, Tasks* tasks) noexcept nogil:
    cdef Job* job = <Job*>work
    cdef const Source* source = &job.source
    cdef index_t lanes = Vec[key_t].lanes(), n = job.length, batch = short_batch(job, lanes)
    cdef index_t pitch = odd_pitch(job.width + lanes * (not flat_slices(source)), sizeof(key_t))
    cdef Pool pool = Pool(tasks.call, NULL, False)
    cdef key_t* tiles = <key_t*>allocate(&pool, batch * n * sizeof(key_t))
    cdef key_t* panel = <key_t*>allocate(&pool, plane_count(source) * n * pitch * sizeof(key_t))
    # Rows far apart compete for the same cache sets, so many of them are copied first.
    cdef bint few_streams = n <= 12 or labs(last_stride(&source.planes[VALUES].positions)) <= 512
    cdef key_t[BATCH] counts
    cdef Vec[key_t] valid, fewest
    cdef Block block
    cdef Span mine, fetched, finished
    cdef index_t task, i, j, tile
    while not pool.failed and claim(tasks, &task):
        mine = part_of(job.slices, job.task_size, task)
        for i in range(ceil_div(mine.count, job.width)):
            fetched = part_of(mine.count, job.width, i)
            fetched.start += mine.start
            fetch(&block, source, True, Span(0, n), fetched,
                  few_streams and fetched.count % lanes == 0, panel, pitch)
            for j in range(ceil_div(fetched.count, batch)):
                finished = part_of(fetched.count, batch, j)
                fewest = Vec[key_t].splat(1)
                tile = 0
                while tile < finished.count:
                    valid = encode_lanes(source, &block, finished.start + tile, n, tiles + tile * n)
                    valid.store(&counts[tile])
                    fewest = fewest.min(valid)
                    sort_tile(job, tiles + tile * n, valid)
                    tile += lanes
                finished.start += fetched.start
                finish_tiles(job, finished, tiles, <key_t*>counts, fewest.least() > 0)
    release(&pool)


cdef void reduce_short_slices(Job* job, key_t* tag) noexcept nogil:
    cdef const Operand* values = &job.source.planes[VALUES]
    cdef index_t lanes = Vec[key_t].lanes(), slice_bytes = job.length * sizeof(key_t)
    cdef index_t width = 16384 // slice_bytes
    if interleaved(values):  # Memory is fast only in long runs.
        width = clamp((1 << 18) // slice_bytes, 256 // sizeof(key_t), 2048 // sizeof(key_t))
    job.width = round_up(clamp(min(width, job.slices // job.call.threads), 1, job.slices), lanes)
    share_slices(job, <Worker>work_on_short_slices[key_t],
                 (plane_count(&job.source) + 1) * job.width * slice_bytes)
