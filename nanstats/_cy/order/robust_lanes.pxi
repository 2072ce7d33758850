# Robust statistics of slices that were sorted in lanes. Vectors settle the common cases, with the
# arithmetic of robust.pxi, which takes the other slices one by one.

cdef enum:
    LONGEST_DEVIATION_IN_LANES = 24


cdef inline Vec[double] at_ranks(Window w, index_t length, Vec[int64_t] ranks) noexcept nogil:
    cdef Vec[double] found = Vec[double].splat(0)
    cdef index_t i
    for i in range(length):
        found = found.replace(ranks.equals(Vec[int64_t].splat(i)),
                              Vec[double].load(w.values + i * w.step))
    return found


cdef inline void first_round(const Robust* r, Window w, index_t length, Vec[int64_t] counts,
                             const double* valid, const double* centers, double* results,
                             int64_t* is_done) noexcept nogil:
    """A slice is done if it loses no value, and its squares cannot have overflowed."""
    cdef Vec[double] zero = Vec[double].splat(0), total = zero, square = zero, d
    cdef double[MAX_WORDS] totals, squares, greatest
    cdef double mean, deviation, reach
    cdef index_t i
    for i in range(length):
        d = Vec[double].load(w.values + i * w.step) - Vec[double].load(centers)
        d = zero.replace(counts.greater(Vec[int64_t].splat(i)), d)
        total, square = total + d, square + d * d
    total.store(totals)
    square.store(squares)
    at_ranks(w, length, counts - Vec[int64_t].splat(1)).store(greatest)
    for i in range(Vec[int64_t].lanes()):
        mean, reach = totals[i] / valid[i], greatest[i] - w.values[i]
        deviation = sqrt(max(squares[i] / valid[i] - mean * mean, 0))
        is_done[i] = ((reach < 1e100) & ((reach > 1e-99) | (reach == 0))
                      & (w.values[i] >= centers[i] - r.sigma_lower * deviation)
                      & (greatest[i] <= centers[i] + r.sigma_upper * deviation))
        results[i] = w.values[i] if r.kind == CLIPPED_RANGE else centers[i] + mean
        results[BATCH + i] = greatest[i] if r.kind == CLIPPED_RANGE else centers[i]
        results[2 * BATCH + i] = deviation


cdef inline void deviations(Window w, index_t length, Vec[int64_t] counts, const double* centers,
                            bint is_single, double* results, int64_t* is_done) noexcept nogil:
    """Every run of adjacent values is tried. Distances compare as their bits do."""
    cdef Vec[int64_t] low_ranks = (counts - Vec[int64_t].splat(1)) >> 1, high_ranks = counts >> 1
    cdef Vec[double] center = Vec[double].load(centers)
    cdef Vec[int64_t] low = counts, high = counts, best, upward, downward, reach
    cdef double[MAX_WORDS] lows, highs
    cdef Precision[double] full
    cdef index_t rank, i
    for rank in range(max(low_ranks.least(), 0), high_ranks.greatest() + 1):
        best = bit_cast[int64_t](Vec[double].splat(INFINITY))
        for i in range(length - rank):
            upward = bit_cast[int64_t](Vec[double].load(w.values + (i + rank) * w.step) - center)
            downward = bit_cast[int64_t](center - Vec[double].load(w.values + i * w.step))
            reach = upward.max(downward)
            best = best.replace(counts.greater(Vec[int64_t].splat(i + rank)), best.min(reach))
        low = low.replace(low_ranks.equals(Vec[int64_t].splat(rank)), best)
        high = high.replace(high_ranks.equals(Vec[int64_t].splat(rank)), best)
    bit_cast[double](low).store(lows)
    bit_cast[double](high).store(highs)
    for i in range(Vec[int64_t].lanes()):
        results[i] = middle_value(fabs(<float>lows[i] if is_single else lows[i]),
                                  fabs(<float>highs[i] if is_single else highs[i]), full)
        is_done[i] = fabs(centers[i]) < INFINITY


cdef inline void describe_lanes(const OrderJob* job, const double* values, const key_t* counts,
                                double* results, double* valid, int64_t* is_done) noexcept nogil:
    """Of as many slices as a vector holds doubles."""
    cdef Window w = Window(values, Vec[key_t].lanes(), 0)
    cdef bint is_deviation = job.robust.kind == DEVIATION
    cdef bint is_single = is_deviation and has_single_distances(job)
    cdef double[MAX_WORDS] centers, highs
    cdef Precision[double] full
    cdef Vec[int64_t] wide
    cdef index_t i
    for i in range(Vec[int64_t].lanes()):
        is_done[i], valid[i] = counts[i], <int32_t>counts[i]
    wide = Vec[int64_t].load(is_done)
    at_ranks(w, job.length, (wide - Vec[int64_t].splat(1)) >> 1).store(centers)
    at_ranks(w, job.length, wide >> 1).store(highs)
    for i in range(Vec[int64_t].lanes()):
        centers[i] = middle_value(centers[i], highs[i], full)
        centers[i] = <float>centers[i] if is_single else centers[i]
    if is_deviation:
        deviations(w, job.length, wide, centers, is_single, results, is_done)
    else:
        first_round(job.robust, w, job.length, wide, valid, centers, results, is_done)


cdef void describe_tiles(OrderJob* job, Span slices, const key_t* tiles, const key_t* counts,
                         double* values, Lookahead* ahead) noexcept nogil:
    cdef index_t lanes = Vec[key_t].lanes(), words = Vec[int64_t].lanes(), at = 0, i
    cdef bint in_lanes = not job.robust.mad_scale and (
        job.robust.kind != DEVIATION or job.length <= LONGEST_DEVIATION_IN_LANES)
    cdef double[3 * BATCH] results
    cdef double[BATCH] valid
    cdef int64_t[MAX_WORDS] is_done
    cdef Window w
    while at < slices.count:
        if at % lanes == 0:
            decode_doubles(&job.source, tiles + at * job.length, lanes * job.length, values)
        if in_lanes:
            describe_lanes(job, values + at % lanes, counts + at, results + at, valid + at, is_done)
        for i in range(at, min(at + words, slices.count)):
            w = Window(values + i % lanes, lanes, counts[i])
            if key_t is int64_t and is_far_out(&job.source, w):
                valid[i] = describe_far_out(job, w, tiles + (i & -lanes) * job.length + i % lanes,
                                            results + i)
            elif not (in_lanes and is_done[i - at] and counts[i] > 0):
                valid[i] = describe_sorted(job, w, results + i)
        prefetch_more(ahead, words * (2 + job.length // 4))
        at += words
    store_robust(job, slices, results, valid)
