# The commonest value of sorted keys. Of equally common ones the least wins, and both zeros are one.


cdef void store_modes(OrderJob* job, Span slices, const key_t* tiles,
                      const key_t* counts) noexcept nogil:
    """Of slices that were sorted in lanes."""
    cdef index_t lanes = Vec[key_t].lanes(), at = 0, row
    cdef Vec[key_t] zero = Vec[key_t].splat(0), one = Vec[key_t].splat(1)
    cdef Vec[key_t] key, before, run, longest, mode, left
    cdef Mask[key_t] is_longer
    cdef key_t[BATCH] modes
    cdef double[BATCH] valid
    while at < slices.count:
        before = run = longest = mode = zero
        left = Vec[key_t].load(counts + at)
        for row in range(job.length):
            key = with_one_zero(&job.source, tiles + at * job.length + row * lanes)
            run = zero.replace(key.equals(before), run) + one
            is_longer = run.greater(longest) & left.greater(zero)
            mode, longest = mode.replace(is_longer, key), longest.count(is_longer)
            before, left = key, left - one
        mode.store(modes + at)
        at += lanes
    for at in range(slices.count):
        valid[at] = <int32_t>counts[at]
    report_empty(job, slices, valid)
    finish(job, job.result + slices.start * (job.result_bits >> 3), slices.count, <key_t*>modes,
           <key_t*>modes, NULL, valid)


cdef void store_mode(OrderJob* job, index_t which, wide_t* keys, index_t n) noexcept nogil:
    cdef index_t longest = 0, start = 0
    cdef double valid = n
    cdef wide_t mode = 0
    unite_zeros(&job.source, keys, n)
    while start + longest < n:
        if keys[start] == keys[start + longest]:
            mode, longest = keys[start], longest + 1
        else:
            start += 1
    report_empty(job, Span(which, 1), &valid)
    finish(job, job.result + which * (job.result_bits >> 3), 1, &mode, &mode, NULL, &valid)
