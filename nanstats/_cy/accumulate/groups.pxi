# The engine for groups. A job's slices are series, and the labels run along them.
# Neighbouring series share vectors. If there are too few for that, values are taken one by one.

cdef enum:
    LABELS_AT_ONCE = 2048
    SHORTEST_RUN = 12  # Of equal labels, for vectors along a series to be worth it.
    TAKEN_ONE_BY_ONE = 32
    TABLE_BYTES = 1 << 19

cdef cppclass Grouping(Accumulation):
    const void* labels
    bint has_wide_labels
    index_t groups


cdef void read_labels(const Grouping* g, Span positions, int64_t* labels) noexcept nogil:
    """What is in no group gets the number of groups.

    It checks a copy, because another thread may have changed the labels since they were validated.
    """
    cdef int64_t groups = g.groups
    cdef index_t i
    if g.has_wide_labels:
        memcpy(labels, <const int64_t*>g.labels + positions.start, positions.count * 8)
    else:
        for i in range(positions.count):
            labels[i] = (<const int32_t*>g.labels)[positions.start + i]
    for i in range(positions.count):
        labels[i] = groups if (labels[i] < 0) | (labels[i] > groups) else labels[i]


cdef inline index_t equal_labels(const int64_t* labels, index_t n) noexcept nogil:
    cdef index_t run = 1
    while run < n and labels[run] == labels[0]:
        run += 1
    return run


cdef void take_series(const Grouping* g, States table, Samples samples, Span positions,
                      const int64_t* places) noexcept nogil:
    cdef index_t at = 0, left, n
    while at < positions.count:
        left = positions.count - at
        n = equal_labels(places + at, left)
        if n >= SHORTEST_RUN:
            g.loops.take_row(NULL, states_from(table, places[at]), samples_from(samples, at),
                             Span(positions.start + at, n))
        else:
            n = min(TAKEN_ONE_BY_ONE, left)
            g.loops.take_each(NULL, table, samples_from(samples, at), Span(positions.start + at, n),
                              places + at)
        at += n


cdef void work_on_few_series(void* work, Tasks* tasks) noexcept nogil:
    """Each task is a part of all the series. After its cells comes a place for no group."""
    cdef Grouping* g = <Grouping*>work
    cdef index_t longest = min(g.rows, g.length), slices = g.slices, part, block, series, i
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef Samples samples = new_samples(g, &pool, 1, round_up(longest, LANES) + LANES)
    cdef int64_t* places = <int64_t*>allocate(&pool, longest * sizeof(int64_t))
    cdef Span mine, some
    while not pool.failed and claim(tasks, &part):
        mine = even_part(Span(0, g.length), g.part_rows, part)
        g.loops.clear(NULL, of_part(g, part), g.cells + slices)
        for block in range(ceil_div(mine.count, g.rows)):
            some = part_of(mine.count, g.rows, block)
            some.start += mine.start
            read_labels(g, some, places)
            if slices > 1:
                for i in range(some.count):
                    places[i] *= slices
            for series in range(slices):
                read_samples(g, False, Span(series, 1), some, samples)
                take_series(g, states_from(of_part(g, part), series), samples, some, places)
            if block % 256 == 255 and stopped(tasks.call):
                break
    release(&pool)


cdef inline States of_group(const Grouping* g, States table, index_t group) noexcept nogil:
    return states_from(table, group * g.loops.words * table.pitch)


cdef void work_on_many_series(void* work, Tasks* tasks) noexcept nogil:
    cdef Grouping* g = <Grouping*>work
    cdef index_t pitch = round_up(g.width, LANES), block, group, row, n
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef States table = States(
        <int64_t*>allocate(&pool, g.groups * g.loops.words * pitch * sizeof(int64_t)), pitch)
    cdef Samples samples = new_samples(g, &pool, g.rows, pitch + LANES)
    cdef int64_t* labels = <int64_t*>allocate(&pool, g.rows * sizeof(int64_t))
    cdef TaskQueue todo = new_task_queue(tasks, ceil_div(g.slices, g.width) * g.parts, g.task_size,
                                         1)
    cdef Span now, series, mine, some
    while not pool.failed and not atomic_get(&g.is_wild) and advance(&todo, &now):
        series = part_of(g.slices, g.width, now.start // g.parts)
        mine = even_part(Span(0, g.length), g.part_rows, now.start % g.parts)
        for group in range(g.groups):
            g.loops.clear(NULL, of_group(g, table, group), series.count)
        for block in range(ceil_div(mine.count, g.rows)):
            some = part_of(mine.count, g.rows, block)
            some.start += mine.start
            read_labels(g, some, labels)
            read_samples(g, True, some, series, samples)
            row = 0
            while row < some.count:
                n = equal_labels(labels + row, some.count - row)
                if labels[row] < g.groups:
                    g.loops.take_columns(NULL, of_group(g, table, labels[row]),
                                         samples_from(samples, row * samples.pitch),
                                         Span(some.start + row, n), series.count)
                row += n
            if block % 256 == 255 and stopped(tasks.call):
                break
        for group in range(g.groups):
            hand_in(g, now.start % g.parts, of_group(g, table, group),
                    Span(group * g.slices + series.start, series.count))
    release(&pool)


cdef int reduce_groups(Accumulation* job) except -1:
    cdef Grouping* g = <Grouping*>job
    cdef index_t affordable = TABLE_BYTES // (g.groups * g.loops.words * sizeof(int64_t)), across
    g.by_columns = g.slices >= 3
    g.width, g.rows = g.slices, LABELS_AT_ONCE
    if g.by_columns:
        g.width = 512 if interleaved(&g.source.operands[VALUES]) else 16
        g.width = min(g.slices, clamp(affordable & -8, 8, g.width))
        g.rows = min(g.length, max(4, LABELS_AT_ONCE // round_up(g.width + LANES, LANES)))
    across = ceil_div(g.slices, g.width)
    # There are enough tasks for many threads, unless their states would rival the input in size.
    g.part_rows = max(ceil_div(g.length, ceil_div(128, across)), (1 << 15) // g.width,
                      g.groups * 2560 // g.source.bits)
    g.parts = max(1, g.length // g.part_rows)
    g.task_size = max(1, (1 << 15) // (g.width * (g.length + g.groups)))
    return run_parts(g, work_on_many_series if g.by_columns else work_on_few_series,
                     across * g.parts, estimate_seconds(g, 8e-10), g.parts > 1 or not g.by_columns)
