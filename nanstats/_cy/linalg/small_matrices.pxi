# LU with partial pivoting, one real matrix in each vector lane.

ctypedef Mask[int64_t] WideMask

cdef enum:
    LARGEST_SMALL_ORDER = 32


cdef inline void swap_pivot_rows(int64_t* corner, index_t left, index_t row_step, index_t step,
                                 Vec[int64_t] pivot_rows) noexcept nogil:
    """In each lane, exchange the top row of the `left` x `left` rest with that lane's pivot row."""
    cdef int64_t[MAX_WORDS] rows
    cdef WideMask masks[MAX_WORDS]
    cdef index_t lanes = Vec[int64_t].lanes(), count = min(lanes, left - 1), i, j
    cdef Vec[int64_t] top, other
    cdef int64_t* at
    pivot_rows.store(rows)
    for i in range(count):
        if count < lanes:  # There are fewer rows to try than lanes.
            rows[i] = i + 1
            masks[i] = pivot_rows.equals(Vec[int64_t].splat(i + 1))
        else:
            masks[i] = Vec[int64_t].iota().equals(Vec[int64_t].splat(i))
    for j in range(left):
        top = Vec[int64_t].load(corner + j * step)
        for i in range(count):
            at = corner + rows[i] * row_step + j * step
            other = Vec[int64_t].load(at)
            other.replace(masks[i], top).store(at)
            top = top.replace(masks[i], other)
        top.store(corner + j * step)


cdef inline void eliminate(double* corner, index_t left, index_t row_step, index_t step,
                           Vec[double] divisor) noexcept nogil:
    """Dividing, unlike multiplying by a reciprocal, cancels equal rows exactly."""
    cdef Vec[double] first, second, above
    cdef double* row = corner + row_step
    cdef index_t i, j
    for i in range((left - 1) // 2):
        first = Vec[double].load(row) / divisor
        second = Vec[double].load(row + row_step) / divisor
        for j in range(1, left):
            above = Vec[double].load(corner + j * step)
            (Vec[double].load(row + j * step) - first * above).store(row + j * step)
            (Vec[double].load(row + row_step + j * step) - second * above).store(
                row + row_step + j * step)
        row += 2 * row_step
    if left % 2 == 0:
        first = Vec[double].load(row) / divisor
        for j in range(1, left):
            above = Vec[double].load(corner + j * step)
            (Vec[double].load(row + j * step) - first * above).store(row + j * step)


cdef inline void factor_lanes(int64_t* corner, index_t order, index_t step, int64_t* mantissas,
                              int64_t* exponents) noexcept nogil:
    """Entries are `step` apart, row by row. Multiplies the pivots into the given products."""
    cdef Vec[int64_t] zero = Vec[int64_t].splat(0), top = Vec[int64_t].splat(Vec[int64_t].top())
    cdef Vec[int64_t] one = Vec[int64_t].splat(<int64_t>1023 << 52)
    cdef Vec[int64_t] field = Vec[int64_t].splat(<int64_t>0x7ff << 52)
    cdef Vec[int64_t] mantissa = Vec[int64_t].load(mantissas)
    cdef Vec[int64_t] exponent = Vec[int64_t].load(exponents)
    cdef Vec[int64_t] best, size, pivot_rows, excess
    cdef Vec[double] pivot
    cdef index_t row_step = order * step, left, i
    for left in range(order, 0, -1):
        best, pivot_rows = Vec[int64_t].load(corner) & top, zero
        for i in range(1, left):
            size = Vec[int64_t].load(corner + i * row_step) & top
            pivot_rows = pivot_rows.replace(size.greater(best), Vec[int64_t].splat(i))
            best = best.max(size)
        if left > 1:
            swap_pivot_rows(corner, left, row_step, step, pivot_rows)
        pivot = Vec[double].load(<double*>corner)
        eliminate(<double*>corner, left, row_step, step,
                  pivot.replace(best.equals(zero), bit_cast[double](one)))
        pivot = pivot.replace(pivot_rows.greater(zero), Vec[double].splat(0) - pivot)
        mantissa = bit_cast[int64_t](bit_cast[double](mantissa) * pivot)
        # Zero, infinity and NaN stay as they are.
        excess = mantissa & field
        excess = (excess - one).replace(excess.equals(zero) | excess.equals(field), zero)
        mantissa, exponent = mantissa - excess, exponent + (excess >> 52)
        corner += row_step + step
    mantissa.store(mantissas)
    exponent.store(exponents)


cdef inline index_t matrices_at_once(index_t order) noexcept nogil:
    cdef index_t lanes = Vec[int64_t].lanes()
    return lanes * clamp(16384 // (order * order * VEC_BYTES), 1, MATRIX_BATCH // lanes)


cdef void work_on_small_matrices(void* work, Tasks* tasks) noexcept nogil:
    cdef Matrices* m = <Matrices*>work
    cdef const Operand* operand = &m.real.operands[VALUES]
    cdef index_t lanes = Vec[int64_t].lanes(), entries = m.order * m.order, at, lane
    cdef index_t width = min(matrices_at_once(m.order), round_up(m.count, lanes))
    cdef index_t pitch = width if flat_slices(&m.real) else width + lanes
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef int64_t* tile = <int64_t*>allocate(&pool, entries * pitch * sizeof(double))
    cdef double[MATRIX_BATCH] mantissas
    cdef int64_t[MATRIX_BATCH] exponents
    cdef int64_t[MAX_WORDS] health
    cdef int[LARGEST_SMALL_ORDER] row_exponents
    cdef TaskQueue todo = new_task_queue(tasks, m.count, m.task_size, width)
    cdef Span now
    while not pool.failed and advance(&todo, &now):
        fetch_operand(operand, True, Span(0, entries), now, tile, pitch, 0)
        for at in range(entries if now.count % lanes else 0):  # Stray bits could be slow.
            for lane in range(now.count, round_up(now.count, lanes)):
                tile[at * pitch + lane] = 0
        make_native(&m.real, tile, entries * pitch)
        make_doubles(&m.real, tile, entries * pitch)
        at = 0
        while at < now.count:
            Vec[int64_t].splat(<int64_t>1023 << 52).store(<int64_t*>mantissas + at)
            Vec[int64_t].splat(0).store(exponents + at)
            health_of(tile + at, entries, pitch).store(health)
            for lane in range(lanes if Vec[int64_t].load(health).greatest() else 0):
                if health[lane] == HAS_NAN:
                    mantissas[at + lane] = NAN
                elif health[lane] == WILD:
                    exponents[at + lane] = equilibrate(
                        m, <double*>tile + at + lane, m.order * pitch, pitch, row_exponents)
            factor_lanes(tile + at, m.order, pitch, <int64_t*>mantissas + at, exponents + at)
            at += lanes
        store_products(m, now, mantissas, exponents)
    release(&pool)
