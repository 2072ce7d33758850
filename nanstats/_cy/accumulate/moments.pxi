# Counts, sums and variances of a block, in doubles whatever the dtype.

cdef extern from *:
    ctypedef long long wide_integer "__int128"


cdef inline Vec[int64_t] splat_real(double x) noexcept nogil:
    return Vec[int64_t].splat(same_bits[int64_t](x))


cdef inline Vec[int64_t] numbers(Vec[int64_t] x) noexcept nogil:
    return Vec[int64_t].splat(0).replace(x.is_number(), x)


cdef inline void column_moments(const Summary* s, Reader* r, const cython.floating* values,
                                index_t row_bytes, index_t column_bytes, index_t columns,
                                Partials to) noexcept nogil:
    """Two vectors of columns at a time. They overlap rather than reach past the last column."""
    cdef index_t lanes = Vec[int64_t].lanes(), rows = r.positions.count, pair, i, k
    cdef index_t[2] at
    # Adding integers to the bits of 2^52 adds them to its value.
    cdef Vec[int64_t] zero = Vec[int64_t].splat(0), base = splat_real(2.0 ** 52)
    cdef Vec[int64_t] x, mean, squares, divisor
    cdef Vec[int64_t] count[2]
    cdef Vec[int64_t] total[2]
    cdef bint with_squares = s.statistic >= VAR
    cdef const char* top = <const char*>values
    for pair in range(ceil_div(columns, 2 * lanes)):
        for k in range(2):
            at[k], count[k], total[k] = min((2 * pair + k) * lanes, columns - lanes), base, zero
        for i in range(rows):
            for k in range(2):
                x = Vec[int64_t].load_reals(
                    <const cython.floating*>(top + at[k] * column_bytes + i * row_bytes))
                count[k], total[k] = count[k].count(x.is_number()), total[k].plus(numbers(x))
        for k in range(2):
            count[k], squares = count[k].minus(base), zero
            if with_squares:
                divisor = count[k].replace(count[k].equals(zero), splat_real(1))
                mean, total[k] = total[k].over(divisor), zero
                for i in range(rows):
                    x = Vec[int64_t].load_reals(
                        <const cython.floating*>(top + at[k] * column_bytes + i * row_bytes))
                    x = zero.replace(x.is_number(), x.minus(mean))
                    total[k], squares = total[k].plus(x), squares.plus(x.times(x))
                x = total[k].over(divisor)
                x.store(<int64_t*>to.drift + at[k])
                total[k], squares = mean, squares.minus(total[k].times(x))
            count[k].store(<int64_t*>to.count + at[k])
            total[k].store(<int64_t*>to.first + at[k])
            squares.store(<int64_t*>to.second + at[k])
        if pair % 2 == 0:
            prefetch_more(&r.ahead, 4 * rows)


cdef inline void row_moments(const Summary* s, Reader* r, const cython.floating* values,
                             Partials to, index_t at) noexcept nogil:
    """The row is at least a vector long."""
    cdef index_t lanes = Vec[int64_t].lanes(), n = r.positions.count, pairs = n // (2 * lanes), i
    cdef Vec[int64_t] zero = Vec[int64_t].splat(0), nan = splat_real(NAN), x, y, mean
    # What is left after whole pairs of vectors: perhaps one more, and then part of one.
    cdef Vec[int64_t] odd = Vec[int64_t].load_reals(values + (n & -lanes) - lanes) if (
        n & lanes) else nan
    cdef Vec[int64_t] rest = Vec[int64_t].load_reals(values + n - lanes).replace(
        Vec[int64_t].splat(lanes - n % lanes).greater(Vec[int64_t].iota()), nan)
    cdef Vec[int64_t] count = zero.count(odd.is_number())
    cdef Vec[int64_t] other_count = zero.count(rest.is_number())
    cdef Vec[int64_t] total = numbers(odd), other = numbers(rest), squares, other_squares
    cdef double size, error
    for i in range(pairs):
        prefetch(<const char*>(values + 2 * i * lanes) + 4096)
        if cython.floating is double:
            prefetch(<const char*>(values + 2 * i * lanes) + 4096 + CACHE_LINE)
        x = Vec[int64_t].load_reals(values + 2 * i * lanes)
        y = Vec[int64_t].load_reals(values + (2 * i + 1) * lanes)
        count, total = count.count(x.is_number()), total.plus(numbers(x))
        other_count, other = other_count.count(y.is_number()), other.plus(numbers(y))
    size = to.count[at] = (count + other_count).sum()
    to.first[at], to.second[at], to.drift[at] = total.plus(other).real_sum(), 0, 0
    if s.statistic < VAR or size == 0:
        return
    to.first[at] /= size
    mean = splat_real(to.first[at])
    total = zero.replace(odd.is_number(), odd.minus(mean))
    other = zero.replace(rest.is_number(), rest.minus(mean))
    squares, other_squares = total.times(total), other.times(other)
    for i in range(pairs):
        x = Vec[int64_t].load_reals(values + 2 * i * lanes)
        y = Vec[int64_t].load_reals(values + (2 * i + 1) * lanes)
        x = zero.replace(x.is_number(), x.minus(mean))
        y = zero.replace(y.is_number(), y.minus(mean))
        total, squares = total.plus(x), squares.plus(x.times(x))
        other, other_squares = other.plus(y), other_squares.plus(y.times(y))
    error = total.plus(other).real_sum()
    to.drift[at] = error / size
    to.second[at] = squares.plus(other_squares).real_sum() - error * (error / size)


