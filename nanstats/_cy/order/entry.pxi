# From NumPy arrays to a job, from the job to the kernel that suits it, and back.

from nanstats._rules import statistics

cdef dict robust_kinds = {
    statistics.MAD: DEVIATION,
    statistics.CLIPPED_STATS: CLIPPED_STATISTICS,
    statistics.CLIPPED_RANGE: CLIPPED_RANGE,
    statistics.MODE: MODE,
}


cdef bint suits_lanes(const OrderJob* job) noexcept nogil:
    """Whether sorting in lanes beats selecting from one slice at a time. Fitted to timings."""
    cdef int bits = max(job.source.bits, 16)
    cdef double longest, filled, ranks = 2 if job.robust != NULL else job.n_quantiles
    if job.slices == 1 or job.source.chunks.each != NULL:
        return False
    filled = <double>job.slices / round_up(job.slices, 8 * VEC_BYTES // bits)
    if ranks == 1:
        longest = 1600 if bits == 16 else 350 if bits == 32 else 200
    else:
        longest = (1900 if bits == 16 else 680 if bits == 32 else 470) * sqrt(ranks)
    longest = max(longest * (1 if VEC_BYTES == 64 else 0.6), <double>LONGEST_LEAF)
    longest = min(longest, 8192.0 if bits == 16 else 2200.0) * filled * filled
    return job.length <= min(longest * tuning.short_scale, 16384.0)


cdef index_t longest_medium(const OrderJob* job) noexcept nogil:
    cdef index_t longest = tuning.longest_medium
    if job.n_quantiles > tuning.most_brackets:
        longest *= 4
    if job.slices > 1 and interleaved(&job.source.operands[VALUES]):  # Many are held at once.
        longest = longest * 3 // (16 if job.source.bits == 64 else 8)
    return longest


cdef void run_kernel(OrderJob* job) noexcept nogil:
    cdef int bits = job.source.bits
    cdef bint tiny = job.robust == NULL and is_tiny(job)
    if job.weights != NULL:
        reduce_weighted(job)
    elif tiny and bits <= 32:
        reduce_tiny_slice(job, <int32_t*>NULL)
    elif tiny:
        reduce_tiny_slice(job, <int64_t*>NULL)
    elif suits_lanes(job):
        if bits <= 16:
            reduce_short_slices(job, <int16_t*>NULL)
        elif bits == 32:
            reduce_short_slices(job, <int32_t*>NULL)
        else:
            reduce_short_slices(job, <int64_t*>NULL)
    elif job.length <= longest_medium(job) or (job.robust != NULL and not selects_deviation(job)):
        if bits <= 32:
            reduce_medium_slices(job, <int32_t*>NULL)
        else:
            reduce_medium_slices(job, <int64_t*>NULL)
    elif job.robust != NULL:
        reduce_long_deviations(job)
    else:
        reduce_long_slices(job)


cdef inline double estimate_seconds(const OrderJob* job) noexcept nogil:
    """Roughly, on one thread."""
    cdef double per_item = 0.25 if job.source.bits == 64 else 0.125
    if job.weights != NULL:
        per_item = 5
    elif job.robust != NULL:
        per_item = 1.5
    elif 64 < job.length < 2000:
        per_item *= 3 if job.n_quantiles == 1 else 4
    else:
        per_item *= min(job.n_quantiles, 6)
    return 1e-9 * job.slices * (job.length * per_item + job.n_quantiles)


cdef int run(OrderJob* job) except -1:
    cdef double seconds = estimate_seconds(job)
    begin_call(&job.call, seconds)
    if seconds < SECONDS_WITH_GIL:
        run_kernel(job)
    else:
        with nogil:
            run_kernel(job)
    return conclude(&job.call)


cdef int compare_quantiles(const void* a, const void* b) noexcept nogil:
    cdef double left = (<const Quantile*>a).q, right = (<const Quantile*>b).q
    return (left > right) - (left < right)


cdef void set_quantiles(OrderJob* job, Quantile* quantiles, const double* q, index_t n) noexcept:
    cdef index_t i
    cdef bint ascending = True
    for i in range(n):
        quantiles[i] = Quantile(q[i], i)
        ascending &= i == 0 or q[i - 1] <= q[i]
    if not ascending:
        qsort(quantiles, n, sizeof(Quantile), compare_quantiles)
    job.quantiles, job.n_quantiles = quantiles, n


cdef list set_plan(OrderJob* job, plan, data, bint in_order):
    """For quantiles. Returns memory that must outlive the job."""
    wanted = plan.quantiles
    cdef list memory = set_data(job, plan, data, in_order)
    cdef cnp.ndarray q = wanted.q.astype("f8", copy=False)
    cdef bytearray ordered = bytearray(q.size * sizeof(Quantile))
    clear_options(job)
    set_quantiles(job, <Quantile*><char*>ordered, <double*>cnp.PyArray_DATA(q), q.size)
    job.source.skips_nan, job.median = wanted.skips_nan, wanted.is_median
    job.method = as_method(tuple(wanted.method))
    # Integers become floats by an interpolation that goes nowhere.
    job.interpolates = wanted.method.interpolates or job.is_rounded or (
        job.source.kind != FLOAT and plan.dtype.kind == "f")
    return [memory, ordered]


cdef Robust as_robust(statistic, clipping) except *:
    return Robust(<RobustKind><int>robust_kinds[statistic], len(statistic.measures),
                  clipping.sigma_lower, clipping.sigma_upper, clipping.mad_scale, clipping.maxiters,
                  clipping.may_return)


cdef list set_statistic(OrderJob* job, Robust* options, plan, data):
    """For windows and groups. Returns memory that must outlive the job."""
    cdef list memory = set_plan(job, plan, data, True)
    if plan.statistic in robust_kinds:
        options[0] = as_robust(plan.statistic, plan.clipping)
        set_robust(job, options)
    return memory


cdef tuple reduce(OrderJob* job, plan, data, index_t rows, bint as_neighbours):
    cdef cnp.ndarray values = as_array(data.values), is_empty = None
    cdef cnp.ndarray result = new_result(job, plan.final_dtype, rows, values)
    set_result(job, result.descr, cnp.PyArray_BYTES(result))
    if as_neighbours:
        job.interpolates, job.upper_offset = False, cnp.PyArray_NBYTES(result) // 2
    if data.mask is not None:
        is_empty = watch_empty_slices(job, -1, values)
    run(job)
    return result.reshape(plan.leading_shape + (<object>result).shape[1:]), job.any_empty, is_empty


def quantiles(plan, data):
    """Of values that have keys and are not empty. Returns the fields of an `Outcome`."""
    cdef OrderJob job
    cdef Source weights
    cdef bint as_neighbours = plan.quantiles.as_neighbours
    _kept_alive = set_plan(&job, plan, data, data.weights is not None)
    if data.weights is not None:
        describe(&weights, data.weights)
        plan_alike(&job, &weights.operands[VALUES], data.weights)
        job.weights = &weights
    return reduce(&job, plan, data, job.n_quantiles * (1 + as_neighbours), as_neighbours)


def robust(plan, data):
    """Like `quantiles`, for the statistics that are read off sorted slices."""
    cdef OrderJob job
    cdef Robust options = as_robust(plan.statistic, plan.clipping)
    _kept_alive = set_data(&job, plan, data, False)
    clear_options(&job)
    set_robust(&job, &options)
    return reduce(&job, plan, data, options.rows, False)
