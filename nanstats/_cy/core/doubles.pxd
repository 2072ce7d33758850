# Raw items to doubles, without making keys of them.

from libc.stdint cimport int32_t, int64_t, uint64_t

from nanstats._cy.core.formats cimport same_bits
from nanstats._cy.core.integers cimport ceil_div, index_t
from nanstats._cy.core.keys cimport BOOL, FLOAT, SIGNED, Source
from nanstats._cy.core.vectors cimport Vec


cdef inline void __fastcall make_doubles(const Source* source, int64_t* items,
                                         index_t count) noexcept nogil:
    """In place, from what `fetch_operand` gives. It may go on to the end of the last vector."""
    cdef double* values = <double*>items
    cdef int spare_bits = 64 - source.bits
    cdef index_t lanes = Vec[int64_t].lanes(), i
    for i in range(ceil_div(count, lanes) if source.swapped else 0):
        Vec[int64_t].load(items + i * lanes).swap_bytes().unsigned_shift(spare_bits).store(
            items + i * lanes)
    if source.kind == FLOAT:
        for i in range(count if spare_bits else 0):
            values[i] = same_bits[float](<int32_t>items[i])
    elif source.kind == SIGNED:
        for i in range(count):
            values[i] = <int64_t>(<uint64_t>items[i] << spare_bits) >> spare_bits
    else:
        for i in range(count):
            values[i] = <uint64_t>(items[i] != 0 if source.kind == BOOL else items[i])