cdef void keys_as_doubles(const Summary* s, const int64_t* keys, index_t count,
                          double* values) noexcept nogil:
    """No valid value has the top key here: 64-bit integers come only without missing ones."""
    cdef int64_t top = Vec[int64_t].top()
    cdef double unit = s.unit
    cdef index_t i
    decode_doubles(&s.job.source, keys, count, values)
    for i in range(count if s.has_missing else 0):
        values[i] = values[i] * unit + (NAN if keys[i] == top else 0)


cdef void row_as_doubles(const Source* source, const Block* block, index_t row,
                         index_t count) noexcept nogil:
    """In place, in a row that was not borrowed. What is left out becomes NaN."""
    cdef int64_t* values = <int64_t*>(block.operands[VALUES] + row * block.pitch[VALUES])
    cdef const int64_t* flags
    cdef int64_t nan = same_bits[int64_t](<double>NAN)
    cdef index_t role, i
    make_doubles(source, values, count)
    for role in range(WHERE, OPERANDS):
        if block.operands[role] != NULL:
            flags = <const int64_t*>(block.operands[role] + row * block.pitch[role])
            for i in range(count):
                values[i] = nan if (flags[i] == 0) == (role == WHERE) else values[i]


cdef void moments_in_place(const Summary* s, Reader* r, const cython.floating* values,
                           Partials to) noexcept nogil:
    cdef const Operand* operand = &s.job.source.operands[VALUES]
    cdef index_t lanes = Vec[int64_t].lanes(), i
    if s.by_columns:
        column_moments(s, r, values, operand.positions.strides[0], sizeof(cython.floating),
                       max(r.slices.count, lanes), to)
        return
    for i in range(r.slices.count):
        row_moments(s, r, <const cython.floating*>(
            <const char*>values + i * last_stride(&operand.slices)), to, i)


cdef inline bint lies_evenly(const Layout* layout, Span span) noexcept nogil:
    return layout.ndim == 1 or (span.start % layout.shape[layout.ndim - 1] + span.count
                                <= layout.shape[layout.ndim - 1])


cdef void block_moments(const Summary* s, Reader* r, Partials to) noexcept nogil:
    cdef const Source* source = &s.job.source
    cdef const Operand* operand = &source.operands[VALUES]
    cdef index_t lanes = Vec[int64_t].lanes(), n = r.positions.count, i
    cdef index_t runs = ceil_div(r.slices.count, lanes)
    cdef bint is_bare = (not source.has_nodata and s.unit == 1
                         and not (source.kind == FLOAT and source.bits == 16))
    cdef const Layout* fastest = &operand.slices if s.by_columns else &operand.positions
    cdef const char* start = (operand.data + offset_of(&operand.slices, r.slices.start)
                              + r.positions.start * operand.positions.strides[0])
    # A row shorter than a vector may take in whatever follows, as long as that is in the array.
    cdef index_t reach = max(0, (n - 1) * operand.positions.strides[0]) + lanes * operand.itemsize
    cdef int64_t[MAX_COLUMNS] counts
    cdef Block block
    block.ahead = &r.ahead
    if (is_bare and operand_count(source) == 1 and source.kind == FLOAT and not source.swapped
            and operand.positions.ndim == 1
            and last_stride(fastest) == operand.itemsize and lies_evenly(&operand.slices, r.slices)
            and not (s.by_columns and reach > operand.end - start)):
        if source.bits == 32:
            moments_in_place(s, r, <const float*>start, to)
        else:
            moments_in_place(s, r, <const double*>start, to)
    elif s.by_columns:
        fetch(&block, source, True, r.positions, r.slices, False, <int64_t*>r.panel, r.pitch)
        if is_bare:
            for i in range(n):
                row_as_doubles(source, &block, i, runs * lanes)
            column_moments(s, r, <double*>r.panel, r.pitch * sizeof(double), sizeof(double),
                           runs * lanes, to)
        else:
            convert(source, &block, Sweep(0, 0, True, n, runs), <int64_t*>r.keys, <int64_t*>counts)
            keys_as_doubles(s, <int64_t*>r.keys, runs * n * lanes, r.values)
            column_moments(s, r, r.values, VEC_BYTES, n * sizeof(double), runs * lanes, to)
    else:
        for i in range(r.slices.count):
            fetch(&block, source, False, Span(r.slices.start + i, 1), r.positions, not is_bare,
                  <int64_t*>r.panel, r.pitch)
            if is_bare:
                row_as_doubles(source, &block, 0, n)
            else:
                encode_row(source, &block, 0, n, <int64_t*>r.keys)
                keys_as_doubles(s, <int64_t*>r.keys, n, r.values)
            row_moments(s, r, <double*>r.panel if is_bare else r.values, to, i)


