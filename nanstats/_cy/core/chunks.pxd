# A table's columns, laid end to end. Their values lie in chunks, and Arrow marks nulls by bits.
# Positions count through all the columns, and a slice is a run of them.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from nanstats._cy.core.fetch cimport read_item
from nanstats._cy.core.integers cimport Span, index_t, item_t, key_t, wide_t

cdef struct Chunk:
    const char* values
    const uint8_t* nulls  # One byte for each value, as pandas has them. Optional.
    const uint8_t* validity  # One bit for each value, from `first_bit` on. Optional.
    index_t first_bit
    Span positions

cdef struct Chunks:
    const Chunk* each  # NULL for an array.
    index_t count

cdef enum:
    FLAGS_AT_ONCE = 2048

# For each byte of validity bits, the eight bytes of its nulls.
cdef extern from *:
    """
    static constexpr struct NullTable {
        unsigned char of_byte[256][8] = {};
        constexpr NullTable() {
            for (int byte = 0; byte < 256; byte++)
                for (int bit = 0; bit < 8; bit++) of_byte[byte][bit] = ~byte >> bit & 1;
        }
    } null_table;
    """
    uint8_t[256][8] nulls_of_byte "null_table.of_byte"


cdef inline const Chunk* chunk_at(Chunks chunks, index_t position) noexcept nogil:
    cdef const Chunk* first = chunks.each
    cdef index_t count = chunks.count, half
    while count > 1:
        half = count // 2
        first += half if first[half].positions.start <= position else 0
        count -= half
    return first


cdef inline const uint8_t* nulls_in(const Chunk* chunk, Span some, uint8_t* buffer) noexcept nogil:
    """A byte for each of these positions. `buffer` has room for 16 more."""
    cdef index_t at = some.start - chunk.positions.start, bit = chunk.first_bit + at, i
    cdef const uint8_t* validity
    if chunk.nulls != NULL:
        return chunk.nulls + at
    if chunk.validity == NULL:
        return <uint8_t*>memset(buffer, 0, some.count)
    validity = chunk.validity + (bit >> 3)
    for i in range(((bit & 7) + some.count + 7) >> 3):
        memcpy(buffer + 8 * i, nulls_of_byte[validity[i]], 8)
    return buffer + (bit & 7)


cdef inline void widen_items(const item_t* items, index_t n, key_t* to) noexcept nogil:
    cdef index_t i
    for i in range(n):
        to[i] = <key_t>read_item(items + i)


cdef inline void __fastcall fetch_chunks(Chunks chunks, int itemsize, Span wanted, key_t* values,
                                         key_t* nulls) noexcept nogil:
    """As `fetch_operand` does for a row of an array and of its mask."""
    cdef uint8_t[FLAGS_AT_ONCE + 16] buffer
    cdef const Chunk* chunk
    cdef const char* items
    cdef index_t done = 0, at, n
    while done < wanted.count:
        chunk = chunk_at(chunks, wanted.start + done)
        at = wanted.start + done - chunk.positions.start
        n = min(wanted.count - done, chunk.positions.count - at, <index_t>FLAGS_AT_ONCE)
        items = chunk.values + at * itemsize
        if itemsize == 1:
            widen_items(<const uint8_t*>items, n, values + done)
        elif itemsize == 2:
            widen_items(<const uint16_t*>items, n, values + done)
        elif itemsize == 4:
            widen_items(<const uint32_t*>items, n, values + done)
        else:
            widen_items(<const uint64_t*>items, n, values + done)
        widen_items(nulls_in(chunk, Span(wanted.start + done, n), buffer), n, nulls + done)
        done += n


cdef inline void gather_as(item_t* tag, Chunks chunks, index_t start, const int64_t* positions,
                           index_t count, wide_t* values, wide_t* nulls) noexcept nogil:
    cdef const Chunk* chunk = chunks.each
    cdef index_t at, bit, i
    for i in range(count):
        at = start + positions[i]
        if <size_t>(at - chunk.positions.start) >= <size_t>chunk.positions.count:
            chunk = chunk_at(chunks, at)
        at -= chunk.positions.start
        values[i], bit = <wide_t>read_item(<const item_t*>chunk.values + at), chunk.first_bit + at
        if chunk.validity != NULL:
            nulls[i] = ~chunk.validity[bit >> 3] >> (bit & 7) & 1
        else:
            nulls[i] = 0 if chunk.nulls == NULL else chunk.nulls[at]


cdef inline void __fastcall gather_chunks(Chunks chunks, int itemsize, index_t start,
                                          const int64_t* positions, index_t count, wide_t* values,
                                          wide_t* nulls) noexcept nogil:
    """The positions are counted from `start`."""
    if itemsize == 1:
        gather_as(<uint8_t*>NULL, chunks, start, positions, count, values, nulls)
    elif itemsize == 2:
        gather_as(<uint16_t*>NULL, chunks, start, positions, count, values, nulls)
    elif itemsize == 4:
        gather_as(<uint32_t*>NULL, chunks, start, positions, count, values, nulls)
    else:
        gather_as(<uint64_t*>NULL, chunks, start, positions, count, values, nulls)
