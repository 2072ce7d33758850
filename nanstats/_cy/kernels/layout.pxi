# An array of any shape and strides as a table: slices by positions within a slice.

cdef enum:
    MOST_AXES = 64

# Axes, slowest first, that are stepped through by one flat index.
cdef struct Walk:
    int ndim
    index_t size
    index_t shape[MOST_AXES]
    index_t strides[MOST_AXES]

cdef struct Operand:
    const char* data  # NULL if the operand was not given.
    const char* end  # Reading ahead must stop here. NULL if the operand only gives a shape.
    int itemsize
    Walk slices, positions

cdef struct AxisOrder:
    int count
    int axes[MOST_AXES]

cdef struct Cursor:
    index_t offset
    index_t at[MOST_AXES]


cdef inline index_t last_stride(const Walk* walk) noexcept nogil:
    return walk.strides[walk.ndim - 1]


cdef inline index_t offset_of(const Walk* walk, index_t index) noexcept nogil:
    cdef index_t offset = 0
    cdef int axis
    for axis in range(walk.ndim - 1, 0, -1):
        offset += index % walk.shape[axis] * walk.strides[axis]
        index //= walk.shape[axis]
    return offset + index * walk.strides[0]


cdef inline void seek(Cursor* cursor, const Walk* walk, index_t index) noexcept nogil:
    cdef int axis
    cursor.offset = offset_of(walk, index)
    for axis in range(walk.ndim - 1, 0, -1):
        cursor.at[axis] = index % walk.shape[axis]
        index //= walk.shape[axis]
    cursor.at[0] = index


cdef inline index_t run_length(const Cursor* cursor, const Walk* walk) noexcept nogil:
    """How many items from the cursor on are evenly spaced."""
    return walk.shape[walk.ndim - 1] - cursor.at[walk.ndim - 1]


cdef inline void next_run(Cursor* cursor, const Walk* walk) noexcept nogil:
    cdef int axis
    for axis in range(walk.ndim - 1, 0, -1):
        cursor.offset += walk.strides[axis - 1] - cursor.at[axis] * walk.strides[axis]
        cursor.at[axis] = 0
        cursor.at[axis - 1] += 1
        if cursor.at[axis - 1] < walk.shape[axis - 1]:
            break


cdef inline size_t spacing(index_t stride) noexcept nogil:
    """Orders strides by size, with a broadcast axis as the widest."""
    return <size_t>(labs(stride) - 1)


cdef void order_axes(AxisOrder* order, cnp.ndarray array, uint64_t chosen,
                     bint by_memory) noexcept:
    cdef int axis, at
    cdef index_t* strides = <index_t*>cnp.PyArray_STRIDES(array)
    order.count = 0
    for axis in range(cnp.PyArray_NDIM(array)):
        if chosen >> axis & 1:
            at = order.count
            while by_memory and at and (
                spacing(strides[order.axes[at - 1]]) < spacing(strides[axis])
            ):
                order.axes[at] = order.axes[at - 1]
                at -= 1
            order.axes[at] = axis
            order.count += 1


cdef index_t plan_walk(Walk* walk, cnp.ndarray array, const AxisOrder* order,
                       const index_t* flip_like) noexcept:
    """Merge what axes can be. Those negative in `flip_like` are reversed; returns the offset."""
    cdef index_t length, stride, offset = 0
    cdef int i, axis
    walk.ndim, walk.size, walk.shape[0], walk.strides[0] = 0, 1, 1, 0
    for i in range(order.count):
        axis = order.axes[i]
        length, stride = cnp.PyArray_DIM(array, axis), cnp.PyArray_STRIDE(array, axis)
        if length == 1:
            continue
        if flip_like != NULL and flip_like[axis] < 0:
            offset += (length - 1) * stride
            stride = -stride
        if walk.ndim and last_stride(walk) == length * stride:
            walk.shape[walk.ndim - 1] *= length
        else:
            walk.shape[walk.ndim] = length
            walk.ndim += 1
        walk.strides[walk.ndim - 1] = stride
        walk.size *= length
    walk.ndim = max(walk.ndim, 1)
    return offset


cdef void plan_operand(Operand* operand, cnp.ndarray array, const AxisOrder* kept,
                       const AxisOrder* reduced, const index_t* flip_like) noexcept:
    cdef int axis
    operand.data = NULL
    if array is None:
        return
    operand.itemsize = cnp.PyArray_ITEMSIZE(array)
    operand.data = cnp.PyArray_BYTES(array)
    operand.end = operand.data + operand.itemsize
    for axis in range(cnp.PyArray_NDIM(array)):
        operand.end += max(0, (cnp.PyArray_DIM(array, axis) - 1) * cnp.PyArray_STRIDE(array, axis))
    plan_walk(&operand.slices, array, kept, NULL)
    operand.data += plan_walk(&operand.positions, array, reduced, flip_like)


cdef inline bint interleaved(const Operand* operand) noexcept nogil:
    """Whether neighbouring slices lie closer together than neighbours within a slice."""
    return spacing(last_stride(&operand.slices)) <= spacing(last_stride(&operand.positions))


cdef inline bint likely_cached(const Operand* operand) noexcept nogil:
    return operand.slices.size * operand.positions.size * operand.itemsize < 2 << 20
