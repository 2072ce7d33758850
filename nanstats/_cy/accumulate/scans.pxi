# The engine for scans. If there are too few series to share out, a first pass finds the state of
# each stretch. Merged in order, those give the states that the second pass starts from.

cdef enum:
    SHORTEST_STRETCH = 512
    TILE_WORDS = 2048
    ENOUGH_PANELS = 8  # One pass on so many threads is as fast as two on twice as many.

cdef cppclass Scanning(Stretching):
    bint is_backward, is_first_pass
    double alpha  # For a decay, unless each value has its own.
    States carried  # Optional. One for each series.


cdef void scan_tile(const Scanning* s, Panel* panel, Samples samples, States states, Span rows,
                    const int64_t* alphas) noexcept nogil:
    """The rows are counted in the direction of the scan."""
    cdef Leg leg = Leg(samples, rows.count, panel.columns.count, -1, not s.is_first_pass)
    if s.is_backward:
        rows.start = s.steps - rows.start - rows.count
        leg.given = samples_from(samples, (rows.count - 1) * samples.pitch)
        leg.given.pitch = -samples.pitch
    if s.loops.takes_nan and s.paired == NULL:
        leg.given.flags, leg.flags_mask = <int64_t*>alphas, 0
    read_rows(s, panel, rows, samples)
    s.loops.scan(NULL, states, &leg, &s.ending)
    if leg.gives_results:
        put_rows(s, panel, rows, samples)


