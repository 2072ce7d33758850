# Minima and maxima of native values without masks, read where they lie and at their own width.
# The count in their states only tells whether there is a value.

cdef enum:
    ROWS_AT_ONCE = 4

# What turns raw items into keys of which the least wins, with NaN and NaT at the top.
cdef struct Turning:
    int64_t flips
    int64_t infinity  # 0 unless they are floats.
    int64_t lag  # It is subtracted first, so that NaT wraps around.
    int64_t start  # The key of `initial`, or the top.


cdef inline bint has_bare_extrema(const Accumulation* a) noexcept nogil:
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef const Layout* fastest = &operand.slices if interleaved(operand) else &operand.positions
    return (a.ending.finish.output == VALUE
            and a.ending.finish.min_count <= 1 - a.ending.finish.has_initial
            and is_bare(&a.source) and a.source.kind != BOOL
            and last_stride(fastest) == operand.itemsize
            and fastest.shape[fastest.ndim - 1] * operand.itemsize >= VEC_BYTES)


cdef inline Vec[lane_t] lesser(Turning turning, Vec[lane_t] best, const lane_t* at) noexcept nogil:
    """Of `best` and the turned keys at `at`."""
    cdef Vec[lane_t] raw = Vec[lane_t].load(at), top = Vec[lane_t].splat(Vec[lane_t].top())
    cdef Vec[lane_t] key = raw ^ Vec[lane_t].splat(<lane_t>turning.flips)
    if lane_t is int64_t and not turning.infinity:
        return best.min((raw - Vec[lane_t].splat(turning.lag)) ^ Vec[lane_t].splat(turning.flips))
    if not turning.infinity:
        return best.min(key)
    return best.replace(~(raw & top).greater(Vec[lane_t].splat(<lane_t>turning.infinity)),
                        best.min(key ^ (raw.sign() & top)))


cdef inline void keep_bare(const Accumulation* a, Turning turning, const lane_t* least, index_t n,
                           States to) noexcept nogil:
    cdef bint has_nan = may_be_missing(&a.source)
    cdef uint64_t shift = narrow_key_shift(a) + turning.lag
    cdef index_t i
    for i in range(n):
        reals_at(to, 0)[i] = 0 if has_nan & (least[i] == Vec[lane_t].top()) else 1
    for i in range(n):
        to.words[to.pitch + i] = <int64_t>(least[i] + shift)


cdef inline bint finish_bare(const Accumulation* a, Turning turning, Span slices,
                             const lane_t* least) noexcept nogil:
    """Store results without widening them to states. False if a slice is empty."""
    cdef lane_t top = Vec[lane_t].top(), flips = <lane_t>turning.flips, key, greatest = 0
    cdef lane_t if_negative = top if turning.infinity else 0
    cdef lane_t* results = <lane_t*>a.result + slices.start
    cdef index_t i
    for i in range(slices.count):
        key, greatest = least[i] ^ flips, max(greatest, least[i])
        results[i] = <lane_t>(<uint64_t>(key ^ (if_negative if key < 0 else 0)) + turning.lag)
    return greatest != top or not may_be_missing(&a.source)


cdef inline void bare_columns(const Accumulation* a, Turning turning, Span slices, Span positions,
                              lane_t* least) noexcept nogil:
    """The slices are adjacent, and fill at least one vector."""
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef index_t lanes = Vec[lane_t].lanes(), stride = operand.positions.strides[0]
    cdef index_t n = slices.count, last = positions.count - 1, group, row, ahead, run, column, i
    cdef const char* top = (operand.data + offset_of(&operand.slices, slices.start)
                            + positions.start * stride)
    cdef const char* following
    cdef const lane_t* lines[ROWS_AT_ONCE]
    cdef const lane_t* next_lines[ROWS_AT_ONCE]
    cdef Vec[lane_t] best
    for i in range(n):
        least[i] = <lane_t>turning.start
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


cdef inline void bare_rows(const Accumulation* a, Turning turning, const Reader* r,
                           lane_t* least) noexcept nogil:
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef index_t lanes = Vec[lane_t].lanes(), n = r.positions.count, row, i
    cdef const lane_t* line
    cdef Vec[lane_t] best, other
    for row in range(r.slices.count):
        line = <const lane_t*>(operand.data + offset_of(&operand.slices, r.slices.start + row))
        line += r.positions.start
        best = other = lesser(turning, Vec[lane_t].splat(<lane_t>turning.start), line + n - lanes)
        for i in range((n - 1) // (2 * lanes)):
            prefetch(<const char*>(line + 2 * i * lanes) + 4096)
            prefetch(<const char*>(line + (2 * i + 1) * lanes) + 4096)
            best = lesser(turning, best, line + 2 * i * lanes)
            other = lesser(turning, other, line + (2 * i + 1) * lanes)
        best = lesser(turning, best, line + max(0, n - 2 * lanes))
        least[row] = best.min(other).least()


cdef inline Turning turning_for(const Accumulation* a, lane_t* buffer) noexcept nogil:
    cdef const Finish* finish = &a.ending.finish
    cdef Vec[lane_t] top = Vec[lane_t].splat(Vec[lane_t].top())
    cdef int64_t flips = Vec[lane_t].bottom() if a.source.kind == UNSIGNED else 0
    cdef Turning turning = Turning(flips ^ finish.turn, a.source.infinity,
                                   a.source.kind == TIME and not finish.turn, Vec[lane_t].top())
    if finish.has_initial and not finish.gives_real:
        Vec[lane_t].splat(<lane_t>finish.initial).store(buffer)
        turning.start = lesser(turning, top, buffer).least()
    return turning


cdef bint bare_block(const Accumulation* a, const Reader* r, lane_t* least,
                     States to) noexcept nogil:
    cdef Turning turning = turning_for(a, least)
    cdef const Layout* layout = &a.source.operands[VALUES].slices
    cdef index_t run = layout.shape[layout.ndim - 1], done = 0, start, n, short_by
    cdef bint gives_items = a.parts == 1 and not (a.gives_state or a.ending.finish.gives_real)
    if not a.by_columns:
        bare_rows(a, turning, r, least)
        keep_bare(a, turning, least, r.slices.count, to)
        return False
    while done < r.slices.count:
        start = r.slices.start + done
        n = min(r.slices.count - done, run - start % run)
        # Neighbours in the same run fill up a vector.
        short_by = clamp(Vec[lane_t].lanes() - n, 0, start % run)
        bare_columns(a, turning, Span(start - short_by, max(n, Vec[lane_t].lanes())), r.positions,
                     least)
        if n == r.slices.count and gives_items and finish_bare(a, turning, r.slices,
                                                               least + short_by):
            return True
        keep_bare(a, turning, least + short_by, n, states_from(to, done))
        done += n
    return False


cdef bint bare_extrema(const Accumulation* a, const Reader* r, States to) noexcept nogil:
    """True if it has stored the results themselves."""
    cdef int64_t[MAX_COLUMNS] least
    if a.source.bits == 8:
        return bare_block(a, r, <int8_t*>least, to)
    if a.source.bits == 16:
        return bare_block(a, r, <int16_t*>least, to)
    if a.source.bits == 32:
        return bare_block(a, r, <int32_t*>least, to)
    return bare_block(a, r, <int64_t*>least, to)
