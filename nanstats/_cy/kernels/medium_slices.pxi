# Slices that fit the cache: each is loaded once and searched by introselect.

cdef void work_on_medium_slices(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Job* job = <Job*>work
    cdef const Source* source = &job.source
    cdef index_t n = job.length, row
    cdef index_t pitch = odd_pitch(n + SLACK // sizeof(wide_t), sizeof(wide_t))
    cdef index_t rows = plane_count(source) * job.width
    cdef char[STACK_BYTES] stack
    cdef Pool pool = Pool(tasks.call, NULL, False, &stack[0], STACK_BYTES)
    cdef wide_t* spare = <wide_t*>allocate(&pool, (1 + rows) * pitch * sizeof(wide_t))
    cdef wide_t* keys
    cdef Ranks ranks
    cdef Wanted wanted
    cdef Feed feed = start_feed(tasks, job.slices, job.task_size, job.width)
    cdef Lookahead ahead = idle_lookahead()
    cdef Block block
    cdef Span fetched
    cdef Queue queue
    block.ahead, queue.count = &ahead, 0
    allocate_ranks(&ranks, job, &pool)
    while not pool.failed and advance(&feed, &fetched):
        fetch(&block, source, False, fetched, Span(0, n), n >= Vec[wide_t].lanes(),
              spare + pitch, pitch)
        aim(&ahead, &source.planes[VALUES], upcoming(&feed), Span(0, n))
        for row in range(fetched.count):
            keys = spare + (1 + row) * pitch
            wanted = plan_ranks(&ranks, job, encode_row(source, &block, row, n, keys))
            if ranks.count and not select_if_ordered(keys, n, wanted):
                select(keys, n, spare, wanted, tuning.patience, &ahead)
            enqueue_slice(job, &queue, fetched.start + row, &ranks, keys)
    flush_queue(job, &queue)
    release(&pool)


cdef void reduce_medium_slices(Job* job, wide_t* tag) noexcept nogil:
    cdef const Operand* values = &job.source.planes[VALUES]
    cdef index_t slice_bytes = plane_count(&job.source) * job.length * sizeof(wide_t)
    cdef index_t per_line, lines, affordable
    job.width = 1
    if job.slices > 1 and interleaved(values):
        # Read several cache lines of each row, as long as the slices stay in the cache.
        per_line = CACHE_LINE // values.itemsize
        lines = 1 if likely_cached(values) else (3 << 20) // (per_line * slice_bytes)
        affordable = <index_t>(scratch_budget(job) / min(job.call.threads, 2) / slice_bytes) - 1
        job.width = min(per_line * (8 if lines >= 48 else clamp(lines, 1, 4)),
                        max(4, affordable & -4), ceil_div(job.slices, job.call.threads))
    share_slices(job, <Worker>work_on_medium_slices[wide_t], (job.width + 1) * slice_bytes)
