# From Python to the engines. A `Part` is real values, or one half of complex ones.


cdef const Source* set_second(const Job* job, Source* second, cnp.ndarray array) noexcept:
    """For an array that is shaped as the values are, or None."""
    if array is None:
        return NULL
    describe(second, array)
    plan_alike(job, &second.operands[VALUES], array)
    return second


cdef list set_part(Accumulation* a, Source* second, plan, part, bint in_order):
    """Returns memory that must outlive the job. No job has both a center and a pair."""
    cdef list memory = set_data(a, plan, part.data, in_order)
    cdef bytes finish = bytes(part.finish)
    set_accumulator(a, part.accumulator, <const Finish*><const char*>finish)
    a.other_part = part.other_part
    a.center = set_second(a, second, part.data.center)
    a.paired = set_second(a, second, part.data.paired)
    return memory


cdef void set_labels(Grouping* g, cnp.ndarray labels, index_t groups) noexcept:
    g.labels, g.has_wide_labels = cnp.PyArray_DATA(labels), labels.itemsize == 8
    g.groups, g.cells = groups, groups * g.slices


def reduce(plan, list parts, bint gives_state):
    """Of slices or groups that are not empty. Returns the fields of an `Outcome`.

    Their first axis is for the groups, if only one. That of states counts through the parts, the
    words and the groups.
    """
    cdef Grouping g
    cdef Source center
    cdef cnp.ndarray result = None, is_empty = None, values
    cdef index_t groups, rows, words, i
    for i, part in enumerate(parts):
        data, values = part.data, as_array(part.data.values)
        in_order = (data.labels is not None or part.finish.output == POSITION
                    or part.accumulator in (FIRST_VALUE, LAST_VALUE))
        _kept_alive = set_part(&g, &center, plan, part, in_order)
        groups, words = 1, safe_loops[g.accumulator].words
        if data.labels is not None:
            groups = plan.over.count
            set_labels(&g, data.labels, groups)
        if result is None:
            rows = len(parts) * words * groups if gives_state else groups
            result = new_result(&g, state_dtype if gives_state else plan.dtype, rows, values)
        if gives_state:
            set_result(&g, state_dtype, cnp.PyArray_BYTES(result) + i * words * g.cells * 8)
        else:
            set_result(&g, part.dtype, cnp.PyArray_BYTES(result) + i * <int>part.dtype.itemsize)
        if (data.mask is not None or plan.asked_count is not None) and not gives_state:
            is_empty = watch_empty_slices(&g, groups, values)
        g.gives_state, g.result_stride = gives_state, cnp.PyArray_ITEMSIZE(result)
        if data.labels is None:
            run_slices(&g)
        else:
            run_engine(&g, reduce_groups, least_loops(&g, g.length))
    return result, g.any_empty, is_empty


def both_extremes(plan, part):
    """As `reduce`, for the part of the least values. The first axis has those and the greatest."""
    cdef Accumulation a
    cdef cnp.ndarray values = as_array(part.data.values), is_empty = None
    _kept_alive = set_part(&a, NULL, plan, part, False)
    cdef cnp.ndarray result = new_result(&a, plan.dtype, 2, values)
    set_result(&a, plan.dtype, cnp.PyArray_BYTES(result))
    if part.data.mask is not None or plan.asked_count is not None:
        is_empty = watch_empty_slices(&a, -1, values)
    run_both_extremes(&a)
    return result, a.any_empty, is_empty


def search(plan, data, bint finds_missing):
    """Whether any value is missing, or else whether all are. With `paired`, its first position."""
    cdef Search s
    cdef Source targets
    _kept_alive = set_data(&s, plan, data, data.paired is not None)
    cdef cnp.ndarray result = new_result(&s, plan.dtype, -1, as_array(data.values))
    set_result(&s, plan.dtype, cnp.PyArray_BYTES(result))
    s.targets = set_second(&s, &targets, data.paired)
    s.sought = THE_TARGET if s.targets != NULL else A_MISSING_VALUE if finds_missing else ANY_VALUE
    run_search(&s)
    return result


