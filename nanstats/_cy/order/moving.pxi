# The entry for the order statistics of windows, which chooses between short and long windows.


cdef bint suits_short_windows(const Moving* m) noexcept nogil:
    """Sorting each window costs about its length; each quantile's walk through ranks does not."""
    cdef double lanes = 8 * VEC_BYTES // max(m.job.source.bits, 16)
    cdef double longest = (4.4 if VEC_BYTES == 64 else 6) * lanes * (0.6 + 0.4 * m.job.n_quantiles)
    if m.gives_ranks or m.job.robust != NULL:
        longest = lanes * (40 if m.gives_ranks else 12)
    return m.timing.times == NULL and m.window <= min(longest * tuning.window_scale, 1024.0)


cdef int run_moving(Moving* m, cnp.ndarray first_result) except -1:
    cdef double seconds = (2e-10 * m.job.slices * m.job.length * min(m.window, 40)
                           * result_rows(&m.job))
    cdef Worker worker = work_on_long_windows
    set_result(&m.job, first_result.descr, NULL)
    plan_alike(&m.job, &m.results, first_result)
    begin_call(&m.job.call, seconds)
    cdef int threads = m.job.call.threads
    if suits_short_windows(m):
        worker = plan_short_windows(m)
    else:
        threads = plan_long_windows(m)
    m.blocks_in_task = max(1, min((1 << 16) // (m.width * m.steps),
                                  count_blocks(m) // (4 * m.job.call.threads)))
    return run_tasks_on(threads, &m.job.call, seconds,
                        ceil_div(count_blocks(m), m.blocks_in_task), worker, m)


def moving(plan, data, cnp.ndarray result):
    """Fill `result`, which has an axis for q and then the shape of the values."""
    cdef Moving m
    cdef Robust options
    _kept_alive = set_statistic(&m.job, &options, plan, data)
    m.row_bytes, m.min_count = result.strides[0], min(plan.min_count, m.job.length + 1)
    m.gives_ranks, m.timing.times = plan.statistic is statistics.RANK, NULL
    if data.times is None:
        (m.window,), (m.before,) = plan.over.sizes, plan.over.before
    else:
        m.timing = timing_of(plan.over, data.times)
        m.window, m.before = 2 * m.timing.longest + 1, 0
    run_moving(&m, result[0])
