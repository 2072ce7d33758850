# Slices that fit the cache: each is loaded once and searched by introselect.

cdef inline index_t slices_together(const OrderJob* job, index_t lanes) noexcept nogil:
    """How many slices are selected from at once: a vector's worth, or one."""
    if job.robust != NULL:
        return 1
    cdef bint close = job.quantiles[job.n_quantiles - 1].q - job.quantiles[0].q < 0.05
    cdef bint brief = job.length <= (640 if job.source.bits == 64 else 2048)
    return lanes if close and brief and 4 * job.slices >= 3 * lanes else 1


cdef void work_on_medium_slices(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef OrderJob* job = <OrderJob*>work
    cdef const Source* source = &job.source
    cdef index_t n = job.length, together = slices_together(job, Vec[wide_t].lanes()), row, i
    cdef index_t pitch = odd_pitch(n + SLACK // sizeof(wide_t), sizeof(wide_t))
    cdef index_t rows = together + operand_count(source) * round_up(job.width, together)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef wide_t* spare = <wide_t*>allocate(&pool, rows * pitch * sizeof(wide_t))
    cdef double* sorted_values = allocate_for_robust(job, &pool, n)
    cdef wide_t* tile = <wide_t*>allocate(&pool, LONGEST_LEAF * VEC_BYTES if together > 1 else 0)
    cdef wide_t* keys
    cdef Ranks[2 * MAX_WORDS] ranks
    cdef Wanted[2 * MAX_WORDS] wanted
    cdef TaskQueue todo = new_task_queue(tasks, job.slices, job.task_size, job.width)
    cdef Lookahead ahead = idle_lookahead()
    cdef Block block
    cdef Span fetched
    cdef Queue queue
    cdef index_t count, pending
    block.ahead, queue.count = &ahead, 0
    for i in range(together):
        allocate_ranks(&ranks[i], job, &pool)
    while not pool.failed and advance(&todo, &fetched):
        keys = spare + together * pitch
        fetch(&block, source, False, fetched, Span(0, n), n >= Vec[wide_t].lanes(), keys, pitch)
        prefetch_block(&ahead, &source.operands[VALUES], upcoming(&todo), Span(0, n))
        row = 0
        while row < fetched.count and job.robust != NULL:
            count = encode_row(source, &block, row, n, keys)
            describe_keys(job, &job.call, job.call.threads if job.slices <= job.width else 1,
                          fetched.start + row, keys, count, spare, sorted_values)
            row += 1
        while row < fetched.count:
            count, pending = min(together, fetched.count - row), 0
            for i in range(together):
                wanted[i] = plan_ranks(&ranks[i], job, encode_row(
                    source, &block, row + i, n, keys + i * pitch) if i < count else 0)
                if wanted[i].last and select_if_ordered(keys + i * pitch, n, wanted[i]):
                    wanted[i].last = 0
                pending += wanted[i].last > 0
            if pending > 1 + together // 4:
                select_together(keys, n, spare, pitch, wanted, tile, &ahead)
            else:
                for i in range(count):
                    select(keys + i * pitch, n, spare, wanted[i], tuning.patience, &ahead)
            for i in range(count):
                enqueue_slice(job, &queue, fetched.start + row + i, &ranks[i], keys)
            row += count
            keys += count * pitch
    flush_queue(job, &queue)
    release(&pool)


cdef void reduce_medium_slices(OrderJob* job, wide_t* tag) noexcept nogil:
    cdef const Operand* values = &job.source.operands[VALUES]
    cdef index_t slice_bytes = operand_count(&job.source) * job.length * sizeof(wide_t)
    cdef index_t together = slices_together(job, Vec[wide_t].lanes()), per_line, lines, affordable
    job.width = 1
    if job.slices > 1 and interleaved(values):
        # Read several cache lines of each row, as long as the slices stay in the cache.
        per_line = CACHE_LINE // values.itemsize
        lines = 1 if likely_cached(values) else (3 << 20) // (per_line * slice_bytes)
        affordable = <index_t>(scratch_budget(job) / min(job.call.threads, 2) / slice_bytes) - 1
        job.width = min(per_line * (8 if lines >= 48 else clamp(lines, 1, 4)),
                        max(4, affordable & -4), ceil_div(job.slices, job.call.threads))
    job.width = round_up(job.width, together)
    share_slices(job, <Worker>work_on_medium_slices[wide_t], (job.width + together) * slice_bytes)
