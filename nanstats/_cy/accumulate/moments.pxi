# The states of plain sums and moments, for a block of floats. Two passes over it in the cache are
# faster than taking one value after another.


cdef inline Vec[double] numbers(Vec[double] x) noexcept nogil:
    return Vec[double].splat(0).replace(x.is_number(), x)


cdef inline Vec[double] gaps_from(Vec[double] mean, Vec[double] x) noexcept nogil:
    return Vec[double].splat(0).replace(x.is_number(), x - mean)


cdef inline Vec[double] traces_of(Vec[double] squares, Vec[int64_t] gap_bits) noexcept nogil:
    """Squares that may have vanished leave a trace. `gap_bits` has those of all the gaps."""
    return Vec[double].splat(0).replace(
        Vec[double].splat(LEAST_TAME_SQUARES).greater(squares)
        & mask_cast[double](~(gap_bits << 1).equals(Vec[int64_t].splat(0))),
        Vec[double].splat(TRACE))


cdef inline void column_moments(const Accumulation* a, Reader* r, const cython.floating* values,
                                index_t row_bytes, index_t columns, States to) noexcept nogil:
    """Two vectors of columns at a time. They overlap rather than reach past the last column."""
    cdef index_t rows = r.positions.count, pair, i, k
    cdef index_t[2] at
    # Adding integers to the bits of 2^52 adds them to its value.
    cdef Vec[double] zero = Vec[double].splat(0), base = Vec[double].splat(2.0 ** 52)
    cdef Vec[double] x, count, divisor, mean, drift, squares
    cdef Vec[int64_t] gap_bits
    cdef Vec[int64_t] counted[2]
    cdef Vec[double] total[2]
    cdef bint with_squares = a.accumulator != SUM
    for pair in range(ceil_div(columns, 2 * LANES)):
        for k in range(2):
            at[k] = min((2 * pair + k) * LANES, columns - LANES)
            counted[k], total[k] = bit_cast[int64_t](base), zero
        for i in range(rows):
            for k in range(2):
                x = Vec[double].load(<cython.floating*>(<char*>(values + at[k]) + i * row_bytes))
                counted[k], total[k] = counted[k].count(x.is_number()), total[k] + numbers(x)
        for k in range(2):
            count, drift = bit_cast[double](counted[k]) - base, zero
            if with_squares:
                divisor = count.replace(count.equals(zero), Vec[double].splat(1))
                mean, squares, gap_bits = total[k] / divisor, zero, Vec[int64_t].splat(0)
                for i in range(rows):
                    x = gaps_from(mean, Vec[double].load(
                        <cython.floating*>(<char*>(values + at[k]) + i * row_bytes)))
                    drift, squares = drift + x, squares + x * x
                    if cython.floating is double:
                        gap_bits = gap_bits | bit_cast[int64_t](x)
                x, total[k] = drift, mean
                drift = x / divisor
                if cython.floating is double:
                    (squares - x * drift + traces_of(squares, gap_bits)).store(
                        reals_at(to, 3) + at[k])
                else:
                    (squares - x * drift).store(reals_at(to, 3) + at[k])
            count.store(reals_at(to, 0) + at[k])
            total[k].store(reals_at(to, 1) + at[k])
            drift.store(reals_at(to, 2) + at[k])
        if pair % 2 == 0:
            prefetch_more(&r.ahead, 4 * rows)


