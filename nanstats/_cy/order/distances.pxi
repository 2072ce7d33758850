# The median absolute deviation as two selections: of the keys, then of their distances from the
# first result. A distance is a float as wide as a key, and its bits are its key.

cdef inline bint selects_deviation(const OrderJob* job) noexcept nogil:
    """Such floats cannot hold the distances between wide integers."""
    return job.robust.kind == DEVIATION and (job.source.kind == FLOAT or job.source.bits <= 16)


cdef void to_distances(const Source* source, double center, const wide_t* keys, index_t n,
                       wide_t* distances) noexcept nogil:
    """In place or not. They are all NaN if the center is not finite."""
    cdef wide_t top = Vec[wide_t].top(), key
    cdef double[BATCH] values
    cdef index_t batch, i
    cdef Span part
    center = <float>center if wide_t is int32_t else center
    center = center if fabs(center) < INFINITY else NAN
    for batch in range(ceil_div(n, BATCH)):
        part = part_of(n, BATCH, batch)
        decode_doubles(source, keys + part.start, part.count, values)
        for i in range(part.count):
            if wide_t is int32_t:
                key = same_bits[int32_t](<float>fabs(values[i] - center))
            else:
                key = same_bits[int64_t](fabs(values[i] - center))
            distances[part.start + i] = top if keys[part.start + i] == top else key


cdef inline void as_distances(Source* source, wide_t* tag) noexcept nogil:
    """Let `source` decode the keys of distances."""
    source.kind, source.bits, source.infinity = FLOAT, 8 * sizeof(wide_t), 0


cdef double select_median(const Source* source, wide_t* keys, index_t n, index_t valid,
                          wide_t* spare) noexcept nogil:
    cdef int64_t[2] ranks = [(valid - 1) >> 1, valid >> 1]
    cdef int count = 2 - (valid & 1)
    cdef wide_t[2] found
    cdef double[2] values
    cdef Precision[double] full
    cdef Lookahead idle = idle_lookahead()
    select(keys, n, spare, Wanted(&ranks[0], 0, count, 0, &found[0]), tuning.patience, &idle)
    decode_doubles(source, <wide_t*>found, count, values)
    return middle_value(values[0], values[count - 1], full)


cdef double select_deviation(const OrderJob* job, wide_t* keys, index_t valid, wide_t* spare,
                             wide_t* copy) noexcept nogil:
    cdef index_t n = job.length
    cdef Source distances
    as_distances(&distances, keys)
    memcpy(copy, keys, n * sizeof(wide_t))
    to_distances(&job.source, select_median(&job.source, keys, n, valid, spare), copy, n, keys)
    return select_median(&distances, keys, n, valid, spare)
