# Few values of a long slice lie in its bracket. Where they are native and adjacent, one loop counts
# the others as they lie in memory, and only those few are made into keys.

cdef struct Stretch:
    const char* values  # NULL if the positions do not lie so.
    const uint8_t* flags  # Optional.
    bint flags_hide  # Whether a flag that is set marks a missing value, or one that is there.

cdef struct Prefiltered:
    index_t valid, below, n_near

# Tags for the builds of `prefilter_as`.
cdef struct Unflagged:
    char unused
cdef struct WhereFlags:
    char unused
cdef struct MaskFlags:
    char unused
ctypedef fused flags_t:
    Unflagged
    WhereFlags
    MaskFlags


cdef inline bint lies_in_runs(const Operand* operand) noexcept nogil:
    return operand.data == NULL or (operand.positions.ndim == 1
                                    and operand.positions.strides[0] == operand.itemsize)


cdef bint suits_prefilter(const Source* source, const Bracket* bracket,
                          index_t key_size) noexcept nogil:
    cdef int role, masks = operand_count(source) - 1
    for role in range(OPERANDS):
        if not lies_in_runs(&source.operands[role]) or source.frames[role].each != NULL:
            return False
    if source.bits != 8 * key_size or source.swapped or source.has_nodata or masks > 1:
        return False
    if bracket.counts_ties and not masks:  # Most values may equal an edge.
        return False
    if source.kind == FLOAT:
        return source.skips_nan or not masks
    return source.kind == SIGNED or source.kind == UNSIGNED


cdef inline Stretch stretch_at(const Source* source, index_t which, Span positions,
                               uint8_t* buffer) noexcept nogil:
    cdef const Operand* operand = &source.operands[VALUES]
    cdef const Chunk* chunk
    cdef Stretch run = Stretch(NULL, NULL, source.operands[MASK].data != NULL)
    cdef index_t at
    if source.chunks.each != NULL:
        positions.start += which * operand.positions.size
        chunk = chunk_at(source.chunks, positions.start)
        at = positions.start - chunk.positions.start
        if at + positions.count <= chunk.positions.count:
            run.values = chunk.values + at * operand.itemsize
            run.flags = nulls_in(chunk, positions, buffer)
        return run
    run.values = (operand.data + offset_of(&operand.slices, which)
                  + positions.start * operand.itemsize)
    operand = &source.operands[MASK if run.flags_hide else WHERE]
    if operand.data != NULL:
        run.flags = (<const uint8_t*>operand.data + offset_of(&operand.slices, which)
                     + positions.start)
    return run


cdef inline Vec[wide_t] flip_floats(Vec[wide_t] x, wide_t* tag) noexcept nogil:
    """From floats to their keys, or back."""
    return x ^ (x.sign() & Vec[wide_t].splat(Vec[wide_t].top()))


cdef inline Mask[wide_t] is_at_least(Vec[wide_t] a, Vec[wide_t] b, wide_t* tag) noexcept nogil:
    """Compares the floats that have these bits. A NaN is not even at least itself."""
    if wide_t is int32_t:
        return mask_cast[int32_t](bit_cast[float](a).is_at_least(bit_cast[float](b)))
    else:
        return mask_cast[int64_t](bit_cast[double](a).is_at_least(bit_cast[double](b)))


cdef inline void prefilter_as(flags_t* tag, const Source* source, Stretch run, index_t n,
                              const Bracket* bracket, wide_t* near,
                              Prefiltered* found) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), per_line = CACHE_LINE // sizeof(wide_t)
    cdef index_t n_near = found.n_near, line, i, at
    cdef const wide_t* values = <const wide_t*>run.values
    cdef const uint8_t* flags = run.flags
    cdef wide_t infinity = <wide_t>source.infinity
    cdef Vec[wide_t] zero = Vec[wide_t].splat(0), valid = zero, counted = zero, x
    cdef Vec[wide_t] low = Vec[wide_t].splat(<wide_t>bracket.low)
    cdef Vec[wide_t] high = Vec[wide_t].splat(<wide_t>bracket.high)
    cdef Vec[wide_t] flipped = Vec[wide_t].splat(
        Vec[wide_t].bottom() if source.kind == UNSIGNED else 0)
    cdef Mask[wide_t] is_there = zero.equals(zero), passes
    if source.kind == FLOAT:
        # An open end has the key of a NaN.
        low = flip_floats(low.max(Vec[wide_t].splat(~infinity)), near)
        high = flip_floats(high.min(Vec[wide_t].splat(infinity)), near)
        for line in range(n // per_line):
            prefetch(<const char*>(values + line * per_line) + 2048)
            for i in range(per_line // lanes):
                at = line * per_line + i * lanes
                x = Vec[wide_t].load(values + at)
                if flags_t is WhereFlags:
                    x = x.set_ones(Vec[wide_t].load_items(flags + at).equals(zero))
                elif flags_t is MaskFlags:
                    x = x.set_ones(Vec[wide_t].load_items(flags + at).greater(zero))
                passes = is_at_least(x, low, near)
                valid, counted = valid.count(is_at_least(x, x, near)), counted.count(passes)
                n_near += x.compress(passes & is_at_least(high, x, near), near + n_near)
        counted = valid - counted
    else:
        for line in range(n // per_line):
            prefetch(<const char*>(values + line * per_line) + 2048)
            for i in range(per_line // lanes):
                at = line * per_line + i * lanes
                x = Vec[wide_t].load(values + at) ^ flipped
                if flags_t is WhereFlags:
                    is_there = Vec[wide_t].load_items(flags + at).greater(zero)
                elif flags_t is MaskFlags:
                    is_there = Vec[wide_t].load_items(flags + at).equals(zero)
                passes = is_there & low.greater(x)
                valid, counted = valid.count(is_there), counted.count(passes)
                n_near += x.compress(is_there & ~(passes | x.greater(high)), near + n_near)
    found.valid, found.below, found.n_near = valid.sum(), found.below + counted.sum(), n_near


cdef void prefilter(const Source* source, Stretch run, index_t n, const Bracket* bracket,
                    wide_t* near, Prefiltered* found) noexcept nogil:
    """Of `n` values, which fill whole cache lines, append those in or on the bracket to `near`.

    `found` gets the count of the valid ones, and adds those below the bracket.
    """
    if run.flags == NULL:
        prefilter_as(<Unflagged*>NULL, source, run, n, bracket, near, found)
    elif run.flags_hide:
        prefilter_as(<MaskFlags*>NULL, source, run, n, bracket, near, found)
    else:
        prefilter_as(<WhereFlags*>NULL, source, run, n, bracket, near, found)
    if found.valid < n and source.kind == FLOAT and not source.skips_nan:
        found.valid = POISONED


cdef index_t keep_prefiltered(const Source* source, wide_t* near, Prefiltered* found,
                              Bracket* bracket, wide_t* kept) noexcept nogil:
    """As `keep_inside`, for all that `found` stands for. It is then empty."""
    cdef index_t lanes = Vec[wide_t].lanes(), n = found.n_near, i
    cdef Lookahead idle = idle_lookahead()
    for i in range(ceil_div(n, lanes) if source.kind == FLOAT else 0):
        flip_floats(Vec[wide_t].load(near + i * lanes), near).store(near + i * lanes)
    bracket.up_to_low += found.below
    found.below = found.n_near = 0
    return keep_inside(near, n, bracket, kept, &idle)