cdef void merge_moments(const Summary* s, Partials all, Partials more, index_t n) noexcept nogil:
    cdef index_t lanes = Vec[int64_t].lanes(), at = 0
    cdef Vec[int64_t] zero = Vec[int64_t].splat(0), a, b, count, added, total, gap, share
    cdef Vec[int64_t] second, drift
    while at < n:
        a, b = Vec[int64_t].load(all.first + at), Vec[int64_t].load(more.first + at)
        count, added = Vec[int64_t].load(all.count + at), Vec[int64_t].load(more.count + at)
        second = Vec[int64_t].load(all.second + at).plus(Vec[int64_t].load(more.second + at))
        if s.statistic < VAR:  # Knuth's two-sum.
            total = a.plus(b)
            gap = total.minus(a)
            second = second.plus(a.minus(total.minus(gap)).plus(b.minus(gap)))
        else:  # The update of Chan, Golub and LeVeque.
            share = added.over(count.plus(added)).replace(added.equals(zero), zero)
            total, drift = a.replace(count.equals(zero), b), Vec[int64_t].load(all.drift + at)
            gap = b.minus(total).plus(Vec[int64_t].load(more.drift + at).minus(drift))
            drift.plus(gap.times(share)).store(<int64_t*>all.drift + at)
            second = second.plus(gap.times(share).times(count).times(gap))
        count.plus(added).store(<int64_t*>all.count + at)
        total.store(<int64_t*>all.first + at)
        second.store(<int64_t*>all.second + at)
        at += lanes


cdef void finish_moments(Summary* s, Span slices, Partials all) noexcept nogil:
    cdef double* count = all.count
    cdef double* results = all.first
    cdef double* second = all.second
    cdef int64_t* integers = <int64_t*>s.job.result + slices.start
    cdef double ddof = s.ddof, unit = s.unit
    cdef bint rounds_variance = s.job.result_bits == 32 and unit == 1
    cdef index_t n = slices.count, overflows = 0, i
    if s.statistic == TALLY:
        for i in range(n):
            integers[i] = <int64_t>count[i]
        return
    if not s.result_is_float:
        for i in range(n):  # Both are whole numbers, and the sum wraps as NumPy's does.
            integers[i] = <int64_t>(<wide_integer>results[i] + <wide_integer>second[i]) if fabs(
                results[i]) > 4e18 else <int64_t>results[i] + <int64_t>second[i]
        report_empty(&s.job, slices, count)
        return
    if s.statistic < VAR:
        for i in range(n):
            results[i] += second[i] if fabs(results[i]) < INFINITY else 0
        for i in range(n if s.statistic == MEAN else 0):
            results[i] /= count[i]
    else:
        for i in range(n):
            count[i] = count[i] - ddof if (count[i] > ddof) & (count[i] > 0) else 0
        for i in range(n):
            results[i] = (0 if second[i] < 0 else second[i]) / count[i] + (0 if count[i] else NAN)
        for i in range(n if s.statistic == STD else 0):
            results[i] = root_of_variance(results[i], rounds_variance)
    for i in range(n if s.job.source.bits == 64 else 0):
        overflows += (count[i] > 0) & (not fabs(results[i]) < INFINITY)
    if overflows:
        atomic_set(&s.overflowed, True)
    for i in range(n if unit != 1 else 0):
        results[i] = results[i] / unit / (unit if s.statistic == VAR else 1)
    store_floats(&s.job, 0, slices, results)
    report_empty(&s.job, slices, count)
