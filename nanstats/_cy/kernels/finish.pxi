# Turns selected keys into results, a batch of slices at a time.

ctypedef fused value_t:
    Half
    float
    double

ctypedef fused result_t:
    Half
    float
    double


cdef inline void blend_as(value_t* tag, result_t* results, bint median, const double* low,
                          const double* high, const double* fraction,
                          index_t count) noexcept nogil:
    cdef index_t i
    if median:
        for i in range(count):
            put(Blend[value_t, result_t].middle(low[i], high[i]), results + i)
    else:
        for i in range(count):
            put(Blend[value_t, result_t].interpolate(low[i], high[i], fraction[i]), results + i)


cdef void blend(const Job* job, result_t* results, const double* low, const double* high,
                const double* fraction, index_t count) noexcept nogil:
    if job.source.kind != FLOAT or job.source.bits == 64:
        blend_as(<double*>NULL, results, job.median, low, high, fraction, count)
    elif job.source.bits == 32:
        blend_as(<float*>NULL, results, job.median, low, high, fraction, count)
    else:
        blend_as(<Half*>NULL, results, job.median, low, high, fraction, count)


cdef void finish_as(const Job* job, item_t* results, const key_t* low, const key_t* high,
                    const double* fraction, const double* valid, index_t count) noexcept nogil:
    cdef double[BATCH] a, b
    cdef item_t filler = <item_t>job.filler
    cdef index_t i
    if not job.interpolates:
        decode_items(&job.source, low, count, results)
    elif job.source.kind == TIME:
        for i in range(count):
            results[i] = <item_t>interpolate_ticks(
                low[i], <uint64_t>high[i] - <uint64_t>low[i], fraction[i], job.median)
    elif job.source.kind != FLOAT and job.source.bits == 64:
        for i in range(count):
            (<double*>results)[i] = interpolate_integers(
                low[i], <uint64_t>high[i] - <uint64_t>low[i], fraction[i],
                job.source.kind == UNSIGNED, job.median)
    else:
        decode_doubles(&job.source, low, count, a)
        decode_doubles(&job.source, high, count, b)
        if item_t is uint16_t:
            blend(job, <Half*>results, a, b, fraction, count)
        elif item_t is uint32_t:
            blend(job, <float*>results, a, b, fraction, count)
        else:
            blend(job, <double*>results, a, b, fraction, count)
    if valid != NULL:
        for i in range(count):
            results[i] = results[i] if valid[i] > 0 else filler


cdef void finish(const Job* job, const Quantile* quantile, Span slices, const key_t* low,
                 const key_t* high, const double* fraction, const double* valid) noexcept nogil:
    """Store one quantile of up to `BATCH` slices. `valid` may be NULL if all have a result."""
    cdef index_t at = quantile.row * job.slices + slices.start, count = slices.count
    if job.result_bits == 8:
        finish_as(job, <uint8_t*>job.result + at, low, high, fraction, valid, count)
    elif job.result_bits == 16:
        finish_as(job, <uint16_t*>job.result + at, low, high, fraction, valid, count)
    elif job.result_bits == 32:
        finish_as(job, <uint32_t*>job.result + at, low, high, fraction, valid, count)
    else:
        finish_as(job, <uint64_t*>job.result + at, low, high, fraction, valid, count)


cdef void report_empty(Job* job, Span slices, const double* valid) noexcept nogil:
    cdef index_t i, empty = 0
    for i in range(slices.count):
        empty += valid[i] == 0
    if empty and not atomic_get(&job.any_empty):
        atomic_set(&job.any_empty, True)
    if empty and job.is_empty != NULL:
        for i in range(slices.count):
            job.is_empty[slices.start + i] = valid[i] == 0


cdef void finish_slice(Job* job, index_t which, const Ranks* ranks, wide_t* tag) noexcept nogil:
    """Store all quantiles of one slice."""
    cdef const wide_t* found = <const wide_t*>ranks.found
    cdef double valid = ranks.valid, fraction = 0
    cdef wide_t low = 0, high = 0
    cdef index_t i
    if valid == 0:
        report_empty(job, Span(which, 1), &valid)
    for i in range(job.n_quantiles):
        if valid > 0:
            low, high = found[ranks.low_at[i]], found[ranks.high_at[i]]
            fraction = locate(job.method, valid, job.quantiles[i].q).fraction
        finish(job, &job.quantiles[i], Span(which, 1), &low, &high, &fraction,
               <double*>NULL if valid > 0 else &valid)
