# Order statistics by label. A counting sort brings each group's keys together for selection.

cdef enum:
    SCATTERED_AT_ONCE = 2048
    MAX_SERIES_TOGETHER = 8

# A thread takes whole series if there are enough. Else all work on one, in two stages.
cdef enum Stage:
    WHOLE_SERIES, SCATTER, SELECT

cdef struct Grouping:
    OrderJob job  # Its slices are series.
    const void* labels
    bint has_wide_labels, has_missing
    bint has_top_value  # Whether a value was seen whose key is that of the missing ones.
    index_t groups, parts, longest
    Stage stage
    index_t series
    # For each part of a series, where it puts each group's first key. Before the groups comes a
    # place for what has no label.
    index_t* starts
    void* keys  # Of the shared series.


cdef inline Span part_of_series(const Grouping* g, index_t part) noexcept nogil:
    cdef index_t start = g.job.length * part // g.parts
    return Span(start, g.job.length * (part + 1) // g.parts - start)


cdef inline index_t group_of(const label_t* label, index_t groups) noexcept nogil:
    """-1 for none. Another thread may have changed the label since it was validated."""
    cdef index_t group = atomic_get(label)
    return group if <size_t>group < <size_t>groups else -1


cdef inline void count_labels(const label_t* labels, index_t n, index_t groups,
                              index_t* sizes) noexcept nogil:
    cdef index_t i
    for i in range(n):
        sizes[group_of(labels + i, groups)] += 1


cdef void work_on_label_counts(void* work, Tasks* tasks) noexcept nogil:
    cdef const Grouping* g = <Grouping*>work
    cdef index_t* sizes
    cdef index_t part
    cdef Span mine
    while claim(tasks, &part):
        mine, sizes = part_of_series(g, part), g.starts + part * (g.groups + 1) + 1
        if g.has_wide_labels:
            count_labels(<const int64_t*>g.labels + mine.start, mine.count, g.groups, sizes)
        else:
            count_labels(<const int32_t*>g.labels + mine.start, mine.count, g.groups, sizes)


cdef void sizes_to_starts(Grouping* g) noexcept nogil:
    cdef index_t total = 0, group, part, first
    cdef index_t* size
    g.longest = 0
    for group in range(g.groups + 1):
        first = total
        for part in range(g.parts):
            size = g.starts + part * (g.groups + 1) + group
            size[0], total = total, total + size[0]
        g.longest = max(g.longest, total - first if group else 0)


cdef inline void scatter_keys(const Grouping* g, const label_t* labels, const wide_t* keys,
                              index_t n, index_t* cursors, wide_t* to,
                              Lookahead* ahead) noexcept nogil:
    cdef index_t groups = g.groups, last = g.job.length - 1, group, at, stint, i
    for stint in range(ceil_div(n, 2 * STINT)):
        prefetch_more(ahead, STINT)
        for i in range(stint * 2 * STINT, min(n, (stint + 1) * 2 * STINT)):
            group = group_of(labels + i, groups)
            at = cursors[group]
            prefetch(<char*>(to + at) + CACHE_LINE)
            # A group overflows if the labels have changed since they were counted.
            to[min(at, last)], cursors[group] = keys[i], at + 1


# A worker's memory.
cdef struct Grouper:
    OrderJob each  # Its slices are the groups of all series.
    void* panel
    void* scratch
    double* sorted_values
    index_t* cursors
    Lookahead ahead
    Ranks ranks
    Queue queue


cdef inline index_t count_below_top(const wide_t* keys, index_t n) noexcept nogil:
    cdef index_t count = 0, i
    for i in range(n):
        count += keys[i] != Vec[wide_t].top()
    return count


cdef void scatter_part(Grouping* g, Grouper* w, Span series, index_t part,
                       wide_t* to) noexcept nogil:
    """The series follow each other in `to`."""
    cdef index_t pitch = odd_pitch(SCATTERED_AT_ONCE + Vec[wide_t].lanes(), sizeof(wide_t))
    cdef index_t places = g.groups + 1, batch, valid, i
    cdef wide_t* keys = <wide_t*>w.panel
    cdef Lookahead idle = idle_lookahead()
    cdef Span mine = part_of_series(g, part), some
    cdef Block block
    block.ahead = &idle
    for i in range(series.count):
        memcpy(w.cursors + i * places, g.starts + part * places, places * sizeof(index_t))
    for batch in range(ceil_div(mine.count, SCATTERED_AT_ONCE)):
        some = part_of(mine.count, SCATTERED_AT_ONCE, batch)
        some.start += mine.start
        fetch(&block, &g.job.source, False, series, some, some.count >= Vec[wide_t].lanes(), keys,
              pitch)
        prefetch_block(&w.ahead, &g.job.source.operands[VALUES], series,
                       Span(some.start + some.count, SCATTERED_AT_ONCE))
        for i in range(series.count):
            valid = encode_row(&g.job.source, &block, i, some.count, keys)
            if top_is_ambiguous(&g.job.source) and count_below_top(keys, some.count) < valid:
                atomic_set(&g.has_top_value, True)
            if g.has_wide_labels:
                scatter_keys(g, <const int64_t*>g.labels + some.start, keys, some.count,
                             w.cursors + i * places + 1, to + i * g.job.length, &w.ahead)
            else:
                scatter_keys(g, <const int32_t*>g.labels + some.start, keys, some.count,
                             w.cursors + i * places + 1, to + i * g.job.length, &w.ahead)
        if interrupted(&g.job.call, batch):
            return


cdef void select_in_groups(Grouping* g, Grouper* w, index_t series, Span groups,
                           wide_t* scattered) noexcept nogil:
    cdef index_t group, n, valid
    cdef wide_t* keys
    for group in range(groups.start, groups.start + groups.count):
        if atomic_get(&g.job.call.status) != RUNNING:
            return
        keys = scattered + g.starts[group + 1]
        n = g.starts[group + 2] if group + 1 < g.groups else g.job.length
        n -= g.starts[group + 1]
        valid = count_below_top(keys, n) if g.has_missing else n
        if g.job.robust != NULL:  # It writes past the keys, where the next group's lie.
            w.each.length = n
            keys = <wide_t*>memcpy(w.scratch, keys, n * sizeof(wide_t))
            describe_keys(&w.each, &g.job.call, 1, series * g.groups + group, keys, valid,
                          keys + n + SLACK // sizeof(wide_t), w.sorted_values)
            continue
        finish_part(&g.job.call, Part(keys, n, plan_ranks(&w.ranks, &w.each, valid),
                                      tuning.patience), <wide_t*>w.scratch)
        enqueue_slice(&w.each, &w.queue, series * g.groups + group, &w.ranks, keys)


cdef void work_on_groups(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Grouping* g = <Grouping*>work
    cdef index_t pitch = odd_pitch(SCATTERED_AT_ONCE + Vec[wide_t].lanes(), sizeof(wide_t))
    cdef index_t width = g.job.width, task, batch, i
    cdef Pool pool = new_pool(tasks.call)
    cdef wide_t* keys = <wide_t*>g.keys
    cdef Grouper w
    cdef Span mine, series
    w.each, w.queue.count, w.ahead = g.job, 0, idle_lookahead()
    w.each.slices *= g.groups
    w.panel = allocate(&pool, operand_count(&g.job.source) * width * pitch * sizeof(wide_t))
    if g.job.robust == NULL:
        w.scratch = allocate_for_parts(&pool, g.longest, work)
    else:
        w.scratch = allocate(&pool, 2 * g.longest * sizeof(wide_t) + SLACK)
    w.sorted_values = allocate_for_robust(&g.job, &pool, g.longest)
    w.cursors = <index_t*>allocate(&pool, width * (g.groups + 1) * sizeof(index_t))
    allocate_ranks(&w.ranks, &w.each, &pool)
    if g.stage == WHOLE_SERIES:
        keys = <wide_t*>allocate(&pool, width * g.job.length * sizeof(wide_t))
    while not pool.failed and claim(tasks, &task):
        if g.stage == SCATTER:
            scatter_part(g, &w, Span(g.series, 1), task, keys)
        elif g.stage == SELECT:
            select_in_groups(g, &w, g.series, part_of(g.groups, g.job.task_size, task), keys)
        else:
            mine = part_of(g.job.slices, g.job.task_size, task)
            for batch in range(ceil_div(mine.count, width)):
                series = part_of(mine.count, width, batch)
                series.start += mine.start
                scatter_part(g, &w, series, 0, keys)
                for i in range(series.count):
                    select_in_groups(g, &w, series.start + i, Span(0, g.groups),
                                     keys + i * g.job.length)
    flush_queue(&w.each, &w.queue)
    release(&pool)


cdef void run_grouping(Grouping* g, wide_t* tag) noexcept nogil:
    cdef OrderJob* job = &g.job
    cdef Worker worker = <Worker>work_on_groups[wide_t]
    cdef int threads = job.call.threads
    cdef bint shares_series = job.slices < 2 * threads or job.length > MAX_ITEMS_FOR_ONE_THREAD
    cdef Pool pool = new_pool(&job.call)
    cdef index_t series, turns
    # The parts' tables of starts must stay small beside the keys.
    g.parts = clamp(threads if shares_series else 1, 1, job.length // (4 * g.groups))
    g.starts = <index_t*>allocate_zeros(&pool, g.parts * (g.groups + 1) * sizeof(index_t))
    g.keys = allocate(&pool, shares_series * job.length * sizeof(wide_t))
    if not pool.failed:
        share_out(&job.call, threads, g.parts, work_on_label_counts, g)
        sizes_to_starts(g)
    job.width = 1
    if shares_series:
        job.task_size = max(1, (g.groups << 15) // (job.length + g.groups))
        for series in range(job.slices):
            g.series, g.stage = series, SCATTER
            share_out(&job.call, threads, g.parts, worker, g)
            g.stage = SELECT
            share_out(&job.call, threads, ceil_div(g.groups, job.task_size), worker, g)
    else:
        if interleaved(&job.source.operands[VALUES]) and g.groups <= job.length:
            # Neighbours share cache lines. The threads get equally many turns.
            turns = round_up(ceil_div(job.slices, MAX_SERIES_TOGETHER), threads)
            job.width = ceil_div(job.slices, turns)
        g.stage, job.task_size = WHOLE_SERIES, max(job.width, (1 << 15) // (job.length + g.groups))
        share_out(&job.call, threads, ceil_div(job.slices, job.task_size), worker, g)
    release(&pool)


cdef bint fill_groups(Grouping* g, cnp.ndarray labels, index_t groups,
                      cnp.ndarray result) except -1:
    cdef const Source* source = &g.job.source
    cdef double seconds = 2e-9 * (g.job.slices * (g.job.length + 10.0 * groups))
    set_result(&g.job, result.descr, cnp.PyArray_BYTES(result))
    g.labels, g.has_wide_labels = cnp.PyArray_DATA(labels), labels.itemsize == 8
    g.groups, g.has_missing, g.has_top_value = groups, may_be_missing(source), False
    begin_call(&g.job.call, seconds)
    with nogil:
        if exact_key_bytes(source) == 4:
            run_grouping(g, <int32_t*>NULL)
        else:
            run_grouping(g, <int64_t*>NULL)
    conclude(&g.job.call)
    return not g.has_top_value


def grouped(plan, data, cnp.ndarray result):
    """Fill `result`, which is contiguous: an axis for its rows, the kept ones, and the groups.

    The kept axes are in the order of the values' memory. False if the result is not to be used,
    because the greatest 64-bit integer was taken for a missing value.
    """
    cdef Grouping g
    cdef Robust options
    _kept_alive = set_statistic(&g.job, &options, plan, data)
    return fill_groups(&g, data.labels, plan.over.count, result)
