# From any values, with whatever leaves some out, to the samples that an accumulator takes.
# The passes run through a fetched block as if it were one row, gaps and all.


cdef inline index_t panel_planes(const Accumulation* a) noexcept nogil:
    """How many blocks the memory behind `Samples.bits` must hold."""
    return 4 if a.other_part or a.center != NULL else operand_count(&a.source)


cdef inline Samples new_samples(const Accumulation* a, Pool* pool, index_t rows,
                                index_t pitch) noexcept nogil:
    cdef index_t size = rows * pitch * sizeof(int64_t)
    return Samples(<int64_t*>allocate(pool, panel_planes(a) * size),
                   <int64_t*>allocate(pool, size), pitch)


cdef void flag_missing(const Source* source, const Block* block, const int64_t* other_part,
                       index_t n, int64_t* flags) noexcept nogil:
    cdef const int64_t* values = <const int64_t*>block.operands[VALUES]
    cdef const int64_t* where = <const int64_t*>block.operands[WHERE]
    cdef const int64_t* mask = <const int64_t*>block.operands[MASK]
    cdef bint is_float = source.kind == FLOAT, is_time = source.kind == TIME
    cdef bint has_nodata = source.has_nodata
    cdef Vec[int64_t] zero = Vec[int64_t].splat(0), nodata = Vec[int64_t].splat(source.nodata), item
    cdef Vec[int64_t] magnitude = Vec[int64_t].splat((1ULL << (source.bits - 1)) - 1)
    cdef Vec[int64_t] infinity = Vec[int64_t].splat(source.infinity)
    # Both zeros are `nodata` if one is.
    cdef Vec[int64_t] compared = (
        magnitude if is_float and source.nodata == 0 else Vec[int64_t].splat(-1))
    cdef Mask[int64_t] is_missing
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        item, is_missing = Vec[int64_t].load(values + at), Mask[int64_t].none()
        if is_float:
            is_missing = (item & magnitude).greater(infinity)
        elif is_time:
            is_missing = item.equals(Vec[int64_t].splat(Vec[int64_t].bottom()))
        if has_nodata:
            is_missing = is_missing | (item & compared).equals(nodata)
        if where != NULL:
            is_missing = is_missing | Vec[int64_t].load(where + at).equals(zero)
        if mask != NULL:
            is_missing = is_missing | Vec[int64_t].load(mask + at).greater(zero)
        if other_part != NULL:
            item = Vec[int64_t].load(other_part + at)
            is_missing = is_missing | (item & magnitude).greater(infinity)
        zero.set_ones(is_missing).store(flags + at)


cdef void make_keys(const Accumulation* a, int64_t* items, index_t n) noexcept nogil:
    """As `Finish` has them."""
    cdef int64_t flips = a.ending.finish.zero ^ a.ending.finish.turn, size
    cdef int64_t magnitude = a.ending.finish.if_negative
    cdef int64_t has_two_zeros = a.ending.finish.output != POSITION
    cdef index_t i
    if a.source.kind == FLOAT:
        for i in range(n):
            size = items[i] & magnitude
            items[i] = size if size == items[i] else -size - (has_two_zeros | (size != 0))
    else:
        make_integers(&a.source, items, n)
    if flips:
        for i in range(n):
            items[i] ^= flips


cdef bint make_doubles_and_rests(const Format* given, int64_t* items, index_t n,
                                 double* rests) noexcept nogil:
    """Returns whether it has filled `rests`, with what rounding took off 64-bit integers."""
    cdef double* values = <double*>items
    cdef double high
    cdef index_t i
    if given.kind == FLOAT or given.bits < 64:
        make_doubles(given, items, n)
        return False
    for i in range(n):
        (<int64_t*>rests)[i] = items[i] & 0xffffffffLL
        items[i] &= ~0xffffffffLL
    make_doubles(given, items, n)
    integers_to_doubles(<int64_t*>rests, n, False, False)
    for i in range(n):
        high = values[i]
        values[i] = high + rests[i]
        rests[i] -= values[i] - high
    return True


cdef void subtract_centers(const Accumulation* a, int64_t* items, index_t n,
                           index_t plane) noexcept nogil:
    """The centers have been fetched into the plane after the items."""
    cdef double* gaps = <double*>items
    cdef double* centers = gaps + plane
    cdef double* rests = gaps + 2 * plane
    cdef double* center_rests = gaps + 3 * plane
    cdef index_t i
    make_native(a.center, items + plane, n)
    cdef bint has_rests = make_doubles_and_rests(&a.source, items, n, rests)
    cdef bint center_has_rests = make_doubles_and_rests(a.center, items + plane, n, center_rests)
    for i in range(n):
        gaps[i] -= centers[i]
    if has_rests or center_has_rests:
        for i in range(n):
            gaps[i] += (rests[i] if has_rests else 0) - (center_rests[i] if center_has_rests else 0)


