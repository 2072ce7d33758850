# index_fill. NumPy's own indexing uses one thread, and does not follow the order in memory.

from numpy import bincount

cdef struct Pair:
    uint64_t first, second

ctypedef fused filling_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    Pair

cdef enum:
    FILL_TASK_BYTES = 2 << 20

# The items to fill are numbered by the slower axes, then the index, then the faster axes.
cdef struct Filling:
    Call call
    char* data
    Layout outer, inner
    const index_t* index
    index_t indices, stride, size, task_size
    int itemsize
    const char* value
    const char* source  # If given, each task first copies its `outer_bytes` per outer step.
    index_t outer_bytes


cdef inline void fill_run(char* to, index_t stride, index_t count, filling_t value) noexcept nogil:
    cdef index_t i
    if stride == sizeof(filling_t):
        for i in range(count):
            memcpy(to + i * sizeof(filling_t), &value, sizeof(filling_t))
    else:
        for i in range(count):
            memcpy(to + i * stride, &value, sizeof(filling_t))


cdef inline bint fills_columns(const Filling* f) noexcept nogil:
    """Whether so few items follow each outer step that those steps make the better inner loop."""
    return f.indices * f.inner.size <= 8 and f.outer.ndim == 1


cdef void fill_as(filling_t* tag, const Filling* f, Span items) noexcept nogil:
    cdef index_t inner = f.inner.size, stride = f.stride, left = items.count, count, i
    cdef index_t position = items.start % inner, k = items.start // inner % f.indices
    cdef index_t outer = items.start // inner // f.indices
    cdef const index_t* index = f.index
    cdef filling_t value
    cdef Cursor cursor
    cdef char* start
    memcpy(&value, f.value, sizeof(filling_t))
    if fills_columns(f):
        for k in range(f.indices):
            for i in range(inner):
                start = f.data + outer * f.outer.strides[0] + offset_of(&f.inner, i)
                fill_run(start + index[k] * stride, f.outer.strides[0],
                         left // (f.indices * inner), value)
        return
    while left:
        start = f.data + offset_of(&f.outer, outer)
        if inner == 1:
            count = min(left, f.indices - k)
            for i in range(k, k + count):
                memcpy(start + index[i] * stride, &value, sizeof(filling_t))
            left -= count
        elif f.inner.ndim == 1 and position == 0:
            count = min(left // inner, f.indices - k)
            for i in range(k, k + count):
                fill_run(start + index[i] * stride, f.inner.strides[0], inner, value)
            left, k = left - count * inner, k + count
        while inner > 1 and left and k < f.indices:
            seek(&cursor, &f.inner, position)
            count = min(left, run_length(&cursor, &f.inner))
            fill_run(start + index[k] * stride + cursor.offset, last_stride(&f.inner), count, value)
            left, position = left - count, position + count
            if position == inner:
                position, k = 0, k + 1
        outer, k = outer + 1, 0


cdef void work_on_filling(void* work, Tasks* tasks) noexcept nogil:
    cdef Filling* f = <Filling*>work
    cdef index_t task, each = f.indices * f.inner.size, start
    cdef Span mine
    while claim(tasks, &task):
        mine = part_of(f.size, f.task_size, task)
        if f.source != NULL:
            start = mine.start // each * f.outer_bytes
            memcpy(f.data + start, f.source + start, mine.count // each * f.outer_bytes)
        if f.itemsize == 1:
            fill_as(<uint8_t*>NULL, f, mine)
        elif f.itemsize == 2:
            fill_as(<uint16_t*>NULL, f, mine)
        elif f.itemsize == 4:
            fill_as(<uint32_t*>NULL, f, mine)
        elif f.itemsize == 8:
            fill_as(<uint64_t*>NULL, f, mine)
        else:
            fill_as(<Pair*>NULL, f, mine)


cdef void work_on_copying(void* work, Tasks* tasks) noexcept nogil:
    cdef Filling* f = <Filling*>work
    cdef index_t task
    cdef Span mine
    while claim(tasks, &task):
        mine = part_of(f.outer.size * f.outer_bytes, FILL_TASK_BYTES, task)
        memcpy(f.data + mine.start, f.source + mine.start, mine.count)


cpdef fill(cnp.ndarray target, cnp.ndarray source, cnp.ndarray index, int axis, cnp.ndarray value):
    """Fill `target`, which is not empty, at a contiguous `index` that is valid and not empty.

    A `source` is copied first. It and the target must then be dense, with the same strides.
    """
    cdef Filling f
    cdef AxisOrder order
    cdef uint64_t slower = 0
    cdef index_t bytes = cnp.PyArray_NBYTES(target)
    cdef double seconds = bytes * 5e-11
    cdef int other
    if cnp.PyArray_SIZE(index) > cnp.PyArray_DIM(target, axis):  # Repeats would multiply the work.
        index = <cnp.ndarray>bincount(index).nonzero()[0].copy()
    f.data, f.itemsize = cnp.PyArray_BYTES(target), cnp.PyArray_ITEMSIZE(target)
    f.index, f.indices = <const index_t*>cnp.PyArray_DATA(index), cnp.PyArray_SIZE(index)
    f.stride, f.value = cnp.PyArray_STRIDE(target, axis), cnp.PyArray_BYTES(value)
    for other in range(cnp.PyArray_NDIM(target)):
        if spacing(cnp.PyArray_STRIDE(target, other)) > spacing(f.stride):
            slower |= 1ULL << other
    order_axes(&order, target, slower, True)
    plan_layout(&f.outer, target, &order, NULL)
    order_axes(&order, target, ~(slower | 1ULL << axis), True)
    plan_layout(&f.inner, target, &order, NULL)
    f.size, f.outer_bytes = f.outer.size * f.indices * f.inner.size, bytes // f.outer.size
    f.source = <const char*>NULL if source is None else cnp.PyArray_BYTES(source)
    if f.source != NULL and f.outer_bytes > FILL_TASK_BYTES // 8:
        begin_call(&f.call, seconds)
        run_tasks(&f.call, seconds, ceil_div(bytes, FILL_TASK_BYTES), work_on_copying, &f)
        f.source = NULL
    if f.source != NULL:  # Filled while the copy is still in cache.
        f.task_size = FILL_TASK_BYTES // 8 // f.outer_bytes * f.indices * f.inner.size
    else:
        seconds = f.size * (5e-11 * f.itemsize + 2e-9 / f.inner.size)
        f.task_size = <index_t>(f.size * min(1.0, 2e-5 / seconds)) + 1
        if fills_columns(&f):
            f.task_size = round_up(f.task_size, f.indices * f.inner.size)
    begin_call(&f.call, seconds)
    if source is None:
        defer_signals(&f.call)
    run_tasks(&f.call, seconds, ceil_div(f.size, f.task_size), work_on_filling, &f)
