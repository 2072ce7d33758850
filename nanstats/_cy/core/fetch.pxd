# Copies raw items from any layout into rows of key-sized slots, zero-extended.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport labs
from libc.string cimport memcpy

from nanstats._cy.core.integers cimport Span, index_t, item_t, key_t, round_up, wide_t
from nanstats._cy.core.layout cimport (
    Cursor, Layout, Operand, last_stride, next_run, offset_of, run_length, seek,
)
from nanstats._cy.core.memory cimport CACHE_LINE
from nanstats._cy.core.vectors cimport Vec, prefetch

cdef struct Rectangle:
    const char* data
    index_t rows, columns, row_stride, column_stride


cdef inline item_t read_item(const item_t* address) noexcept nogil:
    cdef item_t item
    memcpy(&item, <const void*>address, sizeof(item_t))  # It may be unaligned.
    return item


cdef inline void copy_spaced(const item_t* data, Rectangle r, index_t stride, key_t* to,
                             index_t pitch) noexcept nogil:
    cdef index_t row, column
    cdef const char* line
    for row in range(r.rows):
        line = r.data + row * r.row_stride
        for column in range(r.columns):
            to[row * pitch + column] = <key_t>read_item(<const item_t*>(line + column * stride))


cdef inline void copy_singly(const item_t* data, Rectangle r, key_t* to,
                             index_t pitch) noexcept nogil:
    copy_spaced(data, r, r.column_stride, to, pitch)


