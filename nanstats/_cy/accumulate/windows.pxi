# The engine for moving windows. Stretches are whole windows long, so they do not change a sum.

cdef enum:
    PANEL_WORDS = 1 << 15

cdef cppclass Moving(Stretching):
    Sliding sliding
    bint is_tiled  # Whether a stretch is one window, and is read `rows` at a time.

# A worker's memory.
cdef struct Slider:
    Panel panel
    Samples head, tail
    int64_t* suffixes
    States after_tiles


cdef inline void read_windows(const Moving* m, Slider* w, Span rows, Samples to) noexcept nogil:
    """The rows are counted from the start of each stretch's first window."""
    read_rows(m, &w.panel, Span(rows.start - m.sliding.before, rows.count), to)


cdef void slide_and_put(Moving* m, Slider* w, Slide* s, index_t first) noexcept nogil:
    s.head, s.columns, s.suffixes = w.head, w.panel.columns.count, w.suffixes
    s.first, s.window = first, m.sliding.window
    if m.loops.slide(NULL, s, &m.ending):
        atomic_set(&m.is_wild, True)
    if m.ending.finish.output == POSITION:
        count_back(w.head, s.steps, round_up(s.columns, LANES), m.sliding.before + first)
    put_rows(m, &w.panel, Span(first, s.steps), w.head)


cdef void slide_whole(Moving* m, Slider* w, index_t steps) noexcept nogil:
    cdef index_t window = m.sliding.window
    cdef Slide s
    read_windows(m, w, Span(0, steps + window), w.head)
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
        read_windows(m, w, rows, w.head)
        copy_states(m, after_tile(m, w, tile - 1), after_tile(m, w, tile), w.after_tiles.pitch)
        m.loops.take_columns(NULL, after_tile(m, w, tile - 1), w.head, rows, w.panel.columns.count,
                             -1)
        if stopped(&m.call):
            return
    for tile in range(ceil_div(steps, m.rows)):
        rows = part_of(window, m.rows, tile)
        read_windows(m, w, rows, w.head)
        read_windows(m, w, Span(window + rows.start, rows.count), w.tail)
        s.steps, s.block = min(rows.count, steps - rows.start), rows.count
        s.after_head = after_tile(m, w, tile)
        slide_and_put(m, w, &s, rows.start)
        if stopped(&m.call):
            return


cdef void work_on_windows(void* work, Tasks* tasks) noexcept nogil:
    cdef Moving* m = <Moving*>work
    cdef index_t width = round_up(m.width, LANES), pitch = width + LANES * m.by_columns
    cdef index_t rows = round_up(m.rows + 1, LANES) + LANES, steps
    cdef index_t state_bytes = m.loops.words * sizeof(int64_t)
    cdef index_t tiles = m.is_tiled * (ceil_div(m.sliding.window, m.rows) + 1)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef TaskQueue todo = new_task_queue(tasks, count_panels(m), m.task_size, 1)
    cdef Slider w
    cdef Span now
    w.head = new_samples(m, &pool, rows, pitch)
    w.tail = new_samples(m, &pool, m.is_tiled * rows, pitch)
    w.panel = new_panel(m, &pool)
    w.suffixes = <int64_t*>allocate(&pool, min(m.sliding.window, rows) * LANES * state_bytes)
    w.after_tiles = States(<int64_t*>allocate(&pool, tiles * width * state_bytes), width)
    while not pool.failed and not atomic_get(&m.is_wild) and advance(&todo, &now):
        move_panel(m, &w.panel, now.start)
        steps = min(m.steps, m.length - start_of(m, w.panel.number))
        if m.is_tiled:
            slide_in_tiles(m, &w, steps)
        else:
            slide_whole(m, &w, steps)
    release(&pool)


cdef int move_windows(Accumulation* job) except -1:
    cdef Moving* m = <Moving*>job
    cdef index_t window = m.sliding.window, blocks = ceil_div(m.length, window), most_rows
    m.by_columns, m.width, m.origin = suits_columns(m), LANES, 0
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
