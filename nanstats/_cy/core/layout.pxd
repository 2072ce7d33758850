# An array of any shape and strides as a table: slices by positions within a slice.

cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.stdlib cimport labs

from nanstats._cy.core.integers cimport index_t

cdef enum:
    MAX_AXES = 64

# Axes, slowest first, that are stepped through by one flat index.
cdef struct Layout:
    int ndim
    index_t size
    index_t shape[MAX_AXES]
    index_t strides[MAX_AXES]

cdef struct Operand:
    const char* data  # NULL if the operand was not given.
    const char* end  # Reading ahead must stop here. NULL if the operand only gives a shape.
    int itemsize
    Layout slices, positions

cdef struct AxisOrder:
    int count
    int axes[MAX_AXES]

cdef struct Cursor:
    index_t offset
    index_t at[MAX_AXES]


cdef inline index_t last_stride(const Layout* layout) noexcept nogil:
    return layout.strides[layout.ndim - 1]


cdef inline index_t offset_of(const Layout* layout, index_t index) noexcept nogil:
    cdef index_t offset = 0
    cdef int axis
    for axis in range(layout.ndim - 1, 0, -1):
        offset += index % layout.shape[axis] * layout.strides[axis]
        index //= layout.shape[axis]
    return offset + index * layout.strides[0]


cdef inline void seek(Cursor* cursor, const Layout* layout, index_t index) noexcept nogil:
    cdef int axis
    cursor.offset = offset_of(layout, index)
    for axis in range(layout.ndim - 1, 0, -1):
        cursor.at[axis] = index % layout.shape[axis]
        index //= layout.shape[axis]
    cursor.at[0] = index


cdef inline index_t run_length(const Cursor* cursor, const Layout* layout) noexcept nogil:
    """How many items from the cursor on are evenly spaced."""
    return layout.shape[layout.ndim - 1] - cursor.at[layout.ndim - 1]


cdef inline void next_run(Cursor* cursor, const Layout* layout) noexcept nogil:
    cdef int axis
    for axis in range(layout.ndim - 1, 0, -1):
        cursor.offset += layout.strides[axis - 1] - cursor.at[axis] * layout.strides[axis]
        cursor.at[axis] = 0
        cursor.at[axis - 1] += 1
        if cursor.at[axis - 1] < layout.shape[axis - 1]:
            break


cdef inline size_t spacing(index_t stride) noexcept nogil:
    """Orders strides by size, with a broadcast axis as the widest."""
    return <size_t>(labs(stride) - 1)


cdef inline void __fastcall order_axes(AxisOrder* order, cnp.ndarray array, uint64_t chosen,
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


cdef inline index_t __fastcall plan_layout(Layout* layout, cnp.ndarray array,
                                           const AxisOrder* order,
                                           const index_t* flip_like) noexcept:
    """Merge what axes can be. Those negative in `flip_like` are reversed; returns the offset."""
    cdef index_t length, stride, offset = 0
    cdef int i, axis
    layout.ndim, layout.size, layout.shape[0], layout.strides[0] = 0, 1, 1, 0
    for i in range(order.count):
        axis = order.axes[i]
        length, stride = cnp.PyArray_DIM(array, axis), cnp.PyArray_STRIDE(array, axis)
        if length == 1:
            continue
        if flip_like != NULL and flip_like[axis] < 0:
            offset += (length - 1) * stride
            stride = -stride
        if layout.ndim and last_stride(layout) == length * stride:
            layout.shape[layout.ndim - 1] *= length
        else:
            layout.shape[layout.ndim] = length
            layout.ndim += 1
        layout.strides[layout.ndim - 1] = stride
        layout.size *= length
    layout.ndim = max(layout.ndim, 1)
    return offset


cdef inline void __fastcall plan_operand(Operand* operand, cnp.ndarray array, const AxisOrder* kept,
                                         const AxisOrder* reduced,
                                         const index_t* flip_like) noexcept:
    cdef int axis
    operand.itemsize = cnp.PyArray_ITEMSIZE(array)
    operand.data = cnp.PyArray_BYTES(array)
    operand.end = operand.data + operand.itemsize
    for axis in range(cnp.PyArray_NDIM(array)):
        operand.end += max(0, (cnp.PyArray_DIM(array, axis) - 1) * cnp.PyArray_STRIDE(array, axis))
    plan_layout(&operand.slices, array, kept, NULL)
    operand.data += plan_layout(&operand.positions, array, reduced, flip_like)


cdef inline bint interleaved(const Operand* operand) noexcept nogil:
    """Whether neighbouring slices lie closer together than neighbours within a slice."""
    return spacing(last_stride(&operand.slices)) <= spacing(last_stride(&operand.positions))


cdef inline bint likely_cached(const Operand* operand) noexcept nogil:
    return operand.slices.size * operand.positions.size * operand.itemsize < 2 << 20
