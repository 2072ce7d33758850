# The state of an extreme, for a block of keys that are only as wide as they must be.
# Keys are turned so that the least always wins, with missing values still at the top. No valid
# value has the top key unless none is missing: integers that may be missing get wider keys.

cdef enum:
    COLUMNS_AT_ONCE = 256

cdef struct Turn:
    bint zeros_tie, is_greatest, has_missing
    int64_t shift  # From a turned key to that of the accumulator.


cdef inline Turn turn_for(const Accumulation* a) noexcept nogil:
    cdef bint is_greatest = a.ending.finish.turn != 0, has_missing = may_be_missing(&a.source)
    return Turn(a.ending.finish.output == POSITION and a.source.kind == FLOAT, is_greatest,
                has_missing, narrow_key_shift(a) + (is_greatest and has_missing))


cdef inline Vec[wide_t] turned(Turn turn, const wide_t* keys) noexcept nogil:
    cdef Vec[wide_t] key = Vec[wide_t].load(keys)
    if turn.zeros_tie:
        key = key.count(key.equals(Vec[wide_t].splat(-1)))
    if turn.is_greatest:
        return (key + Vec[wide_t].splat(turn.has_missing)) ^ Vec[wide_t].splat(-1)
    return key


cdef void column_extrema(const Accumulation* a, Reader* r, Block* block, wide_t* keys,
                         States to) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), n = r.positions.count, first = r.positions.start
    cdef index_t at, chunk, i
    cdef wide_t[COLUMNS_AT_ONCE] counts, least, rows
    cdef Vec[wide_t] best, best_row, key
    cdef Turn turn = turn_for(a)
    cdef Span part
    for chunk in range(ceil_div(r.slices.count, COLUMNS_AT_ONCE)):
        part = part_of(r.slices.count, COLUMNS_AT_ONCE, chunk)
        convert(&a.source, block, Sweep(0, part.start, True, n, ceil_div(part.count, lanes)), keys,
                <wide_t*>counts)
        at = 0
        while at < part.count:
            best, best_row = Vec[wide_t].splat(Vec[wide_t].top()), Vec[wide_t].splat(0)
            for i in range(n):
                key = turned(turn, keys + at * n + i * lanes)
                best_row = best_row.replace(best.greater(key), Vec[wide_t].splat(i))
                best = best.min(key)
            best.store(least + at)
            best_row.store(rows + at)
            at += lanes
        for i in range(part.count):
            reals_at(to, 0)[part.start + i] = <int32_t>counts[i]
        for i in range(part.count):
            to.words[to.pitch + part.start + i] = <int64_t>(<uint64_t>least[i] + turn.shift)
        for i in range(part.count):
            to.words[2 * to.pitch + part.start + i] = first + rows[i]


cdef void row_extrema(const Accumulation* a, Reader* r, Block* block, wide_t* keys, States to,
                      States so_far) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), n = r.positions.count, i = 0
    cdef Turn turn = turn_for(a)
    cdef Vec[wide_t] best, rows
    cdef int64_t key, position = r.positions.start
    cdef bint has_rival = so_far.words != to.words and so_far.words[0] != 0
    reals_at(to, 0)[0] = encode_row(&a.source, block, 0, n, keys)
    Vec[wide_t].splat(keys[n - 1]).store(keys + n)
    best = turned(turn, keys)
    for i in range(1, ceil_div(n, lanes)):
        best = best.min(turned(turn, keys + i * lanes))
    key = <int64_t>(<uint64_t>best.least() + turn.shift)
    if a.ending.finish.output == POSITION and (not has_rival or key < so_far.words[so_far.pitch]):
        best, i = Vec[wide_t].splat(best.least()), 0
        while not turned(turn, keys + i).equals(best).any():
            i += lanes
        rows = Vec[wide_t].splat(lanes).replace(turned(turn, keys + i).equals(best),
                                                Vec[wide_t].iota())
        position += i + rows.least()
    to.words[to.pitch], to.words[2 * to.pitch] = key, position


cdef void block_extrema(const Accumulation* a, Reader* r, wide_t* keys, States to,
                        States so_far) noexcept nogil:
    """Unless `so_far` is `to`, a position is looked for only if its key beats that."""
    cdef index_t lanes = Vec[wide_t].lanes(), i
    cdef wide_t* panel = <wide_t*>r.samples.bits
    cdef Block block
    block.ahead = &r.ahead
    if a.by_columns:
        fetch(&block, &a.source, True, r.positions, r.slices, r.slices.count % lanes == 0, panel,
              r.samples.pitch)
        column_extrema(a, r, &block, keys, to)
        return
    for i in range(r.slices.count):
        fetch(&block, &a.source, False, Span(r.slices.start + i, 1), r.positions, True, panel,
              r.samples.pitch)
        row_extrema(a, r, &block, keys, states_from(to, i), states_from(so_far, i))
