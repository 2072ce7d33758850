# Short slices: one in each lane of a vector, all sorted at once by comparator networks.

cdef enum:
    # Rows that one network sorts in registers.
    RUN = 32


cdef void merge_rows(key_t* low, index_t n_low, key_t* high, index_t n_high, index_t pitch,
                     index_t first, index_t last, Lookahead* ahead) noexcept nogil:
    """Merge two sorted runs of rows, as far as the rows `first` to `last` need.

    `n_low` is a power of two, at least `RUN` and `n_high`. This is a bitonic merge in passes that
    fit the registers: merge every `radix`-th row, then tidy up blocks of `radix` rows.
    """
    cdef int bits = 3 if n_low <= 128 else 4
    cdef index_t radix = 1 << bits, i, row, count
    for i in range(min(radix, n_high)):
        count = (n_high - i + radix - 1) >> bits
        if n_low >> bits < RUN:
            if i % 4 == 0:
                prefetch_more(ahead, 4 * n_low >> bits)
            Network[key_t].merge(low + (radix - 1 - i) * pitch, high + i * pitch,
                                 (n_low >> bits) + count, pitch << bits)
        else:
            merge_rows(low + (radix - 1 - i) * pitch, n_low >> bits, high + i * pitch, count,
                       pitch << bits, first >> bits, last >> bits, ahead)
    row = first & -radix
    while row <= min(last, n_low + n_high - 1):
        Network[key_t].clean(low + row * pitch if row < n_low else high + (row - n_low) * pitch,
                             min(radix, n_low + n_high - row), pitch)
        row += radix


cdef void sort_rows(key_t* rows, index_t n, index_t first, index_t last,
                    Lookahead* ahead) noexcept nogil:
    """Put the right keys in the rows `first` to `last` of every lane."""
    cdef index_t lanes = Vec[key_t].lanes(), half
    if n <= RUN:
        prefetch_more(ahead, n)
        Network[key_t].sort(rows, n)
        return
    half = <index_t>1 << (bit_length(n - 1) - 1)
    sort_rows(rows, half, 0, half, ahead)
    sort_rows(rows + half * lanes, n - half, 0, half, ahead)
    merge_rows(rows, half, rows + half * lanes, n - half, lanes, first, last, ahead)


