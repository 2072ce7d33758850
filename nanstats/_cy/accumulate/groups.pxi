# The engine for groups. A job's slices are series, and the labels run along them.
# Neighbouring series share vectors. If there are too few for that, values are taken one by one.

cdef enum:
    LABELS_AT_ONCE = 2048
    SHORTEST_RUN = 12  # Of equal labels, for vectors along a series to be worth it.
    TABLE_BYTES = 1 << 19

cdef cppclass Grouping(Accumulation):
    const void* labels
    bint has_wide_labels
    index_t groups


cdef Labels labels_at(const Grouping* g, Span positions, int64_t* buffer) noexcept nogil:
    cdef const int32_t* narrow = <const int32_t*>g.labels + positions.start
    cdef index_t i
    if g.has_wide_labels:
        return Labels(<const int64_t*>g.labels + positions.start, g.groups)
    for i in range(positions.count):
        buffer[i] = narrow[i]
    return Labels(buffer, g.groups)


cdef inline index_t run_of_labels(const int64_t* labels, index_t n) noexcept nogil:
    """How many are equal to the first, or 0 if that is too few."""
    cdef index_t run = 1
    if n < SHORTEST_RUN or (labels[0] ^ labels[SHORTEST_RUN - 1]) | (labels[0] ^ labels[1]):
        return 0
    while run < n and labels[run] == labels[0]:
        run += 1
    return run if run >= SHORTEST_RUN else 0


cdef void take_series(const Grouping* g, int64_t* table, Samples samples, Span positions,
                      Labels labels) noexcept nogil:
    cdef index_t n
    while positions.count:
        n = run_of_labels(labels.each, positions.count)
        if n:
            g.loops.take_row(NULL, States(table + group_at(labels, 0) * g.loops.words, 1), samples,
                             Span(positions.start, n))
        else:
            n = min(TAKEN_ONE_BY_ONE, positions.count)
            g.loops.take_each(NULL, table, samples, Span(positions.start, n), labels)
        samples, labels.each = samples_from(samples, n), labels.each + n
        positions = Span(positions.start + n, positions.count - n)


cdef inline Span deciding_end(const Grouping* g, Span part) noexcept nogil:
    """For last values, the positions that are likely to hold them all. Or else the whole part."""
    cdef index_t n = 16 * g.groups
    if g.accumulator != LAST_VALUE or g.gives_state or part.count < 8 * n:
        return part
    return Span(part.start + part.count - n, n)


cdef inline bint may_end_after(const Grouping* g, index_t block) noexcept nogil:
    """First values need no more once all are found. That is tested ever more rarely."""
    return g.accumulator == FIRST_VALUE and not g.gives_state and block & (block + 1) == 0


cdef inline bint are_filled(const Grouping* g, const int64_t* table, index_t pitch,
                            index_t series) noexcept nogil:
    """Whether each group has values enough. A count is the first word of a state."""
    cdef double least = max(1.0, g.ending.finish.min_count)
    cdef index_t group, i
    for group in range(g.groups):
        for i in range(series):
            if (<const double*>table)[group * g.loops.words * pitch + i] < least:
                return False
    return True


cdef void tally_series(const Grouping* g, int64_t* table, index_t series, Span positions,
                       Samples samples, int64_t* buffer) noexcept nogil:
    cdef index_t words = g.loops.words, block, word, group
    cdef int64_t[MAX_STATE_WORDS * MAX_WORDS] empty
    cdef Span some
    g.loops.clear(NULL, States(&empty[0], MAX_WORDS), 1)
    for group in range(g.groups + LANES):
        for word in range(words):
            table[group * words + word] = empty[word * MAX_WORDS]
    for block in range(ceil_div(positions.count, g.rows)):
        some = part_of(positions.count, g.rows, block)
        some.start += positions.start
        read_samples(g, False, Span(series, 1), some, samples)
        take_series(g, table, samples, some, labels_at(g, some, buffer))
        if may_end_after(g, block) and are_filled(g, table, 1, 1):
            break
        if block % 256 == 255 and stopped(<Call*>&g.call):
            break


