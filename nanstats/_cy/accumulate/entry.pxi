# From Python to the engines. A `Part` is real values, or one half of complex ones.


cdef list set_part(Accumulation* a, Source* center, plan, part, bint in_order):
    """Returns memory that must outlive the job."""
    cdef list memory = set_data(a, plan, part.data, in_order)
    cdef bytes finish = bytes(part.finish)
    set_accumulator(a, part.accumulator, <const Finish*><const char*>finish)
    a.other_part = part.other_part
    if part.data.center is not None:
        describe(center, part.data.center)
        plan_alike(a, &center.operands[VALUES], part.data.center)
        a.center = center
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


def move(plan, part, cnp.ndarray result):
    """Fill `result`, which has the shape of the values."""
    cdef Moving m
    cdef Source center
    _kept_alive = set_part(&m, &center, plan, part, True)
    m.sliding = Sliding(plan.over.sizes[0], plan.over.before[0], plan.min_count)
    run_moving(&m, result)


cdef int run_moving(Moving* m, cnp.ndarray result) except -1:
    set_result(m, result.descr, NULL)
    plan_alike(m, &m.results, result)
    return run_engine(m, move_windows, least_loops(m, m.sliding.window))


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
    a.any_empty, a.result_stride = False, result.strides[result.ndim - 1]
    set_result(&a, result.descr, cnp.PyArray_BYTES(result))
    set_ending(&a)
    conclude_parts(&a)
