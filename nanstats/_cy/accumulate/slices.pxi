# The engine that reduces slices.

cdef enum:
    COLUMN_BLOCK = 12
    ROW_BLOCK = 2048

# How a block gets its states. The first serves every accumulator, and the others are faster.
cdef enum Method:
    BY_SAMPLES, BY_MOMENTS, BY_EXTREMA, BY_BARE_EXTREMA


cdef inline Method method_for(const Accumulation* a) noexcept nogil:
    if a.accumulator != EXTREME:
        return BY_MOMENTS if a.loops.is_plain and a.loops.takes_nan else BY_SAMPLES
    if has_bare_extrema(a):
        return BY_BARE_EXTREMA
    return BY_SAMPLES if top_is_ambiguous(&a.source) else BY_EXTREMA


cdef void take_block(const Accumulation* a, Reader* r, States so_far) noexcept nogil:
    cdef index_t i, stint
    if a.by_columns:
        read_block(a, r, 0)
        for stint in range(ceil_div(r.slices.count, STINT)):
            i = stint * STINT
            a.loops.take_columns(NULL, states_from(so_far, i), samples_from(r.samples, i),
                                 r.positions, min(STINT, r.slices.count - i), 1)
            prefetch_more(&r.ahead, r.positions.count * STINT // LANES)
        return
    for i in range(r.slices.count):
        if a.accumulator == PRODUCT and take_factors(a, r, i, states_from(so_far, i)):
            continue
        read_block(a, r, i)
        a.loops.take_row(NULL, states_from(so_far, i), r.samples, r.positions)


cdef bint add_block(Accumulation* a, Method method, Reader* r, States so_far, States more,
                    bint is_first) noexcept nogil:
    """True if the results have been stored already."""
    cdef States own = so_far if is_first else more
    if method == BY_SAMPLES:
        if is_first:
            a.loops.clear(NULL, so_far, r.slices.count)
        take_block(a, r, so_far)
        return False
    if method == BY_BARE_EXTREMA:  # A part is one block.
        return bare_extrema(a, r, so_far)
    if method == BY_MOMENTS:
        block_moments(a, r, own)
    elif exact_key_bytes(&a.source) == 4:
        block_extrema(a, r, <int32_t*>r.keys, own, so_far)
    else:
        block_extrema(a, r, <int64_t*>r.keys, own, so_far)
    if not is_first:
        a.loops.merge(NULL, so_far, more, r.slices.count)
    return False


cdef void allocate_reader(const Accumulation* a, Method method, Reader* r,
                          Pool* pool) noexcept nogil:
    cdef index_t key_bytes = exact_key_bytes(&a.source) if method == BY_EXTREMA else 8
    cdef index_t longest = 1 if method == BY_BARE_EXTREMA else min(2 * a.rows, a.length)
    cdef index_t rows = longest if a.by_columns else 1
    cdef index_t pitch = odd_pitch(
        (a.width if a.by_columns else longest) + VEC_BYTES // key_bytes, key_bytes)
    r.ahead, r.samples = idle_lookahead(), new_samples(a, pool, rows, pitch)
    r.keys = r.samples.flags


cdef void work_on_slices(void* work, Tasks* tasks) noexcept nogil:
    cdef Accumulation* a = <Accumulation*>work
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef Method method = method_for(a)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef States so_far = new_states(a, &pool, round_up(a.width, MAX_WORDS))
    cdef States of_twin = new_states(a, &pool, 0 if a.twin == NULL else so_far.pitch)
    cdef States more = new_states(a, &pool, 0 if a.length < 2 * a.rows else so_far.pitch)
    cdef TaskQueue todo = new_task_queue(tasks, ceil_div(a.slices, a.width) * a.parts, a.task_size,
                                         1)
    cdef Reader r
    cdef Span now, part
    cdef index_t blocks, block
    cdef bint is_stored = False, has_twin_stored = a.twin == NULL
    allocate_reader(a, method, &r, &pool)
    while not pool.failed and not atomic_get(&a.is_wild) and advance(&todo, &now):
        r.slices = part_of(a.slices, a.width, now.start // a.parts)
        part = even_part(Span(0, a.length), a.part_rows, now.start % a.parts)
        blocks = max(1, part.count // a.rows)
        for block in range(blocks):
            r.positions = even_part(part, a.rows, block)
            if block + 1 < blocks and a.by_columns:
                prefetch_block(&r.ahead, operand, r.slices, even_part(part, a.rows, block + 1))
            elif a.by_columns and a.parts == 1 and upcoming(&todo).count:
                prefetch_block(&r.ahead, operand, part_of(a.slices, a.width, upcoming(&todo).start),
                               even_part(part, a.rows, 0))
            is_stored = add_block(a, method, &r, so_far, more, block == 0)
            if a.twin != NULL:
                has_twin_stored = add_block(a.twin, method, &r, of_twin, more, block == 0)
        if not is_stored:
            hand_in(a, now.start % a.parts, so_far, r.slices)
        if not has_twin_stored:
            hand_in(a.twin, now.start % a.parts, of_twin, r.slices)
    release(&pool)


cdef int reduce_slices(Accumulation* a) except -1:
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef Method method = method_for(a)
    cdef double seconds = estimate_seconds(
        a, 6e-10 if method == BY_SAMPLES or a.other_part else 2.5e-12 * max(a.source.bits, 32))
    cdef index_t run = operand.slices.shape[operand.slices.ndim - 1]
    a.by_columns = interleaved(operand) if method == BY_BARE_EXTREMA else (
        a.length < 24 or (interleaved(operand) and a.slices > 2))
    if a.by_columns:
        a.width = MAX_COLUMNS if interleaved(operand) else 128
        if run < a.slices and 32 <= run < a.width:  # Then each block is evenly spaced.
            a.width = run
        a.rows = max(COLUMN_BLOCK, min(64, 2048 // a.slices))
    else:
        a.rows, a.width = ROW_BLOCK, clamp(ROW_BLOCK // a.length, 1, 64)
        if interleaved(operand):
            a.width = a.slices
    a.width = min(a.width, a.slices)
    # A part is long enough for its states to be a small share of the input.
    a.part_rows = a.rows * max(32, (1 << 16) // (a.width * a.rows))
    a.rows = a.part_rows if method == BY_BARE_EXTREMA else a.rows
    a.parts = max(1, a.length // a.part_rows)
    a.task_size = max(1, (1 << 16) // (a.width * min(a.length, a.part_rows)))
    return run_parts(a, work_on_slices, ceil_div(a.slices, a.width) * a.parts, seconds, a.parts > 1)


cdef int run_slices(Job* job) except -1:
    cdef Accumulation* a = <Accumulation*>job
    return run_engine(a, reduce_slices, &quick_loops[a.accumulator])


cdef int run_both_extremes(Job* job) except -1:
    """The job is that of the least values. The greatest go into a second row of its result."""
    cdef Accumulation twin
    (<Accumulation*>job).twin = &twin
    return run_slices(job)