cdef int run_series(Stretching* s, Engine engine, cnp.ndarray result,
                    index_t most_values) except -1:
    set_result(s, result.descr, NULL)
    plan_alike(s, &s.results, result)
    return run_engine(s, engine, least_loops(s, most_values))


def move(plan, part, cnp.ndarray result):
    """Fill `result`, which has the shape of the values."""
    cdef Moving m
    cdef Source second
    _kept_alive = set_part(&m, &second, plan, part, True)
    m.sliding = Sliding(plan.over.sizes[0], plan.over.before[0], plan.min_count)
    run_series(&m, move_windows, result, m.sliding.window)


def move_in_time(plan, part, cnp.ndarray result):
    cdef Timed t
    cdef Source second
    _kept_alive = set_part(&t, &second, plan, part, True)
    t.timing = timing_of(plan.over, part.data.times)
    run_series(&t, move_periods, result, t.timing.longest // 4)


cdef int run_scan(Scanning* s, cnp.ndarray result) except -1:
    cdef const Loops* loops = &safe_loops[s.accumulator]
    set_result(s, result.descr, NULL)
    plan_alike(s, &s.results, result)
    if s.accumulator == SUM and not s.gives_state and s.carried.words == NULL:
        loops = &running_sums
    return run_engine(s, scan_series, loops)


def scan_into(plan, part, cnp.ndarray result, cnp.ndarray carried, bint is_backward, double alpha):
    """Fill `result`, in the shape of the values. `carried` is None, or as `scan_state` is."""
    cdef Scanning s
    cdef Source second
    _kept_alive = set_part(&s, &second, plan, part, True)
    s.is_backward, s.alpha, s.carried = is_backward, alpha, States(NULL, s.slices)
    if carried is not None:
        in_order = new_result(&s, state_dtype, len(carried), as_array(part.data.values))
        in_order[...] = carried
        s.carried.words = <int64_t*>cnp.PyArray_DATA(in_order)
    run_scan(&s, result)


def scan_state(plan, part, bint is_backward, double alpha):
    """That at the end of each series. Its axes are the words, and the kept ones."""
    cdef Scanning s
    cdef Source second
    _kept_alive = set_part(&s, &second, plan, part, True)
    s.is_backward, s.alpha, s.carried = is_backward, alpha, States(NULL, 0)
    s.gives_state, s.results = True, s.source.operands[VALUES]
    result = new_result(&s, state_dtype, safe_loops[s.accumulator].words,
                        as_array(part.data.values))
    set_result(&s, state_dtype, cnp.PyArray_BYTES(result))
    run_engine(&s, scan_series, &safe_loops[s.accumulator])
    return result


def conclude(part, cnp.ndarray states, cnp.ndarray result, cnp.ndarray is_empty):
    """Merge `states`, which is contiguous, along its first axis. The others are words and cells.

    Fills `result` and `is_empty`, which have an entry for each cell. Without `is_empty`, the result
    is the merged state.
    """
    cdef Accumulation a
    cdef bytes finish = bytes(part.finish)
    set_format(&a.source, part.data.values.dtype)
    a.source.nodata = 0 if part.data.nodata is None else bits_of(part.data.nodata)
    a.parts, a.slices = states.shape[0], states.shape[2]
    set_accumulator(&a, part.accumulator, <const Finish*><const char*>finish)
    a.loops, a.gives_state = &safe_loops[a.accumulator], is_empty is None
    a.of_parts = States(<int64_t*>cnp.PyArray_DATA(states), a.cells)
    a.is_empty = <uint8_t*>NULL if is_empty is None else <uint8_t*>cnp.PyArray_DATA(is_empty)
    a.is_rounded = False
    a.any_empty, a.result_stride = False, result.strides[result.ndim - 1]
    set_result(&a, result.descr, cnp.PyArray_BYTES(result))
    set_ending(&a)
    conclude_parts(&a)