cdef inline bint is_bare(const Source* source) noexcept nogil:
    """Whether each slice is evenly spaced native items, of which only NaN and NaT are missing."""
    return (operand_count(source) == source.operands[VALUES].positions.ndim == 1
            and is_one_array(source) and not (source.has_nodata or source.swapped))


cdef inline bint lies_evenly(const Layout* layout, Span span) noexcept nogil:
    return layout.ndim == 1 or (span.start % layout.shape[layout.ndim - 1] + span.count
                                <= layout.shape[layout.ndim - 1])


cdef inline void copy_line(const cython.floating* line, index_t n, index_t ahead,
                           double* to) noexcept nogil:
    cdef index_t vector, at
    for vector in range(ceil_div(n, LANES)):
        at = min(vector * LANES, n - LANES)
        prefetch(<const char*>(line + at) + ahead)
        Vec[double].load(line + at).store(to + at)


cdef bint widen_floats(const Source* source, bint slice_per_column, Span rows, Span columns,
                       int64_t* to, index_t pitch) noexcept nogil:
    """The commonest case in one pass. False if it is not rows of adjacent floats or doubles."""
    cdef const Operand* operand = &source.operands[VALUES]
    cdef const Layout* down = &operand.positions if slice_per_column else &operand.slices
    cdef const Layout* across = &operand.slices if slice_per_column else &operand.positions
    cdef index_t n = columns.count, ahead = 4096, row
    cdef const char* start = operand.data + offset_of(across, columns.start)
    cdef const char* line
    if not (source.kind == FLOAT and source.bits >= 32 and is_bare(source) and n >= LANES
            and last_stride(across) == source.bits >> 3 and lies_evenly(across, columns)):
        return False
    if rows.count > 1:
        ahead = last_stride(down) * (1 + 1024 // n)
    for row in range(rows.count):
        line = start + offset_of(down, rows.start + row)
        if source.bits == 32:
            copy_line(<const float*>line, n, ahead, <double*>to + row * pitch)
        else:
            copy_line(<const double*>line, n, ahead, <double*>to + row * pitch)
    return True


cdef void convert_samples(const Accumulation* a, bint slice_per_column, Span rows, Span columns,
                          Samples to, index_t n) noexcept nogil:
    cdef const Source* source = &a.source
    cdef index_t plane = rows.count * to.pitch, i
    cdef int64_t* other_part = to.bits + 3 * plane if a.other_part else <int64_t*>NULL
    cdef bint has_flags = (not a.loops.takes_nan or source.has_nodata or a.other_part
                           or source.kind == TIME or operand_count(source) > 1)
    cdef Block block
    if not has_flags and widen_floats(source, slice_per_column, rows, columns, to.bits, to.pitch):
        return
    fetch(&block, source, slice_per_column, rows, columns, False, to.bits, to.pitch)
    make_native(source, to.bits, n)
    if a.other_part:
        fetch_operand(&source.operands[VALUES], slice_per_column, rows, columns, other_part,
                      to.pitch, a.other_part)
        make_native(source, other_part, n)
    if has_flags:
        flag_missing(source, &block, other_part, n, to.flags)
    if a.center != NULL:
        fetch_operand(&a.center.operands[VALUES], slice_per_column, rows, columns, to.bits + plane,
                      to.pitch, 0)
        subtract_centers(a, to.bits, n, plane)
    elif not a.loops.takes_nan:
        make_keys(a, to.bits, n)
    else:
        make_doubles(source, to.bits, n)
        if has_flags:  # A double with all its bits set is NaN.
            for i in range(n):
                to.bits[i] |= to.flags[i]


cdef void read_samples(const Accumulation* a, bint slice_per_column, Span rows, Span columns,
                       Samples to) noexcept nogil:
    """The pitch is whole vectors, and has room for one more than the columns."""
    cdef index_t n = (rows.count - 1) * to.pitch + round_up(columns.count, LANES)
    convert_samples(a, slice_per_column, rows, columns, to, n)
    if a.paired != NULL and not widen_floats(a.paired, slice_per_column, rows, columns, to.flags,
                                             to.pitch):
        fetch_operand(&a.paired.operands[VALUES], slice_per_column, rows, columns, to.flags,
                      to.pitch, 0)
        make_native(a.paired, to.flags, n)
        make_doubles(a.paired, to.flags, n)
