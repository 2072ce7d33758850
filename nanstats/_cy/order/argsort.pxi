# Sorts positions by their keys.

cdef struct Ordering:
    Call* call
    const Source* source
    index_t which  # Of its slices.
    const int64_t* keys  # If not NULL, these are used in place of the slice's.
    index_t length  # Positions are below this.
    int threads
    int64_t* scratch  # From `allocate_for_parts`.
    int64_t tie  # Is set in each sorted position whose key equals the one before: `TIE`, or 0.

cdef int64_t TIE = Vec[int64_t].bottom()


cdef inline bint interrupted(Call* call, index_t batch) noexcept nogil:
    return batch % 256 == 255 and stopped(call)


cdef inline void keys_at(const Ordering* o, const int64_t* positions, index_t n,
                         int64_t* keys) noexcept nogil:
    cdef index_t i
    if o.keys == NULL:
        gather_keys(o.source, o.which, positions, n, keys)
    else:
        for i in range(n):
            keys[i] = o.keys[positions[i]]
    if o.tie:
        unite_zeros(o.source, keys, n)


cdef index_t list_valid(const Ordering* o, Span among, int64_t* entries) noexcept nogil:
    """The positions in the slice that have a value, and their number."""
    cdef int64_t[GATHER_BATCH] positions, keys
    cdef int64_t[MAX_WORDS] one
    cdef int64_t top = Vec[int64_t].top()
    cdef index_t batch, i, count, before, n = 0
    cdef Span span
    for batch in range(ceil_div(among.count, GATHER_BATCH)):
        span = part_of(among.count, GATHER_BATCH, batch)
        for i in range(span.count):
            positions[i] = among.start + span.start + i
        count = gather_keys(o.source, o.which, positions, span.count, <int64_t*>keys)
        if count == POISONED or interrupted(o.call, batch):
            return POISONED
        before = n
        for i in range(span.count):
            entries[n] = positions[i]
            n += keys[i] != top
        for i in range(span.count if n - before < count else 0):
            if keys[i] == top and gather_keys(o.source, o.which, &positions[i], 1, &one[0]):
                entries[n] = positions[i]
                n += 1
    return n


cdef index_t list_held(const Source* source, const Block* block, index_t row, index_t length,
                       int64_t* entries) noexcept nogil:
    """Like `list_valid`, for a fetched row, which it turns into keys."""
    cdef int64_t* keys = <int64_t*>(block.operands[VALUES] + row * block.pitch[VALUES])
    cdef int64_t[BATCH] valid
    cdef index_t n = 0, batch, i
    cdef Span part
    for batch in range(ceil_div(length, BATCH)):
        part = part_of(length, BATCH, batch)
        convert(source, block,
                Sweep(row, part.start, False, 1, ceil_div(part.count, Vec[int64_t].lanes())),
                keys + part.start, <int64_t*>valid)
        for i in range(part.count):
            entries[n] = part.start + i
            n += valid[i]
    return n


cdef void sort_by_key(const Ordering* o, int64_t* entries, index_t n) noexcept nogil:
    """Sort positions by putting the leading bits of their keys above them.

    Runs that those bits do not tell apart are sorted again, on the bits that follow.
    """
    cdef int64_t[GATHER_BATCH] keys
    cdef int64_t least = Vec[int64_t].top(), most = Vec[int64_t].bottom(), prefix
    cdef int position_bits = bit_length(o.length - 1), dropped
    cdef index_t batches = ceil_div(n, GATHER_BATCH), batch, i, start = 0
    cdef bint any_alike = False
    cdef Span span
    for batch in range(batches):
        span = part_of(n, GATHER_BATCH, batch)
        keys_at(o, entries + span.start, span.count, keys)
        key_range(<int64_t*>keys, span.count, &least, &most)
        if interrupted(o.call, batch):
            return
    if least >= most:
        for i in range(1, n if o.tie else 0):
            entries[i] |= o.tie
        return
    dropped = max(0, bit_length(<uint64_t>most - <uint64_t>least) + position_bits - 63)
    for batch in range(batches):
        span = part_of(n, GATHER_BATCH, batch)
        if batches > 1:
            keys_at(o, entries + span.start, span.count, keys)
        for i in range(span.count):
            entries[span.start + i] |= <int64_t>(
                (<uint64_t>clamp(keys[i], least, most) - <uint64_t>least)
                >> dropped << position_bits)
        if interrupted(o.call, batch):
            return
    if n <= tuning.largest_copy:
        finish_part(o.call, Part(entries, n, Wanted(NULL, 0, n, 0, entries), tuning.patience),
                    o.scratch)
    else:
        sort_keys(o.call, o.threads, entries, n)
    for i in range(1, n if dropped else 0):
        any_alike |= entries[i] >> position_bits == entries[i - 1] >> position_bits
    if not any_alike:
        prefix = -1
        for i in range(n):
            entries[i], prefix = (
                entries[i] & (1LL << position_bits) - 1
                | (o.tie if entries[i] >> position_bits == prefix else 0),
                entries[i] >> position_bits)
        return
    while start < n and atomic_get(&o.call.status) == RUNNING:
        prefix, i = entries[start] >> position_bits, start
        while i < n and entries[i] >> position_bits == prefix:
            entries[i] ^= prefix << position_bits
            i += 1
        if i - start > 1:
            sort_by_key(o, entries + start, i - start)
        if start >> 17 != i >> 17:
            stopped(o.call)
        start = i