cdef void exchange_states(const Scanning* s, const Panel* panel, States own) noexcept nogil:
    """The first pass hands them in, and the second takes them."""
    cdef index_t n = panel.columns.count if s.by_columns else 1, i
    cdef Stretch stretch = Stretch(panel.columns.start, panel.number)
    cdef States kept
    for i in range(panel.columns.count // n):
        stretch = stretch if s.by_columns else panel.each[i]
        kept = states_from(of_part(s, stretch.number), stretch.series)
        if s.is_first_pass:
            copy_states(s, kept, states_from(own, i), n)
        else:
            copy_states(s, states_from(own, i), kept, n)


cdef bint ends_with_values(const Scanning* s, Panel* panel, Samples samples, States states,
                           const int64_t* alphas) noexcept nogil:
    """Then all that comes before the last rows is of no account to a fill."""
    cdef index_t rows = min(s.rows, s.steps, 32), i
    cdef bint has_values = True
    scan_tile(s, panel, samples, states, Span(s.steps - rows, rows), alphas)
    for i in range(panel.columns.count):
        has_values &= states.words[i] != 0
    if not has_values:
        s.loops.clear(NULL, states, states.pitch)
    return has_values


cdef void work_on_scans(void* work, Tasks* tasks) noexcept nogil:
    cdef Scanning* s = <Scanning*>work
    cdef index_t width = round_up(s.width, 2 * LANES), pitch = width + LANES * s.by_columns
    cdef index_t rows = round_up(s.rows + 1, LANES) + LANES, tiles, tile
    cdef bint is_fill = s.accumulator in (LATEST_REAL, LATEST_KEY)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef Samples samples = new_samples(s, &pool, rows, pitch)
    cdef States states = new_states(s, &pool, width)
    cdef Panel panel = new_panel(s, &pool)
    cdef TaskQueue todo = new_task_queue(tasks, count_panels(s), s.task_size, 1)
    cdef int64_t[MAX_WORDS] alphas
    cdef Span now
    Vec[double].splat(s.alpha).store(<double*>alphas)
    if not pool.failed:  # Idle lanes must not hold subnormals, which are slow.
        memset(samples.bits, 0xff, rows * pitch * sizeof(int64_t))
    while not pool.failed and not atomic_get(&s.is_wild) and advance(&todo, &now):
        move_panel(s, &panel, now.start)
        s.loops.clear(NULL, states, width)
        tiles = ceil_div(s.steps, s.rows)
        if not s.is_first_pass and s.of_parts.words != NULL:
            exchange_states(s, &panel, states)
        elif s.is_first_pass and is_fill and ends_with_values(s, &panel, samples, states, alphas):
            tiles = 0
        for tile in range(tiles):
            scan_tile(s, &panel, samples, states, part_of(s.steps, s.rows, tile), alphas)
            if tile % 256 == 255 and stopped(tasks.call):
                break
        if s.ending.largest_tame and s.loops.any_wild(NULL, states, panel.columns.count,
                                                      s.ending.largest_tame):
            atomic_set(&s.is_wild, True)
        if s.is_first_pass:
            exchange_states(s, &panel, states)
    release(&pool)


cdef int run_pass(Scanning* s, bint is_first) except -1:
    cdef double seconds = estimate_seconds(s, 8e-10)
    s.is_first_pass = is_first
    begin_call(&s.call, seconds)
    return run_tasks(&s.call, seconds, ceil_div(count_panels(s), s.task_size), work_on_scans, s)


cdef void carry_over(Scanning* s) noexcept nogil:
    """Each stretch's state becomes that of all before it. Two more parts are room to work in."""
    cdef States so_far = of_part(s, s.stretches), own = of_part(s, s.stretches + 1), kept
    cdef index_t i
    s.loops.clear(NULL, so_far, s.slices)
    if s.carried.words != NULL:
        copy_states(s, so_far, s.carried, s.slices)
    for i in range(s.stretches):
        kept = of_part(s, s.stretches - 1 - i if s.is_backward else i)
        copy_states(s, own, kept, so_far.pitch)
        copy_states(s, kept, so_far, s.slices)
        s.loops.merge(NULL, so_far, own, s.slices)
    if s.gives_state:
        copy_states(s, States(<int64_t*>s.result, s.slices), so_far, s.slices)


cdef void plan_scan(Scanning* s) noexcept nogil:
    cdef index_t panels, wanted
    s.by_columns, s.width = suits_columns(s), 2 * LANES
    if s.by_columns:
        s.width = min(s.slices, 256 if interleaved(&s.source.operands[VALUES]) else 64)
    if s.by_columns and s.slices >= 32 * ENOUGH_PANELS:
        s.width = min(s.width, round_up(ceil_div(s.slices, ENOUGH_PANELS), 8))
    panels = ceil_div(s.slices, s.width)
    wanted = 1 if panels >= ENOUGH_PANELS - 1 else s.length * min(s.slices, s.width) >> 16
    if not s.by_columns and 2 * s.slices <= s.width:
        wanted = round_up(max(wanted * s.width // s.slices, 1), s.width // s.slices)
    s.stretches = clamp(min(wanted, s.length // SHORTEST_STRETCH), 1, 4096)
    while s.gives_state and s.length % s.stretches:  # Positions beyond the end would age a state.
        s.stretches -= 1
    s.steps = ceil_div(s.length, s.stretches)
    s.stretches = ceil_div(s.length, s.steps)
    s.origin = s.length - s.stretches * s.steps if s.is_backward else 0
    s.rows = min(s.steps, max(8, TILE_WORDS // s.width))
    s.task_size = max(1, (1 << 16) // (s.width * s.steps))


cdef int scan_series(Accumulation* job) except -1:
    cdef Scanning* s = <Scanning*>job
    plan_scan(s)
    s.of_parts = States(NULL, round_up(s.slices, LANES))
    cdef cnp.npy_intp size = (s.stretches + 2) * s.loops.words * s.of_parts.pitch
    if s.stretches > 1 or s.gives_state or s.carried.words != NULL:
        memory = cnp.PyArray_ZEROS(1, &size, cnp.NPY_INT64, 0)
        s.of_parts.words = <int64_t*>cnp.PyArray_DATA(memory)
        if s.stretches > 1 or s.gives_state:
            run_pass(s, True)
        carry_over(s)
    return 0 if s.gives_state or s.is_wild else run_pass(s, False)
