# The entry for moving quantiles, which chooses between short and long windows.


cdef bint suits_short_windows(const Moving* m) noexcept nogil:
    """Sorting each window costs about its length; each quantile's walk through ranks does not."""
    cdef double lanes = 8 * VEC_BYTES // max(m.job.source.bits, 16)
    cdef double longest = (4.4 if VEC_BYTES == 64 else 6) * lanes * (0.6 + 0.4 * m.job.n_quantiles)
    return m.window <= min(longest * tuning.window_scale, 1024.0)


cdef int run_moving(Moving* m, cnp.ndarray values, const AxisOrder* kept, uint64_t axes,
                    cnp.ndarray first_result) except -1:
    cdef double seconds = (2e-10 * m.job.slices * m.job.length * min(m.window, 40)
                           * m.job.n_quantiles)
    cdef Worker worker = work_on_long_windows
    cdef AxisOrder along
    set_result(&m.job, first_result.descr, NULL)
    order_axes(&along, values, axes, False)
    plan_operand(&m.results, first_result, kept, &along, NULL)
    begin_call(&m.job.call, seconds)
    if suits_short_windows(m):
        worker = plan_short_windows(m)
    else:
        plan_long_windows(m)
    m.blocks_in_task = max(1, min((1 << 16) // (m.width * m.steps),
                                  count_blocks(m) // (4 * m.job.call.threads)))
    return run_tasks(&m.job.call, seconds, ceil_div(count_blocks(m), m.blocks_in_task), worker, m)


def moving(cnp.ndarray values, request, nodata_bits, index_t window, index_t before,
           index_t least_count, cnp.ndarray result):
    """Fill `result`, which has an axis for q and then the shape of the values."""
    cdef Moving m
    cdef AxisOrder kept
    cdef uint64_t axes = set_slices(&m.job, &kept, values, request, nodata_bits, True)
    _kept_alive = set_request(&m.job, request)
    m.row_bytes, m.window, m.before, m.min_count = result.strides[0], window, before, least_count
    run_moving(&m, values, &kept, axes, result[0])
