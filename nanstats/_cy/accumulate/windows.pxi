# The engine for moving windows. A job's slices are series, and each position has a result.
# A lane holds a stretch of a series: neighbouring series if they are interleaved, and otherwise
# one stretch after another. Stretches are whole windows long, so they do not change a sum.

cdef enum:
    PANEL_WORDS = 1 << 15

cdef cppclass Moving(Accumulation):
    Operand results
    Sliding sliding
    index_t steps, stretches  # The results in a stretch, and the stretches of a series.
    bint is_tiled  # Whether a stretch is one window, and is read `rows` at a time.

# A worker's memory, and the stretches that it is at.
cdef struct Slider:
    Span columns  # Series, or else stretches.
    index_t start  # Of the stretch that those series share.
    Samples head, tail
    Samples lines  # A stretch in each row.
    int64_t* suffixes
    States after_tiles


cdef void transpose(const int64_t* given, index_t pitch, index_t rows, index_t columns,
                    int64_t* to, index_t to_pitch) noexcept nogil:
    """It goes on to whole vectors of rows, and whole pairs of columns."""
    cdef index_t row, column, vector
    for vector in range(ceil_div(rows, LANES)):
        row = vector * LANES
        for column in range(0, columns, 2):
            Vec[int64_t].transpose(<const uint64_t*>given + row * pitch + column, pitch * 8,
                                   to + column * to_pitch + row, to_pitch, 2)


cdef inline void leave_out(const Moving* m, Samples samples, index_t start,
                           index_t end) noexcept nogil:
    if end > start:
        memset((samples.bits if m.loops.takes_nan else samples.flags) + start, 0xff,
               (end - start) * sizeof(int64_t))


cdef void read_padded(const Moving* m, Span series, Span positions, Samples to) noexcept nogil:
    """What lies beyond the series is missing."""
    cdef index_t first = clamp(-positions.start, 0, positions.count)
    cdef index_t end = clamp(m.length - positions.start, first, positions.count)
    cdef index_t step = to.pitch if m.by_columns else 1
    cdef Span inside = Span(positions.start + first, end - first)
    if inside.count and m.by_columns:
        read_samples(m, True, inside, series, samples_from(to, first * step))
    elif inside.count:
        read_samples(m, False, series, inside, samples_from(to, first))
    leave_out(m, to, 0, first * step)
    leave_out(m, to, end * step, positions.count * step)


cdef inline index_t stretch_start(const Moving* m, index_t stretch) noexcept nogil:
    return stretch % m.stretches * m.steps


