# Turns selected keys into results, a batch of slices at a time.

ctypedef fused value_t:
    Half
    BFloat
    float
    double

cdef inline void blend_as(value_t* tag, result_t* results, bint median, const double* low,
                          const double* high, const double* fraction,
                          index_t count) noexcept nogil:
    cdef Precision[value_t] as_value
    cdef Precision[result_t] as_result
    cdef index_t i
    if median:
        for i in range(count):
            put(middle_value(low[i], high[i], as_result), results + i)
    else:
        for i in range(count):
            put(interpolate(low[i], high[i], fraction[i], as_value, as_result), results + i)


cdef void blend(const OrderJob* job, result_t* results, const double* low, const double* high,
                const double* fraction, index_t count) noexcept nogil:
    if job.source.kind != FLOAT or job.source.bits == 64:
        blend_as(<double*>NULL, results, job.median, low, high, fraction, count)
    elif job.source.bits == 32:
        blend_as(<float*>NULL, results, job.median, low, high, fraction, count)
    elif job.source.infinity == BFLOAT_INFINITY:
        blend_as(<BFloat*>NULL, results, job.median, low, high, fraction, count)
    else:
        blend_as(<Half*>NULL, results, job.median, low, high, fraction, count)


cdef inline uint64_t gap_between(int64_t low, int64_t high) noexcept nogil:
    """The keys of a slice without a result may be in any order."""
    return <uint64_t>max(low, high) - <uint64_t>low


cdef void finish_as(const OrderJob* job, item_t* results, const key_t* low, const key_t* high,
                    const double* fraction, const double* valid, index_t count) noexcept nogil:
    cdef double[BATCH] a, b
    cdef item_t fill_value = <item_t>(same_bits[uint64_t](<double>NAN) if job.is_rounded else
                                      job.fill_value)
    cdef index_t i
    if not job.interpolates:
        decode_items(&job.source, low, count, results)
    elif job.source.kind == TIME:
        for i in range(count):
            results[i] = <item_t>interpolate_ticks(
                low[i], gap_between(low[i], high[i]), 0.5 if job.median else fraction[i],
                job.median)
    elif job.source.kind != FLOAT and job.source.bits == 64:
        for i in range(count):
            (<double*>results)[i] = interpolate_integers(
                low[i], gap_between(low[i], high[i]), 0.5 if job.median else fraction[i],
                job.source.kind == UNSIGNED, job.median)
    else:
        decode_doubles(&job.source, low, count, a)
        decode_doubles(&job.source, high, count, b)
        if item_t is uint16_t:
            if job.result_infinity == BFLOAT_INFINITY:
                blend(job, <BFloat*>results, a, b, fraction, count)
            else:
                blend(job, <Half*>results, a, b, fraction, count)
        elif item_t is uint32_t:
            blend(job, <float*>results, a, b, fraction, count)
        else:
            blend(job, <double*>results, a, b, fraction, count)
    if valid != NULL:
        for i in range(count):
            results[i] = results[i] if valid[i] > 0 else fill_value


cdef inline char* result_at(const OrderJob* job, const Quantile* quantile,
                            index_t which) noexcept nogil:
    return job.result + (quantile.row * job.slices + which) * (job.result_bits >> 3)


cdef void finish_rounded(const OrderJob* job, char* results, index_t count, const key_t* low,
                         const key_t* high, const double* fraction,
                         const double* valid) noexcept nogil:
    cdef double[BATCH] reals
    finish_as(job, <uint64_t*>reals, low, high, fraction, valid, count)
    put_floats(job, reals, count, results, job.result_bits >> 3)


cdef void finish_once(const OrderJob* job, void* results, index_t count, const key_t* low,
                      const key_t* high, const double* fraction,
                      const double* valid) noexcept nogil:
    if job.is_rounded:
        finish_rounded(job, <char*>results, count, low, high, fraction, valid)
    elif job.result_bits == 8:
        finish_as(job, <uint8_t*>results, low, high, fraction, valid, count)
    elif job.result_bits == 16:
        finish_as(job, <uint16_t*>results, low, high, fraction, valid, count)
    elif job.result_bits == 32:
        finish_as(job, <uint32_t*>results, low, high, fraction, valid, count)
    else:
        finish_as(job, <uint64_t*>results, low, high, fraction, valid, count)


cdef inline void finish(const OrderJob* job, char* results, index_t count, const key_t* low,
                        const key_t* high, const double* fraction,
                        const double* valid) noexcept nogil:
    """Store up to `BATCH` results.

    `valid` may be NULL if no slice is without one. A median's `fraction` may be unset.
    """
    finish_once(job, results, count, low, high, fraction, valid)
    if job.upper_offset:
        finish_once(job, results + job.upper_offset, count, high, high, fraction, valid)


cdef enum:
    QUEUE_LENGTH = 64

# Results of single slices, which wait here until there are enough to finish together.
cdef struct Queue:
    index_t count
    int64_t low[QUEUE_LENGTH]
    int64_t high[QUEUE_LENGTH]
    double fraction[QUEUE_LENGTH]
    double valid[QUEUE_LENGTH]
    char* to[QUEUE_LENGTH]


cdef inline void scatter(const Queue* queue, const item_t* results, index_t offset) noexcept nogil:
    cdef index_t i
    for i in range(queue.count):
        (<item_t*>(queue.to[i] + offset))[0] = results[i]


cdef void flush_queue(const OrderJob* job, Queue* queue) noexcept nogil:
    cdef uint64_t[QUEUE_LENGTH] results
    cdef index_t upper
    for upper in range(2 if job.upper_offset else 1):
        finish_once(job, results, queue.count, &queue.high[0] if upper else &queue.low[0],
                    <int64_t*>queue.high, queue.fraction, queue.valid)
        if job.result_bits == 8:
            scatter(queue, <uint8_t*>results, upper * job.upper_offset)
        elif job.result_bits == 16:
            scatter(queue, <uint16_t*>results, upper * job.upper_offset)
        elif job.result_bits == 32:
            scatter(queue, <uint32_t*>results, upper * job.upper_offset)
        else:
            scatter(queue, <uint64_t*>results, upper * job.upper_offset)
    queue.count = 0


cdef inline void enqueue(const OrderJob* job, Queue* queue, char* to, int64_t low, int64_t high,
                         double fraction, double valid) noexcept nogil:
    cdef index_t i = queue.count
    queue.low[i], queue.high[i], queue.fraction[i], queue.valid[i] = low, high, fraction, valid
    queue.to[i] = to
    queue.count += 1
    if queue.count == QUEUE_LENGTH:
        flush_queue(job, queue)


cdef inline void enqueue_slice(OrderJob* job, Queue* queue, index_t which, const Ranks* ranks,
                               wide_t* tag) noexcept nogil:
    cdef const wide_t* found = <const wide_t*>ranks.found
    cdef double valid = ranks.valid
    cdef char* to
    cdef index_t i
    if valid == 0:
        report_empty(job, Span(which, 1), &valid)
    for i in range(job.n_quantiles):
        to = result_at(job, &job.quantiles[i], which)
        if valid > 0:
            enqueue(job, queue, to, found[ranks.low_at[i]], found[ranks.high_at[i]],
                    ranks.fraction[i], valid)
        else:
            enqueue(job, queue, to, 0, 0, 0, valid)
