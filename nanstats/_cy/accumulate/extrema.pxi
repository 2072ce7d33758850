# The least or greatest key of a block, and its first position.
# Keys are turned so that the least always wins, with missing values still at the top. No valid
# value has the top key unless none is missing: integers that may be missing get wider keys.

cdef enum:
    COLUMNS_AT_ONCE = 256


cdef inline Vec[wide_t] turned(const Summary* s, Vec[wide_t] key, wide_t* tag) noexcept nogil:
    if s.statistic >= ARGMIN and s.job.source.kind == FLOAT:  # Both zeros tie.
        key = key.count(key.equals(Vec[wide_t].splat(-1)))
    if s.statistic == MAX or s.statistic == ARGMAX:
        return (key + Vec[wide_t].splat(s.has_missing)) ^ Vec[wide_t].splat(-1)
    return key


cdef void column_extrema(const Summary* s, Reader* r, Block* block, wide_t* keys,
                         Partials to) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), n = r.positions.count, at, chunk, i
    cdef wide_t[COLUMNS_AT_ONCE] counts, least, rows
    cdef Vec[wide_t] best, best_row, key
    cdef Span part
    for chunk in range(ceil_div(r.slices.count, COLUMNS_AT_ONCE)):
        part = part_of(r.slices.count, COLUMNS_AT_ONCE, chunk)
        convert(&s.job.source, block, Sweep(0, part.start, True, n, ceil_div(part.count, lanes)),
                keys, <wide_t*>counts)
        at = 0
        while at < part.count:
            best, best_row = Vec[wide_t].splat(Vec[wide_t].top()), Vec[wide_t].splat(0)
            for i in range(n):
                key = turned(s, Vec[wide_t].load(keys + at * n + i * lanes), keys)
                best_row = best_row.replace(best.greater(key), Vec[wide_t].splat(i))
                best = best.min(key)
            best.store(least + at)
            best_row.store(rows + at)
            at += lanes
        for i in range(part.count):
            to.count[part.start + i] = <int32_t>counts[i]
        for i in range(part.count):
            (<int64_t*>to.first)[part.start + i] = least[i]
        for i in range(part.count):
            (<int64_t*>to.second)[part.start + i] = r.positions.start + rows[i]


cdef void row_extrema(const Summary* s, Reader* r, Block* block, wide_t* keys, Partials to,
                      index_t at, int64_t to_beat) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), n = r.positions.count, i = 0
    cdef Vec[wide_t] best, rows
    to.count[at] = encode_row(&s.job.source, block, 0, n, keys)
    Vec[wide_t].splat(keys[n - 1]).store(keys + n)
    best = turned(s, Vec[wide_t].load(keys), keys)
    for i in range(1, ceil_div(n, lanes)):
        best = best.min(turned(s, Vec[wide_t].load(keys + i * lanes), keys))
    (<int64_t*>to.first)[at], (<int64_t*>to.second)[at] = best.least(), r.positions.start
    if s.statistic >= ARGMIN and (<int64_t*>to.first)[at] < to_beat:
        best, i = Vec[wide_t].splat(best.least()), 0
        while not turned(s, Vec[wide_t].load(keys + i), keys).equals(best).any():
            i += lanes
        rows = Vec[wide_t].splat(lanes).replace(
            turned(s, Vec[wide_t].load(keys + i), keys).equals(best), Vec[wide_t].iota())
        (<int64_t*>to.second)[at] += i + rows.least()


cdef void block_extrema(const Summary* s, Reader* r, wide_t* keys, Partials to,
                        const int64_t* so_far) noexcept nogil:
    """`so_far` may be NULL. A position is looked for only if its key beats that."""
    cdef index_t lanes = Vec[wide_t].lanes(), i
    cdef Block block
    block.ahead = &r.ahead
    if s.by_columns:
        fetch(&block, &s.job.source, True, r.positions, r.slices, r.slices.count % lanes == 0,
              <wide_t*>r.panel, r.pitch)
        column_extrema(s, r, &block, keys, to)
        return
    for i in range(r.slices.count):
        fetch(&block, &s.job.source, False, Span(r.slices.start + i, 1), r.positions, True,
              <wide_t*>r.panel, r.pitch)
        row_extrema(s, r, &block, keys, to, i, Vec[int64_t].top() if so_far == NULL else so_far[i])


cdef void merge_extrema(Partials all, Partials more, index_t n) noexcept nogil:
    cdef index_t lanes = Vec[int64_t].lanes(), at = 0
    cdef Vec[int64_t] best, key
    while at < n:
        best, key = Vec[int64_t].load(all.first + at), Vec[int64_t].load(more.first + at)
        Vec[int64_t].load(all.second + at).replace(
            best.greater(key), Vec[int64_t].load(more.second + at)).store(<int64_t*>all.second + at)
        best.min(key).store(<int64_t*>all.first + at)
        Vec[int64_t].load(all.count + at).plus(Vec[int64_t].load(more.count + at)).store(
            <int64_t*>all.count + at)
        at += lanes


cdef inline void store_keys(const Job* job, const int64_t* keys, const double* valid, index_t n,
                            item_t* results) noexcept nogil:
    cdef item_t fill_value = <item_t>job.fill_value
    cdef index_t i
    decode_items(&job.source, keys, n, results)
    for i in range(n):
        results[i] = results[i] if valid[i] > 0 else fill_value


cdef void finish_extrema(Summary* s, Span slices, Partials all) noexcept nogil:
    cdef int64_t* keys = <int64_t*>all.first
    cdef int64_t has_missing = s.has_missing
    cdef char* to = s.job.result + slices.start * (s.job.result_bits >> 3)
    cdef index_t i
    report_empty(&s.job, slices, all.count)
    if s.statistic >= ARGMIN:
        memcpy(to, all.second, slices.count * sizeof(int64_t))
        return
    for i in range(slices.count if s.statistic == MAX else 0):
        keys[i] = <int64_t>(<uint64_t>~keys[i] - has_missing)
    if s.job.result_bits == 8:
        store_keys(&s.job, keys, all.count, slices.count, <uint8_t*>to)
    elif s.job.result_bits == 16:
        store_keys(&s.job, keys, all.count, slices.count, <uint16_t*>to)
    elif s.job.result_bits == 32:
        store_keys(&s.job, keys, all.count, slices.count, <uint32_t*>to)
    else:
        store_keys(&s.job, keys, all.count, slices.count, <uint64_t*>to)
