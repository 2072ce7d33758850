# From NumPy arrays to a job, from the job to the kernel that suits it, and back.


cdef bint suits_lanes(const OrderJob* job) noexcept nogil:
    """Whether sorting in lanes beats selecting from one slice at a time. Fitted to timings."""
    cdef int bits = max(job.source.bits, 16)
    cdef double longest, filled
    if job.slices == 1 or job.source.chunks.each != NULL:
        return False
    filled = <double>job.slices / round_up(job.slices, 8 * VEC_BYTES // bits)
    if job.n_quantiles == 1:
        longest = 1600 if bits == 16 else 350 if bits == 32 else 200
    else:
        longest = (1900 if bits == 16 else 680 if bits == 32 else 470) * sqrt(job.n_quantiles)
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


cdef void set_weights(OrderJob* job, Source* source, cnp.ndarray weights, const AxisOrder* kept,
                      uint64_t axes) noexcept:
    """Follows a `set_values` that kept the positions in order."""
    cdef AxisOrder reduced
    order_axes(&reduced, weights, axes, False)
    describe(source, weights)
    plan_operand(&source.operands[VALUES], weights, kept, &reduced, NULL)
    job.weights = source


cdef bytearray set_request(OrderJob* job, request):
    """Follows `set_slices`. Returns memory that must outlive the job."""
    cdef cnp.ndarray q = request.q.astype("f8", order="C").reshape(-1)
    cdef bytearray ordered = bytearray(q.size * sizeof(Quantile))
    clear_options(job)
    set_quantiles(job, <Quantile*><char*>ordered, <double*>cnp.PyArray_DATA(q), q.size)
    job.source.skips_nan = request.skips_nan
    job.method = as_method(tuple(request.method))
    # Integers become floats by an interpolation that goes nowhere.
    job.interpolates = request.method.interpolates or (
        job.source.kind != FLOAT and request.dtype.kind == "f")
    job.median = request.is_median
    return ordered


def quantiles(cnp.ndarray values, request, nodata_bits):
    """Run a `Request` on an array of a supported dtype that is not empty.

    Returns the result, with one axis for q; whether any slice was empty, and on request which ones.
    """
    cdef OrderJob job
    cdef AxisOrder kept
    cdef uint64_t axes = set_slices(&job, &kept, values, request, nodata_bits,
                                    request.weights is not None)
    cdef cnp.ndarray result, is_empty = None
    cdef Source weights
    _kept_alive = set_request(&job, request)
    if request.weights is not None:
        set_weights(&job, &weights, request.weights, &kept, axes)
    result = new_result(request.dtype, job.n_quantiles * (1 + request.as_neighbours), values,
                        &kept, axes)
    set_result(&job, request.dtype, cnp.PyArray_BYTES(result))
    if request.as_neighbours:
        job.interpolates, job.upper_offset = False, cnp.PyArray_NBYTES(result) // 2
    if request.mask is not None:
        is_empty = watch_empty_slices(&job, values, &kept, axes)
    run(&job)
    return result, job.any_empty, is_empty


cdef Quantile[2] both_ends = [Quantile(0, 0), Quantile(1, 1)]


cdef void set_robust(OrderJob* job, const Robust* options) noexcept:
    """Asking for both ends has each slice sorted wholly."""
    job.quantiles, job.n_quantiles, job.robust = &both_ends[0], 2, options
    job.method, job.median = Method(1, 0, 0, 0, 0, 0, 0, 0, 1), False


def robust(cnp.ndarray values, request, nodata_bits):
    """Run a `RobustRequest`. Returns as `quantiles` does."""
    cdef OrderJob job
    cdef AxisOrder kept
    cdef uint64_t axes = set_slices(&job, &kept, values, request, nodata_bits)
    cdef cnp.ndarray result, is_empty = None
    cdef Robust options = Robust(
        <RobustKind><int>("deviation", "statistics", "range").index(request.kind),
        request.sigma_lower,
        request.sigma_upper, request.mad_scale, request.most_rounds, request.may_return)
    clear_options(&job)
    set_robust(&job, &options)
    result = new_result(request.dtype, request.rows, values, &kept, axes)
    set_result(&job, request.dtype, cnp.PyArray_BYTES(result))
    if request.mask is not None:
        is_empty = watch_empty_slices(&job, values, &kept, axes)
    run(&job)
    return result, job.any_empty, is_empty
