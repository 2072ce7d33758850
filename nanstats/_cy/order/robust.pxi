# The median absolute deviation and sigma clipping, of slices that are sorted in cache.
# Clipping then only moves the two ends of a window.

# `count` ascending values, `step` apart.
cdef struct Window:
    const double* values
    index_t step, count

# The same, for those of some ascending values whose indices are in a set.
cdef struct SparseWindow:
    const double* values
    const CountedSet* members
    index_t count

ctypedef fused window_t:
    Window
    SparseWindow

cdef struct Moments:
    double mean, deviation


cdef inline double* allocate_for_robust(const OrderJob* job, Pool* pool, index_t n) noexcept nogil:
    return <double*>(NULL if job.robust == NULL else allocate(pool, n * sizeof(double)))


cdef inline double value_at(window_t w, index_t rank) noexcept nogil:
    if window_t is Window:
        return w.values[rank * w.step]
    else:
        return w.values[member_at(w.members, rank)]


cdef inline double median_of(window_t w) noexcept nogil:
    cdef Precision[double] full
    return middle_value(value_at(w, (w.count - 1) // 2), value_at(w, w.count // 2), full)


# The nearer half of the values are adjacent. These find where that run starts.

cdef inline bint starts_later(window_t w, double center, index_t start) noexcept nogil:
    """Whether the value after a run is nearer than its first. There must be one after it."""
    return value_at(w, start + (w.count + 1) // 2) - center < center - value_at(w, start)


cdef inline index_t nearest_run(window_t w, double center, index_t least,
                                index_t most) noexcept nogil:
    cdef index_t span = most - least + 1, half
    while span > 1:
        half = span >> 1
        least += half * starts_later(w, center, least + half - 1)
        span -= half
    return least


cdef inline double deviation_from_run(window_t w, double center, index_t start,
                                      bint is_single) noexcept nogil:
    cdef Precision[double] full
    cdef index_t end = start + (w.count + 1) // 2
    cdef double low = max(fabs(value_at(w, start) - center), fabs(value_at(w, end - 1) - center))
    cdef double high = low
    if w.count % 2 == 0:  # The next nearest lies beside the run.
        high = min(fabs(value_at(w, start - 1 if start else end) - center),
                   fabs(value_at(w, end if end < w.count else start - 1) - center))
    if is_single:
        low, high = <float>low, <float>high
    return middle_value(low, high, full)


cdef inline double deviation_of(Window w, double center, bint is_single) noexcept nogil:
    return deviation_from_run(w, center, nearest_run(w, center, 0, w.count // 2), is_single)


cdef inline bint has_single_distances(const OrderJob* job) noexcept nogil:
    return job.source.kind == FLOAT and job.source.bits < 64


cdef inline Moments moments_of(Window w, double center) noexcept nogil:
    """One pass is enough, since the mean is within a deviation of the median."""
    cdef index_t lanes = Vec[double].lanes(), done = 0, i
    cdef double reach = max(w.values[(w.count - 1) * w.step] / 2 - center / 2,
                            center / 2 - w.values[0] / 2)
    cdef double unit = 1 if 1e-100 < reach < 1e100 else power_of_two(-600 if reach > 1 else 600)
    cdef double total = 0, squares = 0, offset = center * unit, d
    cdef Vec[double] totals = Vec[double].splat(0), square_totals = totals, ds
    if reach == 0:
        return Moments(center, 0)
    if w.step == 1 and unit == 1 and w.count >= 2 * lanes:
        done = w.count & -lanes
        for i in range(w.count // lanes):
            ds = Vec[double].load(w.values + i * lanes) - Vec[double].splat(center)
            totals, square_totals = totals + ds, square_totals + ds * ds
        total, squares = totals.sum(), square_totals.sum()
    for i in range(done, w.count):
        d = w.values[i * w.step] * unit - offset
        total, squares = total + d, squares + d * d
    total /= w.count
    return Moments((offset + total) / unit, sqrt(max(squares / w.count - total * total, 0)) / unit)


cdef inline Window within(Window w, double lower, double upper) noexcept nogil:
    while w.count and w.values[0] < lower:
        w.values, w.count = w.values + w.step, w.count - 1
    while w.count and w.values[(w.count - 1) * w.step] > upper:
        w.count -= 1
    return w


cdef inline index_t describe_sorted(const OrderJob* job, Window w, double* results) noexcept nogil:
    """Leaves up to three results `BATCH` apart. Returns how many values they are based on."""
    cdef const Robust* r = job.robust
    cdef double center, spread, lower = -DBL_MAX, upper = DBL_MAX
    cdef Moments moments = Moments(NAN, NAN)
    cdef Window finite
    cdef index_t described = -1, rounds = 0, before
    results[0] = results[BATCH] = results[2 * BATCH] = NAN
    if r.kind == DEVIATION:
        center = median_of(w) if w.count else NAN
        center = <float>center if has_single_distances(job) else center
        if fabs(center) < INFINITY:
            results[0] = deviation_of(w, center, has_single_distances(job))
        return w.count
    w = finite = within(w, lower, upper)
    while w.count and rounds < r.maxiters:
        center, before = median_of(w), w.count
        if r.mad_scale:
            spread = r.mad_scale * deviation_of(w, center, False)
        else:
            moments, described = moments_of(w, center), w.count
            spread = moments.deviation
        lower, upper = center - r.sigma_lower * spread, center + r.sigma_upper * spread
        w = within(w, lower, upper)
        rounds = r.maxiters if w.count == before else rounds + 1
    if r.may_return and w.count < finite.count:
        finite = within(finite, lower, upper)
        if finite.count != w.count:
            w, described = finite, -1
    if w.count and r.kind == CLIPPED_RANGE:
        results[0], results[BATCH] = w.values[0], w.values[(w.count - 1) * w.step]
    elif w.count:
        results[BATCH] = median_of(w)
        if described != w.count:
            moments = moments_of(w, results[BATCH])
        results[0], results[2 * BATCH] = moments.mean, moments.deviation
    return w.count


cdef inline bint is_far_out(const Source* source, Window w) noexcept nogil:
    """Whether doubles may be too coarse for the distances between these integers."""
    return (source.bits == 64 and source.kind != FLOAT and w.count
            and fabs(w.values[w.count // 2 * w.step]) > 2.0 ** 52)


cdef index_t describe_far_out(const OrderJob* job, Window w, const key_t* keys,
                              double* results) noexcept nogil:
    """Replaces the values by their distances from the middle one. `keys` lie as they do."""
    cdef index_t middle = w.count // 2 * w.step, described, i
    cdef double origin = w.values[middle]
    cdef int64_t key
    for i in range(w.count):
        key = keys[i * w.step]
        (<double*>w.values)[i * w.step] = (
            <double>gap_between(keys[middle], key) - <double>gap_between(key, keys[middle]))
    described = describe_sorted(job, w, results)
    if job.robust.kind != DEVIATION:
        results[0] += origin
        results[BATCH] += origin
    return described


cdef void store_robust(OrderJob* job, Span slices, const double* results,
                       const double* valid) noexcept nogil:
    cdef index_t size = job.result_bits >> 3, row
    for row in range(job.robust.rows):
        put_floats(job, results + row * BATCH, slices.count,
                   job.result + (row * job.slices + slices.start) * size, size)
    report_empty(job, slices, valid)


cdef void describe_keys(OrderJob* job, Call* call, int threads, index_t which, wide_t* keys,
                        index_t valid, wide_t* spare, double* values) noexcept nogil:
    cdef Lookahead idle = idle_lookahead()
    cdef double[3 * BATCH] results
    cdef double described = valid
    if valid and selects_deviation(job):
        results[0] = select_deviation(job, keys, valid, spare, <wide_t*>values)
        store_robust(job, Span(which, 1), results, &described)
        return
    if valid and job.length <= tuning.largest_copy:
        select(keys, job.length, spare, Wanted(NULL, 0, valid, 0, values), tuning.patience, &idle)
        memcpy(keys, values, valid * sizeof(wide_t))
    elif valid:
        sort_keys(call, threads, keys, job.length)
    if atomic_get(&call.status) != RUNNING:
        return
    if job.robust.kind == MODE:
        store_mode(job, which, keys, valid)
        return
    decode_doubles(&job.source, keys, valid, values)
    if is_far_out(&job.source, Window(values, 1, valid)):
        described = describe_far_out(job, Window(values, 1, valid), keys, results)
    else:
        described = describe_sorted(job, Window(values, 1, valid), results)
    store_robust(job, Span(which, 1), results, &described)