cdef void work_on_few_series(void* work, Tasks* tasks) noexcept nogil:
    """Each task is a part of one series."""
    cdef Grouping* g = <Grouping*>work
    cdef index_t longest = min(g.rows, g.length), groups = g.groups, words = g.loops.words
    cdef index_t task, series, word, group
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef Samples samples = new_samples(g, &pool, 1, round_up(longest, LANES) + LANES)
    cdef int64_t* buffer = <int64_t*>allocate(&pool, longest * sizeof(int64_t))
    cdef int64_t* table = <int64_t*>allocate(&pool, (groups + LANES) * words * sizeof(int64_t))
    cdef States to
    cdef Span mine, end
    while not pool.failed and claim(tasks, &task):
        mine, series = even_part(Span(0, g.length), g.part_rows, task // g.slices), task % g.slices
        end = deciding_end(g, mine)
        tally_series(g, table, series, end, samples, buffer)
        if end.count < mine.count and not are_filled(g, table, 1, 1):
            tally_series(g, table, series, mine, samples, buffer)
        to = states_from(of_part(g, task // g.slices), series)
        for group in range(groups):
            for word in range(words):
                to.words[word * to.pitch + group * g.slices] = table[group * words + word]
    release(&pool)


cdef inline States of_group(const Grouping* g, States table, index_t group) noexcept nogil:
    return states_from(table, group * g.loops.words * table.pitch)


cdef void tally_columns(const Grouping* g, States table, Span series, Span positions,
                        Samples samples, int64_t* buffer) noexcept nogil:
    cdef index_t block, group
    cdef Span some
    for group in range(g.groups + 1):
        g.loops.clear(NULL, of_group(g, table, group), series.count)
    for block in range(ceil_div(positions.count, g.rows)):
        some = part_of(positions.count, g.rows, block)
        some.start += positions.start
        read_samples(g, True, some, series, samples)
        g.loops.take_rows(NULL, table, samples, some, series.count, labels_at(g, some, buffer))
        if may_end_after(g, block) and are_filled(g, table.words, table.pitch, series.count):
            break
        if block % 256 == 255 and stopped(<Call*>&g.call):
            break


cdef void work_on_many_series(void* work, Tasks* tasks) noexcept nogil:
    cdef Grouping* g = <Grouping*>work
    cdef index_t pitch = round_up(g.width, LANES), group
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef States table = States(
        <int64_t*>allocate(&pool, (g.groups + 1) * g.loops.words * pitch * sizeof(int64_t)), pitch)
    cdef Samples samples = new_samples(g, &pool, g.rows, pitch + LANES)
    cdef int64_t* buffer = <int64_t*>allocate(&pool, g.rows * sizeof(int64_t))
    cdef TaskQueue todo = new_task_queue(tasks, ceil_div(g.slices, g.width) * g.parts, g.task_size,
                                         1)
    cdef Span now, series, mine, end
    while not pool.failed and not atomic_get(&g.is_wild) and advance(&todo, &now):
        series = part_of(g.slices, g.width, now.start // g.parts)
        mine = even_part(Span(0, g.length), g.part_rows, now.start % g.parts)
        end = deciding_end(g, mine)
        tally_columns(g, table, series, end, samples, buffer)
        if end.count < mine.count and not are_filled(g, table.words, pitch, series.count):
            tally_columns(g, table, series, mine, samples, buffer)
        for group in range(g.groups):
            hand_in(g, now.start % g.parts, of_group(g, table, group),
                    Span(group * g.slices + series.start, series.count))
    release(&pool)


cdef inline index_t stored_length(const Layout* positions) noexcept nogil:
    """Without the repeats of a broadcast."""
    cdef index_t length = 1
    cdef int axis
    for axis in range(positions.ndim):
        length *= positions.shape[axis] if positions.strides[axis] else 1
    return length


cdef int reduce_groups(Accumulation* job) except -1:
    cdef Grouping* g = <Grouping*>job
    cdef index_t series_bytes = g.groups * g.loops.words * sizeof(int64_t), across
    cdef double label_bytes = 8 if g.has_wide_labels else 4
    cdef double input_bytes = g.length * label_bytes + (
        stored_length(&g.source.operands[VALUES].positions) * (g.slices * g.source.bits / 8.0))
    g.by_columns = g.slices >= 3
    g.width, g.rows = 1, LABELS_AT_ONCE
    if g.by_columns:
        g.width = 512 if interleaved(&g.source.operands[VALUES]) else 16
        g.width = min(g.slices, clamp(TABLE_BYTES // series_bytes & -8, 8, g.width))
        g.rows = min(g.length, max(4, LABELS_AT_ONCE // round_up(g.width + LANES, LANES)))
    across = ceil_div(g.slices, g.width)
    # There are enough tasks for many threads, unless their states would rival the input in size.
    g.parts = min(ceil_div(128, across), g.length * g.width >> 15, g.length // (8 * g.groups),
                  <index_t>(max(4e6, 0.06 * input_bytes) / (g.slices * series_bytes)))
    g.parts = max(1, g.parts if g.parts < 4 else g.parts & -2)
    g.part_rows = g.length // g.parts
    g.parts = g.length // g.part_rows
    g.task_size = max(1, (1 << 15) // (g.width * (g.length + g.groups))) if g.by_columns else 1
    return run_parts(g, work_on_many_series if g.by_columns else work_on_few_series,
                     across * g.parts, estimate_seconds(g, 8e-10), g.parts > 1 or not g.by_columns)