cdef inline void row_moments(const Accumulation* a, const cython.floating* values, index_t n,
                             States to) noexcept nogil:
    """The row is at least a vector long."""
    cdef index_t pairs = n // (2 * LANES), i
    cdef Vec[double] nan = Vec[double].splat(NAN), x, y, mean, squares, other_squares
    # What is left after whole pairs of vectors: perhaps one more, and then part of one.
    cdef Vec[double] odd = Vec[double].load(values + (n & -LANES) - LANES) if n & LANES else nan
    cdef Vec[double] rest = Vec[double].load(values + n - LANES).replace(
        Vec[int64_t].splat(LANES - n % LANES).greater(Vec[int64_t].iota()), nan)
    cdef Vec[int64_t] counted = Vec[int64_t].splat(0).count(odd.is_number()), gap_bits
    cdef Vec[int64_t] other_counted = Vec[int64_t].splat(0).count(rest.is_number())
    cdef Vec[double] total = numbers(odd), other = numbers(rest)
    cdef double count, center, gaps = 0, square_total = 0
    for i in range(pairs):
        prefetch(<const char*>(values + 2 * i * LANES) + 4096)
        if cython.floating is double:
            prefetch(<const char*>(values + 2 * i * LANES) + 4096 + CACHE_LINE)
        x = Vec[double].load(values + 2 * i * LANES)
        y = Vec[double].load(values + (2 * i + 1) * LANES)
        counted, total = counted.count(x.is_number()), total + numbers(x)
        other_counted, other = other_counted.count(y.is_number()), other + numbers(y)
    count, center = (counted + other_counted).sum(), (total + other).sum()
    if a.accumulator != SUM and count:
        center /= count
        mean = Vec[double].splat(center)
        total, other = gaps_from(mean, odd), gaps_from(mean, rest)
        squares, other_squares = total * total, other * other
        gap_bits = bit_cast[int64_t](total) | bit_cast[int64_t](other)
        for i in range(pairs):
            x = gaps_from(mean, Vec[double].load(values + 2 * i * LANES))
            y = gaps_from(mean, Vec[double].load(values + (2 * i + 1) * LANES))
            total, squares = total + x, squares + x * x
            other, other_squares = other + y, other_squares + y * y
            if cython.floating is double:
                gap_bits = gap_bits | bit_cast[int64_t](x) | bit_cast[int64_t](y)
        gaps, square_total = (total + other).sum(), (squares + other_squares).sum()
        if square_total < LEAST_TAME_SQUARES:
            square_total += traces_of(squares + other_squares, gap_bits).sum()
        square_total -= gaps * (gaps / count)
        gaps /= count
    reals_at(to, 0)[0], reals_at(to, 1)[0] = count, center
    reals_at(to, 2)[0] = gaps
    if a.accumulator != SUM:  # The state of a sum has no more words.
        reals_at(to, 3)[0] = square_total


cdef void moments_in_place(const Accumulation* a, Reader* r, const cython.floating* values,
                           States to) noexcept nogil:
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef index_t i
    if a.by_columns:
        column_moments(a, r, values, operand.positions.strides[0], max(r.slices.count, LANES), to)
        return
    for i in range(r.slices.count):
        row_moments(a, <const cython.floating*>(<char*>values + i * last_stride(&operand.slices)),
                    r.positions.count, states_from(to, i))


cdef inline bint are_bare_floats(const Accumulation* a) noexcept nogil:
    """Whether blocks may be read where they lie."""
    cdef const Source* source = &a.source
    cdef const Operand* operand = &source.operands[VALUES]
    cdef const Layout* fastest = &operand.slices if a.by_columns else &operand.positions
    return (source.kind == FLOAT and source.bits >= 32 and is_bare(source) and not a.other_part
            and last_stride(fastest) == operand.itemsize)


cdef void block_moments(const Accumulation* a, Reader* r, States to) noexcept nogil:
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef index_t stride = operand.positions.strides[0], i
    cdef index_t offset = offset_of(&operand.slices, r.slices.start) + r.positions.start * stride
    # A row shorter than a vector may take in whatever follows, as long as that is in the array.
    cdef index_t reach = max(0, (r.positions.count - 1) * stride) + LANES * operand.itemsize
    if (are_bare_floats(a) and lies_evenly(&operand.slices, r.slices)
            and not (a.by_columns and offset + reach > operand.end - operand.data)):
        if operand.itemsize == 4:
            moments_in_place(a, r, <const float*>(operand.data + offset), to)
        else:
            moments_in_place(a, r, <const double*>(operand.data + offset), to)
    elif a.by_columns:
        read_block(a, r, 0)
        column_moments(a, r, <double*>r.samples.bits, r.samples.pitch * sizeof(double),
                       round_up(r.slices.count, LANES), to)
    else:
        for i in range(r.slices.count):
            read_block(a, r, i)
            row_moments(a, <double*>r.samples.bits, r.positions.count, states_from(to, i))
