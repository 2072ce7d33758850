# Weighted quantiles. NumPy's result depends on the rounding of a running sum in sorted order,
# so each slice's positions are sorted by key and the weights summed in that order.

cdef struct Weighted:
    OrderJob* job
    Ordering order
    int64_t* entries  # Positions of the valid values.
    double* sums  # The running sum before each batch of entries.


cdef double accumulate(Weighted* w, index_t n, index_t batch, double* sums) noexcept nogil:
    """Running sums over one batch of entries. Returns the last."""
    cdef int64_t[GATHER_BATCH] keys
    cdef Span span = part_of(n, GATHER_BATCH, batch)
    cdef double total = w.sums[batch]
    cdef index_t i
    if gather_keys(w.job.weights, w.order.which, w.entries + span.start, span.count,
                   <int64_t*>keys) < span.count:
        return INFINITY
    decode_doubles(w.job.weights, <int64_t*>keys, span.count, sums)
    for i in range(span.count):
        total += sums[i]
        sums[i] = total
    return total


cdef inline bint reaches(double partial, double total, double q) noexcept nogil:
    # Leading zero weights do not reach even q = 0.
    return partial / total >= q and partial / total > 0


cdef void reduce_weighted_slice(Weighted* w) noexcept nogil:
    cdef OrderJob* job = w.job
    cdef index_t n = list_valid(&w.order, Span(0, job.length), w.entries)
    cdef index_t batches = ceil_div(max(n, 0), GATHER_BATCH)
    cdef index_t batch, loaded = batches - 1, at = 0, i
    cdef double[GATHER_BATCH] sums
    cdef int64_t[MAX_WORDS] key
    cdef double valid = n, total = 0
    sort_by_key(&w.order, w.entries, max(n, 0))
    w.sums[0], key[0] = 0, 0
    for batch in range(batches):
        if atomic_get(&job.call.status) != RUNNING or interrupted(&w.job.call, batch):
            return
        total = w.sums[batch + 1] = accumulate(w, n, batch, sums)
    if n > 0 and not 0 < total < INFINITY:
        atomic_set(&job.call.status, BAD_WEIGHTS)
        return
    report_empty(job, Span(w.order.which, 1), &valid)
    batch = 0
    for i in range(job.n_quantiles):
        if n > 0:
            while not reaches(w.sums[batch + 1], total, job.quantiles[i].q):
                batch += 1
            if batch != loaded:
                accumulate(w, n, batch, sums)
                loaded = batch
            at = max(at, batch * GATHER_BATCH)
            while at < min(n, (batch + 1) * GATHER_BATCH) - 1 and not reaches(
                sums[at % GATHER_BATCH], total, job.quantiles[i].q
            ):
                at += 1
            gather_keys(&job.source, w.order.which, w.entries + at, 1, <int64_t*>key)
        finish(job, result_at(job, &job.quantiles[i], w.order.which), 1, &key[0], &key[0],
               NULL, &valid)


cdef inline bint shares_each_slice(const OrderJob* job) noexcept nogil:
    return job.slices < job.call.threads or job.length > 1 << 21


cdef void work_on_weighted(void* work, Tasks* tasks) noexcept nogil:
    cdef OrderJob* job = <OrderJob*>work
    cdef Pool pool = new_pool(tasks.call)
    cdef Ordering order = Ordering(
        &job.call, &job.source, 0, NULL, job.length,
        job.call.threads if shares_each_slice(job) else 1,
        allocate_for_parts(&pool, job.length, <int64_t*>NULL), 0)
    cdef Weighted w = Weighted(
        job, order,
        <int64_t*>allocate(&pool, job.length * sizeof(int64_t)),
        <double*>allocate(&pool, (job.length // GATHER_BATCH + 2) * sizeof(double)))
    cdef Span mine
    cdef index_t task
    while not pool.failed and claim(tasks, &task):
        mine = part_of(job.slices, job.task_size, task)
        for w.order.which in range(mine.start, mine.start + mine.count):
            reduce_weighted_slice(&w)
    release(&pool)


cdef void reduce_weighted(OrderJob* job) noexcept nogil:
    job.width = job.task_size = 1
    if shares_each_slice(job):
        share_out(&job.call, 1, job.slices, work_on_weighted, job)
    else:
        share_slices(job, work_on_weighted, job.length * sizeof(int64_t))
