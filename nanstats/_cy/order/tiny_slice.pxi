# One quantile of one slice that fits the registers. Planning would take longer than the work.

cdef inline bint is_tiny(const OrderJob* job) noexcept nogil:
    return (job.slices == job.n_quantiles == operand_count(&job.source) == 1
            and job.length * max(job.source.bits, 32) <= 16 * 8 * VEC_BYTES)


cdef void reduce_tiny_slice(OrderJob* job, wide_t* tag) noexcept nogil:
    cdef int64_t[17 * MAX_WORDS] keys
    cdef Lookahead idle = idle_lookahead()
    cdef Block block
    cdef Sorted[wide_t] ordered
    cdef Position position
    cdef wide_t low, high
    cdef double valid
    block.ahead = &idle
    fetch(&block, &job.source, False, Span(0, 1), Span(0, job.length),
          job.length >= Vec[wide_t].lanes(), <wide_t*>keys, 0)
    valid = encode_row(&job.source, &block, 0, job.length, <wide_t*>keys)
    ordered.sort(<wide_t*>keys, job.length)
    position = locate(job.method, valid, job.quantiles[0].q)
    low, high = ordered.at(<index_t>position.low), ordered.at(<index_t>position.high)
    if valid == 0:
        report_empty(job, Span(0, 1), &valid)
    finish(job, job.result, 1, &low, &high, &position.fraction, &valid)
