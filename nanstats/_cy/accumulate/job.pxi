# What the engines share. Long slices are cut into parts, whose states are merged in order.
# The parts depend on the shape alone, so the number of threads cannot change a sum.

cdef enum:
    BATCH = 256
    LONGEST_SHORT_SUM = 256

# It has a cell for each result: one for each slice, in a row for each group.
cdef cppclass Accumulation(Job):
    int accumulator
    Ending ending
    const Loops* loops
    bint is_wild
    bint gives_state  # Then the result has a row of cells for each word of the safe accumulator.
    index_t cells, result_stride
    index_t other_part  # The bytes from a value to the rest of its complex number, or 0.
    const Source* center  # Optional.
    const Source* paired  # Optional.
    Accumulation* twin  # Optional. It finds the greatest values of each block after the least.

    # The plan.
    bint by_columns  # Whether a lane holds a slice, or a vector is part of one.
    index_t width, rows  # The slices and the positions in a block.
    index_t parts, part_rows
    index_t task_size
    States of_parts  # The states of all cells, for one part after another.

ctypedef int (*Engine)(Accumulation* a) except -1


cdef inline void set_accumulator(Accumulation* a, int accumulator,
                                 const Finish* finish) noexcept nogil:
    """Follows `set_values`."""
    a.accumulator, a.ending.finish, a.cells = accumulator, finish[0], a.slices
    a.gives_state, a.result_stride, a.other_part, a.center = False, 0, 0, <Source*>NULL
    a.paired, a.twin = <Source*>NULL, <Accumulation*>NULL


cdef inline void set_ending(Accumulation* a) noexcept nogil:
    """Follows `set_result`."""
    a.result_stride = a.result_stride or a.result_bits >> 3
    a.ending.fill_value = same_bits[int64_t](<double>NAN) if a.ending.finish.gives_real else (
        <int64_t>a.fill_value)
    a.ending.largest_tame, a.is_wild = 0, False


cdef const Loops* least_loops(const Accumulation* a, index_t most_values) noexcept nogil:
    """Those that do the least work for a right result. Follows `set_result`."""
    cdef bint is_short = a.result_bits <= 32 or most_values <= LONGEST_SHORT_SUM
    cdef bint is_real = a.source.kind == FLOAT or a.ending.finish.gives_real
    if a.gives_state:
        return &quick_loops[a.accumulator]
    if a.accumulator == EXTREME and a.ending.finish.output == VALUE:
        if not is_real:
            return &extreme_values
        return &greatest_reals if a.ending.finish.turn else &least_reals
    if a.accumulator in (FIRST_VALUE, LAST_VALUE) and is_real:
        return &first_reals if a.accumulator == FIRST_VALUE else &last_reals
    if a.accumulator == SUM and (is_short or a.ending.finish.output == COUNT):
        return &short_sums
    if a.accumulator in (MOMENTS, INTEGER_MOMENTS):
        return &short_moments
    return &quick_loops[a.accumulator]


cdef inline bint may_run_wild(const Accumulation* a) noexcept nogil:
    """Narrow floats cannot leave the range of doubles, and a narrow result has digits to spare."""
    if not a.loops.can_be_wild or a.ending.finish.output == COUNT:
        return False
    return (a.center != NULL or (a.paired != NULL and a.paired.bits == 64)
            or (a.source.kind == FLOAT and a.source.bits == 64)
            or (a.accumulator != SUM and not a.loops.is_plain and a.result_bits == 64))


cdef int run_engine(Accumulation* a, Engine engine, const Loops* loops) except -1:
    a.ending.finish.gives_real |= loops.takes_nan and a.ending.finish.output == VALUE
    set_ending(a)
    a.loops = loops
    if a.accumulator == INTEGER_MOMENTS:
        a.ending.largest_tame = 2.0 ** 52
    elif may_run_wild(a):
        a.ending.largest_tame = LARGEST_TAME
    engine(a)
    if a.is_wild:
        set_ending(a)
        a.loops = &safe_loops[a.accumulator]
        engine(a)
    return 0


cdef inline double estimate_seconds(const Accumulation* a, double for_each_value) noexcept nogil:
    return for_each_value * (<double>a.slices * a.length + 4 * a.cells)


cdef inline Span even_part(Span whole, index_t size, index_t which) noexcept nogil:
    """The last part takes the rest too, so that none is shorter than a vector."""
    cdef index_t start = which * size
    cdef index_t left = whole.count - start
    return Span(whole.start + start, size if left >= 2 * size else left)


cdef inline States new_states(const Accumulation* a, Pool* pool, index_t pitch) noexcept nogil:
    return States(<int64_t*>allocate_zeros(pool, a.loops.words * pitch * sizeof(int64_t)), pitch)


cdef inline void copy_states(const Accumulation* a, States to, States given,
                             index_t n) noexcept nogil:
    cdef int word
    for word in range(a.loops.words):
        memcpy(to.words + word * to.pitch, given.words + word * given.pitch, n * sizeof(int64_t))


cdef inline void put_items(const int64_t* words, index_t n, item_t* to,
                           index_t stride) noexcept nogil:
    cdef index_t i
    if stride == sizeof(item_t):
        for i in range(n):
            to[i] = <item_t>words[i]
    else:
        for i in range(n):
            (<item_t*>(<char*>to + i * stride))[0] = <item_t>words[i]


