# Slices that fit the cache: each is loaded once and searched by introselect.

cdef void work_on_medium_slices(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Job* job = <Job*>work
    cdef const Source* source = &job.source
    cdef index_t n = job.length, task, i, row
    cdef index_t pitch = odd_pitch(n + SLACK // sizeof(wide_t), sizeof(wide_t))
    cdef index_t rows = plane_count(source) * job.width
    cdef Pool pool = Pool(tasks.call, NULL, False)
    cdef wide_t* spare = <wide_t*>allocate(&pool, (1 + rows) * pitch * sizeof(wide_t))
    cdef wide_t* keys
    cdef Ranks ranks
    cdef Block block
    cdef Span mine, fetched
    allocate_ranks(&ranks, job, &pool)
    while not pool.failed and claim(tasks, &task):
        mine = part_of(job.slices, job.task_size, task)
        for i in range(ceil_div(mine.count, job.width)):
            fetched = part_of(mine.count, job.width, i)
            fetched.start += mine.start
            fetch(&block, source, False, fetched, Span(0, n), n >= Vec[wide_t].lanes(),
                  spare + pitch, pitch)
            for row in range(fetched.count):
                keys = spare + (1 + row) * pitch
                select(keys, n, spare,
                       plan_ranks(&ranks, job, encode_row(source, &block, row, n, keys)),
                       tuning.patience)
                finish_slice(job, fetched.start + row, &ranks, keys)
    release(&pool)


cdef void reduce_medium_slices(Job* job, wide_t* tag) noexcept nogil:
    cdef const Operand* values = &job.source.planes[VALUES]
    cdef index_t slice_bytes = job.length * sizeof(wide_t), per_line
    job.width = 1
    if job.slices > 1 and interleaved(values):  # Use whole cache lines, several if there is room.
        per_line = CACHE_LINE // values.itemsize
        job.width = per_line * clamp((1 << 19) // (per_line * slice_bytes), 1, 8)
        job.width = min(job.width, ceil_div(job.slices, job.call.threads))
    share_slices(job, <Worker>work_on_medium_slices[wide_t],
                 (plane_count(&job.source) * job.width + 1) * slice_bytes)
