# fmax and fmin. NumPy's iterator broadcasts, casts through small buffers and sees to overlap.

cdef extern from *:
    """
    #define ITERATION (NPY_ITER_EXTERNAL_LOOP | NPY_ITER_BUFFERED | NPY_ITER_GROWINNER | \
        NPY_ITER_RANGED | NPY_ITER_DELAY_BUFALLOC | NPY_ITER_COPY_IF_OVERLAP | NPY_ITER_ZEROSIZE_OK)
    #define INPUT_FLAGS (NPY_ITER_READONLY | NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE)
    #define OUTPUT_FLAGS (NPY_ITER_WRITEONLY | NPY_ITER_ALLOCATE | NPY_ITER_NO_SUBTYPE | \
        NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE)
    // It is read too, or a copy made because of overlap would lose the entries that stay.
    #define MASKED_OUTPUT_FLAGS (NPY_ITER_READWRITE | NPY_ITER_WRITEMASKED | \
        NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE)
    #define MASK_FLAGS (NPY_ITER_READONLY | NPY_ITER_ARRAYMASK)
    #define new_iterator(count, arrays, flags, dtypes) NpyIter_MultiNew(count, \
        (PyArrayObject**)(arrays), ITERATION, NPY_KEEPORDER, NPY_UNSAFE_CASTING, flags, \
        (PyArray_Descr**)(dtypes))
    #define step_on(iterator, message) NpyIter_GetIterNext(iterator, message)(iterator)
    #define third_array(iterator) Py_NewRef(NpyIter_GetOperandArray(iterator)[2])
    """
    ctypedef struct Iterator "NpyIter":
        pass
    uint32_t INPUT_FLAGS, OUTPUT_FLAGS, MASK_FLAGS, MASKED_OUTPUT_FLAGS
    Iterator* new_iterator(int count, void** arrays, uint32_t* flags, void** dtypes) except NULL
    Iterator* copy_iterator "NpyIter_Copy"(Iterator*) except NULL
    int close_iterator "NpyIter_Deallocate"(Iterator*)
    index_t iteration_size "NpyIter_GetIterSize"(Iterator*)
    object third_array(Iterator*)
    int move_to "NpyIter_ResetToIterIndexRange"(Iterator*, index_t, index_t, char**) noexcept nogil
    int step_on(Iterator*, char**) noexcept nogil
    char** pointers_of "NpyIter_GetDataPtrArray"(Iterator*) noexcept nogil
    index_t* strides_of "NpyIter_GetInnerStrideArray"(Iterator*) noexcept nogil
    index_t* count_of "NpyIter_GetInnerLoopSizePtr"(Iterator*) noexcept nogil

ctypedef fused lane_t:
    int8_t
    int16_t
    int32_t
    int64_t

cdef enum:
    FIRST, SECOND, CHOSEN, WHERE
    STAGE_WORDS = 256
    COMPARISON_TASK_BYTES = 2 << 20  # A huge page, so that one thread faults it in.
    MOST_ITERATORS = 64

cdef struct Comparison:
    Call call
    bint greater, is_unsigned, has_where
    int itemsize
    uint64_t infinity
    index_t size, task_size
    # Either an iterator for each thread, or operands that each have one stride.
    index_t iterators_made, iterators_taken
    Iterator* iterators[MOST_ITERATORS]
    char* pointers[WHERE + 1]
    index_t strides[WHERE + 1]


cdef inline void compare_vectors(const Comparison* c, const char* a, index_t a_step, const char* b,
                                 index_t b_step, lane_t* out, index_t count) noexcept nogil:
    """The winner has the greater key, and a NaN has the least. Steps are in bytes."""
    cdef Vec[lane_t] top = Vec[lane_t].splat(Vec[lane_t].top()), zero = Vec[lane_t].splat(0)
    cdef Vec[lane_t] bottom = Vec[lane_t].splat(Vec[lane_t].bottom()), x, y, x_key, y_key
    cdef Vec[lane_t] infinity = Vec[lane_t].splat(<lane_t>c.infinity) if c.infinity else top
    cdef Vec[lane_t] if_negative = top if c.infinity else zero
    cdef Vec[lane_t] always = (bottom if c.is_unsigned else zero) ^ Vec[lane_t].splat(c.greater - 1)
    cdef index_t _
    for _ in range(count):
        x, y = Vec[lane_t].load(a), Vec[lane_t].load(b)
        x_key = (x ^ always ^ zero.replace(zero.above(x), if_negative))
        y_key = (y ^ always ^ zero.replace(zero.above(y), if_negative))
        x_key = x_key.replace((x & top).above(infinity), bottom)
        x.replace(y_key.above(x_key) & ~(y & top).above(infinity), y).store(out)
        a, b, out = a + a_step, b + b_step, out + Vec[lane_t].lanes()


