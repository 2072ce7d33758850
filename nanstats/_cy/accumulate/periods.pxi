# The engine for windows by time. Series share their bounds, so each lane holds one of them.
# Too few for that are taken one by one, and the other lanes idle.

cdef cppclass Timed(Stretching):
    Timing timing


cdef void work_on_periods(void* work, Tasks* tasks) noexcept nogil:
    cdef Timed* t = <Timed*>work
    cdef index_t pitch = round_up(t.width, LANES) + LANES if t.by_columns else 1
    cdef index_t across = ceil_div(t.slices, t.width), bounded = -1
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef Samples samples = new_samples(t, &pool, t.rows if t.by_columns else 1,
                                       pitch if t.by_columns else odd_pitch(t.rows + 2 * LANES, 8))
    cdef index_t* starts = <index_t*>allocate(&pool, 2 * t.steps * sizeof(index_t))
    cdef TaskQueue todo = new_task_queue(tasks, across * t.stretches, t.task_size, 1)
    cdef Span now, series, steps, reach
    cdef Bounded b
    b.given = Samples(samples.bits, samples.flags, pitch)
    b.suffixes = <int64_t*>allocate(
        &pool, min(t.rows, 2 * t.timing.longest + 1) * LANES * t.loops.words * sizeof(int64_t))
    b.results = <int64_t*>allocate(&pool, t.steps * pitch * sizeof(int64_t))
    while not pool.failed and not atomic_get(&t.is_wild) and advance(&todo, &now):
        series = part_of(t.slices, t.width, now.start % across)
        if now.start // across != bounded:
            bounded = now.start // across
            steps = part_of(t.length, t.steps, bounded)
            reach = timed_reach(&t.timing, steps)
            starts[0] = starts[t.steps] = 0
            find_bounds(&t.timing, reach, steps, starts, starts + t.steps)
        b.starts, b.ends, b.steps, b.columns = starts, starts + t.steps, steps.count, series.count
        b.first = steps.start - reach.start
        if t.by_columns:
            read_samples(t, True, reach, series, samples)
        else:
            read_samples(t, False, series, reach, samples)
        if t.loops.slide_between(NULL, &b, &t.ending):
            atomic_set(&t.is_wild, True)
        if t.ending.finish.output == POSITION:
            count_back(Samples(b.results, NULL, pitch), steps.count, series.count, 0)
        if t.by_columns:
            put_columns(t, series, steps, b.results, pitch)
        else:
            put_results(t, b.results, steps.count, place_of(t, series.start, steps.start),
                        t.results.positions.strides[0])
    release(&pool)


cdef int move_periods(Accumulation* job) except -1:
    cdef Timed* t = <Timed*>job
    cdef index_t longest = t.timing.longest
    t.by_columns, t.width = t.slices >= 3, 1
    if t.by_columns:
        t.width = min(t.slices, clamp(PANEL_WORDS // (5 * longest) & -8, 8, 128))
    t.steps = min(t.length, max(3 * longest, 4096 // t.width))
    t.stretches, t.rows = ceil_div(t.length, t.steps), min(t.length, t.steps + 2 * longest)
    t.parts, t.task_size = 1, max(1, (1 << 16) // (t.width * t.steps))
    return run_parts(t, work_on_periods, ceil_div(t.slices, t.width) * t.stretches,
                     estimate_seconds(t, 3e-9), False)
