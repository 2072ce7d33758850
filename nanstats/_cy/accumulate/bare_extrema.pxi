# Minima and maxima of native values without masks, read where they lie and at their own width.
# The partial results are those of extrema.pxi, but a count only tells whether there is a value.

cdef enum:
    ROWS_AT_ONCE = 4

# What turns raw items into keys of which the least wins. `infinity` is 0 for integers.
cdef struct Turning:
    int64_t flips, infinity


cdef inline bint has_bare_extrema(const Summary* s) noexcept nogil:
    cdef const Source* source = &s.job.source
    cdef const Operand* operand = &source.operands[VALUES]
    cdef const Layout* fastest = &operand.slices if interleaved(operand) else &operand.positions
    return (MIN <= s.statistic <= MAX and operand_count(source) == 1 and source.kind != BOOL
            and not (source.has_nodata or source.swapped) and operand.positions.ndim == 1
            and last_stride(fastest) == operand.itemsize
            and fastest.shape[fastest.ndim - 1] * operand.itemsize >= VEC_BYTES)


cdef inline Vec[lane_t] lesser(Turning turning, Vec[lane_t] best, const lane_t* at) noexcept nogil:
    """Of `best` and the turned keys at `at`."""
    cdef Vec[lane_t] raw = Vec[lane_t].load(at), top = Vec[lane_t].splat(Vec[lane_t].top())
    cdef Vec[lane_t] key = raw ^ Vec[lane_t].splat(<lane_t>turning.flips)
    if not turning.infinity:
        return best.min(key)
    return best.replace(~(raw & top).greater(Vec[lane_t].splat(<lane_t>turning.infinity)),
                        best.min(key ^ (raw.sign() & top)))


cdef inline void keep_bare(const Summary* s, const lane_t* least, index_t n,
                           Partials to, index_t at) noexcept nogil:
    cdef bint is_float = s.job.source.kind == FLOAT
    cdef int64_t step = is_float and s.statistic == MAX
    cdef index_t i
    for i in range(n):
        to.count[at + i] = 0 if is_float & (least[i] == Vec[lane_t].top()) else 1
    for i in range(n):
        (<int64_t*>to.first)[at + i] = least[i] - step


cdef inline bint finish_bare(const Summary* s, Span slices, const lane_t* least) noexcept nogil:
    """Store results without widening them to partial ones. False if a slice is empty."""
    cdef lane_t top = Vec[lane_t].top(), flips = -(s.statistic == MAX), key, greatest = 0
    cdef lane_t if_negative = top if s.job.source.kind == FLOAT else 0
    cdef lane_t always = ~top if s.job.source.kind == UNSIGNED else 0
    cdef lane_t* results = <lane_t*>s.job.result + slices.start
    cdef index_t i
    for i in range(slices.count):
        key, greatest = least[i] ^ flips, max(greatest, least[i])
        results[i] = key ^ always ^ (if_negative if key < 0 else 0)
    return greatest != top or s.job.source.kind != FLOAT


cdef inline void bare_columns(const Summary* s, Turning turning, Span slices, Span positions,
                              lane_t* least) noexcept nogil:
    """The slices are adjacent, and fill at least one vector."""
    cdef const Operand* operand = &s.job.source.operands[VALUES]
    cdef index_t lanes = Vec[lane_t].lanes(), stride = operand.positions.strides[0]
    cdef index_t n = slices.count, last = positions.count - 1, group, row, ahead, run, column, i
    cdef const char* top = (operand.data + offset_of(&operand.slices, slices.start)
                            + positions.start * stride)
    cdef const char* following
    cdef const lane_t* lines[ROWS_AT_ONCE]
    cdef const lane_t* next_lines[ROWS_AT_ONCE]
    cdef Vec[lane_t] best
    for i in range(n):
        least[i] = Vec[lane_t].top()
    for group in range(ceil_div(positions.count, ROWS_AT_ONCE)):
        # What is read next: the rows below, or the first ones of the next columns.
        row, ahead = group * ROWS_AT_ONCE, (group + 1) * ROWS_AT_ONCE
        following = top if ahead <= last else top + n * sizeof(lane_t)
        for i in range(ROWS_AT_ONCE):
            lines[i] = <const lane_t*>(top + min(row + i, last) * stride)
            next_lines[i] = <const lane_t*>(
                following + min((ahead if ahead <= last else 0) + i, last) * stride)
        for run in range(ceil_div(n, lanes)):
            column = min(run * lanes, n - lanes)
            best = Vec[lane_t].load(least + column)
            for i in range(ROWS_AT_ONCE):
                prefetch(next_lines[i] + column)
                best = lesser(turning, best, lines[i] + column)
            best.store(least + column)


cdef inline void bare_rows(const Summary* s, Turning turning, const Reader* r, lane_t* least,
                           Partials to) noexcept nogil:
    cdef const Operand* operand = &s.job.source.operands[VALUES]
    cdef index_t lanes = Vec[lane_t].lanes(), n = r.positions.count, row, i
    cdef const lane_t* line
    cdef Vec[lane_t] best, other
    for row in range(r.slices.count):
        line = <const lane_t*>(operand.data + offset_of(&operand.slices, r.slices.start + row))
        line += r.positions.start
        best = other = lesser(turning, Vec[lane_t].splat(Vec[lane_t].top()), line + n - lanes)
        for i in range((n - 1) // (2 * lanes)):
            prefetch(<const char*>(line + 2 * i * lanes) + 4096)
            prefetch(<const char*>(line + (2 * i + 1) * lanes) + 4096)
            best = lesser(turning, best, line + 2 * i * lanes)
            other = lesser(turning, other, line + (2 * i + 1) * lanes)
        best = lesser(turning, best, line + max(0, n - 2 * lanes))
        least[row] = best.min(other).least()
    keep_bare(s, least, r.slices.count, to, 0)


cdef bint bare_block(const Summary* s, const Reader* r, lane_t* least, Partials to) noexcept nogil:
    cdef int64_t flips = Vec[lane_t].bottom() if s.job.source.kind == UNSIGNED else 0
    cdef Turning turning = Turning(~flips if s.statistic == MAX else flips, s.job.source.infinity)
    cdef const Layout* layout = &s.job.source.operands[VALUES].slices
    cdef index_t run = layout.shape[layout.ndim - 1], done = 0, start, n, short_by
    if not s.by_columns:
        bare_rows(s, turning, r, least, to)
    while s.by_columns and done < r.slices.count:
        start = r.slices.start + done
        n = min(r.slices.count - done, run - start % run)
        # Neighbours in the same run fill up a vector.
        short_by = clamp(Vec[lane_t].lanes() - n, 0, start % run)
        bare_columns(s, turning, Span(start - short_by, max(n, Vec[lane_t].lanes())), r.positions,
                     least)
        if (n == r.slices.count and s.parts == 1 and s.job.result_bits == s.job.source.bits
                and finish_bare(s, r.slices, least + short_by)):
            return True
        keep_bare(s, least + short_by, n, to, done)
        done += n
    return False


cdef bint bare_extrema(const Summary* s, const Reader* r, Partials to) noexcept nogil:
    """True if it has stored the results themselves."""
    cdef int64_t[MAX_COLUMNS] least
    if s.job.source.bits == 8:
        return bare_block(s, r, <int8_t*>least, to)
    if s.job.source.bits == 16:
        return bare_block(s, r, <int16_t*>least, to)
    if s.job.source.bits == 32:
        return bare_block(s, r, <int32_t*>least, to)
    return bare_block(s, r, <int64_t*>least, to)
