# Elementwise work on all threads. NumPy's iterator broadcasts, casts through small buffers and
# sees to overlap.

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
    #define array_of(iterator, which) Py_NewRef(NpyIter_GetOperandArray(iterator)[which])
    """
    ctypedef struct Iterator "NpyIter":
        pass
    uint32_t INPUT_FLAGS, OUTPUT_FLAGS, MASK_FLAGS, MASKED_OUTPUT_FLAGS
    uint32_t ALIGNED_FLAG "NPY_ITER_ALIGNED"
    Iterator* new_iterator(int count, void** arrays, uint32_t* flags, void** dtypes) except NULL
    Iterator* copy_iterator "NpyIter_Copy"(Iterator*) except NULL
    int close_iterator "NpyIter_Deallocate"(Iterator*)
    index_t iteration_size "NpyIter_GetIterSize"(Iterator*)
    object array_of(Iterator*, int which)
    int move_to "NpyIter_ResetToIterIndexRange"(Iterator*, index_t, index_t, char**) noexcept nogil
    int step_on(Iterator*, char**) noexcept nogil
    char** pointers_of "NpyIter_GetDataPtrArray"(Iterator*) noexcept nogil
    index_t* strides_of "NpyIter_GetInnerStrideArray"(Iterator*) noexcept nogil
    index_t* count_of "NpyIter_GetInnerLoopSizePtr"(Iterator*) noexcept nogil

cdef enum:
    ITERATION_TASK_BYTES = 2 << 20  # A huge page, so that one thread faults it in.
    MAX_ITERATORS = 64

ctypedef void (*Loop)(const void* work, char** at, const index_t* strides,
                      index_t count) noexcept nogil

# The first field of the work that `loop` is given.
cdef struct Iteration:
    Call call
    Loop loop
    double seconds
    index_t size, task_size, iterators_made, iterators_taken
    Iterator* iterators[MAX_ITERATORS]


cdef void begin_iteration(Iteration* it, index_t size, index_t itemsize) noexcept:
    it.size, it.seconds = size, size * itemsize * 5e-11
    begin_call(&it.call, it.seconds)
    it.task_size = ITERATION_TASK_BYTES // itemsize
    if it.call.threads > 1:
        it.task_size = min(it.task_size, round_up(ceil_div(size, 4 * it.call.threads), VEC_BYTES))


cdef void work_on_iteration(void* work, Tasks* tasks) noexcept nogil:
    cdef Iteration* it = <Iteration*>work
    cdef index_t which = atomic_add(&it.iterators_taken, 1), task
    cdef Iterator* iterator
    cdef char* message
    cdef Span mine
    while which < it.iterators_made and claim(tasks, &task):
        iterator, mine = it.iterators[which], part_of(it.size, it.task_size, task)
        if not move_to(iterator, mine.start, mine.start + mine.count, &message):
            atomic_set(&it.call.status, NO_MEMORY)
            return
        it.loop(it, pointers_of(iterator), strides_of(iterator), count_of(iterator)[0])
        while step_on(iterator, &message):
            it.loop(it, pointers_of(iterator), strides_of(iterator), count_of(iterator)[0])


cdef iterate(Iteration* it, Iterator* iterator, Loop loop, index_t itemsize, int most_threads,
             int result, bint is_users):
    """Closes the iterator, and returns its operand numbered `result`, which may be the user's."""
    cdef index_t i
    it.iterators[0], it.iterators_made, it.iterators_taken, it.loop = iterator, 1, 0, loop
    try:
        array = array_of(iterator, result)
        begin_iteration(it, iteration_size(iterator), itemsize)
        if is_users:
            defer_signals(&it.call)
        try:
            while it.iterators_made < min(it.call.threads, most_threads):
                it.iterators[it.iterators_made] = copy_iterator(iterator)
                it.iterators_made += 1
        except MemoryError:
            it.call.status = NO_MEMORY
        run_tasks(&it.call, it.seconds, ceil_div(it.size, it.task_size), work_on_iteration, it)
    finally:
        for i in range(it.iterators_made):
            close_iterator(it.iterators[i])
    return array