cdef inline void copy_rows(const item_t* end, Rectangle r, key_t* to,
                           index_t pitch) noexcept nogil:
    """Columns are adjacent in memory. A row shorter than a vector overruns in `to`."""
    cdef index_t lanes = Vec[key_t].lanes(), row, column
    cdef index_t last = max(0, r.columns - lanes)
    cdef index_t ahead = 4096
    cdef const item_t* line
    if r.rows > 1:
        ahead = r.row_stride * (1 + 4096 // (r.columns * <index_t>sizeof(item_t) + CACHE_LINE))
    for row in range(r.rows):
        line = <const item_t*>(r.data + row * r.row_stride)
        if line + lanes > end:
            copy_singly(line, Rectangle(<const char*>line, 1, r.columns, 0, sizeof(item_t)), to, 0)
        else:
            column = 0
            while column < last:
                prefetch(<const char*>(line + column) + ahead)
                Vec[key_t].load_items(line + column).store(to + column)
                column += lanes
            prefetch(<const char*>(line + r.columns - 1) + ahead)
            Vec[key_t].load_items(line + last).store(to + last)
        to += pitch


cdef inline void copy_transposed(const item_t* end, Rectangle r, key_t* to,
                                 index_t pitch) noexcept nogil:
    """Rows are adjacent in memory, and there are columns for at least one vector."""
    cdef index_t lanes = Vec[key_t].lanes(), piece = Vec[key_t].piece()
    cdef index_t stride = r.column_stride, next_column = 0, column, row, lane
    cdef index_t reach = max(0, (lanes - 1) * stride) + round_up(r.rows, piece) * sizeof(item_t)
    cdef index_t ahead = stride * lanes * (1 + 4096 // (lanes * r.rows * <index_t>sizeof(item_t)))
    cdef bint sparse = labs(stride) >= CACHE_LINE
    cdef const char* lines
    while next_column < r.columns:
        column = min(next_column, r.columns - lanes)
        next_column += lanes
        lines = r.data + column * stride
        if lines + reach > <const char*>end:
            copy_singly(end, Rectangle(lines, r.rows, lanes, r.row_stride, stride),
                        to + column, pitch)
            continue
        row = 0
        while row < r.rows:
            if sparse and row * sizeof(item_t) % CACHE_LINE == 0:
                for lane in range(lanes):
                    prefetch(lines + ahead + lane * stride + min(
                        (row + 1) * sizeof(item_t) + CACHE_LINE, r.rows * sizeof(item_t)) - 1)
            Vec[key_t].transpose(<const item_t*>lines + row, stride, to + row * pitch + column,
                                 pitch, r.rows - row)
            row += piece


cdef inline void __fastcall fetch_items(const item_t* end, const char* data, const Layout* down,
                                        Span rows, const Layout* across, Span columns, key_t* to,
                                        index_t pitch) noexcept nogil:
    cdef Cursor row_cursor, column_cursor
    cdef Rectangle r
    cdef index_t row = 0, column
    if sizeof(item_t) <= sizeof(key_t):
        r.row_stride, r.column_stride = last_stride(down), last_stride(across)
        seek(&row_cursor, down, rows.start)
        while row < rows.count:
            r.rows = min(run_length(&row_cursor, down), rows.count - row)
            seek(&column_cursor, across, columns.start)
            column = 0
            while column < columns.count:
                r.columns = min(run_length(&column_cursor, across), columns.count - column)
                r.data = data + row_cursor.offset + column_cursor.offset
                if r.column_stride == sizeof(item_t):
                    copy_rows(end, r, to + row * pitch + column, pitch)
                elif r.row_stride == sizeof(item_t) and r.columns >= Vec[key_t].lanes():
                    copy_transposed(end, r, to + row * pitch + column, pitch)
                elif r.column_stride == 0:  # Given a constant stride, the compiler uses vectors.
                    copy_spaced(end, r, 0, to + row * pitch + column, pitch)
                elif r.column_stride == 2 * sizeof(item_t) and sizeof(key_t) == 8:  # Complex parts.
                    copy_spaced(end, r, 2 * sizeof(item_t), to + row * pitch + column, pitch)
                else:
                    copy_singly(end, r, to + row * pitch + column, pitch)
                column += r.columns
                next_run(&column_cursor, across)
            row += r.rows
            next_run(&row_cursor, down)


cdef inline void __fastcall fetch_operand(const Operand* operand, bint slice_per_column, Span rows,
                                          Span columns, key_t* to, index_t pitch,
                                          index_t shift) noexcept nogil:
    """It is read `shift` bytes further on. Rows of `to` need room for one more vector."""
    cdef const Layout* down = &operand.positions if slice_per_column else &operand.slices
    cdef const Layout* across = &operand.slices if slice_per_column else &operand.positions
    cdef const char* data = operand.data + shift
    cdef const char* end = operand.end + shift
    if operand.itemsize == 1:
        fetch_items(<const uint8_t*>end, data, down, rows, across, columns, to, pitch)
    elif operand.itemsize == 2:
        fetch_items(<const uint16_t*>end, data, down, rows, across, columns, to, pitch)
    elif operand.itemsize == 4:
        fetch_items(<const uint32_t*>end, data, down, rows, across, columns, to, pitch)
    else:
        fetch_items(<const uint64_t*>end, data, down, rows, across, columns, to, pitch)


cdef inline void gather_items(const item_t* data, const Layout* layout, const int64_t* positions,
                              index_t count, wide_t* to) noexcept nogil:
    cdef index_t i, stride = layout.strides[0]
    cdef bint flat = layout.ndim == 1
    for i in range(count):
        to[i] = <wide_t>read_item(<const item_t*>(
            <const char*>data + (positions[i] * stride if flat else offset_of(layout, positions[i]))
        ))


cdef inline void gather_operand(const Operand* operand, index_t which, const int64_t* positions,
                                index_t count, wide_t* to, index_t shift) noexcept nogil:
    """Fetch single positions of the slice numbered `which`."""
    cdef const char* data = operand.data + shift + offset_of(&operand.slices, which)
    if operand.itemsize == 1:
        gather_items(<const uint8_t*>data, &operand.positions, positions, count, to)
    elif operand.itemsize == 2:
        gather_items(<const uint16_t*>data, &operand.positions, positions, count, to)
    elif operand.itemsize == 4:
        gather_items(<const uint32_t*>data, &operand.positions, positions, count, to)
    else:
        gather_items(<const uint64_t*>data, &operand.positions, positions, count, to)