cdef inline const char* as_vectors(const char* items, index_t stride, index_t count, bint is_whole,
                                   lane_t* stage) noexcept nogil:
    """Where the items can be read as whole vectors. With no stride, one vector stands for all."""
    cdef index_t i
    if stride == sizeof(lane_t) and is_whole:
        return items
    for i in range(count if stride else Vec[lane_t].lanes()):
        memcpy(stage + i, items + i * stride, sizeof(lane_t))
    return <const char*>stage


cdef void compare_as(lane_t* tag, const Comparison* c, char** at, const index_t* strides,
                     index_t count) noexcept nogil:
    cdef int64_t[CHOSEN + 1][STAGE_WORDS] stages
    cdef index_t lanes = Vec[lane_t].lanes(), size = sizeof(lane_t), stride = strides[CHOSEN]
    cdef index_t done = 0, n, i
    cdef bint writes_directly = stride == sizeof(lane_t) and not c.has_where, is_whole
    cdef bint stages_nothing = (writes_directly and strides[FIRST] in (0, stride)
                                and strides[SECOND] in (0, stride))
    cdef const char* a
    cdef const char* b
    cdef char* out
    cdef char unwanted[8]
    while done < count:
        n = count - done if stages_nothing else min(count - done, 8 * STAGE_WORDS // size)
        is_whole = n >= lanes
        n -= n % lanes if is_whole else 0
        a = as_vectors(at[FIRST] + done * strides[FIRST], strides[FIRST], n, is_whole,
                       <lane_t*>stages[FIRST])
        b = as_vectors(at[SECOND] + done * strides[SECOND], strides[SECOND], n, is_whole,
                       <lane_t*>stages[SECOND])
        out = at[CHOSEN] + done * stride
        compare_vectors(c, a, VEC_BYTES if strides[FIRST] else 0, b,
                        VEC_BYTES if strides[SECOND] else 0,
                        <lane_t*>out if writes_directly and is_whole else <lane_t*>stages[CHOSEN],
                        ceil_div(n, lanes))
        if c.has_where:
            for i in range(n):
                memcpy(out + i * stride if at[WHERE][(done + i) * strides[WHERE]] else &unwanted[0],
                       <lane_t*>stages[CHOSEN] + i, sizeof(lane_t))
        elif not (writes_directly and is_whole):
            for i in range(n):
                memcpy(out + i * stride, <lane_t*>stages[CHOSEN] + i, sizeof(lane_t))
        done += n


cdef void compare(const Comparison* c, char** at, const index_t* strides,
                  index_t count) noexcept nogil:
    if c.itemsize == 1:
        compare_as(<int8_t*>NULL, c, at, strides, count)
    elif c.itemsize == 2:
        compare_as(<int16_t*>NULL, c, at, strides, count)
    elif c.itemsize == 4:
        compare_as(<int32_t*>NULL, c, at, strides, count)
    else:
        compare_as(<int64_t*>NULL, c, at, strides, count)


cdef void work_on_flat_pairs(void* work, Tasks* tasks) noexcept nogil:
    cdef Comparison* c = <Comparison*>work
    cdef char* at[WHERE]
    cdef index_t task, i
    cdef Span mine
    while claim(tasks, &task):
        mine = part_of(c.size, c.task_size, task)
        for i in range(WHERE):
            at[i] = c.pointers[i] + mine.start * c.strides[i]
        compare(c, at, c.strides, mine.count)


cdef void work_on_iterated_pairs(void* work, Tasks* tasks) noexcept nogil:
    cdef Comparison* c = <Comparison*>work
    cdef index_t which = atomic_add(&c.iterators_taken, 1), task
    cdef Iterator* iterator
    cdef char* message
    cdef Span mine
    while which < c.iterators_made and claim(tasks, &task):
        iterator, mine = c.iterators[which], part_of(c.size, c.task_size, task)
        if not move_to(iterator, mine.start, mine.start + mine.count, &message):
            atomic_set(&c.call.status, NO_MEMORY)
            return
        compare(c, pointers_of(iterator), strides_of(iterator), count_of(iterator)[0])
        while step_on(iterator, &message):
            compare(c, pointers_of(iterator), strides_of(iterator), count_of(iterator)[0])


cdef double begin_comparison(Comparison* c, cnp.dtype dtype, bint greater, index_t size) noexcept:
    cdef double seconds = size * dtype.itemsize * 5e-11
    c.greater, c.itemsize, c.infinity = greater, dtype.itemsize, infinity_bits(dtype)
    c.is_unsigned, c.has_where, c.size = dtype.kind in b"ub", False, size
    begin_call(&c.call, seconds)
    c.task_size = COMPARISON_TASK_BYTES // c.itemsize
    if c.call.threads > 1:
        c.task_size = min(c.task_size, round_up(ceil_div(size, 4 * c.call.threads), VEC_BYTES))
    return seconds


def extremes(cnp.ndarray x1, cnp.ndarray x2, out, where, cnp.dtype dtype, bint greater, /):
    """`dtype` is native and has keys. `out` and `where` may be None, but not just `out`."""
    cdef Comparison c
    cdef void* arrays[WHERE + 1]
    cdef void* dtypes[WHERE + 1]
    cdef uint32_t[WHERE + 1] flags = [INPUT_FLAGS, INPUT_FLAGS, OUTPUT_FLAGS, MASK_FLAGS]
    cdef double seconds
    cdef index_t i
    arrays[:] = [<void*>x1, <void*>x2, <void*>out, <void*>where]
    dtypes[:] = [<void*>dtype, <void*>dtype, <void*>dtype, NULL]
    if out is None:
        arrays[CHOSEN] = NULL
    if where is not None:
        flags[CHOSEN] = MASKED_OUTPUT_FLAGS
    c.iterators[0] = new_iterator(WHERE + (where is not None), arrays, flags, dtypes)
    c.iterators_made, c.iterators_taken = 1, 0
    try:
        if out is None:
            out = third_array(c.iterators[0])
        seconds = begin_comparison(&c, dtype, greater, iteration_size(c.iterators[0]))
        c.has_where = where is not None
        try:
            # NumPy 2.4 leaves part of a masked iterator's copy unset, and crashes on freeing it.
            while c.iterators_made < min(c.call.threads, 1 if c.has_where else MOST_ITERATORS):
                c.iterators[c.iterators_made] = copy_iterator(c.iterators[0])
                c.iterators_made += 1
        except MemoryError:
            c.call.status = NO_MEMORY
        run_tasks(&c.call, seconds, ceil_div(c.size, c.task_size), work_on_iterated_pairs, &c)
    finally:
        for i in range(c.iterators_made):
            close_iterator(c.iterators[i])
    return out


cdef cnp.ndarray scalar_like(number, cnp.ndarray other):
    """A Python number as an array of the other operand's dtype; None to decline."""
    cdef int kind = cnp.PyArray_TYPE(other)
    if type(number) is float or type(number) is int and -2 ** 24 <= number <= 2 ** 24:
        if kind == cnp.NPY_DOUBLE or kind == cnp.NPY_FLOAT and not 3e38 < abs(number):
            return cnp.PyArray_FROM_OT(number, kind)
    return None


def quick_extremes(x1, x2, bint greater, /):
    """Two plain arrays of one dtype, or one and a number; None for anything else."""
    cdef Comparison c
    cdef cnp.ndarray a, b, result
    cdef double seconds
    if not cnp.PyArray_CheckExact(x1):  # The order does not matter.
        x1, x2 = x2, x1
    if not cnp.PyArray_CheckExact(x1):
        return None
    a = <cnp.ndarray>x1
    b = <cnp.ndarray>x2 if cnp.PyArray_CheckExact(x2) else scalar_like(x2, a)
    if (b is None or a.descr is not b.descr or a.descr.kind in b"mM" or dtypes_for(a) is None
            or cnp.PyArray_ISBYTESWAPPED(a) or cnp.PyArray_NDIM(a) == 0):
        return None
    if not (cnp.PyArray_IS_C_CONTIGUOUS(a) and cnp.PyArray_IS_C_CONTIGUOUS(b)
            and (cnp.PyArray_SAMESHAPE(a, b) or cnp.PyArray_NDIM(b) == 0)):
        return extremes(a, b, None, None, a.descr, greater)
    result = cnp.PyArray_EMPTY(cnp.PyArray_NDIM(a), cnp.PyArray_DIMS(a), cnp.PyArray_TYPE(a), 0)
    seconds = begin_comparison(&c, a.descr, greater, cnp.PyArray_SIZE(a))
    c.pointers[:WHERE] = [cnp.PyArray_BYTES(a), cnp.PyArray_BYTES(b), cnp.PyArray_BYTES(result)]
    c.strides[:WHERE] = [c.itemsize, c.itemsize if cnp.PyArray_NDIM(b) else 0, c.itemsize]
    run_tasks(&c.call, seconds, ceil_div(c.size, c.task_size), work_on_flat_pairs, &c)
    return result
