# Quantiles by label. A counting sort brings each group's keys together, and each is selected from.

ctypedef fused label_t:
    int32_t
    int64_t

cdef enum:
    SCATTERED_AT_ONCE = 2048

cdef struct Grouping:
    Job job  # Its slices are series.
    const void* labels
    bint has_wide_labels, has_missing
    index_t groups, parts, groups_in_task, longest
    # For each part of a series, where it puts each group's first key. Before the groups comes a
    # place for what has no label.
    index_t* starts
    void* keys  # For each series, one for every position.


cdef inline Span part_of_series(const Grouping* g, index_t part) noexcept nogil:
    cdef index_t start = g.job.length * part // g.parts
    return Span(start, g.job.length * (part + 1) // g.parts - start)


cdef inline void count_labels(const label_t* labels, index_t n, index_t* sizes) noexcept nogil:
    cdef index_t i
    for i in range(n):
        sizes[max(labels[i], -1)] += 1


cdef void work_on_label_counts(void* work, Tasks* tasks) noexcept nogil:
    cdef const Grouping* g = <Grouping*>work
    cdef index_t* sizes
    cdef index_t part
    cdef Span mine
    while claim(tasks, &part):
        mine, sizes = part_of_series(g, part), g.starts + part * (g.groups + 1) + 1
        if g.has_wide_labels:
            count_labels(<const int64_t*>g.labels + mine.start, mine.count, sizes)
        else:
            count_labels(<const int32_t*>g.labels + mine.start, mine.count, sizes)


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


cdef inline void scatter_keys(const label_t* labels, const wide_t* keys, index_t n,
                              index_t* cursors, wide_t* to) noexcept nogil:
    cdef index_t label, i
    for i in range(n):
        label = max(labels[i], -1)
        prefetch(<char*>(to + cursors[label]) + CACHE_LINE)
        to[cursors[label]] = keys[i]
        cursors[label] += 1


cdef void work_on_scatter(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Grouping* g = <Grouping*>work
    cdef const Source* source = &g.job.source
    cdef index_t pitch = SCATTERED_AT_ONCE + Vec[wide_t].lanes(), places = g.groups + 1, batch
    cdef Pool pool = new_pool(tasks.call)
    cdef wide_t* panel = <wide_t*>allocate(&pool, plane_count(source) * pitch * sizeof(wide_t))
    cdef index_t* cursors = <index_t*>allocate(&pool, places * sizeof(index_t))
    cdef Feed feed = start_feed(tasks, g.job.slices * g.parts, g.job.task_size, 1)
    cdef Lookahead idle = idle_lookahead()
    cdef Span now, mine, some
    cdef wide_t* to
    cdef Block block
    block.ahead = &idle
    while not pool.failed and advance(&feed, &now):
        mine = part_of_series(g, now.start % g.parts)
        to = <wide_t*>g.keys + now.start // g.parts * g.job.length
        memcpy(cursors, g.starts + now.start % g.parts * places, places * sizeof(index_t))
        for batch in range(ceil_div(mine.count, SCATTERED_AT_ONCE)):
            some = part_of(mine.count, SCATTERED_AT_ONCE, batch)
            some.start += mine.start
            fetch(&block, source, False, Span(now.start // g.parts, 1), some,
                  some.count >= Vec[wide_t].lanes(), panel, pitch)
            encode_row(source, &block, 0, some.count, panel)
            if g.has_wide_labels:
                scatter_keys(<const int64_t*>g.labels + some.start, panel, some.count, cursors + 1,
                             to)
            else:
                scatter_keys(<const int32_t*>g.labels + some.start, panel, some.count, cursors + 1,
                             to)
            if interrupted(&g.job.call, batch):
                break
    release(&pool)


cdef void work_on_groups(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Grouping* g = <Grouping*>work
    cdef Pool pool = new_pool(tasks.call)
    cdef wide_t* scratch = allocate_for_parts(&pool, g.longest, work)
    cdef Job each = g.job  # Its slices are the groups of all series.
    cdef Feed feed = start_feed(tasks, g.job.slices * g.groups, g.groups_in_task, g.groups_in_task)
    cdef index_t which, series, group, n, valid, i
    cdef wide_t* keys
    cdef Ranks ranks
    cdef Queue queue
    cdef Span mine
    each.slices, queue.count = feed.total, 0
    allocate_ranks(&ranks, &each, &pool)
    while not pool.failed and advance(&feed, &mine):
        series, group = mine.start // g.groups, mine.start % g.groups
        for which in range(mine.start, mine.start + mine.count):
            keys = <wide_t*>g.keys + series * g.job.length + g.starts[group + 1]
            n = g.starts[group + 2] if group + 1 < g.groups else g.job.length
            valid = n = n - g.starts[group + 1]
            for i in range(n if g.has_missing else 0):
                valid -= keys[i] == Vec[wide_t].top()
            finish_part(tasks.call, Part(keys, n, plan_ranks(&ranks, &each, valid),
                                         tuning.patience), scratch)
            enqueue_slice(&each, &queue, which, &ranks, work)
            group += 1
            if group == g.groups:
                series, group = series + 1, 0
    flush_queue(&each, &queue)
    release(&pool)


cdef void run_grouping(Grouping* g, wide_t* tag) noexcept nogil:
    cdef Job* job = &g.job
    cdef int threads = job.call.threads
    cdef Pool pool = new_pool(&job.call)
    # The parts' tables of starts must stay small beside the keys.
    g.parts = clamp(ceil_div(threads, job.slices), 1, job.length // (4 * g.groups))
    g.starts = <index_t*>allocate_zeros(&pool, g.parts * (g.groups + 1) * sizeof(index_t))
    g.keys = allocate(&pool, job.slices * job.length * sizeof(wide_t))
    job.task_size = max(1, (1 << 15) // job.length)
    g.groups_in_task = max(1, (g.groups << 15) // (job.length + g.groups))
    if not pool.failed:
        share_out(&job.call, threads, g.parts, work_on_label_counts, g)
        sizes_to_starts(g)
        share_out(&job.call, threads, ceil_div(job.slices * g.parts, job.task_size),
                  <Worker>work_on_scatter[wide_t], g)
        share_out(&job.call, threads, ceil_div(job.slices * g.groups, g.groups_in_task),
                  <Worker>work_on_groups[wide_t], g)
    release(&pool)


def grouped(cnp.ndarray values, request, nodata_bits, cnp.ndarray labels, cnp.ndarray result):
    """Fill `result`, which is contiguous: an axis for q, the kept ones, and one for the groups.

    The labels are contiguous, of 32 or 64 bits, and in range. The kept axes of the values are in
    the order of their memory, and `exact_key_bytes` can serve them.
    """
    cdef Grouping g
    cdef AxisOrder kept
    cdef const Source* source = &g.job.source
    set_slices(&g.job, &kept, values, request, nodata_bits, None, True)
    _kept_alive = set_request(&g.job, request)
    set_result(&g.job, request.dtype, cnp.PyArray_BYTES(result))
    g.labels, g.has_wide_labels = cnp.PyArray_DATA(labels), labels.itemsize == 8
    g.groups, g.has_missing = result.shape[result.ndim - 1], may_be_missing(source)
    begin_call(&g.job.call, 2e-9 * values.size)
    with nogil:
        if exact_key_bytes(source) == 4:
            run_grouping(&g, <int32_t*>NULL)
        else:
            run_grouping(&g, <int64_t*>NULL)
    conclude(&g.job.call)
