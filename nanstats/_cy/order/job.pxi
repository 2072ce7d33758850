# What a call of this family asks for, and the ranks that follow from it.

from nanstats._rules.methods import MEDIAN

cdef struct Quantile:
    double q
    index_t row  # Of the result.

cdef enum RobustKind:
    DEVIATION
    CLIPPED_STATISTICS  # Mean, median and standard deviation.
    CLIPPED_RANGE  # The least and the greatest value that is kept.
    MODE

# Statistics that are read off each sorted slice, in place of quantiles.
cdef struct Robust:
    RobustKind kind
    int rows  # Of the result.
    double sigma_lower, sigma_upper, mad_scale  # Without the last, clipping is by the deviation.
    index_t maxiters
    bint may_return  # Whether a clipped value comes back if the last bounds include it.

# The result has one row for each quantile.
cdef cppclass OrderJob(Job):
    const Quantile* quantiles  # Ascending.
    index_t n_quantiles
    Method method
    bint interpolates, median
    const Robust* robust  # If given, there are no quantiles, and each slice is sorted wholly.
    const double* centers  # If given, long slices are read as their distances from these.
    const Source* weights  # Optional.
    index_t upper_offset  # If not 0, the lower neighbours are the result, and the upper are there.

    # The plan: slices fetched together, slices in a task, and keys sampled from a long slice.
    index_t width, task_size, sample_size

cdef enum:
    # Slices whose results are computed together.
    BATCH = 256

# The distinct ranks that the quantiles of one slice need, and the keys found there.
cdef struct Ranks:
    int64_t* ranks
    int64_t* found
    index_t* low_at  # Each quantile's lower rank, as an index into `ranks`.
    index_t* high_at
    double* fraction
    index_t count, valid


cdef inline Method as_method(tuple row) except *:
    return Method(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8])


cdef Method median_method = as_method(tuple(MEDIAN))
cdef Quantile half = Quantile(0.5, 0)


cdef inline void clear_options(OrderJob* job) noexcept nogil:
    job.robust, job.centers, job.weights = <Robust*>NULL, <double*>NULL, <Source*>NULL
    job.upper_offset = 0


cdef inline void set_median(OrderJob* job) noexcept nogil:
    job.quantiles, job.n_quantiles = &half, 1
    job.method, job.interpolates, job.median = median_method, True, True


cdef inline void set_robust(OrderJob* job, const Robust* robust) noexcept nogil:
    job.robust, job.n_quantiles, job.interpolates = robust, 0, False


cdef inline index_t result_rows(const OrderJob* job) noexcept nogil:
    return job.n_quantiles if job.robust == NULL else job.robust.rows


cdef inline void allocate_ranks(Ranks* ranks, const OrderJob* job, Pool* pool) noexcept nogil:
    cdef index_t n = job.n_quantiles
    memset(ranks, 0, sizeof(Ranks))
    ranks.ranks = <int64_t*>allocate(pool, 7 * n * sizeof(int64_t))
    if not pool.failed:
        ranks.found = ranks.ranks + 2 * n
        ranks.low_at = <index_t*>ranks.found + 2 * n
        ranks.high_at = ranks.low_at + n
        ranks.fraction = <double*>ranks.high_at + n


cdef inline index_t add_rank(Ranks* ranks, int64_t rank) noexcept nogil:
    cdef index_t at = ranks.count
    while at and ranks.ranks[at - 1] > rank:
        at -= 1
    if at and ranks.ranks[at - 1] == rank:
        return at - 1
    # Ranks rise with q, so a new one is the greatest so far.
    ranks.ranks[ranks.count] = rank
    ranks.count += 1
    return ranks.count - 1


cdef inline Wanted plan_ranks(Ranks* ranks, const OrderJob* job, index_t valid) noexcept nogil:
    cdef index_t i
    cdef Position position
    if job.median and valid > 0:  # Whole numbers spare a slice some mispredicted branches.
        ranks.ranks[0], ranks.ranks[1] = (valid - 1) >> 1, valid >> 1
        ranks.low_at[0], ranks.high_at[0], ranks.fraction[0] = 0, ~valid & 1, 0.5 * (~valid & 1)
        ranks.count, ranks.valid = 2 - (valid & 1), valid
    elif valid != ranks.valid:
        ranks.count, ranks.valid = 0, valid
        for i in range(job.n_quantiles if valid > 0 else 0):
            position = locate(job.method, valid, job.quantiles[i].q)
            ranks.low_at[i] = add_rank(ranks, <int64_t>position.low)
            ranks.high_at[i] = add_rank(ranks, <int64_t>position.high)
            ranks.fraction[i] = position.fraction
    return Wanted(ranks.ranks, 0, ranks.count, 0, ranks.found)


cdef inline double scratch_budget(const OrderJob* job) noexcept nogil:
    """Bytes for all threads together: a small share of a large input."""
    return max(4e6, 0.065 * job.slices * job.length * job.source.bits / 8)


cdef inline int threads_within_budget(const OrderJob* job, index_t scratch_bytes) noexcept nogil:
    return <int>min(<double>job.call.threads, max(2.0, scratch_budget(job) / scratch_bytes))


cdef void share_slices(OrderJob* job, Worker worker, index_t scratch_bytes) noexcept nogil:
    """Run `worker` on tasks of whole fetches, enough to balance and short enough to interrupt."""
    cdef index_t items = job.slices * job.length
    if job.slices <= job.width:
        job.task_size = job.width
        share_out(&job.call, 1, 1, worker, job)
        return
    if job.call.threads > 1:
        items //= 16 * job.call.threads
    items = min(items, (1 << 18) * job.length // (job.length + job.n_quantiles))
    job.task_size = job.width * max(1, items // (job.width * job.length))
    share_out(&job.call, threads_within_budget(job, scratch_bytes),
              ceil_div(job.slices, job.task_size), worker, job)
