# fmax and fmin.

cdef enum:
    FIRST, SECOND, CHOSEN, WHERE
    STAGE_WORDS = 256

cdef struct Comparison:
    Iteration iteration
    bint greater, is_unsigned, has_where
    int itemsize
    uint64_t infinity
    # In place of iterators, for operands that each have one stride.
    char* pointers[WHERE + 1]
    index_t strides[WHERE + 1]
    const uint8_t* masks[CHOSEN]  # Contiguous. Both or neither are given.
    uint8_t* both_masked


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
        x_key = (x ^ always ^ zero.replace(zero.greater(x), if_negative))
        y_key = (y ^ always ^ zero.replace(zero.greater(y), if_negative))
        x_key = x_key.replace((x & top).greater(infinity), bottom)
        x.replace(y_key.greater(x_key) & ~(y & top).greater(infinity), y).store(out)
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


cdef void compare(const void* work, char** at, const index_t* strides,
                  index_t count) noexcept nogil:
    cdef const Comparison* c = <const Comparison*>work
    if c.itemsize == 1:
        compare_as(<int8_t*>NULL, c, at, strides, count)
    elif c.itemsize == 2:
        compare_as(<int16_t*>NULL, c, at, strides, count)
    elif c.itemsize == 4:
        compare_as(<int32_t*>NULL, c, at, strides, count)
    else:
        compare_as(<int64_t*>NULL, c, at, strides, count)


cdef inline void skip_masked(const Comparison* c, const item_t* a, const item_t* b, item_t* out,
                             Span items) noexcept nogil:
    """A masked entry loses. Two give NaN, if the dtype has it."""
    cdef const uint8_t* first = c.masks[FIRST] + items.start
    cdef const uint8_t* second = c.masks[SECOND] + items.start
    cdef uint8_t* both = c.both_masked + items.start
    cdef item_t nan = <item_t>(c.infinity | c.infinity >> 1), x, y, chosen
    cdef index_t i
    for i in range(items.count):
        both[i] = (first[i] != 0) & (second[i] != 0)
    for i in range(items.count):
        x, y, chosen = a[i], b[i], out[i]
        y = (nan if nan else x) if second[i] else y
        chosen = x if second[i] else chosen
        out[i] = y if first[i] else chosen


cdef void work_on_flat_pairs(void* work, Tasks* tasks) noexcept nogil:
    cdef Comparison* c = <Comparison*>work
    cdef char* at[WHERE]
    cdef index_t task, i
    cdef Span mine
    while claim(tasks, &task):
        mine = part_of(c.iteration.size, c.iteration.task_size, task)
        for i in range(WHERE):
            at[i] = c.pointers[i] + mine.start * c.strides[i]
        compare(c, at, c.strides, mine.count)
        if c.both_masked == NULL:
            continue
        if c.itemsize == 1:
            skip_masked(c, <uint8_t*>at[FIRST], <uint8_t*>at[SECOND], <uint8_t*>at[CHOSEN], mine)
        elif c.itemsize == 2:
            skip_masked(c, <uint16_t*>at[FIRST], <uint16_t*>at[SECOND], <uint16_t*>at[CHOSEN], mine)
        elif c.itemsize == 4:
            skip_masked(c, <uint32_t*>at[FIRST], <uint32_t*>at[SECOND], <uint32_t*>at[CHOSEN], mine)
        else:
            skip_masked(c, <uint64_t*>at[FIRST], <uint64_t*>at[SECOND], <uint64_t*>at[CHOSEN], mine)


cdef void set_comparison(Comparison* c, cnp.dtype dtype, bint greater, bint has_where) noexcept:
    c.greater, c.itemsize, c.infinity = greater, dtype.itemsize, infinity_bits(dtype)
    c.is_unsigned, c.has_where = dtype.kind in b"ub", has_where


def pairwise(cnp.ndarray x1, cnp.ndarray x2, out, where, cnp.dtype dtype, bint greater, /):
    """`dtype` is native and has keys. `out` and `where` may be None, but not just `out`."""
    cdef Comparison c
    cdef void* arrays[WHERE + 1]
    cdef void* dtypes[WHERE + 1]
    cdef uint32_t[WHERE + 1] flags = [INPUT_FLAGS, INPUT_FLAGS, OUTPUT_FLAGS, MASK_FLAGS]
    arrays[:] = [<void*>x1, <void*>x2, <void*>out, <void*>where]
    dtypes[:] = [<void*>dtype, <void*>dtype, <void*>dtype, NULL]
    if out is None:
        arrays[CHOSEN] = NULL
    if where is not None:
        flags[CHOSEN] = MASKED_OUTPUT_FLAGS
    set_comparison(&c, dtype, greater, where is not None)
    # NumPy 2.4 leaves part of a masked iterator's copy unset, and crashes on freeing it.
    made = iterate(&c.iteration, new_iterator(WHERE + c.has_where, arrays, flags, dtypes), compare,
                   c.itemsize, 1 if c.has_where else MAX_ITERATORS, CHOSEN, out is not None)
    return made if out is None else out


cdef cnp.ndarray compare_flat(cnp.ndarray a, cnp.ndarray b, bint greater, tuple masks):
    """Of C-contiguous arrays. The masks are those of `a`, `b` and the result, if any."""
    cdef Comparison c
    cdef Iteration* it = &c.iteration
    cdef cnp.ndarray result = new_like(a, a.descr)
    set_comparison(&c, a.descr, greater, False)
    begin_iteration(it, cnp.PyArray_SIZE(a), c.itemsize)
    c.pointers[:WHERE] = [cnp.PyArray_BYTES(a), cnp.PyArray_BYTES(b), cnp.PyArray_BYTES(result)]
    c.strides[:WHERE] = [c.itemsize, c.itemsize if cnp.PyArray_NDIM(b) else 0, c.itemsize]
    c.both_masked = NULL
    if masks is not None:
        c.masks[FIRST] = <uint8_t*>cnp.PyArray_DATA(<cnp.ndarray>masks[FIRST])
        c.masks[SECOND] = <uint8_t*>cnp.PyArray_DATA(<cnp.ndarray>masks[SECOND])
        c.both_masked = <uint8_t*>cnp.PyArray_DATA(<cnp.ndarray>masks[CHOSEN])
        it.task_size = min(it.task_size, 1 << 15)  # So that the second look is in the cache.
    run_tasks(&it.call, it.seconds, ceil_div(it.size, it.task_size), work_on_flat_pairs, &c)
    return result
