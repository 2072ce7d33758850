# What the items of an array mean, and how they become numbers without being made into keys.
# These functions work in place on what `fetch_operand` gives, up to the end of the last vector.

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t

from nanstats._cy.core.formats cimport bfloat_to_double, half_to_double, same_bits
from nanstats._cy.core.integers cimport ceil_div, index_t
from nanstats._cy.core.vectors cimport Vec

cdef enum Kind:
    FLOAT
    SIGNED
    UNSIGNED
    BOOL
    TIME

cdef enum:
    BFLOAT_INFINITY = 0x7f80

cdef cppclass Format:
    Kind kind
    int bits
    bint swapped, has_nodata
    uint64_t nodata, infinity  # Native items.


cdef inline uint64_t infinity_bits(cnp.dtype dtype) noexcept:
    """0 unless the dtype is a float. The only one from outside NumPy that gets here is bfloat16."""
    if cnp.PyDataType_ISUSERDEF(dtype):
        return BFLOAT_INFINITY
    if dtype.kind != b"f":
        return 0
    return 0x7c00 if dtype.itemsize == 2 else 0x7f800000 if dtype.itemsize == 4 else 0x7ffULL << 52


cdef inline void __fastcall set_format(Format* items, cnp.dtype dtype) noexcept:
    cdef char kind = dtype.kind
    items.infinity = infinity_bits(dtype)
    items.kind = (FLOAT if items.infinity else SIGNED if kind == b"i" else
                  UNSIGNED if kind == b"u" else BOOL if kind == b"b" else TIME)
    items.bits, items.swapped = 8 * dtype.itemsize, not cnp.PyArray_ISNBO(dtype.byteorder)
    items.has_nodata, items.nodata = False, 0


cdef inline void make_native(const Format* given, int64_t* items, index_t count) noexcept nogil:
    cdef int spare_bits = 64 - given.bits
    cdef index_t lanes = Vec[int64_t].lanes(), i
    if given.swapped:
        for i in range(ceil_div(count, lanes)):
            Vec[int64_t].load(items + i * lanes).swap_bytes().unsigned_shift(spare_bits).store(
                items + i * lanes)


cdef inline void make_integers(const Format* given, int64_t* items, index_t count) noexcept nogil:
    """Of native integers, booleans or times. A uint64 keeps its bits."""
    cdef int64_t sign_bit = <int64_t>(1ULL << (given.bits - 1))
    cdef index_t i
    if given.kind == SIGNED and given.bits < 64:
        for i in range(count):
            items[i] = <int64_t>(<uint64_t>(items[i] ^ sign_bit) - sign_bit)
    elif given.kind == BOOL:
        for i in range(count):
            items[i] = items[i] != 0


cdef inline void integers_to_doubles(int64_t* items, index_t count, bint is_wide,
                                     bint is_signed) noexcept nogil:
    """Few processors convert vectors of 64-bit integers. So each half is put in a double's bits."""
    cdef double* values = <double*>items
    cdef double base = 1.5 * 2.0 ** 52, high, low
    cdef uint64_t base_bits = same_bits[uint64_t](base), flip = <uint64_t>is_signed << 63
    cdef double high_base = base + (flip >> 32)
    cdef index_t i
    if not is_wide:
        for i in range(count):
            values[i] = same_bits[double](base_bits + items[i]) - base
        return
    for i in range(count):
        high = same_bits[double](base_bits + ((<uint64_t>items[i] ^ flip) >> 32)) - high_base
        low = same_bits[double](base_bits + (items[i] & 0xffffffffULL)) - base
        values[i] = high * 2.0 ** 32 + low


cdef inline void __fastcall make_doubles(const Format* given, int64_t* items,
                                         index_t count) noexcept nogil:
    """Of native items."""
    cdef double* values = <double*>items
    cdef index_t i
    if given.kind != FLOAT:
        make_integers(given, items, count)
        integers_to_doubles(items, count, given.bits == 64, given.kind != UNSIGNED)
    elif given.bits == 32:
        for i in range(count):
            values[i] = same_bits[float](<int32_t>items[i])
    elif given.infinity == BFLOAT_INFINITY:
        for i in range(count):
            values[i] = bfloat_to_double(<int32_t>items[i])
    elif given.bits == 16:
        for i in range(count):
            values[i] = half_to_double(<int32_t>items[i])