cdef inline bint sort_if_ordered(key_t* rows, index_t n) noexcept nogil:
    cdef index_t lanes = Vec[key_t].lanes(), last = (n - 1) * lanes, i
    cdef Vec[key_t] row
    if never_falls(rows, rows + lanes, last):
        return True
    if not never_falls(rows + lanes, rows, last):
        return False
    for i in range(n // 2):
        row = Vec[key_t].load(rows + i * lanes)
        Vec[key_t].load(rows + last - i * lanes).store(rows + i * lanes)
        row.store(rows + last - i * lanes)
    return True


# The counts of a batch of slices, and their extremes.
cdef struct Counts:
    bint all_valid
    index_t fewest, most  # Among the slices that have a result; `most` is 0 if none has.


cdef inline Counts survey_counts(const key_t* counts, index_t n) noexcept nogil:
    cdef Vec[key_t] zero = Vec[key_t].splat(0), most = zero, valid
    cdef Vec[key_t] fewest = Vec[key_t].splat(Vec[key_t].top())
    cdef Mask[key_t] without = Mask[key_t].none()
    cdef index_t i = 0
    while i < n:
        valid = Vec[key_t].load(counts + i)
        without = without | ~valid.greater(zero)
        fewest, most = fewest.replace(valid.greater(zero), fewest.min(valid)), most.max(valid)
        i += Vec[key_t].lanes()
    return Counts(not without.any(), fewest.least(), most.greatest())


cdef inline void sort_tiles(const OrderJob* job, key_t* tiles, const key_t* counts, index_t n,
                            Counts survey, Lookahead* ahead) noexcept nogil:
    cdef index_t length = job.length, first = 0, last = length, at = 0
    if length > RUN and job.robust == NULL:
        first = <index_t>locate(job.method, survey.fewest, job.quantiles[0].q).low
        last = <index_t>locate(job.method, survey.most, job.quantiles[job.n_quantiles - 1].q).high
    while at < n:
        if survey.all_valid or Vec[key_t].load(counts + at).greater(Vec[key_t].splat(0)).any():
            if length < 8:  # Too little work to be worth counting.
                Network[key_t].sort(tiles + at * length, length)
            elif length <= RUN or not sort_if_ordered(tiles + at * length, length):
                sort_rows(tiles + at * length, length, first, last, ahead)
        at += Vec[key_t].lanes()


cdef inline void pick_alike(const key_t* tiles, index_t length, index_t n, Position position,
                            key_t* low, key_t* high, double* fraction) noexcept nogil:
    """The neighbours of a quantile in slices that all have the same count."""
    cdef index_t lanes = Vec[key_t].lanes(), at = 0
    while at < n:
        Vec[key_t].load(tiles + at * length + <index_t>position.low * lanes).store(low + at)
        Vec[key_t].load(tiles + at * length + <index_t>position.high * lanes).store(high + at)
        at += lanes
    for at in range(n):
        fraction[at] = position.fraction


cdef inline void pick_middles(const key_t* tiles, index_t length, index_t n, const key_t* counts,
                              Counts survey, key_t* low, key_t* high) noexcept nogil:
    """The middle two of each slice, by blending the few rows that they can be in."""
    cdef index_t lanes = Vec[key_t].lanes(), first = (survey.fewest - 1) // 2, at = 0, row
    cdef Vec[key_t] valid, keys, lower, upper
    while at < n:
        valid = Vec[key_t].load(counts + at)
        lower = upper = Vec[key_t].load(tiles + at * length + first * lanes)
        for row in range(first + 1, survey.most // 2 + 1):
            keys = Vec[key_t].load(tiles + at * length + row * lanes)
            lower = lower.replace(valid.greater(Vec[key_t].splat(2 * row)), keys)
            upper = upper.replace(valid.greater(Vec[key_t].splat(2 * row - 1)), keys)
        lower.store(low + at)
        upper.store(high + at)
        at += lanes


cdef inline void pick_each(const key_t* tiles, int32_t length, int32_t n, const double* valid,
                           Method method, double q, key_t* low, key_t* high,
                           double* fraction) noexcept nogil:
    cdef int32_t lanes = Vec[key_t].lanes(), i, start
    cdef int32_t[BATCH] low_at, high_at
    cdef Position position
    for i in range(n):
        position = locate(method, valid[i], q)
        start = (i & -lanes) * length + (i & (lanes - 1))
        low_at[i] = start + <int32_t>position.low * lanes
        high_at[i] = start + <int32_t>position.high * lanes
        fraction[i] = position.fraction
    for i in range(n):
        low[i], high[i] = tiles[low_at[i]], tiles[high_at[i]]


cdef void finish_tiles(OrderJob* job, Span slices, const key_t* tiles, const key_t* counts,
                       Counts survey, Lookahead* ahead) noexcept nogil:
    cdef index_t n = round_up(slices.count, Vec[key_t].lanes()), i
    cdef bint alike = survey.most <= survey.fewest
    cdef bint blends = job.median and survey.most - survey.fewest < 3 * Vec[key_t].lanes()
    cdef double[BATCH] valid, fraction
    cdef key_t[BATCH] low, high
    cdef double q
    cdef Method unrounded = job.method
    unrounded.splitter = 1  # As a constant, it lets the compiler drop the rounding from the loop.
    if not (survey.all_valid and (alike or blends)):
        for i in range(n):
            valid[i] = <int32_t>counts[i]
    if not survey.all_valid:
        report_empty(job, slices, valid)
    for i in range(job.n_quantiles):
        q = job.quantiles[i].q
        if alike:
            pick_alike(tiles, job.length, n, locate(job.method, survey.most, q), <key_t*>low,
                       <key_t*>high, fraction)
        elif blends:
            pick_middles(tiles, job.length, n, counts, survey, <key_t*>low, <key_t*>high)
        elif job.method.splitter == 1:
            pick_each(tiles, job.length, n, valid, unrounded, q, <key_t*>low, <key_t*>high,
                      fraction)
        else:
            pick_each(tiles, job.length, n, valid, job.method, q, <key_t*>low, <key_t*>high,
                      fraction)
        finish(job, result_at(job, &job.quantiles[i], slices.start), slices.count, <key_t*>low,
               <key_t*>high, fraction, <double*>NULL if survey.all_valid else <double*>valid)
        prefetch_more(ahead, min(n // 2, 32))


cdef inline index_t short_batch(const OrderJob* job, index_t lanes) noexcept nogil:
    """Slices whose tiles stay in the first-level cache until they are finished."""
    return lanes * clamp(16384 // (job.length * VEC_BYTES), 1, min(BATCH, job.width) // lanes)


cdef void work_on_short_slices(key_t* work, Tasks* tasks) noexcept nogil:
    cdef OrderJob* job = <OrderJob*>work
    cdef const Source* source = &job.source
    cdef index_t lanes = Vec[key_t].lanes(), n = job.length, batch = short_batch(job, lanes)
    cdef index_t pitch = odd_pitch(job.width + lanes * (not flat_slices(source)), sizeof(key_t))
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef key_t* tiles = <key_t*>allocate(&pool, batch * n * sizeof(key_t))
    cdef key_t* panel = <key_t*>allocate(&pool, operand_count(source) * n * pitch * sizeof(key_t))
    # Many rows at such a stride would evict each other from the cache, so they are copied.
    cdef bint may_borrow = n <= 8 or last_stride(&source.operands[VALUES].positions) % 1024 != 0
    cdef double* sorted_values = allocate_for_robust(job, &pool, lanes * n)
    cdef key_t[BATCH] counts
    cdef TaskQueue todo = new_task_queue(tasks, job.slices, job.task_size, job.width)
    cdef Lookahead ahead = idle_lookahead()
    cdef Block block
    cdef Span fetched, part
    cdef Counts survey
    cdef index_t i
    block.ahead = &ahead
    while not pool.failed and advance(&todo, &fetched):
        fetch(&block, source, True, Span(0, n), fetched, may_borrow and fetched.count % lanes == 0,
              panel, pitch)
        prefetch_block(&ahead, &source.operands[VALUES], upcoming(&todo), Span(0, n))
        for i in range(ceil_div(fetched.count, batch)):
            part = part_of(fetched.count, batch, i)
            convert(source, &block, Sweep(0, part.start, True, n, ceil_div(part.count, lanes)),
                    tiles, <key_t*>counts)
            survey = survey_counts(<key_t*>counts, part.count)
            sort_tiles(job, tiles, <key_t*>counts, part.count, survey, &ahead)
            part.start += fetched.start
            if job.robust == NULL:
                finish_tiles(job, part, tiles, <key_t*>counts, survey, &ahead)
            elif job.robust.kind == MODE:
                store_modes(job, part, tiles, <key_t*>counts)
            else:
                describe_tiles(job, part, tiles, <key_t*>counts, sorted_values, &ahead)
    release(&pool)


cdef void reduce_short_slices(OrderJob* job, key_t* tag) noexcept nogil:
    cdef const Operand* values = &job.source.operands[VALUES]
    cdef index_t lanes = Vec[key_t].lanes(), slice_bytes = job.length * sizeof(key_t)
    cdef index_t width = 16384 // slice_bytes
    if interleaved(values):  # Memory is fast only in long runs.
        width = clamp((1 << 17) // slice_bytes, 256 // sizeof(key_t), 2048 // sizeof(key_t))
    job.width = round_up(clamp(min(width, job.slices // job.call.threads), 1, job.slices), lanes)
    share_slices(job, <Worker>work_on_short_slices[key_t],
                 (operand_count(&job.source) + 1) * job.width * slice_bytes)