cdef void read_rows(const Moving* m, Slider* w, Span rows, Samples to) noexcept nogil:
    """They are counted from the start of each stretch's first window."""
    cdef index_t first = rows.start - m.sliding.before, lane, stretch
    if m.by_columns:
        read_padded(m, w.columns, Span(w.start + first, rows.count), to)
        return
    for lane in range(w.columns.count):
        stretch = w.columns.start + lane
        read_padded(m, Span(stretch // m.stretches, 1),
                    Span(stretch_start(m, stretch) + first, rows.count),
                    samples_from(w.lines, lane * w.lines.pitch))
    leave_out(m, w.lines, w.columns.count * w.lines.pitch, LANES * w.lines.pitch)
    transpose(w.lines.bits, w.lines.pitch, LANES, rows.count, to.bits, LANES)
    if not m.loops.takes_nan:
        transpose(w.lines.flags, w.lines.pitch, LANES, rows.count, to.flags, LANES)


cdef inline char* place_of(const Moving* m, index_t series, index_t step) noexcept nogil:
    return (<char*>m.results.data + offset_of(&m.results.slices, series)
            + step * m.results.positions.strides[0])


cdef void put_rows(const Moving* m, Slider* w, Span rows) noexcept nogil:
    """From the head."""
    cdef const Layout* across = &m.results.slices
    cdef index_t run = across.shape[across.ndim - 1], stride = m.results.positions.strides[0]
    cdef index_t at = 0, n, row, step
    cdef char* to
    if not m.by_columns:
        transpose(w.head.bits, LANES, rows.count, LANES, w.lines.bits, w.lines.pitch)
        for at in range(w.columns.count):
            step = stretch_start(m, w.columns.start + at) + rows.start
            if step < m.length:
                put_results(m, w.lines.bits + at * w.lines.pitch, min(rows.count, m.length - step),
                            place_of(m, (w.columns.start + at) // m.stretches, step), stride)
        return
    while at < w.columns.count:
        n = min(w.columns.count - at, run - (w.columns.start + at) % run)
        to = place_of(m, w.columns.start + at, w.start + rows.start)
        for row in range(rows.count):
            put_results(m, w.head.bits + row * w.head.pitch + at, n, to + row * stride,
                        last_stride(across))
        at += n


cdef void count_back(const Moving* m, Slider* w, Span rows) noexcept nogil:
    """From negated positions to how far they lie before the result's own."""
    cdef index_t columns = round_up(w.columns.count, LANES), row, i
    cdef double* results = <double*>w.head.bits
    cdef double own
    for row in range(rows.count):
        own = m.sliding.before + rows.start + row
        for i in range(columns):
            results[i] += own
        results += w.head.pitch


cdef void slide_and_put(Moving* m, Slider* w, Slide* s, index_t first) noexcept nogil:
    s.head, s.columns, s.suffixes = w.head, w.columns.count, w.suffixes
    s.first, s.window = first, m.sliding.window
    if m.loops.slide(NULL, s, &m.ending):
        atomic_set(&m.is_wild, True)
    if m.ending.finish.output == POSITION:
        count_back(m, w, Span(first, s.steps))
    put_rows(m, w, Span(first, s.steps))


cdef void slide_whole(Moving* m, Slider* w, index_t steps) noexcept nogil:
    cdef index_t window = m.sliding.window
    cdef Slide s
    read_rows(m, w, Span(0, steps + window), w.head)
    s.tail, s.steps, s.block = samples_from(w.head, window * w.head.pitch), steps, window
    s.after_head.words = NULL
    slide_and_put(m, w, &s, 0)


cdef inline States after_tile(const Moving* m, const Slider* w, index_t tile) noexcept nogil:
    return states_from(w.after_tiles, tile * m.loops.words * w.after_tiles.pitch)


cdef void slide_in_tiles(Moving* m, Slider* w, index_t steps) noexcept nogil:
    """A first pass backwards finds what follows each tile of the window."""
    cdef index_t window = m.sliding.window, tiles = ceil_div(window, m.rows), tile
    cdef Span rows
    cdef Slide s
    s.tail, s.before_tail = w.tail, after_tile(m, w, tiles)
    m.loops.clear(NULL, s.before_tail, m.width)
    m.loops.clear(NULL, after_tile(m, w, tiles - 1), m.width)
    for tile in range(tiles - 1, 0, -1):
        rows = part_of(window, m.rows, tile)
        read_rows(m, w, rows, w.head)
        copy_states(m, after_tile(m, w, tile - 1), after_tile(m, w, tile), w.after_tiles.pitch)
        m.loops.take_columns(NULL, after_tile(m, w, tile - 1), w.head, rows, w.columns.count, -1)
        if stopped(&m.call):
            return
    for tile in range(ceil_div(steps, m.rows)):
        rows = part_of(window, m.rows, tile)
        read_rows(m, w, rows, w.head)
        read_rows(m, w, Span(window + rows.start, rows.count), w.tail)
        s.steps, s.block = min(rows.count, steps - rows.start), rows.count
        s.after_head = after_tile(m, w, tile)
        slide_and_put(m, w, &s, rows.start)
        if stopped(&m.call):
            return


cdef inline index_t count_panels(const Moving* m) noexcept nogil:
    if m.by_columns:
        return ceil_div(m.slices, m.width) * m.stretches
    return ceil_div(m.slices * m.stretches, LANES)


cdef void work_on_windows(void* work, Tasks* tasks) noexcept nogil:
    cdef Moving* m = <Moving*>work
    cdef index_t width = round_up(m.width, LANES), pitch = width + LANES * m.by_columns
    cdef index_t rows = round_up(m.rows, LANES), across = ceil_div(m.slices, m.width), steps
    cdef index_t state_bytes = m.loops.words * sizeof(int64_t)
    cdef index_t tiles = m.is_tiled * (ceil_div(m.sliding.window, m.rows) + 1)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef TaskQueue todo = new_task_queue(tasks, count_panels(m), m.task_size, 1)
    cdef Slider w
    cdef Span now
    w.head = new_samples(m, &pool, rows, pitch)
    w.tail = new_samples(m, &pool, m.is_tiled * rows, pitch)
    w.lines = new_samples(m, &pool, 0 if m.by_columns else LANES + 1, odd_pitch(rows + LANES, 8))
    w.suffixes = <int64_t*>allocate(&pool, min(m.sliding.window, rows) * LANES * state_bytes)
    w.after_tiles = States(<int64_t*>allocate(&pool, tiles * width * state_bytes), width)
    while not pool.failed and not atomic_get(&m.is_wild) and advance(&todo, &now):
        if m.by_columns:
            w.columns = part_of(m.slices, m.width, now.start % across)
            w.start = now.start // across * m.steps
        else:
            w.columns, w.start = part_of(m.slices * m.stretches, LANES, now.start), 0
        steps = min(m.steps, m.length - w.start)
        if m.is_tiled:
            slide_in_tiles(m, &w, steps)
        else:
            slide_whole(m, &w, steps)
    release(&pool)


cdef int move_windows(Accumulation* job) except -1:
    cdef Moving* m = <Moving*>job
    cdef index_t window = m.sliding.window, blocks = ceil_div(m.length, window), most_rows
    cdef index_t run = m.results.slices.shape[m.results.slices.ndim - 1]
    m.by_columns = run >= 8 and (interleaved(&m.source.operands[VALUES]) or m.length < 32)
    m.width = LANES
    if m.by_columns:
        m.width = min(m.slices, clamp(PANEL_WORDS // (6 * window) & -32, 32, 256))
    most_rows = PANEL_WORDS // m.width
    m.is_tiled = 3 * window > most_rows
    m.stretches = blocks
    if not m.is_tiled:  # Each stretch reads one window more, but short ones stay in the cache.
        most_rows = min(most_rows, max(12 * window, 2048 // m.width))
        m.stretches = ceil_div(blocks, most_rows // window - 1)
    if not m.by_columns:
        m.stretches = round_up(m.stretches, ceil_div(LANES, m.slices))
    m.steps = ceil_div(blocks, m.stretches) * window
    m.stretches = ceil_div(m.length, m.steps)
    m.rows = most_rows // 4 if m.is_tiled else m.steps + window
    m.parts, m.task_size = 1, max(1, (1 << 15) // (m.width * m.steps))
    return run_parts(m, work_on_windows, count_panels(m), estimate_seconds(m, 2e-9), False)