cdef void put_results(const Accumulation* a, const int64_t* words, index_t n, char* to,
                      index_t stride) noexcept nogil:
    if a.result_bits == 64 and not a.is_rounded:
        put_items(words, n, <uint64_t*>to, stride)
    elif a.ending.finish.gives_real:
        put_floats(a, <const double*>words, n, to, stride)
    elif a.result_bits == 32:
        put_items(words, n, <uint32_t*>to, stride)
    elif a.result_bits == 16:
        put_items(words, n, <uint16_t*>to, stride)
    else:
        put_items(words, n, <uint8_t*>to, stride)


cdef void put_states(const Accumulation* a, States states, Span cells) noexcept nogil:
    """Those of a plain accumulator get the word that the safe one has more."""
    cdef States to = States(<int64_t*>a.result + cells.start, a.cells)
    cdef int64_t[BATCH] last
    cdef index_t i
    if a.loops.is_plain and a.accumulator == INTEGER_MOMENTS:
        for i in range(cells.count):
            last[i] = a.ending.finish.zero
    elif a.loops.is_plain:
        a.loops.scale(NULL, states, cells.count, last)
    if a.loops.is_plain:
        memcpy(to.words + a.loops.words * to.pitch, last, cells.count * sizeof(int64_t))
    copy_states(a, to, states, cells.count)


cdef void report_too_few(Accumulation* a, const double* counts, Span cells) noexcept nogil:
    cdef double min_count = a.ending.finish.min_count
    cdef index_t empty = 0, i
    if a.is_empty != NULL:
        for i in range(cells.count):
            a.is_empty[cells.start + i] = counts[i] < min_count
    if not atomic_get(&a.any_empty):
        for i in range(cells.count):
            empty += counts[i] < min_count
        if empty:
            atomic_set(&a.any_empty, True)


cdef void conclude_cells(Accumulation* a, States states, Span cells) noexcept nogil:
    cdef int64_t[BATCH] results
    cdef States own
    cdef Span some
    cdef index_t at, batch
    if a.ending.largest_tame and a.loops.any_wild(NULL, states, cells.count, a.ending.largest_tame):
        atomic_set(&a.is_wild, True)
        return
    for batch in range(ceil_div(cells.count, BATCH)):
        at = batch * BATCH
        own, some = states_from(states, at), Span(cells.start + at, min(BATCH, cells.count - at))
        if a.gives_state:
            put_states(a, own, some)
        else:
            report_too_few(a, <const double*>own.words, some)
            a.loops.finish(NULL, own, some.count, &a.ending, results)
            put_results(a, results, some.count, a.result + some.start * a.result_stride,
                        a.result_stride)


cdef inline States of_part(const Accumulation* a, index_t part) noexcept nogil:
    return states_from(a.of_parts, part * a.loops.words * a.of_parts.pitch)


cdef inline void hand_in(Accumulation* a, index_t part, States states, Span cells) noexcept nogil:
    if a.of_parts.words == NULL:
        conclude_cells(a, states, cells)
    else:
        copy_states(a, states_from(of_part(a, part), cells.start), states, cells.count)


cdef void merge_parts(void* work, Tasks* tasks) noexcept nogil:
    """Each task is a batch of cells."""
    cdef Accumulation* a = <Accumulation*>work
    cdef index_t pitch = round_up(min(a.cells, BATCH), LANES), task, part
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef States merged = new_states(a, &pool, pitch), more = new_states(a, &pool, pitch)
    cdef Span cells
    while not pool.failed and claim(tasks, &task):
        cells = part_of(a.cells, BATCH, task)
        copy_states(a, merged, states_from(of_part(a, 0), cells.start), cells.count)
        for part in range(1, a.parts):
            copy_states(a, more, states_from(of_part(a, part), cells.start), cells.count)
            a.loops.merge(NULL, merged, more, cells.count)
        conclude_cells(a, merged, cells)
    release(&pool)


cdef int conclude_parts(Accumulation* a) except -1:
    cdef double seconds = 2e-9 * a.cells * a.parts
    begin_call(&a.call, seconds)
    return run_tasks(&a.call, seconds, ceil_div(a.cells, BATCH), merge_parts, a)


cdef int run_parts(Accumulation* a, Worker worker, index_t blocks, double seconds,
                   bint keeps_parts) except -1:
    """The worker takes `task_size` blocks at a time, and hands in their states."""
    cdef index_t pitch = odd_pitch(a.cells, sizeof(int64_t))
    cdef cnp.npy_intp size = a.parts * a.loops.words * pitch, both = size << (a.twin != NULL)
    a.of_parts = States(NULL, pitch)
    if keeps_parts:
        memory = cnp.PyArray_EMPTY(1, &both, cnp.NPY_INT64, 0)
        a.of_parts.words = <int64_t*>cnp.PyArray_DATA(memory)
    if a.twin != NULL:
        a.twin[0] = a[0]
        a.twin.ending.finish.turn, a.twin.result = -1, a.result + a.cells * a.result_stride
        a.twin.of_parts.words += size if keeps_parts else 0
    begin_call(&a.call, seconds)
    run_tasks(&a.call, seconds, ceil_div(blocks, a.task_size), worker, a)
    if keeps_parts and a.twin != NULL:
        conclude_parts(a.twin)
    return conclude_parts(a) if keeps_parts else 0
