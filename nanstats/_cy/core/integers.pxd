# Integer types, and the arithmetic of sizes.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from nanstats._cy.core.vectors cimport leading_zeros

ctypedef Py_ssize_t index_t

ctypedef fused key_t:
    int16_t
    int32_t
    int64_t

# Selection compresses lanes, which few processors can do for 16 bits: such data is widened.
ctypedef fused wide_t:
    int32_t
    int64_t

ctypedef fused lane_t:
    int8_t
    int16_t
    int32_t
    int64_t

ctypedef fused item_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused label_t:
    int32_t
    int64_t

cdef struct Span:
    index_t start, count


cdef inline index_t ceil_div(index_t n, index_t unit) noexcept nogil:
    return (n + unit - 1) // unit


cdef inline index_t round_up(index_t n, index_t unit) noexcept nogil:
    return ceil_div(n, unit) * unit


cdef inline index_t clamp(index_t n, index_t least, index_t most) noexcept nogil:
    return max(least, min(n, most))


cdef inline int bit_length(uint64_t n) noexcept nogil:
    return 64 - leading_zeros(n) if n else 0


cdef inline Span part_of(index_t total, index_t size, index_t which) noexcept nogil:
    return Span(which * size, min(size, total - which * size))
