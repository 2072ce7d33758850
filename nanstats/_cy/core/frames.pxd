# A list of arrays, read as if they were stacked along a first axis. That axis is the slowest of
# the slices or of the positions, so each frame holds a run of one or the other.

from libc.stdint cimport int64_t, uint8_t, uint32_t

from nanstats._cy.core.fetch cimport fetch_operand, gather_operand
from nanstats._cy.core.formats cimport same_bits
from nanstats._cy.core.integers cimport Span, index_t, key_t, wide_t
from nanstats._cy.core.items cimport FLOAT, Format, make_doubles, make_integers, make_native
from nanstats._cy.core.layout cimport Operand
from nanstats._cy.core.vectors cimport MAX_WORDS

cdef enum:
    RECAST_AT_ONCE = 256

cdef struct Frame:
    const Operand* like  # A frame that is laid out as this one is.
    index_t shift  # The bytes from that frame to this one.
    bint is_recast  # Whether its dtype is not the common one.
    Format own

cdef struct Frames:
    const Frame* each  # NULL for an array.
    bint hold_slices
    index_t size  # The slices, or else the positions, in a frame.


cdef inline void __fastcall recast(const Format* own, const Format* common, key_t* items,
                                   index_t count) noexcept nogil:
    """In place. The common dtype is native, and is an integer, a float32 or a float64."""
    cdef int64_t[RECAST_AT_ONCE + MAX_WORDS] wide
    cdef uint8_t[RECAST_AT_ONCE] is_nodata
    cdef int64_t own_bits = ~0ULL >> (64 - own.bits), common_bits = ~0ULL >> (64 - common.bits)
    cdef int64_t own_nodata = own.nodata
    cdef key_t nodata = <key_t>common.nodata
    cdef index_t n, i
    while count > 0:
        n = min(count, <index_t>RECAST_AT_ONCE)
        for i in range(n):
            wide[i] = items[i] & own_bits
        make_native(own, wide, n)
        if own.has_nodata:
            for i in range(n):
                is_nodata[i] = wide[i] == own_nodata
        if common.kind == FLOAT:
            make_doubles(own, wide, n)
        else:
            make_integers(own, wide, n)
        if common.kind == FLOAT and common.bits == 32:
            for i in range(n):
                items[i] = <key_t>same_bits[uint32_t](<float>(<double*>wide)[i])
        else:
            for i in range(n):
                items[i] = <key_t>(wide[i] & common_bits)
        if own.has_nodata:
            for i in range(n):
                items[i] = nodata if is_nodata[i] else items[i]
        items, count = items + n, count - n


cdef inline void __fastcall fetch_frames(Frames frames, const Format* common, bint slice_per_column,
                                         Span rows, Span columns, key_t* to,
                                         index_t pitch) noexcept nogil:
    """As `fetch_operand` does."""
    cdef bint splits_rows = frames.hold_slices != slice_per_column
    cdef Span rest = rows if splits_rows else columns
    cdef Span* part = &rows if splits_rows else &columns
    cdef const Frame* frame = frames.each + rest.start // frames.size
    cdef index_t row
    rest.start %= frames.size
    while rest.count:
        part[0] = Span(rest.start, min(rest.count, frames.size - rest.start))
        fetch_operand(frame.like, slice_per_column, rows, columns, to, pitch, frame.shift)
        if frame.is_recast:
            for row in range(rows.count):
                recast(&frame.own, common, to + row * pitch, columns.count)
        to += part.count * (pitch if splits_rows else 1)
        rest, frame = Span(0, rest.count - part.count), frame + 1


cdef inline void __fastcall gather_frames(Frames frames, const Format* common, index_t which,
                                          const int64_t* positions, index_t count,
                                          wide_t* to) noexcept nogil:
    """As `gather_operand` does."""
    cdef const Frame* frame
    cdef index_t own_slice = which % frames.size if frames.hold_slices else which, i
    cdef int64_t position
    for i in range(count):
        frame = frames.each + (which if frames.hold_slices else positions[i]) // frames.size
        position = positions[i] if frames.hold_slices else positions[i] % frames.size
        gather_operand(frame.like, own_slice, &position, 1, to + i, frame.shift)
        if frame.is_recast:
            recast(&frame.own, common, to + i, 1)
